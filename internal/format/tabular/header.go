package tabular

import (
	"slices"

	"github.com/vintage-data/vintage/internal/naming"
)

// findHeader returns the header's line, given the first records that are not blank. It passes over
// rows only on good evidence: a header that is too short must fail, and not be taken for a title.
func (r *reading) findHeader(rows []record) int {
	if r.HeaderRow != 0 || len(rows) == 0 {
		return r.HeaderRow
	}
	widest := 0
	for i, row := range rows[:min(len(rows), 30)] {
		width := filled(row)
		if i > 0 && width > widest && isPreamble(rows[:i], widest, rows[i:]) && canBeHeader(row, rows[i+1:]) {
			return row.line
		}
		widest = max(widest, width)
	}
	return rows[0].line
}

// isPreamble tells whether the rows above, the widest of which fills so many cells, are a title or
// notes on the table that follows.
func isPreamble(above []record, widest int, table []record) bool {
	header, last, below := table[0], above[len(above)-1], table[1:]
	apart, width := header.line > last.line+1 && len(above) <= 20, filled(header)
	if width < 2 || widest > width/2 && !apart {
		return false
	}
	if len(above) > 1 && len(above[0].cells) == len(header.cells) && widest > 2 && filled(above[0]) == widest {
		return false // They are a sparse table of their own.
	}
	typed := slices.ContainsFunc(below, func(row record) bool { return slices.ContainsFunc(row.cells, isValue) })
	// One plain word is more likely the header of a single column.
	title := above[0].cells[indent(above[0])].trimmed()
	prose := title != naming.Name(title)
	if apart {
		return (prose || typed) && (widest == 1 || len(below) > 0 && widest <= max(2, width/2))
	}
	return prose && indent(above[0]) <= indent(header) && len(below) > 0 && (typed || width >= 3 && widest == 1)
}

// canBeHeader tells whether a row has no values, or only such as head columns: dates above amounts, say.
func canBeHeader(row record, below []record) bool {
	if marksNote(row.text(indent(row))) && len(below) == 0 {
		return false
	}
	if !slices.ContainsFunc(row.cells, isValue) {
		return true
	}
	l := likenessOf(row, below, kindsOf(below))
	return l.alike == "" && l.unlike > 0
}

// valueInHeader returns a cell that makes the header look like one more row of data, if it does.
func valueInHeader(header record, below []record) string {
	if !slices.ContainsFunc(header.cells, func(c cell) bool { return kindOf(c.trimmed()).isValue() }) {
		return ""
	}
	l := likenessOf(header, below, kindsOf(below))
	emptyCorner := len(below) > 0 && !slices.ContainsFunc(below, func(row record) bool { return indent(row) >= indent(header) })
	if l.words > 0 || emptyCorner {
		return ""
	}
	return l.alike
}
