package model

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on a definition.
const (
	maxSources    = 64
	maxStacked    = 64
	maxFilters    = 200
	maxChecks     = 200
	maxGrainBytes = 2000
)

// plan is a model, rollup or view that has been checked and typed.
type plan struct {
	// sources are in the order of joining, each after its parent.
	sources []plannedSource
	columns []plannedColumn
	filters []written
	grouped bool
	// key is the table's key. It needs no proof unless it was given, and is otherwise the grouping.
	key      []string
	keyGiven bool
	order    []warehouse.Sort
	checks   []plannedCheck
	grain    string
}

// written is an expression with the text that it came from.
type written struct {
	*expr.Expr
	text string
}

type plannedColumn struct {
	warehouse.Column
	expr    written
	visible bool
	repeats bool
}

func (c plannedColumn) aggregates() bool { return len(c.expr.Aggregates()) > 0 }

// lookup finds a table that a definition reads: as it is defined when saving, and at the version
// being read when building.
type lookup func(name string) (catalog.Table, error)

// proposed looks tables up for a definition that is being saved, and makes them its inputs.
func proposed(ctx context.Context, proposal *origin.Proposal) lookup {
	return func(name string) (catalog.Table, error) { return proposal.Input(ctx, name) }
}

// among looks tables up in those that a run or read holds, with the columns that they have there.
// Only a version's key has been proved: what a live table declares may not hold.
func among(sources []*origin.Source) lookup {
	return func(name string) (catalog.Table, error) {
		for _, s := range sources {
			if table := s.Table; table.Name == naming.Name(name) {
				table.Columns, table.Key = s.Relation.Schema, s.Version.Key
				return table, nil
			}
		}
		return catalog.Table{}, fault.NotFound("%s is not among the inputs", name)
	}
}

// declared is a definition in the expression language.
type declared interface {
	plan(lookup) *planner
}

// planned plans a saved definition.
func planned[T declared](body json.RawMessage, find lookup) (*plan, error) {
	var definition T
	if err := origin.Decode(body, &definition); err != nil {
		return nil, err
	}
	p := definition.plan(find)
	return &p.plan, p.faults.Err()
}

func (p *plan) schema(onlyVisible bool) warehouse.Schema {
	var schema warehouse.Schema
	for _, c := range p.columns {
		if c.visible || !onlyVisible {
			schema = append(schema, c.Column)
		}
	}
	return schema
}

// visibleKey is the key that readers are told of. A key with a hidden column is none to them.
func (p *plan) visibleKey() []string {
	if _, err := p.schema(true).Select(p.key...); err != nil {
		return nil
	}
	return p.key
}

// grouping lists the columns that tell one output row from another, if the plan aggregates.
func (p *plan) grouping() []plannedColumn {
	if !p.grouped {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.columns), plannedColumn.aggregates)
}

// expressions lists those over the sources, but for any at fault.
func (p *plan) expressions() []written {
	all := slices.Clone(p.filters)
	for _, s := range p.sources {
		all = append(all, s.condition)
	}
	for _, c := range p.columns {
		all = append(all, c.expr)
	}
	return slices.DeleteFunc(all, func(e written) bool { return e.Expr == nil })
}
