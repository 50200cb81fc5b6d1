// Package ahead lets whatever makes rows work at the same time as whatever uses them.
package ahead

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

var errClosed = errors.New("the reader is closed")

type reader struct {
	source  warehouse.Reader
	schema  warehouse.Schema
	batches chan warehouse.Batch
	// err and panicked are set before batches is closed.
	err      error
	panicked fault.Panic
	stop     context.CancelCauseFunc
}

// Read returns the rows of source, which a goroutine reads a little ahead until ctx ends or the
// reader is closed. Closing it closes source. A panic in source reaches the caller of Next.
func Read(ctx context.Context, source warehouse.Reader) warehouse.Reader {
	r := &reader{source: source, schema: source.Schema(), batches: make(chan warehouse.Batch, 1)}
	ctx, r.stop = context.WithCancelCause(ctx)
	go func() {
		defer close(r.batches)
		defer r.panicked.Catch()
		for {
			batch, err := source.Next(ctx)
			if err != nil {
				r.err = err
				return
			}
			select {
			case r.batches <- batch:
			case <-ctx.Done():
				r.err = context.Cause(ctx)
				return
			}
		}
	}()
	return r
}

func (r *reader) Schema() warehouse.Schema { return r.schema }

func (r *reader) Next(ctx context.Context) (warehouse.Batch, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	select {
	case batch, more := <-r.batches:
		if !more {
			r.panicked.Raise()
			return nil, r.err
		}
		return batch, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *reader) Close() error {
	r.stop(errClosed)
	for range r.batches {
		continue // The goroutine has ended once there are no more.
	}
	r.err = errClosed
	return r.source.Close()
}
