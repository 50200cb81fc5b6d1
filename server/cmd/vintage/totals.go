package main

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/warehouse"
)

// floatDigits is how many digits of a float can be trusted.
const floatDigits = 15

func orNone(total *string) string { return *cmp.Or(total, new("none")) }

// difference is by how much a total has moved, with its sign. It is empty unless both sides are numbers that differ.
func difference(total catalog.Total) string {
	before, errBefore := decimal.NewFromString(orNone(total.Before))
	after, errAfter := decimal.NewFromString(orNone(total.After))
	if errBefore != nil || errAfter != nil || before.Equal(after) {
		return ""
	}
	text := after.Sub(before).StringFixed(max(0, -before.Exponent(), -after.Exponent()))
	if total.Approximate {
		larger := decimal.Max(before.Abs(), after.Abs()).InexactFloat64()
		moved := after.Sub(before).Round(floatDigits - 1 - int32(math.Floor(math.Log10(larger))))
		if moved.IsZero() {
			return "only in its last digits"
		}
		text = warehouse.FloatValue(moved.InexactFloat64()).String()
	}
	if after.GreaterThan(before) {
		return "+" + text
	}
	return text
}

// remarks is all that is said of a total beside its two values.
func remarks(total catalog.Total) string {
	all := []string{difference(total), total.Note, total.Error}
	return strings.Join(slices.DeleteFunc(all, func(text string) bool { return text == "" }), "; ")
}

func (c console) printTotals(totals []catalog.Total) {
	width := 0
	for _, total := range totals {
		width = max(width, runewidth.StringWidth(total.Name))
	}
	for _, total := range totals {
		text := orNone(total.After) + ", as before"
		if total.Moved() {
			text = orNone(total.Before) + " -> " + orNone(total.After)
		}
		if said := remarks(total); said != "" {
			text += "  (" + said + ")"
		}
		c.printf("  total %s  %s", runewidth.FillRight(total.Name, width), text)
	}
}
