// Package dialect splits delimited text and JSON into rows, as a Frictionless Table Dialect says.
package dialect

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage/tableschema"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on a row, which are those of any imported file.
const (
	maxCellBytes  = 16 << 20
	maxRowBytes   = 64 << 20
	maxHeaderRows = 20
)

// Dialect is a Table Dialect of version 2, or a CSV Dialect of version 1. The zero Dialect is the default.
type Dialect struct {
	Header        *bool   `json:"header"`
	HeaderRows    []int   `json:"headerRows"`
	HeaderJoin    *string `json:"headerJoin"`
	CommentRows   []int   `json:"commentRows"`
	CommentChar   string  `json:"commentChar"`
	SkipBlankRows bool    `json:"skipBlankRows"`

	Delimiter        string  `json:"delimiter"`
	LineTerminator   string  `json:"lineTerminator"`
	QuoteChar        *string `json:"quoteChar"`
	DoubleQuote      *bool   `json:"doubleQuote"`
	EscapeChar       string  `json:"escapeChar"`
	NullSequence     *string `json:"nullSequence"`
	SkipInitialSpace bool    `json:"skipInitialSpace"`

	Property string   `json:"property"`
	ItemKeys []string `json:"itemKeys"`

	SheetName   string `json:"sheetName"`
	SheetNumber int    `json:"sheetNumber"`
}

// Parse reads a dialect. The frictionless tool nests each format's properties in an object, and those count too.
func Parse(data []byte) (d Dialect, _ error) {
	var nested struct {
		CSV  *Dialect
		JSON struct {
			Property *string
			Keys     *[]string
		}
		Excel struct{ Sheet json.RawMessage }
	}
	if err := json.Unmarshal(data, &d); err != nil {
		return d, err
	}
	nested.CSV, nested.JSON.Property, nested.JSON.Keys = &d, &d.Property, &d.ItemKeys
	if err := json.Unmarshal(data, &nested); err != nil {
		return d, err
	}
	if sheet := nested.Excel.Sheet; sheet != nil && json.Unmarshal(sheet, &d.SheetName) != nil {
		if err := json.Unmarshal(sheet, &d.SheetNumber); err != nil {
			return d, err
		}
	}
	slices.Sort(d.HeaderRows)
	slices.Sort(d.CommentRows)
	return d, d.check()
}

func (d Dialect) check() error {
	marks := []string{d.Delimiter, d.LineTerminator, d.quote(), d.EscapeChar, d.CommentChar}
	switch {
	case slices.ContainsFunc(marks, func(mark string) bool { return len(mark) > 100 }):
		return fault.Invalid("", "a delimiter or other mark has at most 100 bytes")
	case strings.ContainsAny(d.Delimiter+d.quote()+d.EscapeChar, "\r\n"):
		return fault.Invalid("", "only lineTerminator may hold a line end")
	case d.Delimiter != "" && slices.Contains(marks[1:4], d.Delimiter):
		return fault.Invalid("delimiter", "is the same as another mark")
	case len(d.HeaderRows) > maxHeaderRows || len(d.HeaderRows) > 0 && d.HeaderRows[0] < 1:
		return fault.Invalid("headerRows", "has at most %d numbers, each from 1", maxHeaderRows)
	}
	return nil
}

func (d Dialect) quote() string { return *cmp.Or(d.QuoteChar, new(`"`)) }

// HasHeader tells whether rows at the start name the columns.
func (d Dialect) HasHeader() bool {
	return *cmp.Or(d.Header, new(true)) && (d.HeaderRows == nil || len(d.HeaderRows) > 0)
}

// HeaderFirst tells whether the header, if there is one, is just the first row that is not blank or a comment.
func (d Dialect) HeaderFirst() bool {
	return !d.HasHeader() || d.HeaderRows == nil || slices.Equal(d.HeaderRows, []int{1})
}

// Plain tells whether the options of an import can say all that the dialect does.
func (d Dialect) Plain() bool {
	return d.HeaderFirst() && len(d.CommentRows) == 0 && d.CommentChar+d.EscapeChar+d.Property == "" && d.ItemKeys == nil &&
		len(d.Delimiter) <= 1 && d.quote() == `"` && *cmp.Or(d.DoubleQuote, new(true)) && strings.Trim(d.LineTerminator, "\r\n") == "" &&
		d.NullSequence == nil && !d.SkipInitialSpace && !d.SkipBlankRows
}

// Row is a row of a file.
type Row struct {
	// Number counts a file's rows from 1, with its header and comments. Line is where it begins, in text that has lines.
	Number, Line int
	Cells        []tableschema.Cell
	// Keys name the cells of an object. They are nil in any other row.
	Keys []string
	// Blank is set for a line that has nothing but spaces and delimiters.
	Blank bool
}

// Rows ranges over rows. An error is the last item.
type Rows = iter.Seq2[Row, error]

// Place says where the row is, for a message.
func (r Row) Place() string {
	if r.Line > 0 {
		return "line " + strconv.Itoa(r.Line)
	}
	return "row " + strconv.Itoa(r.Number)
}

// Texts returns the cells without the spaces around them.
func (r Row) Texts() []string {
	texts := make([]string, len(r.Cells))
	for i, c := range r.Cells {
		texts[i] = strings.TrimSpace(c.Text)
	}
	return texts
}

// IsComment tells whether commentRows leaves the row out.
func (d Dialect) IsComment(r Row) bool {
	_, found := slices.BinarySearch(d.CommentRows, r.Number)
	return found
}

// Headings joins the rows of a header. With span, a cell above the last row also heads the empty ones after it.
func (d Dialect) Headings(header []Row, span bool) []string {
	width := 0
	for _, row := range header {
		width = max(width, len(row.Cells))
	}
	parts := make([][]string, width)
	for n, row := range header {
		texts := append(row.Texts(), make([]string, width-len(row.Cells))...)
		for i := range texts {
			if span && texts[i] == "" && i > 0 && n < len(header)-1 {
				texts[i] = texts[i-1]
			}
			if texts[i] != "" {
				parts[i] = append(parts[i], texts[i])
			}
		}
	}
	headings := make([]string, width)
	for i := range headings {
		headings[i] = strings.Join(slices.Compact(parts[i]), *cmp.Or(d.HeaderJoin, new(" ")))
	}
	return headings
}

func (r *Row) add(c tableschema.Cell) error {
	switch r.Cells = append(r.Cells, c); {
	case len(r.Cells) > warehouse.MaxColumns:
		return fault.TooLarge("%s has more than %d columns", r.Place(), warehouse.MaxColumns)
	case len(c.Text) > maxCellBytes:
		return fault.TooLarge("%s has a cell of more than %d MiB", r.Place(), maxCellBytes>>20)
	}
	return nil
}

func errLongRow(r Row) error {
	return fault.TooLarge("%s begins a row of more than %d MiB: is a quote left open?", r.Place(), maxRowBytes>>20)
}
