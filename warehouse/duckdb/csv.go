package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// staging is the one folder from which SQL can read a file.
func (d *driver) staging() string { return filepath.Join(d.scratch, "staging") }

func (d *driver) AppendCSV(ctx context.Context, name warehouse.Name, schema warehouse.Schema, file warehouse.CSV) error {
	// read_csv would take these for a pattern.
	if strings.ContainsAny(d.staging(), "*?[") {
		return errors.ErrUnsupported
	}
	path, err := d.stage(ctx, file.Content)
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
	err = classify(ctx, tx.QueryRowContext(ctx, "INSERT INTO "+d.target(name)+" SELECT * FROM "+readCSV(path, schema, file.Delimiter)).Scan(&rows))
	if errors.Is(err, warehouse.ErrInvalid) || err == nil && rows != file.Rows {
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
func (d *driver) stage(ctx context.Context, content io.Reader) (string, error) {
	if err := os.MkdirAll(d.staging(), 0o700); err != nil {
		return "", err
	}
	staged, err := os.CreateTemp(d.staging(), "*.csv")
	if err != nil {
		return "", err
	}
	for err == nil {
		if _, err = io.CopyN(staged, content, 4<<20); ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return staged.Name(), errors.Join(err, staged.Close())
}

// readCSV leaves nothing for the engine to guess.
func readCSV(path string, schema warehouse.Schema, delimiter byte) string {
	columns := make([]string, len(schema))
	for i, c := range schema {
		columns[i] = text(c.Name) + ": " + text(dialect.TypeName(c.Type))
	}
	return fmt.Sprintf(`read_csv(%s, columns = {%s}, delim = %s, quote = '"', escape = '"', header = true, auto_detect = false,
		allow_quoted_nulls = false, strict_mode = true, hive_partitioning = false, compression = 'none')`,
		text(path), strings.Join(columns, ", "), text(string(rune(delimiter))))
}
