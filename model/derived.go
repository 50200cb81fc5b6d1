package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

type derivedOrigin struct {
	wh *warehouse.Warehouse
}

// Complete records the dialect, so that the SQL never runs where it would mean something else.
func (o derivedOrigin) Complete(definition json.RawMessage) (json.RawMessage, error) {
	var d Derived
	if err := origin.Decode(definition, &d); err != nil || d.Dialect != "" {
		return definition, err
	}
	d.Dialect = string(o.wh.Dialect())
	completed, err := d.Definition()
	return completed.Body, err
}

func (o derivedOrigin) approve(ctx context.Context, definition json.RawMessage) (d Derived, q warehouse.Query, found warehouse.Inspection, err error) {
	if err := origin.Decode(definition, &d); err != nil {
		return d, q, found, err
	}
	if d.Dialect != string(o.wh.Dialect()) {
		return d, q, found, fault.Invalid("dialect", "the SQL is written for %s, and this warehouse is %s: save it again in that dialect", fault.Quote(d.Dialect), o.wh.Dialect())
	}
	d.Key = normalized(d.Key)
	q, found, err = o.wh.Approve(ctx, d.SQL, nil)
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok && invalid.Faults[0].Field == "params" {
		err = fault.Invalid("sql", "a derived table has no parameters: write the value in")
	}
	return d, q, found, err
}

// storedOnly refuses a table that would be read from its source.
func storedOnly(find lookup) lookup {
	return func(name string) (catalog.Table, error) {
		table, err := find(name)
		if err == nil && !table.Stored {
			err = fault.Invalid("", "%s is read live, and a derived table reads only stored tables: put a model or a capture between them", table.Name)
		}
		return table, err
	}
}

func (o derivedOrigin) Describe(ctx context.Context, proposal *origin.Proposal) (origin.Shape, error) {
	d, q, found, err := o.approve(ctx, proposal.Definition)
	if err != nil {
		return origin.Shape{}, err
	}
	p := &planner{lookup: storedOnly(proposed(ctx, proposal))}
	for _, name := range found.Tables {
		if name != naming.Name(name) {
			p.faults.Add("sql", "%s is not the name of a table: a query reads only the catalog's tables, and no files", fault.Quote(name))
			continue
		}
		table, _ := p.input("sql", name)
		q.With = append(q.With, warehouse.Binding{Name: name, Relation: warehouse.Relation{Schema: table.Columns}})
	}
	if err := p.faults.Err(); err != nil {
		return origin.Shape{}, err
	}
	schema, err := o.wh.Describe(ctx, q)
	if err != nil {
		return origin.Shape{}, fault.At("sql", err)
	}
	shape := origin.Shape{Columns: schema.Normalize(), Key: d.Key, Buildable: true, Volatile: found.Volatile}
	p.selectTyped("key", shape.Columns, d.Key)
	p.addChecks(d.Name, shape.Columns, d.Checks)
	for _, c := range p.checks {
		shape.Volatile = shape.Volatile || c.volatile()
	}
	if err := p.keepRollupsLast(ctx, proposal, OriginDerived, "sql"); err != nil {
		return origin.Shape{}, err
	}
	return shape, p.faults.Err()
}

func (o derivedOrigin) Build(ctx context.Context, job *origin.Job) (origin.Output, error) {
	d, q, found, err := o.approve(ctx, job.Definition)
	if err != nil {
		return origin.Output{}, err
	}
	p := &planner{lookup: among(job.Sources)}
	// A later engine could find a name in the SQL that was not found when it was saved.
	for _, name := range found.Tables {
		if _, err := p.lookup(name); err != nil {
			return origin.Output{}, err
		}
	}
	q.With = origin.Bindings(job.Sources)
	if job.Limit > 0 && len(d.Key)+len(d.Checks) == 0 {
		q.SQL = fmt.Sprintf("SELECT * FROM (\n%s\n) LIMIT %d", q.SQL, job.Limit)
	}
	stored, err := job.Build(ctx, q)
	if err != nil {
		return origin.Output{}, err
	}
	if p.addChecks(d.Name, stored.Schema, d.Checks); len(p.faults) > 0 {
		return origin.Output{}, p.faults.Err()
	}
	if err := blocking(job, job.CheckKey(ctx, stored, d.Key)); err != nil {
		return origin.Output{}, err
	}
	return origin.Output{Segments: []warehouse.Stored{stored}, Key: d.Key}, blocking(job, runChecks(ctx, o.wh, job, stored, p.checks))
}
