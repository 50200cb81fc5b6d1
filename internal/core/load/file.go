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
	"github.com/vintage-data/vintage/internal/core/run"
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
	f, err := q.receive(ctx, who, table, content, opts, oneTable)
	if err != nil {
		return catalogtype.Run{}, err
	}
	defer f.Close()
	runs, err := f.start(ctx, q, who)
	if len(runs) == 0 {
		return catalogtype.Run{}, err
	}
	return runs[0], err
}

// ImportAll is package file's ImportAll.
func (q *Queue) ImportAll(
	ctx context.Context, who access.Principal, table catalogtype.Ref, content io.Reader, opts FileOptions,
) ([]catalogtype.Run, error) {
	f, err := q.receive(ctx, who, table, content, opts, splitSheets)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	runs, err := f.start(ctx, q, who)
	if err != nil && len(f.Sheets) == 0 {
		return nil, err // The one run has failed.
	}
	return runs, err
}

// received is a file that has arrived, with the tables that it goes into.
type received struct {
	*tabular.File
	fileImport
	space  string
	tables []string
}

// splitting says whether each sheet of a file may become a table.
type splitting bool

const (
	oneTable    splitting = false
	splitSheets splitting = true
)

// receive spools a file, and checks that who may load its tables. Where it can, it refuses before it reads.
func (q *Queue) receive(
	ctx context.Context, who access.Principal, table catalogtype.Ref, content io.Reader, opts FileOptions, split splitting,
) (f received, err error) {
	f = received{fileImport: fileImport{FileOptions: opts, Table: table.Name}, tables: []string{table.Name}}
	_, nameErr := naming.Declared("table", table.Name)
	f.space, err = q.access.Enter(ctx, who, table.Space)
	if err := cmp.Or(err, nameErr, run.CheckMode(opts.LoadOptions), tabular.CheckOptions(opts.Read)); err != nil {
		return f, err
	}
	if _, err := q.definitions.Declared(ctx, who, table); opts.Read.Sheet != "" || !errors.Is(err, fault.ErrNotFound) {
		split = oneTable
	}
	if split == oneTable {
		if err := q.runs.MayLoad(ctx, who, Origin, table); err != nil {
			return f, err
		}
	}
	if f.File, err = tabular.Spool(ctx, opts.Name, content); err != nil {
		return f, InFile(opts.Name, err)
	}
	if split == splitSheets {
		err = f.split(ctx, q, who)
	}
	if err != nil {
		_ = f.Close() // The other error says more.
	}
	return f, err
}

// split gives each sheet a table, if the file has several.
func (f *received) split(ctx context.Context, q *Queue, who access.Principal) error {
	whole := catalogtype.Ref{Space: f.space, Name: f.fileImport.Table}
	names, err := q.sheetTables(ctx, whole, f.Parts())
	if err != nil || names == nil {
		return cmp.Or(err, q.runs.MayLoad(ctx, who, Origin, whole))
	}
	f.Sheets, f.tables = f.Parts(), names
	for _, name := range names {
		if err := q.runs.MayLoad(ctx, who, Origin, catalogtype.Ref{Space: f.space, Name: name}); err != nil {
			return InFile(name, err)
		}
	}
	return nil
}

func (f received) start(ctx context.Context, q *Queue, who access.Principal) (runs []catalogtype.Run, _ error) {
	imp := f.fileImport
	imp.Nulls = imp.Read.Nulls
	options, err := json.Marshal(imp)
	if err != nil {
		return nil, err
	}
	err = q.importInto(ctx, who, Import{
		Space: f.space, Tables: f.tables, Kind: kindFile, Options: options, Save: f.Save,
		Make: func(ctx context.Context, attempt origin.Attempt) (err error) {
			runs, err = imp.load(ctx, q, attempt, f.File)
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
		loaded, err := q.runs.Load(ctx, attempt, Origin, imp.Table, imp.LoadOptions, whole.fill)
		return []catalogtype.Run{loaded}, err
	}
	parts, err := q.checkParts(ctx, attempt, imp.Sheets, whole)
	if err != nil {
		return nil, err
	}
	return q.loadParts(ctx, attempt, parts)
}
