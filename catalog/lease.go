package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// cleanupTime bounds work that must go on after the caller has given up.
const cleanupTime = 30 * time.Second

var errLeaseLost = fault.Unavailable("this work lost its lease, because it was cancelled or went too long without reaching the catalog: try again")

type leaseRow struct {
	bun.BaseModel `bun:"vintage_leases"`
	ID            string `bun:",pk"`
	Space         string
	Session       string
	RunID         string
	ExpiresAt     store.Instant
}

type holdRow struct {
	bun.BaseModel `bun:"vintage_holds"`
	LeaseID       string `bun:",pk"`
	TableID       string `bun:",pk"`
	Version       int    `bun:",pk"`
}

// Lease is one read's or run's claim: it holds the versions being read, and owns the warehouse
// tables being written. It renews itself until it is closed. If its process dies it expires, and
// recovery drops those tables.
type Lease struct {
	// Sources are the tables that were asked for, in that order.
	Sources []*Source

	c         *Catalog
	id, space string
	runID     string
	// ctx ends when the lease is lost or closed, or its caller gives up.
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

// newLease records a lease and its holds, under the space's lock. Start it after the commit.
func (c *Catalog) newLease(ctx context.Context, space, runID string, sources []*Source) (*Lease, error) {
	l := &Lease{c: c, id: naming.NewID(), space: space, runID: runID}
	_, err := c.db.Exec(ctx, "INSERT INTO vintage_leases (id, space, session, run_id, expires_at) VALUES (?, ?, ?, ?, ? + ?)",
		l.id, space, c.wh.Info().Session, runID, c.db.Now(), c.cfg.LeaseTime.Microseconds())
	if err != nil {
		return nil, err
	}
	var holds []holdRow
	for _, s := range sources {
		if s.version == nil {
			continue
		}
		if hold := (holdRow{LeaseID: l.id, TableID: s.row.ID, Version: s.version.Number}); !slices.Contains(holds, hold) {
			holds = append(holds, hold)
		}
	}
	return l, c.db.Insert(ctx, &holds)
}

func (l *Lease) start(ctx context.Context) {
	l.ctx, l.cancel = context.WithCancelCause(l.c.db.Detach(ctx))
	l.c.mu.Lock()
	l.c.leases[l.id] = l
	l.c.mu.Unlock()
	l.renewer.Go(l.renew)
}

// Context ends when the lease does. Work under the lease uses it, so that it stops when the lease
// is lost.
func (l *Lease) Context() context.Context { return l.ctx }

// renew runs at least once a second, which is also how a run shows its progress and learns that
// another process has cancelled it.
func (l *Lease) renew() {
	c := l.c
	ticker := time.NewTicker(min(c.cfg.LeaseTime/3, time.Second))
	defer ticker.Stop()
	for renewed := time.Now(); ; {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		}
		asked, found := time.Now(), int64(0)
		err := c.db.Update(l.ctx, "lease "+l.id, func(ctx context.Context) (err error) {
			found, err = c.db.Exec(ctx, "UPDATE vintage_leases SET expires_at = ? + ? WHERE id = ?", c.db.Now(), c.cfg.LeaseTime.Microseconds(), l.id)
			return err
		})
		if err == nil && found > 0 {
			renewed = asked
			l.showProgress()
		} else if err == nil || time.Since(renewed) > c.cfg.LeaseTime {
			l.cancel(errLeaseLost)
			return
		}
	}
}

// showProgress has a transaction of its own: holding the lease's row while it waited for the run's
// would deadlock with one that ends the run.
func (l *Lease) showProgress() {
	rows := l.progress.Load()
	if l.runID == "" || rows == 0 {
		return
	}
	// The next renewal tries again.
	_ = l.c.db.Update(l.ctx, "lease "+l.id, func(ctx context.Context) error {
		_, err := l.c.db.Exec(ctx, "UPDATE vintage_runs SET row_count = ? WHERE id = ? AND ended_at = 0", rows, l.runID)
		return err
	})
}

// alive is checked under the space's lock, which whoever ends a lease takes too.
func (l *Lease) alive(ctx context.Context) error {
	row, err := store.Find[leaseRow](ctx, l.c.db, "id = ?", l.id)
	if err == nil && row == nil {
		return errLeaseLost
	}
	return err
}

