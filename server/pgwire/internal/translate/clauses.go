package translate

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// key resolves an item of GROUP BY, ORDER BY or DISTINCT ON, which may give a result's column by position or name.
func (t *translator) key(n *tree.Node, in *scope, results []expr, resultsFirst bool) (key expr) {
	var found []expr
	if n.Const != nil && n.Const.Ival != nil {
		at := int(n.Const.Ival.Ival)
		if at < 1 || at > len(results) {
			panic(fail(sqlstate.InvalidColumnReference, "position %d is not in the select list", at))
		}
		found = results[at-1 : at]
	} else if ref := n.ColumnRef; ref != nil && len(ref.Fields) == 1 && (resultsFirst || named(in.columns, ref.Fields[0].Text()) == nil) {
		found = named(results, ref.Fields[0].Text())
	}
	if slices.ContainsFunc(found, func(c expr) bool { return t.sql(c) != t.sql(found[0]) }) {
		panic(fail(sqlstate.AmbiguousColumn, "column reference %s is ambiguous", fault.Quote(found[0].name)))
	}
	if found == nil {
		found = []expr{t.expr(n, in)}
		// PostgreSQL takes it for a column that is written the same, and so does not call random() again.
		if at := slices.IndexFunc(results, func(c expr) bool { return isRandom(c) && asWritten(c) == asWritten(found[0]) }); at >= 0 {
			found = results[at:]
		}
	}
	if key = found[0]; key.constant {
		return t.widen(t.settle(key)) // A bare number would be read as a position.
	}
	return key.held()
}

// groups writes a GROUP BY as one list of sets, since ClickHouse cannot mix keys, ROLLUP and CUBE. It gives the scope its grouping.
func (t *translator) groups(items tree.Nodes, in *scope, results []expr) string {
	sets := [][]expr{nil}
	for _, n := range items {
		sets = product(sets, t.groupingSets(n, in, results))
	}
	in.grouping = t.newGrouping(sets, in)
	for i, set := range sets {
		sets[i] = t.allCanonical(set)
	}
	if len(sets) == 1 && len(sets[0]) > 0 {
		return t.list(sets[0], ", ")
	}
	written := make([]expr, len(sets))
	for i, set := range sets {
		if slices.ContainsFunc(set, func(key expr) bool { return key.constant }) {
			t.requireDuckDB("a constant in ROLLUP, CUBE or GROUPING SETS") // It would stay in the total's row.
		}
		written[i].text = "(" + t.list(set, ", ") + ")"
	}
	return "GROUPING SETS (" + t.list(written, ", ") + ")"
}

// product joins each of the left sets with each of the right.
func product(left, right [][]expr) (sets [][]expr) {
	if len(left)*len(right) > maxGroupingSets || len(left[0])+len(right[0]) > warehouse.MaxColumns {
		panic(fail(sqlstate.LimitExceeded, "a query has at most %d grouping sets, of %d keys", maxGroupingSets, warehouse.MaxColumns))
	}
	for _, l := range left {
		for _, r := range right {
			sets = append(sets, slices.Concat(l, r))
		}
	}
	return sets
}

func (t *translator) groupingSets(n *tree.Node, in *scope, results []expr) [][]expr {
	if n.GroupingSet == nil && n.RowExpr == nil {
		return [][]expr{{t.key(n, in, results, false)}}
	}
	kind, items := "ROW", tree.Nodes(nil)
	if n.RowExpr != nil {
		items = n.RowExpr.Args
	} else {
		kind, items = strings.TrimPrefix(n.GroupingSet.Kind, "GROUPING_SET_"), n.GroupingSet.Content
	}
	sets := [][]expr{nil}
	for i, item := range items {
		switch own := t.groupingSets(item, in, results); {
		case kind == "SETS" && i == 0:
			sets = own
		case kind == "SETS":
			sets = append(sets, own...)
		case kind == "ROLLUP":
			sets = append(product(sets[:1], own), sets...)
		case kind == "CUBE":
			sets = product(sets, append(own, nil))
		default:
			sets = product(sets, own)
		}
		t.spend(len(sets)*len(sets[0]), 0)
	}
	return sets
}

// orderBy has no results for the order of a window or an aggregate.
func (t *translator) orderBy(items tree.Nodes, in *scope, results []expr) string {
	var keys []expr
	for _, item := range items {
		by := item.SortBy
		var key expr
		if results == nil {
			if key = t.widen(t.expr(by.Node, in).held()); key.floated {
				key = t.canonical(key)
			}
		} else {
			key = t.key(by.Node, in, results, true)
		}
		if key.constant {
			continue // DuckDB refuses it.
		}
		order := " ASC"
		if by.Direction == "SORTBY_DESC" {
			order = " DESC"
		}
		// NULL is the largest value in PostgreSQL, and NaN the next.
		nulls := " NULLS LAST"
		if by.Nulls == "SORTBY_NULLS_FIRST" || by.Nulls == "SORTBY_NULLS_DEFAULT" && order == " DESC" {
			nulls = " NULLS FIRST"
		}
		if key.typ.Kind == warehouse.Float && t.onClickHouse() && (order == " DESC") != (nulls == " NULLS FIRST") {
			keys = append(keys, expr{text: "isNaN(" + t.sql(key) + ")" + order + nulls})
		}
		keys = append(keys, expr{text: t.sql(key) + order + nulls})
	}
	if keys == nil {
		return ""
	}
	return " ORDER BY " + t.list(keys, ", ")
}

func (t *translator) limit(s *tree.Select, in *scope) (sql string) {
	if s.LimitOption == "LIMIT_OPTION_WITH_TIES" {
		panic(unsupported("WITH TIES"))
	}
	for i, n := range (tree.Nodes{s.LimitCount, s.LimitOffset}) {
		if n == nil {
			continue
		}
		word, count := []string{"LIMIT", "OFFSET"}[i], t.cast(t.expr(n, in), types.Int8)
		if !count.constant {
			panic(unsupported("a %s that is no constant or parameter", word))
		}
		if count.value.Int() < 0 {
			panic(fail([]sqlstate.Code{sqlstate.InvalidLimit, sqlstate.InvalidOffset}[i], "%s must not be negative", word))
		}
		if !count.value.IsNull() {
			sql += " " + word + " " + count.value.String()
		}
	}
	return sql
}
