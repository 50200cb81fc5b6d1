package lease

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// ErrLost is the error of work whose lease has ended.
var ErrLost = fault.Unavailable(
	"this work lost its lease, because it was cancelled or went too long without reaching the catalog: try again")

// Manager makes and ends the leases of one catalog.
type Manager struct {
	meta *meta.Store
	mu   sync.Mutex
	// leases are those of this process.
	leases map[string]*Lease
	// ended counts the runs that this process has ended.
	ended map[catalogtype.RunState]int64
}

// NewManager starts nothing.
func NewManager(m *meta.Store) *Manager {
	return &Manager{meta: m, leases: map[string]*Lease{}, ended: map[catalogtype.RunState]int64{}}
}

type row struct {
	bun.BaseModel `bun:"vintage_leases"`
	ID            string `bun:",pk"`
	Space         string
	Session       string
	RunID         string
	RunLock       string
	ExpiresAt     store.Instant
	// Reads names the warehouse tables that a read holds, with a space on each side of each.
	Reads string
}

type holdRow struct {
	bun.BaseModel `bun:"vintage_holds"`
	LeaseID       string `bun:",pk"`
	TableID       string `bun:",pk"`
	Version       int    `bun:",pk"`
}

// Request says what a lease is for.
type Request struct {
	Space string
	// RunID is empty for work that is no run, and [ForImport] for an attempt at an import.
	RunID string
	// RunLock, if set, keeps out every other run that asks for the same one. It is a table's id, which
	// [Manager.CheckUnlocked] has passed.
	RunLock string
	// Holds are the versions that no sweep may remove meanwhile.
	Holds []*meta.Version
}

// Lease is one read's or run's claim. It renews itself until it is closed. If its process dies it
// expires, and recovery drops the tables that it wrote.
type Lease struct {
	ID, Space string
	runID     string
	manager   *Manager
	meta      *meta.Store
	// read is nil unless the lease is from [Manager.Read].
	read *reading

	ctx     context.Context
	cancel  context.CancelCauseFunc
	renewer sync.WaitGroup
	// progress counts the rows loaded so far.
	progress atomic.Int64

	mu       sync.Mutex
	written  []string
	warnings []string
	// ended is set once the lease's row is known to be gone.
	ended, closed bool
}

// New records a lease and its holds, under the space's lock. Start it after the commit.
func (m *Manager) New(ctx context.Context, req Request) (*Lease, error) {
	l := &Lease{ID: naming.NewID(), Space: req.Space, runID: req.RunID, manager: m, meta: m.meta}
	return l, m.insert(ctx, l.ID, req)
}

func (m *Manager) insert(ctx context.Context, id string, req Request) error {
	db, session := m.meta.DB, m.meta.Warehouse.Info().Session
	_, err := db.Exec(ctx, "INSERT INTO vintage_leases (id, space, session, run_id, run_lock, expires_at) VALUES (?, ?, ?, ?, ?, ? + ?)",
		id, req.Space, session, req.RunID, req.RunLock, db.Now(), m.meta.Config.LeaseTime.Microseconds())
	if err != nil {
		return err
	}
	var holds []holdRow
	for _, v := range req.Holds {
		if hold := (holdRow{LeaseID: id, TableID: v.TableID, Version: v.Number}); !slices.Contains(holds, hold) {
			holds = append(holds, hold)
		}
	}
	return db.Insert(ctx, &holds)
}

// Hold adds a version to those that a lease from [Manager.New] holds, or returns [ErrLost]. It needs the space's lock.
func (l *Lease) Hold(ctx context.Context, tableID string, version int) error {
	if err := l.Alive(ctx); err != nil {
		return err
	}
	_, err := l.meta.DB.Exec(ctx, "INSERT INTO vintage_holds (lease_id, table_id, version) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
		l.ID, tableID, version)
	return err
}

// Start begins to renew the lease. The caller must close it.
func (l *Lease) Start(ctx context.Context) {
	l.ctx, l.cancel = context.WithCancelCause(l.meta.DB.Detach(ctx))
	l.manager.mu.Lock()
	l.manager.leases[l.ID] = l
	l.manager.mu.Unlock()
	if !l.inMemory() {
		l.renewer.Go(l.renew)
	}
}

// Context ends when the lease is lost or closed, or its caller gives up. Work under the lease uses it.
func (l *Lease) Context() context.Context { return l.ctx }

