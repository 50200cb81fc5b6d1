package meta

import (
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/warehouse"
)

// ColumnDescriptions are kept apart from columns, so that they outlast each version and never make one.
// A name is the column's own, or as it was written if the table had no such column then.
type ColumnDescriptions []catalogtype.ColumnDescription

// On returns a copy of the columns with their descriptions.
func (list ColumnDescriptions) On(columns warehouse.Schema) warehouse.Schema {
	described := slices.Clone(columns)
	for _, d := range list {
		if at := FindColumn(described, d.Name); at >= 0 && (described[at].Description == "" || described[at].Name == d.Name) {
			described[at].Description = d.Description
		}
	}
	return described
}

// FindColumn returns the position of the column that text means, or -1.
func FindColumn(columns warehouse.Schema, text string) int {
	if at := columns.Index(text); at >= 0 {
		return at
	}
	found, _ := columns.Find(text) // No column has the empty name that comes with an error.
	return columns.Index(found.Name)
}

// Descriptions are those of a table and its columns at one time.
type Descriptions struct {
	Table    string                           `json:"table,omitempty"`
	Columns  ColumnDescriptions               `json:"columns,omitempty"`
	Measures []catalogtype.MeasureDescription `json:"measures,omitempty"`
}

// Descriptions returns those that t has now.
func (t *Table) Descriptions() *Descriptions {
	return &Descriptions{Table: t.Description, Columns: t.Shape.Descriptions, Measures: t.Shape.Facts.DescribeMeasures(nil)}
}

// Described is [Table.Public] with the columns' descriptions. Origins are given columns without them,
// since they compare and store what they get.
func (t *Table) Described(level access.Level) catalogtype.Table {
	table := t.Public(level)
	table.Columns, table.Measures = t.Shape.Descriptions.On(table.Columns), t.Shape.Facts.DescribeMeasures(nil)
	return table
}
