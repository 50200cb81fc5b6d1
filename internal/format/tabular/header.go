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
		if i > 0 && width > widest && !slices.ContainsFunc(row.cells, isValue) && isPreamble(rows[:i], widest, rows[i:]) {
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

// indent is the number of empty cells that a row begins with.
func indent(row record) int {
	return slices.IndexFunc(row.cells, func(c cell) bool { return c.trimmed() != "" })
}

func filled(row record) (count int) {
	for _, c := range row.cells {
		if c.trimmed() != "" {
			count++
		}
	}
	return count
}

// isValue tells whether a cell looks like data and not like a heading, which a year may be.
func isValue(c cell) bool {
	text := c.trimmed()
	if len(text) == 4 && "1900" <= text && text <= "2100" {
		return false
	}
	_, point := scanNumber(text, '.')
	_, comma := scanNumber(text, ',')
	_, date := scanDateTime(text)
	return point || comma || date
}
