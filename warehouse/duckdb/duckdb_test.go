package duckdb

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/warehousetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func mustOpen(t *testing.T, cfg Config) *warehouse.Warehouse {
	t.Helper()
	wh, err := Open(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, wh.Close()) })
	return wh
}

func TestInMemory(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) *warehouse.Warehouse { return mustOpen(t, Config{}) })
}

func TestInFile(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) *warehouse.Warehouse {
		return mustOpen(t, Config{Path: filepath.Join(t.TempDir(), "it's a file.duckdb")})
	})
}

func TestFileSurvivesBeingMoved(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	wh, err := Open(ctx, Config{Path: filepath.Join(dir, "old.duckdb")})
	require.NoError(t, err)
	rows, err := warehouse.FromStructs([]struct{ N int }{{7}})
	require.NoError(t, err)
	stored, err := wh.Load(ctx, warehouse.Name{Schema: "_store", Table: "t"}, rows)
	require.NoError(t, err)
	view := warehouse.Name{Schema: "memory", Table: "v"}
	require.NoError(t, wh.Point(ctx, view, stored.Relation, warehouse.Mark{Owner: "me"}))
	require.NoError(t, wh.Close())

	require.NoError(t, os.Rename(filepath.Join(dir, "old.duckdb"), filepath.Join(dir, "new.duckdb")))
	wh = mustOpen(t, Config{Path: filepath.Join(dir, "new.duckdb")})
	got, err := wh.QueryAll(ctx, warehouse.Query{SQL: `SELECT n FROM "vintage.store".memory.v`})
	require.NoError(t, err)
	require.Equal(t, []warehouse.Row{{warehouse.IntValue(7)}}, got)
}

func TestAMarkStaysWithItsView(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "w.duckdb")
	d, err := open(ctx, Config{Path: path})
	require.NoError(t, err)
	const mark = `vintage:me:") AS "it's";`
	view := warehouse.Name{Schema: "s", Table: "Ours"}
	require.NoError(t, d.Point(ctx, view, warehouse.Statement{SQL: `SELECT ') AS "' AS text`}, mark))
	require.ErrorContains(t, d.Point(ctx, view, warehouse.Statement{SQL: "FROM gone"}, "vintage:me:2"), "gone")
	var sql string
	require.NoError(t, d.db.QueryRowContext(ctx, "SELECT sql FROM duckdb_views() WHERE view_name = 'Ours'").Scan(&sql))
	_, err = d.db.ExecContext(ctx, strings.Replace(sql, "Ours", "Theirs", 1))
	require.NoError(t, err)
	require.NoError(t, d.Close())

	objects, err := mustOpen(t, Config{Path: path}).List(ctx, warehouse.Name{Schema: "s"})
	require.NoError(t, err)
	require.Equal(t, []warehouse.Object{{Name: view, View: true, Mark: mark}, {Name: warehouse.Name{Schema: "s", Table: "Theirs"}, View: true}}, objects)
}

// Approval is the first wall. This is the second, so the SQL here is not approved.
func TestLockedDown(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret.csv")
	require.NoError(t, os.WriteFile(secret, []byte("a\n1\n"), 0o600))
	d, err := open(t.Context(), Config{})
	require.NoError(t, err)
	defer d.Close()
	for sql, reason := range map[string]string{
		"SELECT * FROM read_csv(" + text(secret) + ")": "disabled by configuration",
		"COPY (SELECT 1) TO " + text(secret):           "disabled by configuration",
		"SET enable_external_access = true":            "locked",
		"SET GLOBAL TimeZone = 'Asia/Tokyo'":           "locked",
	} {
		_, err := d.db.ExecContext(t.Context(), sql)
		require.ErrorContains(t, err, reason, sql)
	}
}

func TestApprovalSaysWhatIsNoPlainSelect(t *testing.T) {
	wh := mustOpen(t, Config{})
	for _, sql := range []string{"DELETE FROM t", "WITH t AS (SELECT 1 AS n) PIVOT t ON n"} {
		_, _, err := wh.Approve(t.Context(), sql, nil)
		require.ErrorContains(t, err, "only a SELECT is allowed (and a PIVOT only with its IN list)", sql)
	}
}

func TestEveryAllowedFunctionExists(t *testing.T) {
	rows, err := mustOpen(t, Config{}).Query(t.Context(), warehouse.Query{SQL: "SELECT DISTINCT function_name FROM duckdb_functions()"})
	require.NoError(t, err)
	known, err := warehouse.Collect[string](t.Context(), rows)
	require.NoError(t, err)
	known = append(known, "coalesce", "ifnull") // The parser handles these two.
	for _, allowed := range []map[string]bool{functions, volatileFunctions, tableFunctions} {
		for name := range allowed {
			require.Contains(t, known, name)
		}
	}
}
