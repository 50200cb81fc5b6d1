package tabular

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

// Table is one table of a [File], which can be read any number of times until that is closed.
type Table struct {
	// Schema has names by the naming rule, with the headings as labels.
	Schema warehouse.Schema
	// Count is the number of rows.
	Count int64
	// Guesses says what was done that no option asked for.
	Guesses []string
	// Misfits are the options that do not seem to suit this file.
	Misfits []Misfit
	// Meanings has what the file says of each column, and the table does not store.
	Meanings Meanings

	open     func() (recordReader, error)
	progress func(rows, total int64)
	// csv, if it is not nil, returns the rows as text that an engine can read.
	csv func() (bulk.CSV, error)
	// allValid says that every cell is known to fit its type.
	allValid bool
}

// Record is a row, and where it came from.
type Record struct {
	// Line is where it begins: a line of text, or a row of a sheet or of a Parquet file, from 1.
	Line int
	Row  warehouse.Row
	// Faults has the cells that do not fit their types, by column name. They are NULL in Row.
	Faults fault.List
}

type recordReader interface {
	next() (Record, error)
	close() error
}

// Check returns the error that reading [Table.Rows] would.
func (t *Table) Check(ctx context.Context) error {
	if t.allValid {
		return nil
	}
	for _, err := range warehouse.All(ctx, t.Rows()) {
		if err != nil {
			return err
		}
	}
	return nil
}

// Records ranges over the rows, going on past a bad cell. An error is the last item.
func (t *Table) Records(ctx context.Context) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		in := &countedReader{Table: t}
		defer func() { _ = in.close() }() // It has only read.
		for {
			row, err := in.next()
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			if errors.Is(err, io.EOF) || !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// Rows returns the rows, and fails at the first with a bad cell.
func (t *Table) Rows() warehouse.Reader {
	in := &countedReader{Table: t}
	rows := warehouse.NewReader(t.Schema, func() (warehouse.Row, error) {
		row, err := in.next()
		if err != nil || len(row.Faults) == 0 {
			return row.Row, err
		}
		var faults fault.List
		for _, f := range row.Faults {
			faults.Merge("", lineFault(row.Line, "column %s: %s", f.Field, f.Message))
		}
		return nil, faults.Err()
	}, in.close)
	return tableRows{rows, in}
}

// tableRows is a [bulk.CSVSource].
type tableRows struct {
	warehouse.Reader
	source *countedReader
}

func (r tableRows) CSV(leastRows int64) (bulk.CSV, bool) {
	t := r.source.Table
	if t.csv == nil || t.Count < leastRows || r.source.in != nil {
		return bulk.CSV{}, false
	}
	file, err := t.csv()
	return file, err == nil // A failure recurs when the rows are read.
}

// countedReader fails if a later pass finds another number of rows than the first did.
type countedReader struct {
	*Table
	in   recordReader
	rows int64
}

func (r *countedReader) next() (Record, error) {
	if r.in == nil {
		in, err := r.open()
		if err != nil {
			return Record{}, err
		}
		r.in = in
	}
	row, err := r.in.next()
	if errors.Is(err, io.EOF) && r.rows != r.Count {
		return row, errChanged()
	}
	if err == nil {
		r.rows++
		if r.rows%bulk.BatchRows == 0 && r.progress != nil {
			r.progress(r.rows, r.Count)
		}
	}
	return row, err
}

func (r *countedReader) close() error {
	if r.in == nil {
		return nil
	}
	return r.in.close()
}

func errChanged() error { return fault.Unavailable("the file changed while it was read: try again") }

// slab allocates many rows at a time.
type slab []warehouse.Value

func (s *slab) row(width int) warehouse.Row {
	if len(*s) < width {
		*s = make(slab, max(width, 512))
	}
	row := (*s)[:width:width]
	*s = (*s)[width:]
	return warehouse.Row(row)
}
