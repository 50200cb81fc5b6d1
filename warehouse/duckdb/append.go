package duckdb

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"io"

	engine "github.com/duckdb/duckdb-go/v2"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	// rowGroupRows is DuckDB's unit of storage. One that is committed whole goes straight to the
	// file, where a part of one goes to the log and is compressed again later.
	rowGroupRows = 122_880
	// queuedBatches bounds the rows that wait while the engine stores others.
	queuedBatches = 8
)

// Append reads the rows in the caller's goroutine, while another has the engine store them.
func (d *driver) Append(ctx context.Context, name warehouse.Name, rows warehouse.Reader) error {
	conn, err := d.db.Conn(ctx)
	if err != nil {
		return classify(ctx, err)
	}
	defer conn.Close()
	// The first failure of either goroutine becomes the cause of ctx, and stops the other.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	queue, stored := make(chan warehouse.Batch, queuedBatches), make(chan error)
	go func() {
		err := conn.Raw(func(raw any) error {
			return fault.Catch(func() error { return store(ctx, raw.(*engine.Conn), name, queue) })
		})
		if err != nil {
			fail(err)
		}
		stored <- err
	}()
	if err := fault.Catch(func() error { return enqueue(ctx, rows, queue) }); err != nil {
		fail(err)
	}
	close(queue)
	if err := <-stored; err != nil {
		return context.Cause(ctx)
	}
	return nil
}

func enqueue(ctx context.Context, rows warehouse.Reader, queue chan<- warehouse.Batch) error {
	for {
		batch, err := rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case queue <- batch:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// store commits a row group at a time, and the rest once the queue is closed, unless ctx has ended.
func store(ctx context.Context, conn *engine.Conn, name warehouse.Name, queue <-chan warehouse.Batch) error {
	appender, err := engine.NewAppender(conn, database, name.Schema, name.Table)
	if err != nil {
		return classify(ctx, err)
	}
	defer func() {
		_ = appender.Clear() // Or closing it would commit what it holds after a failure.
		_ = appender.Close()
	}()
	var cells []sqldriver.Value
	count := 0
	for batch := range queue {
		for _, row := range batch {
			cells = cells[:0]
			for i := range row {
				cells = append(cells, cell(&row[i]))
			}
			err := appender.AppendRow(cells...)
			count++
			if err == nil && count%rowGroupRows == 0 {
				err = appender.FlushWithCancel(ctx)
			}
			if err != nil {
				return classifyAppend(ctx, err)
			}
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return classifyAppend(ctx, appender.FlushWithCancel(ctx))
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
