package apply

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/applied"
	"github.com/vintage-data/vintage/warehouse"
)

const filesSection = "files"

// importedFile is an entry of the section "files".
type importedFile struct {
	importedTable
	Path string   `json:"path" doc:"A file of the project, from this file's folder or from the project's."`
	Key  []string `json:"key,omitempty"`
	warehouse.FileOptions
}

// importedTable is the part of an imported table's definition that does not depend on its rows.
type importedTable struct {
	Name        string                      `json:"name"`
	Label       string                      `json:"label,omitempty"`
	Description string                      `json:"description,omitempty"`
	Keywords    []string                    `json:"keywords,omitempty"`
	Private     bool                        `json:"private,omitempty"`
	Retention   catalog.Duration            `json:"retention,omitempty"`
	FreshWithin catalog.Duration            `json:"fresh_within,omitempty"`
	Columns     []catalog.ColumnDescription `json:"columns,omitempty"`
}

// storedImport is the whole definition. Its imports keep the other fields.
type storedImport struct {
	importedTable
	Read json.RawMessage `json:"file,omitempty"`
	Seen json.RawMessage `json:"file_seen,omitempty"`
}

// lastImport is what the latest apply that imported a file read, and what that made.
type lastImport struct {
	// Content, Read and Key are digests of the file, of how it was read, and of the key's columns.
	Content, Read, Key string
	TableID            string
	Version            int
}

var errNoPath = fault.Invalid("", "is needed: name a file of the project")

func outsideProject(written string) error {
	return fault.Invalid("", "%s is outside the project's folder: move the file in, or use import", fault.Quote(written))
}

func noSuchFile(written string) error {
	return fault.Invalid("", "the project has no file %s", fault.Quote(written))
}

// fileImport applies one entry. Its rows are written beforehand, and become current in the apply's transaction.
type fileImport struct {
	*section.Entry
	file importedFile
	// now describes the file as it was read.
	now    lastImport
	staged *run.Staged
}

func prepareFile(ctx context.Context, e *section.Entry, file importedFile) (section.Step, error) {
	f := &fileImport{Entry: e, file: file}
	f.now.Read, f.now.Key = digestOf(file.FileOptions), digestOf(append([]string{}, file.Key...))
	if err := f.digest(); err != nil {
		return nil, err
	}
	table, last, plan, err := f.compare(ctx)
	if err == nil && !plan.Gone && f.due(table, last) {
		err = f.stageOrReuse(ctx, last)
	}
	if err == nil && f.staged != nil {
		e.Table = &section.Table{ID: table.ID, Staged: f.staged.Columns()}
		if !slices.Equal(table.Columns, e.Table.Staged) && table.ID != "" {
			e.Table.FormerColumns = table.Columns
		}
	}
	return f.commit, err
}

func digestOf[T any](value T) string {
	data, _ := json.Marshal(value) // It was decoded from text.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// read gives the file to use, which reads all of it, and notes its digest.
func (f *fileImport) read(use func(io.Reader) error) error {
	content, err := f.open()
	if err != nil {
		return fault.At("path", err)
	}
	defer content.Close()
	hash := sha256.New()
	err = use(io.TeeReader(content, hash))
	f.now.Content = hex.EncodeToString(hash.Sum(nil))
	return err
}

func (f *fileImport) open() (fs.File, error) {
	name, located := f.DataNames[f.file.Path]
	if !located {
		name = path.Clean(f.file.Path)
	}
	switch {
	case f.file.Path == "":
		return nil, errNoPath
	case !fs.ValidPath(name):
		return nil, outsideProject(f.file.Path)
	case f.Data == nil:
		return nil, fault.Invalid("", "%s did not come with the definitions: send the project's data too", fault.Quote(f.file.Path))
	}
	content, err := f.Data.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noSuchFile(f.file.Path)
	}
	return content, err
}

