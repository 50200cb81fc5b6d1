package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

var onServers = enginetest.Pairing{Postgres: true, ClickHouse: true}

// pairedStore is a shell that knows where its two halves are.
type pairedStore struct {
	*shell
	stores settings
}

// newStore names a place for a store, and makes nothing there.
func newStore(t *testing.T, p enginetest.Pairing, flags ...string) pairedStore {
	stores := settings{Space: "default"}
	if p.Postgres {
		stores.Catalog = enginetest.PostgresURL(t)
		flags = append(flags, "--catalog", stores.Catalog)
	}
	if p.ClickHouse {
		stores.Warehouse = enginetest.ClickHouseURL(t)
		flags = append(flags, "--warehouse", stores.Warehouse)
	}
	s := newShell(t, flags...)
	stores.Data = filepath.Join(s.dir, "data")
	return pairedStore{s, stores}
}

// client opens the store. The caller closes it.
func (s pairedStore) client() *client {
	c := &client{settings: s.stores, console: console{nil, io.Discard, io.Discard}}
	require.NoError(s.t, c.connect(s.t.Context()))
	return c
}

// backUp returns the path of a new backup.
func (s *shell) backUp() string {
	path := filepath.Join(s.t.TempDir(), naming.NewID())
	s.ok("backup", path)
	return path
}

// outside reads one value from a stable name, as an outside tool does.
func (s pairedStore) outside(value, table string) string {
	wh, err := openWarehouse(s.t.Context(), s.stores, nil)
	require.NoError(s.t, err)
	defer wh.Close()
	sql := "SELECT " + value + " FROM " + wh.Qualify(warehouse.Name{Schema: "default", Table: table})
	rows, err := wh.QueryAll(s.t.Context(), warehouse.Query{SQL: sql})
	require.NoError(s.t, err)
	return rows[0][0].String()
}

// catalogRows has the sorted rows of every table in the catalog database, with the dialect of SQL left out.
func (s pairedStore) catalogRows() map[string][]string {
	ctx, all := s.t.Context(), map[string][]string{}
	opened, err := openDatabase(s.stores)
	require.NoError(s.t, err)
	defer opened.Close()
	db, err := store.New(opened)
	require.NoError(s.t, err)
	tables, err := db.Tables(ctx)
	require.NoError(s.t, err)
	for _, table := range tables {
		rows, err := db.Rows(ctx, table)
		require.NoError(s.t, err)
		all[table] = []string{}
		for row, err := range warehouse.All(ctx, rows) {
			require.NoError(s.t, err)
			all[table] = append(all[table], strings.ReplaceAll(fmt.Sprintf("%q", row), `dialect\":\"clickhouse`, `dialect\":\"duckdb`))
		}
		slices.Sort(all[table])
	}
	return all
}

// requireSameCatalog compares all tables but those that tie a catalog to its warehouse and to its processes.
func requireSameCatalog(t *testing.T, before, after map[string][]string) {
	t.Helper()
	require.Len(t, after, len(before))
	for table, rows := range before {
		switch strings.TrimPrefix(table, "vintage_") {
		case "pairing", "checkpoints", "garbage", "leases", "holds":
		case "audit":
			require.Subset(t, after[table], rows)
		default:
			require.Equal(t, rows, after[table], table)
		}
	}
}
