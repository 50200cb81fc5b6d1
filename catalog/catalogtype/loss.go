package catalogtype

import (
	"time"
)

// Loss is what catalog.Rewind would give up.
type Loss struct {
	// Problem says why the two halves do not open together. It is empty if they do.
	Problem string
	// Dropped lists the rows in the warehouse that belong to none of this catalog's versions.
	Dropped []DroppedRows
	// Records lists the managed tables of which the warehouse has later records than this catalog.
	Records []LostRecords
	// Forgotten lists, as schema.table, the stable names of tables that this catalog does not have.
	Forgotten []string
	// Damaged lists, as space.table, the tables that have a version whose rows the warehouse lacks.
	Damaged []string
	// Code identifies this loss, and is given to catalog.Rewind to accept it. It is empty if there is nothing to do.
	Code string
}

// DroppedRows is a table in the warehouse that a rewind would drop.
type DroppedRows struct {
	Name    string
	Columns []string
	Rows    int64
	Written time.Time
}

// LostRecords counts the additions, edits and retractions of one table, named as space.table.
type LostRecords struct {
	Table   string
	Changes int64
}
