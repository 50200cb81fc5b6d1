package translate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// A root, a power and the like of numerics would be a numeric in PostgreSQL. The engines compute it in floats, so here
// it is a double precision that is marked as floated. It is still rounded and compared as a numeric is.

// trustedDigits is how many significant digits of a floated value may become a numeric's.
const trustedDigits = 13

func isFloat(e expr) bool { return e.typ.Kind == warehouse.Float }

// floatedTogether tells whether a float that is made of these would be a numeric in PostgreSQL.
func floatedTogether(items ...expr) bool {
	return !slices.ContainsFunc(items, func(e expr) bool { return isFloat(e) && !e.floated }) &&
		slices.ContainsFunc(items, func(e expr) bool { return e.floated || e.typ == types.Numeric })
}

// floatType is the type in which PostgreSQL's operators take two numbers, of which one is a float.
func floatType(left, right expr) *types.Type {
	if (left.typ == types.Float4 || untyped(left)) && (right.typ == types.Float4 || untyped(right)) {
		return types.Float4
	}
	return types.Float8
}

func (t *translator) floatArithmetic(operator string, left, right expr, typ *types.Type) expr {
	sum := operator == "+" || operator == "-"
	// An integer or a numeric is far from a float's limits.
	small := func(e expr) bool { return !isFloat(e) && !untyped(e) }
	safe := small(left) && small(right) || sum && (small(left) || small(right))
	floated := floatedTogether(left, right)
	left, right = t.cast(left, typ), t.cast(right, typ)
	compute := func(left, right expr) expr {
		return t.operate(operator, left, right, func(left, right expr) expr {
			return t.call(both("$1 "+operator+" $2"), types.Float8, left, right)
		})
	}
	if floated && sum {
		return t.let([]expr{left, right}, func(pair []expr) expr {
			result := compute(pair[0], pair[1])
			if !safe {
				result = t.inRange(result, false, pair...)
			}
			return t.snapped(result, pair[0], pair[1])
		})
	}
	if safe {
		return compute(left, right).like(expr{typ: typ, floated: floated})
	}
	result := t.let([]expr{left, right}, func(pair []expr) expr { return t.inRange(compute(pair[0], pair[1]), !sum, pair...) })
	if operator == "/" {
		right.formula = nil // Dividing by an infinity would hide it.
	}
	l, r := formulaOf(left), formulaOf(right)
	result.floated, result.formula = floated, &formula{compute(l.value, r.value), slices.Concat(l.inputs, r.inputs)}
	return t.cast(result, typ)
}

// snapped rounds a sum of floated values at the 15th digit of the larger. Where they cancel, the digits after that are noise.
func (t *translator) snapped(sum, left, right expr) expr {
	const shift = "CASE WHEN abs($1) + abs($2) BETWEEN 1e-280 AND 1e280 THEN pow(10, 14 - floor(log10(greatest(abs($1), abs($2))))) END"
	rounded := t.call(both("coalesce(floor($1 * $2 + 5e-1) / $2, $1)"), nil, sum, t.call(both(shift), types.Float8, left, right))
	return rounded.like(expr{typ: types.Float8, floated: true})
}

// formula is arithmetic on floats without a check of each step, which takes many times as long as the step.
// An overflow in any step leaves its value infinite or NaN.
type formula struct {
	value  expr
	inputs []expr
}

func formulaOf(e expr) formula {
	if e.formula == nil {
		return formula{e, []expr{e}}
	}
	return *e.formula
}

// inRange fails where finite operands give an infinity. For a product, it also fails where those that are not zero give zero.
func (t *translator) inRange(result expr, product bool, operands ...expr) expr {
	c := check{"isinf($1)", sqlstate.OutOfRange, "value out of range: overflow"}
	if product {
		c.when, c.message = "abs($1) NOT BETWEEN 5e-324 AND 1.7976931348623157e308", c.message+" or underflow"
	}
	for i, e := range operands {
		if e.constant && (math.IsInf(e.value.Float(), 0) || math.IsNaN(e.value.Float())) {
			return result
		}
		if c.when += " AND isfinite(" + placeholder(i+1) + ")"; product {
			c.when += " AND " + placeholder(i+1) + " <> 0"
		}
	}
	return t.guard(c, result, operands...)
}

// floatFunction is one that the engines have only for floats.
type floatFunction struct {
	sql    string
	arity  int
	domain []check
	// ofNumerics is set if PostgreSQL also has it for numerics, and scales if its result can overflow or vanish.
	ofNumerics, scales bool
}

var (
	rootDomain = []check{{"$1 < 0", sqlstate.InvalidPower, "cannot take square root of a negative number"}}
	logDomain  = []check{{"$1 <= 0", sqlstate.InvalidLogarithm, "cannot take logarithm of zero or of a negative number"}}
	finiteOnly = []check{{"isinf($1)", sqlstate.OutOfRange, "input is out of range"}}
	power      = floatFunction{"pow($1, $2)", 2, []check{
		{"$1 = 0 AND $2 < 0", sqlstate.InvalidPower, "zero raised to a negative power is undefined"},
		{"$1 < 0 AND floor($2) < $2", sqlstate.InvalidPower, "a negative number raised to a non-integer power yields a complex result"},
	}, true, true}
)

