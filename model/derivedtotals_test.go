package model_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// loadFees gives an order with two lines, one with one, and one with none. The first two have the same fee.
func (s shop) loadFees() {
	s.loadKeyed("o", []string{"id"}, "id integer; town string; fee decimal(38,2); tip integer; day date",
		"1|Ely|5.00|1|2024-01-01", "2|Rye|5.00|0|2024-01-02", "3|Ely|3.00|2|2024-01-03")
	s.LoadText("l", "id integer; oid integer; kind string; qty integer; day date",
		"10|1|bun|2|2024-01-05", "11|1|cake|3|2024-01-06", "12|2|bun|4|2024-01-07")
	s.LoadText("p", "kind string; price integer", "bun|2", "cake|10")
	s.LoadText("pay", "oid integer; paid integer", "1|7", "1|7", "2|9")
}

// ol is the join of the orders to their lines.
var ol = strings.NewReplacer("FROM OL", "FROM o JOIN l ON l.oid = o.id")

func TestADerivedTableThatCountsARowTwiceNeverBecomesCurrent(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadFees()
		d := model.Derived{Name: "d", SQL: ol.Replace("SELECT sum(o.fee) AS fees FROM OL")}
		assert.Equal(t, "fees (sum(o.fee)) would count a row of o more than once, because of JOIN l ON l.oid = o.id: "+
			"aggregate before joining, or if that is meant give the table repeats: [fees]", s.failed(d))
		d.Repeats = []string{"Fees"}
		assert.Equal(t, []string{"15.00"}, s.made(d))
		d.Repeats = []string{"nothing"}
		assert.Contains(t, s.refused(d), "repeats")
		s.made(s.model(`name: sales, columns: [{name: kind}, {name: qty}, {name: fee}],
			sources: [{table: o}, {table: l, parent: o, join: inner, condition: l.oid = o.id}]`))
		s.made(s.model("name: means, sources: [{table: l}], columns: [{name: kind}, {name: mean, expr: avg(qty)}, " +
			"{name: n, aggregate: count}]"))

		// Lines and payments repeat each other, so their product has no row that counts once.
		s.made(s.model(`name: both, published: true, columns: [{name: qty}, {name: paid}, {name: product, expr: qty * paid}],
			sources: [{table: l}, {table: pay, parent: l, join: inner, condition: pay.oid = l.oid}]`))
		for _, total := range []string{"sum(product)", "sum(qty * paid)"} {
			assert.Contains(t, s.failed(s.rollup("name: r, model: both, measures: [{name: x, expr: "+total+"}]")), "would count a row of l")
		}

		// This is how a model is left by the upgrade from storage format 1.
		s.save(s.view("name: fees, sources: [{table: sales}], columns: [{name: fee, aggregate: sum}]"))
		store := enginetest.Parts(s.Catalog).Meta
		sales, err := s.Table(t.Context(), s.Member, named("sales"))
		require.NoError(t, err)
		row, err := store.TableByID(t.Context(), sales.ID)
		require.NoError(t, err)
		version, err := store.Version(t.Context(), row, row.Version)
		require.NoError(t, err)
		row.Basis, version.Facts = &meta.Basis{}, meta.Facts{}
		require.NoError(t, errors.Join(store.DB.Save(t.Context(), row, "basis"), store.DB.Save(t.Context(), version, "facts")))
		_, err = s.Read(t.Context(), s.Member, named("fees"), 0)
		assert.ErrorContains(t, err, "until the next build")
		_, err = s.build("sales")
		require.NoError(t, err)

		// The engines put the column of USING in different places.
		s.made(s.derived("name: priced, sql: SELECT * FROM l JOIN p USING (kind)"))
		priced, err := s.Table(t.Context(), s.Member, named("priced"))
		require.NoError(t, err)
		once := func(c warehouse.Column) bool { return !c.Repeats }
		assert.Equal(t, []string{"price"}, slices.DeleteFunc(priced.Columns, once).Names())

		// Each SELECT has the table whose row it counts twice, or none.
		cases := derivedTotals
		if store.Warehouse.Dialect() == warehouse.DuckDB {
			cases = append(cases, duckDBTotals...)
		} else {
			cases = append(cases, clickHouseTotals...)
		}
		for _, c := range cases {
			sample, err := s.models.Sample(t.Context(), s.Member, "", model.Derived{Name: "x", SQL: ol.Replace(c[1])}, 0)
			if !assert.NoError(t, err, c[1]) {
				continue
			}
			if c[0] == "" {
				assert.Empty(t, sample.Warnings, c[1])
			} else if assert.Len(t, sample.Warnings, 1, c[1]) {
				assert.Regexp(t, `(would count a row of|would add up or average|followed) \(?`+c[0]+`\b`, sample.Warnings[0], c[1])
			}
		}
	})
}

