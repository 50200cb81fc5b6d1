package catalog

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

func (c *Catalog) mayBuild(ctx context.Context, who access.Principal, t *tableRow) error {
	_, err := c.require(ctx, who, t.resource(), access.Edit)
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
func (x *Extension) Build(ctx context.Context, who access.Principal, step Step) (Run, error) {
	c := x.c
	run, err := c.execute(ctx, step.Table.Space, func(ctx context.Context) (*Job, *runRow, error) {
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

func (c *Catalog) build(ctx context.Context, job *Job) (Output, error) {
	builder, _ := originAs[Builder](c, job.Table.Origin)
	return builder.Build(ctx, job)
}

// claimBuild starts a pending run as its actor, or ends it as skipped.
func (c *Catalog) claimBuild(ctx context.Context, t *tableRow, run *runRow) (*Job, *runRow, error) {
	if err := c.mayBuild(ctx, run.Actor, t); err != nil {
		return nil, nil, err
	}
	if _, err := c.origin(t.Origin); err != nil {
		return nil, nil, err
	}
	if _, builds := originAs[Builder](c, t.Origin); !builds {
		return nil, nil, fault.Unavailable("this program cannot build %s: open the package that defined it", t.Name)
	}
	if err := t.sound(); err != nil {
		return nil, nil, err
	}
	if err := c.free(ctx, t); err != nil {
		return nil, nil, err
	}
	r := c.newResolver()
	inputs, err := r.inputs(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	if err := c.admitInputs(ctx, run.Actor, t, inputs); err != nil {
		return nil, nil, err
	}
	if now, volatile := r.basis(t); !run.Forced && !volatile && t.Basis.equal(now) {
		run.StartedAt, run.Revision, run.Inputs, run.Version, run.RowCount = c.now(), t.Revision, now.Inputs, t.Version, t.RowCount
		return nil, run, c.endRun(ctx, run, Skipped, nil)
	}
	job, err := c.take(ctx, t, run, r, inputs)
	return job, nil, err
}

// admitInputs checks that who may run t over its inputs, and that those have rows to give.
func (c *Catalog) admitInputs(ctx context.Context, who access.Principal, t *tableRow, inputs []*Source) error {
	err := c.mayReadInputs(ctx, who, t, inputs)
	for i := 0; err == nil && i < len(inputs); i++ {
		err = inputs[i].readable(false)
	}
	if err != nil {
		return err
	}
	return c.mayEvaluate(ctx, who, inputs)
}

// mayReadInputs needs read access to each input. Walls do not count if t has been cleared, since
// then only t's own rows come out.
func (c *Catalog) mayReadInputs(ctx context.Context, who access.Principal, t *tableRow, inputs []*Source) error {
	resources := make([]resourceRow, len(inputs))
	for i, input := range inputs {
		resources[i] = input.row.resource()
	}
	levels, err := c.levels(ctx, who, resources)
	if err != nil {
		return err
	}
	if len(levels) < len(inputs) {
		return fault.Forbidden("%s reads a table that %s cannot read", t.Name, who.ID)
	}
	w, err := c.loadWalls(ctx, who, t.Space)
	if err != nil || len(w.restricted) == 0 || w.pass(t.ID, t.Name, provenanceOf(t.ID, t.Revision, inputs)) == nil {
		return err
	}
	for _, input := range inputs {
		if err := w.pass(input.row.ID, input.row.Name, input.provenance()); err != nil {
			return err
		}
	}
	return nil
}

func upstreamFailed(table string) error {
	return errors.New("not built, since " + table + " was not")
}

// Abandon records that a step did not run, because the table upstream was not built.
func (x *Extension) Abandon(ctx context.Context, who access.Principal, step Step, upstream string) (Run, error) {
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
