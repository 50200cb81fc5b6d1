package origin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

type (
	// Shape is what a definition makes.
	Shape = meta.Shape
	// Use is how a definition reads one input.
	Use = meta.Use
)

// Origin is where some tables' rows come from. It may also be a [Completer], [Builder], [Binder],
// [Pointer], [Saver] or [Withdrawer], or be [Annotated].
type Origin interface {
	// Describe validates a definition and says what table it makes, reporting every fault at once.
	// It changes nothing, and may be called inside a transaction.
	Describe(ctx context.Context, p *Proposal) (Shape, error)
}

// Completer is an origin that fills in a definition before it is compared, described and saved.
type Completer interface {
	Complete(definition json.RawMessage) (json.RawMessage, error)
}

// Annotated is an origin whose definitions do not declare their columns, and so have a list that only describes
// them. Any other origin gives a description in the entry of columns, dimensions or measures that declares one.
type Annotated interface {
	// DescriptionsField names the field that has the list. It is [ColumnsField] unless that means something else.
	DescriptionsField(definition json.RawMessage) string
}

// ColumnsField is the field in which most definitions list columns.
const ColumnsField = "columns"

// Stateful is an origin whose definitions also hold a table's state. Restoring a revision leaves that as it is.
type Stateful interface {
	// StateFields names the fields that hold it.
	StateFields() []string
}

// Builder is an origin whose rows a run makes.
type Builder interface {
	// Build writes and checks the rows. The catalog commits them.
	Build(ctx context.Context, job *Job) (Output, error)
}

// Binder is an origin that supplies its tables' rows when they are read: one that is live, or whose
// versions are positions in a log.
type Binder interface {
	// Bind sets the Relation of each source, whose inputs are already bound. Sources that have no
	// inputs all come in one call, so that they can be read from one snapshot.
	Bind(ctx context.Context, lease *Lease, sources []*Source) error
}

// Measurer is an origin whose versions have measures.
type Measurer interface {
	// MeasureQuery yields one row: the named measures, over all the rows of a source that is held.
	MeasureQuery(source *Source, measures []string) (warehouse.Query, error)
}

// Pointer is a stored [Binder] that has something for a stable name to show.
type Pointer interface {
	// Current returns a relation that always has the table's latest rows, or nil if there is none yet.
	Current(ctx context.Context, table catalogtype.Table) (*warehouse.Relation, error)
}

// Log is a [Binder] whose versions are positions in a log.
type Log interface {
	// Since returns what has changed in a source, which is bound, after an earlier position.
	Since(ctx context.Context, source *Source, position int64) (Change, error)
}

// Saver is an origin that keeps metadata of its own. It is called inside the catalog's transaction,
// and an error undoes all of that.
type Saver interface {
	// Save follows each new revision.
	Save(ctx context.Context, who access.Principal, table catalogtype.Table, definition json.RawMessage) error
	// Delete comes before a table is deleted for good, and may refuse.
	Delete(ctx context.Context, who access.Principal, table catalogtype.Table) error
}

// Withdrawer is an origin whose tables can show one another's rows in ways that the catalog does not see.
type Withdrawer interface {
	// Withdraw is called, inside the catalog's transaction, when a table is being taken from its space:
	// made private, restricted, put in the trash or deleted. The change may not be saved yet.
	Withdraw(ctx context.Context, who access.Principal, tableID string) error
}

// Proposal is a definition that an origin is asked to describe.
type Proposal struct {
	Who         access.Principal
	Space, Name string
	// Definition can be set to Saved by an origin which finds that the two mean the same.
	Definition json.RawMessage
	// Current is the table as it is saved, or nil for a new one, and Saved is its definition.
	Current *catalogtype.Table
	Saved   json.RawMessage
	// Recheck is set when a saved definition is typed again because an input changed. Rules about
	// who may save what do not apply.
	Recheck bool

	Graph
}

// Columns are those of the table as it is saved. A new one has none.
func (p *Proposal) Columns() warehouse.Schema {
	if p.Current == nil {
		return nil
	}
	return p.Current.Columns
}

// Graph is the tables around a proposal.
type Graph interface {
	// Input returns a table that the definition reads, and records that it does. Its error is a fault
	// to report against the field that names the table.
	Input(ctx context.Context, name string) (catalogtype.Table, error)
	// Relative describes an input, and records it as Input does.
	Relative(ctx context.Context, name string) (Relative, error)
	// Upstream lists the inputs recorded so far, and all that they read in turn, if they have the origin.
	Upstream(ctx context.Context, origin string) ([]Relative, error)
	// Downstream lists all that reads the table as it is saved, directly or not.
	Downstream(ctx context.Context) ([]Relative, error)
	// Referred returns a table that a rule refers to, and does not record it as an input. Its error is like that of Input.
	Referred(ctx context.Context, name string) (Referred, error)
	// Referrers lists the tables upstream that defer checks to this one, and records them as inputs.
	Referrers(ctx context.Context) ([]Referrer, error)
}

// Referred is a table that a rule refers to.
type Referred struct {
	catalogtype.Table
	// Downstream says that it reads the proposed table, directly or not.
	Downstream bool
	// Pending says that it is saved together with the proposal, and after it. It may have only a name so far, and the
	// proposal is described again when that is done.
	Pending bool
}

// Referrer is a table with deferred references to a proposal.
type Referrer struct {
	// Name is empty unless the proposal's author can see the table.
	Name       string
	Columns    warehouse.Schema
	References []meta.Reference
}

// Relative is a table up or down the graph from a proposal, as far as an origin's rules need it.
type Relative struct {
	// Facts are those of its shape, and are given only for an input.
	Facts meta.Facts
	// Name is empty unless the proposal's author can see the table.
	Name   string
	Origin string
	Tags   []string
}

// Decode reads a definition's body into an origin's struct, and refuses a field that it lacks.
func Decode(body json.RawMessage, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fault.Invalid(mismatch.Field, "cannot be a %s", mismatch.Value)
	}
	if err != nil {
		return fault.Invalid("", "%s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// Narrower is an origin whose definitions keep some of a source's rows or columns from its readers.
// A version that is wider than its table's present definition is read only through a pin.
type Narrower interface {
	// Wider tells whether rows that the definition made has yielded may hold a row or column that
	// current keeps out. Columns are those of the rows, or nil if they are not known.
	Wider(made, current json.RawMessage, columns warehouse.Schema) bool
	// Narrows tells whether current may keep out rows, and columns, that made lets in. The known columns give the types.
	Narrows(made, current json.RawMessage, known warehouse.Schema) (rows, columns bool)
	// CanNarrow tells whether such rows are enough to make just those that current would have yielded.
	CanNarrow(made, current json.RawMessage, columns warehouse.Schema) bool
	// Narrow makes them from the job's previous version, which comes with its definition. It does not
	// reach the source.
	Narrow(ctx context.Context, job *Job) (Output, error)
}
