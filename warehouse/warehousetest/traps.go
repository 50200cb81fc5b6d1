package warehousetest

import (
	"io"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// trapChecks are the places where an engine, left to its defaults, gives a wrong answer and no error.
func trapChecks() []check {
	return []check{
		{"a result that does not fit is refused", resultMisfits},
		{"a check does not see rows that were filtered out", filteredMisfits},
		{"booleans and bytes keep their types", tracedTypes},
		{"columns are stored by position", byPosition},
		{"set operations and subtotals are standard", standardSets},
		{"an unknown condition takes the other branch", unknownConditions},
		{"time is in UTC", utc},
		{"a view keeps the meaning of its joins", joiningView},
		{"repeated rows are all kept", repeatedAppends},
		{"order survives many threads", keptOrder},
		{"a failure in mid-stream is not an end", lateFailure},
		{"a wide table works", wideTable},
	}
}

// fails checks that a user's query is refused, both when read and when built, with all the words.
func (s *suite) fails(sql string, words ...string) {
	s.Helper()
	q := s.approve(sql)
	_, queryErr := s.wh.QueryAll(s.Context(), q)
	_, buildErr := s.wh.Build(s.Context(), s.newName(), q)
	for _, err := range []error{queryErr, buildErr} {
		require.ErrorIs(s, err, warehouse.ErrInvalid, sql)
		require.NotContains(s, err.Error(), "_store", sql)
		for _, word := range words {
			require.ErrorContains(s, err, word, sql)
		}
	}
}

// count is a relation of the whole numbers n below a limit.
func (s *suite) count(limit string) string {
	return s.pick("range("+limit+") t(n)", "(SELECT toInt64(number) AS n FROM numbers("+limit+"))")
}

func resultMisfits(s *suite) {
	nines := strings.Repeat("9", 38)
	s.table("t", "n integer; m decimal(38,0); d date; at timestamp; b bytes",
		"9223372036854775807|"+nines+"|2026-01-01|2026-01-01T00:00:00Z|/w==", "1|1|NULL|NULL|NULL")
	s.fails("SELECT sum(CAST(n AS "+s.pick("HUGEINT", "Int128")+")) AS total FROM t", "total", "9223372036854775808")
	s.fails("SELECT m + 1 AS more FROM t", s.pick("", "column more"))
	s.fails("SELECT d + 3000000 AS far FROM t", "column far", "10239-09-22")
	s.fails("SELECT t.at + INTERVAL "+s.pick("9000", "250")+" YEAR AS far FROM t", "column far", s.pick("11026", "2276"))
	s.fails("SELECT "+s.pick("decode(b)", "toString(b)")+" AS words FROM t", "UTF")
}

func filteredMisfits(s *suite) {
	s.table("t", "n integer", "1", "3000000")
	later := s.pick("DATE '2026-01-01' + CAST(n AS INTEGER)", "toDate32('2026-01-01') + n")
	s.expect("SELECT far FROM (SELECT n, "+later+" AS far FROM t) WHERE n = 1", "2026-01-02")
}

func tracedTypes(s *suite) {
	s.table("t", "n integer; b bytes; d date", "1|/wA=|2026-01-05")
	for sql, want := range map[string]string{
		"SELECT * FROM t": "n integer; b bytes; d date",
		"SELECT x.b AS c, max(y.b) AS top, hex(x.b) AS h FROM t x JOIN T y USING (n) GROUP BY x.b":       "c bytes; top bytes; h string",
		"SELECT NULL AS b UNION ALL SELECT b FROM t":                                                     "b bytes",
		"SELECT unhex('ff') AS a, CAST('x' AS BLOB) AS c":                                                "a bytes; c bytes",
		"SELECT n > 0 AS a, extract(month FROM d) AS m, CASE WHEN n > 0 THEN 1 ELSE 0 END AS one FROM t": "a boolean; m integer; one integer",
		"WITH c AS (SELECT n IN (1, 2) AS a FROM t) SELECT a, max(NOT a) AS z FROM c GROUP BY a":         "a boolean; z boolean",
		"SELECT (SELECT n > 0 FROM t) AS a, CASE WHEN 1 = 1 THEN 2 > 1 END AS z":                         "a boolean; z boolean",
	} {
		q := s.approve(sql)
		stored, err := s.wh.Build(s.Context(), s.newName(), q)
		require.NoError(s, err, sql)
		require.Equal(s, s.schema(want), stored.Schema, sql)

		// A definition is typed against empty relations before anything is built.
		for i := range q.With {
			q.With[i].Relation.Tables = nil
		}
		described, err := s.wh.Describe(s.Context(), q)
		require.NoError(s, err, sql)
		require.Equal(s, s.schema(want), described, sql)
	}
	s.expect("SELECT b FROM t", "/wA=")
	s.expect("SELECT "+s.pick("unhex('610000')", "toFixedString(unhex('61'), 3)"), "YQAA")
}

func byPosition(s *suite) {
	s.table("t", "a integer; b integer", "1|2")
	s.expect("SELECT t.b AS a, t.a AS b, t.a + 10 AS c1, t.b + 10 AS c0, 5 AS v0, NULL AS q FROM t WHERE t.a = 1", "2|1|11|12|5|NULL")
}

func standardSets(s *suite) {
	s.table("t", "n integer", "1", "1", "2")
	s.expect("SELECT n FROM t EXCEPT SELECT 2", "1")
	s.expect("SELECT n FROM t INTERSECT SELECT 1", "1")
	s.expect("SELECT n, count(*) FROM t GROUP BY ROLLUP (n) ORDER BY n", "1|2", "2|1", "NULL|3")
	s.expect("SELECT x * 2 FROM (SELECT n AS x FROM t WHERE n = 2 UNION ALL SELECT NULL) ORDER BY x", "4", "NULL")
}

func unknownConditions(s *suite) {
	s.table("t", "c boolean; x integer", "true|5", "false|5", "NULL|5")
	s.expect("SELECT count(if(c, NULL, x)), sum(if(c, 0, x)), sum(if(c, 0, 1)), sum(CASE WHEN c THEN 0 ELSE 1 END) FROM t", "2|10|2|2")
}

func utc(s *suite) {
	s.table("t", "moment timestamp; d date", "2026-01-31T23:30:00.000001Z|1955-04-02")
	s.expect("SELECT CAST(moment AS DATE), extract(hour FROM moment), TIMESTAMP '2026-06-01 12:00:00' FROM t",
		"2026-01-31|23|2026-06-01T12:00:00Z")
	s.expect("SELECT "+s.pick("CAST(date_trunc('month', d) AS DATE)", "toStartOfMonth(d)")+" FROM t", "1955-04-01")
	s.table("last", "at timestamp", "1969-12-31 23:59:59.5", "NULL")
	s.expect("SELECT year(date_trunc('year', l.at)), day(date_trunc('day', l.at)), second(date_trunc('second', l.at)) "+
		"FROM last AS l ORDER BY 1", "1969|31|59", "NULL|NULL|NULL")
	require.Len(s, s.lines(s.approve("SELECT 1 FROM t WHERE moment = ?", s.value("timestamp", "2026-01-31T23:30:00.000001Z"))), 1)
}

func joiningView(s *suite) {
	s.shop()
	q := s.approve("SELECT o.id AS id, c.credit AS credit FROM orders o LEFT JOIN customers c ON c.id = o.customer")
	view := warehouse.Name{Schema: "default", Table: "v"}
	joined := warehouse.Relation{Schema: s.schema("id integer; credit integer"), Query: &q}
	require.NoError(s, s.wh.Point(s.Context(), view, joined, warehouse.Mark{Owner: "me"}))
	require.Equal(s, []string{"1|5", "2|NULL", "3|5"}, s.lines(warehouse.Query{SQL: "SELECT * FROM " + s.wh.Qualify(view) + " ORDER BY id"}))
}

func repeatedAppends(s *suite) {
	t := s.table("t", "n integer")
	for range 3 {
		_, err := s.wh.Append(s.Context(), t.Tables[0], counting(t.Schema, 2, io.EOF))
		require.NoError(s, err)
	}
	s.expect("SELECT count(*), sum(n) FROM t", "6|9")
}

func keptOrder(s *suite) {
	const count = 140_000 // More than one block, in either engine.
	stored, err := s.wh.Build(s.Context(), s.newName(), s.approve("SELECT n FROM "+s.count("140000")))
	require.NoError(s, err)
	s.bound = map[string]warehouse.Relation{"t": stored.Relation}
	rows, err := s.wh.QueryAll(s.Context(), s.approve("SELECT n FROM t ORDER BY n DESC"))
	require.NoError(s, err)
	require.Len(s, rows, count)
	for i, row := range rows {
		if row[0].Int() != int64(count-1-i) {
			require.FailNow(s, "out of order", "row %d is %s", i, row[0])
		}
	}
}

func lateFailure(s *suite) {
	failsLate := s.pick("CASE WHEN n = 99999 THEN error('late') ELSE n END", "throwIf(n = 99999, 'late')")
	s.fails("SELECT "+failsLate+" FROM "+s.count("100000"), "late")
}

func wideTable(s *suite) {
	const columns = 300
	schema, row := make(warehouse.Schema, columns), make(warehouse.Row, columns)
	for i := range schema {
		schema[i], row[i] = warehouse.Column{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}, warehouse.IntValue(int64(i))
	}
	stored, err := s.wh.Load(s.Context(), s.newName(), warehouse.FromRows(schema, row))
	require.NoError(s, err)
	s.bound = map[string]warehouse.Relation{"t": stored.Relation}
	rows, err := s.wh.QueryAll(s.Context(), s.approve("SELECT * FROM t"))
	require.NoError(s, err)
	require.Equal(s, []warehouse.Row{row}, rows)
}
