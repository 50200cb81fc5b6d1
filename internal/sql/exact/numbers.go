package exact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

const overflow = "overflow: a result does not fit its type"

// arithmetic is +, - and *.
func arithmetic(c call) string {
	a, b, multiplying := c.types[0], c.types[1], c.source.name() == "multiply"
	switch {
	case c.result.isTime():
		return shiftByOperator(c)
	case a.family == timestamp && c.result.family == integer:
		return c.result.narrow(c.as(c.name, "toInt64("+c.arguments[0]+")", "toInt64("+c.arguments[1]+")"))
	case c.result.family == float || a.isTime() || a.family == interval || b.family == interval:
		return c.String()
	case !a.isExact() || !b.isExact():
		return refused
	case c.result.family == integer && max(a.bits, b.bits) < 64:
		return c.String() // The result has twice the bits.
	case c.result.family == decimal && c.result.bits == 128 && !multiplying && rescales(a, c.result) && rescales(b, c.result):
		return c.String() // ClickHouse checks the sum itself.
	}
	return c.inWideType(c.as(c.name, c.widened(0), c.widened(1)))
}

// rescales tells whether any value of one type can take the scale of a 128-bit decimal.
func rescales(from, to dataType) bool {
	return from.family == decimal && from.scale == to.scale || from.digits()+to.scale-from.scale <= warehouse.MaxDigits
}

// widened is one of two operands, in a wide type of the family that they share.
func (c call) widened(i int) string {
	a, b := c.types[0], c.types[1]
	if a.family == decimal || b.family == decimal {
		return toDecimal256(c.arguments[i], c.types[i].scale)
	}
	return dataType{bits: max(a.bits, b.bits)}.widen(c.arguments[i])
}

// inWideType narrows what was computed from two widened operands. One of 256 bits has no wider type, so floats estimate the result.
func (c call) inWideType(wide string) string {
	if max(c.types[0].bits, c.types[1].bits) < 256 {
		return c.result.narrow(wide)
	}
	operator, scale := " + ", max(c.types[0].scale, c.types[1].scale, c.result.scale)
	if name := c.source.name(); name == "multiply" || name == "lcm" {
		operator = " * "
	}
	estimate := "abs(" + toFloat(c.arguments[0]) + ")" + operator + "abs(" + toFloat(c.arguments[1]) + ")"
	return c.refusing(tooWide(estimate, scale), overflow, c.result.narrow(wide))
}

// division is whole division, remainders and lcm. ClickHouse mixes up signs, and forgets to scale an integer beside a decimal.
func division(c call) string {
	a, b := c.types[0], c.types[1]
	switch remainder := strings.Contains(c.source.name(), "mod"); {
	case a.family == float || b.family == float || a.isTime():
		return c.String()
	case !a.isExact() || !b.isExact():
		return refused
	case a.family == decimal || b.family == decimal:
		scale := max(a.scale, b.scale)
		return c.inWideType(c.as(c.name, toDecimal256(c.arguments[0], scale), toDecimal256(c.arguments[1], scale)))
	case a.unsigned && b.unsigned && c.source.name() != "lcm", remainder && !a.unsigned && b.unsigned && b.bits < a.bits:
		return c.String()
	}
	return c.inWideType(c.as(c.name, c.widened(0), c.widened(1)))
}

func negation(c call) string {
	switch t := c.types[0]; {
	case t.family == array || t.family == other:
		return refused
	case t.family != integer || t.unsigned && t.bits < 64:
		return c.String()
	case t.bits == 256:
		return c.refusing(tooWide(toFloat(c.arguments[0]), 0), overflow, c.String())
	}
	return c.result.narrow(c.withFirst(c.types[0].widen(c.arguments[0])))
}

func shiftLeft(c call) string {
	if c.result.family != integer {
		return c.String()
	}
	estimate := toFloat(c.arguments[0]) + " * exp2(" + c.arguments[1] + ")"
	return c.refusing(tooWide(estimate, 0), overflow, c.result.narrow(c.withFirst("toInt256("+c.arguments[0]+")")))
}

// rounding sends a half away from zero, as it does for a decimal, and checks a result that has grown.
func rounding(c call) string {
	switch t := c.types[0]; {
	case t.family == float && c.source.name() == "round":
		digits := "0"
		if len(c.arguments) > 1 {
			digits = c.arguments[1]
		}
		return "CAST(" + roundFloat(c.arguments[0], digits) + ", " + t.quoted() + ")"
	case t.family == decimal && t.bits < 256, t.family == integer && t.bits < 256 && len(c.arguments) > 1:
		return c.result.narrow(c.withFirst(t.widen(c.arguments[0])))
	}
	return c.String()
}

