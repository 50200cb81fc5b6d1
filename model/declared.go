package model

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/model/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// declared is the origin of tables that are written in the expression language.
type declared struct {
	wh   *warehouse.Warehouse
	plan func(json.RawMessage, lookup) (*plan, error)
}

func (o declared) Describe(ctx context.Context, proposal *catalog.Proposal) (catalog.Shape, error) {
	p, err := o.plan(proposal.Definition, func(name string) (catalog.Table, error) { return proposal.Input(ctx, name) })
	if err != nil {
		return catalog.Shape{}, err
	}
	return p.shape(), nil
}

func (o declared) Build(ctx context.Context, job *catalog.Job) (catalog.Output, error) {
	p, err := o.plan(job.Definition, among(job.Sources))
	if err != nil {
		return catalog.Output{}, err
	}
	sql := p.selectSQL(expr.Target{Dialect: o.wh.Dialect(), Now: job.Started})
	stored, err := job.Build(ctx, warehouse.Query{SQL: sql, With: catalog.Bindings(job.Sources), Schema: p.schema(false)})
	if err == nil && p.keyGiven {
		err = job.CheckKey(ctx, stored.Relation, p.key)
	}
	stored.Schema = p.schema(true)
	return catalog.Output{Stored: stored, Key: p.visibleKey()}, err
}

// among looks tables up in those that a run holds, with the columns that they have there.
func among(sources []*catalog.Source) lookup {
	return func(name string) (catalog.Table, error) {
		for _, s := range sources {
			if table := s.Table; table.Name == naming.Name(name) {
				table.Columns = s.Relation.Schema
				return table, nil
			}
		}
		return catalog.Table{}, fault.NotFound("%s is not among the inputs", name)
	}
}

func (p *plan) expressions() []*expr.Expr {
	all := slices.Clone(p.filters)
	for _, s := range p.sources {
		if s.condition != nil {
			all = append(all, s.condition)
		}
	}
	for _, c := range p.columns {
		all = append(all, c.expr)
	}
	return all
}

func (p *plan) shape() catalog.Shape {
	shape := catalog.Shape{Columns: p.schema(true), Key: p.visibleKey(), Lineage: map[string][]catalog.ColumnRef{}, Buildable: true, Paused: p.paused}
	source := map[string]int{}
	for i, s := range p.sources {
		source[s.Alias] = i
		shape.Uses = append(shape.Uses, catalog.Use{Table: s.table})
	}
	for _, e := range p.expressions() {
		shape.Volatile = shape.Volatile || e.Volatile()
		for _, ref := range e.Columns() {
			if use := &shape.Uses[source[ref.Alias]]; !slices.Contains(use.Columns, ref.Column) {
				use.Columns = append(use.Columns, ref.Column)
			}
		}
	}
	for _, c := range p.columns {
		for _, ref := range c.expr.Columns() {
			from := catalog.ColumnRef{Table: p.sources[source[ref.Alias]].table, Column: ref.Column}
			if c.visible && !slices.Contains(shape.Lineage[c.Name], from) {
				shape.Lineage[c.Name] = append(shape.Lineage[c.Name], from)
			}
		}
	}
	return shape
}
