// Package backupfile writes and reads a backup.
//
// It is a zip of catalog.sqlite, tables/NAME.jsonl for each warehouse table, and backup.json, which
// gives the format's version and lists the tables. A table's first line is its columns. Each other
// line is a row: an array of null, or the text that [warehouse.Parse] reads. With a key, the zip
// is inside an age file.
package backupfile

import (
	"archive/zip"
	"compress/flate"
	"context"
	"encoding/json"
	"io"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	format       = 1
	manifestName = "backup.json"
	databaseName = "catalog.sqlite"
)

type manifest struct {
	Format int      `json:"format"`
	Tables []string `json:"tables"`
}

func tablePath(name string) string { return "tables/" + name + ".jsonl" }

// Writer writes a backup, which cannot be read until [Writer.Finish].
type Writer struct {
	zip    *zip.Writer
	tables []string
	// sealed is nil without a key.
	sealed io.WriteCloser
}

// NewWriter starts a backup. The key may be nil.
func NewWriter(w io.Writer, key *warehouse.Key) (_ *Writer, err error) {
	var sealed io.WriteCloser
	if key != nil {
		if sealed, err = (*crypt.Key)(key).Encrypt(w); err != nil {
			return nil, err
		}
		w = sealed
	}
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	return &Writer{zip: archive, sealed: sealed}, nil
}

// AddDatabase copies the SQLite file.
func (w *Writer) AddDatabase(content io.Reader) error {
	entry, err := w.zip.Create(databaseName)
	if err == nil {
		_, err = io.Copy(entry, content)
	}
	return err
}

// AddTable copies rows, and closes them.
func (w *Writer) AddTable(ctx context.Context, name string, rows warehouse.Reader) error {
	defer rows.Close()
	entry, err := w.zip.Create(tablePath(name))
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
	w.tables = append(w.tables, name)
	return nil
}

// Finish completes the backup.
func (w *Writer) Finish() error {
	entry, err := w.zip.Create(manifestName)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(entry).Encode(manifest{format, w.tables}); err != nil {
		return err
	}
	if err := w.zip.Close(); err != nil || w.sealed == nil {
		return err
	}
	return w.sealed.Close()
}
