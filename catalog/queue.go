package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

const maxPendingRuns = 20_000

func (c *Catalog) roomForRuns(ctx context.Context, space string, more int) error {
	pending, err := store.Query[int](ctx, c.db, "SELECT count(*) FROM vintage_runs WHERE ended_at = 0 AND space = ?", space)
	if err == nil && pending[0]+more > maxPendingRuns {
		return fault.TooLarge("a space has at most %d runs waiting: wait for some to end", maxPendingRuns)
	}
	return err
}

// Enqueue records a pending run for each step of a plan, for whichever process takes it first.
func (x extension) Enqueue(ctx context.Context, who access.Principal, space string, steps []buildStep) (runs []Run, err error) {
	c := x.c
	err = c.lock(ctx, space, func(ctx context.Context) error {
		if err := c.roomForRuns(ctx, spaceName(space), len(steps)); err != nil {
			return err
		}
		runs = make([]Run, len(steps))
		for i, step := range steps {
			t, _, err := c.findActive(ctx, who, step.Table, access.Edit)
			if err != nil {
				return err
			}
			if runs[i], err = c.enqueue(ctx, who, t, step, runs); err != nil {
				return err
			}
		}
		return nil
	})
	return runs, err
}

// enqueue records one step's run. A table at fault, and what is downstream of it, get a run that has
// already ended and is in no history, so that the rest of the plan goes on.
func (c *Catalog) enqueue(ctx context.Context, who access.Principal, t *tableRow, step buildStep, earlier []Run) (Run, error) {
	refused := Run{Space: t.Space, Table: t.Name, State: Failed, Trigger: ByHand, Actor: who.ID}
	if t.Broken != "" {
		refused.Error = t.sound().Error()
		return refused, nil
	}
	run := c.newRun(who, t, ByHand, step.Force)
	for _, before := range step.After {
		if earlier[before].ID == "" {
			refused.State, refused.Error = Canceled, upstreamFailed(earlier[before].Table).Error()
			return refused, nil
		}
		run.Follows = append(run.Follows, earlier[before].ID)
	}
	return run.public(), c.db.Insert(ctx, run)
}

// EnqueueDue records a pending run, as its owner, for each table whose time has come. Moving that
// time on in the same transaction is what makes an occurrence run once across processes.
func (x extension) EnqueueDue(ctx context.Context) error {
	c := x.c
	spaces, err := store.Query[string](ctx, c.db, "SELECT DISTINCT space FROM vintage_tables WHERE due_at > 0 AND due_at <= ?", c.now())
	for i := 0; err == nil && i < len(spaces); i++ {
		err = c.lock(ctx, spaces[i], func(ctx context.Context) error { return c.enqueueDue(ctx, spaces[i]) })
	}
	return err
}

func (c *Catalog) enqueueDue(ctx context.Context, space string) error {
	due, err := store.Select[tableRow](ctx, c.db, "space = ? AND due_at > 0 AND due_at <= ? ORDER BY name", space, c.now())
	if err != nil {
		return err
	}
	open, err := store.Select[runRow](ctx, c.db, "ended_at = 0 AND space = ?", space)
	if err != nil {
		return err
	}
	var added []runRow
	for i := range due {
		t, trigger := &due[i], BySchedule
		if t.reschedule(c.cfg.Now()); t.Schedule == OnInputs {
			t.DueAt, trigger = 0, ByInputs
		}
		if err := c.db.Save(ctx, t, "due_at"); err != nil {
			return err
		}
		// A run that has yet to start will see all that this one would.
		if t.sound() == nil && !slices.ContainsFunc(open, func(run runRow) bool { return run.TableID == t.ID && run.State == Pending }) {
			added = append(added, *c.newRun(access.Principal{ID: t.Owner}, t, trigger, false))
		}
	}
	open = append(open, added...)
	for i := range added {
		upstream, err := extension{c}.Upstream(ctx, added[i].TableID)
		if err != nil {
			return err
		}
		for _, run := range open {
			if slices.Contains(upstream, run.TableID) && run.Cause != ByLoad {
				added[i].Follows = append(added[i].Follows, run.ID)
			}
		}
	}
	return c.db.Insert(ctx, &added)
}

