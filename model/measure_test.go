package model_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
)

// loadDeliveries gives an order of three lines, and two of one line that have equal fees.
func (s shop) loadDeliveries(keyed bool) {
	var key []string
	if keyed {
		key = []string{"id"}
	}
	s.loadKeyed("orders", key, "id integer; town string; fee integer; rate integer; day date",
		"1|Oslo|10|2|2026-01-05", "2|Oslo|5|1|2026-02-01", "3|NULL|5|1|2026-02-09")
	s.loadKeyed("lines", key, "id integer; order_id integer; product string; quantity integer",
		"10|1|cake|1", "11|1|cake|2", "12|1|bun|3", "13|2|bun|4", "14|3|cake|5")
}

const salesOfLines = `name: sales, published: true,
	sources: [{alias: l, table: lines}, {alias: o, table: orders, parent: l, join: inner, condition: o.id = l.order_id}],
	columns: [{name: line, expr: l.id, key: true}, {name: town}, {name: day}, {name: product}, {name: quantity}, {name: fee}, {name: rate},
		{name: order_id, visible: false}]`

const measuresOfSales = `, measures: [
	{name: per_order, expr: units / orders}, {name: units, expr: quantity, aggregate: sum}, {name: delivery, expr: fee, aggregate: sum},
	{name: cake_delivery, expr: delivery, filter: product = 'cake'}, {name: orders, expr: order_id, aggregate: count_distinct},
	{name: oslo_lines, aggregate: count, filter: town = 'Oslo'}, {name: typical_fee, expr: avg(fee)},
	{name: fee_per_line, expr: fee, aggregate: avg, repeats: true}]`

// ask returns an answer's rows, and the rollup that gave it.
func (s shop) ask(who access.Principal, question string) (rows []string, rollup string) {
	s.t.Helper()
	answer, err := s.models.Measure(s.t.Context(), who, "", fromYAML[model.Question](s, "model: sales, "+question))
	require.NoError(s.t, err)
	return catalogtest.Text(s.t, answer), answer.Rollup
}

func (s shop) answer(question string) []string {
	s.t.Helper()
	rows, _ := s.ask(s.Member, question)
	return rows
}

func TestAMeasureCountsEachRowOnceAtAnyGrouping(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		for _, keyed := range []bool{true, false} {
			s.loadDeliveries(keyed)
			s.made(s.model(salesOfLines + measuresOfSales))
			require.Equal(t, []string{"15|20|15|3|5|4|8"},
				s.answer("measures: [units, delivery, cake_delivery, orders, per_order, oslo_lines, fee_per_line]"))
			require.Equal(t, []string{"bun|15|7.5", "cake|15|7.5"}, s.answer("measures: [delivery, typical_fee], by: [product]"))
			require.Equal(t, []string{"Oslo|bun|15|0", "Oslo|cake|10|0", "Oslo|NULL|15|1", "NULL|cake|5|0", "NULL|NULL|5|1", "NULL|NULL|20|2"},
				s.answer("measures: [delivery], by: [town, product], subtotals: true"))
			require.Equal(t, []string{"2026-02-01|10"}, s.answer(`measures: [delivery], by: ["date_trunc('month', day) AS month"],
				where: [quantity > 1], order: [{column: month, descending: true}], limit: 1`))
			require.Equal(t, []string{"NULL|0"}, s.answer("measures: [delivery, orders], where: [quantity > 9]"))
		}
		for question, want := range map[string]string{
			"measures: [profit]":                             `sales has no measure "profit"`,
			"measures: [units], by: [order_id]":              "there is no column order_id",
			"measures: [units], by: [sum(fee)]":              "does not aggregate",
			"measures: [units], where: [fee]":                "must be true or false",
			"measures: [units], order: [{column: delivery}]": `there is no column "delivery"`,
			"measures: [units], release: sales@1":            "keeps no releases",
		} {
			_, err := s.models.Measure(t.Context(), s.Member, "", fromYAML[model.Question](s, "model: sales, "+question))
			require.ErrorIs(t, err, catalog.ErrInvalid, question)
			require.ErrorContains(t, err, want)
		}
	})
}

