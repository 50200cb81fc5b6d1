package model_test

import (
	"errors"
	"os"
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

		// Each SELECT has the table whose row it counts twice, or none. ClickHouse is slow at these, so only a long run gives it all.
		cases, embedded := clickHouseTotals, store.Warehouse.Dialect() == warehouse.DuckDB
		if embedded {
			cases = duckDBTotals
		}
		if embedded || os.Getenv("VINTAGE_TEST_LONG") != "" {
			s.makeInputsOfTotals()
			s.totalInModels(t)
			cases = slices.Concat(cases, derivedTotals)
		}
		for _, c := range cases {
			sample, err := s.models.Sample(t.Context(), s.Member, "", model.Derived{Name: "x", SQL: ol.Replace(c[1])}, 0)
			if !assert.NoError(t, err, c[1]) {
				continue
			}
			if c[0] == "" {
				assert.Empty(t, sample.Warnings, c[1])
			} else if assert.Len(t, sample.Warnings, 1, c[1]) {
				assert.Regexp(t, `(would count a row of|would add up( or average)?|followed) \(?`+c[0]+`\b`, sample.Warnings[0], c[1])
			}
		}
	})
}

// makeInputsOfTotals builds the tables whose facts the cases read.
func (s shop) makeInputsOfTotals() {
	s.loadKeyed("old", []string{"id"}, "id integer; town string; fee decimal(38,2)", "0|Ely|4.00", "1|Ely|4.00")
	for name, sql := range map[string]string{
		"lo":     "SELECT l.*, fee, CASE WHEN town = 'Ely' THEN 1 ELSE 0 END AS in_ely FROM OL",
		"ely":    "SELECT id, fee, -tip AS tip, fee * tip AS v FROM o WHERE town = 'Ely'",
		"roll":   "SELECT town, kind, grouping(town, kind) AS g, sum(qty) AS qty FROM OL GROUP BY ROLLUP (town, kind)",
		"towns":  "SELECT town, sum(fee) AS fee FROM o GROUP BY town UNION ALL SELECT 'all', sum(fee) FROM o",
		"buyers": "SELECT town, kind, count(DISTINCT o.id) AS n, count(DISTINCT l.id) AS lines FROM OL GROUP BY town, kind",
	} {
		s.made(model.Derived{Name: name, SQL: ol.Replace(sql)})
	}
}

