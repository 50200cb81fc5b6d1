// Package tableschema reads cells by a Frictionless Table Schema, of version 1 or 2.
//
// [Schema.Match] pairs the fields with a file's headings. Each [Column] then sees all of its cells twice:
// once to find a type that holds them, and once to convert them. A cell arrives whole, or is refused.
package tableschema

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Schema is the part of a Table Schema that says how to read and check values.
type Schema struct {
	Fields        []Field  `json:"fields"`
	FieldsMatch   Strings  `json:"fieldsMatch"`
	MissingValues []marker `json:"missingValues"`
	PrimaryKey    Strings  `json:"primaryKey"`
	// These are left to the caller, who has all the rows.
	UniqueKeys  []Strings    `json:"uniqueKeys"`
	ForeignKeys []ForeignKey `json:"foreignKeys"`
}

// ForeignKey says that some fields have the values of a row of a resource, unless one of them is missing.
type ForeignKey struct {
	Fields    Strings `json:"fields"`
	Reference struct {
		// Resource is empty for the schema's own.
		Resource string  `json:"resource"`
		Fields   Strings `json:"fields"`
		// Some tools name another package in one of these.
		Package     string `json:"package"`
		DataPackage string `json:"datapackage"`
	} `json:"reference"`
}

// Field describes a column.
type Field struct {
	Name          string   `json:"name"`
	Title         string   `json:"title"`
	Description   string   `json:"description"`
	Type          string   `json:"type"`
	Format        string   `json:"format"`
	MissingValues []marker `json:"missingValues"`
	DecimalChar   string   `json:"decimalChar"`
	GroupChar     string   `json:"groupChar"`
	BareNumber    *bool    `json:"bareNumber"`
	TrueValues    []string `json:"trueValues"`
	FalseValues   []string `json:"falseValues"`

	Constraints Constraints `json:"constraints"`
	// Categories are the values that it may have, if they are a list.
	Categories json.RawMessage `json:"categories"`
}

// Strings is a list, which JSON may give as its one item.
type Strings []string

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Strings) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(s))
}

// marker is a text that stands for NULL. JSON gives it alone, or in an object with a label.
type marker struct{ Value string }

func (m *marker) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, (*struct{ Value string })(m))
	}
	return json.Unmarshal(data, &m.Value)
}

// matchRule is a value of fieldsMatch.
type matchRule struct {
	byName bool
	// absent allows fields that the file lacks, and extra allows headings that are no field.
	absent, extra bool
}

var matchRules = map[string]matchRule{
	"": {}, "exact": {}, "equal": {byName: true}, "subset": {byName: true, extra: true},
	"superset": {byName: true, absent: true}, "partial": {byName: true, absent: true, extra: true},
}

// Check reports all that is wrong with the schema itself.
func (s Schema) Check() error {
	if len(s.Fields) == 0 || len(s.Fields) > warehouse.MaxColumns {
		return fault.Invalid("fields", "there must be from 1 to %d", warehouse.MaxColumns)
	}
	var faults fault.List
	if _, known := matchRules[strings.Join(s.FieldsMatch, ",")]; !known {
		faults.Add("fieldsMatch", "must be exact, equal, subset, superset or partial")
	}
	for i, f := range s.Fields {
		_, err := s.column(f, i)
		faults.Merge(fault.Index("fields", i), err)
	}
	if len(s.PrimaryKey) > 0 {
		faults.Merge("primaryKey", s.checkKey(s.PrimaryKey))
	}
	for i, key := range s.UniqueKeys {
		faults.Merge(fault.Index("uniqueKeys", i), s.checkKey(key))
	}
	for i, key := range s.ForeignKeys {
		faults.Merge(fault.Index("foreignKeys", i), s.checkKey(key.Fields))
		if len(key.Reference.Fields) != len(key.Fields) {
			faults.Add(fault.Index("foreignKeys", i), "its reference must have as many fields as it has")
		}
	}
	return faults.Err()
}

