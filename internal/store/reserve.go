package store

import (
	"context"
	"sync"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
)

// Reservation keeps an empty database for one restore. On PostgreSQL it is a transaction with a lock, which works through
// a pooler and ends with its process. That same transaction fills the database, so whoever has lost the lock cannot.
type Reservation struct {
	// Name is the same for any two reservations that exclude each other. It is empty on SQLite, where none do.
	Name string

	db           *DB
	t            *transaction
	end, stopUse func()
}

// Reserve refuses a database that has a store or is reserved. It calls lost if the reservation ends before its time.
func (d *DB) Reserve(ctx context.Context, lost func(error)) (_ *Reservation, err error) {
	r := &Reservation{db: d, end: func() {}, stopUse: func() {}}
	if !d.postgres {
		return r, d.CheckEmpty(ctx)
	}
	if r.t, r.end, err = d.begin(ctx, readCommitted); err != nil {
		return nil, err
	}
	ctx = context.WithValue(ctx, transactionKey{d.bun}, r.t)
	if err := r.lock(ctx); err != nil {
		r.end()
		return nil, err
	}
	// The server ends an idle transaction, which frees the lock of a machine that has vanished.
	r.stopUse = EverySecond(func() {
		if _, err := d.Exec(ctx, "SELECT 1"); err != nil {
			lost(err)
		}
	})
	return r, nil
}

func (r *Reservation) lock(ctx context.Context) error {
	found, err := Query[struct {
		Locked     bool
		Name, Idle string
	}](ctx, r.db, `SELECT pg_try_advisory_xact_lock(hashtextextended(concat('vintage restore ', current_schema()), 0)) AS locked,
		concat_ws('/', extract(epoch FROM pg_postmaster_start_time()), current_database(), current_schema()) AS name,
		set_config('idle_in_transaction_session_timeout', '60s', true) AS idle`)
	if err != nil {
		return err
	}
	if r.Name = found[0].Name; !found[0].Locked {
		return fault.Conflict("another restore into this catalog database is running: wait for it to end")
	}
	if _, err := r.db.Exec(ctx, "SELECT set_config(name, '0', true) FROM pg_settings WHERE name = 'transaction_timeout'"); err != nil {
		return err
	}
	return r.db.CheckEmpty(ctx)
}

// Fill is [DB.Fill], but leaves the commit to [Reservation.Commit].
func (r *Reservation) Fill(ctx context.Context, m *Migrations, from Dump) (left []string, _ error) {
	r.stopUse()
	if r.t == nil {
		t, end, err := r.db.begin(ctx, nil)
		if err != nil {
			return nil, err
		}
		r.t, r.end = t, end
	}
	return r.db.fill(ctx, r.t, m, from)
}

// Commit keeps what was filled, and ends the reservation.
func (r *Reservation) Commit(ctx context.Context) error {
	defer r.Release()
	return classify(ctx, r.t.tx.Commit())
}

// Release ends the reservation, if it has not ended.
func (r *Reservation) Release() {
	r.stopUse()
	r.end()
}

// EverySecond calls renew until it is stopped. Stopping waits for a call in progress, and can be repeated.
func EverySecond(renew func()) (stop func()) {
	stopped := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(time.Second):
				renew()
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		renewing.Wait()
	})
}
