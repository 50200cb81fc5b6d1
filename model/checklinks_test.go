package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
)

func TestSelectChecks(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.LoadText("banned", "id integer", "8")
		const check = `checks: [{kind: sql, sql: "SELECT x.customer AS who FROM m x JOIN banned b ON b.id = x.customer; -- none"}]`
		m := s.model(wholeOrders + check)
		good := s.made(m)

		s.LoadText("banned", "id integer", "7")
		assert.Equal(t, "checks[0]: the SELECT must return no rows, and returns 2: who has 7 on 2 rows", s.failed(m))

		// It sees the new rows, and not those that are current.
		m = s.model(wholeOrders + `filters: [id = 1], checks: [{kind: sql, sql: "SELECT * FROM m"}]`)
		assert.Equal(t, `checks[0]: the SELECT must return no rows, and returns 1: (id, customer, amount, status) has (1, 7, 50.00, "paid") on 1 row`,
			s.failed(m))
		assert.Equal(t, good, s.rows("m"))

		s.save(s.view(`name: v, sources: [{table: banned}], columns: [{name: id}]`))
		const onView = `checks: [{kind: sql, sql: "SELECT customer FROM d WHERE customer IN (SELECT id FROM v)"}]`
		assert.Contains(t, s.failed(s.derived(`name: d, sql: SELECT customer FROM orders, `+onView)), "customer has 7 on 2 rows")
		r := s.rollup(`name: r, table: orders, dimensions: [{name: customer}], checks: [{kind: sql, sql: SELECT customer FROM r, warn: true}]`)
		run, err := s.build(s.save(r).Table.Name)
		require.NoError(t, err)
		assert.Contains(t, run.Warnings[0], "returns 2")
	})
}

func TestSelectChecksAreApprovedWhenSaved(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.loadOrders()
	for _, sql := range []string{"", "DELETE FROM m", "SELECT 1; SELECT 2", "SELECT nothing FROM m", "SELECT * FROM missing",
		"SELECT * FROM read_csv('x.csv')", "SELECT * FROM 'x.csv'", "SELECT * FROM m WHERE id = ?"} {
		m := s.model(wholeOrders + `checks: [{kind: sql}]`)
		m.Checks[0].SQL = sql
		assert.Contains(t, s.refused(m), "checks[0].sql", sql)
	}
}

func TestSelectChecksLeakNothing(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.loadOrders()
	s.LoadText("salaries", "name string", "none")
	_, err := s.Revoke(t.Context(), s.Member, catalog.KindTable, named("salaries"), access.Grant{Space: true})
	require.NoError(t, err)
	m := s.model(wholeOrders + `checks: [{kind: sql, sql: "SELECT name FROM salaries WHERE name <> 'none'"}]`)
	_, err = s.models.Save(t.Context(), s.Colleague, "", m, catalog.SaveOptions{})
	assert.Contains(t, s.faults(err)["checks[0].sql"], `there is no table "salaries" that you can see`)

	s.made(m)
	err = s.Grant(t.Context(), s.Member, catalog.KindTable, named("m"), access.Grant{User: s.Colleague.ID, Level: access.Edit})
	require.NoError(t, err)
	s.LoadText("salaries", "name string", "secret")
	run, _ := s.build("m")
	require.Contains(t, run.Error, "secret")
	seen, err := s.Run(t.Context(), s.Colleague, "", run.ID)
	require.NoError(t, err)
	assert.Contains(t, seen.Error, "withheld")
	_, err = s.models.Build(t.Context(), s.Colleague, named("m"))
	require.ErrorIs(t, err, catalog.ErrForbidden)
}

const (
	checkedOrders = `name: staged, sources: [{table: orders}], columns: [{name: id}, {name: customer}, {name: status}]`
	toCustomers   = `, checks: [{kind: reference, columns: [customer], table: customers, references: [who]}]`
	paidOrders    = `name: paid, sql: "SELECT customer FROM staged WHERE status = 'paid'"`
	payers        = `name: customers, sources: [{table: paid}], columns: [{name: who, expr: customer}, {name: n, aggregate: count}]`
	unmatched     = "checks[0] of staged: customer must match who of customers, and fails on 1 of 3 rows: customer has 5 on 1 row"
)

