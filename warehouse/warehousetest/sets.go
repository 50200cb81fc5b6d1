package warehousetest

import (
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

func nullsInSets(s *suite) {
	s.table("t", "n integer; s string", "1|x", "3|y", "NULL|NULL")
	const all, some, none = "(SELECT n FROM t)", "(SELECT n + 0 FROM t WHERE n > 0)", "(SELECT n FROM t WHERE n > 5)"
	for condition, want := range map[string][]string{
		"7 NOT IN " + all + ", NOT (7 IN " + all + "), n IN " + all: {"NULL|NULL|true", "NULL|NULL|true", "NULL|NULL|NULL"},
		"n + 2 NOT IN " + some + ", n NOT IN " + none:               {"false|true", "true|true", "NULL|true"},
		"n NOT IN (1, NULL), 7 IN (n, 2), s NOT IN ('x', 'z')":      {"false|false|false", "NULL|false|true", "NULL|NULL|NULL"},
		"n > ALL " + none + ", 7 > ALL " + all + ", n < ANY " + all: {"true|NULL|true", "true|NULL|NULL", "true|NULL|NULL"},

		"n NOT IN (1, nullif(2, 2)), CASE n WHEN NULL THEN 1 ELSE 0 END": {"false|0", "NULL|0", "NULL|0"},
	} {
		s.expect("SELECT "+condition+" FROM t ORDER BY n", want...)
	}
	s.expect("SELECT count(*) FROM t WHERE n + 1 NOT IN "+all+" OR NOT (n + 1 IN "+all+") OR ((n + 1 IN "+all+") IS NOT NULL)", "0")
	s.expect("SELECT n FROM t WHERE n - 2 IN "+all+" AND (n, s) IN (SELECT n, s FROM t)", "3")
	if s.wh.Dialect() == warehouse.ClickHouse {
		s.fails("SELECT n FROM t WHERE (7, 'q') NOT IN (SELECT n, s FROM t)", "NOT EXISTS")
		s.fails("SELECT n FROM t WHERE n = ALL "+none, "NOT EXISTS")
	}
}

func unlikeSets(s *suite) {
	s.table("t", "n integer; p decimal(38,2); r decimal(38,4); d date; ts timestamp",
		"1|1.00|1.0050|2024-01-31|2024-01-31T10:00:00Z", "2|2.50|2.5000|2024-02-29|2024-02-29T00:00:00Z")
	const ten, midnight = "TIMESTAMP '2024-01-31 10:00:00'", "TIMESTAMP '2024-02-29 00:00:00'"
	s.expect("SELECT r IN (SELECT p FROM t), p NOT IN (SELECT n FROM t), ts = ANY (SELECT d FROM t), d IN (SELECT ts FROM t), "+
		"(ts, n) IN (SELECT d, n FROM t), n / 2 IN (SELECT p FROM t), ts IN (SELECT d FROM t UNION ALL SELECT "+midnight+") FROM t ORDER BY n",
		"false|false|false|false|false|false|false", "true|true|true|true|true|true|true")
	s.expect("SELECT d IN ("+ten+", "+midnight+"), d = "+ten+" OR d = "+midnight+" OR d = TIMESTAMP '2024-03-01 01:00:00', "+
		"CASE d WHEN "+ten+" THEN 1 WHEN "+midnight+" THEN 2 END, r IN (1.005, 7), n IN (CAST(1.5 AS DECIMAL(2,1)), 2) FROM t ORDER BY n",
		"false|false|NULL|true|false", "true|true|2|false|true")
	s.expect("SELECT r FROM t WHERE r IN (SELECT p FROM t) OR n IN (SELECT a.n FROM t AS a LEFT JOIN t AS b ON a.n = b.n WHERE b.n > 5) "+
		"OR n NOT IN (SELECT a.n FROM t AS a LEFT JOIN t AS b ON a.n = b.n)", "2.5000")
}

func rowsWithNulls(s *suite) {
	s.table("t", "id integer; n integer; s string", "1|1|a", "2|NULL|b", "3|4|NULL", "4|4|b")
	s.expect("SELECT (n, s) NOT IN ((4, 'a'), (3, 'b')), (n, s) IN ((4, NULL), (1, 'a')), (n, s) <> (4, 'a'), (n, s) = (n, s), "+
		"(n, s) > (4, 'a'), (n, s) NOT BETWEEN (1, 'a') AND (4, 'a'), (n, s) IS NOT NULL FROM t ORDER BY id",
		"true|true|true|true|false|false|true", "NULL|NULL|true|NULL|NULL|NULL|false",
		"NULL|NULL|NULL|NULL|NULL|NULL|false", "true|NULL|true|true|true|true|true")
	long := strings.Repeat("(7, 'z'), ", 100) + "(4, 'b')"
	s.expect("SELECT a.id FROM t AS a JOIN t AS b ON (a.n, a.s) = (b.n, b.s) WHERE a.id < 4 OR (a.n, a.s) IN ("+long+") ORDER BY 1", "1", "4")
	page := s.approve("SELECT id FROM t WHERE (s, id) > (?, ?) ORDER BY s, id", "b", 2)
	require.Equal(s, []string{"4"}, s.lines(page))
}

func correlatedSubqueries(s *suite) {
	s.table("t", "id integer; n integer", "1|5", "2|NULL", "3|5")
	s.table("u", "id integer; y integer", "1|2", "1|7", "2|3")
	const matching = " FROM u WHERE u.id = t.id)"
	s.expect("SELECT (SELECT count(*)"+matching+", (SELECT coalesce(sum(y), 0)"+matching+", (SELECT nullif(count(*), 1)"+matching+", "+
		"n > ALL (SELECT y"+matching+", n < ANY (SELECT y"+matching+", (SELECT max(id) FROM t AS o WHERE o.id < t.id) FROM t ORDER BY id",
		"2|9|2|false|true|NULL", "1|3|NULL|NULL|NULL|1", "0|0|0|true|false|2")
	s.fails("SELECT (SELECT y"+matching+" FROM t", "than one row")
	if s.wh.Dialect() == warehouse.ClickHouse {
		s.fails("SELECT (SELECT count(*) FROM u WHERE y < n) FROM t", "several times", "write a join")
		s.fails("SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE y = n OR n IS NULL)", "column n is NULL", "write a join")
		s.fails("SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.id = t.id HAVING count(*) = 0)", "write a join")
	}
}

func windowValues(s *suite) {
	s.table("t", "id integer; n integer", "1|NULL", "2|2", "3|NULL")
	s.expect("SELECT first_value(n) OVER w, last_value(n) OVER w, last_value(n > 1) OVER w, nth_value(coalesce(n, 0), 2) OVER w, "+
		"lag(count(*)) OVER w, lead(count(*), 1, 0) OVER w FROM t GROUP BY id, n WINDOW w AS (ORDER BY id) ORDER BY id",
		"NULL|NULL|NULL|NULL|NULL|1", "NULL|2|true|2|1|1", "NULL|NULL|NULL|2|1|0")
}

func emptySubtotals(s *suite) {
	s.table("t", "n integer; s string", "1|x")
	s.expect("SELECT n, count(*), sum(n) FROM t WHERE n > 5 GROUP BY ROLLUP (n)", "NULL|0|NULL")
	s.expect("SELECT s, count(*) FROM t WHERE n > 5 GROUP BY CUBE (n + 1, s)", "NULL|0")
	s.expect("SELECT count(*) FROM (SELECT n, sum(n) FROM t GROUP BY GROUPING SETS ((n), ()) HAVING n IS NULL OR n > 5) AS q", "1")
	s.expect("SELECT n, s, grouping(n, s) FROM t GROUP BY CUBE (n, s) ORDER BY 3", "1|x|0", "1|NULL|1", "NULL|x|2", "NULL|NULL|3")
	s.expect("SELECT 'k' AS k, 7, s FROM t GROUP BY ROLLUP (k, 2, 3) ORDER BY k, 2, s", "k|7|x", "k|7|NULL", "k|NULL|NULL", "NULL|NULL|NULL")
	s.expect("SELECT 1 FROM t WHERE n > 5 GROUP BY ()", "1")
	s.expect("SELECT count(*) FROM t WHERE n IN (1, 1.5) GROUP BY ROLLUP (NOT n > 1)", "1", "1")
	s.expect("SELECT count(*) FROM t GROUP BY ROLLUP (s LIKE 'x%')", "1", "1")
	s.expect("SELECT sum(n) FROM t GROUP BY CUBE (n IS NULL, n IN (1, 2))", "1", "1", "1", "1")
}

func keptFractions(s *suite) {
	s.table("t", "n integer; a decimal(38,2); d date; ts timestamp", "1|2.50|2024-01-01|2024-01-01T12:00:00Z")
	for _, call := range []string{"lag(n, 1, 1.5)", "lag(n, 1, '1.5')", "lead(n, 1, a)", "lead(d, 1, ts)"} {
		s.fails("SELECT " + call + " OVER (ORDER BY n) FROM t")
	}
	s.expect("SELECT lag(n, 1, -1) OVER (ORDER BY n), lag(a, 1, 0) OVER (), lag(n, 1, CAST(a AS BIGINT)) OVER () FROM t", "-1|0.00|3")
	s.fails("SELECT ts + INTERVAL '1.5' DAY FROM t")
	s.fails("SELECT ts + INTERVAL (a) DAY FROM t")
	s.expect("SELECT ts + INTERVAL (n * 2) DAY, ts + INTERVAL '1' DAY FROM t", "2024-01-03T12:00:00Z|2024-01-02T12:00:00Z")
	s.fails("SELECT ts + INTERVAL (3 / 2) DAY FROM t")
	s.expect("SELECT CAST(d + 59 + INTERVAL '1 day 1 month' AS DATE), CAST(d + 90 - (INTERVAL 1 DAY + INTERVAL 1 MONTH) AS DATE), "+
		"CAST(d + 59 + INTERVAL '1 year 1 month' AS DATE), lag(a, 1, 0.29) OVER (), lag(d, 1, '2000-01-01') OVER () FROM t",
		"2024-03-30|2024-02-28|2025-03-29|0.29|2000-01-01")
	const later = "'2024-01-01 12:00:00.5'"
	s.expect("SELECT date_trunc('hour', ts) = "+later+", date_trunc('hour', ts) < "+later+" FROM t", "false|true")
}
