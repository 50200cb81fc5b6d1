package landed

import (
	"context"
	"encoding/json"
	"io"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/extension"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// savedRows is what a later attempt needs besides the rows, which are saved as exact CSV.
type savedRows struct {
	// Name is the table's, as it was written.
	Name    string
	Columns warehouse.Schema
	Options catalog.LoadOptions
}

// Load is package connector's Load.
func Load(
	ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, rows warehouse.Reader, opts catalog.LoadOptions,
) (run catalog.Run, err error) {
	defer rows.Close()
	if err := mayLand(ctx, cat, who, table); err != nil {
		return run, err
	}
	columns := rows.Schema().Normalize()
	options, err := json.Marshal(savedRows{table.Name, columns, opts})
	if err != nil {
		return run, fault.Invalid("", "the columns or options are not valid: %v", err)
	}
	err = importInto(ctx, cat, who, extension.Import{
		Space: table.Space, Tables: []string{table.Name}, Kind: kindRows, Options: options,
		Save: func(w io.Writer) error {
			return tabular.Write(ctx, w, tabular.CSV, &typedRows{Reader: rows, columns: columns})
		},
		Make: func(ctx context.Context, attempt extension.Attempt) (err error) {
			if attempt.File != nil { // Saving has used the reader up.
				run, err = landSavedRows(ctx, cat, attempt)
			} else {
				run, err = Rows(ctx, cat, attempt, table.Name, rows, opts)
			}
			return err
		},
	})
	return run, err
}

// Rows makes the rows a new version of one table of an import, and closes the reader.
func Rows(
	ctx context.Context, cat *catalog.Catalog, attempt extension.Attempt, table string, rows warehouse.Reader, opts catalog.LoadOptions,
) (catalog.Run, error) {
	defer rows.Close()
	return extension.Of(cat).Land(ctx, attempt, Origin, table, opts, func(ctx context.Context, job *extension.Job) (extension.Output, error) {
		stored, err := job.Load(ctx, rows)
		return extension.Output{Stored: stored}, err
	})
}

func landSavedRows(ctx context.Context, cat *catalog.Catalog, attempt extension.Attempt) (catalog.Run, error) {
	var saved savedRows
	if err := json.Unmarshal(attempt.Options, &saved); err != nil {
		return catalog.Run{}, err
	}
	return Rows(ctx, cat, attempt, saved.Name, tabular.ReadExactCSV(attempt.File, saved.Columns), saved.Options)
}

// typedRows gives each value its column's type, so that its text reads back as the same value.
type typedRows struct {
	warehouse.Reader
	columns warehouse.Schema
	count   int64
}

func (r *typedRows) Schema() warehouse.Schema { return r.columns }

func (r *typedRows) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	if err != nil {
		return nil, err
	}
	typed := make(warehouse.Batch, len(batch))
	for i, row := range batch {
		r.count++
		if len(row) != len(r.columns) {
			return nil, fault.Invalid("", "row %d has %d values for %d columns", r.count, len(row), len(r.columns))
		}
		typed[i] = make(warehouse.Row, len(row))
		for j, column := range r.columns {
			if typed[i][j], err = row[j].Convert(column.Type); err != nil {
				return nil, fault.Invalid("", "row %d, column %s: %v", r.count, column.Name, err)
			}
		}
	}
	return typed, nil
}
