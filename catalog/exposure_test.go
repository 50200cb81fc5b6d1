package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
)

func (f *fixture) loadPrivate(table, columns string, rows ...string) {
	f.t.Helper()
	must(f.Load(f.ctx, f.Member, ref(table), catalogtest.Rows(f.t, columns, rows...), catalog.LoadOptions{Private: true}))(f.t)
}

func viewOf(name, table string) model.View {
	return model.View{Name: name, Sources: []model.Source{{Table: table}}, Columns: []model.Column{{Name: "n"}}}
}

func TestViewDoesNotOutliveItsOwnersAccess(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		guest := access.Principal{ID: "guest", Spaces: []string{"default"}}
		f.loadPrivate("secret", "n integer", "1")
		require.NoError(t, f.Grant(f.ctx, f.Member, catalog.KindTable, ref("secret"), access.Grant{User: "colleague", Level: access.Read}))
		f.define(f.Colleague, viewOf("near", "secret"), viewOf("far", "near"), over("copy", "far", "n", "n"))
		for _, reader := range []string{"guest", "member"} {
			require.NoError(t, f.Grant(f.ctx, f.Colleague, catalog.KindTable, ref("far"), access.Grant{User: reader, Level: access.Read}))
		}
		reads := func() map[string]error {
			return map[string]error{
				"own":     drain(f.Read(f.ctx, f.Colleague, ref("near"), 0)),
				"granted": drain(f.Read(f.ctx, guest, ref("far"), 0)),
				"build":   errOf(f.models.Build(f.ctx, f.Colleague, ref("copy"))),
				"sample":  errOf(f.Sample(f.ctx, f.Colleague, "", f.definition(viewOf("other", "far")), 0)),
			}
		}
		for path, err := range reads() {
			require.NoError(t, err, path)
		}

		require.NoError(t, f.Grant(f.ctx, f.Member, catalog.KindTable, ref("secret"), access.Grant{User: "colleague"}))
		for path, err := range reads() {
			require.ErrorIs(t, err, catalog.ErrForbidden, path)
			require.NotContains(t, err.Error(), "secret")
		}
		require.NoError(t, drain(f.Read(f.ctx, f.Member, ref("far"), 0)), "whoever can read the input loses nothing")
	})
}

func TestSameRowsFromAnotherTableFollowThatTablesWall(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("trial", "n integer", "10")
		f.LoadText("pay", "n integer", "10")
		f.derive("v", "SELECT n FROM trial")
		f.derive("d", "SELECT n FROM v")
		f.build()
		f.derive("v", "SELECT n FROM pay")
		f.build()
		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		require.ErrorIs(t, f.try(f.Colleague, "SELECT * FROM v"), catalog.ErrForbidden)
		require.ErrorIs(t, f.try(f.Colleague, "SELECT * FROM d"), catalog.ErrForbidden)

		f.derive("v", "SELECT n FROM trial")
		f.build()
		require.NoError(t, f.try(f.Colleague, "SELECT * FROM v, d"))
	})
}

func TestClearanceDoesNotLetOutTheRowsOfAnEarlierDefinition(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("pay", "n integer", "10", "30")
		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		f.derive("v", "SELECT n FROM pay")
		f.derive("d", "SELECT n FROM v")
		f.build()
		f.derive("v", "SELECT max(n) AS n FROM pay")
		require.ErrorIs(t, f.AddClearance(f.ctx, f.Member, ref("pay"), "d"), catalog.ErrConflict)
		f.build("v")
		require.ErrorIs(t, f.AddClearance(f.ctx, f.Member, ref("pay"), "d"), catalog.ErrConflict)

		// A revision that gives the same rows makes no version, and must not stand in the way.
		f.build()
		must(f.Amend(f.ctx, f.Member, ref("d"), catalog.Amendment{Label: new("Top pay")}))(t)
		f.build()
		require.NoError(t, f.AddClearance(f.ctx, f.Member, ref("pay"), "d"))
		require.Equal(t, []string{"30"}, catalogtest.Text(t, must(f.Read(f.ctx, f.Colleague, ref("d"), 0))(t)))
	})
}

func TestRefusedChangeNamesItsUsersOnlyToWhoeverMadeIt(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("staff", "n integer; age integer", "1|60")
		f.define(f.Member, model.Derived{Name: "layoffs", SQL: "SELECT age FROM staff", Private: true})
		_, err := f.Load(f.ctx, f.Member, ref("staff"), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{})
		require.ErrorContains(t, err, "layoffs")
		shown := func(who access.Principal) string {
			return must(f.Runs(f.ctx, who, ref("staff"), catalog.Paging{}))(t).Items[0].Error
		}
		require.Contains(t, shown(f.Member), "layoffs")
		require.Contains(t, shown(f.Admin), "layoffs")
		require.Equal(t, "the change would break what reads it", shown(f.Colleague))
	})
}

func TestBrokenTableDoesNotDescribeItsInputsToAReader(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.loadPrivate("secret", "n integer; bonus integer", "1|2")
		f.define(f.Member, over("m", "secret", "total", "bonus"))
		require.NoError(t, f.Grant(f.ctx, f.Member, catalog.KindTable, ref("m"), access.Grant{Space: true, Level: access.Read}))
		must(f.Load(f.ctx, f.Member, ref("secret"), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{Force: true}))(t)
		require.Contains(t, f.table("m").Broken, "bonus")
		require.Equal(t, "a table that it reads has changed", must(f.Table(f.ctx, f.Colleague, ref("m")))(t).Broken)
	})
}

func TestClearedTableIsBuiltThroughAViewWhoseOwnerIsOutsideTheWall(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("pay", "n integer", "10", "30")
		f.define(f.Colleague, viewOf("v", "pay"), over("d", "v", "total", "sum(n)"))
		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		require.ErrorIs(t, errOf(f.models.Build(f.ctx, f.Colleague, ref("d"))), catalog.ErrForbidden)
		require.NoError(t, f.AddClearance(f.ctx, f.Member, ref("pay"), "d"))
		must(f.models.Build(f.ctx, f.Colleague, ref("d")))(t)
		require.Equal(t, []string{"40"}, f.outside("d"))
		require.ErrorIs(t, f.try(f.Colleague, "SELECT * FROM v"), catalog.ErrForbidden)
	})
}