func TestMeasuresAreValidatedAndProved(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadDeliveries(true)
		faults := s.refused(s.model(salesOfLines + `, measures: [{name: a, expr: b + 1}, {name: b, expr: a}, {name: c, expr: fee},
			{name: d, expr: town, aggregate: sum}, {name: e, aggregate: count, filter: day < today()}]`))
		require.Len(t, faults, 5)
		require.Contains(t, faults["measures[2].expr"], "there is no measure fee")
		require.Contains(t, s.failed(s.model(salesOfLines+", measures: [{name: m, expr: quantity + fee, aggregate: sum}]")), "its own column and measure")
		require.Contains(t, s.failed(s.model(salesOfLines+`, measures: [{name: m, expr: "if(product = 'bun', fee, -fee)", aggregate: sum}]`)),
			"do not each have one value")
	})
}

func TestARollupAnswersOnlyWhereItIsExact(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadDeliveries(true)
		rollup := `model: sales, measures: [{name: units}, {name: delivery}, {name: orders}], `
		require.Equal(t, []string{"NULL|5|5|1", "Oslo|10|15|2"},
			s.made(s.model(salesOfLines+measuresOfSales), s.rollup(rollup+"name: by_town, private: true, dimensions: [{name: town}]")))
		s.made(s.rollup(rollup + "name: by_product, dimensions: [{name: product}, {name: day}]"))
		check := func(who access.Principal, question, by string, want ...string) {
			t.Helper()
			rows, answered := s.ask(who, question)
			require.Equal(t, want, rows, question)
			require.Equal(t, by, answered, question)
		}
		check(s.Member, "measures: [per_order, delivery], by: [town]", "by_town", "Oslo|5|15", "NULL|5|5")
		check(s.Member, "measures: [delivery]", "by_town", "20")
		check(s.Member, "measures: [units], by: [month(day)], where: [product = 'cake']", "by_product", "1|3", "2|5")
		check(s.Member, "measures: [orders]", "", "3")
		check(s.Member, "measures: [units], where: [fee = 5]", "", "9")
		check(s.Colleague, "measures: [delivery]", "", "20")

		s.loadKeyed("lines", nil, "id integer; order_id integer; product string; quantity integer", "10|1|cake|7")
		s.made(s.model(salesOfLines + measuresOfSales))
		check(s.Member, "measures: [units]", "", "7")
		_, err := s.build("by_town")
		require.NoError(t, err)
		check(s.Member, "measures: [units]", "by_town", "7")
		_, err = s.RestoreVersion(t.Context(), s.Member, named("by_town"), 1, catalog.SaveOptions{})
		require.NoError(t, err)
		check(s.Member, "measures: [units]", "", "7")

		// A rollup follows a change of the measure that it names, and keeps one from going.
		s.save(s.model(salesOfLines + `, measures: [{name: units, expr: rate, aggregate: max}, {name: delivery, aggregate: count}, {name: orders, expr: units}]`))
		_, err = s.build("by_town")
		require.NoError(t, err)
		require.Equal(t, []string{"Oslo|2|1|2"}, s.rows("by_town"))
		_, err = s.models.Save(t.Context(), s.Member, "", s.model(salesOfLines), catalog.SaveOptions{})
		require.ErrorContains(t, err, "by_town would fail")
	})
}

