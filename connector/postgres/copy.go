package postgres

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

// batchBytes ends a batch of wide rows early, so that memory stays bounded.
const batchBytes = 4 << 20

// copyReader decodes rows in a goroutine of its own, one batch ahead of its caller.
type copyReader struct {
	schema  warehouse.Schema
	batches chan warehouse.Batch
	// err and panicked are set before batches is closed.
	err      error
	panicked fault.Panic
	stop     context.CancelCauseFunc
	release  func() error
}

// copyOut starts a COPY of a SELECT. Closing the reader calls release, which may be nil.
func (t *transaction) copyOut(
	ctx context.Context, sql string, columns []connector.SourceColumn, tests []connector.Test, release func() error,
) warehouse.Reader {
	columns = sqlsource.WithAnswers(columns, tests)
	r := &copyReader{schema: connector.Schema(columns), batches: make(chan warehouse.Batch, 1), release: release}
	for i, c := range columns {
		r.schema[i].Type = readType(c)
	}
	ctx, r.stop = context.WithCancelCause(ctx)
	go func() {
		defer close(r.batches)
		defer r.panicked.Catch()
		w := &rowWriter{schema: r.schema, send: func(batch warehouse.Batch) error {
			select {
			case r.batches <- batch:
				return nil
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}}
		r.err = t.with(ctx, func(conn *pgx.Conn) error {
			tag, err := conn.PgConn().CopyTo(ctx, w, "COPY ("+sql+") TO STDOUT")
			if err != nil {
				return explainTests(err, tests)
			}
			if tag.RowsAffected() != w.rows || len(w.partial) > 0 {
				return fault.Unavailable("PostgreSQL sent %d rows, and %d arrived", tag.RowsAffected(), w.rows)
			}
			return w.flush()
		})
	}()
	return r
}

func (r *copyReader) Schema() warehouse.Schema { return r.schema }

func (r *copyReader) Next(ctx context.Context) (warehouse.Batch, error) {
	select {
	case batch, more := <-r.batches:
		if more {
			return batch, nil
		}
		r.panicked.Raise()
		if r.err != nil {
			return nil, r.err
		}
		return nil, io.EOF
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *copyReader) Close() error {
	closed := errors.New("the reader is closed")
	r.stop(closed)
	for range r.batches {
		continue // The goroutine has ended once there are no more.
	}
	release := r.release
	r.err, r.release = closed, nil
	if release == nil {
		return nil
	}
	return release()
}

// rowWriter turns COPY's lines into batches.
type rowWriter struct {
	schema  warehouse.Schema
	send    func(warehouse.Batch) error
	partial []byte
	batch   warehouse.Batch
	// values is room for the next rows, which is allocated for many at once.
	values []warehouse.Value
	size   int
	rows   int64
}

func (w *rowWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if len(w.partial) > 0 || line[len(line)-1] != '\n' {
			w.partial = append(w.partial, line...)
			if line[len(line)-1] != '\n' {
				break
			}
			line, w.partial = w.partial, nil
		}
		if err := w.add(string(line[:len(line)-1])); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (w *rowWriter) add(line string) (err error) {
	width := len(w.schema)
	if len(w.values) < width {
		w.values = make([]warehouse.Value, 64*width)
	}
	row := w.values[:width:width]
	w.values, w.size, w.rows = w.values[width:], w.size+len(line)+40*width, w.rows+1
	for i, c := range w.schema {
		field, rest, more := strings.Cut(line, "\t")
		if more == (i == width-1) {
			return fault.Unavailable("PostgreSQL sent a row that does not have %d values", width)
		}
		if row[i], err = decode(field, c.Type); err != nil {
			return fault.Invalid("", "column %s: %v; with the type string it would arrive as text", c.Name, err)
		}
		line = rest
	}
	w.batch = append(w.batch, row)
	if len(w.batch) < bulk.BatchRows && w.size < batchBytes {
		return nil
	}
	return w.flush()
}

func (w *rowWriter) flush() error {
	batch := w.batch
	w.batch, w.size = make(warehouse.Batch, 0, len(batch)), 0
	if len(batch) == 0 {
		return nil
	}
	return w.send(batch)
}
