package managed

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on a declaration.
const (
	maxColumns    = 500
	maxEnumValues = 1000
	maxWriters    = 100
)

// Declaration defines a managed table.
type Declaration struct {
	Name        string           `json:"name"`
	Label       string           `json:"label,omitempty"`
	Description string           `json:"description,omitempty"`
	Keywords    []string         `json:"keywords,omitempty"`
	Retention   catalog.Duration `json:"retention,omitempty"`
	// FreshWithin is how long it may go without being brought up to date before it is stale. Zero means for ever.
	FreshWithin catalog.Duration `json:"fresh_within,omitempty"`
	// Private keeps a new table from the rest of its space.
	Private bool `json:"private,omitempty"`
	// Writers are the groups that may add records, by name or id. With none, nobody can.
	Writers []string `json:"writers,omitempty"`
	Columns []Column `json:"columns"`

	// Revision is the one that was read, and saving over another is a conflict. Zero saves over any.
	Revision int `json:"revision,omitempty"`
	// TableID is read with Revision, and tells the table from a later one of the same name.
	TableID string `json:"table_id,omitempty"`
}

// Column is one field of every record.
type Column struct {
	Name        string `json:"name"`
	Label       string `json:"label,omitempty"`
	Description string `json:"description,omitempty"`
	// Type is string, integer, float, boolean, date, timestamp, enum or decimal.
	Type string `json:"type"`
	// Scale is the number of digits after a decimal's point. The type may give it instead, as in
	// decimal(38,2).
	Scale int `json:"scale,omitempty"`
	// Values are those that an enum allows. It is a string in SQL.
	Values []string `json:"values,omitempty"`
	// Required refuses NULL, and text that has only spaces.
	Required bool `json:"required,omitempty"`
	// Key columns are required, and unique together among current records. Spaces around them are dropped.
	Key bool `json:"key,omitempty"`
	// Min and Max bound a number, a date or a timestamp, and are themselves allowed. They are read as the column's type.
	Min string `json:"min,omitempty"`
	Max string `json:"max,omitempty"`
	// Reference requires a value that is written to be in a column of another table.
	Reference *Reference `json:"reference,omitempty"`
}

const (
	typeEnum    = "enum"
	typeDecimal = "decimal"
)

// Definition is d as the catalog saves it.
func (d Declaration) Definition() (catalog.Definition, error) {
	return catalog.Define(OriginContributed, d)
}

// column is a declared column, with its name by the naming rule.
type column struct {
	warehouse.Column
	enum          []string
	required, key bool
	bounds        bounds
}

type columns []column

func (cs columns) schema() warehouse.Schema {
	schema := make(warehouse.Schema, len(cs))
	for i, c := range cs {
		schema[i] = c.Column
	}
	return schema
}

func (cs columns) key() (names []string) {
	for _, c := range cs {
		if c.key {
			names = append(names, c.Name)
		}
	}
	return names
}

func (cs columns) index(name string) int {
	return slices.IndexFunc(cs, func(c column) bool { return c.Name == name })
}

// decode reads a declaration and checks its columns, which keep the names that they have among the previous ones.
func decode(body json.RawMessage, previous warehouse.Schema) (d Declaration, cs columns, err error) {
	if err := origin.Decode(body, &d); err != nil {
		return d, nil, err
	}
	if len(d.Columns) == 0 || len(d.Columns) > maxColumns {
		return d, nil, fault.Invalid("columns", "a managed table has from 1 to %d columns", maxColumns)
	}
	var faults fault.List
	for i, declared := range d.Columns {
		field := fault.Index("columns", i)
		c, err := declared.check(previous)
		faults.Merge(field, err)
		if c.Name != "" && cs.index(c.Name) >= 0 {
			faults.Add(field+".name", "%s is named twice", c.Name)
		}
		cs = append(cs, c)
	}
	return d, cs, faults.Err()
}

func (d Column) check(previous warehouse.Schema) (column, error) {
	var faults fault.List
	_, err := naming.Declared("name", d.Name)
	name := naming.Kept(previous, func(c warehouse.Column) naming.Named { return naming.Named{Name: c.Name, Label: c.Label} },
		naming.Named{Name: d.Name, Label: d.Label})
	faults.Merge("", err)
	if reserved(name) {
		faults.Add("name", "%s is a column of the record log: choose another name", name)
	}
	faults.Merge("", naming.CheckText("label", d.Label, naming.MaxLabelBytes))
	t, err := d.storedType()
	faults.Merge("", err)
	var allowed bounds
	if err == nil {
		allowed, err = d.parseBounds(t)
		faults.Merge("", err)
	}
	faults.Merge("", d.checkEnum())
	return column{
		Column: warehouse.Column{Name: name, Label: cmp.Or(d.Label, naming.Label(d.Name, name)), Type: t},
		enum:   d.Values, required: d.Required || d.Key, key: d.Key, bounds: allowed,
	}, faults.Err()
}

func (d Column) typeName() string { return strings.ToLower(strings.TrimSpace(d.Type)) }

func (d Column) storedType() (warehouse.Type, error) {
	t, err := warehouse.ParseType(d.Type)
	switch {
	case d.typeName() == typeDecimal && (d.Scale < 0 || d.Scale > warehouse.MaxDigits):
		return t, fault.Invalid("scale", "is from 0 to %d", warehouse.MaxDigits)
	case d.typeName() == typeDecimal:
		t = warehouse.Type{Kind: warehouse.Decimal, Scale: d.Scale}
	case d.typeName() == typeEnum:
		t = warehouse.Type{Kind: warehouse.String}
	case err != nil || t.Kind == warehouse.Bytes:
		return t, fault.Invalid("type", "%s is not one of string, integer, float, boolean, date, timestamp, enum and decimal",
			fault.Quote(d.Type))
	}
	if d.Scale != 0 && d.Scale != t.Scale {
		return t, fault.Invalid("scale", "does not go with the type %s", d.typeName())
	}
	return t, nil
}

func (d Column) checkEnum() error {
	switch isEnum := d.typeName() == typeEnum; {
	case !isEnum && len(d.Values) > 0:
		return fault.Invalid("values", "only an enum has values")
	case isEnum && (len(d.Values) == 0 || len(d.Values) > maxEnumValues):
		return fault.Invalid("values", "an enum has from 1 to %d values", maxEnumValues)
	}
	var faults fault.List
	for i, value := range d.Values {
		field := fault.Index("values", i)
		faults.Merge("", naming.CheckText(field, value, naming.MaxLabelBytes))
		if value == "" {
			faults.Add(field, "is empty: a column that is not required can be NULL instead")
		} else if slices.Index(d.Values, value) < i {
			faults.Add(field, "%s is listed twice", fault.Quote(value))
		}
	}
	return faults.Err()
}
