package tabular

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// NoFooter is the FooterRows of a file in which every row below the header is data.
const NoFooter = -1

// extras are the rows below the heading that are not data.
type extras struct {
	// footer is the line from which everything is left out, if it is not zero.
	footer int
	// totals are the lines, of totals and the like, that are left out above that, in order.
	totals []int
	// repeat is the first of those that repeats the header, if it is not zero.
	repeat  int
	reports []string
}

func (e *extras) any() bool { return e.footer > 0 || len(e.totals) > 0 }

func (e *extras) report(format string, args ...any) {
	e.reports = append(e.reports, fmt.Sprintf(format, args...))
}

// placedRow is a row with what the rows around it show.
type placedRow struct {
	record
	// number counts the rows as footer_rows does, from 1.
	number int
	// after is the line of the last row before it that is not blank, and apart says that there are blank ones between.
	after int
	apart bool
	// formula says that the sheet computes it as a sum of the rows above.
	formula bool
}

// formulaScanner is a scanner that knows whether its current row is a sum by formula.
type formulaScanner interface {
	sumsAbove(line int) bool
}

func hasFormula(in scanner, line int) bool {
	sheet, ok := in.(formulaScanner)
	return ok && sheet.sumsAbove(line)
}

// mayHaveExtras tells whether a table is worth a pass to look for totals and notes.
func (g *grid) mayHaveExtras(pass *gridScanner) bool {
	signs := pass.signs
	if signs.rows <= sampleRows || signs.suspect || pass.formulas {
		return signs.rows > 0
	}
	last, kinds := signs.latest[0], g.heading.kinds
	var start, one span
	var unnamed unnamedSearch
	for _, row := range g.heading.body {
		one.set(row, kinds)
		start.merge(one)
		unnamed.add(row, one)
	}
	one.set(signs.latest[1], kinds)
	start.merge(one)
	kind, _ := g.labelIn(last)
	return kind != noLabel || g.couldBeNote(last, kinds) || start.reachedBy(last) || unnamed.mayGoOn()
}

// extraSigns is what the rows have shown of totals and notes, while each was taken for data.
type extraSigns struct {
	*grid
	// latest has the last row that was not blank, and the one before it.
	latest [2]record
	rows   int
	// suspect says that some row may not be data.
	suspect bool
	// lastKind is the last row's label, and lastLabel the column that has it.
	lastKind  labelKind
	lastLabel int
}

func (s *extraSigns) watch(row record) {
	if !s.isBlank(row) {
		s.latest[0], s.latest[1] = record{row.line, append(s.latest[1].cells[:0], row.cells...)}, s.latest[0]
		s.rows, s.suspect = s.rows+1, s.suspect || s.isSuspect(row)
	}
}

// isSuspect is the quick look that every row gets, for a sign that it is a total or repeats the header.
func (s *extraSigns) isSuspect(row record) bool {
	kind, column := s.labelIn(row)
	labelled := kind >= sureLabel || kind > summaryLabel && !hasDetail(row, s.latest[1], column) ||
		s.lastKind >= partLabel && !hasDetail(s.latest[1], row, s.lastLabel)
	s.lastKind, s.lastLabel = kind, column
	return labelled || s.isHeading(row)
}

// hasDetail tells whether a row has a word or a date of its own beside its label, which a subtotal lacks.
// The other row is next to it, and would be one of those that it adds up.
func hasDetail(row, other record, label int) bool {
	for i := range row.cells {
		text, kind := row.text(i), kindOf(row.text(i))
		if i != label && (kind == dateCell || kind == wordCell && !isDigit(text[0])) &&
			other.text(i) != "" && text != other.text(i) && labelOf(text) < partLabel {
			return true
		}
	}
	return false
}

// maxNoteRows is how far from the end notes are looked for.
const maxNoteRows = 2 * maxFooterRows

// footerSearch is the pass that finds the extras.
type footerSearch struct {
	*grid
	kinds  columnKinds
	totals totalSearch
	// tail has the last rows, which are judged when the end is known.
	tail  []placedRow
	rows  int
	ended bool

	// repeats are the lines that repeat the header, and rules those that are only dashes.
	repeats, rules []int

	// These describe the rows that have been taken for data: whether one has a single cell, or begins as
	// a note may, or with a sentence, and the length of the longest text that one begins with.
	lone, marked, wordy bool
	longest             int
}

// findExtras reads the table through to find its totals and notes. It refuses rows that could be either those or data.
func (g *grid) findExtras() error {
	in, err := g.scan()
	if err != nil {
		return err
	}
	f := &footerSearch{grid: g, kinds: g.heading.kinds, totals: totalSearch{grid: g}}
	for after, blanks := g.heading.last, 0; ; {
		row, err := in.kept()
		if errors.Is(err, io.EOF) {
			return f.finish()
		}
		if err != nil {
			return err
		}
		f.rows++
		f.tail = append(f.tail, placedRow{row.clone(), f.rows, after, in.blank.count > blanks, hasFormula(in.in, row.line)})
		if !g.isBlank(row) {
			after, blanks = row.line, in.blank.count
		}
		if len(f.tail) > maxNoteRows {
			if g.isRagged(f.tail[0].record) {
				return g.errRagged(f.tail[0].record)
			}
			f.take(1)
		}
		if g.ctx.Err() != nil {
			return context.Cause(g.ctx)
		}
	}
}

