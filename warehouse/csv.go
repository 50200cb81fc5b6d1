package warehouse

import (
	"context"
	"errors"
	"io"
)

// CSV is RFC 4180 text in UTF-8, under a header of one line, in which every value has been checked
// to fit its column and is written in the plainest way. An empty field is NULL, and "" is the empty
// string.
type CSV struct {
	Content   io.Reader
	Delimiter byte
	Rows      int64
}

// CSVSource is a [Reader] that may also have its rows as a file. A reader that wraps one and changes
// no row passes that on with a method Unwrap() Reader.
type CSVSource interface {
	// CSV returns all of the rows, if they are such a file and none has been read yet.
	CSV() (CSV, bool)
}

// CSVLoader is a [Driver] whose engine reads a file faster than it takes rows. Its engine must hold
// every date and timestamp.
type CSVLoader interface {
	// AppendCSV adds all of the file's rows or none. It returns [errors.ErrUnsupported] if the
	// engine does not read the file as it is described, and the rows are then appended instead.
	AppendCSV(ctx context.Context, name Name, schema Schema, file CSV) error
}

// appendCSV takes the engine's bulk path, or returns [errors.ErrUnsupported].
func (w *Warehouse) appendCSV(ctx context.Context, name Name, rows Reader) (int64, error) {
	loader, loads := w.driver.(CSVLoader)
	for inner := rows; loads; {
		if source, ok := inner.(CSVSource); ok {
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
