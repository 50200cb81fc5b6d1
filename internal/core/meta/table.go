package meta

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Arriving is the state of a table whose first load has not committed. The table goes if that fails.
const Arriving catalogtype.TableState = "arriving"

// Table is a table's row. Its definition and its current version change apart from one another, and
// the lock that a run takes on it is not here at all, but in the run's lease.
type Table struct {
	bun.BaseModel `bun:"vintage_tables"`
	ID            string `bun:",pk"`
	Space         string
	Name          string
	// Written is the text that the name was made from, where that differs. It never changes.
	Written    string
	Origin     string
	Owner      string
	State      catalogtype.TableState
	Enabled    bool
	Restricted bool
	// Alerted says that an alert has been told that it is not healthy, and not yet of its recovery.
	Alerted bool
	// Search has the words by which it is found.
	Search string
	// DueAt is when its schedule next builds it.
	DueAt store.Instant
	// ErasedAt is when one of its versions was last erased.
	ErasedAt  store.Instant
	CreatedAt store.Instant
	UpdatedAt store.Instant
	Definition
	Current
}

// Definition is what a table's latest revision says, and what its origin made of that.
type Definition struct {
	Revision    int
	Label       string
	Description string
	Keywords    []string
	Schedule    string
	Retention   int64
	FreshWithin int64
	// RowsRevision is the latest revision that changed more than descriptions. Builds go by it.
	RowsRevision int
	// Object is the stable name, as schema.table. A live table has none.
	Object string
	Shape  Shape
	// Columns and KeyColumns are the shape's, or if only running tells, the current version's.
	Columns    warehouse.Schema
	KeyColumns []string
	// FormerColumns are those that it once had, the latest first.
	FormerColumns warehouse.Schema
	// Broken says why the definition no longer fits its inputs.
	Broken string
}

// Current says which of a table's versions is the current one.
type Current struct {
	// Version is 0 before the first. LastVersion is the highest number that was ever given out.
	Version, LastVersion int
	RowCount             int64
	// Basis is what the last successful run read, and AsOf is when it began.
	Basis *Basis
	AsOf  store.Instant
}

// Public is t as a host sees it, for a caller with the given level.
func (t *Table) Public(level access.Level) catalogtype.Table {
	broken := t.Broken
	if broken != "" && !level.Includes(access.Edit) {
		if broken = "a table that it reads has changed"; strings.HasPrefix(t.Broken, MovedFrom) {
			broken = MovedFrom + "another warehouse"
		}
	}
	return catalogtype.Table{
		ID: t.ID, Space: t.Space, Name: t.Name, Label: t.Label, Description: t.Description, Keywords: t.Keywords,
		Origin: t.Origin, Owner: t.Owner, State: t.State, Enabled: t.Enabled, Restricted: t.Restricted,
		Columns: append(warehouse.Schema{}, t.Columns...), Key: t.KeyColumns, Revision: t.Revision, Broken: broken,
		Stored: !t.Shape.Live, Buildable: t.Shape.Buildable, Version: t.Version, Rows: t.RowCount, AsOf: t.AsOf.Time(),
		StableName: t.Object, Schedule: t.Schedule, NextRunAt: t.DueAt.Time(), Retention: catalogtype.Duration(t.Retention),
		FreshWithin: catalogtype.Duration(t.FreshWithin), Access: level, CreatedAt: t.CreatedAt.Time(), UpdatedAt: t.UpdatedAt.Time(),
	}
}

// SaveTable writes the row, with its search text brought up to date. It needs the space's lock.
func (m *Store) SaveTable(ctx context.Context, t *Table) error {
	t.Search = t.searchText()
	t.UpdatedAt = m.Stamp()
	m.NoteHealth(ctx, t)
	return m.DB.Save(ctx, t)
}

// TableByID returns a table in any state, and checks no access.
func (m *Store) TableByID(ctx context.Context, id string) (*Table, error) {
	t, err := store.Find[Table](ctx, m.DB, "id = ?", id)
	if err == nil && t == nil {
		err = fault.NotFound("the table no longer exists")
	}
	return t, err
}

// WithTable runs fn on a table as it stands under its space's lock.
func (m *Store) WithTable(ctx context.Context, id string, fn func(context.Context, *Table) error) error {
	t, err := m.TableByID(ctx, id)
	if err != nil {
		return err
	}
	return m.Lock(ctx, t.Space, func(ctx context.Context) error {
		if t, err = m.TableByID(ctx, id); err != nil {
			return err
		}
		return fn(ctx, t)
	})
}

// TableWithDefinition returns a table in any state, by id, with the body of its current definition.
func (m *Store) TableWithDefinition(ctx context.Context, id string) (catalogtype.Table, json.RawMessage, error) {
	t, err := m.TableByID(ctx, id)
	if err != nil {
		return catalogtype.Table{}, nil, err
	}
	body, err := m.Definition(ctx, t)
	return t.Public(access.None), body, err
}

// NoTable is the error for a table that does not exist, or that the caller may not see.
func NoTable(name string) error {
	return fault.NotFound("there is no table %s that you can see", fault.Quote(name))
}

