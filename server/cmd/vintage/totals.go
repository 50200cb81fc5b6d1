package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/vintage-data/vintage/catalog"
)

func orNone(total *string) string { return *cmp.Or(total, new("none")) }

// remarks is all that is said of a total beside its two values.
func remarks(total catalog.Total) string {
	all := []string{total.Difference(), total.Note, total.Error}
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
