package duckdb

import (
	"encoding/json"
	"strconv"
	"strings"
)

// operandsIn lists those of a call, an operator or a cast in a syntax tree.
func operandsIn(n node) []node {
	if field(n, "class") == "CAST" {
		return []node{child(n, "child")}
	}
	operands := children(n, "children")
	for _, argument := range children(n, "arguments") {
		operands = append(operands, child(argument, "expression"))
	}
	return operands
}

// withOperands changes them in place.
func withOperands(n node, operands []node) node {
	if field(n, "class") == "CAST" {
		n["child"] = operands[0]
	}
	for i := range list(n, "children") {
		list(n, "children")[i] = operands[i]
	}
	for i, argument := range children(n, "arguments") {
		argument["expression"] = operands[i]
	}
	return n
}

// plainTree copies a syntax tree without what changes when it is printed: its locations, a SELECT * around VALUES,
// and the alias that repeats the name of an argument.
func plainTree(tree any) any {
	switch tree := tree.(type) {
	case []any:
		copied := make([]any, len(tree))
		for i, item := range tree {
			copied[i] = plainTree(item)
		}
		return copied
	case node:
		inner := child(child(tree, "subquery"), "node")
		if from := child(inner, "from_table"); field(from, "type") == "EXPRESSION_LIST" && alike(tree, aroundValues(from)) &&
			field(tree, "alias") == field(from, "alias") {
			return plainTree(from)
		}
		copied := node{}
		for key, part := range tree {
			if !strings.HasPrefix(key, "query_location") {
				copied[key] = plainTree(part)
			}
		}
		if value := child(copied, "expression"); tree["name"] != nil && value["alias"] == tree["name"] {
			delete(value, "alias")
		}
		if strings.HasSuffix(field(tree, "function_name"), "like_escape") {
			copied["is_operator"] = false // It is printed as a call.
		}
		// DuckDB reads a sample's floats only with their point.
		for _, key := range []string{"sample_rate", "value"} {
			if number, ok := tree[key].(float64); ok && (key != "value" || field(child(tree, "type"), "id") == "DOUBLE") {
				copied[key] = json.Number(strconv.FormatFloat(number, 'e', -1, 64))
			}
		}
		return copied
	}
	return tree
}

func aroundValues(values node) node {
	star := node{"class": "STAR", "type": "STAR", "columns": false}
	return node{"type": "SUBQUERY", "subquery": selectNode(star, values)}
}

// The rest make nodes just as DuckDB's parser does.

func selectNode(item any, from node) node {
	return node{"node": node{
		"type": "SELECT_NODE", "select_list": []any{item}, "from_table": from, "cte_map": node{}, "aggregate_handling": "STANDARD_HANDLING",
	}}
}

func callNode(name string, arguments ...node) node {
	var wrapped []any
	for _, argument := range arguments {
		wrapped = append(wrapped, node{"expression": argument})
	}
	return node{
		"class": "FUNCTION", "type": "FUNCTION", "function_name": name, "qualified_name": node{"path": []any{name}}, "arguments": wrapped,
		"order_bys": node{"type": "ORDER_MODIFIER"}, "distinct": false, "is_operator": false, "export_state": false,
	}
}

// invokeNode is body, in which the names stand for the values.
func invokeNode(names, values []node, body node) node {
	lambda := node{"class": "LAMBDA", "type": "LAMBDA", "syntax_type": "LAMBDA_KEYWORD", "lhs": names[0], "expr": body}
	if len(names) > 1 {
		lambda["lhs"] = callNode("row", names...)
	}
	return callNode("invoke", append([]node{lambda}, values...)...)
}

func columnNode(name string) node {
	return node{"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": []any{name}}
}

func integerNode(n int) node {
	return node{"class": "CONSTANT", "type": "VALUE_CONSTANT", "literal": node{"kind": "INTEGER", "text": strconv.Itoa(n)}}
}
