package connector

import (
	"cmp"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/warehouse"
)

// AllTables is the [Exposure.Table] that stands for every table of the source.
const AllTables = "*"

// Exposure says how much of a source's table a space sees.
type Exposure struct {
	// Table is the source's, as "schema.name", or by its name alone where that is enough.
	Table string `json:"table"`
	// As is its name in the space. By default it is the source's, without the schema.
	As          string   `json:"as,omitempty"`
	Label       string   `json:"label,omitempty"`
	Description string   `json:"description,omitempty"`
	Keywords    []string `json:"keywords,omitempty"`
	// Descriptions are those of some columns. They show no column and hide none.
	Descriptions []catalog.ColumnDescription `json:"descriptions,omitempty"`
	// Private keeps the table from the rest of its space. Only a grant shares it again.
	Private bool `json:"private,omitempty"`

	// Columns are the only ones that the space sees. Nil keeps those that the table has or last
	// had, and an empty list means all.
	Columns []string `json:"columns,omitzero"`
	// Filters all hold for each row that the space sees. They may use columns that it does not.
	// Nil keeps those that the table has or last had, and an empty list means none.
	Filters []warehouse.Filter `json:"filters,omitzero"`
	// Types override those of some columns. A value that does not fit exactly fails the read.
	Types map[string]warehouse.Type `json:"types,omitempty"`
	// MaxRows, if above zero, fails a read or a sync that has more.
	MaxRows int `json:"max_rows,omitempty"`

	// Cache is how long a live read may be answered with the rows of an earlier one.
	Cache catalog.Duration `json:"cache,omitempty"`

	// Schedule and Retention are for a table that is synced.
	Schedule  string           `json:"schedule,omitempty"`
	Retention catalog.Duration `json:"retention,omitempty"`
	// FreshWithin is how long it may go without being brought up to date before it is stale. Zero means for ever.
	FreshWithin catalog.Duration `json:"fresh_within,omitempty"`
	// File is for a table of a file connection.
	File *warehouse.FileOptions `json:"file,omitempty"`
	// Units confirms, by column, that the file now has another unit or currency than it had. Otherwise that fails the sync.
	Units map[string]string `json:"units,omitempty"`

	// Revision is the one that [Connections.Exposures] gave. Exposing over another is a conflict.
	// Zero skips the check, and [catalog.BaseNew] requires that there be no such table yet. With zero, an
	// empty Label, Description, Descriptions, Keywords, Schedule, Retention or FreshWithin keeps the table's.
	Revision int `json:"revision,omitempty"`
	// TableID is read with Revision, and tells the table from a later one of the same name.
	TableID string `json:"table_id,omitempty"`
}

// exposed is the saved definition of a live or synced table. It has no As and no Revision.
type exposed struct {
	Name       string `json:"name"`
	Connection string `json:"connection"`
	Exposure
}

// scope is the part of a definition that decides which rows it yields, and how fresh they are.
func (d exposed) scope() exposed {
	return exposed{Connection: d.Connection, Exposure: Exposure{
		Table: d.Table, Columns: d.Columns, Filters: d.Filters, Types: d.Types, MaxRows: d.MaxRows, Cache: d.Cache, File: d.File,
	}}
}

// keepUnnamed fills the descriptive and scheduling fields that d leaves empty from the old definition.
// It is for a caller who gave no revision, and so may not have seen them.
func (d *exposed) keepUnnamed(old Exposure) {
	d.Label, d.Description = cmp.Or(d.Label, old.Label), cmp.Or(d.Description, old.Description)
	d.Schedule, d.Retention = cmp.Or(d.Schedule, old.Schedule), cmp.Or(d.Retention, old.Retention)
	d.FreshWithin = cmp.Or(d.FreshWithin, old.FreshWithin)
	if d.Keywords == nil {
		d.Keywords = old.Keywords
	}
	if d.Descriptions == nil {
		d.Descriptions = old.Descriptions
	}
}
