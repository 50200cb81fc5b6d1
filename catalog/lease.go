package catalog

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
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

// lease is the catalog's side of a [contract.Lease], whose methods are documented there.
type lease struct {
	// sources are the tables that were asked for, in that order.
	sources []*source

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
func (c *Catalog) newLease(ctx context.Context, space, runID string, sources []*source) (*lease, error) {
	l := &lease{c: c, id: naming.NewID(), space: space, runID: runID}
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

func (l *lease) start(ctx context.Context) {
	l.ctx, l.cancel = context.WithCancelCause(l.c.db.Detach(ctx))
	l.c.mu.Lock()
	l.c.leases[l.id] = l
	l.c.mu.Unlock()
	l.renewer.Go(l.renew)
}

func (l *lease) forModule() *moduleLease {
	return &moduleLease{Sources: moduleSources(l.sources), Work: l}
}

func (l *lease) Context() context.Context { return l.ctx }

// renew runs at least once a second, which is also how a run shows its progress and learns that
// another process has cancelled it.
func (l *lease) renew() {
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
func (l *lease) showProgress() {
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
func (l *lease) alive(ctx context.Context) error {
	row, err := store.Find[leaseRow](ctx, l.c.db, "id = ?", l.id)
	if err == nil && row == nil {
		return errLeaseLost
	}
	return err
}

// deleteLease makes garbage of all that the lease wrote and no segment claims.
func (c *Catalog) deleteLease(ctx context.Context, id string) error {
	if err := c.pair.Discard(ctx, id); err != nil {
		return err
	}
	return c.deleteHolds(ctx, id)
}

// deleteHolds is all that it takes to end a lease that wrote nothing.
func (c *Catalog) deleteHolds(ctx context.Context, id string) error {
	if _, err := c.db.Exec(ctx, "DELETE FROM vintage_leases WHERE id = ?", id); err != nil {
		return err
	}
	_, err := c.db.Exec(ctx, "DELETE FROM vintage_holds WHERE lease_id = ?", id)
	return err
}

func (l *lease) Close() {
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
		err = c.lock(ctx, l.space, func(ctx context.Context) error { return l.end(ctx, len(written) > 0) })
	}
	if err == nil && len(written) > 0 {
		_, err = c.dropGarbage(ctx, written)
	}
	if err != nil {
		c.cfg.Logger.WarnContext(ctx, "a lease was not cleaned up; recovery will do it", "lease", l.id, "error", err)
	}
}

func (l *lease) end(ctx context.Context, wrote bool) error {
	if !wrote && l.runID == "" {
		return l.c.deleteHolds(ctx, l.id)
	}
	if err := l.c.endLease(ctx, l.id, Failed, errInterrupted); err != nil {
		return err
	}
	// Another process may have ended the lease so long ago that it is no longer listed.
	return l.c.pair.Discard(ctx, l.id)
}
