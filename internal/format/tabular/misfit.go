package tabular

import (
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// Misfit is a sign that an option was chosen for another file.
type Misfit struct {
	// Option is its name, such as footer_rows, and Cause is a sentence that begins with that.
	Option, Cause string
	// Key, if set, says that the option may well be meant. It is the same in each file that raises the same doubt.
	Key string
}

// IsSetIn tells whether the option has a value in o.
func (m Misfit) IsSetIn(o Options) bool {
	return map[string]bool{
		"delimiter": o.Delimiter != "", "header_row": o.HeaderRow != 0, "header_rows": o.HeaderRows != 0,
		"footer_rows": o.FooterRows != 0, "decimal_mark": o.DecimalMark != "", "date_order": o.DateOrder != "",
	}[m.Option]
}

// Misfit returns the cause of the first misfit that has no key, or else "".
func (t *Table) Misfit() string {
	if i := slices.IndexFunc(t.Misfits, func(m Misfit) bool { return m.Key == "" }); i >= 0 {
		return t.Misfits[i].Cause
	}
	return ""
}

func (r *reading) misfit(name, key, format string, args ...any) {
	if key != "" {
		key = name + " " + key
	}
	r.misfits = append(r.misfits, Misfit{name, option(name) + " " + fmt.Sprintf(format, args...), key})
}

// checkMark compares the given decimal mark with what the file shows, for a column that is read as t.
func (d *decider) checkMark(c column, t warehouse.Type) {
	comma, ambiguity := d.ownMark(c.evidence)
	other := &c.numbers[0]
	if comma {
		other = &c.numbers[1]
	}
	differs, twoWays := ambiguity == nil && other != c.number && other.all(), isNumeric(t) && c.twoNumbers.count > 0
	reads := fmt.Sprintf("is %q, and in column %s %s", d.DecimalMark, c.name, c.twoNumbers.example)
	switch {
	case differs && c.wasNumbers() && !c.number.all():
		d.misfit("decimal_mark", "", "is %q, and in column %s %s, which is no number with that mark",
			d.DecimalMark, c.name, c.number.misses.example)
	case twoWays && c.was.Scale >= 3 && c.number.traits&marked == 0 && c.numbers[0].all() && c.numbers[1].all():
		d.misfit("decimal_mark", "", "%s, which it makes thousands, where the table has fractions", reads)
	case twoWays && differs:
		key := fmt.Sprintf("%s in %s, with decimals %t and delimiter %q", d.DecimalMark, c.name, c.number.traits&marked != 0, d.delimiter)
		d.misfit("decimal_mark", key, "%s, which seems to have the other mark", reads)
	}
}

// checkOrder compares the given order of dates with what the file shows, for a column that is read as t.
func (d *decider) checkOrder(c column, t warehouse.Type) {
	order, ambiguity := d.ownOrder(c.evidence)
	dated := func(t warehouse.Type) bool { return t.Kind == warehouse.Date || t.Kind == warehouse.Timestamp }
	switch own := orderNames[order]; {
	case ambiguity != nil || own == d.DateOrder || !c.dates[order].all():
	case dated(c.was) && !c.date.all():
		d.misfit("date_order", "", "is %s, and in column %s %s, which is %s", d.DateOrder, c.name, c.date.misses.example, own)
	case dated(t) && c.twoDates.count > 0:
		d.misfit("date_order", d.DateOrder+" in "+c.name, "is %s, and in column %s %s, in a file that seems to be %s",
			d.DateOrder, c.name, c.twoDates.example, own)
	}
}

// checkHeading looks for signs that the options for the heading were made for another layout.
func (g *grid) checkHeading() {
	h := &g.heading
	if len(g.previous) == 0 || g.countKnown(h.names) == len(h.names) {
		return
	}
	knows := func(row record) bool { return g.countKnown(g.join([]record{row})) > 0 }
	last, none := h.rows[len(h.rows)-1], g.countKnown(h.names) == 0
	// If the table's columns came from a narrower row above, the option mends an earlier reading.
	mends := slices.ContainsFunc(h.above, func(row record) bool { return filled(row) < filled(last) && knows(row) })
	switch {
	case g.HeaderRows > 1 && (likenessOf(last, h.body, h.kinds).alike != "" || none && !slices.ContainsFunc(h.rows, knows)):
		g.misfit("header_rows", "", "takes line %d into the heading, which changes the columns", last.line)
	case none && g.Delimiter != "" && g.strict && len(h.names) == 1:
		g.misfit("delimiter", "", "finds none of the table's columns")
	case none && g.HeaderRow > 1 && !mends && !slices.ContainsFunc(h.rows, knows):
		g.misfit("header_row", "", "picks line %d, which has none of the table's columns", h.rows[0].line)
	}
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
