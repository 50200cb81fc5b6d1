package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

type derivedOrigin struct {
	wh   *warehouse.Warehouse
	core *core.Parts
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

// DescriptionsField implements [origin.Annotated].
func (derivedOrigin) DescriptionsField(json.RawMessage) string { return origin.ColumnsField }

// approved is a derived table whose SQL the warehouse has parsed and accepted.
type approved struct {
	Derived
	found warehouse.Inspection
	query warehouse.Query
}

func (o derivedOrigin) approve(ctx context.Context, definition json.RawMessage) (d approved, err error) {
	if err := origin.Decode(definition, &d.Derived); err != nil {
		return d, err
	}
	if d.Dialect != string(o.wh.Dialect()) {
		return d, fault.Invalid("dialect", "the SQL is written for %s, and this warehouse is %s: save it again in that dialect",
			fault.Quote(d.Dialect), o.wh.Dialect())
	}
	d.query, d.found, err = o.wh.Approve(ctx, d.SQL, nil)
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok && invalid.Faults[0].Field == "params" {
		err = fault.Invalid("sql", "a derived table has no parameters: write the value in")
	}
	return d, err
}

// storedOnly refuses a table that would be read from its source.
func storedOnly(find lookup) lookup {
	return func(name string) (table, error) {
		found, err := find(name)
		if err == nil && !found.Stored {
			err = fault.Invalid("", "%s is read live, and a derived table reads only stored tables: put a model or a capture between them",
				found.Name)
		}
		return found, err
	}
}

func (o derivedOrigin) Describe(ctx context.Context, proposal *origin.Proposal) (origin.Shape, error) {
	d, err := o.approve(ctx, proposal.Definition)
	if err != nil {
		return origin.Shape{}, err
	}
	if err := d.checkAccepted(proposal); err != nil {
		return origin.Shape{}, err
	}
	q := &compiler{lookup: storedOnly(lookupProposed(ctx, proposal))}
	tables := map[string]table{}
	for _, name := range d.found.Tables {
		if err := version.CheckTableInSQL(name); err != nil {
			q.faults.Merge("", err)
			continue
		}
		found, _ := q.input("sql", name)
		tables[name] = found.table
		d.query.With = append(d.query.With, warehouse.Binding{Name: name, Relation: warehouse.Relation{Schema: found.Columns}})
	}
	if err := q.faults.Err(); err != nil {
		return origin.Shape{}, err
	}
	schema, err := o.wh.DescribeAfter(ctx, d.query, proposal.Columns())
	if err != nil {
		return origin.Shape{}, fault.At("sql", err)
	}
	shape := origin.Shape{Columns: schema, Buildable: true}
	d.query.Schema = schema
	traces, err := o.wh.Trace(ctx, d.query)
	if err != nil {
		return origin.Shape{}, err
	}
	shape.Lineage = tracedLineage(shape.Columns, traces, tables)
	meant, _ := q.selectTyped("repeats", shape.Columns, d.Repeats)
	shape.Facts = o.followRows(proposal.Name, d.Derived, tables, shape.Columns, nil).facts(meant.Names())
	if key, _ := q.selectTyped("key", shape.Columns, d.Key); len(key) > 0 {
		shape.Key = key.Names()
	}
	q.addChecks(d.Name, shape.Columns, d.Checks)
	if err := q.linkChecks(ctx, o.wh, proposal, shape.Columns); err != nil {
		return origin.Shape{}, err
	}
	shape.Refers = q.deferredChecks()
	shape.Volatile = d.found.Volatile || slices.ContainsFunc(q.checks, typedCheck.volatile)
	if err := q.keepRollupsLast(ctx, proposal, OriginDerived, "sql"); err != nil {
		return origin.Shape{}, err
	}
	return shape, q.faults.Err()
}

// tracedLineage gives each column's sources. The tables are by the names that the SQL uses.
func tracedLineage(columns warehouse.Schema, traces []warehouse.Trace, tables map[string]table) map[string][]warehouse.ColumnRef {
	lineage := map[string][]warehouse.ColumnRef{}
	for i, c := range columns {
		for _, ref := range traces[i].From {
			lineage[c.Name] = append(lineage[c.Name], warehouse.ColumnRef{Table: tables[ref.Table].Name, Column: ref.Column})
		}
	}
	return lineage
}

func (o derivedOrigin) Build(ctx context.Context, job *origin.Job) (origin.Output, error) {
	d, err := o.approve(ctx, job.Definition)
	if err != nil {
		return origin.Output{}, err
	}
	inputs, err := holdWithFacts(ctx, o.wh, job.Sources, job.Started)
	if err != nil {
		return origin.Output{}, err
	}
	q, tables := &compiler{lookup: inputs.lookup}, map[string]table{}
	// A later engine could find a name in the SQL that was not found when it was saved.
	for _, name := range d.found.Tables {
		if tables[name], err = q.lookup(name); err != nil {
			return origin.Output{}, err
		}
		at := slices.IndexFunc(job.Sources, func(s *origin.Source) bool { return s.Table.ID == tables[name].ID })
		d.query.With = append(d.query.With, warehouse.Binding{Name: name, Relation: job.Sources[at].Relation})
	}
	if job.Limit > 0 && len(d.Key)+len(d.Checks) == 0 {
		d.query.SQL = fmt.Sprintf("SELECT * FROM (\n%s\n) LIMIT %d", d.query.SQL, job.Limit)
	}
	// Stored rows have no order, so a preview of ordered ones records it.
	numbered := job.Limit > 0 && sqltext.Of(d.Dialect).Orders(d.SQL)
	if numbered {
		d.query.SQL = "SELECT *, row_number() OVER () AS \"#position\" FROM (\n" + d.query.SQL + "\n)"
	}
	if d.query.Schema, err = o.wh.DescribeAfter(ctx, d.query, job.Table.Columns); err != nil {
		return origin.Output{}, err
	}
	if d.Key, err = d.query.Schema.FindNames(d.Key...); err != nil {
		return origin.Output{}, fault.At("key", err)
	}
	stored, err := job.Build(ctx, d.query)
	if err != nil {
		return origin.Output{}, err
	}
	out := origin.Output{Segments: []warehouse.Stored{stored}, Key: d.Key, Numbered: numbered}
	if numbered {
		stored.Schema = stored.Schema[:len(stored.Schema)-1]
	}
	q.addChecks(d.Name, stored.Schema, d.Checks)
	if err := q.faults.Err(); err != nil {
		return origin.Output{}, err
	}
	if err := failOrWarn(job, job.CheckKey(ctx, stored, d.Key)); err != nil {
		return origin.Output{}, err
	}
	if out.Facts, err = o.prove(ctx, job, d, tables, stored); err != nil {
		return origin.Output{}, err
	}
	return out, failOrWarn(job, runChecks(ctx, o.wh, job, stored, q.checks))
}
