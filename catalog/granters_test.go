package catalog_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

func reads(user string) access.Grant { return access.Grant{User: user, Level: access.Read} }

func (f *fixture) buildAll() {
	f.t.Helper()
	must(f.runner.Build(f.ctx, f.Admin, runner.Request{}))(f.t)
}

func (f *fixture) revoke(table, user string) []string {
	f.t.Helper()
	return must(f.Revoke(f.ctx, f.Member, catalog.KindTable, ref(table), reads(user)))(f.t).Unshared
}

func viewOver(name, table string) model.View {
	return model.View{Name: name, Sources: []model.Source{{Table: table}}, Columns: []model.Column{{Name: "n"}}}
}

func TestACoverLapsesWhenItsGranterLosesTheSource(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.loadSecret("pay", "1")
		f.give(f.Member, "pay", reads("colleague"))
		f.define(f.Colleague, model.Derived{Name: "copy", SQL: "SELECT n FROM pay"}, model.Derived{Name: "open", SQL: "SELECT n FROM pay"},
			model.Derived{Name: "further", SQL: "SELECT n FROM copy"}, viewOver("v", "copy"))
		f.buildAll()
		f.give(f.Colleague, "open", everyone)
		for _, table := range []string{"copy", "further", "v"} {
			f.give(f.Colleague, table, reads("colleague"))
			f.give(f.Colleague, table, access.Grant{User: "bystander", Level: access.Manage})
			f.give(bystander, table, reads("colleague"))
		}
		// Neither an administrator's edit, nor a table that was shared by someone else, keeps these alive.
		f.redefine(f.Admin, "copy", "SELECT n + 0 AS n FROM pay")
		f.define(f.Admin, model.Derived{Name: "total", SQL: "SELECT max(n) AS n FROM copy"})
		f.buildAll()
		f.give(f.Admin, "total", everyone)
		require.NoError(t, f.try(bystander, "SELECT * FROM copy, open, further, v, total"))

		require.Equal(t, []string{"open"}, f.revoke("pay", "colleague"))
		f.loadSecret("pay", "4711")
		f.buildAll()
		for _, table := range []string{"copy", "further", "v"} {
			require.ErrorIs(t, f.try(f.Colleague, "SELECT * FROM "+table), catalog.ErrForbidden, table)
			require.ErrorIs(t, f.try(bystander, "SELECT * FROM "+table), catalog.ErrForbidden, table)
		}
		require.Equal(t, []string{"total"}, f.search(access.Principal{ID: "other", Spaces: []string{"default"}}, catalog.TableFilter{}))
		require.NoError(t, f.try(bystander, "SELECT * FROM total"))
		require.Len(t, f.sharing(f.Admin, "copy").Uncovered, 2)
		f.give(f.Admin, "copy", reads("bystander"))
		require.NoError(t, f.try(bystander, "SELECT * FROM copy"))
	})
}

func TestACoverThatAnEditCarriedLapsesWithTheEditor(t *testing.T) {
	each(t, func(f *fixture) {
		f.loadSecret("pay", "1", "2")
		f.derive("total", "SELECT max(n) AS n FROM pay")
		f.give(f.Member, "pay", reads("colleague"))
		f.give(f.Member, "total", access.Grant{User: "colleague", Level: access.Manage})
		f.give(f.Member, "total", everyone)
		require.Empty(f.t, f.redefine(f.Colleague, "total", "SELECT n FROM pay").Unshared)
		require.Equal(f.t, []string{"total"}, f.revoke("pay", "colleague"))
		f.build()
		require.ErrorIs(f.t, f.try(f.Colleague, "SELECT * FROM total"), catalog.ErrForbidden)
	})
}

func TestACoverLapsesWhenItsGranterIsTakenOffADataset(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.loadSecret("pay", "1")
		must(f.releases.SaveDataset(f.ctx, f.Member, "", release.Definition{Name: "d", Members: []string{"pay"}, Private: true}))(t)
		require.NoError(t, f.Grant(f.ctx, f.Member, release.KindDataset, ref("d"), reads("colleague")))
		must(f.releases.Share(f.ctx, f.Member, ref("d"), release.ShareOptions{}))(t)
		f.define(f.Colleague, model.Derived{Name: "copy", SQL: "SELECT n FROM pay"})
		f.give(f.Colleague, "copy", everyone)
		require.Equal(t, []string{"copy"}, must(f.Revoke(f.ctx, f.Member, release.KindDataset, ref("d"), reads("colleague")))(t).Unshared)
	})
}

// roster is a directory in which everyone is a member, and has the groups listed.
type roster map[string][]string

func (r roster) Principal(_ context.Context, id string) (access.Principal, error) {
	return access.Principal{ID: id, Groups: r[id], Spaces: []string{"default"}, Admin: id == "admin"}, nil
}

