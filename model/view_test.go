package model_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func TestViewsAreReadAsSavedAndFeedOtherTables(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		v := s.view(`name: v, ` + ordersWithLines + `order: [{column: Quantity, descending: true}],
			columns: [{name: id, expr: o.id}, {name: quantity}, {name: big, expr: o.amount > 30}, {name: kind, visible: false}]`)
		table := s.save(v).Table
		assert.False(t, table.Stored)
		want := []string{"2|4|true", "1|3|true", "1|2|true", "3|NULL|false"}
		assert.Equal(t, want, s.QueryText("SELECT * FROM v"))
		page, err := s.Rows(t.Context(), s.Member, named("v"), 0, catalog.Paging{Limit: 3})
		require.NoError(t, err)
		assert.Equal(t, want[:3], catalogtest.Text(t, warehouse.FromRows(page.Columns, page.Items...)))

		m := s.model(`name: m, columns: [{name: total, expr: w.total * o.id}], sources: [{table: w}, {alias: o, table: orders, parent: w, join: inner, condition: o.id = w.id}]`)
		assert.Equal(t, []string{"5", "8"}, s.made(s.view(`name: w, sources: [{table: v}], filters: [big], columns: [{name: id, key: true}, {name: total, expr: quantity, aggregate: sum}]`), m))
		v.Filters = []string{"l.kind = 'cake'"}
		assert.Equal(t, 2, s.save(v).Table.Revision)
		assert.Equal(t, []string{"3"}, s.made(m), "a view's new revision moves what reads it")

		v.Order = []warehouse.Sort{{Column: "kind"}}
		assert.Contains(t, s.refused(v)["order[0].column"], `there is no column "kind"`)
	})
}

func TestAViewWithAWrongTotalOrKeyCannotBeRead(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.save(s.view(`name: total, `+ordersWithLines+`columns: [{name: amount, aggregate: sum}]`),
			s.view(`name: keyed, `+ordersWithLines+`columns: [{name: id, expr: o.id, key: true}]`),
			s.view(`name: above, sources: [{table: total}], columns: [{name: amount}]`),
			s.model(`name: m, sources: [{table: total}], columns: [{name: amount}]`))
		for table, why := range map[string]string{"total": "join of lines", "keyed": "has 1 on 2 rows", "above": "a view that this reads through"} {
			_, err := s.Read(t.Context(), s.Member, named(table), 0)
			require.ErrorIs(t, err, catalog.ErrConflict)
			assert.ErrorContains(t, err, why)
		}
		_, err := s.build("m")
		assert.ErrorContains(t, err, "the view total cannot be read: amount would count")
	})
}

func TestViewsThatExpandTooFarAreRefused(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.LoadText("a0", "id integer", "1")
	s.LoadText("b0", "id integer", "2")
	var views []model.Definition
	for i := range 16 {
		views = append(views, s.view(fmt.Sprintf(`name: %c%d, sources: [{table: a%d, stack: [b%[3]d]}], columns: [{name: id}]`, "ab"[i%2], i/2+1, i/2)))
	}
	s.save(views...)
	assert.Equal(t, []string{"8"}, s.QueryText("SELECT count(*) FROM a3"))
	_, err := s.Read(t.Context(), s.Member, named("a8"), 0)
	require.ErrorIs(t, err, catalog.ErrTooLarge)
}

func TestAReadersExpressionNeverSeesARowThatAViewLeavesOut(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.LoadText("notes", "id integer; text string", "1|5", "2|secret")
		s.LoadText("shown", "id integer", "1", "3", "4", "5")
		s.save(s.view(`name: filtered, sources: [{table: notes}], columns: [{name: text}], filters: ["lower(text) NOT LIKE '%cre%'"]`),
			s.view(`name: joined, columns: [{name: text}],
				sources: [{table: notes}, {table: shown, parent: notes, join: inner, condition: shown.id + 0 = notes.id + 0}]`))
		for _, view := range []string{"filtered", "joined"} {
			require.Equal(t, []string{"5"}, s.QueryText("SELECT text FROM "+view+" WHERE CAST(text AS integer) = 5"))
			require.Equal(t, []string{"5"}, s.made(s.model(
				"name: of_"+view+", sources: [{table: "+view+"}], columns: [{name: text}], filters: ['text::integer = 5']")))
		}
	})
}
