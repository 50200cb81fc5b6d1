package datapackage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on a package that is read.
const (
	maxDescriptorBytes = 64 << 20
	maxResources       = 1000
	// MaxBytes bounds a zip, packed and unpacked.
	MaxBytes = 16 << 30
)

var digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Package is a checked descriptor, with the files that it names.
type Package struct {
	Descriptor
	files fs.FS
}

// Source is a package to import: a [*Package] or a [*Foreign].
type Source interface {
	// TableNames lists the tables, in the order of the descriptor.
	TableNames() []string
	// Copy adds the files that an import needs to a sink as they are, and the descriptor last.
	Copy(Sink) error
}

// ownProperty finds a property that only Vintage writes.
var ownProperty = regexp.MustCompile(`"vintage:\w+"\s*:`)

// OpenAny reads the descriptor of an export, or of another tool's package. An export that has lost only
// some of its marks is refused, and not taken for another tool's.
func OpenAny(files fs.FS) (Source, error) {
	descriptor, err := readDescriptor(files)
	switch {
	case err != nil:
		return nil, err
	case ownProperty.Match(descriptor):
		return openExport(files, descriptor)
	}
	return openForeign(files, descriptor)
}

// Open reads the descriptor. It refuses a package that Vintage could not have written.
func Open(files fs.FS) (*Package, error) {
	descriptor, err := readDescriptor(files)
	switch {
	case err != nil:
		return nil, err
	case !ownProperty.Match(descriptor):
		return nil, fault.Invalid("", "%s has no digests to verify, so Vintage did not export this", DescriptorName)
	}
	return openExport(files, descriptor)
}

func readDescriptor(files fs.FS) ([]byte, error) {
	if _, err := fs.Stat(files, DescriptorName); errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Invalid("", "there is no %s, so this is not a whole export or Data Package", DescriptorName)
	}
	return readDocument(files, DescriptorName, maxDescriptorBytes)
}

func openExport(files fs.FS, descriptor []byte) (*Package, error) {
	p := &Package{files: files}
	err := json.Unmarshal(descriptor, &p.Descriptor)
	if err == nil {
		p.Name, p.FullName = cmp.Or(p.FullName, p.Name), ""
		for i, r := range p.Resources {
			p.Resources[i].Name, p.Resources[i].FullName = cmp.Or(r.FullName, r.Name), ""
		}
		err = p.check()
	}
	if err != nil {
		return nil, unreadable(DescriptorName, err)
	}
	return p, nil
}

func (p *Package) check() error {
	if len(p.Resources) == 0 || len(p.Resources)+len(p.Erased) > maxResources {
		return fault.Invalid("resources", "there must be from 1 to %d, with those that are erased", maxResources)
	}
	var faults fault.List
	listed := map[string]bool{}
	list := func(field string, r Resource, err error) {
		faults.Merge(field, err)
		if listed[r.Name] {
			faults.Add(field, "%s is listed twice", fault.Quote(r.Name))
		}
		listed[r.Name] = true
	}
	for i, r := range p.Resources {
		list(fault.Index("resources", i), r, r.check())
	}
	for i, r := range p.Erased {
		list(fault.Index("vintage:erased", i), r, r.checkErased())
	}
	return faults.Err()
}

func isTableName(name string) bool {
	declared, err := naming.Declared("", name)
	return err == nil && declared == name
}

// checkErased checks the fields that verify prints, where free text could imitate another table's line.
// Rows that were damaged before they were erased have no digest.
func (r Resource) checkErased() error {
	switch {
	case !isTableName(r.Name):
		return fault.Invalid("name", "%s is not the name of a table", fault.Quote(r.Name))
	case r.Digest != "" && !digestPattern.MatchString(r.Digest):
		return fault.Invalid("vintage:digest", "is malformed")
	}
	return nil
}

func (r Resource) check() error {
	columns := r.Schema.Columns()
	switch {
	case !digestPattern.MatchString(r.Digest):
		return fault.Invalid("vintage:digest", "is missing or malformed, so Vintage did not export this as it is now")
	case !isTableName(r.Name):
		return fault.Invalid("name", "%s is not the name of a table", fault.Quote(r.Name))
	case r.Format != CSV && r.Format != Parquet:
		return fault.Invalid("format", "must be csv or parquet")
	case r.Path != naming.FileName(r.Name, "."+r.Format):
		// This also keeps every file inside the package.
		return fault.Invalid("path", "must be %s", naming.FileName(r.Name, "."+r.Format))
	case len(columns) == 0 || len(columns) > warehouse.MaxColumns:
		return fault.Invalid("schema.fields", "there must be from 1 to %d", warehouse.MaxColumns)
	case slices.ContainsFunc(columns, func(c warehouse.Column) bool { return c.Type.Kind == 0 }):
		return fault.Invalid("schema.fields", "each needs a vintage:type")
	case !columns.Normalize().Equal(columns):
		return fault.Invalid("schema.fields", "the names must differ, and hold only lower-case letters, digits and _")
	}
	_, err := columns.Select(r.Schema.PrimaryKey...)
	return fault.At("schema.primaryKey", err)
}

// Rows reads a resource's file exactly, guessing nothing.
func (p *Package) Rows(r Resource) (warehouse.Reader, error) {
	file, size, err := openFile(p.files, r.Path)
	if err != nil {
		return nil, err
	}
	if r.Format == CSV {
		return fileReader{tabular.ReadExactCSV(file, r.Schema.Columns()), r.Path, file}, nil
	}
	content, ok := file.(io.ReaderAt)
	var closer io.Closer = file
	if !ok {
		defer file.Close()
		spooled, err := Spool(file, r.Path)
		if err != nil {
			return nil, err
		}
		content, size, closer = spooled, spooled.Size(), spooled
	}
	rows, err := tabular.ReadExactParquet(content, size, r.Schema.Columns())
	if err != nil {
		return nil, errors.Join(unreadable(r.Path, err), closer.Close())
	}
	return fileReader{rows, r.Path, closer}, nil
}

// TableNames implements [Source].
func (p *Package) TableNames() (names []string) {
	for _, r := range p.Resources {
		names = append(names, r.Name)
	}
	return names
}

// Copy implements [Source].
func (p *Package) Copy(sink Sink) error {
	var paths []string
	for _, r := range p.Resources {
		paths = append(paths, r.Path)
	}
	return copyFiles(sink, p.files, paths)
}

// fileReader names its file in errors, and closes it.
type fileReader struct {
	warehouse.Reader
	name string
	file io.Closer
}

func (r fileReader) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	if err != nil && !errors.Is(err, io.EOF) && ctx.Err() == nil {
		err = unreadable(r.name, err)
	}
	return batch, err
}

func (r fileReader) Close() error {
	_ = r.file.Close() // It was only read.
	return r.Reader.Close()
}
