package expr

import (
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// function is one operation of the language.
type function struct {
	usage string
	// least and most count arguments. A negative most means any number.
	least, most int
	aggregate   bool
	// check converts the arguments, and sets the type, the SQL and the guards.
	check func(*node) error
}

var synonyms = map[string]string{
	"ceiling": "ceil", "char_length": "length", "datediff": "date_diff", "ifnull": "coalesce", "len": "length",
	"log": "log10", "pow": "power", "regexp_like": "regexp_matches", "stddev_samp": "stddev", "substr": "substring",
}

var functions = map[string]function{
	"CAST":     {"", 1, 1, false, checkCast},
	"TRY_CAST": {"", 1, 1, false, checkCast},
	"CASE":     {"", 3, -1, false, checkCase},
	"AND":      {"", 2, -1, false, checkConnective},
	"OR":       {"", 2, -1, false, checkConnective},
	"NOT":      fixed("", both("(NOT $1)"), booleanType, booleanType),

	"=": comparison, "<>": comparison, "<": comparison, "<=": comparison, ">": comparison, ">=": comparison, "IS": comparison,
	"IS NULL": {"", 1, 1, false, checkIsNull},
	"IN":      {"", 2, -1, false, checkIn},
	"BETWEEN": {"", 3, 3, false, checkBetween},
	"LIKE":    {"", 2, 3, false, checkLike},
	"ILIKE":   {"", 2, 3, false, checkLike},

	"coalesce": {"coalesce(x, y, ...)", 1, -1, false, sameType},
	"nullif":   {"nullif(x, y)", 2, 2, false, checkNullIf},
	"greatest": {"greatest(x, y, ...)", 1, -1, false, checkExtreme},
	"least":    {"least(x, y, ...)", 1, -1, false, checkExtreme},
	"if":       {"if(condition, x, y)", 3, 3, false, checkCase},

	"+":       {"", 2, 2, false, checkAdd},
	"-":       {"", 2, 2, false, checkAdd},
	"*":       {"", 2, 2, false, checkMultiply},
	"/":       fixed("", both("($1 / nullif($2, 0))"), floatType, floatType, floatType),
	"%":       {"", 2, 2, false, checkRemainder},
	"unary +": {"", 1, 1, false, checkSigned},
	"unary -": {"", 1, 1, false, checkSigned},
	"abs":     {"abs(number)", 1, 1, false, checkSigned},
	"sign":    {"sign(number)", 1, 1, false, checkSign},
	"mod":     {"mod(x, y)", 2, 2, false, checkRemainder},
	"round":   {"round(number) or round(number, digits)", 1, 2, false, checkRound},
	"trunc":   {"trunc(number) or trunc(number, digits)", 1, 2, false, checkRound},
	"floor":   {"floor(number)", 1, 1, false, checkRound},
	"ceil":    {"ceil(number)", 1, 1, false, checkRound},
	"sqrt":    fixed("sqrt(number)", both("sqrt(CASE WHEN $1 < 0 THEN NULL ELSE $1 END)"), floatType, floatType),
	"exp":     fixed("exp(number)", both("exp($1)"), floatType, floatType),
	"ln":      fixed("ln(number)", both("ln(CASE WHEN $1 <= 0 THEN NULL ELSE $1 END)"), floatType, floatType),
	"log10":   fixed("log10(number)", both("log10(CASE WHEN $1 <= 0 THEN NULL ELSE $1 END)"), floatType, floatType),
	"power":   fixed("power(base, exponent)", power, floatType, floatType, floatType),

	"||":             {"", 2, 2, false, checkConcat},
	"concat":         {"concat(x, y, ...)", 1, -1, false, checkConcat},
	"concat_ws":      {"concat_ws('separator', x, y, ...)", 2, -1, false, checkConcat},
	"length":         fixed("length(text)", template{"length($1)", "toInt64(lengthUTF8($1))"}, integerType, stringType),
	"lower":          fixed("lower(text)", lower, stringType, stringType),
	"upper":          fixed("upper(text)", upper(), stringType, stringType),
	"trim":           fixed("trim(text)", template{"trim($1, ' ')", "trimBoth($1)"}, stringType, stringType),
	"ltrim":          fixed("ltrim(text)", template{"ltrim($1, ' ')", "trimLeft($1)"}, stringType, stringType),
	"rtrim":          fixed("rtrim(text)", template{"rtrim($1, ' ')", "trimRight($1)"}, stringType, stringType),
	"left":           {"left(text, count)", 2, 2, false, checkEnd},
	"right":          {"right(text, count)", 2, 2, false, checkEnd},
	"substring":      {"substring(text, start) or substring(text, start, count)", 2, 3, false, checkSubstring},
	"replace":        fixed("replace(text, old, new)", both("replace($*)"), stringType, stringType, stringType, stringType),
	"strpos":         fixed("strpos(text, part)", template{"strpos($*)", "toInt64(positionUTF8($*))"}, integerType, stringType, stringType),
	"contains":       fixed("contains(text, part)", template{"contains($*)", "(position($*) > 0)"}, booleanType, stringType, stringType),
	"starts_with":    fixed("starts_with(text, part)", template{"starts_with($*)", "startsWith($*)"}, booleanType, stringType, stringType),
	"ends_with":      fixed("ends_with(text, part)", template{"ends_with($*)", "endsWith($*)"}, booleanType, stringType, stringType),
	"split_part":     {"split_part(text, 'separator', n)", 3, 3, false, checkSplit},
	"lpad":           {"lpad(text, length, 'fill')", 3, 3, false, checkPad},
	"rpad":           {"rpad(text, length, 'fill')", 3, 3, false, checkPad},
	"regexp_matches": {"regexp_matches(text, 'pattern')", 2, 2, false, checkMatches},
	"regexp_extract": {"regexp_extract(text, 'pattern') or regexp_extract(text, 'pattern', group)", 2, 3, false, checkExtract},
	"regexp_replace": {"regexp_replace(text, 'pattern', 'replacement')", 3, 3, false, checkReplace},

	"now":         fixed("now()", template{}, timestampType),
	"today":       fixed("today()", template{}, dateType),
	"make_date":   {"make_date(year, month, day)", 3, 3, false, checkMakeDate},
	"date_part":   {"date_part('unit', time)", 2, 2, false, checkPart},
	"date_trunc":  {"date_trunc('unit', time)", 2, 2, false, checkTruncate},
	"date_add":    {"date_add('unit', count, time)", 3, 3, false, checkDateAdd},
	"date_diff":   {"date_diff('unit', start, end)", 3, 3, false, checkDateDiff},
	"format_date": {"format_date(time, '%Y-%m')", 2, 2, false, checkFormat},
	"to_timezone": {"to_timezone(timestamp, 'Europe/Paris')", 2, 2, false, checkZone},
	"year":        part, "quarter": part, "month": part, "week": part, "day": part, "hour": part, "minute": part, "second": part,

	"count":          {"count(*) or count(x)", 0, 1, true, checkCount},
	"count_distinct": {"count(DISTINCT x)", 1, 1, true, checkCount},
	"sum":            {"sum(number)", 1, 1, true, checkSum},
	"avg":            {"avg(number)", 1, 1, true, checkAverage},
	"min":            {"min(x)", 1, 1, true, checkMinMax},
	"max":            {"max(x)", 1, 1, true, checkMinMax},
	"median":         {"median(number)", 1, 1, true, checkStatistic},
	"stddev":         {"stddev(number)", 1, 1, true, checkStatistic},
}

// fixed is a function with one signature, which cannot fail.
func fixed(usage string, sql template, result warehouse.Type, params ...warehouse.Type) function {
	return function{usage, len(params), len(params), false, func(n *node) error {
		n.sql = sql
		return signature(n, result, params...)
	}}
}

// signature gives n its type, and converts as many arguments as it has.
func signature(n *node, result warehouse.Type, params ...warehouse.Type) error {
	n.typ = result
	for i := range n.args {
		if err := want(n, i, params[i]); err != nil {
			return err
		}
	}
	return nil
}

func checkConnective(n *node) error {
	return signature(n, booleanType, slices.Repeat([]warehouse.Type{booleanType}, len(n.args))...)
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
