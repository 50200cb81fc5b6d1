package runner_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector/file"
)

// startPaused starts an import of one row into t. It returns when the import is about to load, which
// it does once resume is closed.
func (f *fixture) startPaused(ctx context.Context, resume <-chan struct{}) catalog.Run {
	paused := make(chan struct{})
	runs := must(f.runner.StartImport(ctx, f.Member, func(ctx context.Context) error {
		pause := func(p file.Progress) {
			if p.Rows == 0 && p.Total > 0 {
				close(paused)
				select {
				case <-resume:
				case <-ctx.Done():
				}
			}
		}
		return errOf(file.Import(ctx, f.Catalog, f.Member, ref("t"), strings.NewReader("n\n7\n"), file.Options{Progress: pause}))
	}))(f.t)
	<-paused
	return runs[0]
}

func (f *fixture) state(run catalog.Run) catalog.RunState {
	f.t.Helper()
	return must(f.Run(f.ctx, f.Member, run.Space, run.ID))(f.t).State
}

func TestAStartedImportOutlastsItsCaller(t *testing.T) {
	f := open(t, catalog.Config{})
	f.runInBackground(runner.Config{})
	request, hangUp := context.WithCancel(f.ctx)
	resume := make(chan struct{})

	run := f.startPaused(request, resume)
	require.Equal(t, catalog.Pending, run.State)
	hangUp()
	close(resume)
	require.Equal(t, catalog.Succeeded, f.await(run).State)
	require.Equal(t, []string{"7"}, f.QueryText("SELECT n FROM t"))
}

func TestStoppingLeavesAStartedImportPending(t *testing.T) {
	f := open(t, catalog.Config{})
	stop := f.runInBackground(runner.Config{})
	run := f.startPaused(f.ctx, nil)

	stop()
	require.Equal(t, catalog.Pending, f.state(run))
	require.NoError(t, f.runner.Drain(f.ctx))
	require.Equal(t, catalog.Succeeded, f.state(run))
}

func TestImportGraceLetsAnImportFinishWhileBuildsStop(t *testing.T) {
	f := open(t, catalog.Config{})
	f.capture("slow")
	waiting := f.hang()
	stop := f.runInBackground(runner.Config{ImportGrace: time.Hour})
	build := f.start("slow")[0]
	<-waiting
	resume := make(chan struct{})
	run := f.startPaused(f.ctx, resume)

	go func() {
		f.await(build) // Only the stop ends it.
		close(resume)
	}()
	stop()
	require.Equal(t, []catalog.RunState{catalog.Canceled, catalog.Succeeded}, []catalog.RunState{f.state(build), f.state(run)})
}

func TestAFailureBeforeTheFileIsSavedIsAnError(t *testing.T) {
	f := open(t, catalog.Config{Logger: slog.New(slog.DiscardHandler)})
	f.runInBackground(runner.Config{})

	refused := errors.New("the upload broke off")
	require.ErrorIs(t, errOf(f.runner.StartImport(f.ctx, f.Member, func(context.Context) error { return refused })), refused)
	panicked := errOf(f.runner.StartImport(f.ctx, f.Member, func(context.Context) error { panic("odd") }))
	require.ErrorContains(t, panicked, "the log says where")
}

func TestOneUsersImportsAreLimited(t *testing.T) {
	f := open(t, catalog.Config{})
	nothing := func(context.Context) error { return nil }
	arrived, finish := make(chan struct{}), make(chan struct{})
	var uploads errgroup.Group
	for range 100 {
		uploads.Go(func() error {
			return errOf(f.runner.StartImport(f.ctx, f.Member, func(context.Context) error {
				arrived <- struct{}{}
				<-finish
				return nil
			}))
		})
		<-arrived
	}
	require.ErrorIs(t, errOf(f.runner.StartImport(f.ctx, f.Member, nothing)), catalog.ErrTooLarge)
	require.NoError(t, errOf(f.runner.StartImport(f.ctx, f.Colleague, nothing)))

	close(finish)
	require.NoError(t, uploads.Wait())
	require.NoError(t, errOf(f.runner.StartImport(f.ctx, f.Member, nothing)))
}
