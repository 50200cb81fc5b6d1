package load

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// Origin is that of tables whose rows are imported or loaded. The word is stored.
const Origin = "landed"

// The kinds of import that this package makes. They are stored too.
const (
	kindFile = "file"
	kindRows = "rows"
)

// Importers finish this package's interrupted imports, by kind.
func (q *Queue) Importers() map[string]origin.Importer {
	return map[string]origin.Importer{
		kindFile: q.resumeFile,
		kindRows: func(ctx context.Context, attempt origin.Attempt) error {
			_, err := q.loadSavedRows(ctx, attempt)
			return err
		},
	}
}

// importInto refuses an import while the warehouse is down, and otherwise makes it.
func (q *Queue) importInto(ctx context.Context, who access.Principal, imp Import) error {
	if err := q.meta.Warehouse.Ping(ctx); err != nil {
		return err
	}
	return q.Import(ctx, who, imp)
}

// savedRows is what a later attempt needs besides the rows, which are saved as exact CSV.
type savedRows struct {
	// Name and Columns are as they were written.
	Name    string
	Columns warehouse.Schema
	Options catalogtype.LoadOptions
}

// Load is package connector's Load.
func (q *Queue) Load(
	ctx context.Context, who access.Principal, table catalogtype.Ref, rows warehouse.Reader, opts catalogtype.LoadOptions,
) (loaded catalogtype.Run, err error) {
	defer rows.Close()
	if err := cmp.Or(q.runs.MayLoad(ctx, who, Origin, table), run.CheckMode(opts)); err != nil {
		return loaded, err
	}
	columns := rows.Schema().Normalize()
	options, err := json.Marshal(savedRows{table.Name, rows.Schema(), opts})
	if err != nil {
		return loaded, fault.Invalid("", "the columns or options are not valid: %v", err)
	}
	err = q.importInto(ctx, who, Import{
		Space: table.Space, Tables: []string{table.Name}, Kind: kindRows, Options: options,
		Save: func(w io.Writer) error {
			return tabular.Write(ctx, w, tabular.CSV, &typedRows{Reader: rows, columns: columns})
		},
		Make: func(ctx context.Context, attempt origin.Attempt) (err error) {
			if attempt.File != nil { // Saving has used the reader up.
				loaded, err = q.loadSavedRows(ctx, attempt)
			} else {
				loaded, err = q.Rows(ctx, attempt, table.Name, rows, opts)
			}
			return err
		},
	})
	return loaded, err
}

// Rows makes the rows a new version of one table of an import, and closes the reader.
// A description in its schema becomes the column's.
func (q *Queue) Rows(
	ctx context.Context, attempt origin.Attempt, table string, rows warehouse.Reader, opts catalogtype.LoadOptions,
) (catalogtype.Run, error) {
	defer rows.Close()
	return q.runs.Load(ctx, attempt, Origin, table, opts, func(ctx context.Context, job *origin.Job) (origin.Output, error) {
		given := rows.Schema()
		columns := given.NormalizeAfter(job.KnownColumns)
		stored, err := job.Load(ctx, renamedRows{rows, columns})
		if err != nil {
			return origin.Output{}, err
		}
		described, out := slices.Clone(columns), origin.Rows(stored)
		for i := range described {
			described[i].Description = given[i].Description
		}
		out.Definition, err = define.DescribeLoaded(job.Definition, described)
		return out, err
	})
}

func (q *Queue) loadSavedRows(ctx context.Context, attempt origin.Attempt) (catalogtype.Run, error) {
	var saved savedRows
	if err := json.Unmarshal(attempt.Options, &saved); err != nil {
		return catalogtype.Run{}, err
	}
	rows := renamedRows{tabular.ReadExactCSV(attempt.File, saved.Columns.Normalize()), saved.Columns}
	return q.Rows(ctx, attempt, saved.Name, rows, saved.Options)
}

// renamedRows gives a reader's columns other names.
type renamedRows struct {
	warehouse.Reader
	columns warehouse.Schema
}

func (r renamedRows) Schema() warehouse.Schema { return r.columns }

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
