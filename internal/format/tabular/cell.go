package tabular

import (
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// form is what a file says of a cell, beside its text.
type form uint8

const (
	bare    form = iota // nothing; if it is empty, it is NULL
	quoted              // a CSV field in quotes
	textual             // a JSON string or a sheet's text cell
	numeric             // a JSON or sheet number, so its mark is a point
	opaque              // text whatever it looks like
)

type cell struct {
	text string
	form form
}

// literalCell is known to be text. If it is blank, it is still not NULL.
func literalCell(text string) cell {
	if strings.TrimSpace(text) == "" {
		return cell{text, quoted}
	}
	return cell{text, opaque}
}

// trimmed is the text without the spaces around it.
func (c cell) trimmed() string {
	if t := c.text; t == "" || t[0]-'!' < 0x5e && t[len(t)-1]-'!' < 0x5e {
		return t
	}
	return strings.TrimSpace(c.text)
}

// record is a row of cells, which are valid until the next is read.
type record struct {
	line  int
	cells []cell
}

// scanner yields a file's records, and then io.EOF.
type scanner interface {
	next() (record, error)
}

func errManyColumns(line int) error {
	return fault.TooLarge("line %d has more than %d columns", line, warehouse.MaxColumns)
}
