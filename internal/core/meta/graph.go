package meta

import (
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/store"
)

// These walk vintage_inputs from the ids given as the argument. UNION ends them even on a cycle.
const (
	withUpstream = `WITH RECURSIVE reached (id) AS (
		SELECT input_id FROM vintage_inputs WHERE table_id IN (?)
		UNION SELECT i.input_id FROM vintage_inputs AS i JOIN reached ON i.table_id = reached.id) `
	WithDownstream = `WITH RECURSIVE reached (id) AS (
		SELECT table_id FROM vintage_inputs WHERE input_id IN (?)
		UNION SELECT i.table_id FROM vintage_inputs AS i JOIN reached ON i.input_id = reached.id) `
	selectReached = "SELECT * FROM vintage_tables WHERE id IN (SELECT id FROM reached) ORDER BY name"
)

// InputsOf lists by name the tables that a table reads directly.
func (m *Store) InputsOf(ctx context.Context, id string) ([]Table, error) {
	return store.Select[Table](ctx, m.DB, "id IN (SELECT input_id FROM vintage_inputs WHERE table_id = ?) ORDER BY name", id)
}

// DependentsOf lists by name the tables that read a table directly.
func (m *Store) DependentsOf(ctx context.Context, id string) ([]Table, error) {
	return store.Select[Table](ctx, m.DB, "id IN (SELECT table_id FROM vintage_inputs WHERE input_id = ?) ORDER BY name", id)
}

// UpstreamOf lists by name all that the tables read, directly or not.
func (m *Store) UpstreamOf(ctx context.Context, ids ...string) ([]Table, error) {
	return store.Query[Table](ctx, m.DB, withUpstream+selectReached, store.In(ids))
}

// UpstreamWithOrigin is [Store.UpstreamOf] for the tables of one origin.
func (m *Store) UpstreamWithOrigin(ctx context.Context, origin string, ids []string) ([]Table, error) {
	return store.Query[Table](ctx, m.DB,
		withUpstream+"SELECT * FROM vintage_tables WHERE id IN (SELECT id FROM reached) AND origin = ? ORDER BY name", store.In(ids), origin)
}

// UpstreamIDs lists the ids of all that a table reads, directly or not, hidden tables included.
func (m *Store) UpstreamIDs(ctx context.Context, id string) ([]string, error) {
	return store.Query[string](ctx, m.DB, withUpstream+"SELECT id FROM reached", id)
}

// DownstreamOf lists by name all that reads the tables, directly or not.
func (m *Store) DownstreamOf(ctx context.Context, ids ...string) ([]Table, error) {
	return store.Query[Table](ctx, m.DB, WithDownstream+selectReached, store.In(ids))
}

// InCycle tells whether a table reads itself, directly or not.
func (m *Store) InCycle(ctx context.Context, id string) (bool, error) {
	reached, err := store.Query[string](ctx, m.DB, WithDownstream+"SELECT id FROM reached", id)
	return slices.Contains(reached, id), err
}

// Edge says that a table's present definition reads another.
type Edge struct {
	bun.BaseModel `bun:"vintage_inputs"`
	TableID       string `bun:",pk"`
	InputID       string `bun:",pk"`
}
