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
	// Started is the time of the run by the catalog's clock, to the microsecond.
	Started time.Time
	// Limit is above zero in a preview, which is never committed and needs only that many rows.
	Limit int
	// Partial is set by a builder that cuts a preview short itself.
	Partial bool
}

// Output is the rows that a job made.
type Output struct {
	// Segments are one or more tables written under the job's lease. All have the version's columns,
	// which may be only some of a table's.
	Segments []warehouse.Stored
	// Key lists columns that the builder has proved to be a key, with its lease's CheckKey.
	Key []string
	// Facts say how the columns may be aggregated. The segments also have their hidden columns.
	Facts meta.Facts
	// Append adds the rows to those of the previous version, which must have the same columns if any of its tables stay.
	Append bool
	// Without lists tables of the previous version that an appended one leaves out.
	Without []warehouse.Name
	// Definition, if set, is saved with the version, as a new revision if it differs.
	Definition json.RawMessage
}

// Rows returns the output that has just these segments.
func Rows(segments ...warehouse.Stored) Output { return Output{Segments: segments} }

// Whole is all of the segments as one relation.
func (o Output) Whole() (whole warehouse.Stored) {
	for _, s := range o.Segments {
		whole.Schema, whole.Tables = s.Schema, append(whole.Tables, s.Tables...)
		whole.Rows += s.Rows
	}
	return whole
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
