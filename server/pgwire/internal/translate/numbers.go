package translate

import (
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

func (t *translator) castNumber(e expr, to *types.Type) expr {
	from := e.typ
	if e.constant && (to.Kind == warehouse.Float || isInteger(from)) && from.Kind != warehouse.Float {
		return constant(must(to.Parse(e.value.String(), nil)), to)
	}
	switch {
	case from == to:
		return e
	case to == types.Numeric && isInteger(from):
		return expr{text: e.text, typ: to, integral: true}
	case to == types.Numeric:
		return t.toNumeric(e, 0)
	case to == types.Float4:
		return t.once(t.cast(e, types.Float8), func(e expr) expr {
			return t.inRange(t.call(template{"CAST(CAST($1 AS FLOAT) AS DOUBLE)", "toFloat64(toFloat32($1))"}, to, e), true, e)
		})
	case to == types.Float8 && from == types.Numeric && !e.integral:
		// Only through its text does a long decimal reach the nearest float.
		return t.call(template{"CAST(CAST($1 AS VARCHAR) AS DOUBLE)", "toFloat64OrNull(toString($1))"}, to, e)
	case to == types.Float8:
		return t.castInEngine(e, expr{typ: to})
	case e.floated:
		return t.castNumber(t.toNumeric(e, 0), to)
	case from.Kind == warehouse.Float:
		e = t.castInEngine(t.call(roundToEven, from, e), expr{typ: types.Int8})
	case from == types.Numeric:
		e = t.castInEngine(e, expr{typ: types.Int8})
	}
	if narrow := map[*types.Type]template{
		types.Int2: {"CAST($1 AS SMALLINT)", "toInt16($1)"}, types.Int4: {"CAST($1 AS INTEGER)", "toInt32($1)"},
	}[to]; narrow.duck != "" && e.typ.Size > to.Size {
		return t.call(narrow, to, e)
	}
	return expr{text: e.text, typ: to}
}

var roundToEven = template{"round_even($1, 0)", "roundBankers($1)"}

// rescale has the engine hold a numeric as a decimal of that scale. Halves round away from zero.
func (t *translator) rescale(e expr, scale int) expr {
	to := expr{typ: types.Numeric, scale: scale, rounded: e.rounded && scale >= e.scale}
	switch {
	case scale > warehouse.MaxDigits:
		panic(fail(sqlstate.OutOfRange, "a number would have %d digits after the point: round it first", scale))
	case e.isNull():
		return e.like(to)
	case e.constant:
		v, err := warehouse.Parse(warehouse.Type{Kind: warehouse.Decimal, Scale: scale}, e.value.Decimal().Round(int32(scale)).String())
		if err != nil {
			panic(fail(sqlstate.OutOfRange, "%v", err))
		}
		return constant(v, types.Numeric)
	case e.scale == scale && !e.integral:
		return e
	}
	return t.castInEngine(e, to)
}

// toPrecision is a cast to numeric(precision, scale).
func (t *translator) toPrecision(e expr, precision, scale int) expr {
	if e = t.rescale(t.toNumeric(e, scale), scale); precision < warehouse.MaxDigits {
		limit := constant(must(warehouse.DecimalValue(decimal.New(1, int32(precision-scale)))), types.Numeric)
		e = t.guard(check{"abs($1) >= $2", sqlstate.OutOfRange, "numeric field overflow"}, e, t.rescale(limit, scale))
	}
	e.modifier, e.ratio = int32(precision<<16|scale)+4, nil
	return e
}

// arithmetic is + - * / or % on numbers.
func (t *translator) arithmetic(operator string, left, right expr) expr {
	if operator == "%" && (left.floated || right.floated) {
		left, right = t.toNumeric(left, 0), t.toNumeric(right, 0)
	}
	common := commonType([]expr{left, right})
	if common == nil || common.Category != 'N' || operator == "%" && common.Kind == warehouse.Float {
		panic(noOperator(operator, left, right))
	}
	if common.Kind == warehouse.Float {
		return t.floatArithmetic(operator, left, right, floatType(left, right))
	}
	left, right = t.cast(left, common), t.cast(right, common)
	if left.constant && right.constant && (left.isNull() || right.isNull()) {
		return nullResult(common, max(left.param, right.param), operator == "/" || left.rounded || right.rounded)
	}
	if common == types.Numeric {
		return t.numericArithmetic(operator, left, right)
	}
	if left.constant && right.constant && strings.Contains("+-*", operator) {
		a, b := left.value.Decimal(), right.value.Decimal()
		result := map[string]func(decimal.Decimal) decimal.Decimal{"+": a.Add, "-": a.Sub, "*": a.Mul}[operator](b)
		return constant(must(common.Parse(result.String(), nil)), common)
	}
	p := both("$1 " + operator + " $2")
	if operator == "/" {
		p = template{"$1 // $2", "intDiv($1, $2)"}
	}
	return t.operate(operator, left, right, func(left, right expr) expr { return t.call(p, common, t.widen(left), t.widen(right)) })
}

// nullResult is marked as any other value of it would be, so that no type depends on whether a parameter has a value yet.
func nullResult(typ *types.Type, param int, rounded bool) expr {
	e := expr{typ: typ, constant: true, param: param}
	if rounded && typ == types.Numeric {
		e.rounded, e.scale = true, quotientScale
	}
	return e
}

// operate applies an operator, after it has checked the divisor if there is one.
func (t *translator) operate(operator string, left, right expr, apply func(left, right expr) expr) expr {
	if operator != "/" && operator != "%" || isNonzeroConstant(right) {
		return apply(left, right)
	}
	return t.let([]expr{left, right}, func(pair []expr) expr { return apply(pair[0], t.divisor(pair[0], pair[1])) })
}

func isNonzeroConstant(e expr) bool { return e.constant && strings.Trim(e.value.String(), "-0.") != "" }

// divisor fails on zero, where an engine would give NULL or an infinity. NULL over zero is NULL.
func (t *translator) divisor(left, right expr) expr {
	if isNonzeroConstant(right) {
		return right
	}
	nonzero := t.call(both("nullif($1, 0)"), nil, right).like(right)
	if right.constant { // An engine would drop a guard around a constant NULL.
		nonzero = t.unify(right, integer(1))[1]
	}
	return t.guard(check{"$3 = 0 AND $2 IS NOT NULL", sqlstate.DivisionByZero, "division by zero"}, nonzero, left, right)
}

func (t *translator) numericArithmetic(operator string, left, right expr) expr {
	switch operator {
	case "/":
		return t.divide(left, right)
	case "*":
		return t.multiply(left, right)
	}
	pair := t.unify(left, right)
	return t.operate(operator, pair[0], pair[1], func(left, right expr) expr {
		return t.call(both("$1 "+operator+" $2"), nil, left, right).like(left)
	})
}

// number gives an argument that must be one its type.
func (t *translator) number(name string, e expr) expr {
	if untyped(e) {
		return t.cast(e, types.Float8)
	}
	if e.typ.Category != 'N' {
		panic(noFunction(name, []expr{e}))
	}
	return e
}

// rounding is round, trunc, floor or ceil.
func (t *translator) rounding(name string, args []expr) expr {
	e, digits := t.number(name, args[0]), 0
	if len(args) == 1 && e.typ != types.Numeric && !e.floated {
		p := both(name + "($1)")
		if name == "round" {
			p = roundToEven
		}
		return t.call(p, types.Float8, t.cast(e, types.Float8))
	}
	if len(args) == 2 {
		digits = int(min(max(t.constantInt(args[1], 0), -18), warehouse.MaxDigits+1))
	}
	e = t.toNumeric(e, max(digits, 0))
	e.ratio = nil
	if e = t.rescale(e, e.scale); digits < e.scale && (name != "round" || digits < 0) {
		p := both(name + "($1)")
		if len(args) == 2 {
			p = both(name + "($1, " + strconv.Itoa(digits) + ")")
		}
		e = t.call(p, nil, e).like(e)
	}
	return t.rescale(e, max(digits, 0))
}
