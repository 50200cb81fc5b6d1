package connector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// condition is a filter whose column and value have been resolved.
type condition struct {
	field field
	op    string
	value warehouse.Value
	role  role
}

// role is what a condition is for.
type role int

const (
	exposureFilter role = iota
	readerFilter
	// sourceFilter is a reader's, as the source would apply it.
	sourceFilter
)

func (all fields) condition(filter warehouse.Filter) (condition, error) {
	f, err := all.find(filter.Column)
	if err != nil {
		return condition{}, fault.At("column", err)
	}
	if !slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, filter.Op) {
		return condition{}, fault.Invalid("op", "%s is not one of = <> < <= > >=", fault.Quote(filter.Op))
	}
	value, err := warehouse.Parse(f.Type, filter.Value)
	return condition{*f, filter.Op, value, exposureFilter}, fault.At("value", err)
}

// pushable tells whether a source is sure to test the condition as holds does. It would compare an
// overridden column as another type, and sources disagree on NaN.
func (c condition) pushable() bool {
	return !c.asksSource() && !c.field.overridden() && c.field.Type.Kind != warehouse.Float
}

// holds tells whether a value passes. NULL never does.
func (c condition) holds(v warehouse.Value) bool {
	if v.IsNull() {
		return false
	}
	switch order := compare(v, c.value); {
	case order < 0:
		return c.op[0] == '<'
	case order > 0:
		return c.op[0] == '>' || c.op == "<>"
	}
	return strings.HasSuffix(c.op, "=")
}

// implies tells whether every value that passes c passes other.
func (c condition) implies(other condition) bool {
	switch {
	case c.field != other.field:
		return false
	case c.op == "=":
		return other.holds(c.value)
	case other.op == "<>":
		return !c.holds(other.value)
	case c.op == "<>" || c.op[0] != other.op[0]:
		return false
	}
	return other.holds(c.value) || c.op == other.op && compare(c.value, other.value) == 0
}

// compare orders two values of one type. NaN is above every number, as it is in SQL.
func compare(a, b warehouse.Value) int {
	switch a.Type().Kind {
	case warehouse.Integer:
		return cmp.Compare(a.Int(), b.Int())
	case warehouse.Decimal:
		return a.Decimal().Cmp(b.Decimal())
	case warehouse.Float:
		return cmp.Compare(-b.Float(), -a.Float())
	case warehouse.Date, warehouse.Timestamp:
		return a.Time().Compare(b.Time())
	case warehouse.Bytes:
		return slices.Compare(a.Bytes(), b.Bytes())
	}
	return strings.Compare(a.String(), b.String())
}
