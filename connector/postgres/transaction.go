package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

// beginSQL fixes how SQL is read and how values are written, for the transaction alone.
const beginSQL = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
	SET LOCAL client_encoding = 'UTF8'; SET LOCAL standard_conforming_strings = on;
	SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';
	SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex';`

// transaction is read-only, and sees the database at one time.
type transaction struct {
	conn *sql.Conn
}

func (s *source) begin(ctx context.Context) (*transaction, error) {
	statements := beginSQL + fmt.Sprintf("SET LOCAL row_security = %t;", s.rowSecurity)
	if deadline, ok := ctx.Deadline(); ok {
		// The server then stops by itself, even if this process has died.
		statements += fmt.Sprintf("SET LOCAL statement_timeout = %d", min(max(time.Until(deadline).Milliseconds(), 0)+1000, math.MaxInt32))
	}
	// Each idle connection may have been broken since its last use.
	for tries := s.db.Stats().Idle; ; tries-- {
		conn, err := s.db.Conn(ctx)
		if err != nil {
			return nil, classify(ctx, err)
		}
		t := &transaction{conn}
		err = t.with(ctx, func(conn *pgx.Conn) error { return conn.PgConn().Exec(ctx, statements).Close() })
		if err == nil {
			return t, nil
		}
		_ = t.Close()
		if tries <= 0 || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (t *transaction) with(ctx context.Context, fn func(*pgx.Conn) error) error {
	return classify(ctx, t.conn.Raw(func(raw any) error { return fn(raw.(*stdlib.Conn).Conn()) }))
}

// Close gives the connection back to the pool, or discards it if it cannot be rolled back.
func (t *transaction) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	err := t.conn.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn().PgConn()
		if conn.Exec(ctx, "ROLLBACK").Close() != nil {
			return driver.ErrBadConn
		}
		return nil
	})
	if errors.Is(err, driver.ErrBadConn) {
		return nil
	}
	return t.conn.Close()
}

// ask runs fn in a transaction of its own.
func (s *source) ask(ctx context.Context, fn func(*pgx.Conn) error) error {
	t, err := s.begin(ctx)
	if err != nil {
		return err
	}
	defer t.Close()
	return t.with(ctx, fn)
}

// collect prepares nothing that would outlast the transaction.
func collect[T any](ctx context.Context, conn *pgx.Conn, sql string, args ...any) ([]T, error) {
	rows, err := conn.Query(ctx, sql, append([]any{pgx.QueryExecModeDescribeExec}, args...)...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

func (s *source) Snapshot(ctx context.Context) (connector.Snapshot, error) {
	t, err := s.begin(ctx)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *transaction) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	return t.copyOut(ctx, selectTable(r), r.Columns, sqlsource.Answered(r), nil), nil
}

func (s *source) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	return s.stream(ctx, selectTable(r), r.Columns, sqlsource.Answered(r))
}

// Check implements [connector.Checker]. Preparing a query applies the policies of its tables.
func (s *source) Check(ctx context.Context, r connector.Read) error {
	return s.ask(ctx, func(conn *pgx.Conn) error {
		_, err := conn.PgConn().Prepare(ctx, "", selectTable(r), nil)
		return explainTests(err, r.Tests)
	})
}

// stream reads the rows of a SELECT, in a transaction that ends with the reader.
func (s *source) stream(
	ctx context.Context, sql string, columns []connector.SourceColumn, tests []connector.Test,
) (warehouse.Reader, error) {
	t, err := s.begin(ctx)
	if err != nil {
		return nil, err
	}
	return t.copyOut(ctx, sql, columns, tests, t.Close), nil
}
