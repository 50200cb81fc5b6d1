package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
)

// pickFrom makes a view and a stored table that show the rows of the private table pay that pick names.
func (f *fixture) pickFrom(guard string) {
	f.t.Helper()
	f.loadSecret("pay", "1", "2", "3")
	if guard == "restricted" {
		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(f.t)
	}
	f.define(f.Member, model.Derived{Name: "stored", SQL: "SELECT pay.n AS n FROM pay JOIN pick ON pay.n = pick.n"}, model.View{
		Name: "live", Columns: []model.Column{{Name: "n", Expr: "p.n"}},
		Sources: []model.Source{{Alias: "k", Table: "pick"}, {Alias: "p", Table: "pay", Parent: "k", Join: model.Inner, Condition: "p.n = k.n"}},
	})
	f.build()
	f.openPicked(guard)
}

func (f *fixture) openPicked(guard string) {
	f.t.Helper()
	for _, table := range []string{"stored", "live"} {
		f.give(f.Member, table, everyone)
		if guard == "restricted" {
			require.NoError(f.t, f.AddClearance(f.ctx, f.Member, ref("pay"), table))
		}
	}
}

func (f *fixture) pick(who access.Principal, n string) {
	f.t.Helper()
	must(f.Load(f.ctx, who, ref("pick"), catalogtest.Rows(f.t, "n integer", n), catalog.LoadOptions{}))(f.t)
}

func TestAReaderCannotChooseThePrivateRowsOfAJoin(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.pick(f.Colleague, "1")
		f.pickFrom("private")
		require.NoError(t, f.try(f.Colleague, "SELECT * FROM stored, live"))

		f.give(f.Member, "live", access.Grant{User: "colleague", Level: access.Edit})
		f.pick(f.Colleague, "2")
		f.give(f.Member, "live", reads("colleague")) // Lowering a grant is no decision to show more.
		require.ErrorContains(t, f.try(f.Colleague, "SELECT * FROM live"), "one that you have changed since it was granted")
		require.NoError(t, f.try(f.Colleague, "SELECT * FROM stored"), "it has not been built since")
		f.build()
		require.ErrorIs(t, f.try(f.Colleague, "SELECT * FROM stored"), catalog.ErrForbidden)
		require.NoError(t, f.readVersion(f.Colleague, "stored", 1))
		require.NoError(t, f.try(bystander, "SELECT * FROM stored, live"))

		f.pick(f.Colleague, "3")
		f.build()
		f.openPicked("private")
		require.NoError(t, f.try(f.Colleague, "SELECT * FROM stored, live"))
		require.ErrorIs(t, f.readVersion(f.Colleague, "stored", 2), catalog.ErrForbidden, "the granter saw only version 3")
		f.give(f.Member, "stored", access.Grant{User: "colleague", Level: access.Read, AllVersions: true})
		require.NoError(t, f.readVersion(f.Colleague, "stored", 2))

		f.pick(f.Admin, "1")
		f.build()
		require.NoError(t, f.try(f.Colleague, "SELECT * FROM stored, live"), "someone else made this change")
	})
}

func TestEveryWayToChangeAnInputCountsAsChoosing(t *testing.T) {
	t.Parallel()
	ways := map[string]func(f *fixture) (change func()){
		"an edit": func(f *fixture) func() {
			f.define(f.Colleague, model.Derived{Name: "pick", SQL: "SELECT 1 AS n"})
			f.buildAll()
			return func() { f.redefine(f.Colleague, "pick", "SELECT 2 AS n") }
		},
		"an import further upstream": func(f *fixture) func() {
			load := func(n string) {
				must(f.Load(f.ctx, f.Colleague, ref("raw"), catalogtest.Rows(f.t, "n integer", n), catalog.LoadOptions{}))(f.t)
			}
			load("1")
			f.derive("pick", "SELECT n FROM raw")
			return func() { load("2") }
		},
		"a restored version": func(f *fixture) func() {
			f.pick(f.Colleague, "2")
			f.pick(f.Colleague, "1")
			return func() { must(f.RestoreVersion(f.ctx, f.Colleague, ref("pick"), 1, catalog.SaveOptions{}))(f.t) }
		},
		"a record": func(f *fixture) func() {
			tables := must(managed.Open(f.ctx, f.Catalog))(f.t)
			declared := managed.Declaration{Name: "pick", Writers: []string{"clerks"}, Columns: []managed.Column{{Name: "n", Type: "integer"}}}
			must(tables.Declare(f.ctx, f.Admin, "", declared, catalog.SaveOptions{}))(f.t)
			f.Colleague.Groups = []string{"clerks"}
			return func() {
				must(tables.Add(f.ctx, f.Colleague, ref("pick"), managed.Addition{Values: managed.Values{"n": 2}}))(f.t)
			}
		},
	}
	for name, way := range ways {
		for _, guard := range []string{"private", "restricted"} {
			t.Run(name+", "+guard, func(t *testing.T) {
				t.Parallel()
				f := open(t, catalog.Config{})
				change := way(f)
				f.pickFrom(guard)
				require.NoError(t, f.try(f.Colleague, "SELECT * FROM stored, live"))
				change()
				f.buildAll()
				for _, table := range []string{"stored", "live"} {
					require.ErrorContains(t, f.try(f.Colleague, "SELECT * FROM "+table), "one that you have changed since")
					require.NoError(t, f.try(bystander, "SELECT * FROM "+table))
				}
				f.openPicked(guard)
				require.NoError(t, f.try(f.Colleague, "SELECT * FROM stored, live"))
			})
		}
	}
}
