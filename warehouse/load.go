package warehouse

import (
	"context"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/bulk"
)

// Load stores rows in a new table, whose columns are theirs, normalized. The reader stays open.
func (w *Warehouse) Load(ctx context.Context, name Name, rows Reader) (Stored, error) {
	schema := rows.Schema().Normalize()
	if err := schema.check(); err != nil {
		return Stored{}, err
	}
	err := w.driver.Create(ctx, name, schema)
	w.listings.forget(name.Schema)
	if err != nil {
		return Stored{}, err
	}
	count, err := w.Append(ctx, name, rows)
	if err == nil {
		w.rememberCount(name, count)
	}
	return Stored{Relation{Schema: schema, Tables: []Name{name}}, count}, err
}

// Append adds rows to a table that has exactly their columns, and counts them. The reader stays
// open. After an error, some of the rows may have been added.
func (w *Warehouse) Append(ctx context.Context, name Name, rows Reader) (int64, error) {
	defer w.counts.Delete(name)
	if count, err := w.appendCSV(ctx, name, rows); !errors.Is(err, errors.ErrUnsupported) {
		return count, err
	}
	checked := &checkedReader{Reader: rows, warehouse: w, schema: rows.Schema().Normalize()}
	err := w.driver.Append(ctx, name, checked)
	return checked.rows, err
}

// Check refuses a value that this warehouse cannot hold.
func (w *Warehouse) Check(v Value) error {
	var limits Range
	switch v.kind() {
	case String:
		_, err := v.Convert(v.Type())
		return err
	case Date:
		limits = w.info.Dates
	case Timestamp:
		limits = w.info.Timestamps
	}
	if !limits.Last.IsZero() && (v.Time().Before(limits.First) || v.Time().After(limits.Last)) {
		return fault.Invalid("", "%s is outside what this warehouse can hold, which is %s to %s",
			v, limits.First.Format(time.DateOnly), limits.Last.Format(time.DateOnly))
	}
	return nil
}

// checkedReader converts each value to its column's type, since engines' bulk paths check nothing.
type checkedReader struct {
	Reader
	warehouse *Warehouse
	schema    Schema
	rows      int64
}

func (r *checkedReader) Schema() Schema { return r.schema }

func (r *checkedReader) Next(ctx context.Context) (Batch, error) {
	batch, err := r.Reader.Next(ctx)
	if err != nil {
		return nil, err
	}
	checked := make(Batch, len(batch))
	for i, row := range batch {
		r.rows++
		if checked[i], err = r.check(row); err != nil {
			return nil, err
		}
	}
	return checked, nil
}

// fits tells quickly whether v can be stored as it is.
func (r *checkedReader) fits(v *Value, t Type) bool {
	if v.kind() != t.Kind {
		return v.IsNull()
	}
	switch info := &r.warehouse.info; v.kind() {
	case String:
		return utf8.ValidString(v.text)
	case Date:
		return info.Dates.Last.IsZero()
	case Timestamp:
		return info.Timestamps.Last.IsZero()
	}
	return v.scale() == t.Scale
}

// check returns the row converted to the schema. It changes only a copy, as the row is the caller's.
func (r *checkedReader) check(row Row) (Row, error) {
	if len(row) != len(r.schema) {
		return nil, fault.Invalid("", "row %d has %d values for %d columns", r.rows, len(row), len(r.schema))
	}
	copied := false
	for i := range row {
		if r.fits(&row[i], r.schema[i].Type) {
			continue
		}
		v := row[i]
		converted, err := v.Convert(r.schema[i].Type)
		if err == nil && converted.kind() != String {
			err = r.warehouse.Check(converted)
		}
		if err != nil {
			return nil, fault.Invalid("", "row %d, column %s: %v", r.rows, r.schema[i].Name, err)
		}
		if converted != v {
			if !copied {
				row, copied = slices.Clone(row), true
			}
			row[i] = converted
		}
	}
	return row, nil
}

// csvLoader is a [Driver] whose engine reads a file faster than it takes rows. Its engine must hold
// every date and timestamp.
type csvLoader interface {
	// AppendCSV adds all of the file's rows or none. It returns [errors.ErrUnsupported] if the
	// engine does not read the file as it is described, and the rows are then appended instead.
	AppendCSV(ctx context.Context, name Name, schema Schema, file bulk.CSV) error
}

// bulkRows is the size from which an engine loads a file faster with its own reader.
const bulkRows = 10_000

// appendCSV takes the engine's bulk path, or returns [errors.ErrUnsupported].
func (w *Warehouse) appendCSV(ctx context.Context, name Name, rows Reader) (int64, error) {
	loader, loads := w.engine.(csvLoader)
	for inner := rows; loads; {
		if source, ok := inner.(bulk.CSVSource); ok {
			if file, ok := source.CSV(bulkRows); ok {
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
