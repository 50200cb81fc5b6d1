package warehouse

import (
	"context"
	"errors"
	"io"
)

// parquetWriter is a [Driver] whose engine writes a file faster than it yields rows.
type parquetWriter interface {
	// Parquet returns a temporary file of the rows of s, in their order and with exactly their types.
	// Closing it removes it.
	Parquet(ctx context.Context, s Statement) (io.ReadCloser, error)
}

// Parquet has the engine write the rows of q to a temporary file, which the caller closes. It
// returns [errors.ErrUnsupported] if the engine cannot.
func (w *Warehouse) Parquet(ctx context.Context, q Query) (io.ReadCloser, error) {
	writer, writes := w.engine.(parquetWriter)
	if !writes {
		return nil, errors.ErrUnsupported
	}
	s, err := w.described(ctx, q)
	if err != nil {
		return nil, err
	}
	return writer.Parquet(ctx, s)
}
