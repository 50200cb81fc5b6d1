package unittest_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model/unittest"
)

const shop = `
files:
  - {name: orders, path: orders.csv, key: [id]}
  - {name: lines, path: lines.csv, key: [id]}
managed:
  - name: rates
    writers: ["${UNSET_GROUP}"]
    columns: [{name: town, type: enum, values: [Hull], key: true}, {name: rate, type: decimal, scale: 2}]
connections:
  - {name: crm, kind: postgres, url: "${UNSET_URL}", expose: [{table: "${UNSET_SCHEMA}.visits", types: {fee: "decimal(38,3)"}}, {table: "*"}]}
models:
  - name: sales
    published: true
    sources:
      - {alias: l, table: lines}
      - {alias: o, table: orders, parent: l, join: inner, condition: o.id = l.order_id}
    columns:
      - {name: line_id, expr: l.id, key: true}
      - {name: order_id, expr: o.id}
      - {name: town, expr: o.town}
      - {name: amount, expr: l.price * l.quantity}
      - {name: fee, expr: o.delivery_fee, visible: false}
    measures: [{name: revenue, expr: amount, aggregate: sum}, {name: fees, expr: fee, aggregate: sum}]
    checks: [{kind: row_count, min: 1000}, {kind: reference, columns: [town], table: rates}]
  - name: paid_visits
    sources: [{alias: v, table: visits}, {alias: p, table: people, parent: v, join: left, condition: p.id = v.person}]
    columns: [{name: name, expr: upper(p.name)}, {name: due, expr: "v.fee - coalesce(v.discount * v.units, 0)"}, {name: year, expr: year(v.day)}]
    filters: [v.status = 'paid']
rollups:
  - {name: by_town, model: sales, dimensions: [{name: town}], measures: [{name: revenue}, {name: fees}]}
views:
  - {name: towns, sources: [{table: sales}], columns: [{name: town}, {name: third, expr: amount / 3}]}
  - {name: taxed, sources: [{table: rates}], columns: [{name: rate}]}
derived:
  - {name: copied, sql: SELECT * FROM notes}
  - {name: joined, sql: "SELECT a.x * a.y AS product, z FROM a JOIN b USING (id) WHERE b.kind = 'big'"}
`

func read(t *testing.T, tests string) apply.Project {
	t.Helper()
	project, err := apply.Reader{}.FS(fstest.MapFS{
		"shop.yaml":  {Data: []byte(shop)},
		"best.sql":   {Data: []byte("SELECT town FROM by_town ORDER BY revenue DESC LIMIT 1")},
		"orders.csv": {Data: []byte("id,town,Delivery Fee\n1,Leeds,5.00\n")},
		"lines.csv":  {Data: []byte("id,order_id,price,quantity\n1,1,10.00,1\n")},
		"tests.yaml": {Data: []byte("tests:\n" + tests)},
	}, "shop")
	require.NoError(t, err)
	return project
}

// run runs one test, which is written without its name.
func run(t *testing.T, test string) unittest.Result {
	t.Helper()
	results, err := unittest.Run(t.Context(), read(t, "  - {name: it, "+test+"}"), catalogtest.Scratch)
	require.NoError(t, err)
	require.Len(t, results, 1)
	return results[0]
}

func TestTestsThatPass(t *testing.T) {
	catalogtest.RunProjectTests(t, read(t, `
  - name: a line with no order is left out, and checks do not run
    table: sales
    given:
      orders: &orders [{id: 1, town: Hull, Delivery Fee: 3}]
      lines: [{id: 1, order_id: 1, price: 1.5, quantity: 2}, {id: 2, order_id: 9}]
    expect: [{line_id: 1, town: Hull, amount: 3.00}]
  - name: decimals are exact, and widen as an import would
    table: sales
    given: {orders: *orders, lines: [{id: 1, order_id: 1, price: 12345678901234567.001, quantity: 1}]}
    expect: [{amount: 12345678901234567.001}]
  - name: a column that is left out is NULL
    table: sales
    given: {orders: [{id: 1}], lines: [{id: 1, order_id: 1}]}
    expect: [{town: null, amount: ~}]
  - {name: no rows, table: by_town, given: {orders: [], lines: []}, expect: []}
  - name: from far upstream
    table: best
    given: {orders: *orders, lines: [{id: 1, order_id: 1, price: 1, quantity: 1}]}
    expect: [{town: Hull}]
  - name: a given model keeps its measures, and counts each order once
    table: by_town
    given:
      sales: [{order_id: 1, town: Hull, amount: 1, fee: 3}, {order_id: 1, town: Hull, amount: 2, fee: 3}, {order_id: 2, town: Hull, fee: 3}]
    expect: [{town: Hull, revenue: 3, fees: 6}]
  - name: without the order's key each row counts
    table: by_town
    given: {sales: [{fee: 3}, {fee: 3}]}
    expect: [{town: null, fees: 6}]
  - {name: a given rollup, table: best, given: {by_town: [{town: A, revenue: 1}, {town: B, revenue: 2}]}, expect: [{town: B}]}
  - name: any order, duplicates, floats and rows that compare different columns
    table: towns
    given: {sales: [{town: A, amount: 1}, {town: A, amount: 3}, {town: B}, {town: B}]}
    expect: [{town: B}, {town: A}, {town: A, third: 0.33333333333333}, {town: B}]
  - {name: a declared table, table: taxed, given: {rates: [{rate: 0.2}]}, expect: [{rate: 0.20}]}
  - name: an exposed table, with columns that nothing lists
    table: paid_visits
    given: {visits: [{person: 1, fee: 2, status: paid}, {person: 1, fee: 9, status: open}], people: []}
    expect: [{name: null, due: 2.000, year: null}]
  - {name: SQL over columns that nothing lists, table: joined, given: {a: [], b: []}, expect: []}
  - name: types from values
    table: copied
    given: {notes: [{code: 007, text: "12", day: 2026-01-02, flag: True, word: "null", empty: ""}]}
    expect: [{code: "007", text: "12", day: 2026-01-02, flag: true, word: "null", empty: ""}]
  - name: stated types
    table: copied
    types: {notes: {n: "decimal(38,2)", other: date}}
    given: {notes: [{n: "1.5"}]}
    expect: [{n: 1.50, other: null}]
`))
}

