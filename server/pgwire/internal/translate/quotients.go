package translate

import (
	"fmt"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// PostgreSQL's numerics have as many digits as each value needs. A column here has 38 and one scale, so a quotient, and a long
// product of one, is rounded. Both are computed in integers: DuckDB's own division is in floats, and its product would overflow.
const (
	// quotientScale is how many digits after the point a quotient has at least, and productScale a product that is rounded.
	quotientScale, productScale = 16, 20
	// roomyScale is the largest that leaves 16 digits before the point.
	roomyScale = warehouse.MaxDigits - 16
)

func (t *translator) multiply(left, right expr) expr {
	if left.constant {
		left, right = right, left
	}
	// A large factor goes before the division, or it would bring up digits that the quotient has dropped.
	const large = 7
	if left.ratio != nil && right.constant && magnitude(right) >= large {
		return t.divide(t.multiply(left.ratio[0], right), left.ratio[1])
	}
	scale := left.scale + right.scale
	// A constant such as 0.000001 keeps the digits that it moves.
	rounds := left.rounded && !right.constant || right.rounded && !left.constant
	const mostToDrop = 19 // The product of two numbers so long fits 128 bits.
	if kept := max(productScale, left.scale, right.scale, scale-mostToDrop); rounds && scale > max(roomyScale, kept) {
		return t.roundedProduct(left, right, kept)
	}
	result := t.rescale(null(types.Numeric), scale)
	result.rounded = left.rounded || right.rounded
	return t.call(both("$1 * $2"), nil, t.rescale(left, left.scale), t.rescale(right, right.scale)).like(result)
}

func (t *translator) roundedProduct(left, right expr, scale int) expr {
	result := expr{typ: types.Numeric, scale: scale, rounded: true}
	if t.onClickHouse() {
		return t.castInEngine(t.call(both("multiplyDecimal($1, $2, %d)").with(t.oneMore(scale)), nil, left, right), result)
	}
	// Each factor is split at the digits that are dropped. The last two terms round the product of the low parts.
	const parts = "$1 // $3 * $2 + $1 % $3 * ($2 // $3) + ($1 % $3 * ($2 % $3) // ($3 // 2) - $1 % $3 * ($2 % $3) // $3)"
	digits := t.onDigits(strings.ReplaceAll(parts, "$3", powerOfTen(left.scale+right.scale-scale)), left, right)
	return t.scaled(digits, scale).like(result)
}

// divide keeps the digits that a constant moves to the right: all of them for a power of ten, which is an exact product.
func (t *translator) divide(left, right expr) expr {
	scale := max(quotientScale, left.scale, right.scale)
	if isNonzeroConstant(right) {
		places := magnitude(right)
		const large = 4
		switch {
		case right.value.Decimal().Equal(decimal.New(1, int32(places))):
			return t.multiply(left, constant(must(types.Numeric.Parse(decimal.New(1, int32(-places)).String(), nil)), types.Numeric))
		case places >= large:
			scale += places
		}
	}
	result := t.operate("/", left, right, func(left, right expr) expr { return t.quotient(left, right, scale) })
	result.ratio = []expr{left, right}
	return result
}

// magnitude is how many digits a constant has before the point, after its first.
func magnitude(e expr) int { return len(e.value.Decimal().Abs().Truncate(0).String()) - 1 }

// quotient divides exactly, to one digit more than it keeps, and then rounds.
func (t *translator) quotient(left, right expr, scale int) expr {
	result, digits := expr{typ: types.Numeric, scale: scale, rounded: true}, t.oneMore(scale)
	if t.onClickHouse() {
		// divideDecimal takes a NULL for a zero.
		p := both("divideDecimal(if($2 IS NULL, NULL, $1), coalesce($2, $3), %d)").with(digits)
		divisor := t.unify(right, integer(1))
		long := t.call(p, nil, t.rescale(left, left.scale), divisor[0], divisor[1])
		return t.castInEngine(long, result)
	}
	long := t.onDigits(longDivision(digits+right.scale-left.scale, left.scale, right.scale), left, right)
	return t.castInEngine(t.scaled(long, digits), result)
}

// onDigits fills in a template with the digits of two numerics.
func (t *translator) onDigits(sql string, left, right expr) expr {
	fill := func(pair []expr) expr { return t.call(both(sql), types.Int8, pair...) }
	pair := []expr{t.unscaled(left), t.unscaled(right)}
	if strings.Count(sql, "$2") == 1 {
		return fill(pair)
	}
	return t.lambda(pair, fill)
}

// longDivision is a template for $1 with so many zeros after it, over $2. Where that dividend would leave too little room in
// 128 bits, it brings the zeros down a few at a time.
func longDivision(zeros, leftScale, rightScale int) string {
	step := zeros
	if leftScale+zeros > roomyScale+1 {
		step = min(zeros, max(0, quotientScale+1-leftScale))
	}
	dividend := "$1 * " + powerOfTen(step)
	sql := dividend + " // $2"
	for zeros -= step; zeros > 0; zeros -= step {
		const fewest = 4
		step = min(zeros, max(fewest, roomyScale-rightScale))
		dividend += " % $2 * " + powerOfTen(step)
		sql = fmt.Sprintf("(%s) * %s + %s // $2", sql, powerOfTen(step), dividend)
	}
	return sql
}

// oneMore is the scale after this one, if a numeric can have it.
func (t *translator) oneMore(scale int) int { return t.rescale(null(types.Numeric), scale+1).scale }

func powerOfTen(zeros int) string { return "CAST('1" + strings.Repeat("0", zeros) + "' AS HUGEINT)" }

// unscaled is a numeric's digits as one of DuckDB's 128-bit integers.
func (t *translator) unscaled(e expr) expr {
	const mostToMultiply = 6
	if e.scale > mostToMultiply {
		return t.call(both("CAST(replace(CAST($1 AS VARCHAR), '.', '') AS HUGEINT)"), types.Int8, e)
	}
	return t.call(both("CAST($1 * 1"+strings.Repeat("0", e.scale)+" AS HUGEINT)"), types.Int8, e)
}

// scaled is the numeric that has these digits.
func (t *translator) scaled(digits expr, scale int) expr {
	unit := "0." + strings.Repeat("0", t.rescale(null(types.Numeric), scale).scale-1) + "1"
	return t.call(both("CAST($1 AS DECIMAL(38,0)) * CAST('%s' AS DECIMAL(38,%d))").with(unit, scale), nil, digits)
}
