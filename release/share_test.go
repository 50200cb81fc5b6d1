package release_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/release"
)

var (
	colleague = access.Grant{User: "colleague"}
	everyone  = access.Grant{Space: true}
)

func (s *shop) private(table string, rows ...string) {
	s.t.Helper()
	s.load(table, catalog.LoadOptions{Private: true}, "n integer", rows...)
}

func (s *shop) privateDataset(name string, members ...string) {
	s.t.Helper()
	must(s.save(release.Definition{Name: name, Private: true, Members: members}))(s.t)
}

func (s *shop) allow(kind catalog.Kind, name string, to access.Grant) {
	s.t.Helper()
	to.Level = access.Read
	require.NoError(s.t, s.Grant(s.t.Context(), s.Member, kind, ref(name), to))
}

func (s *shop) revoke(kind catalog.Kind, name string, from access.Grant) []string {
	s.t.Helper()
	return must(s.Revoke(s.t.Context(), s.Member, kind, ref(name), from))(s.t).Unshared
}

func (s *shop) share(name string) release.Share {
	s.t.Helper()
	return must(s.r.Share(s.t.Context(), s.Member, ref(name), release.ShareOptions{}))(s.t)
}

// sees gives the rows that who gets of a table, at a release or for "" as it is now, and nil for a refusal.
func (s *shop) sees(who access.Principal, at, table string) []string {
	s.t.Helper()
	sql := "SELECT n FROM " + table
	rows, err := s.Query(s.t.Context(), who, catalog.Query{SQL: sql})
	if at != "" {
		if err == nil {
			require.NoError(s.t, rows.Close())
		}
		rows, err = s.query(who, at, sql)
	}
	if fault.Refused(err) {
		return nil
	}
	return catalogtest.Text(s.t, must(rows, err)(s.t))
}

func TestADryRunSaysWhatWouldOpenAndSharingKeepsToIt(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.private("a", "1")
		s.private("b", "2")
		s.private("pay", "3")
		s.LoadText("open", "n integer", "4")
		s.privateDataset("shop", "a", "b", "pay", "open")
		s.restrict("pay", true)
		s.allow(catalog.KindTable, "b", colleague)
		s.allow(release.KindDataset, "shop", colleague)

		look := func() release.Share {
			return must(s.r.Share(ctx, s.Member, ref("shop"), release.ShareOptions{DryRun: true}))(t)
		}
		seen := look()
		require.Equal(t, []release.Opening{{Table: "a", User: "colleague"}}, seen.Opens)
		require.Equal(t, []release.Skipped{{Table: "pay", Reason: "pay is restricted, or is built from a restricted table"}}, seen.Skipped)
		require.Nil(t, s.sees(s.Colleague, "", "a"))

		s.allow(release.KindDataset, "shop", access.Grant{Group: "ops"})
		refused(s.r.Share(ctx, s.Member, ref("shop"), release.ShareOptions{Expect: seen.Fingerprint}))(t, catalog.ErrConflict, "look again")
		require.Nil(t, s.sees(s.Colleague, "", "a"))

		seen = look()
		require.Len(t, seen.Opens, 3)
		require.Equal(t, seen, must(s.r.Share(ctx, s.Member, ref("shop"), release.ShareOptions{Expect: seen.Fingerprint}))(t))
		require.Equal(t, []string{"1"}, s.sees(s.Colleague, "", "a"))
		require.Empty(t, look().Opens)
	})
}

