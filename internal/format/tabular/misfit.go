package tabular

import (
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// headingMisfit looks for signs that the options for the heading were made for another layout.
func (g *grid) headingMisfit() string {
	h := &g.heading
	if len(g.previous) == 0 || g.countKnown(h.names) == len(h.names) {
		return ""
	}
	knows := func(row record) bool { return g.countKnown(g.join([]record{row})) > 0 }
	last, none := h.rows[len(h.rows)-1], g.countKnown(h.names) == 0
	// If the table's columns came from a narrower row above, the option mends an earlier reading.
	mends := slices.ContainsFunc(h.above, func(row record) bool { return filled(row) < filled(last) && knows(row) })
	switch {
	case g.HeaderRows > 1 && (likenessOf(last, h.body, h.kinds).alike != "" || none && !slices.ContainsFunc(h.rows, knows)):
		return fmt.Sprintf("%s takes line %d into the heading, which changes the columns", option("header_rows"), last.line)
	case none && g.Delimiter != "" && g.strict && len(h.names) == 1:
		return option("delimiter") + " finds none of the table's columns"
	case none && g.HeaderRow > 1 && !mends && !slices.ContainsFunc(h.rows, knows):
		return fmt.Sprintf("%s picks line %d, which has none of the table's columns", option("header_row"), h.rows[0].line)
	}
	return ""
}

// countKnown counts the headings that are columns of the table so far.
func (g *grid) countKnown(headings []string) (count int) {
	if len(g.previous) == 0 {
		return 0
	}
	columns := make(warehouse.Schema, len(headings))
	for i, text := range headings {
		columns[i].Name = text
	}
	for _, c := range columns.NormalizeAfter(g.known) {
		if g.previous.Index(c.Name) >= 0 {
			count++
		}
	}
	return count
}
