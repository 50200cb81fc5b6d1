package catalogtype

import (
	"time"

	"github.com/vintage-data/vintage/internal/format/jsonomit"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// VersionState says whether a version's rows can still be read.
type VersionState string

// The states.
const (
	Kept VersionState = "kept"
	// Erased is a pinned version whose rows an administrator removed. A version that retention
	// removes leaves no trace but its run.
	Erased VersionState = "erased"
)

// Version is a table's rows at one time. They never change.
type Version struct {
	Number  int              `json:"number"`
	State   VersionState     `json:"state"`
	Columns warehouse.Schema `json:"columns"`
	Key     []string         `json:"key,omitempty"`
	Rows    int64            `json:"rows" required:"false"`
	// RowsWithheld is set, and Rows is [Withheld], if the caller may not read the rows.
	RowsWithheld bool `json:"rows_withheld,omitempty"`
	// Position is how far into its log a version of a managed table reaches.
	Position int64 `json:"position,omitempty"`
	// Revision is that of the definition that made it.
	Revision int    `json:"revision"`
	Run      string `json:"run,omitempty"`
	// Inputs are those that the caller can see.
	Inputs       []Input   `json:"inputs,omitempty"`
	CreatedAt    time.Time `json:"created_at"`
	SupersededAt time.Time `json:"superseded_at,omitzero"`
}

// Input is a table as a run found it: a stored one at a Version, or a live one at a Revision.
type Input struct {
	ID       string `json:"id"`
	Table    string `json:"table"`
	Version  int    `json:"version,omitempty"`
	Revision int    `json:"revision,omitempty"`
}

// Damage is a version whose rows are missing from the warehouse, or are not as many as were written.
// Reading it is an error, of the kind catalog.ErrConflict.
type Damage struct {
	TableID string `json:"table_id"`
	Table   string `json:"table"`
	Version int    `json:"version"`
	// Current is set for the table's current version, and Released for one that a release pins.
	Current  bool `json:"current"`
	Released bool `json:"released"`
}

// Swept is what a sweep removed.
type Swept struct {
	Versions int `json:"versions"`
	// Orphans counts warehouse tables that dead runs and reads had left.
	Orphans int `json:"orphans"`
}

// MarshalJSON leaves out a count that is withheld.
func (v Version) MarshalJSON() ([]byte, error) {
	type plain Version
	return jsonomit.Marshal(plain(v), v.RowsWithheld, "rows")
}

// RowPage is some of a table's rows.
type RowPage struct {
	Columns warehouse.Schema
	// Version is the one that was read, and 0 for a live table.
	Version int
	paging.Page[warehouse.Row]
}

// Query is one SELECT over the tables of a space, in the warehouse's own dialect.
type Query struct {
	// Space is the default space when empty.
	Space string
	SQL   string
	// Params fill the placeholders ? or $1, $2 and so on. Each is a [warehouse.Value], or a Go value
	// that [warehouse.ValueOf] takes. A slice of them is a list, for IN (?), and a []byte is one value.
	Params []any
	// Versions reads the named tables at older versions.
	Versions map[string]int
	// Plan reads the tables as the plan with this id has them.
	Plan string
	// Columns guards SQL that was generated for certain columns: the query is refused as a conflict if
	// a table named here has others.
	Columns map[string]warehouse.Schema
	// Timeout shortens the catalog's time limit.
	Timeout time.Duration
}
