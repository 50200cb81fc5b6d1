package tabular

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

// heading is the rows that name a table's columns, and what stands around them.
type heading struct {
	// rows are joined into names. Without a header, they are the first row, which gives the width.
	rows  []record
	names []string
	// above are the last of the rows that were left out above it.
	above      []record
	countAbove int
	// units is the row of units, if one was left out. Otherwise its line is zero.
	units record
	// groups is the row that names groups of the columns, if one was left out.
	groups record
	// last is the last line that is not data.
	last int
	// body is a sample of the rows below.
	body  []record
	kinds columnKinds
	// quoted says that every name is, as by a program that writes NULL as "".
	quoted bool
}

// maxFoundRows is the most rows that a heading is found to have without being told.
const maxFoundRows = 5

// readHeading finds the heading in a sample of the table's start.
func (g *grid) readHeading() error {
	rows, err := g.sample()
	h := &g.heading
	switch {
	case len(rows) > 0 && slices.ContainsFunc(rows[0].cells, func(c cell) bool { return strings.ContainsRune(c.text, 0) }):
		return errNotText(rows[0].line)
	case err != nil:
		return err
	case len(rows) == 0 && g.HeaderRow > 1:
		return fault.Invalid("", "the file ends before line %d: change %s", g.HeaderRow, option("header_row"))
	case len(rows) == 0:
		return errEmpty()
	case g.HeaderRow == NoHeader:
		h.rows, h.body, h.names = rows[:1], rows, make([]string, len(rows[0].cells))
	default:
		if err := g.placeHeading(rows); err != nil {
			return err
		}
	}
	h.kinds = kindsOf(h.body)
	h.quoted = !slices.ContainsFunc(h.rows[0].cells, func(c cell) bool { return c.form != quoted })
	return nil
}

// sample returns the first rows from the line that header_row gives.
func (g *grid) sample() ([]record, error) {
	in, err := g.open()
	if err != nil {
		return nil, err
	}
	for h := &g.heading; ; {
		row, err := in.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, err
		case filled(row) == 0:
		case row.line < g.HeaderRow:
			h.above = append(h.above[max(0, len(h.above)-maxHeaderRows):], row.clone())
		default:
			first := []record{row.clone()}
			rest, err := firstRecords(in)
			return append(first, rest...), err
		}
	}
}

func (g *grid) placeHeading(rows []record) (err error) {
	h := &g.heading
	first, end := 0, 1
	if !g.asWritten || g.HeaderRows > 0 {
		first = len(rows) - len(from(rows, g.findHeader(rows)))
		if g.HeaderRows > 0 {
			first, end = g.givenRows(rows, first)
		} else if first, end, err = g.foundRows(rows, first); err != nil {
			return err
		}
	}
	h.rows, h.last = rows[first:end], max(rows[end-1].line, h.units.line)
	h.body, h.names, h.countAbove = from(rows, h.last+1), g.join(h.rows), first
	h.above = append(h.above, rows[:first]...)
	if g.HeaderRow == 0 && g.groupsAbove(rows, first) {
		h.groups = rows[first-1]
	}
	if g.HeaderRow != 0 || g.HeaderRows != 0 || len(h.rows) > 1 {
		return nil
	}
	if value := valueInHeader(h.rows[0], h.body); value != "" {
		return lineFault(h.last, "could be the header or a row of data, as %s is like the values below it: "+
			"set %s to %d if it is the header, or to -1 if there is none", fault.Quote(value), option("header_row"), h.last)
	}
	return nil
}

// gap is the number of blank rows between two rows.
func (g *grid) gap(upper, lower record) int {
	lines := lower.line - upper.line - 1
	for _, c := range upper.cells {
		if g.strict {
			lines -= lineEnds(c.text)
		}
	}
	return lines
}

// groupsAbove tells whether the row above rows[i] names groups of its columns, and is not a title.
func (g *grid) groupsAbove(rows []record, i int) bool {
	if i == 0 || g.gap(rows[i-1], rows[i]) > 0 {
		return false
	}
	upper := rows[i-1]
	lead := upper.text(indent(upper))
	return (filled(upper) > 1 || indent(upper) > indent(rows[i])) && !strings.HasSuffix(lead, ":") && !marksNote(lead)
}

// givenRows places a heading of header_rows rows, of which rows[at] is one. A blank row counts.
func (g *grid) givenRows(rows []record, at int) (first, end int) {
	endFrom := func(first int) int {
		end := first + 1
		for left := g.HeaderRows - 1; end < len(rows) && left > g.gap(rows[end-1], rows[end]); end++ {
			left -= 1 + g.gap(rows[end-1], rows[end])
		}
		return end
	}
	for first = at; first > 0 && endFrom(first-1) > at; first-- {
		end = endFrom(first)
		if !g.groupsAbove(rows, first) && !slices.ContainsFunc(rows[end-1].cells, isValue) {
			break
		}
	}
	return first, endFrom(first)
}

