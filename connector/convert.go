package connector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// convert changes a value's type if that loses nothing.
func convert(v warehouse.Value, to warehouse.Type) (warehouse.Value, error) {
	switch from := v.Type().Kind; {
	case v.IsNull() || v.Type() == to:
		return v, nil
	case from == warehouse.Bytes && to.Kind == warehouse.String:
		return warehouse.Parse(to, string(v.Bytes()))
	case from == warehouse.String && to.Kind == warehouse.Bytes:
		return warehouse.BytesValue([]byte(v.String())), nil
	case from == warehouse.String && to.Kind == warehouse.Float:
		return exactFloat(v.String())
	case from == warehouse.String || to.Kind == warehouse.String:
		return warehouse.Parse(to, v.String())
	case from == warehouse.Integer && to.Kind == warehouse.Boolean && (v.Int() == 0 || v.Int() == 1):
		return warehouse.BoolValue(v.Int() == 1), nil
	}
	return v.Convert(to)
}

// exactFloat refuses a number that a float would not give back, digit for digit.
func exactFloat(text string) (warehouse.Value, error) {
	v, err := warehouse.Parse(warehouse.Type{Kind: warehouse.Float}, text)
	if err != nil || v.Float() == 0 {
		return v, err
	}
	if written, notNumber := decimal.NewFromString(text); notNumber == nil && !written.Equal(decimal.NewFromFloat(v.Float())) {
		return v, fault.Invalid("", "%s has more digits than a float holds", fault.Quote(text))
	}
	return v, nil
}

// holds is false for NULL.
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
