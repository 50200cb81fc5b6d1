package duckdb

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/internal/sql/lineage"
	"github.com/vintage-data/vintage/warehouse"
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
	case class == "SUBQUERY":
		return t.subquery(n, s)
	case field(n, "syntax_type") == "LAMBDA_KEYWORD":
		return lineage.Computed(t.expression(child(n, "expr"), s.see(parameters(n["lhs"]))))
	}
	return t.within(parts(n), s)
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
	if field(n, "subquery_type") == "EXISTS" {
		return warehouse.Trace{}
	}
	value := lineage.Computed(t.query(child(child(n, "subquery"), "node"), s).traces()...)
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
		at := -1
		if len(path) > 1 {
			at = columns.index(path[0], path[1])
		}
		if at < 0 && len(path) > 0 {
			at = columns.index("", path[0])
		}
		if at >= 0 {
			return columns[at].Trace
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
