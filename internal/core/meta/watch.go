package meta

import (
	"context"

	"github.com/vintage-data/vintage/catalog/catalogtype"
)

// Watcher is told of what alerts report, inside the transaction that causes it. Package alert is the one.
type Watcher interface {
	// HealthChanged says that the health of some tables, and of what reads them, may have changed. Failed is
	// set if a run of each has just failed.
	HealthChanged(ctx context.Context, space string, tableIDs []string, failed bool) error
	// Announce records a message for each alert of the space that its data names.
	Announce(ctx context.Context, message catalogtype.AlertMessage) error
}

// NoteFailure tells the watcher, as the transaction in ctx commits, that a run of a table has failed.
func (m *Store) NoteFailure(ctx context.Context, space, tableID string) {
	m.DB.Gather(ctx, "failures in "+space, tableID, func(ctx context.Context, ids []string) error {
		return m.Watcher.HealthChanged(ctx, space, ids, true)
	})
}

// NoteHealth has the watcher look at t, which has just changed, as the transaction in ctx commits. It does
// nothing for a table that is in use and of which no alert has been told, so an ordinary commit costs no more.
func (m *Store) NoteHealth(ctx context.Context, t *Table) {
	if t.Alerted || t.Broken != "" || t.State != catalogtype.Active && t.State != Arriving {
		m.noteHealth(ctx, t.Space, t.ID)
	}
}

func (m *Store) noteHealth(ctx context.Context, space, tableID string) {
	m.DB.Gather(ctx, "health in "+space, tableID, func(ctx context.Context, ids []string) error {
		return m.Watcher.HealthChanged(ctx, space, ids, false)
	})
}

// RecordDamage stores which of the damaged versions are current, so that their tables' health shows it.
func (m *Store) RecordDamage(ctx context.Context, space string, damaged []Version) error {
	return m.Lock(ctx, space, func(ctx context.Context) error {
		for _, v := range damaged {
			_, err := m.DB.Exec(ctx, `INSERT INTO vintage_damage SELECT id, version FROM vintage_tables WHERE id = ? AND version = ?
				ON CONFLICT (table_id) DO UPDATE SET version = excluded.version`, v.TableID, v.Number)
			if err != nil {
				return err
			}
			m.noteHealth(ctx, space, v.TableID)
		}
		return nil
	})
}
