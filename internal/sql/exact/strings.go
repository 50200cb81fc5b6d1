package exact

import (
	"regexp"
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

// foldLists writes IN as a call, so that it gets its rule, where it could misread text or cut a value.
func foldLists(root *node, castsText bool) {
	root.walk(func(n *node) {
		for i := 1; n.kind != function && i+1 < len(n.parts); i++ {
			left, list := leftOfIn(n.parts, i), n.parts[i+1]
			if left < 0 || !list.mayBeMisread() && !list.mayBeUnlike() && (!castsText || !list.mayHoldNumbers()) {
				continue
			}
			name := "in"
			if n.parts[i-1].is("NOT") {
				name = "notIn"
			}
			n.parts, i = slices.Replace(n.parts, left, i+2, callOf(name, n.parts[left], list)), left
		}
	})
}

const textInSet = "IN compares text with numbers or times: cast the text, as in CAST(x AS DECIMAL(38,6))"

// membership looks a value up with all its digits and its time, and reads the strings after IN with all theirs.
func membership(c call) string {
	set := c.source.parts[1]
	numbers := !slices.ContainsFunc(set.items(), func(item *node) bool { return !item.isNumber() })
	switch a, b := c.types[0], c.types[1]; {
	case a.family == text && numberType.MatchString(b.name):
		return c.wholeText(c.String())
	case set.isSubquery() && (a.family == text && b.isTime() || b.family == text && (a.isExact() || a.isTime())):
		c.constant = true
		return c.refusing("1", textInSet, "0")
	case set.isSubquery():
		return inSubquery(c)
	case numbers && a.family == integer:
		return c.String()
	case !set.mayBeMisread() && (!numbers || a.family != decimal):
		return inList(c)
	}
	left, items := c.arguments[0], set.items()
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

// mayHoldNumbers tells whether what follows IN is a subquery, or a list with a number or a cast.
func (n *node) mayHoldNumbers() bool {
	return n.isSubquery() || slices.ContainsFunc(n.items(), func(item *node) bool { return item.isNumber() || item.name() == "cast" })
}

// CastOperands finds [warehouse.Inspection.Cast] in canonical SQL. Only IN casts a column of text unasked.
func CastOperands(canonical string) (columns []string) {
	root, err := parse(canonical)
	if err != nil {
		return []string{""}
	}
	var operands []*node
	aliases, renames := map[string]bool{}, false
	root.walk(func(n *node) {
		for i, w := range n.parts {
			next := at(n.parts, i+1)
			if column := at(n.parts, i-1).column(); w.is("AS") && (column == nil || column.text != next.text) {
				aliases[unquote(next.text)] = true
			}
			renames = renames || w.is("AS") && strings.HasSuffix(next.text, ")")
			if left := leftOfIn(n.parts, i); left >= 0 && next.mayHoldNumbers() {
				operands = append(operands, n.parts[left])
				for _, list := range selectLists(next.parts) {
					operands = append(operands, list[0][0])
				}
			}
		}
	})
	for _, operand := range operands {
		column := operand.column()
		if column == nil || renames || aliases[unquote(column.text)] {
			return []string{""}
		}
		columns = append(columns, unquote(column.text))
	}
	return columns
}

// leftOfIn is the place of the operand before IN, NOT IN or GLOBAL IN. It is negative if the word at i is not IN.
func leftOfIn(words []*node, i int) int {
	if !words[i].is("IN") {
		return -1
	}
	for i--; at(words, i).is("NOT", "GLOBAL"); {
		i--
	}
	return i
}

var numberType = regexp.MustCompile(`Int|Float|Decimal`)

// wholeText checks text that is looked up among numbers. ClickHouse compares their spellings, so 10.0 would not be 10.
func (c call) wholeText(value string) string {
	const problem = "text that is not a whole number is compared with numbers: cast the text, as in CAST(x AS DECIMAL(38,6))"
	return c.refusing("NOT match("+c.arguments[0]+", '^(0|-?[1-9][0-9]*)$')", problem, value)
}
