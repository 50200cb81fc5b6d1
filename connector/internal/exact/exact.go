// Package exact changes the type of a source's value, and refuses a change that would lose anything.
package exact

import (
	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Convert extends [warehouse.Value.Convert] to text, bytes and booleans.
func Convert(v warehouse.Value, to warehouse.Type) (warehouse.Value, error) {
	switch from := v.Type().Kind; {
	case v.IsNull() || v.Type() == to:
		return v, nil
	case from == warehouse.Bytes && to.Kind == warehouse.String:
		return warehouse.Parse(to, string(v.Bytes()))
	case from == warehouse.String && to.Kind == warehouse.Bytes:
		return warehouse.BytesValue([]byte(v.String())), nil
	case from == warehouse.String && to.Kind == warehouse.Float:
		return Float(v.String())
	case from == warehouse.String || to.Kind == warehouse.String:
		return warehouse.Parse(to, v.String())
	case from == warehouse.Integer && to.Kind == warehouse.Boolean && (v.Int() == 0 || v.Int() == 1):
		return warehouse.BoolValue(v.Int() == 1), nil
	}
	return v.Convert(to)
}

// Float parses a number, and refuses one that a float would not give back digit for digit.
func Float(text string) (warehouse.Value, error) {
	v, err := warehouse.Parse(warehouse.Type{Kind: warehouse.Float}, text)
	if err != nil || v.Float() == 0 {
		return v, err
	}
	if written, notFinite := decimal.NewFromString(text); notFinite == nil && !written.Equal(decimal.NewFromFloat(v.Float())) {
		return warehouse.Value{}, fault.Invalid("", "%s has more digits than a float holds", fault.Quote(text))
	}
	return v, nil
}
