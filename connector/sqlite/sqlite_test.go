package sqlite_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/warehouse"
)

func openAt(t *testing.T, path string) sourcetest.Source {
	return sourcetest.Open(t, connectortest.Source{
		Kind: sqlite.Kind(), Settings: connector.Settings{URL: "sqlite:" + path},
		Integer: "INTEGER", Text: "NVARCHAR(40) COLLATE NOCASE", Decimal: "NUMERIC(10,2)", Date: "DATE",
	}, sourcetest.Pool(t, "sqlite", path+"?_pragma=journal_mode(wal)&_pragma=synchronous(off)"))
}

func open(t *testing.T) sourcetest.Source {
	return openAt(t, filepath.Join(t.TempDir(), "50% #1.sqlite"))
}

func TestConformance(t *testing.T) {
	t.Run("url", func(t *testing.T) { connectortest.Run(t, open(t).Source) })
	t.Run("host's pool", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "host.sqlite")
		db := sourcetest.Pool(t, "sqlite", path+"?_inttotime=1&_texttotime=1")
		connectortest.Run(t, openAt(t, path).With(connector.Settings{DB: db}).Source)
	})
}

func TestValuesArriveWhole(t *testing.T) {
	open(t).Values("v", [][4]string{
		{"BIGINT", "9007199254740995", "integer", "9007199254740995"},
		{"UNSIGNED BIG INT", "'12'", "integer", "12"},
		{"NUMERIC(10,2)", "0.99", "decimal(38,2)", "0.99"},
		{"DECIMAL(10, 2)", "5", "decimal(38,2)", "5.00"},
		{"NUMERIC", "0.1", "string", "0.1"},
		{"DOUBLE PRECISION", "0.1 + 0.2", "float", "0.30000000000000004"},
		{"REAL", "9e999", "float", "Infinity"},
		{"BOOLEAN", "1", "boolean", "true"},
		{"BOOL", "'false'", "boolean", "false"},
		{"DATE", "'0001-01-01'", "date", "0001-01-01"},
		{"DATE", "'2024-06-03 00:00:00'", "date", "2024-06-03"},
		{"DATETIME", "'2009-01-01 00:00:00'", "timestamp", "2009-01-01T00:00:00Z"},
		{"DATETIME", "'2024-06-03T12:00:00.5+02:00'", "timestamp", "2024-06-03T10:00:00.5Z"},
		{"TIMESTAMP", "'2024-06-03 12:00:00.25 +0200 CEST m=+0.1'", "timestamp", "2024-06-03T10:00:00.25Z"},
		{"TEXT", "'007'", "string", "007"},
		{"TEXT", "'a' || char(0) || 'b'", "string", "a\x00b"},
		{"TIME", "'09:30'", "string", "09:30"},
		{"INTERVAL", "'1 day'", "string", "1 day"},
		{"", "12", "string", "12"},
		{"BLOB", "x'00ff'", "bytes", "AP8="},
		{"BLOB", "x''", "bytes", ""},
		{"INT", "NULL", "integer", "NULL"},
	})
}

func TestValueOfAnotherTypeIsRefusedUntilOverridden(t *testing.T) {
	s := open(t)
	for _, c := range []struct{ declared, sql, text string }{
		{"INTEGER", "'n/a'", "n/a"},
		{"INTEGER", "1.5", "1.5"},
		{"NUMERIC(10,2)", "0.125", "0.125"},
		{"BOOLEAN", "2", "2"},
		{"DATE", "'2024-02-30'", "2024-02-30"},
		{"DATE", "'2024-06-03 09:30:00'", "2024-06-03 09:30:00"},
		{"DATETIME", "1717408800", "1717408800"},
		{"DATETIME", "'2024-06-03 09:30:00.1234567'", "2024-06-03 09:30:00.1234567"},
	} {
		s.Do("DROP TABLE IF EXISTS m", "CREATE TABLE m (odd "+c.declared+")", "INSERT INTO m VALUES ("+c.sql+")")
		r := s.Whole("m")
		err := s.Fail(r)
		assert.ErrorIs(t, err, warehouse.ErrInvalid)
		assert.ErrorContains(t, err, "column odd")
		r.Columns[0].Type = warehouse.Type{Kind: warehouse.String}
		assert.Equal(t, []string{c.text}, s.Read(r))
	}
}

