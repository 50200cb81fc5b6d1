package dialect

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage/tableschema"
)

// Delimited splits text into rows, and leaves out the lines that begin with commentChar. Package
// encoding/csv has no escapes, and only one quote character.
func (d Dialect) Delimited(text io.Reader) Rows {
	return func(yield func(Row, error) bool) {
		s := &scanner{in: bufio.NewReaderSize(text, 64<<10), Dialect: d, quote: d.quote(), line: 1}
		s.Delimiter, s.ends = cmp.Or(d.Delimiter, ","), []string{"\r\n", "\n", "\r"}
		if strings.Trim(d.LineTerminator, "\r\n") != "" {
			s.ends = []string{d.LineTerminator}
		}
		if s.EscapeChar == s.quote {
			s.EscapeChar, s.DoubleQuote = "", nil
		}
		for _, mark := range append([]string{"\r", "\n", s.Delimiter, s.quote, s.EscapeChar}, s.ends...) {
			if mark != "" {
				s.marks[mark[0]] = true
			}
		}
		for number := 1; s.peek(1) != nil; number++ {
			row, err := s.row(number)
			if err = cmp.Or(s.err, err); err == nil && row.Cells == nil {
				continue
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
		if s.err != nil {
			yield(Row{}, s.err)
		}
	}
}

type scanner struct {
	Dialect
	in    *bufio.Reader
	quote string
	ends  []string
	// marks has the bytes with which a mark or a line end can begin.
	marks [256]bool
	// err is a failure to read, after which the text seems to end.
	err error

	line, width int
	// raw is the row at hand as it is written, and text is the value of its last cell.
	raw, text []byte
}

// peek returns the next n bytes, or nil if there are not so many.
func (s *scanner) peek(n int) []byte {
	next, err := s.in.Peek(n)
	if err == nil {
		return next
	}
	if !errors.Is(err, io.EOF) {
		s.err = cmp.Or(s.err, err)
	}
	return nil
}

// skip moves past a mark, if that is next.
func (s *scanner) skip(mark string) bool {
	if mark == "" {
		return false
	}
	if first := s.peek(1); first == nil || first[0] != mark[0] || string(s.peek(len(mark))) != mark {
		return false
	}
	for range len(mark) {
		s.take()
	}
	return true
}

// take moves past one byte, which has been peeked at, and returns it.
func (s *scanner) take() byte {
	b, _ := s.in.ReadByte()
	if b == '\n' || b == '\r' && string(s.peek(1)) != "\n" {
		s.line++
	}
	s.raw = append(s.raw, b)
	return b
}

// takePlain adds to text the buffered bytes that cannot begin a mark.
func (s *scanner) takePlain() {
	buffered, n := s.peek(s.in.Buffered()), 0
	for n < len(buffered) && !s.marks[buffered[n]] {
		n++
	}
	s.raw, s.text = append(s.raw, buffered[:n]...), append(s.text, buffered[:n]...)
	_, _ = s.in.Discard(n) // They are in the buffer.
}

// skipEnd moves past the end of a row, if that is next.
func (s *scanner) skipEnd() bool {
	for _, end := range s.ends {
		if s.skip(end) {
			return true
		}
	}
	return s.peek(1) == nil
}

// row reads the next row. A comment has no cells.
func (s *scanner) row(number int) (Row, error) {
	row := Row{Number: number, Line: s.line, Blank: true}
	s.raw = s.raw[:0]
	if s.skip(s.CommentChar) {
		for !s.skipEnd() {
			s.raw = s.raw[:0]
			s.take()
		}
		return row, nil
	}
	row.Cells = make([]tableschema.Cell, 0, s.width)
	for last := false; !last; {
		for s.SkipInitialSpace && len(s.raw) <= maxRowBytes && s.skip(" ") {
		}
		start := len(s.raw)
		end, err := s.cell(row, &last)
		if err != nil {
			return row, err
		}
		cell := tableschema.Cell{Text: string(s.text), Form: tableschema.Text}
		if s.NullSequence != nil && string(s.raw[start:end]) == *s.NullSequence {
			cell.Form = tableschema.Null
		}
		if err := row.add(cell); err != nil {
			return row, err
		}
		row.Blank = row.Blank && len(bytes.TrimSpace(s.raw[start:end])) == 0
	}
	s.width = len(row.Cells)
	return row, nil
}

// cell reads a cell into text, and returns where it ends in raw. It sets last if the row ends with it.
func (s *scanner) cell(row Row, last *bool) (end int, _ error) {
	s.text = s.text[:0]
	quoted := s.skip(s.quote)
	for open := quoted; ; {
		if end = len(s.raw); end > maxRowBytes {
			return 0, errLongRow(row)
		}
		switch {
		case open && s.peek(1) == nil:
			return 0, fault.Invalid(row.Place(), "a quote is never closed")
		case open && s.skip(s.quote):
			if open = (s.DoubleQuote == nil || *s.DoubleQuote) && s.skip(s.quote); open {
				s.text = append(s.text, s.quote...)
			}
		case !open && s.skip(s.Delimiter):
			return end, nil
		case !open && s.skipEnd():
			*last = true
			return end, nil
		case quoted && !open:
			if !s.skip(" ") {
				return 0, fault.Invalid(row.Place(), "text follows a closing quote")
			}
		case s.skip(s.EscapeChar) && s.peek(1) == nil:
			return 0, fault.Invalid(row.Place(), "the file ends with an escape")
		default:
			s.text = append(s.text, s.take())
			s.takePlain()
		}
	}
}
