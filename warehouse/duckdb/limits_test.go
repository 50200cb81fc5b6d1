package duckdb

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// firstBatch runs a user's query.
func firstBatch(ctx context.Context, wh *warehouse.Warehouse, sql string, params ...any) (warehouse.Batch, error) {
	q, _, err := wh.Approve(ctx, sql, params)
	if err != nil {
		return nil, err
	}
	rows, err := wh.Query(ctx, q)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return rows.Next(ctx)
}

// nest puts inner in place of the @ in form, again and again.
func nest(form, inner string, times int) string {
	for range times {
		inner = strings.ReplaceAll(form, "@", inner)
	}
	return inner
}

func TestWhatWouldFarExceedItsInputIsRefused(t *testing.T) {
	wh := mustOpen(t, Config{MemoryLimit: 256 << 20})
	const adds, items, memory, copied = "more than 128 KiB", "16384 items", "the memory limit of", "copied out"
	aliases, tables := "1 AS a0", "t0 AS (SELECT 1)"
	for i := range 18 {
		aliases += fmt.Sprintf(", a%d + a%[1]d AS a%d", i, i+1)
		tables += fmt.Sprintf(", t%d AS NOT MATERIALIZED (FROM t%d UNION ALL FROM t%[2]d)", i+1, i)
	}
	for selected, problem := range map[string]string{
		"repeat(repeat('a', 1000), 1000)":                               adds,
		"main.REPEAT([1], n) FROM range(1000000, 1000001) t(n)":         adds,
		"lpad('a', 1000000, '0')":                                       adds,
		"rpad('a', 1000000, '0')":                                       adds,
		nest("replace(@, 'a', 'aaaaaaaaaa')", "'a'", 6):                 adds,
		nest(`regexp_replace(@, '.+', '\0\0')`, "'a'", 19):              adds,
		"regexp_replace(repeat('a', 1000), '', repeat('b', 1000), 'g')": adds,
		"array_to_string(range(1000), repeat('a', 1000))":               adds,

		"string_split(repeat('a', 20000), '')":          items,
		"string_to_array(repeat('a, ', 20000), ', ')":   items,
		"regexp_split_to_array(repeat('a', 20000), '')": items,
		"regexp_extract_all(repeat('a', 20000), '.')":   items,

		"max(split_part(repeat(',', 9000) || n, ',', -1)) FROM range(2048) t(n)": memory,

		"range(1000000)":              items,
		"generate_series(1, 1000000)": items,
		"range(1000000, 0, -1)":       items,
		"generate_series(DATE '2020-01-01', DATE '2021-01-01', INTERVAL 1 MINUTE)": items,

		"levenshtein(repeat('a', 2000), repeat('b', 2000))":             "multiply to at most",
		"jaro_winkler_similarity(repeat('a', 2000), repeat('b', 2000))": "multiply to at most",

		"printf('%1000000d', 1)":        "at most 999",
		"printf('%*d', 1000000, 1)":     "at most 999",
		"printf('%' || '1000000d', 1)":  "written out",
		"format('{:>1000000}', 1)":      "at most 999",
		"format('{:.{}f}', 1e0, 10000)": "at most 999",
		nest("hex(@)", "'a'", 11):       "times longer",
		nest("[@]::VARCHAR", "'a'", 11): "times longer",

		nest("nullif(@, 2)", "1", 18):                           copied,
		nest("CASE @ WHEN 1 THEN 2 WHEN 2 THEN 1 END", "1", 18): copied,
		aliases:                                 copied,
		"* FROM (WITH " + tables + " FROM t18)": copied,

		"s, s, s, s, s, s, s FROM (SELECT string_agg(repeat('a', 1000)) AS s FROM range(10000))": "at most 64 MiB",
	} {
		_, err := firstBatch(t.Context(), wh, "SELECT "+selected)
		require.ErrorIs(t, err, warehouse.ErrTooLarge, selected)
		require.ErrorContains(t, err, problem, selected)
	}
}

