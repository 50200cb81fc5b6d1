package warehouse

import (
	"context"
	"errors"
	"io"
)

// shortBytes is the size up to which a result gains nothing from streaming.
const shortBytes = 1 << 20

// queryRepeatable runs a user's query that gives the same rows each time, since its SQL names their versions.
// To stream costs DuckDB half as much again as a small query does, so one that has once been short is not streamed.
func (w *Warehouse) queryRepeatable(ctx context.Context, s Statement) (Reader, error) {
	key := keyOf(s.SQL, s.Params, nil)
	_, s.Short = w.short.get(key)
	rows, err := w.driver.Query(ctx, s)
	if err != nil || s.Short {
		return rows, err
	}
	return &measuredReader{Reader: rows, wasShort: func() { w.short.put(key, struct{}{}, 0) }}, nil
}

type measuredReader struct {
	Reader
	bytes    int
	wasShort func()
}

func (r *measuredReader) Next(ctx context.Context) (Batch, error) {
	batch, err := r.Reader.Next(ctx)
	for i := 0; i < len(batch) && r.bytes <= shortBytes; i++ {
		r.bytes += batch[i].Size()
	}
	if errors.Is(err, io.EOF) && r.bytes <= shortBytes {
		r.wasShort()
	}
	return batch, err
}
