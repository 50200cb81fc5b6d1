package authz

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Control keeps and checks the grants of one catalog.
type Control struct {
	db      *store.DB
	meta    *meta.Store
	origins *origin.Registry
	names   *resolve.Names
	// SharingChanged is told, in the transaction, of each table that gains or loses its space's grant.
	SharingChanged func(ctx context.Context, tableID string) error
	// plan is set by [Control.In].
	plan *resolve.Planned
}

// New returns the access control of one catalog.
func New(m *meta.Store, origins *origin.Registry, names *resolve.Names) *Control {
	return &Control{db: m.DB, meta: m, origins: origins, names: names, SharingChanged: func(context.Context, string) error { return nil }}
}

// Checker decides what one principal may read or build in one space. It remembers what it has looked
// up, so it must not outlive a change to grants.
type Checker struct {
	control *Control
	who     access.Principal
	space   string
	levels  map[string]access.Level
	// restrictions is nil until it is needed.
	restrictions *Restrictions
}

// For returns a checker for who. It looks nothing up yet.
func (c *Control) For(who access.Principal, space string) *Checker {
	return &Checker{control: c, who: who, space: space, levels: map[string]access.Level{}}
}

// Load looks up the principal's levels on many tables at once, so that later checks need not.
func (k *Checker) Load(ctx context.Context, tables ...*meta.Table) error {
	var unknown []meta.Resource
	for _, t := range tables {
		if _, known := k.levels[t.ID]; !known {
			unknown = append(unknown, t.Resource())
		}
	}
	levels, err := k.control.Levels(ctx, k.who, unknown)
	if err != nil {
		return err
	}
	for _, r := range unknown {
		k.levels[r.ID] = levels[r.ID]
	}
	return nil
}

// Require refuses a table on which the principal lacks a level.
func (k *Checker) Require(ctx context.Context, t *meta.Table, need access.Level) error {
	if err := k.Load(ctx, t); err != nil {
		return err
	}
	return allows(t.Resource(), k.levels[t.ID], need)
}

// Restrictions returns those of the space, as they apply to the principal.
func (k *Checker) Restrictions(ctx context.Context) (Restrictions, error) {
	if k.restrictions == nil {
		loaded, err := k.control.Restrictions(ctx, k.who, k.space)
		if err != nil {
			return loaded, err
		}
		k.restrictions = &loaded
	}
	return *k.restrictions, nil
}

// MayRead refuses a source whose rows the principal may not have. Unless the source is pinned,
// [Checker.Require] has passed its table.
func (k *Checker) MayRead(ctx context.Context, s *origin.Source) error {
	w, err := k.Restrictions(ctx)
	if err != nil {
		return err
	}
	if s.Pinned {
		return k.control.mayReadPinned(ctx, k.who, w, s)
	}
	return w.Check(ctx, s.Row.ID, s.Row.Name, s.Provenance())
}

// MayReadInputs refuses a build of t over an input that the principal cannot read. A restriction does
// not count if t has been cleared, since then only t's own rows come out.
func (k *Checker) MayReadInputs(ctx context.Context, t *meta.Table, inputs []*origin.Source) error {
	tables := make([]*meta.Table, len(inputs))
	for i, input := range inputs {
		tables[i] = input.Row
	}
	if err := k.Load(ctx, tables...); err != nil {
		return err
	}
	if slices.ContainsFunc(tables, func(input *meta.Table) bool { return k.levels[input.ID] == access.None }) {
		return fault.Forbidden("%s reads a table that %s cannot read", t.Name, k.who.ID)
	}
	w, err := k.Restrictions(ctx)
	if err != nil {
		return err
	}
	for _, input := range inputs {
		refusal := w.Check(ctx, input.Row.ID, input.Row.Name, input.Provenance())
		if refusal == nil {
			continue
		}
		cleared, err := w.Allows(ctx, t.ID, origin.ProvenanceOf(t.ID, t.Revision, inputs))
		if err != nil || cleared {
			return err
		}
		return refusal
	}
	return nil
}

// MayBuildFrom checks that the principal may run t over its inputs, and that those have rows to give.
func (k *Checker) MayBuildFrom(ctx context.Context, t *meta.Table, inputs []*origin.Source) error {
	if err := k.MayReadInputs(ctx, t, inputs); err != nil {
		return err
	}
	for _, input := range inputs {
		if err := input.Readable(); err != nil {
			return err
		}
	}
	return k.MayEvaluate(ctx, inputs)
}

// MayEvaluate checks the views that the sources are, or read through. A view gives today's rows, so it
// lends its readers only the access that its owner has today, as a schedule does.
func (k *Checker) MayEvaluate(ctx context.Context, sources []*origin.Source) error {
	for _, s := range sources {
		for _, view := range origin.Reachable(s) {
			allowed, err := k.control.mayReadThrough(ctx, k.who, view)
			if err != nil {
				return err
			}
			if !allowed {
				return fault.Forbidden("%s reads a table to which neither you nor the owner of the view over it has access: "+
					"ask an administrator to grant that, or to transfer the view", s.Row.Name)
			}
		}
	}
	return nil
}

// mayReadThrough tells whether who, or else the view's owner, can read each of its inputs. A restricted one
// is left to its restriction, which asks about the reader alone.
func (c *Control) mayReadThrough(ctx context.Context, who access.Principal, view *origin.Source) (bool, error) {
	var inputs []meta.Resource
	for _, input := range view.Inputs {
		if !input.Row.Restricted {
			inputs = append(inputs, input.Row.Resource())
		}
	}
	levels, err := c.Levels(ctx, who, inputs)
	inputs = slices.DeleteFunc(inputs, func(r meta.Resource) bool { return levels[r.ID] != access.None })
	if err != nil || len(inputs) == 0 {
		return err == nil, err
	}
	owner, err := c.Actor(ctx, view.Row.Space, view.Row.Owner)
	if errors.Is(err, fault.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	levels, err = c.Levels(ctx, owner, inputs)
	return len(levels) == len(inputs), err
}
