package meta

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// Facts says how a table's columns may be aggregated. Package model works them out, and the core keeps them: with
// a version as its rows are, and with a shape as far as the keys can tell.
type Facts struct {
	// Columns leaves out those whose every value belongs to one row of the table.
	Columns map[string]ColumnFacts `json:"columns,omitempty"`
	// Hidden are columns that the segments have beside the version's own. No reader sees them.
	Hidden warehouse.Schema `json:"hidden,omitempty"`
	// Groups are the columns that it is grouped by, if it has an average or the like.
	Groups []string `json:"groups,omitempty"`
	// Subset is set for a derived table whose every row is one row of another table.
	Subset *Subset `json:"subset,omitempty"`
	// Measures are a model's.
	Measures []Measure `json:"measures,omitempty"`
	// Rollup is set for a rollup that can stand in for its model.
	Rollup *Rollup `json:"rollup,omitempty"`

	// Meanings are what an imported table's files said of its columns, such as their units.
	Meanings tabular.Meanings `json:"meanings,omitempty"`
	// Widths are the numbers of columns that an imported table had before appends added more, the latest first.
	Widths []int `json:"widths,omitempty"`
}

// Subset lets a union be checked for having the same row from two tables.
type Subset struct {
	// Of is the other table's id, and Key has the columns here that hold its key.
	Of  string   `json:"of"`
	Key []string `json:"key"`
	// Formulas has a digest of how each column is computed from that table's.
	Formulas map[string]string `json:"formulas"`
}

// Level is a column that tells totals from the rows that they cover: by its value, or by a test such as " = 'all'".
type Level = struct {
	Column string `json:"column"`
	Test   string `json:"test,omitempty"`
}

// Equal compares all that is stored of them.
func (f Facts) Equal(other Facts) bool {
	a, errA := json.Marshal(f)
	b, errB := json.Marshal(other)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// Widen returns a relation over the same segments that has the hidden columns too.
func (f Facts) Widen(r warehouse.Relation) warehouse.Relation {
	r.Schema = slices.Concat(r.Schema, f.Hidden)
	return r
}

// Mark sets, on columns that are being shown, which of them repeat and which do not add up.
func (f Facts) Mark(columns warehouse.Schema) {
	for i, c := range columns {
		for _, p := range f.Columns[c.Name].Parts {
			columns[i].Summary = cmp.Or(columns[i].Summary, p.Summary)
			columns[i].Repeats = columns[i].Repeats || p.Repeats && p.Summary == ""
		}
	}
}

// DescribeMeasures lists the measures, with the descriptions that they have among the others.
func (f Facts) DescribeMeasures(others []catalogtype.MeasureDescription) (list []catalogtype.MeasureDescription) {
	for _, m := range f.Measures {
		if at := slices.IndexFunc(others, func(other catalogtype.MeasureDescription) bool { return other.Name == m.Name }); at >= 0 {
			m.Description = others[at].Description
		}
		list = append(list, catalogtype.MeasureDescription{Name: m.Name, Label: m.Label, Type: m.Type, Description: m.Description})
	}
	return list
}

// ColumnFacts says what a column is a fact of.
type ColumnFacts struct {
	// Parts are the terms of its value that belong to other rows than the table's own, such as an order's
	// fee on each of its lines.
	Parts []Part `json:"parts,omitempty"`
	// Own is set if it has a further term, which belongs to the table's own rows.
	Own bool `json:"own,omitempty"`
	// Total is set for a sum or a count, which makes a ratio of whatever is divided by it.
	Total bool `json:"total,omitempty"`
	// Flag is set for a condition as 1 or 0. In a product it only picks rows.
	Flag bool `json:"flag,omitempty"`
}

// Part is one term of a column's value, with the rows that it belongs to.
type Part struct {
	// IDs are the columns that tell those rows apart, and are all NULL where the term has no value. There
	// are none if the rows cannot be told apart.
	IDs []string `json:"ids,omitempty"`
	// Keyed lists the ids of the tables whose keys the IDs hold. It is empty if they are row numbers, which mean
	// nothing in another table.
	Keyed string `json:"keyed,omitempty"`
	// Levels are set in place of IDs for subtotals. Rows that agree in them cover different rows.
	Levels []Level `json:"levels,omitempty"`
	// Repeats is set if one of those rows can be in several of this table's.
	Repeats bool `json:"repeats,omitempty"`
	// Expected is set if the keys say that they will be.
	Expected bool `json:"expected,omitempty"`
	// Summary is set in place of the rows for a value that cannot be added up, such as "an average".
	Summary string `json:"summary,omitempty"`
	// Of names the rows' table, and In the table whose definition has the Cause: a join, or an aggregate.
	Of    string `json:"of,omitempty"`
	In    string `json:"in,omitempty"`
	Cause string `json:"cause,omitempty"`
}

// Measure is a model's measure, as package model documents it, with the type of its values.
type Measure struct {
	Name        string         `json:"name"`
	Label       string         `json:"label,omitempty"`
	Description string         `json:"description,omitempty"`
	Expr        string         `json:"expr,omitempty"`
	Aggregate   string         `json:"aggregate,omitempty"`
	Filter      string         `json:"filter,omitempty"`
	Repeats     bool           `json:"repeats,omitempty"`
	Type        warehouse.Type `json:"type"`
	// Reads lists the columns that its expressions were found to mean.
	Reads []string `json:"reads,omitempty"`
}

// Rollup has a rollup's expressions in a canonical form, so that a question's can be compared with them.
type Rollup struct {
	// Dimensions and Totals map each expression to its column.
	Dimensions map[string]string `json:"dimensions,omitempty"`
	Totals     map[string]string `json:"totals,omitempty"`
	Filters    []string          `json:"filters,omitempty"`
}
