package gate

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Turn waits until the request may read the warehouse. It keeps its turn until it ends.
func (v *Visit) Turn(ctx context.Context) error {
	if v.hasTurn {
		return nil
	}
	select {
	case v.gate.turns <- struct{}{}:
		v.hasTurn = true
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(v.gate.QueueTime):
		return &Refusal{http.StatusTooManyRequests, fmt.Sprintf("the server is at its limit of %d queries at once: try again", v.gate.Queries), time.Second}
	}
}

// Rows starts a read when its turn comes. The reader fails at the batch that passes the limit on rows.
func (v *Visit) Rows(ctx context.Context, start func() (warehouse.Reader, error)) (warehouse.Reader, error) {
	if err := v.Turn(ctx); err != nil {
		return nil, err
	}
	rows, err := start()
	if err != nil || v.gate.Rows == 0 {
		return rows, err
	}
	return &limitedReader{Reader: rows, visit: v}, nil
}

// Fits refuses a reply that would have more rows than the limit.
func (v *Visit) Fits(rows int64) error {
	if most := int64(v.gate.Rows); most > 0 && rows > most {
		return fault.TooLarge("the reply passes the server's limit of %d rows: ask for fewer, or have an administrator raise the limit", most)
	}
	return nil
}

type limitedReader struct {
	warehouse.Reader
	visit *Visit
	read  int64
}

func (r *limitedReader) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	r.read += int64(len(batch))
	if err := r.visit.Fits(r.read); err != nil {
		return nil, err
	}
	return batch, err
}
