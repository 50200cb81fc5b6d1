package model_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
)

func TestAnUnknownNameGetsItsPlaceAndTheNearestThatTheCallerCanSee(t *testing.T) {
	t.Parallel()
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		_, err := s.Load(t.Context(), s.Admin, named("salaries"), catalogtest.Rows(t, "wage integer", "1"), catalog.LoadOptions{Private: true})
		require.NoError(t, err)
		s.made(s.model(`name: shown, sources: [{table: orders}], columns: [{name: id}, {name: amount, visible: false}]`))
		s.save(s.view(`name: seen, sources: [{table: orders}], columns: [{name: id}, {name: status}]`))
		const joined = " FROM orders AS o JOIN lines l ON l.order_id = o.id"
		for sql, want := range map[string]string{
			"SELECT 'amont', -- amont\n  amont FROM orders":       `sql: there is no column "amont" (line 2, column 3): the nearest is amount, in orders`,
			"SELECT o.id, l.idd" + joined:                         `sql: there is no column "l.idd" (line 1, column 16): the nearest is id, in lines`,
			"SELECT o.kind" + joined:                              `sql: there is no column "o.kind" (line 1, column 10): the nearest is kind, in lines`,
			"SELECT id AS number FROM orders ORDER BY numbr":      `sql: there is no column "numbr" (line 1, column 42): the nearest is number`,
			`SELECT 'é', sum("Stats") FROM seen`:                  `sql: there is no column "Stats" (line 1, column 17): the nearest is status, in seen`,
			"SELECT ordrs.id FROM orders":                         `sql: the query has no table or alias "ordrs" (line 1, column 8): the nearest is orders`,
			"SELECT id FROM orders GROUP BY id HAVING stats > ''": `sql: there is no column "stats" (line 1, column 42): the nearest is status, in orders`,
			"SELECT amont FROM shown":                             `sql: there is no column "amont" (line 1, column 8)`,
			"SELECT wag FROM orders":                              `sql: there is no column "wag" (line 1, column 8)`,
			"SELECT * FROM lines,\n ordrs":                        `there is no table "ordrs" that you can see (line 2, column 2): the nearest is orders`,
			"SELECT * FROM salarie":                               `there is no table "salarie" that you can see (line 1, column 15)`,
			"SELECT * FROM salaries":                              `there is no table "salaries" that you can see (line 1, column 15)`,
		} {
			_, err := s.Query(t.Context(), s.Member, catalog.Query{SQL: sql})
			assert.EqualError(t, err, want)
			_, err = s.DescribeQuery(t.Context(), s.Member, catalog.Query{SQL: sql})
			assert.EqualError(t, err, want)
		}
		_, err = s.Query(t.Context(), s.Admin, catalog.Query{SQL: "SELECT * FROM salarie"})
		require.ErrorIs(t, err, catalog.ErrNotFound)
		require.ErrorContains(t, err, "the nearest is salaries")
		require.Contains(t, s.refused(model.Derived{Name: "d", SQL: "SELECT amont FROM orders"})["sql"], "the nearest is amount")
	})
}

func TestASampleOfOrderedSQLHasItsTopRows(t *testing.T) {
	t.Parallel()
	eachShop(t, func(t *testing.T, s shop) {
		var rows []string
		for i := range 300 {
			rows = append(rows, fmt.Sprint(i, "|", i*7%300))
		}
		s.LoadText("scores", "id integer; score integer", rows...)
		const sql = "SELECT id FROM scores ORDER BY score DESC"
		for _, d := range []model.Derived{
			{Name: "top", SQL: sql},
			{Name: "top", SQL: "SELECT * FROM (" + sql + ") AS ranked"},
			{Name: "top", SQL: sql, Key: []string{"id"}, Checks: []model.Check{{Kind: model.SQL, SQL: "SELECT * FROM top EXCEPT SELECT id FROM scores"}}},
		} {
			sample, err := s.models.Sample(t.Context(), s.Member, "", d, 3)
			require.NoError(t, err)
			assert.Equal(t, "[id] [[257] [214] [171]] true []", fmt.Sprint(sample.Columns.Names(), sample.Rows, sample.Partial, sample.Warnings))
		}
	})
}

func TestValidatingReadsAViewAndRestoringKeepsAModelsState(t *testing.T) {
	t.Parallel()
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		validate := func(column string) error {
			_, err := s.models.Validate(t.Context(), s.Member, "", s.view(`name: v, sources: [{table: orders}], columns: [`+column+`]`))
			return err
		}
		require.NoError(t, validate(`{name: id, key: true}`))
		require.Contains(t, s.faults(validate(`{name: customer, key: true}`))[""], "cannot be read")
		require.ErrorIs(t, validate(`{name: n, expr: "status::integer"}`), catalog.ErrInvalid)

		const sales = `name: sales, sources: [{table: orders}], columns: [{name: amount}], `
		s.made(s.model(sales + `measures: [{name: revenue, expr: amount, aggregate: sum}]`))
		s.save(s.model(sales + `published: true, active: false, measures: [{name: most, expr: amount, aggregate: max}]`))
		choices, err := s.models.Choices(t.Context(), s.Member, "", model.Question{Model: "sales"})
		require.NoError(t, err)
		require.Equal(t, "[amount] [{revenue  decimal(38,2) }]", fmt.Sprint(choices.Columns.Names(), choices.Measures))

		_, err = s.RestoreRevision(t.Context(), s.Member, named("sales"), 1, catalog.SaveOptions{})
		require.NoError(t, err)
		now, err := model.Get[model.Model](t.Context(), s.models, s.Member, named("sales"))
		require.NoError(t, err)
		require.Equal(t, "revenue", now.Definition.Measures[0].Name)
		require.True(t, now.Definition.Published)
		require.False(t, now.Table.Enabled)
	})
}