// totalInModels checks that models use those facts too, and that failures give the way on.
func (s shop) totalInModels(t *testing.T) {
	total := func(table, columns, filters string) model.Model {
		return s.model("name: m, sources: [{table: " + table + "}], columns: [" + columns + "], filters: [" + filters + "]")
	}
	assert.Equal(t, []string{"9"}, s.made(total("roll", "{name: qty, aggregate: sum}", "g = 0")))
	assert.Contains(t, s.failed(total("roll", "{name: qty, aggregate: sum}", "g < 3")), "subtotals")
	for filter, want := range map[string]string{"town <> 'all'": "13.00", "fee > 0": ""} {
		s.save(s.view("name: some, sources: [{table: towns}], columns: [{name: fee}], filters: [" + filter + "]"))
		if m := total("some", "{name: fee, aggregate: sum}", ""); want == "" {
			assert.Contains(t, s.failed(m), "row of totals")
		} else {
			assert.Equal(t, []string{want}, s.made(m))
		}
	}
	assert.Equal(t, []string{"bun|2", "cake|1"}, s.made(total("buyers", "{name: kind}, {name: n, aggregate: sum}", "")))
	assert.Contains(t, s.failed(total("buyers", "{name: n, aggregate: sum}", "")), "a distinct count")
	s.made(s.model("name: ids, sources: [{table: o}], columns: [{name: town}, {name: n, expr: count(DISTINCT id)}]"))
	assert.Equal(t, []string{"3"}, s.made(total("ids", "{name: n, aggregate: sum}", "")))
	assert.Contains(t, s.failed(total("lo", "{name: v, expr: sum(qty - fee)}", "")), "sum(quantity * (price - cost))")

	d := model.Derived{Name: "d", SQL: "SELECT sum(qty + price) AS v FROM l JOIN p USING (kind)"}
	assert.Contains(t, s.failed(d), "sum(quantity * (price - cost))")
	d.SQL = "SELECT sum(fee) AS v FROM (SELECT fee FROM o UNION ALL SELECT fee FROM old)"
	assert.Contains(t, s.failed(d), "own_keys: true")
	d.OwnKeys = true
	assert.Equal(t, []string{"21.00"}, s.made(d))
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
	{"o", "SELECT sum(fee) FROM (SELECT DISTINCT oid, kind, fee FROM lo)"},
	{"o", "SELECT sum(in_ely) FROM lo"},
	{"o", "SELECT avg(f) FROM (SELECT CAST(town = 'Ely' AS INTEGER) AS f FROM OL)"},
	{"l", "SELECT sum(qty) FROM roll WHERE g > 0"},
	{"l", "SELECT sum(n) FROM (SELECT grouping(town) AS g, sum(qty) AS n FROM OL GROUP BY ROLLUP (town, kind)) WHERE g = 0"},
	{"l", "SELECT sum(n) FROM (SELECT k, sum(qty) n FROM (SELECT nullif(kind, 'bun') k, qty FROM l) l GROUP BY CUBE (k)) WHERE k IS NULL"},
	{"l", "SELECT sum(n) FROM (SELECT k, sum(qty) n FROM (SELECT coalesce(kind, 'x') k, qty FROM l) l GROUP BY ROLLUP (k))"},
	{"o", "SELECT sum(fee) FROM towns"},
	{"s", "WITH s AS (SELECT kind, count(*) n FROM l GROUP BY 1) SELECT sum(n) FROM (SELECT * FROM s UNION ALL " +
		"SELECT NULL, sum(n) FROM s)"},
	{"a distinct count", "SELECT sum(n) FROM buyers"},
	{"a distinct count", "WITH x AS (SELECT kind, count(DISTINCT oid) AS n FROM l GROUP BY 1) SELECT sum(n) FROM x"},
	{"a distinct count", "SELECT sum(count(DISTINCT oid)) OVER () FROM l GROUP BY kind"},
	{"a distinct count", "SELECT sum(m) FROM (SELECT kind, sum(n) AS m FROM buyers GROUP BY kind)"},
	{"buyers", "SELECT avg(n) FROM buyers JOIN o USING (town)"},
	{"l", "SELECT sum(v) FROM (SELECT qty * oid AS v FROM l WHERE qty >= 3 UNION ALL SELECT round(l.oid*qty) FROM l WHERE qty <= 3)"},
	{"l", "SELECT sum(v) FROM (SELECT qty * price AS v FROM l JOIN p USING (kind) UNION ALL SELECT price * qty " +
		"FROM p JOIN l USING (kind))"},
	{"o", "WITH x AS (SELECT id, fee + tip AS v FROM o) SELECT sum(v) FROM (SELECT * FROM x WHERE id < 3 UNION ALL SELECT * FROM x)"},
	{"x", "WITH x AS (SELECT oid, sum(qty) v FROM l GROUP BY 1) SELECT sum(v) FROM (SELECT * FROM x WHERE v < 5 " +
		"UNION ALL SELECT * FROM x)"},
	{"o", "SELECT sum(fee) FROM (SELECT fee FROM o UNION ALL SELECT fee FROM old)"},
	{"o", "SELECT sum(fee) FROM (SELECT id, fee FROM o UNION SELECT id, fee FROM old)"},
	{"ely", "SELECT sum(v) FROM (SELECT v FROM ely UNION ALL SELECT fee * tip FROM o WHERE id > 1)"},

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
	{"", "SELECT sum(fee), sum(in_ely) FROM (SELECT DISTINCT oid, fee, in_ely FROM lo)"},
	{"", "SELECT sum(f) FROM (SELECT oid, max(fee) AS f FROM lo GROUP BY oid)"},
	{"", "SELECT sum(CASE WHEN in_ely = 1 THEN 1 ELSE 0 END), sum(qty * in_ely) FROM lo"},
	{"", "SELECT sum(a), sum(b) FROM (SELECT if(tip > 0 AND qty > 1, 1, 0) a, if(mean > 1, 1, 0) b FROM OL JOIN means USING (kind))"},
	{"", "SELECT sum(qty) FROM roll WHERE g = 0"},
	{"", "SELECT g, sum(n) FROM (SELECT grouping(kind) AS g, sum(qty) AS n FROM l GROUP BY ROLLUP (kind)) GROUP BY g"},
	{"", "SELECT sum(n) FROM (SELECT upper(kind) AS k, sum(qty) AS n FROM l GROUP BY ROLLUP (k)) WHERE k IS NOT NULL"},
	{"", "SELECT sum(fee) FROM towns WHERE town <> 'all'"},
	{"", "SELECT k, sum(n) FROM (SELECT 'a' s, id k, count(*) n FROM o GROUP BY id UNION ALL SELECT 'b', tip, " +
		"count(*) FROM o GROUP BY tip) " +
		"GROUP BY k"},
	{"", "SELECT avg(n), sum(lines) FROM buyers"},
	{"", "SELECT kind, sum(n) FROM buyers GROUP BY kind"},
	{"", "SELECT kind, sum(n) FROM (SELECT upper(town) t, kind, count(DISTINCT o.id) n FROM OL GROUP BY t, kind) GROUP BY kind"},
	{"", "SELECT sum(n), sum(m) FROM (SELECT town, count(DISTINCT id) n, count(DISTINCT tip) m FROM o GROUP BY town)"},
	{"", "SELECT sum(v) FROM (SELECT qty * oid AS v FROM l WHERE qty > 3 UNION ALL SELECT qty * oid FROM l WHERE qty <= 3)"},
	{"", "SELECT sum(x) FROM (SELECT fee - tip AS x FROM o UNION ALL SELECT tip - fee FROM o UNION ALL SELECT fee * 2 FROM o)"},
	{"", "SELECT sum(if(side = 'in', v, -v)) FROM (SELECT 'in' side, fee * 2 v FROM o UNION ALL SELECT 'out', fee * 2 FROM o)"},
	{"", "SELECT sum(fee) FROM (SELECT fee FROM o WHERE id > 1 UNION ALL SELECT fee FROM old)"},
	{"", "SELECT sum(tip) FROM (SELECT tip FROM o UNION ALL SELECT tip FROM ely)"},
	{"", "SELECT sum(fee) FROM (SELECT fee FROM o WHERE town = 'Rye' UNION ALL SELECT fee FROM ely)"},
}

var duckDBTotals = [][2]string{
	{"o", "SELECT weighted_avg(fee, tip) FROM OL"},
	{"o", "SELECT list_sum(list(fee)) FROM OL"},
	{"", "SELECT weighted_avg(fee, qty), list_sum(list(qty)) FROM OL"},
	{"", "SELECT sum(n) FROM (SELECT (SELECT count(DISTINCT day) FROM l WHERE l.oid = o.id) AS n FROM o)"},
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
	{"o", "SELECT avgWeighted(fee, tip) FROM OL"},
	{"o", "SELECT sum(v) FROM (SELECT fee + tip AS v FROM o UNION ALL SELECT fee + tip FROM o WHERE id = 1)"},
	{"", "SELECT sum(n) FROM (SELECT town, count(DISTINCT tip) AS n FROM o GROUP BY town)"},
	{"o", "SELECT sum(fee) FROM o ARRAY JOIN [1, 2] AS n"},
	{"", "WITH 'bun' AS wanted SELECT sumIf(fee, kind = wanted), quantileExact(0.5)(qty) FROM OL"},
}
