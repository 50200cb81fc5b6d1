package warehousetest

import "github.com/vintage-data/vintage/warehouse"

func nullsInSets(s *suite) {
	s.table("t", "n integer; s string", "1|x", "3|y", "NULL|NULL")
	const all, some, none = "(SELECT n FROM t)", "(SELECT n + 0 FROM t WHERE n > 0)", "(SELECT n FROM t WHERE n > 5)"
	for condition, want := range map[string][]string{
		"7 NOT IN " + all + ", NOT (7 IN " + all + "), n IN " + all: {"NULL|NULL|true", "NULL|NULL|true", "NULL|NULL|NULL"},
		"n + 2 NOT IN " + some + ", n NOT IN " + none:               {"false|true", "true|true", "NULL|true"},
		"n NOT IN (1, NULL), 7 IN (n, 2), s NOT IN ('x', 'z')":      {"false|false|false", "NULL|false|true", "NULL|NULL|NULL"},
		"n > ALL " + none + ", 7 > ALL " + all + ", n < ANY " + all: {"true|NULL|true", "true|NULL|NULL", "true|NULL|NULL"},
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

func emptySubtotals(s *suite) {
	s.table("t", "n integer; s string", "1|x")
	s.expect("SELECT n, count(*), sum(n) FROM t WHERE n > 5 GROUP BY ROLLUP (n)", "NULL|0|NULL")
	s.expect("SELECT s, count(*) FROM t WHERE n > 5 GROUP BY CUBE (n + 1, s)", "NULL|0")
	s.expect("SELECT count(*) FROM (SELECT n, sum(n) FROM t GROUP BY GROUPING SETS ((n), ()) HAVING n IS NULL OR n > 5) AS q", "1")
	s.expect("SELECT n, s, grouping(n, s) FROM t GROUP BY CUBE (n, s) ORDER BY 3", "1|x|0", "1|NULL|1", "NULL|x|2", "NULL|NULL|3")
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
	const later = "'2024-01-01 12:00:00.5'"
	s.expect("SELECT date_trunc('hour', ts) = "+later+", date_trunc('hour', ts) < "+later+" FROM t", "false|true")
}