func TestAFailureShowsTheRowsThatDiffer(t *testing.T) {
	result := run(t, `table: towns, given: {sales: [{town: A, amount: 3}, {town: A, amount: 3}, {town: "B, C"}, {town: "null", amount: 1}]},
      expect: [{town: A, third: 1}, {town: null}, {town: "B, C", third: 0}, {town: "null", third: 0.333}]`)
	assert.False(t, result.Passed)
	assert.Equal(t, strings.Join([]string{
		`missing:    {town: null}`,
		`missing:    {town: "B, C", third: 0}`,
		`missing:    {town: "null", third: 0.333}`,
		`unexpected: {town: "B, C", third: null}`,
		`unexpected: {town: "null", third: 0.3333333333333333}`,
		`unexpected: {town: A, third: 1}`,
	}, "\n"), result.Details())

	result = run(t, `table: taxed, given: {rates: [{rate: 0.20}]}, expect: [{rate: 0.201}]`)
	assert.Equal(t, "missing:    {rate: 0.201}\nunexpected: {rate: 0.20}", result.Details())
	assert.Equal(t, []string{"{rate: 1.00}"}, run(t, `table: taxed, given: {rates: [{rate: 1}]}, expect: []`).Unexpected)
}

func TestAMistakeNeverPasses(t *testing.T) {
	cases := [][2]string{
		{`table: salse, expect: []`, `tests[0].table: the project has no model, rollup, view or derived table "salse"`},
		{`table: orders, expect: []`, `tests[1].table: the project has no model`},
		{`table: taxed, given: {rates: []}`, `expect: is needed`},
		{`table: taxed, expect: []`, `taxed comes from rates: give rows`},
		{`table: taxed, given: {rates: [], rtaes: []}, expect: []`, `given.rtaes: taxed does not read this table`},
		{`table: towns, given: {sales: [], orders: []}, expect: []`, `given.orders: towns does not read this table`},
		{`table: taxed, given: {rates: [{rat: 1}]}, expect: [{rate: null}]`, `shop/tests.yaml:8: tests[6].given.rates[0].rat`},
		{`table: towns, given: {sales: [{place: A}]}, expect: [{town: null}]`, `given.sales[0].place`},
		{`table: taxed, given: {rates: [{rate: 1}]}, expect: [{rat: 1}]`, `expect[0].rat`},
		{`table: taxed, given: {rates: [{rate: 0.001}]}, expect: []`, `given.rates[0].rate`},
		{`table: taxed, given: {rates: []}, types: {other: {a: date}}, expect: []`, `types.other`},
		{`table: paid_visits, given: {visits: [{statsu: paid}], people: []}, expect: []`, `given.visits[0].statsu: nothing reads this column`},
		{`table: paid_visits, given: {visits: [{status: 1}], people: []}, expect: []`, `shop/shop.yaml:28: models[1].filters[0]`},
		{`table: sales, given: {orders: [{id: 1}, {id: 1}], lines: [{id: 1, order_id: 1}]}, expect: []`, `line_id`},
		{`table: taxed, given: {rates: [{rate: 1}]}, expect: [{}]`, `expect[0]: an empty row`},
	}
	var tests string
	for _, c := range cases {
		tests += "  - {name: it, " + c[0] + "}\n"
	}
	results, err := unittest.Run(t.Context(), read(t, tests), catalogtest.Scratch)
	require.NoError(t, err)
	for i, c := range cases {
		assert.False(t, results[i].Passed, c[0])
		assert.Contains(t, results[i].Error, c[1], c[0])
	}

	_, err = unittest.Run(t.Context(), read(t, "  - {name: it, table: taxed, expected: []}"), catalogtest.Scratch)
	require.ErrorContains(t, err, "expected: unknown field")
}

func TestAProjectWithNoTestsOpensNothing(t *testing.T) {
	results, err := unittest.Run(t.Context(), read(t, ""), func(context.Context) (catalog.Config, error) {
		return catalog.Config{}, errors.New("opened")
	})
	require.NoError(t, err)
	assert.Empty(t, results)
}
