package plan

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Change is what a plan tries.
type Change struct {
	Kind string
	// Prepare comes before the space is locked. Its request is stored for the [Replay] that promotes the plan, and
	// must hold no credential.
	Prepare     func(ctx context.Context, space string, stage Stager) (_ Save, request json.RawMessage, _ error)
	FailedTests []catalogtype.FailedTest
}

// Save saves a plan's definitions, under the space's lock.
type Save func(context.Context) (Summary, error)

// Summary is what a save has to say.
type Summary struct {
	Notes []string
	// TableSections are those sections of definition files whose records go back with their tables, if a promotion is undone.
	TableSections []string
}

// Make builds a change beside the current tables, and returns its report. A build that fails is no error.
func (m *Manager) Make(ctx context.Context, who access.Principal, space string, change Change) (catalogtype.Plan, error) {
	if err := m.meta.Warehouse.Ping(ctx); err != nil {
		return catalogtype.Plan{}, err
	}
	p, ids, err := m.begin(ctx, who, space, change)
	if err != nil {
		return catalogtype.Plan{}, err
	}
	var save Save
	if save, p.Request, err = change.Prepare(ctx, p.Space, m.stageNew(who, p, ids)); err == nil {
		err = m.whileUnfinished(ctx, p, func(ctx context.Context) error { return m.rehearse(ctx, p, ids, save) })
	}
	if err != nil {
		m.abandon(ctx, p)
		return catalogtype.Plan{}, err
	}
	if err := m.buildAll(ctx, who, p); err != nil {
		return catalogtype.Plan{}, err
	}
	if slices.ContainsFunc(p.tables, func(t *table) bool { return len(t.Outcome.Segments) > 0 }) {
		m.meta.Checkpoint(ctx)
	}
	return m.report(ctx, who, p)
}

// begin stores an unfinished plan. It returns the ids that the author's earlier plans gave to new tables, by name,
// since rows that were built from such a table can be reused only under the same id.
func (m *Manager) begin(
	ctx context.Context, who access.Principal, space string, change Change,
) (p *plan, ids map[string]string, err error) {
	now := m.meta.Now()
	p, ids = &plan{detail: detail{Kind: change.Kind, FailedTests: change.FailedTests}}, map[string]string{}
	p.planRow = planRow{
		ID: naming.NewID(), Author: who.ID, State: catalogtype.PlanUnfinished, Detail: "{}",
		CreatedAt: store.At(now), ExpiresAt: store.At(now.Add(lifetime)),
	}
	return p, ids, m.meta.Lock(ctx, space, func(ctx context.Context) error {
		if p.Space, err = m.access.Enter(ctx, who, space); err != nil {
			return err
		}
		open, err := store.Query[string](ctx, m.db, "?", m.openPlans(p))
		if err != nil {
			return err
		}
		if len(open) >= maxPlans {
			return fault.TooLarge("you have %d plans, which is the limit: discard some", maxPlans)
		}
		earlier, err := store.Query[struct{ NewName, TableID string }](ctx, m.db, `SELECT new_name, table_id FROM vintage_plan_tables
			WHERE plan_id IN (?) AND new_name <> '' AND table_id NOT IN (SELECT id FROM vintage_tables) ORDER BY plan_id`, store.In(open))
		if err != nil {
			return err
		}
		for _, t := range earlier {
			ids[t.NewName] = t.TableID
		}
		return m.db.Insert(ctx, &p.planRow)
	})
}

// whileUnfinished runs fn under the space's lock, unless the plan was discarded while it was being made.
func (m *Manager) whileUnfinished(ctx context.Context, p *plan, fn func(context.Context) error) error {
	return m.meta.Lock(ctx, p.Space, func(ctx context.Context) error {
		found, err := store.Query[string](ctx, m.db, "SELECT id FROM vintage_plans WHERE id = ? AND expires_at > ?", p.ID, m.meta.Stamp())
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return noPlan(p.ID)
		}
		return fn(ctx)
	})
}

// abandon removes a plan whose definitions were refused. If that fails, the plan expires.
func (m *Manager) abandon(ctx context.Context, p *plan) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), meta.CleanupTime)
	defer cancel()
	if err := m.meta.Lock(ctx, p.Space, func(ctx context.Context) error { return m.remove(ctx, &p.planRow) }); err != nil {
		m.meta.Logger.WarnContext(ctx, "a plan that was refused is left to expire", "plan", p.ID, "error", err)
	}
}