var floatFunctions = map[string]floatFunction{
	"power": power, "pow": power,
	"sqrt":    {"sqrt($1)", 1, rootDomain, true, false},
	"exp":     {"exp($1)", 1, nil, true, true},
	"ln":      {"ln($1)", 1, logDomain, true, false},
	"log":     {"log10($1)", 1, logDomain, true, false},
	"log10":   {"log10($1)", 1, logDomain, true, false},
	"cbrt":    {sql: "cbrt($1)", arity: 1},
	"sin":     {sql: "sin($1)", arity: 1, domain: finiteOnly},
	"cos":     {sql: "cos($1)", arity: 1, domain: finiteOnly},
	"tan":     {sql: "tan($1)", arity: 1, domain: finiteOnly},
	"atan":    {sql: "atan($1)", arity: 1},
	"atan2":   {sql: "atan2($1, $2)", arity: 2},
	"degrees": {sql: "degrees($1)", arity: 1, scales: true},
	"radians": {sql: "radians($1)", arity: 1, scales: true},
}

func (t *translator) applyFloatFunction(name string, f floatFunction, args ...expr) expr {
	floated := f.ofNumerics && floatedTogether(args...)
	for i := range args {
		args[i] = t.cast(t.number(name, args[i]), types.Float8)
	}
	result := t.let(args, func(args []expr) expr {
		checked := slices.Clone(args)
		for _, c := range f.domain {
			checked[0] = t.guard(c, checked[0], args[1:]...)
		}
		e := t.call(both(f.sql), types.Float8, checked...)
		if f.scales {
			return t.inRange(e, true, args...)
		}
		return e
	})
	result.floated = floated
	return result
}

// aggregated is the argument of an aggregate of floats. It refuses a value so large that the total could overflow unseen.
func (t *translator) aggregated(e expr, squared bool) expr {
	if e.typ != types.Float8 {
		return t.nullable(t.coerce(e, types.Float8))
	}
	if isRandom(e) {
		e.formula = nil
		return t.once(e, func(e expr) expr { return t.summable(e, squared) })
	}
	return t.summable(e, squared)
}

func (t *translator) summable(e expr, squared bool) expr {
	f := formulaOf(e)
	finite := make([]expr, len(f.inputs))
	for i, input := range f.inputs {
		finite[i] = t.call(template{"isfinite($1)", "isFinite($1)"}, types.Bool, input)
	}
	limit := map[bool]string{false: "1e295", true: "1e145"}[squared]
	c := check{"NOT abs($1) <= " + limit + " AND $2", sqlstate.OutOfRange, "value out of range: overflow"}
	return t.guard(c, f.value, t.logic("AND", finite...)).like(e)
}

// extremeOf is greatest or least of floats on ClickHouse, which does not take NaN for the largest.
func (t *translator) extremeOf(name string, args []expr) expr {
	return t.let(args, func(args []expr) expr {
		numbers, nans := make([]expr, len(args)), make([]expr, len(args))
		for i, e := range args {
			numbers[i], nans[i] = t.call(both("if(isNaN($1), NULL, $1)"), nil, e), t.call(both("if(isNaN($1), $1, NULL)"), nil, e)
		}
		choices := []string{name + "(" + t.list(numbers, ", ") + ")", t.list(nans, ", ")}
		if name == "greatest" {
			slices.Reverse(choices)
		}
		return computed("coalesce("+strings.Join(choices, ", ")+")", nil).like(args[0])
	})
}

// significant writes the digits of a float that PostgreSQL keeps in a numeric, so that 2.675 does not become 2.67499….
func (t *translator) significant(e expr) expr {
	digits := map[*types.Type]string{types.Float4: "'%.5e'", types.Float8: "'%.14e'"}[e.typ]
	return t.call(both("printf("+digits+", $1)"), types.Text, e)
}

// toNumeric converts a number that will be rounded or cut to so many places after the point.
func (t *translator) toNumeric(e expr, places int) expr {
	if !isFloat(e) || e.isNull() {
		return t.cast(e, types.Numeric)
	}
	if e.floated {
		message := fmt.Sprintf("numeric field overflow: a root, power, logarithm or variance is computed in floats, "+
			"and can be rounded to at most %d digits", trustedDigits)
		e = t.guard(check{fmt.Sprintf("abs($1) >= 1e%d", trustedDigits-places), sqlstate.OutOfRange, message}, e)
	}
	to := t.rescale(null(types.Numeric), max(quotientScale, places))
	to.rounded = true
	return t.castInEngine(t.significant(e), to)
}

// floatToText gives the shortest digits that read as the same float, with an exponent where PostgreSQL has one.
func (t *translator) floatToText(e expr) expr {
	const shortest = "CASE WHEN CAST(printf('%.14e', $1) AS DOUBLE) = $1 THEN printf('%.14e', $1) " +
		"WHEN CAST(printf('%.15e', $1) AS DOUBLE) = $1 THEN printf('%.15e', $1) ELSE printf('%.16e', $1) END"
	const sql = "CASE WHEN isnan($1) THEN 'NaN' WHEN isinf($1) THEN CASE WHEN $1 < 0 THEN '-Infinity' ELSE 'Infinity' END " +
		"WHEN $1 = 0 OR abs($1) >= 1e-4 AND abs($1) < 1e15 THEN regexp_replace(CAST($1 AS VARCHAR), '[.]0$', '') " +
		"ELSE regexp_replace(" + shortest + ", '[.]?0*e', 'e') END"
	onClickHouse := strings.NewReplacer("isnan", "isNaN", "isinf", "isInfinite", "regexp_replace", "replaceRegexpOne",
		"CAST(printf", "toFloat64OrNull(printf", " AS DOUBLE", "").Replace(sql)
	return t.call(template{sql, onClickHouse}, types.Text, e)
}
