package main

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/server/embedded"
	"github.com/vintage-data/vintage/warehouse"
)

func openWarehouse(ctx context.Context, s settings, key *warehouse.Key) (*warehouse.Warehouse, error) {
	if s.Warehouse != "" {
		return openClickHouse(ctx, s.Warehouse, key != nil, 0)
	}
	return s.folder().OpenWarehouse(ctx, key)
}

func openDatabase(s settings) (*bun.DB, error) {
	if s.Catalog != "" {
		return openPostgres(s.Catalog)
	}
	return s.folder().OpenDatabase()
}

func TestAHostAndTheBinaryShareAFolder(t *testing.T) {
	ctx, s := t.Context(), newShell(t)
	s.ok("import", "orders", s.file("orders.csv", "n\n1\n2\n"))

	store, err := embedded.Open(ctx, embedded.Config{
		Folder: filepath.Join(s.dir, "data"), Connections: connector.Config{Kinds: []connector.Kind{file.Kind(s.dir)}},
	})
	require.NoError(t, err)
	defer store.Close()
	total, err := catalog.Select[int](ctx, store.Catalog, embedded.Admin(), catalog.Query{SQL: "SELECT sum(n) FROM orders"})
	require.NoError(t, err)
	require.Equal(t, []int{3}, total)
	disk := "connections: [{name: disk, kind: file, url: '" + s.dir + "', spaces: [default], expose: [{table: orders, as: copy}]}]"
	_, err = store.Projects.Apply(ctx, embedded.Admin(), apply.Request{Files: []apply.File{{Name: "disk.yaml", Content: disk}}})
	require.NoError(t, err)
	require.NoError(t, store.Close())

	// The connection's address is encrypted, so reaching it takes the same secrets key.
	require.Contains(t, s.ok("build", "--allow-folder", s.dir), "2 rows")
}
