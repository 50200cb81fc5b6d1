package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Executor makes the versions of one catalog.
type Executor struct {
	db          *store.DB
	meta        *meta.Store
	leases      *lease.Manager
	origins     *origin.Registry
	names       *resolve.Names
	access      *authz.Control
	versions    *version.Manager
	definitions *define.Editor
}

// New returns the executor of one catalog, and lets the editor use it to narrow stored rows.
func New(
	m *meta.Store, leases *lease.Manager, origins *origin.Registry, names *resolve.Names,
	control *authz.Control, versions *version.Manager, editor *define.Editor,
) *Executor {
	e := &Executor{m.DB, m, leases, origins, names, control, versions, editor}
	editor.NarrowStored = e.narrowStored
	return e
}

// job is a run that has started. The code that makes its rows is given only the [origin.Job].
type job struct {
	origin.Job
	executor *Executor
	run      *meta.Run
	basis    *meta.Basis
	// earlier is nil unless the job can go on from the build of its previous version.
	earlier *earlier
	// resolved has all that the inputs are, or read through, and that is yet to be bound.
	resolved []*origin.Source
	force    bool
	// repairs lists the damaged versions that have exactly the rows which the job made.
	repairs []int
	// snapshot is nil for a job that reads the current versions. aside is set if its version must not become current.
	snapshot *Snapshot
	aside    bool
	// trial is set for a plan's job, whose rows go to the plan and not to the table.
	trial *Trial
	// unpointed, if set, is told of the commit, and then moves the stable name.
	unpointed chan<- built
}

// Fill makes a job's rows.
type Fill func(context.Context, *origin.Job) (origin.Output, error)

// claim runs under the space's lock. It returns a job, or else the run as it ended without one.
type claim func(context.Context) (*job, *meta.Run, error)

