package model

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// describe returns the shape of a proposed model or view, or all of its faults.
func (q *compiler) describe(ctx context.Context, parts *core.Parts, proposal *origin.Proposal, originName string) (origin.Shape, error) {
	if err := q.linkChecks(ctx, parts.Meta.Warehouse, proposal, q.schema(true)); err != nil {
		return origin.Shape{}, err
	}
	if err := q.keepRollupsLast(ctx, proposal, originName, "sources"); err != nil {
		return origin.Shape{}, err
	}
	return q.checkedShape(discloseTo(ctx, parts, proposal.Who, proposal.Space))
}

// checkedShape returns the shape, or all of the faults, with those that its totals and measures are sure to have.
func (q *compiler) checkedShape(disclose func(meta.Part) meta.Part) (origin.Shape, error) {
	if err := q.faults.Err(); err != nil {
		return origin.Shape{}, err
	}
	shape := q.shape()
	_, shape.Facts = q.track(unseen{})
	shape.Warnings = q.checkTotals(disclose)
	q.checkMeasures(shape)
	return shape, q.faults.Err()
}

// shape tells the catalog what the definition makes, and which columns and rows of each input it needs.
func (q *compiledQuery) shape() origin.Shape {
	shape := origin.Shape{Columns: q.schema(true), Key: q.visibleKey(), Order: q.order, Lineage: q.lineage(), Refers: q.deferredChecks()}
	shape.Volatile = slices.ContainsFunc(q.expressions(), written.Volatile) || slices.ContainsFunc(q.checks, typedCheck.volatile)
	for _, s := range q.sources {
		used := q.used(s).Names()
		for _, t := range s.tables {
			columns := mapped(used, func(name string) string { return s.columnOf(t, name).Name })
			for _, c := range q.stackKey(s) {
				if name := s.columnOf(t, c.Name).Name; !t.Stored && !slices.Contains(columns, name) {
					columns = append(columns, name) // A live table gives only the columns that it is asked for.
				}
			}
			use := origin.Use{Table: t.Name, Columns: columns}
			use.Filters, use.Matches = q.pushable(s, t)
			if len(columns) == 0 && !t.Stored {
				use.Columns = t.Columns.Names()[:1] // Rows cannot be staged without a column.
			}
			shape.Uses = append(shape.Uses, use)
		}
	}
	for _, c := range q.checks {
		if c.other.Name != "" {
			shape.Uses = append(shape.Uses, origin.Use{Table: c.other.Name, Columns: c.References})
		}
	}
	q.addComparisons(&shape)
	return shape
}

func (q *compiledQuery) lineage() map[string][]warehouse.ColumnRef {
	lineage := map[string][]warehouse.ColumnRef{}
	for _, c := range q.columns {
		for _, ref := range c.expr.Columns() {
			s := q.sources[position(q.sources, ref.Alias)]
			if s.Columns.Index(ref.Column) < 0 {
				continue // A measure reads a hidden column of its model.
			}
			for _, t := range s.tables {
				from := warehouse.ColumnRef{Table: t.Name, Column: s.columnOf(t, ref.Column).Name}
				if c.visible && !slices.Contains(lineage[c.Name], from) {
					lineage[c.Name] = append(lineage[c.Name], from)
				}
			}
		}
	}
	return lineage
}

// pushable lists the conditions that hold for every row of t that can affect the result.
//
// A comparison is never true of NULL, so as a filter it also rejects the rows that an outer join
// would pad in place of those left out. In a join's condition it decides only which rows match, so
// it is of no use where the join keeps the rows that do not.
func (q *compiledQuery) pushable(s typedSource, t input) (filters []warehouse.Filter, matches []warehouse.Match) {
	conditions := slices.Clone(q.filters)
	if s.join == Inner || s.join == Left {
		conditions = append(conditions, s.condition)
	}
	for _, condition := range conditions {
		for _, part := range condition.Conjuncts() {
			if match, ok := q.matchOn(s, t, part); ok {
				matches = append(matches, match)
			}
			ref, op, value, ok := againstConstant(part)
			if !ok || ref.Alias != s.Alias {
				continue
			}
			// Sources disagree about NaN, and a stack may have widened the column.
			if column := s.columnOf(t, ref.Column); value.Type().Kind != warehouse.Float && column.Type == value.Type() {
				filters = append(filters, warehouse.Filter{Column: column.Name, Op: op, Value: value.String()})
			}
		}
	}
	return filters, matches
}

// matchOn reads e as a match on a column of t. IS NULL is true of the rows that an outer join pads, so it is
// of use only where there is none.
func (q *compiledQuery) matchOn(s typedSource, t input, e *expr.Expr) (warehouse.Match, bool) {
	ref, op, values, ok := e.Match()
	outer := slices.ContainsFunc(q.sources[1:], func(s typedSource) bool { return s.join != Inner })
	if !ok || ref.Alias != s.Alias || op == warehouse.IsNull && outer {
		return warehouse.Match{}, false
	}
	column := s.columnOf(t, ref.Column)
	match := warehouse.Match{Column: column.Name, Op: op}
	for _, value := range values {
		if value.Type() != column.Type {
			return match, false
		}
		match.Values = append(match.Values, value.String())
	}
	return match, true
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
func (q *compiler) keepRollupsLast(ctx context.Context, proposal *origin.Proposal, originName, field string) error {
	if proposal.Recheck {
		return nil
	}
	upstream, err := proposal.Upstream(ctx, OriginRollup)
	rollup, found := describeFirst(upstream, OriginRollup)
	if err != nil || !found {
		return err
	}
	if originName == OriginModel {
		q.faults.Add(field, "a model never reads a rollup, directly or through other tables, and this would read %s: "+
			"read the rollup's model instead", rollup)
		return nil
	}
	downstream, err := proposal.Downstream(ctx)
	if model, found := describeFirst(downstream, OriginModel); found {
		q.faults.Add(field, "a model never reads a rollup, and through this table %s would read %s", model, rollup)
	}
	return err
}

// describeFirst describes the first of the tables that has an origin, if any does.
func describeFirst(tables []origin.Relative, originName string) (string, bool) {
	switch i := slices.IndexFunc(tables, func(t origin.Relative) bool { return t.Origin == originName }); {
	case i < 0:
		return "", false
	case tables[i].Name == "":
		return "a " + originName + " that you cannot see", true
	default:
		return "the " + originName + " " + tables[i].Name, true
	}
}
