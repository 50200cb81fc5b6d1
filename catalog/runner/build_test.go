package runner_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
)

func TestOnlyWhatChangedIsBuilt(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("a", "n integer", "1")
		f.LoadText("b", "n integer", "1")
		f.define(f.Member,
			model.Derived{Name: "top", SQL: "SELECT n FROM m1"},
			model.Derived{Name: "m1", SQL: "SELECT min(n) AS n FROM a"},
			model.Derived{Name: "m2", SQL: "SELECT n FROM b"},
			model.Derived{Name: "clock", SQL: "SELECT n FROM b WHERE now() IS NOT NULL"})
		require.Equal(t, []string{"clock succeeded", "m1 succeeded", "m2 succeeded", "top succeeded"}, f.build())

		f.LoadText("a", "n integer", "0")
		require.Equal(t, []string{"clock succeeded", "m1 succeeded", "m2 skipped", "top succeeded"}, f.build())
		f.LoadText("a", "n integer", "0", "5")
		require.Equal(t, []string{"m1 succeeded", "top skipped"}, f.build("top"), "m1 gave the same rows again")

		f.derive("m2", "SELECT n + 1 AS n FROM b")
		require.Equal(t, []string{"m2 succeeded"}, f.build("m2"))
		forced := must(f.runner.Build(f.ctx, f.Member, runner.Request{Tables: []string{"top"}, Force: true}))(t)
		require.Equal(t, []string{"m1 skipped", "top succeeded"}, states(forced))
		require.Equal(t, 2, f.table("top").Version, "equal rows make no version")
	})
}

func TestSkippingTogetherRecordsAndChecksEachTable(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("pay", "n integer", "1")
		f.LoadText("open", "n integer", "1")
		f.define(f.Colleague,
			model.View{Name: "v", Sources: []model.Source{{Table: "open"}}, Columns: []model.Column{{Name: "n"}}},
			model.Model{Name: "over_view", Sources: []model.Source{{Table: "v"}}, Columns: []model.Column{{Name: "n"}}},
			model.Derived{Name: "total", SQL: "SELECT sum(n) AS n FROM pay"},
			model.Derived{Name: "twice", SQL: "SELECT 2 * n AS n FROM total"})
		build := func(tables ...string) []catalog.Run {
			runs, _ := f.runner.Build(f.ctx, f.Colleague, runner.Request{Tables: tables}) // The states say more.
			return runs
		}
		require.Equal(t, []string{"over_view succeeded", "total succeeded", "twice succeeded"}, states(build()))

		f.reported()
		runs := build()
		require.Equal(t, []string{"over_view skipped", "total skipped", "twice skipped"}, states(runs))
		require.Len(t, f.reported(), 3)
		for _, run := range runs {
			require.Equal(t, run, f.runs(run.Table)[0])
			require.Equal(t, []int64{1, 1}, []int64{int64(run.Version), run.Rows})
		}

		f.LoadText("open", "n integer", "2")
		require.Equal(t, []string{"over_view succeeded", "total skipped", "twice skipped"}, states(build()))

		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		require.Equal(t, []string{"twice failed"}, states(build("twice")), "its input is now restricted")
		must(f.Restrict(f.ctx, f.Member, ref("pay"), false))(t)
		require.NoError(t, f.Grant(f.ctx, f.Member, catalog.KindTable, ref("pay"), access.Grant{Space: true}))
		require.Equal(t, []string{"over_view skipped", "total failed", "twice canceled"}, states(build()))
	})
}

func TestATableIsBuiltAfterAllThatItReads(t *testing.T) {
	f := open(t, catalog.Config{})
	f.capture("z_source", "unrelated")
	f.derive("y_left", "SELECT n + 1 AS n FROM z_source")
	f.derive("x_right", "SELECT n + 10 AS n FROM z_source")
	f.derive("a_total", "SELECT y_left.n + x_right.n AS n FROM y_left, x_right")

	require.Len(t, f.build("a_total"), 4)
	ended := states(f.reported())
	require.Equal(t, "z_source succeeded", ended[0])
	require.ElementsMatch(t, []string{"y_left succeeded", "x_right succeeded"}, ended[1:3])
	require.Equal(t, []string{"a_total succeeded"}, ended[3:])
	require.Equal(t, []string{"13"}, f.QueryText("SELECT n FROM a_total"))
}

func TestFailureStopsOnlyWhatIsDownstream(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("a", "n integer", "1")
		f.capture("bad")
		f.derive("after", "SELECT * FROM bad")
		f.derive("beside", "SELECT * FROM a")
		f.source.during = func(context.Context, string) error { return errors.New("the source broke") }
		want := []string{"bad failed", "after canceled", "beside succeeded"}

		f.reported()
		runs, err := f.runner.Build(f.ctx, f.Member, runner.Request{})
		require.ErrorContains(t, err, "the source broke")
		require.Equal(t, want, states(runs))
		require.ElementsMatch(t, want, states(f.reported()))

		started := must(f.runner.Start(f.ctx, f.Member, runner.Request{Force: true}))(t)
		require.Equal(t, []string{"bad pending", "after pending", "beside pending"}, states(started))
		require.NoError(t, f.runner.Drain(f.ctx))
		require.ElementsMatch(t, want, states(f.reported()))
	})
}

func TestBuildsRunInParallelWithinALimit(t *testing.T) {
	f := open(t, catalog.Config{})
	f.capture("a", "b", "c", "d", "e", "f")
	var mu sync.Mutex
	running, most, pair := 0, 0, make(chan struct{})
	f.source.during = func(context.Context, string) error {
		mu.Lock()
		running++
		most = max(most, running)
		mu.Unlock()
		// Neither of two goes on until the other has arrived.
		select {
		case pair <- struct{}{}:
		case <-pair:
		}
		return nil
	}
	// A run is counted until it has ended, so a third that started beside a pair would be seen.
	f.onRun = func() {
		mu.Lock()
		defer mu.Unlock()
		running--
	}
	must(runner.New(f.Catalog, runner.Config{Parallel: 2}).Build(f.ctx, f.Member, runner.Request{}))(t)
	require.Equal(t, 2, most)
}

func TestCancellingABuildKeepsTheLastVersion(t *testing.T) {
	f := open(t, catalog.Config{})
	f.capture("slow")
	f.derive("after", "SELECT * FROM slow")
	f.build()

	ctx, cancel := context.WithCancel(f.ctx)
	waiting := f.hang()
	go func() {
		<-waiting
		cancel()
	}()
	require.ErrorIs(t, errOf(f.runner.Build(ctx, f.Member, runner.Request{})), context.Canceled)
	require.Equal(t, []string{"slow canceled", "slow succeeded"}, states(f.runs("slow")))
	require.Equal(t, []string{"1"}, f.QueryText("SELECT n FROM after"))
}

func TestABuildThatWaitsForASlotEndsWithItsContext(t *testing.T) {
	f := open(t, catalog.Config{})
	f.capture("slow", "other")
	single := runner.New(f.Catalog, runner.Config{Parallel: 1})
	var waited error
	f.source.during = func(context.Context, string) error {
		ctx, cancel := context.WithTimeout(f.ctx, 200*time.Millisecond)
		defer cancel()
		_, waited = single.Build(ctx, f.Member, runner.Request{Tables: []string{"other"}})
		return nil
	}
	must(single.Build(f.ctx, f.Member, runner.Request{Tables: []string{"slow"}}))(t)
	require.ErrorIs(t, waited, context.DeadlineExceeded)
}
