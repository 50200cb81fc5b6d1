// Package enginetest runs the project's own tests on the real engines.
//
// A server is found through the variable that .ci/services exports for it. Where one is missing its
// tests are skipped, unless CI=true, when they fail.
package enginetest

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

// Pairing is a catalog database with a warehouse.
type Pairing struct {
	Postgres, ClickHouse bool
}

func (p Pairing) String() string {
	name := map[bool]string{false: "sqlite", true: "postgres"}[p.Postgres]
	return name + "+" + map[bool]string{false: "duckdb", true: "clickhouse"}[p.ClickHouse]
}

// Config returns cfg with new, empty stores, which are removed when the test ends.
func (p Pairing) Config(t *testing.T, cfg catalog.Config) catalog.Config {
	t.Helper()
	if p.Postgres {
		cfg.DB = Postgres(t)
	} else {
		cfg.DB = SQLite(t)
	}
	cfg.Warehouse = Warehouse(t, p.ClickHouse)
	return cfg
}

// Pairings runs test on the embedded stores, and on PostgreSQL with ClickHouse.
func Pairings(t *testing.T, test func(*testing.T, Pairing)) {
	t.Helper()
	for _, p := range []Pairing{{}, {Postgres: true, ClickHouse: true}} {
		t.Run(p.String(), func(t *testing.T) { test(t, p) })
	}
}

// Each is Pairings with an empty catalog already open.
func Each(t *testing.T, test func(*testing.T, *catalogtest.Env)) {
	t.Helper()
	Pairings(t, func(t *testing.T, p Pairing) { test(t, catalogtest.Open(t, p.Config(t, catalog.Config{}))) })
}

// Missing skips the test for want of something that CI must have.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI=true, and %s", what)
	}
	t.Skipf("skipped: %s", what)
}

// ServerURL returns the URL in a variable such as VINTAGE_TEST_MYSQL.
func ServerURL(t testing.TB, variable string) *url.URL {
	t.Helper()
	if os.Getenv(variable) == "" {
		Missing(t, variable+` is not set; eval "$(.ci/services start)" sets it`)
	}
	address, err := url.Parse(os.Getenv(variable))
	require.NoError(t, err)
	return address
}

// Checkout is the folder that holds go.mod. It is found before any test can change directory.
var Checkout = findCheckout()

func findCheckout() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Shared returns the path of public test data, which is kept beside the checkout and not in it.
func Shared(t testing.TB, path string) string {
	t.Helper()
	full := filepath.Join(Checkout, "..", "shared", path)
	if _, err := os.Stat(full); err != nil {
		Missing(t, "the public test data is not at ../shared/"+path)
	}
	return full
}

// PrivateName is a name for a schema or database that no other test uses.
func PrivateName() string { return "t" + naming.NewID()[20:] }

// SQLite returns a new database in a file.
func SQLite(t testing.TB) *bun.DB {
	t.Helper()
	db, err := catalogdb.SQLite(filepath.Join(t.TempDir(), "catalog.sqlite"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// PostgresURL returns the URL of a new, empty schema.
func PostgresURL(t testing.TB) string {
	t.Helper()
	address, schema := ServerURL(t, "VINTAGE_TEST_POSTGRES"), PrivateName()
	admin, err := catalogdb.Postgres(address.String())
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := admin.ExecContext(context.WithoutCancel(t.Context()), "DROP SCHEMA IF EXISTS "+schema+" CASCADE")
		require.NoError(t, err)
		require.NoError(t, admin.Close())
	})
	_, err = admin.ExecContext(t.Context(), "CREATE SCHEMA "+schema)
	require.NoError(t, err)
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

// Postgres returns a database whose tables go in a new, empty schema.
func Postgres(t testing.TB) *bun.DB {
	t.Helper()
	db, err := catalogdb.Postgres(PostgresURL(t))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// Parts returns the inside of a catalog, for a test that steers or inspects it.
func Parts(cat *catalog.Catalog) *core.Parts { return (*core.Catalog)(cat).Parts() }
