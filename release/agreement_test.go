package release_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/release"
)

// fork has two branches from src. One goes through mid and the other through a view.
const fork = `
derived:
  - {name: mid, retention: 1s, sql: SELECT n FROM src}
  - {name: top, sql: SELECT sum(n) AS n FROM mid}
  - {name: both_ways, sql: SELECT mid.n + src.n AS n FROM mid CROSS JOIN src}
  - {name: tally, sql: SELECT count(*) AS n FROM src}
views:
  - {name: seen, grain: a row, sources: [{alias: s, table: src}], columns: [{name: n}]}
models:
  - {name: side, grain: all, sources: [{alias: s, table: seen}], columns: [{name: n, expr: s.n, aggregate: sum}]}
`

func (s *shop) forked(members ...string) *shop {
	s.t.Helper()
	s.LoadText("src", "n integer", "1")
	s.apply(fork)
	s.build()
	s.dataset(members...)
	return s
}

func (s *shop) buildOnly(tables ...string) {
	s.t.Helper()
	must(runner.New(s.Catalog, runner.Config{}).Build(s.t.Context(), s.Member, runner.Request{Tables: tables}))(s.t)
}

func (s *shop) createWith(opts release.CreateOptions) (release.Release, error) {
	return s.r.CreateWith(s.t.Context(), s.Member, ref("shop"), opts)
}

func TestMembersFromDifferentVersionsAreRefusedUnlessForced(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		s.forked("mid", "top")
		s.LoadText("src", "n integer", "2")
		s.buildOnly("mid")
		refused(s.create(""))(t, catalog.ErrConflict, "different versions of mid, src,", "build top first")

		forced := must(s.createWith(release.CreateOptions{Force: true}))(t)
		require.Contains(t, forced.Warnings[0], "top did not agree")
		require.Equal(t, forced.Warnings, must(s.r.Release(t.Context(), s.Member, ref("shop@1")))(t).Warnings)

		s.buildOnly("top")
		require.Empty(t, must(s.createWith(release.CreateOptions{Force: true}))(t).Warnings)
	})
}

func TestDisagreementIsFoundThroughViewsAndSweptVersions(t *testing.T) {
	s := embedded(t).forked("top", "side")
	s.LoadText("src", "n integer", "2")
	s.buildOnly("mid")
	s.Clock.Advance(time.Hour)
	require.Equal(t, 1, must(s.Sweep(t.Context(), s.Admin))(t).Versions)
	require.Len(t, s.release("").Warnings, 2, "both are out of date, and agree")

	s.buildOnly("side")
	refused(s.create(""))(t, catalog.ErrConflict, "different versions of src,", "build top first")
}

func TestAViewCountsAtItsRevision(t *testing.T) {
	s := embedded(t).forked()
	s.apply("models: [{name: twin, grain: all, sources: [{alias: s, table: seen}], columns: [{name: n, expr: s.n, aggregate: sum}]}]")
	s.apply("views: [{name: seen, grain: a row, sources: [{alias: s, table: src}], columns: [{name: n, expr: s.n * 2}]}]")
	s.buildOnly("twin")
	s.dataset("side", "twin")
	refused(s.create(""))(t, catalog.ErrConflict, "different versions of seen,", "build side first")
}

func TestAVersionAgreesWithEveryInputThatGaveItsRows(t *testing.T) {
	s := embedded(t).forked()
	s.apply("derived: [{name: doubled, sql: SELECT n * 2 AS n FROM tally}]")
	s.build()
	s.LoadText("src", "n integer", "2")
	s.dataset("src", "doubled")
	refused(s.create(""))(t, catalog.ErrConflict, "build doubled first")

	s.buildOnly("tally")
	require.Equal(t, 1, s.release("").Members[0].Version, "the count is the same for the new rows")
	s.dataset("top", "doubled")
	s.release("both-fit-the-first")

	s.buildOnly("side")
	s.dataset("top", "doubled", "side")
	refused(s.create(""))(t, catalog.ErrConflict, "build top first")
}

func TestOneMemberCanDisagreeWithItself(t *testing.T) {
	s := embedded(t).forked("both_ways")
	must(s.SetEnabled(t.Context(), s.Member, ref("mid"), false))(t)
	s.LoadText("src", "n integer", "2")
	s.buildOnly("both_ways")
	refused(s.create(""))(t, catalog.ErrConflict, "different versions of src,", "build both_ways first")
	refused(s.createWith(release.CreateOptions{Build: true}))(t, catalog.ErrConflict, "disabled or that you may not build")
}

func TestRestoredVersionsMustAgreeToo(t *testing.T) {
	s := embedded(t).forked("src", "mid")
	restore := func(table string) {
		must(s.RestoreVersion(t.Context(), s.Member, ref(table), 1, catalog.SaveOptions{}))(t)
	}
	s.LoadText("src", "n integer", "2")
	s.build()
	restore("mid")
	for _, build := range []bool{false, true} {
		opts := release.CreateOptions{Build: build}
		refused(s.createWith(opts))(t, catalog.ErrConflict, "build mid first", "older version of mid was restored")
	}
	restore("src")
	s.release("")
	s.dataset("src", "side")
	refused(s.create(""))(t, catalog.ErrConflict, "build side first")
}

func TestARefusalNamesNoTableThatTheCallerCannotSee(t *testing.T) {
	s, ctx := embedded(t), t.Context()
	s.load("secret", catalog.LoadOptions{Private: true}, "n integer", "1")
	s.apply("derived: [{name: one, sql: SELECT n FROM secret}, {name: two, sql: SELECT n FROM secret}]")
	s.build()
	for _, table := range []string{"one", "two"} {
		require.NoError(t, s.Grant(ctx, s.Member, catalog.KindTable, ref(table), access.Grant{Space: true, Level: access.Read}))
	}
	must(s.r.SaveDataset(ctx, s.Colleague, "", release.Definition{Name: "theirs", Members: []string{"one", "two"}}))(t)
	s.LoadText("secret", "n integer", "2")
	s.buildOnly("one")

	_, err := s.r.Create(ctx, s.Colleague, ref("theirs"), "")
	require.ErrorContains(t, err, "a table that you cannot see")
	require.ErrorContains(t, err, "build two first")
	require.NotContains(t, err.Error(), "secret")
	refused(s.r.CreateWith(ctx, s.Colleague, ref("theirs"), release.CreateOptions{Build: true}))(t, catalog.ErrForbidden, "edit access")
	forced := must(s.r.CreateWith(ctx, s.Colleague, ref("theirs"), release.CreateOptions{Force: true}))(t)
	require.NotContains(t, strings.Join(forced.Warnings, " "), "secret")
}
