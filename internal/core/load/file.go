package load

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// FileOptions are those of package file, which documents them.
type FileOptions struct {
	Name     string
	Read     warehouse.FileOptions
	Forget   bool
	Progress func(table string, rows, total int64) `json:"-"`
	catalogtype.LoadOptions
}

// fileImport is all that an attempt needs besides the file.
type fileImport struct {
	FileOptions
	// Table is the name as it was written.
	Table string
	// Sheets has one for each table, or none if the file is one table.
	Sheets []string
	// Nulls repeats Read's, whose JSON does not tell an empty list from none.
	Nulls []string
}

// ImportFile is package file's Import.
func (q *Queue) ImportFile(
	ctx context.Context, who access.Principal, table catalogtype.Ref, content io.Reader, opts FileOptions,
) (catalogtype.Run, error) {
	if err := tabular.CheckOptions(opts.Read); err != nil {
		return catalogtype.Run{}, err
	}
	if err := q.runs.MayLoad(ctx, who, Origin, table); err != nil {
		return catalogtype.Run{}, err
	}
	f, err := tabular.Spool(ctx, opts.Name, content)
	if err != nil {
		return catalogtype.Run{}, InFile(opts.Name, err)
	}
	defer f.Close()
	runs, err := fileImport{FileOptions: opts, Table: table.Name}.start(ctx, q, who, table.Space, []string{table.Name}, f)
	if len(runs) == 0 {
		return catalogtype.Run{}, err
	}
	return runs[0], err
}

// ImportAll is package file's ImportAll.
func (q *Queue) ImportAll(
	ctx context.Context, who access.Principal, table catalogtype.Ref, content io.Reader, opts FileOptions,
) ([]catalogtype.Run, error) {
	_, nameErr := naming.Declared("table", table.Name)
	space, spaceErr := q.access.Enter(ctx, who, table.Space)
	if err := cmp.Or(spaceErr, nameErr, tabular.CheckOptions(opts.Read)); err != nil {
		return nil, err
	}
	if _, err := q.definitions.Declared(ctx, who, table); opts.Read.Sheet != "" || !errors.Is(err, fault.ErrNotFound) {
		run, err := q.ImportFile(ctx, who, table, content, opts)
		return succeeded([]catalogtype.Run{run}, err)
	}
	f, err := tabular.Spool(ctx, opts.Name, content)
	if err != nil {
		return nil, InFile(opts.Name, err)
	}
	defer f.Close()
	imp := fileImport{FileOptions: opts, Table: table.Name}
	names, err := q.sheetTables(ctx, catalogtype.Ref{Space: space, Name: table.Name}, f.Parts())
	if err != nil {
		return nil, err
	}
	if names == nil {
		if err := q.runs.MayLoad(ctx, who, Origin, table); err != nil {
			return nil, err
		}
		return succeeded(imp.start(ctx, q, who, table.Space, []string{table.Name}, f))
	}
	imp.Sheets = f.Parts()
	for _, name := range names {
		if err := q.runs.MayLoad(ctx, who, Origin, catalogtype.Ref{Space: table.Space, Name: name}); err != nil {
			return nil, InFile(name, err)
		}
	}
	return imp.start(ctx, q, who, table.Space, names, f)
}

// succeeded leaves out the run of a single table that failed.
func succeeded(runs []catalogtype.Run, err error) ([]catalogtype.Run, error) {
	if err != nil {
		return nil, err
	}
	return runs, nil
}

func (imp fileImport) start(
	ctx context.Context, q *Queue, who access.Principal, space string, tables []string, f *tabular.File,
) (runs []catalogtype.Run, _ error) {
	imp.Nulls = imp.Read.Nulls
	options, err := json.Marshal(imp)
	if err != nil {
		return nil, err
	}
	err = q.importInto(ctx, who, Import{
		Space: space, Tables: tables, Kind: kindFile, Options: options, Save: f.Save,
		Make: func(ctx context.Context, attempt origin.Attempt) (err error) {
			runs, err = imp.load(ctx, q, attempt, f)
			return err
		},
	})
	return runs, err
}

func (q *Queue) resumeFile(ctx context.Context, attempt origin.Attempt) error {
	var imp fileImport
	if err := json.Unmarshal(attempt.Options, &imp); err != nil {
		return err
	}
	imp.Read.Nulls = imp.Nulls
	f, err := tabular.Spool(ctx, imp.Name, attempt.File)
	if err != nil {
		return InFile(imp.Name, err)
	}
	defer f.Close()
	_, err = imp.load(ctx, q, attempt, f)
	return err
}

func (imp fileImport) load(ctx context.Context, q *Queue, attempt origin.Attempt, f *tabular.File) ([]catalogtype.Run, error) {
	whole := fileLoad{file: f, FileOptions: imp.FileOptions, queue: q, skipped: f.Skipped}
	if len(imp.Sheets) == 0 {
		run, err := q.runs.Load(ctx, attempt, Origin, imp.Table, imp.LoadOptions, whole.fill)
		return []catalogtype.Run{run}, err
	}
	parts, err := q.checkParts(ctx, attempt, imp.Sheets, whole)
	if err != nil {
		return nil, err
	}
	return q.loadParts(ctx, attempt, parts)
}
