package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
)

func TestTotalSaysWhenAJoinComesToRepeatIt(t *testing.T) {
	f := embedded(t)
	f.LoadText("lines", "order_id integer", "1", "1", "2", "3")
	const plain = "SELECT o.id, o.amount FROM orders o"
	must(f.models.Save(t.Context(), f.Member, "", model.Derived{Name: "fees", SQL: plain}, catalog.SaveOptions{}))(t)
	f.build()
	for sql, sum := range map[string]string{plain + " JOIN lines l ON l.order_id = o.id": "34.00", plain + " UNION ALL " + plain: "60.00"} {
		p := f.planAs(f.Member, model.Derived{Name: "fees", SQL: sql})
		total := p.Tables[0].Totals[0]
		require.Equal(t, "30.00>"+sum, text(total.Before)+">"+text(total.After))
		require.Contains(t, total.Note, "now repeats")
	}
}

func TestReportAndListSayWhatHasMovedWithoutThePlan(t *testing.T) {
	f := embedded(t)
	earlier := f.plan(doubled)
	require.False(t, tableOf(t, earlier, "sales").Outdated)
	f.orders += "4,Leeds,100.00\n"
	f.apply(shop)
	p := f.plan(edit(shop, "expr: o.amount", "expr: (o.amount)"))
	for _, table := range []string{"sales", "large", "large_copy", "by_town"} {
		require.True(t, tableOf(t, p, table).Outdated, table)
	}
	conflicts := map[string][]string{}
	for _, listed := range must(f.Plans(t.Context(), f.Member, "", catalog.Paging{}))(t).Items {
		conflicts[listed.ID] = listed.Conflicts
	}
	require.Equal(t, map[string][]string{earlier.ID: {"orders has other rows"}, p.ID: nil}, conflicts)
}

func TestReadersAreTriedWhileAManagedTableKeepsItsColumns(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.Member.Admin, f.Member.Groups = true, []string{"ops"} // Only an administrator declares a managed table.
		project := shop + `managed: [{name: notes, writers: [ops], columns: [{name: n, type: integer}]}]
derived: [{name: copied, sql: 'SELECT * FROM notes'}]
`
		f.apply(project)
		for range 2 {
			must(f.records.Add(t.Context(), f.Member, ref("notes"), managed.Addition{Values: managed.Values{"n": 1}}))(t)
		}
		f.build()

		bounded := edit(project, "type: integer}", "type: integer, min: 0}")
		p := f.plan(edit(bounded, "name: copied,", "name: copied, key: [n],"))
		require.Equal(t, catalog.PlanFailed, p.State)
		require.NotEmpty(t, tableOf(t, p, "copied").Error)

		wider := edit(bounded, "min: 0}", "min: 0}, {name: word, type: string}")
		p = f.plan(wider)
		require.Equal(t, []string{"2|0"}, f.query(p, "SELECT count(n), count(word) FROM copied"))
		require.NoError(t, f.promote(p))
		require.Empty(t, f.apply(wider))
		require.Empty(t, f.build())
		require.Equal(t, []string{"2|0"}, f.QueryText("SELECT count(n), count(word) FROM copied"))
	})
}
