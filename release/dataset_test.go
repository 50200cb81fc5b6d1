package release_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/release"
)

func TestAddingSaysWhyForEachTable(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		for _, table := range []string{"fine", "pay", "binned"} {
			s.LoadText(table, "n integer", "1")
		}
		s.apply(`
derived: [{name: from_pay, sql: SELECT n FROM pay}]
views: [{name: live, sources: [{alias: f, table: fine}], columns: [{name: n, expr: f.n}]}]`)
		s.restrict("pay", true)
		must(s.Trash(ctx, s.Member, ref("binned")))(t)
		must(s.Load(ctx, s.Colleague, ref("theirs"), catalogtest.Rows(t, "n integer"), catalog.LoadOptions{Private: true}))(t)

		tables := []string{"Fine", "live", "pay", "from_pay", "theirs", "absent", "binned"}
		candidates := must(s.r.Candidates(ctx, s.Member, "", tables...))(t)
		var obstacles []release.Obstacle
		for _, c := range candidates {
			obstacles = append(obstacles, c.Obstacle)
		}
		require.Equal(t, []release.Obstacle{"", release.Live, release.Restricted, release.Restricted, release.Unreadable, release.Unreadable, release.Inactive}, obstacles)
		require.Equal(t, candidates[5].Reason, strings.Replace(candidates[4].Reason, "theirs", "absent", 1), "a hidden table looks like none")

		s.dataset()
		_, err := s.r.AddMembers(ctx, s.Member, ref("shop"), tables...)
		var invalid *catalog.InvalidError
		require.ErrorAs(t, err, &invalid)
		require.Len(t, invalid.Faults, 6)
		require.Equal(t, catalog.Fault{Field: "members[1]", Message: candidates[1].Reason}, invalid.Faults[0])
		require.Empty(t, must(s.r.Dataset(ctx, s.Member, ref("shop")))(t).Members)

		for range 2 {
			require.Equal(t, []release.Member{{Table: "fine", Origin: "landed", State: catalog.Active, Version: 1, Readable: true}},
				must(s.r.AddMembers(ctx, s.Member, ref("shop"), "Fine"))(t).Members)
		}
		refused(s.save(release.Definition{Name: "other", Members: []string{"fine", "FINE"}}))(t, catalog.ErrInvalid, "members[1]: fine is listed twice")
		refused(s.r.RemoveMember(ctx, s.Colleague, ref("shop"), "fine"))(t, catalog.ErrForbidden)
		refused(s.r.RemoveMember(ctx, s.Member, ref("shop"), "pay"))(t, catalog.ErrNotFound)
		require.Empty(t, must(s.r.RemoveMember(ctx, s.Member, ref("shop"), "fine"))(t).Members)
	})
}

func TestMetadataIsCheckedAndFilledIn(t *testing.T) {
	s := embedded(t)
	for want, m := range map[string]release.Metadata{
		"license.id: \"WTFPL\" is not a known":   {License: &release.License{ID: "WTFPL"}},
		"license.name: is filled in":             {License: &release.License{ID: "CC0-1.0", Name: "CC0, by Finance"}},
		"license.url: is filled in":              {License: &release.License{ID: "CC0-1.0", URL: "https://example.org"}},
		"license.name: cannot be empty":          {License: &release.License{URL: "https://example.org"}},
		"license.url: \"http://example.org\"":    {License: &release.License{Name: "Ours", URL: "http://example.org"}},
		"links[0].url: \"javascript://x\"":       {Links: []release.Link{{URL: "javascript://x"}}},
		"links[0].url: \"https://\"":             {Links: []release.Link{{URL: "https://"}}},
		"links[0].url: holds a user name":        {Links: []release.Link{{URL: "https://a:b@example.org"}}},
		"creators[0].name: cannot be empty":      {Creators: []release.Creator{{Name: " "}}},
		"creators[0].kind: must be":              {Creators: []release.Creator{{Name: "A", Kind: "robot"}}},
		"creators[0].url: \"ftp://example.org\"": {Creators: []release.Creator{{Name: "A", URL: "ftp://example.org"}}},
		"maintenance: holds a NUL":               {Maintenance: "\x00"},
		"labels.team: is not valid UTF-8":        {Labels: map[string]string{"team": "\xff"}},
		"at most 100 each":                       {Keywords: make([]string, 101)},
	} {
		refused(s.save(release.Definition{Name: "shop", Metadata: m}))(t, catalog.ErrInvalid, want)
	}

	def := release.Definition{Name: "shop", Metadata: release.Metadata{License: &release.License{ID: "odbl-1.0"}, Creators: []release.Creator{{Name: "A"}}}}
	saved := must(s.save(def))(t)
	require.Equal(t, &release.License{ID: "ODbL-1.0", Name: "Open Data Commons Open Database License v1.0", URL: "https://opendatacommons.org/licenses/odbl/1-0/"}, saved.License)
	require.Equal(t, release.Organization, saved.Creators[0].Kind)
	require.Empty(t, def.Creators[0].Kind, "the caller's definition is left alone")
	for _, def.Metadata = range []release.Metadata{def.Metadata, saved.Metadata} {
		def.Keywords = []string{}
		again, err := s.r.SaveDataset(t.Context(), s.Colleague, "", def)
		require.NoError(t, err)
		require.Equal(t, catalog.Unchanged, again.Change)
	}
	def.License = &release.License{Name: "Ours", URL: "https://example.org/terms"}
	_, err := s.r.SaveDataset(t.Context(), s.Colleague, "", def)
	require.ErrorIs(t, err, catalog.ErrForbidden)
	require.Equal(t, def.License, must(s.save(def))(t).License)
}

