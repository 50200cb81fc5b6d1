package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
)

var (
	bystander = access.Principal{ID: "bystander", Spaces: []string{"default"}}
	everyone  = access.Grant{Space: true, Level: access.Read}
)

func (f *fixture) loadSecret(name string, rows ...string) catalog.Run {
	f.t.Helper()
	return must(f.Load(f.ctx, f.Member, ref(name), catalogtest.Rows(f.t, "n integer", rows...), catalog.LoadOptions{Private: true}))(f.t)
}

func (f *fixture) redefine(who access.Principal, name, sql string) catalog.Saved {
	f.t.Helper()
	return must(f.Save(f.ctx, who, "", f.definition(model.Derived{Name: name, SQL: sql}), catalog.SaveOptions{}))(f.t)
}

func (f *fixture) give(who access.Principal, table string, grant access.Grant) {
	f.t.Helper()
	require.NoError(f.t, f.Grant(f.ctx, who, catalog.KindTable, ref(table), grant))
}

func (f *fixture) makePrivate(table string) []string {
	f.t.Helper()
	return must(f.Revoke(f.ctx, f.Member, catalog.KindTable, ref(table), everyone))(f.t).Unshared
}

func (f *fixture) sharing(who access.Principal, table string) catalog.Sharing {
	f.t.Helper()
	return must(f.Sharing(f.ctx, who, catalog.KindTable, ref(table)))(f.t)
}

func (f *fixture) shared() []string {
	f.t.Helper()
	return f.search(bystander, catalog.TableFilter{})
}

func (f *fixture) readVersion(who access.Principal, table string, version int) error {
	return drain(f.Read(f.ctx, who, ref(table), version))
}

func TestSharedTableRedefinedOverAPrivateOneStopsBeingShared(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("open", "n integer", "1")
		f.loadSecret("pay", "4711")
		f.loadSecret("bonus", "99")
		f.derive("d", "SELECT n FROM open")
		f.derive("e", "SELECT n FROM d")
		f.build()

		over := f.definition(model.Derived{Name: "d", SQL: "SELECT n FROM pay"})
		require.Equal(t, []string{"d", "e"}, must(f.Save(f.ctx, f.Member, "", over, catalog.SaveOptions{DryRun: true}))(t).Unshared)
		require.Equal(t, []string{"d", "e", "open"}, f.shared())
		require.Equal(t, []string{"d", "e"}, f.redefine(f.Member, "d", "SELECT n FROM pay").Unshared)
		f.build()
		require.Equal(t, []string{"open"}, f.shared())
		require.Equal(t, "pay", f.sharing(f.Member, "d").Unshared.Source)

		// Granting it again is the decision, which builds and its manager's edits leave alone.
		f.give(f.Member, "d", everyone)
		f.give(f.Member, "e", everyone)
		require.Nil(t, f.sharing(f.Member, "d").Unshared)
		f.loadSecret("pay", "4712")
		require.Empty(t, f.redefine(f.Member, "d", "SELECT n FROM pay").Unshared)
		require.Empty(t, f.redefine(f.Member, "d", "SELECT n + 1 AS n FROM pay").Unshared)
		f.define(f.Colleague, model.Derived{Name: "theirs", SQL: "SELECT n FROM d"})
		f.build("d", "e")
		must(f.models.Build(f.ctx, f.Colleague, ref("theirs")))(t)
		require.NoError(t, f.try(bystander, "SELECT * FROM d, e, theirs"))

		// It covers no other private table, and no other way to the same one.
		require.Equal(t, []string{"e"}, f.redefine(f.Member, "e", "SELECT n FROM pay").Unshared)
		require.Equal(t, []string{"d", "theirs"}, f.redefine(f.Member, "d", "SELECT pay.n AS n FROM pay, bonus").Unshared)
		_, err := f.RestoreRevision(f.ctx, f.Member, ref("d"), 1, catalog.SaveOptions{})
		require.NoError(t, err)
		f.build("d")
		f.give(f.Member, "d", everyone)
		require.Equal(t, []string{"d"}, must(f.RestoreRevision(f.ctx, f.Member, ref("d"), 2, catalog.SaveOptions{}))(t).Unshared)
	})
}

