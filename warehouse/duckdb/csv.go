package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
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
	path, size, err := d.stage(ctx, io.MultiReader(strings.NewReader(header(file)), file.Content))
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
	query := selectCSV(path, schema, file, size/max(1, file.Rows))
	err = classify(ctx, tx.QueryRowContext(ctx, "INSERT INTO "+d.target(name)+" "+query).Scan(&rows))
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

// header is a first line from which the engine learns how lines end. Without one it could take that from
// inside a value, and with the option new_line it misreads CRLF.
func header(file bulk.CSV) string {
	line := "c" + strings.Repeat(string(rune(file.Delimiter))+"c", len(file.Spellings)-1)
	if file.CRLF {
		return line + "\r\n"
	}
	return line + "\n"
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
	size, err = bulk.Copy(ctx, staged, content)
	return staged.Name(), size, errors.Join(err, staged.Close())
}

// selectCSV writes a query of a file that leaves nothing for the engine to guess.
func selectCSV(path string, schema warehouse.Schema, file bulk.CSV, rowBytes int64) string {
	// A thread takes a quarter of a buffer at a time. If that is less than a row group, the engine
	// copies the rows again to merge them, which adds a half to the time.
	buffer := min(max(5*rowGroupRows*rowBytes, 32<<20), 128<<20)
	fields, values := make([]string, len(schema)), make([]string, len(schema))
	for i, c := range schema {
		field, spelling := "c"+strconv.Itoa(i), file.Spellings[i]
		exact := dialect.TypeName(c.Type)
		fields[i], values[i] = field+": "+text(exact), field
		if !spelling.Plain() {
			fields[i], values[i] = field+": 'VARCHAR'", "CAST("+respell(field, spelling)+" AS "+exact+")"
		}
	}
	return fmt.Sprintf(`SELECT %s FROM read_csv(%s, columns = {%s}, delim = %s, quote = '"', escape = '"', header = true,
		auto_detect = false, allow_quoted_nulls = false, strict_mode = true, hive_partitioning = false, compression = 'none',
		buffer_size = %d, max_line_size = 2000000)`,
		strings.Join(values, ", "), text(path), strings.Join(fields, ", "), text(string(rune(file.Delimiter))), buffer)
}

// respell turns the SQL of a field's text into SQL that can be cast to its type.
func respell(field string, s bulk.Spelling) string {
	switch {
	case s.Layouts != nil:
		layouts := make([]string, len(s.Layouts))
		for i, layout := range s.Layouts {
			layouts[i] = text(layout)
		}
		return "strptime(" + field + ", [" + strings.Join(layouts, ", ") + "])"
	case s.Words != nil:
		cases := "CASE lower(" + field + ")"
		for word, value := range s.Words {
			cases += fmt.Sprintf(" WHEN %s THEN %t", text(word), value)
		}
		return cases + " END"
	case s.DecimalComma && s.Grouped:
		return "replace(replace(" + field + ", '.', ''), ',', '.')"
	case s.DecimalComma:
		return "replace(" + field + ", ',', '.')"
	}
	return "replace(" + field + ", ',', '')"
}
