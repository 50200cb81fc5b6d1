package model_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/model"
)

const ordersWithLines = `sources: [{alias: o, table: orders}, {alias: l, table: lines, parent: o, join: left, condition: l.order_id = o.id}], `

func TestAnOrderSummedAcrossItsLinesNeverBecomesCurrent(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.LoadText("lines", "id integer; order_id integer; quantity integer; kind string", "10|1|2|bread", "12|2|4|bread")
		m := s.model(`name: takings, ` + ordersWithLines + `columns: [{name: status, expr: o.status}, {name: total, expr: o.amount, aggregate: sum}]`)
		require.Equal(t, []string{"NULL|20.00", "paid|100.00"}, s.made(m))

		s.loadOrders()
		assert.Equal(t, `total would count a row of orders as o 2 times where status is "paid", because of the left join of lines as l to orders as o `+
			`(l.order_id = o.id): aggregate before joining, or if that is meant give the column repeats: true`, s.failed(m))
		assert.Equal(t, []string{"NULL|20.00", "paid|100.00"}, s.rows("takings"))

		m.Columns[1].Repeats = true
		assert.Equal(t, []string{"NULL|20.00", "paid|150.00"}, s.made(m))
	})
}

func TestTotalsFailOnlyWhenARowIsCountedTwice(t *testing.T) {
	const payments = `sources: [{alias: o, table: orders}, {alias: l, table: lines, parent: o, join: left, condition: l.order_id = o.id},
		{alias: p, table: payments, parent: o, join: left, condition: p.order_id = o.id}], `
	const rates = `sources: [{alias: l, table: lines}, {alias: r, table: rates, parent: l, join: inner, condition: r.kind = l.kind}], `
	const fromLines = `sources: [{alias: l, table: lines}, {alias: o, table: orders, parent: l, join: inner, condition: l.order_id = o.id}], `
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.LoadText("payments", "order_id integer; paid integer", "1|25", "1|25", "3|10", "3|10")
		s.LoadText("rates", "kind string; rate integer", "bread|1", "bread|2")
		for _, c := range []struct{ sources, expr, more, want, blames string }{
			{sources: ordersWithLines, expr: "avg(o.amount)", blames: "lines as l to orders as o"},
			{sources: ordersWithLines, expr: "count(o.id)", blames: "lines as l to orders as o"},
			{sources: ordersWithLines, expr: "median(o.amount)", blames: "lines as l to orders as o"},
			{sources: ordersWithLines, expr: "sum(l.quantity) / sum(o.amount)", blames: "lines as l to orders as o"},
			{sources: ordersWithLines, expr: "sum(CASE WHEN l.quantity > 0 THEN o.amount END)", blames: "lines as l to orders as o"},
			{sources: fromLines, expr: "sum(o.amount)", blames: "orders as o to lines as l"},
			{sources: payments, expr: "sum(l.quantity)", blames: "payments as p to orders as o"},
			{sources: payments, expr: "sum(p.paid)", blames: "lines as l to orders as o"},
			{sources: payments, expr: "count(*)", blames: "payments as p to orders as o"},
			// Only the order without lines is left, and its payments repeat it.
			{sources: payments, expr: "sum(o.amount * coalesce(l.quantity, 1))", more: ", filters: [o.id > 1]", blames: "payments as p to orders as o"},
			{sources: rates, expr: "sum(l.quantity * r.rate)", blames: "rates as r to lines as l"},
			{sources: ordersWithLines, expr: "sum(o.amount - l.quantity)", blames: "lines as l to orders as o"},
			{sources: ordersWithLines, expr: "avg(round(-(l.quantity + o.amount) * 2 / 3, 1))", blames: "lines as l to orders as o"},
			{sources: ordersWithLines, expr: "sum(coalesce(o.amount, l.quantity))", blames: "lines as l to orders as o"},
			{sources: ordersWithLines, expr: "sum(greatest(l.quantity, o.amount))", blames: "lines as l to orders as o"},
			{sources: ordersWithLines, expr: "sum(if(o.id = 1, o.amount + l.quantity, 0))", blames: "lines as l to orders as o"},

			{sources: ordersWithLines, expr: "sum(l.quantity)", want: "9"},
			{sources: ordersWithLines, expr: "count(*)", want: "4"},
			{sources: ordersWithLines, expr: "max(o.amount) + min(o.amount) + count(DISTINCT o.id)", want: "73.00"},
			{sources: ordersWithLines, expr: "sum(o.amount * l.quantity)", want: "450.00"},
			{sources: ordersWithLines, expr: "sum(o.amount * coalesce(l.quantity, 1))", want: "470.00"},
			{sources: ordersWithLines, expr: "sum(l.quantity * (o.amount - l.quantity))", want: "421.00"},
			{sources: ordersWithLines, expr: "sum(coalesce(l.quantity, o.amount))", want: "29.00"},
			{sources: ordersWithLines, expr: "sum(least(o.amount, l.quantity))", want: "29.00"},
			{sources: ordersWithLines, expr: "sum(l.quantity + CASE WHEN l.kind = 'bread' THEN o.amount ELSE 0 END)", want: "109.00"},
			{sources: ordersWithLines, expr: "sum(CASE WHEN l.kind = 'bread' THEN o.amount ELSE 0 END)", want: "100.00"},
			{sources: ordersWithLines, expr: "count(CASE WHEN o.id > 1 THEN o.id END)", want: "2"},
			{sources: ordersWithLines, expr: "sum(o.amount)", more: ", filters: [l.kind = 'bread']", want: "100.00"},
			{sources: ordersWithLines, expr: "sum(o.amount)", more: ", filters: [l.kind = 'soup']", want: "NULL"},
			// Two rows that are alike are still two rows.
			{sources: payments, expr: "sum(p.paid)", more: ", filters: [o.id = 3]", want: "20"},
		} {
			sample, err := s.models.Sample(t.Context(), s.Member, "", s.model(`name: m, `+c.sources+`columns: [{name: x, expr: "`+c.expr+`"}]`+c.more), 0)
			require.NoError(t, err, c.expr)
			if c.blames == "" {
				assert.Empty(t, sample.Warnings, c.expr)
				assert.Equal(t, c.want, sample.Rows[0][0].String(), c.expr)
			} else if assert.Len(t, sample.Warnings, 1, c.expr) {
				assert.Contains(t, sample.Warnings[0], "a build would fail: x would count", c.expr)
				assert.Contains(t, sample.Warnings[0], "join of "+c.blames, c.expr)
			}
		}
		assert.Equal(t, []string{"NULL|20.00", "bread|100.00", "cake|50.00"},
			s.made(s.model(`name: m, `+ordersWithLines+`columns: [{name: kind}, {name: amount, aggregate: sum}]`)), "an order may count once in each of two rows")
	})
}

