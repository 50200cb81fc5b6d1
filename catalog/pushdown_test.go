package catalog_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// watchedSource is a live origin with no rows, which records what it was last asked for.
type watchedSource struct{ asked string }

func (*watchedSource) Describe(context.Context, *origin.Proposal) (origin.Shape, error) {
	return origin.Shape{Live: true, Columns: warehouse.Schema{
		{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}},
		{Name: "s", Type: warehouse.Type{Kind: warehouse.String}},
		{Name: "f", Type: warehouse.Type{Kind: warehouse.Float}},
		{Name: "d", Type: warehouse.Type{Kind: warehouse.Date}},
	}}, nil
}

func (w *watchedSource) Bind(_ context.Context, _ *origin.Lease, sources []*origin.Source) error {
	s := sources[0]
	s.Relation.Schema = s.Table.Columns
	if s.Columns == nil {
		w.asked = "n s f d"
		return nil
	}
	if len(s.Columns) > 0 {
		s.Relation.Schema, _ = s.Table.Columns.Select(s.Columns...) // The query fails if it needs another.
	}
	w.asked = strings.Join(s.Columns, " ")
	for _, part := range []string{fmt.Sprint(s.Filters), fmt.Sprint(s.Matches), fmt.Sprint(s.SortBy)} {
		if part != "[]" {
			w.asked += " " + part
		}
	}
	if s.Limit > 0 {
		w.asked += fmt.Sprint(" limit ", s.Limit)
	}
	if s.Summary != nil {
		w.asked += fmt.Sprint(" totals ", s.Summary.Totals)
	}
	return nil
}

// narrowings has what each query asks of the live table t, on both warehouses. The table u is stored.
var narrowings = map[string]string{
	"select * from T limit 5 offset 2;":                                  "n s f d limit 7",
	"SELECT s FROM t WHERE n >= -3 AND f > 1 LIMIT 5":                    "n s f [{n >= -3}]",
	"SELECT n FROM t WHERE s = 'it''s, a: b' AND 3 < n LIMIT 1":          "n s [{s = it's, a: b} {n > 3}] limit 1",
	"SELECT n FROM t WHERE d BETWEEN DATE '2020-01-01' AND '2021-01-01'": "n d [{d >= 2020-01-01} {d <= 2021-01-01}]",
	"SELECT n FROM t WHERE s IN ('a', 'b)') AND f IS NULL":               "n s f [{s IN [a b)]} {f IS NULL []}]",
	"SELECT n FROM t WHERE n IN (1, NULL) AND n NOT IN (2) AND n < 2.5":  "n",
	"SELECT n FROM t WHERE n = 1 OR n = 2 LIMIT 1":                       "n",
	"SELECT n AS k FROM t ORDER BY k DESC, s LIMIT 1":                    "n s [{n true} {s false}] limit 1",
	"SELECT n AS s, s AS n FROM t ORDER BY n LIMIT 1":                    "n s [{s false}] limit 1",
	"SELECT n FROM t ORDER BY n NULLS FIRST LIMIT 1":                     "n",
	"SELECT n FROM t ORDER BY -n LIMIT 1":                                "n",
	"SELECT DISTINCT n FROM t LIMIT 1":                                   "n",
	"SELECT sum(n) OVER () FROM t LIMIT 1":                               "n",
	"SELECT * REPLACE (-n AS n) FROM t ORDER BY n LIMIT 1":               "n s f d",

	"SELECT count(*) FROM t LIMIT 1":                          " totals [{count }]",
	"SELECT sum(n) AS n FROM t WHERE n > 1 GROUP BY s":        "n s [{n > 1}] totals [{ s} {sum n}]",
	"SELECT s, max(d) FROM t GROUP BY ALL ORDER BY min(n)":    "n s d totals [{ s} {max d} {min n}]",
	"SELECT sum(f) FROM t":                                    "f",
	"SELECT count(DISTINCT n) FROM t":                         "n",
	"SELECT count(n) FILTER (WHERE n > 1) FROM t":             "n",
	"SELECT count(*) FROM t WHERE n + 1 = 2":                  "n",
	"SELECT s FROM t GROUP BY s HAVING count(*) > 1":          "s",
	"SELECT s, count(*) FROM t GROUP BY ROLLUP (s)":           "s",
	"SELECT count(*) FROM t UNION ALL SELECT count(*) FROM u": "",

	"SELECT u.s FROM u LEFT JOIN t ON t.n = u.k WHERE t.n > 1 AND d IS NULL":                                    "n d [{n > 1}]",
	"SELECT k FROM u JOIN t AS x ON x.n = k WHERE d IS NULL AND u.s = 'a'":                                      "n d [{d IS NULL []}]",
	"SELECT k FROM u FULL JOIN t USING (s) WHERE s = 'a'":                                                       "s",
	"SELECT k FROM u NATURAL JOIN t":                                                                            "n s f d",
	"SELECT n FROM t WHERE n = 1 UNION SELECT n FROM t":                                                         "n",
	"SELECT k FROM u WHERE k IN (SELECT n FROM t WHERE s = 'a')":                                                "n s [{s = a}]",
	"WITH w AS (SELECT n FROM t WHERE n > 1) SELECT * FROM w WHERE n < 5":                                       "n [{n > 1}]",
	"SELECT n FROM (WITH t AS (SELECT k AS n FROM u) SELECT n FROM t WHERE n = 1) AS a, (SELECT s FROM t) AS b": "n s f d",
	"SELECT s FROM t AS x(s, n, a, b) WHERE n = '1'":                                                            "n s f d",
}

func TestQueriesAskALiveSourceForLess(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		ctx, source := t.Context(), &watchedSource{}
		module := origin.Module{Name: "watched", Origins: map[string]origin.Origin{"watched": source}}
		require.NoError(t, enginetest.Parts(env.Catalog).Origins.Register(ctx, module))
		must(env.Save(ctx, env.Member, "", catalog.Definition{Origin: "watched", Body: []byte(`{"name":"t"}`)}, catalog.SaveOptions{}))(t)
		env.LoadText("u", "k integer; s string", "1|a")
		check := func(sql, want string, params ...any) {
			rows, err := env.Query(ctx, env.Member, catalog.Query{SQL: sql, Params: params})
			if assert.NoError(t, err, sql) {
				must(warehouse.ReadAll(ctx, rows))(t)
				assert.Equal(t, want, source.asked, sql)
			}
		}
		for sql, want := range narrowings {
			check(sql, want)
		}
		check("SELECT n FROM t WHERE n IN (?, ?) AND s = ? AND d > ? LIMIT 3", "n s d [{s = a} {d > 2020-01-01}] [{n IN [1 2]}] limit 3",
			1, 2, "a", "2020-01-01")
		if env.Config.Warehouse.Dialect() == warehouse.ClickHouse {
			check("SELECT n FROM t ORDER BY n LIMIT 1 WITH TIES", "n")
			check("SELECT n FROM t LIMIT 1 BY s LIMIT 1", "n s")
			check("SELECT k FROM u ANY LEFT JOIN t ON n = k WHERE n > 1", "n")
			return
		}
		check("SELECT x FROM t AS x", "n s f d")
		check("SELECT #2 FROM t", "n s f d")
		check("SELECT n FROM t WHERE n > 1 USING SAMPLE 1", "n")
		check("SELECT n FROM t LIMIT 10%", "n")
		check("SELECT k FROM u ASOF JOIN t ON k >= n WHERE n > 1", "n")
		check("SELECT count(*) FROM t PIVOT (sum(n) FOR s IN ('a'))", "n s f d")
	})
}
