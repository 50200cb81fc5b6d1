// Package clickhousetest gives tests a private part of the ClickHouse server. It stands apart from
// enginetest so that a test of ClickHouse alone need not link DuckDB.
package clickhousetest

import (
	"context"
	"database/sql"
	"net/url"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/clickhouse"
)

func server(t testing.TB) *url.URL {
	t.Helper()
	const variable = "VINTAGE_TEST_CLICKHOUSE"
	if os.Getenv(variable) == "" {
		const missing = variable + ` is not set; eval "$(.ci/services start)" sets it`
		require.NotEqual(t, "true", os.Getenv("CI"), "CI=true, and "+missing)
		t.Skip("skipped: " + missing)
	}
	address, err := url.Parse(os.Getenv(variable))
	require.NoError(t, err)
	address.Path = ""
	return address
}

// Connect reaches the server as an outside tool does, with its default settings.
func Connect(t testing.TB) *sql.DB {
	t.Helper()
	db, err := sql.Open("clickhouse", server(t).String())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// URL names a prefix that no other test uses. Its databases are dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	address, db, prefix := server(t), Connect(t), "t"+naming.NewID()[20:]
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		var databases []string
		require.NoError(t, db.QueryRowContext(ctx, "SELECT groupArray(name) FROM system.databases WHERE startsWith(name, ?)",
			prefix).Scan(&databases))
		for _, name := range databases {
			_, err := db.ExecContext(ctx, "DROP DATABASE "+warehouse.ClickHouse.Quote(name)+" SYNC")
			require.NoError(t, err)
		}
	})
	address.Path = "/" + prefix
	return address.String()
}

// Open returns the warehouse at a URL, which is closed when the test ends.
func Open(t testing.TB, address string) *warehouse.Warehouse {
	t.Helper()
	wh, err := clickhouse.Open(t.Context(), clickhouse.Config{URL: address})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, wh.Close()) })
	return wh
}
