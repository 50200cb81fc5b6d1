package duckdb

import (
	"slices"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// equalities are the comparisons in which DuckDB casts any text to the other side's type. Elsewhere it casts only a constant.
var equalities = set(`COMPARE_EQUAL COMPARE_NOTEQUAL COMPARE_DISTINCT_FROM COMPARE_NOT_DISTINCT_FROM COMPARE_IN COMPARE_NOT_IN`)

// castOperands finds [warehouse.Inspection.Cast] in a syntax tree.
func castOperands(statement node) (columns []string) {
	anything := []string{""}
	aliases, selects, renames := map[string]bool{}, 0, false
	for _, n := range findAll(statement, func(node) bool { return true }) {
		value := field(child(n, "literal"), "text")
		if isString(n) && (sqltext.HasFraction(value) || sqltext.HasTime(value)) || field(n, "ref_type") == "NATURAL" {
			return anything
		}
		if interpolating[kindOf(n)] { // Only a plan shows whether it has decimals.
			return anything
		}
		aliases[fold(field(n, "alias"))] = true
		if field(n, "type") == "SELECT_NODE" {
			selects++
		}
		renames = renames || n["column_name_alias"] != nil || field(n, "type") == "PIVOT"
		columns = append(columns, names(n, "using_columns")...)
		for _, operand := range operandsOf(n) {
			switch path := names(operand, "column_names"); {
			case len(path) > 0:
				columns = append(columns, path[len(path)-1])
			case !isConstant(operand):
				return anything
			}
		}
	}
	if len(columns) > 0 && (selects > 1 || renames) || slices.ContainsFunc(columns, func(name string) bool { return aliases[name] }) {
		return anything // A name may not be that of a table's column.
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// operandsOf lists the expressions under n that would be cast if they were text.
func operandsOf(n node) (operands []node) {
	name := fold(field(n, "function_name"))
	switch {
	case field(n, "class") == "CAST" && !keepsAnyText[fold(field(child(n, "type_expr"), "type_name"))]:
		return []node{child(n, "child")}
	case name == "nullif" || name == "lag" || name == "lead":
		return []node{n}
	case !equalities[field(n, "type")]:
		return nil
	}
	for _, key := range []string{"left", "right"} {
		if operand := child(n, key); operand != nil {
			operands = append(operands, operand)
		}
	}
	// A bare parameter is text. One operand among strings gives them its type, and is not cast itself.
	operands = slices.DeleteFunc(append(operands, children(n, "children")...), func(operand node) bool {
		return isString(operand) || field(operand, "class") == "PARAMETER"
	})
	if len(operands) < 2 {
		return nil
	}
	return operands
}

// keepsAnyText has the usual types to which a written cast is left as it is.
var keepsAnyText = set(`bigint integer int decimal numeric double float varchar text date boolean interval timestamptz`)

func isString(n node) bool { return field(child(n, "literal"), "kind") == "STRING" }

// isConstant recognizes a literal or a parameter, with or without a cast.
func isConstant(n node) bool {
	if field(n, "class") == "CAST" {
		return isConstant(child(n, "child"))
	}
	return field(n, "class") == "CONSTANT" || field(n, "class") == "PARAMETER"
}
