// Package sourcetest has the checks that the SQL kinds' tests share beyond connectortest. It does not
// link DuckDB.
package sourcetest

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Server returns the URL in a variable. Without one the test is skipped, or fails if CI=true.
func Server(t testing.TB, variable string) *url.URL {
	t.Helper()
	if os.Getenv(variable) == "" {
		missing := variable + ` is not set; eval "$(.ci/services start)" sets it`
		require.NotEqual(t, "true", os.Getenv("CI"), "CI=true, and "+missing)
		t.Skip("skipped: " + missing)
	}
	address, err := url.Parse(os.Getenv(variable))
	require.NoError(t, err)
	return address
}

// EachMySQL runs a test on the server in VINTAGE_TEST_MYSQL, and on each in VINTAGE_TEST_MYSQL_MORE, which
// only CI=true requires. The subtests are named for the servers' versions. The caller registers the driver.
func EachMySQL(t *testing.T, test func(*testing.T, url.URL)) {
	t.Helper()
	more := strings.Fields(os.Getenv("VINTAGE_TEST_MYSQL_MORE"))
	require.False(t, len(more) == 0 && os.Getenv("CI") == "true", "CI=true, and VINTAGE_TEST_MYSQL_MORE is not set")
	for _, text := range append(more, Server(t, "VINTAGE_TEST_MYSQL").String()) {
		address, err := url.Parse(text)
		require.NoError(t, err)
		var version string
		require.NoError(t, MySQLPool(t, *address, "", "").QueryRowContext(t.Context(), "SELECT VERSION()").Scan(&version))
		t.Run(version, func(t *testing.T) { test(t, *address) })
	}
}

// MySQLPool opens a database of a server, with the driver's own options.
func MySQLPool(t testing.TB, server url.URL, database, options string) *sql.DB {
	t.Helper()
	password, _ := server.User.Password()
	return Pool(t, "mysql", server.User.Username()+":"+password+"@tcp("+server.Host+")/"+database+"?"+options)
}

// Pool is closed when the test ends.
func Pool(t testing.TB, driver, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// CreateDatabase returns the name of one that is dropped when the test ends.
func CreateDatabase(t testing.TB, admin *sql.DB) string {
	t.Helper()
	name := "t" + naming.NewID()[20:]
	_, err := admin.ExecContext(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := admin.ExecContext(context.WithoutCancel(t.Context()), "DROP DATABASE "+name)
		require.NoError(t, err)
	})
	return name
}

// Source is a database of the test's own.
type Source struct {
	connectortest.Source
	t      *testing.T
	Driver connector.Driver
}

// Open opens the source's driver, and has Exec use db.
func Open(t *testing.T, source connectortest.Source, db *sql.DB) Source {
	t.Helper()
	source.Exec = func(statement string) error {
		_, err := db.ExecContext(t.Context(), statement)
		return err
	}
	return Source{source, t, connectortest.Open(t, source.Kind, source.Settings)}
}

// With returns the same database under other settings.
func (s Source) With(settings connector.Settings) Source {
	s.Settings, s.Driver = settings, connectortest.Open(s.t, s.Kind, settings)
	return s
}

// Do runs statements.
func (s Source) Do(statements ...string) {
	s.t.Helper()
	for _, statement := range statements {
		require.NoError(s.t, s.Exec(statement), statement)
	}
}

// Whole asks for all of a table.
func (s Source) Whole(table string) connector.Read {
	s.t.Helper()
	return connectortest.Whole(connectortest.Find(s.t, s.Driver, connector.TableName{Schema: s.Schema, Name: table}))
}

// Read returns sorted rows, as [connectortest.Text] writes them.
func (s Source) Read(r connector.Read) []string {
	s.t.Helper()
	return connectortest.Read(s.t, s.Driver.(connector.TableReader), r)
}

// Fail returns the error of a read that must have one.
func (s Source) Fail(r connector.Read) error {
	s.t.Helper()
	rows, err := s.Driver.(connector.TableReader).Read(s.t.Context(), r)
	if err == nil {
		_, err = warehouse.ReadAll(s.t.Context(), rows)
	}
	require.Error(s.t, err)
	return err
}

// Where returns the first column of the rows that the source sends for a filter.
func (s Source) Where(table, column, op, text string) []string {
	s.t.Helper()
	r := s.Whole(table)
	c := r.Columns[connector.Schema(r.Columns).Index(column)]
	value, err := warehouse.Parse(c.Type, text)
	require.NoError(s.t, err)
	r.Columns, r.Filters = r.Columns[:1], []connector.Filter{{Column: c, Op: op, Value: value}}
	return s.Read(r)
}

