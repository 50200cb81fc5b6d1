package model

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

const mostGroupsChanged wholeBecause = "the changes touch most of its groups"

// regroup is the build of a query that groups, from the touched root rows as they were and as they are.
func (n *increment) regroup(ctx context.Context, then, now warehouse.Stored) (out origin.Output, err error) {
	var added, removed warehouse.Stored
	if merged := n.mergeOfTotals(); merged != nil && then.Rows == 0 && n.totalsFollow() {
		added, removed, err = n.addToGroups(ctx, now, merged)
	} else {
		added, removed, err = n.recomputeGroups(ctx, then, now)
	}
	if err != nil {
		return out, err
	}
	added, removed, err = n.sets.Net(ctx, added, removed)
	return origin.Output{Segments: []warehouse.Stored{added}, Removed: removed, RemovedBy: n.groupColumns().Names()}, err
}

func (q *compiledQuery) groupColumns() warehouse.Schema {
	return mapped(q.grouping(), typedColumn.column)
}

// previousIn stores the previous version's rows in some groups.
func (n *increment) previousIn(ctx context.Context, groups warehouse.Stored) (warehouse.Stored, error) {
	if len(n.grouping()) == 0 {
		return n.previous, nil
	}
	return n.sets.Store(ctx, n.sets.Matching(n.previous.Relation, groups.Relation, n.groupColumns().Names()), 0)
}

// recomputeGroups returns the rows of each group that a touched row falls in or fell in, as they are and as they were.
func (n *increment) recomputeGroups(ctx context.Context, then, now warehouse.Stored) (added, removed warehouse.Stored, err error) {
	columns := n.groupColumns()
	if len(columns) == 0 {
		return added, removed, mostGroupsChanged
	}
	groupsOf := func(e evaluation) warehouse.Relation {
		e.columns = e.grouping() // The query is e's own.
		return e.relation(columns)
	}
	both := compare.Union(groupsOf(n.over(now, n.with)), groupsOf(n.over(then, n.before)))
	distinct := n.overRows(both)
	distinct.columns = mapped(columns, func(c warehouse.Column) typedColumn { return plainColumn(rowsAlias, c) })
	groups, err := n.sets.Build(ctx, *distinct.relation(columns).Query)
	if err != nil {
		return added, removed, err
	}
	if removed, err = n.previousIn(ctx, groups); err != nil {
		return added, removed, err
	}
	if 4*removed.Rows > 3*n.previous.Rows {
		return added, removed, mostGroupsChanged
	}
	within := n.within(groups.Relation)
	// A total over several sources must count one of them once in every group, which some groups alone cannot show.
	proof := within
	if slices.ContainsFunc(n.totals(), func(t total) bool { return len(t.sources) > 1 }) {
		proof = n.evaluation
	}
	if err := proof.proveTotals(ctx); err != nil {
		return added, removed, err
	}
	added, err = n.store(ctx, within)
	return added, removed, err
}

// within is e for only some of its groups, each of which is given once.
func (e evaluation) within(groups warehouse.Relation) evaluation {
	const name = "#groups"
	q, d := *e.compiledQuery, e.target.Dialect
	matches := mapped(q.grouping(), func(c typedColumn) string {
		return compare.Equal(d, q.columnSQL(e.target, c), d.Quote(name)+"."+d.Quote(c.Name), c.Type)
	})
	q.lastJoin = "\nINNER JOIN " + d.Quote(name) + " ON " + strings.Join(matches, " AND ")
	e.compiledQuery, e.with = &q, append(slices.Clip(e.with), warehouse.Binding{Name: name, Relation: groups})
	return e
}

const rowsAlias = "#stored"

// overRows starts a query that groups a relation.
func (e evaluation) overRows(rows warehouse.Relation) evaluation {
	e.compiledQuery = overTable(table{Table: catalog.Table{Name: rowsAlias, Columns: rows.Schema}}, rowsAlias)
	e.with = []warehouse.Binding{{Name: rowsAlias, Relation: rows}}
	return e
}

// mergeOfTotals returns the columns that make one row of several rows of the table, each of which has a part of a
// group. It returns nil unless that is exact: an average cannot be merged, and a sum of floats depends on their order.
func (q *compiledQuery) mergeOfTotals() (columns []typedColumn) {
	if _, branches := q.branches(); branches != nil {
		return nil
	}
	for _, c := range q.columns {
		merged := plainColumn(rowsAlias, c.Column)
		switch call, _ := c.expr.Call(); {
		case !c.aggregates():
		case Aggregate(call.Name) == Count, Aggregate(call.Name) == Sum && isExact(c.Type):
			merged.expr.Expr = expr.Fill("sum(a)", merged.expr.Expr)
		case Aggregate(call.Name) == Min, Aggregate(call.Name) == Max:
			merged.expr.Expr = expr.Fill(call.Name+"(a)", merged.expr.Expr)
		default:
			return nil
		}
		columns = append(columns, merged)
	}
	return columns
}

// totalsFollow tells whether the keys alone prove every total, whatever the rows.
func (e evaluation) totalsFollow() bool {
	return len(e.upstreamTotals()) == 0 && all(e.totals(), func(t total) bool {
		unproved, _ := e.ruleOut(t.sources, nil, nil)
		return len(unproved) == 0
	})
}

// addToGroups is [increment.recomputeGroups] where joined rows were only added, and reads none of the earlier ones.
func (n *increment) addToGroups(
	ctx context.Context, root warehouse.Stored, merged []typedColumn,
) (added, removed warehouse.Stored, _ error) {
	partial, err := n.store(ctx, n.over(root, n.with))
	if err != nil {
		return added, removed, err
	}
	if removed, err = n.previousIn(ctx, partial); err != nil || removed.Rows == 0 {
		return partial, removed, err
	}
	merge := n.overRows(compare.Union(partial.Relation, removed.Relation))
	merge.columns = merged
	added, err = n.store(ctx, merge)
	return added, removed, err
}
