package exact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/querytree"
)

// rule writes a call so that it gives the right value, of the same type, or fails.
type rule func(c call) string

// refused is what a rule gives for types that it cannot check.
const refused = ""

var arrayTotals = []string{"arraysum", "arrayavg", "arraycumsum", "arraydifference"}

// rules has the functions that can give a wrong value silently, by their names in lower case. It is never changed.
var rules = func() map[string]rule {
	all := map[string]rule{}
	add := func(r rule, names string) {
		for name := range strings.FieldsSeq(strings.ToLower(names)) {
			all[name] = r
		}
	}
	add(arithmetic, "plus minus multiply")
	add(division, "modulo mod moduloOrNull moduloOrZero positiveModulo intDiv intDivOrNull intDivOrZero lcm")
	add(negation, "negate")
	add(shiftLeft, "bitShiftLeft")
	add(rounding, "round roundBankers floor ceil ceiling")
	add(comparison, strings.Join(comparisons, " "))
	add(membership, "in notIn")
	add(nullIf, "nullIf")
	add(total, "sum sumKahan avg "+strings.Join(arrayTotals, " "))
	add(choice, "if multiIf caseWithExpression coalesce ifNull greatest least")
	add(quantile, "median quantile quantiles")
	add(cast, `CAST accurateCast accurateCastOrNull accurateCastOrDefault date toDate toDate32 toDateOrNull toDate32OrNull
		toDateTime toDateTimeOrNull toDateTime64 toDateTime64OrNull parseDateTimeBestEffort parseDateTimeBestEffortOrNull
		toFloat32 toFloat64`)
	for _, bits := range []string{"8", "16", "32", "64", "128", "256"} {
		add(cast, fmt.Sprintf("toInt%s toUInt%[1]s toDecimal%[1]s toDecimal%[1]sOrNull", bits))
	}
	for unit := range units {
		add(shiftByUnit, "add"+unit+"s subtract"+unit+"s")
		add(wholeInterval, "toInterval"+unit)
	}
	add(shiftByOperator, "addDate subDate")
	add(fromEpoch, "fromUnixTimestamp from_unixtime")
	add(fromParts, "makeDate makeDate32 makeDateTime makeDateTime64")
	add(startOfPeriod, "toStartOfDay toStartOfWeek toMonday")
	add(fromWholeSecond, `date_trunc dateTrunc toStartOfYear toStartOfISOYear toStartOfQuarter toStartOfMonth toStartOfHour toStartOfMinute
		toStartOfFiveMinutes toStartOfTenMinutes toStartOfFifteenMinutes toStartOfInterval toLastDayOfMonth`)
	for name := range byCharacter {
		add(characters, name)
	}
	return all
}()

// splitCombinators splits sumIf into sum, in lower case, and If.
func splitCombinators(n *node) (base, combinators string) {
	base = querytree.WithoutCombinators(n.name())
	if base != n.name() {
		combinators = unquote(n.text)[len(base):]
	}
	return base, combinators
}

// Rewrites tells whether calls of the function are rewritten, and so must be written out.
func Rewrites(name string) bool {
	base, _ := splitCombinators(callOf(name))
	return rules[base] != nil || stableForms[base] != "" || base == "divide" || base == "avgweighted"
}

func hasRule(n *node) bool {
	base, _ := splitCombinators(n)
	if rules[base] == nil || len(n.parts) == 0 {
		return n.isDefault
	}
	switch base {
	case "in", "notin":
		return len(n.parts) == 2 && (n.parts[1].mayBeMisread() || n.parts[1].mayBeUnlike() || n.parts[1].mayHoldNumbers())
	case "nullif":
		return len(n.parts) == 2 && n.parts[1].mayBeCut()
	}
	// These are common, and would cost many a query a probe that it does not need.
	written := func(operand *node) bool {
		text, ok := operand.quotedText()
		return operand.isNumber() || ok && !isImpossibleDate(text) && !operand.mayBeCut() && !fractionOfSecond.MatchString(text)
	}
	comparing := strings.HasSuffix(base, "equals") || base == "less" || base == "greater"
	return !comparing || !slices.ContainsFunc(n.parts, written)
}

func applyRule(n *node, c call, typed querytree.Call) (string, error) {
	base, _ := splitCombinators(n)
	c.source, c.result, c.bytes = n, parseType(typed.Result), typed.Bytes
	var names []string
	for _, name := range typed.Arguments {
		t := parseType(name)
		c.types, names = append(c.types, t), append(names, t.name)
	}
	for _, column := range typed.Set {
		var types []dataType
		for _, branch := range column {
			types = append(types, parseType(branch.Type))
		}
		c.set = append(c.set, types)
	}
	if n.isDefault {
		return fitDefault(c), nil
	}
	if base == "casewithexpression" && len(c.types) > 1 && c.types[0].family == text && numberType.MatchString(c.types[1].name) {
		return c.wholeText(choice(c)), nil
	}
	if branches(n) != nil {
		return choice(c), nil // NULL is an ordinary branch.
	}
	if c.result.family == null || slices.ContainsFunc(c.types, func(t dataType) bool { return t.family == null }) {
		return c.String(), nil
	}
	if len(c.types) == len(c.arguments) {
		if sql := rules[base](c); sql != refused {
			return sql, nil
		}
	}
	const problem = "%s of %s could give a wrong value that ClickHouse would not report: write it with plain numbers, text or dates"
	return "", fmt.Errorf(problem, n.text, strings.Join(names, " and "))
}

// byCharacter maps the functions that count bytes to those that count characters.
var byCharacter = map[string]string{
	"length": "lengthUTF8", "substring": "substringUTF8", "substr": "substringUTF8", "mid": "substringUTF8",
	"left": "leftUTF8", "right": "rightUTF8", "reverse": "reverseUTF8", "overlay": "overlayUTF8",
	"upper": "upperUTF8", "ucase": "upperUTF8", "lower": "lowerUTF8", "lcase": "lowerUTF8", "initcap": "initcapUTF8",
	"lpad": "leftPadUTF8", "leftpad": "leftPadUTF8", "rpad": "rightPadUTF8", "rightpad": "rightPadUTF8",
	"position": "positionUTF8", "locate": "positionUTF8",
	"instr": "positionCaseInsensitiveUTF8", "positioncaseinsensitive": "positionCaseInsensitiveUTF8",
	"editdistance": "editDistanceUTF8", "levenshteindistance": "editDistanceUTF8",
}

func characters(c call) string {
	if c.types[0].name != "String" || c.bytes {
		return c.String()
	}
	arguments := slices.Clone(c.arguments)
	if c.source.name() == "locate" {
		arguments[0], arguments[1] = arguments[1], arguments[0]
	}
	return c.as(byCharacter[c.source.name()], arguments...)
}