// compare merges the table's description. Last is nil unless an apply has imported into this very table.
func (f *fileImport) compare(ctx context.Context) (table catalog.Table, last *lastImport, plan section.Plan[importedTable], err error) {
	subject := section.Subject[importedTable]{File: f.file.importedTable}
	table, visible, err := section.ReadTable(ctx, f.Entry, load.Origin, &subject)
	switch {
	case err != nil:
		return table, nil, plan, err
	case !visible || table.ID != "" && (table.Origin != load.Origin || table.Buildable):
		return table, nil, plan, fault.Conflict("the name %s is taken by a table that is not imported from a file: choose another", f.Name)
	case subject.Stored != nil:
		subject.Stored.Name = f.file.Name // A table has several spellings.
	}
	record, _ := f.Records.Get(applied.Imports, f.Name)
	if json.Unmarshal([]byte(record.Definition), &last) == nil && last.TableID != table.ID {
		// A changed file may define a deleted table anew.
		if table.ID == "" && !f.same(last) {
			f.Records.Forget(f.Section, f.Name)
		}
		last = nil
	}
	plan, err = section.Reconcile(f.Entry, subject)
	return table, last, plan, err
}

func (f *fileImport) same(last *lastImport) bool {
	return last != nil && last.Content == f.now.Content && last.Read == f.now.Read && last.Key == f.now.Key
}

func (f *fileImport) due(table catalog.Table, last *lastImport) bool {
	return !f.same(last) || f.Overwrite && last.Version != table.Version
}

// stage keeps the columns' present types and units, unless the file is now to be read in another way.
func (f *fileImport) stage(ctx context.Context, last *lastImport) error {
	opts := load.FileOptions{Name: f.file.Path, Read: f.file.FileOptions, Forget: last != nil && last.Read != f.now.Read}
	opts.Key, opts.Private = f.file.Key, f.file.Private
	if opts.Key == nil && (last != nil && last.Key != f.now.Key || f.Overwrite) {
		opts.Key = []string{}
	}
	stage := func(content io.Reader) (err error) {
		f.staged, err = f.Core.Imports.Stage(ctx, f.Who, catalog.Ref{Space: f.Space, Name: f.file.Name}, content, opts)
		return err
	}
	err := f.read(stage)
	if errors.Is(err, fault.ErrInvalid) && f.Overwrite && !opts.Forget {
		opts.Forget = true
		err = f.read(stage)
	}
	return err
}

func (f *fileImport) commit(ctx context.Context) error {
	table, last, plan, err := f.compare(ctx)
	if err != nil || plan.Gone {
		return err
	}
	if err := f.RestoreTable(ctx, plan.Restore); err != nil {
		return err
	}
	due := f.due(table, last)
	if due && f.staged == nil {
		return section.ErrChanged
	}
	if last != nil && last.Version != table.Version {
		f.reportOtherRows(table, last, due)
	}
	f.Table = &section.Table{ID: table.ID, Save: plan.Save}
	if due {
		if err := f.commitRows(ctx, table); err != nil {
			return err
		}
	}
	_, body, err := f.Core.Meta.TableWithDefinition(ctx, f.Table.ID)
	if err != nil {
		return err
	}
	var stored storedImport
	if err := json.Unmarshal(body, &stored); err != nil {
		return err
	}
	plan.Value.Name = stored.Name
	stored.importedTable = plan.Value
	f.Table.Definition, err = catalog.Define(load.Origin, stored)
	return err
}

// reportOtherRows says that someone has replaced the rows that were last applied.
func (f *fileImport) reportOtherRows(table catalog.Table, last *lastImport, due bool) {
	mismatch := section.Mismatch{
		Field: "version", File: []byte(strconv.Itoa(last.Version)), Store: []byte(strconv.Itoa(table.Version)),
		Hint: "its rows were imported or restored in another way",
	}
	switch {
	case !due:
		f.Drift = append(f.Drift, mismatch)
	case !f.staged.Changes():
	case f.Overwrite:
		f.Replaced = append(f.Replaced, mismatch)
	default:
		f.Conflicts = append(f.Conflicts, mismatch)
	}
}

func (f *fileImport) commitRows(ctx context.Context, before catalog.Table) error {
	made, after, err := f.staged.Commit(ctx)
	if errors.Is(err, run.ErrOvertaken) {
		return section.ErrChanged
	}
	if err != nil {
		return err
	}
	f.Warnings, f.Unshared = made.Warnings, made.Unshared
	switch {
	case before.ID == "":
		f.Change = catalog.Created
	case made.Changed || after.Revision != before.Revision:
		f.Change = catalog.Updated
	}
	f.Table.ID, f.Table.FormerColumns = after.ID, f.staged.FormerColumns()
	f.now.TableID, f.now.Version = after.ID, after.Version
	record, err := json.Marshal(f.now)
	f.Records.Put(applied.Record{Section: applied.Imports, Name: f.Name, Definition: string(record)})
	return err
}
