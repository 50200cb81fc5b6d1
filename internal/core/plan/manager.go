package plan

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

const (
	// lifetime is how long a plan holds its versions.
	lifetime = 7 * 24 * time.Hour
	// maxPlans bounds the open plans of one user in one space.
	maxPlans = 200
)

// Manager keeps the plans of one catalog.
type Manager struct {
	db          *store.DB
	meta        *meta.Store
	leases      *lease.Manager
	origins     *origin.Registry
	names       *resolve.Names
	access      *authz.Control
	versions    *version.Manager
	definitions *define.Editor
	runs        *run.Executor
	// builds bounds the tables that all plans build at once.
	builds run.Slots
}

// New returns the manager of one catalog.
func New(
	m *meta.Store, leases *lease.Manager, origins *origin.Registry, names *resolve.Names,
	control *authz.Control, versions *version.Manager, editor *define.Editor, runs *run.Executor,
) *Manager {
	return &Manager{m.DB, m, leases, origins, names, control, versions, editor, runs, make(run.Slots, run.DefaultSlots)}
}

// Scope returns the tables as a plan has them, or the saved tables' nil for no id. Each read in it checks its own caller.
func (m *Manager) Scope(ctx context.Context, who access.Principal, space, id string) (resolve.Scope, error) {
	if id == "" {
		return nil, nil
	}
	p, err := m.find(ctx, who, space, id)
	switch {
	case err != nil:
		return nil, err
	case !p.open():
		return nil, fault.Conflict("the plan has been %s, so it has no tables of its own any more: read the current ones", p.State)
	case p.State == catalogtype.PlanUnfinished:
		return nil, errUnfinished
	}
	_, after := m.scopes(p)
	return after, nil
}

var errUnfinished = fault.Conflict("the plan is still being built, or was interrupted: wait for it, or plan again")

// List gives the caller's plans, or for an administrator everyone's, newest first and without their tables.
func (m *Manager) List(
	ctx context.Context, who access.Principal, space string, page paging.Request,
) (paging.Page[catalogtype.Plan], error) {
	space, err := m.access.Enter(ctx, who, space)
	if err != nil {
		return paging.Page[catalogtype.Plan]{}, err
	}
	rows, err := paging.Select(ctx, m.db, page, paging.Descending("id", func(r *planRow) string { return r.ID }),
		"space = ?0 AND (author = ?1 OR promoter = ?1 OR ?2) AND (expires_at > ?3 OR state = ?4)",
		space, who.ID, who.AdminOf(space), m.meta.Stamp(), catalogtype.PlanPromoted)
	plans := paging.Map(rows, (*planRow).public)
	for i := 0; err == nil && i < len(rows.Items); i++ {
		if plans.Items[i].Conflicts, err = m.conflictsOf(ctx, who, &rows.Items[i]); err == nil {
			plans.Items[i].Defines, err = m.defines(ctx, who, &rows.Items[i])
		}
	}
	return plans, err
}

// conflictsOf says what keeps a plan that is ready from being promoted.
func (m *Manager) conflictsOf(ctx context.Context, who access.Principal, row *planRow) ([]string, error) {
	if row.State != catalogtype.PlanReady {
		return nil, nil
	}
	p, err := m.read(ctx, row)
	if err != nil {
		return nil, err
	}
	return m.moved(ctx, who, p)
}

func (r *planRow) public() catalogtype.Plan {
	shown := catalogtype.Plan{
		ID: r.ID, Space: r.Space, Author: r.Author, State: r.State, Tables: []catalogtype.PlanTable{},
		CreatedAt: r.CreatedAt.Time(), PromotedBy: r.Promoter, PromotedAt: r.PromotedAt.Time(),
	}
	if r.open() {
		shown.ExpiresAt = r.ExpiresAt.Time()
	}
	return shown
}

// Discard ends a plan that has not been promoted. It is for its author, and for administrators who have no scope.
func (m *Manager) Discard(ctx context.Context, who access.Principal, space, id string) error {
	return m.meta.Lock(ctx, space, func(ctx context.Context) error {
		p, err := m.find(ctx, authz.Drafting(who), space, id)
		switch {
		case err != nil:
			return err
		case p.Author != who.ID && !who.AdminOf(p.Space):
			return fault.Forbidden("the plan is %s's", p.Author)
		case p.State == catalogtype.PlanPromoted:
			return fault.Conflict("the plan has been promoted: undo that instead")
		}
		return m.remove(ctx, &p.planRow)
	})
}

// remove makes a plan expire, and deletes it unless a build may still need its rows. A later sweep does that then.
func (m *Manager) remove(ctx context.Context, row *planRow) error {
	row.ExpiresAt = min(row.ExpiresAt, m.meta.Stamp())
	tables, err := store.Query[string](ctx, m.db, "SELECT table_id FROM vintage_plan_tables WHERE plan_id = ?", row.ID)
	if err == nil {
		err = m.leases.EndUnused(ctx, tables...)
	}
	if err != nil {
		return err
	}
	readers, err := store.Query[string](ctx, m.db, "SELECT lease_id FROM vintage_holds WHERE version = ? AND table_id IN (?) LIMIT 1",
		meta.Planned, store.In(tables))
	if err != nil {
		return err
	}
	if len(readers) > 0 {
		return m.db.Save(ctx, row, "expires_at")
	}
	if err := m.meta.DeleteWhere(ctx, row.ID, "vintage_plans.id", "vintage_plan_tables.plan_id"); err != nil {
		return err
	}
	return m.release(ctx, row)
}

// release lets go of the versions that a plan holds, and drops the rows that no other plan or table has.
func (m *Manager) release(ctx context.Context, row *planRow) error {
	if err := m.meta.DeleteWhere(ctx, row.ID, "vintage_holds.lease_id", "vintage_plan_segments.plan_id"); err != nil {
		return err
	}
	return m.meta.MarkForDeletion(ctx, "owner = ? AND space = ? AND name NOT IN (SELECT name FROM vintage_plan_segments)",
		segmentOwner, row.Space)
}

// Sweep deletes the plans that have expired, in the spaces that are picked. One that was promoted stays for as long as
// that can be undone.
func (m *Manager) Sweep(ctx context.Context, picked func(space string) bool) error {
	expired, err := store.Query[struct{ ID, Space string }](ctx, m.db,
		"SELECT id, space FROM vintage_plans WHERE expires_at <= ?", m.meta.Stamp())
	for _, found := range expired {
		if !picked(found.Space) {
			continue
		}
		if err := m.meta.Lock(ctx, found.Space, func(ctx context.Context) error { return m.sweepOne(ctx, found.ID) }); err != nil {
			return err
		}
	}
	return err
}

func (m *Manager) sweepOne(ctx context.Context, id string) error {
	row, err := store.Find[planRow](ctx, m.db, "id = ? AND expires_at <= ?", id, m.meta.Stamp())
	if err != nil || row == nil {
		return err
	}
	if row.State == catalogtype.PlanPromoted {
		if can, err := m.canUndo(ctx, row); err != nil || can {
			return err
		}
	}
	return m.remove(ctx, row)
}

// DeleteSpace removes a space's plans, in the transaction that deletes it with all of its rows.
func (m *Manager) DeleteSpace(ctx context.Context, space string) error {
	return m.meta.DeleteWhere(ctx, bun.SafeQuery("SELECT id FROM vintage_plans WHERE space = ?", space),
		"vintage_holds.lease_id", "vintage_plan_segments.plan_id", "vintage_plan_tables.plan_id", "vintage_plans.id")
}
