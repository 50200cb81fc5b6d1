// Package bulk has what Vintage's own readers and drivers agree on to move many rows quickly. A
// connector or driver written elsewhere needs none of it.
package bulk

import "io"

// BatchRows is the size of the batches that Vintage's own readers make.
const BatchRows = 2048

// CSV is RFC 4180 text in UTF-8, with no header, in which every value has been checked to fit its
// column and its spelling. An empty field is NULL, and "" is the empty string.
type CSV struct {
	Content   io.Reader
	Delimiter byte
	// CRLF says that lines end so, and not in LF.
	CRLF bool
	Rows int64
	// Spellings has one for each column.
	Spellings []Spelling
}

// Spelling is how all of a column's values are written. The zero value is the way that Vintage writes them.
type Spelling struct {
	// DecimalComma says that the decimal mark is a comma, and Grouped that the other mark may separate thousands.
	DecimalComma, Grouped bool
	// Layouts are those of dates and timestamps, as strptime takes them. Each value fits exactly one.
	Layouts []string
	// Words are those of booleans, in lower case, with the value of each.
	Words map[string]bool
}

// Plain tells whether the values can be cast to their type as they are.
func (s Spelling) Plain() bool {
	return !s.DecimalComma && !s.Grouped && s.Layouts == nil && s.Words == nil
}

// CSVSource is a reader of rows that may also have them as a file. A reader that wraps one and
// changes no row passes that on with a method Unwrap() warehouse.Reader.
type CSVSource interface {
	// CSV returns all of the rows, if they are such a file, there are at least so many, and none has been read yet.
	CSV(leastRows int64) (CSV, bool)
}
