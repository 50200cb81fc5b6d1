package connector

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// exposedOrigin is what the origins of live and synced tables share. Any member can send it a definition
// through the catalog, so it checks itself who may change what.
type exposedOrigin struct {
	*Connections
	// copied is true for synced tables, and false for live ones.
	copied bool
}

// binding is an exposed table's definition, with what it names.
type binding struct {
	exposed
	connection *connectionRow
	source     *sourceRow
	// row and columns are nil for a table that has not been saved.
	row     *exposureRow
	columns warehouse.Schema
}

func (b *binding) layOut() (*layout, error) {
	return b.Exposure.layOut(b.source.Described, b.row, b.columns)
}

// bound resolves a saved table for reading. It refuses one that is not exposed right now.
func (c *Connections) bound(ctx context.Context, table catalog.Table, definition json.RawMessage) (b *binding, err error) {
	b = &binding{columns: table.Columns}
	if b.row, err = c.readable(ctx, table); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(definition, &b.exposed); err != nil {
		return nil, err
	}
	if b.connection, err = c.linked(ctx, table.Space, b.Connection); err != nil {
		return nil, err
	}
	if b.row.Unchecked && b.row.Wildcard {
		if err := c.checkUpgraded(ctx, b.connection, table.Space); err != nil {
			return nil, err
		}
		if b.row, err = c.readable(ctx, table); err != nil {
			return nil, err
		}
	}
	if b.source, err = c.sourceOf(ctx, b.row); err != nil || !b.source.untraced() || c.kinds[b.connection.Kind].Lands {
		return b, err
	}
	// Format 1 did not record how the source compares text, which a live read must know.
	if _, err := c.rediscover(ctx, b.connection); err != nil {
		return nil, fmt.Errorf("%s: %w", table.Name, err)
	}
	b.source, err = c.sourceOf(ctx, b.row)
	return b, err
}

// readable returns a table's exposure, unless it is hidden.
func (c *Connections) readable(ctx context.Context, table catalog.Table) (*exposureRow, error) {
	row, err := c.exposureOf(ctx, table.ID)
	if err == nil && (row == nil || row.Hidden) {
		err = fault.Conflict("%s is not exposed, and a hidden table is neither read nor previewed", table.Name)
	}
	return row, err
}

// proposed resolves a definition that would create a table, or replace current. A table keeps its
// source, whatever that is called now, unless it has gone.
func (c *Connections) proposed(ctx context.Context, space string, def exposed, current *catalog.Table) (b *binding, err error) {
	b = &binding{exposed: def}
	if b.connection, err = c.linked(ctx, space, def.Connection); err != nil {
		return nil, err
	}
	if current == nil {
		b.source, err = c.sourceNamed(ctx, b.connection, def.Table)
		return b, err
	}
	b.columns = current.Columns
	taken := fault.Invalid("as", "the name %s is taken by another table: give this one another with as", current.Name)
	if b.row, err = c.exposureOf(ctx, current.ID); err != nil {
		return nil, err
	}
	if b.row == nil || b.row.ConnectionID != b.connection.ID {
		return nil, taken
	}
	if b.source, err = c.sourceOf(ctx, b.row); err != nil {
		return nil, err
	}
	named, err := c.sourceNamed(ctx, b.connection, def.Table)
	switch {
	case b.source.Gone:
		b.source = named
		return b, err
	case err != nil && !fault.Refused(err):
		return nil, err
	case err == nil && named.Source == b.source.Source:
		return b, nil
	}
	// A source with ids may have renamed the table since its definition was written.
	_, saved, savedErr := c.savedExposure(ctx, current.ID)
	switch {
	case savedErr != nil || saved.Table == def.Table:
		return b, savedErr
	case err != nil:
		return nil, err
	}
	return nil, taken
}