func TestTheProofOfTotalsCrossesTables(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadDeliveries(true)
		all := "columns: [{name: line}, {name: town}, {name: product}, {name: quantity}, {name: fee}, {name: rate}]"
		s.save(s.model(salesOfLines), s.view("name: passed, sources: [{table: sales}], "+all),
			s.model("name: cakes, published: true, sources: [{table: passed}], filters: [product = 'cake', line > 10], "+all),
			s.model("name: buns, sources: [{table: passed}], filters: [product = 'bun'], "+all),
			s.model("name: far, published: true, sources: [{table: cakes, stack: [buns]}], "+all))
		total := func(table, measure string) model.Rollup {
			return s.rollup("name: total, table: " + table + ", measures: [{name: n, " + measure + "}]")
		}
		problem := s.failed(total("far", "expr: fee, aggregate: sum"))
		require.Contains(t, problem, "n would count a row of orders 2 times, because of the inner join of orders as o to lines as l (o.id = l.order_id) in sales")
		require.Contains(t, problem, "give far the measure {name: n, expr: fee, aggregate: sum}")
		for _, measure := range []string{"expr: town, aggregate: count", "expr: fee, aggregate: avg", "expr: quantity + fee, aggregate: sum"} {
			require.Contains(t, s.failed(total("far", measure)), "would count a row of orders")
		}
		for measure, want := range map[string]string{
			"expr: quantity * rate, aggregate: sum": "19", "expr: fee, aggregate: max": "10", "aggregate: count": "4",
			"expr: fee, aggregate: sum, repeats: true": "30", `expr: "if(line = 12, 0, fee)", aggregate: sum`: "20",
		} {
			require.Equal(t, []string{want}, s.made(total("far", measure)), measure)
		}
		require.Equal(t, []string{"15"}, s.made(total("cakes", "expr: fee, aggregate: sum")), "these rows happen not to repeat")

		// Each group counts an order once, but two groups have the same order.
		grouped := func(by string) {
			s.save(s.model("name: grouped, published: true, sources: [{table: far}], columns: [{name: " + by + "}, {name: fee, aggregate: sum}, {name: quantity, aggregate: sum}]"))
		}
		grouped("product")
		require.Contains(t, s.failed(total("grouped", "expr: fee, aggregate: sum")), "would count a row of orders")
		require.Equal(t, []string{"14"}, s.made(total("grouped", "expr: quantity, aggregate: sum")))

		warnings, err := s.models.Validate(t.Context(), s.Member, "", total("sales", "expr: fee, aggregate: sum"))
		require.NoError(t, err)
		require.Contains(t, warnings[0], "a build will fail if the rows repeat as their keys allow")
	})
}

func TestAveragesAndTheLikeAreNotAddedUp(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.LoadText("t", "g string; v integer", "a|10", "a|10", "a|10", "b|50")
		s.made(s.model(`name: groups, published: true, sources: [{table: t}], columns: [{name: g}, {name: mean, expr: avg(v)}, {name: n, expr: count(*)},
			{name: total, expr: sum(v)}, {name: middle, expr: median(v)}, {name: kinds, expr: count(DISTINCT v)}, {name: ratio, expr: sum(v) / count(*)},
			{name: hundreds, expr: sum(v) / 100}]`))
		over := func(measure string) model.Rollup {
			return s.rollup(`name: r, model: groups, measures: [{name: x, expr: "` + measure + `"}]`)
		}
		for measure, what := range map[string]string{
			"avg(mean)": "an average (avg(v) in groups)", "sum(middle)": "a median", "sum(kinds)": "a distinct count", "avg(ratio)": "a ratio",
		} {
			require.Contains(t, s.refused(over(measure))["measures[0]"], what)
		}
		for measure, want := range map[string]string{
			"sum(total) / sum(n)": "20", "sum(mean * n) / sum(n)": "20", "max(mean)": "50", "avg(total)": "40", "count(mean)": "2", "sum(hundreds)": "0.8",
		} {
			require.Equal(t, []string{want}, s.made(over(measure)), measure)
		}
		require.Contains(t, s.failed(over("avg(total / n)")), "would average its argument, which is a ratio")
		s.save(s.view("name: divided, sources: [{table: groups}], columns: [{name: each, expr: total / n}]"))
		require.Contains(t, s.failed(s.model("name: m, sources: [{table: divided}], columns: [{name: each, aggregate: avg}]")), "which is a ratio")
	})
}

