package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Damage is a version whose rows are missing from the warehouse, or are not as many as were written.
// Reading it is an error, of the kind [ErrConflict].
type Damage struct {
	TableID string `json:"table_id"`
	Table   string `json:"table"`
	Version int    `json:"version"`
	// Current is set for the table's current version, and Released for one that a release pins.
	Current  bool `json:"current"`
	Released bool `json:"released"`
}

// Damage counts the rows of every version in a space, and lists those that are damaged. It is
// for the space's administrators.
func (c *Catalog) Damage(ctx context.Context, who access.Principal, space string) ([]Damage, error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	if !who.AdminOf(space) {
		return nil, fault.Forbidden("only an administrator of the space looks for damage")
	}
	ids, err := store.Query[string](ctx, c.db, "SELECT id FROM vintage_tables WHERE space = ? AND last_version > 0 ORDER BY name, id", space)
	if err != nil {
		return nil, err
	}
	var all []Damage
	for _, id := range ids {
		found, err := c.damageOf(ctx, id)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (c *Catalog) damageOf(ctx context.Context, tableID string) ([]Damage, error) {
	const kept = "table_id = ? AND state = 'kept' AND position = 0 ORDER BY number"
	versions, err := store.Select[versionRow](ctx, c.db, kept, tableID)
	if err != nil {
		return nil, err
	}
	damaged, err := c.damagedAmong(ctx, versions)
	if err != nil || len(damaged) == 0 {
		return nil, err
	}
	// A sweep may have removed some meanwhile.
	if versions, err = store.Select[versionRow](ctx, c.db, kept, tableID); err != nil {
		return nil, err
	}
	t, err := c.tableByID(ctx, tableID)
	if err != nil {
		return nil, err
	}
	pinned, err := store.Query[int](ctx, c.db, "SELECT version FROM vintage_pins WHERE table_id = ?", tableID)
	var found []Damage
	for _, v := range damaged {
		d := Damage{TableID: t.ID, Table: t.Name, Version: v.Number, Current: v.Number == t.Version, Released: slices.Contains(pinned, v.Number)}
		stillKept := slices.ContainsFunc(versions, func(now versionRow) bool { return now.Number == v.Number })
		if stillKept {
			found = append(found, d)
		}
	}
	return found, err
}

// damagedAmong compares each segment's rows in the warehouse with the count that was recorded.
func (c *Catalog) damagedAmong(ctx context.Context, versions []versionRow) (damaged []versionRow, err error) {
	var names []string
	for _, v := range versions {
		for _, s := range v.Segments {
			names = append(names, s.Name)
		}
	}
	var tables []warehouse.Name
	for _, name := range union(names, nil) {
		tables = append(tables, storageName(name))
	}
	counts, err := c.wh.CountRows(ctx, tables)
	if err != nil {
		return nil, err
	}
	differs := func(s segment) bool {
		rows, readable := counts[storageName(s.Name)]
		return !readable || rows != s.Rows
	}
	for _, v := range versions {
		if slices.ContainsFunc(v.Segments, differs) {
			damaged = append(damaged, v)
		}
	}
	return damaged, nil
}

// damagedTables picks, by id, the tables whose current version is damaged. One that the warehouse
// cannot count just now is not picked, and whatever reads it finds out.
func (c *Catalog) damagedTables(ctx context.Context, ids []string) (map[string]bool, error) {
	current, err := store.Query[versionRow](ctx, c.db, `SELECT v.table_id, v.segments FROM vintage_tables AS t
		JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version WHERE t.id IN (?)`, store.In(ids))
	if err != nil {
		return nil, err
	}
	damaged, err := c.damagedAmong(ctx, current)
	if errors.Is(err, ErrUnavailable) || errors.Is(err, ErrTooLarge) {
		return nil, context.Cause(ctx)
	}
	picked := map[string]bool{}
	for _, v := range damaged {
		picked[v.TableID] = true
	}
	return picked, err
}

// DamagedTables is for a module that is about to rely on some tables' current versions.
func (x extension) DamagedTables(ctx context.Context, ids []string) (map[string]bool, error) {
	return x.c.damagedTables(ctx, ids)
}

// checkRows refuses sources of which any is damaged. It names only a table that the lease was asked
// for, since the caller may not know of the others.
func (l *lease) checkRows(ctx context.Context, sources []*source) error {
	var versions []versionRow
	for _, s := range sources {
		if s.version != nil {
			versions = append(versions, *s.version)
		}
	}
	damaged, err := l.c.damagedAmong(ctx, versions)
	if err != nil || len(damaged) == 0 {
		return err
	}
	for _, s := range l.sources {
		if s.row.ID == damaged[0].TableID {
			return damagedVersion(s.row.Name, damaged[0].Number)
		}
	}
	return fault.Damaged("this reads a table whose rows are damaged: vintage doctor tells an administrator which")
}

func damagedVersion(table string, number int) error {
	return fault.Damaged("version %d of %s is damaged, as the warehouse no longer has the rows that were written: "+
		"vintage doctor says how to repair it", number, table)
}