// execute is the one path by which a run makes a version. While another run has the table's lock, it
// waits.
func (e *Executor) execute(ctx context.Context, space string, claim claim, fill Fill) (*meta.Run, error) {
	var job *job
	var ended *meta.Run
	err := lease.WhileBusy(ctx, func() error {
		return e.meta.Lock(ctx, space, func(ctx context.Context) (err error) {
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
	job.Start(ctx)
	defer job.Close()
	if err := job.make(fill); err != nil {
		return job.fail(ctx, fault.Disk(err))
	}
	if job.run.Cause == catalogtype.ByLoad {
		e.meta.Checkpoint(ctx) // A runner does this for builds.
	}
	return job.run, nil
}

// take starts run with t's run lock. It needs the space's lock, and a run lock that is free.
func (e *Executor) take(
	ctx context.Context, t *meta.Table, run *meta.Run, r *resolve.Resolver, inputs []*origin.Source,
) (_ *job, err error) {
	j := &job{executor: e, run: run}
	var volatile bool
	j.basis, volatile = r.Basis(t)
	run.Inputs = j.basis.Inputs
	notePositions(j.basis, inputs)
	if !t.Shape.Unbound {
		j.resolved = slices.Clone(r.All)
	}
	if t.Revision > 0 {
		if j.Definition, err = e.meta.Definition(ctx, t); err != nil {
			return nil, err
		}
	}
	if t.Version > 0 {
		if j.Previous, err = r.At(ctx, t, 0); err != nil {
			return nil, err
		}
		if v := j.Previous.Stored; v.State == catalogtype.Kept && len(v.KeptOut) > 0 && t.Shape.Accumulates {
			return nil, fault.Conflict("%s has rows of a table that has since been narrowed or recalled, and a run would drop them: "+
				"have that table exposed as before, or save the capture under a new name", t.Name)
		} else if v.State != catalogtype.Kept || len(v.KeptOut) > 0 {
			j.Previous = nil
		}
	}
	if j.earlier, j.WholeBecause, err = j.findEarlier(ctx, t, inputs, volatile); err != nil {
		return nil, err
	}
	return j, j.begin(ctx, t, inputs, lease.Request{RunLock: t.ID, Holds: append(origin.StoredVersions(r.All), j.earlier.holds()...)})
}

// begin gives the job its lease, and records that its run is running.
func (j *job) begin(ctx context.Context, t *meta.Table, inputs []*origin.Source, req lease.Request) error {
	e, run := j.executor, j.run
	req.Space, req.RunID = t.Space, run.ID
	held, err := e.leases.New(ctx, req)
	if err != nil {
		return err
	}
	run.State, run.StartedAt, run.LeaseID, run.Revision = catalogtype.Running, e.meta.Stamp(), held.ID, t.Revision
	j.Lease = &origin.Lease{Lease: held, Sources: inputs}
	j.Who, j.Table, j.KnownColumns, j.Started = run.Actor, t.Public(access.Edit), t.KnownColumns(), run.StartedAt.Time()
	j.Refers = t.Shape.Refers
	return e.db.Save(ctx, run)
}

// make writes the rows and commits them. A panic in an origin, a reader or a driver becomes its error.
func (j *job) make(fill Fill) (err error) {
	ctx := j.Context()
	defer fault.Recover(ctx, j.executor.meta.Logger, &err)
	if err := j.executor.versions.Bind(j.Lease, j.resolved); err != nil {
		return err
	}
	if err := j.checkPrevious(ctx); err != nil {
		return err
	}
	if err := j.offerChanges(ctx); err != nil {
		return err
	}
	out, err := fill(ctx, &j.Job)
	if err != nil {
		return err
	}
	layout, err := j.layout(ctx, out)
	if err != nil {
		return err
	}
	if j.repairs, err = j.repairable(ctx, out); err != nil {
		return err
	}
	return j.commit(ctx, out, layout)
}

// fail ends the run, and then reads how it really ended: it may have been cancelled, or a commit
// that reported an error may have gone through.
func (j *job) fail(caller context.Context, cause error) (*meta.Run, error) {
	e, state := j.executor, catalogtype.Failed
	if caller.Err() != nil {
		state, cause = catalogtype.Canceled, context.Cause(caller)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(j.Context()), meta.CleanupTime)
	defer cancel()
	ended := *j.run
	ended.State, ended.Error, ended.Warnings, ended.EndedAt = state, cause.Error(), j.Warnings(), e.meta.Stamp()
	ended.Provenance = j.provenance(j.run.Revision)
	if source, ok := errors.AsType[*origin.SourceError](cause); ok && !source.Answers(ctx) {
		ended.Outage = source.Connection
	}
	err := e.meta.Lock(ctx, j.Space, func(ctx context.Context) error {
		run, err := e.meta.RunByID(ctx, j.run.ID)
		switch {
		case errors.Is(err, fault.ErrNotFound): // The table has gone, and its history with it.
			return nil
		case err != nil:
			return err
		case run.State.Ended():
			ended = *run
			return nil
		}
		run.Warnings, run.Provenance, run.Outage = ended.Warnings, ended.Provenance, ended.Outage
		if err := e.db.Save(ctx, run); err != nil {
			return err
		}
		if state == catalogtype.Canceled || errors.Is(cause, fault.ErrUnavailable) {
			if err := e.meta.Retry(ctx, run); err != nil {
				return err
			}
		}
		return e.leases.End(ctx, j.ID, state, cause)
	})
	switch {
	case err != nil:
		return &ended, errors.Join(cause, fmt.Errorf("the outcome could not be recorded or confirmed: %w", err))
	case ended.State == catalogtype.Succeeded:
		e.versions.PointLater(ctx, j.Table.StableName)
		return &ended, nil
	case ended.State == catalogtype.Canceled && caller.Err() == nil:
		return &ended, fault.Conflict("the run was %s", ended.Error)
	}
	return &ended, cause
}

func (j *job) provenance(revision int) meta.Provenance {
	return origin.ProvenanceOf(j.Table.ID, revision, j.Sources)
}
