package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Step is one table of a build.
type Step struct {
	Table Ref
	// After lists the positions of the earlier steps whose tables it reads.
	After []int
	// Force builds it even if nothing has changed.
	Force bool
}

// Plan lists what must run to bring the named tables up to date, each after what it reads. With no
// names it covers every table of the space. Apart from the named ones, it leaves out tables that
// are disabled or that who may not edit. Force applies to all that are named.
func (x *Extension) Plan(ctx context.Context, who access.Principal, space string, names []string, force bool) ([]Step, error) {
	c := x.c
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	tables, named, err := c.planned(ctx, who, space, names)
	if err != nil {
		return nil, err
	}
	levels, err := c.tableLevels(ctx, who, tables)
	if err != nil {
		return nil, err
	}
	byID, ids := map[string]*tableRow{}, make([]string, len(tables))
	for i := range tables {
		byID[tables[i].ID], ids[i] = &tables[i], tables[i].ID
	}
	edges, err := store.Select[inputRow](ctx, c.db, "table_id IN (?) ORDER BY input_id", store.In(ids))
	if err != nil {
		return nil, err
	}
	inputs := map[string][]string{}
	for _, edge := range edges {
		inputs[edge.TableID] = append(inputs[edge.TableID], edge.InputID)
	}

	var steps []Step
	// waits gives, for a table, the steps that must end before it can be read.
	waits := map[string][]int{}
	var visit func(id string) []int
	visit = func(id string) []int {
		after, seen := waits[id]
		t := byID[id]
		if seen || t == nil {
			return after
		}
		waits[id] = nil
		for _, input := range inputs[id] {
			after = union(after, visit(input))
		}
		if t.Shape.Buildable && t.State == Active && t.Enabled && levels[id].Includes(access.Edit) {
			steps = append(steps, Step{Ref{space, t.Name}, after, force && (len(names) == 0 || slices.Contains(named, id))})
			after = []int{len(steps) - 1}
		}
		waits[id] = after
		return after
	}
	for _, id := range ids {
		visit(id)
	}
	return steps, nil
}

// planned returns the named tables with all that they read, and the ids of the named.
func (c *Catalog) planned(ctx context.Context, who access.Principal, space string, names []string) (tables []tableRow, named []string, err error) {
	if len(names) == 0 {
		tables, err = store.Select[tableRow](ctx, c.db, "space = ? AND state <> 'deleted' ORDER BY name", space)
		return tables, nil, err
	}
	for _, name := range names {
		t, _, err := c.findActive(ctx, who, Ref{space, name}, access.Read)
		if err == nil && t.Shape.Buildable {
			err = c.mayBuild(ctx, who, t)
		}
		if err != nil {
			return nil, nil, err
		}
		tables, named = append(tables, *t), append(named, t.ID)
	}
	upstream, err := c.upstreamOf(ctx, named...)
	return append(upstream, tables...), named, err
}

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
	shown := run.public()
	return shown, errors.Join(err, c.hideInputs(context.WithoutCancel(ctx), who, run.Space, &shown.Inputs))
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
	if err := c.admitInputs(ctx, run.Actor, t.Space, t.Name, inputs); err != nil {
		return nil, nil, err
	}
	if now, volatile := r.basis(t); !run.Forced && !volatile && t.Basis.equal(now) {
		run.StartedAt, run.Revision, run.Inputs, run.Version, run.RowCount = c.now(), t.Revision, now.Inputs, t.Version, t.RowCount
		return nil, run, c.endRun(ctx, run, Skipped, nil)
	}
	job, err := c.take(ctx, t, run, r, inputs)
	return job, nil, err
}

// admitInputs checks that who can read the rows of every input of the named table.
func (c *Catalog) admitInputs(ctx context.Context, who access.Principal, space, name string, inputs []*Source) error {
	resources := make([]resourceRow, len(inputs))
	for i, input := range inputs {
		resources[i] = input.row.resource()
	}
	levels, err := c.levels(ctx, who, resources)
	if err != nil {
		return err
	}
	w, err := c.loadWalls(ctx, who, space)
	if err != nil {
		return err
	}
	for _, input := range inputs {
		if levels[input.row.ID] == access.None {
			return fault.Forbidden("%s reads a table that %s cannot read", name, who.ID)
		}
		if err := input.admit(w, false); err != nil {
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
