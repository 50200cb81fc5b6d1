package catalog_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

// payroll has Member own pay, and Colleague own v, which reads it, and d, which reads v.
func payroll(f *fixture) {
	f.LoadText("pay", "who string; salary integer", "a|10", "b|30")
	f.define(f.Colleague, over("v", "pay", "salary", "salary"), model.Derived{Name: "d", SQL: "SELECT sum(salary) AS total FROM v"})
	must(f.models.Build(f.ctx, f.Colleague, ref("d")))(f.t)
}

func TestRestrictionReachesAllThatIsBuiltFromATable(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		payroll(f)
		_, err := f.releases.SaveDataset(f.ctx, f.Colleague, "", release.Definition{Name: "totals", Members: []string{"d"}})
		require.NoError(t, err)
		must(f.releases.Create(f.ctx, f.Colleague, ref("totals"), "before"))(t)
		onD := f.definition(model.Derived{Name: "e", SQL: "SELECT * FROM d"})
		draft := must(f.CreateDraft(f.ctx, f.Colleague, "", onD))(t)
		must(f.PreviewDraft(f.ctx, f.Colleague, "", draft.ID, 0))(t)
		reads := func(who access.Principal) map[string]error {
			return map[string]error{
				"query":   f.try(who, "SELECT * FROM d"),
				"version": drain(f.Read(f.ctx, who, ref("d"), 1)),
				"page":    errOf(f.Rows(f.ctx, who, ref("d"), 0, catalog.Paging{})),
				"release": drain(f.releases.Query(f.ctx, who, "totals@before", catalog.Query{SQL: "SELECT * FROM d"})),
				"sample":  errOf(f.Sample(f.ctx, who, "", onD, 0)),
				"save":    errOf(f.Save(f.ctx, who, "", onD, catalog.SaveOptions{DryRun: true})),
			}
		}

		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		for _, who := range []access.Principal{f.Colleague, f.Admin} {
			for path, err := range reads(who) {
				require.ErrorIs(t, err, catalog.ErrForbidden, "%s by %s", path, who.ID)
				require.NotContains(t, err.Error(), "pay")
			}
		}
		require.ErrorIs(t, f.try(f.Colleague, "SELECT * FROM pay"), catalog.ErrNotFound)
		require.ErrorIs(t, f.try(f.Admin, "SELECT * FROM pay"), catalog.ErrForbidden)
		require.ErrorIs(t, errOf(f.LastPreview(f.ctx, f.Colleague, "", draft.ID)), catalog.ErrForbidden)
		require.ErrorIs(t, errOf(f.models.Build(f.ctx, f.Colleague, ref("d"))), catalog.ErrForbidden)
		require.ErrorContains(t, errOf(f.releases.Create(f.ctx, f.Colleague, ref("totals"), "")), "restricted")
		require.Nil(t, must(f.Revision(f.ctx, access.Principal{ID: "reader", Spaces: []string{"default"}}, ref("v"), 0))(t).Body)
		require.Empty(t, f.objects("default"))
		require.NoError(t, f.try(f.Member, "SELECT * FROM pay, v, d"))

		require.ErrorIs(t, f.AddClearance(f.ctx, f.Admin, ref("pay"), "d"), catalog.ErrForbidden)
		require.NoError(t, f.AddClearance(f.ctx, f.Member, ref("pay"), "d"))
		for path, err := range reads(f.Colleague) {
			require.NoError(t, err, path)
		}
		require.ErrorIs(t, f.try(f.Colleague, "SELECT * FROM v"), catalog.ErrForbidden)
		require.Equal(t, []string{"d"}, f.objects("default"))

		must(f.Restrict(f.ctx, f.Member, ref("pay"), false))(t)
		require.Equal(t, []string{"d", "pay", "v"}, f.objects("default"))
	})
}

func TestClearedTableCanBeBuiltAndReleasedByThoseOutside(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		payroll(f)
		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		require.NoError(t, f.AddClearance(f.ctx, f.Member, ref("pay"), "d"))
		f.LoadText("pay", "who string; salary integer", "a|10", "b|35")
		require.NoError(t, f.Grant(f.ctx, f.Colleague, catalog.KindTable, ref("v"), access.Grant{User: "member", Level: access.Edit}))
		f.build("v")

		require.Equal(t, 2, must(f.models.Build(f.ctx, f.Colleague, ref("d")))(t).Version)
		require.Equal(t, []string{"45"}, f.outside("d"))
		_, err := f.releases.SaveDataset(f.ctx, f.Colleague, "", release.Definition{Name: "totals", Members: []string{"d"}})
		require.NoError(t, err)
		must(f.releases.Create(f.ctx, f.Colleague, ref("totals"), ""))(t)
	})
}

