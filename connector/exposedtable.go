package connector

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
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

// answersTo tells whether text, as the name of an exposure, means t.
func (t exposedTable) answersTo(text string) bool {
	named := func(t exposedTable) naming.Named {
		return naming.Named{Name: t.Name, Label: naming.Label(t.def.Name, t.Name)}
	}
	return naming.FindDeclared([]exposedTable{t}, named, naming.Named{Name: text}) != nil
}

func (t exposedTable) deleted() bool { return t.table.State == catalog.Deleted }

// settings returns the exposure as [Connections.Exposures] gives it. Its revision counts hidings too, so
// that settings which were read before a hiding cannot undo it.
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

// open tells whether the whole space sees all of the table.
func (t exposedTable) open() bool {
	return t.table.State == catalog.Active && !t.private && !t.def.narrowed()
}

// Exposures returns the settings that a source's table has in a space, one for each name that it
// has there, hidden or not. Giving one to [Connections.Expose] brings the table back as it was,
// unless it has been changed or hidden since. The table is a [Discovered] one's Table or ID. It is
// for administrators of the instance.
func (c *Connections) Exposures(ctx context.Context, who access.Principal, space, connection, table string) ([]Exposure, error) {
	row, space, err := c.adminConnectionIn(ctx, authz.Reading(who), "sees how a table is exposed", space, connection)
	if err != nil {
		return nil, err
	}
	if err := naming.CheckText("table", table, maxSettingBytes); err != nil {
		return nil, err
	}
	tables, err := c.selectTables(ctx, "vintage_exposures", `connection_id = ?0 AND space = ?1 AND source IN
		(SELECT source FROM vintage_source_tables WHERE connection_id = ?0 AND (name = ?2 OR source = ?3))`,
		row.ID, space, table, SourceTable{ID: table}.identity())
	exposures := make([]Exposure, len(tables))
	for i, t := range tables {
		exposures[i] = t.settings()
	}
	return exposures, err
}

// exposedTables lists a connection's tables in a space, whatever their state. Deleted ones come last.
func (c *Connections) exposedTables(ctx context.Context, connectionID, space string) ([]exposedTable, error) {
	return c.selectWithDeleted(ctx, "connection_id = ? AND space = ?", connectionID, space)
}

func (c *Connections) selectWithDeleted(ctx context.Context, where string, args ...any) ([]exposedTable, error) {
	tables, err := c.selectTables(ctx, "vintage_exposures", where, args...)
	if err != nil {
		return nil, err
	}
	deleted, err := c.selectTables(ctx, "vintage_deleted_exposures", where, args...)
	return append(tables, deleted...), err
}

// selectTables reads exposures in the order of their names, each with its catalog table.
func (c *Connections) selectTables(ctx context.Context, from, where string, args ...any) ([]exposedTable, error) {
	rows, err := store.Query[exposureRow](ctx, c.db, "SELECT * FROM "+from+" WHERE "+where+" ORDER BY name, table_id", args...)
	if err != nil {
		return nil, err
	}
	tables := make([]exposedTable, len(rows))
	for i, row := range rows {
		table, def, err := c.savedExposure(ctx, row.TableID)
		if err != nil {
			return nil, err
		}
		shared, err := c.access.Shared(ctx, row.TableID)
		if err != nil {
			return nil, err
		}
		tables[i] = exposedTable{exposureRow: row, table: table, def: def, private: !shared || table.Restricted}
	}
	return tables, nil
}

// namesOf returns those of the tables that show one of the source's.
func namesOf(tables []exposedTable, source string) []exposedTable {
	return slices.DeleteFunc(slices.Clone(tables), func(t exposedTable) bool { return t.Source != source })
}

// otherNames returns the tables that a new name for a source's table takes its narrowing from: a
// deleted one of that name if there is one, and otherwise all that show the same source.
func otherNames(tables []exposedTable, source, name string) []exposedTable {
	others := namesOf(tables, source)
	if at := slices.IndexFunc(others, func(t exposedTable) bool { return t.answersTo(name) }); at >= 0 {
		return others[at : at+1]
	}
	return others
}

func listNames(tables []exposedTable) string {
	return listedBy(tables, func(t exposedTable) string { return t.Name })
}

// exposuresOf lists the tables of a space that show one of the source's.
func (c *Connections) exposuresOf(ctx context.Context, connectionID, space string, name TableName) ([]exposureRow, error) {
	sources, err := store.Select[sourceRow](ctx, c.db, "connection_id = ? AND name = ? AND NOT gone", connectionID, name.String())
	at := slices.IndexFunc(sources, func(s sourceRow) bool { return s.Described.TableName == name })
	if err != nil || at < 0 {
		return nil, err
	}
	return store.Select[exposureRow](ctx, c.db,
		"connection_id = ? AND source = ? AND space = ? AND NOT hidden ORDER BY name", connectionID, sources[at].Source, space)
}

func (c *Connections) exposureOf(ctx context.Context, tableID string) (*exposureRow, error) {
	return store.Find[exposureRow](ctx, c.db, "table_id = ?", tableID)
}

func (c *Connections) savedExposure(ctx context.Context, tableID string) (table catalog.Table, def exposed, err error) {
	table, body, err := c.meta.TableWithDefinition(ctx, tableID)
	if err == nil {
		err = json.Unmarshal(body, &def)
	}
	return table, def, err
}