func TestAFailureDoesNotNameATableThatTheCallerCannotSee(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.loadDeliveries(true)
	_, err := s.Revoke(t.Context(), s.Member, catalog.KindTable, named("orders"), access.Grant{Space: true})
	require.NoError(t, err)
	s.made(s.model(salesOfLines))
	require.NoError(t, s.Grant(t.Context(), s.Member, catalog.KindTable, named("sales"), access.Grant{Space: true, Level: access.Read}))
	columns := "sources: [{table: sales}], columns: [{name: fee, aggregate: sum}]"
	saved, err := s.models.SaveAll(t.Context(), s.Colleague, "", []model.Definition{s.model("name: m, " + columns), s.view("name: v, " + columns)}, catalog.SaveOptions{})
	require.NoError(t, err)
	run, _ := s.models.Build(t.Context(), s.Colleague, named("m"))
	_, read := s.Read(t.Context(), s.Colleague, named("v"), 0)
	for _, text := range []string{saved[0].Warnings[0], run.Error, read.Error()} {
		require.Contains(t, text, "a definition that you cannot see")
		require.NotContains(t, text, "orders")
	}
}

func TestTheProofOfTotalsCrossesTheReferencesOfADerivedTable(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadDeliveries(true)
		s.made(s.model(salesOfLines), s.model("name: means, sources: [{table: sales}], columns: [{name: town}, {name: fee, expr: avg(quantity)}]"))
		const joined = " FROM lines AS l JOIN orders AS o ON o.id = l.order_id"
		s.loadKeyed("parcels", []string{"id"}, "id integer; order_id integer", "1|2", "2|2")
		for sql, want := range map[string]string{
			"SELECT line, fee FROM sales":                                                "",
			"SELECT fee FROM sales WHERE town = 'Oslo'":                                  "",
			"SELECT town, fee FROM means WHERE fee > 0":                                  "",
			"SELECT o.id, o.fee" + joined:                                                "",
			"SELECT o.fee" + joined:                                                      "",
			"SELECT fee FROM orders UNION ALL SELECT fee FROM orders":                    "",
			"SELECT o.fee FROM parcels AS p JOIN orders AS o ON o.id = p.order_id":       "",
			"SELECT o.fee * 2 AS fee" + joined:                                           "",
			"SELECT abs(fee) AS fee FROM sales":                                          "",
			"SELECT CASE WHEN town = 'Oslo' THEN fee ELSE 0 END AS fee FROM sales":       "",
			"SELECT product, day, max(fee) AS fee FROM sales GROUP BY product, day":      "",
			"SELECT town, avg(quantity) AS fee FROM sales GROUP BY town":                 "",
			"SELECT l.id, o.fee" + joined + " WHERE o.fee = 10":                          "",
			"SELECT o.fee + o.rate AS fee" + joined:                                      "",
			"SELECT sum(fee) OVER (PARTITION BY town) AS fee FROM orders":                "",
			"SELECT town, sum(fee) AS fee FROM orders GROUP BY ROLLUP (town)":            "",
			"SELECT product, sum(o.fee) AS fee" + joined + " WHERE l.id > 10 GROUP BY 1": "",
			"SELECT town, sum(quantity) AS fee" + joined + " GROUP BY 1":                 "15",
			"SELECT day, max(fee) AS fee FROM sales GROUP BY day":                        "20",
			"SELECT line, CASE WHEN line > 11 THEN fee ELSE 0 END AS fee FROM sales":     "20",
			"SELECT o.fee" + joined + " WHERE l.id > 12":                                 "10",
			"SELECT l.quantity * 2 AS fee" + joined:                                      "30",
			"SELECT DISTINCT day, fee FROM sales":                                        "20",
			"SELECT line, fee FROM sales WHERE line > 11":                                "20",
			"SELECT l.quantity AS fee" + joined:                                          "15",
			"SELECT o.id, o.fee" + joined + " WHERE l.id > 11":                           "20",
			"SELECT fee FROM orders UNION ALL SELECT quantity AS fee FROM lines":         "35",
		} {
			_, err := s.models.Save(t.Context(), s.Member, "", model.Derived{Name: "d", SQL: sql}, catalog.SaveOptions{Force: true})
			require.NoError(t, err, sql)
			total := s.view("name: total, sources: [{table: d}], columns: [{name: fee, aggregate: sum}]")
			s.save(total)
			_, err = s.build("d")
			require.NoError(t, err, sql)
			rows, err := s.Read(t.Context(), s.Member, named("total"), 0)
			if want == "" {
				require.Regexp(t, "would count a row of orders|which is an average", err, sql)
			} else {
				require.NoError(t, err, sql)
				require.Equal(t, []string{want}, catalogtest.Text(t, rows), sql)
			}
		}
		s.made(s.derived("name: keyed, sql: 'SELECT l.product, o.id, o.fee"+joined+"'"),
			s.model("name: sales_again, sources: [{table: keyed}], columns: [{name: fee}], measures: [{name: fee, aggregate: sum}]"))
		answer, err := s.models.Measure(t.Context(), s.Member, "", model.Question{Model: "sales_again", Measures: []string{"fee"}})
		require.NoError(t, err)
		require.Equal(t, []string{"20"}, catalogtest.Text(t, answer))
	})
}

