package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// keep stores the outcome of a table's trial.
func (m *Manager) keep(ctx context.Context, p *plan, t *table, outcome run.Outcome) error {
	return m.whileUnfinished(ctx, p, func(ctx context.Context) error {
		t.Outcome = outcome
		t.settle(built)
		segments := make([]segmentRow, len(outcome.Segments))
		for i, name := range outcome.Segments {
			segments[i] = segmentRow{PlanID: p.ID, Name: name}
		}
		return cmp.Or(m.db.Insert(ctx, &segments), m.saveTables(ctx, p, t))
	})
}

// buildAll builds the tables that wait, side by side where they do not read one another, and finishes the plan.
func (m *Manager) buildAll(ctx context.Context, who access.Principal, p *plan) error {
	_, scope := m.scopes(p)
	b := &builder{Manager: m, who: who, plan: p, scope: scope, byID: map[string]*table{}}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ended := map[string]chan struct{}{}
	for _, t := range p.tables {
		b.byID[t.Row.ID], ended[t.Row.ID] = t, make(chan struct{})
	}
	var work sync.WaitGroup
	for _, t := range p.tables {
		work.Go(func() {
			defer close(ended[t.Row.ID])
			for _, id := range t.Inputs {
				if ended[id] != nil {
					<-ended[id]
				}
			}
			if t.Status != waiting || ctx.Err() != nil {
				return
			}
			if err := fault.Catch(func() error { return b.build(ctx, t) }); err != nil {
				stop(err)
			}
			scope.Set(t.PlannedTable)
		})
	}
	work.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	p.State = catalogtype.PlanReady
	if len(p.FailedTests) > 0 || slices.ContainsFunc(p.tables, func(t *table) bool { return t.Status == failed }) {
		p.State = catalogtype.PlanFailed
	}
	return m.whileUnfinished(ctx, p, func(ctx context.Context) error {
		unsaved := slices.DeleteFunc(slices.Clone(p.tables), (*table).adopted)
		return cmp.Or(m.saveTables(ctx, p, unsaved...), m.db.Save(ctx, &p.planRow, "state"))
	})
}

// builder builds the tables of one plan. Each is changed only by its own build, and read by others once that has ended.
type builder struct {
	*Manager
	who   access.Principal
	plan  *plan
	scope *resolve.Planned
	byID  map[string]*table
}

// build settles one table. It returns an error only if the plan cannot go on.
func (b *builder) build(ctx context.Context, t *table) (err error) {
	reads := func(matches func(*table) bool) bool {
		return slices.ContainsFunc(t.Inputs, func(id string) bool { return b.byID[id] != nil && matches(b.byID[id]) })
	}
	switch {
	case reads(func(input *table) bool { return input.Status == failed || input.Status == blocked }):
		t.settle(blocked)
		return nil
	case reads(func(input *table) bool { return input.Status == passedOver }):
		t.settle(passedOver)
		return nil
	case !t.Reshaped && !reads((*table).differs):
		t.settle(unaffected)
		return nil
	case !t.Row.Enabled && !t.Row.Shape.Live:
		t.settle(disabled)
		return nil
	}
	defer b.builds.Take(ctx)()
	var outcome run.Outcome
	if t.Row.Shape.Live {
		outcome, err = b.readView(ctx, t)
	} else {
		outcome, err = b.buildStored(ctx, t)
	}
	switch {
	case err == nil, ctx.Err() != nil, !fault.Refused(err):
		return err
	case t.Revision == nil && t.Row.Broken == "" && (errors.Is(err, fault.ErrForbidden) || errors.Is(err, fault.ErrNotFound)):
		t.Fingerprint = ""
		t.settle(passedOver)
		if t.Row.Shape.Live {
			t.settle(built) // Its readers get other rows, whether or not the author may look at them.
		}
	default:
		t.Outcome, t.Error, t.Fingerprint = outcome, naming.Storable(err.Error()), ""
		t.settle(failed)
	}
	return nil
}

// readView proves a view's totals and key over the plan's rows, as each read of it would.
func (b *builder) readView(ctx context.Context, t *table) (run.Outcome, error) {
	t.settle(built)
	b.scope.Set(t.PlannedTable)
	source, err := b.names.In(b.scope).At(ctx, &t.Row, 0)
	if err != nil {
		return run.Outcome{}, err
	}
	lease, err := b.versions.Hold(ctx, b.who, b.plan.Space, version.Want{Table: t.Row.Name, In: b.scope, Limit: 1})
	if err == nil {
		lease.Close()
	}
	return run.Outcome{Provenance: source.Provenance()}, err
}

func (b *builder) buildStored(ctx context.Context, t *table) (run.Outcome, error) {
	trial := run.Trial{Who: b.who, Scope: b.scope, Table: t.Row, Owner: segmentOwner}
	trial.Table.Current = t.current()
	trial.Keep = func(ctx context.Context, outcome run.Outcome) error { return b.keep(ctx, b.plan, t, outcome) }
	trial.Skip = func(ctx context.Context, basis *meta.Basis, volatile bool) (bool, error) {
		if volatile {
			return false, nil
		}
		t.Fingerprint = b.fingerprint(t, b.identify(basis))
		err := b.reuse(ctx, b.plan, t)
		return t.Reused, err
	}
	return b.runs.TryBuild(ctx, trial)
}
