package datapackage

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/charset"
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

// Open reads the descriptor. It refuses a package that Vintage could not have written.
func Open(files fs.FS) (*Package, error) {
	file, err := files.Open(DescriptorName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Invalid("", "there is no %s, so this is not a whole export", DescriptorName)
	}
	if err != nil {
		return nil, unreadable(DescriptorName, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxDescriptorBytes+1))
	if len(data) > maxDescriptorBytes {
		return nil, fault.TooLarge("%s has at most %d MiB", DescriptorName, maxDescriptorBytes>>20)
	}
	p := &Package{files: files}
	if err == nil {
		data, err = charset.Decode(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &p.Descriptor)
	}
	if err == nil {
		err = p.check()
	}
	if err != nil {
		return nil, unreadable(DescriptorName, err)
	}
	return p, nil
}

func unreadable(name string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fault.Invalid("", "%s: %v", name, err)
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
		return fault.Invalid("vintage:digest", "is missing or malformed, so Vintage did not export this: import its files one by one")
	case !isTableName(r.Name):
		return fault.Invalid("name", "%s is not the name of a table", fault.Quote(r.Name))
	case r.Format != CSV && r.Format != Parquet:
		return fault.Invalid("format", "must be csv or parquet")
	case r.Path != naming.FileName(r.Name, "."+r.Format):
		// This also keeps every file inside the package.
		return fault.Invalid("path", "must be %s.%s", r.Name, r.Format)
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
	file, size, err := p.open(r.Path)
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

func (p *Package) open(name string) (fs.File, int64, error) {
	info, err := fs.Stat(p.files, name)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a file")
	}
	if err != nil {
		return nil, 0, unreadable(name, err)
	}
	file, err := p.files.Open(name)
	if err != nil {
		return nil, 0, unreadable(name, err)
	}
	return file, info.Size(), nil
}

// Copy adds the package's files to a sink as they are, and the descriptor last.
func (p *Package) Copy(sink Sink) error {
	for _, r := range append(slices.Clone(p.Resources), Resource{Path: DescriptorName}) {
		from, _, err := p.open(r.Path)
		if err != nil {
			return err
		}
		to, err := sink.Create(r.Path)
		if err == nil {
			_, err = io.Copy(to, from)
		}
		if err := errors.Join(err, from.Close()); err != nil {
			return err
		}
	}
	return nil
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

// Spool copies content to a temporary file, for a format that must be read out of order.
func Spool(content io.Reader, name string) (*crypt.Temp, error) {
	file, err := crypt.NewTemp()
	if err != nil {
		return nil, fmt.Errorf("make room for %s: %w", name, fault.Disk(err))
	}
	size, err := io.Copy(file, io.LimitReader(content, MaxBytes+1))
	if _, disk := errors.AsType[*fs.PathError](err); err != nil && !disk {
		err = unreadable(name, err)
	} else if size > MaxBytes {
		err = fault.TooLarge("%s has more than %d GiB", name, MaxBytes>>30)
	}
	if err != nil {
		return nil, errors.Join(fault.Disk(err), file.Close())
	}
	return file, nil
}

// Unzip returns the files of a zipped package. Where the package is in a folder of the zip, as
// it is when people zip a folder, they are that folder's.
func Unzip(content io.ReaderAt, size int64) (fs.FS, error) {
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return nil, fault.Invalid("", "this is not a whole zip: %v", err)
	}
	if !tabular.ZipFits(archive, MaxBytes) {
		return nil, fault.TooLarge("a zipped package unpacks to at most %d GiB", MaxBytes>>30)
	}
	if _, err := fs.Stat(archive, DescriptorName); err != nil {
		if found, _ := fs.Glob(archive, "*/"+DescriptorName); len(found) == 1 {
			return fs.Sub(archive, path.Dir(found[0]))
		}
	}
	return archive, nil
}
