package catalogtype

import (
	"encoding/json"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

// Definition says what a table is.
//
// The catalog reads these fields of every body, and leaves the rest to the origin: name, label,
// description, keywords, schedule, retention, fresh_within, and private, which withholds the space's grant
// from a new table, and takes it away when it is turned on later. It also reads the descriptions of columns.
type Definition struct {
	Origin string          `json:"origin"`
	Body   json.RawMessage `json:"body"`
	// Base is the revision that was edited, and saving over another is a conflict. [BaseNew] requires
	// that there be none. Zero saves over whatever is there.
	Base int `json:"base_revision,omitempty"`
	// Revision is a draft's own, which Catalog.UpdateDraft checks. Anywhere else it stands for a Base
	// that is left zero, as does a field "revision" in the body, which is never stored.
	Revision int `json:"revision,omitempty"`
	// TableID is the table that was edited. With a Base, saving over a later table of the same name is a
	// conflict. A field "table_id" in the body stands for it, and is never stored.
	TableID string `json:"table_id,omitempty"`
}

// BaseNew is the Base of a definition that must make a table.
const BaseNew = -1

// SaveOptions apply to a whole set of definitions, or to a restore.
type SaveOptions struct {
	// Force allows a column in use to be removed or retyped. The tables that this breaks say so,
	// and do not build until they are fixed.
	Force bool `json:"force,omitempty" query:"force"`
	// DryRun does all the checks, and saves nothing.
	DryRun bool `json:"dry_run,omitempty" query:"dry_run"`
}

// Change is what saving did.
type Change string

// The changes.
const (
	Created   Change = "created"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
)

// Saved is the outcome for one definition.
type Saved struct {
	Table    Table    `json:"table"`
	Change   Change   `json:"change"`
	Warnings []string `json:"warnings,omitempty"`
	// Unshared names the tables that stopped being shared with the space, since they now have or would
	// get the rows of a private one. It may include this table.
	Unshared []string `json:"unshared,omitempty"`
}

// Revision is one saved state of a definition. It never changes.
type Revision struct {
	Number  int    `json:"number"`
	TableID string `json:"table_id"`
	Origin  string `json:"origin"`
	// Body is left out for a mere reader when it names a table that they cannot see.
	Body      json.RawMessage `json:"body,omitempty"`
	Author    string          `json:"author"`
	CreatedAt time.Time       `json:"created_at"`
}

// Amendment changes what every origin's definition has. A nil field stays, and an empty one is cleared.
type Amendment struct {
	Label       *string   `json:"label,omitempty"`
	Description *string   `json:"description,omitempty"`
	Keywords    *[]string `json:"keywords,omitempty"`
	Schedule    *string   `json:"schedule,omitempty"`
	Retention   *Duration `json:"retention,omitempty"`
	FreshWithin *Duration `json:"fresh_within,omitempty"`
	// Columns set the descriptions of those that they name, and the others keep theirs.
	Columns []ColumnDescription `json:"columns,omitempty"`
	// Revision is the table's when it was read, and amending another is a conflict. Zero amends any.
	Revision int `json:"revision,omitempty" minimum:"0"`
	// ID is the table's too. With a Revision, amending a later table of the same name is a conflict.
	ID string `json:"id,omitempty"`
}

// ColumnDescription says what one of a table's columns holds.
type ColumnDescription struct {
	// Name is the column's name or label.
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// Difference is one field that two revisions disagree on. From or To is empty where it is absent.
type Difference struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
}

// Draft is an unsaved definition of any origin. It may have faults, makes no revision, and is seen
// only by its owner and the space's administrators.
type Draft struct {
	ID    string `json:"id"`
	Space string `json:"space"`
	Name  string `json:"name"`
	Owner string `json:"owner"`
	Definition
	// Previewed is set while the draft has sample rows of its present definition.
	Previewed bool      `json:"previewed"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Shape is what a definition would make.
type Shape struct {
	// Columns are nil if only running tells.
	Columns  warehouse.Schema `json:"columns,omitempty"`
	Key      []string         `json:"key,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
}

// Sample is some rows of a definition that has not been saved.
type Sample struct {
	Columns warehouse.Schema
	Rows    []warehouse.Row
	// Partial is set if there are more.
	Partial  bool
	Warnings []string
}

// OnInputs is the schedule that rebuilds a table whenever a stored input changes.
const OnInputs = "inputs"
