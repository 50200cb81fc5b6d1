package duckdb

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// Each is refused before it takes the memory, so none is slow.
func TestACallAsksForRoomBeforeItCopies(t *testing.T) {
	wh := mustOpen(t, Config{MemoryLimit: 256 << 20})
	const (
		long    = " FROM (SELECT string_agg('abcdefghij', '') AS s, 1 AS k FROM range(40000))"
		crossed = long + ", range(2048) t(n)"
		joined  = long + " JOIN range(2048) t(n) ON k = n // 5000 + 1"
		memory  = "needs more than the memory limit of 256 MiB"
		items   = "16384 items"
	)
	for selected, problem := range map[string]string{
		"max(s || n)" + crossed:                memory,
		"count(try(s || n))" + crossed:         memory,
		"max(substr(s, n))" + crossed:          memory,
		"max(upper(s))" + joined:               memory,
		"max(s::BLOB)" + joined:                memory,
		"max(to_json({a: [s]}))" + joined:      memory,
		"s" + crossed:                          memory,
		"len([s FOR x IN range(2048)])" + long: memory,

		"max(concat(*COLUMNS(*)))" + joined: memory,
		"max(concat(n" + strings.Repeat(", s", 50) + ")) FROM (SELECT repeat('a', 4000) AS s), range(2048) t(n)": memory,
		"max(printf('" + strings.Repeat("%1$s", 99) + "', repeat('a', 2000) || n)) FROM range(2048) t(n)":        memory,
		"max(n || '" + strings.Repeat("a", 150_000) + "') FROM range(2048) t(n)":                                 memory,

		"length(list_reduce([repeat('a', 999) FOR x IN range(9)], lambda a, b: concat(a" + strings.Repeat(", a", 99) + ")))": memory,

		"* FROM (SELECT list(n) FROM range(20000) t(n)), range(9)":                  items,
		"* FROM (SELECT list_sort(max(n, 20000)) FROM range(20000) t(n)), range(9)": items,
		"list(n)[1:2], unnest(range(2048)) FROM range(20000) t(n)":                  items,
		"CAST('[[' || repeat('1,', 20000) || '1]]' AS INT[][])[1]":                  items,
		"range(9000) || range(9000)":                                                items,
		"flatten([range(200) FOR x IN range(200)])":                                 items,
		"('[' || repeat('1,', 20000) || '1]')::INT[]":                               items,
		"try(repeat('a', 1000000))":                                                 "more than 128 KiB",
	} {
		_, err := firstBatch(t.Context(), wh, "SELECT "+selected)
		assert.ErrorIs(t, err, warehouse.ErrTooLarge, "%.80s", selected)
		assert.ErrorContains(t, err, problem, "%.80s", selected)
	}
	_, err := firstBatch(t.Context(), wh, "SELECT max(? || n) FROM range(2048) t(n)", strings.Repeat("a", 400_000))
	assert.ErrorContains(t, err, memory)
}

func TestAGuardedQueryKeepsItsMeaning(t *testing.T) {
	wh := mustOpen(t, Config{MemoryLimit: 256 << 20})
	// The join has each query guarded.
	const with = "WITH t AS (FROM (VALUES (1, 'Ab', DATE '2020-01-02'), (2, NULL, NULL)) v(n, s, d) JOIN (SELECT 1) ON true) SELECT "
	for _, c := range [][2]string{
		{"list_transform([n, 2], lambda x: x + 1) || list_filter([n, 5], lambda x, i: i > n) FROM t", "[2, 3, 5]"},
		{"[lower(x) || s FOR x IN [s, 'C', NULL] IF x IS NOT NULL] FROM t", "[abAb, cAb]"},
		{"list_transform([[n], [2, 3]], lambda l: list_reduce(list_transform(l, lambda x: x * len(l)), lambda a, b: a + b)) FROM t", "[1, 10]"},
		{"list_reduce([s, 'c'], lambda a, b: a || '-' || b, '>') FROM t", ">-Ab-c"},
		{"upper(s) || count(*) || substr('xyz', sum(1)::INT) FROM t GROUP BY upper(s) ORDER BY upper(s)", "AB1xyz"},
		{"DISTINCT lower(s) AS l FROM t GROUP BY ALL ORDER BY lower(s)", "ab"},
		{"concat(s, NULL, n, '''') || typeof([d, '2020-01-01']) FROM t", "Ab1'DATE[]"},
		{"strftime(d, '%' || 'Y') || s[2:] || trim(BOTH 'b' FROM s) FROM t", "2020bA"},
		{`(json_object('k', [s]) -> 'k' ->> 0) || regexp_extract(s, '(.)' || '(.)', 2) FROM t`, "Abb"},
		{"ARRAY[n] || ARRAY(SELECT 7) FROM t", "[1, 7]"},
		{`to_json(q) || "upper(s)" FROM (SELECT upper(s) FROM t) q`, `{"upper(s)":"AB"}AB`},
		{"concat(*COLUMNS('n|s')), upper(COLUMNS(lambda c: c || '' = 's')) FROM t", "1Ab"},
		{"(SELECT max(u.s || t.s) FROM t u WHERE lower(u.s) = lower(t.s)) FROM t ORDER BY n", "AbAb"},
		{"upper(unnest(string_split(s, ''))) || x FROM t, unnest([s] || ['c']) u(x) ORDER BY 1", "AAb"},
		{"list(s || '!') OVER (PARTITION BY lower(s) ORDER BY upper(s)) FROM t ORDER BY n", "[Ab!]"},
		{`"1" FROM (SELECT n, s FROM t) PIVOT (list(upper(s)) FOR n IN (1, 2))`, "[AB]"},
		{"upper(s COLLATE nocase) = 'ab' AND d + INTERVAL 1 DAY > d AND (n, s) IN (SELECT 1, 'A' || 'b') FROM t", "true"},
		{"repeat(s, 2) FROM t TABLESAMPLE 100% WHERE s LIKE 'A%' ESCAPE '!'", "AbAb"},
		{"count(*) FROM t, range(length('a' || 'b')), generate_series(1, len([1] || [2]))", "8"},
		{"max(left(s, 3)) FROM (SELECT string_agg('abcdefghij', '') AS s FROM range(40000)), range(2048)", "abc"},
	} {
		rows, err := firstBatch(t.Context(), wh, with+c[0])
		if assert.NoError(t, err, c[0]) {
			assert.Equal(t, c[1], rows[0][0].String(), c[0])
		}
	}
}

// Only a query that makes none may run without its guard.
func TestDoublingCountsAsMakingALongValue(t *testing.T) {
	d, err := open(t.Context(), Config{})
	require.NoError(t, err)
	defer d.Close()
	for step, long := range map[string]bool{"s || s": true, "hex(s)": true, "upper(s) || '!'": false} {
		statement, err := d.parse(t.Context(), warehouse.Statement{SQL: "FROM " + nest("(SELECT "+step+" AS s FROM @)", "t", 16)})
		require.NoError(t, err)
		g := guard{factor: 1}
		g.rewrite(statement)
		assert.Equal(t, long, g.mayMake(minGrowth), step)
	}
}

func TestFreedMemoryDoesNotRaiseTheNextCeiling(t *testing.T) {
	wh, m := mustOpen(t, Config{MemoryLimit: 256 << 20}), memory{}
	before := m.held()
	_, err := firstBatch(t.Context(), wh, "SELECT max(length(repeat('a', 50000 + n))) FROM range(2048) t(n)")
	assert.NoError(t, err)
	assert.LessOrEqual(t, m.held()-before, int64(minMargin/4))
}
