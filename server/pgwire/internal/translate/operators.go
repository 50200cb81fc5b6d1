package translate

import (
	"math"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

var comparisons = map[string]bool{"=": true, "<>": true, "<": true, "<=": true, ">": true, ">=": true}

func noOperator(operator string, left, right expr) refusal {
	return fail(sqlstate.UndefinedFunction, "operator does not exist: %s %s %s", left.typ.Title, operator, right.typ.Title)
}

func (t *translator) operator(o *tree.Operator, in *scope) expr {
	name := last(o.Name).Text()
	if o.Lexpr == nil {
		return t.prefix(name, t.expr(o.Rexpr, in))
	}
	left := t.expr(o.Lexpr, in)
	switch o.Kind {
	case "AEXPR_OP", "AEXPR_LIKE", "AEXPR_ILIKE":
		return t.binary(name, left, t.expr(o.Rexpr, in))
	case "AEXPR_OP_ANY", "AEXPR_OP_ALL":
		return t.anyOrAll(name, o.Kind == "AEXPR_OP_ALL", left, t.expr(o.Rexpr, in))
	case "AEXPR_IN":
		return t.negatedIf(name == "<>", t.in(left, t.exprs(o.Rexpr.List.Items, in)))
	case "AEXPR_BETWEEN", "AEXPR_NOT_BETWEEN":
		ends := t.exprs(o.Rexpr.List.Items, in)
		return t.negatedIf(o.Kind == "AEXPR_NOT_BETWEEN", t.logic("AND", t.compare(">=", left, ends[0]), t.compare("<=", left, ends[1])))
	case "AEXPR_DISTINCT", "AEXPR_NOT_DISTINCT":
		pair := t.allCanonical(t.branches([]expr{left, t.expr(o.Rexpr, in)}))
		p := template{"$1 IS NOT DISTINCT FROM $2", "isNotDistinctFrom($1, $2)"}
		return t.negatedIf(o.Kind == "AEXPR_DISTINCT", t.call(p, types.Bool, pair...))
	case "AEXPR_NULLIF":
		pair := t.unify(left, t.expr(o.Rexpr, in))
		if isFloat(pair[0]) {
			return t.let(pair, func(x []expr) expr {
				return t.choose([]expr{t.compare("=", x[0], x[1])}, []expr{null(x[0].typ).like(x[0]), x[0]})
			})
		}
		return t.call(both("nullif($1, $2)"), nil, pair...).like(pair[0])
	}
	panic(unsupported("%s", strings.ReplaceAll(strings.TrimPrefix(o.Kind, "AEXPR_"), "_", " ")))
}

func (t *translator) negatedIf(negated bool, e expr) expr {
	if negated {
		return t.logic("NOT", e)
	}
	return e
}

func (t *translator) prefix(operator string, e expr) expr {
	switch operator {
	case "+":
		return t.number(operator, e)
	case "-":
		if isFloat(e) && !e.constant {
			return t.call(both("-$1"), nil, e).like(e)
		}
		if isFloat(e) && !e.isNull() {
			return constant(warehouse.FloatValue(-e.value.Float()), e.typ)
		}
		return t.binary("*", e, integer(-1))
	}
	panic(fail(sqlstate.UndefinedFunction, "operator does not exist: %s %s", operator, e.typ.Title))
}

func (t *translator) binary(operator string, left, right expr) expr {
	switch plain := strings.TrimPrefix(operator, "!"); {
	case comparisons[operator]:
		return t.compare(operator, left, right)
	case len(operator) == 1 && strings.Contains("+-*/%", operator):
		if isTemporal(left.typ) || isTemporal(right.typ) {
			return t.timeArithmetic(operator, left, right)
		}
		return t.arithmetic(operator, left, right)
	case operator == "^":
		return t.applyFloatFunction("power", power, left, right)
	case operator == "&" || operator == "|":
		p := template{"$1 " + operator + " $2", map[string]string{"&": "bitAnd($1, $2)", "|": "bitOr($1, $2)"}[operator]}
		pair := t.unify(left, right)
		return t.call(p, pair[0].typ, t.widen(t.coerce(pair[0], types.Int8)), t.widen(pair[1]))
	case operator == "||" && left.typ.Element != nil:
		return t.call(duckOnly("list_concat($1, $2)"), left.typ, left, t.coerce(right, left.typ))
	case operator == "||" && left.typ != types.Bytea:
		if left, right = t.cast(left, types.Text), t.cast(right, types.Text); left.constant && right.constant {
			return t.joinConstants(left, right)
		}
		return t.call(both("$1 || $2"), types.Text, left, right)
	case slices.Contains([]string{"~", "~*", "~~", "~~*"}, plain) && converts(left, types.Text) && converts(right, types.Text):
		return t.negatedIf(plain != operator, t.pattern(plain, t.cast(left, types.Text), t.cast(right, types.Text)))
	}
	panic(noOperator(operator, left, right))
}

// joinConstants keeps text such as $1 || ' days' a constant, so that it can become an interval.
func (t *translator) joinConstants(left, right expr) expr {
	if left.isNull() || right.isNull() {
		return expr{typ: types.Text, constant: true, param: max(left.param, right.param)}
	}
	return text(bounded(left.value.String() + right.value.String()))
}

func (t *translator) compare(operator string, left, right expr) expr {
	common := commonType([]expr{left, right})
	if common == nil {
		panic(noOperator(operator, left, right))
	}
	if common == types.Float4 {
		left, right = t.cast(left, floatType(left, right)), t.cast(right, floatType(left, right))
	}
	pair, _ := t.counted([]expr{left, right})
	if pair = t.unify(pair...); operator == "=" || pair[0].floated {
		pair = t.allCanonical(pair)
	}
	p := both("$1 " + operator + " $2")
	// In PostgreSQL and DuckDB, NaN equals itself and is above every other float.
	isNaN := func(e expr) bool { return e.constant && math.IsNaN(e.value.Float()) }
	if pair[0].typ.Kind == warehouse.Float && (operator != "=" || slices.ContainsFunc(pair, isNaN)) {
		p.click = "if(isNaN($1) OR isNaN($2), isNaN($1) " + operator + " isNaN($2), " + p.duck + ")"
	}
	return t.call(p, types.Bool, pair...)
}

// in uses the engine's IN only for constants that are not NULL, on which all agree.
func (t *translator) in(left expr, items []expr) expr {
	all := append([]expr{left}, items...)
	if common := commonType(all); common != nil && !left.floated && (common != types.Float4 || len(items) > 1) {
		all, _ = t.counted(all)
		if all = t.unify(all...); !slices.ContainsFunc(all[1:], func(e expr) bool { return !e.constant || e.isNull() }) {
			all = t.allCanonical(all)
			list := expr{text: "(" + t.list(all[1:], ", ") + ")"}
			return t.once(all[0], func(e expr) expr {
				return t.call(template{"$1 IN $2", "if($1 IS NULL, NULL, $1 IN $2)"}, types.Bool, e, list)
			})
		}
	}
	tests := make([]expr, len(items))
	for i, item := range items {
		tests[i] = t.compare("=", left, item)
	}
	return t.logic("OR", tests...)
}
