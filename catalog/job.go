package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// job is a run that has its table. The code that makes its rows is given the moduleJob.
type job struct {
	*lease
	moduleJob
	run   *runRow
	term  int64
	basis *basis
	// previous is the current version, or nil if there is none.
	previous *source
	// previousDamaged is set if the warehouse no longer has that version's rows.
	previousDamaged bool
	// resolved has all that the inputs are, or read through.
	resolved []*source
	force    bool
	// repairs lists the damaged versions that have exactly the rows which the job made.
	repairs []int
}

// filler makes a job's rows.
type filler func(context.Context, *job) (contract.Output, error)

func (j *job) forModule() *moduleJob {
	if j.Lease = j.lease.forModule(); j.previous != nil {
		j.Previous = &j.previous.moduleSource
	}
	return &j.moduleJob
}

// errBusy means that another run has the table.
var errBusy = errors.New("the table is busy")

// whileBusy repeats try for as long as it returns errBusy.
func whileBusy(ctx context.Context, try func() error) error {
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		if err := try(); !errors.Is(err, errBusy) {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// execute takes the one path by which a version is made. Under the space's lock, claim returns a
// job, or else the run as it ended without one. While another run has the table, execute waits.
func (c *Catalog) execute(ctx context.Context, space string, claim func(context.Context) (*job, *runRow, error), fill filler) (*runRow, error) {
	ctx = store.Repeated(ctx)
	var job *job
	var ended *runRow
	err := whileBusy(ctx, func() error {
		return c.lock(ctx, space, func(ctx context.Context) (err error) {
			job, ended, err = claim(ctx)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	if job == nil {
		return ended, nil
	}
	job.start(ctx)
	defer job.Close()
	if err := job.make(fill); err != nil {
		return job.fail(ctx, fault.Disk(err))
	}
	if job.run.Cause == ByLoad {
		c.checkpoint(ctx) // A runner does this for builds.
	}
	return job.run, nil
}

// take makes run the table's one run, in a new term. It needs the space's lock, and a table that
// free has passed.
func (c *Catalog) take(ctx context.Context, t *tableRow, run *runRow, r *resolver, inputs []*source) (j *job, err error) {
	j = &job{moduleJob: moduleJob{Who: run.Actor, Table: t.public(access.Edit)}, run: run, term: t.Term + 1}
	j.basis, _ = r.basis(t)
	if !t.Shape.Unbound {
		j.resolved = slices.Clone(r.all)
	}
	if t.Revision > 0 {
		if j.Definition, err = c.definition(ctx, t); err != nil {
			return nil, err
		}
	}
	if t.Version > 0 {
		if j.previous, err = r.at(ctx, t, 0); err != nil {
			return nil, err
		}
		if j.previous.version.State != Kept {
			j.previous = nil
		}
	}
	if j.lease, err = c.newLease(ctx, t.Space, run.ID, r.all); err != nil {
		return nil, err
	}
	j.sources = inputs
	run.State, run.StartedAt, run.LeaseID, run.Revision, run.Inputs = Running, c.now(), j.id, t.Revision, j.basis.Inputs
	j.Started = run.StartedAt.Time()
	if err := c.db.Save(ctx, run); err != nil {
		return nil, err
	}
	_, err = c.db.Exec(ctx, "UPDATE vintage_tables SET run_id = ?, term = ? WHERE id = ?", run.ID, j.term, t.ID)
	return j, err
}

// free returns errBusy while a live run has the table, and fences a dead one.
func (c *Catalog) free(ctx context.Context, t *tableRow) error {
	if t.RunID == "" {
		return nil
	}
	run, err := c.runByID(ctx, t.RunID)
	if err != nil {
		return err
	}
	if err := c.endIfDead(ctx, run.LeaseID); err != nil {
		return err
	}
	if held := (lease{c: c, id: run.LeaseID}); held.alive(ctx) == nil {
		return errBusy
	}
	return nil
}

// make fails by a panic in an origin, a caller's reader or a driver as it does by an error.
func (j *job) make(fill filler) (err error) {
	defer fault.Recover(j.ctx, j.c.cfg.Logger, &err)
	if err := j.bind(j.ctx, j.resolved); err != nil {
		return err
	}
	if err := j.checkPrevious(j.ctx); err != nil {
		return err
	}
	out, err := fill(j.ctx, j)
	if err != nil {
		return err
	}
	segments, err := j.segments(j.ctx, out)
	if err != nil {
		return err
	}
	if j.repairs, err = j.repairable(j.ctx, out); err != nil {
		return err
	}
	return j.commit(j.ctx, out, segments)
}

// fail ends the run, and then reads how it really ended: it may have been cancelled, or a commit
// that reported an error may have gone through.
func (j *job) fail(caller context.Context, cause error) (*runRow, error) {
	c, state := j.c, Failed
	if caller.Err() != nil {
		state, cause = Canceled, context.Cause(caller)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(j.ctx), cleanupTime)
	defer cancel()
	ended := *j.run
	ended.State, ended.Error, ended.Warnings, ended.EndedAt = state, cause.Error(), j.warnings, c.now()
	ended.Provenance = j.provenance(j.run.Revision)
	err := c.lock(ctx, j.space, func(ctx context.Context) error {
		run, err := c.runByID(ctx, j.run.ID)
		switch {
		case errors.Is(err, ErrNotFound): // The table has gone, and its history with it.
			return nil
		case err != nil:
			return err
		case run.State.Ended():
			ended = *run
			return nil
		}
		run.Warnings, run.Provenance = ended.Warnings, ended.Provenance
		if err := c.db.Save(ctx, run); err != nil {
			return err
		}
		if state == Canceled || errors.Is(cause, ErrUnavailable) {
			if err := c.retry(ctx, run); err != nil {
				return err
			}
		}
		return c.endLease(ctx, j.id, state, cause)
	})
	switch {
	case err != nil:
		return &ended, errors.Join(cause, fmt.Errorf("the outcome could not be recorded or confirmed: %w", err))
	case ended.State == Succeeded:
		c.pointLater(ctx, j.Table.StableName)
		return &ended, nil
	case ended.State == Canceled && caller.Err() == nil:
		return &ended, fault.Conflict("the run was %s", ended.Error)
	}
	return &ended, cause
}

func (j *job) provenance(revision int) provenance {
	return provenanceOf(j.Table.ID, revision, j.sources)
}
