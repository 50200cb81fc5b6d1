package exact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// toCommonType returns what converts a value of any of the types to one that holds them all. It is nil if ClickHouse
// can look one up among the others as they are, or has no type for them all.
func toCommonType(types []dataType) func(sql string) string {
	types = slices.DeleteFunc(slices.Clone(types), func(t dataType) bool { return t.family == null })
	has := func(f family) bool { return slices.ContainsFunc(types, func(t dataType) bool { return t.family == f }) }
	numbers, times, unlike, scale := true, true, false, 0
	for _, t := range types {
		numbers, times = numbers && (t.isExact() || t.family == float), times && t.isTime()
		unlike = unlike || t.family != types[0].family || t.scale != types[0].scale || t.bits != types[0].bits ||
			t.since1970() != types[0].since1970()
		scale = max(scale, t.scale)
	}
	switch {
	case !unlike:
		return nil
	case numbers && has(float):
		return toFloat
	case numbers && has(decimal):
		return func(sql string) string { return toDecimal256(sql, scale) }
	case times && has(timestamp):
		return func(sql string) string { return fmt.Sprintf("toDateTime64(%s, %d)", sql, max(scale, 6)) }
	case times:
		return func(sql string) string { return "toDate32(" + sql + ")" }
	}
	return nil
}

// mayBeUnlike tells whether what follows IN can have a type that the left side would be cut to, or that would be cut to the left's.
func (n *node) mayBeUnlike() bool {
	return n.isSubquery() || slices.ContainsFunc(n.items(), func(item *node) bool { return item.kind == function || item.isFraction() })
}

func (n *node) isFraction() bool { return n.isNumber() && strings.ContainsAny(n.String(), ".e") }

// inList gives both sides of IN one type, since ClickHouse cuts each constant of the list to the left side's.
func inList(c call) string {
	types := c.types[1].fields()
	if c.types[1].family == array {
		types = []dataType{*c.types[1].element}
	}
	convert := toCommonType(append(types, c.types[0]))
	if convert == nil {
		return c.String()
	}
	items := c.arguments[1:]
	if c.source.parts[1].kind == brackets {
		items = splitList(items[0])
	}
	var converted []string
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return c.as(c.name, convert(c.arguments[0]), "("+strings.Join(converted, ", ")+")")
}

// inSubquery gives both sides of IN one type, column by column, since ClickHouse cuts the left side to the subquery's.
func inSubquery(c call) string {
	left, row, packed := c.types[0].fields(), c.arguments[0], "tuple(*)"
	columns := c.set
	if len(left) == 1 {
		row = "tuple(" + row + ")"
	} else if len(columns) == 1 { // The subquery has its rows in one column.
		columns, packed = make([][]dataType, len(left)), "*"
		for _, t := range c.set[0] {
			for i, field := range t.fields()[:min(len(left), len(t.fields()))] {
				columns[i] = append(columns[i], field)
			}
		}
	}
	if len(columns) != len(left) {
		return c.String() // ClickHouse refuses it.
	}
	var sought, among []string
	converted := false
	for i, t := range left {
		types := append([]dataType{t}, columns[i]...)
		if len(left) > 1 && mixesText(types) {
			c.constant = true
			return c.refusing("1", textInSet, "0")
		}
		a, b := fmt.Sprintf("tupleElement(%s, %d)", row, i+1), fmt.Sprintf("tupleElement(%s, %d)", packed, i+1)
		if convert := toCommonType(types); convert != nil {
			a, b, converted = convert(a), convert(b), true
		}
		sought, among = append(sought, a), append(among, b)
	}
	if !converted {
		return c.String()
	}
	return c.as(c.name, "("+strings.Join(sought, ", ")+")", "(SELECT "+strings.Join(among, ", ")+" FROM "+c.arguments[1]+")")
}

func mixesText(types []dataType) bool {
	return slices.ContainsFunc(types, func(t dataType) bool { return t.family == text }) &&
		slices.ContainsFunc(types, func(t dataType) bool { return t.isExact() || t.family == float || t.isTime() })
}

// splitList returns the items of a list in brackets.
func splitList(list string) (items []string) {
	tokens, _ := sqltext.ClickHouse().Split(list) // ClickHouse or a rule has written it.
	depth, start, end := 0, 1, 0
	for _, t := range tokens {
		if depth == 1 && (t.Text == "," || t.Text == ")" || t.Text == "]") {
			items, start = append(items, strings.TrimSpace(list[start:end])), end+1
		}
		switch end += len(t.Text); t.Text {
		case "(", "[":
			depth++
		case ")", "]":
			depth--
		}
	}
	return items
}