func (roster) Group(_ context.Context, name string) (access.Group, error) {
	return access.Group{ID: name, Name: name}, nil
}

func TestACoverLapsesWhenItsGranterLeavesTheGroup(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		groups := roster{"colleague": {"finance"}}
		f.Config.Directory = groups
		f = f.another()
		inFinance := must(groups.Principal(f.ctx, "colleague"))(t)
		f.loadSecret("pay", "1")
		f.give(f.Member, "pay", access.Grant{Group: "finance", Level: access.Read})
		f.define(inFinance, viewOver("v", "pay"))
		f.give(inFinance, "v", everyone)
		require.NoError(t, f.Transfer(f.ctx, inFinance, catalog.KindTable, ref("v"), "member"))
		require.NoError(t, f.try(bystander, "SELECT * FROM v"))

		delete(groups, "colleague")
		require.ErrorIs(t, f.try(bystander, "SELECT * FROM v"), catalog.ErrForbidden)
		require.Equal(t, []string{"v"}, f.loadSecret("pay", "4711").Unshared)
	})
}

func TestACoverLastsWhileItsGranterCanReadTheRows(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		// There is no directory, so only the grant tells the granter's groups, and who is an administrator.
		inFinance := access.Principal{ID: "clerk", Spaces: []string{"default"}, Groups: []string{"finance"}}
		finance := access.Grant{Group: "finance", Level: access.Read}
		f.loadSecret("pay", "1")
		f.derive("total", "SELECT max(n) AS n FROM pay")
		f.derive("handed", "SELECT max(n) AS n FROM pay")
		f.build()
		f.give(f.Admin, "total", finance)
		f.define(inFinance, model.Derived{Name: "report", SQL: "SELECT n FROM total"})
		f.give(inFinance, "report", everyone)
		require.NoError(t, f.Transfer(f.ctx, f.Member, catalog.KindTable, ref("handed"), "bystander"))

		require.Empty(t, f.loadSecret("pay", "2").Unshared)
		f.buildAll()
		require.NoError(t, f.try(bystander, "SELECT * FROM report, handed"))
		require.NoError(t, f.try(inFinance, "SELECT * FROM report"))
		left := access.Principal{ID: "clerk", Spaces: []string{"default"}}
		require.ErrorIs(t, f.try(left, "SELECT * FROM report"), catalog.ErrForbidden, "their own grant gives them no more than they have now")
		require.Equal(t, []string{"report"}, must(f.Revoke(f.ctx, f.Member, catalog.KindTable, ref("total"), finance))(t).Unshared)
	})
}

func TestACoverFromTheUpgradeLapsesWithItsGranter(t *testing.T) {
	each(t, func(f *fixture) {
		f.loadSecret("pay", "1")
		f.give(f.Member, "pay", reads("colleague"))
		f.define(f.Colleague, model.Derived{Name: "copy", SQL: "SELECT n FROM pay"}, model.Derived{Name: "approved", SQL: "SELECT n FROM pay"})
		f.give(f.Colleague, "copy", everyone)
		f.give(f.Admin, "approved", everyone)
		f.exec("DELETE FROM vintage_covers")
		f.exec("INSERT INTO vintage_upgrades VALUES ('privacy')")

		f = f.another()
		require.Equal(f.t, []string{"approved", "copy"}, f.shared())
		require.Equal(f.t, []string{"copy"}, f.revoke("pay", "colleague"))
	})
}

func TestAManagerWhoCannotReadATableCannotGrantIt(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.loadSecret("pay", "1")
		f.give(f.Member, "pay", reads("colleague"))
		f.define(f.Colleague, model.Derived{Name: "copy", SQL: "SELECT n FROM pay"})
		f.give(f.Colleague, "copy", access.Grant{User: "friend", Level: access.Manage})
		f.buildAll()
		f.revoke("pay", "colleague")

		refusal := f.Grant(f.ctx, f.Colleague, catalog.KindTable, ref("copy"), reads("bystander"))
		require.ErrorIs(t, refusal, catalog.ErrForbidden)
		require.ErrorContains(t, refusal, "ask an administrator")
		request := must(f.RequestAccess(f.ctx, bystander, catalog.KindTable, ref("copy"), "", ""))(t)
		require.ErrorIs(t, errOf(f.DecideAccess(f.ctx, f.Colleague, "", request.ID, true)), catalog.ErrForbidden)
		f.give(f.Colleague, "copy", reads("friend"))

		must(f.Restrict(f.ctx, f.Admin, ref("copy"), true))(t)
		must(f.DecideAccess(f.ctx, f.Admin, "", request.ID, true))(t)
		require.NoError(t, f.try(bystander, "SELECT * FROM copy"))
		require.ErrorContains(t, f.Grant(f.ctx, f.Admin, catalog.KindTable, ref("copy"), access.Grant{User: "friend", Level: "none"}),
			"leave the level out")
	})
}
