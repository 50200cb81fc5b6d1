package landed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/extension"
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
	catalog.LoadOptions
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
func ImportFile(
	ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, content io.Reader, opts FileOptions,
) (catalog.Run, error) {
	if err := tabular.CheckOptions(opts.Read); err != nil {
		return catalog.Run{}, err
	}
	if err := mayLand(ctx, cat, who, table); err != nil {
		return catalog.Run{}, err
	}
	f, err := tabular.Spool(ctx, opts.Name, content)
	if err != nil {
		return catalog.Run{}, InFile(opts.Name, err)
	}
	defer f.Close()
	runs, err := fileImport{FileOptions: opts, Table: table.Name}.start(ctx, cat, who, table.Space, []string{table.Name}, f)
	if len(runs) == 0 {
		return catalog.Run{}, err
	}
	return runs[0], err
}

// ImportAll is package file's ImportAll.
func ImportAll(
	ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, content io.Reader, opts FileOptions,
) ([]catalog.Run, error) {
	_, nameErr := naming.Declared("table", table.Name)
	_, spaceErr := extension.Of(cat).Enter(ctx, who, table.Space)
	if err := cmp.Or(spaceErr, nameErr, tabular.CheckOptions(opts.Read)); err != nil {
		return nil, err
	}
	if _, err := cat.Table(ctx, who, table); opts.Read.Sheet != "" || !errors.Is(err, catalog.ErrNotFound) {
		run, err := ImportFile(ctx, cat, who, table, content, opts)
		return succeeded([]catalog.Run{run}, err)
	}
	f, err := tabular.Spool(ctx, opts.Name, content)
	if err != nil {
		return nil, InFile(opts.Name, err)
	}
	defer f.Close()
	imp := fileImport{FileOptions: opts, Table: table.Name}
	if !isSplit(ctx, cat, who, table, f.Parts()) {
		if err := mayLand(ctx, cat, who, table); err != nil {
			return nil, err
		}
		return succeeded(imp.start(ctx, cat, who, table.Space, []string{table.Name}, f))
	}
	imp.Sheets = f.Parts()
	names := partNames(table, imp.Sheets)
	for _, name := range names {
		if err := mayLand(ctx, cat, who, catalog.Ref{Space: table.Space, Name: name}); err != nil {
			return nil, InFile(name, err)
		}
	}
	return imp.start(ctx, cat, who, table.Space, names, f)
}

// succeeded leaves out the run of a single table that failed.
func succeeded(runs []catalog.Run, err error) ([]catalog.Run, error) {
	if err != nil {
		return nil, err
	}
	return runs, nil
}

func (imp fileImport) start(
	ctx context.Context, cat *catalog.Catalog, who access.Principal, space string, tables []string, f *tabular.File,
) (runs []catalog.Run, _ error) {
	imp.Nulls = imp.Read.Nulls
	options, err := json.Marshal(imp)
	if err != nil {
		return nil, err
	}
	err = importInto(ctx, cat, who, extension.Import{
		Space: space, Tables: tables, Kind: kindFile, Options: options, Save: f.Save,
		Make: func(ctx context.Context, attempt extension.Attempt) (err error) {
			runs, err = imp.land(ctx, cat, attempt, f)
			return err
		},
	})
	return runs, err
}

func resumeFile(ctx context.Context, cat *catalog.Catalog, attempt extension.Attempt) error {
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
	_, err = imp.land(ctx, cat, attempt, f)
	return err
}

func (imp fileImport) land(ctx context.Context, cat *catalog.Catalog, attempt extension.Attempt, f *tabular.File) ([]catalog.Run, error) {
	whole := landing{file: f, FileOptions: imp.FileOptions, history: History{cat, attempt.Who}, skipped: f.Skipped}
	if len(imp.Sheets) == 0 {
		run, err := extension.Of(cat).Land(ctx, attempt, Origin, imp.Table, imp.LoadOptions, whole.fill)
		return []catalog.Run{run}, err
	}
	parts, err := checkParts(ctx, cat, attempt, imp.Sheets, whole)
	if err != nil {
		return nil, err
	}
	return landParts(ctx, cat, attempt, parts)
}
