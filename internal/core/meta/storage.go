package meta

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store"
)

// Claim keeps a physical table after its lease has ended, for a table's versions or for whatever else
// Owner names.
type Claim struct {
	bun.BaseModel `bun:"vintage_segments"`
	Name          string `bun:",pk"`
	Owner         string
	Space         string
}

// DropGarbage drops those of the tables that the catalog knows to be garbage, and counts them.
func (m *Store) DropGarbage(ctx context.Context, tables []string) (dropped int, err error) {
	garbage, err := m.Pair.Garbage(ctx, tables)
	if err != nil {
		return 0, err
	}
	return m.DropAll(ctx, garbage)
}

// DropAll drops tables that are known to be garbage, unless a read holds them or a backup is being written. It
// counts those that held rows, and so not the markers of old checkpoints.
func (m *Store) DropAll(ctx context.Context, garbage []string) (dropped int, err error) {
	for _, table := range garbage {
		if needed, err := m.stillNeeded(ctx, table); err != nil {
			return dropped, err
		} else if needed {
			continue
		}
		gone, err := m.dropUnlessCopying(ctx, table)
		if err != nil || !gone {
			return dropped, err
		}
		if !pairing.IsMarker(table) {
			dropped++
		}
	}
	return dropped, nil
}

// stillNeeded tells whether a read holds a table, in this process or another. A read may also have claimed a table that it
// wrote, which it does before it lets go, so the claims are looked at last.
func (m *Store) stillNeeded(ctx context.Context, table string) (bool, error) {
	if m.Warehouse.PostponeDrop(pairing.StorageName(table)) {
		return true, nil
	}
	needed, err := store.Query[bool](ctx, m.DB, `SELECT EXISTS (SELECT 1 FROM vintage_leases WHERE reads LIKE ? AND expires_at >= ?)
		OR EXISTS (SELECT 1 FROM vintage_segments WHERE name = ?)`, "% "+table+" %", m.DB.Now(), table)
	return err == nil && needed[0], err
}

// MarkForDeletion takes away the claims that match, and drops their tables once that has committed.
func (m *Store) MarkForDeletion(ctx context.Context, where string, args ...any) error {
	names, err := store.Query[string](ctx, m.DB, "DELETE FROM vintage_segments WHERE "+where+" RETURNING name", args...)
	if err != nil || len(names) == 0 {
		return err
	}
	m.Changed(ctx)
	m.DB.AfterCommit(ctx, func(ctx context.Context) {
		// An earlier copy of the catalog would miss these tables.
		m.Checkpoint(ctx)
		if _, err := m.DropGarbage(ctx, names); err != nil {
			m.Logger.WarnContext(ctx, "some tables were not dropped; the next sweep tries again", "error", err)
		}
	})
	return m.Pair.DiscardTables(ctx, names)
}

// BackupSpace stands for a space in the lease of a backup. No space has this name.
const BackupSpace = "*backup"

// dropUnlessCopying leaves the table alone while a backup, in any process, may need it. The caller has found that it
// is garbage, so a backup that begins later does not.
func (m *Store) dropUnlessCopying(ctx context.Context, name string) (dropped bool, err error) {
	backups, err := store.Query[string](ctx, m.DB, "SELECT id FROM vintage_leases WHERE space = ? LIMIT 1", BackupSpace)
	if err != nil || len(backups) > 0 {
		return false, err
	}
	return true, m.Warehouse.Drop(ctx, pairing.StorageName(name))
}

// Discard drops the tables that a lease kept for owner, once the caller's transaction commits.
func (m *Store) Discard(ctx context.Context, owner string) error {
	return m.MarkForDeletion(ctx, "owner = ?", owner)
}
