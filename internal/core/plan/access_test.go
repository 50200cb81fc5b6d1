package plan_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
)

// reviewed is a plan's report as Colleague gets it, with all that is sent of it.
func (f *fixture) reviewed(p catalog.Plan) (catalog.Plan, string) {
	shown := must(f.Plan(f.t.Context(), f.Colleague, "", p.ID))(f.t)
	return shown, string(must(json.Marshal(shown.Tables))(f.t))
}

func (f *fixture) grant(table string, grant access.Grant) {
	require.NoError(f.t, f.Grant(f.t.Context(), f.Member, catalog.KindTable, ref(table), grant))
}

func (f *fixture) makePrivate(table string) {
	must(f.Revoke(f.t.Context(), f.Member, catalog.KindTable, ref(table), access.Grant{Space: true}))(f.t)
}

func TestReviewerSeesWhatTheirOwnAccessAllows(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		p := f.plan(doubled + "derived: [{name: fresh, sql: 'SELECT town FROM by_town'}]\n")
		shown, _ := f.reviewed(p)
		require.Equal(t, p.Tables, shown.Tables)
		require.Len(t, must(f.queryAs(f.Colleague, p, "SELECT * FROM fresh"))(t), 2)
		require.Empty(t, must(f.Plans(ctx, f.Colleague, "", catalog.Paging{}))(t).Items)
		require.ErrorIs(t, f.DiscardPlan(ctx, f.Colleague, "", p.ID), catalog.ErrForbidden)
		_, err := f.applier.Promote(ctx, f.Colleague, "", p.ID)
		require.ErrorIs(t, err, catalog.ErrForbidden)
		_, err = f.Plan(ctx, access.Principal{ID: "outsider"}, "", p.ID)
		require.ErrorIs(t, err, catalog.ErrNotFound)

		must(f.Restrict(ctx, f.Member, ref("orders"), true))(t)
		for i, table := range must(f.Plan(ctx, f.Member, "", p.ID))(t).Tables {
			require.False(t, p.Tables[i].Private, table.Table)
			require.True(t, table.Private, table.Table)
		}
		shown, sent := f.reviewed(p)
		require.Len(t, shown.Tables, 5)
		require.NotRegexp(t, `Hull|York|\d\.00|"added":|"totals"|"samples"`, sent)
		for _, who := range []access.Principal{f.Colleague, f.Admin} {
			for _, table := range []string{"sales", "large", "fresh"} {
				_, err := f.queryAs(who, p, "SELECT * FROM "+table)
				require.ErrorIs(t, err, catalog.ErrForbidden)
			}
		}
		_, err = f.applier.Promote(ctx, f.Admin, "", p.ID)
		require.ErrorIs(t, err, catalog.ErrForbidden)
	})
}

func TestGrantOverPrivateRowsDoesNotReachAPlannedDefinition(t *testing.T) {
	f := embedded(t)
	f.LoadText("pay", "team string; salary integer", "north|777")
	f.makePrivate("pay")
	save := func(sql string) {
		must(f.models.Save(t.Context(), f.Member, "", model.Derived{Name: "teams", SQL: sql}, catalog.SaveOptions{}))(t)
		f.build()
	}
	save("SELECT team FROM pay")
	f.grant("teams", access.Grant{User: f.Colleague.ID, Level: access.Read})
	p := f.planAs(f.Member, model.Derived{Name: "teams", SQL: "SELECT team, salary FROM pay"})
	save("SELECT team FROM pay WHERE true") // The grant now covers the revision that the plan would have made.

	_, err := f.queryAs(f.Colleague, p, "SELECT * FROM teams")
	require.ErrorIs(t, err, catalog.ErrForbidden)
	_, sent := f.reviewed(p)
	require.NotRegexp(t, `777|pay`, sent)
}

func TestClearanceDoesNotReachAPlannedDefinition(t *testing.T) {
	f := embedded(t)
	must(f.Restrict(t.Context(), f.Member, ref("orders"), true))(t)
	require.NoError(t, f.AddClearance(t.Context(), f.Member, ref("orders"), "by_town"))
	const sql = "SELECT * FROM by_town"
	must(f.queryAs(f.Colleague, catalog.Plan{}, sql))(t)
	_, err := f.queryAs(f.Colleague, f.plan(doubled), sql)
	require.ErrorIs(t, err, catalog.ErrForbidden)
}

func TestWhatAPlanMakesPrivateIsPrivateInIt(t *testing.T) {
	f := embedded(t)
	f.orders += "4,Secretville,1.00\n"
	p := f.plan(edit(shop, "key: [id]}", "key: [id], private: true}") + "derived: [{name: fresh, sql: 'SELECT town FROM orders'}]\n")
	require.True(t, tableOf(t, p, "by_town").Unshared)
	shown, _ := f.reviewed(p)
	require.Empty(t, shown.Tables)
	for _, table := range []string{"orders", "sales", "large", "fresh"} {
		_, err := f.queryAs(f.Colleague, p, "SELECT * FROM "+table)
		require.ErrorIs(t, err, catalog.ErrNotFound)
	}
	require.Len(t, must(f.queryAs(f.Colleague, catalog.Plan{}, "SELECT * FROM by_town"))(t), 2)

	require.NoError(t, f.promote(p))
	require.Empty(t, must(f.Tables(t.Context(), f.Colleague, "", catalog.TableFilter{}, catalog.Paging{}))(t).Items)
}