func TestOnlyTheJoinThatMultipliesIsNamed(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.LoadText("customers", "id integer; credit integer", "7|5")
		s.LoadText("shelves", "kind string", "bread", "cake")
		why := s.failed(s.model(`name: m, columns: [{name: credit, aggregate: sum}, {name: n, expr: c.id, aggregate: count}], filters: [o.id = 1], sources: [
			{alias: c, table: customers}, {alias: o, table: orders, parent: c, join: inner, condition: o.customer = c.id},
			{alias: l, table: lines, parent: o, join: inner, condition: l.order_id = o.id},
			{alias: s, table: shelves, parent: l, join: inner, condition: s.kind = l.kind}]`))
		assert.Len(t, strings.Split(why, "\n"), 2, "each column is reported")
		assert.Equal(t, 2, strings.Count(why, "join of"))
		assert.Equal(t, 2, strings.Count(why, "inner join of lines as l to orders as o"))
	})
}

func TestKeysThatDoNotHoldProveNothing(t *testing.T) {
	const total = `columns: [{name: amount, aggregate: sum}], sources: [{alias: o, table: orders}, {alias: c, parent: o, join: left, `
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.openFeed()
		s.loadKeyed("old", []string{"id"}, "id integer", "7")
		s.loadKeyed("new", []string{"id"}, "id integer", "7")
		s.loadKeyed("yearly", []string{"id", "y"}, "id integer; y integer", "7|1", "7|2")
		s.save(feedTable{Name: "careless", Columns: "id integer", Key: []string{"id"}, Rows: []string{"7", "7"}},
			s.view(`name: ids, sources: [{table: yearly}], columns: [{name: id}]`))
		for _, source := range []string{
			"table: old, stack: [new], own_keys: true, condition: c.id = o.customer",
			"table: careless, condition: c.id = o.customer",
			"table: ids, condition: c.id = o.customer",
			"table: yearly, condition: c.id = o.customer",
			"table: yearly, condition: c.id = o.customer AND c.y = c.y",
			"table: yearly, condition: c.id = o.customer AND (c.y = 1 OR c.y = 2)",
		} {
			assert.Contains(t, s.failed(s.model(`name: m, `+total+source+`}]`)), "amount would count a row of orders as o 2 times", source)
		}
		assert.Equal(t, []string{"120.00"}, s.made(s.model(`name: m, `+total+`table: yearly, condition: c.id = o.customer AND c.y = 2}]`)))
	})
}

// cell is a row of a small table, whose id is its position from 1. The zero cell is no row.
type cell struct{ id, ref int }

func (c cell) column(name string) int { return map[string]int{"id": c.id, "ref": c.ref}[name] }

// joinInGo adds a table to joined rows, in which 0 stands for NULL.
func joinInGo(joined [][]cell, width int, table []cell, join model.Join, matches func([]cell, cell) bool) (rows [][]cell) {
	matched := map[int]bool{}
	for _, left := range joined {
		before := len(rows)
		for _, right := range table {
			if matches(left, right) {
				rows, matched[right.id] = append(rows, append(slices.Clone(left), right)), true
			}
		}
		if len(rows) == before && (join == model.Left || join == model.Full) {
			rows = append(rows, append(slices.Clone(left), cell{}))
		}
	}
	for _, right := range table {
		if !matched[right.id] && (join == model.Right || join == model.Full) {
			rows = append(rows, append(make([]cell, width), right))
		}
	}
	return rows
}

