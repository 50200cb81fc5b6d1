package contract

import (
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/warehouse"
)

// Narrower is an origin whose definitions keep some of a source's rows or columns from its readers.
// A version that is wider than its table's present definition is read only through a pin.
type Narrower[Table, Version any] interface {
	// Wider tells whether rows that the definition made has yielded may hold a row or column that
	// current keeps out. Columns are those of the rows, or nil if they are not known.
	Wider(made, current json.RawMessage, columns warehouse.Schema) bool
	// CanNarrow tells whether such rows are enough to make just those that current would have yielded.
	CanNarrow(made, current json.RawMessage, columns warehouse.Schema) bool
	// Narrow makes them from the job's previous version, which comes with its definition. It does not
	// reach the source.
	Narrow(ctx context.Context, job *Job[Table, Version]) (Output, error)
}

// Remnants says where rows are still stored that a table's present definition keeps out.
type Remnants struct {
	// Versions are the table's own, which are now read only through pins.
	Versions []int
	// NeedsBuild says that its current version is one of those, and stays current until it is built.
	NeedsBuild bool
	// Tables were built from such rows.
	Tables []string
	// Holders describe what pins a version of either kind.
	Holders []string
}
