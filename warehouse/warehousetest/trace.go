package warehousetest

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

func traceChecks() []check {
	return []check{{"lineage follows references", tracesColumns}}
}

// traced writes the sources of each column.
func (s *suite) traced(sql string) string {
	s.Helper()
	traces, err := s.wh.Trace(s.Context(), s.approve(sql))
	require.NoError(s, err, sql)
	columns := make([]string, len(traces))
	for i, trace := range traces {
		var from []string
		for _, ref := range trace.From {
			from = append(from, ref.Table+"."+ref.Column)
		}
		slices.Sort(from)
		columns[i] = "(" + strings.Join(from, " ") + ")"
	}
	return strings.Join(columns, ", ")
}

func tracesColumns(s *suite) {
	s.bound = map[string]warehouse.Relation{
		"o": {Schema: s.schema("id integer; total decimal(38,2)")},
		"l": {Schema: s.schema("qty integer; id integer")},
		"b": {Schema: s.schema("data bytes; größe string")},
	}
	const joined = " FROM o JOIN l ON l.id = o.id"
	cases := [][2]string{
		{"SELECT * FROM o", "(o.id), (o.total)"},
		{"SELECT data, größe FROM B", "(b.data), (b.größe)"},
		{"SELECT 1, count(*), sum(total) FROM o WHERE id > 1", "(), (), (o.total)"},
		{`SELECT "T t" FROM (SELECT x.total AS "T t" FROM o AS x) ORDER BY 1 LIMIT 5`, "(o.total)"},
		{"SELECT id + 1 AS n, n * total FROM o", "(o.id), (o.id o.total)"},
		{"SELECT CAST(id AS VARCHAR), coalesce(id, qty), CASE WHEN qty > 1 THEN id END FROM l", "(l.id), (l.id l.qty), (l.id l.qty)"},
		{"SELECT sum(qty) OVER w FROM l WINDOW w AS (PARTITION BY id)", "(l.id l.qty)"},
		{"WITH o AS (SELECT qty AS total FROM l) SELECT total FROM o", "(l.qty)"},
		{"WITH c AS (SELECT * FROM o) SELECT x.id, y.id, x.total FROM c AS x, c AS y", "(o.id), (o.id), (o.total)"},
		{"SELECT y, x FROM (SELECT id, total FROM o) AS t (x, y)", "(o.total), (o.id)"},
		{"SELECT l.*, total" + joined, "(l.qty), (l.id), (o.total)"},
		{"SELECT id, total, qty FROM l JOIN o USING (id)", "(l.id), (o.total), (l.qty)"},
		{"SELECT id FROM l RIGHT JOIN o USING (id)", "(o.id)"},
		{"SELECT id FROM l FULL JOIN o USING (id)", "(l.id o.id)"},
		{"SELECT total FROM o WHERE id IN (SELECT id FROM l)", "(o.total)"},
		{"SELECT total FROM o SEMI JOIN l ON l.id = o.id", "(o.total)"},
		{"SELECT id IN (SELECT qty FROM l), (SELECT max(qty) FROM l) FROM o", "(l.qty o.id), (l.qty)"},
		{"SELECT qty, (SELECT total FROM o WHERE o.id = l.id) FROM l", "(l.qty), (o.total)"},
		{"SELECT o.id, total, sum(qty)" + joined + " GROUP BY 1, total", "(o.id), (o.total), (l.qty)"},
		{"SELECT id, total FROM o GROUP BY ROLLUP (id, total)", "(o.id), (o.total)"},
		{"SELECT id, total FROM o UNION ALL SELECT qty, 0 FROM l", "(l.qty o.id), (o.total)"},
		{"SELECT id FROM o UNION ALL SELECT id FROM l UNION ALL SELECT id FROM o", "(l.id o.id)"},
		{"SELECT id FROM o EXCEPT SELECT qty FROM l", "(o.id)"},
		{"SELECT total, " + s.pick("unnest", "arrayJoin") + "([id, 2]) FROM o", "(o.total), (o.id)"},
		{"SELECT total, v FROM o" + s.pick(", unnest([id, 2]) AS u (v)", " ARRAY JOIN [id, 2] AS v"), "(o.total), (o.id)"},
		{s.pick("SELECT list_transform([1], lambda id: id + total)", "SELECT arrayMap(id -> id + total, [1])") + " FROM o", "(o.total)"},
		{"SELECT * " + s.pick("EXCLUDE", "EXCEPT") + " (id) FROM o", "(o.total)"},
		{"SELECT * REPLACE (qty + id AS qty) FROM l", "(l.id l.qty), (l.id)"},
		{"WITH RECURSIVE r AS (SELECT id AS a, qty AS c FROM l UNION ALL SELECT c, a FROM r WHERE a < 0) SELECT a FROM r", "(l.id l.qty)"},
	}
	if s.wh.Dialect() == warehouse.DuckDB {
		cases = append(cases, [][2]string{
			{"FROM l NATURAL JOIN o", "(l.qty), (l.id), (o.total)"},
			{"SELECT id_1 FROM (SELECT *" + joined + ")", "(l.id)"},
			{"SELECT t FROM (SELECT * RENAME (total AS t) FROM o)", "(o.total)"},
			{"FROM o UNION ALL BY NAME FROM l", "(l.id o.id), (o.total), (l.qty)"},
			{"SELECT n, x, current_date FROM o, LATERAL (SELECT total AS x), (VALUES (1)) AS v (n)", "(), (o.total), ()"},
			{"SELECT s.a FROM (SELECT {a: id} AS s FROM o)", "(o.id)"},
			{"SELECT min(COLUMNS(*)) FROM o", "(o.id o.total), (o.id o.total)"},
			{"FROM l PIVOT (sum(qty) FOR id IN (1))", "(l.id l.qty)"},
		}...)
	} else {
		cases = append(cases, [][2]string{
			{"SELECT id, total FROM o ORDER BY id WITH FILL INTERPOLATE (total)", "(o.id), (o.total)"},
		}...)
	}
	for _, c := range cases {
		assert.Equal(s, c[1], s.traced(c[0]), c[0])
	}
}
