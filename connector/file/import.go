package file

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/extension"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// Options adjust an import.
type Options struct {
	// Name is the file's name, for errors and to settle what its content does not.
	Name string
	// Read is remembered in the table's definition. What it leaves empty stays as it was.
	Read warehouse.FileOptions
	// Forget starts afresh, without the remembered options or the columns' present types.
	Forget bool
	// Progress, if set, is called often, in the caller's goroutine, once the file has arrived.
	Progress func(Progress)
	catalog.LoadOptions
}

// Progress is how far an import has come. A file is checked from end to end, and then loaded.
type Progress struct {
	Table string `json:"table"`
	Rows  int64  `json:"rows"`
	// Total is zero while the file is checked.
	Total int64 `json:"total,omitempty"`
}

// Import makes a file a new version of a landed table, creating the table if need be. A column
// keeps its type if every value fits that. Of a file with several tables, Read.Sheet must pick one.
func Import(ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, content io.Reader, opts Options) (catalog.Run, error) {
	if err := tabular.CheckOptions(opts.Read); err != nil {
		return catalog.Run{}, err
	}
	if err := extension.Of(cat).MayLand(ctx, who, connector.OriginLanded, table); err != nil {
		return catalog.Run{}, err
	}
	f, err := tabular.Spool(ctx, opts.Name, content)
	if err != nil {
		return catalog.Run{}, inFile(opts.Name, err)
	}
	defer f.Close()
	whole := landing{file: f, Options: opts, skipped: f.Skipped}
	return extension.Of(cat).Land(ctx, who, connector.OriginLanded, table, opts.LoadOptions, whole.fill)
}

// landing takes one table of a file into the catalog.
type landing struct {
	Options
	file *tabular.File
	// skipped are the file's notes, where this run is to carry them.
	skipped []string

	// These are what check found, and for which revision and version of the table.
	table      *tabular.Table
	remembered warehouse.FileOptions
	checked    [2]int
}

// check reads the file through for a table, which is the zero Table but for its name if it is new.
func (l *landing) check(ctx context.Context, t catalog.Table, definition json.RawMessage) (err error) {
	l.file.Progress = func(rows, total int64) {
		if l.Progress != nil {
			l.Progress(Progress{t.Name, rows, total})
		}
	}
	if l.table != nil && l.checked == [2]int{t.Revision, t.Version} {
		return nil
	}
	var earlier struct{ File warehouse.FileOptions }
	var previous warehouse.Schema
	if definition != nil && !l.Forget {
		if err := json.Unmarshal(definition, &earlier); err != nil {
			return fault.Invalid("", "the table's remembered options cannot be read, so set forget (--forget): %v", err)
		}
		previous = t.Columns
	}
	l.remembered, l.checked = tabular.Overlay(l.Read, earlier.File), [2]int{t.Revision, t.Version}
	if l.table, err = l.file.Table(ctx, l.remembered, previous); err != nil {
		return err
	}
	if given := l.Read; l.table.Misfit != "" && given.HeaderRow == 0 && given.FooterRows == 0 && given.Delimiter == "" {
		return fault.Invalid("", "the remembered %s: give it again to confirm it, or set forget (--forget)", l.table.Misfit)
	}
	return nil
}

func (l *landing) fill(ctx context.Context, job *extension.Job) (out extension.Output, err error) {
	if err := l.check(ctx, job.Table, job.Definition); err != nil {
		return out, l.locate(err)
	}
	if err := checkTypes(l.Read.Types, l.table.Schema); err != nil {
		return out, err
	}
	if l.Read.Sheet == "" && l.remembered.Sheet == "" {
		warn(job, l.skipped)
	}
	warn(job, l.table.Guesses)
	rows := l.table.Rows()
	defer rows.Close()
	if l.Progress != nil && l.table.Count > 0 {
		l.Progress(Progress{Table: job.Table.Name, Total: l.table.Count})
	}
	if out.Stored, err = job.Load(ctx, rows); err != nil {
		return out, l.locate(err)
	}
	out.Definition, err = remember(job.Definition, l.remembered)
	return out, err
}

func warn(job *extension.Job, notes []string) {
	for _, note := range notes {
		job.Warn("%s", note)
	}
}

// checkTypes refuses a type for a column that is not there, which is most likely misspelt.
func checkTypes(types map[string]warehouse.Type, columns warehouse.Schema) error {
	var faults fault.List
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if columns.Index(naming.Name(name)) < 0 {
			faults.Add("types", "the file has no column %s; its columns are %s", fault.Quote(name), strings.Join(columns.Names(), ", "))
		}
	}
	return faults.Err()
}

// remember sets the field "file" of a definition, which may be nil, and keeps its other fields.
func remember(definition json.RawMessage, opts warehouse.FileOptions) (_ json.RawMessage, err error) {
	fields := map[string]json.RawMessage{}
	if definition != nil {
		if err := json.Unmarshal(definition, &fields); err != nil {
			return nil, err
		}
	}
	if fields["file"], err = json.Marshal(opts); err != nil {
		return nil, err
	}
	if string(fields["file"]) == "{}" {
		delete(fields, "file")
	}
	return json.Marshal(fields)
}

func (l *landing) locate(err error) error {
	if slices.Contains(l.file.Parts(), l.remembered.Sheet) {
		err = inFile(l.remembered.Sheet, err)
	}
	return inFile(l.Name, err)
}

// inFile puts a file's name, which may be empty, before each fault.
func inFile(name string, err error) error {
	if name == "" || err == nil {
		return err
	}
	invalid, ok := errors.AsType[*catalog.InvalidError](err)
	if !ok {
		return fmt.Errorf("%s: %w", naming.Storable(name), err)
	}
	var faults fault.List
	for _, f := range invalid.Faults {
		faults.Add("", "%s: %s", naming.Storable(name), f)
	}
	return faults.Err()
}
