package duckdb

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"

	engine "github.com/duckdb/duckdb-go/v2"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	// rowGroupRows is DuckDB's unit of storage. One that is committed whole goes straight to the
	// file, where a part of one goes to the log and is compressed again later.
	rowGroupRows = 122_880
	// overlapBytes bounds, by [warehouse.Row.Size], the rows that are gathered while others are committed.
	overlapBytes = 64 << 20
)

// Append commits a row group at a time, in order. One appender is filled in the caller's goroutine
// while another commits the group before, which takes about as long.
func (d *driver) Append(ctx context.Context, name warehouse.Name, rows warehouse.Reader) error {
	var appenders [2]appender
	var committing errgroup.Group
	defer func() {
		_ = committing.Wait() // An earlier failure is being returned.
		appenders[0].close()
		appenders[1].close()
	}()
	count, size := 0, 0
	for row, err := range warehouse.All(ctx, unclosed{rows}) {
		a := &appenders[count/rowGroupRows%2]
		if err == nil {
			err = a.add(ctx, d.db, name, row)
		}
		if err != nil {
			return err
		}
		count, size = count+1, size+row.Size()
		full := count%rowGroupRows == 0
		if full || size > overlapBytes {
			size = 0
			if err := committing.Wait(); err != nil {
				return err
			}
		}
		if full {
			committing.Go(func() error { return fault.Catch(func() error { return a.commit(ctx) }) })
		}
	}
	if err := committing.Wait(); err != nil {
		return err
	}
	return appenders[count/rowGroupRows%2].commit(ctx)
}

// unclosed is a reader that its owner closes.
type unclosed struct{ warehouse.Reader }

func (unclosed) Close() error { return nil }

// appender gathers rows for one table, on a connection of its own. It opens with its first row.
type appender struct {
	conn  *sql.Conn
	rows  *engine.Appender
	cells []sqldriver.Value
}

func (a *appender) add(ctx context.Context, db *sql.DB, name warehouse.Name, row warehouse.Row) (err error) {
	if a.conn == nil {
		if a.conn, err = db.Conn(ctx); err == nil {
			err = a.conn.Raw(func(raw any) (err error) {
				a.rows, err = engine.NewAppender(raw.(*engine.Conn), database, name.Schema, name.Table)
				return err
			})
		}
		if err != nil {
			return classify(ctx, err)
		}
	}
	a.cells = a.cells[:0]
	for i := range row {
		a.cells = append(a.cells, cell(&row[i]))
	}
	return classifyAppend(ctx, a.rows.AppendRow(a.cells...))
}

func (a *appender) commit(ctx context.Context) error {
	if a.rows == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return classifyAppend(ctx, a.rows.FlushWithCancel(ctx))
}

// close discards the rows that were not committed. Nothing is left that could fail to be stored.
func (a *appender) close() {
	if a.rows != nil {
		_ = a.rows.Clear()
		_ = a.rows.Close()
	}
	if a.conn != nil {
		_ = a.conn.Close()
	}
}

// cell is v as the appender takes it. The appender converts nothing, so v must have its column's
// type, and a decimal is given as its digits without the point.
func cell(v *warehouse.Value) sqldriver.Value {
	switch v.Type().Kind {
	case warehouse.Boolean:
		return v.Bool()
	case warehouse.Integer:
		return v.Int()
	case warehouse.Decimal:
		if hi, lo := v.Unscaled(); hi == int64(lo)>>63 {
			return int64(lo)
		}
		return v.Decimal().Coefficient()
	case warehouse.Float:
		return v.Float()
	case warehouse.String:
		return v.String()
	case warehouse.Bytes:
		return v.Bytes()
	case warehouse.Date, warehouse.Timestamp:
		return v.Time()
	}
	return nil
}
