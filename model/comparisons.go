package model

import (
	"slices"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/sql/compared"
	"github.com/vintage-data/vintage/warehouse"
)

// addComparisons tells the catalog where the definition compares the text of its live inputs, and which of its
// columns pass that text on. The shape has its uses already.
func (q *compiledQuery) addComparisons(shape *origin.Shape) {
	live, tree := map[string]warehouse.Schema{}, &compared.Query{}
	for _, s := range q.sources {
		tree.From = append(tree.From, q.comparedSource(s))
		for _, t := range s.tables {
			if !t.Stored {
				live[t.Name] = t.Columns
			}
		}
		if s.condition.Expr != nil {
			tree.Others = append(tree.Others, s.condition.Compared())
		}
	}
	if len(live) == 0 {
		return
	}
	for _, filter := range q.filters {
		tree.Others = append(tree.Others, filter.Compared())
	}
	for i, c := range q.columns {
		tree.Items = append(tree.Items, c.expr.Compared())
		item := compared.Expr{Value: warehouse.IntValue(int64(i + 1))}
		if q.grouped && !c.aggregates() {
			tree.Groups = append(tree.Groups, item)
		}
		if slices.ContainsFunc(q.order, func(by warehouse.Sort) bool { return by.Column == c.Name }) {
			tree.Order = append(tree.Order, item)
		}
	}
	found := compared.Find(tree, live)
	for _, c := range found.Comparisons {
		use := &shape.Uses[slices.IndexFunc(shape.Uses, func(use origin.Use) bool { return use.Table == c.Operands[0].Table })]
		use.Comparisons = append(use.Comparisons, c)
	}
	shape.Yields = map[string][]compared.Operand{}
	for i, c := range q.columns {
		if c.visible && len(found.Yields[i]) > 0 {
			shape.Yields[c.Name] = found.Yields[i]
		}
	}
}

// comparedSource is a source's table, or the union of its stack.
func (q *compiledQuery) comparedSource(s typedSource) compared.Table {
	if len(s.tables) == 1 {
		return compared.Table{Name: s.tables[0].Name, Alias: s.Alias}
	}
	stack, used := &compared.Query{}, q.used(s).Names()
	for _, t := range s.tables {
		items := mapped(used, func(name string) compared.Expr { return compared.Expr{Column: []string{s.columnOf(t, name).Name}} })
		stack.Branches = append(stack.Branches, &compared.Query{From: []compared.Table{{Name: t.Name}}, Items: items})
	}
	return compared.Table{Alias: s.Alias, Query: stack, Columns: used}
}
