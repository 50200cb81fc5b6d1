package duckdb

import (
	"maps"
	"slices"

	"github.com/vintage-data/vintage/internal/sql/compared"
)

// tree turns a query's node into the form that package compared reads.
func (o *outliner) tree(n node) *compared.Query {
	q := &compared.Query{}
	for _, entry := range children(child(n, "cte_map"), "map") {
		cte := child(entry, "value")
		defined := compared.Table{Alias: fold(field(entry, "key")), Query: o.tree(child(cte, "query_node")), Columns: names(cte, "aliases")}
		q.With = append(q.With, defined)
	}
	switch field(n, "type") {
	case "SET_OPERATION_NODE":
		q.Distinct = n["setop_all"] != true || field(n, "setop_type") == "EXCEPT" || field(n, "setop_type") == "INTERSECT"
		for _, branch := range children(n, "children") {
			q.Branches = append(q.Branches, o.tree(branch))
		}
	case "RECURSIVE_CTE_NODE": // The rows so far are taken to be like the first.
		first := o.tree(child(n, "left"))
		q.With = append(q.With, compared.Table{Alias: fold(field(n, "cte_name")), Query: first, Columns: names(n, "aliases")})
		own := &compared.Query{From: []compared.Table{{Name: fold(field(n, "cte_name"))}}, Items: []compared.Expr{{Op: compared.Star}}}
		q.Branches, q.Distinct = []*compared.Query{own, o.tree(child(n, "right"))}, n["union_all"] != true
	default:
		o.from(child(n, "from_table"), q)
		q.Items, q.Groups = o.exprs(n["select_list"]), o.exprs(n["group_expressions"])
		q.Distinct = field(n, "aggregate_handling") == "FORCE_AGGREGATES"
		q.Others = append(q.Others, o.exprs([]any{n["where_clause"], n["having"], n["qualify"]})...)
		q.Subtotals = len(list(n, "group_sets")) > 1
	}
	for _, modifier := range children(n, "modifiers") {
		switch on := o.exprs(modifier["distinct_on_targets"]); {
		case len(on) > 0:
			q.Others, q.Limited = append(q.Others, compared.Call(compared.Group, on...)), true
		case field(modifier, "type") == "DISTINCT_MODIFIER":
			q.Distinct = true
		case field(modifier, "type") == "ORDER_MODIFIER":
			q.Order = o.exprs(modifier["orders"])
		default:
			q.Limited = true
		}
	}
	return q
}

// from adds a FROM clause, or a part of one.
func (o *outliner) from(n node, q *compared.Query) {
	table := compared.Table{Alias: fold(field(n, "alias")), Columns: names(n, "column_name_alias")}
	switch field(n, "type") {
	case "JOIN":
		o.from(child(n, "left"), q)
		o.from(child(n, "right"), q)
		q.Using, q.Natural = append(q.Using, names(n, "using_columns")...), q.Natural || field(n, "ref_type") == "NATURAL"
		q.Others = append(q.Others, o.exprs(n["condition"])...)
		return
	case "BASE_TABLE":
		table.Name = fold(field(n, "table_name"))
	case "SUBQUERY":
		table.Query = o.tree(child(child(n, "subquery"), "node"))
	case "EXPRESSION_LIST":
		table.Query = &compared.Query{}
		for _, row := range list(n, "values") {
			table.Query.Branches = append(table.Query.Branches, &compared.Query{Items: o.exprs(row)})
		}
	case "PIVOT": // It groups by all its columns, unless it has no aggregate and is an UNPIVOT.
		table.Query = &compared.Query{Items: []compared.Expr{{Op: compared.Star}}, Distinct: n["aggregates"] != nil}
		o.from(child(n, "source"), table.Query)
		for _, pivot := range children(n, "pivots") {
			for _, column := range o.exprs(pivot["pivot_expressions"]) {
				listed := append([]compared.Expr{column}, o.exprs(pivot["entries"])...)
				table.Query.Others = append(table.Query.Others, compared.Call("=", listed...))
			}
		}
	default:
		table.Query = &compared.Query{Items: o.exprs(n["function"])}
	}
	q.From = append(q.From, table)
}

