package server

import (
	"context"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/gate"
)

// Limits bound what callers can ask of a server. A query's time is limited by the catalog's
// configuration, and its memory by the warehouse's.
type Limits struct {
	// Queries is how many requests read the warehouse at once, builds apart. Zero means 16.
	Queries int
	// QueueTime is how long a further one waits for its turn before a 429. Zero means 10 seconds.
	QueueTime time.Duration
	// Rows is the most that a query, a download or one table of an export may have. Zero means any number.
	Rows int
	// FailedSignIns is how many wrong tokens and links an address may send in a minute. After that,
	// only those that have passed before are checked. Zero means 100.
	FailedSignIns int
	// StallTime is how long a client may take to send a JSON body or the next 4 KiB of a file, or to
	// accept the next part of a stream. Zero means a minute.
	StallTime time.Duration
}

// inTurn makes an operation that reads the warehouse wait for its turn.
func inTurn[In, Out any](handle handler[In, Out]) handler[In, Out] {
	return func(ctx context.Context, who access.Principal, in *In) (*Out, error) {
		if err := gate.From(ctx).Turn(ctx); err != nil {
			return nil, err
		}
		return handle(ctx, who, in)
	}
}
