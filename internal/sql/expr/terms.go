package expr

import (
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// maxTerms bounds what one operation is split into, since a product multiplies its factors' terms.
const maxTerms = 64

// Terms splits a value over several sources into the parts that add up to it, or of which a row
// takes one: the sides of + and -, and the results of CASE, coalesce, greatest and least. Factors,
// casts and rounding go with each. A term is NULL on the rows that do not take it, and constant ones are left out.
// Where there is nothing to split, e is the only term.
func (e *Expr) Terms() []*Expr { return e.TermsBy(func(ref Ref) string { return ref.Alias }) }

// TermsBy is [Expr.Terms] for a value over several groups of columns.
func (e *Expr) TermsBy(group func(Ref) string) []*Expr {
	var terms []*Expr
	for _, n := range e.root.terms(group) {
		if term := (&Expr{n, e.text}); n == e.root || len(term.Operands()) > 0 {
			terms = append(terms, term)
		}
	}
	return terms
}

func (n *node) terms(group func(Ref) string) []*node {
	operands := (&Expr{root: n}).Operands()
	if !slices.ContainsFunc(operands, func(ref Ref) bool { return group(ref) != group(operands[0]) }) {
		return []*node{n}
	}
	var terms []*node
	switch n.op {
	case "+", "-":
		terms = slices.Concat(n.args[0].terms(group), n.args[1].terms(group))
	case "*":
		right := n.args[1].terms(group)
		for _, left := range n.args[0].terms(group) {
			terms = append(terms, n.with(0, left).withEach(1, right)...)
		}
	case "/", "moderate", "CAST", "TRY_CAST", "unary +", "unary -", "abs", "round", "trunc", "floor", "ceil", "nullif":
		terms = n.withEach(0, n.args[0].terms(group))
	case "CASE":
		terms = n.resultTerms(group)
	case "coalesce":
		given := func(arg *node) *node { return wrap(arg, "IS NOT NULL", booleanType, both("($1 IS NOT NULL)")) }
		terms = n.asCase(given).resultTerms(group)
	case "greatest", "least":
		terms = n.asCase(func(arg *node) *node {
			return &node{at: n.at, op: "=", args: []*node{n, arg}, typ: booleanType, sql: both("($1 = $2)")}
		}).resultTerms(group)
	}
	if len(terms) == 0 || len(terms) > maxTerms {
		return []*node{n}
	}
	return terms
}

// resultTerms has a CASE for each term of each result, in which the other results are NULL.
func (n *node) resultTerms(group func(Ref) string) (terms []*node) {
	blank := *n
	blank.args = slices.Clone(n.args)
	var results []int
	for i := range n.args {
		if n.isResult(i) {
			results, blank.args[i] = append(results, i), &node{at: n.at, typ: n.typ}
		}
	}
	for _, i := range results {
		if !n.args[i].constant() && len(terms) <= maxTerms {
			terms = append(terms, blank.withEach(i, n.args[i].terms(group))...)
		}
	}
	return terms
}

// isResult is false for an argument that only decides: a condition of a CASE, one that is cast to a number, and
// what nullif compares with.
func (n *node) isResult(i int) bool {
	if n.op == "nullif" {
		return i == 0
	}
	return !n.castsCondition() && (n.op != "CASE" || i%2 == 1 || i == len(n.args)-1)
}

func (n *node) castsCondition() bool {
	return n.op == "CAST" && n.args[0].typ == booleanType && n.typ.Kind == warehouse.Integer
}

// IsFlag tells whether e is a condition written as a number, which is 1, 0 or NULL.
func (e *Expr) IsFlag() bool {
	n := e.root
	if n.op != "CASE" || n.typ.Kind != warehouse.Integer {
		return n.castsCondition()
	}
	for i, arg := range n.args {
		if n.isResult(i) && (!arg.constant() || arg.given() && arg.value.Int() != 0 && arg.value.Int() != 1) {
			return false
		}
	}
	return true
}

// asCase rewrites a function that gives the first of its arguments to be chosen, or else the last.
func (n *node) asCase(chosen func(arg *node) *node) *node {
	last := len(n.args) - 1
	var args []*node
	for _, arg := range n.args[:last] {
		args = append(args, chosen(arg), arg)
	}
	return &node{at: n.at, op: "CASE", typ: n.typ, args: append(args, n.args[last])}
}

// with replaces one argument in a copy of n. It has no guards, since a part may fail where the whole does not.
func (n *node) with(i int, arg *node) *node {
	changed := *n
	changed.args, changed.guards = slices.Clone(n.args), nil
	changed.args[i] = arg
	return &changed
}

func (n *node) withEach(i int, args []*node) []*node {
	copies := make([]*node, len(args))
	for at, arg := range args {
		copies[at] = n.with(i, arg)
	}
	return copies
}
