package catalogtype

import "github.com/vintage-data/vintage/warehouse"

// TableSchema is a table as a query finds it.
type TableSchema struct {
	ID, Name, Description, Owner string
	// Stored is false for a view or a live table.
	Stored bool
	// Rows is [Withheld] if the caller may not read them.
	Rows int64
	// Columns and Key are those of the version, where the table has one that the caller may read.
	Columns warehouse.Schema
	Key     []string
	// ForeignKeys lead only to tables of the same list.
	ForeignKeys []warehouse.ForeignKey
}
