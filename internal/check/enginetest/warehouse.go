package enginetest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// ClickHouseURL returns the URL of an empty ClickHouse warehouse, which is removed when the test ends.
func ClickHouseURL(t testing.TB) string {
	t.Helper()
	return clickhousetest.URL(t)
}

// Warehouse returns an empty warehouse, which is removed when the test ends.
func Warehouse(t testing.TB, clickHouse bool) *warehouse.Warehouse {
	t.Helper()
	if clickHouse {
		return clickhousetest.Open(t, ClickHouseURL(t))
	}
	wh, err := duckdb.Open(t.Context(), duckdb.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, wh.Close()) })
	return wh
}

// Objects lists one schema of a warehouse, without the markers of checkpoints.
func Objects(t testing.TB, wh *warehouse.Warehouse, schema string) []warehouse.Object {
	t.Helper()
	objects, err := wh.List(t.Context(), warehouse.Name{Schema: schema})
	require.NoError(t, err)
	return slices.DeleteFunc(objects, func(o warehouse.Object) bool { return pairing.IsMarker(o.Name.Table) })
}
