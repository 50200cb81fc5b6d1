package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// canonical returns what a question is compared with, or nil unless q is a rollup that may stand in for its model.
func (q *compiledQuery) canonical() *meta.Rollup {
	if !q.rollup || len(q.sources[0].tables[0].facts.Measures) == 0 || slices.ContainsFunc(q.expressions(), written.Volatile) {
		return nil
	}
	rollup := &meta.Rollup{Dimensions: map[string]string{}, Totals: map[string]string{}}
	for _, c := range q.columns {
		switch {
		case !c.aggregates() && !c.visible:
			return nil
		case !c.aggregates():
			rollup.Dimensions[c.expr.Canonical()] = c.Name
		// A rollup's own aggregate has been proved to count each row once, as a measure does.
		case c.visible && !c.repeats && (!c.measure || countsOnce(c.expr.Expr)):
			rollup.Totals[c.expr.Canonical()] = c.Name
		}
	}
	for _, filter := range q.filters {
		rollup.Filters = append(rollup.Filters, mapped(filter.Conjuncts(), (*expr.Expr).Canonical)...)
	}
	return rollup
}

func countsOnce(e *expr.Expr) bool {
	return all(e.Aggregates(), func(call expr.Call) bool { return call.Once })
}

// standIn holds the smallest rollup that gives exactly the answer to q, and returns q over that. If there is none
// that who can read, it returns no lease, and q as it is.
func (m *Models) standIn(
	ctx context.Context, who access.Principal, scope resolve.Scope, model *origin.Source, q *compiledQuery, subtotals bool,
) (*origin.Lease, *compiledQuery, error) {
	readers, err := m.meta.DependentsOf(ctx, model.Table.ID)
	if err != nil {
		return nil, nil, err
	}
	readers = slices.DeleteFunc(readers, func(t meta.Table) bool { return t.Origin != OriginRollup })
	slices.SortStableFunc(readers, func(a, b meta.Table) int { return cmp.Compare(a.RowCount, b.RowCount) })
	for _, reader := range readers {
		t, v, err := versionIn(ctx, scope, reader)
		if err != nil && !fault.Refused(err) {
			return nil, nil, err
		}
		if err != nil || v.Facts.Rollup == nil {
			continue
		}
		over := q.overRollup(t.Name, v, subtotals)
		if over == nil {
			continue
		}
		if same, err := m.builtFrom(ctx, v, model); err != nil {
			return nil, nil, err
		} else if !same {
			continue
		}
		lease, err := m.core.Versions.Hold(ctx, who, t.Space, version.Want{Table: t.Name, In: scope, Version: v.Number})
		if err == nil && lease.Sources[0].Table.ID == t.ID {
			return lease, over, nil
		}
		if err == nil {
			lease.Close() // Another table has taken its name meanwhile.
		}
	}
	return nil, q, context.Cause(ctx)
}

// versionIn returns a table as it now stands, and the version that a scope has of it.
func versionIn(ctx context.Context, scope resolve.Scope, table meta.Table) (*meta.Table, *meta.Version, error) {
	t, pinned, err := scope.Lookup(ctx, table.Space, table.Name)
	if err != nil {
		return nil, nil, err
	}
	v, err := scope.Version(ctx, t, cmp.Or(pinned, t.Version))
	return t, v, err
}

// builtFrom tells whether a build from the model's version gave v's rows, when v was made or since.
func (m *Models) builtFrom(ctx context.Context, v *meta.Version, model *origin.Source) (bool, error) {
	isModel := func(input catalog.Input) bool {
		return input.ID == model.Table.ID && input.Version == model.Version.Number
	}
	if slices.ContainsFunc(v.Inputs, isModel) {
		return true, nil
	}
	runs, err := store.Query[meta.Run](ctx, m.meta.DB,
		"SELECT inputs FROM vintage_runs WHERE table_id = ? AND version = ? AND state = ? ORDER BY id DESC LIMIT 20",
		v.TableID, v.Number, catalog.Succeeded)
	return slices.ContainsFunc(runs, func(run meta.Run) bool { return slices.ContainsFunc(run.Inputs, isModel) }), err
}

