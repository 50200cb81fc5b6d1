package catalog_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/model"
)

// unhealthy returns who's status as "table state: cause", and checks that lists and descriptions say the same.
func (f *fixture) unhealthy(who access.Principal) (lines []string) {
	f.t.Helper()
	health := map[string]catalog.Health{}
	for _, t := range must(f.Status(f.ctx, who, ""))(f.t).Tables {
		lines, health[t.Table] = append(lines, t.Table+" "+string(t.State)+": "+t.Cause), t.Health
	}
	for _, listed := range must(f.Tables(f.ctx, who, "", catalog.TableFilter{}, catalog.Paging{}))(f.t).Items {
		require.Equal(f.t, health[listed.Name], listed.Health, listed.Name)
		require.Equal(f.t, health[listed.Name], must(f.Table(f.ctx, who, listed.Ref()))(f.t).Health, listed.Name)
	}
	return lines
}

// source defines a scripted table, as Member.
func (f *fixture) source(def scripted) {
	f.t.Helper()
	must(f.Save(f.ctx, f.Member, "", must(def.Definition())(f.t), catalog.SaveOptions{}))(f.t)
}

// failBuild builds every table while each scripted one fails.
func (f *fixture) failBuild(message string) {
	f.t.Helper()
	f.script.set(func(context.Context, *origin.Job) error { return errors.New(message) }, 1)
	require.Error(f.t, errOf(f.runner.Build(f.ctx, f.Member, runner.Request{Force: true})))
	f.script.set(nil, 1)
}

func (f *fixture) freshWithin(table string, age time.Duration) {
	f.t.Helper()
	must(f.Amend(f.ctx, f.Member, ref(table), catalog.Amendment{FreshWithin: new(catalog.Duration(age))}))(f.t)
}

func TestHealthGivesTheFirstCause(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.source(scripted{Name: "a"})
		f.derive("b", "SELECT n FROM a")
		f.derive("c", "SELECT n FROM b")
		require.Empty(t, f.unhealthy(f.Member), "a table that is not built yet is not unwell")
		f.failBuild("the source is down")
		require.Equal(t, []string{
			"a failed: it failed in its last run: the source is down",
			"b blocked: it depends on a, which failed in its last run: the source is down",
			"c blocked: it depends on a, which failed in its last run: the source is down",
		}, f.unhealthy(f.Member))
		require.Equal(t, "a", f.table("c").Health.Upstream)
		require.Equal(t, f.runs("a")[0].ID, f.table("c").Health.Run)
		f.build()
		require.True(t, must(f.Status(f.ctx, f.Member, ""))(t).OK())

		f.damage("b", 0, nil)
		const lost = "is damaged: the warehouse no longer has the rows that were written for version 1"
		require.Equal(t, []string{"b damaged: it " + lost, "c blocked: it depends on b, which " + lost}, f.unhealthy(f.Member))
		f.build()
		require.Empty(t, f.unhealthy(f.Member))

		must(f.models.SaveAll(f.ctx, f.Member, "", []model.Definition{model.Derived{Name: "b", SQL: "SELECT n AS m FROM a"}},
			catalog.SaveOptions{Force: true}))(t)
		status := must(f.Status(f.ctx, f.Member, ""))(t)
		require.Equal(t, []string{"b"}, status.Outdated)
		require.True(t, f.table("b").Outdated)
		require.Len(t, status.Tables, 1)
		require.Equal(t, catalog.HealthBroken, status.Tables[0].State)
		require.Equal(t, "it no longer fits its inputs: "+f.table("c").Broken, status.Tables[0].Cause)
		require.Equal(t, []string{"c broken: it no longer fits its inputs: a table that it reads has changed"}, f.unhealthy(f.Colleague))
		f.derive("c", "SELECT m AS n FROM b")
		f.build()
		require.Equal(t, catalog.Status{Tables: []catalog.TableHealth{}}, must(f.Status(f.ctx, f.Member, ""))(t),
			"a new definition that gives the same rows is not outdated")
	})
}

func TestFreshnessCountsSkippedBuildsAndStaleInputs(t *testing.T) {
	f := open(t, catalog.Config{})
	f.LoadText("t", "n integer", "1")
	f.derive("between", "SELECT n FROM t")
	f.derive("d", "SELECT n FROM \"between\"")
	f.freshWithin("d", time.Hour)
	f.build()
	f.Clock.Advance(time.Hour)
	require.Empty(t, f.unhealthy(f.Member))
	f.Clock.Advance(time.Second)
	const old = "was last brought up to date at 2026-01-01T00:00:00Z, and should be fresh within 1h"
	require.Equal(t, []string{"d stale: it " + old}, f.unhealthy(f.Member))
	require.Equal(t, []string{"between skipped", "d skipped"}, f.build())
	require.Empty(t, f.unhealthy(f.Member), "an input that promises nothing is never too old")
	require.Equal(t, f.Clock.Now(), f.table("d").AsOf)

	f.freshWithin("t", time.Hour)
	f.build()
	require.Equal(t, []string{"d stale: it depends on t, which " + old, "t stale: it " + old}, f.unhealthy(f.Member))
	f.LoadText("t", "n integer", "1")
	require.Empty(t, f.unhealthy(f.Member))
}

