package exact

import (
	"slices"
	"strings"
)

// joinKeywords can follow a join's condition.
var joinKeywords = slices.Concat(clauseKeywords,
	strings.Fields(", INNER LEFT RIGHT FULL CROSS ALL ANY SEMI ANTI ASOF ARRAY PASTE JOIN EXCEPT"))

// keyJoins gives each outer join that has no equality one that all rows meet, since ClickHouse would refuse it.
func keyJoins(root *node) {
	root.walk(func(n *node) {
		var words []*node
		outer := false
		for _, run := range cutBefore(n.parts, append([]string{"ON"}, joinKeywords...)...) {
			if run[0].is("JOIN") {
				outer = at(words, len(words)-1).is("LEFT", "RIGHT", "FULL", "OUTER") && !at(words, len(words)-2).is("ASOF")
			}
			if condition := bracketed(run[1:]...); run[0].is("ON") && outer && !condition.equates() {
				run = slices.Concat(run[:1], constantKeys(condition), []*node{condition})
			}
			words = append(words, run...)
		}
		n.parts = words
	})
}

// equates tells whether a condition needs two columns, or expressions of them, to be equal.
func (n *node) equates() bool {
	switch {
	case n.name() == "equals" || n.name() == "isnotdistinctfrom":
		return !slices.ContainsFunc(n.parts, func(side *node) bool { return len(side.columns()) == 0 })
	case n.isSubquery() || n.kind == function && n.name() != "and":
		return false
	case slices.ContainsFunc(n.parts, func(w *node) bool { return w.is("OR") }):
		return !slices.ContainsFunc(n.parts, func(w *node) bool { return !w.is("OR") && !w.equates() })
	}
	return slices.ContainsFunc(n.parts, (*node).equates)
}

// constantKeys compares a zero made from a condition's first column with one from each other table or unqualified column.
// One of those pairs is from both sides of the join.
func constantKeys(condition *node) (words []*node) {
	zero := func(column *node) *node { return callOf("materialize", callOf("ignore", leaf(column.String()))) }
	columns, seen := condition.columns(), map[string]bool{}
	for i, column := range columns {
		table, _, _ := strings.Cut(column.String(), ".")
		if i > 0 && !seen[table] {
			words = append(words, callOf("equals", zero(columns[0]), zero(column)), leaf("AND"))
		}
		seen[table] = true
	}
	return words
}

// columns lists those that an expression names outside its subqueries and lambdas. Canonical SQL has its keywords in capitals.
func (n *node) columns() (columns []*node) {
	if n.isSubquery() || slices.ContainsFunc(n.parts, func(w *node) bool { return w.kind == word && w.String() == "->" }) {
		return nil
	}
	if n.column() != nil && (n.kind == word || n.text != strings.ToUpper(n.text) && !n.is("true", "false")) {
		return []*node{n}
	}
	for _, part := range n.parts {
		if n.kind != word || part.kind != token {
			columns = append(columns, part.columns()...)
		}
	}
	return columns
}
