package connector

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// foreignKeys returns those of a table's foreign keys whose two ends the space sees.
func (c *Connections) foreignKeys(ctx context.Context, space string, b *binding, l *layout) (keys []warehouse.ForeignKey, err error) {
	for _, key := range l.table.ForeignKeys {
		columns := l.shown.named(key.Columns)
		targets, err := c.exposuresOf(ctx, b.connection.ID, space, key.Table)
		if err != nil {
			return nil, err
		}
		for _, target := range targets {
			table, def, err := c.savedExposure(ctx, target.TableID)
			if err != nil {
				return nil, err
			}
			source, err := c.sourceOf(ctx, &target)
			if err != nil {
				return nil, err
			}
			if far, err := def.layOut(source.Described, &target, table.Columns); err == nil {
				if references := far.shown.named(key.References); columns != nil && references != nil {
					keys = append(keys, warehouse.ForeignKey{Columns: columns, Table: table.Name, References: references})
				}
			}
		}
	}
	return keys, nil
}

// refreshForeignKeys describes again each table that refers to one which has just been exposed.
func (x *exposing) refreshForeignKeys(ctx context.Context) error {
	if !slices.ContainsFunc(x.saved, func(s catalog.Saved) bool { return s.Change != catalog.Unchanged }) {
		return nil
	}
	rows, err := store.Select[exposureRow](ctx, x.db, "connection_id = ? AND space = ? ORDER BY name", x.connection.ID, x.space)
	if err != nil {
		return err
	}
	for _, row := range rows {
		source, err := x.sourceOf(ctx, &row)
		if err != nil {
			return err
		}
		if row.Hidden || source.Gone || len(source.Described.ForeignKeys) == 0 {
			continue
		}
		table, body, err := x.meta.TableWithDefinition(ctx, row.TableID)
		if err != nil {
			return err
		}
		// A table that no longer fits its source, or would change shape, waits to be exposed again.
		def := catalog.Definition{Origin: table.Origin, Body: body}
		shape, misfit := x.cat.Describe(ctx, x.who, x.space, def)
		if misfit == nil && table.State == catalog.Active && (shape.Columns == nil || shape.Columns.Equal(table.Columns)) {
			if _, err := x.cat.Save(ctx, x.who, x.space, def, catalog.SaveOptions{}); err != nil {
				return err
			}
		}
	}
	return nil
}
