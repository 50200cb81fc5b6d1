package connector

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// field is a source's column as the catalog shows it.
type field struct {
	warehouse.Column
	source SourceColumn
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

// nameFields names a source's columns. One whose id is in kept has the name that it had before, and
// no other column takes that name.
func nameFields(columns []SourceColumn, kept map[string]string) fields {
	taken := map[string]bool{}
	for _, c := range columns {
		taken[kept[c.ID]] = true
	}
	all := make(fields, len(columns))
	for i, fresh := range naming.Columns(Schema(columns).Names()) {
		c := columns[i]
		name, known := kept[c.ID]
		if !known {
			name = fresh
			for n := 2; taken[name]; n++ {
				name = fresh + "_" + strconv.Itoa(n)
			}
			taken[name] = true
		}
		all[i] = field{warehouse.Column{Name: name, Label: naming.Storable(naming.Label(c.Name, name)), Type: c.Type}, c}
	}
	return all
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

// find looks a column up by its name in the catalog or at the source. Where columns have ids the
// catalog's name wins, since a rename leaves that one alone.
func (all fields) find(text string) (*field, error) {
	here := slices.IndexFunc(all, func(f field) bool { return f.Name == naming.Name(text) })
	there := slices.IndexFunc(all, func(f field) bool { return f.source.Name == text })
	switch {
	case here >= 0 && (there < 0 || all[here].source.ID != ""):
		return &all[here], nil
	case there >= 0:
		return &all[there], nil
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
			f.Type = types[name]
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

var wideNumber = regexp.MustCompile(`(?i)^(numeric|decimal)[(\d, )]*$`)

// layout is an exposure, resolved against a source's table.
type layout struct {
	table SourceTable
	// all has the columns that are left out too.
	all, shown fields
	conditions []condition
	maxRows    int
}

func (e Exposure) layOut(table SourceTable, kept map[string]string) (*layout, error) {
	l := &layout{table: table, all: nameFields(table.Columns, kept), maxRows: e.MaxRows}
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
		picked[i] = field{column, all[at].source}
	}
	return picked, nil
}
