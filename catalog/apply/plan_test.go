package apply_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
)

func TestPlanPrunesAndLeavesConnectionsAlone(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		source := f.source("SOURCE", 1)
		const connection = "connections: [{name: db, kind: sqlite, spaces: [default], url: '${SOURCE}', " +
			"expose: [{table: orders}, {table: staff}]}]\n"
		const model = "models: [{name: ids, sources: [{table: orders}], columns: [{name: id, expr: id * %d}]}]\n"
		request := func(content string) apply.Request {
			return apply.Request{Files: []apply.File{{Name: "p.yaml", Folder: "p", Path: "p.yaml", Content: connection + content}}, Prune: true}
		}
		first := request(fmt.Sprintf(model, 1) + "derived: [{name: old, sql: SELECT n FROM a}]\nconsumers: [{name: sheet, tables: [old]}]")
		_, err := f.applier.Plan(ctx, f.Admin, first)
		require.ErrorContains(t, err, "apply it first")
		first.Env = f.env
		f.must(f.applier.Apply(ctx, f.Admin, first))
		f.must(runner.New(f.Catalog, runner.Config{}).Build(ctx, f.Admin, runner.Request{}))

		second := request(fmt.Sprintf(model, 10)) // It has no variable set.
		plan, err := f.applier.Plan(ctx, f.Admin, second)
		require.NoError(t, err)
		require.Equal(t, []string{
			"consumers/sheet: it is deleted on promoting",
			"a plan neither tries nor promotes the section connections: if it has changed, apply it first",
		}, plan.Notes)
		require.Len(t, plan.Tables, 2)
		old := plan.Tables[1]
		require.Equal(t, []any{"old", catalog.EffectRemoved, int64(2)}, []any{old.Table, old.Change, old.Removed})
		_, err = f.Query(ctx, f.Admin, catalog.Query{SQL: "SELECT * FROM old", Plan: plan.ID})
		require.ErrorContains(t, err, "in the trash")

		f.must(source.ExecContext(ctx, "INSERT INTO orders VALUES (7, 'west')"))
		again, err := f.applier.Plan(ctx, f.Admin, second)
		require.NoError(t, err)
		require.EqualValues(t, 3, again.Tables[0].Added, "rows from a live table are not reused")

		f.must(f.applier.Promote(ctx, f.Admin, "", plan.ID))
		rows, err := f.Query(ctx, f.Admin, catalog.Query{SQL: "SELECT id FROM ids ORDER BY id"})
		require.NoError(t, err)
		require.Equal(t, []string{"10", "20"}, catalogtest.Text(t, rows))
		require.Equal(t, catalog.Trashed, f.table("old").State)
		require.Equal(t, catalog.Active, f.table("staff").State)

		f.must(f.UndoPromotion(ctx, f.Admin, "", plan.ID))
		require.Equal(t, catalog.Active, f.table("old").State)
	})
}
