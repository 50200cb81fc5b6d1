package expr

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A zone's name must be checked the same way on every host.

	"github.com/vintage-data/vintage/warehouse"
)

// function is how an operation is typed. Each dialect says how it is written.
type function struct {
	usage string
	// least and most count arguments. A negative most means any number.
	least, most int
	aggregate   bool
	// check converts the arguments and sets the type.
	check func(*node) error
}

var synonyms = map[string]string{
	"ceiling": "ceil", "char_length": "length", "datediff": "date_diff", "ifnull": "coalesce", "len": "length",
	"log": "log10", "pow": "power", "substr": "substring",
}

var functions = map[string]function{
	"CAST": {"", 1, 1, false, checkCast},
	"CASE": {"", 3, -1, false, checkCase},
	"AND":  {"", 2, -1, false, each(booleanType)},
	"OR":   {"", 2, -1, false, each(booleanType)},
	"NOT":  {"", 1, 1, false, each(booleanType)},

	"=": comparison, "<>": comparison, "<": comparison, "<=": comparison, ">": comparison, ">=": comparison,
	"IN": comparison, "BETWEEN": comparison, "IS NULL": comparison, "IS DISTINCT FROM": comparison,
	"LIKE":  fixed("", booleanType, stringType, stringType),
	"ILIKE": fixed("", booleanType, stringType, stringType),

	"+":       {"", 2, 2, false, checkAdd},
	"-":       {"", 2, 2, false, checkAdd},
	"*":       {"", 2, 2, false, checkMultiply},
	"/":       fixed("", floatType, floatType, floatType),
	"%":       {"", 2, 2, false, checkRemainder},
	"unary +": {"", 1, 1, false, sameNumber},
	"unary -": {"", 1, 1, false, sameNumber},
	"||":      {"", 2, 2, false, checkConcat},

	"coalesce": {"coalesce(x, y, ...)", 1, -1, false, sameType},
	"nullif":   {"nullif(x, y)", 2, 2, false, sameType},
	"greatest": {"greatest(x, y, ...)", 1, -1, false, sameType},
	"least":    {"least(x, y, ...)", 1, -1, false, sameType},
	"if":       {"if(condition, x, y)", 3, 3, false, checkCase},

	"abs":   {"abs(number)", 1, 1, false, sameNumber},
	"sign":  {"sign(number)", 1, 1, false, func(n *node) error { n.typ = integerType; return wantNumber(n, 0) }},
	"mod":   {"mod(x, y)", 2, 2, false, checkRemainder},
	"round": {"round(number) or round(number, digits)", 1, 2, false, checkRound},
	"trunc": {"trunc(number) or trunc(number, digits)", 1, 2, false, checkRound},
	"floor": {"floor(number)", 1, 1, false, checkRound},
	"ceil":  {"ceil(number)", 1, 1, false, checkRound},
	"sqrt":  fixed("sqrt(number)", floatType, floatType),
	"exp":   fixed("exp(number)", floatType, floatType),
	"ln":    fixed("ln(number)", floatType, floatType),
	"log10": fixed("log10(number)", floatType, floatType),
	"power": fixed("power(base, exponent)", floatType, floatType, floatType),

	"concat":      {"concat(x, y, ...)", 1, -1, false, checkConcat},
	"length":      fixed("length(text)", integerType, stringType),
	"lower":       fixed("lower(text)", stringType, stringType),
	"upper":       fixed("upper(text)", stringType, stringType),
	"trim":        fixed("trim(text)", stringType, stringType),
	"ltrim":       fixed("ltrim(text)", stringType, stringType),
	"rtrim":       fixed("rtrim(text)", stringType, stringType),
	"left":        fixed("left(text, count)", stringType, stringType, integerType),
	"right":       fixed("right(text, count)", stringType, stringType, integerType),
	"substring":   optional(fixed("substring(text, start) or substring(text, start, count)", stringType, stringType, integerType, integerType)),
	"replace":     fixed("replace(text, old, new)", stringType, stringType, stringType, stringType),
	"strpos":      fixed("strpos(text, part)", integerType, stringType, stringType),
	"contains":    fixed("contains(text, part)", booleanType, stringType, stringType),
	"starts_with": fixed("starts_with(text, part)", booleanType, stringType, stringType),
	"ends_with":   fixed("ends_with(text, part)", booleanType, stringType, stringType),
	"split_part":  {"split_part(text, 'separator', n)", 3, 3, false, checkSplit},
	"lpad":        {"lpad(text, length, 'fill')", 3, 3, false, checkPad},
	"rpad":        {"rpad(text, length, 'fill')", 3, 3, false, checkPad},

	"now":         fixed("now()", timestampType),
	"today":       fixed("today()", dateType),
	"make_date":   fixed("make_date(year, month, day)", dateType, integerType, integerType, integerType),
	"date_part":   {"date_part('unit', time)", 2, 2, false, checkPart},
	"date_trunc":  {"date_trunc('unit', time)", 2, 2, false, checkTruncate},
	"date_add":    {"date_add('unit', count, time)", 3, 3, false, checkDateAdd},
	"date_diff":   {"date_diff('unit', start, end)", 3, 3, false, checkDateDiff},
	"to_timezone": {"to_timezone(timestamp, 'Europe/Paris')", 2, 2, false, checkZone},
	"year":        part, "quarter": part, "month": part, "week": part, "day": part, "hour": part, "minute": part, "second": part,

	"count":          {"count(*) or count(x)", 0, 1, true, counted},
	"count_distinct": {"count(DISTINCT x)", 1, 1, true, counted},
	"sum":            {"sum(number)", 1, 1, true, sameNumber},
	"avg":            {"avg(number)", 1, 1, true, func(n *node) error { n.typ = floatType; return wantNumber(n, 0) }},
	"min":            {"min(x)", 1, 1, true, sameType},
	"max":            {"max(x)", 1, 1, true, sameType},
}

