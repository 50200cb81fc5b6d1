package exact

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// mayBeCut tells whether n is a text parameter, or a string with a fraction. ClickHouse cuts one to the scale of what it meets.
func (n *node) mayBeCut() bool {
	value, quoted := n.quotedText()
	return quoted && sqltext.HasFraction(value) || n.kind != function && n.isParameter()
}

// mayBeMisread tells whether the list after IN has text that may be cut, or a time, whose offset ClickHouse does not read there.
func (n *node) mayBeMisread() bool {
	return slices.ContainsFunc(n.items(), func(item *node) bool {
		value, quoted := item.quotedText()
		return item.mayBeCut() || quoted && sqltext.HasTime(value)
	})
}

// items are those of the list after IN.
func (n *node) items() []*node {
	if n.kind == brackets && !n.isSubquery() {
		return splitAtCommas(n.parts)
	}
	return []*node{n}
}

// foldLists writes IN as a call, so that it gets its rule, where the list has text that could be misread.
func foldLists(n *node) {
	for i := 1; n.kind != function && i+1 < len(n.parts); i++ {
		if !n.parts[i].is("IN") || !n.parts[i+1].mayBeMisread() {
			continue
		}
		name, left := "in", i-1
		if n.parts[left].is("NOT") {
			name, left = "notIn", left-1
		}
		if at(n.parts, left).is("GLOBAL") {
			left--
		}
		if left >= 0 {
			n.parts, i = slices.Replace(n.parts, left, i+2, callOf(name, n.parts[left], n.parts[i+1])), left
		}
	}
}

// membership reads the strings after IN with all their digits, or with their offsets.
func membership(c call) string {
	left, items := c.arguments[0], c.source.parts[1].items()
	values := make([]string, len(items))
	for i, item := range items {
		_, quoted := item.quotedText()
		switch values[i] = item.String(); {
		case c.types[0].family != decimal && !c.types[0].isTime():
			return c.String()
		case item.is("NULL"):
		case !quoted && !item.isNumber() && !item.isParameter():
			return refused
		case isImpossibleDate(strings.Trim(values[i], "'")):
			return refused
		case c.types[0].family == decimal:
			left, values[i] = toDecimal256(c.arguments[0], warehouse.MaxDigits), toDecimal256("toString("+values[i]+")", warehouse.MaxDigits)
		case sqltext.HasNanoseconds(strings.Trim(values[i], "'")):
			return refused
		case c.types[0].family == timestamp:
			left, values[i] = "toDateTime64("+c.arguments[0]+", 6)", "parseDateTime64BestEffort("+values[i]+", 6)"
		}
	}
	return c.as(c.name, left, "("+strings.Join(values, ", ")+")")
}

// nullIf compares as equals does.
func nullIf(c call) string {
	if c.types[0].family != decimal {
		return c.String()
	}
	equal := c
	equal.name = "equals"
	return "if(ifNull(" + comparison(equal) + ", 0), NULL, " + c.arguments[0] + ")"
}
