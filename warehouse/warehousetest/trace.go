package warehousetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

func traceChecks() []check {
	return []check{{"lineage follows references and notes what repeats rows", tracesColumns}}
}

// traced writes each column's copies as o.id#1, with * if multiplied and ~ if changed, or else its
// sources in brackets, with any summary.
// Instances are numbered as they appear.
func (s *suite) traced(sql string) string {
	s.Helper()
	traces, err := s.wh.Trace(s.Context(), s.approve(sql))
	require.NoError(s, err, sql)
	var instances []int
	columns := make([]string, len(traces))
	for i, trace := range traces {
		var from, copies []string
		for _, ref := range trace.From {
			from = append(from, ref.Table+"."+ref.Column)
		}
		for _, c := range trace.Copies {
			require.Contains(s, trace.From, c.ColumnRef, sql)
			if !slices.Contains(instances, c.Instance) {
				instances = append(instances, c.Instance)
			}
			text := fmt.Sprintf("%s.%s#%d", c.Table, c.Column, slices.Index(instances, c.Instance)+1)
			if c.Multiplied {
				text += "*"
			}
			if c.Changed {
				text += "~"
			}
			copies = append(copies, text)
		}
		slices.Sort(from)
		if columns[i] = strings.Join(copies, "+"); copies == nil {
			columns[i] = "(" + strings.Join(from, " ") + ")" + trace.Summary
		}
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
		{"SELECT * FROM o", "o.id#1, o.total#1"},
		{"SELECT data, größe FROM B", "b.data#1, b.größe#1"},
		{"SELECT 1, count(*), sum(total) FROM o WHERE id > 1", "(), (), (o.total)"},
		{`SELECT "T t" FROM (SELECT x.total AS "T t" FROM o AS x) ORDER BY 1 LIMIT 5`, "o.total#1"},
		{"SELECT id + 1 AS n, n * total FROM o", "o.id#1~, (o.id o.total)"},
		{"SELECT round(total * 2, 1), max(id), total / count(*) FROM o GROUP BY total", "o.total#1~, o.id#1~, (o.total)"},
		{"SELECT round(avg(total), 2), count(DISTINCT id), 100 * sum(total) / count(*) FROM o",
			"(o.total)an average, (o.id)a distinct count, (o.total)a ratio"},
		{"SELECT CAST(total AS DOUBLE), CAST(id AS DECIMAL(18, 2)), coalesce(total, 0), ifnull(id, 0) FROM o",
			"o.total#1, o.id#1, o.total#1, o.id#1"},
		{"SELECT CAST(id AS VARCHAR), coalesce(id, qty), CASE WHEN qty > 1 THEN id END FROM l", "(l.id), (l.id l.qty), l.id#1~"},
		{"SELECT sum(qty) OVER w FROM l WINDOW w AS (PARTITION BY id)", "(l.id l.qty)"},
		{"WITH o AS (SELECT qty AS total FROM l) SELECT total FROM o", "l.qty#1"},
		{"WITH c AS (SELECT * FROM o) SELECT x.id, y.id, x.total FROM c AS x, c AS y", "o.id#1*, o.id#2*, o.total#1*"},
		{"WITH c AS (SELECT * FROM o), d AS (SELECT * FROM c) SELECT x.id, y.id FROM d AS x, d AS y", "o.id#1*, o.id#2*"},
		{"SELECT y, x FROM (SELECT id, total FROM o) AS t (x, y)", "o.total#1, o.id#1"},
		{"SELECT l.*, total" + joined, "l.qty#1*, l.id#1*, o.total#2*"},
		{"SELECT id, total, qty FROM l JOIN o USING (id)", "l.id#1*, o.total#2*, l.qty#1*"},
		{"SELECT id FROM l RIGHT JOIN o USING (id)", "o.id#1*"},
		{"SELECT id FROM l FULL JOIN o USING (id)", "(l.id o.id)"},
		{"SELECT total FROM o WHERE id IN (SELECT id FROM l)", "o.total#1"},
		{"SELECT total FROM o SEMI JOIN l ON l.id = o.id", "o.total#1"},
		{"SELECT id IN (SELECT qty FROM l), (SELECT max(qty) FROM l) FROM o", "(l.qty o.id), l.qty#1*~"},
		{"SELECT qty, (SELECT total FROM o WHERE o.id = l.id) FROM l", "l.qty#1, o.total#2*"},
		{"SELECT o.id, total, sum(qty)" + joined + " GROUP BY 1, total", "o.id#1, o.total#1, (l.qty)"},
		{"SELECT total, sum(qty)" + joined + " GROUP BY ALL", "o.total#1, (l.qty)"},
		{"SELECT total" + joined + " GROUP BY total, qty", "o.total#1*"},
		{"SELECT DISTINCT o.id, total" + joined, "o.id#1, o.total#1"},
		{"SELECT DISTINCT total, qty + 1" + joined, "o.total#1*, l.qty#2*~"},
		{"SELECT id, total FROM o GROUP BY ROLLUP (id, total)", "o.id#1*, o.total#1*"},
		{"SELECT id, total FROM o GROUP BY GROUPING SETS ((id, total), (total))", "o.id#1*, o.total#1*"},
		{"SELECT id, total FROM o UNION ALL SELECT qty, 0 FROM l", "o.id#1+l.qty#2, o.total#1"},
		{"SELECT id FROM o UNION ALL SELECT id FROM l UNION ALL SELECT id FROM o", "o.id#1*+l.id#2+o.id#3*"},
		{"SELECT id FROM o EXCEPT SELECT qty FROM l", "o.id#1"},
		{"SELECT total, " + s.pick("unnest", "arrayJoin") + "([id, 2]) FROM o", "o.total#1*, (o.id)"},
		{"SELECT total, v FROM o" + s.pick(", unnest([id, 2]) AS u (v)", " ARRAY JOIN [id, 2] AS v"), "o.total#1*, (o.id)"},
		{s.pick("SELECT list_transform([1], lambda id: id + total)", "SELECT arrayMap(id -> id + total, [1])") + " FROM o", "(o.total)"},
		{"SELECT * " + s.pick("EXCLUDE", "EXCEPT") + " (id) FROM o", "o.total#1"},
		{"SELECT * REPLACE (qty + id AS qty) FROM l", "(l.id l.qty), l.id#1"},
		{"WITH RECURSIVE r AS (SELECT id AS a, qty AS c FROM l UNION ALL SELECT c, a FROM r WHERE a < 0) SELECT a FROM r", "(l.id l.qty)"},
	}
	if s.wh.Dialect() == warehouse.DuckDB {
		cases = append(cases, [][2]string{
			{"FROM l NATURAL JOIN o", "l.qty#1*, l.id#1*, o.total#2*"},
			{"SELECT id_1 FROM (SELECT *" + joined + ")", "l.id#1*"},
			{"SELECT t FROM (SELECT * RENAME (total AS t) FROM o)", "o.total#1"},
			{"FROM o UNION ALL BY NAME FROM l", "o.id#1+l.id#2, o.total#1, l.qty#2"},
			{"SELECT n, x, current_date FROM o, LATERAL (SELECT total AS x), (VALUES (1)) AS v (n)", "(), o.total#1*, ()"},
			{"SELECT s.a FROM (SELECT {a: id} AS s FROM o)", "(o.id)"},
			{"SELECT min(COLUMNS(*)) FROM o", "(o.id o.total), (o.id o.total)"},
			{"FROM l PIVOT (sum(qty) FOR id IN (1))", "(l.id l.qty)"},
		}...)
	} else {
		cases = append(cases, [][2]string{
			{"SELECT id, total FROM o ORDER BY id WITH FILL INTERPOLATE (total)", "o.id#1*, o.total#1*"},
			{"SELECT total FROM o WHERE arrayJoin([1, 2]) > 0", "o.total#1*"},
		}...)
	}
	for _, c := range cases {
		assert.Equal(s, c[1], s.traced(c[0]), c[0])
	}
}