// renew runs at least once a second, which is also how a run shows its progress and learns that
// another process has cancelled it.
func (l *Lease) renew() {
	life := l.meta.Config.LeaseTime
	ticker := time.NewTicker(min(life/3, time.Second))
	defer ticker.Stop()
	for renewed := time.Now(); ; {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		}
		asked := time.Now()
		if err := l.extend(); err == nil {
			renewed = asked
			l.showProgress()
		} else if errors.Is(err, ErrLost) || time.Since(renewed) > life {
			l.cancel(ErrLost)
			return
		}
	}
}

func (l *Lease) extend() error {
	if l.read != nil {
		return l.recordRead(l.ctx)
	}
	db, life := l.meta.DB, l.meta.Config.LeaseTime
	return db.Update(l.ctx, "lease "+l.ID, func(ctx context.Context) error {
		found, err := db.Exec(ctx, "UPDATE vintage_leases SET expires_at = ? + ? WHERE id = ?", db.Now(), life.Microseconds(), l.ID)
		if err == nil && found == 0 {
			return ErrLost
		}
		return err
	})
}

// showProgress has a transaction of its own: holding the lease's row while it waited for the run's
// would deadlock with one that ends the run.
func (l *Lease) showProgress() {
	rows := l.progress.Load()
	if l.runID == "" || rows == 0 {
		return
	}
	// The next renewal tries again.
	_ = l.meta.DB.Update(l.ctx, "lease "+l.ID, func(ctx context.Context) error {
		_, err := l.meta.DB.Exec(ctx, "UPDATE vintage_runs SET row_count = ? WHERE id = ? AND ended_at = 0", rows, l.runID)
		return err
	})
}

// Alive returns [ErrLost] if the lease has ended. It needs the space's lock, which whoever ends a lease
// takes too.
func (l *Lease) Alive(ctx context.Context) error {
	if l.read != nil {
		return context.Cause(l.ctx)
	}
	found, err := store.Find[row](ctx, l.meta.DB, "id = ?", l.ID)
	if err == nil && found == nil {
		return ErrLost
	}
	return err
}

// Finish gives up the lease in the transaction that commits its work. It returns [ErrLost] if the lease
// has ended already, and the work must then not commit. It needs the space's lock.
func (l *Lease) Finish(ctx context.Context) error {
	if err := l.Alive(ctx); err != nil {
		return err
	}
	l.meta.DB.AfterCommit(ctx, func(context.Context) { l.ended = true })
	return l.manager.delete(ctx, l.ID)
}

// delete removes a lease, and makes garbage of all that it wrote and nothing claims.
func (m *Manager) delete(ctx context.Context, id string) error {
	if err := m.meta.Pair.Discard(ctx, id); err != nil {
		return err
	}
	return m.deleteHolds(ctx, id)
}

// deleteHolds is all that it takes to end a lease that wrote nothing.
func (m *Manager) deleteHolds(ctx context.Context, id string) error {
	return m.meta.DeleteWhere(ctx, id, "vintage_leases.id", "vintage_holds.lease_id")
}

// Close ends the lease, and drops the tables written under it that were not kept. What it cannot do now,
// recovery does later.
func (l *Lease) Close() {
	l.mu.Lock()
	closed := l.closed
	l.closed = true
	l.mu.Unlock()
	if closed {
		return
	}
	m := l.manager
	l.cancel(errors.New("the read is closed"))
	l.renewer.Wait()
	m.mu.Lock()
	delete(m.leases, l.ID)
	m.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), meta.CleanupTime)
	defer cancel()
	if err := l.cleanUp(ctx); err != nil {
		m.meta.Logger.WarnContext(ctx, "a lease was not cleaned up; recovery will do it", "lease", l.ID, "error", err)
	}
}

func (l *Lease) cleanUp(ctx context.Context) (err error) {
	if l.read != nil {
		return l.endRead(ctx)
	}
	l.mu.Lock()
	ended, written := l.ended, l.written
	l.mu.Unlock()
	if !ended {
		err = l.meta.Lock(ctx, l.Space, func(ctx context.Context) error { return l.end(ctx, len(written) > 0) })
	}
	if err == nil {
		_, err = l.meta.DropGarbage(ctx, written)
	}
	return err
}

func (l *Lease) end(ctx context.Context, wrote bool) error {
	if !wrote && l.runID == "" {
		return l.manager.deleteHolds(ctx, l.ID)
	}
	if err := l.manager.End(ctx, l.ID, catalogtype.Failed, ErrInterrupted); err != nil {
		return err
	}
	// Another process may have ended the lease so long ago that it is no longer listed.
	return l.meta.Pair.Discard(ctx, l.ID)
}
