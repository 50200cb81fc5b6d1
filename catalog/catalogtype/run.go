package catalogtype

import (
	"time"

	"github.com/vintage-data/vintage/internal/format/jsonomit"
)

// RunState is how far a run has got.
type RunState string

// The states.
const (
	Pending   RunState = "pending"
	Running   RunState = "running"
	Succeeded RunState = "succeeded"
	Failed    RunState = "failed"
	// Canceled is stopped by someone, or by the failure of a table that it reads.
	Canceled RunState = "canceled"
	// Skipped had nothing to do, as neither the definition nor an input had changed.
	Skipped RunState = "skipped"
)

// Ended tells whether the state is final.
func (s RunState) Ended() bool { return s != Pending && s != Running }

// Trigger is what started a run.
type Trigger string

// The triggers.
const (
	ByHand     Trigger = "manual"
	ByLoad     Trigger = "load"
	BySchedule Trigger = "schedule"
	ByInputs   Trigger = "inputs"
	// ByPlan is the promotion of a plan, or its undoing. Such a run builds nothing.
	ByPlan Trigger = "plan"
)

// Run is one attempt to make a version.
type Run struct {
	// ID is empty if the run was refused before it began. Such a run is in no history.
	ID      string   `json:"id,omitempty"`
	Space   string   `json:"space"`
	Table   string   `json:"table"`
	State   RunState `json:"state"`
	Trigger Trigger  `json:"trigger"`
	Actor   string   `json:"actor"`
	// Revision and Inputs are what it read, as far as the caller can see them.
	Revision int     `json:"revision,omitempty"`
	Inputs   []Input `json:"inputs,omitempty"`
	// Version is the one that resulted. Changed is false if that was the current one again.
	Version int  `json:"version,omitempty"`
	Changed bool `json:"changed" required:"false"`
	// Incremental is set if a model or a rollup was built from the changes to its inputs. If it could have been, as it
	// had a version already, WholeBecause says why it was not.
	Incremental  bool   `json:"incremental,omitempty"`
	WholeBecause string `json:"whole_because,omitempty"`
	// Rows counts the version's rows, or while it runs those loaded so far.
	Rows int64 `json:"rows" required:"false"`
	// RowsWithheld is set, and Rows is [Withheld], if the caller may not read the rows. Changed and the two
	// fields after it then say nothing.
	RowsWithheld bool `json:"rows_withheld,omitempty"`
	// Unshared names the tables that stopped being shared with the space because of it. Only its actor
	// and administrators see them.
	Unshared []string `json:"unshared,omitempty"`
	// Warnings and Error may quote rows, so they are withheld from those who may not read them.
	Warnings  []string  `json:"warnings,omitempty"`
	Error     string    `json:"error,omitempty"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	Duration  Duration  `json:"duration,omitempty"`
}

// MarshalJSON leaves out what is withheld.
func (r Run) MarshalJSON() ([]byte, error) {
	type plain Run
	return jsonomit.Marshal(plain(r), r.RowsWithheld, "rows", "changed")
}

// LoadOptions go with rows that are imported or loaded into a table. What is left empty stays as it was.
type LoadOptions struct {
	Label       string
	Description string
	// Key names columns that must be unique together and never NULL. Later loads are held to it.
	Key []string
	// Retention is how long superseded versions are kept.
	Retention Duration
	// Private keeps the table from the rest of its space.
	Private bool
	// Force allows a column in use to be removed or retyped.
	Force bool
	// Mode is for this load alone. Without one, the rows replace the table's.
	Mode LoadMode
	// Conflicts is for this load alone too. It says what an append does with rows that the table has already.
	Conflicts OnConflict
	// Expect, unless it is nil, has by name how the caller last saw each table. One that it lacks must be new.
	// A load into a table that has changed since is a conflict.
	Expect map[string]TableVersion
}

// TableVersion identifies a table's rows. It is zero for a table that does not exist.
type TableVersion struct {
	TableID string
	Version int
}

// LoadMode says what becomes of the rows that a table already has.
type LoadMode string

// The modes of a load. To append or merge, the new rows must have each of the table's columns, and may have more.
const (
	// LoadReplace keeps none.
	LoadReplace LoadMode = "replace"
	// LoadAppend keeps all. A key must still be unique in the whole table. Without one, rows that seem to have been added
	// before are a conflict.
	LoadAppend LoadMode = "append"
	// LoadMerge keeps those whose key is not among the new rows.
	LoadMerge LoadMode = "merge"
)

// OnConflict is what an import does with rows that conflict. Those would repeat rows of a table that has no key,
// or undo an edit or a retraction of a record.
type OnConflict string

// The choices.
const (
	// RefuseConflicts imports nothing.
	RefuseConflicts OnConflict = ""
	// SkipConflicts imports the other rows.
	SkipConflicts OnConflict = "skip"
	// AcceptConflicts imports every row.
	AcceptConflicts OnConflict = "accept"
)
