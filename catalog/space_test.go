package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func TestTenantsWithAnyNameWorkAndNeverShareASpace(t *testing.T) {
	lookalikes := map[string][]string{
		"a-b":                                  {"a_b", "a.b", "A-B"},
		"A":                                    {"a"},
		"plain":                                {"Plain"},
		"売上":                                   {"売㆖"},
		"3f2b8c1e-7d4a-4e9b-a1c5-0b6d2e8f9a17": {"3F2B8C1E-7D4A-4E9B-A1C5-0B6D2E8F9A17"},
	}
	each(t, func(f *fixture) {
		t := f.t
		for tenant, others := range lookalikes {
			space := must(f.CreateSpace(f.ctx, f.Admin, tenant))(t)
			require.ErrorIs(t, errOf(f.CreateSpace(f.ctx, f.Admin, tenant)), catalog.ErrConflict)
			own := access.Principal{ID: "own", Spaces: []string{tenant}}
			table := catalog.Ref{Space: tenant, Name: "t"}
			must(f.Load(f.ctx, own, table, catalogtest.Rows(t, "n integer", "7"), catalog.LoadOptions{}))(t)
			must(f.models.SaveAll(f.ctx, own, tenant, []model.Definition{over("m", "t", "n", "n")}, catalog.SaveOptions{}))(t)
			require.Equal(t, []string{"m succeeded"}, states(must(f.runner.Build(f.ctx, own, runner.Request{Space: tenant}))(t)))
			require.NoError(t, f.Grant(f.ctx, own, catalog.KindTable, table, access.Grant{User: "friend", Level: access.Edit}))
			require.Equal(t, []catalog.Space{space}, must(f.Spaces(f.ctx, own, catalog.Paging{}))(t).Items)
			require.NoError(t, errOf(f.Audit(f.ctx, access.Principal{ID: "boss", Administers: []string{tenant}}, space.Name, catalog.Paging{})))
			stable := f.Config.Warehouse.Qualify(warehouse.Name{Schema: space.Name, Table: "m"})
			require.Equal(t, []string{"7"}, catalogtest.Text(t, must(f.Config.Warehouse.Query(f.ctx, warehouse.Query{SQL: "SELECT n FROM " + stable}))(t)))

			for _, other := range others {
				require.ErrorIs(t, errOf(f.CreateSpace(f.ctx, f.Admin, other)), catalog.ErrInvalid, other)
				for _, who := range []access.Principal{{ID: "own", Spaces: []string{other}}, {ID: "boss", Administers: []string{other}}} {
					require.Empty(t, must(f.Spaces(f.ctx, who, catalog.Paging{}))(t).Items, other)
					for _, address := range []string{tenant, other, space.Name} {
						require.ErrorIs(t, drain(f.Read(f.ctx, who, catalog.Ref{Space: address, Name: "t"}, 0)), catalog.ErrNotFound, other)
					}
				}
				both := access.Principal{ID: "both", Spaces: []string{tenant}, Administers: []string{other}}
				require.Error(t, errOf(f.Audit(f.ctx, both, tenant, catalog.Paging{})), other)
				if other != space.Name {
					require.ErrorIs(t, drain(f.Read(f.ctx, f.Admin, catalog.Ref{Space: other, Name: "t"}, 0)), catalog.ErrNotFound, other)
					require.ErrorIs(t, f.DeleteSpace(f.ctx, f.Admin, other), catalog.ErrNotFound, other)
				}
			}
		}
	})
}

func TestAccountsListSpacesAsTheyWereCreated(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		cfg := f.Config
		accounts := must(access.OpenAccounts(f.ctx, cfg.DB))(t)
		cfg.Directory = accounts
		f = open(t, cfg)
		enters := func(user string) error {
			return errOf(f.Tables(f.ctx, must(accounts.Principal(f.ctx, user))(t), "a-b", catalog.TableFilter{}, catalog.Paging{}))
		}
		must(accounts.AddUser(f.ctx, f.Admin, access.User{Name: "early", Spaces: []string{"a-b"}}))(t)
		must(accounts.AddUser(f.ctx, f.Admin, access.User{Name: "other", Spaces: []string{"a_b"}}))(t)
		must(f.CreateSpace(f.ctx, f.Admin, "a-b"))(t)
		require.NoError(t, enters("early"))
		require.ErrorIs(t, enters("other"), catalog.ErrNotFound)
		require.ErrorContains(t, errOf(accounts.AddUser(f.ctx, f.Admin, access.User{Name: "late", Spaces: []string{"A-B"}})), `if you mean "a-b"`)

		require.NoError(t, f.DeleteSpace(f.ctx, f.Admin, "a-b"))
		must(f.CreateSpace(f.ctx, f.Admin, "a-b"))(t)
		require.ErrorIs(t, enters("early"), catalog.ErrNotFound)
	})
}

func TestASpaceOfFormat1CanStillBeListedByItsName(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.exec("INSERT INTO vintage_spaces (name, label, created_at) VALUES ('a_b', 'a-b', 1)")
		for text, count := range map[string]int{"a-b": 1, "a_b": 1, "a.b": 0} {
			who := access.Principal{ID: "member", Spaces: []string{text}}
			require.Len(t, must(f.Spaces(f.ctx, who, catalog.Paging{}))(t).Items, count, text)
			require.Equal(t, count == 1, errOf(f.Tables(f.ctx, who, "a_b", catalog.TableFilter{}, catalog.Paging{})) == nil, text)
		}
	})
}