// Describe implements [origin.Origin].
func (o exposedOrigin) Describe(ctx context.Context, p *origin.Proposal) (shape origin.Shape, err error) {
	var def, saved exposed
	if err := origin.Decode(p.Definition, &def); err != nil {
		return shape, err
	}
	unsaved := json.Unmarshal(p.Saved, &saved) // It fails for a new table.
	same := unsaved == nil && sameJSON(def.scope(), saved.scope())
	if !same {
		if err := requireAdmin(p.Who, "exposes a table, or changes how much of it is exposed"); err != nil {
			return shape, err
		}
	}
	b, err := o.proposed(ctx, p.Space, def, p.Current)
	if !p.Who.AdminOfInstance() && (fault.Refused(err) || err == nil && b.source.Source != b.row.Source) {
		// A member must not see the error, which lists hidden tables, nor a table that replaced the old one.
		err = goneFromSource(p.Name)
	}
	if err != nil {
		return shape, err
	}
	if err := o.checkFit(b); err != nil {
		return shape, err
	}
	if err := o.checkNarrowing(ctx, p.Space, b, saved); err != nil {
		return shape, err
	}
	shape = origin.Shape{Live: !o.copied, Buildable: o.copied, Volatile: true, Narrowed: o.copied && def.narrowed()}
	synced := o.copied && p.Current != nil && p.Current.Version > 0
	if synced && !same {
		shape.Columns, shape.Key = shapeUntilSynced(p.Current, def.Exposure)
		shape.Warnings = []string{p.Name + " shows no more than its last sync had, until it is built again"}
	}
	if o.copied && len(b.source.Described.Columns) == 0 {
		return shape, nil
	}
	l, err := b.layOut()
	if err != nil {
		return shape, err
	}
	shape.Warnings = append(shape.Warnings, l.shown.wideNumbers()...)
	switch {
	case synced: // Its columns follow the source, sync by sync.
	case !o.copied && !p.Who.AdminOfInstance():
		// Only an administrator lets in columns that the source has gained.
		shape.Columns, shape.Key = p.Current.Columns, p.Current.Key
	default:
		shape.Columns, shape.Key = l.shown.schema(), l.key()
	}
	shape.ForeignKeys, err = o.foreignKeys(ctx, p.Space, b, l)
	return shape, err
}

// checkFit refuses fields that mean nothing for the connection's kind.
func (o exposedOrigin) checkFit(b *binding) error {
	kind, err := o.kind(b.connection.Kind)
	if err != nil {
		return err
	}
	var faults fault.List
	refuse := func(given bool, field, reason string) {
		if given {
			faults.Add(field, "%s", reason)
		}
	}
	refuse(kind.Lands != o.copied, "connection", "the tables of a "+kind.Name+" connection have another origin: expose the table instead")
	refuse(b.As != "", "as", "a saved definition has a name instead")
	refuse(b.Revision != 0, "revision", "is no part of a saved definition")
	refuse(b.MaxRows < 0, "max_rows", "cannot be negative")
	refuse(o.copied && b.Cache != 0, "cache", "is for live tables, and this one is a copy: give it a schedule instead")
	refuse(!o.copied && b.Retention != 0, "retention", "is for copies, and a live table has no versions")
	refuse(!o.copied && len(b.Units) > 0, "units", "is for the tables of a file connection")
	refuse(!o.copied && b.File != nil, "file", "is for the tables of a file connection")
	refuse(!o.copied && len(b.source.Described.Columns) == 0, "table", "has no columns that the connection may read")
	return faults.Err()
}

// Save implements [origin.Saver].
func (o exposedOrigin) Save(ctx context.Context, _ access.Principal, table catalog.Table, definition json.RawMessage) error {
	if connectionIn(definition) == "" {
		return nil
	}
	var def exposed
	if err := json.Unmarshal(definition, &def); err != nil {
		return err
	}
	known, err := o.exposureOf(ctx, table.ID)
	if err != nil {
		return err
	}
	current := &table
	if known == nil {
		current = nil
	}
	b, err := o.proposed(ctx, table.Space, def, current)
	if err != nil {
		return err
	}
	row := exposureRow{
		TableID: table.ID, ConnectionID: b.connection.ID, Source: b.source.Source,
		Space: table.Space, Name: table.Name, Narrowed: def.narrowed(),
	}
	l, _ := b.layOut() // Describe has reported its faults.
	row.KnownColumns = l.known
	if b.row == nil {
		row.ColumnNames = l.all.names()
		return o.db.Insert(ctx, &row)
	}
	return o.db.Save(ctx, &row, "source", "narrowed", "known_columns")
}

// Delete implements [origin.Saver]. The source's table is hidden again.
func (o exposedOrigin) Delete(ctx context.Context, _ access.Principal, table catalog.Table) error {
	o.cache.forgetTable(table.ID)
	_, err := o.db.Exec(ctx, `INSERT INTO vintage_deleted_exposures
		SELECT table_id, connection_id, source, space, name FROM vintage_exposures WHERE table_id = ?`, table.ID)
	if err != nil {
		return err
	}
	return o.meta.DeleteWhere(ctx, table.ID, "vintage_exposures.table_id")
}

// connectionIn returns the connection that a definition names. An imported or loaded table has none.
func connectionIn(definition json.RawMessage) string {
	var def struct {
		Connection string `json:"connection"`
	}
	_ = json.Unmarshal(definition, &def) // What cannot be read names no connection.
	return def.Connection
}
