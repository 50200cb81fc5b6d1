package connector

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// session is an open driver, shared by all who use one connection.
type session struct {
	Driver
	name   string
	redact redactor
	log    *slog.Logger
	// settings is the connection's [connectionRow.settings] when the driver was opened.
	settings string
	// users counts those who hold the session. The pool is one of them.
	users    atomic.Int64
	panicked atomic.Bool
}

// release drops one user's hold. The last one closes the driver.
func (s *session) release() error {
	if s.users.Add(-1) > 0 {
		return nil
	}
	return s.redact.error(s.Close())
}

// failure classifies a driver's error and removes the credentials from it. If ctx has ended, it
// returns the cause of that instead.
func (s *session) failure(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case fault.Refused(err):
		return s.redact.error(err)
	}
	return fault.Unavailable("connection %s: %w", s.name, s.redact.error(err))
}

// withTimeout bounds the wait for an answer from the source.
func (s *session) withTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fault.Unavailable("connection %s: no answer within %s", s.name, limit))
}

func (s *session) ping(ctx context.Context) error {
	ctx, cancel := s.withTimeout(ctx, pingTime)
	defer cancel()
	return s.failure(ctx, s.Ping(ctx))
}

// load applies a scan to a driver's rows, which have the given columns, stores the result under the
// lease, and closes the rows. If wrap is not nil, the result passes through it first.
func (s *session) load(
	ctx context.Context, lease *origin.Lease, rows warehouse.Reader, columns []SourceColumn, sc scan,
	wrap func(warehouse.Reader) warehouse.Reader,
) (warehouse.Stored, error) {
	defer rows.Close()
	rows, err := sc.apply(guardedReader{rows, s}, columns)
	if err != nil {
		return warehouse.Stored{}, err
	}
	if wrap != nil {
		rows = wrap(rows)
	}
	stored, err := lease.Load(ctx, rows)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return stored, s.redact.error(err)
}

// call runs fn, which uses the driver, and turns a panic into an error. The pool then replaces
// the session, since the driver may have been left in any state.
func (s *session) call(fn func() error) (err error) {
	returned := false
	defer func() {
		if !returned {
			s.panicked.Store(true)
		}
	}()
	defer fault.Recover(context.Background(), s.log, &err)
	err = fn()
	returned = true
	return err
}

// Close closes the driver.
func (s *session) Close() error { return s.call(s.Driver.Close) }

// guardedReader fails a read whose driver panics, so that the load which is reading it ends in order.
type guardedReader struct {
	warehouse.Reader
	session *session
}

func (r guardedReader) Next(ctx context.Context) (batch warehouse.Batch, err error) {
	err = r.session.call(func() (err error) {
		batch, err = r.Reader.Next(ctx)
		return err
	})
	return batch, err
}

// Unwrap lets the warehouse find a faster way to the same rows.
func (r guardedReader) Unwrap() warehouse.Reader { return r.Reader }
