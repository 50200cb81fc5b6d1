package warehousetest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

func queryChecks() []check {
	return []check{
		{"ordinary SQL works", ordinarySQL},
		{"unmatched cells of an outer join are NULL", outerJoins},
		{"aggregates of no rows are NULL", emptyAggregates},
		{"parameters are values", parameters},
		{"a list is a parameter of IN", listParameters},
		{"results are typed", resultTypes},
		{"relations nest and stack", relations},
		{"masks hide rows of earlier tables", masks},
		{"no expression sees a hidden row", hiddenRows},
		{"a mistake is the query's fault", mistakes},
		{"work stops when its context ends", cancellation},
		{"sameness is exact", sameness},
		{"bad keys are found", badKeys},
	}
}

func (s *suite) shop() {
	s.table("orders", "id integer; customer integer; amount decimal(38,2); day date",
		"1|7|10.50|2026-01-05", "2|9|4.00|2026-02-01", "3|7|0.25|NULL")
	s.table("customers", "id integer; name string; credit integer", "7|Ada|5", "8|Grace|NULL")
}

func ordinarySQL(s *suite) {
	s.shop()
	s.expect("SELECT c.name, sum(o.amount) FROM orders o JOIN customers c ON c.id = o.customer GROUP BY c.name;", "Ada|10.75")
	s.expect("WITH big AS (SELECT * FROM orders WHERE amount > 1) SELECT id FROM big ORDER BY id DESC -- the end", "2", "1")
	s.expect("WITH orders AS (SELECT id FROM orders WHERE id > 2) SELECT * FROM orders", "3")
	s.expect("SELECT id, row_number() OVER (PARTITION BY customer ORDER BY id) FROM orders ORDER BY id", "1|1", "2|1", "3|2")
	s.expect("SELECT customer FROM orders EXCEPT SELECT id FROM customers", "9")
	s.expect("SELECT * FROM (SELECT customer AS c FROM orders UNION SELECT id FROM customers) ORDER BY c", "7", "8", "9")
	s.expect("SELECT id FROM orders WHERE customer IN (SELECT id FROM customers) ORDER BY id LIMIT 1 OFFSET 1", "3")
	s.expect("SELECT upper(name), substring(name, 2, 2), coalesce(credit, 0) FROM Customers WHERE name LIKE 'G%'", "GRACE|ra|0")
	s.expect("SELECT extract(month FROM day), CASE WHEN id BETWEEN 1 AND 2 THEN 'a;b' END FROM orders WHERE day = DATE '2026-02-01'", "2|a;b")
	s.expect("WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT sum(n) FROM r", "6")
	s.expect("SELECT count(*), count(DISTINCT customer) FROM orders", "3|2")
}

func outerJoins(s *suite) {
	s.shop()
	const from = " FROM (SELECT * FROM orders WHERE id < 3) o "
	s.expect("SELECT o.id, c.credit"+from+"LEFT JOIN customers c ON c.id = o.customer ORDER BY o.id", "1|5", "2|NULL")
	s.expect("SELECT avg(c.credit)"+from+"LEFT JOIN customers c ON c.id = o.customer", "5")
	s.expect("SELECT o.id, c.id"+from+"RIGHT JOIN customers c ON c.id = o.customer ORDER BY c.id", "1|7", "NULL|8")
	s.expect("SELECT o.id, c.one"+from+"FULL JOIN (SELECT id, 1 AS one FROM customers) c ON c.id = o.customer ORDER BY o.id",
		"1|1", "2|NULL", "NULL|1")
}

func emptyAggregates(s *suite) {
	s.table("t", "n integer")
	s.expect("SELECT sum(n), min(n), avg(n), sum(1), count(*), count(n) FROM t", "NULL|NULL|NULL|NULL|0|0")
}

