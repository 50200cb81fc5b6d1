package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Job is a run, as the code that makes its rows sees it. Its lease's Sources are the definition's
// inputs, bound at the versions that the run holds.
type Job struct {
	*Lease
	Who        access.Principal
	Table      Table
	Definition json.RawMessage
	// Previous is the current version, held too, or nil if there is none.
	Previous *Source
	// Started is the time of the run by the catalog's clock, to the microsecond.
	Started time.Time
	// Limit is above zero in a preview, which is never committed and needs only that many rows.
	Limit int
	// Partial is set by a builder that cuts a preview short itself.
	Partial bool

	run      *runRow
	term     int64
	basis    *basis
	resolved []*Source
	force    bool
}

// Output is the rows that a job made, in one table written under its lease.
type Output struct {
	// Stored has the version's columns, which may be only some of the table's.
	warehouse.Stored
	// Key lists columns that the builder has proved to be a key; see [Job.CheckKey].
	Key []string
	// Append adds the rows to those of the previous version, which must have the same columns.
	Append bool
	// Without lists tables of the previous version that an appended one leaves out.
	Without []warehouse.Name
	// Definition, if set, is saved with the version, as a new revision if it differs.
	Definition json.RawMessage
}

// CheckKey fails unless the columns are unique together and never NULL, and shows some that are not.
func (j *Job) CheckKey(ctx context.Context, table warehouse.Stored, key []string) error {
	if len(key) == 0 {
		return nil
	}
	bad, err := j.c.wh.BadKeys(ctx, table, key)
	if err != nil || len(bad) == 0 {
		return fault.At("key", err)
	}
	return fault.Invalid("", "%s", warehouse.DescribeBadKeys(key, bad))
}

// errBusy means that another run has the table.
var errBusy = errors.New("the table is busy")

// execute takes the one path by which a version is made. Under the space's lock, claim returns a
// job, or else the run as it ended without one. While another run has the table, execute waits.
func (c *Catalog) execute(ctx context.Context, space string, claim func(context.Context) (*Job, *runRow, error), fill func(context.Context, *Job) (Output, error)) (*runRow, error) {
	ctx = store.Repeated(ctx)
	var job *Job
	var ended *runRow
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		err := c.lock(ctx, space, func(ctx context.Context) (err error) {
			job, ended, err = claim(ctx)
			return err
		})
		if err == nil {
			break
		}
		if !errors.Is(err, errBusy) {
			return nil, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if job == nil {
		return ended, nil
	}
	job.start(ctx)
	defer job.Close()
	if err := job.make(fill); err != nil {
		return job.fail(ctx, fault.Disk(err))
	}
	return job.run, nil
}

// take makes run the table's one run, in a new term. It needs the space's lock, and a table that
// free has passed.
func (c *Catalog) take(ctx context.Context, t *tableRow, run *runRow, r *resolver, inputs []*Source) (job *Job, err error) {
	job = &Job{Who: run.Actor, Table: t.public(access.Edit), run: run, term: t.Term + 1}
	job.basis, _ = r.basis(t)
	if t.Revision > 0 {
		if job.Definition, err = c.definition(ctx, t); err != nil {
			return nil, err
		}
	}
	if t.Version > 0 {
		if job.Previous, err = r.at(ctx, t, 0); err != nil {
			return nil, err
		}
		if job.Previous.version.State != Kept {
			job.Previous = nil
		}
	}
	if job.Lease, err = c.newLease(ctx, t.Space, run.ID, r.all); err != nil {
		return nil, err
	}
	if job.Sources = inputs; !t.Shape.Unbound {
		job.resolved = r.all
	}
	run.State, run.StartedAt, run.LeaseID, run.Revision, run.Inputs = Running, c.now(), job.id, t.Revision, job.basis.Inputs
	job.Started = run.StartedAt.Time()
	if err := c.db.Save(ctx, run); err != nil {
		return nil, err
	}
	_, err = c.db.Exec(ctx, "UPDATE vintage_tables SET run_id = ?, term = ? WHERE id = ?", run.ID, job.term, t.ID)
	return job, err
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
	if lease := (Lease{c: c, id: run.LeaseID}); lease.alive(ctx) == nil {
		return errBusy
	}
	return nil
}

func (j *Job) make(fill func(context.Context, *Job) (Output, error)) error {
	if err := j.bind(j.ctx, j.resolved); err != nil {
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
	return j.commit(j.ctx, out, segments)
}

// fail ends the run, and then reads how it really ended: it may have been cancelled, or a commit
// that reported an error may have gone through.
func (j *Job) fail(caller context.Context, cause error) (*runRow, error) {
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

func (j *Job) provenance(revision int) provenance {
	return provenanceOf(j.Table.ID, revision, j.Sources)
}