func TestFiltersKeepValuesOfOtherStorageClasses(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE f (id INTEGER, loose, n INT)", "INSERT INTO f VALUES (1, 7, 1), (2, '7', x'31'), (3, x'37', 2), (4, 'eight', NULL)")
	assert.Equal(t, []string{"1", "2", "3"}, s.Where("f", "loose", "=", "7"))
	assert.Equal(t, []string{"1", "2"}, s.Where("f", "n", "<", "2"))
}

func TestDiscovery(t *testing.T) {
	s := open(t)
	s.Do(`CREATE TABLE "a'""b" (id INTEGER PRIMARY KEY AUTOINCREMENT, twice INT AS (id * 2))`, `INSERT INTO "a'""b" (id) VALUES (4)`,
		"CREATE TABLE loose (code TEXT PRIMARY KEY)", "CREATE TABLE Pair (x TEXT, y TEXT, PRIMARY KEY (y, x)) WITHOUT ROWID",
		"CREATE TABLE child (p, q, r REFERENCES nowhere, FOREIGN KEY (p, q) REFERENCES PAIR)", "CREATE VIEW broken AS SELECT * FROM nowhere")
	tables, err := s.Driver.(connector.Discoverer).Discover(t.Context())
	require.NoError(t, err)
	assert.Len(t, tables, 4)
	assert.Equal(t, []string{"4|8"}, s.Read(s.Whole(`a'"b`)))
	assert.Equal(t, []string{"id"}, s.Whole(`a'"b`).Table.Key)
	assert.Empty(t, s.Whole("loose").Table.Key, "it can hold NULL")
	assert.Equal(t, []string{"x", "y"}, s.Whole("Pair").Table.Key)
	assert.Equal(t, []connector.ForeignKey{{Columns: []string{"p", "q"}, Table: connector.TableName{Name: "Pair"}, References: []string{"y", "x"}}}, s.Whole("child").Table.ForeignKeys)
}

func TestApproval(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE a (id INTEGER)", "CREATE TABLE Secret (id INTEGER)", "CREATE VIEW v AS SELECT id FROM Secret")
	s.Reads(map[string][]string{
		"SELECT ';', [id] FROM main.A /* ; */;":               {"a"},
		"SELECT count(*) FROM 'secret'":                       {"Secret"},
		"SELECT 1 FROM a JOIN secret USING (id)":              {"a", "Secret"},
		"SELECT 1 FROM a NATURAL JOIN secret":                 {"a", "Secret"},
		"SELECT 1 FROM a WHERE id IN secret":                  {"a", "Secret"},
		"SELECT * FROM v":                                     {"v"},
		"WITH v AS (SELECT * FROM secret) SELECT * FROM v":    {"Secret"},
		"WITH secret AS (SELECT 1 AS n) SELECT n FROM secret": nil,
	})
	sourcetest.Refuses(t, s.Driver, map[string]string{
		"SELECT sql FROM sqlite_master":                  "of SQLite's own",
		"SELECT count(*) FROM sqlite_temp_master":        "of SQLite's own",
		"SELECT name FROM pragma_table_list":             "table function",
		"SELECT * FROM json_each('[1]')":                 "table function",
		"SELECT * FROM dbstat":                           "table function",
		"SELECT load_extension('x')":                     "function load_extension",
		"SELECT * FROM a WHERE id = :id":                 "parameters",
		"SELECT $a(') FROM secret --')":                  "parameters",
		"WITH x AS (SELECT 1) DELETE FROM a RETURNING *": "syntax error",
		"SELECT 1) AS x, (SELECT 2":                      "never opened",
		"SELECT 1 /*":                                    "never closed",
		"SELECT 1\x00":                                   "NUL",
		"ATTACH 'other' AS other":                        "only a SELECT",
		"VACUUM INTO 'copy'":                             "only a SELECT",
		"PRAGMA query_only = 0":                          "only a SELECT",
		"SELECT * FROM nowhere":                          "nowhere",
	})
}

