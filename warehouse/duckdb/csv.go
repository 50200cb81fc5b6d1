package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

// staging is the one folder in which SQL can read or write a file.
func (d *driver) staging() string { return filepath.Join(d.scratch, "staging") }

func (d *driver) AppendCSV(ctx context.Context, name warehouse.Name, schema warehouse.Schema, file bulk.CSV) error {
	// read_csv would take these for a pattern.
	if strings.ContainsAny(d.staging(), "*?[") {
		return errors.ErrUnsupported
	}
	path, size, err := d.stage(ctx, file.Content)
	if path != "" {
		defer os.Remove(path)
	}
	if err != nil {
		return err
	}
	tx, err := d.db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return classify(ctx, err)
	}
	var rows int64
	source := readCSV(path, schema, file.Delimiter, size/max(1, file.Rows))
	err = classify(ctx, tx.QueryRowContext(ctx, "INSERT INTO "+d.target(name)+" SELECT * FROM "+source).Scan(&rows))
	if errors.Is(err, warehouse.ErrInvalid) || errors.Is(err, warehouse.ErrTooLarge) || err == nil && rows != file.Rows {
		err = errors.ErrUnsupported
	}
	if err != nil {
		if failure := tx.Rollback(); failure != nil {
			return classify(ctx, failure)
		}
		return err
	}
	return classify(ctx, tx.Commit())
}

// stage returns the path of a copy, which the caller removes even after an error.
func (d *driver) stage(ctx context.Context, content io.Reader) (path string, size int64, _ error) {
	if err := os.MkdirAll(d.staging(), 0o700); err != nil {
		return "", 0, err
	}
	staged, err := os.CreateTemp(d.staging(), "*.csv")
	if err != nil {
		return "", 0, err
	}
	for err == nil {
		var n int64
		n, err = io.CopyN(staged, content, 4<<20)
		size += n
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return staged.Name(), size, errors.Join(err, staged.Close())
}

// readCSV writes a call of read_csv that leaves nothing for the engine to guess.
func readCSV(path string, schema warehouse.Schema, delimiter byte, rowBytes int64) string {
	// A thread takes a quarter of a buffer at a time. If that is less than a row group, the engine
	// copies the rows again to merge them, which adds a half to the time.
	buffer := min(max(5*rowGroupRows*rowBytes, 32<<20), 128<<20)
	columns := make([]string, len(schema))
	for i, c := range schema {
		columns[i] = text(c.Name) + ": " + text(dialect.TypeName(c.Type))
	}
	return fmt.Sprintf(`read_csv(%s, columns = {%s}, delim = %s, quote = '"', escape = '"', header = true, auto_detect = false,
		allow_quoted_nulls = false, strict_mode = true, hive_partitioning = false, compression = 'none',
		buffer_size = %d, max_line_size = 2000000)`,
		text(path), strings.Join(columns, ", "), text(string(rune(delimiter))), buffer)
}
