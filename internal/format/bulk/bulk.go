// Package bulk has what Vintage's own readers and drivers agree on to move many rows quickly. A
// connector or driver written elsewhere needs none of it.
package bulk

import "io"

// BatchRows is the size of the batches that Vintage's own readers make.
const BatchRows = 2048

// CSV is RFC 4180 text in UTF-8, under a header of one line, in which every value has been checked
// to fit its column and is written in the plainest way. An empty field is NULL, and "" is the empty
// string.
type CSV struct {
	Content   io.Reader
	Delimiter byte
	Rows      int64
}

// CSVSource is a reader of rows that may also have them as a file. A reader that wraps one and
// changes no row passes that on with a method Unwrap() warehouse.Reader.
type CSVSource interface {
	// CSV returns all of the rows, if they are such a file and none has been read yet.
	CSV() (CSV, bool)
}