// Ready lists, oldest first, the pending runs that this process could start now.
func (x extension) Ready(ctx context.Context) ([]Run, error) {
	c := x.c
	open, err := store.Select[runRow](ctx, c.db, "ended_at = 0 ORDER BY id")
	if err != nil || len(open) == 0 {
		return nil, err
	}
	tables, err := store.Query[tableRow](ctx, c.db, "SELECT id, origin FROM vintage_tables WHERE id IN (SELECT table_id FROM vintage_runs WHERE ended_at = 0)")
	if err != nil {
		return nil, err
	}
	free, unended := map[string]bool{}, map[string]bool{}
	for _, t := range tables {
		_, free[t.ID] = originAs[contract.Builder[Table, Version]](c, t.Origin)
	}
	for _, run := range open {
		unended[run.ID], free[run.TableID] = true, free[run.TableID] && run.State == Pending
	}
	var ready []Run
	for _, run := range open {
		if free[run.TableID] && !slices.ContainsFunc(run.Follows, func(id string) bool { return unended[id] }) {
			ready, free[run.TableID] = append(ready, run.public()), false
		}
	}
	return ready, nil
}

// Resume runs a pending run, unless another process has taken it. How it ends is in its history:
// an error here means that it is still pending, or could not be recorded.
func (x extension) Resume(ctx context.Context, pending Run) (err error) {
	c := x.c
	defer fault.Recover(ctx, c.cfg.Logger, &err)
	ids, err := store.Query[string](ctx, c.db, "SELECT table_id FROM vintage_runs WHERE id = ?", pending.ID)
	if err != nil {
		return err
	}
	damaged, err := c.damagedTables(ctx, ids)
	if err != nil {
		return err
	}
	run, err := c.execute(ctx, pending.Space, func(ctx context.Context) (*job, *runRow, error) {
		run, err := store.Find[runRow](ctx, c.db, "id = ? AND state = ?", pending.ID, Pending)
		if err != nil || run == nil {
			return nil, nil, err
		}
		unbuilt, err := store.Find[runRow](ctx, c.db, "id IN (?) AND state IN (?, ?)", store.In(run.Follows), Failed, Canceled)
		if err != nil {
			return nil, nil, err
		}
		if unbuilt != nil {
			return nil, run, cmp.Or(c.retry(ctx, run), c.endRun(ctx, run, Canceled, upstreamFailed("a table that it reads")))
		}
		run.Forced = run.Forced || damaged[run.TableID]
		return c.claimPending(ctx, run)
	}, c.build)
	if run != nil {
		return nil
	}
	return err
}

// claimPending checks the actor's access as it is now. A refusal ends the run as failed.
func (c *Catalog) claimPending(ctx context.Context, run *runRow) (job *job, ended *runRow, err error) {
	t, err := c.tableByID(ctx, run.TableID)
	if err != nil {
		return nil, nil, err
	}
	if err = c.refreshActor(ctx, t, run); err == nil {
		job, ended, err = c.claimBuild(ctx, t, run)
	}
	if !fault.Refused(err) {
		return job, ended, err
	}
	// The refusal may name an input, so it is guarded as any error is.
	inputs, inputsErr := c.inputsOf(ctx, t.ID)
	if inputsErr != nil {
		return nil, nil, inputsErr
	}
	for _, input := range inputs {
		run.Inputs = append(run.Inputs, Input{ID: input.ID, Table: input.Name})
	}
	run.Provenance = provenanceOf(t.ID, t.Revision, nil)
	return nil, run, c.endRun(ctx, run, Failed, err)
}

// refreshActor asks the directory about the run's actor. One who asked for the run in person, and
// whom there is no directory to know, keeps the principal that they had then.
func (c *Catalog) refreshActor(ctx context.Context, t *tableRow, run *runRow) error {
	id := run.Actor.ID
	if run.Cause != ByHand {
		id = t.Owner
	} else if c.cfg.Directory == nil {
		return nil
	}
	actor, err := c.actor(ctx, run.Space, id)
	if errors.Is(err, ErrNotFound) || err == nil && !actor.MemberOf(run.Space) {
		return fault.Forbidden("the run acts as %s, who is no longer a member of the space: transfer the table, or build it yourself", id)
	}
	if err == nil {
		run.Actor = actor
	}
	return err
}
