package sqlsource

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"time"
)

// restoreTimeout bounds the statements that put a session back as it was.
const restoreTimeout = 10 * time.Second

// Session is one connection of the pool, set up for reading.
type Session struct {
	Source *Source
	conn   *sql.Conn
	undo   []string
	// Decorate, if Begin sets it, adds to each statement's context.
	Decorate func(context.Context) context.Context
}

// Begin returns a session, which the caller closes.
func (s *Source) Begin(ctx context.Context, purpose Purpose) (*Session, error) {
	conn, err := s.DB.Conn(ctx)
	if err != nil {
		return nil, s.classify(ctx, err)
	}
	session := &Session{Source: s, conn: conn, Decorate: func(ctx context.Context) context.Context { return ctx }}
	if err := s.Dialect.Begin(ctx, session, purpose); err != nil {
		session.release()
		return nil, err
	}
	return session, nil
}

// With calls use with a session, and then releases it.
func (s *Source) With(ctx context.Context, use func(*Session) error) error {
	session, err := s.Begin(ctx, OneRead)
	if err != nil {
		return err
	}
	defer session.release()
	return use(session)
}

// Close implements [connector.Snapshot].
func (s *Session) Close() error {
	s.release()
	return nil
}

// release gives the connection back as it was, or else drops it from the pool.
func (s *Session) release() {
	ctx, cancel := context.WithTimeout(context.Background(), restoreTimeout)
	defer cancel()
	for _, statement := range slices.Backward(s.undo) {
		if err := s.Exec(ctx, statement); err != nil {
			_ = s.conn.Raw(func(any) error { return driver.ErrBadConn }) // This drops it from the pool.
			break
		}
	}
	s.undo = nil
	_ = s.conn.Close() // It fails only if the connection is gone already.
}

// Change runs a statement, and another that undoes it when the session closes.
func (s *Session) Change(ctx context.Context, statement, undo string) error {
	s.undo = append(s.undo, undo) // A statement that was cancelled may have run.
	return s.Exec(ctx, statement)
}

// Exec runs a statement that has no result.
func (s *Session) Exec(ctx context.Context, statement string) error {
	_, err := s.conn.ExecContext(s.Decorate(ctx), statement)
	return s.Source.classify(ctx, err)
}

// Scan runs a query of one row.
func (s *Session) Scan(ctx context.Context, query string, targets ...any) error {
	return s.Source.classify(ctx, s.conn.QueryRowContext(s.Decorate(ctx), query).Scan(targets...))
}

// Each runs a query, and calls visit after scanning each row into targets.
func (s *Session) Each(ctx context.Context, query string, visit func(), targets ...any) error {
	rows, err := s.conn.QueryContext(s.Decorate(ctx), query)
	if err != nil {
		return s.Source.classify(ctx, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return s.Source.classify(ctx, err)
		}
		visit()
	}
	if err := rows.Err(); err != nil {
		return s.Source.classify(ctx, err)
	}
	return s.confirm(ctx)
}

// confirm checks that a result was complete, by checking that the connection is still alive.
// database/sql takes an io.EOF from a driver's socket for the end of the rows.
func (s *Session) confirm(ctx context.Context) error { return s.Scan(ctx, "SELECT 1", new(int)) }

// ColumnTypes runs a query that has no rows.
func (s *Session) ColumnTypes(ctx context.Context, query string) ([]*sql.ColumnType, error) {
	rows, err := s.conn.QueryContext(s.Decorate(ctx), query)
	if err != nil {
		return nil, s.Source.classify(ctx, err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err == nil {
		err = rows.Err()
	}
	return types, s.Source.classify(ctx, err)
}
