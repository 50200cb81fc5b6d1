package release_test

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// ticker is the origin of a live table whose one row counts its reads. A release reads it between taking
// its snapshot and the first build, so a test can do other work just then.
type ticker struct {
	t         *testing.T
	reads     int
	meanwhile func()
	// filters are those that the last read was given.
	filters []warehouse.Filter
	// inPlace, if set, is the SQL that gives the row instead.
	inPlace string
}

func (k *ticker) Describe(context.Context, *origin.Proposal) (origin.Shape, error) {
	return origin.Shape{Columns: catalogtest.Rows(k.t, "n integer").Schema(), Live: true, Volatile: true}, nil
}

func (k *ticker) Bind(ctx context.Context, lease *origin.Lease, sources []*origin.Source) error {
	k.reads, k.filters = k.reads+1, sources[0].Filters
	stored, err := lease.Load(ctx, catalogtest.Rows(k.t, "n integer", strconv.Itoa(k.reads)))
	sources[0].Relation = stored.Relation
	if k.inPlace != "" {
		sources[0].Relation = warehouse.Relation{Schema: stored.Schema, Query: &warehouse.Query{SQL: k.inPlace, Schema: stored.Schema}}
		lease.Warn("it is random")
	}
	if work := k.meanwhile; work != nil {
		k.meanwhile = nil
		work()
	}
	return err
}

// withTicker adds the live table ticks, and the models tick and tock that read it.
func (s *shop) withTicker() *ticker {
	k, ctx := &ticker{t: s.t}, s.t.Context()
	module := origin.Module{Name: "ticker", Origins: map[string]origin.Origin{"ticker": k}}
	require.NoError(s.t, enginetest.Parts(s.Catalog).Origins.Register(ctx, module))
	must(s.Save(ctx, s.Member, "", catalog.Definition{Origin: "ticker", Body: []byte(`{"name": "ticks"}`)}, catalog.SaveOptions{}))(s.t)
	s.apply(`models:
  - {name: tick, grain: a row, sources: [{alias: s, table: ticks}], columns: [{name: n}]}
  - {name: tock, grain: a row, sources: [{alias: s, table: ticks}], columns: [{name: n}]}`)
	return k
}

func (s *shop) buildAndRelease() release.Release {
	s.t.Helper()
	return must(s.createWith(release.CreateOptions{Build: true}))(s.t)
}

func TestABuildForAReleaseKeepsToItsSnapshot(t *testing.T) {
	const all = "SELECT src.n, top.n, side.n, tick.n, tock.n FROM src, top, side, tick, tock"
	each(t, func(t *testing.T, s *shop) {
		s.load("src", catalog.LoadOptions{Retention: catalog.Duration(time.Second)}, "n integer", "1")
		s.apply(fork)
		k := s.withTicker()
		s.dataset("src", "top", "side", "tick", "tock")

		k.meanwhile = func() {
			s.LoadText("src", "n integer", "2")
			s.Clock.Advance(time.Hour)
			must(s.Sweep(t.Context(), s.Admin))(t)
		}
		require.Empty(t, s.buildAndRelease().Warnings)
		require.Equal(t, []string{"1|1|1|1|1"}, s.read("shop@1", all))
		require.Equal(t, []string{"2|1|1|1|1"}, s.QueryText(all), "nothing overtook the builds, so they are current")

		k.meanwhile = func() {
			s.Clock.Advance(time.Hour)
			s.LoadText("src", "n integer", "3")
			s.buildOnly("top", "tick")
		}
		require.Empty(t, s.buildAndRelease().Warnings)
		s.Clock.Advance(time.Hour)
		must(s.Sweep(t.Context(), s.Admin))(t)
		require.Equal(t, []string{"2|2|2|2|2"}, s.read("shop@2", all))
		require.Equal(t, []string{"3|3|2|3|2"}, s.QueryText(all), "no table went back")
		require.Equal(t, release.Drift{Table: "top", Change: release.Ahead, Pinned: 3, Current: 2},
			must(s.r.Drift(t.Context(), s.Member, ref("shop@2")))(t)[4])

		s.buildAndRelease()
		require.Equal(t, []string{"3|3|3|4|4"}, s.read("shop@3", all))
	})
}

func TestWhatWasUpToDateInTheSnapshotIsNotBuiltAgain(t *testing.T) {
	s := embedded(t).forked()
	k := s.withTicker()
	s.dataset("top", "tick")
	k.meanwhile = func() {
		s.LoadText("src", "n integer", "2")
		s.buildOnly("top")
	}
	require.Equal(t, 1, s.buildAndRelease().Members[1].Version)
	require.Equal(t, []string{"2"}, s.QueryText("SELECT n FROM top"))
}

func TestABuildForAReleaseReadsTheColumnsOfItsSnapshot(t *testing.T) {
	s := embedded(t)
	s.LoadText("src", "n integer", "1")
	s.apply("derived: [{name: copied, sql: SELECT * FROM src}]")
	k := s.withTicker()
	s.dataset("src", "copied", "tick")
	k.meanwhile = func() { s.LoadText("src", "n integer; m integer", "2|3") }
	s.buildAndRelease()
	require.Equal(t, []string{"1"}, s.read("shop@1", "SELECT * FROM copied"))
	s.build()
	require.Equal(t, []string{"2|3"}, s.QueryText("SELECT * FROM copied"))
}

