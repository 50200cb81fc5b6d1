package warehouse

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/internal/format/bulk"
)

// csvLoader is a [Driver] whose engine reads a file faster than it takes rows. Its engine must hold
// every date and timestamp.
type csvLoader interface {
	// AppendCSV adds all of the file's rows or none. It returns [errors.ErrUnsupported] if the
	// engine does not read the file as it is described, and the rows are then appended instead.
	AppendCSV(ctx context.Context, name Name, schema Schema, file bulk.CSV) error
}

// appendCSV takes the engine's bulk path, or returns [errors.ErrUnsupported].
func (w *Warehouse) appendCSV(ctx context.Context, name Name, rows Reader) (int64, error) {
	loader, loads := w.engine.(csvLoader)
	for inner := rows; loads; {
		if source, ok := inner.(bulk.CSVSource); ok {
			if file, ok := source.CSV(); ok {
				return file.Rows, loader.AppendCSV(ctx, name, rows.Schema().Normalize(), file)
			}
		}
		wrapper, ok := inner.(interface{ Unwrap() Reader })
		if !ok {
			break
		}
		inner = wrapper.Unwrap()
	}
	return 0, errors.ErrUnsupported
}
