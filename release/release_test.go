package release_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/release"
)

func TestReleasesAreNamedThreeWays(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.LoadText("a", "n integer", "1")
		s.LoadText("outside", "n integer", "1")
		s.dataset("a")
		refused(s.r.Release(ctx, s.Member, ref("shop@latest")))(t, catalog.ErrNotFound)
		for _, label := range []string{"12", "latest", "Latest", "a@b", "-x", "a b", "\x00"} {
			refused(s.create(label))(t, catalog.ErrInvalid, "label")
		}
		s.release("2026.q1")
		s.LoadText("a", "n integer", "2")
		refused(s.create("2026.q1"))(t, catalog.ErrConflict, "release 1 already has the label")
		require.Equal(t, 2, s.release("").Number)
		s.LoadText("a", "n integer", "3")

		for name, want := range map[string]string{"shop@2026.q1": "1", "shop@1": "1", "Shop@2": "2", "shop@latest": "2"} {
			require.Equal(t, []string{want}, s.read(name, "SELECT n FROM a"), name)
		}
		for _, name := range []string{"shop@3", "shop@0", "shop@+1", "shop@99999999999999999999", "shop@\x00", "none@1"} {
			refused(s.query(s.Member, name, "SELECT n FROM a"))(t, catalog.ErrNotFound)
		}
		refused(s.query(s.Member, "shop", "SELECT n FROM a"))(t, catalog.ErrInvalid, "DATASET@LABEL")
		refused(s.query(s.Member, "shop@1", "SELECT n FROM outside"))(t, catalog.ErrNotFound, "the release has no table")

		first := must(s.r.Releases(ctx, s.Member, ref("shop"), catalog.Paging{Limit: 1}))(t)
		second := must(s.r.Releases(ctx, s.Member, ref("shop"), catalog.Paging{Limit: 1, Cursor: first.NextCursor}))(t)
		require.Equal(t, []int{2, 1}, []int{first.Items[0].Number, second.Items[0].Number})
		require.Empty(t, second.NextCursor)
	})
}

const chain = `
derived:
  - {name: mid, sql: SELECT n FROM src}
  - {name: top, sql: SELECT n FROM mid}
`

func TestWhatAReleaseRefusesAndWarnsOf(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		s.LoadText("src", "n integer", "1")
		s.apply(chain)
		s.dataset()
		refused(s.create(""))(t, catalog.ErrConflict, "no table to release")
		s.dataset("mid", "top")
		refused(s.create(""))(t, catalog.ErrConflict, "mid has never been built", "top has never been built")
		s.build()
		require.Empty(t, s.release("").Warnings)
		refused(s.create("again"))(t, catalog.ErrConflict, "nothing has changed since shop@1")

		s.LoadText("src", "n integer", "2")
		s.dataset("top", "mid")
		refused(s.create(""))(t, catalog.ErrConflict, "nothing has changed")
		s.dataset("top")
		require.Len(t, s.release("").Warnings, 1)
		require.Contains(t, must(s.r.Release(t.Context(), s.Member, ref("shop@2")))(t).Warnings[0], "top was out of date")

		s.build()
		s.restrict("src", true)
		refused(s.create(""))(t, catalog.ErrForbidden, "top is restricted, or is built from a restricted table")
		require.NoError(t, s.AddClearance(t.Context(), s.Member, ref("src"), "top"))
		require.Equal(t, 3, s.release("").Number)
	})
}

func TestAReleaseKeepsMetadataDefinitionsAndInputs(t *testing.T) {
	s, ctx := embedded(t), t.Context()
	s.load("src", catalog.LoadOptions{Private: true}, "n integer", "1")
	s.apply(chain)
	s.build()
	require.NoError(t, s.Grant(ctx, s.Member, catalog.KindTable, ref("mid"), access.Grant{Space: true, Level: access.Read}))
	s.dataset("mid")
	made := s.release("r1")

	s.LoadText("src", "n integer", "2")
	s.apply("derived: [{name: mid, sql: SELECT n + 1 AS n FROM src}]\ndatasets: [{name: shop, members: [mid], description: Changed.}]")
	s.build()
	require.Equal(t, made, must(s.r.Release(ctx, s.Member, ref("shop@r1")))(t))
	require.Equal(t, "What the shop sold.", made.Metadata.Description)
	require.Contains(t, string(made.Members[0].Definition), "SELECT n FROM src")
	require.Equal(t, "src 1", fmt.Sprint(made.Members[0].Inputs[0].Table, " ", made.Members[0].Inputs[0].Version))

	seen := must(s.r.Release(ctx, s.Colleague, ref("shop@r1")))(t).Members[0]
	require.NotEmpty(t, seen.Columns)
	require.Empty(t, seen.Definition, "it names a table that they cannot see")
	require.Empty(t, seen.Inputs)
}

