package origin

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// Lease is a read's or run's lease, with the tables that it holds.
type Lease struct {
	*lease.Lease
	// Sources are the tables that were asked for, in that order.
	Sources []*Source
}

// Bindings names each source's relation by its table's name.
func Bindings(sources []*Source) []warehouse.Binding {
	bindings := make([]warehouse.Binding, len(sources))
	for i, s := range sources {
		bindings[i] = warehouse.Binding{Name: s.Table.Name, Relation: s.Relation}
	}
	return bindings
}

// Job is a run, as the code that makes its rows sees it. Its lease's Sources are the definition's
// inputs, bound at the versions that the run holds.
type Job struct {
	*Lease
	Who        access.Principal
	Table      catalogtype.Table
	Definition json.RawMessage
	// KnownColumns are all that the table has or had, whose names new rows must keep to.
	KnownColumns warehouse.Schema
	// Refers are those of the table's shape.
	Refers []meta.Reference
	// Previous is the current version, held too, or nil if there is none.
	Previous *Source
	// PreviousDamaged is set if the warehouse no longer has that version's rows.
	PreviousDamaged bool
	// Started is the time of the run by the catalog's clock, to the microsecond.
	Started time.Time
	// Limit is above zero in a preview, which is never committed and needs only that many rows.
	Limit int
	// Partial is set by a builder that cuts a preview short itself.
	Partial bool
	// Since is how the inputs have changed since the previous version was built from them. If that version cannot be
	// built on, Since is nil and WholeBecause says why.
	Since        *Since
	WholeBecause string
}

// Since is what lies between the build of a previous version and a job.
type Since struct {
	// Recipe is that build's [Output.Recipe].
	Recipe string
	// Changes has, by id, those of the job's sources that have changed.
	Changes map[string]Change
}

// Change leads from an earlier version of a table to the one that a job reads. Its relations have the hidden columns too.
type Change struct {
	Before warehouse.Relation
	// Added and Removed can have rows in common, which cancel. A count may be too high, if the other is not zero.
	Added, Removed warehouse.Stored
	// OtherFacts is set if what is known of its columns has changed too.
	OtherFacts bool
}

// Output is the rows that a job made.
type Output struct {
	// Segments are one or more tables written under the job's lease. All have the version's columns,
	// which may be only some of a table's.
	Segments []warehouse.Stored
	// Key lists columns that the builder has proved to be a key, with its lease's CheckKey.
	Key []string
	// Numbered, in a preview, says that the last column is none of the table's, and gives each row's position.
	Numbered bool
	// Facts say how the columns may be aggregated. The segments also have their hidden columns.
	Facts meta.Facts
	// Append adds the rows to those of the previous version, which must have the same columns if any of its rows stay.
	// A segment with no rows then needs no table.
	Append bool
	// Removed are the rows of the previous version that an appended one leaves out, with their hidden columns and their
	// exact count. No row that stays may equal one of them in the columns RemovedBy.
	Removed   warehouse.Stored
	RemovedBy []string
	// Recipe, if set, stands for all that the rows depend on besides the inputs. The next job is then told what has changed.
	Recipe string
	// Incremental says that the appended rows were worked out from those changes, and WholeBecause why they were not.
	Incremental  bool
	WholeBecause string
	// Definition, if set, is saved with the version, as a new revision if it differs.
	Definition json.RawMessage
}

// Rows returns the output that has just these segments.
func Rows(segments ...warehouse.Stored) Output { return Output{Segments: segments} }

// Whole is all of the segments as one relation.
func (o Output) Whole() (whole warehouse.Stored) {
	for _, s := range o.Segments {
		if whole.Schema = s.Schema; s.Rows > 0 || !o.Append {
			whole.Tables, whole.Rows = append(whole.Tables, s.Tables...), whole.Rows+s.Rows
		}
	}
	return whole
}

// Result is all the rows of the version that o makes after the previous one, which may be nil, with their hidden columns.
func (o Output) Result(wh *warehouse.Warehouse, previous *Source) warehouse.Stored {
	rows := o.Whole()
	rows.Relation = o.Facts.Widen(rows.Relation)
	if !o.Append || previous == nil || o.Removed.Rows == previous.Stored.RowCount {
		return rows
	}
	kept := previous.Stored.Segments.Relation(rows.Schema)
	if o.Removed.Rows > 0 {
		kept = compare.NewSets(wh, nil).NotMatching(kept, o.Removed.Relation, o.RemovedBy)
	}
	return warehouse.Stored{Relation: compare.Union(kept, rows.Relation), Rows: previous.Stored.RowCount - o.Removed.Rows + rows.Rows}
}

// Importer makes each table that is left of an attempt, in order, with package run's Load or Track.
type Importer func(context.Context, Attempt) error

// Attempt is one try at an import, after all earlier imports into its tables have ended.
type Attempt struct {
	// Who is the actor, with the rights that they have now.
	Who    access.Principal
	Space  string
	Tables []string
	// Made counts the tables that earlier attempts have committed. They are the first ones.
	Made int
	// Options and File are what the import saved, and nil if its caller waits.
	Options json.RawMessage
	File    io.Reader
	// Lease is the one under which the import's runs wait. It is empty if none was recorded ahead.
	Lease string
}

// Prepared is an import that a module has read, and will itself write.
type Prepared struct {
	Warnings []string
	// Commit runs under the space's lock, in the transaction that ends the run.
	Commit func(context.Context) error
}

// SourceError is the error of work that was using a connection.
type SourceError struct {
	Err        error
	Connection string
	// Answers tells whether the source can be reached now. If not, the failure is part of an outage.
	Answers func(context.Context) bool
}

func (e *SourceError) Error() string { return e.Err.Error() }

// Unwrap gives the cause.
func (e *SourceError) Unwrap() error { return e.Err }
