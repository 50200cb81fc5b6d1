package managed

import (
	"cmp"
	"math"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// bounds are the least and the greatest value that a column allows. Each is NULL if there is none.
type bounds struct{ min, max warehouse.Value }

// parseBounds reads the declared bounds as values of the column's type.
func (d Column) parseBounds(t warehouse.Type) (b bounds, _ error) {
	ordered := []warehouse.Kind{warehouse.Integer, warehouse.Decimal, warehouse.Float, warehouse.Date, warehouse.Timestamp}
	var faults fault.List
	parse := func(field, text string) warehouse.Value {
		if text == "" {
			return warehouse.Value{}
		}
		if !slices.Contains(ordered, t.Kind) {
			faults.Add(field, "only a number, a date or a timestamp has a range")
			return warehouse.Value{}
		}
		v, err := parseText(t, text)
		if err == nil && (v.IsNull() || isNaN(v)) {
			err = fault.Invalid("", "%s is not a value to compare with", fault.Quote(text))
		}
		if faults.Merge(field, err); err != nil {
			return warehouse.Value{}
		}
		return v
	}
	b.min, b.max = parse("min", d.Min), parse("max", d.Max)
	if !b.min.IsNull() && !b.max.IsNull() && compareValues(b.max, b.min) < 0 {
		faults.Add("max", "cannot be below min")
	}
	return b, faults.Err()
}

// check refuses a value outside the bounds. NULL is within any.
func (b bounds) check(v warehouse.Value) error {
	switch {
	case v.IsNull():
	case !b.min.IsNull() && (isNaN(v) || compareValues(v, b.min) < 0):
		return fault.Invalid("", "must be at least %s, and is %s", b.min, v)
	case !b.max.IsNull() && (isNaN(v) || compareValues(v, b.max) > 0):
		return fault.Invalid("", "must be at most %s, and is %s", b.max, v)
	}
	return nil
}

// narrowerThan tells whether b refuses a value that other allows. Both are bounds of one type.
func (b bounds) narrowerThan(other bounds) bool {
	return !b.min.IsNull() && (other.min.IsNull() || compareValues(b.min, other.min) > 0) ||
		!b.max.IsNull() && (other.max.IsNull() || compareValues(b.max, other.max) < 0)
}

func isNaN(v warehouse.Value) bool { return v.Type().Kind == warehouse.Float && math.IsNaN(v.Float()) }

// compareValues orders two values of one kind that has a range.
func compareValues(a, b warehouse.Value) int {
	switch a.Type().Kind {
	case warehouse.Float:
		return cmp.Compare(a.Float(), b.Float())
	case warehouse.Date, warehouse.Timestamp:
		return a.Time().Compare(b.Time())
	default:
		return a.Decimal().Cmp(b.Decimal())
	}
}
