package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// mixing has the words of SQL that gives several values one type. Without any, there is no plan to read.
var mixing = set(`case if ifnull nullif coalesce greatest least union except intersect values using natural unpivot
	in any all some between interval lag lead % mod [ array map`)

func mixes(t sqltext.Token) bool {
	word := fold(strings.Trim(t.Text, `"`))
	return mixing[word] || strings.HasPrefix(word, "list_") || strings.HasPrefix(word, "array_")
}

// checkScales refuses a user's SQL in which DuckDB would round a decimal unasked. It does so where two types
// need more than 38 digits between them: coalesce of DECIMAL(38,4) and DECIMAL(38,2) has a scale of 2.
func (d *driver) checkScales(ctx context.Context, s warehouse.Statement) error {
	tokens, err := sqltext.Syntax{}.Split(s.SQL)
	if err != nil || !slices.ContainsFunc(tokens, mixes) {
		return err
	}
	p, err := d.plan(ctx, tokens, s.Params)
	if err != nil {
		return err
	}
	if len(findAll(p.root, isFloatRemainder)) > 0 {
		return fault.Invalid("", "DuckDB would take this remainder of decimals in floats: cast both to one decimal type")
	}
	if err := d.checkCuts(ctx, p); err != nil {
		return err
	}
	if len(findAll(p.root, cutsScale)) == 0 {
		return nil
	}
	statement, err := d.parse(ctx, warehouse.Statement{SQL: p.sql})
	if err != nil {
		return err
	}
	cuts := p.unaskedCuts(statement)
	if len(cuts) == 0 {
		return nil
	}
	cut := slices.MinFunc(cuts, func(a, b node) int { return location(a).start - location(b).start })
	from, to := castScales(cut)
	return fault.Invalid("", "the query mixes decimals with %d and %d digits after the point, and DuckDB would round %s to %[2]d: "+
		"cast the shorter to DECIMAL(38,%[1]d), or round the longer", from, to, p.operandOf(cut, statement, tokens))
}

// operandOf names that of a cast in the plan.
func (p plan) operandOf(cast, statement node, tokens []sqltext.Token) string {
	if alias := cmp.Or(field(cast, "alias"), field(first(cast, "children"), "alias")); alias != "" {
		return fault.Quote(alias)
	}
	for _, written := range findAll(statement, func(n node) bool { return location(n) == location(cast) && location(n) != span{} }) {
		if at, found := p.tokensOf(written, tokens); found {
			return fault.Quote(p.sql[p.starts[at.start]:p.starts[at.end]])
		}
	}
	return "a column of a subquery or a set operation"
}

// unaskedCuts lists the casts of the plan that drop digits, and that its syntax tree does not have.
func (p plan) unaskedCuts(statement node) []node {
	written := findAll(statement, func(n node) bool { return field(n, "class") == "CAST" })
	// In a plan, a cast that is the whole body of a lambda has the location of its operand.
	for _, lambda := range findAll(statement, isLambda) {
		if body := child(lambda, "expr"); field(body, "class") == "CAST" {
			written = append(written, node{"query_location": child(body, "child")["query_location"], "type_expr": body["type_expr"]})
		}
	}
	return slices.DeleteFunc(findAll(p.root, cutsScale), func(cut node) bool {
		_, to := castScales(cut)
		return slices.ContainsFunc(written, func(cast node) bool {
			return cast["query_location"] == cut["query_location"] && writtenScale(cast) == to
		})
	})
}

func findAll(tree any, match func(node) bool) (found []node) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			found = append(found, findAll(item, match)...)
		}
	case node:
		if match(tree) {
			found = append(found, tree)
		}
		for _, item := range tree {
			found = append(found, findAll(item, match)...)
		}
	}
	return found
}

func first(n node, key string) node {
	for _, item := range list(n, key) {
		c, _ := item.(node)
		return c
	}
	return nil
}

// scaleOf is the scale of a decimal type, or of a list's decimals, and -1 for any other type.
func scaleOf(t node) int {
	if element := child(child(t, "type_info"), "child_type"); element != nil {
		return scaleOf(element)
	}
	if field(t, "id") != "DECIMAL" {
		return -1
	}
	scale, _ := child(t, "type_info")["scale"].(float64)
	return int(scale)
}

func castScales(cast node) (from, to int) {
	return scaleOf(first(cast, "arguments")), scaleOf(child(cast, "return_type"))
}

// cutsScale recognizes a cast in a plan that drops digits. The final zeros of a constant, as in 0.000, are none.
func cutsScale(n node) bool {
	from, to := castScales(n)
	if field(n, "type") != "OPERATOR_CAST" || to < 0 || from <= to {
		return false
	}
	digits, constant := child(first(n, "children"), "value")["value"].(float64)
	return !constant || from > 15 || !isWhole(digits, from-to)
}

// isWhole tells whether a constant's digits, as a plan has them, end in so many zeros.
func isWhole(digits float64, zeros int) bool {
	return decimal.NewFromFloat(digits).Shift(int32(-zeros)).IsInteger()
}

// isFloatRemainder recognizes a remainder whose operands are floats only because their decimals have no common type.
func isFloatRemainder(n node) bool {
	if name := functionOf(n); name != "%" && name != "mod" || field(child(n, "return_type"), "id") != "DOUBLE" {
		return false
	}
	return !slices.ContainsFunc(list(n, "children"), func(operand any) bool {
		cast, _ := operand.(node)
		from, _ := castScales(cast)
		return field(cast, "type") != "OPERATOR_CAST" || from < 0
	})
}

// writtenScale is the scale that a CAST in a syntax tree asks for, if its type is a decimal.
func writtenScale(cast node) int {
	switch numbers := findAll(list(child(cast, "type_expr"), "children"), isLiteral); len(numbers) {
	case 0:
		return 3
	case 1:
		return 0
	default:
		scale, _ := strconv.Atoi(fmt.Sprint(child(numbers[1], "literal")["text"]))
		return scale
	}
}

func isLiteral(n node) bool { return n["literal"] != nil }
