package duckdb

import (
	"fmt"
	"slices"
)

// lengthenScales mends casts of the plan that would cut a decimal to the scale of the values that it is mixed with. It adds
// a zero of the longer scale to each of those, which keeps its value or fails. A cut that it cannot place is left to be refused.
func (r *rewriter) lengthenScales(statement node, cuts []node) {
	scales := map[span]int{}
	for _, cut := range cuts {
		scales[location(cut)], _ = castScales(cut)
	}
	delete(scales, span{})
	for _, n := range findAll(statement, func(node) bool { return true }) {
		for _, values := range mixedIn(n) {
			longest := 0
			for _, value := range values {
				longest = max(longest, scales[location(value)])
			}
			for _, value := range values {
				// A literal has few digits, and a string or a NULL takes any type.
				if scales[location(value)] < longest && field(value, "class") != "CONSTANT" {
					r.lengthen(value, longest, field(n, "class") == "")
				}
			}
		}
	}
}

func (r *rewriter) lengthen(value node, scale int, isColumn bool) {
	e := r.written[location(value)]
	form, twins := fmt.Sprintf("(%s + CAST(0 AS DECIMAL(%d,%[2]d)))", operandMark, scale), []node{value}
	switch path := list(value, "column_names"); {
	case !isColumn && e.node != nil:
		twins = r.twins(e, false)
	case usesAlias(e.query, value):
		return // Its type would change there too.
	case len(path) > 0 && value["alias"] == nil:
		form += " AS " + dialect.Quote(fmt.Sprint(path[len(path)-1]))
	}
	for _, twin := range twins {
		if tokens, found := r.tokensOf(twin, r.tokens); found {
			r.forms[tokens] = form
		}
	}
}

// usesAlias tells whether an expression of a SELECT may compute with the alias of one of its items.
func usesAlias(query, item node) bool {
	named := func(n node) bool { return slices.Equal(names(n, "column_names"), []string{fold(field(item, "alias"))}) }
	plainKeys := slices.DeleteFunc(children(query, "group_expressions"), func(key node) bool { return !named(key) })
	return len(findAll(clausesOf(query), named)) > len(findAll(item, named))+len(plainKeys)
}

// mixedIn lists the sets of expressions to which a node of a syntax tree gives one type.
func mixedIn(n node) [][]node {
	switch operands := operandsIn(n); kindOf(n) {
	case "CASE_EXPR":
		results := []node{child(n, "else_expr")}
		for _, branch := range children(n, "case_checks") {
			results = append(results, child(branch, "then_expr"))
		}
		return [][]node{results}
	case "OPERATOR_COALESCE", "COMPARE_IN", "COMPARE_NOT_IN", "ARRAY_CONSTRUCTOR", "greatest", "least", "list_value":
		return [][]node{operands}
	case "COMPARE_BETWEEN":
		return [][]node{{child(n, "input"), child(n, "lower"), child(n, "upper")}}
	case "if", "lag", "lead":
		if len(operands) == 3 && kindOf(n) == "if" {
			return [][]node{operands[1:]}
		} else if len(operands) == 3 {
			return [][]node{{operands[0], operands[2]}}
		}
	case "SET_OPERATION_NODE":
		return stackedColumns(n, nil)
	}
	return nil
}

// stackedColumns adds the items of each SELECT in a set operation to its columns, as far as their positions are known.
func stackedColumns(query node, columns [][]node) [][]node {
	if field(query, "setop_type") != "UNION_BY_NAME" {
		for _, branch := range children(query, "children") {
			columns = stackedColumns(branch, columns)
		}
	}
	for i, item := range children(query, "select_list") {
		if len(findAll(item, func(n node) bool { return field(n, "class") == "STAR" || kindOf(n) == "unnest" })) > 0 {
			break
		}
		if i == len(columns) {
			columns = append(columns, nil)
		}
		columns[i] = append(columns[i], item)
	}
	return columns
}