func (s Schema) checkKey(key Strings) error {
	if len(key) == 0 {
		return fault.Invalid("", "names no field")
	}
	for i, name := range key {
		if s.index(name) < 0 || slices.Index(key, name) < i {
			return fault.Invalid("", "%s is no field, or is named twice", fault.Quote(name))
		}
	}
	return nil
}

func (s Schema) index(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name })
}

// Positions returns those of a key's fields.
func (s Schema) Positions(fields Strings) (key []int) {
	for _, name := range fields {
		key = append(key, s.index(name))
	}
	return key
}

// Ordered returns a column for each field, for rows that have no header.
func (s Schema) Ordered() []*Column {
	columns := make([]*Column, len(s.Fields))
	for i, f := range s.Fields {
		columns[i], _ = s.column(f, i) // Check has passed it.
	}
	return columns
}

// Match returns a column for each field, and then one of text for each other heading that fieldsMatch
// allows. Keyed headings are the keys of objects, which have no order and may be left out.
func (s Schema) Match(headings []string, keyed bool) ([]*Column, error) {
	rule := matchRules[strings.Join(s.FieldsMatch, ",")]
	if !rule.byName && !keyed {
		return s.Ordered(), s.checkOrder(headings)
	}
	columns := s.Ordered()
	for _, c := range columns {
		c.From = -1
	}
	for at, heading := range headings {
		switch i := s.index(heading); {
		case slices.Index(headings, heading) < at:
			return nil, fault.Invalid("", "the header has %s twice", fault.Quote(heading))
		case i >= 0:
			columns[i].From = at
		case rule.extra:
			c, _ := s.column(Field{Name: heading}, at) // Text has nothing to get wrong.
			columns = append(columns, c)
		default:
			return nil, fault.Invalid("", "%s is no field of the schema", fault.Quote(heading))
		}
	}
	absent := func(c *Column) bool { return c.From < 0 }
	found := slices.ContainsFunc(headings, func(heading string) bool { return s.index(heading) >= 0 })
	if i := slices.IndexFunc(columns, absent); i >= 0 && !keyed && (!rule.absent || !found) {
		return nil, fault.Invalid("", "the header lacks the schema's field %s", fault.Quote(columns[i].Name))
	}
	if len(columns) > warehouse.MaxColumns {
		return nil, fault.TooLarge("a table has at most %d columns", warehouse.MaxColumns)
	}
	return columns, nil
}

// checkOrder refuses a heading that does not name the field at its position. It may be blank, be the field's
// title or be spelt another way, unless it is another field's name.
func (s Schema) checkOrder(headings []string) error {
	if len(headings) != len(s.Fields) {
		return fault.Invalid("", "the schema has %d fields, and the header has %d", len(s.Fields), len(headings))
	}
	for i, f := range s.Fields {
		heading := headings[i]
		other := s.index(heading) >= 0
		switch {
		case heading == strings.TrimSpace(f.Name):
		case other:
			const message = `column %d is headed %s, and the schema has %s there: if only the order differs, set fieldsMatch to "equal"`
			return fault.Invalid("", message, i+1, fault.Quote(heading), fault.Quote(f.Name))
		case heading != "" && heading != f.Title && !s.spellsOnly(heading, i):
			return fault.Invalid("", "column %d is headed %s, and the schema has %s there", i+1, fault.Quote(heading), fault.Quote(f.Name))
		}
	}
	return nil
}

// spellsOnly tells whether a heading gives the same name as the field at a position, and as no other.
// Symbols are lost in a name, so where both have some they must be the same: Price € is not Price $.
func (s Schema) spellsOnly(heading string, at int) bool {
	if own, wanted := symbols(heading), symbols(s.Fields[at].Name); own != wanted && own != "" && wanted != "" {
		return false
	}
	name := naming.Name(heading)
	same := func(f Field) bool { return naming.Name(f.Name) == name }
	return slices.IndexFunc(s.Fields, same) == at && !slices.ContainsFunc(s.Fields[at+1:], same)
}

func symbols(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSymbol(r) || strings.ContainsRune("%‰#", r) {
			return r
		}
		return -1
	}, text)
}
