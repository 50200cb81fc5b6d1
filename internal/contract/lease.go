package contract

import (
	"context"
	"encoding/json"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/warehouse"
)

// Want is one table of a read.
type Want struct {
	Table string
	// Version is the current one when zero.
	Version int
	// Holder, if set, reads the version that it has pinned under this name instead, whatever has
	// become of the table since.
	Holder string
	// Use, if set, and Limit say how little of a live table will do.
	Use   *Use
	Limit int
}

// Source is a table as one read or run sees it.
type Source[Table, Version any] struct {
	Table Table
	// Version is zero for a live table.
	Version Version
	// Relation has its rows.
	Relation warehouse.Relation

	// The rest is for a [Binder].

	// Definition is the current one for a live table, and otherwise that of the version.
	Definition json.RawMessage
	// Inputs are what a live table reads.
	Inputs []*Source[Table, Version]
	// Columns are all that will be read, unless nil. A relation may leave the others out.
	Columns []string
	// Filters hold for every row that will be read, and a Limit above zero says that any that
	// many rows will do. A relation may ignore both.
	Filters []warehouse.Filter
	Limit   int
}

// Lease is one read's or run's claim: it holds the versions being read, and owns the warehouse
// tables being written. It renews itself until it is closed. If its process dies it expires, and
// recovery drops those tables.
type Lease[Table, Version any] struct {
	// Sources are the tables that were asked for, in that order.
	Sources []*Source[Table, Version]
	Work
}

// Work is what can be done under a lease.
type Work interface {
	// Context ends when the lease does. Work under the lease uses it, so that it stops when the lease
	// is lost.
	Context() context.Context
	// Query runs q, and hands the lease over to the reader: closing one closes the other. If q fails
	// to start, the lease is closed.
	Query(q warehouse.Query) (warehouse.Reader, error)
	// NewName returns a name for a table that the lease owns, never used before.
	NewName() warehouse.Name
	// Load writes rows to a new table that the lease owns. The reader stays open.
	Load(ctx context.Context, rows warehouse.Reader) (warehouse.Stored, error)
	// Build writes the rows of q to a new table that the lease owns.
	Build(ctx context.Context, q warehouse.Query) (warehouse.Stored, error)
	// CheckKey fails unless the columns are unique together and never NULL, and shows some that are not.
	CheckKey(ctx context.Context, written warehouse.Stored, key []string) error
	// Keep makes tables written under the lease outlast it, until they are discarded by the same owner,
	// or the space is deleted. It joins the caller's transaction.
	Keep(ctx context.Context, owner string, tables ...warehouse.Name) error
	// Warn adds a line to the warnings of the run or preview that has the lease. A plain read has none.
	Warn(format string, args ...any)
	// Close ends the lease, and drops the tables written under it that were not kept. What it cannot
	// do now, recovery does later.
	Close()
}

// Job is a run, as the code that makes its rows sees it. Its lease's Sources are the definition's
// inputs, bound at the versions that the run holds.
type Job[Table, Version any] struct {
	*Lease[Table, Version]
	Who        access.Principal
	Table      Table
	Definition json.RawMessage
	// Previous is the current version, held too, or nil if there is none.
	Previous *Source[Table, Version]
	// Started is the time of the run by the catalog's clock, to the microsecond.
	Started time.Time
	// Limit is above zero in a preview, which is never committed and needs only that many rows.
	Limit int
	// Partial is set by a builder that cuts a preview short itself.
	Partial bool
}

// Output is the rows that a job made, in one table written under its lease.
type Output struct {
	// Stored has the version's columns, which may be only some of the table's.
	warehouse.Stored
	// Key lists columns that the builder has proved to be a key; see [Work].
	Key []string
	// Append adds the rows to those of the previous version, which must have the same columns.
	Append bool
	// Without lists tables of the previous version that an appended one leaves out.
	Without []warehouse.Name
	// Definition, if set, is saved with the version, as a new revision if it differs.
	Definition json.RawMessage
}
