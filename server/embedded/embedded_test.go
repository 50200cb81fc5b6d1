package embedded_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/embedded"
	"github.com/vintage-data/vintage/warehouse"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx, me := context.Background(), embedded.Admin()
	store := must(embedded.Open(ctx, embedded.Config{InMemory: true}))
	defer store.Close()

	must(store.Projects.Apply(ctx, me, apply.Request{
		Files: []apply.File{{Name: "shop.yaml", Data: map[string]string{"orders.csv": "orders.csv"}, Content: `
files: [{name: orders, path: orders.csv}]
derived: [{name: sales, sql: "SELECT id, price * quantity AS revenue FROM orders"}]
datasets: [{name: shop, members: [sales]}]`}},
		Data: fstest.MapFS{"orders.csv": {Data: []byte("id,price,quantity\n1,4.80,12\n2,1.60,40\n3,2.00,1\n")}},
	}))
	must(store.Runner.Build(ctx, me, runner.Request{}))
	must(store.Releases.Create(ctx, me, catalog.Ref{Name: "shop"}, "march"))

	some := catalog.Query{SQL: "SELECT sum(revenue) FROM sales WHERE id IN (?)", Params: []any{[]int{1, 2}}}
	fmt.Println(must(release.Select[string](ctx, store.Releases, me, "shop@march", some)))
	// Output: [121.60]
}

func TestAFolderIsPrivateAndOpensOnlyWhole(t *testing.T) {
	ctx, me := t.Context(), embedded.Admin()
	cfg := embedded.Config{Folder: filepath.Join(t.TempDir(), "data"), Catalog: catalog.Config{Key: must(warehouse.NewKey())}}
	store, err := embedded.Open(ctx, cfg)
	require.NoError(t, err)
	_, err = connector.LoadStructs(ctx, store.Catalog, me, catalog.Ref{Name: "t"}, []struct{ N int }{{7}}, catalog.LoadOptions{})
	require.NoError(t, err)
	require.NoError(t, store.Close())
	require.NoError(t, store.Close())
	require.Equal(t, fs.FileMode(0o700), must(os.Stat(cfg.Folder)).Mode().Perm())

	_, err = embedded.Open(ctx, embedded.Config{Folder: cfg.Folder})
	require.ErrorContains(t, err, "key")

	database := filepath.Join(cfg.Folder, "catalog.sqlite")
	require.NoError(t, os.Rename(database, database+".away"))
	_, err = embedded.Open(ctx, cfg)
	require.ErrorIs(t, err, catalog.ErrConflict)
	require.ErrorContains(t, err, "there is no "+database)
	require.NoFileExists(t, database)

	require.NoError(t, os.Rename(database+".away", database))
	store, err = embedded.Open(ctx, cfg)
	require.NoError(t, err)
	defer store.Close()
	require.Equal(t, []int{7}, must(catalog.Select[int](ctx, store.Catalog, me, catalog.Query{SQL: "SELECT n FROM t"})))
}

func TestNothingIsKeptInMemoryByAccident(t *testing.T) {
	for _, cfg := range []embedded.Config{
		{},
		{Folder: t.TempDir(), InMemory: true},
		{InMemory: true, Catalog: catalog.Config{DB: enginetest.SQLite(t)}},
	} {
		_, err := embedded.Open(t.Context(), cfg)
		require.ErrorIs(t, err, catalog.ErrInvalid)
	}
}

func TestAHostsOwnDatabaseStaysOpen(t *testing.T) {
	db, folder := enginetest.SQLite(t), t.TempDir()
	store, err := embedded.Open(t.Context(), embedded.Config{Folder: folder, Catalog: catalog.Config{DB: db}})
	require.NoError(t, err)
	require.NoError(t, store.Close())
	require.NoError(t, db.PingContext(t.Context()))
	require.NoFileExists(t, filepath.Join(folder, "catalog.sqlite"))
}