func TestClearanceCoversOnePath(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("pay", "salary integer", "10", "30")
		f.derive("v", "SELECT salary FROM pay")
		f.derive("d", "SELECT salary AS total FROM v")
		f.build()
		f.derive("d", "SELECT sum(salary) AS total FROM v")
		f.derive("beyond", "SELECT total FROM d")
		f.derive("around", "SELECT total, salary FROM d, pay")
		f.build()
		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		require.NoError(t, f.AddClearance(f.ctx, f.Member, ref("pay"), "d"))
		require.Equal(t, []string{"d"}, must(f.Sharing(f.ctx, f.Member, catalog.KindTable, ref("pay")))(t).Cleared)

		require.NoError(t, f.try(f.Colleague, "SELECT * FROM d, beyond"))
		require.ErrorIs(t, f.try(f.Colleague, "SELECT * FROM around"), catalog.ErrForbidden)
		require.ErrorIs(t, drain(f.Read(f.ctx, f.Colleague, ref("d"), 1)), catalog.ErrForbidden, "that version was not the one cleared")

		f.derive("v", "SELECT salary FROM pay WHERE salary > 10")
		require.ErrorIs(t, f.try(f.Colleague, "SELECT * FROM beyond"), catalog.ErrForbidden)
		require.Empty(t, f.objects("default"))

		// Pointing the definition elsewhere does not free rows that came from behind the wall.
		f.derive("d", "SELECT 1 AS total")
		require.ErrorIs(t, f.try(f.Colleague, "SELECT * FROM d"), catalog.ErrForbidden)
		f.build("d")
		require.NoError(t, f.try(f.Colleague, "SELECT * FROM d"))
		require.ErrorIs(t, drain(f.Read(f.ctx, f.Colleague, ref("d"), 2)), catalog.ErrForbidden)
	})
}

func TestRunErrorsStayBehindTheWall(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("pay", "salary integer", "4711", "4711")
		f.define(f.Member, model.Derived{Name: "d", SQL: "SELECT salary FROM pay", Key: []string{"salary"}})
		require.ErrorContains(t, errOf(f.models.Build(f.ctx, f.Member, ref("d"))), "4711")
		last := func(who access.Principal) catalog.Run {
			return must(f.Runs(f.ctx, who, ref("d"), catalog.Paging{}))(t).Items[0]
		}
		require.Contains(t, last(f.Colleague).Error, "4711")

		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		require.NoError(t, f.AddClearance(f.ctx, f.Member, ref("pay"), "d"))
		require.Contains(t, last(f.Member).Error, "4711")
		require.Contains(t, last(f.Admin).Error, "withheld")
		require.Contains(t, last(f.Colleague).Error, "withheld")
		require.Empty(t, last(f.Colleague).Inputs)

		run, err := f.models.Build(f.ctx, f.Admin, ref("d")) // The clearance lets this run.
		require.ErrorContains(t, err, "withheld")
		require.NotContains(t, run.Error, "4711")
	})
}

func TestPrivacyAndRequests(t *testing.T) {
	var told []catalog.RequestState
	eachWith(t, catalog.Config{OnAccessRequest: func(_ context.Context, r catalog.AccessRequest) { told = append(told, r.State) }}, func(f *fixture) {
		t := f.t
		told = nil
		must(f.Load(f.ctx, f.Member, ref("mine"), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{Private: true}))(t)
		f.derive("from_mine", "SELECT n FROM mine")
		f.LoadText("open", "n integer", "1")
		f.derive("later", "SELECT n FROM open")
		require.Equal(t, []string{"later", "open"}, f.search(f.Colleague, catalog.TableFilter{}))
		f.define(f.Member, model.Derived{Name: "later", SQL: "SELECT n FROM open", Private: true})
		require.Equal(t, []string{"open"}, f.search(f.Colleague, catalog.TableFilter{}))
		err := errOf(f.Load(f.ctx, f.Admin, ref("open"), catalogtest.Rows(t, "s string"), catalog.LoadOptions{}))
		require.ErrorContains(t, err, "later would fail")
		require.NoError(t, f.Grant(f.ctx, f.Member, catalog.KindTable, ref("open"), access.Grant{User: "colleague", Level: access.Manage}))
		for _, err := range []error{
			errOf(f.Load(f.ctx, f.Colleague, ref("open"), catalogtest.Rows(t, "s string"), catalog.LoadOptions{})),
			f.Delete(f.ctx, f.Colleague, ref("open")),
		} {
			require.ErrorContains(t, err, "you cannot see")
			require.NotContains(t, err.Error(), "later")
		}

		ask := func(name string) catalog.AccessRequest {
			return must(f.RequestAccess(f.ctx, f.Colleague, catalog.KindTable, ref(name), "", "for the audit"))(t)
		}
		waiting := func(who access.Principal) int {
			return len(must(f.AccessRequests(f.ctx, who, "", catalog.Waiting, catalog.Paging{}))(t).Items)
		}
		first, second := ask("mine"), ask("from_mine")
		ask("no_such_table")
		require.Equal(t, []int{3, 2, 0}, []int{waiting(f.Colleague), waiting(f.Member), waiting(access.Principal{ID: "x", Spaces: []string{"default"}})})
		require.ErrorIs(t, errOf(f.DecideAccess(f.ctx, f.Colleague, "", first.ID, true)), catalog.ErrNotFound)
		must(f.DecideAccess(f.ctx, f.Member, "", first.ID, true))(t)
		must(f.DecideAccess(f.ctx, f.Member, "", second.ID, false))(t)
		require.ErrorIs(t, errOf(f.DecideAccess(f.ctx, f.Member, "", second.ID, true)), catalog.ErrConflict)
		require.Equal(t, []string{"mine", "open"}, f.search(f.Colleague, catalog.TableFilter{}))
		require.Equal(t, []catalog.RequestState{catalog.Waiting, catalog.Waiting, catalog.Approved, catalog.Declined}, told)

		var actions []string
		for _, entry := range must(f.Audit(f.ctx, f.Admin, "", catalog.Paging{Limit: 4}))(t).Items {
			actions = append(actions, entry.Actor+" "+entry.Action+" "+entry.Subject)
		}
		require.Equal(t, []string{"member table.decide from_mine", "member table.decide mine", "member table.grant mine", "colleague table.request no_such_table"}, actions)
	})
}
