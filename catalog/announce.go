package catalog

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// severalRuns stands in a lease's row for the pending runs that name the lease.
const severalRuns = "*"

// announcement is the context's key for the id of that lease.
type announcement struct{}

// Announce records a pending run for each table that land will then give to Land, so that all can be
// watched from the start. They wait under one lease: cancelling any, or the death of this process,
// ends those that are left. A run has no table until its turn, so only who can see it until then.
func (x extension) Announce(ctx context.Context, who access.Principal, space string, tables []string, land func(context.Context) error) error {
	c, ids := x.c, make([]string, len(tables))
	var held *lease
	err := c.lock(ctx, space, func(ctx context.Context) error {
		space, err := c.enter(ctx, who, space)
		if err != nil {
			return err
		}
		if held, err = c.newLease(ctx, space, severalRuns, nil); err != nil {
			return err
		}
		runs := make([]runRow, len(tables))
		for i, name := range tables {
			runs[i] = *c.newRun(who, &tableRow{Space: space, Name: naming.Name(name)}, ByLoad, false)
			runs[i].LeaseID, ids[i] = held.id, runs[i].ID
		}
		return c.db.Insert(ctx, &runs)
	})
	if err != nil {
		return err
	}
	held.start(ctx)
	defer held.Close()
	contract.Started(ctx, ids...)
	if err = land(contract.Watch(context.WithValue(held.ctx, announcement{}, held.id), nil)); err == nil {
		return nil
	}
	state, cause := Failed, fault.Disk(err)
	if ctx.Err() != nil {
		state, cause = Canceled, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	if failure := c.lock(ctx, space, func(ctx context.Context) error { return c.endLease(ctx, held.id, state, cause) }); failure != nil {
		return errors.Join(err, failure)
	}
	return err
}

// insertOrAdopt records run, or gives it the id of the one that was announced for its table.
func (c *Catalog) insertOrAdopt(ctx context.Context, run *runRow) error {
	held, announced := ctx.Value(announcement{}).(string)
	if !announced {
		return c.db.Insert(ctx, run)
	}
	pending, err := store.Find[runRow](ctx, c.db, "ended_at = 0 AND lease_id = ? AND table_name = ?", held, run.TableName)
	if err != nil {
		return err
	}
	if pending == nil {
		return errLeaseLost
	}
	run.ID, run.CreatedAt = pending.ID, pending.CreatedAt
	return nil
}

func (c *Catalog) endAnnounced(ctx context.Context, held string, state RunState, cause error) error {
	runs, err := store.Select[runRow](ctx, c.db, "ended_at = 0 AND lease_id = ? ORDER BY id", held)
	for i := 0; err == nil && i < len(runs); i++ {
		err = c.endRun(ctx, &runs[i], state, cause)
	}
	return err
}