func (c *Catalog) deleteLease(ctx context.Context, id string) error {
	if _, err := c.db.Exec(ctx, "DELETE FROM vintage_leases WHERE id = ?", id); err != nil {
		return err
	}
	_, err := c.db.Exec(ctx, "DELETE FROM vintage_holds WHERE lease_id = ?", id)
	return err
}

// Close ends the lease, and drops the tables written under it that were not kept. What it cannot
// do now, recovery does later.
func (l *Lease) Close() {
	l.mu.Lock()
	closed, ended, written := l.closed, l.ended, l.written
	l.closed = true
	l.mu.Unlock()
	if closed {
		return
	}
	c := l.c
	l.cancel(errors.New("the read is closed"))
	l.renewer.Wait()
	c.mu.Lock()
	delete(c.leases, l.id)
	c.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), cleanupTime)
	defer cancel()
	var err error
	if !ended {
		err = c.lock(ctx, l.space, func(ctx context.Context) error { return c.endLease(ctx, l.id, Failed, errInterrupted) })
	}
	if err == nil && len(written) > 0 {
		_, err = c.dropUnclaimed(ctx, written)
	}
	if err != nil {
		c.cfg.Logger.WarnContext(ctx, "a lease was not cleaned up; recovery will do it", "lease", l.id, "error", err)
	}
}

// Warn adds a line to the warnings of the run or preview that has the lease. A plain read has none.
func (l *Lease) Warn(format string, args ...any) {
	const most = 100
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.warnings) < most {
		l.warnings = append(l.warnings, naming.Storable(fmt.Sprintf(format, args...)))
	}
}

// NewName returns a name for a table that the lease owns, never used before.
func (l *Lease) NewName() warehouse.Name {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := l.c.storagePrefix() + l.id + "_" + strconv.Itoa(len(l.written))
	l.written = append(l.written, name)
	return storageName(name)
}

// Load writes rows to a new table that the lease owns. The reader stays open.
func (l *Lease) Load(ctx context.Context, rows warehouse.Reader) (warehouse.Stored, error) {
	return l.c.wh.Load(ctx, l.NewName(), countingReader{rows, &l.progress})
}

// Build writes the rows of q to a new table that the lease owns.
func (l *Lease) Build(ctx context.Context, q warehouse.Query) (warehouse.Stored, error) {
	return l.c.wh.Build(ctx, l.NewName(), q)
}

type countingReader struct {
	warehouse.Reader
	count *atomic.Int64
}

// Unwrap lets the warehouse find a faster way to the same rows.
func (r countingReader) Unwrap() warehouse.Reader { return r.Reader }

func (r countingReader) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	r.count.Add(int64(len(batch)))
	return batch, err
}

// Keep makes tables written under the lease outlast it, until [Extension.Discard] is called with
// the same owner, or the space is deleted. It joins the caller's transaction.
func (l *Lease) Keep(ctx context.Context, owner string, tables ...warehouse.Name) error {
	return l.c.lock(ctx, l.space, func(ctx context.Context) error {
		if err := l.alive(ctx); err != nil {
			return err
		}
		rows := make([]segmentRow, len(tables))
		for i, name := range tables {
			rows[i] = segmentRow{Name: name.Table, Owner: owner, Space: l.space}
		}
		return l.c.db.Insert(ctx, &rows)
	})
}

// Query runs q, and hands the lease over to the reader: closing one closes the other. If q fails
// to start, the lease is closed.
func (l *Lease) Query(q warehouse.Query) (warehouse.Reader, error) {
	rows, err := l.c.wh.Query(l.ctx, q)
	if err != nil {
		l.Close()
		return nil, err
	}
	return &leasedReader{rows, l}, nil
}

type leasedReader struct {
	warehouse.Reader
	lease *Lease
}

func (r *leasedReader) Next(ctx context.Context) (warehouse.Batch, error) {
	if r.lease.ctx.Err() != nil {
		return nil, context.Cause(r.lease.ctx)
	}
	// The engine's query lives on the lease's context, so that is what must end to interrupt it.
	defer context.AfterFunc(ctx, func() { r.lease.cancel(context.Cause(ctx)) })()
	return r.Reader.Next(ctx)
}

func (r *leasedReader) Close() error {
	defer r.lease.Close()
	return r.Reader.Close()
}
