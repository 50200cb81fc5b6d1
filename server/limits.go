package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits bound what callers can ask of a server. A query's time is limited by the catalog's
// configuration, and its memory by the warehouse's.
type Limits struct {
	// Queries is how many calls of the query operation run at once. Zero means 16.
	Queries int
	// QueueTime is how long a further query waits for its turn before a 429. Zero means 10 seconds.
	QueueTime time.Duration
	// Rows is the most that a query may return. Zero means any number.
	Rows int
	// FailedSignIns is how many wrong tokens an address may send in a minute before they are
	// answered 429. Zero means 100.
	FailedSignIns int
	// StallTime is how long a client may take to send a JSON body, or to accept the next part of a
	// stream of rows. Zero means a minute.
	StallTime time.Duration
}

func (l Limits) withDefaults() (Limits, error) {
	if min(l.Queries, l.Rows, l.FailedSignIns) < 0 || min(l.QueueTime, l.StallTime) < 0 {
		return l, fault.Invalid("limits", "cannot be negative")
	}
	l.Queries = cmp.Or(l.Queries, 16)
	l.QueueTime = cmp.Or(l.QueueTime, 10*time.Second)
	l.FailedSignIns = cmp.Or(l.FailedSignIns, 100)
	l.StallTime = cmp.Or(l.StallTime, time.Minute)
	return l, nil
}

// limitQuery starts a query when its turn comes. The turn ends when the rows are closed.
func (s *server) limitQuery(ctx context.Context, start func() (warehouse.Reader, error)) (warehouse.Reader, error) {
	select {
	case s.queries <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(s.Limits.QueueTime):
		busy := newProblem(http.StatusTooManyRequests, fmt.Sprintf("the server is at its limit of %d queries at once: try again", s.Limits.Queries))
		busy.retryAfter = time.Second
		return nil, busy
	}
	leave := sync.OnceFunc(func() { <-s.queries })
	context.AfterFunc(ctx, leave) // Not even a panic can keep the turn.
	rows, err := start()
	if err != nil {
		leave()
		return nil, err
	}
	return &limitedReader{Reader: rows, most: s.Limits.Rows, leave: leave}, nil
}

// limitedReader fails at the batch that passes the limit on rows.
type limitedReader struct {
	warehouse.Reader
	read, most int
	leave      func()
}

func (r *limitedReader) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	if r.read += len(batch); r.most > 0 && r.read > r.most {
		return nil, fault.TooLarge("the result passed the limit of %d rows: add a LIMIT, or save it as a table and download that", r.most)
	}
	return batch, err
}

func (r *limitedReader) Close() error {
	defer r.leave()
	return r.Reader.Close()
}

// limitDrain bounds the wait for a body that the operation did not read, which net/http drains
// before it sends the reply.
func (s *server) limitDrain(ctx huma.Context, next func(huma.Context)) {
	next(ctx)
	_ = ctx.SetReadDeadline(time.Now().Add(s.Limits.StallTime)) // Without a socket there is no deadline.
}
