package health

import (
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
)

// damageRow records that a version was damaged when it was last counted. It stops mattering once another is current.
type damageRow struct {
	bun.BaseModel `bun:"vintage_damage"`
	TableID       string `bun:",pk"`
	Version       int
}

// findDamage counts the rows of the tables' current versions, and records what has changed since the last count.
func (m *Monitor) findDamage(ctx context.Context, space string, ids []string) error {
	current, err := store.Query[meta.Version](ctx, m.db, `SELECT v.table_id, v.number, v.segments FROM vintage_tables AS t
		JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version WHERE v.state = 'kept' AND t.id IN (?)`, store.In(ids))
	if err != nil {
		return err
	}
	damaged, err := m.versions.DamagedAmong(ctx, current)
	if err != nil {
		return err
	}
	known, err := store.Select[damageRow](ctx, m.db, "table_id IN (?)", store.In(ids))
	if err != nil {
		return err
	}
	stored := map[damageRow]bool{}
	for _, row := range known {
		stored[row] = true
	}
	isNew := func(v meta.Version) bool { return !stored[damageRow{TableID: v.TableID, Version: v.Number}] }
	if len(damaged) == len(known) && !slices.ContainsFunc(damaged, isNew) {
		return nil
	}
	return m.meta.Lock(ctx, space, func(ctx context.Context) error {
		if err := m.meta.DeleteWhere(ctx, store.In(ids), "vintage_damage.table_id"); err != nil {
			return err
		}
		return m.meta.RecordDamage(ctx, space, damaged)
	})
}

// FindDamage counts the rows of every table's current version.
func (m *Monitor) FindDamage(ctx context.Context) error {
	return m.eachSpace(ctx, func(space string, ids []string) error { return m.findDamage(ctx, space, ids) })
}
