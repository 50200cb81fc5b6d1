package expr

import (
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

const duck = warehouse.DuckDB

// duckTemplates are the operations that are written the same way whatever their arguments' types.
// The rest are DuckDB's functions of the same name.
var duckTemplates = map[string]string{
	"IS DISTINCT FROM": "($1 IS DISTINCT FROM $2)",
	"LIKE":             `($1 LIKE $2 ESCAPE '\')`,
	"ILIKE":            `(lower($1) LIKE lower($2) ESCAPE '\')`,
	"+":                "($1 + $2)",
	"-":                "($1 - $2)",
	"*":                "($1 * $2)",
	"/":                "($1 / nullif($2, 0))",
	"%":                "($1 % nullif($2, 0))",
	"unary -":          "(- $1)",
	"||":               "($1 || $2)",
	"sign":             "CAST(sign($1) AS BIGINT)",
	"sqrt":             "sqrt(CASE WHEN $1 >= 0 THEN $1 END)",
	"ln":               "ln(CASE WHEN $1 > 0 THEN $1 END)",
	"log10":            "log10(CASE WHEN $1 > 0 THEN $1 END)",
	"trim":             "trim($1, ' ')",
	"ltrim":            "ltrim($1, ' ')",
	"rtrim":            "rtrim($1, ' ')",
	"lpad":             "lpad($1, CAST($2 AS INTEGER), $3)",
	"rpad":             "rpad($1, CAST($2 AS INTEGER), $3)",
	"date_diff":        "date_diff($1, date_trunc($1, $2), date_trunc($1, $3))",
	"to_timezone":      "timezone($2, timezone('UTC', $1))",
	"count_distinct":   "count(DISTINCT $1)",
}

func writeDuckDB(n *node, args []string) string {
	as := func(sql string) string { return "CAST(" + sql + " AS " + duck.TypeName(n.typ) + ")" }
	switch n.op {
	case "CAST":
		return duckCast(n.args[0].typ, n.typ, args[0])
	case "IN":
		return "(" + args[0] + " IN (" + strings.Join(args[1:], ", ") + "))"
	case "round", "trunc":
		return as(fill(n.op+"($1, $2)", args[0], n.args[1].value.String()))
	case "floor", "ceil":
		if n.typ == integerType {
			return args[0]
		}
		return as(n.op + "(" + args[0] + ")")
	case "date_trunc":
		return as(fill("date_trunc($1, $2)", args...))
	case "date_add":
		return duckInRange(as(fill("($3 + "+duckInterval(n.args[0].value.String())+")", args...)))
	case "make_date":
		return duckInRange(fill("make_date($1, $2, $3)", args...))
	case "sum":
		return as("sum(" + args[0] + ")")
	case "count":
		if len(args) == 0 {
			return "count(*)"
		}
	}
	if template, ok := duckTemplates[n.op]; ok {
		return fill(template, args...)
	}
	return n.op + "(" + strings.Join(args, ", ") + ")"
}

func duckInterval(unit string) string {
	if unit == "hour" || unit == "minute" || unit == "second" {
		return "to_" + unit + "s($2)"
	}
	return "to_" + unit + "s(CAST($2 AS INTEGER))"
}

func duckInRange(sql string) string {
	return fill("CASE WHEN year($1) NOT BETWEEN 1 AND 9999 THEN error($1 || ' is outside the years 1 to 9999') ELSE $1 END", sql)
}

// duckCast checks each cast in which DuckDB would round.
func duckCast(from, to warehouse.Type, sql string) string {
	cast := "CAST($1 AS " + duck.TypeName(to) + ")"
	unless := func(wrong string) string {
		return fill("CASE WHEN "+wrong+" THEN error($1 || ' does not fit "+to.String()+" exactly') ELSE "+cast+" END", sql)
	}
	exact := to.Kind == warehouse.Integer || to.Kind == warehouse.Decimal
	switch {
	case from == timestampType && to == stringType:
		return fill("strftime($1, '%Y-%m-%d %H:%M:%S')", sql)
	case from == stringType && exact:
		return unless("NOT regexp_full_match($1, '" + numberPatternFor(to) + "')")
	case from == stringType && isTime(to):
		return duckInRange(fill(cast, sql))
	case exact && (from == floatType || from.Scale > to.Scale):
		return unless("CAST(" + cast + " AS " + duck.TypeName(from) + ") <> $1")
	}
	return fill(cast, sql)
}

// numberPatternFor matches the text that an integer or decimal type holds without rounding.
func numberPatternFor(t warehouse.Type) string {
	return `[-+]?[0-9]+(\.[0-9]{0,` + warehouse.IntValue(int64(t.Scale)).String() + `}0*)?`
}
