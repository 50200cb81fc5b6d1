package gate

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/auth"
	"github.com/vintage-data/vintage/warehouse"
)

// Anyone can start a download of a published release, and each sorts a table. So only a few run at once, in slots of
// their own, which leaves the other slots to those who are signed in.
const (
	maxDownloads      = 4
	downloadQueueTime = 30 * time.Second
)

// AcquireSlot waits for one of the slots that limit concurrent reads of the warehouse. The request
// keeps it until it ends.
func (r *Request) AcquireSlot(ctx context.Context) error {
	return r.acquire(ctx, r.gate.queries, r.Who.ID, r.gate.QueueTime, "queries")
}

// AcquirePublicSlot is AcquireSlot for a download by a caller who is known only by an address.
func (r *Request) AcquirePublicSlot(ctx context.Context) error {
	return r.acquire(ctx, r.gate.downloads, auth.Network(r.summary.Client).String(), downloadQueueTime, "public downloads")
}

func (r *Request) acquire(ctx context.Context, from *slots, caller string, wait time.Duration, what string) error {
	if r.freeSlot != nil {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	held, granted := from.acquire(waiting, caller)
	message := fmt.Sprintf("the server is at its limit of %d %s at once: try again", from.size, what)
	switch {
	case granted:
		r.freeSlot = func() { from.release(caller) }
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case held > 0:
		message = fmt.Sprintf("the server runs %d %s at once, and you have your share of %d: finish reading one, and try again",
			from.size, what, held)
	}
	return &Failure{http.StatusTooManyRequests, message, time.Second}
}

// Read acquires a slot and starts a read. The reader fails at the batch that passes the limit on rows.
func (r *Request) Read(ctx context.Context, start func() (warehouse.Reader, error)) (warehouse.Reader, error) {
	if err := r.AcquireSlot(ctx); err != nil {
		return nil, err
	}
	rows, err := start()
	if err != nil || r.gate.Rows == 0 {
		return rows, err
	}
	return &limitedReader{Reader: rows, request: r}, nil
}

// CheckRows refuses a reply that would have more rows than the limit.
func (r *Request) CheckRows(rows int64) error {
	if most := int64(r.gate.Rows); most > 0 && rows > most {
		return fault.TooLarge("the reply passes the server's limit of %d rows: ask for fewer, or have an administrator raise the limit", most)
	}
	return nil
}

// Export acquires a slot and prepares an export, unless a table has more rows than the limit.
func (r *Request) Export(ctx context.Context, releases *release.Releases, ref catalog.Ref, f release.Format) (*release.Export, error) {
	if err := r.AcquireSlot(ctx); err != nil {
		return nil, err
	}
	export, err := releases.Export(ctx, r.Who, ref, f)
	if err != nil {
		return nil, err
	}
	found, err := releases.Release(ctx, r.Who, ref)
	if err != nil {
		return nil, err
	}
	var most int64
	for _, pin := range found.Members {
		if !pin.Erased {
			most = max(most, pin.Rows)
		}
	}
	return export, r.CheckRows(most)
}

type limitedReader struct {
	warehouse.Reader
	request *Request
	read    int64
}

func (r *limitedReader) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	r.read += int64(len(batch))
	if err := r.request.CheckRows(r.read); err != nil {
		return nil, err
	}
	return batch, err
}
