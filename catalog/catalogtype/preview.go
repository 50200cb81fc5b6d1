package catalogtype

import "github.com/vintage-data/vintage/warehouse"

// PreviewRows is how many rows an [ImportPreview] shows.
const PreviewRows = 10

// ImportPreview is what an import would make of one table.
type ImportPreview struct {
	Table string `json:"table"`
	// New is set if the import would create the table.
	New     bool             `json:"new,omitempty"`
	Columns warehouse.Schema `json:"columns"`
	Key     []string         `json:"key,omitempty"`
	// Rows counts those of the file, and FirstRows has the first few.
	Rows      int64           `json:"rows"`
	FirstRows []warehouse.Row `json:"first_rows"`
	// ColumnChanges and RowChanges compare the file with the table as it is now. RowChanges is nil for a
	// caller who may not read the table's rows.
	ColumnChanges []ColumnChange `json:"column_changes,omitempty"`
	RowChanges    *RowChanges    `json:"row_changes,omitempty"`
	Warnings      []string       `json:"warnings,omitempty"`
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