// exprs converts the outermost expressions in a part of the syntax tree.
func (o *outliner) exprs(tree any) (all []compared.Expr) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			all = append(all, o.exprs(item)...)
		}
	case node:
		if tree["class"] != nil {
			return []compared.Expr{o.expr(tree)}
		}
		return o.inside(tree)
	}
	return all
}

// inside converts the expressions in a node's fields, but for some.
func (o *outliner) inside(n node, except ...string) (all []compared.Expr) {
	for _, key := range slices.Sorted(maps.Keys(n)) {
		if !slices.Contains(except, key) {
			all = append(all, o.exprs(n[key])...)
		}
	}
	return all
}

// comparedAs has the operators by their types, and some functions by their names. It is never changed.
var comparedAs = map[string]string{
	"CONJUNCTION_AND": compared.And, "COMPARE_EQUAL": compared.Equal,
	"COMPARE_NOTEQUAL": "=", "COMPARE_DISTINCT_FROM": "=", "COMPARE_NOT_DISTINCT_FROM": "=",
	"COMPARE_IN": "=", "COMPARE_NOT_IN": "=", "COMPARE_LESSTHAN": "<", "COMPARE_LESSTHANOREQUALTO": "<=",
	"COMPARE_GREATERTHAN": ">", "COMPARE_GREATERTHANOREQUALTO": ">=", "OPERATOR_COALESCE": compared.Pick,
	"ARRAY_CONSTRUCTOR": compared.Pick, "~~": "LIKE", "!~~": "LIKE",
}

func (o *outliner) expr(n node) compared.Expr {
	e := compared.Expr{Alias: fold(field(n, "alias")), Value: o.constant(n)}
	fields := func(keys ...string) (all []compared.Expr) {
		for _, key := range keys {
			all = append(all, o.exprs(n[key])...)
		}
		return all
	}
	switch field(n, "class") {
	case "COLUMN_REF":
		e.Column = names(n, "column_names")
	case "STAR":
		e.Op, e.Except = compared.Star, names(n, "exclude_list")
		if table := field(n, "relation_name"); table != "" {
			e.Column = []string{fold(table)}
		}
		for _, entry := range children(n, "replace_list") {
			e.Args = append(e.Args, o.expr(child(entry, "value")))
			e.Args[len(e.Args)-1].Alias = fold(field(entry, "key"))
		}
	case "COMPARISON", "OPERATOR", "CONJUNCTION":
		e.Op, e.Args = comparedAs[field(n, "type")], fields("left", "right", "children")
	case "BETWEEN":
		e.Op, e.Args = compared.Between, fields("input", "lower", "upper")
	case "CASE":
		e.Op, e.Args = compared.Pick, o.inside(n)
	case "SUBQUERY":
		query := compared.Expr{Query: o.tree(child(child(n, "subquery"), "node"))}
		switch field(n, "subquery_type") {
		case "ANY":
			e.Op, e.Args = comparedAs[field(n, "comparison_type")], append(fields("child"), query)
		case "SCALAR":
			e.Query = query.Query
		default:
			e.Others = []compared.Expr{query}
		}
	case "FUNCTION", "WINDOW":
		if e.Op, e.Args = fold(field(n, "function_name")), fields("arguments"); comparedAs[e.Op] != "" {
			e.Op = comparedAs[e.Op]
		}
		if e.Distinct = n["distinct"] == true; e.Op == "contains" && len(e.Args) == 2 && e.Args[0].Op == "list_value" { // It was x IN [a, b].
			e.Op = "="
		}
		e.Others = append(o.inside(n, "arguments", "partitions", "orders", "order_bys", "arg_orders"),
			compared.Call(compared.Group, fields("partitions")...), compared.Call(compared.Sort, fields("orders", "order_bys", "arg_orders")...))
	default:
		e.Others = o.inside(n)
	}
	return e
}
