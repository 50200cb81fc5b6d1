package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
)

func TestRollupsBindToAPublishedActiveModel(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		m := s.model(wholeOrders + `grain: one row per order`)
		r := s.rollup(`name: r, model: m, dimensions: [{name: status}], measures: [{name: amount, aggregate: sum}]`)
		s.save(m)
		assert.Contains(t, s.refused(r)["model"], "is not published")
		m.Published, m.Active = true, new(false)
		s.save(m)
		assert.Contains(t, s.refused(r)["model"], "is disabled")
		m.Active = nil
		s.save(m)

		assert.Equal(t, []string{"NULL|20.00", "paid|100.00"}, s.made(r), "NULL is a group")
		preview, err := s.models.Preview(t.Context(), s.Member, "", r)
		require.NoError(t, err)
		assert.Equal(t, "one row per order", preview.Grain)
		assert.Equal(t, []string{"status"}, preview.Key)
		assert.Empty(t, preview.Warnings)
		faults := s.refused(s.rollup(`name: x, model: m, dimensions: [{name: customer}, {name: id, aggregate: max}], measures: [{name: amount}]`))
		assert.Contains(t, faults["dimensions[0].expr"], "there is no column customer")
		assert.Contains(t, faults["dimensions[1]"], "cannot aggregate")
		assert.Contains(t, faults["measures[0].aggregate"], "needs an aggregate")

		m.Published, r.Filters = false, []string{"id > 1"}
		s.save(m)
		assert.Equal(t, []string{"NULL|20.00", "paid|50.00"}, s.made(r), "what is bound stays bound")
		r.Name = "late"
		assert.Contains(t, s.refused(r)["model"], "is not published")
		r.Model, r.Table = "", "m"
		assert.Contains(t, s.refused(r)["table"], "is not published")
		r.Model, r.Table = "orders", ""
		assert.Contains(t, s.refused(r)["model"], "orders is not a model")
		r.Model, r.Table = "", "orders"
		assert.Equal(t, []string{"orders is not a model, so the rollup has no contract: nothing states its grain, or proves it"}, s.save(r).Warnings)
	})
}

func TestAModelNeverReadsARollup(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.loadOrders()
	over := func(table string) string { return `, sources: [{table: ` + table + `}], columns: [{name: id}]` }
	s.save(s.rollup(`name: r, table: orders, dimensions: [{name: id}]`), s.derived(`name: on_r, sql: SELECT id FROM r`), s.view(`name: on_on_r`+over("on_r")),
		s.derived(`name: d, sql: SELECT id FROM orders`), s.view(`name: v`+over("d")), s.model(`name: m`+over("v")))
	for _, table := range []string{"r", "on_r", "on_on_r"} {
		assert.Contains(t, s.refused(s.model(`name: m` + over(table)))["sources"], "would read the rollup r", table)
	}
	const through = "through this table the model m would read the rollup r"
	assert.Contains(t, s.refused(s.view(`name: v` + over("on_r")))["sources"], through)
	assert.Contains(t, s.refused(s.derived(`name: d, sql: SELECT id FROM r`))["sql"], through)

	got, err := model.Get[model.Derived](t.Context(), s.models, s.Member, named("d"))
	require.NoError(t, err)
	want := model.Derived{Name: "d", SQL: "SELECT id FROM orders", Dialect: "duckdb", Revision: 1, TableID: got.Table.ID}
	assert.Equal(t, &want, got.Definition)
}
