package managed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
)

// importStops gives 600 stops that many benches each.
func (f *fixture) importStops(benches int) {
	file := "stop_id,benches\n"
	for n := range 600 {
		file += fmt.Sprintf("s%d,%d\n", n, benches)
	}
	_, err := f.m.Import(f.t.Context(), operator, stops, strings.NewReader(file), managed.ImportOptions{Name: "stops.csv"})
	require.NoError(f.t, err)
}

func (f *fixture) snapshots() []string {
	names, err := store.Query[string](f.t.Context(), enginetest.Parts(f.Catalog).Meta.DB, "SELECT name FROM vintage_managed_snapshots")
	require.NoError(f.t, err)
	return names
}

func TestReadsStartFromASnapshotOfTheRecords(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const totals = "SELECT count(*), sum(benches) FROM stops"
		odd := f.add(managed.Values{"stop_id": "odd", "benches": 1000})
		f.importStops(1)
		early, err := f.Table(t.Context(), f.Member, stops)
		require.NoError(t, err)
		require.Equal(t, []string{"601|1600"}, f.QueryText(totals))
		first := f.snapshots()
		require.Len(t, first, 1)

		odd = f.edit(odd, managed.Values{"benches": 2000})
		require.Equal(t, []string{"601|2600"}, f.QueryText(totals))
		f.retract(odd)
		require.Equal(t, []string{"600|600"}, f.QueryText(totals))
		require.Equal(t, first, f.snapshots())

		f.importStops(2)
		require.Equal(t, []string{"600|1200"}, f.QueryText(totals))
		require.NotEqual(t, first, f.snapshots())
		rows, err := f.Read(t.Context(), f.Member, stops, early.Version)
		require.NoError(t, err)
		require.Contains(t, catalogtest.Text(t, rows), "odd|1000|NULL")

		require.NoError(t, f.Config.Warehouse.Drop(t.Context(), pairing.StorageName(f.snapshots()[0])))
		require.Equal(t, []string{"600|1200"}, f.QueryText(totals), "the log makes a lost one again")
		_, err = f.Sweep(t.Context(), f.Admin)
		require.NoError(t, err)
		require.Len(t, f.storage(), 2, "the log and the last snapshot")
	})
}

func TestAModelFollowsRecordsByTheirChanges(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		models, err := model.Open(t.Context(), f.Catalog)
		require.NoError(t, err)
		_, err = models.Save(t.Context(), f.Member, "", model.Model{
			Name: "roomy", Sources: []model.Source{{Table: "stops"}}, Filters: []string{"benches > 1"},
			Columns: []model.Column{{Name: "stop_id", Key: true}, {Name: "benches"}},
		}, catalog.SaveOptions{})
		require.NoError(t, err)
		built := func(want ...string) catalog.Run {
			t.Helper()
			_, err := f.Sweep(t.Context(), f.Admin)
			require.NoError(t, err)
			run, err := models.Build(t.Context(), f.Member, catalog.Ref{Name: "roomy"})
			require.NoError(t, err)
			require.Equal(t, want, f.QueryText("SELECT * FROM roomy ORDER BY 1"))
			return run
		}
		f.importStops(1)
		a, b := f.add(managed.Values{"stop_id": "a", "benches": 2}), f.add(managed.Values{"stop_id": "b", "benches": 3})
		built("a|2", "b|3")

		for benches := range 12 { // The version that was read is swept.
			a = f.edit(a, managed.Values{"benches": benches + 4})
		}
		f.retract(b)
		f.add(managed.Values{"stop_id": "c", "benches": 2})
		require.True(t, built("a|15", "c|2").Incremental)

		f.edit(a, managed.Values{"shelter": "open"})
		run := built("a|15", "c|2")
		require.True(t, run.Incremental && !run.Changed, "the model does not read that column")
	})
}
