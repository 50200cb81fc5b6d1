package run

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

const maxPendingRuns = 20_000

// RoomForRuns refuses more runs if the space has too many waiting.
func (e *Executor) RoomForRuns(ctx context.Context, space string, more int) error {
	pending, err := store.Query[int](ctx, e.db, "SELECT count(*) FROM vintage_runs WHERE ended_at = 0 AND space = ?", space)
	if err == nil && pending[0]+more > maxPendingRuns {
		return fault.TooLarge("a space has at most %d runs waiting: wait for some to end", maxPendingRuns)
	}
	return err
}

// Enqueue records a pending run for each step of a plan, for whichever process takes it first.
func (e *Executor) Enqueue(ctx context.Context, who access.Principal, space string, steps []Step) (runs []catalogtype.Run, err error) {
	err = e.meta.Lock(ctx, space, func(ctx context.Context) error {
		if space, err = e.meta.SpaceName(ctx, space); err != nil {
			return err
		}
		if err := e.RoomForRuns(ctx, space, len(steps)); err != nil {
			return err
		}
		runs = make([]catalogtype.Run, len(steps))
		for i, step := range steps {
			t, _, err := e.access.FindActiveTable(ctx, who, step.Table, access.Edit)
			if err != nil {
				return err
			}
			if runs[i], err = e.enqueue(ctx, who, t, step, runs); err != nil {
				return err
			}
		}
		return nil
	})
	return runs, err
}

// enqueue records one step's run. A table at fault, and what is downstream of it, get a run that has
// already ended and is in no history, so that the rest of the plan goes on.
func (e *Executor) enqueue(
	ctx context.Context, who access.Principal, t *meta.Table, step Step, earlier []catalogtype.Run,
) (catalogtype.Run, error) {
	if err := t.CheckUnbroken(); err != nil {
		return unrecorded(who, step, catalogtype.Failed, err), nil
	}
	run := e.meta.NewRun(who, t, catalogtype.ByHand, step.Force)
	for _, before := range step.After {
		if earlier[before].ID == "" {
			return unrecorded(who, step, catalogtype.Canceled, upstreamFailed(earlier[before].Table)), nil
		}
		run.Follows = append(run.Follows, earlier[before].ID)
	}
	return run.Public(), e.db.Insert(ctx, run)
}

