package model_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
)

const wholeOrders = `name: m, sources: [{table: orders}], columns: [{name: id}, {name: customer, visible: false}, {name: amount}, {name: status}], `

func TestChecksBlockOrWarn(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.LoadText("customers", "id decimal(38,1)", "7.0", "7.0", "NULL")
		s.made(s.model(wholeOrders + `checks: [{kind: not_null, columns: [id, amount]}, {kind: unique, columns: [customer, status]},
			{kind: accepted_values, columns: [status], values: ["it's", paid]}, {kind: reference, columns: [status], table: orders},
			{kind: reference, columns: [id], table: m}, {kind: condition, condition: status = 'paid'}, {kind: row_count, min: 3, max: 3}]`))

		m := s.model(wholeOrders + `filters: [id > 0], checks: [{kind: not_null, columns: [id, status]}, {kind: unique, columns: [customer]},
			{kind: accepted_values, columns: [amount], values: ["20"]}, {kind: reference, columns: [customer], table: customers, references: [id]},
			{kind: reference, columns: [customer], table: m, references: [id]}, {kind: condition, condition: amount < 25 * m.id},
			{kind: row_count, min: 4}, {kind: row_count, max: 2}]`)
		want := []string{
			"checks[0]: (id, status) must not be NULL, and fails on 1 of 3 rows: (id, status) has (3, NULL) on 1 row",
			"checks[1]: customer must be unique, and fails on 2 of 3 rows: customer has 7 on 2 rows",
			"checks[2]: amount must be an accepted value, and fails on 2 of 3 rows: amount has 50.00 on 2 rows",
			"checks[3]: customer must match id of customers, and fails on 1 of 3 rows: customer has 9 on 1 row",
			"checks[4]: customer must match id of m, and fails on 3 of 3 rows: customer has 7 on 2 rows; 9 on 1 row",
			"checks[5]: amount < 25 * m.id must hold, and fails on 2 of 3 rows: (amount, id) has (50.00, 1) on 1 row; (50.00, 2) on 1 row",
			"checks[6]: the row count must be at least 4, and is 3",
			"checks[7]: the row count must be at most 2, and is 3",
		}
		assert.Equal(t, want, strings.Split(s.failed(m), "\n"))
		for i := range m.Checks {
			m.Checks[i].Warn = true
		}
		s.save(m)
		run, err := s.build("m")
		require.NoError(t, err)
		assert.Equal(t, want, run.Warnings)
	})
}

func TestEveryBuiltKindIsCheckedAgainWhenItsReferenceChanges(t *testing.T) {
	const checks = `checks: [{kind: reference, columns: [customer], table: customers, references: [id]}]`
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.LoadText("customers", "id integer", "7", "9")
		definitions := []model.Definition{
			s.model(wholeOrders + checks),
			s.rollup(`name: r, table: orders, dimensions: [{name: customer}], ` + checks),
			s.derived(`name: d, sql: SELECT customer FROM orders, ` + checks),
		}
		for _, d := range definitions {
			s.made(d)
		}
		s.LoadText("customers", "id integer", "7")
		for _, d := range definitions {
			assert.Contains(t, s.failed(d), "customer has 9 on 1 row")
		}
	})
}

func TestChecksAreValidated(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.loadOrders()
	faults := s.refused(s.model(wholeOrders + `checks: [{kind: tidy}, {kind: unique}, {kind: accepted_values, columns: [id], values: ["1", x]},
		{kind: reference, columns: [id], table: lines, references: [kind]}, {kind: reference, columns: [id], table: missing},
		{kind: condition, condition: amount}, {kind: row_count, min: 2, max: 1}, {kind: not_null, columns: [id], min: 1}, {kind: row_count}]`))
	assert.Equal(t, []string{"checks[0].kind", "checks[1].columns", "checks[2].values[1]", "checks[3].references", "checks[4].table",
		"checks[5].condition", "checks[6].max", "checks[7].min", "checks[8].min"}, slices.Sorted(maps.Keys(faults)))
}
