package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

type rollupOrigin struct {
	wh *warehouse.Warehouse
}

// source is the table that r groups, and the field that names it.
func (r Rollup) source() (name, field string) {
	if r.Model == "" && r.Table != "" {
		return naming.Name(r.Table), "table"
	}
	return naming.Name(r.Model), "model"
}

func (r Rollup) plan(find lookup) *planner {
	p := &planner{lookup: find}
	if r.Model != "" && r.Table != "" {
		p.faults.Add("table", "a rollup reads one model, or else one table: leave one out")
	}
	name, field := r.source()
	table, ok := p.input(field, name)
	if !ok {
		p.unknown = []string{name}
	}
	p.sources, p.grouped = []plannedSource{{Source: expr.Source{Alias: name, Columns: table.Columns}, tables: []input{table}}}, true
	if len(r.Dimensions)+len(r.Measures) == 0 {
		p.faults.Add("measures", "at least one dimension or measure is required")
	}
	for i, c := range r.Dimensions {
		field := fault.Index("dimensions", i)
		column, ok := p.addColumn(field, c)
		if ok && column.aggregates() {
			p.faults.Add(field, "a dimension cannot aggregate: make it a measure")
		}
		p.key = append(p.key, column.Name)
	}
	for i, c := range r.Measures {
		field := fault.Index("measures", i)
		if column, ok := p.addColumn(field, c); ok && !column.aggregates() {
			p.faults.Add(field+".aggregate", "a measure needs an aggregate, such as sum")
		}
		if c.Key {
			p.faults.Add(field+".key", "a rollup's key is its dimensions")
		}
	}
	p.addFilters(r.Filters)
	p.addChecks(r.Name, p.schema(false), r.Checks)
	p.finish("measures")
	return p
}

func (rollupOrigin) Describe(ctx context.Context, proposal *origin.Proposal) (origin.Shape, error) {
	var r Rollup
	if err := origin.Decode(proposal.Definition, &r); err != nil {
		return origin.Shape{}, err
	}
	p := r.plan(proposed(ctx, proposal))
	source := p.sources[0].tables[0]
	if source.Origin == OriginModel {
		p.faults.Merge(source.field, mayBind(ctx, proposal, source.Name))
	} else if source.Name != "" && r.Model != "" {
		p.faults.Add("model", "%s is not a model: name it as table, to read it without a contract", source.Name)
	}
	if err := p.faults.Err(); err != nil {
		return origin.Shape{}, err
	}
	shape := p.shape()
	shape.Buildable = true
	if source.Origin != OriginModel {
		shape.Warnings = []string{fmt.Sprintf("%s is not a model, so the rollup has no contract: nothing states its grain, or proves it", source.Name)}
	}
	return shape, nil
}

// mayBind refuses a model that is not published, unless the rollup is bound to it already. The
// catalog does the same for one that is not active.
func mayBind(ctx context.Context, proposal *origin.Proposal, model string) error {
	var saved Rollup
	if proposal.Saved != nil {
		if err := origin.Decode(proposal.Saved, &saved); err != nil {
			return err
		}
	}
	bound, _ := saved.source()
	input, err := proposal.Relative(ctx, model)
	if err != nil || bound == model || slices.Contains(input.Tags, tagPublished) {
		return err
	}
	return fault.Invalid("", "the model %s is not published: publish it, so that rollups can bind to it", model)
}

func (o rollupOrigin) Build(ctx context.Context, job *origin.Job) (origin.Output, error) {
	p, err := planned[Rollup](job.Definition, among(job.Sources))
	if err != nil {
		return origin.Output{}, err
	}
	return p.build(ctx, o.wh, job)
}
