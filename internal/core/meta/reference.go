package meta

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/store"
)

// Reference is a rule that some columns match those of another table, which is not an input for it.
type Reference struct {
	// Field is the rule's place in the definition.
	Field   string   `json:"field"`
	Columns []string `json:"columns"`
	// Table is a name. References are its columns, as the definition wrote them.
	Table      string   `json:"table"`
	References []string `json:"references"`
	// Deferred says that Table is downstream, and that its builds check the rule. It has this table as an input.
	Deferred bool `json:"deferred,omitempty"`
	Warn     bool `json:"warn,omitempty"`
}

// Equal tells whether both are the same rule in the same place.
func (r Reference) Equal(other Reference) bool { return r.Field == other.Field && r.SameRule(other) }

// SameRule tells whether both require the same.
func (r Reference) SameRule(other Reference) bool {
	return r.Table == other.Table && r.Deferred == other.Deferred && r.Warn == other.Warn &&
		slices.Equal(r.Columns, other.Columns) && slices.Equal(r.References, other.References)
}

// DeferredTo lists the references that the builds of the named table check.
func (s Shape) DeferredTo(table string) []Reference {
	return slices.DeleteFunc(slices.Clone(s.Refers), func(r Reference) bool { return !r.Deferred || r.Table != table })
}

// DeferringAmong lists those of the tables, and of all that they read, that may have a deferred reference.
func (m *Store) DeferringAmong(ctx context.Context, ids ...string) ([]Table, error) {
	// The pattern only saves decoding the shapes of the rest.
	return store.Query[Table](ctx, m.DB, withUpstream+`SELECT * FROM vintage_tables
		WHERE (id IN (SELECT id FROM reached) OR id IN (?)) AND shape LIKE '%"deferred"%' ORDER BY name`, store.In(ids), store.In(ids))
}

// Reads tells whether a table reads another, directly or not.
func (m *Store) Reads(ctx context.Context, readerID, id string) (bool, error) {
	upstream, err := m.UpstreamIDs(ctx, readerID)
	return slices.Contains(upstream, id), err
}

// ReferringTo lists the tables that have a [Reference] to one.
func (m *Store) ReferringTo(ctx context.Context, id string) ([]Table, error) {
	return store.Select[Table](ctx, m.DB, "id IN (SELECT holder FROM vintage_references WHERE table_id = ?) ORDER BY name", id)
}
