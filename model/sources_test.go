package model_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func TestLiveSourcesAreAskedForNoMoreThanIsNeeded(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		f := s.openFeed()
		s.save(feedTable{Name: "customers", Columns: "note string; id integer; credit integer; town string", Rows: []string{"x|7|5|Ely", "y|8|9|Rye"}})
		joined := func(join, filters string) model.Model {
			return s.model(`name: m, columns: [{name: id, expr: o.id}, {name: credit}], filters: [` + filters + `],
				sources: [{alias: o, table: orders}, {alias: c, table: customers, parent: o, join: ` + join + `, condition: c.id = o.customer AND c.town = 'Ely'}]`)
		}
		assert.Equal(t, []string{"1|5", "3|5"}, s.made(joined("left", "3 < c.credit, c.id = 7 OR o.id = 1, o.id < 9")))
		assert.Equal(t, origin.Use{Columns: []string{"id", "credit", "town"}, Filters: []warehouse.Filter{{Column: "credit", Op: ">", Value: "3"}, {Column: "town", Op: "=", Value: "Ely"}}}, f.asked["customers"])

		assert.Equal(t, []string{"1|5", "3|5", "NULL|9"}, s.made(joined("right", "")))
		assert.Empty(t, f.asked["customers"].Filters, "a right join keeps the rows that its condition rejects")

		assert.Equal(t, []string{"2"}, s.made(s.model(`name: n, sources: [{table: customers}], columns: [{name: n, aggregate: count}]`)))
		assert.Len(t, f.asked["customers"].Columns, 1)
	})
}

func TestASourceStacksLiveRowsOnStoredOnes(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.openFeed()
		s.save(feedTable{Name: "recent", Columns: "amount decimal(38,3); status integer; id integer", Rows: []string{"0.125|0|4", "50.000|0|1"}})
		const stack = `name: m, sources: [{alias: o, table: orders, stack: [recent]}`
		assert.Equal(t, []string{"1|100.000", "2|50.000", "3|20.000", "4|0.125"}, s.made(s.model(stack+`], columns: [{name: id}, {name: amount, aggregate: sum}]`)))
		assert.Equal(t, []string{"5"}, s.made(s.model(stack+`], columns: [{name: n, aggregate: count}]`)))
		assert.Equal(t, []string{"4"}, s.made(s.model(stack+`, {table: lines, parent: o, join: left, condition: lines.id < o.id + 8}], columns: [{name: n, expr: o.id, aggregate: count_distinct}]`)))
		assert.Equal(t, "status is integer in recent, and string in orders: stack a view that casts it", s.refused(s.model(stack + `], columns: [{name: status}]`))["sources[0].stack[0]"])
	})
}

func TestNamesThatAreAlikeStayApart(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.LoadText("a", "a integer; b integer; n integer", "1|2|10", "2|3|20")
		s.LoadText("b", "a integer; b integer; n decimal(38,1)", "2|1|0.5")
		for sources, want := range map[string]string{
			`{alias: b, table: a}, {alias: a, table: b, parent: b, join: inner, condition: a.b = b.a}`:             "2|10",
			`{alias: b, table: a}, {table: a, parent: b, join: inner, condition: a.a = b.b}`:                       "2|10",
			`{alias: b, table: a, stack: [b]}, {alias: a, table: b, parent: b, join: inner, condition: a.a = b.a}`: "2|20.5",
		} {
			text := `columns: [{name: a, expr: a.a, key: true}, {name: b, expr: b.n, aggregate: sum}], sources: [` + sources + `], `
			assert.Equal(t, []string{want}, s.made(s.model(text+`name: m, checks: [{kind: reference, columns: [a], table: a}]`)), sources)
			s.save(s.view(text + `name: v`))
			assert.Equal(t, []string{want}, s.QueryText("WITH a AS (SELECT 1), b AS (SELECT * FROM v) SELECT * FROM b"), sources)
		}
	})
}

func TestJoinsAreSuggestedFromForeignKeys(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.openFeed()
	to := func(column, table string) warehouse.ForeignKey {
		return warehouse.ForeignKey{Columns: []string{column}, Table: table, References: []string{"id"}}
	}
	s.save(feedTable{Name: "people", Columns: "id integer", Rows: []string{"1", "2"}},
		feedTable{Name: "parcels", Columns: "id integer; from integer; recipient integer", Rows: []string{"5|1|2"}, ForeignKeys: []warehouse.ForeignKey{to("from", "people"), to("recipient", "people")}},
		feedTable{Name: "scans", Columns: "parcel integer", Rows: []string{"5"}, ForeignKeys: []warehouse.ForeignKey{to("parcel", "parcels")}},
		feedTable{Name: "secrets", Columns: "parcel integer", Private: true, ForeignKeys: []warehouse.ForeignKey{to("parcel", "parcels")}})
	m := s.model(`name: m, sources: [{alias: p, table: parcels}], columns: [{name: a, expr: people.id}, {name: b, expr: people_2.id}, {name: parcel}]`)
	suggestions, err := s.models.SuggestJoins(t.Context(), s.Colleague, "", m.Sources)
	require.NoError(t, err)
	require.Equal(t, []model.Suggestion{
		{Source: model.Source{Alias: "people", Table: "people", Parent: "p", Join: model.Left, Condition: `people.id = p."from"`}},
		{Source: model.Source{Alias: "people_2", Table: "people", Parent: "p", Join: model.Left, Condition: "people_2.id = p.recipient"}},
		{Source: model.Source{Alias: "scans", Table: "scans", Parent: "p", Join: model.Left, Condition: "scans.parcel = p.id"}, Many: true},
	}, suggestions)

	again, err := s.models.SuggestJoins(t.Context(), s.Colleague, "", append(m.Sources, suggestions[2].Source))
	require.NoError(t, err)
	assert.Equal(t, suggestions[:2], again, "a join is not offered again, from either end")
	for _, suggestion := range suggestions {
		m.Sources = append(m.Sources, suggestion.Source)
	}
	assert.Equal(t, []string{"1|2|5"}, s.made(m))
}

func TestStackedTablesDoNotShareARow(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadKeyed("recent", []string{"id"}, "id integer; fee integer", "2|6", "3|3")
		s.LoadText("archive", "id integer; fee integer", "1|5", "2|5")
		const fees = `columns: [{name: fee, aggregate: sum}], sources: [{table: archive, stack: [recent]`
		assert.Equal(t, "archive and recent both have a row whose key (id) is 2, so their stack would count it twice: leave it out of one, "+
			"or if each table numbers its own rows give the source own_keys: true", s.failed(s.model("name: m, "+fees+"}]")))
		assert.Equal(t, []string{"19"}, s.made(s.model("name: m, "+fees+", own_keys: true}]")))
		assert.Equal(t, []string{"13"}, s.made(s.model("name: m, "+fees+"}], filters: [fee <> 6]")))

		s.openFeed()
		s.save(feedTable{Name: "live", Columns: "id integer; fee integer", Key: []string{"id"}, Rows: []string{"1|5"}})
		_, err := s.models.Sample(t.Context(), s.Member, "", s.view("name: v, "+strings.Replace(fees, "recent", "live", 1)+"}]"), 0)
		assert.ErrorContains(t, err, "archive and live both have a row whose key (id) is 1")
	})
}
