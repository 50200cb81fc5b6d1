package health

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// actsAsOwner tells whether n depends on its owner's access: it has a schedule, or is a view.
func (n *node) actsAsOwner() bool {
	return n.Scheduled() || n.watched() && n.Shape.Live && len(n.inputs) > 0
}

// markLostAccess makes the checks that a scheduled run, or a read through a view, would make of each owner.
func (m *Monitor) markLostAccess(ctx context.Context, space string, g graph) error {
	owned, sources := map[string][]*node{}, map[string]*origin.Source{}
	for _, n := range g {
		if n.actsAsOwner() {
			owned[n.Owner] = append(owned[n.Owner], n)
			n.source(sources)
		}
	}
	if err := m.addProvenance(ctx, sources); err != nil {
		return err
	}
	for id, tables := range owned {
		owner, err := m.access.Actor(ctx, space, id)
		if err != nil { // A directory that is down must not take the list of tables with it.
			for _, n := range tables {
				n.lostAccess, n.ownerUnknown = fault.Refused(err), !fault.Refused(err)
			}
			continue
		}
		if err := markRefused(ctx, m.access.For(owner, space), tables, sources); err != nil {
			return err
		}
	}
	return nil
}

func markRefused(ctx context.Context, owner *authz.Checker, tables []*node, sources map[string]*origin.Source) error {
	var inputs []*meta.Table
	for _, n := range tables {
		for _, input := range n.inputs {
			inputs = append(inputs, &input.Table)
		}
	}
	if err := owner.Load(ctx, inputs...); err != nil {
		return err
	}
	for _, n := range tables {
		err := mayUse(ctx, owner, n, sources[n.ID].Inputs)
		if n.lostAccess = fault.Refused(err); err != nil && !n.lostAccess {
			return err
		}
	}
	return nil
}

func mayUse(ctx context.Context, owner *authz.Checker, n *node, inputs []*origin.Source) error {
	if !n.Shape.Live {
		return owner.MayReadInputs(ctx, &n.Table, inputs)
	}
	for _, input := range inputs {
		// A restriction asks about the view's reader, and not its owner.
		if err := owner.Require(ctx, input.Row, access.Read); err != nil && !input.Row.Restricted {
			return err
		}
	}
	return nil
}

// source adds n to the sources, with what it reads, as far as the checks of access look.
func (n *node) source(sources map[string]*origin.Source) *origin.Source {
	s := sources[n.ID]
	if s != nil {
		return s
	}
	s = &origin.Source{Row: &n.Table}
	sources[n.ID] = s
	for _, input := range n.inputs {
		s.Inputs = append(s.Inputs, input.source(sources))
	}
	return s
}

// addProvenance gives each source that has a version the record of where its rows came from.
func (m *Monitor) addProvenance(ctx context.Context, sources map[string]*origin.Source) error {
	var ids []string
	for _, s := range sources {
		for _, input := range s.Inputs {
			ids = append(ids, input.Row.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	versions, err := store.Query[meta.Version](ctx, m.db, `SELECT v.table_id, v.provenance FROM vintage_tables AS t
		JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version WHERE t.id IN (?)`, store.In(meta.Union(ids, nil)))
	for i, v := range versions {
		sources[v.TableID].Stored = &versions[i]
	}
	return err
}
