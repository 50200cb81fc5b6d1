package exact

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

// ClickHouse runs a correlated subquery as a join. One that matches no rows is then NULL, whatever it computes,
// and one that matches several gives any of them. Only ClickHouse knows which are correlated, so each is
// rewritten in a way that is right for the others too.

// oneRowForm counts values, since the join can repeat a row.
const oneRowForm = "(SELECT any(*) FROM {set} HAVING NOT throwIf(((uniqExact(*) + max(isNull(*))) > 1), " +
	"'a subquery that stands for a value has more than one row'))"

// standardScalars rewrites each subquery that stands for a value. It tells whether n has one, or an EXISTS.
func standardScalars(n *node) (found bool, err error) {
	for _, child := range n.children() {
		inner, err := standardScalars(child)
		if err != nil {
			return false, err
		}
		found = found || inner
	}
	if n.name() == "exists" {
		return true, nil
	}
	tables := amongTables(n)
	for i, w := range n.parts {
		before, after := at(n.parts, i-1), at(n.parts, i+1)
		if !w.isSubquery() || tables[i] && !before.is("ON") || before.is("IN", "AS", "MATERIALIZED") || after.is(setOperators...) {
			continue
		}
		n.parts[i], found = scalar(w), true
		if n.parts[i].size(maxExpanded) > maxExpanded {
			return false, fault.TooLarge("the query nests too many subqueries with several aggregates: write a join")
		}
	}
	return found, nil
}

// amongTables tells for each part of n whether it is in a FROM, or is a whole branch of a query.
func amongTables(n *node) []bool {
	among := make([]bool, len(n.parts))
	tables := n.kind == phrase && len(n.parts) == 1
	for i, w := range n.parts {
		switch before := at(n.parts, i-1); {
		case w.is("JOIN"):
			tables = !before.is("ARRAY")
		case w.is("FROM") && !before.is("DISTINCT"), w.is(setOperators...) && !before.isStar():
			tables = true
		case w.is("SELECT", "WHERE", "PREWHERE", "GROUP", "HAVING", "QUALIFY", "ORDER", "LIMIT"):
			tables = false
		}
		among[i] = tables
	}
	return among
}

// hideAliased makes a subquery of the table in "t AS inner" where t.a may mean another use of t. ClickHouse would
// take it for inner.a, and so compare a correlated subquery's rows with themselves.
func hideAliased(root *node) {
	qualifiers, uses := map[string]bool{}, map[string]int{}
	var aliased []*node
	root.walk(func(n *node) {
		if n.kind == word && at(n.parts, 1).is(".") {
			qualifiers[unquote(n.parts[0].text)] = true
		}
		for i, among := range amongTables(n) {
			if w, before := n.parts[i], at(n.parts, i-1); among && w.isName() && before.is("FROM", "JOIN", ",", "AS") {
				if uses[unquote(w.text)]++; at(n.parts, i+1).is("AS") {
					aliased = append(aliased, w)
				}
			}
		}
	})
	for _, table := range aliased {
		if name := unquote(table.text); qualifiers[name] && uses[name] > 1 {
			*table = *leaf("(SELECT * FROM " + table.text + ")")
		}
	}
}

var setOperators = []string{"UNION", "EXCEPT", "INTERSECT"}

func scalar(query *node) *node {
	start := slices.IndexFunc(query.parts, func(w *node) bool { return w.is("SELECT") })
	lists := selectLists(query.parts)
	if start < 0 || len(lists) == 0 || len(lists[0]) != 1 {
		return query
	}
	clauses := map[string][]*node{}
	for _, clause := range cutBefore(query.parts[start:], slices.Concat(clauseKeywords, setOperators, []string{"OFFSET"})...) {
		clauses[clause[0].text] = clause
	}
	has := func(keywords ...string) bool {
		return slices.ContainsFunc(keywords, func(keyword string) bool { return clauses[keyword] != nil })
	}
	_, value := join(phrase, lists[0][0]).alias()
	if has("HAVING") {
		value = callOf("if", join(phrase, clauses["HAVING"][1:]), value, leaf("NULL"))
	}
	total := !has("GROUP") && !has(setOperators...) && value.has(func(n *node) bool { return isAggregate(n) && n.window == nil })
	filters := false
	query.walk(func(n *node) { filters = filters || n.is("WHERE") })
	switch {
	case has("LIMIT", "OFFSET"): // ClickHouse refuses these in a correlated subquery, and windows too.
	case !total && filters && !value.isStar():
		return fill(oneRowForm, map[string]*node{"{set}": query})
	case total && !has("QUALIFY") && !value.has(func(n *node) bool { return n.window != nil }):
		with, source := query.parts[:start], slices.Concat(clauses["FROM"], clauses["WHERE"])
		if len(with) > 0 && !isAggregate(value) { // The rest of the value may read what the WITH defines.
			return bracketed(slices.Concat(with, []*node{leaf("SELECT"), lifted(value, nil, source)})...)
		}
		return lifted(value, with, source)
	}
	return query
}

// has is contains, but does not look into n either if it is a subquery.
func (n *node) has(match func(*node) bool) bool { return !n.isSubquery() && n.contains(match) }

// lifted computes a value outside its subquery, from a subquery for each of its aggregates.
func lifted(value *node, with, source []*node) *node {
	if value.isSubquery() {
		return value
	}
	if isAggregate(value) {
		query := bracketed(slices.Concat(with, []*node{leaf("SELECT"), value}, source)...).clone()
		if base, _ := splitCombinators(value); (base == "count" || strings.HasPrefix(base, "uniq")) &&
			!strings.Contains(value.name(), "ornull") {
			return callOf("ifNull", query, leaf("0"))
		}
		return query
	}
	made := *value
	made.parts = nil
	for _, part := range value.parts {
		made.parts = append(made.parts, lifted(part, with, source))
	}
	return &made
}

func (n *node) clone() *node {
	if n == nil {
		return nil
	}
	made := &node{kind: n.kind, text: n.text, parameters: n.parameters.clone(), window: n.window.clone()}
	for _, part := range n.parts {
		made.parts = append(made.parts, part.clone())
	}
	return made
}
