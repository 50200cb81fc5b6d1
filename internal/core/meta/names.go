package meta

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/tenant"
	"github.com/vintage-data/vintage/warehouse"
)

// SpaceName is the name of the space that some text means, or would make. No text means the default space.
func (m *Store) SpaceName(ctx context.Context, text string) (string, error) {
	if !naming.IsASCII(text) {
		if row, err := tenant.Find(ctx, m.DB, text); err != nil || row != nil {
			return cmp.Or(row, &tenant.Space{}).Name, err
		}
	}
	return naming.Name(cmp.Or(text, catalogtype.DefaultSpace)), nil
}

// Named is t's name, with the text that it was made from.
func (t *Table) Named() naming.Named {
	written := cmp.Or(t.Written, naming.Named{Name: t.Name, Label: t.Label}.Written())
	return naming.Named{Name: t.Name, Label: naming.Label(written, t.Name)}
}

// Named is r's name, with the text that it was made from.
func (r *Resource) Named() naming.Named { return naming.Named{Name: r.Name, Label: r.Written} }

const inSpace = "space = ? AND state <> 'deleted'"

// TableNamed returns the table that a reference means, or nil. It checks no access.
func (m *Store) TableNamed(ctx context.Context, space, text string) (*Table, error) {
	return m.FindTable(ctx, text, inSpace, space)
}

// FindTable is [Store.TableNamed] among the tables that match a condition.
func (m *Store) FindTable(ctx context.Context, text, where string, args ...any) (*Table, error) {
	t, err := store.FindNamed[Table](ctx, m.DB, text, where, args...)
	if err != nil || t != nil || text == "" {
		return t, err
	}
	labelled, err := store.Select[Table](ctx, m.DB, where+" AND label = ? AND label <> '' LIMIT 2", append(args, naming.Storable(text))...)
	if len(labelled) != 1 {
		return nil, err
	}
	return &labelled[0], err
}

// FindAmong is [Store.TableNamed] for tables that are at hand, and returns a position or -1. A label that
// was given for display comes last, so that nobody can redirect others' references by labelling a table.
func FindAmong[T any](items []T, table func(T) *Table, text string) int {
	if found := naming.FindDeclared(items, func(item T) naming.Named { return table(item).Named() }, naming.Named{Name: text}); found != nil {
		return found[0]
	}
	labelled := func(item T) bool { return text != "" && table(item).Label == text }
	if at := slices.IndexFunc(items, labelled); at >= 0 && !slices.ContainsFunc(items[at+1:], labelled) {
		return at
	}
	return -1
}

// TableDeclared returns the name under which a table written as text is saved, and the table that has it
// now, or nil. It checks no access.
func (m *Store) TableDeclared(ctx context.Context, space, text string) (t *Table, name string, _ error) {
	return store.FindDeclared[Table](ctx, m.DB, naming.Named{Name: text}, inSpace, space)
}

// KnownColumns are all that t has or had. Their names never go to columns with other headings.
func (t *Table) KnownColumns() warehouse.Schema { return slices.Concat(t.Columns, t.FormerColumns) }

// SetColumns gives t other columns, and remembers the latest of those that it no longer has.
func (t *Table) SetColumns(columns warehouse.Schema, key []string) {
	present := make(map[string]bool, len(columns))
	for _, c := range columns {
		present[c.Name] = true
	}
	former := slices.DeleteFunc(t.KnownColumns(), func(c warehouse.Column) bool { return present[c.Name] })
	t.Columns, t.KeyColumns, t.FormerColumns = columns, key, former[:min(len(former), warehouse.MaxColumns)]
}

// Upgrade runs the part of a migration that SQL cannot do, if the migration has listed it in
// vintage_upgrades and no process has run it yet.
func (m *Store) Upgrade(ctx context.Context, name string, upgrade func(context.Context) error) error {
	return m.DB.Update(ctx, "migrations", func(ctx context.Context) error {
		due, err := m.DB.Exec(ctx, "DELETE FROM vintage_upgrades WHERE name = ?", name)
		if err != nil || due == 0 {
			return err
		}
		return upgrade(ctx)
	})
}

// RecordWrittenNames fills in [Table.Written] for the tables of storage format 1, from their first definitions.
func (m *Store) RecordWrittenNames(ctx context.Context) error {
	tables, err := store.Query[struct{ ID, Name, Definition string }](ctx, m.DB, `SELECT t.id, t.name, r.definition
		FROM vintage_tables AS t JOIN vintage_revisions AS r ON r.table_id = t.id AND r.number = 1`)
	for _, t := range tables {
		var first struct{ Name string }
		if json.Unmarshal([]byte(t.Definition), &first) != nil || first.Name == t.Name {
			continue
		}
		if _, err := m.DB.Exec(ctx, "UPDATE vintage_tables SET written = ? WHERE id = ?", first.Name, t.ID); err != nil {
			return err
		}
	}
	return err
}
