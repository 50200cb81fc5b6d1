package model_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
)

const (
	orderColumns = "id integer; town string; fee integer"
	lineColumns  = "id integer; order_id integer; quantity integer"
)

func (s shop) merge(table, columns string, rows ...string) {
	s.t.Helper()
	opts := catalog.LoadOptions{Key: []string{"id"}, Mode: catalog.LoadMerge}
	_, err := s.Load(s.t.Context(), s.Member, named(table), catalogtest.Rows(s.t, columns, rows...), opts)
	require.NoError(s.t, err)
}

// openOrders gives some orders with a fee of 1, each in a town of its own and with one line.
func (s shop) openOrders(count int) {
	var orders, lines []string
	for id := range count {
		orders, lines = append(orders, fmt.Sprintf("%d|t%02[1]d|1", id)), append(lines, fmt.Sprintf("%d|%[1]d|1", id))
	}
	s.merge("orders", orderColumns, orders...)
	s.merge("lines", lineColumns, lines...)
}

// how builds a table, and says how that was done.
func (s shop) how(table string, force bool) string {
	s.t.Helper()
	runs, err := runner.New(s.Catalog, runner.Config{}).Build(s.t.Context(), s.Member, runner.Request{Tables: []string{table}, Force: force})
	require.NoError(s.t, err)
	if run := runs[len(runs)-1]; !run.Incremental {
		return run.WholeBecause
	}
	return "incremental"
}

const joinedSources = `sources: [{alias: l, table: lines}, {alias: o, table: orders, parent: l, join: inner, condition: o.id = l.order_id}]`

func TestARunSaysWhetherItWasIncrementalAndWhyNot(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.openOrders(200)
		s.save(s.model(`name: sales, published: true, `+joinedSources+`, columns: [{name: id, expr: l.id, key: true}, {name: town}, {name: quantity}]`),
			s.rollup(`name: total, model: sales, measures: [{name: sold, expr: sum(quantity)}]`))
		require.Empty(t, s.how("total", false))

		for quantity := range 12 {
			s.merge("lines", lineColumns, fmt.Sprint("200|3|", 16-quantity))
		}
		_, err := s.Sweep(t.Context(), s.Admin) // It spares the version that sales was built from.
		require.NoError(t, err)
		require.Equal(t, "incremental", s.how("sales", false))
		require.Equal(t, "incremental", s.how("total", false))
		s.merge("lines", lineColumns, "200|3|7")
		require.Equal(t, "the changes touch most of its groups", s.how("total", false))
		require.Equal(t, []string{"207"}, s.rows("total"))
		require.Equal(t, "it was forced", s.how("sales", true))

		// The restored rows are not those of the inputs that the table is now said to have read.
		_, err = s.RestoreVersion(t.Context(), s.Member, named("sales"), 1, catalog.SaveOptions{})
		require.NoError(t, err)
		s.merge("orders", orderColumns, "0|elsewhere|1")
		require.Equal(t, "its current version was restored or erased, or is from before an upgrade", s.how("sales", false))
		require.Len(t, s.rows("sales"), 201)
	})
}

func TestAChangeThatFailsAProofFailsAsAWholeBuildDoes(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.openOrders(20)
		problems := map[string]string{
			`columns: [{name: id, expr: o.id, key: true}]`:                                                            "must be unique and never NULL, but has 3 on 2 rows",
			`columns: [{name: town}, {name: fees, expr: sum(o.fee)}]`:                                                 "fees would count a row of orders as o 2 times",
			`columns: [{name: quantity}], checks: [{kind: condition, condition: quantity > 0}]`:                       "fails on 1 of 21 rows",
			`columns: [{name: id, expr: o.id, visible: false}, {name: fee}], checks: [{kind: unique, columns: [id]}]`: "id must be unique",
			`columns: [{name: town}], checks: [{kind: row_count, max: 20}]`:                                           "at most 20, and is 21",
		}
		names := map[string]string{}
		for definition := range problems {
			names[definition] = fmt.Sprint("m", len(names))
			require.Len(t, s.made(s.model("name: "+names[definition]+", "+joinedSources+", "+definition)), 20)
		}
		s.merge("lines", lineColumns, "20|3|0")
		for definition, problem := range problems {
			_, err := s.build(names[definition])
			require.ErrorContains(t, err, problem)
			require.Len(t, s.rows(names[definition]), 20)
		}
	})
}
