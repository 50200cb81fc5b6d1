package querytree

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// CheckCorrelated refuses a resolved query that has a correlated subquery which ClickHouse would answer wrongly. It
// joins the subquery to the outer rows, so it finds nothing for an outer NULL, has no total where it finds nothing,
// and reads a row once for each outer row that has the same values.
func CheckCorrelated(query *Node) (err error) {
	query.walk(func(n *Node) {
		for _, column := range n.part("CORRELATED COLUMNS") {
			if strings.Contains(column.typeName(), "Nullable") && !n.emptyWithout(column) {
				err = fmt.Errorf("ClickHouse would find no rows in a subquery wherever its outer column %s is NULL: "+
					"compare that column in the subquery's WHERE, outside any OR, or write a join", column.attribute("column_name"))
			}
		}
		if columns := n.part("CORRELATED COLUMNS"); n.isCorrelated() && n.countsRows() && !n.equates(columns) {
			err = errors.New("ClickHouse could count a row several times in a correlated subquery, unless each outer column " +
				"is compared by = with a column of the same type: write a join with GROUP BY, or a window")
		}
		if slices.ContainsFunc(n.sources(), (*Node).isCorrelatedTotal) {
			err = errors.New("ClickHouse would lose the total of no rows in a correlated subquery: " +
				"compare with the aggregate directly, as in (SELECT count(*) ...) = 0, or write a join")
		}
	})
	return err
}

// sources are the queries and tables that a query, a set operation or a join reads directly.
func (n *Node) sources() (sources []*Node) {
	for _, child := range n.children {
		if child.kind == "JOIN TREE" || child.kind == "QUERIES" || strings.HasSuffix(child.kind, "TABLE EXPRESSION") {
			if len(child.children) == 1 && child.children[0].kind == "LIST" {
				child = child.children[0]
			}
			sources = append(sources, child.children...)
		}
	}
	return sources
}

// isCorrelatedTotal recognizes a correlated query that has a row even if it reads none.
func (n *Node) isCorrelatedTotal() bool {
	if !n.isCorrelated() || n.part("GROUP BY") != nil && n.attribute("group_by_type") == "" {
		return false
	}
	return len(n.aggregates()) > 0
}

// isCorrelated tells whether a query, a set operation or a join reads an outer column.
func (n *Node) isCorrelated() bool {
	return n.attribute("is_correlated") != "" || strings.HasSuffix(n.kind, "JOIN") && slices.ContainsFunc(n.sources(), (*Node).isCorrelated)
}

// aggregates has the names of a query's own aggregates, in lower case.
func (n *Node) aggregates() (names []string) {
	if n.attribute("function_type") == "aggregate" {
		return []string{strings.ToLower(n.attribute("function_name"))}
	}
	for _, part := range slices.Concat(n.part("PROJECTION"), n.part("HAVING"), n.part("ARGUMENTS")) {
		if part.kind == "FUNCTION" {
			names = append(names, part.aggregates()...)
		}
	}
	return names
}

// ignoresRepeats has the aggregates that give the same when each row is read several times.
var ignoresRepeats = set(`any anyLast argMax argMin avg max min uniq uniqExact`)

// countsRows tells whether a correlated query, or one that it reads, would change if its rows were repeated.
func (n *Node) countsRows() bool {
	counts := func(name string) bool {
		return !ignoresRepeats[WithoutCombinators(name)] && !strings.Contains(name, "distinct")
	}
	return n.isCorrelated() && (slices.ContainsFunc(n.aggregates(), counts) || slices.ContainsFunc(n.sources(), (*Node).countsRows))
}

// equates tells whether the innermost WHERE of a correlated query sets each outer column equal to one of its own.
// ClickHouse then puts that in its place, and does not read the outer rows.
func (n *Node) equates(outer []*Node) bool {
	if inner := slices.DeleteFunc(n.sources(), func(source *Node) bool { return !source.isCorrelated() }); len(inner) > 0 {
		return len(n.sources()) == 1 && inner[0].equates(outer)
	}
	return all(outer, func(column *Node) bool {
		own := func(other *Node) bool {
			return other.kind == "COLUMN" && other.typeName() == column.typeName() && !slices.ContainsFunc(outer, other.isColumn)
		}
		return slices.ContainsFunc(equalities(n.part("WHERE")), func(sides []*Node) bool {
			return sides[0].isColumn(column) && own(sides[1]) || sides[1].isColumn(column) && own(sides[0])
		})
	})
}

// equalities has the two sides of each = that the conditions require.
func equalities(conditions []*Node) (pairs [][]*Node) {
	for _, n := range conditions {
		if inner, _ := n.numbered(); inner != nil {
			n = inner
		}
		switch n.attribute("function_name") {
		case "and":
			pairs = append(pairs, equalities(n.part("ARGUMENTS"))...)
		case "equals":
			pairs = append(pairs, n.part("ARGUMENTS"))
		}
	}
	return pairs
}

func (n *Node) isColumn(column *Node) bool {
	same := func(key string) bool { return n.attribute(key) == column.attribute(key) }
	return n.kind == "COLUMN" && same("column_name") && same("source_id")
}

// emptyWithout tells whether a query, a set operation or a join finds no rows where an outer column is NULL.
func (n *Node) emptyWithout(column *Node) bool {
	empty := func(source *Node) bool { return source.emptyWithout(column) }
	rejects := func(condition *Node) bool { return condition.rejects(column) }
	switch kind, sources := n.attribute("kind"), n.sources(); {
	case n.kind == "UNION" || kind == "FULL":
		return all(sources, empty)
	case kind == "LEFT":
		return empty(sources[0])
	case kind == "RIGHT":
		return empty(sources[len(sources)-1])
	default:
		conditions := slices.Concat(n.part("WHERE"), n.part("HAVING"), n.part("JOIN EXPRESSION"))
		return slices.ContainsFunc(conditions, rejects) || slices.ContainsFunc(sources, empty)
	}
}

// rejects tells whether a condition is never true where a column is NULL.
func (n *Node) rejects(column *Node) bool {
	rejects := func(condition *Node) bool { return condition.rejects(column) }
	switch arguments := n.part("ARGUMENTS"); n.attribute("function_name") {
	case "and":
		return slices.ContainsFunc(arguments, rejects)
	case "or":
		return all(arguments, rejects)
	case "isNotNull", "exists":
		return arguments[0].nullWithout(column)
	}
	return n.nullWithout(column)
}

// takesNull has the functions that can give a value for a NULL, although their type is nullable.
var takesNull = set(`and or if multiIf caseWithExpression coalesce ifNull greatest least transform arrayElement`)

// nullWithout tells whether an expression is NULL, or a subquery empty, where a column is NULL.
func (n *Node) nullWithout(column *Node) bool {
	if inner, _ := n.numbered(); inner != nil {
		n = inner
	}
	name, arguments := strings.ToLower(n.attribute("function_name")), n.part("ARGUMENTS")
	switch {
	case n.kind == "COLUMN":
		return n.isColumn(column)
	case n.kind == "QUERY" || n.kind == "UNION":
		return n.emptyWithout(column)
	case takesNull[name] || !strings.Contains(n.typeName(), "Nullable"):
		return false
	case name == "nullif" || membership[name]:
		return arguments[0].nullWithout(column)
	}
	return slices.ContainsFunc(arguments, func(argument *Node) bool { return argument.nullWithout(column) })
}

func all(nodes []*Node, match func(*Node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *Node) bool { return !match(n) })
}
