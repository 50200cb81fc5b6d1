package catalog_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// damage leaves a version's last segment with only these rows, or with nil takes it away.
func (f *fixture) damage(table string, number int, left []string) {
	f.t.Helper()
	lease := must(enginetest.Parts(f.Catalog).Versions.HoldUnchecked(f.ctx, "", version.Want{Table: table, Version: number}))(f.t)
	defer lease.Close()
	tables, wh := lease.Sources[0].Relation.Tables, f.Config.Warehouse
	require.NoError(f.t, wh.Drop(f.ctx, tables[len(tables)-1]))
	if left != nil {
		must(wh.Load(f.ctx, tables[len(tables)-1], catalogtest.Rows(f.t, "n integer", left...)))(f.t)
	}
}

func (f *fixture) damaged() []catalog.Damage {
	f.t.Helper()
	found := must(f.Damage(f.ctx, f.Admin, ""))(f.t)
	for i := range found {
		found[i].TableID = ""
	}
	return found
}

func (f *fixture) verdicts(name string) (verdicts []release.Verdict) {
	for _, check := range must(f.releases.Verify(f.ctx, f.Member, ref(name)))(f.t) {
		verdicts = append(verdicts, check.Verdict)
	}
	return verdicts
}

func TestDamagedRowsAreAnErrorUntilTheSameRowsComeAgain(t *testing.T) {
	for name, left := range map[string][]string{"gone": nil, "empty": {}, "fewer": {"1"}} {
		t.Run(name, func(t *testing.T) {
			each(t, func(f *fixture) {
				t := f.t
				f.LoadText("t", "n integer", "1", "2")
				f.derive("total", "SELECT sum(n) AS n FROM t")
				f.define(f.Member, model.View{Name: "v", Sources: []model.Source{{Table: "t"}}, Columns: []model.Column{{Name: "n"}}})
				f.release("d", "t")
				must(f.releases.RecordDigests(f.ctx, f.Member, ref("d@1")))(t)
				f.damage("t", 1, left)

				for _, err := range []error{
					f.try(f.Member, "SELECT count(*) FROM t"),
					f.try(f.Member, "SELECT count(*) FROM v"),
					drain(f.Read(f.ctx, f.Member, ref("t"), 1)),
					drain(f.releases.Query(f.ctx, f.Member, "d@1", catalog.Query{SQL: "SELECT count(*) FROM t"})),
					errOf(f.models.Build(f.ctx, f.Member, ref("total"))),
					errOf(f.releases.Create(f.ctx, f.Member, ref("d"), "")),
				} {
					require.ErrorIs(t, err, catalog.ErrConflict)
					require.ErrorContains(t, err, "damaged")
				}
				if wh := f.Config.Warehouse; left == nil || wh.Dialect() == warehouse.ClickHouse {
					stable := "SELECT count(*) FROM " + wh.Qualify(warehouse.Name{Schema: "default", Table: "t"})
					require.Error(t, drain(wh.Query(f.ctx, warehouse.Query{SQL: stable})))
				}
				require.Equal(t, []catalog.Damage{{Table: "t", Version: 1, Current: true, Released: true}}, f.damaged())
				require.Equal(t, []release.Verdict{release.Failed}, f.verdicts("d@1"))

				f.LoadText("t", "n integer", "1", "3")
				require.Equal(t, []catalog.Damage{{Table: "t", Version: 1, Released: true}}, f.damaged(), "other rows are no repair")
				require.ErrorContains(t, errOf(f.RestoreVersion(f.ctx, f.Member, ref("t"), 1, catalog.SaveOptions{})), "damaged")
				require.Contains(t, f.LoadText("t", "n integer", "2", "1").Warnings[0], "version 1 was damaged, and has been repaired")
				require.Empty(t, f.damaged())
				require.Equal(t, []string{"1", "2"}, f.outside("t"))

				f.LoadText("t", "n integer", "4")
				f.Clock.Advance(1000 * time.Hour)
				must(f.Sweep(f.ctx, f.Admin))(t)
				require.Equal(t, []release.Verdict{release.OK}, f.verdicts("d@1"))
				require.Len(t, f.objects(pairing.StorageSchema), 2)
			})
		})
	}
}

func TestADamagedTableIsNotSkipped(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1", "2")
		f.derive("total", "SELECT sum(n) AS n FROM t")
		f.build()
		f.damage("total", 0, []string{})
		require.Equal(t, []string{"total succeeded"}, f.build())
		require.Equal(t, []string{"3"}, f.QueryText("SELECT n FROM total"))
		require.Equal(t, []int{2}, f.versions("total"), "no version that cannot be read is left")

		must(f.runner.Start(f.ctx, f.Member, runner.Request{}))(t)
		f.damage("total", 0, nil)
		require.NoError(t, f.runner.Drain(f.ctx))
		require.Equal(t, []string{"3"}, f.outside("total"))
		require.Empty(t, f.damaged())
		require.Equal(t, []string{"total skipped"}, f.build())
	})
}

func TestATableThatAccumulatesDoesNotGoOnWithoutItsEarlierRows(t *testing.T) {
	each(t, func(f *fixture) {
		f.define(f.Member, scripted{Name: "log", Append: true})
		f.script.set(nil, 1)
		f.build()
		f.damage("log", 0, []string{})
		require.ErrorContains(f.t, errOf(f.models.Build(f.ctx, f.Member, ref("log"))), "restore a backup")
		require.Equal(f.t, []int{1}, f.versions("log"))
	})
}

func TestAReaderThatPanicsFailsItsLoadAlone(t *testing.T) {
	var log strings.Builder
	eachWith(t, catalog.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, func(f *fixture) {
		log.Reset()
		rows := warehouse.NewReader(catalogtest.Rows(f.t, "n integer").Schema(), func() (warehouse.Row, error) { panic("odd row") }, nil)
		run, err := f.Load(f.ctx, f.Member, ref("t"), rows, catalog.LoadOptions{})
		require.ErrorContains(f.t, err, "the log says where")
		require.Equal(f.t, catalog.Failed, run.State)
		require.Contains(f.t, log.String(), "odd row")
		require.Empty(f.t, f.objects(pairing.StorageSchema))
		require.Equal(f.t, 1, f.LoadText("t", "n integer", "1").Version)
	})
}
