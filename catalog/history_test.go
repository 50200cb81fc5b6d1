package catalog_test

import (
	"bytes"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
)

func TestEachRunsEndIsLoggedAndCounted(t *testing.T) {
	var log bytes.Buffer
	f := open(t, catalog.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	f.source(scripted{Name: "a"})
	f.derive("b", "SELECT n FROM a")
	f.failBuild("ana earns 90000")
	require.Contains(t, log.String(),
		`msg="run ended" space=default table=a run=`+f.runs("a")[0].ID+" state=failed trigger=manual actor=member")
	require.NotContains(t, log.String(), "90000")
	require.Equal(t, catalog.Metrics{
		Runs:      map[catalog.RunState]int64{"succeeded": 0, "failed": 1, "canceled": 1, "skipped": 0},
		Unhealthy: map[catalog.HealthState]int{"failed": 1, "blocked": 1, "broken": 0, "stale": 0, "damaged": 0},
	}, must(f.Metrics(f.ctx))(t))
}

func TestOldRunsGoUnlessHealthOrAReleaseNeedsThem(t *testing.T) {
	const year = 365 * 24 * time.Hour
	eachWith(t, catalog.Config{AuditRetention: year + time.Hour}, func(f *fixture) {
		t := f.t
		f.script.set(nil, 1)
		f.source(scripted{Name: "base"})
		f.derive("middle", "SELECT n FROM base")
		f.derive("top", "SELECT n FROM middle")
		f.build()
		f.build()
		f.script.set(nil, 2)
		f.build("middle")
		must(f.SetEnabled(f.ctx, f.Member, ref("top"), false))(t)
		f.failBuild("first")
		f.failBuild("last")
		must(f.SetEnabled(f.ctx, f.Member, ref("top"), true))(t)
		must(f.releases.SaveDataset(f.ctx, f.Member, "", release.Definition{Name: "pack", Members: []string{"top", "base"}}))(t)
		disagreement := errOf(f.releases.Create(f.ctx, f.Member, ref("pack"), ""))
		require.ErrorContains(t, disagreement, "base")

		f.Clock.Advance(89 * 24 * time.Hour)
		must(f.Sweep(f.ctx, f.Admin))(t)
		require.Len(t, f.runs("base"), 5)
		f.Clock.Advance(year - 89*24*time.Hour)
		must(f.Sweep(f.ctx, f.Admin))(t)
		require.Equal(t, []int{2}, f.versions("middle"))
		require.Equal(t, []string{"base failed", "base succeeded", "base succeeded", "base succeeded"}, states(f.runs("base")))
		require.Equal(t, []string{"middle succeeded", "middle succeeded"}, states(f.runs("middle")), "top was built from the older one")
		require.Equal(t, "it failed in its last run: last", f.table("base").Health.Cause)
		require.Equal(t, disagreement, errOf(f.releases.Create(f.ctx, f.Member, ref("pack"), "")))

		require.NotEmpty(t, must(f.Audit(f.ctx, f.Admin, "", catalog.Paging{}))(t).Items)
		f.Clock.Advance(2 * time.Hour)
		must(f.Sweep(f.ctx, f.Admin))(t)
		require.Empty(t, must(f.Audit(f.ctx, f.Admin, "", catalog.Paging{}))(t).Items)
	})
}
