package connector

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// exposedTable is a table that a connection has, or had, in a space.
type exposedTable struct {
	exposureRow
	table catalog.Table
	def   exposed
	// private says that being a member of the space is not enough to read it.
	private bool
}

func (t exposedTable) deleted() bool { return t.table.State == catalog.Deleted }

// settings are as [Connections.Exposures] gives them. Hiding a table changes their revision, though
// not its definition's, so that settings which were read before cannot undo it.
func (t exposedTable) settings() Exposure {
	e := t.def.Exposure
	e.As, e.Revision, e.TableID = t.def.Name, t.table.Revision+t.Hidings, t.table.ID
	return e
}

// withdrawal says how someone took the table away from its space. It is empty if nobody did.
func (t exposedTable) withdrawal() string {
	switch {
	case t.deleted():
		return "deleted"
	case t.table.State == catalog.Trashed:
		return "in the trash"
	case t.HiddenOnRequest:
		return "hidden"
	}
	return ""
}

// open says that the whole space sees all of it.
func (t exposedTable) open() bool {
	return t.table.State == catalog.Active && !t.private && !t.def.narrowed()
}

// exposedTables lists a connection's tables in a space, whatever their state. Deleted ones come last.
func (c *Connections) exposedTables(ctx context.Context, connection *connectionRow, space string) ([]exposedTable, error) {
	const where = "connection_id = ? AND space = ? ORDER BY name, table_id"
	rows, err := store.Select[exposureRow](ctx, c.db, where, connection.ID, space)
	if err != nil {
		return nil, err
	}
	deleted, err := store.Select[deletedRow](ctx, c.db, where, connection.ID, space)
	if err != nil {
		return nil, err
	}
	for _, d := range deleted {
		rows = append(rows, exposureRow{TableID: d.TableID, ConnectionID: d.ConnectionID, Source: d.Source, Space: space, Name: d.Name})
	}
	tables := make([]exposedTable, len(rows))
	for i, row := range rows {
		if tables[i], err = c.exposedTable(ctx, row); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func (c *Connections) exposedTable(ctx context.Context, row exposureRow) (t exposedTable, err error) {
	t.exposureRow = row
	if t.table, t.def, err = c.savedExposure(ctx, row.TableID); err != nil {
		return t, err
	}
	shared, err := c.core.Access.Shared(ctx, row.TableID)
	t.private = !shared || t.table.Restricted
	return t, err
}

// namesOf returns those of the tables that show one of the source's.
func namesOf(tables []exposedTable, source string) []exposedTable {
	return slices.DeleteFunc(slices.Clone(tables), func(t exposedTable) bool { return t.Source != source })
}

// otherNames returns the tables that a new name for a source's table takes its narrowing from: a
// deleted one of that name if there is one, and otherwise all that show the same source.
func otherNames(tables []exposedTable, source, name string) []exposedTable {
	others := namesOf(tables, source)
	if at := slices.IndexFunc(others, func(t exposedTable) bool { return t.Name == naming.Name(name) }); at >= 0 {
		return others[at : at+1]
	}
	return others
}

func listNames(tables []exposedTable) string {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	return listed(names)
}