func TestTakingAReaderOffTakesBackOnlyWhatSharingGave(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx, tables := t.Context(), []string{"shared", "earlier", "later", "asked", "twice"}
		readable := func() []string {
			return slices.DeleteFunc(slices.Clone(tables), func(table string) bool { return s.sees(s.Colleague, "", table) == nil })
		}
		for _, table := range tables {
			s.private(table, "1")
		}
		s.privateDataset("shop", tables...)
		s.privateDataset("other", "twice")
		s.allow(catalog.KindTable, "earlier", colleague)
		for _, dataset := range []string{"shop", "other"} {
			s.allow(release.KindDataset, dataset, colleague)
			s.share(dataset)
		}
		s.allow(catalog.KindTable, "later", colleague)
		request := must(s.RequestAccess(ctx, s.Colleague, catalog.KindTable, ref("asked"), access.Read, ""))(t)
		must(s.DecideAccess(ctx, s.Member, "", request.ID, true))(t)
		require.Equal(t, tables, readable())

		s.revoke(release.KindDataset, "shop", colleague)
		require.Equal(t, []string{"earlier", "later", "asked", "twice"}, readable())
		require.NoError(t, s.r.DeleteDataset(ctx, s.Member, ref("other")))
		require.Equal(t, []string{"earlier", "later", "asked"}, readable())

		require.NoError(t, s.Grant(ctx, s.Member, release.KindDataset, ref("shop"), access.Grant{User: "member", Level: access.Manage}))
		require.NoError(t, s.Transfer(ctx, s.Member, release.KindDataset, ref("shop"), "colleague"))
		s.share("shop")
		require.Equal(t, tables, readable())
		require.NoError(t, s.Transfer(ctx, s.Colleague, release.KindDataset, ref("shop"), "member"))
		require.Equal(t, []string{"earlier", "later", "asked"}, readable(), "a former owner is no reader")
	})
}

func TestTakingTheSpaceOffUnsharesWhatWasBuiltMeanwhile(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		s.private("a", "1")
		s.dataset("a")
		require.Equal(t, []release.Opening{{Table: "a", Space: true}}, s.share("shop").Opens)
		s.apply("derived: [{name: copied, sql: SELECT n FROM a}]")
		s.build()
		require.Equal(t, []string{"1"}, s.sees(s.Colleague, "", "copied"))

		require.Equal(t, []string{"a", "copied"}, s.revoke(release.KindDataset, "shop", everyone))
		require.Nil(t, s.sees(s.Colleague, "", "a"))
		require.Nil(t, s.sees(s.Colleague, "", "copied"))
	})
}

func TestAMemberThatLeavesStaysReadableOnlyInItsReleases(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.private("a", "1")
		s.dataset("a")
		s.share("shop")
		s.release("r1")
		s.private("a", "2")
		require.Equal(t, []string{"a"}, must(s.r.RemoveMember(ctx, s.Member, ref("shop"), "a"))(t).Unshared)

		require.Nil(t, s.sees(s.Colleague, "", "a"))
		refused(s.Table(ctx, s.Colleague, ref("a")))(t, catalog.ErrNotFound)
		require.Equal(t, []string{"1"}, s.sees(s.Colleague, "shop@r1", "a"))
		must(s.r.Export(ctx, s.Colleague, ref("shop@r1"), release.CSV))(t)

		must(s.r.AddMembers(ctx, s.Member, ref("shop"), "a"))(t)
		s.release("r2")
		require.Nil(t, s.sees(s.Colleague, "shop@r2", "a"))
		refused(s.r.DiffRows(ctx, s.Colleague, ref("shop"), release.Span{From: "r1"}, "a", catalog.Paging{}))(t, catalog.ErrNotFound)

		sharing := must(s.Sharing(ctx, s.Member, catalog.KindTable, ref("a")))(t)
		require.Equal(t, []access.Grant{{Space: true, Level: access.Read}}, sharing.ReleaseReaders)
		s.restrict("a", true)
		require.Nil(t, s.sees(s.Colleague, "shop@r1", "a"))
		s.restrict("a", false)
		s.revoke(catalog.KindTable, "a", everyone)
		require.Nil(t, s.sees(s.Colleague, "shop@r1", "a"))
	})
}