func TestMembersAgainstARelease(t *testing.T) {
	s := embedded(t)
	for _, table := range []string{"ahead", "behind", "dropped", "fresh", "same"} {
		s.LoadText(table, "n integer", "1")
	}
	s.LoadText("behind", "n integer", "2")
	s.dataset("ahead", "behind", "dropped", "same")
	s.release("r1")
	s.LoadText("ahead", "n integer", "2")
	must(s.RestoreVersion(t.Context(), s.Member, ref("behind"), 1, catalog.SaveOptions{}))(t)
	s.dataset("same", "fresh", "behind", "ahead")
	require.Equal(t, []release.Drift{
		{Table: "ahead", Change: release.Ahead, Pinned: 1, Current: 2},
		{Table: "behind", Change: release.Behind, Pinned: 2, Current: 1},
		{Table: "dropped", Change: release.Removed, Pinned: 1},
		{Table: "fresh", Change: release.Added, Current: 1},
		{Table: "same", Change: release.Unchanged, Pinned: 1, Current: 1},
	}, must(s.r.Drift(t.Context(), s.Member, ref("shop@r1")))(t))
}

func TestPinsOutrankRetention(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		s.load("a", catalog.LoadOptions{Retention: catalog.Duration(24 * time.Hour)}, "n integer", "1")
		s.dataset("a")
		s.release("r1")
		s.LoadText("a", "n integer", "2")
		s.LoadText("a", "n integer", "3")
		s.Clock.Advance(30 * 24 * time.Hour)
		require.Equal(t, 1, must(s.Sweep(t.Context(), s.Admin))(t).Versions)
		require.Equal(t, []string{"1"}, s.read("shop@r1", "SELECT n FROM a"))
		require.Equal(t, []string{"3"}, s.QueryText("SELECT n FROM a"))
		refused(s.Read(t.Context(), s.Member, ref("a"), 2))(t, catalog.ErrNotFound)
	})
}

// during repeats each step, in a goroutine of its own, while main runs.
func during(t *testing.T, main func(), steps ...func(context.Context) error) {
	t.Helper()
	var stop atomic.Bool
	var work errgroup.Group
	defer func() {
		stop.Store(true)
		require.NoError(t, work.Wait())
	}()
	for _, step := range steps {
		work.Go(func() (err error) {
			for err == nil && !stop.Load() {
				err = step(t.Context())
			}
			stop.Store(true)
			return err
		})
	}
	main()
}

// releaseUntil calls check after each try at a release, until there are enough of them.
func (s *shop) releaseUntil(enough int, check func(latest int)) {
	s.t.Helper()
	deadline := time.Now().Add(2 * time.Minute) // Only a step that has failed leaves it waiting.
	for latest := 0; latest < enough; {
		require.True(s.t, time.Now().Before(deadline), "nothing changes")
		made, err := s.createWith(release.CreateOptions{Force: true})
		if !errors.Is(err, catalog.ErrConflict) {
			require.NoError(s.t, err)
			latest = made.Number
		}
		check(latest)
	}
}

func TestAReleaseNeverChangesDuringRebuildsAndSweeps(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		s.load("src", catalog.LoadOptions{Retention: catalog.Duration(time.Second)}, "n integer", "0", "0")
		s.apply("derived: [{name: total, retention: 1s, sql: 'SELECT max(n) AS n FROM src'}]")
		s.build()
		s.dataset("src", "total")
		var swept atomic.Int64
		n, seen := 0, map[int][]string{}
		readAll := func(latest int) {
			for number := 1; number <= latest; number++ {
				rows := s.read("shop@"+strconv.Itoa(number), "SELECT src.n, total.n FROM src CROSS JOIN total")
				if require.Len(t, rows, 2); seen[number] == nil {
					seen[number] = rows
				}
				require.Equal(t, seen[number], rows, "release %d", number)
			}
		}
		during(t, func() {
			s.releaseUntil(5, readAll)
			// Unpinned versions now go, beside the pinned ones.
			for deadline := time.Now().Add(2 * time.Minute); swept.Load() < 3; readAll(5) {
				require.True(t, time.Now().Before(deadline), "nothing is swept")
			}
		}, func(ctx context.Context) error {
			n++
			if _, err := connector.LoadStructs(ctx, s.Catalog, s.Member, ref("src"), []struct{ N int }{{n}, {n}}, catalog.LoadOptions{}); err != nil {
				return err
			}
			_, err := s.models.Build(ctx, s.Member, ref("total"))
			return err
		}, func(ctx context.Context) error {
			s.Clock.Advance(time.Hour)
			result, err := s.Sweep(ctx, s.Admin)
			swept.Add(int64(result.Versions))
			return err
		})
		readAll(5)
	})
}

