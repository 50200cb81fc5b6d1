package tabular

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// grid is a table laid out in rows under a header: delimited text, or a sheet.
type grid struct {
	*reading
	open       func() (scanner, error)
	headerLine int
	// strict is set where every row must be as wide as the header.
	strict    bool
	delimiter byte
}

// gridScanner yields the rows of data.
type gridScanner struct {
	*grid
	in     scanner
	header record
	// held are rows read ahead, which may turn out to be the footer.
	held []record
	// quotesAll says that the header is quoted, as by a program that writes NULL as "".
	quotesAll bool

	above, blank examples
	last         example
}

var totalLabel = regexp.MustCompile(`^(?i)((grand )?totals?|sum|summe|gesamt)\b`)

func (g *grid) table() (*Table, error) {
	first, err := g.scan()
	if err != nil {
		return nil, err
	}
	s := survey{reading: g.reading, delimiter: g.delimiter, open: func() (scanner, error) { return g.scan() }}
	if err := s.read(first); err != nil {
		return nil, err
	}
	first.report()
	headings := make([]string, max(len(first.header.cells), len(s.columns)))
	for i, c := range first.header.cells {
		if g.HeaderRow != NoHeader {
			headings[i] = c.trimmed()
		}
	}
	s.quotesAll = first.quotesAll
	t, err := s.table(headings)
	if err == nil {
		t.Misfit = first.misfit(t.Schema)
		t.verbatim = t.verbatim && first.header.line == 1 && g.HeaderRow != NoHeader && g.FooterRows == 0 &&
			first.blank.count == 0 && lineEnds(strings.Join(headings, "")) == 0
	}
	return t, err
}

func (g *grid) scan() (*gridScanner, error) {
	in, err := g.open()
	if err != nil {
		return nil, err
	}
	s := &gridScanner{grid: g, in: in}
	for s.header.cells == nil {
		row, err := in.next()
		switch {
		case errors.Is(err, io.EOF) && g.HeaderRow > 1:
			return nil, fault.Invalid("", "the file ends before line %d: change %s", g.HeaderRow, option("header_row"))
		case errors.Is(err, io.EOF):
			return nil, errEmpty()
		case err != nil:
			return nil, err
		case filled(row) == 0:
		case row.line < g.headerLine:
			s.above.add(row.line, "")
		default:
			s.header = record{row.line, slices.Clone(row.cells)}
		}
	}
	if slices.ContainsFunc(s.header.cells, func(c cell) bool { return strings.ContainsRune(c.text, 0) }) {
		return nil, errNotText(s.header.line)
	}
	if g.HeaderRow == NoHeader {
		s.held = []record{s.header}
	}
	s.quotesAll = !slices.ContainsFunc(s.header.cells, func(c cell) bool { return c.form != quoted })
	return s, nil
}

func (s *gridScanner) next() (record, error) {
	row, err := s.beforeFooter()
	if err != nil {
		return row, err
	}
	if width := len(s.header.cells); s.strict && len(row.cells) != width && !s.isBlank(row) {
		advice := "quote a field that holds the delimiter, and give every row all of its fields"
		if row.line <= s.header.line+5 {
			advice += "; if the header is on another line, set " + option("header_row")
		} else if len(row.cells) < width {
			advice += "; to leave out notes at the end, set " + option("footer_rows")
		}
		return row, lineFault(row.line, "has %s, and the header has %d: %s", plural(len(row.cells), "field"), width, advice)
	}
	for _, c := range row.cells {
		if c.text != "" {
			s.last = example{row.line, c.text}
			break
		}
	}
	return row, nil
}

func (s *gridScanner) beforeFooter() (record, error) {
	if s.FooterRows == 0 && len(s.held) == 0 {
		return s.kept()
	}
	for len(s.held) <= s.FooterRows {
		row, err := s.kept()
		if err != nil {
			return row, err
		}
		s.held = append(s.held, record{row.line, slices.Clone(row.cells)})
	}
	row := s.held[0]
	s.held = s.held[1:]
	return row, nil
}

// kept returns the next row, skipping blank ones unless they are to be kept.
func (s *gridScanner) kept() (record, error) {
	for {
		row, err := s.in.next()
		if err != nil || !s.isBlank(row) {
			return row, err
		}
		s.blank.add(row.line, "")
		if s.ctx.Err() != nil {
			return row, context.Cause(s.ctx)
		}
		if s.keepsBlank() {
			row.cells = row.cells[:min(len(row.cells), len(s.header.cells))]
			return row, nil
		}
	}
}

// keepsBlank is by default true of text with one column, where a blank line is how NULL is written.
func (s *gridScanner) keepsBlank() bool {
	return s.BlankRows == "keep" || s.BlankRows == "" && s.strict && len(s.header.cells) == 1
}

func (s *gridScanner) isBlank(row record) bool {
	for _, c := range row.cells {
		if c.form == quoted && !s.quotesAll || c.trimmed() != "" {
			return false
		}
	}
	return true
}

// report lists what was guessed about the layout, once every row has been read.
func (s *gridScanner) report() {
	if s.HeaderRow == 0 && s.above.count > 0 {
		s.guesses.add("took line %d for the header, and left out %s above it; if that is wrong, set %s",
			s.header.line, plural(s.above.count, "row"), option("header_row"))
	}
	if i := slices.IndexFunc(s.header.cells, isValue); s.HeaderRow == 0 && i >= 0 {
		s.guesses.add("took line %d for the header, though %s looks like a value; if there is no header, set %s to -1",
			s.header.line, fault.Quote(s.header.cells[i].text), option("header_row"))
	}
	blank := plural(s.blank.count, "blank row")
	switch {
	case s.BlankRows != "" || s.blank.count == 0:
	case s.keepsBlank():
		s.guesses.add("read %s as NULL, from line %d; to leave them out, set %s to skip", blank, s.blank.line, option("blank_rows"))
	default:
		s.guesses.add("left out %s, from line %d; to read them as NULLs, set %s to keep", blank, s.blank.line, option("blank_rows"))
	}
	if totalLabel.MatchString(strings.TrimSpace(s.last.text)) {
		s.guesses.add("kept the last row, though it looks like a total (%s); to leave it out, set %s to %d",
			s.last, option("footer_rows"), s.FooterRows+1)
	}
}

// misfit looks, once every row has been read, for signs that the options were made for another layout.
func (s *gridScanner) misfit(columns warehouse.Schema) string {
	for _, row := range s.held {
		if filled(row) >= min(2, len(s.header.cells)) && !totalLabel.MatchString(row.cells[indent(row)].trimmed()) {
			return fmt.Sprintf("%s leaves out line %d, which looks like data", option("footer_rows"), row.line)
		}
	}
	known := func(c warehouse.Column) bool { return s.previous.Index(c.Name) >= 0 }
	switch {
	case len(s.previous) == 0 || slices.ContainsFunc(columns, known):
	case s.HeaderRow > 1:
		return fmt.Sprintf("%s picks line %d, which has none of the table's columns", option("header_row"), s.header.line)
	case s.Delimiter != "" && s.strict:
		return option("delimiter") + " finds none of the table's columns"
	}
	return ""
}
