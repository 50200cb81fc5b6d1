// Package lineage says what each part of a SELECT does to the lineage of columns, whatever the engine.
// A driver walks its engine's syntax tree, and combines traces with these functions. None changes its
// arguments.
package lineage

import (
	"cmp"
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// Table traces the columns of a bound table.
func Table(b warehouse.Binding) []warehouse.Trace {
	traces := make([]warehouse.Trace, len(b.Relation.Schema))
	for i, c := range b.Relation.Schema {
		traces[i].From = []warehouse.ColumnRef{{Table: b.Name, Column: c.Name}}
	}
	return traces
}

// Computed traces a value that is made from others.
func Computed(parts ...warehouse.Trace) warehouse.Trace {
	var from []warehouse.ColumnRef
	for _, part := range parts {
		from = append(from, part.From...)
	}
	slices.SortFunc(from, func(a, b warehouse.ColumnRef) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Column, b.Column))
	})
	return warehouse.Trace{From: slices.Compact(from)}
}

// Union traces the columns of branches that are stacked by position.
func Union(branches ...[]warehouse.Trace) (columns []warehouse.Trace) {
	for _, branch := range branches {
		for i, part := range branch {
			if i == len(columns) {
				columns = append(columns, warehouse.Trace{})
			}
			columns[i] = Computed(columns[i], part)
		}
	}
	return columns
}

// Recursive traces the columns of a recursive union, in which a value can move from any column to any other.
func Recursive(branches ...[]warehouse.Trace) []warehouse.Trace {
	columns := Union(branches...)
	return slices.Repeat([]warehouse.Trace{Computed(columns...)}, len(columns))
}