func TestMakingATablePrivateUnsharesAllThatIsBuiltFromIt(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("pay", "n integer", "1")
		view := model.View{Name: "v", Sources: []model.Source{{Table: "pay"}}, Columns: []model.Column{{Name: "n"}}}
		f.define(f.Member, view, model.Derived{Name: "mine", SQL: "SELECT n FROM pay"})
		f.define(f.Colleague, model.Derived{Name: "theirs", SQL: "SELECT n FROM pay"}, model.Derived{Name: "secret", SQL: "SELECT n FROM pay"})
		must(f.runner.Build(f.ctx, f.Admin, runner.Request{}))(t)
		must(f.Restrict(f.ctx, f.Colleague, ref("secret"), true))(t)
		friend := access.Principal{ID: "friend", Spaces: []string{"default"}}
		f.give(f.Member, "mine", access.Grant{User: "friend", Level: access.Read})
		f.give(f.Colleague, "theirs", access.Grant{User: "friend", Level: access.Read})

		require.Equal(t, []string{"mine", "theirs", "v"}, f.loadSecret("pay", "4711").Unshared)
		must(f.runner.Build(f.ctx, f.Admin, runner.Request{Tables: []string{"mine", "theirs"}}))(t)
		require.Empty(t, f.shared())
		require.ErrorIs(t, f.try(bystander, "SELECT * FROM v"), catalog.ErrNotFound)
		require.Empty(t, f.sharing(f.Colleague, "secret").Grants)
		why := f.sharing(f.Colleague, "theirs").Unshared
		require.Equal(t, catalog.Unsharing{Actor: "member", At: why.At}, *why)
		var logged []string
		for _, entry := range must(f.Audit(f.ctx, f.Admin, "", catalog.Paging{}))(t).Items {
			if entry.Action == "table.unshare" && entry.Detail == "it is built from pay, which is private" {
				logged = append(logged, entry.Subject)
			}
		}
		require.ElementsMatch(t, []string{"mine", "secret", "theirs", "v"}, logged)

		// Those named on a table keep the rows that they had. Only pay's manager has given them new ones.
		require.NoError(t, f.try(friend, "SELECT * FROM mine"))
		for _, who := range []access.Principal{friend, f.Colleague} {
			require.NoError(t, f.readVersion(who, "theirs", 1))
			require.ErrorIs(t, f.try(who, "SELECT * FROM theirs"), catalog.ErrForbidden)
		}
		require.ErrorIs(t, f.Grant(f.ctx, f.Colleague, catalog.KindTable, ref("theirs"), everyone), catalog.ErrForbidden)
		require.ErrorIs(t, f.try(friend, "SELECT * FROM theirs"), catalog.ErrForbidden)

		f.give(f.Admin, "theirs", everyone)
		f.give(f.Member, "v", everyone)
		require.NoError(t, f.try(bystander, "SELECT * FROM theirs, v"))
		require.Empty(t, f.makePrivate("pay"), "it was private already")
		f.give(f.Member, "pay", everyone)
		require.Equal(t, []string{"theirs", "v"}, f.makePrivate("pay"))
	})
}

func TestRowsKeptFromWhenASourceWasSharedGiveNoRightToItsLaterRows(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("pay", "n integer", "1")
		view := model.View{Name: "v", Sources: []model.Source{{Table: "theirs"}}, Columns: []model.Column{{Name: "n"}}}
		f.define(f.Colleague, model.Derived{Name: "theirs", SQL: "SELECT n FROM pay"}, view)
		must(f.runner.Build(f.ctx, f.Admin, runner.Request{}))(t)
		f.makePrivate("pay")

		people := []access.Principal{f.Colleague, bystander}
		for _, who := range people {
			f.give(f.Colleague, "theirs", access.Grant{User: who.ID, Level: access.Read, AllVersions: true})
			f.give(f.Colleague, "v", access.Grant{User: who.ID, Level: access.Read})
			require.NoError(t, f.try(who, "SELECT * FROM theirs, v"))
		}

		f.loadSecret("pay", "4711")
		must(f.runner.Build(f.ctx, f.Admin, runner.Request{}))(t)
		for _, who := range people {
			require.NoError(t, f.readVersion(who, "theirs", 1))
			require.ErrorIs(t, f.try(who, "SELECT * FROM theirs"), catalog.ErrForbidden)
			require.ErrorIs(t, f.try(who, "SELECT * FROM v"), catalog.ErrForbidden)
		}
	})
}

