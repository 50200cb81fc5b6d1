package tabular

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// csvScanner splits delimited text into records. Unlike package encoding/csv it keeps whether a
// cell was quoted, which tells the empty string from NULL, and it keeps a CRLF inside quotes.
type csvScanner struct {
	*window
	dialect
	cells []cell
	// loose is set by a quote that RFC 4180 does not allow.
	loose bool
	// ends counts the lines that ended in LF, CRLF and CR.
	ends [3]int
	// start and end are the offsets of the latest record in the decoded text of file.
	file       textFile
	start, end int64
}

// dialect is how fields are separated.
type dialect struct {
	delimiter byte
	// spaced says that spaces after a delimiter belong to it.
	spaced bool
}

// errShort means that the window ends inside a record.
var errShort = errors.New("the record goes on")

func newCSVScanner(w *window, d dialect) *csvScanner {
	return &csvScanner{window: w, dialect: d}
}

func (s *csvScanner) next() (record, error) {
	for {
		if s.rest == "" && s.ended {
			return record{}, io.EOF
		}
		size, lines, err := s.split()
		if err == nil {
			r := record{s.line, s.cells}
			err = s.checkEncoding(s.rest[:size])
			s.rest, s.line = s.rest[size:], s.line+lines
			s.start, s.end = s.end, s.end+int64(size)
			return r, err
		}
		if errors.Is(err, errShort) {
			err = s.grow()
		}
		if err != nil {
			return record{}, err
		}
	}
}

// split fills cells from the window's first record, and measures that.
func (s *csvScanner) split() (size, lines int, err error) {
	s.cells = s.cells[:0]
	for text, at := s.rest, 0; ; at++ {
		for s.spaced && at < len(text) && text[at] == ' ' {
			at++
		}
		var c cell
		if at < len(text) && text[at] == '"' {
			if c, at, err = s.quotedCell(at, s.line+lines); err != nil {
				return 0, 0, err
			}
			lines += lineEnds(c.text)
		} else {
			start := at
			at = s.bareEnd(at)
			c.text = text[start:at]
		}
		s.cells = append(s.cells, c)
		switch {
		case len(c.text) > maxCellBytes:
			return 0, 0, errLongCell(s.line)
		case len(s.cells) > warehouse.MaxColumns:
			return 0, 0, errManyColumns(s.line)
		case at+1 >= len(text) && !s.ended:
			return 0, 0, errShort
		case at == len(text):
			return at, lines, nil
		case text[at] == s.delimiter:
		case text[at] == '\n':
			s.ends[0]++
			return at + 1, lines + 1, nil
		case strings.HasPrefix(text[at:], "\r\n"):
			s.ends[1]++
			return at + 2, lines + 1, nil
		case text[at] == '\r':
			s.ends[2]++
			return at + 1, lines + 1, nil
		default:
			return 0, 0, lineFault(s.line+lines, `text follows a closing quote: write a quote inside quotes as ""`)
		}
	}
}

// bareEnd returns the end of the unquoted field that begins at an offset.
func (s *csvScanner) bareEnd(at int) int {
	for text, delimiter := s.rest, s.delimiter; ; at++ {
		if at = skipOrdinary(text, at, delimiter); at == len(text) {
			return at
		}
		switch text[at] {
		case delimiter, '\n', '\r':
			return at
		case '"':
			s.loose = true
		}
	}
}

// skipOrdinary moves on from an offset, eight bytes at a time, and never past a delimiter, a quote or a line end.
func skipOrdinary(text string, at int, delimiter byte) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[at : at+8]))
		delimiters, quotes := word^(ones*uint64(delimiter)), word^(ones*'"')
		// Subtracting sets the top bit of the first byte that is zero, or is no more than a CR.
		if found := ((delimiters-ones)&^delimiters | (quotes-ones)&^quotes | (word-ones*('\r'+1))&^word) & tops; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	return at
}

func (s *csvScanner) quotedCell(open, line int) (c cell, end int, err error) {
	text, escaped := s.rest, false
	for end = open + 1; ; end++ {
		i := strings.IndexByte(text[end:], '"')
		switch {
		case i < 0 && s.ended:
			return c, 0, lineFault(line, "a quote is never closed")
		case i < 0:
			return c, 0, errShort
		}
		end += i + 1
		if end == len(text) || text[end] != '"' {
			break
		}
		escaped = true
	}
	c = (cell{text[open+1 : end-1], quoted})
	if escaped {
		c.text = strings.ReplaceAll(c.text, `""`, `"`)
	}
	for end < len(text) && text[end] == ' ' && s.delimiter != ' ' {
		end, s.loose = end+1, true
	}
	return c, end, nil
}
