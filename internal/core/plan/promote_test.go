package plan_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

func (f *fixture) release(label string) {
	f.t.Helper()
	must(f.releases.CreateWith(f.t.Context(), f.Member, ref("report"), release.CreateOptions{Label: label}))(f.t)
}

func (f *fixture) stableSum() []string {
	sales := f.Config.Warehouse.Qualify(warehouse.Name{Schema: catalog.DefaultSpace, Table: "sales"})
	return catalogtest.Text(f.t, must(f.Config.Warehouse.Query(f.t.Context(), warehouse.Query{SQL: "SELECT sum(amount) FROM " + sales}))(f.t))
}

func TestPromoteLeavesTheStoreAsApplyAndBuildWould(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.release("before")
		f.orders = "id,town,total\n1,Hull,4.00\n2,Hull,6.00\n3,York,20.00\n4,Ely,1.00\n"
		project := edit(edit(shop, "expr: o.amount", "expr: o.total * 2"), "amount >= 10", "amount >= 9")
		project = edit(project, "members: [", "members: [fresh, ") + "derived: [{name: fresh, sql: 'SELECT town FROM by_town'}]\n"
		p := f.plan(project)
		require.Equal(t, []string{"datasets/report: it is updated on promoting"}, p.Notes)
		_, err := f.Table(t.Context(), f.Member, ref("fresh"))
		require.ErrorIs(t, err, catalog.ErrNotFound)
		require.Equal(t, []string{"3"}, f.query(p, "SELECT count(*) FROM fresh"))

		stored := f.stored()
		require.NoError(t, f.promote(p))
		require.Equal(t, stored, f.stored(), "nothing is built")
		require.Equal(t, []string{"62.00|52.00|62.00"}, f.QueryText(sums))
		require.Equal(t, []string{"62.00"}, f.stableSum())
		require.Empty(t, f.apply(project))
		require.Empty(t, f.build())
		require.ErrorContains(t, f.promote(p), "promoted already")

		f.release("after")
		diffs := must(f.releases.Diff(t.Context(), f.Member, ref("report"), release.Span{From: "before", To: "after"}))(t)
		require.Len(t, diffs, 4)
		for _, d := range diffs {
			require.Equal(t, tableOf(t, p, d.Table).Totals, d.Totals, d.Table)
		}
		f.Clock.Advance(30 * 24 * time.Hour)
		must(f.Sweep(t.Context(), f.Admin))(t)
		require.Empty(t, must(f.Damage(t.Context(), f.Admin, ""))(t))
	})
}

func TestReadersSeeAllOfTheOldOrAllOfTheNew(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		p := f.plan(doubled)
		done := make(chan struct{})
		var reader sync.WaitGroup
		reader.Go(func() {
			for ended := false; !ended; {
				select {
				case <-done:
					ended = true
				default:
				}
				assert.Contains(t, []string{"30.00|20.00|30.00", "60.00|52.00|60.00"}, f.QueryText(sums)[0])
			}
		})
		assert.NoError(t, f.promote(p))
		assert.NoError(t, f.undo(p))
		close(done)
		reader.Wait()
	})
}

func TestPromoteSaysWhatHasMoved(t *testing.T) {
	save := func(d model.Definition) func(*fixture) {
		return func(f *fixture) { must(f.models.Save(f.t.Context(), f.Member, "", d, catalog.SaveOptions{}))(f.t) }
	}
	project := doubled + "derived: [{name: fresh, sql: 'SELECT 1 AS n'}]\n"
	for want, move := range map[string]func(*fixture){
		"orders has other rows":       func(f *fixture) { f.LoadText("orders", "id integer; town string; amount decimal(38,2)", "9|Ely|1.00") },
		"large has a new definition":  func(f *fixture) { f.apply(edit(shop, "amount >= 10", "amount >= 5")) },
		"by_town is now trashed":      func(f *fixture) { must(f.Trash(f.t.Context(), f.Member, ref("by_town")))(f.t) },
		"fresh has been created":      save(model.Derived{Name: "fresh", SQL: "SELECT 2 AS n"}),
		"later would be affected too": save(model.Derived{Name: "later", SQL: "SELECT id FROM sales"}),
		"applied to the section datasets": func(f *fixture) {
			f.apply(edit(shop, "members: [sales, ", "members: ["))
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := embedded(t)
			p := f.plan(project)
			move(f)
			err := f.promote(p)
			require.ErrorIs(t, err, catalog.ErrConflict)
			require.ErrorContains(t, err, "plan again")
			require.ErrorContains(t, err, want)
			require.Equal(t, []string{"30.00"}, f.QueryText("SELECT sum(amount) FROM sales"))
			require.Equal(t, 1, must(f.Table(t.Context(), f.Member, ref("sales")))(t).Revision)
		})
	}
}

func TestPlanThatSharesPromotedRowsKeepsThem(t *testing.T) {
	f := embedded(t)
	f.apply(edit(shop, "- name: sales", "- name: sales\n    retention: 1s"))
	project := edit(doubled, "- name: sales", "- name: sales\n    retention: 1s")
	first, second := f.plan(project), f.plan(project)
	require.NoError(t, f.promote(second))
	require.ErrorContains(t, f.promote(first), "sales has a new definition")
	f.orders += "4,Ely,1.00\n"
	f.apply(project)
	f.build()
	f.Clock.Advance(time.Hour)
	must(f.Sweep(t.Context(), f.Admin))(t)
	require.Equal(t, []string{"60.00|52.00|60.00"}, f.query(first, sums))
}

