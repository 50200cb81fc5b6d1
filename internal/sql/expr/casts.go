package expr

import (
	"fmt"
	"math"

	"github.com/vintage-data/vintage/warehouse"
)

func checkCast(n *node) error {
	arg, from, to := n.args[0], n.args[0].typ, n.typ
	switch {
	case from == to || from.Kind == 0:
		*n = *convert(arg, to)
		return nil
	case from == floatType && to == stringType:
		return errorAt(n.at, "engines write floats differently: round it and CAST it to a decimal first")
	case from.Kind == warehouse.Bytes || to.Kind == warehouse.Bytes:
		return errorAt(n.at, "bytes cannot be cast")
	case from == stringType && arg.given() && n.op == "CAST":
		value, err := readText(arg, to)
		if err == nil {
			*n = *value
		}
		return err
	case from == stringType || to == stringType, isNumber(from) && isNumber(to), isTime(from) && isTime(to):
	case from == booleanType && to == integerType, from == integerType && to == booleanType:
	default:
		return errorAt(n.at, "%s cannot be cast to %s", from.Kind, to.Kind)
	}
	switch c := conversionOf(from, to); {
	case n.op == "TRY_CAST" && c.partial:
		n.sql, n.guards = c.sql, c.guards
	case from == floatType:
		*n = *cast(arg, to)
	default:
		*n = *convert(arg, to)
	}
	return nil
}

// conversion gives NULL for a value that does not fit.
type conversion struct {
	sql template
	// partial says that some values do not fit.
	partial bool
	guards  []guard
}

// cast converts n, and fails on a value that does not fit.
func cast(n *node, to warehouse.Type) *node {
	c := conversionOf(n.typ, to)
	if c.partial {
		c.guards = append(c.guards, guard{
			problem: fmt.Sprintf("a value does not fit %s exactly", to),
			when:    both("$1 IS NOT NULL AND $0 IS NULL"),
			shown:   true,
		})
	}
	if to == booleanType {
		c.sql = c.sql.of(kept(n, arg1))
	}
	return wrap(n, "CAST", to, c.sql, c.guards...)
}

func conversionOf(from, to warehouse.Type) conversion {
	switch {
	case from == stringType:
		return fromText(to)
	case to == stringType:
		return conversion{sql: toText(from)}
	case to == timestampType:
		return conversion{sql: midnight, guards: []guard{{problem: outsideClickHouse, when: template{click: outside(timestampType)}}}}
	case to == dateType:
		return conversion{sql: dayOf}
	case to == booleanType:
		return conversion{sql: both("($1 <> 0)")}
	case to == floatType:
		return conversion{sql: toFloat(from)}
	case from == booleanType:
		return conversion{sql: castTo(to)}
	case from == floatType:
		return conversion{sql: fromFloat(to), partial: true}
	}
	return betweenExact(from, to)
}

// toFloat gives the nearest float. Engines find it by division only where the digits and the power
// of ten are both exact as floats, and otherwise by way of text.
func toFloat(from warehouse.Type) template {
	const exactDigits = 15
	byText := template{"CAST(CAST($1 AS VARCHAR) AS DOUBLE)", "toFloat64(toString($1))"}
	switch {
	case from == integerType:
		return template{"CAST($1 AS DOUBLE)", "toFloat64($1)"}
	case from.Scale > exactDigits:
		return byText
	}
	return template{
		fmt.Sprintf("CASE WHEN abs($1) < %.0f THEN CAST($1 AS DOUBLE) ELSE %s END", math.Pow10(exactDigits-from.Scale), byText.duck),
		fmt.Sprintf("if(%s, %s, toInt64(%s) / 1e%d)", hasOver(exactDigits, "$1"), byText.click, unscaled, from.Scale),
	}
}

// fromFloat takes a whole float as it is, and for a decimal the shortest digits that give the float.
func fromFloat(to warehouse.Type) template {
	if to == integerType {
		const fits = "$1 = trunc($1) AND $1 >= -9223372036854775808. AND $1 < 9223372036854775808."
		return template{"CASE WHEN $1 = trunc($1) THEN TRY_CAST($1 AS BIGINT) END", "if(" + fits + ", toInt64(if(isFinite($1), $1, 0)), NULL)"}
	}
	digits := template{
		"TRY_CAST(CAST($1 AS VARCHAR) AS " + warehouse.DuckDB.TypeName(to) + ")",
		fmt.Sprintf("toDecimal128OrNull(toString($1), %d)", to.Scale),
	}
	back := template{"CAST(CAST($1 AS VARCHAR) AS DOUBLE)", "toFloat64(toString($1))"}.of(digits)
	return both("CASE WHEN $1 = $2 THEN $3 END").of(back, arg1, digits)
}

// betweenExact converts among integers and decimals.
func betweenExact(from, to warehouse.Type) conversion {
	const integerDigits = 19
	attempt := "TRY_" + castTo(to).duck
	digits := unscaled
	if from == integerType {
		digits = "toInt128($1)"
	}
	if more := to.Scale - from.Scale; more >= 0 && to != integerType {
		sql := scaled(digits+" * "+tenTo(more), to.Scale)
		if more == 0 {
			sql = scaled(digits, to.Scale)
		}
		if from == integerType && integerDigits+more <= warehouse.MaxDigits {
			return conversion{sql: template{castTo(to).duck, sql}}
		}
		ifFits := fmt.Sprintf("if(abs(%s) < %s, %s, NULL)", digits, tenTo(warehouse.MaxDigits-more), sql)
		return conversion{sql: template{attempt, ifFits}, partial: true}
	}
	unit := tenTo(from.Scale - to.Scale)
	quotient := "intDiv(" + digits + ", " + unit + ")"
	narrowed := scaled(quotient, to.Scale)
	if to == integerType {
		narrowed = "accurateCastOrNull(" + quotient + ", 'Int64')"
	}
	return conversion{partial: true, sql: template{
		fmt.Sprintf("CASE WHEN TRY_CAST(%[1]s AS %s) = $1 THEN %[1]s END", attempt, warehouse.DuckDB.TypeName(from)),
		fmt.Sprintf("if(%s %% %s = 0, %s, NULL)", digits, unit, narrowed),
	}}
}
