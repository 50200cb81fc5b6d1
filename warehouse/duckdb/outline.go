package duckdb

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/demand"
	"github.com/vintage-data/vintage/warehouse"
)

type (
	schemas = map[string]warehouse.Schema
	needs   = map[string]demand.Need
)

// Needs outlines the syntax tree for package demand.
func (d *driver) Needs(ctx context.Context, s warehouse.Statement, tables schemas) (needs, error) {
	statement, err := d.parse(ctx, s)
	if err != nil {
		return nil, err
	}
	o := outliner{params: s.Params}
	o.visit(statement, &demand.Select{})
	o.Tree = o.tree(child(statement, "node"))
	if field(child(statement, "node"), "type") == "SELECT_NODE" {
		o.Top = o.Selects[0]
	}
	return o.Needs(tables), nil
}

func (e *encrypted) Needs(ctx context.Context, s warehouse.Statement, tables schemas) (needs, error) {
	return e.engine.Needs(ctx, s, tables)
}

func (d *reattaching) Needs(ctx context.Context, s warehouse.Statement, tables schemas) (needs, error) {
	find := func(ctx context.Context, s warehouse.Statement) (needs, error) { return d.driver.Needs(ctx, s, tables) }
	return fetch(ctx, d, find, s)
}

type outliner struct {
	demand.Outline
	params []warehouse.Value
}

// visit notes all that is in tree, which is a part of the SELECT s.
func (o *outliner) visit(tree any, s *demand.Select) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			o.visit(item, s)
		}
	case node:
		if field(tree, "type") == "SELECT_NODE" {
			s = o.selection(tree)
			o.Selects = append(o.Selects, s)
		}
		o.note(tree, s)
		for _, item := range tree {
			o.visit(item, s)
		}
	}
}

func (o *outliner) note(n node, s *demand.Select) {
	for _, entry := range children(child(n, "cte_map"), "map") {
		o.Whole = append(o.Whole, fold(field(entry, "key")))
	}
	switch field(n, "class") {
	case "COLUMN_REF":
		o.Names = append(o.Names, names(n, "column_names"))
	case "STAR", "POSITIONAL_REFERENCE":
		if table := field(n, "relation_name"); table != "" {
			o.Names = append(o.Names, []string{fold(table)})
		} else {
			s.AllColumns = true
		}
	case "FUNCTION", "WINDOW":
		if qualified(n) { // In main.lower(), main can be a column.
			o.Names = append(o.Names, names(child(n, "qualified_name"), "path")[:1])
		}
	}
}

func (o *outliner) selection(n node) *demand.Select {
	s := &demand.Select{Irregular: n["sample"] != nil, GroupByAll: field(n, "aggregate_handling") == "FORCE_AGGREGATES"}
	o.source(child(n, "from_table"), s)
	if where := child(n, "where_clause"); where != nil {
		s.Where = o.predicates(where)
	}
	s.Items, s.Groups = o.terms(children(n, "select_list")), o.terms(children(n, "group_expressions"))
	s.Plain = n["having"] == nil && n["qualify"] == nil && len(list(n, "group_sets")) == min(len(s.Groups), 1)
	for _, modifier := range children(n, "modifiers") {
		switch field(modifier, "type") {
		case "ORDER_MODIFIER":
			for _, key := range children(modifier, "orders") {
				by := demand.Key{Term: o.term(child(key, "expression")), Descending: field(key, "type") == "DESCENDING"}
				s.Order = append(s.Order, by)
				s.Plain = s.Plain && slices.Contains([]string{"ORDER_DEFAULT", "NULLS LAST"}, field(key, "null_order"))
			}
		case "LIMIT_MODIFIER":
			s.Limit, s.Offset = o.constant(child(modifier, "limit")), o.constant(child(modifier, "offset"))
			known := !s.Limit.IsNull() && s.Offset.IsNull() == (modifier["offset"] == nil)
			s.Plain = s.Plain && known && field(modifier, "limit_type") == "ROW_COUNT"
		default:
			s.Plain = false
		}
	}
	return s
}

// source adds a FROM clause, or a part of one.
func (o *outliner) source(n node, s *demand.Select) {
	table := demand.Table{Qualifier: fold(field(n, "alias"))}
	s.Irregular = s.Irregular || n["sample"] != nil
	switch field(n, "type") {
	case "JOIN":
		kind, how := field(n, "join_type"), field(n, "ref_type")
		s.Outer = s.Outer || kind != "INNER"
		s.AllColumns = s.AllColumns || how == "NATURAL"
		regular := slices.Contains([]string{"INNER", "LEFT", "RIGHT", "FULL", "OUTER"}, kind) && (how == "REGULAR" || how == "CROSS")
		s.Irregular = s.Irregular || !regular
		for _, name := range names(n, "using_columns") {
			s.Using, o.Names = append(s.Using, name), append(o.Names, []string{name})
		}
		o.source(child(n, "left"), s)
		o.source(child(n, "right"), s)
		return
	case "BASE_TABLE":
		table.Name = fold(field(n, "table_name"))
		if table.Qualifier == "" {
			table.Qualifier = table.Name
		}
		if n["column_name_alias"] != nil { // Its columns are renamed by position.
			o.Whole = append(o.Whole, table.Name)
		}
	case "EMPTY", "SUBQUERY", "EXPRESSION_LIST", "TABLE_FUNCTION":
	default: // A PIVOT groups by every column that it does not name.
		for _, read := range findAll(n, func(n node) bool { return field(n, "type") == "BASE_TABLE" }) {
			o.Whole = append(o.Whole, fold(field(read, "table_name")))
		}
	}
	s.From = append(s.From, table)
}

