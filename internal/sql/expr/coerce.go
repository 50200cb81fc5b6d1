package expr

import (
	"slices"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

var (
	booleanType   = warehouse.Type{Kind: warehouse.Boolean}
	integerType   = warehouse.Type{Kind: warehouse.Integer}
	floatType     = warehouse.Type{Kind: warehouse.Float}
	stringType    = warehouse.Type{Kind: warehouse.String}
	dateType      = warehouse.Type{Kind: warehouse.Date}
	timestampType = warehouse.Type{Kind: warehouse.Timestamp}
)

func decimalType(scale int) warehouse.Type {
	return warehouse.Type{Kind: warehouse.Decimal, Scale: scale}
}

func isNumber(t warehouse.Type) bool {
	return t.Kind == warehouse.Integer || t.Kind == warehouse.Decimal || t.Kind == warehouse.Float
}

func isTime(t warehouse.Type) bool {
	return t.Kind == warehouse.Date || t.Kind == warehouse.Timestamp
}

// widen returns the type that holds both a and b. NULL fits every type.
func widen(a, b warehouse.Type) (warehouse.Type, bool) {
	switch {
	case a == b || b.Kind == 0:
		return a, true
	case a.Kind == 0:
		return b, true
	case isNumber(a) && isNumber(b) && (a.Kind == warehouse.Float || b.Kind == warehouse.Float):
		return floatType, true
	case isNumber(a) && isNumber(b):
		return decimalType(max(a.Scale, b.Scale)), true
	}
	return timestampType, isTime(a) && isTime(b)
}

// convert returns n as type t, to which it widens. A constant is converted here and now.
func convert(n *node, t warehouse.Type) *node {
	if n.typ == t {
		return n
	}
	if v, err := n.value.Convert(t); n.constant() && err == nil {
		return &node{at: n.at, value: v, typ: t}
	}
	return cast(n, t)
}

// readTime takes a string constant for the date or timestamp that it spells.
func readTime(n *node) (*node, error) {
	if !n.constant() || n.typ != stringType || n.value.IsNull() {
		return n, nil
	}
	if len(n.value.String()) <= len(time.DateOnly) {
		return readText(n, dateType)
	}
	return readText(n, timestampType)
}

// unify converts some of n's arguments to the one type that holds them all. If all are NULL,
// that is string.
func unify(n *node, positions ...int) (common warehouse.Type, err error) {
	times := slices.ContainsFunc(positions, func(i int) bool { return isTime(n.args[i].typ) })
	for _, i := range positions {
		if times {
			if n.args[i], err = readTime(n.args[i]); err != nil {
				return common, err
			}
		}
		wider, ok := widen(common, n.args[i].typ)
		if !ok {
			return common, errorAt(n.args[i].at, "%s cannot mix %s with %s: CAST one of them", n.op, common.Kind, n.args[i].typ.Kind)
		}
		common = wider
	}
	if common.Kind == 0 {
		common = stringType
	}
	for _, i := range positions {
		n.args[i] = convert(n.args[i], common)
	}
	return common, nil
}

func unifyAll(n *node) (warehouse.Type, error) {
	positions := make([]int, len(n.args))
	for i := range positions {
		positions[i] = i
	}
	return unify(n, positions...)
}

// want converts an argument to t, if it widens to that.
func want(n *node, i int, t warehouse.Type) (err error) {
	if isTime(t) {
		if n.args[i], err = readTime(n.args[i]); err != nil {
			return err
		}
	}
	if wider, ok := widen(n.args[i].typ, t); !ok || wider != t {
		return errorAt(n.args[i].at, "%s takes %s here, not %s", n.op, t.Kind, n.args[i].typ.Kind)
	}
	n.args[i] = convert(n.args[i], t)
	return nil
}

// wantNumber leaves a number as it is, and makes NULL an integer.
func wantNumber(n *node, i int) error {
	if n.args[i].typ.Kind == 0 {
		n.args[i] = convert(n.args[i], integerType)
	}
	if !isNumber(n.args[i].typ) {
		return errorAt(n.args[i].at, "%s takes a number here, not %s", n.op, n.args[i].typ.Kind)
	}
	return nil
}

// wantTime leaves a date or timestamp as it is, and makes NULL a timestamp.
func wantTime(n *node, i int) (err error) {
	n.args[i], err = readTime(n.args[i])
	if err != nil || isTime(n.args[i].typ) {
		return err
	}
	return want(n, i, timestampType)
}

// wantConstant requires an argument that is written out, and not NULL.
func wantConstant(n *node, i int, t warehouse.Type, what string) (warehouse.Value, error) {
	if arg := n.args[i]; !arg.constant() || arg.typ != t || arg.value.IsNull() {
		return warehouse.Value{}, errorAt(arg.at, "%s takes %s here, written out", n.op, what)
	}
	return n.args[i].value, nil
}
