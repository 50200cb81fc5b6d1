package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

const (
	integerOverflow = "overflow: a result does not fit a 64-bit integer"
	decimalOverflow = "overflow: a result does not fit a decimal's 38 digits"
)

// ClickHouse's own decimal arithmetic sometimes wraps and sometimes fails, so it is done on the
// digits as 128-bit integers, which always wrap.
const unscaled = "reinterpretAsInt128($1)"

func scaled(sql string, scale int) string {
	return fmt.Sprintf("reinterpret(%s, 'Decimal(38, %d)')", sql, scale)
}

func tenTo(n int) string { return "toInt128('1" + strings.Repeat("0", n) + "')" }

// hasOver is true on ClickHouse for a decimal of more than so many digits.
func hasOver(digits int, sql string) string {
	return "abs(" + fill(unscaled, sql) + ") >= " + tenTo(digits)
}

func castTo(t warehouse.Type) template {
	return template{"CAST($1 AS " + warehouse.DuckDB.TypeName(t) + ")", "CAST($1 AS " + warehouse.ClickHouse.TypeName(t) + ")"}
}

// arithmetic writes +, - or *. DuckDB checks all three itself.
func arithmetic(n *node) {
	n.sql = both("($1 " + n.op + " $2)")
	switch n.typ.Kind {
	case warehouse.Integer:
		n.guards = []guard{{problem: integerOverflow, when: template{click: "toInt128($1) " + n.op + " $2 != $0"}}}
	case warehouse.Decimal:
		left, right := fill(unscaled, "$1"), fill(unscaled, "$2")
		n.sql.click = scaled(left+" "+n.op+" "+right, n.typ.Scale)
		// A sum that wraps still has too many digits. A product may not, so it is also estimated.
		when := hasOver(warehouse.MaxDigits, "$0")
		if n.op == "*" {
			when += fmt.Sprintf(" OR abs(toFloat64($1) * toFloat64($2)) > 1.5e%d", warehouse.MaxDigits-n.typ.Scale)
		}
		n.guards = []guard{{problem: decimalOverflow, when: template{click: when}}}
	}
}

// checkAdd also takes days added to a date, and one date from another.
func checkAdd(n *node) error {
	left, right := n.args[0], n.args[1]
	days := textConstant(n.at, "day")
	if n.op == "+" && right.typ == dateType {
		left, right = right, left
	}
	switch {
	case n.op == "-" && left.typ == dateType && right.typ == dateType:
		n.op, n.args = "date_diff", []*node{days, right, left}
		return checkDateDiff(n)
	case left.typ == dateType && right.typ == integerType:
		if n.op == "-" {
			right = wrap(right, "before", integerType, both("(- $1)").of(clamp(right, arg1, 1<<40)))
		}
		n.op, n.args = "date_add", []*node{days, right, left}
		return checkDateAdd(n)
	case isTime(left.typ) || isTime(right.typ):
		return errorAt(n.at, "use date_add or date_diff for arithmetic on times")
	}
	err := sameNumber(n)
	arithmetic(n)
	return err
}

func checkMultiply(n *node) error {
	scale := n.args[0].typ.Scale + n.args[1].typ.Scale
	operands := slices.Clone(n.args)
	if err := sameNumber(n); err != nil {
		return err
	}
	if n.typ.Kind == warehouse.Decimal {
		if scale > warehouse.MaxDigits {
			return errorAt(n.at, "the product would have %d digits after the point, and the limit is %d: round a factor", scale, warehouse.MaxDigits)
		}
		n.typ = decimalType(scale)
		for i, operand := range operands {
			n.args[i] = convert(operand, decimalType(operand.typ.Scale))
		}
	}
	arithmetic(n)
	return nil
}

func checkRemainder(n *node) error {
	if err := sameNumber(n); err != nil {
		return err
	}
	n.op = "%"
	switch n.typ.Kind {
	case warehouse.Float:
		return errorAt(n.at, "a remainder takes integers or decimals, not floats")
	case warehouse.Integer:
		// Engines refuse to divide the least integer by -1, though its remainder is 0.
		n.sql = both("($1 % CASE WHEN $2 = -1 THEN 1 ELSE nullif($2, 0) END)")
	default:
		n.sql = template{"($1 % nullif($2, 0))", scaled(fill(unscaled, "$1")+" % nullIf("+fill(unscaled, "$2")+", 0)", n.typ.Scale)}
	}
	return nil
}