// overRollup rewrites a question over a rollup's version. It returns nil unless that gives the same rows.
func (q *compiledQuery) overRollup(name string, v *meta.Version, subtotals bool) *compiledQuery {
	r := &rewriting{rollup: v.Facts.Rollup, facts: v.Facts.Columns, alias: "#" + name}
	over := overTable(table{Table: catalog.Table{Name: name, Columns: v.Columns}}, r.alias)
	over.order = q.order

	unmet := slices.Clone(r.rollup.Filters)
	for _, filter := range q.filters {
		for _, condition := range filter.Conjuncts() {
			text := condition.Canonical()
			unmet = slices.DeleteFunc(unmet, func(own string) bool { return own == text })
			if !slices.Contains(r.rollup.Filters, text) {
				over.filters = append(over.filters, written{condition.Replace(r.dimension), filter.text})
			}
		}
	}
	asked := mapped(q.grouping(), func(c typedColumn) string { return c.expr.Canonical() })
	r.sameGroups = !subtotals || len(asked) == 0
	for dimension := range r.rollup.Dimensions {
		r.sameGroups = r.sameGroups && slices.Contains(asked, dimension)
	}
	for _, c := range q.columns {
		if c.aggregates() {
			c.expr.Expr = c.expr.Replace(r.total)
		} else {
			c.expr.Expr = c.expr.Replace(r.dimension)
		}
		over.columns = append(over.columns, c)
	}
	lacks := func(e written) bool {
		return e.Volatile() || slices.ContainsFunc(e.Columns(), func(ref expr.Ref) bool { return ref.Alias != r.alias })
	}
	// With no dimensions a rollup has its one row even where the model has none, which a filter could then remove.
	if r.failed || len(unmet) > 0 || slices.ContainsFunc(over.expressions(), lacks) || len(r.rollup.Dimensions) == 0 && len(over.filters) > 0 {
		return nil
	}
	return over
}

// rewriting replaces the parts of a question that a rollup has computed.
type rewriting struct {
	rollup *meta.Rollup
	facts  map[string]meta.ColumnFacts
	alias  string
	// sameGroups is set if each row of the answer is one row of the rollup.
	sameGroups bool
	// failed is set once an aggregate is met that the rollup cannot give.
	failed bool
}

func (r *rewriting) column(columns map[string]string, part *expr.Expr) (*expr.Expr, meta.ColumnFacts) {
	name, found := columns[part.Canonical()]
	if !found {
		return nil, meta.ColumnFacts{}
	}
	return expr.ColumnOf(expr.Ref{Alias: r.alias, Column: name}, part.Type()), r.facts[name]
}

func (r *rewriting) dimension(part *expr.Expr) *expr.Expr {
	column, _ := r.column(r.rollup.Dimensions, part)
	return column
}

// total reads a total as it is, or adds it up where that is exact. A sum of floats depends on their order, and a
// row that is in two of the rollup's groups would count twice.
func (r *rewriting) total(part *expr.Expr) *expr.Expr {
	column, facts := r.column(r.rollup.Totals, part)
	call, isCall := part.Call()
	switch aggregate := Aggregate(call.Name); {
	case column == nil || !countsOnce(part):
	case r.sameGroups || aggregate == Max:
		return expr.Fill("max(a)", column)
	case aggregate == Min:
		return expr.Fill("min(a)", column)
	case len(facts.Parts) > 0:
	case aggregate == Count:
		return expr.Fill("coalesce(sum(a), 0)", column)
	case aggregate == Sum && part.Type().Kind != warehouse.Float:
		return expr.Fill("sum(a)", column)
	}
	r.failed = r.failed || isCall
	return nil
}
