package catalog_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/extension"
)

// landThree announces a, b and c, and calls between once a has landed. It returns how each run ended.
func (f *fixture) landThree(between func(runs []string)) ([]string, error) {
	var ids []string
	ctx := contract.Watch(f.ctx, func(started []string) { ids = append(ids, started...) })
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
