package tabular

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on a file.
const (
	maxFileBytes   = 16 << 30 // as it arrives, and again when unpacked
	maxCellBytes   = 16 << 20
	maxRecordBytes = 64 << 20
	maxParts       = 1000
	maxFooterRows  = 100
	maxNulls       = 100
	maxOptionBytes = 1024
)

// NoHeader is the HeaderRow of a file whose first row is data.
const NoHeader = -1

// Options say how to read a file. What is left empty is worked out from the file.
type Options struct {
	// Format is csv, json, xlsx or parquet. TSV is csv, and JSON Lines is json.
	Format string `json:"format,omitempty"`
	// Sheet picks one sheet of a workbook, or one entry of a zip.
	Sheet string `json:"sheet,omitempty"`
	// Encoding is a name such as utf-8, utf-16le, windows-1252 or shift_jis.
	Encoding string `json:"encoding,omitempty"`
	// Delimiter is one ASCII character, or "tab".
	Delimiter string `json:"delimiter,omitempty"`
	// HeaderRow is the line that names the columns, from 1, or -1 if none does.
	HeaderRow int `json:"header_row,omitempty"`
	// FooterRows is how many rows to leave out at the end, such as a total.
	FooterRows int `json:"footer_rows,omitempty"`
	// BlankRows is skip, or keep to make each a row of NULLs.
	BlankRows string `json:"blank_rows,omitempty"`
	// DateOrder is dmy, mdy or ymd.
	DateOrder string `json:"date_order,omitempty"`
	// DecimalMark is "." or ",".
	DecimalMark string `json:"decimal_mark,omitempty"`
	// Nulls are texts that stand for NULL, such as n/a.
	Nulls []string `json:"nulls,omitempty"`
	// Types gives columns their types, by name.
	Types map[string]warehouse.Type `json:"types,omitempty"`
	// AllText makes a string of every column that Types leaves out.
	AllText bool `json:"all_text,omitempty"`
	// Trim removes the spaces around text.
	Trim bool `json:"trim,omitempty"`
}

// Overlay returns o, with what it leaves empty taken from earlier. A method would be public, through the aliases.
func Overlay(o, earlier Options) Options {
	o.Format, o.Sheet = cmp.Or(o.Format, earlier.Format), cmp.Or(o.Sheet, earlier.Sheet)
	o.Encoding, o.Delimiter = cmp.Or(o.Encoding, earlier.Encoding), cmp.Or(o.Delimiter, earlier.Delimiter)
	o.HeaderRow, o.FooterRows = cmp.Or(o.HeaderRow, earlier.HeaderRow), cmp.Or(o.FooterRows, earlier.FooterRows)
	o.DateOrder, o.DecimalMark = cmp.Or(o.DateOrder, earlier.DateOrder), cmp.Or(o.DecimalMark, earlier.DecimalMark)
	o.BlankRows = cmp.Or(o.BlankRows, earlier.BlankRows)
	o.AllText, o.Trim = o.AllText || earlier.AllText, o.Trim || earlier.Trim
	if o.Nulls == nil {
		o.Nulls = earlier.Nulls
	}
	types := earlier.typesByName()
	maps.Copy(types, o.typesByName())
	o.Types = types
	return o
}

func (o Options) typesByName() map[string]warehouse.Type {
	types := make(map[string]warehouse.Type, len(o.Types))
	for name, t := range o.Types {
		types[naming.Name(name)] = t
	}
	return types
}

// Check reports every option that is not valid.
func (o Options) Check() error {
	var faults fault.List
	oneOf := func(field, value string, allowed ...string) {
		if value != "" && !slices.Contains(allowed, value) {
			faults.Add(field, "%s is not one of %q", fault.Quote(value), allowed)
		}
	}
	oneOf("format", o.Format, formatCSV, formatJSON, formatXLSX, formatParquet)
	oneOf("blank_rows", o.BlankRows, "skip", "keep")
	oneOf("date_order", o.DateOrder, orderNames[:]...)
	oneOf("decimal_mark", o.DecimalMark, ".", ",")
	faults.Merge("", naming.CheckText("sheet", o.Sheet, maxOptionBytes))
	if _, known := encodingNamed(o.Encoding); o.Encoding != "" && !known {
		faults.Add("encoding", "%s is not an encoding such as utf-8, utf-16le or windows-1252", fault.Quote(o.Encoding))
	}
	if o.Delimiter != "" && o.delimiter() == 0 {
		faults.Add("delimiter", `%s is not "tab", or one ASCII character other than a quote or a line end`, fault.Quote(o.Delimiter))
	}
	if o.HeaderRow < NoHeader {
		faults.Add("header_row", "is a line from 1, or -1 for a file with no header")
	}
	if o.FooterRows < 0 || o.FooterRows > maxFooterRows {
		faults.Add("footer_rows", "is from 0 to %d", maxFooterRows)
	}
	if len(o.Nulls) > maxNulls {
		faults.Add("nulls", "there are at most %d", maxNulls)
	}
	for i, text := range o.Nulls {
		faults.Merge("", naming.CheckText(fault.Index("nulls", i), text, maxOptionBytes))
	}
	for _, name := range slices.Sorted(maps.Keys(o.Types)) {
		_, err := warehouse.ParseType(o.Types[name].String())
		faults.Merge(fault.Path("types", naming.Name(name)), err)
	}
	return faults.Err()
}

// delimiter is zero if none is given, or it is not valid.
func (o Options) delimiter() byte {
	switch d := o.Delimiter; {
	case d == "tab" || d == `\t`:
		return '\t'
	case len(d) == 1 && d[0] < 0x80 && !strings.Contains("\"\r\n", d):
		return d[0]
	}
	return 0
}

// option names an option in a message, for callers of the API and of the command line alike.
func option(name string) string {
	return fmt.Sprintf("%s (--%s)", name, strings.ReplaceAll(name, "_", "-"))
}

// guesses lists what was decided without being told.
type guesses []string

func (g *guesses) add(format string, args ...any) { *g = append(*g, fmt.Sprintf(format, args...)) }
