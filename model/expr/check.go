package expr

import (
	"slices"
	"strings"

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

// maxNodes bounds the checked tree, in which the subject of a CASE stands once for each WHEN.
const maxNodes = 20_000

// checker copies a parsed tree into a typed one, in which every conversion is an explicit cast.
type checker struct {
	sources []Source
	nodes   int
}

func (c *checker) check(parsed *node) (*node, error) {
	if c.nodes++; c.nodes > maxNodes {
		return nil, errorAt(parsed.at, "the expression is too large: split it between two tables")
	}
	n := *parsed
	if n.column != nil {
		return &n, c.resolve(&n)
	}
	if n.constant() {
		return &n, nil
	}
	n.args = make([]*node, len(parsed.args))
	for i, arg := range parsed.args {
		var err error
		if n.args[i], err = c.check(arg); err != nil {
			return nil, err
		}
	}
	return apply(&n)
}

func (c *checker) resolve(n *node) error {
	var found []Ref
	var known, aliases []string
	for _, source := range c.sources {
		aliases = append(aliases, source.Alias)
		if n.column.Alias != "" && n.column.Alias != source.Alias {
			continue
		}
		known = append(known, source.Columns.Names()...)
		if i := source.Columns.Index(n.column.Column); i >= 0 {
			found, n.typ = append(found, Ref{source.Alias, n.column.Column}), source.Columns[i].Type
		}
	}
	switch {
	case len(found) == 1:
		n.column = &found[0]
		return nil
	case len(found) > 1:
		return errorAt(n.at, "%s could be %s or %s: say which", n.column, found[0], found[1])
	case n.column.Alias != "" && !slices.Contains(aliases, n.column.Alias):
		return errorAt(n.at, "there is no source %s here; the sources are %s", n.column.Alias, strings.Join(aliases, ", "))
	case len(known) > 30:
		known = append(known[:30], "...")
	}
	return errorAt(n.at, "there is no column %s; the columns are %s", n.column, strings.Join(known, ", "))
}

// apply types an operation whose arguments are typed already.
func apply(n *node) (*node, error) {
	if canonical, ok := synonyms[n.op]; ok {
		n.op = canonical
	}
	f, ok := functions[n.op]
	if !ok {
		return nil, errorAt(n.at, "there is no function %s", n.op)
	}
	if len(n.args) < f.least || f.most >= 0 && len(n.args) > f.most {
		return nil, errorAt(n.at, "%s is written %s", n.op, f.usage)
	}
	if f.aggregate && len(n.args) > 0 && len((&Expr{n.args[0]}).Aggregates()) > 0 {
		return nil, errorAt(n.at, "an aggregate cannot hold another aggregate")
	}
	return n, f.check(n)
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
	return &node{at: n.at, op: "CAST", args: []*node{n}, typ: t}
}

// readTime takes a string constant for the date or timestamp that it spells.
func readTime(n *node) (*node, error) {
	if !n.constant() || n.typ != stringType || n.value.IsNull() {
		return n, nil
	}
	v, err := warehouse.Parse(dateType, n.value.String())
	if err != nil {
		v, err = warehouse.Parse(timestampType, n.value.String())
	}
	if err != nil {
		return nil, errorAt(n.at, "%v", err)
	}
	return constant(n.at, v), nil
}

// unify converts some of n's arguments to the one type that holds them all.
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
	if n.args[i], err = readTime(n.args[i]); err != nil || isTime(n.args[i].typ) {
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
