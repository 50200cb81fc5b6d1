package store

import (
	"context"
	"database/sql"
	"errors"
	"hash/fnv"
	"slices"

	"github.com/uptrace/bun"
)

type transaction struct {
	tx       bun.Tx
	readOnly bool
	locks    []string
	last     []lastStep
	after    []func(context.Context)
}

type lastStep struct {
	name string
	do   func(context.Context) error
	// items are what [DB.Gather] has been given.
	items *[]string
}

var readCommitted = &sql.TxOptions{Isolation: sql.LevelReadCommitted}

type transactionKey struct{ db *bun.DB }

func (d *DB) transaction(ctx context.Context) *transaction {
	t, _ := ctx.Value(transactionKey{d.bun}).(*transaction)
	return t
}

// InTransaction tells whether ctx carries one.
func (d *DB) InTransaction(ctx context.Context) bool { return d.transaction(ctx) != nil }

// Detach returns a context that is outside any transaction.
func (d *DB) Detach(ctx context.Context) context.Context {
	return context.WithValue(ctx, transactionKey{d.bun}, (*transaction)(nil))
}

// Update runs fn in a transaction that excludes, in every process, all others with the same lock.
// Inside another Update it joins that one, and an error must then be passed on to undo its writes.
func (d *DB) Update(ctx context.Context, lock string, fn func(context.Context) error) error {
	if t := d.transaction(ctx); t != nil {
		if t.readOnly {
			return errors.New("the catalog database cannot be changed inside a read-only transaction")
		}
		if err := d.lock(ctx, t, lock); err != nil {
			return err
		}
		return fn(ctx)
	}
	after, err := d.update(ctx, lock, fn)
	for _, effect := range after {
		effect(context.WithoutCancel(ctx))
	}
	return err
}

// View runs fn in a read-only transaction, which sees the database as it was at one instant. It takes no lock and
// waits for no writer. Inside another transaction it joins that one.
func (d *DB) View(ctx context.Context, fn func(context.Context) error) error {
	if d.transaction(ctx) != nil {
		return fn(ctx)
	}
	options := &sql.TxOptions{ReadOnly: true}
	if d.postgres {
		options.Isolation = sql.LevelRepeatableRead
	}
	t, end, err := d.begin(ctx, options)
	if err != nil {
		return err
	}
	defer end()
	t.readOnly = true
	return fn(context.WithValue(ctx, transactionKey{d.bun}, t))
}

// begin starts a transaction. The function that it returns undoes what has not been committed, and frees the connection.
func (d *DB) begin(ctx context.Context, options *sql.TxOptions) (_ *transaction, end func(), _ error) {
	conn, err := d.bun.Conn(ctx)
	if err != nil {
		return nil, nil, classify(ctx, err)
	}
	// Were ctx to end the transaction, the pool would discard the connection, and with it an
	// in-memory database.
	tx, err := conn.BeginTx(context.WithoutCancel(ctx), options)
	if err != nil {
		_ = conn.Close() // The first error is the one to report.
		return nil, nil, classify(ctx, err)
	}
	return &transaction{tx: tx}, func() { _, _ = tx.Rollback(), conn.Close() }, nil
}

func (d *DB) update(ctx context.Context, lock string, fn func(context.Context) error) ([]func(context.Context), error) {
	options := readCommitted
	if !d.postgres {
		options = nil
		select {
		case d.writer <- struct{}{}:
			defer func() { <-d.writer }()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	t, end, err := d.begin(ctx, options)
	if err != nil {
		return nil, err
	}
	defer end()
	ctx = context.WithValue(ctx, transactionKey{d.bun}, t)
	if err := d.lock(ctx, t, lock); err != nil {
		return nil, err
	}
	if err := d.checkGuard(ctx); err != nil {
		return nil, err
	}
	if err := fn(ctx); err != nil {
		return nil, err
	}
	for ; len(t.last) > 0; t.last = t.last[1:] {
		if err := t.last[0].do(ctx); err != nil {
			return nil, err
		}
	}
	if err := t.tx.Commit(); err != nil {
		return nil, classify(ctx, err)
	}
	return t.after, nil
}

// limitIdleTime keeps a process that stalls from holding a lock for ever, unless the session has a limit of
// its own. It is set for the transaction, since a pooler such as PgBouncer refuses it at the session's start.
const limitIdleTime = `CASE current_setting('idle_in_transaction_session_timeout')
	WHEN '0' THEN set_config('idle_in_transaction_session_timeout', '60s', true) END`

func (d *DB) lock(ctx context.Context, t *transaction, lock string) (err error) {
	switch {
	case slices.Contains(t.locks, lock):
		return nil
	case d.postgres:
		hash := fnv.New64a()
		_, _ = hash.Write([]byte("vintage " + lock)) // It cannot fail.
		_, err = d.Exec(ctx, "SELECT pg_advisory_xact_lock(?), "+limitIdleTime, int64(hash.Sum64()))
	case len(t.locks) == 0:
		// A write takes SQLite's one lock. Taking it after a read could fail instead of waiting.
		_, err = d.Exec(ctx, "DELETE FROM vintage_migrations WHERE 0")
	}
	t.locks = append(t.locks, lock)
	return err
}

// statementContext keeps SQLite's short statements from being interrupted, since its driver
// discards an interrupted connection.
func (d *DB) statementContext(ctx context.Context) context.Context {
	if d.postgres || ctx.Err() != nil {
		return ctx
	}
	return context.WithoutCancel(ctx)
}

// BeforeCommit runs step at the end of the transaction in ctx, or now if there is none. Of the steps
// that have one name, only the first runs. An error undoes the transaction.
func (d *DB) BeforeCommit(ctx context.Context, name string, step func(context.Context) error) error {
	t := d.transaction(ctx)
	if t == nil {
		return step(ctx)
	}
	if !slices.ContainsFunc(t.last, func(s lastStep) bool { return s.name == name }) {
		t.last = append(t.last, lastStep{name: name, do: step})
	}
	return nil
}

// Gather is [DB.BeforeCommit] for a step that is given the item of each call with its name. Outside a
// transaction it does nothing.
func (d *DB) Gather(ctx context.Context, name, item string, step func(context.Context, []string) error) {
	t := d.transaction(ctx)
	if t == nil {
		return
	}
	if at := slices.IndexFunc(t.last, func(s lastStep) bool { return s.name == name }); at >= 0 {
		*t.last[at].items = append(*t.last[at].items, item)
		return
	}
	items := []string{item}
	t.last = append(t.last, lastStep{name, func(ctx context.Context) error { return step(ctx, items) }, &items})
}

// AfterCommit runs effect once the transaction in ctx has committed, or now if there is none.
func (d *DB) AfterCommit(ctx context.Context, effect func(context.Context)) {
	if t := d.transaction(ctx); t != nil {
		t.after = append(t.after, effect)
		return
	}
	effect(ctx)
}
