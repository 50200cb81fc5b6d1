package exact

import (
	"fmt"
	"strings"
)

// cast is CAST, toInt32, toDecimal64, toDate and the like.
func cast(c call) string {
	from, to := c.types[0], c.result
	switch {
	case from.name == to.name || to.name == "Bool":
		return c.String()
	case c.source.name() == "accuratecastordefault":
		if to.family != integer || from.family == decimal {
			return refused
		}
	case to.family == integer:
		return toInteger(c)
	case to.family == decimal:
		return toDecimal(c)
	case to.isTime():
		return toTime(c)
	case to.family == float && from.family == text:
		return c.unlessUnfit(c.unread(c.String()), "is not a number", c.String())
	case to.family == array && from.family == array && !c.lenient():
		return to.narrow(c.arguments[0])
	}
	return c.String()
}

// lenient tells whether the cast gives NULL for what it cannot convert.
func (c call) lenient() bool { return strings.HasSuffix(c.source.name(), "ornull") }

// unlessBad is value, except where bad is true: there the cast fails, or gives NULL if it is lenient.
func (c call) unlessBad(bad, problem, value string) string {
	if c.lenient() {
		return "if(ifNull(" + bad + ", 0), NULL, " + value + ")"
	}
	return c.refusing(bad, problem, value)
}

// unlessUnfit is unlessBad with the start of the cast's argument before the problem. Only a failed cast can show a value.
func (c call) unlessUnfit(bad, problem, value string) string {
	if c.lenient() {
		return c.unlessBad(bad, problem, value)
	}
	shown := "ifNull(replaceRegexpAll(substringUTF8(toString(" + c.arguments[0] + "), 1, 40), " + quote(`[>'\\]`) + ", '?'), '')"
	check := fmt.Sprintf(`toUInt8(if(ifNull(%s, 0), concat('refused <"', %s, %s), '0'))`, bad, shown, quote(`" `+problem+">"))
	return fmt.Sprintf("if(%s, defaultValueOfTypeName(%s), %s)", check, c.result.quoted(), value)
}

// unread is true where converting text gave NULL, as it does for anything that is not understood in a nullable column.
func (c call) unread(converted string) string {
	return "isNotNull(" + c.arguments[0] + ") AND isNull(" + converted + ")"
}

// convert narrows a value to the cast's type.
func (c call) convert(value string) string {
	if c.lenient() {
		return "accurateCastOrNull(" + value + ", " + c.result.quoted() + ")"
	}
	return c.result.narrow(value)
}

func toInteger(c call) string {
	from, to, x := c.types[0], c.result, c.arguments[0]
	// CAST rounds, as in standard SQL. Those who write toInt32 may expect a cut, so a fraction is refused.
	rounds := c.source.name() == "cast"
	fraction := c.name + " would drop a fraction: write round(x) or trunc(x) inside it"
	switch from.family {
	case integer:
		if from.bits < to.bits && (from.unsigned || !to.unsigned) {
			return c.String()
		}
		return c.convert(x)
	case text:
		bad := c.unread(c.convert(x))
		if to.bits > 64 {
			bad += fmt.Sprintf(" OR abs(toFloat64OrNull(%s)) >= exp2(%d)", x, to.bits-1)
		}
		return c.unlessUnfit(bad, "is not an integer that fits "+to.name, c.convert(x))
	case float:
		if rounds && c.source.parts[0].bare().isNumber() {
			return c.convert(roundFloat(x, "0"))
		} else if rounds {
			return c.convert("round(" + x + ")")
		}
		return c.unlessBad("trunc("+x+") != "+toFloat(x), fraction, c.convert("trunc("+x+")"))
	case decimal:
		if rounds {
			return c.convert("toInt256(round(" + from.widen(x) + "))")
		}
		return c.unlessBad("notEquals(trunc("+x+"), "+x+")", fraction, c.convert("toInt256("+x+")"))
	case date, timestamp, interval:
		return c.convert("toInt64(" + x + ")")
	}
	return c.String()
}

// toDecimal rounds to the scale, and holds to the precision. ClickHouse cuts to the one, and ignores the other.
func toDecimal(c call) string {
	from, to, x := c.types[0], c.result, c.arguments[0]
	var wide, unread string
	switch from.family {
	case text, float:
		// A float goes by its shortest digits, or 1.15 would become 1.14.
		read := "toDecimal256"
		if c.lenient() {
			read += "OrNull"
		}
		wide = fmt.Sprintf("round(%s(toString(%s), %d), %d)", read, x, min(to.scale+1, 76), to.scale)
		unread = c.unread(wide) + " OR "
	case integer, decimal, timestamp:
		if from.scale <= to.scale && from.isExact() && from.digits()-from.scale <= to.precision-to.scale {
			return c.String()
		}
		wide = toDecimal256(x, from.scale)
		if from.scale > to.scale {
			wide = fmt.Sprintf("round(%s, %d)", wide, to.scale)
		}
	default:
		return c.String()
	}
	limit := toDecimal256("'1"+strings.Repeat("0", max(0, min(to.precision-to.scale, 75-max(from.scale, to.scale+1))))+"'", 0)
	return c.unlessUnfit(unread+"abs("+wide+") >= "+limit, "is not a number that fits "+to.name, c.convert(wide))
}
