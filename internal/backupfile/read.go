package backupfile

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// File is a backup whose checksums are right.
type File struct {
	zip      *zip.Reader
	manifest manifest
}

// Damaged is the refusal of a file that cannot be read as a backup.
func Damaged(cause error) error {
	return fault.Invalid("", "this is a damaged backup, or no backup: %v", cause)
}

// Open reads the whole backup once. It refuses one that is damaged or in a later format.
func Open(archive *zip.Reader) (*File, error) {
	f := &File{zip: archive}
	text, err := fs.ReadFile(archive, manifestName)
	if err == nil {
		err = json.Unmarshal(text, &f.manifest)
	}
	if f.manifest.Format > format {
		return nil, fault.Conflict("this backup was written by a newer Vintage (its format is %d, and this one knows %d): upgrade Vintage", f.manifest.Format, format)
	}
	if err == nil {
		err = f.CopyDatabase(io.Discard)
	}
	for i := 0; err == nil && i < len(f.Tables()); i++ {
		err = f.copy(io.Discard, tablePath(f.Tables()[i]))
	}
	if err != nil {
		return nil, Damaged(err)
	}
	return f, nil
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

// Rows reads a table. The caller closes it.
func (f *File) Rows(name string) (warehouse.Reader, error) {
	entry, err := f.zip.Open(tablePath(name))
	if err != nil {
		return nil, Damaged(err)
	}
	lines := json.NewDecoder(entry)
	var schema warehouse.Schema
	if err := lines.Decode(&schema); err != nil {
		return nil, Damaged(errors.Join(err, entry.Close()))
	}
	return warehouse.NewReader(schema, func() (warehouse.Row, error) {
		row, err := readRow(lines, schema)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, Damaged(err)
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