func TestPrivacyFollowsRowsThatOutliveTheirDefinition(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("pay", "n integer", "4711")
		f.derive("holds", "SELECT n FROM pay")
		f.derive("keeps", "SELECT n FROM pay")
		f.build()
		f.release("old", "keeps")
		f.derive("holds", "SELECT 1 AS n")
		f.derive("keeps", "SELECT 1 AS n")
		f.build("keeps")
		f.derive("after_holds", "SELECT n FROM holds")
		f.derive("after_keeps", "SELECT n FROM keeps")

		require.Equal(t, []string{"after_holds", "holds"}, f.makePrivate("pay"))
		f.derive("new", "SELECT n FROM holds")
		require.Equal(t, []string{"after_keeps", "keeps"}, f.shared())
		released := func() error {
			return drain(f.releases.Query(f.ctx, bystander, "old@latest", catalog.Query{SQL: "SELECT * FROM keeps"}))
		}
		for range 2 {
			require.NoError(t, f.try(bystander, "SELECT * FROM keeps"))
			require.ErrorIs(t, f.readVersion(bystander, "keeps", 1), catalog.ErrForbidden)
			require.ErrorIs(t, released(), catalog.ErrForbidden)
			f.give(f.Member, "keeps", everyone)
		}

		restored := must(f.RestoreVersion(f.ctx, f.Member, ref("keeps"), 1, catalog.SaveOptions{}))(t)
		require.Equal(t, []string{"after_keeps", "keeps"}, restored.Unshared)
		must(f.RestoreVersion(f.ctx, f.Member, ref("keeps"), 2, catalog.SaveOptions{}))(t)
		f.give(f.Member, "keeps", access.Grant{Space: true, Level: access.Read, AllVersions: true})
		require.NoError(t, released())
	})
}

func TestOnlyAManagerWidensWhatAGrantCovers(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.loadSecret("pay", "10", "30")
		f.loadSecret("bonus", "99")
		f.derive("total", "SELECT max(n) AS n FROM pay")
		f.build()
		f.give(f.Member, "pay", access.Grant{User: "colleague", Level: access.Read})
		f.give(f.Member, "total", access.Grant{Space: true, Level: access.Edit})
		reader := access.Principal{ID: "reader", Spaces: []string{"default"}, Groups: []string{"readers"}}
		named := access.Grant{Group: "readers", Level: access.Read}
		f.give(f.Member, "total", named)

		described := must(f.Amend(f.ctx, f.Colleague, ref("total"), catalog.Amendment{Description: new("The top pay")}))(t)
		require.Empty(t, described.Unshared)
		widened := f.redefine(f.Colleague, "total", "SELECT n FROM pay")
		require.Equal(t, []string{"total"}, widened.Unshared)
		require.Len(t, widened.Warnings, 1)
		f.build()
		require.NoError(t, f.readVersion(reader, "total", 1))
		require.ErrorIs(t, f.try(reader, "SELECT * FROM total"), catalog.ErrForbidden)
		require.Equal(t, []access.Grant{named}, f.sharing(f.Member, "total").Uncovered)
		f.give(f.Member, "total", named)
		require.NoError(t, f.try(reader, "SELECT * FROM total"))

		// Its manager's own change does not hand a further private table to those named either.
		require.Len(t, f.redefine(f.Member, "total", "SELECT n FROM bonus").Warnings, 1)
		f.build()
		require.ErrorIs(t, f.try(reader, "SELECT * FROM total"), catalog.ErrForbidden)
		copied := f.definition(model.Derived{Name: "copy", SQL: "SELECT n FROM total"})
		require.ErrorIs(t, errOf(f.Sample(f.ctx, reader, "", copied, 0)), catalog.ErrForbidden)
		request := must(f.RequestAccess(f.ctx, reader, catalog.KindTable, ref("total"), "", ""))(t)
		must(f.DecideAccess(f.ctx, f.Member, "", request.ID, true))(t)
		require.NoError(t, f.try(reader, "SELECT * FROM total"))

		require.NoError(t, f.Transfer(f.ctx, f.Member, catalog.KindTable, ref("total"), "bystander"))
		require.NoError(t, f.try(bystander, "SELECT * FROM total"))
	})
}

func TestRunErrorsTakeAccessToTheInputs(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.loadSecret("pay", "4711", "4711")
		f.derive("lent", "SELECT n - 4000 AS n FROM pay")
		f.build()
		f.give(f.Member, "lent", everyone)
		f.define(f.Colleague, model.Derived{Name: "theirs", SQL: "SELECT n FROM lent", Key: []string{"n"}})
		require.ErrorContains(t, errOf(f.models.Build(f.ctx, f.Colleague, ref("theirs"))), "711")

		f.define(f.Member, model.Derived{Name: "lent", SQL: "SELECT n FROM pay", Key: []string{"n"}})
		require.ErrorContains(t, errOf(f.models.Build(f.ctx, f.Member, ref("lent"))), "4711")
		require.Contains(t, must(f.Runs(f.ctx, f.Colleague, ref("lent"), catalog.Paging{}))(t).Items[0].Error, "withheld")
	})
}

func TestAStaleTableIsUnsharedThoughItsInputHasMovedOn(t *testing.T) {
	each(t, func(f *fixture) {
		f.LoadText("pay", "n integer", "4711")
		f.derive("middle", "SELECT n FROM pay")
		f.derive("stale", "SELECT n FROM middle")
		f.build()
		f.derive("middle", "SELECT 1 AS n")
		f.build("middle")
		require.Equal(f.t, []string{"stale"}, f.makePrivate("pay"))
	})
}