func TestAFeeThatIsSpreadOverLinesCountsOnEach(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadDeliveries(true)
		s.made(s.model("name: counts, sources: [{table: lines}], columns: [{name: order_id, key: true}, {name: n, aggregate: count}]"))
		sales := func(rest string) model.Model {
			return s.model(`name: sales, published: true, sources: [{alias: l, table: lines},
				{alias: o, table: orders, parent: l, join: inner, condition: o.id = l.order_id},
				{alias: c, table: counts, parent: l, join: inner, condition: c.order_id = l.order_id}],
				columns: [{name: product}, {name: fee}, {name: n}, {name: share, expr: o.fee * 3 / c.n}, {name: in_euros, expr: o.fee / o.rate}], ` + rest)
		}
		s.made(sales("measures: [{name: share, aggregate: sum}, {name: in_euros, aggregate: sum}]"))
		require.Equal(t, []string{"60|15"}, s.answer("measures: [share, in_euros]"))
		require.Equal(t, []string{"bun|25", "cake|35"},
			s.made(s.rollup("name: r, model: sales, dimensions: [{name: product}], measures: [{name: x, expr: sum(share)}]")))
		require.Contains(t, s.failed(sales("measures: [{name: m, expr: sum(fee / n)}]")), "may be a share")
		require.Contains(t, s.failed(sales("measures: [{name: share, aggregate: sum}], filters: [product = 'cake']")), "share is a ratio")
	})
}

func TestAConditionAsANumberOnlyPicksRows(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadDeliveries(true)
		s.made(s.model(strings.TrimSuffix(salesOfLines, "]") + `, {name: is_cake, expr: "if(product = 'cake', 1, 0)"},
			{name: is_bun, expr: "CAST(product = 'bun' AS integer)"}], measures: [{name: m, expr: sum(fee * is_cake)}]`))
		require.Equal(t, []string{"15"}, s.answer("measures: [m]"))
		over := func(total string) model.Rollup {
			return s.rollup(`name: r, model: sales, measures: [{name: x, expr: "` + total + `"}]`)
		}
		for _, total := range []string{"sum(fee * is_cake)", "sum(fee * CAST(product = 'cake' AS integer))", "sum(nullif(fee, quantity * 10))"} {
			require.Contains(t, s.failed(over(total)), "would count a row of orders 2 times")
		}
		for total, want := range map[string]string{"sum(fee * is_bun)": "15", "sum(quantity * is_cake)": "8", "sum(is_cake)": "3"} {
			require.Equal(t, []string{want}, s.made(over(total)), total)
		}
	})
}
