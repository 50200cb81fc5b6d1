package meta

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Basis is all that a table's rows depend on, unless it is volatile. Its revisions are [Definition.RowsRevision].
type Basis struct {
	Revision int                 `json:"revision"`
	Inputs   []catalogtype.Input `json:"inputs,omitempty"`

	// The rest lets the next build go on from this one, and is no part of what is compared.

	// Recipe is the builder's mark of how it made the version Made from those inputs.
	Recipe string `json:"recipe,omitempty"`
	Made   int    `json:"made,omitempty"`
	// Positions has, by id, how far each input that is a log reached.
	Positions map[string]int64 `json:"positions,omitempty"`
}

// Equal tells whether both are known, and are the same.
func (b *Basis) Equal(other *Basis) bool {
	return b != nil && other != nil && b.Revision == other.Revision && slices.Equal(b.Inputs, other.Inputs)
}

// Version is a version's row.
type Version struct {
	bun.BaseModel `bun:"vintage_versions"`
	TableID       string `bun:",pk"`
	Number        int    `bun:",pk"`
	State         catalogtype.VersionState
	Columns       warehouse.Schema
	KeyColumns    []string
	RowCount      int64
	Segments      Layout
	Position      int64
	Facts         Facts
	Revision      int
	RunID         string
	Inputs        []catalogtype.Input
	Provenance    Provenance
	KeptOut       []KeptOut
	CreatedAt     store.Instant
	SupersededAt  store.Instant
}

// KeptOut marks a version as built from rows that their table no longer gives. Only a pin reads such a version.
type KeptOut struct {
	TableID string `json:"table_id"`
	// Hidden is set if the table is hidden, and not if it is narrowed.
	Hidden bool `json:"hidden,omitempty"`
}

// Public is v as a host sees it, with nothing withheld yet.
func (v *Version) Public() catalogtype.Version {
	return catalogtype.Version{
		Number: v.Number, State: v.State, Columns: v.Columns, Key: v.KeyColumns, Rows: v.RowCount, Position: v.Position,
		Revision: v.Revision, Run: v.RunID, Inputs: slices.Clone(v.Inputs),
		CreatedAt: v.CreatedAt.Time(), SupersededAt: v.SupersededAt.Time(),
	}
}

// Relation reads v's segments in the warehouse.
func (v *Version) Relation() warehouse.Relation { return v.Segments.Relation(v.Columns) }

// StoredColumns are all that v's segments have: its own, and the hidden ones.
func (v *Version) StoredColumns() warehouse.Schema { return slices.Concat(v.Columns, v.Facts.Hidden) }

// Version returns one of t's versions, or says why there is none.
func (m *Store) Version(ctx context.Context, t *Table, number int) (*Version, error) {
	v, err := store.Find[Version](ctx, m.DB, "table_id = ? AND number = ?", t.ID, number)
	switch {
	case err != nil || v != nil:
		return v, err
	case 0 < number && number <= t.LastVersion:
		return nil, fault.NotFound("version %d of %s is past its retention, and has been removed", number, t.Name)
	}
	return nil, fault.NotFound("%s has no version %d", t.Name, number)
}

// Revision is a revision's row. Inputs are the ids of the tables that it reads, and Refers those of a [Reference].
type Revision struct {
	bun.BaseModel `bun:"vintage_revisions"`
	TableID       string `bun:",pk"`
	Number        int    `bun:",pk"`
	Definition    string
	Inputs        []string
	Refers        []string
	Author        string
	CreatedAt     store.Instant
}

// Revision returns one of t's revisions.
func (m *Store) Revision(ctx context.Context, t *Table, number int) (*Revision, error) {
	row, err := store.Find[Revision](ctx, m.DB, "table_id = ? AND number = ?", t.ID, number)
	if err == nil && row == nil {
		err = fault.NotFound("%s has no revision %d", t.Name, number)
	}
	return row, err
}

// Definition is the body of t's current revision.
func (m *Store) Definition(ctx context.Context, t *Table) (json.RawMessage, error) {
	row, err := m.Revision(ctx, t, t.Revision)
	if err != nil {
		return nil, err
	}
	return json.RawMessage(row.Definition), nil
}

// Pin keeps a version for a holder, such as a release, under the name that the table had then.
type Pin struct {
	bun.BaseModel `bun:"vintage_pins"`
	Holder        string `bun:",pk"`
	TableID       string `bun:",pk"`
	Version       int
	Name          string
	// Descriptions are those that the table had then. A pin of storage format 1 has none.
	Descriptions *Descriptions
}

// Holders lists those that pin v.
func (m *Store) Holders(ctx context.Context, v *Version) ([]string, error) {
	return store.Query[string](ctx, m.DB, "SELECT holder FROM vintage_pins WHERE table_id = ? AND version = ? ORDER BY 1", v.TableID, v.Number)
}

// Supersede starts the retention of t's current version.
func (m *Store) Supersede(ctx context.Context, t *Table) error {
	_, err := m.DB.Exec(ctx, "UPDATE vintage_versions SET superseded_at = ? WHERE table_id = ? AND number = ?", m.Stamp(), t.ID, t.Version)
	return err
}
