package warehousetest

import (
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

func approvalChecks() []check {
	return []check{
		{"approval lists every table that is read", listedTables},
		{"approval notices the clock", volatility},
		{"approval refuses all but one harmless SELECT", refusals},
	}
}

func listedTables(s *suite) {
	for sql, want := range map[string]string{
		"SELECT 1":                           "",
		`SELECT * FROM B JOIN "a" USING (x)`: "a b",
		"SELECT (SELECT max(x) FROM a) FROM b WHERE x IN (SELECT x FROM c) ORDER BY (SELECT 1 FROM d)":                   "a b c d",
		"WITH a AS (SELECT 1) SELECT * FROM a":                                                                           "",
		"WITH a AS (SELECT * FROM a) SELECT * FROM a":                                                                    "a",
		"WITH a AS (SELECT * FROM b), c AS (SELECT * FROM a) SELECT * FROM c":                                            "b",
		"SELECT * FROM (WITH a AS (SELECT 1) SELECT * FROM a) x, a":                                                      "a",
		"SELECT * FROM a UNION ALL SELECT * FROM b":                                                                      "a b",
		"WITH RECURSIVE a AS (SELECT * FROM a) SELECT * FROM a":                                                          "a",
		"WITH RECURSIVE a AS (SELECT n FROM a UNION ALL SELECT 1) SELECT * FROM a":                                       "a",
		"WITH RECURSIVE a AS (SELECT 1 AS n UNION ALL SELECT n FROM a JOIN b USING (n)) SELECT * FROM a":                 "b",
		"SELECT 1 FROM a WHERE EXISTS (SELECT 1 FROM b) GROUP BY 1 HAVING 1 > (SELECT 1 FROM c) LIMIT (SELECT 1 FROM d)": "a b c d",
		s.pick(`SELECT * FROM 'a.csv'`, "SELECT 1 IN a"):                                                                 s.pick("a.csv", "a"),
		"SELECT * FROM a, b, c CROSS JOIN d":                                                                             "a b c d",
	} {
		_, inspection, err := s.wh.Approve(s.Context(), sql, nil)
		require.NoError(s, err, sql)
		require.Equal(s, want, strings.Join(inspection.Tables, " "), sql)
	}
}

func volatility(s *suite) {
	for sql, want := range map[string]bool{
		"SELECT now()": true, "SELECT current_date": true, "SELECT " + s.pick("random()", "rand()"): true,
		"SELECT 'now()', x FROM t": false,
	} {
		_, inspection, err := s.wh.Approve(s.Context(), sql, nil)
		require.NoError(s, err, sql)
		require.Equal(s, want, inspection.Volatile, sql)
	}
}

func refusals(s *suite) {
	t := s.table("t", "n integer", "1")
	physical := s.wh.Qualify(t.Tables[0])
	path := filepath.Join(s.TempDir(), "out.csv")
	file := s.wh.Dialect().Literal(warehouse.StringValue(path))
	refused := map[string]string{
		"":                              "empty",
		"-- nothing":                    "empty",
		"SELECT 1; SELECT 2":            "one statement",
		"SELECT 1) UNION ALL (SELECT 2": "bracket",
		"SELECT 1 +":                    "syntax error",
		"SELECT 1 -- one\r+ 1":          "carriage return",
		"SELECT $name":                  "parameter",
		"SELECT 'open":                  "never closed",
		"SELECT 1 /* open":              "never closed",
		"DROP TABLE " + physical:        "SELECT",
		"INSERT INTO t SELECT 2":        "SELECT",
		"SET threads = 1":               "SELECT",
		"DESCRIBE t":                    "SELECT",
		"SHOW TABLES":                   "SELECT",
		"EXPLAIN SELECT 1":              "SELECT",
		"SELECT * FROM " + physical:     "no schema",
		"SELECT * FROM information_schema.tables":              "no schema",
		"SELECT 1 WHERE 1 IN (SELECT n FROM " + physical + ")": "no schema",
		"SELECT no_such_function(1)":                           "no_such_function",
		"SELECT version()":                                     "version",
	}
	for sql, reason := range dialectRefusals(s.wh.Dialect(), physical, file) {
		refused[sql] = reason
	}
	for sql, reason := range refused {
		_, _, err := s.wh.Approve(s.Context(), sql, nil)
		require.ErrorIs(s, err, warehouse.ErrInvalid, sql)
		require.ErrorContains(s, err, reason, sql)
	}
	require.Equal(s, []string{"1"}, s.lines(s.wh.Scan(t)), "nothing that was refused has run")
	require.NoFileExists(s, path)

	_, _, err := s.wh.Approve(s.Context(), "SELECT "+strings.Repeat("(", 5000)+"1"+strings.Repeat(")", 5000), nil)
	require.ErrorIs(s, err, warehouse.ErrTooLarge)
}

// dialectRefusals maps SQL to a word that its refusal must hold.
func dialectRefusals(d warehouse.Dialect, physical, file string) map[string]string {
	if d == warehouse.ClickHouse {
		return map[string]string{
			"SELECT * FROM file(" + file + ")":                                    "file",
			"SELECT file(" + file + ")":                                           "file",
			"SELECT arrayMap(file, [" + file + "])":                               "lambda",
			"SELECT * APPLY file FROM t":                                          "file",
			"SELECT 1 IN file(" + file + ")":                                      "file",
			"SELECT 1 INTO OUTFILE " + file:                                       "syntax error",
			"SELECT 1 FORMAT JSON":                                                "syntax error",
			"SELECT 1 IN " + physical:                                             "no schema",
			"SELECT 1 GLOBAL NOT IN (" + physical + ")":                           "no schema",
			"WITH " + physical + " AS t SELECT 1 IN t":                            "another name",
			"WITH a AS (SELECT * FROM b), b AS (SELECT * FROM a) SELECT * FROM a": "define it first",
			"SELECT * FROM merge('.*')":                                           "merge",
			"SELECT * FROM view(SELECT 1)":                                        "view",
			"SELECT * FROM (EXPLAIN SELECT 1)":                                    "Explain",
			"SELECT * FROM numbers((SELECT count() FROM system.tables))":          "no schema",
			"SELECT * FROM (SELECT 1 SETTINGS join_use_nulls = 0)":                "SETTINGS",
			"SELECT getSetting('readonly')":                                       "getSetting",
			"SELECT joinGet('t', 'n', 1)":                                         "joinGet",
			"SELECT arrayReduce('sum', [1])":                                      "arrayReduce",
			"SELECT sleep(1)":                                                     "sleep",
			"SELECT current_user":                                                 "current_user",
			"SELECT * FROM {p1:Identifier}":                                       "parameter",
			"SELECT COLUMNS('n') FROM t":                                          "pattern",
			"SELECT n FROM t GROUP BY n WITH TOTALS":                              "TOTALS",
			"SELECT * FROM t AS \"x, identifier: y\"":                             "colon",
			"SELECT 1 AS \"a\nb\"":                                                "line break",
			"SELECT ‘a’":                                                          "not understood",
			"SELECT DATE '1950-01-01'":                                            "toDate32",
			"SELECT toDate32('2026-02-30')":                                       "not a date",
			"SELECT toDate32('1850-01-01')":                                       "outside",
		}
	}
	return map[string]string{
		"WITH d AS (DELETE FROM " + physical + " RETURNING n) SELECT * FROM d":            "DELETE",
		"WITH d AS (INSERT INTO " + physical + " VALUES (2) RETURNING n) SELECT * FROM d": "INSERT",
		"WITH c AS (COPY (SELECT 1) TO " + file + ") SELECT * FROM c":                     "COPY",
		"SELECT * FROM read_csv(" + file + ")":                                            "read_csv",
		"SELECT * FROM query('SELECT 1')":                                                 "query",
		"SELECT * FROM query_table('t')":                                                  "query_table",
		"SELECT * FROM histogram(t, n)":                                                   "histogram",
		"SELECT * FROM duckdb_settings()":                                                 "duckdb_settings",
		"SELECT * FROM range((SELECT count(*) FROM duckdb_tables()))":                     "duckdb_tables",
		"SELECT current_setting('temp_directory')":                                        "current_setting",
		"SELECT ('temp_directory').current_setting()":                                     "current_setting",
		"SELECT pg_catalog.pg_get_viewdef(1)":                                             "pg_get_viewdef",
		"SELECT pg_get_viewdef(1) OVER ()":                                                "pg_get_viewdef",
		"SELECT current_catalog":                                                          "current_catalog",
		"SELECT * FROM (SUMMARIZE t)":                                                     "SUMMARIZE",
	}
}
