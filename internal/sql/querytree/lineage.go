package querytree

import (
	"strings"

	"github.com/vintage-data/vintage/internal/sql/lineage"
	"github.com/vintage-data/vintage/warehouse"
)

// Lineage follows each column of a resolved query to the common table expressions that tables has, by
// their names. It returns nil if it cannot.
func Lineage(query *Node, tables map[string]warehouse.Binding) []warehouse.Trace {
	f := follower{tables: tables, elements: map[string]*Node{}, traced: map[string][]warehouse.Trace{}}
	query.walk(func(n *Node) { f.elements[n.attribute("id")] = n })
	if columns := f.query(query); !f.lost {
		return columns
	}
	return nil
}

// follower keys its maps by the ids of elements. ClickHouse gives each mention of a subquery its own.
type follower struct {
	tables   map[string]warehouse.Binding
	elements map[string]*Node
	traced   map[string][]warehouse.Trace
	lost     bool
}

func (f *follower) query(n *Node) []warehouse.Trace {
	id := n.attribute("id")
	if columns, seen := f.traced[id]; seen {
		return columns
	}
	f.traced[id] = nil // In case a column leads back to itself.
	switch table, bound := f.tables[n.attribute("cte_name")]; {
	case bound:
		f.traced[id] = lineage.Table(table)
	case n.kind == "UNION":
		f.traced[id] = f.union(n)
	default:
		f.traced[id] = f.expressions(n.part("PROJECTION"))
	}
	return f.traced[id]
}

func (f *follower) union(n *Node) []warehouse.Trace {
	var branches [][]warehouse.Trace
	for _, branch := range n.part("QUERIES") {
		branches = append(branches, f.query(branch))
	}
	switch {
	case n.attribute("is_recursive_cte") != "":
		return lineage.Recursive(branches...)
	case strings.HasPrefix(n.attribute("union_mode"), "UNION") || len(branches) == 0:
		return lineage.Union(branches...)
	}
	return branches[0] // INTERSECT and EXCEPT only choose among its rows.
}

func (f *follower) expressions(nodes []*Node) []warehouse.Trace {
	traces := make([]warehouse.Trace, len(nodes))
	for i, n := range nodes {
		traces[i] = f.expression(n)
	}
	return traces
}

func (f *follower) expression(n *Node) warehouse.Trace {
	switch made := n.part("EXPRESSION"); {
	case n.kind == "QUERY" || n.kind == "UNION":
		return lineage.Computed(f.query(n)...)
	case n.kind != "LAMBDA" && len(made) == 1:
		return f.expression(made[0]) // A constant that was folded, or a column that stands for another.
	case n.kind == "COLUMN" && len(made) == 0:
		return f.column(n)
	}
	return lineage.Computed(f.expressions(n.children)...)
}

func (f *follower) column(n *Node) warehouse.Trace {
	id, name := n.attribute("source_id"), n.attribute("column_name")
	switch source := f.elements[id]; {
	case source == nil:
	case source.kind == "ARRAY_JOIN":
		for _, joined := range source.part("JOIN EXPRESSIONS") {
			if joined.attribute("column_name") == name {
				return lineage.Computed(f.expressions(joined.children)...)
			}
		}
	case source.kind == "QUERY" || source.kind == "UNION":
		columns, at := f.query(source), columnIndex(source, name)
		if at < 0 || at >= len(columns) {
			break
		}
		return columns[at]
	case source.kind == "TABLE_FUNCTION":
		return lineage.Computed(f.expressions(source.children)...)
	case source.kind == "TABLE" || strings.HasPrefix(source.kind, "LAMBDA"):
		return warehouse.Trace{} // The rows of a recursion so far, or a lambda's parameter.
	}
	f.lost = true
	return warehouse.Trace{}
}