func TestALiveTableThatIsReadInPlaceGivesAllBuildsTheSameRows(t *testing.T) {
	s := embedded(t)
	s.withTicker().inPlace = "SELECT CAST(random() * 1e15 AS BIGINT) AS n"
	s.dataset("tick", "tock")
	require.Equal(t, []string{"it is random"}, s.buildAndRelease().Warnings)
	require.Equal(t, s.read("shop@1", "SELECT n FROM tick"), s.read("shop@1", "SELECT n FROM tock"))
}

func TestABuildForAReleaseReadsNoMoreOfALiveTableThanAnyBuild(t *testing.T) {
	s := embedded(t)
	k := s.withTicker()
	s.apply(`
models: [{name: few, grain: a row, sources: [{alias: s, table: ticks}], columns: [{name: n}], filters: [s.n < 5]}]
derived: [{name: copied, sql: SELECT n FROM few}]`)
	s.dataset("copied")
	s.buildAndRelease()
	require.Equal(t, 1, k.reads)
	require.Len(t, k.filters, 1)
}

func TestAFailedBuildReleasesNothing(t *testing.T) {
	s := embedded(t).forked()
	k, build := s.withTicker(), release.CreateOptions{Build: true, Force: true}
	s.dataset("side", "tick")
	k.meanwhile = func() {
		s.apply("views: [{name: seen, grain: a row, sources: [{alias: s, table: src}], columns: [{name: n, expr: s.n * 2}]}]")
	}
	refused(s.createWith(build))(t, catalog.ErrConflict, "nothing was released", "side: its definition")

	k.meanwhile = func() { s.dataset("side", "tick", "top") }
	refused(s.createWith(build))(t, catalog.ErrConflict, "the members of shop changed")

	s.apply("derived: [{name: mid, sql: SELECT n FROM src, checks: [{kind: row_count, min: 5}]}]")
	refused(s.createWith(build))(t, catalog.ErrConflict, "nothing was released", "mid: ")
	require.Empty(t, must(s.r.Releases(t.Context(), s.Member, ref("shop"), catalog.Paging{}))(t).Items)
}

func TestTablesThatAreWrittenAllTheTimeCanBeReleased(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx, records, added, loaded := t.Context(), must(managed.Open(t.Context(), s.Catalog))(t), 0, 0
		log := managed.Declaration{Name: "log", Writers: []string{"ops"}, Columns: []managed.Column{{Name: "id", Type: "string", Key: true}}}
		must(records.Declare(ctx, s.Admin, "", log, catalog.SaveOptions{}))(t)
		require.NoError(t, s.Grant(ctx, s.Admin, catalog.KindTable, ref("log"), access.Grant{Space: true, Level: access.Read}))
		add := func(ctx context.Context) error {
			added++
			_, err := records.Add(ctx, s.Admin, ref("log"), managed.Addition{Values: managed.Values{"id": strconv.Itoa(added)}})
			return err
		}
		load := func(ctx context.Context) error {
			loaded++
			_, err := connector.LoadStructs(ctx, s.Catalog, s.Member, ref("src"), []struct{ N int }{{loaded}}, catalog.LoadOptions{})
			return err
		}
		require.NoError(t, errors.Join(add(ctx), load(ctx)))
		s.apply(`derived:
  - {name: copied, sql: SELECT id FROM log}
  - {name: total, sql: "SELECT count(*) AS records, max(n) AS n FROM copied CROSS JOIN src"}`)
		s.build()
		s.dataset("log", "src", "total")
		require.NoError(t, add(ctx))
		refused(s.create(""))(t, catalog.ErrConflict, "different versions of log,", "build total first")

		others, most := runner.New(s.Catalog, runner.Config{}), int64(0)
		buildCopy := func(ctx context.Context) error {
			before, err := s.Table(ctx, s.Member, ref("copied"))
			if err != nil || before.Rows < most {
				return cmp.Or(err, errors.New("a table went back to older inputs"))
			}
			runs, err := others.Build(ctx, s.Member, runner.Request{Tables: []string{"copied"}})
			if err == nil {
				most = runs[0].Rows
			}
			return err
		}
		paced := func(step func(context.Context) error) func(context.Context) error {
			return func(ctx context.Context) error {
				time.Sleep(20 * time.Millisecond) // The writers would otherwise take all of the processor.
				return step(ctx)
			}
		}
		during(t, func() {
			for range 3 {
				if _, err := s.createWith(release.CreateOptions{Build: true}); err != nil {
					require.ErrorContains(t, err, "nothing has changed")
				}
				want := s.read("shop@latest", "SELECT count(*), max(n) FROM log CROSS JOIN src")
				require.Equal(t, want, s.read("shop@latest", "SELECT * FROM total"))
			}
		}, paced(add), paced(load), paced(buildCopy))
	})
}
