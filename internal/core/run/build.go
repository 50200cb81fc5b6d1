package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// buildStep runs one step, whatever state its inputs are in, and waits for any other run of the table.
// A run that did not succeed or skip comes with its error. The run is nil if it was not recorded.
func (e *Executor) buildStep(ctx context.Context, who access.Principal, step Step, unpointed chan<- built) (_ *meta.Run, err error) {
	defer fault.Recover(ctx, e.meta.Logger, &err)
	return e.execute(ctx, step.Table.Space, func(ctx context.Context) (*job, *meta.Run, error) {
		t, _, err := e.access.FindActiveTable(ctx, who, step.Table, access.Edit)
		if err != nil {
			return nil, nil, err
		}
		run := e.meta.NewRun(who, t, catalogtype.ByHand, step.Force)
		if err := e.db.Insert(ctx, run); err != nil {
			return nil, nil, err
		}
		job, ended, err := e.claimBuild(ctx, t, run, step.in)
		if job != nil {
			job.unpointed = unpointed
		}
		return job, ended, err
	}, e.build)
}

func (e *Executor) build(ctx context.Context, job *origin.Job) (origin.Output, error) {
	builder, _ := origin.As[origin.Builder](e.origins, job.Table.Origin)
	return builder.Build(ctx, job)
}

// claimBuild starts a pending run as its actor, or ends it as skipped. It reads the current versions if in is nil.
func (e *Executor) claimBuild(ctx context.Context, t *meta.Table, run *meta.Run, in *Snapshot) (*job, *meta.Run, error) {
	check, r := e.access.For(run.Actor, t.Space), e.names.Resolver()
	if in != nil {
		r = e.names.In(in.Scope)
	}
	if err := e.runnable(ctx, check, t); err != nil {
		return nil, nil, err
	}
	if err := e.leases.CheckUnlocked(ctx, t.ID); err != nil {
		return nil, nil, err
	}
	inputs, err := allowedInputs(ctx, check, r, t)
	if err != nil {
		return nil, nil, err
	}
	basis, volatile := r.Basis(t)
	last, aside := t.Current, false
	if in != nil {
		if err := in.checkDefinitions(t, r.All); err != nil {
			return nil, nil, err
		}
		if aside, err = in.setsAside(ctx, t, r.All); err != nil {
			return nil, nil, err
		}
		last, run.SnapshotID = in.unchanged(t, basis), in.lease.ID
	}
	if !run.Forced && !volatile && last.Basis.Equal(basis) {
		e.markSkipped(ctx, run, t, last)
		if in != nil {
			err = in.keep(ctx, t.ID, last, false)
		}
		return nil, run, cmp.Or(err, e.db.Save(ctx, run))
	}
	job, err := e.take(ctx, t, run, r, inputs)
	if err != nil {
		return nil, nil, err
	}
	if in != nil {
		job.snapshot, job.aside, job.resolved = in, aside, in.shareLive(job.resolved)
	}
	return job, nil, nil
}

func mayBuild(ctx context.Context, check *authz.Checker, t *meta.Table) error {
	switch err := check.Require(ctx, t, access.Edit); {
	case err != nil:
		return err
	case t.State != catalogtype.Active:
		return fault.Conflict("%s is %s", t.Name, t.State)
	case !t.Enabled:
		return fault.Conflict("%s is disabled: enable it first", t.Name)
	case !t.Shape.Buildable:
		return fault.Conflict("%s is a %s table that has nothing to build", t.Name, t.Origin)
	}
	return nil
}

// runnable checks all that does not depend on t's inputs.
func (e *Executor) runnable(ctx context.Context, check *authz.Checker, t *meta.Table) error {
	if err := mayBuild(ctx, check, t); err != nil {
		return err
	}
	found, err := e.origins.Find(t.Origin)
	if err != nil {
		return err
	}
	if _, builds := found.(origin.Builder); !builds {
		return fault.Unavailable("this program cannot build %s: open the package that defined it", t.Name)
	}
	return t.CheckUnbroken()
}

// allowedInputs resolves t's inputs, and checks that t may be built from them.
func allowedInputs(ctx context.Context, check *authz.Checker, r *resolve.Resolver, t *meta.Table) ([]*origin.Source, error) {
	inputs, err := r.Inputs(ctx, t)
	if err != nil {
		return nil, err
	}
	return inputs, check.MayBuildFrom(ctx, t, inputs)
}

// unrecorded is a step's run as its caller is told of it, where no history has it.
func unrecorded(who access.Principal, step Step, state catalogtype.RunState, cause error) catalogtype.Run {
	return catalogtype.Run{
		Space: step.Table.Space, Table: step.Table.Name, State: state,
		Trigger: catalogtype.ByHand, Actor: who.ID, Error: cause.Error(),
	}
}

func upstreamFailed(table string) error {
	return errors.New("not built, since " + table + " was not")
}

// abandon records that a step did not run, because the table upstream was not built.
func (e *Executor) abandon(ctx context.Context, who access.Principal, step Step, upstream string) (catalogtype.Run, error) {
	shown := unrecorded(who, step, catalogtype.Canceled, upstreamFailed(upstream))
	err := e.meta.Lock(ctx, step.Table.Space, func(ctx context.Context) error {
		t, _, err := e.access.FindActiveTable(ctx, who, step.Table, access.Edit)
		if err != nil {
			return err
		}
		run := e.meta.NewRun(who, t, catalogtype.ByHand, step.Force)
		if err := e.db.Insert(ctx, run); err != nil {
			return err
		}
		// Others may read the history, and they need not know of that table.
		err = e.leases.EndRun(ctx, run, catalogtype.Canceled, upstreamFailed("a table that it reads"))
		shown.ID, shown.CreatedAt, shown.EndedAt = run.ID, run.CreatedAt.Time(), run.EndedAt.Time()
		return err
	})
	return shown, err
}

// narrowStored makes a version of what the table's definition leaves of its current one.
func (e *Executor) narrowStored(ctx context.Context, who access.Principal, n origin.Narrower, space, id string) error {
	var asOf store.Instant
	claim := func(ctx context.Context) (*job, *meta.Run, error) {
		t, err := e.meta.TableByID(ctx, id)
		if err != nil {
			return nil, nil, err
		}
		if can, err := e.definitions.CanNarrow(ctx, n, t); err != nil || !can {
			return nil, nil, err
		}
		if err := e.leases.CheckUnlocked(ctx, t.ID); err != nil {
			return nil, nil, err
		}
		run := e.meta.NewRun(who, t, catalogtype.ByHand, false)
		if err := e.db.Insert(ctx, run); err != nil {
			return nil, nil, err
		}
		asOf = t.AsOf
		job, err := e.take(ctx, t, run, e.names.Resolver(), nil)
		return job, nil, err
	}
	run, err := e.execute(ctx, space, claim, func(ctx context.Context, j *origin.Job) (origin.Output, error) {
		made, err := e.meta.Revision(ctx, j.Previous.Row, j.Previous.Stored.Revision)
		if err != nil {
			return origin.Output{}, err
		}
		j.Previous.Definition = json.RawMessage(made.Definition)
		return n.Narrow(ctx, j)
	})
	if err != nil || run == nil {
		return err
	}
	// The rows are no fresher than those that they were taken from.
	return e.meta.Lock(ctx, space, func(ctx context.Context) error {
		_, err := e.db.Exec(ctx, "UPDATE vintage_tables SET as_of = ? WHERE id = ? AND as_of = ?", asOf, id, run.StartedAt)
		return err
	})
}
