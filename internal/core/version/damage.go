package version

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Damage counts the rows of every version in a space, and lists those that are damaged.
func (m *Manager) Damage(ctx context.Context, who access.Principal, space string) ([]catalogtype.Damage, error) {
	space, err := m.access.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	if !who.AdminOf(space) {
		return nil, fault.Forbidden("only an administrator of the space looks for damage")
	}
	ids, err := store.Query[string](ctx, m.db, "SELECT id FROM vintage_tables WHERE space = ? AND last_version > 0 ORDER BY name, id", space)
	if err != nil {
		return nil, err
	}
	var all []catalogtype.Damage
	for _, id := range ids {
		found, err := m.damageOf(ctx, id)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (m *Manager) damageOf(ctx context.Context, tableID string) ([]catalogtype.Damage, error) {
	const kept = "table_id = ? AND state = 'kept' AND position = 0 ORDER BY number"
	versions, err := store.Select[meta.Version](ctx, m.db, kept, tableID)
	if err != nil {
		return nil, err
	}
	damaged, err := m.DamagedAmong(ctx, versions)
	if err != nil || len(damaged) == 0 {
		return nil, err
	}
	// A sweep may have removed or compacted some meanwhile.
	if versions, err = store.Select[meta.Version](ctx, m.db, kept, tableID); err != nil {
		return nil, err
	}
	t, err := m.meta.TableByID(ctx, tableID)
	if err != nil {
		return nil, err
	}
	pinned, err := store.Query[int](ctx, m.db, "SELECT version FROM vintage_pins WHERE table_id = ?", tableID)
	var found []catalogtype.Damage
	for _, v := range damaged {
		d := catalogtype.Damage{
			TableID: t.ID, Table: t.Name, Version: v.Number,
			Current: v.Number == t.Version, Released: slices.Contains(pinned, v.Number),
		}
		stillKept := slices.ContainsFunc(versions, func(now meta.Version) bool {
			return now.Number == v.Number && slices.Equal(now.Segments.Names(), v.Segments.Names())
		})
		if stillKept {
			found = append(found, d)
		}
	}
	return found, err
}

// DamagedAmong compares each segment's rows in the warehouse with the count that was recorded.
func (m *Manager) DamagedAmong(ctx context.Context, versions []meta.Version) (damaged []meta.Version, err error) {
	var names []string
	for _, v := range versions {
		for _, s := range v.Segments {
			names = append(names, s.Name)
		}
	}
	var tables []warehouse.Name
	for _, name := range meta.Union(names, nil) {
		tables = append(tables, pairing.StorageName(name))
	}
	counts, err := m.meta.Warehouse.CountRows(ctx, tables)
	if err != nil {
		return nil, err
	}
	differs := func(s meta.Segment) bool {
		rows, readable := counts[pairing.StorageName(s.Name)]
		return !readable || rows != s.Rows
	}
	for _, v := range versions {
		if slices.ContainsFunc(v.Segments, differs) {
			damaged = append(damaged, v)
		}
	}
	return damaged, nil
}

// KnownDamaged is [Manager.DamagedAmong], but finds none if the warehouse cannot count them just now.
// Whatever reads them then finds out.
func (m *Manager) KnownDamaged(ctx context.Context, versions []meta.Version) ([]meta.Version, error) {
	damaged, err := m.DamagedAmong(ctx, versions)
	if errors.Is(err, fault.ErrUnavailable) || errors.Is(err, fault.ErrTooLarge) {
		return nil, context.Cause(ctx)
	}
	return damaged, err
}

// DamagedTables picks, by id, the tables whose current version is known to be damaged.
func (m *Manager) DamagedTables(ctx context.Context, ids []string) (map[string]bool, error) {
	current, err := store.Query[meta.Version](ctx, m.db, `SELECT v.table_id, v.segments FROM vintage_tables AS t
		JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version WHERE t.id IN (?)`, store.In(ids))
	if err != nil {
		return nil, err
	}
	damaged, err := m.KnownDamaged(ctx, current)
	picked := map[string]bool{}
	for _, v := range damaged {
		picked[v.TableID] = true
	}
	return picked, err
}

// checkRows refuses sources of which any is damaged. It names only a table that the lease was asked
// for, since the caller may not know of the others.
func (m *Manager) checkRows(ctx context.Context, l *origin.Lease, sources []*origin.Source) error {
	var versions []meta.Version
	for _, s := range sources {
		if s.Stored != nil {
			versions = append(versions, *s.Stored)
		}
	}
	damaged, err := m.DamagedAmong(ctx, versions)
	if err != nil || len(damaged) == 0 {
		return err
	}
	// Rows that another process has swept before it learnt of this read are not damaged.
	for _, v := range damaged {
		if err := l.Use(ctx, v.Segments.Names()...); err != nil {
			return err
		}
	}
	if err := m.meta.RecordDamage(ctx, l.Space, damaged); err != nil {
		m.meta.Logger.WarnContext(ctx, "damage was not recorded; the next check finds it again", "error", err)
	}
	for _, s := range l.Sources {
		if s.Row.ID == damaged[0].TableID {
			return DamagedVersion(s.Row.Name, damaged[0].Number)
		}
	}
	return fault.Damaged("this reads a table whose rows are damaged: vintage doctor tells an administrator which")
}

// DamagedVersion is the error for reading a version whose rows the warehouse has lost.
func DamagedVersion(table string, number int) error {
	return fault.Damaged("version %d of %s is damaged, as the warehouse no longer has the rows that were written: "+
		"vintage doctor says how to repair it", number, table)
}
