package querytree_test

import (
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

// explainer returns a function that asks a real ClickHouse for a query's tree.
func explainer(t *testing.T, options string) func(sql string) *querytree.Node {
	dsn, err := clickhouse.ParseDSN(enginetest.ClickHouseURL(t))
	require.NoError(t, err)
	dsn.Auth.Database = "" // The URL's name is only a prefix.
	db := clickhouse.OpenDB(dsn)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return func(sql string) *querytree.Node {
		rows, err := db.QueryContext(t.Context(), "EXPLAIN QUERY TREE "+options+" "+sql)
		require.NoError(t, err, sql)
		defer rows.Close()
		var lines []string
		for rows.Next() {
			var line string
			require.NoError(t, rows.Scan(&line))
			lines = append(lines, line)
		}
		require.NoError(t, rows.Err())
		root, err := querytree.Parse(lines)
		require.NoError(t, err)
		return root
	}
}

func TestInspectFindsWhatAQueryReads(t *testing.T) {
	explain := explainer(t, "run_passes = 0")
	for _, c := range []struct {
		sql, tables, defined string
		volatile             bool
	}{
		{sql: "SELECT 1"},
		{sql: "SELECT sumIf(n, n > 1) FROM b JOIN A USING (id), numbers(3) AS c", tables: "A b"},
		{sql: "SELECT (SELECT max(n) FROM a) UNION ALL SELECT n FROM b WHERE n IN c", tables: "a b c"},
		{sql: "WITH (1, 2) AS wanted SELECT n FROM a WHERE n IN wanted", tables: "a"},
		{sql: "WITH x AS (SELECT n FROM a), y AS (SELECT n FROM x) SELECT n FROM y", tables: "a", defined: "x y"},
		{sql: "WITH a AS (SELECT n FROM a) SELECT n FROM a", tables: "a", defined: "a"},
		{sql: "SELECT n FROM (WITH x AS (SELECT 1 AS n) SELECT n FROM x) AS p, x", tables: "x", defined: "x"},
		{sql: "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT n FROM r", defined: "r"},
		{sql: "SELECT arrayMap(x -> x + rand(), [1])", volatile: true},
		{sql: "SELECT n FROM a WHERE day < current_date", tables: "a", volatile: true},
	} {
		found, err := querytree.Inspect(explain(c.sql), false)
		require.NoError(t, err, c.sql)
		assert.Equal(t, c.tables, strings.Join(found.Tables, " "), c.sql)
		assert.Equal(t, c.defined, strings.Join(found.Defined, " "), c.sql)
		assert.Equal(t, c.volatile, found.Volatile, c.sql)
	}

	found, err := querytree.Inspect(explain("SELECT n FROM shop.orders"), true)
	require.NoError(t, err)
	require.Equal(t, []string{"shop.orders"}, found.Tables)
}

func TestInspectRefuses(t *testing.T) {
	explain := explainer(t, "run_passes = 0")
	for sql, want := range map[string]string{
		"SELECT * FROM shop.orders":                               "shop.orders is not allowed",
		"SELECT 1 IN shop.orders":                                 "shop.orders is not allowed",
		"SELECT * FROM file('rows.csv')":                          "the table function file is not allowed",
		"SELECT (SELECT hostName())":                              "the function hostName is not allowed",
		"SELECT arrayMap(hostName, [1])":                          "takes a lambda first",
		"SELECT current_user":                                     "is not allowed",
		"SELECT * FROM (SELECT 1 SETTINGS max_threads = 1)":       "SETTINGS is not allowed",
		"SELECT n FROM a GROUP BY n WITH TOTALS":                  "WITH TOTALS is not allowed",
		"SELECT COLUMNS('^n') FROM a":                             "by a pattern",
		"WITH x AS (SELECT n FROM y), y AS (SELECT 1) SELECT 1":   "y is used before its WITH defines it",
		"WITH secret AS other SELECT n FROM a WHERE n IN (other)": "other stands for another name",
		"SELECT DATE '2026-02-30'":                                "2026-02-30 is not a date",
		"SELECT DATE '1950-01-01'":                                "write toDate32('1950-01-01')",
		"SELECT toDate32('1850-01-01')":                           "cover 1900 to 2299",
	} {
		_, err := querytree.Inspect(explain(sql), false)
		assert.ErrorContains(t, err, want, sql)
	}
}

func TestOriginsTellBooleansAndBytesFromNumbersAndText(t *testing.T) {
	explain := explainer(t, "passes = 1")
	const other, boolean, bytes = warehouse.Kind(0), warehouse.Boolean, warehouse.Bytes
	const from = " FROM (SELECT number AS n, toString(number) AS s FROM numbers(2))"
	for sql, want := range map[string][]warehouse.Kind{
		"SELECT n > 1, toUInt8(n), MD5(s), hex(MD5(s)), CAST(s AS BLOB)" + from:     {boolean, other, bytes, other, bytes},
		"SELECT if(n = 0, NULL, n > 1), if(n = 0, 2, n > 1)" + from:                 {boolean, other},
		"SELECT maxIf(n > 1, n > 0), concat('a', unhex(max(s)))" + from:             {boolean, bytes},
		"SELECT b, a FROM (SELECT n > 1 AS a, unhex(s) AS b" + from + ")":           {bytes, boolean},
		"SELECT n > 1, n > 1" + from + " UNION ALL SELECT n < 1, toUInt8(n)" + from: {boolean, other},
	} {
		assert.Equal(t, want, querytree.Origins(explain(sql), len(want)), sql)
	}
}

func TestCheckTokens(t *testing.T) {
	for _, sql := range []string{"(SELECT 1)", "-- first\nwith a as (select 'é') FROM a SELECT \"é, b\""} {
		assert.NoError(t, querytree.CheckTokens(sql), sql)
	}
	for sql, want := range map[string]string{
		"(DROP TABLE a)":         "only a SELECT",
		"SELECT é":               "put a name in double quotes",
		"SELECT a$b":             "put a name in double quotes",
		`SELECT 1 AS "a, id: 1"`: "a comma and then a colon",
		"SELECT 1 AS `a\nb`":     "a line break",
		"SELECT 'a":              "never closed",
	} {
		assert.ErrorContains(t, querytree.CheckTokens(sql), want, sql)
	}
}

func TestAnUnknownOrEmptyTreeIsRefused(t *testing.T) {
	root, err := querytree.Parse([]string{"QUERY id: 0", "  PROJECTION", "    NOVELTY id: 1"})
	require.NoError(t, err)
	_, err = querytree.Inspect(root, false)
	require.ErrorContains(t, err, "the query uses NOVELTY")

	_, err = querytree.Parse([]string{"", "  "})
	require.ErrorContains(t, err, "not understood")
}
