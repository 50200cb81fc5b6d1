package model

import (
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// derived is the origin of tables that are one SELECT in the warehouse's dialect.
type derived struct {
	wh *warehouse.Warehouse
}

// Complete records the dialect, so that the SQL never runs where it would mean something else.
func (o derived) Complete(definition json.RawMessage) (json.RawMessage, error) {
	var d Derived
	if err := catalog.Decode(definition, &d); err != nil || d.Dialect != "" {
		return definition, err
	}
	d.Dialect = string(o.wh.Dialect())
	completed, err := d.Definition()
	return completed.Body, err
}

func (o derived) approve(ctx context.Context, definition json.RawMessage) (d Derived, q warehouse.Query, found warehouse.Inspection, err error) {
	if err := catalog.Decode(definition, &d); err != nil {
		return d, q, found, err
	}
	if d.Dialect != string(o.wh.Dialect()) {
		return d, q, found, fault.Invalid("dialect", "the SQL is written for %s, and this warehouse is %s: save it again in that dialect", fault.Quote(d.Dialect), o.wh.Dialect())
	}
	for i, column := range d.Key {
		d.Key[i] = naming.Name(column)
	}
	q, found, err = o.wh.Approve(ctx, d.SQL, nil)
	return d, q, found, err
}

func (o derived) Describe(ctx context.Context, proposal *catalog.Proposal) (catalog.Shape, error) {
	d, q, found, err := o.approve(ctx, proposal.Definition)
	if err != nil {
		return catalog.Shape{}, err
	}
	var faults fault.List
	for _, name := range found.Tables {
		if name != naming.Name(name) {
			faults.Add("sql", "%s is not the name of a table: a query reads only the catalog's tables, and no files", fault.Quote(name))
			continue
		}
		table, err := proposal.Input(ctx, name)
		if faults.Merge("sql", err); err == nil && !table.Stored {
			faults.Add("sql", "%s is read live, and a derived table reads only stored tables: put a model or a capture between them", name)
		}
		q.With = append(q.With, warehouse.Binding{Name: name, Relation: warehouse.Relation{Schema: table.Columns}})
	}
	if len(faults) > 0 {
		return catalog.Shape{}, faults.Err()
	}
	schema, err := o.wh.Describe(ctx, q)
	if err != nil {
		return catalog.Shape{}, fault.At("sql", err)
	}
	schema = schema.Normalize()
	if _, err := schema.Select(d.Key...); err != nil {
		return catalog.Shape{}, fault.At("key", err)
	}
	return catalog.Shape{Columns: schema, Key: d.Key, Buildable: true, Volatile: found.Volatile}, nil
}

func (o derived) Build(ctx context.Context, job *catalog.Job) (catalog.Output, error) {
	d, q, found, err := o.approve(ctx, job.Definition)
	if err != nil {
		return catalog.Output{}, err
	}
	// A later engine could find a name in the SQL that was not found when it was saved.
	for _, name := range found.Tables {
		if _, err := among(job.Sources)(name); err != nil {
			return catalog.Output{}, err
		}
	}
	q.With = catalog.Bindings(job.Sources)
	stored, err := job.Build(ctx, q)
	if err == nil {
		err = job.CheckKey(ctx, stored.Relation, d.Key)
	}
	return catalog.Output{Stored: stored, Key: d.Key}, err
}