// comparisons is never changed.
var comparisons = map[string]string{
	"COMPARE_EQUAL": "=", "COMPARE_NOTEQUAL": "<>", "COMPARE_LESSTHAN": "<", "COMPARE_LESSTHANOREQUALTO": "<=",
	"COMPARE_GREATERTHAN": ">", "COMPARE_GREATERTHANOREQUALTO": ">=",
}

// predicates splits a condition at its ANDs.
func (o *outliner) predicates(n node) (all []demand.Predicate) {
	var p demand.Predicate
	term := func(key string) demand.Term { return o.term(child(n, key)) }
	switch kind, operands := field(n, "type"), o.terms(children(n, "children")); kind {
	case "CONJUNCTION_AND":
		for _, part := range children(n, "children") {
			all = append(all, o.predicates(part)...)
		}
		return all
	case "COMPARE_BETWEEN":
		p = demand.Test(term("input"), demand.Between, term("lower"), term("upper"))
	case "COMPARE_IN":
		p = demand.Test(operands[0], string(warehouse.In), operands[1:]...)
	case "OPERATOR_IS_NULL":
		p = demand.Test(operands[0], string(warehouse.IsNull))
	case "OPERATOR_IS_NOT_NULL":
		p = demand.Test(operands[0], string(warehouse.IsNotNull))
	case "OPERATOR_NOT":
		p = demand.Test(operands[0], "=", demand.Term{Value: warehouse.BoolValue(false)})
	case "COLUMN_REF":
		p = demand.Test(o.term(n), "=", demand.Term{Value: warehouse.BoolValue(true)})
	default:
		if op := comparisons[kind]; op != "" && field(n, "class") == "COMPARISON" {
			p = demand.Comparison(term("left"), op, term("right"))
		}
	}
	return []demand.Predicate{p}
}

func (o *outliner) terms(nodes []node) (terms []demand.Term) {
	for _, n := range nodes {
		terms = append(terms, o.term(n))
	}
	return terms
}

func (o *outliner) term(n node) demand.Term {
	t := demand.Term{Alias: fold(field(n, "alias")), Value: o.constant(n)}
	switch field(n, "class") {
	case "COLUMN_REF":
		t.Column = names(n, "column_names")
	case "CONSTANT":
		if t.Value.Type().Kind == warehouse.Integer {
			t.Position = int(t.Value.Int())
		}
	case "STAR":
		t.Star = n["columns"] != true
		for key := range n {
			t.Star = t.Star && !strings.HasSuffix(key, "_list") && key != "expr" // These are EXCLUDE, REPLACE and the like.
		}
	case "FUNCTION":
		ordered := child(n, "order_bys")["orders"] != nil
		if ordered || n["distinct"] == true || n["export_state"] == true || n["filter"] != nil || qualified(n) {
			break
		}
		name, arguments := fold(field(n, "function_name")), children(n, "arguments")
		if name == "count_star" && len(arguments) == 0 {
			t.Function = "count"
		} else if len(arguments) == 1 && field(child(arguments[0], "expression"), "class") == "COLUMN_REF" {
			t.Function, t.Column = name, names(child(arguments[0], "expression"), "column_names")
		}
	}
	return t
}

// constant is NULL unless n is a constant whose value is certain.
func (o *outliner) constant(n node) (v warehouse.Value) {
	switch field(n, "class") {
	case "PARAMETER":
		if at, err := strconv.Atoi(field(n, "identifier")); err == nil && 0 < at && at <= len(o.params) {
			return o.params[at-1]
		}
	case "CAST":
		return demand.As(o.constant(child(n, "child")), castType(n))
	case "CONSTANT":
		text := field(child(n, "literal"), "text")
		switch _, fraction, _ := strings.Cut(text, "."); field(child(n, "literal"), "kind") {
		case "STRING":
			v = warehouse.StringValue(text)
		case "BOOLEAN":
			v, _ = warehouse.Parse(warehouse.Type{Kind: warehouse.Boolean}, text)
		case "INTEGER":
			v, _ = warehouse.Parse(warehouse.Type{Kind: warehouse.Integer}, text)
		case "NUMERIC":
			if len(text) < warehouse.MaxDigits && !strings.ContainsAny(text, "eE") { // Any other is a float.
				v, _ = warehouse.Parse(warehouse.Type{Kind: warehouse.Decimal, Scale: len(fraction)}, text)
			}
		}
	}
	return v
}

// castType is the type that a CAST asks for, or zero unless that is exactly one of Vintage's.
func castType(cast node) warehouse.Type {
	name := strings.ToUpper(field(child(cast, "type_expr"), "type_name"))
	var sizes []string
	for _, size := range findAll(list(child(cast, "type_expr"), "children"), isLiteral) {
		sizes = append(sizes, field(child(size, "literal"), "text"))
	}
	if len(sizes) > 0 {
		name += "(" + strings.Join(sizes, ",") + ")"
	}
	if t := typeOf(name); dialect.TypeName(t) == name {
		return t
	}
	return warehouse.Type{}
}
