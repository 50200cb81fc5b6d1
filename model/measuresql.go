package model

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/expr"
)

// branch is the aggregates that are computed over one set of rows.
type branch struct {
	// distinct is nil for the rows as they are. Otherwise it has the ids of the rows that repeat, and then the value,
	// and the branch takes each combination of those once in a group.
	distinct []*expr.Expr
	calls    []int
}

// branches sorts the aggregates of q's columns by the rows that they are computed over. It returns no
// branches if no measure has a row that repeats.
func (q *compiledQuery) branches() (calls []expr.Call, branches []branch) {
	at := map[string]int{}
	for _, c := range q.columns {
		for _, call := range c.expr.Aggregates() {
			if slices.ContainsFunc(calls, sameCall(call)) {
				continue
			}
			var distinct []*expr.Expr
			if repeated, _ := q.repeatedPart(call); repeated != nil { // Compiling has reported any fault.
				distinct = append(q.identify(*repeated).ids, call.Argument)
			}
			key := strings.Join(mapped(distinct, (*expr.Expr).Canonical), ", ")
			if _, known := at[key]; !known {
				at[key], branches = len(branches), append(branches, branch{distinct: distinct})
			}
			branches[at[key]].calls, calls = append(branches[at[key]].calls, len(calls)), append(calls, call)
		}
	}
	if !slices.ContainsFunc(branches, func(b branch) bool { return b.distinct != nil }) {
		return nil, nil
	}
	return calls, branches
}

func sameCall(a expr.Call) func(expr.Call) bool {
	sql := a.Expr().Canonical()
	return func(b expr.Call) bool { return a.Once == b.Once && b.Expr().Canonical() == sql }
}

// branchedSQL is selectSQL for a query with branches. Each gives a row for each group, with NULL for the aggregates
// of the others, and those rows are then merged. That needs no join, so a group may be NULL.
func (q *compiledQuery) branchedSQL(t expr.Target, calls []expr.Call, branches []branch) string {
	const alias = "#branches"
	parts := mapped(branches, func(b branch) string { return q.branchSQL(t, calls, b) })
	var columns []string
	groups := 0
	for i, c := range q.columns {
		value := c.expr.ReplaceCalls(func(call expr.Call) *expr.Expr {
			ref := expr.Ref{Alias: alias, Column: "#total" + strconv.Itoa(slices.IndexFunc(calls, sameCall(call)))}
			return expr.Fill("max(a)", expr.ColumnOf(ref, call.Expr().Type()))
		})
		if !c.aggregates() {
			value = expr.ColumnOf(expr.Ref{Alias: alias, Column: "#group" + strconv.Itoa(groups)}, c.Type)
			groups++
		}
		columns = append(columns, value.SQL(t)+" AS "+numbered(i))
	}
	return "SELECT " + strings.Join(columns, ",\n  ") + "\nFROM (\n" + strings.Join(parts, "\nUNION ALL\n") + "\n) AS " +
		t.Dialect.Quote(alias) + q.groupBySQL()
}

func (q *compiledQuery) branchSQL(t expr.Target, calls []expr.Call, b branch) string {
	const alias = "#rows"
	groups, from := mapped(q.grouping(), func(c typedColumn) string { return q.columnSQL(t, c) }), q.fromSQL(t, nil, anyOrder)
	var value *expr.Expr
	if b.distinct != nil {
		rows := *q
		rows.columns = slices.Concat(q.grouping(),
			mapped(b.distinct, func(e *expr.Expr) typedColumn { return typedColumn{expr: written{Expr: e}} }))
		from = "FROM (" + rows.selectSQL(t) + ") AS " + t.Dialect.Quote(alias)
		for i := range groups {
			groups[i] = t.Dialect.Quote(alias) + "." + numbered(i)
		}
		value = expr.ColumnOf(expr.Ref{Alias: alias, Column: "#" + strconv.Itoa(len(rows.columns))}, b.distinct[len(b.distinct)-1].Type())
	}
	var selected, positions []string
	for i, group := range groups {
		selected, positions = append(selected, group+` AS "#group`+strconv.Itoa(i)+`"`), append(positions, strconv.Itoa(i+1))
	}
	for i, call := range calls {
		typ, total := call.Expr().Type(), "NULL"
		if slices.Contains(b.calls, i) {
			if value != nil {
				call.Argument = value
			}
			total = call.Expr().SQL(t)
		}
		selected = append(selected, "CAST("+total+" AS "+t.Dialect.TypeName(typ)+`) AS "#total`+strconv.Itoa(i)+`"`)
	}
	return "SELECT " + strings.Join(selected, ", ") + "\n" + from + clause("GROUP BY", positions, ", ")
}
