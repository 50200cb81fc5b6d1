package expr

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// toText writes what [warehouse.Value.String] does.
func toText(from warehouse.Type) template {
	switch from.Kind {
	case warehouse.Boolean:
		return both("CASE WHEN $1 THEN 'true' WHEN NOT $1 THEN 'false' END")
	case warehouse.Decimal:
		sql := template{"CAST($1 AS VARCHAR)", fmt.Sprintf("toDecimalString($1, %d)", from.Scale)}
		if from.Scale == warehouse.MaxDigits {
			sql.duck = "replace(" + sql.duck + ", '.', '0.')"
		}
		return sql
	case warehouse.Timestamp:
		return template{
			"(rtrim(rtrim(strftime($1, '%Y-%m-%dT%H:%M:%S.%f'), '0'), '.') || 'Z')",
			"concat(replaceRegexpOne(replaceOne(toString($1, 'UTC'), ' ', 'T'), '[.]?0*$', ''), 'Z')",
		}
	}
	return template{"CAST($1 AS VARCHAR)", "toString($1)"}
}

// spelling matches the whole of the text that can be read as type t. It has no quote or backslash,
// so it is the same in Go and in each dialect.
func spelling(t warehouse.Type) string {
	const day, clock = "[0-9]{4}-[0-9]{2}-[0-9]{2}", "([01][0-9]|2[0-3]):[0-5][0-9]"
	const offset = "(Z|[-+](0[0-9]|1[0-4])(:?[0-5][0-9])?)"
	switch t.Kind {
	case warehouse.Boolean:
		return "^([tT][rR][uU][eE]|[fF][aA][lL][sS][eE])$"
	case warehouse.Float:
		return "^([-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,3})?|NaN|-?Infinity)$"
	case warehouse.Date:
		return "^" + day + "$"
	case warehouse.Timestamp:
		return "^" + day + "([T ]" + clock + "(:[0-5][0-9]([.][0-9]{1,6}0*)?" + offset + "?)?)?$"
	case warehouse.Integer:
		return "^[-+]?[0-9]+([.]0*)?$"
	}
	return fmt.Sprintf("^[-+]?([0-9]+([.][0-9]{0,%d}0*)?|[.]([0-9]{%d,%[1]d}0*|0+))$", t.Scale, min(t.Scale, 1))
}

// readText converts a string constant as an engine would convert a column.
func readText(n *node, to warehouse.Type) (*node, error) {
	text := n.value.String()
	if to == booleanType {
		text = strings.ToLower(text)
	}
	v, err := warehouse.Parse(to, text)
	if err != nil {
		return nil, errorAt(n.at, "%v", err)
	}
	if !regexp.MustCompile(spelling(to)).MatchString(n.value.String()) {
		return nil, errorAt(n.at, "%s is not how a %s is written: write %s", fault.Quote(text), to.Kind, v)
	}
	return constant(n.at, v), nil
}

func fromText(to warehouse.Type) conversion {
	matches := template{"regexp_matches($1, '%s')", "match($1, '%s')"}.with(spelling(to))
	c := conversion{partial: true}
	value := template{duck: "TRY_" + castTo(to).duck}
	switch to.Kind {
	case warehouse.Boolean:
		value = both("(lower($1) = 'true')")
	case warehouse.Integer:
		value.click = "accurateCastOrNull(reinterpretAsInt128(toDecimal128OrNull($1, 0)), 'Int64')"
	case warehouse.Decimal:
		value.click = fmt.Sprintf("toDecimal128OrNull($1, %d)", to.Scale)
	case warehouse.Float:
		value.click = "toFloat64OrNull($1)"
		value = both("CASE WHEN isFinite($1) OR $2 IN ('NaN', 'Infinity', '-Infinity') THEN $1 END").of(value, arg1)
	default:
		value, c.guards = timeFromText(to, matches)
	}
	c.sql = both("CASE WHEN $1 THEN $2 END").of(matches, value)
	return c
}

// timeFromText takes text that is spelled as a time, but may name a day that does not exist.
func timeFromText(to warehouse.Type, matches template) (template, []guard) {
	const day = "toDate32OrNull(left($1, 10))"
	value := template{"TRY_CAST($1 AS DATE)", day}
	beyond := "left($1, 4) NOT BETWEEN '1900' AND '2299'"
	if to == timestampType {
		// DuckDB's TIMESTAMP would ignore an offset.
		value = template{"make_timestamp(epoch_us(TRY_CAST($1 AS TIMESTAMPTZ)))", "parseDateTime64BestEffortOrNull($1, 6, 'UTC')"}
		beyond += " OR " + outside(to)
	}
	return template{
		fill("CASE WHEN year($1) BETWEEN 1 AND 9999 THEN $1 END", value.duck),
		"if(toString(" + day + ") = left($1, 10), " + value.click + ", NULL)",
	}, []guard{{problem: outsideClickHouse, when: template{click: matches.click + " AND (" + beyond + ")"}}}
}
