package expr

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// normal gives equal values of type t one form. Only floats need it: adding 0 turns -0 into 0, and
// ClickHouse tells one NaN from another.
func normal(t warehouse.Type) template {
	if t != floatType {
		return arg1
	}
	return template{"($1 + 0e0)", "if(isNaN($1), nan, $1 + 0)"}
}

var comparison = function{"", 2, 2, false, func(n *node) error {
	if _, err := unifyAll(n); err != nil {
		return err
	}
	*n = *compare(n.at, n.op, n.args[0], n.args[1])
	return nil
}}

// compare takes two values of one type. The operator IS is = with NULL as a value like any other.
func compare(at int, op string, left, right *node) *node {
	n := &node{at: at, op: op, args: []*node{left, right}, typ: booleanType, sql: both("($1 " + op + " $2)")}
	if op == "IS" {
		n.sql = template{"($1 IS NOT DISTINCT FROM $2)", "isNotDistinctFrom($1, $2)"}
	}
	if left.typ == floatType {
		n.sql.click = compareFloats(n)
	}
	n.sql = n.sql.of(kept(left, arg1), kept(right, arg2))
	return n
}

// kept stops DuckDB from turning x + 1 > 5 into x > 4, which would lose an overflow.
func kept(n *node, arg template) template {
	if n.typ == integerType && n.canFail() {
		arg.duck = "greatest(" + arg.duck + ")"
	}
	return arg
}

// compareFloats has ClickHouse take NaN for equal to itself and above all else, as DuckDB does.
func compareFloats(n *node) string {
	number := func(i int) bool { return n.args[i].given() && !math.IsNaN(n.args[i].value.Float()) }
	low, high, op := 0, 1, n.op
	if op[0] == '>' {
		low, high, op = 1, 0, "<"+op[1:]
	}
	sides := []string{"$" + strconv.Itoa(low+1), "$" + strconv.Itoa(high+1)}
	switch ordered := op == "<" || op == "<="; {
	case ordered && number(high), !ordered && op != "IS" && (number(0) || number(1)):
		return n.sql.click
	case op == "<":
		return fill("($1 < $2 OR isNaN($1) < isNaN($2))", sides...)
	case op == "<=":
		return fill("($1 <= $2 OR isNaN($2) AND isNotNull($1))", sides...)
	}
	bits := both("reinterpretAsInt64($1)").of(normal(floatType))
	return n.sql.of(bits.of(arg1), bits.of(arg2)).click
}

func checkIsNull(n *node) error {
	_, err := unifyAll(n)
	n.typ, n.sql = booleanType, both("($1 IS NULL)")
	return err
}

// checkIn uses the engine's IN only for constants. Over NULL, NaN and columns, engines differ.
func checkIn(n *node) error {
	common, err := unifyAll(n)
	if err != nil {
		return err
	}
	subject, items := n.args[0], n.args[1:]
	var listed, options []*node
	for _, item := range items {
		if item.given() && common != floatType && (!isTime(common) || clickHouseHolds(item.value)) {
			listed = append(listed, item)
		} else {
			options = append(options, compare(item.at, "=", subject, item))
		}
	}
	if len(listed) > 0 {
		list := &node{at: n.at, op: "list", args: listed, typ: common, sql: both("($*)")}
		sql := both("($1 IN $2)").of(kept(subject, arg1), arg2)
		options = slices.Insert(options, 0, &node{at: n.at, op: "IN", args: []*node{subject, list}, typ: booleanType, sql: sql})
	}
	*n = node{at: n.at, op: "OR", args: options, typ: booleanType}
	if len(options) == 1 {
		*n = *options[0]
	}
	return nil
}

func checkBetween(n *node) error {
	if _, err := unifyAll(n); err != nil {
		return err
	}
	n.op, n.typ = "AND", booleanType
	n.args = []*node{compare(n.at, ">=", n.args[0], n.args[1]), compare(n.at, "<=", n.args[0], n.args[2])}
	return nil
}

func checkCase(n *node) (err error) {
	var results []int
	for i := 0; i+1 < len(n.args); i += 2 {
		if err := want(n, i, booleanType); err != nil {
			return err
		}
		results = append(results, i+1)
	}
	n.typ, err = unify(n, append(results, len(n.args)-1)...)
	n.op = "CASE"
	return err
}

func checkNullIf(n *node) error {
	if err := sameType(n); err != nil {
		return err
	}
	n.sql = both("CASE WHEN $1 THEN NULL ELSE $2 END").of(compare(n.at, "=", n.args[0], n.args[1]).sql, arg1)
	return nil
}

// checkExtreme is greatest and least, which skip NULL.
func checkExtreme(n *node) error {
	if err := sameType(n); err != nil {
		return err
	}
	n.sql = both(n.op + "($*)")
	if n.typ == floatType {
		pick := "arrayReverseSort(x -> (isNaN(x), x), $1)"
		if n.op == "least" {
			pick = strings.Replace(pick, "Reverse", "", 1)
		}
		n.sql = template{"(" + n.sql.duck + " + 0e0)", "(" + fill(pick, "arrayFilter(x -> isNotNull(x), [$*, NULL])") + "[1] + 0)"}
	}
	return nil
}