var comparison = function{"", 1, -1, false, func(n *node) error {
	n.typ = booleanType
	_, err := unifyAll(n)
	return err
}}

// part turns year(x) into date_part('year', x).
var part = function{"with one date or timestamp", 1, 1, false, func(n *node) error {
	n.op, n.args = "date_part", []*node{constant(n.at, warehouse.StringValue(n.op)), n.args[0]}
	return checkPart(n)
}}

func fixed(usage string, result warehouse.Type, params ...warehouse.Type) function {
	return function{usage, len(params), len(params), false, func(n *node) error {
		n.typ = result
		for i := range n.args {
			if err := want(n, i, params[i]); err != nil {
				return err
			}
		}
		return nil
	}}
}

// optional lets the last argument be left out.
func optional(f function) function {
	f.least--
	return f
}

func each(t warehouse.Type) func(*node) error {
	return func(n *node) error {
		return fixed("", t, slices.Repeat([]warehouse.Type{t}, len(n.args))...).check(n)
	}
}

func sameType(n *node) (err error) {
	n.typ, err = unifyAll(n)
	return err
}

func sameNumber(n *node) error {
	for i := range n.args {
		if err := wantNumber(n, i); err != nil {
			return err
		}
	}
	return sameType(n)
}

func counted(n *node) error {
	n.typ = integerType
	return nil
}

func checkCase(n *node) (err error) {
	results := []int{len(n.args) - 1}
	for i := 0; i+1 < len(n.args); i += 2 {
		if err := want(n, i, booleanType); err != nil {
			return err
		}
		results = append(results, i+1)
	}
	slices.Sort(results)
	n.typ, err = unify(n, results...)
	n.op = "CASE"
	return err
}

func checkCast(n *node) error {
	from, to := n.args[0].typ, n.typ
	if arg := n.args[0]; arg.constant() && (from != floatType || to == stringType) {
		v, err := arg.value.Convert(to)
		if from == stringType && !arg.value.IsNull() {
			if v, err = warehouse.Parse(to, arg.value.String()); err != nil {
				return errorAt(arg.at, "%v", err)
			}
		}
		if err == nil {
			*n = node{at: n.at, value: v, typ: to}
			return nil
		}
	}
	switch {
	case from == to || from.Kind == 0:
	case from == floatType && to == stringType:
		return errorAt(n.at, "engines write floats differently: round it and CAST it to a decimal first")
	case from.Kind == warehouse.Bytes || to.Kind == warehouse.Bytes:
		return errorAt(n.at, "bytes cannot be cast")
	case from == stringType || to == stringType, isNumber(from) && isNumber(to), isTime(from) && isTime(to):
	case from == booleanType && to == integerType, from == integerType && to == booleanType:
	default:
		return errorAt(n.at, "%s cannot be cast to %s", from.Kind, to.Kind)
	}
	return nil
}

// checkAdd also takes days added to a date, and one date from another.
func checkAdd(n *node) error {
	left, right := n.args[0], n.args[1]
	days := constant(n.at, warehouse.StringValue("day"))
	switch {
	case n.op == "-" && left.typ == dateType && right.typ == dateType:
		n.op, n.args = "date_diff", []*node{days, right, left}
		return checkDateDiff(n)
	case left.typ == dateType && right.typ == integerType:
		if n.op == "-" {
			right = &node{at: right.at, op: "unary -", args: []*node{right}, typ: integerType}
		}
		n.op, n.args = "date_add", []*node{days, right, left}
		return checkDateAdd(n)
	case isTime(left.typ) || isTime(right.typ):
		return errorAt(n.at, "use date_add or date_diff for arithmetic on times")
	}
	return sameNumber(n)
}