func TestOrdinaryUsesOfBoundedFunctions(t *testing.T) {
	wh := mustOpen(t, Config{MemoryLimit: 256 << 20})
	const long = " FROM (SELECT string_agg('ab', '') || '!' AS s FROM range(200000))"
	for _, c := range [][2]string{
		{"lpad('7', 3, '0') || rpad('é', '2', '.') || repeat('ab', 2)", "007é.abab"},
		{"lpad(NULL, 3, '0') IS NULL AND repeat('a', NULL) IS NULL AND range(NULL::INT) IS NULL AND replace('a', NULL, 'b') IS NULL", "true"},
		{"repeat([1], 2) || range(2) || range(5, 3, -1) || generate_series(8, 9) || range(1, 5, 0)", "[1, 1, 0, 1, 5, 4, 8, 9]"},
		{"strftime(DATE '2020-01-01', replace('%Y-', '-', '/'))", "2020/"},
		{"octet_length(repeat('ab'::BLOB, 2))", "4"},
		{"len(generate_series(DATE '2000-01-01', DATE '2029-12-31', INTERVAL 1 DAY))", "10958"},
		{"typeof(range(DATE '2000-01-01', DATE '2000-01-02', INTERVAL 1 DAY))", "TIMESTAMP[]"},
		{"typeof(range(now(), now(), INTERVAL 1 DAY))", "TIMESTAMP WITH TIME ZONE[]"},
		{"count(*) FROM generate_series(DATE '2020-01-01', DATE '2021-01-01', INTERVAL 1 MINUTE)", "527041"},
		{"* FROM range(1000000000000)", "0"},
		{nest("replace(@, 'a', 'b')", "'a'", 40), "b"},
		{nest("regexp_replace(@, 'a', 'b', 'g')", "'a'", 25), "b"},
		{"replace(max(x), (SELECT 'a'), y) FROM (SELECT 'ab' AS x, 'c' AS y) GROUP BY y", "cb"},
		{"regexp_replace(z, (SELECT 'a'), x) FROM (SELECT 'c' AS x, 'aa' AS z)", "ca"},
		{"list_transform(['a'], lambda x: replace('ab', x, x || x))", "[aab]"},
		{"length(replace(s, '!', 'a longer text'))" + long, "400013"},
		{`length(regexp_replace(s, '(.*)!', '[\1]', 'g'))` + long, "400002"},
		{"split('a,b', ',') || str_split('c', NULL) || string_split_regex('dXe', 'x', 'i') || [split_part('f.g', '.', -1)]", "[a, b, c, d, e, g]"},
		{`regexp_extract_all('a1b2', '\d') || regexp_extract_all('a1B2', '([a-z])\d', 1, 'i')`, "[1, 2, a, B]"},
		{`regexp_extract_all('a1', '(.)(.)', ['p', 'q'])[1].q`, "1"},
		{"string_split(NULL, ',') IS NULL AND regexp_extract_all(NULL, 'a') IS NULL AND regexp_split_to_array('a', NULL) = ['a']", "true"},
		{"regexp_split_to_array(x, y) FROM (VALUES ('a1b', '1'), ('c2d', '2')) t(x, y)", "[a, b]"},
		{"len(string_split(s, '!')) + len(regexp_split_to_array(s, '!')) + len(regexp_extract_all(s, '!'))" + long, "5"},
		{"split_part(s, 'b', 1) || split_part(s, 'b', -1) || split_part(s, 'b', 900) || split_part(s, '', '2')" + long, "a!ab"},
		{"len(string_split(s, 'b')) || string_split(s, 'b')[1] || string_split(s, 'b')[:2]::VARCHAR" + long, "200001a[a, a]"},
		{"count(*) FROM (SELECT unnest(string_split(s, 'b'))" + long + ")", "200001"},
		{"(array_agg(n ORDER BY n DESC))[1], 1 IN (SELECT 1) FROM range(20000) t(n)", "19999"},
		{"unnest(list_sort(list(n), 'DESC')[2:3]) FROM range(20000) t(n)", "19998"},
		{"l[1:3] FROM (SELECT list(n ORDER BY n) AS l FROM range(20000) t(n) JOIN range(20000) u(n) USING (n))", "[0, 1, 2]"},
		{"array_to_string([1, 2], ', ') || levenshtein('kitten', 'sitting') || jaro_similarity('a', 'a')", "1, 231.0"},
		{"printf('%05d%% of 2024', 7) || format(' {:.2f} {{}}', 1e0)", "00007% of 2024 1.00 {}"},
	} {
		selected, want := c[0], c[1]
		rows, err := firstBatch(t.Context(), wh, "SELECT "+selected)
		require.NoError(t, err, selected)
		require.Equal(t, want, rows[0][0].String(), selected)
	}
	rows, err := firstBatch(t.Context(), wh, "SELECT lpad(?, ?, ?) || regexp_replace(?, ?, ?) || range(?)::VARCHAR", "7", "3", "0", "ab", "a", "c", 2)
	require.NoError(t, err)
	require.Equal(t, "007cb[0, 1]", rows[0][0].String())
}

func TestALongResultStreamsEachTime(t *testing.T) {
	wh := mustOpen(t, Config{})
	// Only a query that is computed whole meets its error before its first rows are read.
	const sql = "SELECT CASE WHEN n < 100000000 THEN n ELSE error('late') END FROM range(100000001) t(n)"
	for range 2 {
		_, err := firstBatch(t.Context(), wh, sql)
		require.NoError(t, err)
	}
}

func TestABindersErrorSaysWhatToWrite(t *testing.T) {
	wh := mustOpen(t, Config{})
	const narrow = "write CAST(n AS INTEGER) for the integer"
	for selected, advice := range map[string]string{
		"DATE '2020-01-01' + n": narrow, "lpad('a', n, '0')": narrow, "round(1.5, n)": narrow,
		"n::VARCHAR + n": "or cast one", "list_transform([n], x -> x)": "write lambda x: x + 1 for x -> x + 1",
	} {
		_, err := firstBatch(t.Context(), wh, "SELECT "+selected+" FROM range(1) t(n)")
		require.ErrorContains(t, err, advice)
		require.NotContains(t, err.Error(), "\n")
	}
}