func TestComputedColumnsAreTypedByTheirValues(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE a (price NUMERIC(10,2))", "INSERT INTO a VALUES (1), (2.5)")
	types, rows := s.Capture("SELECT price, price * 2 + 1, count(*) OVER (), 'x', x'00' FROM a")
	assert.Equal(t, "decimal(38,2)|float|integer|string|bytes", types)
	assert.Equal(t, []string{"1.00|3|2|x|AA==", "2.50|6|2|x|AA=="}, rows)

	capturer := s.Driver.(connector.Capturer)
	previous := warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}}
	q := connector.Query{Text: "SELECT count(*) AS N FROM a WHERE price > 9 GROUP BY price", Previous: previous}
	columns, err := capturer.Columns(t.Context(), q.Text)
	require.NoError(t, err)
	assert.Nil(t, columns)
	empty, err := capturer.Capture(t.Context(), q)
	require.NoError(t, err)
	assert.Equal(t, previous[0].Type, empty.Schema()[0].Type)
	assert.Empty(t, connectortest.Text(t, empty))
}

func TestTimeLimitHoldsAfterTheFirstRow(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE a (id INTEGER)", "INSERT INTO a VALUES (1)")
	s.TimesOut("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT id FROM n CROSS JOIN a WHERE i = id")
}

func TestHostsDatabaseInMemoryStaysWritable(t *testing.T) {
	db := sourcetest.Pool(t, "sqlite", ":memory:")
	db.SetMaxOpenConns(1)
	s := sourcetest.Open(t, connectortest.Source{Kind: sqlite.Kind(), Settings: connector.Settings{DB: db}}, db)
	s.Do("CREATE TABLE a (id INTEGER)", "INSERT INTO a VALUES (1)")
	abandoned, err := s.Start(t.Context(), "SELECT id FROM a")
	require.NoError(t, err)
	require.NoError(t, abandoned.Close())
	s.TimesOut("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT id FROM n CROSS JOIN a WHERE i = id")
	s.Do("INSERT INTO a VALUES (2)")
	assert.Equal(t, []string{"1", "2"}, s.Read(s.Whole("a")))
}

func TestMissingOrForeignFileIsOffline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent.sqlite")
	driver := connectortest.Open(t, sqlite.Kind(), connector.Settings{URL: "sqlite://" + path})
	assert.ErrorIs(t, driver.Ping(t.Context()), warehouse.ErrUnavailable)
	assert.NoFileExists(t, path)
	require.NoError(t, os.WriteFile(path, []byte("These words are no database."), 0o600))
	assert.ErrorIs(t, driver.Ping(t.Context()), warehouse.ErrUnavailable)
	sourcetest.RefusesURLs(t, sqlite.Kind(), "", ":memory:", "file:a.sqlite?mode=rwc", "postgres://u:hunter2@127.0.0.1/d")
}

func TestAnotherTenantsBadValueNeitherFailsNorShows(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE shared (tenant TEXT COLLATE NOCASE, n INTEGER)", "INSERT INTO shared VALUES ('ACME', 'private'), ('acme', 1)")
	r := s.Whole("shared")
	r.Filters = []connector.Filter{{Column: r.Columns[0], Op: "=", Value: warehouse.StringValue("acme")}}
	assert.Equal(t, []string{"acme|1"}, s.Read(r))
	r.Filters[0].Op = ">="
	assert.NotContains(t, s.Fail(r).Error(), "private")
	r.Filters[0].Op = "<>"
	assert.ErrorContains(t, s.Fail(r), "private")
}