func (s shop) loadUnpaid(customer string) {
	s.LoadText("orders", "id integer; customer integer; status string", "1|7|paid", "2|9|paid", "3|"+customer+"|open")
}

func TestReferenceDownstreamIsCheckedByThatTablesBuilds(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadUnpaid("7")
		s.save(s.model(checkedOrders+toCustomers), s.derived(paidOrders), s.model(payers))
		_, err := s.build("customers")
		require.NoError(t, err)

		// A new customer is in neither table yet, and that stops nothing.
		s.LoadText("orders", "id integer; customer integer; status string", "1|7|paid", "2|8|paid")
		_, err = s.build("customers")
		require.NoError(t, err)
		assert.Equal(t, []string{"7|1", "8|1"}, s.rows("customers"))

		// The table between them keeps its rows, and the check runs even so.
		s.LoadText("orders", "id integer; customer integer; status string", "1|7|paid", "2|8|paid", "3|5|open")
		run, _ := s.build("customers")
		assert.Equal(t, unmatched, run.Error)

		s.save(s.model(checkedOrders))
		run, err = s.build("customers")
		require.NoError(t, err)
		assert.Len(t, run.Inputs, 1)
	})
}

func TestReferenceDownstreamIsSavedInAnyOrder(t *testing.T) {
	for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}, {1, 2, 0}} {
		s := openShop(t, catalogtest.New(t))
		s.loadUnpaid("5")
		all := []model.Definition{s.model(checkedOrders + toCustomers), s.derived(paidOrders), s.model(payers)}
		for range 2 {
			s.save(all[order[0]], all[order[1]], all[order[2]])
			run, _ := s.build("customers")
			assert.Equal(t, unmatched, run.Error, order)
		}
	}
}

func TestReferenceFollowsTheGraph(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.loadUnpaid("5")
	s.made(s.model(checkedOrders), s.derived(paidOrders), s.model(payers))
	s.save(s.model(checkedOrders + toCustomers))
	run, _ := s.build("customers")
	assert.Equal(t, unmatched, run.Error, "a check that is added to built tables")

	assert.Contains(t, s.refused(s.model(`name: customers, sources: [{table: paid}], columns: [{name: customer}]`))[""], "staged has a check")
	require.ErrorContains(t, s.Delete(t.Context(), s.Member, named("customers")), "a rule of the table staged")

	s.save(s.model(`name: customers, sources: [{table: orders}], columns: [{name: who, expr: customer}], filters: [id < 3]`))
	run, _ = s.build("staged")
	assert.Contains(t, run.Error, "checks[0]: customer must match who of customers", "it is no longer downstream")

	s.save(s.model(payers))
	run, _ = s.build("customers")
	assert.Equal(t, unmatched, run.Error, "it is downstream again")
}

func TestTablesMayReferToOneAnother(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.loadUnpaid("5")
	s.save(s.derived(`name: a, sql: SELECT id FROM orders, checks: [{kind: reference, columns: [id], table: b}]`),
		s.derived(`name: b, sql: SELECT id FROM orders UNION ALL SELECT 4, checks: [{kind: reference, columns: [id], table: a}]`))
	run, _ := s.build("a")
	assert.Contains(t, run.Error, "checks[0] of b: id must match id of a")
}

func TestReferenceDownstreamIsValidated(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.loadUnpaid("7")
	wrong := s.model(checkedOrders + `, checks: [{kind: reference, columns: [status], table: customers, references: [who]}]`)
	_, err := s.models.SaveAll(t.Context(), s.Member, "", []model.Definition{wrong, s.derived(paidOrders), s.model(payers)}, catalog.SaveOptions{})
	require.ErrorContains(t, err, "cannot be compared")

	s.save(s.model(checkedOrders), s.derived(paidOrders), s.view(`name: v, sources: [{table: staged}], columns: [{name: id}]`))
	_, err = s.models.Save(t.Context(), s.Colleague, "", s.model(payers), catalog.SaveOptions{})
	require.NoError(t, err)
	assert.Contains(t, s.refused(wrong)["checks[0].references"], "cannot be compared")
	assert.Contains(t, s.refused(s.model(checkedOrders + toCustomers))["checks[0].table"], "you need edit access")
	assert.Contains(t, s.refused(s.model(checkedOrders + `, checks: [{kind: reference, columns: [id], table: v}]`))["checks[0].table"], "never built")
}
