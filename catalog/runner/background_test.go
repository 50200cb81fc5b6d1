package runner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
)

func TestRunCarriesOutWorkThatAnotherProcessStarted(t *testing.T) {
	f := open(t, catalog.Config{})
	f.capture("m")
	f.derive("d", "SELECT * FROM m")
	other := f.another()
	f.runInBackground(runner.Config{})

	require.Equal(t, []string{"m pending", "d pending"}, states(other.start("d")))
	require.ElementsMatch(t, []string{"m succeeded", "d succeeded"}, states([]catalog.Run{<-f.ended, <-f.ended}))
}

func TestRunStartsASchedule(t *testing.T) {
	f := open(t, catalog.Config{})
	f.define(f.Member, model.Derived{Name: "nightly", SQL: "SELECT 1 AS n", Schedule: "0 3 * * *"})
	f.runInBackground(runner.Config{})
	require.Empty(t, f.runs("nightly"))

	f.Clock.Advance(3 * time.Hour)
	run := <-f.ended
	require.Equal(t, []any{"nightly", catalog.BySchedule, catalog.Succeeded}, []any{run.Table, run.Trigger, run.State})
}

func TestCancellingAStartedRunCancelsWhatWaitsForIt(t *testing.T) {
	f := open(t, catalog.Config{})
	f.capture("slow")
	f.derive("after", "SELECT * FROM slow")
	waiting := f.hang()
	f.runInBackground(runner.Config{})

	runs := f.start("after")
	<-waiting
	must(f.CancelRun(f.ctx, f.Member, "", runs[0].ID))(t)
	require.Equal(t, catalog.Canceled, f.await(runs[1]).State)
	require.Equal(t, "cancelled by member", f.runs("slow")[0].Error)
}

func TestStoppingCancelsRunningBuildsAndLeavesNoGoroutine(t *testing.T) {
	f := open(t, catalog.Config{})
	f.capture("a", "b")
	waiting := f.hang()
	before := goleak.IgnoreCurrent()
	stop := f.runInBackground(runner.Config{Parallel: 1})

	f.start("a", "b")
	running := <-waiting
	stop()
	goleak.VerifyNone(t, before)
	require.Equal(t, []string{running + " canceled"}, states(f.runs(running)))

	queued := map[string]string{"a": "b", "b": "a"}[running]
	require.Equal(t, []string{queued + " pending"}, states(f.runs(queued)))
	f.source.during = nil
	require.NoError(t, f.runner.Drain(f.ctx))
	require.Equal(t, []string{queued + " succeeded"}, states(f.runs(queued)))
}

func TestStartGoesOnPastABrokenTable(t *testing.T) {
	f := open(t, catalog.Config{})
	f.LoadText("t", "a integer; b integer", "1|2")
	over := func(name, table, column string) model.Model {
		return model.Model{Name: name, Sources: []model.Source{{Table: table}}, Columns: []model.Column{{Name: column}}}
	}
	f.define(f.Member, over("broken", "t", "b"), over("later", "broken", "b"), over("sound", "t", "a"))
	must(f.Load(f.ctx, f.Member, ref("t"), catalogtest.Rows(t, "a integer", "1"), catalog.LoadOptions{Force: true}))(t)

	require.Equal(t, []string{"broken failed", "later canceled", "sound pending"}, states(f.start()))
	require.NoError(t, f.runner.Drain(f.ctx))
	require.Equal(t, []string{"1"}, f.QueryText("SELECT a FROM sound"))
	require.Empty(t, f.runs("broken"))
}
