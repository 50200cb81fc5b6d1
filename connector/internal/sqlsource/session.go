package sqlsource

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"time"
)

// patience bounds the statements that put a session back as it was.
const patience = 10 * time.Second

// Session is one connection of the pool, set up for reading.
type Session struct {
	source *Source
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
	session := &Session{source: s, conn: conn, Decorate: func(ctx context.Context) context.Context { return ctx }}
	if err := s.Dialect.Begin(ctx, session, purpose); err != nil {
		session.release()
		return nil, err
	}
	return session, nil
}

// With lends a session to use.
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
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, statement := range slices.Backward(s.undo) {
		if s.Exec(ctx, statement) != nil {
			s.discard()
			break
		}
	}
	s.undo = nil
	_ = s.conn.Close() // It fails only if the connection is gone already.
}

func (s *Session) discard() { _ = s.conn.Raw(func(any) error { return driver.ErrBadConn }) }

// Borrowed tells whether the session is of the host's pool.
func (s *Session) Borrowed() bool { return s.source.Borrowed }

// Change runs a statement, and another that undoes it when the session closes.
func (s *Session) Change(ctx context.Context, statement, undo string) error {
	s.undo = append(s.undo, undo) // A statement that was cancelled may have run.
	return s.Exec(ctx, statement)
}

// Exec runs a statement that has no result.
func (s *Session) Exec(ctx context.Context, statement string) error {
	_, err := s.conn.ExecContext(s.Decorate(ctx), statement)
	return s.source.classify(ctx, err)
}

// Scan runs a query of one row.
func (s *Session) Scan(ctx context.Context, query string, targets ...any) error {
	return s.source.classify(ctx, s.conn.QueryRowContext(s.Decorate(ctx), query).Scan(targets...))
}

// Each runs a query, and calls visit after scanning each row into targets.
func (s *Session) Each(ctx context.Context, query string, visit func(), targets ...any) error {
	rows, err := s.conn.QueryContext(s.Decorate(ctx), query)
	if err != nil {
		return s.source.classify(ctx, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return s.source.classify(ctx, err)
		}
		visit()
	}
	if err := rows.Err(); err != nil {
		return s.source.classify(ctx, err)
	}
	return s.confirm(ctx)
}

// confirm proves that a result ended because it was whole. To database/sql, a driver that passes on
// its socket's io.EOF has said that there are no more rows.
func (s *Session) confirm(ctx context.Context) error { return s.Scan(ctx, "SELECT 1", new(int)) }

// ColumnTypes runs a query that has no rows.
func (s *Session) ColumnTypes(ctx context.Context, query string) ([]*sql.ColumnType, error) {
	rows, err := s.conn.QueryContext(s.Decorate(ctx), query)
	if err != nil {
		return nil, s.source.classify(ctx, err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err == nil {
		err = rows.Err()
	}
	return types, s.source.classify(ctx, err)
}
