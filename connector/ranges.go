package connector

import (
	"context"

	"github.com/vintage-data/vintage/warehouse"
)

// RangeCapturer is a [Capturer] whose source can hash a query's rows, so that a capture with a cursor reads
// only the ranges of it that have changed. Any other driver's captures read all of their rows at each run.
type RangeCapturer interface {
	// CaptureRanges opens a snapshot of an approved query's rows. The cursor is a position in q.Columns, of
	// an integer, decimal, date or timestamp. The query has no Filters or Limit.
	CaptureRanges(ctx context.Context, q Query, cursor int) (RangeSnapshot, error)
}

// RangeSnapshot is a query's rows as they stood at one time. Each row has a hash: an integer that changes if
// any of its values does, and that is as good as random.
type RangeSnapshot interface {
	// Sum describes each range that has rows. Range 0 is where the cursor is NULL. The bounds, which ascend,
	// are the inclusive ends of ranges 1, 2 and so on, and one more range is above them all.
	// If its error wraps [warehouse.ErrInvalid], the run reads all rows with [Capturer.Capture].
	Sum(ctx context.Context, bounds []warehouse.Value) ([]RangeSum, error)
	// Read streams the rows in one or more ranges. Each has the query's columns, its hash, and then the
	// answers to the query's tests. The reader is closed before the snapshot.
	Read(ctx context.Context, ranges []Range) (warehouse.Reader, error)
	Close() error
}

// Range is some values of a cursor: NULL alone, or those above After and up to and including UpTo.
// An end that is NULL is open.
type Range struct {
	Null        bool
	After, UpTo warehouse.Value
}

// RangeSum describes the rows in one range.
type RangeSum struct {
	Range int
	Rows  int64
	// Hash is the sum of the rows' hashes, modulo 2⁶⁴.
	Hash uint64
	// Least and Greatest are the cursor's.
	Least, Greatest warehouse.Value
}
