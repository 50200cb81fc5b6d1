// Package backupfile writes and reads a backup.
//
// It is a zip. It has tables/NAME.jsonl for each warehouse table, and backup.json, which gives the format's version and
// lists the tables. A catalog database on SQLite is the file catalog.sqlite, and one on PostgreSQL is catalog/NAME.jsonl
// for each table. Format 1 has only the first kind, and only DuckDB's tables.
//
// A table's first line is its columns. Each other line is a row: an array of null, or the text that [warehouse.Parse]
// reads. With a key, the zip is inside an age file.
package backupfile

import (
	"archive/zip"
	"compress/flate"
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	format       = 2
	manifestName = "backup.json"
	databaseName = "catalog.sqlite"
)

type manifest struct {
	Format int `json:"format"`
	// Engine and Address are the warehouse's.
	Engine  warehouse.Dialect `json:"engine"`
	Address string            `json:"address"`
	Tables  []string          `json:"tables"`
	// Catalog lists the catalog database's tables, unless that is a SQLite file.
	Catalog []string `json:"catalog,omitempty"`
}

func catalogPath(name string) string { return "catalog/" + name + ".jsonl" }

func tablePath(name string) string { return "tables/" + name + ".jsonl" }

// Writer writes a backup, which cannot be read until [Writer.Finish].
type Writer struct {
	zip      *zip.Writer
	manifest manifest
	// sealed is nil without a key.
	sealed io.WriteCloser
}

// NewWriter starts a backup of a warehouse and its catalog. The key may be nil.
func NewWriter(w io.Writer, key *warehouse.Key, of warehouse.Info) (_ *Writer, err error) {
	var sealed io.WriteCloser
	if key != nil {
		if sealed, err = (*crypt.Key)(key).Encrypt(w); err != nil {
			return nil, err
		}
		w = sealed
	}
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	return &Writer{zip: archive, sealed: sealed, manifest: manifest{Format: format, Engine: of.Dialect, Address: of.Address}}, nil
}

// AddDatabase copies the SQLite file.
func (w *Writer) AddDatabase(content io.Reader) error {
	entry, err := w.zip.Create(databaseName)
	if err == nil {
		_, err = io.Copy(entry, content)
	}
	return err
}

// AddDump copies Vintage's own tables from a catalog database that is not a file.
func (w *Writer) AddDump(ctx context.Context, from store.Dump) error {
	tables, err := from.Tables(ctx)
	if err != nil {
		return err
	}
	w.manifest.Catalog = slices.DeleteFunc(tables, func(table string) bool { return !store.Own(table) })
	for _, table := range w.manifest.Catalog {
		rows, err := from.Rows(ctx, table)
		if err != nil {
			return err
		}
		if err := w.add(ctx, catalogPath(table), rows); err != nil {
			return err
		}
	}
	return nil
}

// AddTable copies the rows of a warehouse table, and closes them.
func (w *Writer) AddTable(ctx context.Context, name string, rows warehouse.Reader) error {
	w.manifest.Tables = append(w.manifest.Tables, name)
	return w.add(ctx, tablePath(name), rows)
}

func (w *Writer) add(ctx context.Context, path string, rows warehouse.Reader) error {
	defer rows.Close()
	entry, err := w.zip.Create(path)
	if err != nil {
		return err
	}
	lines := json.NewEncoder(entry)
	if err := lines.Encode(rows.Schema()); err != nil {
		return err
	}
	cells := make([]*string, len(rows.Schema()))
	for row, err := range warehouse.All(ctx, rows) {
		if err != nil {
			return err
		}
		for i, v := range row {
			cells[i] = nil
			if !v.IsNull() {
				cells[i] = new(v.String())
			}
		}
		if err := lines.Encode(cells); err != nil {
			return err
		}
	}
	return nil
}

// Finish completes the backup.
func (w *Writer) Finish() error {
	entry, err := w.zip.Create(manifestName)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(entry).Encode(w.manifest); err != nil {
		return err
	}
	if err := w.zip.Close(); err != nil || w.sealed == nil {
		return err
	}
	return w.sealed.Close()
}
