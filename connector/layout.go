package connector

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// field is a source's column as the catalog shows it.
type field struct {
	warehouse.Column
	source SourceColumn
	// typeChosen says that types names the column, even if with the type that it has anyway.
	typeChosen bool
}

// asked returns the source's column with its type override, as a driver is asked for it.
func (f field) asked() SourceColumn {
	column := f.source
	column.Type = f.Type
	return column
}

// overridden tells whether the field has another type than its source's column.
func (f field) overridden() bool { return f.Type != f.source.Type }

type fields []field

// nameFields names a source's columns. One whose id is in kept has the name that it had before, even if the
// source has renamed it. Any other keeps the name that its heading has among the known columns.
func nameFields(columns []SourceColumn, kept map[string]string, known warehouse.Schema) fields {
	var byID, headings warehouse.Schema
	for _, c := range columns {
		if name, found := kept[c.ID]; found {
			byID = append(byID, warehouse.Column{Name: name})
		} else {
			headings = append(headings, warehouse.Column{Name: c.Name})
		}
	}
	// Those with ids come first, and so claim their own names.
	named := slices.Concat(byID, headings).NormalizeAfter(withOthers(byID, known))[len(byID):]
	all := make(fields, len(columns))
	for i, c := range columns {
		name, found := kept[c.ID]
		if !found {
			name, named = named[0].Name, named[1:]
		}
		all[i] = field{warehouse.Column{Name: name, Label: naming.Storable(naming.Label(c.Name, name)), Type: c.Type}, c, false}
	}
	return all
}

// withOthers returns columns, followed by those of the earlier ones that have other names.
func withOthers(columns, earlier warehouse.Schema) warehouse.Schema {
	others := slices.DeleteFunc(slices.Clone(earlier), func(c warehouse.Column) bool { return columns.Index(c.Name) >= 0 })
	return slices.Concat(columns, others[:min(len(others), warehouse.MaxColumns)])
}

// knownColumns returns an exposure's [exposureRow.KnownColumns]. For one of storage format 1, they are the
// table's own, and then the source's others as that format named them.
func knownColumns(row *exposureRow, shown warehouse.Schema, source SourceTable) warehouse.Schema {
	if row.KnownColumns != nil {
		return row.KnownColumns
	}
	names := make([]string, len(source.Columns))
	for i, c := range source.Columns {
		names[i] = naming.Stem(naming.Format1Name(c.Name))
	}
	var others warehouse.Schema
	for i, name := range naming.Distinct(names) {
		others = append(others, warehouse.Column{Name: name, Label: naming.Label(source.Columns[i].Name, name), Type: source.Columns[i].Type})
	}
	return withOthers(shown, others)
}

// overrideTypes gives the source's columns the types of the fields that show them.
func (all fields) overrideTypes(columns []SourceColumn) {
	for _, f := range all {
		columns[slices.Index(columns, f.source)] = f.asked()
	}
}

// names maps column ids to names, for a later call of [nameFields].
func (all fields) names() map[string]string {
	names := map[string]string{}
	for _, f := range all {
		if f.source.ID != "" {
			names[f.source.ID] = f.Name
		}
	}
	return names
}

func (all fields) schema() warehouse.Schema {
	schema := make(warehouse.Schema, len(all))
	for i, f := range all {
		schema[i] = f.Column
	}
	return schema
}

// find looks a column up by its name in the catalog or at the source. Where columns have ids, one that the
// source has renamed goes on answering to its name in the catalog.
func (all fields) find(text string) (*field, error) {
	renamed := func(f field) bool {
		return f.source.ID != "" && (f.Name == text || f.Name == naming.Name(text) && !naming.Same(f.source.Name, f.Name))
	}
	if at := slices.IndexFunc(all, renamed); at >= 0 {
		return &all[at], nil
	}
	if at := slices.IndexFunc(all, func(f field) bool { return f.source.Name == text }); at >= 0 {
		return &all[at], nil
	}
	schema := all.schema()
	if found, err := schema.Find(text); err == nil {
		return &all[schema.Index(found.Name)], nil
	}
	return nil, fault.Invalid("", "the source has no column %s", fault.Quote(text))
}

// named translates a source's column names, or returns nil unless it has them all.
func (all fields) named(sourceNames []string) []string {
	var names []string
	for _, name := range sourceNames {
		at := slices.IndexFunc(all, func(f field) bool { return f.source.Name == name })
		if at < 0 {
			return nil
		}
		names = append(names, all[at].Name)
	}
	return names
}

