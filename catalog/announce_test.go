package catalog_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/extension"
	"github.com/vintage-data/vintage/internal/landed"
)

// watcher keeps the ids of the runs that it is told of.
type watcher []string

func (w *watcher) Started(runs []catalog.Run) {
	for _, run := range runs {
		*w = append(*w, run.ID)
	}
}

func (*watcher) Turn(context.Context) func() { return func() {} }

// landThree announces a, b and c, and calls between once a has landed. It returns how each run ended.
func (f *fixture) landThree(between func(runs []string)) ([]string, error) {
	var ids watcher
	ctx := contract.Watch[catalog.Run](f.ctx, &ids)
	tables := []string{"a", "B", "c"}
	err := extension.Of(f.Catalog).Announce(ctx, f.Member, "", tables, func(ctx context.Context) error {
		for i, name := range tables {
			if i == 1 {
				between(ids)
			}
			if _, err := f.Load(ctx, f.Member, ref(name), catalogtest.Rows(f.t, "n integer", "1"), catalog.LoadOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
	var runs []catalog.Run
	for _, id := range ids {
		runs = append(runs, must(f.Run(f.ctx, f.Member, "", id))(f.t))
	}
	return states(runs), err
}

func TestAnnouncedRunsWaitUnseenAndBecomeTheirTables(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		var last string
		ended, err := f.landThree(func(runs []string) {
			last = runs[2]
			f.Clock.Advance(48 * time.Hour)
			must(f.Sweep(f.ctx, f.Admin))(t)
			require.NoError(t, f.runner.Drain(f.ctx))
			require.Equal(t, catalog.Pending, must(f.Run(f.ctx, f.Member, "", last))(t).State)
			require.ErrorIs(t, errOf(f.Run(f.ctx, f.Colleague, "", last)), catalog.ErrNotFound)
		})
		require.NoError(t, err)
		require.Equal(t, []string{"a succeeded", "b succeeded", "c succeeded"}, ended)
		require.Equal(t, last, f.runs("c")[0].ID)
	})
}

func TestCancellingAnAnnouncedRunEndsThoseThatAreLeft(t *testing.T) {
	each(t, func(f *fixture) {
		ended, err := f.landThree(func(runs []string) { must(f.another().CancelRun(f.ctx, f.Member, "", runs[2]))(f.t) })
		require.ErrorContains(f.t, err, "cancelled")
		require.Equal(f.t, []string{"a succeeded", "b canceled", "c canceled"}, ended)
		require.ErrorIs(f.t, errOf(f.Table(f.ctx, f.Admin, ref("b"))), catalog.ErrNotFound)
	})
}

func TestCancellingTheRunningTableCancelsThoseThatAreLeft(t *testing.T) {
	each(t, func(f *fixture) {
		var ids watcher
		x := extension.Of(f.Catalog)
		err := x.Announce(contract.Watch[catalog.Run](f.ctx, &ids), f.Member, "", []string{"a", "b"}, func(ctx context.Context) error {
			return errOf(x.Land(ctx, f.Member, landed.Origin, ref("a"), catalog.LoadOptions{}, func(ctx context.Context, _ *extension.Job) (extension.Output, error) {
				must(f.CancelRun(f.ctx, f.Member, "", ids[0]))(f.t)
				return extension.Output{}, ctx.Err()
			}))
		})
		require.ErrorContains(f.t, err, "cancelled by member")
		left := must(f.Run(f.ctx, f.Member, "", ids[1]))(f.t)
		require.Equal(f.t, []string{"canceled", "cancelled by member"}, []string{string(left.State), left.Error})
	})
}

func TestALoadWaitsForAnImportThatAnotherProcessAnnounced(t *testing.T) {
	each(t, func(f *fixture) {
		load := func(ctx context.Context, table string) error {
			return errOf(landed.Load(ctx, f.another().Catalog, f.Member, ref(table), catalogtest.Rows(f.t, "n integer", "2"), catalog.LoadOptions{}))
		}
		later := make(chan error, 1)
		_, err := f.landThree(func([]string) {
			go func() { later <- load(f.ctx, "c") }()
			require.NoError(f.t, load(f.ctx, "elsewhere"))
			require.Never(f.t, func() bool { return len(later) > 0 }, 200*time.Millisecond, 10*time.Millisecond)
		})
		require.NoError(f.t, errors.Join(err, <-later))
		require.Equal(f.t, []string{"2"}, f.QueryText("SELECT n FROM c"))
	})
}

func TestALoadDoesNotWaitForTheImportOfADeadProcess(t *testing.T) {
	eachWith(t, catalog.Config{LeaseTime: time.Hour}, func(f *fixture) {
		survivor := f.another().Catalog
		ended, err := f.landThree(func([]string) {
			loaded := make(chan error, 1)
			go func() {
				loaded <- errOf(landed.Load(f.ctx, survivor, f.Member, ref("c"), catalogtest.Rows(f.t, "n integer", "2"), catalog.LoadOptions{}))
			}()
			f.eventually(func() bool {
				f.exec("UPDATE vintage_leases SET expires_at = 1 WHERE run_id = '*'")
				return len(loaded) > 0
			})
			require.NoError(f.t, <-loaded)
		})
		require.ErrorIs(f.t, err, catalog.ErrUnavailable)
		require.Equal(f.t, []string{"a succeeded", "b failed", "c failed"}, ended)
	})
}

func TestOnRunCanLoadATableDuringAnAnnouncedImport(t *testing.T) {
	var onRun func(context.Context, catalog.Run)
	eachWith(t, catalog.Config{OnRun: func(ctx context.Context, run catalog.Run) { onRun(ctx, run) }}, func(f *fixture) {
		onRun = func(ctx context.Context, run catalog.Run) {
			if run.Table == "a" {
				must(f.Load(ctx, f.Member, ref("seen"), catalogtest.Rows(f.t, "name string", run.Table), catalog.LoadOptions{}))(f.t)
			}
		}
		must(f.landThree(func([]string) {}))(f.t)
		require.Equal(f.t, []string{"a"}, f.QueryText("SELECT name FROM seen"))
	})
}

func TestRecoveryEndsAnnouncedRuns(t *testing.T) {
	eachWith(t, catalog.Config{LeaseTime: time.Hour}, func(f *fixture) {
		ended, err := f.landThree(func(runs []string) {
			f.eventually(func() bool {
				f.exec("UPDATE vintage_leases SET expires_at = 1")
				return must(f.another().Run(f.ctx, f.Member, "", runs[1]))(f.t).State.Ended()
			})
		})
		require.ErrorIs(f.t, err, catalog.ErrUnavailable)
		require.Equal(f.t, []string{"a succeeded", "b failed", "c failed"}, ended)
	})
}

func TestATrackedImportThatWasCancelledDoesNotCommit(t *testing.T) {
	each(t, func(f *fixture) {
		f.LoadText("t", "n integer", "1")
		committed := false
		err := extension.Of(f.Catalog).Track(f.ctx, f.Member, ref("t"), func(context.Context) (extension.Prepared, error) {
			must(f.another().CancelRun(f.ctx, f.Member, "", f.runs("t")[0].ID))(f.t)
			return extension.Prepared{Commit: func(context.Context) error { committed = true; return nil }}, nil
		})
		require.ErrorContains(f.t, err, "cancelled by member")
		require.False(f.t, committed)
	})
}
