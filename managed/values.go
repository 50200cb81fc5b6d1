package managed

import (
	"bytes"
	"cmp"
	"encoding/json"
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

// Values are what is written, by a column's name or label. Each is nil for NULL, text that [warehouse.Parse]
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

// parse makes the row that follows the stored one. A value that is left out is NULL, unless merge keeps it.
// It reports every field at fault.
func (s *session) parse(values Values, stored warehouse.Row, merge bool) (warehouse.Row, error) {
	row := make(warehouse.Row, len(s.columns))
	if merge {
		copy(row, stored)
	}
	written, unknown := s.findColumns(values)
	var faults fault.List
	for i, c := range s.columns {
		var err error
		text, given := written[c.Name]
		if given {
			row[i], err = convert(values[text], c.Type)
		}
		if given && err == nil {
			row[i], err = c.replace(stored[i], c.asDeclared(row[i]))
		}
		if err == nil {
			err = s.check(c, row[i])
		}
		faults.Merge("values."+cmp.Or(text, c.Name), err)
	}
	if faults = append(faults, unknown...); len(faults) > 0 {
		return nil, faults.Err()
	}
	return row, checkSize(row)
}

// findColumns returns the entry of values that stands for each column, by the column's name. The faults
// are the entries that mean no column, or one that has an entry already.
func (s *session) findColumns(values Values) (written map[string]string, faults fault.List) {
	written = make(map[string]string, len(s.columns))
	var others []string
	for text := range values {
		if s.columns.index(text) >= 0 {
			written[text] = text
		} else {
			others = append(others, text)
		}
	}
	slices.Sort(others)
	for _, text := range others[:min(len(others), maxColumns+maxFaults)] {
		field := "values." + naming.Storable(naming.Stem(text))
		var found []int
		if len(text) <= naming.MaxLabelBytes {
			found = naming.Find(s.columns, column.named, text)
		}
		switch {
		case len(found) == 0:
			faults.Add(field, "%s has no such column", s.table.Name)
		case len(found) > 1:
			faults.Add(field, "could be the column %s or %s: use its name", s.columns[found[0]].Name, s.columns[found[1]].Name)
		case written[s.columns[found[0]].Name] != "":
			name := s.columns[found[0]].Name
			faults.Add(field, "is a second value for the column %s, beside %s: give one", name, fault.Quote(written[name]))
		default:
			written[s.columns[found[0]].Name] = text
		}
	}
	return written, faults
}

func (c column) named() naming.Named { return naming.Named{Name: c.Name, Label: c.Label} }

func convert(given any, t warehouse.Type) (warehouse.Value, error) {
	switch given := given.(type) {
	case json.RawMessage:
		if !validUnicode(given) {
			return warehouse.Value{}, fault.Invalid("", "is not valid Unicode")
		}
		var text string
		if bytes.HasPrefix(given, []byte(`"`)) && json.Unmarshal(given, &text) == nil {
			return parseText(t, text)
		}
		return warehouse.ParseJSON(t, given)
	case json.Number:
		return warehouse.ParseJSON(t, []byte(given))
	}
	v, err := warehouse.ValueOf(given)
	switch {
	case err != nil:
		return v, err
	case isString(v):
		return parseText(t, v.String())
	}
	return v.Convert(t)
}

// parseText is [warehouse.Parse] for what people type. Only a string can hold spaces, and a comma in
// a number is never guessed at.
func parseText(t warehouse.Type, text string) (warehouse.Value, error) {
	switch numbers := []warehouse.Kind{warehouse.Integer, warehouse.Decimal, warehouse.Float}; {
	case t.Kind == warehouse.String:
		return warehouse.Parse(t, text)
	case onlySpaces(text):
		return warehouse.Value{}, nil
	case slices.Contains(numbers, t.Kind) && strings.Contains(text, ","):
		return warehouse.Value{}, fault.Invalid("", "%s has a comma: write a point before any decimals, and nothing between thousands",
			fault.Quote(text))
	}
	return warehouse.Parse(t, trim(text))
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
		return c.bounds.check(v)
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
