package exact

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

// ClickHouse leaves NULL out of the set after IN, ANY or ALL, so it says false where standard SQL says unknown.

// Each form has {test} for what ClickHouse computes. {state} is NULL if the set has a NULL, and else whether it has a row.
const (
	anyForm   = "(ifNull({state}, 1) AND ({test} OR ({state} = 2)))"
	allForm   = "((NOT ifNull({state}, 1)) OR ({test} AND ({state} != 2)))"
	stateForm = "nullIf(ifNull((SELECT max(if(isNull(sipHash64(*)), 2, 1)) FROM {set}), 0), 2)"
	// rowForm is for rows of several values, which can differ in one and be unknown in another.
	rowForm = "if(throwIf((isNull({state}) OR isNull(sipHash64(untuple({row})))), 'a row that is looked up with IN, or one of " +
		"those that it is looked up among, has a NULL: write EXISTS or NOT EXISTS'), NULL, {test})"
)

// fill parses one of the forms, and puts nodes in the places of its names.
func fill(form string, parts map[string]*node) *node {
	root, _ := parse(form) // The forms are constants.
	root.walk(func(n *node) {
		for i, part := range n.parts {
			if name := part.String(); parts[name] != nil {
				n.parts[i] = parts[name]
			}
		}
	})
	return root.parts[0]
}

func bracketed(words ...*node) *node { return &node{kind: brackets, text: "(", parts: words} }

var (
	filterKeywords = strings.Fields("WHERE HAVING QUALIFY ON PREWHERE")
	otherKeywords  = append(strings.Fields("SELECT JOIN"), clauseKeywords...)
)

// maxExpanded bounds the nodes of a rewritten expression, since each form repeats parts that may have been rewritten too.
const maxExpanded = 200_000

// standardSets rewrites each test against a set, comparison of rows and subtotal.
// Filters says that for n, unknown is as good as false.
func standardSets(n *node, filters bool) error {
	if n.name() == "singlevalueornull" {
		return fault.Invalid("", "ClickHouse has its own meaning for = ALL and <> ANY: write EXISTS or NOT EXISTS")
	}
	has := func(words ...string) bool {
		return slices.ContainsFunc(n.parts, func(w *node) bool { return w.is(words...) })
	}
	selects := n.kind != function && has("SELECT")
	filters = filters && !selects && n.kind == brackets && !has("IS", "?") && !at(n.parts, 0).is("NOT")
	filtering := make([]bool, len(n.children()))
	for i, child := range n.children() {
		if selects && (child.is(filterKeywords...) || child.is(otherKeywords...)) {
			filters = child.is(filterKeywords...)
		}
		// The left side of IN is a value.
		filtering[i] = filters && !at(n.parts, i+1).is("IN", "NOT", "GLOBAL", "IS") && !at(n.parts, i-1).is("NOT")
		if err := standardSets(child, filtering[i]); err != nil {
			return err
		}
	}
	expanded := false
	for i := len(n.parts) - 2; n.kind != function && i > 0; i-- {
		if left := leftOfIn(n.parts, i); left >= 0 {
			if made := lookup(slices.Clone(n.parts[left:i+2]), filtering[i]); made != nil {
				n.parts, i, expanded = slices.Replace(n.parts, left, i+2, made), left, true
			}
		}
	}
	for _, rewrite := range []func(*node) bool{standardSubtotals, standardRows, standardCase} {
		expanded = rewrite(n) || expanded
	}
	if made := quantified(n); made != nil {
		*n, expanded = *made, true
	}
	if expanded && n.size(maxExpanded) > maxExpanded {
		return fault.TooLarge("the query nests too many of NOT IN, ANY, ALL, ROLLUP and CUBE: write NOT EXISTS, or a join")
	}
	return nil
}

// size counts n and the nodes under it, and may stop once that is above a limit.
func (n *node) size(limit int) int {
	count := 1
	for _, child := range n.children() {
		if count <= limit {
			count += child.size(limit - count)
		}
	}
	return count
}

// lookup rewrites the words of "x IN set", or returns nil if they are right as they are.
func lookup(words []*node, filters bool) *node {
	x, set, negated := words[0], words[len(words)-1], words[len(words)-3].is("NOT")
	if x.row() != nil && set.isLongRowList() {
		rows := callOf("arrayJoin", &node{kind: brackets, text: "[", parts: set.parts})
		*set = *bracketed(leaf("SELECT"), callOf("untuple", rows))
	}
	if filters && !negated && set.isSubquery() {
		return nil
	}
	if !set.isSubquery() {
		return eachEqual(x, set, negated)
	}
	parts := map[string]*node{"{test}": bracketed(words...), "{state}": fill(stateForm, map[string]*node{"{set}": set}), "{row}": x}
	switch {
	case x.row() != nil:
		return fill(rowForm, parts)
	case negated:
		return fill(allForm, parts)
	}
	return fill(anyForm, parts)
}

// eachEqual compares x with each item of a list that has rows, or may have a NULL.
func eachEqual(x, list *node, negated bool) *node {
	items := list.items()
	if x.row() != nil && list.row() != nil && !slices.ContainsFunc(items, func(item *node) bool { return item.row() != nil }) {
		items = []*node{list} // A list of one row is printed as that row.
	}
	if list.kind != brackets || !slices.ContainsFunc(items, func(item *node) bool { return !item.isPlain() }) {
		return nil
	}
	either := callOf("or", leaf("0"))
	for _, item := range items {
		either.parts = append(either.parts, compare("equals", x, item))
	}
	if negated {
		return callOf("not", either)
	}
	return either
}

var conversions = strings.Fields("cast todate todate32 todatetime todatetime64 unhex")

// isPlain recognizes a number, a string or a parameter, with or without a type. None of those is NULL.
func (n *node) isPlain() bool {
	if n.kind == function {
		return slices.Contains(conversions, n.name()) && !slices.ContainsFunc(n.parts, func(part *node) bool { return !part.isPlain() })
	}
	_, quoted := n.quotedText()
	return quoted || n.isNumber() || n.kind == word && n.isParameter()
}

// mayBe is contains, but does not take a parameter's name or type for a column.
func (n *node) mayBe(match func(*node) bool) bool {
	return !n.isParameter() && (match(n) || slices.ContainsFunc(n.parts, func(part *node) bool { return part.mayBe(match) }))
}

// quantified rewrites "x > ALL (set)" and its like, which ClickHouse prints as a comparison with max(*) or min(*) of the set.
func quantified(n *node) *node {
	greater := strings.HasPrefix(n.name(), "greater")
	extreme := at(n.parts, 1)
	if !greater && !strings.HasPrefix(n.name(), "less") || !extreme.isSubquery() || len(extreme.parts) != 4 {
		return nil
	}
	aggregate, set := extreme.parts[1].String(), extreme.parts[3]
	if aggregate != "max(*)" && aggregate != "min(*)" {
		return nil
	}
	parts := map[string]*node{"{test}": new(*n), "{state}": fill(stateForm, map[string]*node{"{set}": set})}
	if greater == (aggregate == "max(*)") {
		return fill(allForm, parts)
	}
	return fill(anyForm, parts)
}
