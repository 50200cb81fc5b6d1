package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

// Target is what SQL is written for.
type Target struct {
	Dialect warehouse.Dialect
	// Now is what now() and today() give, so that they are the same throughout a build.
	Now time.Time
}

// SQL writes e's value. Each column is written as "alias"."column".
func (e *Expr) SQL(t Target) string { return (&writer{Target: t, text: e.text}).checked(e.root) }

// GroupSQL is SQL for a column that is grouped by. Floats that are equal become the same value.
func (e *Expr) GroupSQL(t Target) string {
	return (&Expr{wrap(e.root, "grouped", e.Type(), normal(e.Type())), e.text}).SQL(t)
}

// JoinSQL writes the condition on which a source is joined to its parent, with its equalities left
// where the engine finds them.
func (e *Expr) JoinSQL(t Target, source, parent Source) string {
	var parts []string
	if t.Dialect == warehouse.ClickHouse && !e.root.equates(source.Alias) {
		// ClickHouse refuses an outer join without an equality, so it gets one that all rows meet.
		zero := func(s Source) string {
			return "materialize(ignore(" + t.Dialect.Quote(s.Alias) + "." + t.Dialect.Quote(s.Columns[0].Name) + "))"
		}
		parts = append(parts, zero(source)+" = "+zero(parent))
	}
	for _, part := range e.Conjuncts() {
		w := &writer{Target: t, text: e.text}
		if n := part.root; n.op == "=" || n.op == "IS" {
			parts = append(parts, fill(n.sql.in(t.Dialect), w.checked(n.args[0]), w.checked(n.args[1])))
		} else {
			parts = append(parts, w.checked(n))
		}
	}
	return strings.Join(parts, " AND ")
}

// equates tells whether n needs a value of one source to equal a value of the others.
func (n *node) equates(alias string) bool {
	only := func(side *node, own bool) bool {
		columns := side.columns(true)
		return len(columns) > 0 && !slices.ContainsFunc(columns, func(r Ref) bool { return (r.Alias == alias) != own })
	}
	switch n.op {
	case "=", "IS":
		return only(n.args[0], true) && only(n.args[1], false) || only(n.args[0], false) && only(n.args[1], true)
	case "AND":
		return slices.ContainsFunc(n.args, func(arg *node) bool { return arg.equates(alias) })
	case "OR":
		return !n.canFail() && !slices.ContainsFunc(n.args, func(arg *node) bool { return !arg.equates(alias) })
	}
	return false
}

// FilterSQL writes the condition that a row meets all the filters, of which there is at least one.
// Those that can fail see only the rows that meet the others, and those before them.
func FilterSQL(t Target, filters []*Expr) string {
	var safe, risky []*node
	var parts, texts []string
	for _, filter := range filters {
		for _, part := range filter.Conjuncts() {
			if part.root.failsByRow() {
				risky, texts = append(risky, part.root), append(texts, filter.text)
			} else {
				safe, parts = append(safe, part.root), append(parts, part.SQL(t))
			}
		}
	}
	if len(risky) > 0 {
		chain := &node{op: "CASE", typ: booleanType}
		for _, n := range append(safe, risky[:len(risky)-1]...) {
			unmet := wrap(n, "unmet", booleanType, both("(NOT coalesce($1, false))"))
			chain.args = append(chain.args, unmet, constant(0, warehouse.BoolValue(false)))
		}
		chain.args = append(chain.args, risky[len(risky)-1])
		if len(chain.args) == 1 {
			chain = risky[0]
		}
		parts = append(parts, (&Expr{chain, strings.Join(texts, " AND ")}).SQL(t))
	}
	return strings.Join(parts, " AND ")
}

// failsByRow tells whether n can fail on only some rows. It is false for today() - 30, which fails
// on every row or on none.
func (n *node) failsByRow() bool {
	fails := false
	n.walk(func(n *node) bool {
		fails = fails || len(n.guards) > 0 && len(n.columns(true)) > 0
		return !fails
	})
	return fails
}