func checkMultiply(n *node) error {
	scale := n.args[0].typ.Scale + n.args[1].typ.Scale
	operands := slices.Clone(n.args)
	if err := sameNumber(n); err != nil || n.typ.Kind != warehouse.Decimal {
		return err
	}
	if scale > warehouse.MaxDigits {
		return errorAt(n.at, "the product would have %d digits after the point, and the limit is %d: round a factor", scale, warehouse.MaxDigits)
	}
	n.typ = decimalType(scale)
	for i, operand := range operands {
		n.args[i] = convert(operand, decimalType(operand.typ.Scale))
	}
	return nil
}

func checkRemainder(n *node) error {
	if err := sameNumber(n); err != nil {
		return err
	}
	if n.op = "%"; n.typ == floatType {
		return errorAt(n.at, "a remainder takes integers or decimals, not floats")
	}
	return nil
}

// checkRound leaves the digits as a second argument, and a decimal with only that many.
func checkRound(n *node) error {
	if err := wantNumber(n, 0); err != nil {
		return err
	}
	if len(n.args) == 1 {
		n.args = append(n.args, constant(n.at, warehouse.IntValue(0)))
	}
	digits, err := wantConstant(n, 1, integerType, "a number of digits")
	if err != nil {
		return err
	}
	if digits.Int() < -18 || digits.Int() > 18 {
		return errorAt(n.args[1].at, "%s takes from -18 to 18 digits", n.op)
	}
	n.typ = n.args[0].typ
	n.typ.Scale = min(n.typ.Scale, max(int(digits.Int()), 0))
	return nil
}

func checkConcat(n *node) error {
	n.typ = stringType
	for i, arg := range n.args {
		if arg.typ != stringType {
			n.args[i] = &node{at: arg.at, op: "CAST", args: []*node{arg}, typ: stringType}
			if err := checkCast(n.args[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkSplit(n *node) error {
	separator, err := wantConstant(n, 1, stringType, "a separator")
	if err == nil && separator.String() == "" {
		err = errorAt(n.args[1].at, "the separator cannot be empty")
	}
	if err != nil {
		return err
	}
	return fixed("", stringType, stringType, stringType, integerType).check(n)
}

func checkPad(n *node) error {
	length, err := wantConstant(n, 1, integerType, "a length")
	if err != nil {
		return err
	}
	fill, err := wantConstant(n, 2, stringType, "the text to fill with")
	if err != nil {
		return err
	}
	if length.Int() < 0 || length.Int() > 1000 || fill.String() == "" {
		return errorAt(n.at, "%s takes a length from 0 to 1000, and a fill that is not empty", n.op)
	}
	n.typ = stringType
	return want(n, 0, stringType)
}

var units = []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second"}

// wantUnit leaves the first argument as one of the known units, in lower case.
func wantUnit(n *node, known []string) error {
	unit, err := wantConstant(n, 0, stringType, "a unit")
	if err != nil {
		return err
	}
	name := strings.TrimSuffix(strings.ToLower(unit.String()), "s")
	if !slices.Contains(known, name) {
		return errorAt(n.args[0].at, "%q is not a unit: use %s", unit, strings.Join(known, ", "))
	}
	n.args[0] = constant(n.at, warehouse.StringValue(name))
	return nil
}

func checkPart(n *node) error {
	n.typ = integerType
	if err := wantUnit(n, slices.Concat(units, []string{"isoyear", "isodow", "doy"})); err != nil {
		return err
	}
	return want(n, 1, timestampType)
}

// timeResult gives n the type of its last argument. A date becomes a timestamp for a unit under a day.
func timeResult(n *node) error {
	last := len(n.args) - 1
	if err := wantUnit(n, units); err != nil {
		return err
	}
	if err := wantTime(n, last); err != nil {
		return err
	}
	if slices.Index(units, n.args[0].value.String()) > slices.Index(units, "day") {
		n.args[last] = convert(n.args[last], timestampType)
	}
	n.typ = n.args[last].typ
	return nil
}

func checkTruncate(n *node) error { return timeResult(n) }

func checkDateAdd(n *node) error {
	if err := want(n, 1, integerType); err != nil {
		return err
	}
	return timeResult(n)
}

func checkDateDiff(n *node) error {
	if err := wantUnit(n, units); err != nil {
		return err
	}
	return fixed("", integerType, stringType, timestampType, timestampType).check(n)
}

func checkZone(n *node) error {
	zone, err := wantConstant(n, 1, stringType, "a time zone's name")
	if err != nil {
		return err
	}
	if _, err := time.LoadLocation(zone.String()); err != nil || zone.String() != "UTC" && !strings.Contains(zone.String(), "/") {
		return errorAt(n.args[1].at, "%q is not a time zone: use a name such as Europe/Paris", zone)
	}
	n.typ = timestampType
	return want(n, 0, timestampType)
}