func TestAllMembersArePinnedAtOneInstantDuringRecordWrites(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		records, added := must(managed.Open(t.Context(), s.Catalog))(t), 0
		// Each id goes into both tables in turn, so at any instant the first leads by at most one.
		add := func(ctx context.Context) (err error) {
			added++
			for _, table := range []string{"first", "second"} {
				if _, err = records.Add(ctx, s.Admin, ref(table), managed.Addition{Values: managed.Values{"id": strconv.Itoa(added)}}); err != nil {
					break
				}
			}
			return err
		}
		for _, table := range []string{"first", "second"} {
			_, err := records.Declare(t.Context(), s.Admin, "", managed.Declaration{Name: table, Writers: []string{"ops"}, Columns: []managed.Column{{Name: "id", Type: "string", Key: true}}}, catalog.SaveOptions{})
			require.NoError(t, err)
			require.NoError(t, s.Grant(t.Context(), s.Admin, catalog.KindTable, ref(table), access.Grant{Space: true, Level: access.Read}))
		}
		require.NoError(t, add(t.Context()))
		s.dataset("first", "second")
		during(t, func() { s.releaseUntil(6, func(int) {}) }, add)

		for number := 1; number <= 6; number++ {
			at := "shop@" + strconv.Itoa(number)
			pins := must(s.r.RecordDigests(t.Context(), s.Member, ref(at)))(t).Members
			require.Contains(t, []int64{0, 1}, pins[0].Rows-pins[1].Rows)
			require.Equal(t, []string{fmt.Sprint(pins[0].Rows)}, s.read(at, "SELECT count(*) FROM first"))
		}
		require.NoError(t, add(t.Context()))
		require.Equal(t, []string{"first ok", "second ok"}, s.verdicts("shop@1"))
		require.Equal(t, int64(added), s.diff("1", "")[0].Added+must(s.r.Release(t.Context(), s.Member, ref("shop@1")))(t).Members[0].Rows)
		require.Equal(t, []string{"first ok", "second ok"}, verifyFolder(t, s.export("shop@1", release.CSV)))
	})
}

func TestRestrictionHoldsForEveryReadOfAnOldRelease(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.LoadText("src", "n integer", "1")
		s.LoadText("open", "n integer", "1")
		s.apply(chain)
		s.build()
		require.NoError(t, s.Grant(ctx, s.Member, catalog.KindTable, ref("top"), access.Grant{Space: true, Level: access.Read}))
		s.dataset("top", "open")
		s.release("r1")
		s.digests("shop@r1")
		prepared := must(s.r.Export(ctx, s.Colleague, ref("shop@r1"), release.CSV))(t)
		// Today's definition no longer reads src, but the pinned rows came from it.
		s.apply("derived: [{name: top, sql: SELECT n + 5 AS n FROM open}]")
		s.build()
		s.restrict("src", true)

		for _, who := range []access.Principal{s.Colleague, s.Admin} {
			refused(s.query(who, "shop@r1", "SELECT * FROM top"))(t, catalog.ErrForbidden)
			refused(s.r.Verify(ctx, who, ref("shop@r1")))(t, catalog.ErrForbidden)
			refused(s.r.Export(ctx, who, ref("shop@r1"), release.CSV))(t, catalog.ErrForbidden)
			refused(s.r.DiffRows(ctx, who, ref("shop"), release.Span{From: "r1"}, "top", catalog.Paging{}))(t, catalog.ErrForbidden)
			diff := must(s.r.Diff(ctx, who, ref("shop"), release.Span{From: "r1"}))(t)[1]
			require.Contains(t, diff.Withheld, "restricted")
			require.EqualValues(t, catalog.Withheld, diff.Added)
			pins := must(s.r.RecordDigests(ctx, who, ref("shop@r1")))(t).Members
			require.NotEmpty(t, pins[0].Digest)
			require.Empty(t, pins[1].Digest)
		}
		require.ErrorIs(t, prepared.WriteFolder(ctx, t.TempDir()), catalog.ErrForbidden)
		require.Equal(t, []string{"1"}, catalogtest.Text(t, must(s.query(s.Member, "shop@r1", "SELECT * FROM top"))(t)))
	})
}
