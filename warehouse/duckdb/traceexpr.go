package duckdb

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/internal/sql/lineage"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	numericTypes     = set(`dec decimal double float float4 float8 numeric real`)
	unnestFunctions  = set(`generate_subscripts regexp_split_to_table unnest`)
	commonAggregates = set(`avg count count_star max min sum`)
)

func children(n node, key string) (nodes []node) {
	for _, item := range list(n, key) {
		if c, ok := item.(node); ok {
			nodes = append(nodes, c)
		}
	}
	return nodes
}

// names reads a list of names, and folds them.
func names(n node, key string) (folded []string) {
	for _, name := range list(n, key) {
		folded = append(folded, fold(fmt.Sprint(name)))
	}
	return folded
}

// parts lists the items of a list, or the fields of a node.
func parts(tree any) []any {
	if n, ok := tree.(node); ok {
		return slices.Collect(maps.Values(n))
	}
	items, _ := tree.([]any)
	return items
}

// isCommonAggregate may miss an aggregate. That is then taken for a key of the group, which is the cautious reading.
func isCommonAggregate(n node) bool {
	return field(n, "class") == "FUNCTION" && commonAggregates[fold(field(n, "function_name"))]
}

// addsRows looks in one clause of a query for a function that makes several rows of one.
func addsRows(tree any) bool {
	n, _ := tree.(node)
	return n["select_list"] == nil && (unnestFunctions[fold(field(n, "function_name"))] || slices.ContainsFunc(parts(tree), addsRows))
}

// selectItem returns the columns that one item of a select list makes.
func (t *tracer) selectItem(n node, from tracedColumns, s scope) tracedColumns {
	if field(n, "class") == "STAR" && n["columns"] != true && n["expr"] == nil {
		return t.star(n, from, s)
	}
	name := fold(field(n, "alias"))
	if path := names(n, "column_names"); len(path) > 0 {
		name = cmp.Or(name, path[len(path)-1])
	}
	return tracedColumns{{name: name, Trace: t.expression(n, s)}}
}

func (t *tracer) star(n node, from tracedColumns, s scope) (columns tracedColumns) {
	for _, c := range from {
		means := func(ref node) bool {
			table := fold(field(ref, "table"))
			return fold(field(ref, "column")) == c.name && (table == "" || table == c.table)
		}
		excluded := slices.Contains(names(n, "exclude_list"), c.name) || slices.ContainsFunc(children(n, "qualified_exclude_list"), means)
		if excluded || !c.in(fold(field(n, "relation_name"))) {
			continue
		}
		made := tracedColumn{name: c.name, Trace: c.Trace}
		for _, entry := range children(n, "replace_list") {
			if fold(field(entry, "key")) == c.name {
				made.Trace = t.expression(child(entry, "value"), s)
			}
		}
		for _, entry := range children(n, "rename_list") {
			if means(child(entry, "key")) {
				made.name = fold(field(entry, "value"))
			}
		}
		columns = append(columns, made)
	}
	t.lost = t.lost || len(columns) == 0 // It lists the fields of a struct.
	return columns
}

func (t *tracer) expression(n node, s scope) warehouse.Trace {
	switch class := field(n, "class"); {
	case class == "STAR":
		t.lost = true
	case class == "COLUMN_REF":
		return s.resolve(names(n, "column_names"))
	case class == "POSITIONAL_REFERENCE":
		return s.anyColumn()
	case class == "CAST" && numericTypes[fold(field(child(n, "type_expr"), "type_name"))]:
		return t.expression(child(n, "child"), s)
	case field(n, "type") == "OPERATOR_COALESCE":
		return lineage.Coalesced(t.expressions(children(n, "children"), s)...)
	case class == "FUNCTION":
		return t.call(n, s)
	case class == "CASE":
		results := []warehouse.Trace{t.expression(child(n, "else_expr"), s)}
		var conditions []warehouse.Trace
		for _, check := range children(n, "case_checks") {
			results = append(results, t.expression(child(check, "then_expr"), s))
			conditions = append(conditions, t.expression(child(check, "when_expr"), s))
		}
		return lineage.Picked(results, lineage.Computed(slices.Concat(results, conditions)...))
	case class == "SUBQUERY":
		return t.subquery(n, s)
	case field(n, "syntax_type") == "LAMBDA_KEYWORD":
		return lineage.Computed(t.expression(child(n, "expr"), s.see(parameters(n["lhs"]))))
	}
	return t.within(parts(n), s)
}

func (t *tracer) expressions(nodes []node, s scope) (traces []warehouse.Trace) {
	for _, n := range nodes {
		traces = append(traces, t.expression(n, s))
	}
	return traces
}

func (t *tracer) call(n node, s scope) warehouse.Trace {
	name := fold(field(n, "function_name"))
	if name == "count" && n["distinct"] == true {
		name = "countdistinct"
	}
	var arguments []warehouse.Trace
	for _, argument := range children(n, "arguments") {
		arguments = append(arguments, t.expression(child(argument, "expression"), s))
	}
	clauses := maps.Clone(n)
	delete(clauses, "arguments")
	return lineage.Call(name, arguments, lineage.Computed(lineage.Computed(arguments...), t.within(parts(clauses), s)))
}

// within traces a value that is computed from all the expressions in tree.
func (t *tracer) within(tree any, s scope) warehouse.Trace {
	if n, _ := tree.(node); n["class"] != nil {
		return lineage.Computed(t.expression(n, s))
	}
	var traces []warehouse.Trace
	for _, part := range parts(tree) {
		traces = append(traces, t.within(part, s))
	}
	return lineage.Computed(traces...)
}

func (t *tracer) subquery(n node, s scope) warehouse.Trace {
	kind := field(n, "subquery_type")
	if kind == "EXISTS" {
		return warehouse.Trace{}
	}
	value := lineage.Scalar(t.query(child(child(n, "subquery"), "node"), s).traces())
	if kind == "SCALAR" {
		return value
	}
	return lineage.Computed(value, t.within(n["child"], s))
}

// parameters lists those of a lambda. They add nothing to the lineage of the list that it is applied to.
func parameters(tree any) (columns tracedColumns) {
	if n, _ := tree.(node); len(list(n, "column_names")) == 1 {
		return tracedColumns{{name: names(n, "column_names")[0]}}
	}
	for _, part := range parts(tree) {
		columns = append(columns, parameters(part)...)
	}
	return columns
}

// resolve traces a reference, which is a column, with its table or not, and then any fields of a struct.
func (s scope) resolve(path []string) warehouse.Trace {
	for _, columns := range s.levels {
		at, fields := -1, len(path)-2
		if len(path) > 1 {
			at = columns.index(path[0], path[1])
		}
		if at < 0 && len(path) > 0 {
			at, fields = columns.index("", path[0]), len(path)-1
		}
		switch {
		case at >= 0 && fields == 0:
			return columns[at].Trace
		case at >= 0:
			return lineage.Computed(columns[at].Trace)
		}
	}
	if len(path) == 1 && clockKeywords[path[0]] {
		return warehouse.Trace{}
	}
	return s.anyColumn()
}

// anyColumn traces a reference that could be to any column in sight.
func (s scope) anyColumn() warehouse.Trace {
	return lineage.Computed(slices.Concat(s.levels...).traces()...)
}
