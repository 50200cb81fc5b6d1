package catalog_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
)

func TestSkippingTogetherRecordsAndChecksEachTable(t *testing.T) {
	var told atomic.Int64
	eachWith(t, catalog.Config{OnRun: func(context.Context, catalog.Run) { told.Add(1) }}, func(f *fixture) {
		t := f.t
		f.LoadText("pay", "n integer", "1")
		f.LoadText("open", "n integer", "1")
		f.define(f.Colleague,
			model.View{Name: "v", Sources: []model.Source{{Table: "open"}}, Columns: []model.Column{{Name: "n"}}},
			model.Model{Name: "over_view", Sources: []model.Source{{Table: "v"}}, Columns: []model.Column{{Name: "n"}}},
			model.Derived{Name: "total", SQL: "SELECT sum(n) AS n FROM pay"},
			model.Derived{Name: "twice", SQL: "SELECT 2 * n AS n FROM total"})
		build := func(tables ...string) []catalog.Run {
			runs, _ := f.runner.Build(f.ctx, f.Colleague, runner.Request{Tables: tables}) // The states say more.
			return runs
		}
		require.Equal(t, []string{"over_view succeeded", "total succeeded", "twice succeeded"}, states(build()))

		told.Store(0)
		runs := build()
		require.Equal(t, []string{"over_view skipped", "total skipped", "twice skipped"}, states(runs))
		require.EqualValues(t, 3, told.Load())
		for _, run := range runs {
			require.Equal(t, run, f.runs(run.Table)[0])
			require.Equal(t, []int64{1, 1}, []int64{int64(run.Version), run.Rows})
		}

		f.LoadText("open", "n integer", "2")
		require.Equal(t, []string{"over_view succeeded", "total skipped", "twice skipped"}, states(build()))

		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		require.Equal(t, []string{"twice failed"}, states(build("twice")), "its input is now behind a wall")
		must(f.Restrict(f.ctx, f.Member, ref("pay"), false))(t)
		require.NoError(t, f.Grant(f.ctx, f.Member, catalog.KindTable, ref("pay"), access.Grant{Space: true}))
		require.Equal(t, []string{"over_view skipped", "total failed", "twice canceled"}, states(build()))
	})
}