func TestPlanHasItsAuthorsAccessAndNoMore(t *testing.T) {
	f := embedded(t)
	ctx := t.Context()
	sales := must(model.Get[model.Model](ctx, f.models, f.Colleague, ref("sales")))(t).Definition
	sales.Filters = []string{"o.id > 1"}
	_, err := f.CreatePlan(ctx, f.Colleague, catalog.PlanRequest{Definitions: []catalog.Definition{must(sales.Definition())(t)}})
	require.ErrorIs(t, err, catalog.ErrForbidden)

	f.grant("sales", access.Grant{User: f.Colleague.ID, Level: access.Edit})
	p := f.planAs(f.Colleague, *sales)
	require.EqualValues(t, 1, tableOf(t, p, "sales").Removed)
	require.Contains(t, tableOf(t, p, "by_town").NotCompared, "may not build")
	_, err = f.queryAs(f.Colleague, p, "SELECT * FROM by_town")
	require.ErrorContains(t, err, "was not built in this plan")

	must(f.Revoke(ctx, f.Member, catalog.KindTable, ref("sales"), access.Grant{User: f.Colleague.ID}))(t)
	_, err = f.Promote(ctx, f.Colleague, "", p.ID)
	require.ErrorIs(t, err, catalog.ErrForbidden)
	promoted := must(f.Promote(ctx, f.Member, "", p.ID))(t)
	require.True(t, tableOf(t, promoted, "by_town").Unbuilt)
	require.False(t, tableOf(t, promoted, "sales").Unbuilt)
	require.ElementsMatch(t, []string{"by_town", "large_copy"}, f.build())
}

func TestErrorIsWithheldFromThoseWhoMayNotReadTheInputs(t *testing.T) {
	f := embedded(t)
	p := f.planAs(f.Member, model.Derived{Name: "towns", SQL: "SELECT town FROM sales", Key: []string{"town"}})
	_, sent := f.reviewed(p)
	require.Contains(t, sent, "Hull")
	f.makePrivate("orders")
	shown, sent := f.reviewed(p)
	require.Contains(t, tableOf(t, shown, "towns").Error, "withheld")
	require.NotContains(t, sent, "Hull")
}

func overView(name, expr string) model.Model {
	return model.Model{Name: name, Sources: []model.Source{{Alias: "v", Table: "pv"}}, Columns: []model.Column{{Name: "n", Expr: expr}}}
}

func TestPlannedInputDoesNotSteerAViewOverGuardedRows(t *testing.T) {
	for _, guard := range []string{"private", "restricted"} {
		t.Run(guard, func(t *testing.T) {
			t.Parallel()
			f, ctx := open(t, catalogtest.New(t)), t.Context()
			save := func(who access.Principal, d model.Definition) {
				must(f.models.Save(ctx, who, "", d, catalog.SaveOptions{}))(t)
			}
			view := func(name string) {
				save(f.Member, model.View{
					Name: name, Columns: []model.Column{{Name: "salary"}},
					Sources: []model.Source{
						{Alias: "k", Table: "pick"}, {Alias: "p", Table: "pay", Parent: "k", Join: model.Inner, Condition: "p.id = k.id"},
					},
				})
				f.grant(name, access.Grant{User: f.Colleague.ID, Level: access.Read})
				if guard == "restricted" {
					require.NoError(t, f.AddClearance(ctx, f.Member, ref("pay"), name))
				}
			}
			build := func() { must(runner.New(f.Catalog, runner.Config{}).Build(ctx, f.Colleague, runner.Request{}))(t) }
			f.LoadText("pay", "id integer; salary integer", "1|100", "2|777777")
			if guard == "private" {
				f.makePrivate("pay")
			} else {
				must(f.Restrict(ctx, f.Member, ref("pay"), true))(t)
			}
			save(f.Colleague, model.Derived{Name: "pick", SQL: "SELECT 1 AS id"})
			build()
			view("pv")
			save(f.Colleague, overView("atop", "v.salary"))
			build()

			steering, quoting := model.Derived{Name: "pick", SQL: "SELECT 2 AS id"}, overView("quoting", "CAST('x' || v.salary AS integer)")
			both := []catalog.Definition{must(steering.Definition())(t), must(quoting.Definition())(t)}
			_, err := f.CreatePlan(ctx, f.Colleague, catalog.PlanRequest{Definitions: both})
			require.ErrorIs(t, err, catalog.ErrForbidden)
			require.NotContains(t, err.Error(), "777777")

			p := f.planAs(f.Colleague, steering)
			view("later")
			_, sent := f.reviewed(p)
			require.NotContains(t, sent, "777777")
			require.NotEmpty(t, tableOf(t, p, "pv").NotCompared)
			require.NotEmpty(t, tableOf(t, p, "atop").NotCompared)
			for _, table := range []string{"pv", "later"} {
				_, err := f.queryAs(f.Colleague, p, "SELECT * FROM "+table)
				require.ErrorIs(t, err, catalog.ErrForbidden)
				require.ErrorContains(t, err, "rows that a plan may change")
				require.Equal(t, []string{"777777"}, f.query(p, "SELECT * FROM "+table))
			}

			below := f.planAs(f.Colleague, overView("atop", "v.salary + 1"))
			require.Equal(t, []string{"101"}, must(f.queryAs(f.Colleague, below, "SELECT * FROM atop"))(t))
		})
	}
}
