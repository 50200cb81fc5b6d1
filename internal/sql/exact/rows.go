package exact

import (
	"slices"
	"strings"
)

// row has the values of (a, b), and is nil for anything else.
func (n *node) row() []*node {
	switch n = n.bare(); {
	case n.name() == "tuple":
		return n.parts
	case n.kind == brackets && n.text == "(" && len(n.items()) > 1:
		return n.items()
	}
	return nil
}

// maxCompared bounds the rows of a list that are compared one by one, which is slow to plan.
const maxCompared = 100

// isLongRowList recognizes a list of more rows than that, all of plain values.
func (n *node) isLongRowList() bool {
	items := n.items()
	return len(items) > maxCompared && !slices.ContainsFunc(items, func(item *node) bool {
		return item.row() == nil || slices.ContainsFunc(item.row(), func(value *node) bool { return !value.isPlain() })
	})
}

// compare writes a comparison, and that of two rows value by value. Each then gets its rule, and a join does not
// take one NULL for another.
func compare(name string, a, b *node) *node {
	left, right := a.row(), b.row()
	if len(left) == 0 || len(left) != len(right) {
		return callOf(name, a, b)
	}
	last := len(left) - 1
	made := compare(name, left[last], right[last])
	for i := last - 1; i >= 0; i-- {
		switch first := compare(strings.TrimSuffix(name, "OrEquals"), left[i], right[i]); name {
		case "equals":
			made = callOf("and", first, made)
		case "notEquals":
			made = callOf("or", first, made)
		default:
			made = callOf("or", first, callOf("and", callOf("equals", left[i], right[i]), made))
		}
	}
	return made
}

var comparisons = strings.Fields("equals notEquals less lessOrEquals greater greaterOrEquals")

// standardRows rewrites a comparison of rows, or their test for NULL. It tells whether n had one.
func standardRows(n *node) (found bool) {
	if n.kind == function {
		if found = slices.Contains(comparisons, n.text) && len(n.parts) == 2 && n.parts[0].row() != nil; found {
			*n = *compare(n.text, n.parts[0], n.parts[1])
		}
		return found
	}
	for i := 0; i+2 < len(n.parts); i++ {
		name, end := "isNull", i+2
		if n.parts[end].is("NOT") {
			name, end = "isNotNull", end+1
		}
		if !n.parts[i+1].is("IS") || !at(n.parts, end).is("NULL") || n.parts[i].row() == nil {
			continue
		}
		each := callOf("and", leaf("1"))
		for _, value := range n.parts[i].row() {
			each.parts = append(each.parts, callOf(name, value))
		}
		n.parts, found = slices.Replace(n.parts, i, end+1, each), true
	}
	return found
}

// standardCase writes CASE x WHEN with a comparison for each branch, unless those are whole numbers or plain text.
// ClickHouse would cut them to the type of x, and take one NULL for another. It tells whether it has done so.
func standardCase(n *node) bool {
	if n.name() != "casewithexpression" || len(n.parts) < 4 {
		return false
	}
	made, plain := callOf("multiIf"), true
	for i := 1; i+1 < len(n.parts); i += 2 {
		when := n.parts[i]
		plain = plain && when.isPlain() && !when.mayBeUnlike() && !when.mayBeMisread()
		made.parts = append(made.parts, compare("equals", n.parts[0], when), n.parts[i+1])
	}
	if !plain {
		made.parts = append(made.parts, n.parts[len(n.parts)-1])
		*n = *made
	}
	return !plain
}
