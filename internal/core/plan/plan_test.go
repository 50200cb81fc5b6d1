package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func TestPlanReportsAndChangesNothing(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		tables := func() []catalog.Table {
			return must(f.Tables(ctx, f.Member, "", catalog.TableFilter{}, catalog.Paging{}))(t).Items
		}
		history := func() []any {
			return []any{must(f.Runs(ctx, f.Admin, ref(""), catalog.Paging{}))(t), must(f.Audit(ctx, f.Admin, "", catalog.Paging{}))(t)}
		}
		before, runs, names := tables(), history(), enginetest.Objects(t, f.Config.Warehouse, catalog.DefaultSpace)
		f.Clock.Advance(time.Hour)

		p := f.plan(edit(doubled, "{name: town},", "{name: town}, {name: loud, expr: upper(o.town)},"))
		require.Equal(t, catalog.PlanReady, p.State)
		require.Equal(t, []string{
			"by_town changed +0 -0 ~2 revenue:30.00>60.00",
			"large changed +1 -0 ~1 amount:20.00>52.00",
			"large_copy changed +1 -0 ~1 amount:20.00>52.00",
			"sales changed +0 -0 ~3 revenue:30.00>60.00 amount:30.00>60.00",
		}, outline(p))
		sales := p.Tables[0]
		require.Equal(t, "columns[amount].expr", sales.Definition[0].Field)
		require.Equal(t, []catalog.ColumnChange{{Name: "loud", To: warehouse.Type{Kind: warehouse.String}}}, sales.Columns)
		require.Equal(t, "1 4.00 8.00", sales.Samples[0].Key["id"].String()+" "+
			sales.Samples[0].From["amount"].String()+" "+sales.Samples[0].To["amount"].String())
		require.Equal(t, [][]string{{"report"}, {"weekly"}}, [][]string{p.Datasets, p.Consumers})

		require.Equal(t, []string{"60.00|52.00|60.00"}, f.query(p, sums))
		answer := must(f.models.Measure(ctx, f.Member, "", model.Question{Model: "sales", Measures: []string{"revenue"}, Plan: p.ID}))(t)
		require.Equal(t, []string{"60.00"}, catalogtest.Text(t, answer))

		require.Equal(t, []string{"30.00|20.00|30.00"}, f.QueryText(sums))
		require.Equal(t, before, tables())
		require.Equal(t, runs, history())
		require.Equal(t, names, enginetest.Objects(t, f.Config.Warehouse, catalog.DefaultSpace))
	})
}

func TestEqualRowsBuildNothingBelow(t *testing.T) {
	f := embedded(t)
	f.LoadText("other", "n integer", "1")
	stored := f.stored()
	p := f.plan(edit(shop, "expr: o.amount", "expr: (o.amount)"))
	require.Equal(t, []string{"sales changed +0 -0 ~0 revenue:30.00>30.00 amount:30.00>30.00"}, outline(p))
	require.Equal(t, stored, f.stored())
	require.NoError(t, f.promote(p))
	require.Empty(t, f.build())
	require.Empty(t, f.plan(edit(shop, "expr: o.amount", "expr: (o.amount)")).Tables)
}

func TestFailedCheckFailsThePlan(t *testing.T) {
	f := embedded(t)
	p := f.plan(edit(shop, "published: true", "published: true\n    checks: [{kind: unique, columns: [town]}]"))
	require.Equal(t, catalog.PlanFailed, p.State)
	require.Contains(t, tableOf(t, p, "sales").Error, "Hull")
	require.Contains(t, tableOf(t, p, "large_copy").NotCompared, "a table that it reads failed")
	for _, table := range []string{"sales", "large", "large_copy"} {
		_, err := f.queryAs(f.Member, p, "SELECT * FROM "+table)
		require.ErrorContains(t, err, "was not built in this plan")
	}
	require.ErrorIs(t, f.promote(p), catalog.ErrConflict)
}

func TestViewThatCannotBeReadFailsThePlan(t *testing.T) {
	f := embedded(t)
	p := f.planAs(f.Member, model.View{
		Name: "towns", Sources: []model.Source{{Alias: "s", Table: "sales"}}, Columns: []model.Column{{Name: "town", Key: true}},
	})
	require.Equal(t, catalog.PlanFailed, p.State)
	require.Contains(t, tableOf(t, p, "towns").Error, "Hull")
}

func TestRefusedDefinitionsLeaveNoPlan(t *testing.T) {
	f := embedded(t)
	stored := f.stored()
	f.orders += "4,Leeds,1.00\n"
	_, err := f.applier.Plan(t.Context(), f.Member, f.request(edit(shop, "expr: o.amount", "expr: o.nothing")))
	require.ErrorContains(t, err, "shop.yaml:7")
	require.Empty(t, must(f.Plans(t.Context(), f.Member, "", catalog.Paging{}))(t).Items)
	require.Equal(t, stored, f.stored())
}

func TestPlanningAgainReusesWhatIsStillValid(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.orders += "4,Leeds,50.00\n"
		project := doubled + "derived: [{name: fresh, sql: 'SELECT town FROM by_town'}]\n"
		first := f.plan(project)
		require.Empty(t, reused(first))
		stored := f.stored()
		require.ElementsMatch(t, []string{"orders", "sales", "large_copy", "by_town", "fresh"}, reused(f.plan(project)))
		require.Equal(t, stored, f.stored())

		narrower := f.plan(edit(project, "amount >= 10", "amount >= 30"))
		require.ElementsMatch(t, []string{"orders", "sales", "by_town", "fresh"}, reused(narrower))
		require.NoError(t, f.DiscardPlan(t.Context(), f.Member, "", first.ID))
		require.Equal(t, []string{"160.00|140.00|160.00"}, f.query(narrower, sums))

		f.orders += "5,Leeds,1.00\n"
		require.Empty(t, reused(f.plan(project)))
	})
}