func (all fields) override(types map[string]warehouse.Type, faults *fault.List) {
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if f, err := all.find(name); err != nil {
			faults.Merge("types."+name, err)
		} else {
			f.Type, f.typeChosen = types[name], true
		}
	}
}

func (f field) numberAsText() bool {
	return f.Type.Kind == warehouse.String && wideNumber.MatchString(f.source.Native)
}

// wideNumbers warns of the numbers that no decimal is sure to hold, unless their type was chosen.
func (all fields) wideNumbers() (warnings []string) {
	for _, f := range all {
		switch {
		case f.overridden():
		case f.numberAsText():
			warnings = append(warnings, fmt.Sprintf("column %s is a %s, which no decimal is sure to hold, so it arrives as text: "+
				"to compute with it, set its type under types, such as decimal(38,2)", f.Name, f.source.Native))
		case f.Type.Kind == warehouse.Decimal && f.source.Native == "numeric":
			warnings = append(warnings, fmt.Sprintf("column %s is a numeric with no precision, so it arrives as %s, "+
				"and a value with more digits fails the run: round an average or a quotient, or set its type under types", f.Name, f.Type))
		}
	}
	return warnings
}

var wideNumber = regexp.MustCompile(`(?i)^(nullable\(|lowcardinality\()*(numeric|decimal|u?int128|u?int256)[(\d, )]*$`)

// layout is an exposure, resolved against a source's table.
type layout struct {
	table SourceTable
	// all has the columns that are left out too.
	all, shown fields
	// known are all, followed by those that the source no longer has.
	known      warehouse.Schema
	conditions []condition
	maxRows    int
}

// layOut resolves an exposure. Row and shown are nil for a table that has not been saved.
func (e Exposure) layOut(table SourceTable, row *exposureRow, shown warehouse.Schema) (*layout, error) {
	l := &layout{table: table, maxRows: e.MaxRows}
	var kept map[string]string
	if row != nil {
		kept, l.known = row.ColumnNames, knownColumns(row, shown, table)
	}
	l.all = nameFields(table.Columns, kept, l.known)
	l.known = withOthers(l.all.schema(), l.known)
	var faults fault.List
	l.all.override(e.Types, &faults)
	if len(e.Columns) == 0 {
		l.shown = l.all
	}
	for i, name := range e.Columns {
		switch f, err := l.all.find(name); {
		case err != nil:
			faults.Merge(fault.Index("columns", i), err)
		case slices.Contains(l.shown, *f):
			faults.Add(fault.Index("columns", i), "%s is named twice", f.Name)
		default:
			l.shown = append(l.shown, *f)
		}
	}
	for i, filter := range e.Filters {
		c, err := l.all.condition(filter)
		if err == nil {
			err = c.checkRange()
		}
		faults.Merge(fault.Index("filters", i), err)
		l.conditions = append(l.conditions, c)
	}
	return l, faults.Err()
}

func (l *layout) scan() scan {
	return scan{fields: l.shown, conditions: l.conditions, maxRows: l.maxRows, withholds: len(l.conditions) > 0}
}

// key is the source's, if the space sees all of it with the source's own types.
func (l *layout) key() []string {
	return slices.DeleteFunc(slices.Clone(l.shown), field.overridden).named(l.table.Key)
}

// pick returns the source's columns behind some that were saved, with the names and types that were
// saved. A column's label is what the source called it.
func (all fields) pick(saved warehouse.Schema) (fields, error) {
	picked := make(fields, len(saved))
	for i, column := range saved {
		at := slices.IndexFunc(all, func(f field) bool { return f.Name == column.Name && f.Label == column.Label })
		if at < 0 {
			at = slices.IndexFunc(all, func(f field) bool { return f.source.Name == cmp.Or(column.Label, column.Name) })
		}
		if at < 0 || slices.ContainsFunc(picked[:i], func(f field) bool { return f.source == all[at].source }) {
			return nil, fault.Invalid("", "the source no longer has the column %s", column.Name)
		}
		if now := all[at]; now.source.Native == "money" && column.Type.Kind == warehouse.String && now.Type.Kind != warehouse.String {
			return nil, fault.Invalid("", "the column %s is money, which is now a decimal, and it was saved as text: "+
				"give it the type %s under types, or string if it must stay text", column.Name, now.Type)
		}
		picked[i] = field{column, all[at].source, all[at].typeChosen}
	}
	return picked, nil
}
