package tabular

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/charset"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on a file.
const (
	maxFileBytes   = 16 << 30 // as it arrives, and again when unpacked
	maxCellBytes   = 16 << 20
	maxRecordBytes = 64 << 20
	maxParts       = 1000
	maxHeaderRows  = 20
	maxFooterRows  = 100
	maxNulls       = 1000
	maxOptionBytes = 1024
)

// NoHeader is the HeaderRow of a file whose first row is data.
const NoHeader = -1

// Options say how to read a file.
type Options = warehouse.FileOptions

// Overlay returns o, with what it leaves empty taken from earlier.
func Overlay(o, earlier Options) Options {
	o.Format, o.Sheet = cmp.Or(o.Format, earlier.Format), cmp.Or(o.Sheet, earlier.Sheet)
	o.Encoding, o.Delimiter = cmp.Or(o.Encoding, earlier.Encoding), cmp.Or(o.Delimiter, earlier.Delimiter)
	o.HeaderRow, o.FooterRows = cmp.Or(o.HeaderRow, earlier.HeaderRow), cmp.Or(o.FooterRows, earlier.FooterRows)
	o.DateOrder, o.DecimalMark = cmp.Or(o.DateOrder, earlier.DateOrder), cmp.Or(o.DecimalMark, earlier.DecimalMark)
	o.HeaderRows, o.BlankRows = cmp.Or(o.HeaderRows, earlier.HeaderRows), cmp.Or(o.BlankRows, earlier.BlankRows)
	o.AllText, o.Trim = o.AllText || earlier.AllText, o.Trim || earlier.Trim
	o.CenturyStart, o.Nulls = cmp.Or(o.CenturyStart, earlier.CenturyStart), overlayNulls(o.Nulls, earlier.Nulls)
	types := map[string]warehouse.Type{}
	maps.Copy(types, earlier.Types)
	maps.Copy(types, o.Types)
	o.Types = types
	return o
}

// ByName returns o with each column under its name, where o refers to one of the columns in another way.
// What is given in that way outranks what is given under the name, since remembered options have names.
func ByName(o Options, columns warehouse.Schema) Options {
	o.Types, o.Nulls = byName(o.Types, columns), nullsByName(o.Nulls, columns)
	return o
}

// Absent returns only the types and NULL texts that are for some other column than these.
func Absent(o Options, columns warehouse.Schema) Options {
	has := func(name string) bool {
		_, err := columns.Find(name)
		return err == nil
	}
	absent := Options{Types: maps.Clone(o.Types), Nulls: slices.Clone(o.Nulls)}
	maps.DeleteFunc(absent.Types, func(name string, _ warehouse.Type) bool { return has(name) })
	absent.Nulls = slices.DeleteFunc(absent.Nulls, func(entry string) bool { return nullColumn(entry) == "" || has(nullColumn(entry)) })
	return absent
}

// Without returns o without the types and NULL texts that some has.
func Without(o, some Options) Options {
	o.Types = maps.Clone(o.Types)
	for name := range some.Types {
		delete(o.Types, name)
	}
	kept := slices.DeleteFunc(slices.Clone(o.Nulls), func(entry string) bool { return slices.Contains(some.Nulls, entry) })
	if len(kept) == 0 && len(o.Nulls) > 0 {
		kept = nil // An empty list would drop the remembered texts.
	}
	o.Nulls = kept
	return o
}

// CheckColumns refuses a type or a NULL text for a column that is not there, which is most likely misspelt.
func CheckColumns(o Options, columns warehouse.Schema) error {
	var faults fault.List
	absent, names := Absent(o, columns), strings.Join(columns.Names(), ", ")
	for _, name := range slices.Sorted(maps.Keys(absent.Types)) {
		faults.Add("types", "the file has no column %s; its columns are %s", fault.Quote(name), names)
	}
	for _, entry := range absent.Nulls {
		faults.Add("nulls", "the file has no column %s; its columns are %s. If the whole text stands for NULL, write %s",
			fault.Quote(nullColumn(entry)), names, fault.Quote(everyColumn+"="+entry))
	}
	return faults.Err()
}

func byName[T any](values map[string]T, columns warehouse.Schema) map[string]T {
	named := maps.Clone(values)
	for _, text := range slices.Sorted(maps.Keys(values)) {
		if c, err := columns.Find(text); err == nil && c.Name != text {
			delete(named, text)
			named[c.Name] = values[text]
		}
	}
	return named
}

// name gives a table's columns their names, and makes the options refer to them by those.
func (r *reading) name(headings warehouse.Schema) warehouse.Schema {
	schema := headings.NormalizeAfter(r.known)
	r.Options = ByName(r.Options, schema)
	if r.into != nil {
		r.Types = map[string]warehouse.Type{}
	}
	for i, heading := range headings {
		if c, err := r.into.Find(heading.Name); err == nil {
			r.Types[schema[i].Name] = c.Type
			if slices.Contains(r.intoTrims, c.Name) {
				r.trimmed = append(r.trimmed, schema[i].Name)
			}
		}
	}
	return schema
}

// CheckOptions reports every option that is not valid.
func CheckOptions(o Options) error {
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
	if _, known := charset.Lookup(o.Encoding); !known {
		faults.Add("encoding", "%s is not an encoding such as utf-8, utf-16le or windows-1252", fault.Quote(o.Encoding))
	}
	if o.Delimiter != "" && givenDelimiter(o) == 0 {
		faults.Add("delimiter", `%s is not "tab", or one ASCII character other than a quote or a line end`, fault.Quote(o.Delimiter))
	}
	if o.HeaderRow < NoHeader {
		faults.Add("header_row", "is a line from 1, or -1 for a file with no header")
	}
	if o.HeaderRows < 0 || o.HeaderRows > maxHeaderRows || o.HeaderRows > 0 && o.HeaderRow == NoHeader {
		faults.Add("header_rows", "is from 1 to %d, in a file that has a header", maxHeaderRows)
	}
	if o.FooterRows < NoFooter || o.FooterRows > maxFooterRows {
		faults.Add("footer_rows", "is from 1 to %d, or -1 to keep every row", maxFooterRows)
	}
	if o.CenturyStart != 0 && (o.CenturyStart < 1000 || o.CenturyStart > 9900) {
		faults.Add("century_start", "is a year of four digits, such as 1930")
	}
	if len(o.Nulls) > maxNulls {
		faults.Add("nulls", "there are at most %d", maxNulls)
	}
	for i, text := range o.Nulls {
		faults.Merge("", naming.CheckText(fault.Index("nulls", i), text, maxOptionBytes))
	}
	for _, name := range slices.Sorted(maps.Keys(o.Types)) {
		_, err := warehouse.ParseType(o.Types[name].String())
		faults.Merge(fault.Path("types", naming.Storable(name)), err)
	}
	return faults.Err()
}

// givenDelimiter is zero if there is none, or it is not valid.
func givenDelimiter(o Options) byte {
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

// guesses lists what was done that no option asked for.
type guesses []string

func (g *guesses) add(format string, args ...any) { *g = append(*g, fmt.Sprintf(format, args...)) }