func TestALaterReaderCanBeLetIntoAnOldRelease(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.private("removed", "1")
		s.private("deleted", "2")
		s.privateDataset("shop", "removed", "deleted")
		s.release("r1")
		must(s.r.RemoveMember(ctx, s.Member, ref("shop"), "removed"))(t)
		require.NoError(t, s.Delete(ctx, s.Member, ref("deleted")))
		s.private("removed", "10")
		s.private("deleted", "20")

		manager := s.Colleague
		manager.ID = "manager"
		require.NoError(t, s.Grant(ctx, s.Member, release.KindDataset, ref("shop"), access.Grant{User: "manager", Level: access.Manage}))
		tried := must(s.r.Share(ctx, manager, ref("shop@r1"), release.ShareOptions{}))(t)
		require.Empty(t, tried.Opens, "managing the dataset is not enough")
		s.revoke(release.KindDataset, "shop", access.Grant{User: "manager"})

		for name, sharer := range map[string]access.Principal{"shop": s.Member, "shop@r1": s.Admin} {
			s.allow(release.KindDataset, "shop", colleague)
			const how = "ask its owner, member, or an administrator to share this release's tables"
			refused(s.query(s.Colleague, "shop@r1", "SELECT n FROM deleted"))(t, catalog.ErrForbidden, how)
			refused(s.r.Export(ctx, s.Colleague, ref("shop@r1"), release.CSV))(t, catalog.ErrForbidden, how)

			require.Equal(t, []release.Opening{
				{Table: "deleted", User: "colleague", Releases: []int{1}},
				{Table: "removed", User: "colleague", Releases: []int{1}},
			}, must(s.r.Share(ctx, sharer, ref(name), release.ShareOptions{}))(t).Opens)
			require.Equal(t, []string{"1"}, s.sees(s.Colleague, "shop@r1", "removed"))
			require.Equal(t, []string{"2"}, s.sees(s.Colleague, "shop@r1", "deleted"))
			require.Len(t, must(s.r.Verify(ctx, s.Colleague, ref("shop@r1")))(t), 2)
			require.Nil(t, s.sees(s.Colleague, "", "removed"))
			require.Nil(t, s.sees(s.Colleague, "", "deleted"))
			s.revoke(release.KindDataset, "shop", colleague)
		}
	})
}

func TestADeletedTableIsGrantedByItsID(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.private("pay", "1")
		s.dataset("pay")
		s.release("r1")
		s.restrict("pay", true)
		require.NoError(t, s.Delete(ctx, s.Member, ref("pay")))
		s.private("pay", "2")
		id := must(s.r.Release(ctx, s.Colleague, ref("shop@r1")))(t).Members[0].DeletedID

		require.Empty(t, s.share("shop@r1").Opens)
		refused(s.query(s.Colleague, "shop@r1", "SELECT n FROM pay"))(t, catalog.ErrForbidden, "by its id, "+id)
		err := s.Grant(ctx, s.Colleague, catalog.KindTable, ref(id), access.Grant{User: "colleague", Level: access.Read})
		require.ErrorIs(t, err, catalog.ErrNotFound)
		s.allow(catalog.KindTable, id, colleague)
		require.Equal(t, []string{"1"}, s.sees(s.Colleague, "shop@r1", "pay"))
		require.Nil(t, s.sees(s.Colleague, "", "pay"))
		s.revoke(catalog.KindTable, id, colleague)
		require.Nil(t, s.sees(s.Colleague, "shop@r1", "pay"))
	})
}

func TestPinnedVersionsFollowThePrivacyOfTheirSources(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.private("secret", "1")
		s.LoadText("plain", "n integer", "2")
		s.apply("derived: [{name: d, sql: SELECT n FROM secret}]")
		s.build()
		s.dataset("d")
		s.release("r1")
		s.apply("derived: [{name: d, sql: SELECT n FROM plain}]")
		s.build()
		s.release("r2")

		require.Equal(t, []release.Opening{{Table: "d", Space: true}, {Table: "d", Space: true, Releases: []int{1}}}, s.share("shop").Opens)
		require.Equal(t, []string{"1"}, s.sees(s.Colleague, "shop@r1", "d"))
		must(s.r.RemoveMember(ctx, s.Member, ref("shop"), "d"))(t)
		require.Equal(t, []string{"2"}, s.sees(s.Colleague, "shop@r2", "d"))

		s.revoke(catalog.KindTable, "plain", everyone)
		require.Nil(t, s.sees(s.Colleague, "shop@r2", "d"))
		require.Equal(t, []release.Opening{{Table: "d", Space: true, Releases: []int{2}}}, s.share("shop").Opens)
		require.Equal(t, []string{"2"}, s.sees(s.Colleague, "shop@r2", "d"))
	})
}

