package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

const maxCellBytes = 16 << 20

// cell keeps whether it was quoted, which package encoding/csv does not: that is what tells the
// empty string from NULL.
type cell struct {
	text   string
	quoted bool
}

// csvScanner splits RFC 4180 text into records.
type csvScanner struct {
	in *bufio.Reader
	// line is the one being read, and start the one on which the last record began.
	line, start int
	text        []byte
}

func newCSVScanner(r io.Reader) *csvScanner {
	in := bufio.NewReaderSize(r, 256<<10)
	if mark, _ := in.Peek(3); bytes.Equal(mark, []byte("\xef\xbb\xbf")) {
		_, _ = in.Discard(3) // They are buffered.
	}
	return &csvScanner{in: in, line: 1}
}

func lineFault(line int, format string, args ...any) error {
	return fault.Invalid("line "+strconv.Itoa(line), format, args...)
}

// next returns a record, or io.EOF after the last.
func (s *csvScanner) next() ([]cell, error) {
	if _, err := s.in.Peek(1); err != nil {
		return nil, err
	}
	s.start = s.line
	var record []cell
	for {
		c, last, err := s.cell()
		if err != nil {
			return nil, err
		}
		if record = append(record, c); last {
			return record, nil
		}
		if len(record) >= warehouse.MaxColumns {
			return nil, fault.TooLarge("line %d has more than %d columns", s.start, warehouse.MaxColumns)
		}
	}
}

func (s *csvScanner) cell() (c cell, last bool, err error) {
	s.text = s.text[:0]
	for open := false; ; {
		b, err := s.in.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && open:
			return c, false, lineFault(s.start, "a quote is never closed")
		case err != nil && !errors.Is(err, io.EOF):
			return c, false, err
		case err != nil || !open && (b == ',' || b == '\n' || b == '\r'):
			if b == '\r' {
				s.skip('\n')
			}
			if last = b != ','; last {
				s.line++
			}
			if !utf8.Valid(s.text) || bytes.IndexByte(s.text, 0) >= 0 {
				return c, false, lineFault(s.start, "the text is not UTF-8: save the file as UTF-8")
			}
			c.text = string(s.text)
			return c, last, nil
		case b == '"' && open && !s.skip('"'):
			open = false
		case b == '"' && !c.quoted && len(s.text) == 0:
			open, c.quoted = true, true
		case c.quoted && !open:
			return c, false, lineFault(s.line, `text follows a closing quote: write a quote inside quotes as ""`)
		case len(s.text) >= maxCellBytes:
			return c, false, fault.TooLarge("line %d has a cell of more than %d MiB", s.start, maxCellBytes>>20)
		default:
			if b == '\n' {
				s.line++
			}
			s.text = append(s.text, b)
		}
	}
}

// skip consumes the next byte if it is b.
func (s *csvScanner) skip(b byte) bool {
	next, _ := s.in.Peek(1)
	if len(next) == 0 || next[0] != b {
		return false
	}
	_, _ = s.in.Discard(1) // It is buffered.
	return true
}