// take settles that the first rows of the tail are not notes, and not the totals that close the table.
func (f *footerSearch) take(count int) {
	for _, row := range f.tail[:count] {
		switch {
		case f.isBlank(row.record):
		case f.isHeading(row.record):
			f.repeats = append(f.repeats, row.line)
		case !slices.ContainsFunc(row.cells, func(c cell) bool { return c.text != "" && (len(c.text) < 3 || !isDashes(c.trimmed())) }):
			f.rules = append(f.rules, row.line)
		default:
			f.describe(row.record)
			f.totals.add(row, false)
		}
	}
	f.tail = f.tail[count:]
}

// isHeading tells whether a row repeats the header, as on each page of a report or in files joined end to end.
func (g *grid) isHeading(row record) bool {
	header := g.heading.rows[len(g.heading.rows)-1].cells
	same := func(a, b cell) bool { return strings.TrimPrefix(a.text, "\uFEFF") == b.text }
	return g.HeaderRow != NoHeader && slices.EqualFunc(row.cells, header, same) && len(header) > 1 &&
		slices.ContainsFunc(g.heading.kinds, cellKind.isValue) && likenessOf(row, g.heading.body, g.heading.kinds).alike == ""
}

func (f *footerSearch) describe(row record) {
	lead := row.text(indent(row))
	f.lone, f.longest = f.lone || filled(row) == 1, max(f.longest, len(lead))
	// Words are slow to look up, so they are judged by the rows at either end.
	if row.line < f.heading.last+10*sampleRows || f.ended {
		f.marked, f.wordy = f.marked || marksNote(lead), f.wordy || isSentence(lead)
	}
}

func (f *footerSearch) finish() error {
	f.ended = true
	var given []placedRow
	if cut := max(0, len(f.tail)-f.FooterRows); cut < len(f.tail) {
		f.tail, given = f.tail[:cut], f.tail[cut:]
		f.extras.footer = given[0].line
		if !f.keepsBlank() {
			f.extras.footer = given[0].after + 1
		}
	}
	f.tail = slices.DeleteFunc(f.tail, func(row placedRow) bool { return f.isBlank(row.record) })
	if err := f.cutNotes(); err != nil {
		return err
	}
	closing := len(f.tail)
	for closing > 0 && f.totals.couldClose(f.tail[closing-1]) {
		closing--
	}
	// The last row closes the table whatever its label, unless it repeats the header.
	if closing > 0 && closing == len(f.tail) && !f.isHeading(f.tail[closing-1].record) {
		closing--
	}
	f.take(closing)
	for _, row := range f.tail {
		f.totals.add(row, true)
	}
	f.totals.chooseLayout()
	f.checkGiven(given)
	if err := f.totals.settle(f.rows); err != nil {
		return err
	}
	if len(f.extras.totals) > 0 {
		f.extras.totals = append(f.extras.totals, f.rules...)
	}
	if len(f.repeats) > 0 {
		f.extras.repeat = f.repeats[0]
		f.extras.report("left out %s of the header, from line %d; to keep every row, set %s to -1",
			plural(len(f.repeats), "repeat"), f.repeats[0], option("footer_rows"))
	}
	f.extras.totals = slices.Sorted(slices.Values(append(f.extras.totals, f.repeats...)))
	// Blank rows before the closing totals go with them.
	for _, row := range slices.Backward(f.tail) {
		if !slices.Contains(f.extras.totals, row.line) {
			break
		}
		f.extras.footer = row.after + 1
	}
	return nil
}

// checkGiven looks at the rows that footer_rows leaves out, since it may have been set for another file.
func (f *footerSearch) checkGiven(given []placedRow) {
	for _, row := range given {
		kind, column := f.labelIn(row.record)
		switch {
		case f.isBlank(row.record):
		case kind > summaryLabel || row.formula || f.totals.judge(candidate{fit: f.totals.all.compare(row.record, -1)}, row) != isData:
			f.totals.footerHasTotal = true
			if len(f.totals.found) == 0 && f.totals.all.compare(row.record, column).halves > 0 {
				f.extras.report("kept the rows above line %d, though they add up to twice its total, so they may hold subtotals", row.line)
			}
		case kind != noLabel || marksNote(row.text(indent(row.record))) || f.couldBeNote(row.record, f.kinds) || f.isRagged(row.record):
		default:
			f.misfit("footer_rows", "", "leaves out line %d, which looks like data", row.line)
		}
	}
}
