package duckdb

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// DuckDB compares rows as it sorts them, with NULL as a value. Standard SQL compares them value by value.

// maxComparisonBytes bounds a comparison that has been written out, since it repeats values that may have been written out too.
const maxComparisonBytes = 2 << 20

// maxCompared bounds the rows of a list that are compared one by one, which is slow to plan.
const maxCompared = 100

// rowOperators is never changed.
var rowOperators = map[string]string{
	"COMPARE_EQUAL": "=", "COMPARE_NOTEQUAL": "<>", "COMPARE_LESSTHAN": "<", "COMPARE_LESSTHANOREQUALTO": "<=",
	"COMPARE_GREATERTHAN": ">", "COMPARE_GREATERTHANOREQUALTO": ">=", "COMPARE_IN": "IN", "COMPARE_NOT_IN": "IN",
	"COMPARE_BETWEEN": "BETWEEN", "COMPARE_NOT_BETWEEN": "BETWEEN", "OPERATOR_IS_NULL": "IS", "OPERATOR_IS_NOT_NULL": "IS",
}

func isRow(n node) bool {
	return fold(field(n, "function_name")) == "row" && len(list(n, "arguments")) > 0
}

// rowsOf lists the operands of a comparison whose operands are all rows of one length.
func rowsOf(n node) []node {
	if rowOperators[field(n, "type")] == "" {
		return nil
	}
	rows := children(n, "children")
	for _, key := range []string{"left", "right", "input", "lower", "upper"} {
		if operand := child(n, key); operand != nil {
			rows = append(rows, operand)
		}
	}
	for _, row := range rows {
		if !isRow(row) || len(list(row, "arguments")) != len(list(rows[0], "arguments")) {
			return nil
		}
	}
	return rows
}

// standardRows writes each comparison of rows in a statement value by value.
func standardRows(sql string, statement node) (string, error) {
	quantified := func(n node) bool {
		packed := isRow(first(child(child(n, "subquery"), "node"), "select_list"))
		return field(n, "subquery_type") == "ANY" && isRow(child(n, "child")) && (packed || field(n, "comparison_type") != "COMPARE_EQUAL")
	}
	if len(findAll(statement, quantified)) > 0 {
		return "", fault.Invalid("", "DuckDB would take NULL for a value where this row meets a subquery: write EXISTS or NOT EXISTS")
	}
	comparisons := findAll(statement, func(n node) bool { return rowsOf(n) != nil })
	if len(comparisons) == 0 {
		return sql, nil
	}
	tokens, err := sqltext.Syntax{}.Split(sql)
	if err != nil {
		return "", err
	}
	w := rowWriter{plan: plan{sql: sql, starts: []int{0}}, tokens: tokens}
	for _, t := range tokens {
		w.starts, w.texts = append(w.starts, w.starts[len(w.starts)-1]+len(t.Text)), append(w.texts, t.Text)
	}
	// One that is inside another starts later, and is written first. The parser can repeat one.
	start := func(n node) int { return location(rowsOf(n)[0]).start }
	slices.SortFunc(comparisons, func(a, b node) int { return cmp.Compare(start(b), start(a)) })
	for _, n := range slices.CompactFunc(comparisons, func(a, b node) bool { return start(a) == start(b) }) {
		if err := w.write(n); err != nil {
			return "", err
		}
	}
	return strings.Join(w.texts, ""), nil
}

type rowWriter struct {
	plan
	tokens []sqltext.Token
	// texts has what is now written in the place of each token.
	texts []string
}

func (w rowWriter) write(n node) error {
	unclear := fault.Invalid("", "DuckDB would take NULL for a value in this comparison of rows: compare each column")
	whole, found := w.tokensOf(n, w.tokens)
	var rows [][]string
	var places []span
	for _, row := range rowsOf(n) {
		at, located := w.tokensOf(row, w.tokens)
		values := w.values(at)
		if !found || !located || len(values) != len(list(row, "arguments")) || len(findAll(row, expandsToColumns)) > 0 {
			return unclear
		}
		rows, places = append(rows, values), append(places, at)
	}
	// The NOT of NOT IN is a node around this one, but is written inside it.
	operator, negated, next := rowOperators[field(n, "type")], field(n, "type") == "OPERATOR_IS_NOT_NULL", whole.end
	if len(places) > 1 {
		next = places[1].start
	}
	for _, t := range w.tokens[places[0].end:next] {
		negated = negated || fold(t.Text) == "not"
		if word := fold(t.Text); word == "when" || word == "symmetric" {
			return unclear
		}
	}
	written, err := testRows(operator, rows, negated)
	clear(w.texts[whole.start:whole.end])
	w.texts[whole.start] = " (" + written + ") "
	return err
}

// testRows writes the test of the first row against the others.
func testRows(operator string, rows [][]string, negated bool) (string, error) {
	not := map[bool]string{true: "NOT "}[negated]
	var tests []string
	switch {
	case operator == "IS":
		test := " IS " + not + "NULL"
		return strings.Join(rows[0], test+" AND ") + test, nil
	case len(rows) > maxCompared+1: // DuckDB is right about a row in a subquery.
		for _, row := range rows {
			tests = append(tests, "("+strings.Join(row, ", ")+")")
		}
		return tests[0] + not + " IN (VALUES " + strings.Join(tests[1:], ", ") + ")", nil
	}
	size := 0
	for i, row := range rows[1:] {
		each := map[string]string{"IN": "=", "BETWEEN": []string{">=", "<="}[i%2]}[operator]
		tests = append(tests, compareRows(cmp.Or(each, operator), rows[0], row))
		if size += len(tests[i]); size > maxComparisonBytes {
			return "", fault.TooLarge("the query nests too many comparisons of rows: compare each column")
		}
	}
	return not + "(" + strings.Join(tests, map[bool]string{true: " OR ", false: " AND "}[operator == "IN"]) + ")", nil
}

// expandsToColumns recognizes a row that has * or COLUMNS for one of its values.
func expandsToColumns(n node) bool {
	return isRow(n) && slices.ContainsFunc(children(n, "arguments"), func(argument node) bool {
		value := child(argument, "expression")
		return field(value, "class") == "STAR" || field(value, "type") == "OPERATOR_UNPACK"
	})
}

// values are those of the row that has some tokens, each in brackets.
func (w rowWriter) values(row span) (values []string) {
	depth, start := 0, 0
	for i := row.start; i < row.end; i++ {
		text := w.tokens[i].Text
		if depth == 1 && (text == "," || text == ")") {
			values, start = append(values, "("+strings.Join(w.texts[start:i], "")+")"), i+1
		}
		switch text {
		case "(", "[", "{":
			if depth++; depth == 1 {
				start = i + 1
			}
		case ")", "]", "}":
			depth--
		}
	}
	return values
}

// compareRows writes one comparison of two rows. The first pair of values that differ decides an order.
func compareRows(operator string, left, right []string) string {
	var sql strings.Builder
	last := len(left) - 1
	for i := range last {
		switch pair := func(operator string) string { return left[i] + " " + operator + " " + right[i] }; operator {
		case "=":
			sql.WriteString("(" + pair("=") + " AND ")
		case "<>":
			sql.WriteString("(" + pair("<>") + " OR ")
		default:
			sql.WriteString("(" + pair(operator[:1]) + " OR " + pair("=") + " AND ")
		}
	}
	return sql.String() + left[last] + " " + operator + " " + right[last] + strings.Repeat(")", last)
}
