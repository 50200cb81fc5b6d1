package translate

import (
	"cmp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// expr is a typed expression. [translator.sql] writes it.
type expr struct {
	// text is its SQL, unless it is a constant, an array of items or a span.
	text string
	typ  *types.Type
	// scale is a numeric's. With integral the engine holds it as an integer, and with rounded it comes from a quotient or a float.
	scale             int
	integral, rounded bool
	// floated is set for a float that would be a numeric in PostgreSQL, and far for a time that is held as microseconds.
	floated, far bool
	// elapsed is set for an interval that is one difference of timestamps, which has under 24 hours beside its days.
	elapsed bool

	constant bool
	value    warehouse.Value
	// param is the number of a parameter that has no value yet. It passes for NULL.
	param int
	// items are those of an array that is written out.
	items []expr
	// span is an interval whose months and days are known apart.
	span *span
	// formula is set for the result of arithmetic on floats.
	formula *formula
	// ratio has the dividend and the divisor of a quotient of numerics.
	ratio []expr
	// set is the list whose items a set-returning function gives.
	set string

	name, label string
	modifier    int32
}

func (e expr) named(name string) expr {
	if name != e.name {
		e.name, e.label = name, ""
	}
	return e
}

// like gives e the type of another.
func (e expr) like(other expr) expr {
	e.typ, e.scale, e.integral, e.rounded = other.typ, other.scale, other.integral, other.rounded
	e.floated = other.floated
	return e
}

func (e expr) isNull() bool { return e.constant && e.value.IsNull() }

func constant(v warehouse.Value, typ *types.Type) expr {
	return expr{typ: typ, scale: v.Type().Scale, constant: true, value: v}
}

func null(typ *types.Type) expr { return constant(warehouse.Value{}, typ) }
func text(s string) expr        { return constant(warehouse.StringValue(s), types.Text) }
func boolean(b bool) expr       { return constant(warehouse.BoolValue(b), types.Bool) }
func unknown(s string) expr     { return constant(warehouse.StringValue(s), types.Unknown) }

func integer(n int64) expr {
	if types.Int4.Holds(n) {
		return constant(warehouse.IntValue(n), types.Int4)
	}
	return constant(warehouse.IntValue(n), types.Int8)
}

func (t *translator) sql(e expr) string {
	switch {
	case e.far:
		return t.sql(t.near(e))
	case e.span != nil:
		return t.sql(t.micros(e))
	case e.items != nil:
		t.requireDuckDB("an array")
		return "CAST([" + t.list(e.items, ", ") + "] AS " + t.engineType(e) + ")"
	case !e.constant:
		return e.text
	case e.value.IsNull():
		return "CAST(NULL AS " + t.engineType(e) + ")"
	case e.typ.Kind == warehouse.Integer && types.Int4.Holds(e.value.Int()):
		return "(" + e.value.String() + ")"
	}
	return t.Dialect.Literal(e.value)
}

func (t *translator) engineType(e expr) string {
	if e.typ.Element != nil {
		t.requireDuckDB("an array")
		return t.engineType(expr{typ: e.typ.Element, scale: e.scale}) + "[]"
	}
	return t.Dialect.TypeName(warehouse.Type{Kind: e.typ.Kind, Scale: e.scale})
}

func (t *translator) exprs(nodes tree.Nodes, in *scope) []expr {
	list := make([]expr, len(nodes))
	for i, n := range nodes {
		list[i] = t.expr(n, in)
	}
	return list
}

func (t *translator) condition(n *tree.Node, in *scope) expr {
	return t.coerce(t.expr(n, in), types.Bool)
}

func (t *translator) expr(n *tree.Node, in *scope) expr {
	if key, found := t.groupKey(n, in); found {
		return key
	}
	e := t.exprOfKind(n, in)
	t.spend(1, len(e.text)*(1+len(in.draws)/100))
	in.requireOneDraw(e)
	return e
}

func (t *translator) exprOfKind(n *tree.Node, in *scope) expr {
	switch {
	case n.Const != nil:
		return t.literal(n)
	case n.ParamRef != nil:
		return t.param(n.ParamRef.Number)
	case n.ColumnRef != nil:
		return t.column(n.ColumnRef, in)
	case n.Operator != nil:
		return t.operator(n.Operator, in)
	case n.BoolExpr != nil:
		return t.logic(strings.TrimSuffix(n.BoolExpr.Boolop, "_EXPR"), t.exprs(n.BoolExpr.Args, in)...)
	case n.NullTest != nil:
		return t.call(both("$1 "+strings.ReplaceAll(n.NullTest.Nulltesttype, "_", " ")), types.Bool, t.expr(n.NullTest.Arg, in))
	case n.BooleanTest != nil:
		return t.call(both(booleanTests[n.BooleanTest.Booltesttype]), types.Bool, t.condition(n.BooleanTest.Arg, in))
	case n.CaseExpr != nil:
		return t.caseExpr(n.CaseExpr, in)
	case n.CoalesceExpr != nil:
		return t.variadic("coalesce", t.exprs(n.CoalesceExpr.Args, in))
	case n.MinMaxExpr != nil:
		return t.variadic(lowerAfter("IS_", n.MinMaxExpr.Op), t.exprs(n.MinMaxExpr.Args, in))
	case n.GroupingFunc != nil:
		return computed("grouping("+t.list(t.exprs(n.GroupingFunc.Args, in), ", ")+")", types.Int4)
	case n.TypeCast != nil:
		return t.castAsWritten(t.expr(n.TypeCast.Arg, in), n.TypeCast.TypeName)
	case n.CollateClause != nil:
		if name := last(n.CollateClause.Collname).Text(); name != "default" && name != "C" && name != "POSIX" {
			panic(fail(sqlstate.UndefinedObject, "collation %s does not exist: text is ordered by its code points", fault.Quote(name)))
		}
		return t.expr(n.CollateClause.Arg, in)
	case n.FuncCall != nil:
		return t.function(n.FuncCall, in)
	case n.SQLValueFunction != nil:
		return t.sessionValue(lowerAfter("SVFOP_", n.SQLValueFunction.Op))
	case n.SubLink != nil:
		return t.subLink(n.SubLink, in)
	case n.Array != nil:
		return t.array(t.exprs(n.Array.Elements, in))
	case n.Indirection != nil:
		return t.indirection(n.Indirection, in)
	}
	panic(unsupported("a row of several values"))
}

var booleanTests = map[string]string{
	"IS_TRUE": "coalesce($1, false)", "IS_NOT_TRUE": "NOT coalesce($1, false)",
	"IS_FALSE": "NOT coalesce($1, true)", "IS_NOT_FALSE": "coalesce($1, true)",
	"IS_UNKNOWN": "$1 IS NULL", "IS_NOT_UNKNOWN": "$1 IS NOT NULL",
}

func (t *translator) literal(n *tree.Node) expr {
	switch c := n.Const; {
	case c.Isnull:
		return null(types.Unknown)
	case c.Sval != nil:
		return unknown(c.Sval.Sval)
	case c.Boolval != nil:
		return boolean(c.Boolval.Boolval)
	}
	if v, err := types.Int8.Parse(n.Text(), nil); err == nil {
		return integer(v.Int())
	}
	v, err := types.Numeric.Parse(n.Text(), nil)
	if err == nil {
		return constant(v, types.Numeric)
	}
	// A number such as 1e308 is no numeric here, but a float may have all of its digits.
	written, _ := decimal.NewFromString(n.Text()) // Zero matches no float that comes this far.
	if f, _ := types.Float8.Parse(n.Text(), nil); f.Float() != 0 && decimal.NewFromFloat(f.Float()).Equal(written) {
		return constant(f, types.Float8)
	}
	panic(refusal{err})
}

// param makes a constant of a parameter, so that its value can decide a scale, a unit or the length of a list.
func (t *translator) param(n int) expr {
	switch {
	case t.arguments != nil:
		return t.arguments[n-1]
	case n < 1 || n > maxParams || !t.Unbound && n > len(t.Params):
		panic(fail(sqlstate.UndefinedParameter, "there is no parameter $%d", n))
	}
	for len(t.ParamTypes) < n {
		t.ParamTypes = append(t.ParamTypes, nil)
	}
	e := null(cmp.Or(t.ParamTypes[n-1], types.Unknown))
	if t.Unbound {
		e.param = n
	} else if given := t.Params[n-1]; given != nil {
		e = t.cast(unknown(*given), e.typ)
	}
	return e
}

// constantText is the text of an argument that must be a constant. A parameter with no value yet counts as the example.
func (t *translator) constantText(e expr, example string) string {
	if e = t.coerce(e, types.Text); e.param != 0 {
		return example
	}
	if len(e.value.String()) > maxPatternBytes {
		panic(fail(sqlstate.LimitExceeded, "a format or a regular expression has at most %d bytes", maxPatternBytes))
	}
	return requireConstant(e).String()
}

// constantInt is [translator.constantText] for an integer.
func (t *translator) constantInt(e expr, example int64) int64 {
	if e = t.coerce(e, types.Int8); e.param != 0 {
		return example
	}
	return requireConstant(e).Int()
}

func requireConstant(e expr) warehouse.Value {
	if !e.constant || e.value.IsNull() {
		panic(unsupported("a unit, format, pattern, zone or count that is NULL or not a constant"))
	}
	return e.value
}

func (t *translator) logic(word string, args ...expr) expr {
	for i := range args {
		args[i] = t.coerce(args[i], types.Bool)
	}
	if word == "NOT" {
		return t.call(both("NOT $1"), types.Bool, args...)
	}
	return computed(t.list(args, " "+word+" "), types.Bool)
}
