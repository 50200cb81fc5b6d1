package catalogtype

import "github.com/vintage-data/vintage/warehouse"

// ImportPreview is what an import would make of one table.
type ImportPreview struct {
	Table string `json:"table"`
	// New is set if the import would create the table.
	New     bool             `json:"new,omitempty"`
	Columns warehouse.Schema `json:"columns"`
	Key     []string         `json:"key,omitempty"`
	// Rows counts those of the file, and FirstRows has the first ten.
	Rows      int64           `json:"rows"`
	FirstRows []warehouse.Row `json:"first_rows"`
	// ColumnChanges and RowChanges compare the file with the table as it is now. RowChanges is nil for a
	// caller who may not read the table's rows.
	ColumnChanges []ColumnChange `json:"column_changes,omitempty"`
	RowChanges    *RowChanges    `json:"row_changes,omitempty"`
	Warnings      []string       `json:"warnings,omitempty"`
	// Base is what a file was compared with, for [LoadOptions.Expect].
	Base TableVersion `json:"-"`
	// Records is given for a managed table.
	Records *RecordChanges `json:"records,omitempty"`
}

// RecordChanges is what an import would do to a managed table's records, beyond the counts in [RowChanges].
// Those counts include the rows that conflict only if the import accepts them.
type RecordChanges struct {
	// Unchanged counts the rows that their records hold already.
	Unchanged int64 `json:"unchanged"`
	// Conflicting counts those that would repeat a record, or undo an edit or a retraction.
	Conflicting int64 `json:"conflicting"`
	// Additions, Updates and Conflicts have the first 50 rows of each kind.
	// A row that conflicts is only among Conflicts.
	Additions []LineChange `json:"additions,omitempty"`
	Updates   []LineChange `json:"updates,omitempty"`
	Conflicts []LineChange `json:"conflicts,omitempty"`
	// Fingerprint stands for all these changes, whatever is chosen for the conflicts. An import can expect it.
	Fingerprint string `json:"fingerprint"`
}

// LineChange is what one row of a file would do.
type LineChange struct {
	Line int `json:"line"`
	// Record is the id of the one that the row would update, or that it conflicts with.
	Record string `json:"record,omitempty"`
	// Before has the record's present values, and is nil for a row that would be added. Before and After have the
	// preview's columns.
	Before warehouse.Row `json:"before,omitempty"`
	After  warehouse.Row `json:"after"`
	// Conflict says what the row would repeat or undo.
	Conflict string `json:"conflict,omitempty"`
}

// ColumnChange is a column that would get another type. From is zero for one that would be added, and To
// for one that would be removed.
type ColumnChange struct {
	Name string         `json:"name"`
	From warehouse.Type `json:"from,omitzero" required:"false"`
	To   warehouse.Type `json:"to,omitzero" required:"false"`
}

// RowChanges counts the rows that would differ. Without a key, a row that changes is removed and added.
type RowChanges struct {
	Added   int64 `json:"added"`
	Removed int64 `json:"removed"`
	Changed int64 `json:"changed"`
}
