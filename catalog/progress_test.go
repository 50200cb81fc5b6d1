package catalog_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun/dialect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func TestChangeOfAnInputIsNotForgottenWhenItsRunIsCutShort(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "0")
		f.define(f.Member, scripted{Name: "d", Reads: []string{"t"}, Schedule: catalog.OnInputs})
		// next runs what is due, and lets the run end as told.
		next := func(end func(stop func()) error) []string {
			ctx, stop := context.WithCancel(f.ctx)
			defer stop()
			f.script.set(func(context.Context, *origin.Job) error { return end(stop) }, 1)
			f.Clock.Advance(time.Hour)
			if err := f.runner.Drain(ctx); ctx.Err() == nil {
				require.NoError(t, err)
			}
			return states(f.runs("d"))
		}
		require.Equal(t, []string{"d canceled"}, next(func(stop func()) error { stop(); return context.Canceled }))
		require.Equal(t, []string{"d failed", "d canceled"}, next(func(func()) error { return catalog.ErrUnavailable }))
		require.Len(t, next(func(func()) error { return errors.New("the rows are wrong") }), 3)
		require.Len(t, next(func(func()) error { return nil }), 3, "a failure of its own waits for the next change")
	})
}

func TestRestoringAVersionThatLacksAColumnInUseTakesForce(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "price integer; cost integer", "5|3")
		f.derive("d", "SELECT price FROM t")
		f.build()
		f.define(f.Member, model.Derived{Name: "d", SQL: "SELECT price, cost FROM t"}, over("m", "d", "margin", "price - cost"))
		f.build()
		_, err := f.RestoreVersion(f.ctx, f.Member, ref("d"), 1, catalog.SaveOptions{})
		require.ErrorIs(t, err, catalog.ErrConflict)
		require.ErrorContains(t, err, "m uses the removed column cost of d, for its margin")
		require.Equal(t, 2, f.table("d").Version)
		require.Equal(t, 1, must(f.RestoreVersion(f.ctx, f.Member, ref("d"), 1, catalog.SaveOptions{Force: true}))(t).Version)
	})
}

// unpointable is an origin whose stable names cannot be made.
type unpointable struct{ *script }

func (unpointable) Current(context.Context, catalog.Table) (*warehouse.Relation, error) {
	return nil, errors.New("not today")
}

func TestOneFaultyStableNameStopsNeitherWallsNorRetention(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		require.NoError(t, enginetest.Parts(f.Catalog).Origins.Register(f.ctx, origin.Module{Name: "test", Origins: map[string]origin.Origin{"scripted": unpointable{f.script}}}))
		f.define(f.Member, scripted{Name: "faulty"})
		require.NoError(t, enginetest.Parts(f.Catalog).Runs.Advance(f.ctx, f.table("faulty"), 1, 1))
		f.LoadText("pay", "n integer", "1")
		f.LoadText("pay", "n integer", "2")
		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		require.Empty(t, f.objects("default"))
		f.Clock.Advance(30 * 24 * time.Hour)
		require.Equal(t, 1, must(f.Sweep(f.ctx, f.Admin))(t).Versions)
	})
}

func TestNextTimesEndWithTheYear9999(t *testing.T) {
	_, err := catalog.NextTimes("* * * * *", time.Date(9999, time.December, 31, 23, 58, 0, 0, time.UTC), 2)
	require.ErrorIs(t, err, catalog.ErrInvalid)
}

// A failing run writes its own row and then its lease's. Progress must not take them the other way.
func TestProgressDoesNotDeadlockWithTheEndOfItsRun(t *testing.T) {
	each(t, func(f *fixture) {
		t, db := f.t, f.Config.DB
		if db.Dialect().Name() != dialect.PG {
			return // SQLite has one writer at a time.
		}
		f.define(f.Member, scripted{Name: "m"})
		build := f.pause("m", false, 1)
		tx := must(db.BeginTx(f.ctx, nil))(t)
		defer func() { _ = tx.Rollback() }()
		must(tx.ExecContext(f.ctx, "UPDATE vintage_runs SET error = ''"))(t)
		f.eventually(func() (blocking bool) {
			require.NoError(t, tx.QueryRowContext(f.ctx,
				"SELECT EXISTS (SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))").Scan(&blocking))
			return blocking
		})
		must(tx.ExecContext(f.ctx, "SELECT id FROM vintage_leases FOR UPDATE NOWAIT"))(t)
		require.NoError(t, tx.Rollback())
		build.resume()
		must(build.result())(t)
	})
}
