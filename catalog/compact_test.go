package catalog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// merge loads rows into the table people, which has the key id.
func (f *fixture) merge(rows ...string) catalog.Run {
	f.t.Helper()
	opts := catalog.LoadOptions{Key: []string{"id"}, Mode: catalog.LoadMerge}
	return must(f.Load(f.ctx, f.Member, ref("people"), catalogtest.Rows(f.t, "id integer; name string", rows...), opts))(f.t)
}

func (f *fixture) startPeople() {
	rows := []string{"0|secret"}
	for id := 1; id < 200; id++ {
		rows = append(rows, fmt.Sprint(id, "|first"))
	}
	f.merge(rows...)
}

// stored counts the rows of every table in the warehouse that have a text.
func (f *fixture) stored(text string) (count int) {
	wh := f.Config.Warehouse
	for _, table := range f.objects(pairing.StorageSchema) {
		rows := catalogtest.Text(f.t, must(wh.Query(f.ctx, warehouse.Query{SQL: "SELECT * FROM " + wh.Qualify(pairing.StorageName(table))}))(f.t))
		count += len(slices.DeleteFunc(rows, func(row string) bool { return !strings.Contains(row, text) }))
	}
	return count
}

func (f *fixture) sweep() { must(f.Sweep(f.ctx, f.Admin))(f.t) }

func TestAMergeCopiesOnlyTheRowsThatItChanges(t *testing.T) {
	each(t, func(f *fixture) {
		f.startPeople()
		require.False(t, f.merge("1|first").Changed)
		require.EqualValues(t, 201, f.merge("1|first", "2|second", "200|second").Rows)
		require.Equal(t, 199+1, f.stored("first"), "the mask has the one row that went")
		require.Equal(t, []string{"1|first", "2|second", "3|first"}, f.outside("people")[1:4])
	})
}

func TestCompactionKeepsEachVersionAndItsReaders(t *testing.T) {
	each(t, func(f *fixture) {
		const summary = "SELECT name, count(*) FROM people GROUP BY name ORDER BY name"
		f.startPeople()
		for round := range 9 {
			f.merge(fmt.Sprint(round+1, "|once"), fmt.Sprint("100|turn ", round))
			if round == 3 {
				f.release("staff", "people")
			}
		}
		want := []string{"first|189", "once|9", "secret|1", "turn 8|1"}
		require.Equal(t, want, f.QueryText(summary))

		before, tables := f.table("people").Version, f.objects(pairing.StorageSchema)
		held := must(enginetest.Parts(f.Catalog).Versions.Hold(f.ctx, f.Member, "", version.Want{Table: "people"}))(t)
		defer held.Close()
		f.Clock.Advance(8 * 24 * time.Hour)
		f.sweep()
		require.Len(t, catalogtest.Text(t, must(held.Query(f.Config.Warehouse.Scan(held.Sources[0].Relation)))(t)), 200)
		f.sweep()

		require.Len(t, f.objects(pairing.StorageSchema), 2, "of %d tables, one each for the release and the current version", len(tables))
		require.Equal(t, before, f.table("people").Version)
		require.Equal(t, want, f.QueryText(summary))
		require.Len(t, f.outside("people"), 200)
		require.Equal(t, []string{"first|194", "once|4", "secret|1", "turn 3|1"}, f.released("staff@latest", summary))
	})
}

func TestAnErasedRowIsNotKeptByTheVersionsThatHideIt(t *testing.T) {
	each(t, func(f *fixture) {
		f.startPeople()
		f.exec(`UPDATE vintage_runs SET warnings = '["a row has secret"]'`)
		f.release("staff", "people")
		f.merge("0|withheld")
		f.merge("1|second")
		require.NotZero(t, f.stored("secret"))
		must(f.releases.Erase(f.ctx, f.Admin, ref("staff@latest"), "people", release.EraseOptions{Copies: release.NoCopies}))(t)
		require.Zero(t, f.stored("secret"))
		require.Empty(t, f.runs("people")[2].Warnings)
		require.Equal(t, []string{"0|withheld", "1|second"}, f.outside("people")[:2])
		require.Len(t, catalogtest.Text(t, must(f.Read(f.ctx, f.Member, ref("people"), 2))(t)), 200)
	})
}
