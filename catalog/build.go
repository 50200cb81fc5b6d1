package catalog

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
)

func (r *resolver) mayBuild(ctx context.Context, who access.Principal, t *tableRow) error {
	levels, err := r.levels(ctx, who, []resourceRow{t.resource()})
	if err == nil {
		err = t.resource().allows(levels[t.ID], access.Edit)
	}
	switch {
	case err != nil:
		return err
	case t.State != Active:
		return fault.Conflict("%s is %s", t.Name, t.State)
	case !t.Enabled:
		return fault.Conflict("%s is disabled: enable it first", t.Name)
	case !t.Shape.Buildable:
		return fault.Conflict("%s is a %s table that has nothing to build", t.Name, t.Origin)
	}
	return nil
}

// sound refuses a definition with a blocking fault, which never starts a run.
func (t *tableRow) sound() error {
	if t.Broken != "" {
		return fault.Invalid("", "%s no longer fits its inputs, so mend its definition first: %s", t.Name, t.Broken)
	}
	return nil
}

// Build runs one step, whatever state its inputs are in, and waits for any other run of the table.
// A run that did not succeed or skip comes with its error.
func (x extension) Build(ctx context.Context, who access.Principal, step buildStep) (_ Run, err error) {
	c := x.c
	defer fault.Recover(ctx, c.cfg.Logger, &err)
	run, err := c.execute(ctx, step.Table.Space, func(ctx context.Context) (*job, *runRow, error) {
		t, _, err := c.findActive(ctx, who, step.Table, access.Edit)
		if err != nil {
			return nil, nil, err
		}
		run := c.newRun(who, t, ByHand, step.Force)
		if err := c.db.Insert(ctx, run); err != nil {
			return nil, nil, err
		}
		return c.claimBuild(ctx, t, run)
	}, c.build)
	if run == nil {
		return Run{Space: step.Table.Space, Table: step.Table.Name, State: Failed, Trigger: ByHand, Actor: who.ID, Error: err.Error()}, err
	}
	shown, showErr := c.showRun(context.WithoutCancel(ctx), who, run)
	if showErr != nil {
		return Run{ID: run.ID, Space: run.Space, Table: run.TableName, State: run.State, Trigger: ByHand, Actor: who.ID, Error: showErr.Error()}, showErr
	}
	if shown.Error == withheld {
		err = fault.Forbidden("the run failed, and its error is %s", withheld)
	}
	return shown, err
}

func (c *Catalog) build(ctx context.Context, job *job) (contract.Output, error) {
	builder, _ := originAs[contract.Builder[Table, Version]](c, job.Table.Origin)
	return builder.Build(ctx, job.forModule())
}

// claimBuild starts a pending run as its actor, or ends it as skipped.
func (c *Catalog) claimBuild(ctx context.Context, t *tableRow, run *runRow) (*job, *runRow, error) {
	r := c.newResolver()
	if err := r.runnable(ctx, run.Actor, t); err != nil {
		return nil, nil, err
	}
	if err := c.free(ctx, t); err != nil {
		return nil, nil, err
	}
	inputs, err := r.admittedInputs(ctx, run.Actor, t)
	if err != nil {
		return nil, nil, err
	}
	if r.unchanged(t, run) {
		return nil, run, c.endRun(ctx, run, Skipped, nil)
	}
	job, err := c.take(ctx, t, run, r, inputs)
	return job, nil, err
}

// runnable checks all that does not depend on t's inputs.
func (r *resolver) runnable(ctx context.Context, who access.Principal, t *tableRow) error {
	if err := r.mayBuild(ctx, who, t); err != nil {
		return err
	}
	if _, err := r.origin(t.Origin); err != nil {
		return err
	}
	if _, builds := originAs[contract.Builder[Table, Version]](r.Catalog, t.Origin); !builds {
		return fault.Unavailable("this program cannot build %s: open the package that defined it", t.Name)
	}
	return t.sound()
}

func (r *resolver) admittedInputs(ctx context.Context, who access.Principal, t *tableRow) ([]*source, error) {
	inputs, err := r.inputs(ctx, t)
	if err != nil {
		return nil, err
	}
	return inputs, r.admitInputs(ctx, who, t, inputs)
}

// unchanged tells, once t's inputs are resolved, whether run has nothing to do. If so, it fills in
// what the run found.
func (r *resolver) unchanged(t *tableRow, run *runRow) bool {
	now, volatile := r.basis(t)
	if run.Forced || volatile || !t.Basis.equal(now) {
		return false
	}
	run.StartedAt, run.Revision, run.Inputs, run.Version, run.RowCount = r.now(), t.Revision, now.Inputs, t.Version, t.RowCount
	return true
}

// admitInputs checks that who may run t over its inputs, and that those have rows to give.
func (r *resolver) admitInputs(ctx context.Context, who access.Principal, t *tableRow, inputs []*source) error {
	err := r.mayReadInputs(ctx, who, t, inputs)
	for i := 0; err == nil && i < len(inputs); i++ {
		err = inputs[i].readable(false)
	}
	if err != nil {
		return err
	}
	return r.mayEvaluate(ctx, who, inputs)
}

// mayReadInputs needs read access to each input. Walls do not count if t has been cleared, since
// then only t's own rows come out.
func (r *resolver) mayReadInputs(ctx context.Context, who access.Principal, t *tableRow, inputs []*source) error {
	resources := make([]resourceRow, len(inputs))
	for i, input := range inputs {
		resources[i] = input.row.resource()
	}
	levels, err := r.levels(ctx, who, resources)
	if err != nil {
		return err
	}
	if !allSeen(levels, resources) {
		return fault.Forbidden("%s reads a table that %s cannot read", t.Name, who.ID)
	}
	w, err := r.loadWalls(ctx, who, t.Space)
	if err != nil {
		return err
	}
	for _, input := range inputs {
		refusal := w.pass(ctx, input.row.ID, input.row.Name, input.provenance())
		if refusal == nil {
			continue
		}
		cleared, err := w.allows(ctx, t.ID, provenanceOf(t.ID, t.Revision, inputs))
		if err != nil || cleared {
			return err
		}
		return refusal
	}
	return nil
}

func upstreamFailed(table string) error {
	return errors.New("not built, since " + table + " was not")
}

// Abandon records that a step did not run, because the table upstream was not built.
func (x extension) Abandon(ctx context.Context, who access.Principal, step buildStep, upstream string) (Run, error) {
	c := x.c
	shown := Run{Space: step.Table.Space, Table: step.Table.Name, State: Canceled, Trigger: ByHand, Actor: who.ID, Error: upstreamFailed(upstream).Error()}
	err := c.lock(ctx, step.Table.Space, func(ctx context.Context) error {
		t, _, err := c.findActive(ctx, who, step.Table, access.Edit)
		if err != nil {
			return err
		}
		run := c.newRun(who, t, ByHand, step.Force)
		if err := c.db.Insert(ctx, run); err != nil {
			return err
		}
		// Others may read the history, and they need not know of that table.
		err = c.endRun(ctx, run, Canceled, upstreamFailed("a table that it reads"))
		shown.ID, shown.CreatedAt, shown.EndedAt = run.ID, run.CreatedAt.Time(), run.EndedAt.Time()
		return err
	})
	return shown, err
}
