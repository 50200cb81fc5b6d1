package tabular

import (
	"io"
	"strings"

	"github.com/vintage-data/vintage/internal/format/bulk"
)

// stretch is the part of a delimited text that holds the rows of data, without the heading or the footer.
type stretch struct {
	// in is nil if the table is not such a text.
	in *csvScanner
	// start and end are offsets in the decoded text, and size adds up the rows between them.
	start, end, size int64
}

// addLatest takes the record that was scanned last for a row of data.
func (s *stretch) addLatest() {
	if s.in == nil {
		return
	}
	if s.size == 0 {
		s.start = s.in.start
	}
	s.end, s.size = s.in.end, s.size+s.in.end-s.in.start
}

// asCSV returns what opens the stretch for an engine. That is nil if a row in it was left out, or if
// another parser might split it differently.
func (s stretch) asCSV(spellings []bulk.Spelling, rows int64) func() (bulk.CSV, error) {
	if s.in == nil || !s.in.regular() || s.size != s.end-s.start {
		return nil
	}
	text := s.in.file
	described := bulk.CSV{Delimiter: s.in.delimiter, CRLF: s.in.ends[1] > 0, Rows: rows, Spellings: spellings}
	start, size := s.start, s.size
	return func() (bulk.CSV, error) {
		file, content := described, text.decoded()
		file.Content = io.LimitReader(content, size)
		_, err := io.CopyN(io.Discard, content, start)
		return file, err
	}
}

// regular tells whether every parser would split what was scanned in the same way.
func (s *csvScanner) regular() bool {
	oneLineEnd := s.ends[2] == 0 && (s.ends[0] == 0 || s.ends[1] == 0)
	return strings.IndexByte(usualDelimiters, s.delimiter) >= 0 && !s.loose && !s.spaced && oneLineEnd
}
