package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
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
	q := newCompiler(r.Name, find, previous)
	if r.Model != "" && r.Table != "" {
		q.faults.Add("table", "a rollup reads one model, or else one table: leave one out")
	}
	name, field := r.source()
	table, ok := q.input(field, name)
	name = naming.Name(name)
	if !ok {
		q.unknown = []string{name}
	}
	q.sources, q.grouped, q.rollup = overTable(table.table, name).sources, true, true
	q.sources[0].tables[0].field = table.field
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
		if c.Expr == "" && c.Aggregate == "" && q.addModelMeasure(field, c.Name) {
			q.adjustMeasure(c)
		} else if column, ok := q.addColumn(field, c); ok && !column.aggregates() {
			q.faults.Add(field+".aggregate", "a measure needs an aggregate, such as sum, unless the model has a measure of its name")
		}
		if c.Key {
			q.faults.Add(field+".key", "a rollup's key is its dimensions")
		}
	}
	q.addFilters("filters", r.Filters)
	q.addChecks(r.Name, q.schema(false), r.Checks)
	q.finish("measures")
	return q
}

// addModelMeasure adds the source's measure that text means, and tells whether it has one.
func (q *compiler) addModelMeasure(field, text string) bool {
	if source := q.sources[0]; q.offered == nil {
		var err error
		q.offered, err = measuresOf(source.tables[0].table, source.Alias)
		q.faults.Merge(field, err)
	}
	found, err := measureColumns(q.offered).Find(text)
	if err != nil {
		return false
	}
	column := q.offered[measureColumns(q.offered).Index(found.Name)].typedColumn
	column.field = field
	q.columns = append(q.columns, column)
	return true
}

// adjustMeasure gives the model's measure that was added last the settings that a rollup has for it.
func (q *compiler) adjustMeasure(c Column) {
	column := &q.columns[len(q.columns)-1]
	column.Label, column.visible = cmp.Or(c.Label, column.Label), c.Visible == nil || *c.Visible
	q.faults.Merge(column.field, naming.CheckText("label", c.Label, naming.MaxLabelBytes))
	if q.schema(false).Index(column.Name) < len(q.columns)-1 {
		q.faults.Add(column.field+".name", "there is already a column named %s", column.Name)
	}
	if c.Repeats {
		q.faults.Add(column.field+".repeats", "the model says how its measure counts rows")
	}
}

func (o rollupOrigin) Describe(ctx context.Context, proposal *origin.Proposal) (origin.Shape, error) {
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
	if err := q.linkChecks(ctx, o.core.Meta.Warehouse, proposal, q.schema(true)); err != nil {
		return origin.Shape{}, err
	}
	shape, err := q.checkedShape(discloseTo(ctx, o.core, proposal.Who, proposal.Space))
	if err != nil {
		return origin.Shape{}, err
	}
	shape.Buildable = true
	if source.Origin != OriginModel {
		shape.Warnings = append(shape.Warnings,
			source.Name+" is not a model, so the rollup has no contract: nothing states its grain, or proves it")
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
