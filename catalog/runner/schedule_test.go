package runner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
)

func TestAnOccurrenceRunsOnce(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.define(f.Member,
			model.Derived{Name: "z", SQL: "SELECT 1 AS n", Schedule: "0 3 * * *"},
			model.Derived{Name: "after", SQL: "SELECT * FROM z", Schedule: "0 3 * * *"})
		require.Equal(t, f.Clock.Now().Add(3*time.Hour), f.table("z").NextRunAt)
		require.NoError(t, f.runner.Drain(f.ctx))
		require.Empty(t, f.runs(""))

		f.Clock.Advance(5 * 24 * time.Hour)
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
		require.Equal(t, []string{"4"}, f.QueryText("SELECT n FROM d"))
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
		owner := must(accounts.Principal(f.ctx, "colleague"))(t)
		f.define(owner, model.Derived{Name: "d", SQL: "SELECT n FROM secret", Schedule: "0 * * * *"})
		next := func() catalog.Run {
			f.Clock.Advance(time.Hour)
			require.NoError(t, f.runner.Drain(f.ctx))
			return f.runs("d")[0]
		}

		must(accounts.UpdateGroup(f.ctx, f.Admin, "finance", access.Group{Name: "treasury"}))(t)
		sharing := must(f.Sharing(f.ctx, f.Member, catalog.KindTable, ref("secret")))(t)
		require.Equal(t, []access.Grant{{Group: "treasury", Level: access.Read}}, sharing.Grants)
		require.Equal(t, catalog.Succeeded, next().State)
		user.Groups = nil
		must(accounts.UpdateUser(f.ctx, f.Admin, user))(t)
		require.Contains(t, next().Error, "a table that colleague cannot read")
		user.Disabled = true
		must(accounts.UpdateUser(f.ctx, f.Admin, user))(t)
		require.Contains(t, next().Error, "no longer a member")
	})
}