// searchText has each word once, since a search reads this for every table.
func (t *Table) searchText() string {
	texts := append([]string{t.Name, t.Label, t.Description}, t.Keywords...)
	for _, column := range t.Shape.Descriptions.On(t.Columns) {
		texts = append(texts, column.Name, column.Label, column.Description)
	}
	for _, measure := range t.Shape.Facts.Measures {
		texts = append(texts, measure.Name, measure.Label, measure.Description)
	}
	words := strings.Fields(strings.ToLower(strings.Join(texts, " ")))
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}

// SetShape records what t's definition makes, which also shows that it is not broken.
func (t *Table) SetShape(shape Shape) {
	t.Shape, t.Broken = shape, ""
	if shape.Columns != nil {
		t.SetColumns(shape.Columns, shape.Key)
	}
}

// LoadedOnly tells whether t only has rows that were imported or loaded. Its origin then has nothing to
// say of it, so a program that has not opened the origin's package can still change or delete it.
func (t *Table) LoadedOnly() bool {
	return t != nil && !t.Shape.Buildable && !t.Shape.Live && t.Shape.Columns == nil
}

// MovedFrom starts [Table.Broken] if a move to another warehouse is the reason.
const MovedFrom = "it was moved from "

// HowBroken follows the name of a table, in a sentence that sums up its [Table.Broken] and quotes none of it.
func HowBroken(broken string) string {
	if strings.HasPrefix(broken, MovedFrom) {
		return "cannot be built on this warehouse"
	}
	return "no longer fits its inputs"
}

// CheckUnbroken refuses a definition with a blocking fault, which never starts a run.
func (t *Table) CheckUnbroken() error {
	if t.Broken != "" {
		return fault.Invalid("", "%s %s, so fix its definition first: %s", t.Name, HowBroken(t.Broken), t.Broken)
	}
	return nil
}

// RemoveTables erases every trace of the tables that match, leaving no tombstone.
func (m *Store) RemoveTables(ctx context.Context, where string, args ...any) error {
	ids := bun.SafeQuery("SELECT id FROM vintage_tables WHERE "+where, args...)
	return m.DeleteWhere(ctx, ids,
		"vintage_revisions.table_id", "vintage_inputs.table_id", "vintage_versions.table_id", "vintage_runs.table_id",
		"vintage_holds.table_id", "vintage_pins.table_id", "vintage_grants.object_id", "vintage_requests.object_id",
		"vintage_covers.table_id", "vintage_steerings.table_id", "vintage_unsharings.table_id", "vintage_segment_holds.table_id",
		"vintage_clearances.table_id", "vintage_references.table_id", "vintage_pin_grants.table_id",
		"vintage_damage.table_id", "vintage_alert_states.table_id", "vintage_tables.id")
}

// NotVisible is [NoTable] for any kind of thing.
func NotVisible(kind catalogtype.Kind, name string) error {
	return fault.NotFound("there is no %s %s that you can see", kind, fault.Quote(name))
}

// ReservedSchema tells whether a schema is Vintage's own or the engine's.
func ReservedSchema(name string) bool {
	return slices.Contains([]string{pairing.StorageSchema, "information_schema", "pg_catalog"}, name)
}

// Requote marks the reason why the definition is broken, for the store to encrypt.
func (t *Table) Requote(change func(text, place string) string) {
	if t.Broken != "" {
		t.Broken = change(t.Broken, "table "+t.ID)
	}
}

// SaveCurrent writes only which version of t is current. It needs the space's lock.
func (m *Store) SaveCurrent(ctx context.Context, t *Table) error {
	t.UpdatedAt = m.Stamp()
	m.NoteHealth(ctx, t)
	return m.DB.Save(ctx, t, "version", "last_version", "row_count", "basis", "as_of", "updated_at")
}

// MakeStale keeps the next builds of t, and of all that is built from it, from being skipped. It needs the space's lock.
func (m *Store) MakeStale(ctx context.Context, t *Table) error {
	downstream, err := m.DownstreamOf(ctx, t.ID)
	for _, stale := range append(downstream, *t) {
		if stale.Basis == nil || stale.Basis.Revision == 0 {
			continue
		}
		stale.Basis.Revision = 0 // No definition has this one.
		if err := m.DB.Save(ctx, &stale, "basis"); err != nil {
			return err
		}
	}
	return err
}

// Findable tells whether a name finds t, which may be nil: it is active, or in the trash.
func (t *Table) Findable() bool {
	return t != nil && (t.State == catalogtype.Active || t.State == catalogtype.Trashed)
}

// Resource is anything with an owner and grants. Tables carry these fields themselves; other
// packages' resources, such as datasets, have a row here.
type Resource struct {
	bun.BaseModel `bun:"vintage_resources"`
	ID            string `bun:",pk"`
	Space         string
	Kind          catalogtype.Kind
	Name          string
	// Written is the text that the name was made from, where that differs.
	Written    string
	Owner      string
	Restricted bool
}

// Resource is t as something that has an owner and grants.
func (t *Table) Resource() Resource {
	return Resource{ID: t.ID, Space: t.Space, Kind: catalogtype.KindTable, Name: t.Name, Owner: t.Owner, Restricted: t.Restricted}
}