// Start approves a capture and runs it.
func (s Source) Start(ctx context.Context, query string) (warehouse.Reader, error) {
	capturer := s.Driver.(connector.Capturer)
	if _, err := capturer.Approve(ctx, query); err != nil {
		return nil, err
	}
	columns, err := capturer.Columns(ctx, query)
	if err != nil {
		return nil, err
	}
	return capturer.Capture(ctx, connector.Query{Text: query, Columns: columns, Warn: func(string, string) {}})
}

// Capture returns a capture's types, and then its sorted rows.
func (s Source) Capture(query string) (types string, rows []string) {
	s.t.Helper()
	reader, err := s.Start(s.t.Context(), query)
	require.NoError(s.t, err, query)
	for _, c := range reader.Schema() {
		types += "|" + c.Type.String()
	}
	return types[1:], connectortest.Text(s.t, reader)
}

// Values stores values, and reads them back from the table and through a capture. Each is the
// source's type, the value in its SQL, and the type and text that it must arrive as.
func (s Source) Values(table string, values [][4]string) {
	s.t.Helper()
	var columns, row string
	for i, v := range values {
		columns, row = columns+fmt.Sprintf(", c%d %s", i, v[0]), row+", "+v[1]
	}
	s.Do("CREATE TABLE "+table+" ("+columns[2:]+") "+s.Engine, "INSERT INTO "+table+" VALUES ("+row[2:]+")")
	read, err := s.Driver.(connector.TableReader).Read(s.t.Context(), s.Whole(table))
	require.NoError(s.t, err)
	rows, err := warehouse.ReadAll(s.t.Context(), read)
	require.NoError(s.t, err)
	capture, err := s.Start(s.t.Context(), "SELECT * FROM "+table)
	require.NoError(s.t, err)
	captured, err := warehouse.ReadAll(s.t.Context(), capture)
	require.NoError(s.t, err)
	for i, v := range values {
		assert.Equal(s.t, v[2], read.Schema()[i].Type.String(), v[0])
		assert.Equal(s.t, v[3], rows[0][i].String(), v[0])
		assert.Equal(s.t, v[3], captured[0][i].String(), "%s in a capture", v[0])
	}
}

// Reads checks which tables of the source's schema each query is found to read.
func (s Source) Reads(want map[string][]string) {
	s.t.Helper()
	for query, names := range want {
		var tables []connector.TableName
		for _, name := range names {
			tables = append(tables, connector.TableName{Schema: s.Schema, Name: name})
		}
		got, err := s.Driver.(connector.Capturer).Approve(s.t.Context(), query)
		if assert.NoError(s.t, err, query) {
			assert.ElementsMatch(s.t, tables, got, query)
		}
	}
}

// Refuses checks that each query is refused for its reason.
func Refuses(t *testing.T, driver connector.Driver, reasons map[string]string) {
	t.Helper()
	for query, reason := range reasons {
		_, err := driver.(connector.Capturer).Approve(t.Context(), query)
		assert.ErrorIs(t, err, warehouse.ErrInvalid, query)
		assert.ErrorContains(t, err, reason, query)
	}
}

// RefusesURLs checks that none of these opens, and that no error shows the password hunter2.
func RefusesURLs(t *testing.T, kind connector.Kind, urls ...string) {
	t.Helper()
	for _, address := range urls {
		_, err := kind.Open(connector.Settings{URL: address})
		if assert.ErrorIs(t, err, warehouse.ErrInvalid, address) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

// Cut breaks the connection after the first rows of a query whose result no buffer can hold.
func (s Source) Cut(query string) {
	s.t.Helper()
	line := proxy.New(s.t, s.Settings.URL)
	s = s.With(connector.Settings{URL: line.URL})
	rows, err := s.Start(s.t.Context(), query)
	require.NoError(s.t, err)
	_, err = rows.Next(s.t.Context())
	require.NoError(s.t, err)
	line.Cut()
	_, err = warehouse.ReadAll(s.t.Context(), rows)
	require.ErrorIs(s.t, err, warehouse.ErrUnavailable)
	require.NotErrorIs(s.t, err, io.EOF)
	require.ErrorIs(s.t, s.Driver.Ping(s.t.Context()), warehouse.ErrUnavailable)

	line.Restore()
	rows, err = s.Start(s.t.Context(), query)
	require.NoError(s.t, err)
	require.NoError(s.t, rows.Close(), "closing does not wait for the rest")
	require.NoError(s.t, s.Driver.Ping(s.t.Context()))
}

// TimesOut checks that the time limit ends a query which would never end.
func (s Source) TimesOut(query string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 300*time.Millisecond)
	defer cancel()
	rows, err := s.Start(ctx, query)
	if err == nil {
		_, err = warehouse.ReadAll(ctx, rows)
	}
	require.ErrorIs(s.t, err, context.DeadlineExceeded)
	require.NoError(s.t, s.Driver.Ping(s.t.Context()))
}
