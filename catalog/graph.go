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
func (x extension) Upstream(ctx context.Context, id string) ([]string, error) {
	return store.Query[string](ctx, x.c.db, withUpstream+"SELECT id FROM reached", id)
}

func (c *Catalog) downstreamOf(ctx context.Context, ids ...string) ([]tableRow, error) {
	return store.Query[tableRow](ctx, c.db, withDownstream+selectReached, store.In(ids))
}

func (c *Catalog) inCycle(ctx context.Context, id string) (bool, error) {
	reached, err := store.Query[string](ctx, c.db, withDownstream+"SELECT id FROM reached", id)
	return slices.Contains(reached, id), err
}
