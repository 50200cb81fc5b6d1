package enginetest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// Warehouse returns an empty warehouse, which is removed when the test ends.
func Warehouse(t testing.TB, _ bool) *warehouse.Warehouse {
	t.Helper()
	wh, err := duckdb.Open(t.Context(), duckdb.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, wh.Close()) })
	return wh
}