func roundFloat(x, digits string) string {
	// The constant is the float just below a half. From 2^52 on, a float has no fraction to lose.
	const whole = "trunc(%[1]s + sign(%[1]s) * 0.49999999999999994)"
	if x = toFloat(x); digits == "0" {
		return fmt.Sprintf(whole, x)
	}
	up, down := "toFloat64(concat('1e', toString(greatest("+digits+", 0))))", "toFloat64(concat('1e', toString(-least("+digits+", 0))))"
	shifted := "(" + x + " * " + up + " / " + down + ")"
	return fmt.Sprintf("if(abs(%[1]s) < 4503599627370496, "+whole+" / %[2]s * %[3]s, %[4]s)", shifted, up, down, x)
}

// comparison widens decimals of different scales, since bringing one to the other's scale can wrap.
func comparison(c call) string {
	a, b := c.types[0], c.types[1]
	for i, operand := range c.source.parts {
		if written, _ := operand.quotedText(); isImpossibleDate(written) && c.types[1-i].isTime() {
			c.constant = true
			return c.refusing("1", written+" is not a date", "0")
		} else if sqltext.HasNanoseconds(written) && c.types[1-i].isTime() && c.types[1-i].scale <= 6 {
			c.constant = true
			return c.refusing("1", written+" is finer than a microsecond", "0")
		}
	}
	for i, operand := range c.source.parts {
		written, _ := operand.quotedText()
		if other := c.types[1-i]; other.family == timestamp && other.scale < 6 && (operand.mayBeCut() || fractionOfSecond.MatchString(written)) {
			arguments := slices.Clone(c.arguments)
			arguments[1-i] = "toDateTime64(" + arguments[1-i] + ", 6)" // The text would lose its fraction of a second.
			return c.as(c.name, arguments...)
		}
	}
	if c.source.parts[0].mayBeCut() && b.isExact() || c.source.parts[1].mayBeCut() && a.isExact() {
		// Text would be cut to the other side's scale.
		return c.as(c.name, toDecimal256(c.arguments[0], warehouse.MaxDigits), toDecimal256(c.arguments[1], warehouse.MaxDigits))
	}
	common := dataType{scale: max(a.scale, b.scale)}
	if !a.isExact() || !b.isExact() || a.scale == b.scale || rescales(a, common) && rescales(b, common) && max(a.bits, b.bits) >= 128 {
		return c.String()
	}
	return c.as(c.name, c.widened(0), c.widened(1))
}

// choice brings the branches of CASE, coalesce and the like to one scale. ClickHouse would fail, or wrap a large value.
func choice(c call) string {
	// Where a condition is constant, the probe can show the chosen branch in place of the call.
	if c.result.family != decimal || len(c.types) != len(c.arguments) {
		return c.String()
	}
	arguments := slices.Clone(c.arguments)
	for _, i := range branches(c.source) {
		if t := c.types[i]; t.family == decimal && t.scale != c.result.scale || t.family == integer && !rescales(t, c.result) {
			arguments[i] = c.result.narrow(toDecimal256(arguments[i], c.result.scale))
		}
	}
	return c.as(c.name, arguments...)
}

// total is a sum or an average, with any combinators or window, or the like over an array.
func total(c call) string {
	t := c.types[0]
	for t.family == array {
		t = *t.element
	}
	switch {
	case !t.isExact() || t.bits <= 16 && t.family == integer:
		return c.String()
	case t.bits < 256:
		return c.result.narrow(c.withFirst(c.types[0].widen(c.arguments[0])))
	case c.types[0].family == array:
		return refused
	}
	// Fewer than 1e15 values below this limit cannot overflow.
	each := call{result: t, constant: c.constant}.refusing(tooWide(toFloat(c.arguments[0]), t.scale+15), overflow, c.arguments[0])
	return c.withFirst(each)
}

// quantile reads all the values, where ClickHouse would take a sample of 8192.
func quantile(c call) string {
	base, combinators := splitCombinators(c.source)
	name := map[string]string{"median": "quantile", "quantile": "quantile", "quantiles": "quantiles"}[base]
	switch t := c.types[0]; {
	case t.family == array:
		return refused
	case t.isTime():
		return c.as(name+"ExactWeightedInterpolated"+combinators, append([]string{c.arguments[0], "1"}, c.arguments[1:]...)...)
	}
	return c.as(name+"ExactInclusive"+combinators, append([]string{toFloat(c.arguments[0])}, c.arguments[1:]...)...)
}
