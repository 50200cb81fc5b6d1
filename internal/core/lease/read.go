package lease

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// A read takes no lock. It holds the warehouse tables that it has found, and then checks that the catalog still claims
// them. Whoever drops a table takes away its claim, and then looks for holds. So one of the two always sees the other.

// ErrSwept means that a read found tables which were given up before it could hold them.
var ErrSwept = fault.Unavailable("the rows were replaced or removed just as this read began: try again")

// reading is what a read's lease has, and a run's does not. The lease's mutex guards it.
type reading struct {
	tables   []string
	releases []func() []warehouse.Name
	// recorded is set once the lease has a row.
	recorded bool
}

// Read returns a read's lease, which holds nothing yet. It writes nothing. The caller must close it.
func (m *Manager) Read(ctx context.Context, space string) *Lease {
	l := &Lease{ID: naming.NewID(), Space: space, manager: m, meta: m.meta, read: &reading{}}
	l.Start(ctx)
	return l
}

// Use keeps some warehouse tables from being dropped until a read is closed, or returns [ErrSwept]. It does nothing
// for any other lease, which holds whole versions.
func (l *Lease) Use(ctx context.Context, tables ...string) error {
	if l.read == nil || len(tables) == 0 {
		return nil
	}
	tables = meta.Union(tables, nil)
	if err := l.holdTables(ctx, tables...); err != nil {
		return err
	}
	claimed, err := store.Query[int](ctx, l.meta.DB, "SELECT count(*) FROM vintage_segments WHERE name IN (?)", store.In(tables))
	if err == nil && claimed[0] < len(tables) {
		return ErrSwept
	}
	return err
}

// holdTables holds them in memory, and then where other processes can see it. On SQLite that would wait for the one write
// lock, so there it is left to the first renewal.
func (l *Lease) holdTables(ctx context.Context, tables ...string) error {
	names := make([]warehouse.Name, len(tables))
	for i, table := range tables {
		names[i] = pairing.StorageName(table)
	}
	l.mu.Lock()
	l.read.tables = append(l.read.tables, tables...)
	l.read.releases = append(l.read.releases, l.meta.Warehouse.Hold(names...))
	l.mu.Unlock()
	if l.inMemory() || l.meta.DB.OneWriter() {
		return nil
	}
	return l.recordRead(ctx)
}

// inMemory tells whether the lease never needs a row: it is a read's, and no other process can reach the warehouse.
func (l *Lease) inMemory() bool { return l.read != nil && l.meta.Warehouse.Info().Session != "" }

// recordRead inserts or renews a read's row, with the tables that it holds.
func (l *Lease) recordRead(ctx context.Context) error {
	db, life := l.meta.DB, l.meta.Config.LeaseTime.Microseconds()
	return db.Update(ctx, "lease "+l.ID, func(ctx context.Context) error {
		l.mu.Lock()
		tables, recorded := " "+strings.Join(l.read.tables, " ")+" ", l.read.recorded
		l.mu.Unlock()
		found, err := db.Exec(ctx, "UPDATE vintage_leases SET expires_at = ? + ?, reads = ? WHERE id = ?", db.Now(), life, tables, l.ID)
		switch {
		case err != nil || found > 0:
		case recorded:
			err = ErrLost
		default:
			_, err = db.Exec(ctx, "INSERT INTO vintage_leases (id, space, session, run_id, expires_at, reads) VALUES (?, ?, '', '', ? + ?, ?)",
				l.ID, l.Space, db.Now(), life, tables)
		}
		db.AfterCommit(ctx, func(context.Context) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.read.recorded = true
		})
		return err
	})
}

// endRead lets go of a read's tables. It drops those that it wrote, and those whose drop it has held up.
func (l *Lease) endRead(ctx context.Context) (err error) {
	l.mu.Lock()
	read, unneeded := *l.read, slices.Clone(l.written)
	l.mu.Unlock()
	if read.recorded {
		err = l.meta.DB.Update(ctx, "lease "+l.ID, func(ctx context.Context) error {
			return l.meta.DeleteWhere(ctx, l.ID, "vintage_leases.id")
		})
	}
	for _, release := range read.releases {
		for _, name := range release() {
			unneeded = append(unneeded, name.Table)
		}
	}
	_, failure := l.meta.DropGarbage(ctx, meta.Union(unneeded, nil))
	return errors.Join(err, failure)
}

// StopReads fails this process's reads in a space, once the caller's transaction has committed.
func (m *Manager) StopReads(ctx context.Context, space string) {
	m.meta.DB.AfterCommit(ctx, func(context.Context) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, l := range m.leases {
			if l.read != nil && l.Space == space {
				l.cancel(ErrLost)
			}
		}
	})
}
