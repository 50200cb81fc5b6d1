package model

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// shape tells the catalog what the plan makes, and how little of each input it needs.
func (p *plan) shape() origin.Shape {
	shape := origin.Shape{Columns: p.schema(true), Key: p.visibleKey(), Order: p.order, Lineage: p.lineage()}
	shape.Volatile = slices.ContainsFunc(p.expressions(), written.Volatile) || slices.ContainsFunc(p.checks, plannedCheck.volatile)
	for _, s := range p.sources {
		used := p.used(s).Names()
		for _, t := range s.tables {
			use := origin.Use{Table: t.Name, Columns: used, Filters: p.pushable(s, t)}
			if len(used) == 0 && !t.Stored {
				use.Columns = t.Columns.Names()[:1] // Rows cannot be staged without a column.
			}
			shape.Uses = append(shape.Uses, use)
		}
	}
	for _, c := range p.checks {
		if c.other.Name != "" {
			shape.Uses = append(shape.Uses, origin.Use{Table: c.other.Name, Columns: c.References})
		}
	}
	return shape
}

func (p *plan) lineage() map[string][]warehouse.ColumnRef {
	lineage := map[string][]warehouse.ColumnRef{}
	for _, c := range p.columns {
		for _, ref := range c.expr.Columns() {
			for _, t := range p.sources[position(p.sources, ref.Alias)].tables {
				if from := (warehouse.ColumnRef{Table: t.Name, Column: ref.Column}); c.visible && !slices.Contains(lineage[c.Name], from) {
					lineage[c.Name] = append(lineage[c.Name], from)
				}
			}
		}
	}
	return lineage
}

// pushable lists the comparisons that hold for every row of t that can affect the result.
//
// A comparison is never true of NULL, so as a filter it also rejects the rows that an outer join
// would pad in place of those left out. In a join's condition it decides only which rows match, so
// it is of no use where the join keeps the rows that do not.
func (p *plan) pushable(s plannedSource, t input) []warehouse.Filter {
	conditions := slices.Clone(p.filters)
	if s.join == Inner || s.join == Left {
		conditions = append(conditions, s.condition)
	}
	var filters []warehouse.Filter
	for _, condition := range conditions {
		for _, part := range condition.Conjuncts() {
			ref, op, value, ok := againstConstant(part)
			// Sources disagree about NaN, and a stack may have widened the column.
			if ok && ref.Alias == s.Alias && value.Type().Kind != warehouse.Float && t.Columns[t.Columns.Index(ref.Column)].Type == value.Type() {
				filters = append(filters, warehouse.Filter{Column: ref.Column, Op: op, Value: value.String()})
			}
		}
	}
	return filters
}

// againstConstant reads e as a column compared with a constant, whichever is written first.
func againstConstant(e *expr.Expr) (ref expr.Ref, op string, value warehouse.Value, ok bool) {
	left, op, right, ok := e.Comparison()
	if !ok {
		return ref, op, value, false
	}
	if _, reversed := left.Constant(); reversed {
		left, right = right, left
		op = map[string]string{"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}[op]
	}
	ref, isColumn := left.Column()
	value, isConstant := right.Constant()
	return ref, op, value, isColumn && isConstant
}

// keepRollupsLast refuses a proposal, whose inputs have been recorded, that would put a rollup
// upstream of a model.
func (p *planner) keepRollupsLast(ctx context.Context, proposal *origin.Proposal, origin, field string) error {
	if proposal.Recheck {
		return nil
	}
	upstream, err := proposal.Upstream(ctx)
	rollup, found := relative(upstream, OriginRollup)
	if err != nil || !found {
		return err
	}
	if origin == OriginModel {
		p.faults.Add(field, "a model never reads a rollup, directly or through other tables, and this would read %s: read the rollup's model instead", rollup)
		return nil
	}
	downstream, err := proposal.Downstream(ctx)
	if model, found := relative(downstream, OriginModel); found {
		p.faults.Add(field, "a model never reads a rollup, and through this table %s would read %s", model, rollup)
	}
	return err
}

// relative describes the first table of an origin.
func relative(tables []origin.Relative, originName string) (string, bool) {
	switch i := slices.IndexFunc(tables, func(t origin.Relative) bool { return t.Origin == originName }); {
	case i < 0:
		return "", false
	case tables[i].Name == "":
		return "a " + originName + " that you cannot see", true
	default:
		return "the " + originName + " " + tables[i].Name, true
	}
}