// The model is the set of reasons for which each reader has each table: directly, or through a dataset.
func TestAccessLastsExactlyAsLongAsItsReasons(t *testing.T) {
	type reason struct{ table, through string }
	s, ctx, random := embedded(t), t.Context(), rand.New(rand.NewPCG(19, 1))
	tables, datasets := []string{"a", "b"}, []string{"x", "y"}
	readers := []access.Grant{colleague, {Group: "ops"}}
	principals := []access.Principal{s.Colleague, {ID: "clerk", Spaces: s.Colleague.Spaces, Groups: []string{"ops"}}}
	for i := range tables {
		s.private(tables[i], "1")
		s.privateDataset(datasets[i])
	}
	member := map[reason]bool{}
	reads := []map[string]bool{{}, {}}
	reasons := []map[reason]bool{{}, {}}
	var log []string
	for range 400 {
		who, table, dataset, step := random.IntN(2), tables[random.IntN(2)], datasets[random.IntN(2)], random.IntN(12)
		log = append(log, fmt.Sprint(step, " ", who, " ", table, " ", dataset))
		switch step {
		case 0, 1:
			s.allow(release.KindDataset, dataset, readers[who])
			reads[who][dataset] = true
		case 2:
			s.revoke(release.KindDataset, dataset, readers[who])
			reads[who][dataset], reasons[who][reason{"a", dataset}], reasons[who][reason{"b", dataset}] = false, false, false
		case 3, 4:
			must(s.r.AddMembers(ctx, s.Member, ref(dataset), table))(t)
			member[reason{table, dataset}] = true
		case 5:
			if left := (reason{table, dataset}); member[left] {
				must(s.r.RemoveMember(ctx, s.Member, ref(dataset), table))(t)
				member[left], reasons[0][left], reasons[1][left] = false, false, false
			}
		case 6:
			s.allow(catalog.KindTable, table, readers[who])
			reasons[who][reason{table, ""}] = true
		case 7, 8:
			s.revoke(catalog.KindTable, table, readers[who])
			for _, through := range []string{"", "x", "y"} {
				reasons[who][reason{table, through}] = false
			}
		default:
			s.share(dataset)
			for i := range readers {
				for _, table := range tables {
					reasons[i][reason{table, dataset}] = reads[i][dataset] && member[reason{table, dataset}]
				}
			}
		}
		for i, principal := range principals {
			for _, table := range tables {
				_, err := s.Table(ctx, principal, ref(table))
				want := reasons[i][reason{table, ""}] || reasons[i][reason{table, "x"}] || reasons[i][reason{table, "y"}]
				require.Equal(t, want, err == nil, "%s and %s after %v", principal.ID, table, log)
			}
		}
	}
}

func TestTurningPrivateOnTakesTheSpaceOffADataset(t *testing.T) {
	s, ctx := embedded(t), t.Context()
	s.private("a", "1")
	def := release.Definition{Name: "shop", Members: []string{"a"}}
	must(s.save(def))(t)
	s.share("shop")

	def.Private = true
	refused(s.r.SaveDataset(ctx, s.Colleague, "", def))(t, catalog.ErrForbidden)
	require.Equal(t, []string{"a"}, must(s.save(def))(t).Unshared)
	refused(s.r.Dataset(ctx, s.Colleague, ref("shop")))(t, catalog.ErrNotFound)

	s.allow(release.KindDataset, "shop", everyone)
	require.Equal(t, catalog.Unchanged, must(s.r.SaveDataset(ctx, s.Member, "", def))(t).Change, "saying it again changes nothing")
	must(s.r.Dataset(ctx, s.Colleague, ref("shop")))(t)
}
