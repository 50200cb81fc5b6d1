package backupfile

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// File is a backup whose checksums are right.
type File struct {
	zip      *zip.Reader
	manifest manifest
}

func damaged(cause error) error {
	return fault.Invalid("", "this is a damaged backup, or no backup: %v", cause)
}

func unpack(content io.ReaderAt, size int64, key *crypt.Key) (*zip.Reader, error) {
	encrypted := crypt.Encrypted(content)
	if encrypted {
		if key == nil {
			return nil, fault.Conflict("this backup is encrypted: give its key")
		}
		plain, err := key.Decrypt(content, size)
		if errors.Is(err, crypt.ErrWrongKey) {
			return nil, fault.Conflict("this backup was encrypted with another key: give that one")
		} else if err != nil {
			return nil, damaged(err)
		}
		content, size = plain, plain.Size()
	}
	archive, err := zip.NewReader(content, size)
	switch {
	case err != nil:
		return nil, damaged(err)
	case key != nil && !encrypted:
		return nil, fault.Conflict("this backup was made without a key: give none")
	}
	return archive, nil
}

// Open reads the whole backup once. It refuses one that is damaged or in a later format, and any key
// but the one that it was made with.
func Open(content io.ReaderAt, size int64, key *warehouse.Key) (*File, error) {
	archive, err := unpack(content, size, (*crypt.Key)(key))
	if err != nil {
		return nil, err
	}
	f := &File{zip: archive}
	var text bytes.Buffer // fs.ReadFile would allocate whatever size a damaged zip states.
	if err = f.copy(&text, manifestName); err == nil {
		err = json.Unmarshal(text.Bytes(), &f.manifest)
	}
	if f.manifest.Format > format {
		const message = "this backup was written by a newer Vintage (its format is %d, and this one knows %d): upgrade Vintage"
		return nil, fault.Conflict(message, f.manifest.Format, format)
	}
	if err != nil {
		return nil, damaged(err)
	}
	for _, path := range f.paths() {
		if err := f.copy(io.Discard, path); err != nil {
			return nil, damaged(err)
		}
	}
	return f, nil
}

// paths lists all that the manifest promises.
func (f *File) paths() (paths []string) {
	if f.Dump() == nil {
		paths = append(paths, databaseName)
	}
	for _, table := range f.manifest.Catalog {
		paths = append(paths, catalogPath(table))
	}
	for _, table := range f.manifest.Tables {
		paths = append(paths, tablePath(table))
	}
	return paths
}

// Engine is that of the warehouse which was backed up.
func (f *File) Engine() warehouse.Dialect { return cmp.Or(f.manifest.Engine, warehouse.DuckDB) }

// Address is where that warehouse was. Format 1 does not say.
func (f *File) Address() string { return f.manifest.Address }

// Dump returns the catalog database's tables, or nil if it is a SQLite file.
func (f *File) Dump() store.Dump {
	if len(f.manifest.Catalog) == 0 {
		return nil
	}
	return dump{f}
}

type dump struct{ file *File }

func (d dump) Tables(context.Context) ([]string, error) { return d.file.manifest.Catalog, nil }

func (d dump) Rows(_ context.Context, table string) (warehouse.Reader, error) {
	return d.file.read(catalogPath(table))
}

func (f *File) copy(w io.Writer, name string) error {
	entry, err := f.zip.Open(name)
	if err != nil {
		return err
	}
	defer entry.Close()
	if size, err := io.Copy(w, entry); err != nil || size > 0 {
		return err
	}
	return fmt.Errorf("%s is empty", name)
}

// CopyDatabase writes the SQLite file.
func (f *File) CopyDatabase(w io.Writer) error { return f.copy(w, databaseName) }

// Tables lists the warehouse tables.
func (f *File) Tables() []string { return f.manifest.Tables }

// Rows reads a warehouse table. The caller closes it.
func (f *File) Rows(name string) (warehouse.Reader, error) { return f.read(tablePath(name)) }

func (f *File) read(path string) (warehouse.Reader, error) {
	entry, err := f.zip.Open(path)
	if err != nil {
		return nil, damaged(err)
	}
	lines := json.NewDecoder(entry)
	var schema warehouse.Schema
	err = lines.Decode(&schema)
	if err == nil && slices.ContainsFunc(schema, func(c warehouse.Column) bool { return c.Type.Kind == 0 }) {
		err = fmt.Errorf("a column of %s has no type", path)
	}
	if err != nil {
		return nil, damaged(errors.Join(err, entry.Close()))
	}
	return warehouse.NewReader(schema, func() (warehouse.Row, error) {
		row, err := readRow(lines, schema)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, damaged(err)
		}
		return row, err
	}, entry.Close), nil
}

func readRow(lines *json.Decoder, schema warehouse.Schema) (row warehouse.Row, err error) {
	var cells []*string
	if err := lines.Decode(&cells); err != nil {
		return nil, err
	}
	if len(cells) != len(schema) {
		return nil, fmt.Errorf("a row has %d values for %d columns", len(cells), len(schema))
	}
	row = make(warehouse.Row, len(cells))
	for i, cell := range cells {
		if cell == nil {
			continue
		}
		if row[i], err = warehouse.Parse(schema[i].Type, *cell); err != nil {
			return nil, err
		}
	}
	return row, nil
}
