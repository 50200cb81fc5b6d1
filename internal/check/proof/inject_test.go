package proof

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

// failure is a way for a call to fail.
type failure string

const (
	before failure = "before it takes effect"
	after  failure = "after it takes effect"
	// lasting also fails each later call to the same store.
	lasting failure = "after it takes effect, and for good"
)

// injector counts the calls to both stores, and fails one.
type injector struct {
	mu    sync.Mutex
	calls []string
	// nth counts from 1. Zero fails none.
	nth  int
	how  failure
	down string
}

// during fails the nth call that do makes, and returns the calls.
func (in *injector) during(nth int, how failure, do func() error) ([]string, error) {
	set := func(nth int) (calls []string) {
		in.mu.Lock()
		defer in.mu.Unlock()
		calls, in.calls, in.nth, in.how, in.down = in.calls, nil, nth, how, ""
		return calls
	}
	set(nth)
	err := do()
	return set(0), err
}

// call makes one call to a store, unless that is to fail. Its error is that of a lost connection.
func (in *injector) call(store, what string, do func() error) error {
	in.mu.Lock()
	in.calls = append(in.calls, store+": "+what)
	chosen := len(in.calls) == in.nth
	refused := chosen && in.how == before || in.down == store
	if chosen && in.how == lasting {
		in.down = store
	}
	in.mu.Unlock()
	if !refused {
		if err := do(); !chosen {
			return err
		}
	}
	if store == "catalog" {
		return io.ErrUnexpectedEOF
	}
	return fault.Unavailable("the warehouse is not answering")
}

// wrap puts the injector in front of both stores.
func (in *injector) wrap(t *testing.T, cfg catalog.Config) catalog.Config {
	db := bun.NewDB(sql.OpenDB(faultyConnector{in, cfg.DB.DB}), cfg.DB.Dialect())
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	cfg.DB, cfg.Warehouse = db, warehouse.New(faultyDriver{cfg.Warehouse.Driver(), in})
	return cfg
}

// faultyConnector borrows the connections of a real pool.
type faultyConnector struct {
	*injector
	pool *sql.DB
}

type realConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
}

func (c faultyConnector) Driver() driver.Driver { return c.pool.Driver() }

func (c faultyConnector) Connect(ctx context.Context) (driver.Conn, error) {
	held, err := c.pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	conn := faultyConn{injector: c.injector, held: held}
	err = held.Raw(func(raw any) error {
		conn.realConn = raw.(realConn) // It is ours alone until held is closed.
		return nil
	})
	return conn, err
}

type faultyConn struct {
	realConn
	*injector
	held *sql.Conn
}

func (c faultyConn) Close() error { return c.held.Close() }

func brief(query string) string {
	words := strings.Fields(query)
	return strings.Join(words[:min(len(words), 4)], " ")
}

func (in *injector) exec(query string, do func() (driver.Result, error)) (driver.Result, error) {
	return through(in, "catalog", brief(query), do)
}

func (in *injector) query(query string, do func() (driver.Rows, error)) (driver.Rows, error) {
	closeRows := func() error { return nil }
	rows, err := through(in, "catalog", brief(query), func() (driver.Rows, error) {
		rows, err := do()
		if err == nil {
			closeRows = rows.Close
		}
		return rows, err
	})
	if err != nil {
		return nil, errors.Join(err, closeRows())
	}
	return rows, nil
}

func (c faultyConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return c.exec(query, func() (driver.Result, error) { return c.realConn.ExecContext(ctx, query, args) })
}

func (c faultyConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return c.query(query, func() (driver.Rows, error) { return c.realConn.QueryContext(ctx, query, args) })
}

func (c faultyConn) Prepare(query string) (driver.Stmt, error) {
	prepared, err := c.realConn.Prepare(query)
	return faultyStmt{prepared, c.injector, query}, err
}

type faultyStmt struct {
	driver.Stmt
	*injector
	text string
}

func (s faultyStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.exec(s.text, func() (driver.Result, error) { return s.Stmt.(driver.StmtExecContext).ExecContext(ctx, args) })
}

func (s faultyStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.query(s.text, func() (driver.Rows, error) { return s.Stmt.(driver.StmtQueryContext).QueryContext(ctx, args) })
}

