package tabular

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// ReadExactCSV undoes [Write] with [CSV]. It guesses and trims nothing, and the header must be the
// schema's names.
func ReadExactCSV(r io.Reader, schema warehouse.Schema) warehouse.Reader {
	in := newCSVScanner(&window{in: r, line: 1}, dialect{delimiter: ','})
	var rows slab
	started := false
	return warehouse.NewReader(schema, func() (warehouse.Row, error) {
		if !started {
			started = true
			if err := readExactHeader(in, schema.Names()); err != nil {
				return nil, err
			}
		}
		source, err := in.next()
		if err != nil {
			return nil, err
		}
		if len(source.cells) != len(schema) {
			return nil, lineFault(source.line, "has %s, and the header has %d", plural(len(source.cells), "field"), len(schema))
		}
		row := rows.row(len(schema))
		for i, c := range source.cells {
			if c == (cell{}) {
				continue
			}
			if row[i], err = warehouse.Parse(schema[i].Type, c.text); err != nil {
				return nil, lineFault(source.line, "column %s: %v", schema[i].Name, err)
			}
		}
		return row, nil
	}, nil)
}

func readExactHeader(in scanner, names []string) error {
	header, err := in.next()
	if errors.Is(err, io.EOF) {
		return errEmpty()
	}
	if err == nil && !slices.EqualFunc(header.cells, names, func(c cell, name string) bool { return c.text == name }) {
		return lineFault(1, "the header is not %s", strings.Join(names, ","))
	}
	return err
}

// ReadExactParquet undoes [WriteParquet]. The file must have the schema's names and types.
func ReadExactParquet(r io.ReaderAt, size int64, schema warehouse.Schema) (warehouse.Reader, error) {
	p, err := openParquet(r, size)
	if err != nil {
		return nil, err
	}
	if !p.schema.Equal(schema) {
		return nil, fault.Invalid("", "the columns are %s, and not %s", describe(p.schema), describe(schema))
	}
	return p.table(schema, Options{}).Rows(), nil
}

func describe(schema warehouse.Schema) string {
	columns := make([]string, len(schema))
	for i, c := range schema {
		columns[i] = c.Name + " " + c.Type.String()
	}
	return "(" + strings.Join(columns, ", ") + ")"
}