var derivedTotals = [][2]string{
	{"o", "SELECT town, avg(fee) FROM OL GROUP BY ALL"},
	{"o", "SELECT count(o.id) n FROM o, l WHERE l.oid = o.id AND fee = 5"},
	{"o", "SELECT round(sum(qty + fee * 2), 1) FROM OL"},
	{"o", "SELECT sum(CASE WHEN qty > 1 THEN fee END) FROM OL"},
	{"o", "SELECT sum(CASE WHEN town = 'Ely' THEN 5 ELSE 2.5 END) FROM OL"},
	{"o", "WITH o AS (SELECT * FROM o WHERE tip > 0), j AS (SELECT * FROM OL) SELECT sum(fee) FROM j WHERE fee = 5"},
	{"o", "SELECT sum(x) FROM (SELECT fee + tip AS x FROM OL)"},
	{"o", "SELECT l.id, sum(fee) OVER (PARTITION BY town) FROM OL"},
	{"o", "SELECT town FROM OL GROUP BY town HAVING sum(fee) < 6"},
	{"o", "SELECT id FROM l WHERE qty < (SELECT avg(fee) FROM OL)"},
	{"o", "SELECT sum(s) FROM (SELECT kind, sum(fee) AS s FROM OL GROUP BY kind)"},
	{"o", "SELECT sum(fee) FROM (SELECT DISTINCT kind, o.id, fee FROM OL)"},
	{"o", "SELECT kind, sum(fee) FROM OL GROUP BY ROLLUP (kind)"},
	{"o", "SELECT sum(fee) FROM (SELECT fee FROM o UNION ALL SELECT fee FROM o WHERE id = 1)"},
	{"o", "SELECT sum(fee) FROM sales"},
	{"l", "SELECT sum(qty * paid) FROM l JOIN pay USING (oid)"},
	{"l", "SELECT sum(t) FROM (SELECT sum(qty) OVER (PARTITION BY oid) AS t FROM l)"},
	{"q", "WITH q AS (SELECT oid, sum(qty) AS n FROM l GROUP BY 1) SELECT sum(n) FROM q JOIN pay USING (oid)"},
	{"an average", "SELECT avg(mean) FROM means"},

	{"", "SELECT count(*), count(DISTINCT o.id), min(fee), sum(qty), sum(fee * qty), sum(if(tip > 0, 1, 0)) FROM OL GROUP BY town"},
	{"", "SELECT sum(qty * price), avg(qty * (price - 1)) FROM l JOIN p USING (kind)"},
	{"", "SELECT kind, sum(fee) FROM OL GROUP BY kind"},
	{"", "SELECT sum(qty * w) FROM l JOIN (VALUES ('bun', 1), ('cake', 2)) AS v (k, w) ON k = kind"},
	{"", "SELECT sum(fee) FROM OL WHERE kind = 'bun'"},
	{"", "SELECT sum(CASE kind WHEN 'bun' THEN fee ELSE 0 END), sum(fee) FILTER (WHERE kind = 'cake') FROM OL"},
	{"", "SELECT avg(date_diff('day', o.day, l.day)) FROM OL"},
	{"", "WITH q AS (SELECT oid, sum(qty) AS n FROM l GROUP BY oid) SELECT sum(fee), sum(n) FROM o LEFT JOIN q ON q.oid = o.id"},
	{"", "SELECT sum(fee) FROM (SELECT fee, row_number() OVER (PARTITION BY o.id ORDER BY l.id) AS n FROM OL) WHERE n = 1"},
	{"", "SELECT sum(fee) FROM (SELECT DISTINCT o.id, fee FROM OL)"},
	{"", "SELECT sum(share) FROM (SELECT fee / count(*) OVER (PARTITION BY o.id) AS share FROM OL)"},
	{"", "SELECT kind, sum(fee) OVER w, sum(qty) OVER (ORDER BY l.id) FROM OL WINDOW w AS (PARTITION BY kind)"},
	{"", "SELECT town, sum(qty) / sum(sum(qty)) OVER () FROM OL GROUP BY town"},
	{"", "SELECT sum(x) FROM (SELECT fee AS x FROM o UNION ALL SELECT tip FROM o UNION ALL SELECT -fee FROM o)"},
	{"", "SELECT kind, sum(fee), sum(qty * fee) FROM sales GROUP BY kind"},
	{"", "SELECT sum(mean * n) / sum(n) FROM means"},
}

var duckDBTotals = [][2]string{
	{"o", "SELECT sum((SELECT fee FROM o WHERE o.id = l.oid)) FROM l"},
	{"o", "FROM o, unnest([1, 2]) AS u (n) SELECT total: sum(fee)"},
	{"o", "SELECT sum(f) FROM (SELECT * EXCLUDE (id, day) RENAME (fee AS f) FROM OL)"},
	{"PIVOT", "FROM (SELECT town, fee FROM OL) PIVOT (sum(fee) FOR town IN ('Ely'))"},
	{"UNPIVOT", "SELECT sum(fee) FROM o UNPIVOT (v FOR k IN (id, tip))"},
	{"", "SELECT sum(v) FROM o UNPIVOT (v FOR k IN (id, tip))"},
	{"", "FROM o PIVOT (sum(fee) FOR town IN ('Ely'))"},
	{"", "SELECT kind, (SELECT sum(fee) FROM OL WHERE l.kind = p.kind) FROM p"},
	{"", "SELECT sum(n), sum(fee) FROM o, LATERAL (SELECT sum(qty) AS n FROM l WHERE l.oid = o.id)"},
}

var clickHouseTotals = [][2]string{
	{"o", "SELECT sumIf(fee, qty > 1) FROM OL"},
	{"o", "SELECT sum(fee) FROM o ARRAY JOIN [1, 2] AS n"},
	{"", "WITH 'bun' AS wanted SELECT sumIf(fee, kind = wanted), quantileExact(0.5)(qty) FROM OL"},
}
