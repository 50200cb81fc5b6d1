package managed

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// maxRecordBytes bounds the text of one record's values.
const maxRecordBytes = 1 << 20

// Values are what is written, by column name. Each is nil for NULL, text that [warehouse.Parse]
// reads as the column's type, or anything that [warehouse.ValueOf] takes and that converts exactly.
type Values map[string]any

// UnmarshalJSON keeps each value as it is written, so that a number keeps every digit.
func (v *Values) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	*v = make(Values, len(raw))
	for name, value := range raw {
		(*v)[name] = value
	}
	return nil
}

// Cell is one value of a record.
type Cell struct {
	Column string
	Value  warehouse.Value
}

// Cells are a record's values, in declared order. In JSON they are an object in that order.
type Cells []Cell

// Get returns a column's value, which is NULL if there is no such column.
func (cells Cells) Get(column string) warehouse.Value {
	for _, cell := range cells {
		if cell.Column == column {
			return cell.Value
		}
	}
	return warehouse.Value{}
}

// MarshalJSON implements [json.Marshaler].
func (cells Cells) MarshalJSON() ([]byte, error) {
	fields := make([][]byte, len(cells))
	for i, cell := range cells {
		name, _ := json.Marshal(cell.Column) // Strings always encode.
		value, err := cell.Value.MarshalJSON()
		if err != nil {
			return nil, err
		}
		fields[i] = slices.Concat(name, []byte(":"), value)
	}
	return slices.Concat([]byte("{"), bytes.Join(fields, []byte(",")), []byte("}")), nil
}

// parse makes a row of values, and takes the others from base, which may be nil. It reports every field at fault.
func (s *session) parse(values Values, base warehouse.Row) (warehouse.Row, error) {
	row := make(warehouse.Row, len(s.columns))
	copy(row, base)
	var faults fault.List
	for i, c := range s.columns {
		var err error
		if given, ok := values[c.Name]; ok {
			row[i], err = convert(given, c.Type)
		}
		if err == nil {
			err = s.check(c, row[i])
		}
		faults.Merge("values."+c.Name, err)
	}
	unknown := slices.DeleteFunc(slices.Collect(maps.Keys(values)), func(name string) bool { return s.columns.index(name) >= 0 })
	slices.Sort(unknown)
	for _, name := range unknown[:min(len(unknown), maxColumns+maxFaults)] {
		faults.Add("values."+naming.Storable(naming.Stem(name)), "%s has no such column", s.table.Name)
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	return row, checkSize(row)
}

func convert(given any, t warehouse.Type) (warehouse.Value, error) {
	switch given := given.(type) {
	case json.RawMessage:
		if !validUnicode(given) {
			return warehouse.Value{}, fault.Invalid("", "is not valid Unicode")
		}
		return warehouse.ParseJSON(t, given)
	case json.Number:
		return warehouse.ParseJSON(t, []byte(given))
	}
	v, err := warehouse.ValueOf(given)
	switch {
	case err != nil:
		return v, err
	case v.Type().Kind == warehouse.String:
		return warehouse.Parse(t, v.String())
	}
	return v.Convert(t)
}

// jsonEscape matches a pair of surrogates, or else half of one as its group, or else any escape.
var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.`)

// validUnicode is false for JSON in which decoding would silently replace a character.
func validUnicode(data []byte) bool {
	return utf8.Valid(data) && !slices.ContainsFunc(jsonEscape.FindAllSubmatch(data, -1), func(m [][]byte) bool { return m[1] != nil })
}

// check refuses a value that the column or the warehouse cannot hold.
func (s *session) check(c column, v warehouse.Value) error {
	return cmp.Or(c.allows(v), s.wh.Check(v))
}

func (c column) allows(v warehouse.Value) error {
	const shown = 20
	switch {
	case v.IsNull() && c.required:
		return fault.Invalid("", "a value is required")
	case v.IsNull() || len(c.enum) == 0 || slices.Contains(c.enum, v.String()):
		return nil
	case len(c.enum) > shown:
		return fault.Invalid("", "%s is not one of the column's %d values", fault.Quote(v.String()), len(c.enum))
	}
	return fault.Invalid("", "%s is not one of %q", fault.Quote(v.String()), c.enum)
}

func checkSize(row warehouse.Row) error {
	size := 0
	for _, v := range row {
		if v.Type().Kind == warehouse.String {
			size += len(v.String())
		}
	}
	if size > maxRecordBytes {
		return fault.TooLarge("a record holds at most %d bytes of text, and this has %d", maxRecordBytes, size)
	}
	return nil
}

func (cs columns) describeKey(row warehouse.Row) string {
	var parts []string
	for i, c := range cs {
		if c.key {
			parts = append(parts, c.Name+" "+fault.Quote(row[i].String()))
		}
	}
	return strings.Join(parts, " and ")
}