// checkSigned is abs, and a sign written before a number.
func checkSigned(n *node) error {
	err := sameNumber(n)
	n.sql = both(map[string]string{"unary +": "$1", "unary -": "(- $1)", "abs": "abs($1)"}[n.op])
	if n.typ == integerType && n.op != "unary +" {
		// Each engine can give a wider type.
		n.sql = template{"CAST($1 AS BIGINT)", "toInt64($1)"}.of(n.sql)
		n.guards = []guard{{problem: integerOverflow, when: template{click: "$1 = -9223372036854775808"}}}
	}
	return err
}

func checkSign(n *node) error {
	err := wantNumber(n, 0)
	n.typ, n.sql = integerType, template{"CAST(sign($1) AS BIGINT)", "toInt64(sign($1))"}
	if n.args[0].typ == floatType {
		n.sql = n.sql.of(both("CASE WHEN isNaN($1) THEN NULL ELSE $1 END"))
	}
	return err
}

// power works around ClickHouse's pow, which is wrong far outside the range of floats, and for tiny bases.
// DuckDB's refuses a negative power of zero.
var power = template{"(CASE WHEN $1 = 0 AND $2 < 0 THEN pow(CASE WHEN signbit($1) THEN -1 ELSE 1 END * 'inf'::DOUBLE, -($2)) " +
	"ELSE pow($1, $2) END)", "multiIf(" +
	"isFinite(log(abs($1))) AND abs($2 * log(abs($1))) > 800, exp($2 * log(abs($1))) * pow(sign($1), $2), " +
	"abs($1) < 1e-300, pow($1 * exp2(64), $2) * exp2(-64 * $2), pow($1, $2))"}

// checkRound is round, trunc, floor and ceil. A decimal keeps only the digits asked for.
func checkRound(n *node) error {
	if err := wantNumber(n, 0); err != nil {
		return err
	}
	digits := 0
	if len(n.args) == 2 {
		v, err := wantConstant(n, 1, integerType, "a number of digits")
		if err != nil {
			return err
		}
		if v.Int() < -18 || v.Int() > 18 {
			return errorAt(n.args[1].at, "%s takes from -18 to 18 digits", n.op)
		}
		digits, n.args = int(v.Int()), n.args[:1]
	}
	from := n.args[0].typ
	n.typ = warehouse.Type{Kind: from.Kind, Scale: min(from.Scale, max(digits, 0))}
	switch {
	case from == floatType:
		n.sql = roundFloat(n.op, digits)
	case digits >= from.Scale:
		n.sql = arg1
	case digits < 0:
		roundWhole(n, digits)
	case n.op == "floor" || n.op == "ceil":
		n.sql = castTo(n.typ).of(template{n.op + "($1)", fmt.Sprintf("%s(toDecimal256($1, %d))", n.op, from.Scale)})
	default:
		n.sql = castTo(n.typ).of(both("%s($1, %d)").with(n.op, digits))
	}
	return nil
}

// roundWhole rounds an integer or decimal to tens, hundreds and so on.
func roundWhole(n *node, digits int) {
	overflow := guard{problem: decimalOverflow, when: template{click: hasOver(warehouse.MaxDigits, "$0")}}
	n.sql = template{"CAST(%s(trunc($1), %d) AS DECIMAL(38,0))", "%s(toDecimal128($1, 0), %d)"}.with(n.op, digits)
	if n.typ == integerType {
		wide := fmt.Sprintf("%s(toInt128($1), %d)", n.op, digits)
		n.sql = template{fmt.Sprintf("CAST(%s(CAST($1 AS DECIMAL(38,0)), %d) AS BIGINT)", n.op, digits), "toInt64(" + wide + ")"}
		overflow = guard{problem: integerOverflow, when: template{click: wide + " != $0"}}
	}
	if n.op == "round" {
		n.guards = []guard{overflow}
	}
}

// roundFloat has both engines take the same steps, so that they agree to the last bit.
func roundFloat(op string, digits int) template {
	whole := both(op + "($1)")
	if op == "round" {
		// ClickHouse would send a half to the even side. The constant is the float just below 0.5.
		whole.click = "trunc($1 + sign($1) * 0.49999999999999994)"
	}
	if digits == 0 {
		return both("($1 + 0e0)").of(whole)
	}
	shift, back := "*", "/"
	if digits < 0 {
		shift, back, digits = "/", "*", -digits
	}
	shifted := both("($1 %s 1e%d)").with(shift, digits)
	// From 2^52 on, a float has no fraction to lose.
	rounded := both("CASE WHEN abs($1) < 4503599627370496 THEN $2 %s 1e%d + 0e0 ELSE $3 END").with(back, digits)
	return rounded.of(shifted, whole.of(shifted), arg1)
}
