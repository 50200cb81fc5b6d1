package model

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// maxExpansion bounds the tables that a view's SQL names once the views beneath it are written out.
const maxExpansion = 500

type viewOrigin struct{ core *core.Parts }

func (v View) compile(find lookup, previous warehouse.Schema) *compiler {
	q := newCompiler(v.Name, find, previous)
	q.addRows(v.Grain, v.Sources, v.Columns, v.Filters)
	q.addOrder(v.Order)
	q.finish("columns")
	return q
}

func (o viewOrigin) Describe(ctx context.Context, proposal *origin.Proposal) (origin.Shape, error) {
	// Any table can be amended with a retention or a schedule, so a view says why it has neither.
	var amended struct {
		Retention   catalog.Duration `json:"retention"`
		Schedule    string           `json:"schedule"`
		FreshWithin catalog.Duration `json:"fresh_within"`
	}
	_ = json.Unmarshal(proposal.Definition, &amended) // Decode reports what cannot be read.
	switch {
	case amended.Retention != 0:
		return origin.Shape{}, fault.Invalid("retention", "a view stores no versions, so it has none: make it a model to keep some")
	case amended.FreshWithin != 0:
		return origin.Shape{}, fault.Invalid("fresh_within", "a view stores no versions, so it is never stale: set it on its inputs")
	case amended.Schedule != "":
		return origin.Shape{}, fault.Invalid("schedule", "a view stores no versions, so it is never built: make it a model to schedule it")
	}
	var v View
	if err := origin.Decode(proposal.Definition, &v); err != nil {
		return origin.Shape{}, err
	}
	shape, err := v.compile(lookupProposed(ctx, proposal), proposal.Columns()).describe(ctx, o.core, proposal, OriginView)
	shape.Live = true
	return shape, err
}

// Bind makes each view a query over its inputs, once its totals and key are proved.
func (o viewOrigin) Bind(ctx context.Context, lease *origin.Lease, sources []*origin.Source) error {
	for _, s := range sources {
		switch err := o.bind(ctx, s); {
		case err == nil:
		case !errors.Is(err, catalog.ErrInvalid):
			return err
		case s.Table.Revision > 0 && !slices.Contains(lease.Sources, s):
			// The reader may have no right to this view's name or values.
			return fault.Conflict("a view that this reads through cannot be read: read that view itself to see why")
		default:
			return fault.Conflict("the view %s cannot be read: %v", s.Table.Name, err)
		}
	}
	return nil
}

func (o viewOrigin) bind(ctx context.Context, s *origin.Source) error {
	if expansion(s) > maxExpansion {
		return fault.TooLarge("a view reads at most %d tables, counting those beneath it each time that they are reached: "+
			"make one of them a model", maxExpansion)
	}
	inputs := hold(o.core.Meta.Warehouse, s.Inputs, o.core.Meta.Now())
	e, err := evaluate[View](inputs, s.Definition, s.Table.Columns)
	if err == nil && e.grouped {
		if inputs, err = holdWithFacts(ctx, inputs.wh, s.Inputs, inputs.now); err == nil {
			e, err = evaluate[View](inputs, s.Definition, s.Table.Columns)
		}
	}
	if err != nil {
		return err
	}
	if err := e.proveStacks(ctx); err != nil {
		return err
	}
	if err := e.proveTotals(ctx); err != nil {
		return err
	}
	if err := e.proveKey(ctx, warehouse.Stored{Relation: e.relation(e.schema(false))}); err != nil {
		return err
	}
	s.Relation = e.viewRelation(e.schema(true))
	return nil
}

// expansion counts the tables beneath s. It is quick, since each view among them is already within the limit.
func expansion(s *origin.Source) int {
	count := len(s.Inputs)
	for _, input := range s.Inputs {
		count += expansion(input)
	}
	return count
}

// relation is a query for some of the view's columns.
func (e evaluation) relation(schema warehouse.Schema) warehouse.Relation {
	return warehouse.Relation{Schema: schema, Query: &warehouse.Query{SQL: e.namedSQL(e.target, schema), With: e.with, Schema: schema}}
}

// viewRelation is [evaluation.relation] for a view's readers, who may have no right to the rows that it leaves out.
func (e evaluation) viewRelation(schema warehouse.Schema) warehouse.Relation {
	r := e.relation(schema)
	if len(e.filters) > 0 || len(e.sources) > 1 {
		r.Query.SQL = e.target.Dialect.Fence(r.Query.SQL)
	}
	return r
}
