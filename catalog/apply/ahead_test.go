package apply_test

import (
	"context"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// watchedDriver calls asked when the engine is to type a query.
type watchedDriver struct {
	warehouse.Driver
	asked func(context.Context)
}

func (d watchedDriver) Describe(ctx context.Context, s warehouse.Statement) (warehouse.Schema, error) {
	d.asked(ctx)
	return d.Driver.Describe(ctx, s)
}

func TestTheEngineIsAskedBeforeTheLock(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		ctx, cfg, underLock := t.Context(), p.Config(t, catalog.Config{}), 0
		db, err := store.New(cfg.DB)
		require.NoError(t, err)
		var meanwhile func()
		cfg.Warehouse = warehouse.New(watchedDriver{cfg.Warehouse.Driver(), func(ctx context.Context) {
			if db.InTransaction(ctx) {
				underLock++
			} else if do := meanwhile; do != nil {
				meanwhile = nil
				do()
			}
		}})
		env := catalogtest.Open(t, cfg)
		models, err := model.Open(ctx, env.Catalog)
		require.NoError(t, err)
		define := func(text, rows string) {
			_, err := apply.New(env.Catalog, models.Sections()...).Apply(ctx, env.Member, apply.Request{
				Files: []apply.File{{Name: "f.yaml", Content: text}}, Data: fstest.MapFS{"t.csv": {Data: []byte(rows)}},
			})
			require.NoError(t, err)
		}
		columnsOf := func(name string) []string {
			table, err := env.Table(ctx, env.Member, catalog.Ref{Name: name})
			require.NoError(t, err)
			return table.Columns.Names()
		}
		const project = `
files: [{name: t, path: t.csv}]
derived: [{name: last, sql: 'SELECT t.*, m.twice FROM m, t'}, {name: first, sql: SELECT * FROM t}]
models: [{name: m, sources: [{table: first}], columns: [{name: twice, expr: n * 2}]}]`
		define(project, "n\n1\n")
		define(project, "n,note\n1,a\n")
		require.Equal(t, []string{"n", "note", "twice"}, columnsOf("last"))
		require.Zero(t, underLock)

		// An answer about columns that have changed since is not used.
		env.LoadText("u", "a integer", "1")
		meanwhile = func() { env.LoadText("u", "a integer; b integer", "1|2") }
		define("derived: [{name: copied, sql: SELECT * FROM u}]", "")
		require.Equal(t, []string{"a", "b"}, columnsOf("copied"))
		require.NotZero(t, underLock)
	})
}