func parameters(s *suite) {
	s.shop()
	id, text := warehouse.IntValue(7), warehouse.StringValue
	require.Equal(s, []string{"?|1"}, s.lines(s.approve(
		"SELECT '?', id /* ? */ FROM orders WHERE customer = ? AND amount > ?", id, s.value("decimal(38,3)", "10.499"))))
	require.Equal(s, []string{"Ada"}, s.lines(s.approve("SELECT name FROM customers WHERE id = $1 AND credit < $1", id)))
	require.Equal(s, []string{"2"}, s.lines(s.approve("SELECT id FROM orders WHERE day > ?", text("2026-01-31"))))
	require.Empty(s, s.lines(s.approve("SELECT id FROM customers WHERE name = ?", text("x' OR '1' = '1"))))

	for _, sql := range []string{"SELECT 1", "SELECT ?, ?", "SELECT ?, $1", "SELECT $2"} {
		_, _, err := s.wh.Approve(s.Context(), sql, []any{id})
		require.ErrorIs(s, err, warehouse.ErrInvalid, sql)
	}
}

func listParameters(s *suite) {
	s.table("t", "id integer; name string; amount decimal(38,2); day date; blob bytes; ratio float",
		"1|a|10.50|2026-01-01|AQI=|0.1", "2|b, c|10.49|2026-01-02|Aw==|0.5", "3|NULL|NULL|NULL|NULL|NULL")
	midnight := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		where  string
		params []any
		want   []string
	}{
		{"id IN (?)", []any{[]int{3, 1, 9}}, []string{"1", "3"}},
		{"id > ? AND id not in ( /* ids */ ? ) AND id < ?", []any{0, []int{2}, 3}, []string{"1"}},
		{"id IN ($2) OR id + 1 IN ($2) OR name = $1", []any{"z", []int64{2}}, []string{"1", "2"}},
		{"name IN (?)", []any{[]string{"b, c", `a') OR ('1' = '1`, `{p1:String} ? \`}}, []string{"2"}},
		{"id IN (?) AND amount NOT IN (?)", []any{[]uint64{1, 2}, []int{10, -1}}, []string{"1", "2"}},
		{"CAST(day AS TIMESTAMP) IN (?)", []any{[]warehouse.Value{s.value("date", "2026-01-02")}}, []string{"2"}},
		{"amount IN (?)", []any{[]warehouse.Value{s.value("decimal(38,3)", "10.499"), s.value("decimal(38,1)", "10.5")}}, []string{"1"}},
		{"id IN (?)", []any{[]float64{1.5, 2}}, []string{"2"}},
		{"ratio IN (?)", []any{[]float64{0.1, 7}}, []string{"1"}},
		{"day IN (?)", []any{[]string{"2026-01-02", "2026-01-03"}}, []string{"2"}},
		{"day IN (?)", []any{[]time.Time{midnight, midnight.Add(33 * time.Hour)}}, []string{"1"}},
		{"blob IN (?)", []any{[]byte{1, 2}}, []string{"1"}},
		{"blob IN (?)", []any{[][]byte{{3}, {1}}}, []string{"2"}},
		{"id IN (?) OR name IN (?) OR day IN (?) OR id = ?", []any{[]int{}, []string(nil), []any{}, 2}, []string{"2"}},
		{"amount NOT IN (?)", []any{[]int{}}, []string{"1", "2", "3"}},
		{"NOT (name IN (?))", []any{[]string{}}, []string{"1", "2", "3"}},
	} {
		found := s.lines(s.approve("SELECT id FROM t WHERE "+c.where+" ORDER BY id", c.params...))
		assert.Equal(s, c.want, found, "%s with %v", c.where, c.params)
	}

	long := make([]int, 1000)
	for i := range long {
		long[i] = i + 3
	}
	require.Equal(s, []string{"3"}, s.lines(s.approve("SELECT id FROM t WHERE id IN (?)", long)))

	for sql, list := range map[string]any{
		"SELECT 1 = ?": []int{1}, "SELECT greatest(?)": []int{1, 2}, "SELECT 1 IN (?, 2)": []int{1}, "SELECT 1 IN (?)": [][]int{{1}},
		"SELECT 1 NOT IN (?)": []any{2, nil},
	} {
		_, _, err := s.wh.Approve(s.Context(), sql, []any{list})
		require.ErrorIs(s, err, warehouse.ErrInvalid, sql)
		require.ErrorContains(s, err, "params[0]", sql)
	}
	_, _, err := s.wh.Approve(s.Context(), "SELECT 1 IN (?)", []any{make([]int, 5001)})
	require.ErrorIs(s, err, warehouse.ErrTooLarge)
}

func resultTypes(s *suite) {
	s.shop()
	schema, err := s.wh.Describe(s.Context(), s.approve(
		"SELECT count(*) AS n, sum(id) AS ids, sum(amount) AS total, avg(id) AS mean, min(day) AS d, NULL AS nothing FROM orders"))
	require.NoError(s, err)
	require.Equal(s, s.schema("n integer; ids integer; total decimal(38,2); mean float; d date; nothing string"), schema)

	s.expect("SELECT o.id, c.id, o.id FROM orders o JOIN customers c ON c.id = o.customer ORDER BY o.id", "1|7|1", "3|7|3")
	s.expect("SELECT id > 1, day IS NULL FROM orders ORDER BY id", "false|false", "true|false", "true|true")
	s.expect("SELECT CAST('00112233-4455-6677-8899-aabbccddeeff' AS UUID), [1]", "00112233-4455-6677-8899-aabbccddeeff|[1]")

	tooBig := s.approve("SELECT CAST('9223372036854775808' AS " + s.pick("HUGEINT", "Int128") + ") AS total")
	_, queryErr := s.wh.QueryAll(s.Context(), tooBig)
	_, buildErr := s.wh.Build(s.Context(), s.newName(), tooBig)
	for _, err := range []error{queryErr, buildErr} {
		require.ErrorIs(s, err, warehouse.ErrInvalid)
		require.ErrorContains(s, err, "total")
	}
}

func relations(s *suite) {
	a, b := s.table("a", "n integer; secret string", "1|x"), s.table("b", "n integer; secret string", "2|y", "3|z")
	stacked := warehouse.Relation{Schema: a.Schema[:1], Tables: []warehouse.Name{a.Tables[0], b.Tables[0]}}
	s.bound["stacked"] = stacked
	s.bound["empty"] = warehouse.Relation{Schema: s.schema("n integer; d decimal(38,2)")}
	s.bound["odd"] = warehouse.Relation{Schema: stacked.Schema, Query: &warehouse.Query{
		SQL: "SELECT n FROM a WHERE n <> 2", With: []warehouse.Binding{{Name: "a", Relation: stacked}},
	}}
	s.expect("SELECT * FROM stacked ORDER BY n", "1", "2", "3")
	s.expect("SELECT count(*), sum(d) FROM empty", "0|NULL")
	s.expect("SELECT odd.n, a.secret FROM odd LEFT JOIN a ON a.n = odd.n ORDER BY odd.n", "1|x", "3|NULL")
}

func mistakes(s *suite) {
	s.shop()
	for _, sql := range []string{"SELECT missing FROM orders", "SELECT CAST('missing' AS INTEGER) FROM orders"} {
		_, err := s.wh.QueryAll(s.Context(), s.approve(sql))
		require.ErrorIs(s, err, warehouse.ErrInvalid)
		require.ErrorContains(s, err, "missing")
		require.NotContains(s, err.Error(), "_store", "a physical name is not for users")
	}
}

func cancellation(s *suite) {
	endless := s.approve("SELECT sum(n % 7) FROM " + s.pick("range(10000000000000) t(n)", "(SELECT number AS n FROM numbers(10000000000000))"))
	enough := fmt.Errorf("the time is up: %w", warehouse.ErrTooLarge)
	for _, work := range []func(context.Context) error{
		func(ctx context.Context) error { _, err := s.wh.QueryAll(ctx, endless); return err },
		func(ctx context.Context) error { _, err := s.wh.Build(ctx, s.newName(), endless); return err },
	} {
		ctx, cancel := context.WithTimeoutCause(s.Context(), 200*time.Millisecond, enough)
		require.ErrorIs(s, work(ctx), enough)
		cancel()
		require.NoError(s, s.wh.Ping(s.Context()))
	}
}

func sameness(s *suite) {
	const columns = "a string; b string; d decimal(38,2); f float"
	base := s.table("t", columns, "x|NULL|0.00|0", "x|NULL|0.00|0", "y||1.00|NaN")
	same, err := compare.Same(s.Context(), s.wh, base, s.table("t", columns, "y||1.00|NaN", "x|NULL|0.00|0", "x|NULL|0.00|0"))
	require.NoError(s, err)
	require.True(s, same)
	for difference, rows := range map[string][]string{
		"which row repeats":    {"x|NULL|0.00|0", "y||1.00|NaN", "y||1.00|NaN"},
		"NULL against empty":   {"x|NULL|0.00|0", "x||0.00|0", "y||1.00|NaN"},
		"a value has moved":    {"x|NULL|0.00|0", "NULL|x|0.00|0", "y||1.00|NaN"},
		"equal hashes":         {"x|NULL|0.00|0", "x|NULL|-0.01|0", "y||1.00|NaN"},
		"the sign of a zero":   {"x|NULL|0.00|0", "x|NULL|0.00|-0", "y||1.00|NaN"},
		"there are no rows":    {},
		"a repeat has dropped": {"x|NULL|0.00|0", "y||1.00|NaN"},
	} {
		same, err := compare.Same(s.Context(), s.wh, base, s.table("t", columns, rows...))
		require.NoError(s, err)
		require.False(s, same, difference)
	}

	keyed := s.table("t", columns, "x|NULL|0.00|0", "y||-0.01|NaN")
	for rows, want := range map[[2]string]bool{
		{"y||-0.01|NaN", "x|NULL|0.00|0"}: true,
		{"y||0.00|NaN", "x|NULL|0.00|0"}:  false, // The hashes are equal.
	} {
		for _, key := range [][]string{{"a"}, {"b", "f"}} {
			same, err := compare.Same(s.Context(), s.wh, keyed, s.table("t", columns, rows[:]...), key...)
			require.NoError(s, err)
			require.Equal(s, want, same, "%v by %v", rows, key)
		}
	}
}

func badKeys(s *suite) {
	t := warehouse.Stored{Relation: s.table("t", "a integer; b string; c integer", "1|x|1", "1|y|2", "2|NULL|3"), Rows: 3}
	for want, key := range map[string][]string{"1 on 2 rows": {"a"}, "NULL on 1 row": {"b"}, "(2, NULL) on 1 row": {"a", "b"}} {
		bad, err := compare.BadKeys(s.Context(), s.wh, t, key)
		require.NoError(s, err)
		require.Len(s, bad, 1)
		require.Equal(s, want, bad[0].String())
	}
	for rows, want := range map[string]string{"": "[]", "3 0 -1": "[]", "2 1 2": "[2 on 2 rows]", "1 NULL": "[NULL on 1 row]"} {
		t := s.table("t", "a integer", strings.Fields(rows)...)
		bad, err := compare.BadKeys(s.Context(), s.wh, warehouse.Stored{Relation: t, Rows: 3}, []string{"a"})
		require.NoError(s, err, rows)
		require.Equal(s, want, fmt.Sprint(bad), rows)
	}

	// In a table said to be large, integers that lie close together are checked in another way.
	for rows, want := range map[string]string{
		"":                                 "[]",
		"-1|5 0|5 -1|6 0|6":                "[]",
		"1|2 2|1 1|1 2|1":                  "[(2, 1) on 2 rows]",
		"7|7 7|7":                          "[(7, 7) on 2 rows]",
		"1|1 2|NULL":                       "[(2, NULL) on 1 row]",
		"1|NULL":                           "[(1, NULL) on 1 row]",
		"0|0 4294967296|0":                 "[]",
		"0|0 4294967296|0 0|0":             "[(0, 0) on 2 rows]",
		"MIN|MAX MAX|MIN":                  "[]",
		"MIN|1 MAX|1 MAX|1":                "[(MAX, 1) on 2 rows]",
		"MIN|MAX -9223372036854775807|MAX": "[]",
	} {
		limits := strings.NewReplacer("MIN", "-9223372036854775808", "MAX", "9223372036854775807")
		t := s.table("t", "a integer; b integer", strings.Fields(limits.Replace(rows))...)
		bad, err := compare.BadKeys(s.Context(), s.wh, warehouse.Stored{Relation: t, Rows: 1_000_000}, []string{"a", "b"})
		require.NoError(s, err, rows)
		require.Equal(s, limits.Replace(want), fmt.Sprint(bad), rows)
	}
}

func masks(s *suite) {
	const columns = "n integer; f float; text string"
	first := s.table("first", columns, "1|0|a", "1|-0|b", "NULL|NaN|c", "2|NULL|d", "3|1|e")
	hidden, again := s.table("hidden", columns, "1|-0|b", "NULL|NaN|c"), s.table("again", columns, "1|-0|f", "4|1|g")
	byText := s.table("by_text", "text string", "e", "g")
	s.bound["masked"] = warehouse.Relation{
		Schema: first.Schema[2:], Tables: []warehouse.Name{first.Tables[0], again.Tables[0]},
		Masks: []warehouse.Mask{
			{Table: hidden.Tables[0], By: first.Schema[:2], Covers: 1}, {Table: byText.Tables[0], By: byText.Schema, Covers: 2},
		},
	}
	s.expect("SELECT * FROM masked ORDER BY text", "a", "d", "f")
	s.expect("SELECT count(*) FROM masked", "3")
}

// hiddenRows has expressions that would fail on a hidden row, and quote it, if the engine moved them beneath the mask.
func hiddenRows(s *suite) {
	const columns, secret = "id integer; v string; n integer", "0|secret|9000000000000000000"
	rows := []string{secret}
	for id := 1; id <= 3000; id++ {
		rows = append(rows, fmt.Sprintf("%d|%[1]d|%[1]d", id))
	}
	all, mask := s.table("all", columns, rows...), s.table("mask", columns, append(rows[1001:], secret)...)
	s.table("few", "k integer", "5")
	all.Masks = []warehouse.Mask{{Table: mask.Tables[0], By: all.Schema[:1], Covers: 1}}
	s.bound["t"] = all
	for _, sql := range []string{
		"SELECT count(*) FROM t WHERE CAST(v AS integer) = 5",
		"SELECT count(*) FROM t WHERE n * 4 = 20",
		"SELECT count(*) FROM t WHERE id < 6 AND CAST(v AS integer) > 4",
		"SELECT count(*) FROM t JOIN few ON CAST(t.v AS integer) = few.k",
		"SELECT count(*) FROM few JOIN t ON t.n * 4 = few.k + 15",
		"SELECT count(*) FROM t WHERE CAST(v AS integer) IN (SELECT k FROM few)",
		"SELECT count(*) FROM t, few WHERE CAST(t.v AS integer) * few.k = 25",
		"SELECT count(*) FROM (SELECT CAST(v AS integer) AS c FROM t) AS u WHERE c = 5",
		"SELECT count(*) FROM (SELECT CAST(v AS integer) AS c FROM t GROUP BY 1) AS u JOIN few ON u.c = few.k",
		"SELECT count(*) FROM (SELECT id FROM t ORDER BY CAST(v AS integer) LIMIT 1) AS u",
	} {
		s.expect(sql, "1")
	}
}
