package tabular

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

func (r *reading) sheet(b *workbook, location string) (*Table, error) {
	if err := b.loadStrings(r.ctx); err != nil {
		return nil, err
	}
	merged, err := b.readMerges(r.ctx, location)
	if err != nil {
		return nil, err
	}
	var last *sheetScanner
	g := &grid{reading: r, merged: merged, asWritten: b.ours, open: func() (scanner, error) {
		p, err := b.open(location)
		last = &sheetScanner{workbook: b, in: p, nulls: nullTexts(r.Nulls), merged: mergeFiller{ahead: merged}}
		return last, err
	}}
	t, err := g.table()
	if err != nil {
		return nil, err
	}
	if last.hidden.count > 0 {
		r.guesses.add("kept %s, from line %d", plural(last.hidden.count, "hidden row"), last.hidden.line)
	}
	if last.failed.count > 0 {
		r.guesses.add("read %s as text (%s); to read them as NULL, add each to nulls (--null '%s')",
			plural(last.failed.count, "error cell"), last.failed.example, strings.Join(last.failures, "' --null '"))
	}
	if i := slices.IndexFunc(merged, func(m merge) bool { return m.top > g.heading.last && m.top <= last.line }); i >= 0 {
		r.guesses.add("read merged cells (%s) by giving text and dates to each of their rows, and a number only to the first",
			fault.Quote(merged[i].name))
	}
	return t, nil
}

// isEmpty reports whether a sheet has no values, as a chart's sheet does.
func (b *workbook) isEmpty(ctx context.Context, location string) (bool, error) {
	p, err := b.open(location)
	if err != nil {
		return false, err
	}
	for ; ctx.Err() == nil; p.resetLimit() {
		token, err := p.Token()
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err != nil {
			return false, damaged("workbook", err)
		}
		if start, ok := token.(xml.StartElement); ok && (start.Name.Local == "v" || start.Name.Local == "is" || start.Name.Local == "f") {
			return false, nil
		}
	}
	return false, context.Cause(ctx)
}

// sheetScanner yields a sheet's rows, numbered as the spreadsheet shows them.
type sheetScanner struct {
	*workbook
	in           xmlPart
	line, column int
	cells        []cell
	nulls        []string
	// yielded is the last line that next has returned.
	yielded        int
	complete       bool
	merged         mergeFiller
	hidden, failed examples
	// failures are the different errors, such as #N/A, that cells hold.
	failures []string
	// summed is the last line with a formula that adds up the cells above it.
	summed int
}

func (s *sheetScanner) sumsAbove(line int) bool { return s.summed == line }

// next also yields the blank rows that a sheet does not store.
func (s *sheetScanner) next() (record, error) {
	if s.yielded == s.line {
		if err := s.readRow(); err != nil {
			return record{}, err
		}
		s.cells = s.merged.fill(record{s.line, s.cells})
	}
	s.yielded++
	if s.yielded < s.line {
		return record{line: s.yielded}, nil
	}
	return record{s.line, s.cells}, nil
}

func (s *sheetScanner) readRow() error {
	s.in.resetLimit()
	for {
		token, err := s.in.RawToken()
		switch {
		case errors.Is(err, io.EOF) && s.complete:
			return err
		case err != nil:
			return damaged("workbook", err)
		}
		switch t := token.(type) {
		case xml.StartElement:
			if err := s.start(t); err != nil {
				return err
			}
		case xml.EndElement:
			s.complete = s.complete || t.Name.Local == "sheetData"
			if t.Name.Local == "row" && !s.complete {
				if s.line <= s.yielded || s.line > max(sheetRows, s.yielded)+1 {
					return damaged("workbook", fmt.Errorf("row %d follows row %d", s.line, s.yielded))
				}
				return nil
			}
		}
	}
}

func (s *sheetScanner) start(t xml.StartElement) error {
	switch name := t.Name.Local; {
	case s.complete:
	case name == "row":
		s.line, s.column, s.cells = s.line+1, 0, s.cells[:0]
		if line, err := strconv.Atoi(attribute(t, "r")); err == nil {
			s.line = line
		}
		if hidden := attribute(t, "hidden"); hidden == "1" || hidden == "true" {
			s.hidden.add(s.line, "")
		}
	case name == "c":
		return s.readCell(t)
	}
	return nil
}