func TestPlanHoldsItsVersionsUntilItEnds(t *testing.T) {
	f := embedded(t)
	ctx := t.Context()
	project := edit(doubled, "key: [id]}", "key: [id], retention: 1s}")
	f.apply(edit(shop, "key: [id]}", "key: [id], retention: 1s}"))
	stored, p := f.stored(), f.plan(project)
	f.LoadText("orders", "id integer; town string; amount decimal(38,2)", "9|Ely|1.00")
	f.Clock.Advance(time.Hour)
	require.Zero(t, must(f.Sweep(ctx, f.Admin))(t).Versions)
	require.Equal(t, []string{"30.00"}, f.query(p, "SELECT sum(amount) FROM orders"))

	reading := must(f.Query(ctx, f.Member, catalog.Query{SQL: "SELECT sum(amount) FROM sales", Plan: p.ID}))(t)
	f.Clock.Advance(7 * 24 * time.Hour)
	require.Equal(t, 1, must(f.Sweep(ctx, f.Admin))(t).Versions)
	_, err := f.Plan(ctx, f.Member, "", p.ID)
	require.ErrorIs(t, err, catalog.ErrNotFound)
	require.Equal(t, stored+1, f.stored(), "a read that has begun keeps the rows that it reads")
	require.Equal(t, []string{"60.00"}, catalogtest.Text(t, reading))
	must(f.Sweep(ctx, f.Admin))(t)
	require.Equal(t, stored, f.stored())
}

func TestPlanEndsWithTheRowsThatItCameFrom(t *testing.T) {
	f := embedded(t)
	ctx := t.Context()
	f.LoadText("secrets", "word string", "hush")
	copied := model.Derived{Name: "copied", SQL: "SELECT word FROM secrets"}
	erased, other := f.planAs(f.Member, copied), f.plan(doubled)
	id := must(f.Table(ctx, f.Member, ref("secrets")))(t).ID
	require.NoError(t, enginetest.Parts(f.Catalog).Versions.Erase(ctx, f.Admin, id, 1))
	_, err := f.queryAs(f.Member, erased, "SELECT * FROM copied")
	require.ErrorIs(t, err, catalog.ErrNotFound)

	f.LoadText("secrets", "word string", "hush")
	deleted := f.planAs(f.Member, copied)
	require.NoError(t, f.Delete(ctx, f.Member, ref("secrets")))
	_, err = f.queryAs(f.Member, deleted, "SELECT * FROM copied")
	require.ErrorIs(t, err, catalog.ErrNotFound)
	require.Equal(t, []string{"60.00|52.00|60.00"}, f.query(other, sums))
}

func TestDeletingASpaceDropsItsPlans(t *testing.T) {
	t.Parallel()
	f := open(t, catalogtest.New(t))
	ctx, request := t.Context(), f.request(shop)
	request.Space = must(f.CreateSpace(ctx, f.Admin, "dev"))(t).Name
	p := must(f.applier.Plan(ctx, f.Admin, request))(t)
	require.Equal(t, 4, f.stored())
	_, err := f.Plan(ctx, f.Admin, "", p.ID)
	require.ErrorIs(t, err, catalog.ErrNotFound, "it is in another space")

	require.NoError(t, f.DeleteSpace(ctx, f.Admin, "dev"))
	require.Zero(t, f.stored())
	must(f.CreateSpace(ctx, f.Admin, "dev"))(t)
	require.Empty(t, must(f.Plans(ctx, f.Admin, "dev", catalog.Paging{}))(t).Items)
}

func TestWhatAPlanCannotTryIsSaidAndLeftToABuild(t *testing.T) {
	f := embedded(t)
	f.Member.Admin = true // Only an administrator declares a managed table.
	project := doubled + `managed: [{name: notes, columns: [{name: n, type: integer}]}]
derived: [{name: counted, sql: 'SELECT count(*) AS n FROM notes'}]
`
	p := f.plan(project)
	require.Contains(t, tableOf(t, p, "notes").NotCompared, "cannot try")
	require.Contains(t, tableOf(t, p, "counted").NotCompared, "cannot try")
	require.NoError(t, f.promote(p))
	require.Empty(t, f.apply(project))
	require.Equal(t, []string{"counted"}, f.build())
}

func TestTotalsLeaveOutWhatDoesNotAddUp(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.LoadText("lines", "id integer; order_id integer; units integer; huge integer", "1|1|2|9223372036854775807", "2|1|3|1")
		p := f.planAs(f.Member, model.Model{
			Name: "joined",
			Sources: []model.Source{
				{Alias: "l", Table: "lines"}, {Alias: "o", Table: "orders", Parent: "l", Join: model.Inner, Condition: "o.id = l.order_id"},
			},
			Columns: []model.Column{{Name: "line", Expr: "l.id", Key: true}, {Name: "order_id"}, {Name: "units"}, {Name: "huge"}, {Name: "amount"}},
			Measures: []model.Measure{
				{Name: "ordered", Expr: "amount", Aggregate: model.Sum}, {Name: "vast", Expr: "huge", Aggregate: model.Sum},
			},
		})
		require.Equal(t, []string{"joined added +2 -0 ~0 ordered:>4.00 vast:>9223372036854775808 units:>5 huge:>9223372036854775808"}, outline(p))
	})
}