// foundRows finds the rows of the heading of which rows[at] is one. Names of groups are joined to the
// names below them only where those are missing or repeated, so a table is the same with or without them.
func (g *grid) foundRows(rows []record, at int) (first, end int, _ error) {
	first, end = at, at+1
	role := namesRole
	for ; role == namesRole && end < len(rows) && end-at < maxFoundRows; end++ {
		role = g.roleOf(rows[end-1], rows[end], rows[end+1:])
		if role == unclearRole {
			return 0, 0, lineFault(rows[end].line, "could be more of the heading, such as names or units, or a row of data: "+
				"set %s to %d to join it to the heading, or to %d to read it as data", option("header_rows"), end-at+1, end-at)
		}
		if role == unitsRole && distinctNames(g.join(rows[at:end]), rows[end:]) || role == emptyRole {
			g.heading.units = rows[end]
		}
		if role == dataRole || g.heading.units.line > 0 {
			break
		}
	}
	if g.HeaderRow != 0 {
		return first, end, nil
	}
	settled := func(first int) bool {
		names := g.join(rows[first:end])
		return distinctNames(names, rows[end:]) || g.countKnown(names) == len(names)
	}
	for end-first > 1 && (role != unitsRole || g.heading.units.line > 0) && onlyGroups(rows[first], rows[first+1]) && settled(first+1) {
		first++
	}
	for end-first < maxFoundRows && g.groupsAbove(rows, first) && !settled(first) {
		first--
	}
	return first, end, nil
}

// onlyGroups tells whether a row has fewer names than the next, and none that is merged down into it.
func onlyGroups(upper, lower record) bool {
	for i := range upper.cells {
		if text := upper.text(i); text != "" && text == lower.text(i) {
			return false
		}
	}
	return filled(upper) < filled(lower)
}

// distinctNames tells whether each column that has values has a name of its own.
func distinctNames(names []string, below []record) bool {
	seen := map[string]bool{}
	for i, name := range names {
		if seen[name] || name == "" && slices.ContainsFunc(below, func(row record) bool { return row.text(i) != "" }) {
			return false
		}
		seen[name] = name != ""
	}
	return true
}

// join gives each column the text of its cells, from the top down. A group's name also belongs to the
// columns that it is merged over. Where the file has no merges, those are the empty cells to its right.
func (g *grid) join(rows []record) []string {
	width := 0
	for _, row := range rows {
		width = max(width, len(row.cells))
	}
	names, latest, starts := make([]string, width), make([]string, width), make([]bool, width)
	for level, row := range rows {
		merged, group := g.mergedAcross(row.line), ""
		for i := range width {
			named := slices.ContainsFunc(rows[level+1:], func(lower record) bool { return lower.text(i) != "" })
			within := merged == nil || slices.ContainsFunc(merged, func(m merge) bool { return m.left < i && i <= m.right })
			if text := row.text(i); text != "" || starts[i] || !named || !within {
				group, starts[i] = text, starts[i] || text != ""
			}
			if group != "" && group != latest[i] && (names[i] == "" || strings.Trim(group, "-–—") != "") {
				names[i], latest[i] = strings.TrimSpace(names[i]+" "+group), group
			}
		}
	}
	return names
}

// mergedAcross returns the ranges that begin on a line and span columns.
func (g *grid) mergedAcross(line int) (across []merge) {
	for _, m := range g.merged {
		if m.top == line && m.right > m.left {
			across = append(across, m)
		}
	}
	return across
}

func (g *grid) reportHeading() {
	h := &g.heading
	lines := fmt.Sprintf("line %d", h.rows[0].line)
	if len(h.rows) > 1 {
		lines = fmt.Sprintf("lines %d to %d", h.rows[0].line, h.rows[len(h.rows)-1].line)
	}
	switch {
	case h.countAbove > 0:
		g.guesses.add("took %s for the header, and left out %s above it", lines, plural(h.countAbove, "row"))
	case len(h.rows) > 1 && g.HeaderRows == 0:
		g.guesses.add("took %s for the header", lines)
	}
	if h.units.line > 0 {
		units := strings.Join(slices.DeleteFunc(g.join([]record{h.units}), func(unit string) bool { return unit == "" }), ", ")
		g.guesses.add("left out line %d, a row of units (%s); set %s to %d to join it to the names, or to %d to read it as data",
			h.units.line, fault.Quote(units), option("header_rows"), len(h.rows)+1, len(h.rows))
	}
}