// EnqueueDue records a pending run, as its owner, for each table whose time has come. Moving that
// time on in the same transaction is what makes an occurrence run once across processes.
func (e *Executor) EnqueueDue(ctx context.Context) error {
	spaces, err := store.Query[string](ctx, e.db, "SELECT DISTINCT space FROM vintage_tables WHERE due_at > 0 AND due_at <= ?", e.meta.Stamp())
	if err != nil {
		return err
	}
	for i := range spaces {
		if err := e.meta.Lock(ctx, spaces[i], func(ctx context.Context) error { return e.enqueueDue(ctx, spaces[i]) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *Executor) enqueueDue(ctx context.Context, space string) error {
	due, err := store.Select[meta.Table](ctx, e.db, "space = ? AND due_at > 0 AND due_at <= ? ORDER BY name", space, e.meta.Stamp())
	if err != nil {
		return err
	}
	open, err := store.Select[meta.Run](ctx, e.db, "ended_at = 0 AND space = ?", space)
	if err != nil {
		return err
	}
	var added []meta.Run
	for i := range due {
		t, trigger := &due[i], catalogtype.BySchedule
		t.Reschedule(e.meta.Now())
		if t.Schedule == catalogtype.OnInputs || t.Schedule == "" { // A narrowing upstream makes any table due.
			t.DueAt, trigger = 0, catalogtype.ByInputs
		}
		if err := e.db.Save(ctx, t, "due_at"); err != nil {
			return err
		}
		// A run that has yet to start will see all that this one would.
		pending := func(run meta.Run) bool { return run.TableID == t.ID && run.State == catalogtype.Pending }
		if t.Broken == "" && !slices.ContainsFunc(open, pending) {
			added = append(added, *e.meta.NewRun(access.Principal{ID: t.Owner}, t, trigger, false))
		}
	}
	open = append(open, added...)
	for i := range added {
		upstream, err := e.meta.UpstreamIDs(ctx, added[i].TableID)
		if err != nil {
			return err
		}
		for _, run := range open {
			if slices.Contains(upstream, run.TableID) && run.Cause != catalogtype.ByLoad {
				added[i].Follows = append(added[i].Follows, run.ID)
			}
		}
	}
	return e.db.Insert(ctx, &added)
}

// Ready lists, oldest first, the pending runs that this process could start now.
func (e *Executor) Ready(ctx context.Context) ([]catalogtype.Run, error) {
	open, err := store.Select[meta.Run](ctx, e.db, "ended_at = 0 ORDER BY id")
	if err != nil || len(open) == 0 {
		return nil, err
	}
	tables, err := store.Query[meta.Table](ctx, e.db,
		"SELECT id, origin FROM vintage_tables WHERE id IN (SELECT table_id FROM vintage_runs WHERE ended_at = 0)")
	if err != nil {
		return nil, err
	}
	free, unended := map[string]bool{}, map[string]bool{}
	for _, t := range tables {
		_, free[t.ID] = origin.As[origin.Builder](e.origins, t.Origin)
	}
	for _, run := range open {
		unended[run.ID], free[run.TableID] = true, free[run.TableID] && run.State == catalogtype.Pending
	}
	var ready []catalogtype.Run
	for _, run := range open {
		if free[run.TableID] && !slices.ContainsFunc(run.Follows, func(id string) bool { return unended[id] }) {
			ready, free[run.TableID] = append(ready, run.Public()), false
		}
	}
	return ready, nil
}

// Resume runs a pending run, unless another process has taken it. How it ends is in its history:
// an error here means that it is still pending, or could not be recorded.
func (e *Executor) Resume(ctx context.Context, pending catalogtype.Run) (err error) {
	defer fault.Recover(ctx, e.meta.Logger, &err)
	ids, err := store.Query[string](ctx, e.db, "SELECT table_id FROM vintage_runs WHERE id = ?", pending.ID)
	if err != nil {
		return err
	}
	damaged, err := e.versions.DamagedTables(ctx, ids)
	if err != nil {
		return err
	}
	run, err := e.execute(ctx, pending.Space, func(ctx context.Context) (*job, *meta.Run, error) {
		run, err := store.Find[meta.Run](ctx, e.db, "id = ? AND state = ?", pending.ID, catalogtype.Pending)
		if err != nil || run == nil {
			return nil, nil, err
		}
		unbuilt, err := store.Find[meta.Run](ctx, e.db, "id IN (?) AND state IN (?, ?)",
			store.In(run.Follows), catalogtype.Failed, catalogtype.Canceled)
		if err != nil {
			return nil, nil, err
		}
		if unbuilt != nil {
			if err := e.meta.Retry(ctx, run); err != nil {
				return nil, nil, err
			}
			return nil, run, e.leases.EndRun(ctx, run, catalogtype.Canceled, upstreamFailed("a table that it reads"))
		}
		run.Forced = run.Forced || damaged[run.TableID]
		return e.claimPending(ctx, run)
	}, e.build)
	if run != nil {
		return nil
	}
	return err
}

// claimPending checks the actor's access as it is now. A refusal ends the run as failed.
func (e *Executor) claimPending(ctx context.Context, run *meta.Run) (job *job, ended *meta.Run, err error) {
	t, err := e.meta.TableByID(ctx, run.TableID)
	if err != nil {
		return nil, nil, err
	}
	if err = e.refreshActor(ctx, t, run); err == nil {
		job, ended, err = e.claimBuild(ctx, t, run, nil)
	}
	if !fault.Refused(err) {
		return job, ended, err
	}
	// Nothing tells the catalog when a directory gives the owner's access back.
	if errors.Is(err, fault.ErrForbidden) || errors.Is(err, fault.ErrNotFound) {
		if err := e.meta.Retry(ctx, run); err != nil {
			return nil, nil, err
		}
	}
	// The refusal may name an input, so it is guarded as any error is.
	inputs, inputsErr := e.meta.InputsOf(ctx, t.ID)
	if inputsErr != nil {
		return nil, nil, inputsErr
	}
	for _, input := range inputs {
		run.Inputs = append(run.Inputs, catalogtype.Input{ID: input.ID, Table: input.Name})
	}
	run.Provenance = origin.ProvenanceOf(t.ID, t.Revision, nil)
	return nil, run, e.leases.EndRun(ctx, run, catalogtype.Failed, err)
}

// refreshActor asks the directory about the run's actor. One who asked for the run in person, and
// whom there is no directory to know, keeps the principal that they had then.
func (e *Executor) refreshActor(ctx context.Context, t *meta.Table, run *meta.Run) error {
	id := run.Actor.ID
	if run.Cause != catalogtype.ByHand {
		id = t.Owner
	} else if e.meta.Config.Directory == nil {
		return nil
	}
	actor, err := e.access.Actor(ctx, run.Space, id)
	if errors.Is(err, fault.ErrNotFound) || err == nil && !actor.MemberOf(run.Space) {
		return fault.Forbidden("the run acts as %s, who is no longer a member of the space: transfer the table, or build it yourself", id)
	}
	if err == nil {
		run.Actor = actor
		_, err = e.access.Enter(ctx, actor, run.Space) // A reader builds nothing.
	}
	return err
}
