package catalog

import (
	"cmp"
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

func announcementOf(ctx context.Context) string {
	held, _ := ctx.Value(announcement{}).(string)
	return held
}

// Announce records a pending run for each table that land will then give to Land, so that all can be
// watched from the start. Call it once the file has arrived. The runs wait under one lease: cancelling
// any, or the death of this process, ends those that are left. A run has no table until its turn, so
// only who can see it until then.
func (x extension) Announce(ctx context.Context, who access.Principal, space string, tables []string, land func(context.Context) error) error {
	c, runs, watcher := x.c, make([]runRow, len(tables)), contract.WatcherOf[Run](ctx)
	ctx = contract.Watch[Run](ctx, nil)
	var held *lease
	err := c.lock(ctx, space, func(ctx context.Context) error {
		space, err := c.enter(ctx, who, space)
		if err != nil {
			return err
		}
		if err := c.roomForRuns(ctx, space, len(runs)); err != nil {
			return err
		}
		if held, err = c.newLease(ctx, space, severalRuns, nil); err != nil {
			return err
		}
		for i, name := range tables {
			runs[i] = *c.newRun(who, &tableRow{Space: space, Name: naming.Name(name)}, ByLoad, false)
			runs[i].LeaseID = held.id
		}
		return c.db.Insert(ctx, &runs)
	})
	if err != nil {
		return err
	}
	held.start(ctx)
	defer held.Close()
	if err = held.landInTurn(runs, watcher, land); err != nil {
		if failure := held.abandon(ctx, runs, err); failure != nil {
			return errors.Join(err, failure)
		}
	}
	return err
}

func (l *lease) landInTurn(runs []runRow, watcher contract.Watcher[Run], land func(context.Context) error) error {
	shown, tables := make([]Run, len(runs)), make([]string, len(runs))
	for i := range runs {
		shown[i], tables[i] = runs[i].public(), runs[i].TableName
	}
	if watcher != nil {
		watcher.Started(shown)
	}
	if err := l.c.awaitEarlier(l.ctx, l.space, tables, l.id); err != nil {
		return err
	}
	// The turn comes second, or later imports could hold every turn while they wait for this one.
	if watcher != nil {
		defer watcher.Turn(l.ctx)()
	}
	return land(context.WithValue(l.ctx, announcement{}, l.id))
}

// abandon ends the announced runs that are left. They are cancelled if the caller or one of them was.
func (l *lease) abandon(caller context.Context, runs []runRow, cause error) error {
	c, ids := l.c, make([]string, len(runs))
	for i := range runs {
		ids[i] = runs[i].ID
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), cleanupTime)
	defer cancel()
	return c.lock(ctx, l.space, func(ctx context.Context) error {
		if caller.Err() != nil {
			return c.endLease(ctx, l.id, Canceled, context.Cause(caller))
		}
		stopped, err := store.Select[runRow](ctx, c.db, "id IN (?) AND state = ?", store.In(ids), Canceled)
		switch {
		case err != nil:
			return err
		case len(stopped) > 0:
			return c.endLease(ctx, l.id, Canceled, errors.New(stopped[0].Error))
		}
		return c.endLease(ctx, l.id, Failed, fault.Disk(cause))
	})
}

// inTurn calls load, which makes one run of a table, after the imports into it that came earlier. load
// is given the lease under which its run was announced, or "". One that is watched always is.
func (x extension) inTurn(ctx context.Context, who access.Principal, ref Ref, load func(ctx context.Context, announced string) error) error {
	if held := announcementOf(ctx); held != "" {
		// The host's OnRun gets this context, and may load a table of its own.
		return load(context.WithValue(ctx, announcement{}, ""), held)
	}
	if contract.WatcherOf[Run](ctx) != nil {
		return x.Announce(ctx, who, ref.Space, []string{ref.Name}, func(held context.Context) error {
			// The run takes a lease of its own, and the loss of this one must not stop it.
			return load(contract.Watch[Run](ctx, nil), announcementOf(held))
		})
	}
	if err := x.c.awaitEarlier(ctx, spaceName(ref.Space), []string{naming.Name(ref.Name)}, ""); err != nil {
		return err
	}
	return load(ctx, "")
}

// awaitEarlier waits for the imports into any of the tables that are running, or were announced before
// the lease held, in any process. With no lease, that is all of them. So older rows never replace newer.
func (c *Catalog) awaitEarlier(ctx context.Context, space string, tables []string, held string) error {
	return whileBusy(ctx, func() error {
		earlier, err := store.Query[string](ctx, c.db, `SELECT id FROM vintage_leases WHERE space = ? AND id IN (SELECT lease_id FROM vintage_runs
			WHERE ended_at = 0 AND cause = ? AND table_name IN (?) AND (? OR state = ? OR lease_id < ?)) ORDER BY id LIMIT 1`,
			space, ByLoad, store.In(tables), held == "", Running, held)
		if err != nil || len(earlier) == 0 {
			return err
		}
		dead, err := c.isDead(ctx, earlier[0])
		if dead {
			err = c.lock(ctx, space, func(ctx context.Context) error { return c.endIfDead(ctx, earlier[0]) })
		}
		return cmp.Or(err, errBusy)
	})
}

// insertOrAdopt records run, or gives it the id of the one that was announced for its table.
func (c *Catalog) insertOrAdopt(ctx context.Context, run *runRow, announced string) error {
	if announced == "" {
		return c.db.Insert(ctx, run)
	}
	pending, err := store.Find[runRow](ctx, c.db, "ended_at = 0 AND lease_id = ? AND table_name = ?", announced, run.TableName)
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