func TestPlanOfDrafts(t *testing.T) {
	f := embedded(t)
	ctx := t.Context()
	definition := func(sql string) catalog.Definition {
		return must(model.Derived{Name: "fresh", SQL: sql}.Definition())(t)
	}
	draft := must(f.CreateDraft(ctx, f.Member, "", definition("SELECT id FROM sales")))(t)
	request := catalog.PlanRequest{Drafts: []string{draft.ID}}
	_, err := f.CreatePlan(ctx, f.Colleague, request)
	require.ErrorIs(t, err, catalog.ErrNotFound)

	p := must(f.CreatePlan(ctx, f.Member, request))(t)
	must(f.UpdateDraft(ctx, f.Member, "", draft.ID, definition("SELECT id FROM sales WHERE id > 1")))(t)
	require.ErrorContains(t, f.promote(p), "drafts has been edited")
	require.Equal(t, []string{"one of its drafts has been edited"}, must(f.Plan(ctx, f.Member, "", p.ID))(t).Conflicts)

	again := catalog.PlanRequest{Again: p.ID}
	_, err = f.CreatePlan(ctx, f.Colleague, again)
	require.ErrorIs(t, err, catalog.ErrForbidden)
	must(f.Promote(ctx, f.Member, "", must(f.CreatePlan(ctx, f.Member, again))(t).ID))(t)
	require.Equal(t, []string{"2"}, f.QueryText("SELECT count(*) FROM fresh"))
	require.Empty(t, must(f.Drafts(ctx, f.Member, "", catalog.Paging{}))(t).Items)
}

func TestUndoBringsBackDefinitionsVersionsAndRecords(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		old := f.orders
		f.orders = "id,town,total\n1,Hull,5.00\n"
		project := edit(edit(shop, "expr: o.amount", "expr: o.total * 2"), "amount >= 10", "amount >= 9") +
			"derived: [{name: fresh, sql: 'SELECT total FROM orders'}]\n"
		p := f.plan(project)
		require.NoError(t, f.promote(p))
		_, err := f.UndoPromotion(t.Context(), f.Colleague, "", p.ID)
		require.ErrorIs(t, err, catalog.ErrForbidden)

		stored, now := f.stored(), f.orders
		require.NoError(t, f.undo(p))
		require.Equal(t, stored, f.stored())
		require.Equal(t, []string{"30.00|20.00|30.00"}, f.QueryText(sums))
		require.Equal(t, []string{"30.00"}, f.stableSum())
		require.Equal(t, catalog.Trashed, must(f.Table(t.Context(), f.Member, ref("fresh")))(t).State)
		f.orders = old
		require.Empty(t, f.apply(shop))
		require.Empty(t, f.build())
		f.release("undone")
		require.ErrorIs(t, f.undo(p), catalog.ErrConflict)

		f.orders = now
		require.NoError(t, f.promote(f.plan(project)))
		require.Equal(t, []string{"5.00"}, f.QueryText("SELECT total FROM fresh"))
	})
}

func TestUndoAfterAnInputHasMovedLeavesTheOldVersionsStale(t *testing.T) {
	f := embedded(t)
	p := f.plan(doubled)
	require.NoError(t, f.promote(p))
	f.LoadText("orders", "id integer; town string; amount decimal(38,2)", "9|Ely|11.00")
	require.NoError(t, f.undo(p))
	require.Len(t, f.build(), 3)
	require.Equal(t, []string{"11.00|11.00|11.00"}, f.QueryText(sums))
}

func TestUndoNoticesAnInputThatOnlyTheOldDefinitionRead(t *testing.T) {
	f := embedded(t)
	f.LoadText("rates", "n integer", "1")
	must(f.models.Save(t.Context(), f.Member, "", model.Derived{Name: "rate", SQL: "SELECT n FROM rates"}, catalog.SaveOptions{}))(t)
	f.build()
	p := f.planAs(f.Member, model.Derived{Name: "rate", SQL: "SELECT 5 AS n"})
	require.NoError(t, f.promote(p))
	f.LoadText("rates", "n integer", "2")
	require.NoError(t, f.undo(p))
	require.Equal(t, []string{"rate"}, f.build())
	require.Equal(t, []string{"2"}, f.QueryText("SELECT n FROM rate"))
}

func TestUndoLosesNothingLater(t *testing.T) {
	project := edit(doubled, "{name: town},", "{name: town}, {name: loud, expr: upper(o.town)},")
	for want, move := range map[string]func(*fixture){
		"sales has other rows": func(f *fixture) {
			f.LoadText("orders", "id integer; town string; amount decimal(38,2)", "9|Ely|11.00")
			f.build()
		},
		"later needs what the promotion added": func(f *fixture) {
			must(f.models.Save(f.t.Context(), f.Member, "", model.Derived{Name: "later", SQL: "SELECT loud FROM sales"}, catalog.SaveOptions{}))(f.t)
		},
		"no longer kept": func(f *fixture) {
			f.Clock.Advance(30 * 24 * time.Hour)
			must(f.Sweep(f.t.Context(), f.Admin))(f.t)
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := embedded(t)
			p := f.plan(project)
			require.NoError(t, f.promote(p))
			move(f)
			require.ErrorContains(t, f.undo(p), want)
			require.Equal(t, 2, must(f.Table(t.Context(), f.Member, ref("sales")))(t).Revision)
		})
	}
}
