package tabular

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
)

// grid is a table laid out in rows under a header: delimited text, or a sheet.
type grid struct {
	*reading
	open func() (scanner, error)
	// strict is set where every row must be as wide as the header.
	strict    bool
	delimiter byte
	merged    []merge
	// asWritten says that the first row is known to be the header, and every other to be data.
	asWritten bool

	heading heading
	extras  extras
}

// errRagged is the cause when a row is not as wide as the header.
var errRagged = errors.New("ragged row")

func (g *grid) table() (*Table, error) {
	if err := g.readHeading(); err != nil {
		return nil, err
	}
	s, pass, err := g.surveyData()
	if err != nil {
		return nil, err
	}
	g.reportHeading()
	pass.reportBlanks()
	g.guesses = append(g.guesses, g.extras.reports...)
	h := &g.heading
	t, err := s.table(append(h.names, make([]string, max(0, len(s.columns)-len(h.names)))...))
	if err != nil {
		return nil, err
	}
	g.checkHeading()
	if len(s.spellings) == len(s.columns) && (pass.blank.count == 0 || !g.keepsBlank()) {
		t.csv = pass.data.asCSV(s.spellings, t.Count)
	}
	return t, nil
}

// surveyData surveys the rows of data. It first takes every row for data, so that a plain file is read
// once. Only if that shows a sign of totals or notes does it look for them, and then begin again.
func (g *grid) surveyData() (s *survey, pass *gridScanner, err error) {
	if g.FooterRows <= 0 {
		s, pass, err = g.survey()
		failed := err != nil && (g.FooterRows == NoFooter || !errors.Is(err, errRagged))
		if g.asWritten || failed || err == nil && !g.mayHaveExtras(pass) {
			return s, pass, err
		}
	}
	if err := g.findExtras(); err != nil {
		return nil, nil, err
	}
	if g.FooterRows == NoFooter {
		g.extras = extras{} // The search was only for misfits.
	}
	if s != nil && !g.extras.any() {
		return s, pass, err
	}
	return g.survey()
}

func (g *grid) survey() (*survey, *gridScanner, error) {
	pass, err := g.scan()
	if err != nil {
		return nil, nil, err
	}
	pass.signs = &extraSigns{grid: g}
	s := &survey{reading: g.reading, delimiter: g.delimiter, quotesAll: g.heading.quoted, headed: g.headingMeanings()}
	s.ownRow = g.ownRow()
	s.open = func() (scanner, error) { return g.scan() }
	return s, pass, s.read(pass, pass.signs.watch)
}

// ownRow returns the row of units or the repeat of the header that is left out, if it could be a row of the table
// in its own download: the header is the table's names, and each word is in a column that the table has as text.
func (g *grid) ownRow() record {
	h := &g.heading
	row := h.units
	if row.line == 0 {
		row = record{g.extras.repeat, h.rows[0].cells}
	}
	if row.line == 0 || g.delimiter != ',' || !slices.Equal(h.names, g.previous.Names()) {
		return record{}
	}
	for i, c := range g.previous {
		if row.text(i) != "" && c.Type != stringType {
			return record{}
		}
	}
	return row
}

// gridScanner yields the rows of data.
type gridScanner struct {
	*grid
	in scanner
	// totals are the lines still to come that are left out.
	totals []int
	blank  examples

	// formulas says that some row is a sum by formula.
	formulas bool
	// signs is what a survey has seen of rows that may not be data.
	signs *extraSigns
	// data is where the rows lie, if they are delimited text.
	data stretch
}

func (g *grid) scan() (*gridScanner, error) {
	in, err := g.open()
	s := &gridScanner{grid: g, in: in, totals: g.extras.totals}
	s.data.in, _ = in.(*csvScanner)
	return s, err
}

func (s *gridScanner) next() (record, error) {
	row, err := s.kept()
	for err == nil && len(s.totals) > 0 && row.line == s.totals[0] {
		s.totals = s.totals[1:]
		row, err = s.kept()
	}
	switch {
	case err != nil:
	case s.isRagged(row):
		err = s.errRagged(row)
	case !s.isBlank(row):
		s.formulas = s.formulas || hasFormula(s.in, row.line)
		s.data.addLatest()
	}
	return row, err
}

func (g *grid) isRagged(row record) bool {
	return g.strict && len(row.cells) != len(g.heading.names) && !g.isBlank(row)
}

func (g *grid) errRagged(row record) error {
	width := len(g.heading.names)
	advice := "quote a field that holds the delimiter, and give every row all of its fields"
	if row.line <= g.heading.last+5 {
		advice += "; if the header is on another line, set " + option("header_row")
	}
	if len(row.cells) < width {
		advice += "; to leave out notes at the end, set " + option("footer_rows")
	}
	err := lineFault(row.line, "has %s, and the header has %d: %s", plural(len(row.cells), "field"), width, advice)
	return fault.Because(err, errRagged)
}

// kept returns the next row between the heading and the footer, skipping blank ones unless they are to be kept.
func (s *gridScanner) kept() (record, error) {
	for {
		row, err := s.in.next()
		switch {
		case err != nil:
			return row, err
		case s.extras.footer > 0 && row.line >= s.extras.footer:
			return row, io.EOF
		case row.line <= s.heading.last || row.line < s.heading.rows[0].line:
			continue
		case !s.isBlank(row):
			return row, nil
		}
		s.blank.add(row.line, "")
		if s.ctx.Err() != nil {
			return row, context.Cause(s.ctx)
		}
		if s.keepsBlank() {
			row.cells = row.cells[:min(len(row.cells), len(s.heading.names))]
			return row, nil
		}
	}
}

// keepsBlank is by default true of text with one column, where a blank line is how NULL is written.
func (g *grid) keepsBlank() bool {
	return g.BlankRows == "keep" || g.BlankRows == "" && g.strict && len(g.heading.names) == 1
}

func (g *grid) isBlank(row record) bool {
	for _, c := range row.cells {
		if c.form == quoted && !g.heading.quoted || c.trimmed() != "" {
			return false
		}
	}
	return true
}

func (s *gridScanner) reportBlanks() {
	blank := plural(s.blank.count, "blank row")
	switch {
	case s.BlankRows != "" || s.blank.count == 0:
	case s.keepsBlank():
		s.guesses.add("read %s as NULL, from line %d; to leave them out, set %s to skip", blank, s.blank.line, option("blank_rows"))
	default:
		s.guesses.add("left out %s, from line %d; to read them as NULLs, set %s to keep", blank, s.blank.line, option("blank_rows"))
	}
}
