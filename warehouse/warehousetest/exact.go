package warehousetest

import (
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// exactChecks hold a user's SQL to the right value or a refusal.
func exactChecks() []check {
	return []check{
		{"a NULL in a set makes a miss unknown", nullsInSets},
		{"IN cuts neither side to the other's type", unlikeSets},
		{"rows are compared value by value", rowsWithNulls},
		{"a correlated subquery has its value for no rows", correlatedSubqueries},
		{"a window keeps NULLs, and gives one where it has no row", windowValues},
		{"subtotals have their total when there are no rows", emptySubtotals},
		{"a default or an interval keeps its fraction", keptFractions},
		{"arithmetic is right", rightArithmetic},
		{"a median, a number with a point and a zero divisor lose nothing", fractionsAndZeros},
		{"what would wrap, be cut or be clamped is refused", refusedArithmetic},
		{"decimals of different scales mix without rounding", mixedScales},
		{"a string keeps its digits, its time and its offset", stringConstants},
		{"a column of text is not rounded", textColumns},
		{"a result is checked even if its columns are given", givenColumns},
		{"a column comes before an alias", aliases},
		{"columns with one name keep their own values", repeatedNames},
		{"an order and a limit apply to a whole union", orderedUnions},
		{"a column is named without its table", shortNames},
		{"an outer join needs no equality", rangeJoins},
	}
}

func (s *suite) extremes() {
	s.table("t", "n integer; low integer; a decimal(38,2); b decimal(38,2); huge decimal(38,2); f float; s string; d date; ts timestamp",
		"9000000000000000000|-9223372036854775808|2.00|3.00|"+strings.Repeat("9", 36)+".99|2.5|héé|1955-04-02|2026-01-31T23:30:00.5Z",
		"9000000000000000000|NULL|2.55|NULL|"+strings.Repeat("9", 36)+".99|NULL|NULL|NULL|NULL")
}

func rightArithmetic(s *suite) {
	s.extremes()
	for columns, want := range map[string]string{
		"a / b, a / 100, 7 / 2, a * b, a - n":                                     "0.6666666666666666|0.02|3.5|6.0000|-8999999999999999998.00",
		"CASE WHEN n < 0 THEN a ELSE a / 4 END, coalesce(a / nullif(b, 3), a)":    "0.5|2",
		"(a + b) % 2, 7 % b, -7 % length(s), n % 7":                               "1.00|1.00|-1|2",
		"round(f), round(-f), round(f / 20, 2), round(n, -18)":                    "3|-3|0.13|9000000000000000000",
		"CAST(1.15 AS DECIMAL(9,2)), CAST('1.159' AS DECIMAL(9,2))":               "1.15|1.16",
		"CAST(a * CAST(1.3 AS DECIMAL(2,1)) AS INTEGER), CAST(2.5 AS BIGINT)":     "3|3",
		"0.06 + 0.01 = 0.07, 12345678901234567.89":                                "true|12345678901234567.89",
		"length(s), upper(s), substring(s, 2, 1), reverse(s), position('é' IN s)": "3|HÉÉ|é|ééh|2",
		"CAST(ts AS TIMESTAMP), TIMESTAMP '2026-01-01 00:00:00.25'":               "2026-01-31T23:30:00.5Z|2026-01-01T00:00:00.25Z",
		"d + 1, CAST(d + INTERVAL 599 MONTH AS DATE), ts + INTERVAL 1 HOUR":       "1955-04-03|2005-03-02|2026-02-01T00:30:00.5Z",
	} {
		s.expect("SELECT "+columns+" FROM t WHERE b = 3", want)
	}
	if s.wh.Dialect() == warehouse.ClickHouse { // DuckDB refuses this.
		s.expect("SELECT huge > CAST(a AS DECIMAL(38,10)) FROM t", "true", "true")
	}
	s.expect("SELECT avg(n) = 9e18, sum(n - 8999999999999999999), sum(a), count(CAST(b AS INTEGER)) FROM t", "true|2|4.55|1")
	s.expect("SELECT coalesce(exp(1000), 0), 'NaN'", "Infinity|NaN")
	s.expect("SELECT CASE WHEN n < 100 THEN n * n ELSE 0 END FROM t", "0", "0")
	s.expect("SELECT t.a * 2, sum(a * 2) FROM t GROUP BY a * 2 ORDER BY 1", "4.00|4.00", "5.10|5.10")
	s.expect("SELECT * FROM (SELECT a FROM t UNION ALL SELECT b / 8 FROM t) ORDER BY a", "0.375", "2", "2.55", "NULL")
	s.expect("SELECT var_pop(a + 1000000000000) BETWEEN 0.07 AND 0.08, stddev_samp(b), max(a / 0) FROM t", "true|NULL|NULL")
	s.expect("SELECT t.a * 2, count(*) FROM t GROUP BY ROLLUP (a * 2) ORDER BY 1", "4.00|1", "5.10|1", "NULL|2")
	s.expect("WITH unused AS (SELECT n * n FROM t) SELECT x + 1 FROM (SELECT max(a) FROM t) AS q(x)", "3.55")
	require.Len(s, s.lines(s.approve("SELECT a FROM t LIMIT ?", warehouse.IntValue(1))), 1, "a checked constant is still a constant")
	for _, c := range [][3]string{
		{"a = ?", "2.004", "0"}, {"a > ?", "1.999", "2"}, {"? >= a", "2.549", "1"}, {"a = ?", "2.550", "1"},
		{"a BETWEEN ? AND 3", "2.001", "1"}, {"length(s) > ?", "2.6", "1"}, {"s <> ?", "2.6", "1"},
	} {
		counted := s.lines(s.approve("SELECT count(*) FROM t WHERE "+c[0], warehouse.StringValue(c[1])))
		assert.Equal(s, c[2:], counted, "a text parameter is not rounded in %s", c[0])
	}
	s.expect("SELECT median(n) FROM "+s.count("100001"), "50000")
}

func fractionsAndZeros(s *suite) {
	s.table("t", "a decimal(38,2); n integer; f float; d timestamp", "0.01|0|0.5|2020-01-01T12:00:00Z", "0.02|3|0|2020-01-03T12:00:00Z")
	quartile := s.pick("percentile_cont(0.25) WITHIN GROUP (ORDER BY a)", "quantile(0.25)(a)")
	s.expect("SELECT median(a), "+quartile+", median(a) * 2, coalesce(median(a), max(a)), CAST(median(d) AS DATE), median(n) FROM t",
		"0.015|0.0125|0.03|0.015|2020-01-02|1.5")
	s.expect("SELECT median(a + 0) OVER () FROM t", "0.015", "0.015")
	s.expect("SELECT 6 / n, 7 % n, a % n, 1 / f, 0 / 0, CASE WHEN n = 0 THEN NULL ELSE 3 / n END FROM t ORDER BY n",
		"NULL|NULL|NULL|2|NULL|NULL", "2|1|0.02|NULL|NULL|1")
	s.expect("SELECT a * 1.1, n * 1.1, n + -0.1, f * 1.1, n * CASE WHEN n > 0 THEN 1.1 ELSE 2 END, coalesce(n * 1.1, 0.5), "+
		"CASE WHEN n > 0 THEN a * 0.9 ELSE a END, n * 1.1 = 3.3, n * 1.5 / 2 FROM t WHERE n = 3", "0.022|3.3|2.9|0|3.3|3.3|0.018|true|2.25")
	s.expect("SELECT coalesce(n * 1.1, f), coalesce(f * 1.1, 0.5) FROM t WHERE n = 3", "3.3|0")
	s.expect("SELECT n * 0.1 + 1, sum(a * 1.1) FROM t GROUP BY n * 0.1 ORDER BY 1", "1.0|0.011", "1.3|0.022")
	if s.wh.Dialect() == warehouse.DuckDB {
		s.expect("SELECT list_transform([a], lambda x: CAST(x AS DECIMAL(9,1))) || [(x * 9)::DECIMAL(9,1) FOR x IN [a]] || "+
			"[CAST(a AS DECIMAL(9,1)) FOR x IN [1]] FROM t WHERE n = 3", "[0.0, 0.2, 0.0]")
	}
}

func refusedArithmetic(s *suite) {
	s.extremes()
	expressions := []string{
		"sum(n)", "sum(n) FILTER (WHERE a > 0)", "sum(n) OVER ()", "sum(huge)", "n + n", "low - 1", "n * 2", "-low", "abs(low)",
		"huge * a", "huge * 1000", "huge + huge", "huge + CAST(a AS DECIMAL(38,10))", "9000000000000000000 + 9000000000000000000",
		"(SELECT sum(n) FROM t)", "CAST(n AS INTEGER)", "CAST(n AS DECIMAL(10,2))", "CAST(a * 1000 AS DECIMAL(4,2))",
		"CAST(huge AS DECIMAL(38,10))", "CAST(s AS INTEGER)", "CAST(s AS DOUBLE)", "CAST('99999999999' AS INTEGER)",
		"CAST(concat('2026-02-', '30') AS DATE)", "d = '2026-02-30'", "d + 4294967296", "ts + INTERVAL 2000000000 DAY",
	}
	if s.wh.Dialect() == warehouse.ClickHouse {
		expressions = append(expressions, "toInt32(n)", "toUInt64(low)", "toInt64(a)", "toInt64(f)", "toDecimal32(n, 0)", "-toInt8(-128)",
			"intDiv(low, -1)", "lcm(n, 7)", "bitShiftLeft(n, 1)", "round(n, -19)", "arraySum([n, n])", "sumArray([n])",
			"arrayMap(x -> x * x, [n])", "toDate32(n)", "toDate(toString(d))", "toDateTime(toString(d))", "toDateTime(-5)",
			"DATE '1975-01-01' - INTERVAL 10 YEAR", "DATE '1975-01-01' - 4000", "makeDate32(2026, 2, 30)", "fromUnixTimestamp(n)",
			"toStartOfDay(toDate(concat('21', '40-01-01')))", "toInt256(n) * n * n * n * n", "d + INTERVAL 1.5 DAY", "(n, n) + (n, n)",
			"greatest(huge, CAST(a AS DECIMAL(38,10)))")
	}
	for _, expression := range expressions {
		q := s.approve("SELECT " + expression + " FROM t")
		_, err := s.wh.QueryAll(s.Context(), q)
		if !assert.ErrorIs(s, err, warehouse.ErrInvalid, expression) {
			continue
		}
		assert.NotRegexp(s, "(?i)syntax|unknown|could not be checked", err.Error(), expression)
	}
	s.fails("SELECT CAST(s AS INTEGER) FROM t", "héé")
	s.fails("SELECT sum(n) AS total FROM t", s.pick("total", "overflow"))
}

func mixedScales(s *suite) {
	s.table("t", "a decimal(38,2); b decimal(38,4)", "2.01|0.0625")
	s.expect("SELECT coalesce(b, a), least(a, b), CAST(b AS DECIMAL(9,1)), b::DECIMAL(9,2) FROM t", "0.0625|0.0625|0.1|0.06")
	s.expect("SELECT * FROM (SELECT a FROM t UNION ALL SELECT b FROM t) ORDER BY a", "0.0625", "2.0100")
	require.Equal(s, []string{"0.0625"}, s.lines(s.approve("SELECT coalesce(b, ?) FROM t", s.value("decimal(38,4)", "1"))))
	s.expect("SELECT a - CAST(1.95 AS DECIMAL(3,2)) IN (SELECT b FROM t) FROM t", "false")
	s.table("big", "n decimal(38,2); part decimal(38,10)", strings.Repeat("9", 36)+"|1")
	s.fails("SELECT n FROM big UNION ALL SELECT part FROM big", "99999")
	s.fails("SELECT CAST(n AS DECIMAL(38,2)) FROM big UNION ALL SELECT CAST(part AS DECIMAL(38,4)) FROM big", "DECIMAL(38,4)")
	if s.wh.Dialect() == warehouse.DuckDB {
		s.expect("SELECT CASE WHEN a > 0 THEN a * 0.9 ELSE a END, a % b FROM t", "1.809|0.0100")
		s.expect("SELECT coalesce(sum(a), 0.000), coalesce(CAST(sum(a) AS DECIMAL(38,4)), sum(b)) FROM t", "2.01|2.0100")
		s.expect("SELECT coalesce(sum(b), sum(a)), coalesce(CAST(b AS DECIMAL(38,4)), sum(a) OVER ()) FROM t GROUP BY a, b", "0.0625|0.0625")
		s.fails("WITH u AS (SELECT sum(a) FROM t), v AS (SELECT sum(b) AS part FROM t) FROM u UNION FROM v", `round "part" to 2`)
		s.fails("VALUES (1.125::DECIMAL(38,3)), (2::DECIMAL(38,2))", `round "1.125::DECIMAL(38,3)" to 2`)
		s.table("lines", "qty integer; price decimal(38,2); rate decimal(38,4)", "5|0.05|0.0001", "1|0.05|0.0001")
		const full, cut = "qty * price", "qty * price * 0.9"
		for _, choice := range []string{
			"CASE WHEN qty > 3 THEN " + cut + " ELSE " + full + " END", "CASE qty WHEN 1 THEN " + full + " ELSE " + cut + " END",
			"if(qty > 3, " + cut + ", (qty) * (price))", "coalesce(CASE WHEN qty > 3 THEN " + cut + " END, " + full + ", 0)",
			"least(" + full + ", greatest(" + cut + ", 1 * price))", "[" + full + ", " + cut + "][1 + qty // 5]",
		} {
			s.expect("SELECT "+choice+" FROM lines ORDER BY qty", "0.050", "0.225")
			s.expect("SELECT "+choice+" AS v, count(*) FROM lines GROUP BY "+choice+" ORDER BY v", "0.050|1", "0.225|1")
		}
		s.expect("SELECT sum(CASE qty WHEN 1 THEN qty * price WHEN 2 THEN "+cut+" ELSE qty * price * rate END) FROM lines", "0.050025")
		s.expect("SELECT "+cut+" IN ("+full+", 7), "+cut+" BETWEEN "+full+" AND 7, lag("+full+", 2, "+cut+") OVER () FROM lines ORDER BY qty",
			"false|false|0.045", "false|false|0.225")
		s.expect("WITH x AS (SELECT sum("+full+") AS v FROM lines) SELECT v FROM x UNION ALL SELECT sum("+cut+") w FROM lines "+
			"UNION SELECT "+full+" p FROM lines WHERE qty = 1 GROUP BY p ORDER BY v", "0.050", "0.270", "0.300")
		s.fails("SELECT coalesce(n * 1, part * 1) FROM big", "99999")
	}
}

// A derived table gives its columns, so that they keep their names.
func givenColumns(s *suite) {
	s.extremes()
	q := s.approve("SELECT sum(CAST(n AS " + s.pick("HUGEINT", "Int128") + ")) FROM t")
	q.Schema = s.schema("total integer")
	_, err := s.wh.Build(s.Context(), s.newName(), q)
	require.ErrorContains(s, err, "total")
}

func aliases(s *suite) {
	s.table("t", "a integer; b integer; s string", "1|30|x", "2|20|x", "20|10|y")
	s.expect("SELECT a + 100 AS a, a + 1 AS next FROM t WHERE a > 10", "120|21")
	s.expect("SELECT b AS a FROM t ORDER BY a LIMIT 1", "10")
	s.expect("SELECT -a AS a, 1 AS b FROM t ORDER BY b, a", "-20|1", "-2|1", "-1|1")
	s.expect("SELECT s, sum(b) AS b, max(b) FROM t WHERE b > 5 GROUP BY s HAVING b > 10 AND sum(b) > 10 ORDER BY b", "x|50|30")
	s.expect("SELECT a % 2 AS a, count(*) FROM t GROUP BY a % 2 ORDER BY a", "0|2", "1|1")
	s.expect("SELECT upper(s) AS s, count(*) FROM t GROUP BY s ORDER BY s DESC", "Y|1", "X|2")
	s.expect("SELECT a % 2 AS odd, count(*) FROM t WHERE odd = 0 GROUP BY odd", "0|2")
	s.expect("SELECT coalesce(s, 'z') AS s, count(*) FROM t GROUP BY ROLLUP (s) ORDER BY s", "x|2", "y|1", "z|3")
	if s.wh.Dialect() == warehouse.ClickHouse {
		s.expect("SELECT a % 2 AS a, count(*) FROM t GROUP BY a HAVING a = 0", "0|2")
	}
}

func repeatedNames(s *suite) {
	s.table("t", "a integer; s string", "1|x")
	s.expect("SELECT a + 1 AS a, a, a + 2 AS a FROM t", "2|1|3")
	for _, first := range []string{"a, a", "1, 1", "a * 1, a * 1", "length('`'), length('`')"} {
		s.expect("SELECT * FROM (SELECT s, "+first+" FROM t UNION ALL SELECT 'y', 5, 7) ORDER BY s", "x|1|1", "y|5|7")
	}
	const starred = "SELECT * FROM (SELECT *, a FROM t UNION ALL SELECT 5, 'y', 7) ORDER BY s"
	if s.wh.Dialect() == warehouse.ClickHouse {
		s.fails(starred, `two columns named "a"`)
	} else {
		s.expect(starred, "1|x|1", "5|y|7")
	}
}

func orderedUnions(s *suite) {
	s.table("t", "a integer", "1", "2")
	const union = "SELECT a FROM t UNION ALL SELECT a + 10 FROM t"
	s.expect(union+" ORDER BY 1 DESC LIMIT 1", "12")
	s.expect("WITH u AS (SELECT a FROM t) SELECT a FROM u UNION SELECT 0 ORDER BY a", "0", "1", "2")
	s.expect("SELECT count(*) FROM ("+union+" LIMIT 3)", "3")
	s.expect("SELECT sum(a) FROM (SELECT a FROM t UNION ALL (SELECT a + 10 FROM t ORDER BY 1 LIMIT 1))", "14")
	if s.wh.Dialect() == warehouse.ClickHouse {
		s.expect("SELECT count(*) FROM (SELECT a FROM t LIMIT 1 UNION ALL SELECT a FROM t LIMIT 1)", "2")
	}
}

func shortNames(s *suite) {
	s.table("t", "id integer; x integer", "1|2")
	s.table("u", "id integer; y integer", "1|3")
	const from = " FROM t a JOIN t b ON a.id = b.id JOIN u c ON c.id = a.id"
	for sql, want := range map[string]string{
		"SELECT a.id, b.x" + from:                          "id x",
		"SELECT c.*, b.x" + from:                           "id y x",
		"SELECT x, id FROM (SELECT a.id, b.x" + from + ")": "x id",
		`SELECT a.id AS "a.id", b.x` + from:                "a.id x",
		"SELECT sum(a.x), max(b.x) / 2 AS half" + from:     "sum(a.x) half",
		"SELECT x / 2 FROM t":                              s.pick("(x / 2)", "divide(x, 2)"),
	} {
		schema, err := s.wh.Describe(s.Context(), s.approve(sql))
		require.NoError(s, err, sql)
		require.Equal(s, want, strings.Join(schema.Names(), " "), sql)
	}

	stored := warehouse.Schema{{Name: "a_id", Label: "a.id"}, {Name: "b_x", Label: "b.x"}}
	for sql, want := range map[string]string{
		"SELECT c.y, b.x, a.id" + from:        s.pick("y x id", "y b_x a_id"),
		"SELECT a.id AS id, c.id AS x" + from: "id x",
	} {
		schema, err := s.wh.DescribeAfter(s.Context(), s.approve(sql), stored)
		require.NoError(s, err, sql)
		require.Equal(s, want, strings.Join(schema.Names(), " "), sql)
	}
}

func rangeJoins(s *suite) {
	s.table("days", "day date", "2024-01-01", "2024-01-05", "2024-02-01", "NULL")
	s.table("sales", "sold date; n integer", "2024-01-01|1", "2024-01-04|2", "2025-01-01|4")
	for _, on := range []string{
		"s.sold BETWEEN d.day - 6 AND d.day", "sold > day - INTERVAL 7 DAY AND sold <= day AND n % 1 = 0",
		"sold = day OR sold < day AND sold + 6 >= day",
	} {
		s.expect("SELECT sum(n) FROM days d LEFT JOIN sales s ON "+on+" GROUP BY day ORDER BY day", "1", "3", "NULL", "NULL")
	}
	s.expect("SELECT count(*), count(e.day) FROM days d FULL JOIN sales s ON s.sold < d.day RIGHT JOIN days e ON e.day > s.sold", "10|9")
}
