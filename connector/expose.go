package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Expose registers tables of a connection in a space that it is linked to, all or none. It asks the
// source for its tables first, so exposing a table again takes in a change of shape. A fault's
// field starts with its exposure's position, as in "expose[2].table". It is for administrators of
// the instance.
func (c *Connections) Expose(ctx context.Context, who access.Principal, space, connection string, tables []Exposure, opts catalog.SaveOptions) (saved []catalog.Saved, err error) {
	if err := requireAdmin(who, "exposes a table"); err != nil {
		return nil, err
	}
	if space, err = c.ext.Enter(ctx, who, space); err != nil {
		return nil, err
	}
	row, err := c.existing(ctx, connection)
	if err != nil {
		return nil, err
	}
	_, offline := c.rediscover(ctx, row)
	if offline != nil && (row.DiscoveredAt == 0 || ctx.Err() != nil) {
		return nil, offline
	}
	err = c.ext.Attempt(ctx, space, opts.DryRun, func(ctx context.Context) (err error) {
		saved, err = c.expose(ctx, who, space, connection, tables, opts.Force)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := 0; offline != nil && i < len(saved); i++ {
		saved[i].Warnings = append(saved[i].Warnings, fmt.Sprintf("it was exposed as it was last discovered: %v", offline))
	}
	return saved, nil
}

// exposing is one call's work, under its space's lock.
type exposing struct {
	*Connections
	who        access.Principal
	space      string
	connection *connectionRow
	opts       catalog.SaveOptions
	// known are the connection's tables in the space before the call, hidden or not.
	known []exposureRow
	saved []catalog.Saved
}

func (c *Connections) expose(ctx context.Context, who access.Principal, space, connection string, tables []Exposure, force bool) (_ []catalog.Saved, err error) {
	x := &exposing{Connections: c, who: who, space: space, opts: catalog.SaveOptions{Force: force}, saved: []catalog.Saved{}}
	if x.connection, err = c.linked(ctx, space, connection); err != nil {
		return nil, err
	}
	if x.known, err = x.exposures(ctx); err != nil {
		return nil, err
	}
	var faults fault.List
	// Tables that are named come first, so that a narrow one is not also exposed whole.
	for _, all := range []bool{false, true} {
		for i, e := range tables {
			switch {
			case all != (e.Table == AllTables):
				continue
			case all:
				err = x.exposeAll(ctx, e)
			default:
				err = x.exposeOne(ctx, e)
			}
			if err != nil && !errors.Is(err, catalog.ErrInvalid) {
				return nil, err
			}
			faults.Merge(fault.Index("expose", i), err)
		}
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	return x.saved, x.refreshForeignKeys(ctx)
}

func (x *exposing) exposures(ctx context.Context) ([]exposureRow, error) {
	return store.Select[exposureRow](ctx, x.db, "connection_id = ? AND space = ? ORDER BY name", x.connection.ID, x.space)
}

func (x *exposing) exposeOne(ctx context.Context, e Exposure) error {
	def := exposed{Name: e.As, Connection: x.connection.Name, Exposure: e}
	def.As = ""
	if def.Name == "" {
		source, err := x.sourceNamed(ctx, x.connection, e.Table)
		if err != nil {
			return err
		}
		def.Name = source.Described.Name
		// A table that is exposed already keeps its name.
		if at := slices.IndexFunc(x.known, func(row exposureRow) bool { return row.Source == source.Source }); at >= 0 && x.knownAs(def.Name) == nil {
			_, saved, err := x.savedExposure(ctx, x.known[at].TableID)
			if err != nil {
				return err
			}
			def.Name = saved.Name
		}
	}
	return x.save(ctx, def)
}

func (x *exposing) knownAs(name string) *exposureRow {
	if at := slices.IndexFunc(x.known, func(row exposureRow) bool { return row.Name == naming.Name(name) }); at >= 0 {
		return &x.known[at]
	}
	return nil
}

// exposeAll never widens a table: one that has been exposed before keeps its own settings.
func (x *exposing) exposeAll(ctx context.Context, each Exposure) error {
	if each.As != "" || each.Label != "" {
		return fault.Invalid("table", "* stands for many tables, so it takes no as or label")
	}
	sources, err := store.Select[sourceRow](ctx, x.db, "connection_id = ? AND NOT gone ORDER BY name", x.connection.ID)
	if err != nil {
		return err
	}
	rows, err := x.exposures(ctx)
	if err != nil {
		return err
	}
	sharing := map[string]int{}
	for _, source := range sources {
		sharing[naming.Name(source.Described.Name)]++
	}
	var faults fault.List
	for _, source := range sources {
		def := exposed{Name: source.Described.Name, Connection: x.connection.Name, Exposure: each}
		if def.Table = cmp.Or(source.Described.ID, source.Name); sharing[naming.Name(def.Name)] > 1 {
			def.Name = source.Name
		}
		if at := slices.IndexFunc(rows, func(row exposureRow) bool { return row.Source == source.Source }); at >= 0 {
			if slices.ContainsFunc(x.saved, func(s catalog.Saved) bool { return s.Table.ID == rows[at].TableID }) {
				continue
			}
			if _, def, err = x.savedExposure(ctx, rows[at].TableID); err != nil {
				return err
			}
		}
		if err := x.save(ctx, def); errors.Is(err, catalog.ErrInvalid) {
			faults.Add("table", "%s: %v", source.Name, err)
		} else if err != nil {
			return err
		}
	}
	return faults.Err()
}

func (x *exposing) save(ctx context.Context, def exposed) error {
	if slices.ContainsFunc(x.saved, func(s catalog.Saved) bool { return s.Table.Name == naming.Name(def.Name) }) {
		return fault.Invalid("as", "two tables would be called %s: give one another name with as", naming.Name(def.Name))
	}
	var before catalog.Table
	if row := x.knownAs(def.Name); row != nil {
		var err error
		if before, _, err = x.ext.Table(ctx, row.TableID); err != nil {
			return err
		}
		if row.Hidden {
			if _, err := x.setHidden(ctx, x.who, row, false); err != nil {
				return err
			}
		}
	}
	definition, err := def.definition(x.kinds[x.connection.Kind].Lands)
	if err != nil {
		return err
	}
	saved, err := x.cat.Save(ctx, x.who, x.space, definition, x.opts)
	if conflict, ok := errors.AsType[*catalog.ConflictError](err); ok && conflict.Field == "name" {
		return fault.Invalid("as", "%s", conflict.Message)
	}
	if err != nil {
		return err
	}
	if saved.Change == catalog.Unchanged {
		// The same words may now name a table that has taken the place of the old one.
		if err := (exposedOrigin{x.Connections}).Save(ctx, x.who, saved.Table, definition.Body); err != nil {
			return err
		}
	}
	if saved.Change == catalog.Unchanged && (before.State == catalog.Hidden || !before.Columns.Equal(saved.Table.Columns)) {
		saved.Change = catalog.Updated
	}
	x.saved = append(x.saved, saved)
	return nil
}

// refreshForeignKeys describes again each table that refers to one which has just been exposed.
func (x *exposing) refreshForeignKeys(ctx context.Context) error {
	if !slices.ContainsFunc(x.saved, func(s catalog.Saved) bool { return s.Change != catalog.Unchanged }) {
		return nil
	}
	rows, err := x.exposures(ctx)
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
		table, body, err := x.ext.Table(ctx, row.TableID)
		if err != nil {
			return err
		}
		// A table that no longer fits its source, or would change shape, waits to be exposed again.
		def := catalog.Definition{Origin: table.Origin, Body: body}
		if shape, err := x.cat.Describe(ctx, x.who, x.space, def); err == nil && table.State == catalog.Active && (shape.Columns == nil || shape.Columns.Equal(table.Columns)) {
			if _, err := x.cat.Save(ctx, x.who, x.space, def, catalog.SaveOptions{}); err != nil {
				return err
			}
		}
	}
	return nil
}
