package model

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	booleanType = warehouse.Type{Kind: warehouse.Boolean}
	integerType = warehouse.Type{Kind: warehouse.Integer}
)

// total is an aggregate, or one term of it, whose value changes if a row is counted twice.
type total struct {
	column string
	// sources are those whose values it combines.
	sources []int
	// counts is SQL that is true of the joined rows that affect it.
	counts string
	// mixed says that the aggregate has other terms.
	mixed bool
}

func (e evaluation) totals() []total {
	var totals []total
	for _, c := range e.columns {
		for _, call := range c.expr.Aggregates() {
			if !c.repeats && countsRows(call) {
				totals = append(totals, e.totalsOf(c.Name, call)...)
			}
		}
	}
	return totals
}

// totalsOf has one total for each term, as sum(a + b) counts what sum(a) and sum(b) do.
func (e evaluation) totalsOf(column string, call expr.Call) []total {
	if call.Argument == nil {
		return []total{{column, e.everySource(), "true", false}}
	}
	test := " IS NOT NULL"
	if Aggregate(call.Name) == Sum {
		test = " <> 0"
	}
	var totals []total
	terms := call.Argument.Terms()
	for _, term := range terms {
		t := total{column, e.positions(e.withoutFlags(term.Operands())), "(" + term.SQL(e.target) + ")" + test, len(terms) > 1}
		if t.mixed {
			t.counts += " AND (" + call.Argument.SQL(e.target) + ") IS NOT NULL"
		}
		if len(t.sources) == 0 {
			t.sources = e.positions(term.Columns())
		}
		if len(t.sources) == 0 {
			t.sources = e.everySource()
		}
		totals = append(totals, t)
	}
	return totals
}

func (q *compiledQuery) everySource() []int {
	sources := make([]int, len(q.sources))
	for i := range sources {
		sources[i] = i
	}
	return sources
}

// proveTotals fails for each column that would count a row twice within an output row, whether the definition's own
// joins repeat it or a table upstream did. It also fails for one that would add up averages and the like.
func (e evaluation) proveTotals(ctx context.Context) error {
	if err := e.proveJoins(ctx); err != nil {
		return err
	}
	var faults fault.List
	failed := map[string]bool{}
	for _, t := range e.upstreamTotals() {
		if failed[t.column.Name] {
			continue
		}
		problem, err := e.proveUpstream(ctx, t)
		if err != nil {
			return err
		}
		if problem != "" {
			failed[t.column.Name] = true
			faults.Add("", "%s", problem)
		}
	}
	return faults.Err()
}

// proveJoins fails for each column that would count a source's row twice within an output row.
//
// A total over one source needs that source's rows to come once. One over several, such as a line's
// quantity times its order's rate, needs that of one of them: it is a total over that source, which
// looks the others up. Where an outer join leaves that source out, another must take its place.
func (e evaluation) proveJoins(ctx context.Context) error {
	totals := e.totals()
	var unproved []int
	for _, t := range totals {
		sources, _ := e.ruleOut(t.sources, nil, nil)
		unproved = append(unproved, sources...)
	}
	if len(unproved) == 0 {
		return nil
	}
	// One pass over all the joined rows usually proves every column.
	slices.Sort(unproved)
	once, err := e.countedOnce(ctx, total{sources: slices.Compact(unproved), counts: "true"}, nil)
	if err != nil {
		return err
	}
	var faults fault.List
	failed := map[string]bool{}
	for _, t := range totals {
		if failed[t.column] {
			continue
		}
		problem, err := e.proveTotal(ctx, t, once)
		if err != nil {
			return err
		}
		if problem != "" {
			failed[t.column] = true
			faults.Add("", "%s", problem)
		}
	}
	return faults.Err()
}

// ruleOut moves the sources that are known to be counted once to absent, since only the joined rows
// that lack them still need a proof. It returns no sources if no such rows can exist.
func (q *compiledQuery) ruleOut(sources, once, absent []int) (unproved, nowAbsent []int) {
	sources, absent = slices.Clone(sources), slices.Clone(absent)
	for {
		at := slices.IndexFunc(sources, func(i int) bool { return slices.Contains(once, i) || q.keysProveOnce(i, absent) })
		if at < 0 {
			return sources, absent
		}
		if q.alwaysPresent(sources[at]) {
			return nil, absent
		}
		absent = append(absent, sources[at])
		sources = slices.Delete(sources, at, at+1)
	}
}

// proveTotal describes what t counts twice, if anything.
func (e evaluation) proveTotal(ctx context.Context, t total, once []int) (problem string, err error) {
	var absent []int
	for {
		t.sources, absent = e.ruleOut(t.sources, once, absent)
		if len(t.sources) == 0 {
			return "", nil
		}
		measured, err := e.countedOnce(ctx, t, absent)
		if err != nil {
			return "", err
		}
		if len(measured) == 0 {
			return e.explainTotal(ctx, t, absent)
		}
		once = slices.Concat(once, measured)
	}
}

// countedOnce lists the sources of t that have no row twice in an output row, among the joined rows
// that t counts and that lack the absent sources.
func (e evaluation) countedOnce(ctx context.Context, t total, absent []int) (once []int, err error) {
	var surplus, most []string
	var schema warehouse.Schema
	for _, i := range t.sources {
		surplus = append(surplus, fmt.Sprintf("count(%[1]s) - count(DISTINCT %[1]s) AS surplus%[2]d", rowOf(i), i))
		most = append(most, fmt.Sprintf("coalesce(max(surplus%d), 0) = 0", i))
		schema = append(schema, warehouse.Column{Name: rowOf(i), Type: booleanType})
	}
	sql := "SELECT " + strings.Join(most, ", ") + " FROM (SELECT " + strings.Join(surplus, ", ") + "\n" +
		e.joinedSQL(e.grouping(), t.counts, absent) + clause("GROUP BY", mapped(e.grouping(), valueOf), ", ") + ")"
	rows, err := e.wh.QueryAll(ctx, warehouse.Query{SQL: sql, With: e.with, Schema: schema})
	if err != nil {
		return nil, err
	}
	for at, i := range t.sources {
		if rows[0][at].Bool() {
			once = append(once, i)
		}
	}
	return once, nil
}

// joinedSQL is FROM and WHERE over the joined rows that meet a condition and lack the absent
// sources. They have the valueOf each of the columns, and the rowOf each source.
func (e evaluation) joinedSQL(columns []typedColumn, condition string, absent []int) string {
	selected, conditions := []string{condition + ` AS "#counts"`}, []string{`"#counts"`}
	for _, c := range columns {
		selected = append(selected, e.columnSQL(e.target, c)+" AS "+valueOf(c))
	}
	ids := mapped(e.sources, func(s typedSource) *expr.Expr {
		return expr.ColumnOf(expr.Ref{Alias: s.Alias, Column: rowID}, integerType)
	})
	for i, id := range ids {
		selected = append(selected, id.SQL(e.target)+" AS "+rowOf(i))
	}
	for _, i := range absent {
		conditions = append(conditions, rowOf(i)+" IS NULL")
	}
	return "FROM (SELECT " + strings.Join(selected, ", ") + "\n" + e.fromSQL(e.target, ids, anyOrder) + ")" +
		clause("WHERE", conditions, " AND ")
}

func rowOf(source int) string { return fmt.Sprintf(`"#row%d"`, source) }

func valueOf(c typedColumn) string { return `"#` + c.Name + ` value"` }
