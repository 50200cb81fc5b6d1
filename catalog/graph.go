package catalog

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/store"
)

// These walk vintage_inputs from the ids given as the argument. UNION ends them even on a cycle.
const (
	withUpstream = `WITH RECURSIVE reached (id) AS (
		SELECT input_id FROM vintage_inputs WHERE table_id IN (?)
		UNION SELECT i.input_id FROM vintage_inputs AS i JOIN reached ON i.table_id = reached.id) `
	withDownstream = `WITH RECURSIVE reached (id) AS (
		SELECT table_id FROM vintage_inputs WHERE input_id IN (?)
		UNION SELECT i.table_id FROM vintage_inputs AS i JOIN reached ON i.input_id = reached.id) `
	selectReached = "SELECT * FROM vintage_tables WHERE id IN (SELECT id FROM reached) ORDER BY name"
)

func (c *Catalog) inputsOf(ctx context.Context, id string) ([]tableRow, error) {
	return store.Select[tableRow](ctx, c.db, "id IN (SELECT input_id FROM vintage_inputs WHERE table_id = ?) ORDER BY name", id)
}

func (c *Catalog) dependentsOf(ctx context.Context, id string) ([]tableRow, error) {
	return store.Select[tableRow](ctx, c.db, "id IN (SELECT table_id FROM vintage_inputs WHERE input_id = ?) ORDER BY name", id)
}

func (c *Catalog) upstreamOf(ctx context.Context, ids ...string) ([]tableRow, error) {
	return store.Query[tableRow](ctx, c.db, withUpstream+selectReached, store.In(ids))
}

// Upstream lists the ids of all that a table reads, directly or not, hidden tables included.
func (x *Extension) Upstream(ctx context.Context, id string) ([]string, error) {
	return store.Query[string](ctx, x.c.db, withUpstream+"SELECT id FROM reached", id)
}

func (c *Catalog) downstreamOf(ctx context.Context, ids ...string) ([]tableRow, error) {
	return store.Query[tableRow](ctx, c.db, withDownstream+selectReached, store.In(ids))
}

func (c *Catalog) inCycle(ctx context.Context, id string) (bool, error) {
	reached, err := store.Query[string](ctx, c.db, withDownstream+"SELECT id FROM reached", id)
	return slices.Contains(reached, id), err
}

// Relative is a table up or down the graph from a proposal, as far as an origin's rules need it.
type Relative struct {
	// Name is empty unless the proposal's author can see the table.
	Name   string
	Origin string
	Tags   []string
}

// Relative describes an input, and records it as [Proposal.Input] does.
func (p *Proposal) Relative(ctx context.Context, name string) (Relative, error) {
	t, err := p.input(ctx, name)
	if err != nil {
		return Relative{}, err
	}
	return Relative{t.Name, t.Origin, t.Shape.Tags}, nil
}

// Upstream lists the inputs recorded so far, and all that they read in turn.
func (p *Proposal) Upstream(ctx context.Context) ([]Relative, error) {
	tables, err := p.catalog.upstreamOf(ctx, p.inputIDs()...)
	if err != nil {
		return nil, err
	}
	for _, input := range p.inputs {
		tables = append(tables, *input)
	}
	return p.relatives(ctx, tables)
}

// Downstream lists all that reads the table as it is saved, directly or not.
func (p *Proposal) Downstream(ctx context.Context) ([]Relative, error) {
	if p.Current == nil {
		return nil, nil
	}
	tables, err := p.catalog.downstreamOf(ctx, p.Current.ID)
	if err != nil {
		return nil, err
	}
	return p.relatives(ctx, tables)
}

func (p *Proposal) relatives(ctx context.Context, tables []tableRow) ([]Relative, error) {
	levels, err := p.catalog.tableLevels(ctx, p.Who, tables)
	relatives := make([]Relative, len(tables))
	for i, t := range tables {
		relatives[i] = Relative{Origin: t.Origin, Tags: t.Shape.Tags}
		if levels[t.ID] != "" {
			relatives[i].Name = t.Name
		}
	}
	return relatives, err
}