func TestAGrantOnADatasetGivesNoRows(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx, private := t.Context(), catalog.LoadOptions{Private: true}
		for _, table := range []string{"mine", "edited", "walled"} {
			s.load(table, private, "n integer", "1")
		}
		must(s.Load(ctx, s.Admin, ref("admins"), catalogtest.Rows(t, "n integer"), private))(t)
		grant := func(who access.Principal, kind catalog.Kind, name, user string, level access.Level) {
			require.NoError(t, s.Grant(ctx, who, kind, ref(name), access.Grant{User: user, Level: level}))
		}
		grant(s.Admin, catalog.KindTable, "admins", "member", access.Manage)
		grant(s.Member, catalog.KindTable, "edited", "colleague", access.Edit)
		must(s.save(release.Definition{Name: "shop", Private: true, Members: []string{"mine", "edited", "walled", "admins"}}))(t)
		s.release("r1")
		s.digests("shop@r1")
		s.restrict("walled", true)

		count := func(who access.Principal, scope release.Scope) int {
			return len(must(s.r.Datasets(ctx, who, "", scope, catalog.Paging{}))(t).Items)
		}
		refused(s.r.Release(ctx, s.Colleague, ref("shop@r1")))(t, catalog.ErrNotFound)
		refused(s.r.Release(ctx, access.Principal{}, ref("shop@r1")))(t, catalog.ErrForbidden)
		require.Zero(t, count(s.Colleague, ""))
		grant(s.Member, release.KindDataset, "shop", "colleague", access.Read)
		require.Equal(t, []int{1, 0, 0, 1}, []int{count(s.Member, release.Mine), count(s.Member, release.Shared), count(s.Colleague, release.Mine), count(s.Colleague, release.Shared)})

		require.Equal(t, release.Pin{Table: "mine", Version: 1, Rows: catalog.Withheld, RowsWithheld: true}, must(s.r.Release(ctx, s.Colleague, ref("shop@r1")))(t).Members[2])
		refused(s.query(s.Colleague, "shop@r1", "SELECT * FROM mine"))(t, catalog.ErrForbidden, "ask its owner, member")
		refused(s.r.Create(ctx, s.Colleague, ref("shop"), ""))(t, catalog.ErrForbidden)
		refused(s.r.Share(ctx, s.Colleague, ref("shop"), release.ShareOptions{}))(t, catalog.ErrForbidden)

		require.Equal(t, []string{"mine", "edited"}, must(s.r.Share(ctx, s.Member, ref("shop"), release.ShareOptions{}))(t).Tables)
		require.Equal(t, []string{"1"}, catalogtest.Text(t, must(s.query(s.Colleague, "shop@r1", "SELECT * FROM mine"))(t)))
		require.Equal(t, access.Edit, must(s.Table(ctx, s.Colleague, ref("edited")))(t).Access)
		refused(s.query(s.Colleague, "shop@r1", "SELECT * FROM walled"))(t, catalog.ErrForbidden)
		refused(s.query(s.Colleague, "shop@r1", "SELECT * FROM admins"))(t, catalog.ErrForbidden)
	})
}

func TestMembersInTheTrashAndDeleted(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.LoadText("a", "n integer", "1")
		s.LoadText("b", "n integer", "2")
		s.dataset("a", "b")
		s.release("r1")
		state := func() catalog.TableState { return must(s.r.Dataset(ctx, s.Member, ref("shop")))(t).Members[1].State }

		must(s.Trash(ctx, s.Member, ref("b")))(t)
		require.Equal(t, catalog.Trashed, state())
		refused(s.create(""))(t, catalog.ErrConflict, "b is in the trash")
		require.Equal(t, []string{"2"}, s.read("shop@r1", "SELECT n FROM b"))
		must(s.Restore(ctx, s.Member, ref("b")))(t)
		require.Equal(t, catalog.Active, state())

		require.NoError(t, s.Delete(ctx, s.Member, ref("b")))
		must(s.Sweep(ctx, s.Admin))(t)
		s.dataset("a", "b")
		require.Equal(t, catalog.Deleted, state())
		require.Len(t, s.release("r2").Members, 1)

		s.LoadText("b", "n integer", "3")
		require.Equal(t, catalog.Deleted, state(), "a new table does not slip in by its name")
		require.Len(t, must(s.r.AddMembers(ctx, s.Member, ref("shop"), "b"))(t).Members, 2)
		s.release("r3")
		require.Equal(t, []string{"2"}, s.read("shop@r1", "SELECT n FROM b"))
		require.Equal(t, []string{"3"}, s.read("shop@r3", "SELECT n FROM b"))
		require.Equal(t, []string{"a ok", "b ok"}, func() []string { s.digests("shop@r1"); return s.verdicts("shop@r1") }())
		require.Equal(t, release.TableDiff{
			Table: "b", Change: release.Changed, Added: 1, Removed: 1, FromVersion: 1, ToVersion: 1,
			Totals: []catalog.Total{{Name: "n", Before: new("2"), After: new("3")}},
		}, s.diff("r1", "r3")[1])
	})
}

func TestOnlyADatasetWithoutReleasesCanBeDeleted(t *testing.T) {
	s, ctx := embedded(t), t.Context()
	s.LoadText("a", "n integer", "1")
	s.dataset("a")
	require.ErrorIs(t, s.r.DeleteDataset(ctx, s.Colleague, ref("shop")), catalog.ErrForbidden)
	require.NoError(t, s.r.DeleteDataset(ctx, s.Member, ref("shop")))
	refused(s.r.Dataset(ctx, s.Member, ref("shop")))(t, catalog.ErrNotFound)
	s.dataset("a")
	s.release("")
	require.ErrorIs(t, s.r.DeleteDataset(ctx, s.Member, ref("shop")), catalog.ErrConflict)
}
