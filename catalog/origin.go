package catalog

import (
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/warehouse"
)

// Origin is where some tables' rows come from. It may also be a [Completer], [Builder], [Binder],
// [Pointer] or [Saver].
type Origin interface {
	// Describe validates a definition and says what table it makes, reporting every fault at once.
	// It changes nothing, and may be called inside a transaction.
	Describe(ctx context.Context, p *Proposal) (Shape, error)
}

// Completer is an origin that fills in a definition before it is compared, described and saved.
type Completer interface {
	Complete(definition json.RawMessage) (json.RawMessage, error)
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

// Pointer is a stored [Binder] that has something for a stable name to show.
type Pointer interface {
	// Current returns a relation that always has the table's latest rows, or nil if there is none yet.
	Current(ctx context.Context, table Table) (*warehouse.Relation, error)
}

// Saver is an origin that keeps metadata of its own. It is called inside the catalog's transaction,
// and an error undoes all of that.
type Saver interface {
	// Save follows each new revision.
	Save(ctx context.Context, who access.Principal, table Table, definition json.RawMessage) error
	// Delete comes before a table is deleted for good, and may refuse.
	Delete(ctx context.Context, who access.Principal, table Table) error
	// Purge follows once no version of a deleted table is kept.
	Purge(ctx context.Context, table Table) error
}

// Proposal is a definition that an origin is asked to describe.
type Proposal struct {
	Who         access.Principal
	Space, Name string
	Definition  json.RawMessage
	// Current is the table as it is saved, or nil for a new one, and Saved is its definition.
	Current *Table
	Saved   json.RawMessage
	// Recheck is set when a saved definition is typed again because an input changed. Rules about
	// who may save what do not apply.
	Recheck bool

	catalog *Catalog
	lookup  func(ctx context.Context, name string) (*tableRow, error)
	inputs  []*tableRow
	// failure is a lookup's error that is no fault of the definition.
	failure error
}

// Input returns a table that the definition reads, and records that it does. Its error is a fault
// to report against the field that names the table.
func (p *Proposal) Input(ctx context.Context, name string) (Table, error) {
	t, err := p.input(ctx, name)
	if err != nil {
		return Table{}, err
	}
	return t.public(access.Read), nil
}

// Shape is what a definition makes. It is stored with the table.
type Shape struct {
	// Columns are nil if only running tells, and then follow the current version, as Key does.
	Columns warehouse.Schema `json:"columns,omitempty"`
	Key     []string         `json:"key,omitempty"`
	// ForeignKeys are those that the source declares.
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	// Order is the order in which pages of rows come, if it is not that of the key.
	Order []Sort `json:"order,omitempty"`
	// Uses says how each input is read. An input that is left out may be read whole.
	Uses []Use `json:"uses,omitempty"`
	// Lineage gives the input columns that each column is computed from, where that is known.
	Lineage map[string][]ColumnRef `json:"lineage,omitempty"`

	// Live tables store nothing, and need a [Binder].
	Live bool `json:"live,omitempty"`
	// Buildable tables are made by a [Builder].
	Buildable bool `json:"buildable,omitempty"`
	// Unbound says that the builder reads its inputs at their source, so a job's sources are checked
	// but have no relation.
	Unbound bool `json:"unbound,omitempty"`
	// Volatile rows depend on the clock or on something outside, so they always count as moved.
	Volatile bool `json:"volatile,omitempty"`
	// Accumulates says that each version adds to the one before, so going back would lose rows.
	Accumulates bool `json:"accumulates,omitempty"`
	// Paused suspends the schedule.
	Paused bool `json:"paused,omitempty"`
	// Object is the stable name, as "table" or "schema.table", if it is not the table's own.
	Object string `json:"object,omitempty"`
	// Tags are facts that other definitions may ask about through a [Relative].
	Tags []string `json:"tags,omitempty"`

	// Warnings go to whoever saves the definition.
	Warnings []string `json:"-"`
}

// Use is how a definition reads one input.
type Use struct {
	Table string `json:"table"`
	// Columns are all that it needs. Removing or retyping one of them is refused.
	Columns []string `json:"columns"`
	// Filters hold for every row that it needs, so a live source may leave the others out.
	Filters []Filter `json:"filters,omitempty"`
}

// Filter compares a column with a constant.
type Filter struct {
	Column string `json:"column"`
	// Op is one of = <> < <= > >=.
	Op string `json:"op"`
	// Value is text that [warehouse.Parse] reads as the column's type.
	Value string `json:"value"`
}

// ColumnRef is a column of a table in the same space.
type ColumnRef struct {
	Table  string `json:"table"`
	Column string `json:"column"`
}

// Sort orders rows by one column. NULL comes last either way.
type Sort struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending,omitempty"`
}

// ForeignKey says that some columns hold the key of another table in the same space.
type ForeignKey struct {
	Columns    []string `json:"columns"`
	Table      string   `json:"table"`
	References []string `json:"references"`
}
