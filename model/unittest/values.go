package unittest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// cell is a value as a test writes it. Its Scalar is nil for NULL.
type cell struct {
	*apply.Scalar
	// field is its place in the test.
	field string
}

// cells has the values that a row writes, by the position of their column.
type cells map[int]cell

func (c cell) parse(t warehouse.Type) (warehouse.Value, error) {
	if c.Scalar == nil {
		return warehouse.Value{}, nil
	}
	if t.Kind == warehouse.Boolean {
		return warehouse.Parse(t, strings.ToLower(c.Text))
	}
	return warehouse.Parse(t, c.Text)
}

// readRows finds the column of each value. A fault's field is its place in the test.
func (k *known) readRows(field string, rows []Row) ([]cells, error) {
	if len(rows) > maxRows {
		return nil, fault.Invalid(field, "a test has at most %d rows for a table", maxRows)
	}
	var faults fault.List
	read := make([]cells, len(rows))
	for i, row := range rows {
		read[i] = cells{}
		for _, name := range slices.Sorted(maps.Keys(row)) {
			c := cell{row[name], fault.Path(fault.Index(field, i), name)}
			at, err := k.find(name)
			if _, twice := read[i][at]; err == nil && twice {
				err = fault.Invalid("", "is a second value for the column %s", k.columns[at].Name)
			}
			if faults.Merge(c.field, err); err == nil {
				read[i][at] = c
			}
		}
	}
	return read, faults.Err()
}

// valuesAt lists the values of one column that are not NULL.
func valuesAt(rows []cells, position int) (values []cell) {
	for _, row := range rows {
		if row[position].Scalar != nil {
			values = append(values, row[position])
		}
	}
	return values
}

// number leaves out 007 and +44, which are codes.
var number = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.(\d+))?([eE][-+]?\d+)?$`)

// typeOf is the narrowest type that holds some values exactly. Only an exponent makes a float, and quotes make
// text of all but dates and timestamps, which JSON cannot write otherwise.
func typeOf(values []cell) warehouse.Type {
	candidates := []warehouse.Type{{Kind: warehouse.Date}, {Kind: warehouse.Timestamp}}
	if !slices.ContainsFunc(values, func(c cell) bool { return c.Quoted }) {
		if t, ok := numberType(values); ok {
			candidates = []warehouse.Type{t, {Kind: warehouse.Decimal}}
		} else if !slices.ContainsFunc(values, notBoolean) {
			return warehouse.Type{Kind: warehouse.Boolean}
		}
	}
	for _, t := range candidates {
		if fit(values, t) {
			return t
		}
	}
	return warehouse.Type{Kind: warehouse.String}
}

func notBoolean(c cell) bool {
	return !strings.EqualFold(c.Text, "true") && !strings.EqualFold(c.Text, "false")
}

func numberType(values []cell) (t warehouse.Type, ok bool) {
	t.Kind = warehouse.Integer
	for _, c := range values {
		switch parts := number.FindStringSubmatch(c.Text); {
		case parts == nil:
			return t, false
		case parts[2] != "" || t.Kind == warehouse.Float:
			t = warehouse.Type{Kind: warehouse.Float}
		case parts[1] != "":
			t = warehouse.Type{Kind: warehouse.Decimal, Scale: min(max(t.Scale, len(parts[1])), warehouse.MaxDigits)}
		}
	}
	return t, true
}

func fit(values []cell, t warehouse.Type) bool {
	return !slices.ContainsFunc(values, func(c cell) bool {
		_, err := c.parse(t)
		return err != nil
	})
}

// widened returns an exact number's type with room for the values' decimals, as a later import would make it.
func widened(t warehouse.Type, values []cell) warehouse.Type {
	needed, isNumber := numberType(values)
	if exact := t.Kind == warehouse.Integer || t.Kind == warehouse.Decimal; !exact || !isNumber || fit(values, t) {
		return t
	}
	return warehouse.Type{Kind: warehouse.Decimal, Scale: max(t.Scale, needed.Scale)}
}
