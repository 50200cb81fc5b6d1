package expr

import (
	"fmt"

	"github.com/vintage-data/vintage/warehouse"
)

func checkCount(n *node) error {
	n.typ, n.sql = integerType, template{"count(*)", "toInt64(count())"}
	if len(n.args) == 0 {
		return nil
	}
	t, err := unifyAll(n)
	n.sql = template{"count($1)", "toInt64(count($1))"}
	if n.op == "count_distinct" {
		n.sql = template{"count(DISTINCT $1)", "toInt64(uniqExact($1))"}.of(normal(t))
	}
	return err
}

// total is the sum of floats or of decimals.
func total(t warehouse.Type) (template, []guard) {
	sql := template{"sum($1)", "sumOrNull($1)"}
	if t == floatType {
		return sql, nil
	}
	overflows := "abs(sum(toInt256(" + unscaled + "))) >= " + tenTo(warehouse.MaxDigits)
	return sql, []guard{{problem: decimalOverflow, when: template{click: overflows}}}
}

func checkSum(n *node) error {
	err := sameNumber(n)
	n.sql, n.guards = total(n.typ)
	if n.typ == integerType {
		// The total is narrowed as a step of its own, which a CASE around it can skip.
		wide := *n
		wide.typ, wide.sql, wide.guards = decimalType(0), template{"sum($1)", "sumOrNull(toInt128($1))"}, nil
		overflow := guard{problem: integerOverflow, when: template{click: "$1 != $0"}}
		*n = *wrap(&wide, "narrow", integerType, template{"CAST($1 AS BIGINT)", "toInt64($1)"}, overflow)
	}
	return err
}

// checkAverage divides an exact sum where there is one, so that the order of rows changes nothing.
func checkAverage(n *node) error {
	if err := wantNumber(n, 0); err != nil {
		return err
	}
	from := n.args[0].typ
	var sum template
	switch from.Kind {
	case warehouse.Integer:
		sum = toFloat(decimalType(0)).of(template{"CAST(sum($1) AS DECIMAL(38,0))", "sumOrNull(toDecimal128($1, 0))"})
	case warehouse.Decimal:
		sum, n.guards = total(from)
		sum = toFloat(from).of(sum)
	default:
		sum, _ = total(from)
	}
	n.typ, n.sql = floatType, both("($1 / count($2))").of(sum, arg1)
	return nil
}

func checkMinMax(n *node) error {
	err := sameType(n)
	n.sql = template{n.op + "($1)", n.op + "OrNull($1)"}
	if n.typ == floatType {
		// ClickHouse skips NaN, unless it comes first.
		n.sql.duck = "(" + n.sql.duck + " + 0e0)"
		n.sql.click = fmt.Sprintf("if(%[1]sOrNull(isNaN($1)), nan, %[1]sOrNull(if(isNaN($1), NULL, $1)) + 0)", n.op)
	}
	return err
}

// checkStatistic is median and stddev. Engines differ on numbers whose squares are not finite.
func checkStatistic(n *node) error {
	if err := signature(n, floatType, floatType); err != nil {
		return err
	}
	n.args[0] = wrap(n.args[0], "moderate", floatType, arg1, guard{
		problem: n.op + " takes only numbers between -1e100 and 1e100",
		when:    both("isNaN($1) OR abs($1) > 1e100"),
		shown:   true,
	})
	n.sql = template{"(median($1) + 0e0)", "(quantileExactInclusiveOrNull(0.5)($1) + 0)"}
	if n.op == "stddev" {
		n.sql = template{"stddev_samp($1)", "if(count($1) > 1, stddevSampStable($1), NULL)"}
	}
	return nil
}
