package warehouse

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/internal/naming"
)

// Trace says where one column of a query's result comes from. Tables have their bound names.
type Trace struct {
	// From has each column that the value is computed from. Those that only choose rows are left out.
	From []ColumnRef
}

// tracer is a [Driver] that can follow columns through its engine's syntax tree.
type tracer interface {
	// Trace follows each column of s to the common table expressions that tables has, by their names.
	// It returns nil if it cannot.
	Trace(ctx context.Context, s Statement, tables map[string]Binding) ([]Trace, error)
}

// Trace returns the lineage of each column of an approved query, whose bindings need only a Schema.
// Where the SQL cannot be followed, a column is from all that it might be from.
func (w *Warehouse) Trace(ctx context.Context, q Query) ([]Trace, error) {
	return recalled(ctx, w, q, func() ([]Trace, error) { return w.trace(ctx, q) })
}

func (w *Warehouse) trace(ctx context.Context, q Query) ([]Trace, error) {
	schema, err := w.Describe(ctx, q)
	if err != nil {
		return nil, err
	}
	var traces []Trace
	if engine, ok := w.engine.(tracer); ok {
		marked, tables := markTables(q)
		if traces, err = engine.Trace(ctx, w.statement(marked), tables); err != nil && !errors.Is(err, ErrInvalid) {
			return nil, err
		}
	}
	if len(traces) == len(schema) {
		return traces, nil
	}
	var all []ColumnRef
	for _, b := range q.With {
		for _, c := range b.Relation.Schema {
			all = append(all, ColumnRef{b.Name, c.Name})
		}
	}
	return slices.Repeat([]Trace{{From: slices.Clip(all)}}, len(schema)), nil
}

// markTables puts an empty table with a random name beneath each binding. The SQL may define a bound
// name again, but not one of these.
func markTables(q Query) (Query, map[string]Binding) {
	marked, tables := Query{SQL: q.SQL, Params: q.Params}, map[string]Binding{}
	for _, b := range q.With {
		mark, columns := "t"+naming.NewID(), b.Relation.Schema
		tables[mark] = b
		marked.With = append(marked.With,
			Binding{mark, Relation{Schema: columns}}, Binding{b.Name, Relation{Schema: columns, Query: &Query{SQL: "SELECT * FROM " + mark}}})
	}
	return marked, tables
}
