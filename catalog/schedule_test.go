package catalog_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
)

func TestNextTimes(t *testing.T) {
	const layout = "2006-01-02 15:04"
	for _, c := range []struct {
		schedule, after string
		want            []string
	}{
		{"0 6 * * 6-7", "2026-12-26 07:00", []string{"2026-12-27 06:00", "2027-01-02 06:00"}},
		{"0 6 * * 0", "2026-12-26 07:00", []string{"2026-12-27 06:00"}},
		{"0 9 1,15 * 1", "2026-12-31 00:00", []string{"2027-01-01 09:00", "2027-01-04 09:00", "2027-01-11 09:00", "2027-01-15 09:00", "2027-01-18 09:00", "2027-01-25 09:00"}},
		{"0 0 29 feb *", "2096-03-01 00:00", []string{"2104-02-29 00:00"}},
		{"*/20 2 * * *", "2026-03-29 01:59", []string{"2026-03-29 02:00", "2026-03-29 02:20"}},
	} {
		after := must(time.Parse(layout, c.after))(t).In(time.FixedZone("far", 13*3600))
		var got []string
		for _, at := range must(catalog.NextTimes(c.schedule, after, len(c.want)))(t) {
			got = append(got, at.Format(layout))
		}
		require.Equal(t, c.want, got, c.schedule)
	}
	f := open(t, catalog.Config{})
	for _, bad := range []string{"0 0 31 2 *", "* * * *", "0 0 0 * * *", "61 * * * *", "@daily", "TZ=Asia/Tokyo 0 0 * *", "*/0 * * * *", "0 0 * * 8"} {
		require.Equal(t, []string{"schedule"}, faultFields(t, errOf(f.models.Save(f.ctx, f.Member, "", scripted{Name: "m", Schedule: bad}, catalog.SaveOptions{}))), bad)
	}
}

func TestAnOccurrenceRunsOnce(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.define(f.Member, scripted{Name: "z", Schedule: "0 3 * * *"}, model.Derived{Name: "after", SQL: "SELECT * FROM z", Schedule: "0 3 * * *"})
		require.Equal(t, f.Clock.Now().Add(3*time.Hour), f.table("z").NextRunAt)
		require.NoError(t, f.runner.Drain(f.ctx))
		require.Empty(t, f.runs(""))

		f.Clock.Advance(5 * day)
		var processes errgroup.Group
		for _, process := range []*fixture{f, f.another(), f.another()} {
			processes.Go(func() error { return process.runner.Drain(f.ctx) })
		}
		require.NoError(t, processes.Wait())
		require.ElementsMatch(t, []string{"z succeeded", "after succeeded"}, states(f.runs("")), "nothing is back-filled")
		run := f.runs("z")[0]
		require.Equal(t, []string{"schedule", "member"}, []string{string(run.Trigger), run.Actor})
		require.Equal(t, f.Clock.Now().Add(3*time.Hour), f.table("z").NextRunAt)
	})
}

func TestBurstOfChangesIsOneRun(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		settle := func() {
			f.Clock.Advance(time.Minute)
			require.NoError(t, f.runner.Drain(f.ctx))
		}
		f.LoadText("t", "n integer", "1")
		f.define(f.Member, model.Derived{Name: "d", SQL: "SELECT n FROM t", Schedule: catalog.OnInputs})
		settle()
		for _, n := range []string{"2", "3", "4"} {
			f.LoadText("t", "n integer", n)
			require.NoError(t, f.runner.Drain(f.ctx))
		}
		settle()
		settle()
		require.Equal(t, []string{"d succeeded", "d succeeded"}, states(f.runs("d")))
		require.Equal(t, catalog.ByInputs, f.runs("d")[0].Trigger)
		require.Equal(t, []string{"4"}, f.outside("d"))
	})
}

func TestScheduledRunsActAsTheOwnerNow(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		cfg := p.Config(t, catalog.Config{})
		accounts := must(access.OpenAccounts(t.Context(), cfg.DB))(t)
		cfg.Directory = accounts
		f := open(t, cfg)
		user := access.User{Name: "colleague", Spaces: []string{"default"}, Groups: []string{"finance"}}
		must(accounts.AddUser(f.ctx, f.Admin, user))(t)
		must(f.Load(f.ctx, f.Member, ref("secret"), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{Private: true}))(t)
		require.NoError(t, f.Grant(f.ctx, f.Member, catalog.KindTable, ref("secret"), access.Grant{Group: "finance", Level: access.Read}))
		f.define(must(accounts.Principal(f.ctx, "colleague"))(t), model.Derived{Name: "d", SQL: "SELECT n FROM secret", Schedule: "0 * * * *"})
		next := func() catalog.Run {
			f.Clock.Advance(time.Hour)
			require.NoError(t, f.runner.Drain(f.ctx))
			return f.runs("d")[0]
		}

		must(accounts.RenameGroup(f.ctx, f.Admin, "finance", "treasury"))(t)
		require.Equal(t, []access.Grant{{Group: "treasury", Level: access.Read}}, must(f.Sharing(f.ctx, f.Member, catalog.KindTable, ref("secret")))(t).Grants)
		require.Equal(t, catalog.Succeeded, next().State)
		user.Groups = nil
		must(accounts.UpdateUser(f.ctx, f.Admin, user))(t)
		require.Contains(t, next().Error, "a table that colleague cannot read")
		user.Disabled = true
		must(accounts.UpdateUser(f.ctx, f.Admin, user))(t)
		require.Contains(t, next().Error, "no longer a member")
	})
}

func TestRunCarriesOutStartedWork(t *testing.T) {
	ended := make(chan catalog.Run, 2)
	f := open(t, catalog.Config{OnRun: func(_ context.Context, run catalog.Run) { ended <- run }})
	f.define(f.Member, scripted{Name: "m"}, model.Derived{Name: "d", SQL: "SELECT * FROM m"})
	ctx, stop := context.WithCancel(f.ctx)
	var background sync.WaitGroup
	background.Go(func() { f.runner.Run(ctx) })
	defer background.Wait()
	defer stop()

	must(f.runner.Start(f.ctx, f.Member, runner.Request{}))(t)
	require.ElementsMatch(t, []string{"m succeeded", "d succeeded"}, states([]catalog.Run{<-ended, <-ended}))
}

func TestStartGoesOnPastABrokenTable(t *testing.T) {
	f := open(t, catalog.Config{})
	f.LoadText("t", "a integer; b integer", "1|2")
	f.define(f.Member, over("broken", "t", "b", "b"), over("later", "broken", "b", "b"), over("sound", "t", "a", "a"))
	must(f.Load(f.ctx, f.Member, ref("t"), catalogtest.Rows(t, "a integer", "1"), catalog.LoadOptions{Force: true}))(t)

	started := must(f.runner.Start(f.ctx, f.Member, runner.Request{}))(t)
	require.Equal(t, []string{"broken failed", "later canceled", "sound pending"}, states(started))
	require.NoError(t, f.runner.Drain(f.ctx))
	require.Equal(t, []string{"1"}, f.outside("sound"))
	require.Empty(t, f.runs("broken"))
}
