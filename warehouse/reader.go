package warehouse

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/vintage-data/vintage/internal/format/bulk"
)

// Row has a value for each column of a schema.
type Row []Value

// Size is about how many bytes of memory the row takes.
func (r Row) Size() int {
	size := 0
	for i := range r {
		size += 32 + len(r[i].text)
	}
	return size
}

// Batch is some consecutive rows.
type Batch []Row

// Reader streams rows in batches. It is used by one goroutine at a time, and must be closed.
type Reader interface {
	Schema() Schema
	// Next returns a batch, which the caller may keep, or io.EOF after the last. Any other error
	// means that the rows so far are not all of them.
	Next(ctx context.Context) (Batch, error)
	Close() error
}

// NewReader returns a Reader of the rows that next yields, one for each call until io.EOF.
// Close calls release, which may be nil.
func NewReader(schema Schema, next func() (Row, error), release func() error) Reader {
	return &funcReader{schema: schema, next: next, release: release}
}

// FromRows returns a Reader of rows held in memory.
func FromRows(schema Schema, rows ...Row) Reader {
	return NewReader(schema, func() (Row, error) {
		if len(rows) == 0 {
			return nil, io.EOF
		}
		row := rows[0]
		rows = rows[1:]
		return row, nil
	}, nil)
}

type funcReader struct {
	schema  Schema
	next    func() (Row, error)
	release func() error
	err     error
}

func (r *funcReader) Schema() Schema { return r.schema }

func (r *funcReader) Next(ctx context.Context) (Batch, error) {
	// Wide rows end a batch early, so that memory stays bounded.
	const maxBytes = 8 << 20
	if r.err == nil && ctx.Err() != nil {
		r.err = context.Cause(ctx)
	}
	var batch Batch
	for size := 0; r.err == nil && len(batch) < bulk.BatchRows && size < maxBytes; {
		var row Row
		row, r.err = r.next()
		if r.err == nil {
			batch = append(batch, row)
			size += row.Size()
		}
	}
	if r.err == nil || len(batch) > 0 && errors.Is(r.err, io.EOF) {
		return batch, nil
	}
	return nil, r.err
}

func (r *funcReader) Close() error {
	if r.err == nil {
		r.err = errors.New("the reader is closed")
	}
	release := r.release
	r.release = nil
	if release == nil {
		return nil
	}
	return release()
}

// All ranges over the rows of r, and closes it when the loop ends. An error is the last item.
func All(ctx context.Context, r Reader) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for {
			batch, err := r.Next(ctx)
			if err != nil {
				if closeErr := r.Close(); errors.Is(err, io.EOF) {
					err = closeErr
				}
				if err != nil {
					yield(nil, err)
				}
				return
			}
			for _, row := range batch {
				if !yield(row, nil) {
					_ = r.Close() // The loop has ended, so there is nobody to tell.
					return
				}
			}
		}
	}
}

// ReadAll returns every row of r, and closes it.
func ReadAll(ctx context.Context, r Reader) ([]Row, error) {
	var rows []Row
	for row, err := range All(ctx, r) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}
