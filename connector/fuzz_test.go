package connector_test

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/clickhouse"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/mysql"
	"github.com/vintage-data/vintage/connector/postgres"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/internal/fault"
)

// fuzzCapture holds that approval lists every table that a capture reads. The source that describes
// the query has only the table a, so it reports any other that it looks for.
func fuzzCapture(f *testing.F, approving, describing connector.Driver, missing string) {
	for _, seed := range []string{
		"SELECT n, 'it''s; -- FROM b' AS s FROM a /* JOIN b */ WHERE n IN (SELECT n FROM a AS b) ORDER BY 1 LIMIT 2; -- FROM b",
		"WITH b AS (SELECT n FROM a), c AS (SELECT n FROM b) SELECT (SELECT max(n) FROM c) AS m FROM b UNION ALL SELECT n FROM (SELECT n FROM a) AS d",
		"WITH RECURSIVE b AS (SELECT n FROM a UNION ALL SELECT n FROM b WHERE n < 0) SELECT sum(n) OVER (ORDER BY n) AS t FROM b JOIN a USING (n)",
		`SELECT '\\', ' FROM b ', 1--1 AS "b"` + "\nFROM a WHERE EXISTS (SELECT CAST(n AS char) FROM a)",
		"SELECT `n` FROM a # FROM b", "SELECT $$ FROM b $$ FROM a", "SELECT n FROM a WHERE n IN (b)", "SELECT * FROM a, b",
	} {
		f.Add(seed)
	}
	lookedFor := regexp.MustCompile(missing)
	_, err := describing.(connector.Capturer).Columns(f.Context(), "SELECT * FROM b")
	require.Regexp(f, lookedFor, err, "this is how the source reports a table")
	f.Fuzz(func(t *testing.T, query string) {
		approve := approving.(connector.Capturer).Approve
		tables, err := approve(t.Context(), query)
		if err != nil {
			require.True(t, fault.Refused(err), err)
			return
		}
		again, err := approve(t.Context(), "/* ' */ "+query+"\n-- \" FROM z")
		require.NoError(t, err, "comments change nothing")
		require.ElementsMatch(t, tables, again)
		_, err = approve(t.Context(), query+"\n; SELECT 1")
		require.Error(t, err, "a second statement")

		if slices.ContainsFunc(tables, func(name connector.TableName) bool {
			return name.Name != "a" || name.Schema != "" && !home.MatchString(name.Schema)
		}) {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		if _, err := describing.(connector.Capturer).Columns(ctx, query); err != nil {
			require.NotRegexp(t, lookedFor, err.Error(), "approval listed %v", tables)
		}
	})
}

// home matches the schema that holds the table a.
var home = regexp.MustCompile(`^(public|t[0-9a-f]{12})$`)

func sourceWith(f *testing.F, kind connector.Kind, url, driver, dsn, statement string) connector.Driver {
	_, err := sourcetest.Pool(f, driver, dsn).ExecContext(f.Context(), statement)
	require.NoError(f, err)
	return connectortest.Open(f, kind, connector.Settings{URL: url})
}

func FuzzCapturePostgres(f *testing.F) {
	address := sourcetest.Server(f, "VINTAGE_TEST_POSTGRES")
	address.Path = "/" + sourcetest.CreateDatabase(f, sourcetest.Pool(f, "pgx", address.String()))
	source := sourceWith(f, postgres.Kind(), address.String(), "pgx", address.String(), "CREATE TABLE a (n int)")
	fuzzCapture(f, source, source, `relation ".*" does not exist`)
}

func FuzzCaptureMySQL(f *testing.F) {
	address := sourcetest.Server(f, "VINTAGE_TEST_MYSQL")
	password, _ := address.User.Password()
	dsn := address.User.Username() + ":" + password + "@tcp(" + address.Host + ")"
	address.Path = "/" + sourcetest.CreateDatabase(f, sourcetest.Pool(f, "mysql", dsn+"/"))
	source := sourceWith(f, mysql.Kind(), address.String(), "mysql", dsn+address.Path, "CREATE TABLE a (n int)")
	fuzzCapture(f, source, source, `Table '.*' doesn't exist`)
}

func FuzzCaptureClickHouse(f *testing.F) {
	address := sourcetest.Server(f, "VINTAGE_TEST_CLICKHOUSE")
	address.Path = ""
	address.Path = "/" + sourcetest.CreateDatabase(f, sourcetest.Pool(f, "clickhouse", address.String()))
	source := sourceWith(f, clickhouse.Kind(), address.String(), "clickhouse", address.String(), "CREATE TABLE a (n Int64) ENGINE = Memory")
	fuzzCapture(f, source, source, `Unknown table expression`)
}

// FuzzCaptureSQLite approves on a file that has b too, since approval there refuses a table that is missing.
func FuzzCaptureSQLite(f *testing.F) {
	file := func(statement string) connector.Driver {
		path := filepath.Join(f.TempDir(), "source.sqlite")
		return sourceWith(f, sqlite.Kind(), "sqlite:"+path, "sqlite", path, statement)
	}
	fuzzCapture(f, file("CREATE TABLE a (n int); CREATE TABLE b (n int)"), file("CREATE TABLE a (n int)"), "no such table")
}