func TestTheProofAgreesWithCountingByHand(t *testing.T) {
	tables := [][]cell{{{1, 1}, {2, 1}, {3, 2}}, {{1, 2}, {2, 3}, {3, 0}}, {{1, 4}, {2, 4}, {3, 1}, {4, 3}}, {{1, 3}, {2, 1}, {3, 2}}}
	eachShop(t, func(t *testing.T, s shop) {
		for i, table := range tables {
			var rows []string
			for _, c := range table {
				rows = append(rows, strings.Replace(fmt.Sprintf("%d|%d", c.id, c.ref), "|0", "|NULL", 1))
			}
			s.loadKeyed(fmt.Sprint("t", i), map[bool][]string{true: {"id"}}[i < 3], "id integer; ref integer", rows...)
		}
		random, outcomes := rand.New(rand.NewPCG(7, 7)), map[bool]int{}
		anyColumn := func() string { return []string{"id", "ref"}[random.IntN(2)] }
		for range 40 {
			root := random.IntN(len(tables))
			v := model.View{Name: "v", Sources: []model.Source{{Alias: "s0", Table: fmt.Sprint("t", root)}}}
			joined := joinInGo([][]cell{{}}, 0, tables[root], model.Inner, func([]cell, cell) bool { return true })
			for i, last := 1, 1+random.IntN(3); i <= last; i++ {
				table, parent, ours, theirs := random.IntN(len(tables)), random.IntN(i), anyColumn(), anyColumn()
				join := []model.Join{model.Inner, model.Left, model.Right, model.Full}[random.IntN(4)]
				v.Sources = append(v.Sources, model.Source{Alias: fmt.Sprint("s", i), Table: fmt.Sprint("t", table), Parent: fmt.Sprint("s", parent), Join: join,
					Condition: fmt.Sprintf("s%d.%s = s%d.%s", i, ours, parent, theirs)})
				joined = joinInGo(joined, i, tables[table], join, func(left []cell, right cell) bool {
					return right.column(ours) != 0 && right.column(ours) == left[parent].column(theirs)
				})
			}
			summed, grouped := random.IntN(len(v.Sources)), random.IntN(len(v.Sources))
			v.Columns = []model.Column{{Name: "g", Expr: fmt.Sprintf("s%d.ref", grouped)}, {Name: "x", Expr: fmt.Sprintf("s%d.id", summed), Aggregate: model.Sum}}
			seen, twice, want := map[[2]int]bool{}, false, 0
			for _, row := range joined {
				at := [2]int{row[grouped].ref, row[summed].id}
				twice, seen[at], want = twice || seen[at] && row[summed].id != 0, true, want+row[summed].id
			}
			outcomes[twice]++

			sample, err := s.models.Sample(t.Context(), s.Member, "", v, 0)
			if twice {
				require.ErrorIs(t, err, catalog.ErrConflict, "%+v", v)
				require.ErrorContains(t, err, " join of ", "%+v", v)
				continue
			}
			require.NoError(t, err, "%+v", v)
			for _, row := range sample.Rows {
				if !row[1].IsNull() {
					want -= int(row[1].Int())
				}
			}
			require.Zero(t, want, "%+v", v)
		}
		assert.Greater(t, min(outcomes[true], outcomes[false]), 7)
	})
}

func TestABadKeyNeverBecomesCurrent(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.LoadText("t", "id integer", "1", "2")
		m := s.model(`name: m, sources: [{table: t}], columns: [{name: id, key: true}]`)
		s.made(m)
		s.LoadText("t", "id integer", "1", "1", "2")
		assert.Equal(t, "the key (id) must be unique and never NULL, but has 1 on 2 rows. Several rows of t have the same key", s.failed(m))
		s.LoadText("t", "id integer", "1", "NULL")
		assert.Equal(t, "the key (id) must be unique and never NULL, but has NULL on 1 row", s.failed(m))
		assert.Equal(t, []string{"1", "2"}, s.rows("m"))

		s.loadOrders()
		const byLines = "Rows were multiplied by the left join of lines as l to orders as o (l.order_id = o.id)"
		assert.Equal(t, "the key (id) must be unique and never NULL, but has 1 on 2 rows. "+byLines,
			s.failed(s.model(`name: m, `+ordersWithLines+`columns: [{name: id, expr: o.id, key: true, visible: false}, {name: amount}]`)))

		s.LoadText("payments", "order_id integer; paid integer", "1|25", "1|25")
		why := s.failed(s.model(`name: m, columns: [{name: id, expr: o.id, key: true}, {name: kind}, {name: paid, aggregate: max}], sources: [{alias: o, table: orders},
			{alias: p, table: payments, parent: o, join: left, condition: p.order_id = o.id}, {alias: l, table: lines, parent: o, join: left, condition: l.order_id = o.id}]`))
		assert.True(t, strings.HasSuffix(why, byLines), "grouping merges the payments: %s", why)
	})
}
