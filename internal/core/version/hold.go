package version

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Manager reads and keeps the versions of one catalog.
type Manager struct {
	db      *store.DB
	meta    *meta.Store
	leases  *lease.Manager
	origins *origin.Registry
	names   *resolve.Names
	access  *authz.Control
}

// New returns the manager of one catalog.
func New(m *meta.Store, leases *lease.Manager, origins *origin.Registry, names *resolve.Names, control *authz.Control) *Manager {
	return &Manager{m.DB, m, leases, origins, names, control}
}

// Want is one table of a read.
type Want struct {
	Table string
	// In is where the name is resolved. Nil means the saved tables.
	In resolve.Scope
	// Version is the current one when zero. It is ignored if the scope has pinned one.
	Version int
	// Limit, if above zero, says that any that many rows of a live table will do.
	Limit int
	// Columns, if set, are those that the table must have.
	Columns warehouse.Schema
}

// Hold resolves the wanted tables at one instant, checks that who may read their rows, and holds them.
// The caller closes the lease.
func (m *Manager) Hold(ctx context.Context, who access.Principal, space string, wants ...Want) (*origin.Lease, error) {
	return m.hold(ctx, &who, space, wants, nil)
}

// HoldUnchecked is Hold for work done on nobody's behalf, or that the module has allowed itself.
func (m *Manager) HoldUnchecked(ctx context.Context, space string, wants ...Want) (*origin.Lease, error) {
	return m.hold(ctx, nil, space, wants, nil)
}

// maxStarts bounds how often a read starts, if sweeps keep removing what it has just found.
const maxStarts = 5

// hold checks no access if who is nil. With a query, the tables are read only as far as that needs them.
func (m *Manager) hold(
	ctx context.Context, who *access.Principal, asked string, wants []Want, query *warehouse.Query,
) (held *origin.Lease, err error) {
	for range maxStarts {
		if held, err = m.holdOnce(ctx, who, asked, wants, query); !errors.Is(err, lease.ErrSwept) {
			break
		}
	}
	return held, err
}

func (m *Manager) holdOnce(
	ctx context.Context, who *access.Principal, space string, wants []Want, query *warehouse.Query,
) (*origin.Lease, error) {
	held := &origin.Lease{}
	var all []*origin.Source
	err := m.db.View(ctx, func(ctx context.Context) (err error) {
		var check *authz.Checker
		if who == nil {
			space, err = m.meta.SpaceName(ctx, space)
		} else if space, err = m.access.Enter(ctx, *who, space); err == nil {
			check = m.access.In(planAmong(wants)).For(*who, space)
		}
		if err == nil {
			held.Sources, all, err = m.resolveAll(ctx, check, space, wants)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var segments []string
	for _, v := range origin.StoredVersions(all) {
		segments = append(segments, v.Segments.Names()...)
	}
	held.Lease = m.leases.Read(ctx, space)
	if err = held.Use(held.Context(), segments...); err == nil {
		err = m.narrow(held, wants, query)
	}
	if err == nil {
		err = m.Bind(held, all)
	}
	if err != nil {
		held.Close()
		return nil, err
	}
	return held, nil
}

// planAmong returns the scope of a plan that one of the wants reads, or nil.
func planAmong(wants []Want) resolve.Scope {
	for _, want := range wants {
		if plan, ok := want.In.(*resolve.Planned); ok {
			return plan
		}
	}
	return nil
}

// resolveAll returns a source for each want, and also all that those read through.
func (m *Manager) resolveAll(
	ctx context.Context, check *authz.Checker, space string, wants []Want,
) (sources, all []*origin.Source, _ error) {
	resolvers := map[resolve.Scope]*resolve.Resolver{}
	for _, want := range wants {
		want.In = cmp.Or(want.In, m.names.Saved())
		if resolvers[want.In] == nil {
			resolvers[want.In] = m.names.In(want.In)
		}
		s, err := resolveOne(ctx, check, resolvers[want.In], space, want)
		if err != nil {
			return nil, nil, err
		}
		sources = append(sources, s)
	}
	for _, r := range resolvers {
		all = append(all, r.All...)
	}
	if check == nil {
		return sources, all, nil
	}
	return sources, all, check.MayEvaluate(ctx, sources)
}

func resolveOne(ctx context.Context, check *authz.Checker, r *resolve.Resolver, space string, want Want) (*origin.Source, error) {
	t, pinned, err := want.In.Lookup(ctx, space, want.Table)
	if err != nil {
		return nil, err
	}
	// A pinned version can be granted apart from its table.
	if check != nil && pinned == 0 {
		err := check.Require(ctx, t, access.Read)
		if errors.Is(err, fault.ErrNotFound) {
			err = meta.NoTable(want.Table) // A label must not reveal the name.
		}
		if err != nil {
			return nil, err
		}
	}
	s, err := r.At(ctx, t, cmp.Or(pinned, want.Version))
	if err != nil {
		return nil, err
	}
	s.Pinned = pinned != 0
	if check != nil {
		if err := check.MayRead(ctx, s); err != nil {
			return nil, err
		}
	}
	if snapshot, ok := want.In.(*Snapshot); ok {
		if err := snapshot.check(ctx, t.Name, t); err != nil {
			return nil, err
		}
	}
	if want.Columns != nil && !want.Columns.Equal(columnsOf(s)) {
		return nil, fault.Conflict("%s no longer has the columns that the query was written for: try again", t.Name)
	}
	return s, s.Readable()
}

// Bind checks the stored sources' rows, and gives each source that has a binder its relation: first,
// origin by origin, those with no inputs, and then the rest, each after what it reads.
func (m *Manager) Bind(l *origin.Lease, sources []*origin.Source) (err error) {
	ctx := l.Context()
	defer fault.Recover(ctx, m.meta.Logger, &err)
	if err := m.checkRows(ctx, l, sources); err != nil {
		return err
	}
	leaves := map[string][]*origin.Source{}
	var rest [][]*origin.Source
	for _, s := range sources {
		switch {
		case s.Stored != nil && len(s.Stored.Segments) > 0, s.Row.LoadedOnly():
		case len(s.Inputs) == 0:
			leaves[s.Row.Origin] = append(leaves[s.Row.Origin], s)
		default:
			rest = append(rest, []*origin.Source{s})
		}
	}
	for _, group := range append(slices.Collect(maps.Values(leaves)), rest...) {
		found, err := m.origins.Find(group[0].Row.Origin)
		if err != nil {
			return err
		}
		if binder, ok := found.(origin.Binder); ok {
			if err := binder.Bind(ctx, l, group); err != nil {
				return err
			}
		}
	}
	for _, s := range sources {
		if s.Confirm != nil {
			if err := s.Confirm(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
