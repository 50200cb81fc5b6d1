package catalogtype

import (
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/format/jsonomit"
	"github.com/vintage-data/vintage/warehouse"
)

// TableState is where a table is in its life.
type TableState string

// The states.
const (
	Active  TableState = "active"
	Trashed TableState = "trashed"
	// Deleted is a tombstone, which releases may still name. Its name is free for a new table.
	Deleted TableState = "deleted"
	// Hidden is withdrawn by its origin. No call finds it.
	Hidden TableState = "hidden"
)

// Table is anything with a name, columns and rows.
type Table struct {
	ID          string     `json:"id"`
	Space       string     `json:"space"`
	Name        string     `json:"name"`
	Label       string     `json:"label,omitempty"`
	Description string     `json:"description,omitempty"`
	Keywords    []string   `json:"keywords,omitempty"`
	Origin      string     `json:"origin"`
	Owner       string     `json:"owner"`
	State       TableState `json:"state"`
	Enabled     bool       `json:"enabled"`
	// Private is set if it is not shared with its space, whatever its definition says. It is given only by Catalog.Table.
	Private bool `json:"private,omitempty"`
	// Restricted is set on the restricted table itself, and not on those built from it.
	Restricted bool `json:"restricted"`
	// RestrictedInput is set if its rows come from a restricted table, and are not cleared. It is given only by
	// Catalog.Table and Catalog.Tables.
	RestrictedInput bool `json:"restricted_input,omitempty"`

	// Columns are those of the definition. Until the next build, the current version may differ.
	Columns warehouse.Schema `json:"columns"`
	Key     []string         `json:"key,omitempty"`
	// Measures are those of a model's definition.
	Measures []MeasureDescription `json:"measures,omitempty"`
	// ForeignKeys are given only by Catalog.Table, and only to tables that the caller can see.
	ForeignKeys []warehouse.ForeignKey `json:"foreign_keys,omitempty"`
	Revision    int                    `json:"revision"`
	// Broken says why the definition no longer fits its inputs, after a forced change to one. The
	// details describe those inputs, so they take edit access.
	Broken string `json:"broken,omitempty"`
	// Health is zero for a healthy table. Outdated is set if the rows were built from an earlier definition.
	// Both are given only by Catalog.Table and Catalog.Tables.
	Health   Health `json:"health,omitzero"`
	Outdated bool   `json:"outdated,omitempty"`

	// Stored is false for a table that is read live, which has no versions.
	Stored bool `json:"stored"`
	// Buildable is true if a run can bring it up to date from its definition, with no rows loaded.
	Buildable bool `json:"buildable"`
	// Version is the current one, and 0 before the first.
	Version int   `json:"version"`
	Rows    int64 `json:"rows" required:"false"`
	// RowsWithheld is set, and Rows is [Withheld], if the caller may not read the rows.
	RowsWithheld bool `json:"rows_withheld,omitempty"`
	// AsOf is when the run that last made or confirmed the current version began.
	AsOf time.Time `json:"as_of,omitzero"`
	// StableName is reserved for the view that outside SQL tools read, as schema.table. There is no view
	// while the table is unbuilt, in the trash, restricted, or built from a restricted table and not cleared.
	StableName string `json:"stable_name,omitempty"`

	Schedule  string    `json:"schedule,omitempty"`
	NextRunAt time.Time `json:"next_run_at,omitzero"`
	Retention Duration  `json:"retention,omitempty"`
	// FreshWithin is how old AsOf may be before the table is stale. Zero means any age.
	FreshWithin Duration `json:"fresh_within,omitempty"`

	// Unshared is given only by Catalog.RestoreVersion, and names the tables that it stopped sharing.
	Unshared []string `json:"unshared,omitempty"`
	// Access is what the caller has been granted, and at most read for a reader or a token with a scope.
	Access    access.Level `json:"access,omitempty"`
	CreatedAt time.Time    `json:"created_at"`
	UpdatedAt time.Time    `json:"updated_at"`
}

// Ref names t.
func (t Table) Ref() Ref { return Ref{t.Space, t.Name} }

// Ref names a table or a dataset. Name goes through the naming rule, so "Stop Amenities" finds
// stop_amenities.
type Ref struct {
	// Space is a space's name, or the text that it was created with. It is the default space when empty.
	Space string
	Name  string
}

// Space is a tenant. Names are unique within it, and nothing crosses from one to another.
type Space struct {
	Name string `json:"name"`
	// Label is the text that it was created with, unless that is its Name.
	Label     string    `json:"label,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

// DefaultSpace always exists. An empty space name means this one.
const DefaultSpace = "default"

// MeasureDescription says what one of a model's measures is.
type MeasureDescription struct {
	Name        string         `json:"name"`
	Label       string         `json:"label,omitempty"`
	Type        warehouse.Type `json:"type"`
	Description string         `json:"description,omitempty"`
}

// TableFilter narrows a list of tables. Its zero value lists all that are not in the trash.
type TableFilter struct {
	// Search is words that must each occur, in any case, in the name, label, description, keywords,
	// columns or measures, with their descriptions.
	Search string `query:"search"`
	Origin string `query:"origin"`
	Owner  string `query:"owner"`
	// State is active when empty. Trashed lists the trash, and Deleted the tombstones.
	State TableState `query:"state" enum:"active,trashed,deleted"`
}

// Withheld stands for a count of rows that the caller may not read. JSON leaves such a count out.
const Withheld = -1

// MarshalJSON leaves out a count that is withheld.
func (t Table) MarshalJSON() ([]byte, error) {
	type plain Table
	return jsonomit.Marshal(plain(t), t.RowsWithheld, "rows")
}
