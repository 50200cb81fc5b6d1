package model

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

type rollupOrigin struct{ builder[Rollup] }

// source is the table that r groups, and the field that names it.
func (r Rollup) source() (name, field string) {
	if r.Model == "" && r.Table != "" {
		return r.Table, "table"
	}
	return r.Model, "model"
}

func (r Rollup) compile(find lookup, previous warehouse.Schema) *compiler {
	q := &compiler{lookup: find, previous: previous}
	if r.Model != "" && r.Table != "" {
		q.faults.Add("table", "a rollup reads one model, or else one table: leave one out")
	}
	name, field := r.source()
	table, ok := q.input(field, name)
	name = naming.Name(name)
	if !ok {
		q.unknown = []string{name}
	}
	q.sources, q.grouped = []typedSource{{Source: expr.Source{Alias: name, Columns: table.Columns}, tables: []input{table}}}, true
	if len(r.Dimensions)+len(r.Measures) == 0 {
		q.faults.Add("measures", "at least one dimension or measure is required")
	}
	for i, c := range r.Dimensions {
		field := fault.Index("dimensions", i)
		column, ok := q.addColumn(field, c)
		if ok && column.aggregates() {
			q.faults.Add(field, "a dimension cannot aggregate: make it a measure")
		}
		q.key = append(q.key, column.Name)
	}
	for i, c := range r.Measures {
		field := fault.Index("measures", i)
		column, ok := q.addColumn(field, c)
		if ok && !column.aggregates() {
			q.faults.Add(field+".aggregate", "a measure needs an aggregate, such as sum")
		}
		if c.Key {
			q.faults.Add(field+".key", "a rollup's key is its dimensions")
		}
	}
	q.addFilters(r.Filters)
	q.addChecks(r.Name, q.schema(false), r.Checks)
	q.finish("measures")
	return q
}

func (rollupOrigin) Describe(ctx context.Context, proposal *origin.Proposal) (origin.Shape, error) {
	var r Rollup
	if err := origin.Decode(proposal.Definition, &r); err != nil {
		return origin.Shape{}, err
	}
	q := r.compile(lookupProposed(ctx, proposal), proposal.Columns())
	source := q.sources[0].tables[0]
	if source.Origin == OriginModel {
		q.faults.Merge(source.field, requirePublished(ctx, proposal, r, source.Name))
	} else if source.Name != "" && r.Model != "" {
		q.faults.Add("model", "%s is not a model: name it as table, to read it without a contract", source.Name)
	}
	if err := q.faults.Err(); err != nil {
		return origin.Shape{}, err
	}
	shape := q.shape()
	shape.Buildable = true
	if source.Origin != OriginModel {
		shape.Warnings = []string{source.Name + " is not a model, so the rollup has no contract: nothing states its grain, or proves it"}
	}
	return shape, nil
}

// requirePublished refuses a model that is not published, unless the rollup is bound to it already. The
// catalog does the same for one that is not active.
func requirePublished(ctx context.Context, proposal *origin.Proposal, r Rollup, model string) error {
	var saved Rollup
	if proposal.Saved != nil {
		if err := origin.Decode(proposal.Saved, &saved); err != nil {
			return err
		}
	}
	bound, _ := saved.source()
	written, _ := r.source()
	input, err := proposal.Relative(ctx, model)
	if err != nil || bound == written || naming.Name(bound) == model || slices.Contains(input.Tags, tagPublished) {
		return err
	}
	return fault.Invalid("", "the model %s is not published: publish it, so that rollups can bind to it", model)
}