func attribute(t xml.StartElement, name string) string {
	for _, a := range t.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (s *sheetScanner) readCell(t xml.StartElement) error {
	s.column++
	if letters, _ := cutLetters(attribute(t, "r")); letters != "" {
		s.column = columnNumber(letters)
	}
	raw, err := s.in.content("c", attribute(t, "t") == "inlineStr")
	if err != nil {
		return damaged("workbook", err)
	}
	if raw.expression != "" && s.addsUpAbove(raw.expression) {
		s.summed = s.line
	}
	c, err := s.cell(raw, attribute(t, "t"), attribute(t, "s"))
	switch {
	case err != nil:
		return lineFault(s.line, "cell %s: %v", fault.Quote(attribute(t, "r")), err)
	case c.text == "" && c.form != quoted:
		return nil
	case len(c.text) > maxCellBytes:
		return errLongCell(s.line)
	case s.column > warehouse.MaxColumns:
		return errManyColumns(s.line)
	}
	for len(s.cells) < s.column {
		s.cells = append(s.cells, cell{})
	}
	s.cells[s.column-1] = c
	return nil
}

// columnNumber is 1 for A, and 27 for AA.
func columnNumber(letters string) (number int) {
	for _, letter := range []byte(letters[:min(len(letters), 4)]) {
		number = number*26 + int(letter|0x20-'a') + 1
	}
	return number
}

var (
	// cellSum is such as SUM(B2:B4), SUM(B4,B8) or B2+B3+B4.
	cellSum = regexp.MustCompile(`^(?i)\+?(?:(?:SUM\(|SUBTOTAL\((?:9|109), ?)[A-Z$]+\d+(?:[:,+] ?[A-Z$]+\d+)+\)|` +
		`[A-Z$]+\d+(?: ?\+ ?[A-Z$]+\d+)+)$`)
	cellRef = regexp.MustCompile(`(?i)([A-Z]+)\$?(\d+)`)
	// tableSum is what a spreadsheet writes in the row of totals of a named table.
	tableSum = regexp.MustCompile(`^SUBTOTAL\(10\d, ?[^\[\]]*\[[^@#]*\]\)$`)
)

// addsUpAbove tells whether a formula in the current cell is the sum of cells above it in its column.
func (s *sheetScanner) addsUpAbove(formula string) bool {
	if !cellSum.MatchString(formula) {
		return tableSum.MatchString(formula)
	}
	elsewhere := func(ref []string) bool { return columnNumber(ref[1]) != s.column || smallInt(ref[2]) >= s.line }
	return !slices.ContainsFunc(cellRef.FindAllStringSubmatch(formula, -1), elsewhere)
}

func (s *sheetScanner) cell(raw content, kind, style string) (cell, error) {
	var format numberStyle
	if i, _ := strconv.Atoi(style); 0 <= i && i < len(s.styles) { // No style is the first.
		format = s.styles[i]
	}
	switch {
	case kind == "inlineStr" && format.literal:
		return literalCell(raw.text), nil
	case kind == "inlineStr" || raw.inline || kind == "str" && (raw.stored || !raw.formula):
		return cell{raw.text, textual}, nil
	case raw.formula && (raw.text == "" || raw.text == "0" && s.uncalculated):
		return cell{}, errors.New("its formula has no saved result: open the workbook in a spreadsheet, and save it again")
	case raw.text == "":
		return cell{}, nil
	case kind == "e":
		if !slices.Contains(s.nulls, raw.text) {
			s.failed.add(s.line, raw.text)
			if len(s.failures) < 10 && !slices.Contains(s.failures, raw.text) {
				s.failures = append(s.failures, raw.text)
			}
		}
		return cell{text: raw.text}, nil
	case kind == "b":
		return cell{text: strconv.FormatBool(raw.text == "1" || raw.text == "true")}, nil
	case kind == "s":
		i, err := strconv.Atoi(raw.text)
		if err != nil || i < 0 || i >= len(s.strings) {
			return cell{}, errors.New("its text is missing, so the workbook is damaged")
		}
		return cell{s.strings[i], textual}, nil
	}
	if kind == "d" && !format.clock {
		return cell{text: strings.TrimSuffix(strings.TrimSuffix(raw.text, "Z"), "T00:00:00")}, nil
	}
	if kind == "d" {
		return cell{text: raw.text}, nil
	}
	text := strings.TrimSpace(raw.text)
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return cell{}, fmt.Errorf("%s is not a number, so the workbook is damaged", fault.Quote(text))
	}
	if raw.formula {
		// A spreadsheet shows 19.99*3 as 59.97, and stores it with its binary error.
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'g', sheetDigits, 64), 64) // It was just formatted.
	}
	return format.cell(f, text, s.from1904), nil
}