func (c faultyConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	tx, err := c.realConn.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := c.call("catalog", "BEGIN", func() error { return nil }); err != nil {
		return nil, errors.Join(err, tx.Rollback())
	}
	return faultyTx{tx, c.injector}, nil
}

// faultyTx always rolls back, as a server does when it loses a client.
type faultyTx struct {
	driver.Tx
	*injector
}

func (tx faultyTx) Commit() error {
	sent := false
	err := tx.call("catalog", "COMMIT", func() error {
		sent = true
		return tx.Tx.Commit()
	})
	if !sent {
		return errors.Join(err, tx.Rollback())
	}
	return err
}

type faultyDriver struct {
	warehouse.Driver
	in *injector
}

func through[T any](in *injector, store, what string, do func() (T, error)) (value T, err error) {
	err = in.call(store, what, func() error {
		value, err = do()
		return err
	})
	if err != nil {
		var none T
		return none, err
	}
	return value, nil
}

func (d faultyDriver) Ping(ctx context.Context) error {
	return d.in.call("warehouse", "Ping", func() error { return d.Driver.Ping(ctx) })
}

func (d faultyDriver) Inspect(ctx context.Context, s warehouse.Statement) (warehouse.Inspection, error) {
	return through(d.in, "warehouse", "Inspect", func() (warehouse.Inspection, error) { return d.Driver.Inspect(ctx, s) })
}

func (d faultyDriver) Describe(ctx context.Context, s warehouse.Statement) (warehouse.Schema, error) {
	return through(d.in, "warehouse", "Describe", func() (warehouse.Schema, error) { return d.Driver.Describe(ctx, s) })
}

func (d faultyDriver) Query(ctx context.Context, s warehouse.Statement) (warehouse.Reader, error) {
	rows, err := through(d.in, "warehouse", "Query", func() ([]warehouse.Row, error) {
		reader, err := d.Driver.Query(ctx, s)
		if err != nil {
			return nil, err
		}
		return warehouse.ReadAll(ctx, reader)
	})
	if err != nil {
		return nil, err
	}
	// Each row is a call too, so that a result can break off in the middle.
	return warehouse.NewReader(s.Schema, func() (warehouse.Row, error) {
		return through(d.in, "warehouse", "Next", func() (row warehouse.Row, _ error) {
			if len(rows) == 0 {
				return nil, io.EOF
			}
			row, rows = rows[0], rows[1:]
			return row, nil
		})
	}, nil), nil
}

func (d faultyDriver) Build(ctx context.Context, name warehouse.Name, s warehouse.Statement) (int64, error) {
	return through(d.in, "warehouse", "Build", func() (int64, error) { return d.Driver.Build(ctx, name, s) })
}

func (d faultyDriver) Create(ctx context.Context, name warehouse.Name, schema warehouse.Schema) error {
	return d.in.call("warehouse", "Create", func() error { return d.Driver.Create(ctx, name, schema) })
}

func (d faultyDriver) Append(ctx context.Context, name warehouse.Name, rows warehouse.Reader) error {
	return d.in.call("warehouse", "Append", func() error { return d.Driver.Append(ctx, name, rows) })
}

func (d faultyDriver) AppendCSV(ctx context.Context, name warehouse.Name, schema warehouse.Schema, file bulk.CSV) error {
	loader, ok := d.Driver.(interface {
		AppendCSV(context.Context, warehouse.Name, warehouse.Schema, bulk.CSV) error
	})
	if !ok {
		return errors.ErrUnsupported
	}
	return d.in.call("warehouse", "AppendCSV", func() error { return loader.AppendCSV(ctx, name, schema, file) })
}

func (d faultyDriver) Point(ctx context.Context, name warehouse.Name, s warehouse.Statement, mark string) error {
	return d.in.call("warehouse", "Point", func() error { return d.Driver.Point(ctx, name, s, mark) })
}

func (d faultyDriver) List(ctx context.Context, match warehouse.Name) ([]warehouse.Object, error) {
	return through(d.in, "warehouse", "List", func() ([]warehouse.Object, error) { return d.Driver.List(ctx, match) })
}

func (d faultyDriver) Drop(ctx context.Context, object warehouse.Object) error {
	return d.in.call("warehouse", "Drop", func() error { return d.Driver.Drop(ctx, object) })
}