func TestAMissedScheduleIsStale(t *testing.T) {
	f := open(t, catalog.Config{})
	f.script.set(nil, 1)
	f.source(scripted{Name: "hourly", Schedule: "0 * * * *"})
	f.source(scripted{Name: "follows", Schedule: catalog.OnInputs, Reads: []string{"hourly"}})
	f.build()
	f.Clock.Advance(time.Hour + time.Minute)
	require.Empty(t, f.unhealthy(f.Member))
	f.Clock.Advance(time.Second)
	require.Equal(t, []string{"hourly stale: it missed its schedule at 2026-01-01T01:00:00Z, as no server was running it"},
		f.unhealthy(f.Member))
	f.script.set(nil, 2)
	f.build("hourly")
	require.Len(t, f.unhealthy(f.Member), 1, "a build by hand makes up for it, and leaves behind what follows")
	require.Equal(t, catalog.HealthStale, f.table("follows").Health.State)
	f.Clock.Advance(time.Hour)
	require.Contains(t, f.table("hourly").Health.Cause, "at 2026-01-01T02:00:00Z")
	require.NoError(t, f.runner.Drain(f.ctx))
	require.Empty(t, f.unhealthy(f.Member))
}

func TestAnOwnersLostAccessBlocksBeforeAnyRun(t *testing.T) {
	f := open(t, catalog.Config{})
	must(f.Load(f.ctx, f.Colleague, ref("theirs"), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{Private: true}))(t)
	grant := access.Grant{User: f.Member.ID, Level: access.Read}
	require.NoError(t, f.Grant(f.ctx, f.Colleague, catalog.KindTable, ref("theirs"), grant))
	f.define(f.Member, model.Derived{Name: "nightly", SQL: "SELECT n FROM theirs", Schedule: "0 3 * * *"},
		model.Derived{Name: "by_hand", SQL: "SELECT n FROM theirs"},
		model.View{Name: "v", Sources: []model.Source{{Table: "theirs"}}, Columns: []model.Column{{Name: "n"}}})
	f.build()
	require.Empty(t, f.unhealthy(f.Member))
	grant.Level = access.None
	require.NoError(t, f.Grant(f.ctx, f.Colleague, catalog.KindTable, ref("theirs"), grant))
	const lost = " blocked: it acts as its owner, member, who can no longer read all that it reads: grant that, or transfer it"
	require.Equal(t, []string{"nightly" + lost, "v" + lost}, f.unhealthy(f.Member))
	f.Clock.Advance(3 * time.Hour)
	require.NoError(t, f.runner.Drain(f.ctx))
	require.Equal(t, catalog.Failed, f.runs("nightly")[0].State)
	require.Equal(t, []string{"nightly" + lost, "v" + lost}, f.unhealthy(f.Admin))
}

func TestACauseRevealsNothingThatIsHidden(t *testing.T) {
	f := open(t, catalog.Config{})
	must(f.Load(f.ctx, f.Member, ref("salaries"), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{Private: true}))(t)
	f.source(scripted{Name: "middle", Reads: []string{"salaries"}})
	f.derive("total", "SELECT n FROM middle")
	f.build()
	share := func(table string) {
		require.NoError(t, f.Grant(f.ctx, f.Member, catalog.KindTable, ref(table), access.Grant{User: f.Colleague.ID, Level: access.Read}))
	}
	share("total")
	f.failBuild("ana earns 90000")
	require.Contains(t, f.unhealthy(f.Member)[1], "ana earns 90000")
	require.Equal(t, []catalog.TableHealth{{Table: "total", Health: catalog.Health{
		State: catalog.HealthBlocked, Cause: "it depends on a table that is not healthy, and that you cannot see",
	}}}, must(f.Status(f.ctx, f.Colleague, ""))(t).Tables)
	share("middle")
	const withheld = "failed in its last run: withheld, since it may quote rows that you cannot read"
	require.Equal(t, []string{"middle failed: it " + withheld, "total blocked: it depends on middle, which " + withheld},
		f.unhealthy(f.Colleague))
	require.ErrorIs(t, errOf(f.Status(f.ctx, access.Principal{ID: "outsider"}, "")), catalog.ErrNotFound)
}
