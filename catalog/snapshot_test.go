package catalog_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/warehouse"
)

func TestDescribeChecksAQueryAndReadsNoRow(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		env.LoadText("orders", "code string; total decimal(38,2)", "x|9.50")
		q := catalog.Query{SQL: "SELECT CAST(code AS BIGINT) AS n, total, total > ? AS large FROM orders", Params: []any{5}}
		columns, err := env.DescribeQuery(t.Context(), env.Member, q)
		require.NoError(t, err, "the cast would fail on the one row")
		require.Equal(t, catalogtest.Rows(t, "n integer; total decimal(38,2); large boolean").Schema(), columns)

		_, err = env.DescribeQuery(t.Context(), env.Member, catalog.Query{SQL: "SELECT missing FROM orders"})
		require.ErrorIs(t, err, catalog.ErrInvalid)
		_, err = env.Load(t.Context(), env.Member, catalog.Ref{Name: "pay"}, catalogtest.Rows(t, "n integer"), catalog.LoadOptions{Private: true})
		require.NoError(t, err)
		_, err = env.DescribeQuery(t.Context(), env.Colleague, catalog.Query{SQL: "SELECT * FROM pay"})
		require.ErrorIs(t, err, catalog.ErrNotFound)
		_, err = env.Columns(t.Context(), env.Colleague, catalog.Ref{Name: "pay"})
		require.ErrorIs(t, err, catalog.ErrNotFound)
		schemas, err := env.Schemas(t.Context(), env.Colleague, "")
		require.NoError(t, err)
		require.Len(t, schemas, 1)
		require.Equal(t, []string{"code", "total"}, schemas[0].Columns.Names())
	})
}

func TestAQueryWrittenForOtherColumnsIsRefused(t *testing.T) {
	env := catalogtest.New(t)
	env.LoadText("t", "n integer", "7")
	columns, err := env.Columns(t.Context(), env.Member, catalog.Ref{Name: "t"})
	require.NoError(t, err)
	q := catalog.Query{SQL: "SELECT n FROM t", Columns: map[string]warehouse.Schema{"t": columns}}
	_, err = catalog.Select[int](t.Context(), env.Catalog, env.Member, q)
	require.NoError(t, err)
	env.LoadText("t", "n decimal(38,1)", "7.5")
	_, err = env.Query(t.Context(), env.Member, q)
	require.ErrorIs(t, err, catalog.ErrConflict)
}

func TestASnapshotKeepsItsVersionsAndChecksAccessEachTime(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		ctx := t.Context()
		env.LoadText("a", "n integer", "1")
		env.LoadText("b", "n integer", "1")
		snapshot, err := env.Snapshot(ctx, env.Colleague, "")
		require.NoError(t, err)
		defer snapshot.Close()
		env.LoadText("a", "n integer", "2")
		env.LoadText("b", "n integer; more string", "2|x")
		env.LoadText("later", "n integer", "2")
		env.Clock.Advance(1000 * 24 * time.Hour)
		swept, err := env.Sweep(ctx, env.Admin)
		require.NoError(t, err)
		require.Zero(t, swept.Versions)

		both := catalog.Query{SQL: "SELECT * FROM a UNION ALL SELECT * FROM b"}
		rows, err := snapshot.Query(ctx, env.Colleague, both)
		require.NoError(t, err)
		require.Equal(t, []string{"1", "1"}, catalogtest.Text(t, rows))
		_, err = snapshot.Query(ctx, env.Colleague, catalog.Query{SQL: "SELECT * FROM later"})
		require.ErrorIs(t, err, catalog.ErrConflict)

		_, err = env.Restrict(ctx, env.Admin, catalog.Ref{Name: "a"}, true)
		require.NoError(t, err)
		_, err = snapshot.Query(ctx, env.Colleague, both)
		require.ErrorIs(t, err, catalog.ErrNotFound)

		snapshot.Close()
		_, err = snapshot.Query(ctx, env.Colleague, catalog.Query{SQL: "SELECT * FROM b"})
		require.ErrorIs(t, err, catalog.ErrConflict)
		swept, err = env.Sweep(ctx, env.Admin)
		require.NoError(t, err)
		require.Equal(t, 2, swept.Versions)
	})
}
