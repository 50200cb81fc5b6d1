package querytree

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/lineage"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	// These yield their first argument. The analyzer itself adds _CAST, to widen a type.
	unchanged = set(`_CAST identity materialize toNullable`)
	// These count as plain where they yield a decimal or a float.
	numericCasts = set(`CAST accurateCast toDecimal32 toDecimal64 toDecimal128 toDecimal256 toFloat32 toFloat64`)
)

// Lineage follows each column of a resolved query to the common table expressions that tables has, by
// their names. It returns nil if it cannot.
func Lineage(query *Node, tables map[string]warehouse.Binding) []warehouse.Trace {
	f := follower{tables: tables, elements: map[string]*Node{}, traced: map[string][]warehouse.Trace{}, repeated: map[string]bool{}}
	query.walk(func(n *Node) { f.elements[n.attribute("id")] = n })
	if columns := f.query(query); !f.lost {
		return columns
	}
	return nil
}

// follower keys its maps by the ids of elements. ClickHouse gives each mention of a subquery its own.
type follower struct {
	tables    map[string]warehouse.Binding
	instances lineage.Instances
	elements  map[string]*Node
	traced    map[string][]warehouse.Trace
	// repeated has the sources whose rows a join may repeat.
	repeated map[string]bool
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
		f.traced[id] = f.instances.Table(table)
	case n.kind == "UNION":
		f.traced[id] = f.union(n)
	default:
		f.traced[id] = f.selection(n)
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

func (f *follower) selection(n *Node) []warehouse.Trace {
	for _, source := range n.part("JOIN TREE") {
		f.noteJoins(source, false)
	}
	columns := f.expressions(n.part("PROJECTION"))
	if n.attribute("group_by_type") != "" || slices.ContainsFunc(n.children, addsRows) {
		return lineage.Multiplied(columns...)
	}
	columns = lineage.Grouped(columns, f.expressions(n.part("GROUP BY")))
	if n.attribute("is_distinct") != "" {
		columns = lineage.Grouped(columns, columns)
	}
	return columns
}

// addsRows looks in one clause of a query for arrayJoin and WITH FILL.
func addsRows(n *Node) bool {
	if n.kind == "QUERY" || n.kind == "UNION" {
		return false
	}
	return strings.EqualFold(n.attribute("function_name"), "arrayJoin") || n.attribute("with_fill") == "1" ||
		slices.ContainsFunc(n.children, addsRows)
}

// noteJoins records which sources of a join tree may have their rows repeated.
func (f *follower) noteJoins(n *Node, repeated bool) {
	f.repeated[n.attribute("id")] = repeated
	filters := n.attribute("strictness") == "SEMI" || n.attribute("strictness") == "ANTI"
	for _, part := range n.children {
		if side, isSource := strings.CutSuffix(part.kind, "TABLE EXPRESSION"); isSource {
			onlyFiltered := filters && strings.TrimSpace(side) == n.attribute("kind")
			for _, source := range part.children {
				f.noteJoins(source, repeated || !onlyFiltered)
			}
		}
	}
}

func (f *follower) expressions(nodes []*Node) []warehouse.Trace {
	traces := make([]warehouse.Trace, len(nodes))
	for i, n := range nodes {
		traces[i] = f.expression(n)
	}
	return traces
}

func (f *follower) expression(n *Node) warehouse.Trace {
	name, arguments, result := strings.ToLower(n.attribute("function_name")), n.part("ARGUMENTS"), n.attribute("result_type")
	numeric := strings.Contains(result, "Decimal") || strings.Contains(result, "Float")
	switch made := n.part("EXPRESSION"); {
	case n.kind == "QUERY" || n.kind == "UNION":
		return lineage.Scalar(f.query(n))
	case n.kind != "LAMBDA" && len(made) == 1:
		return f.expression(made[0]) // A constant that was folded, or a column that stands for another.
	case n.kind == "COLUMN" && len(made) == 0:
		return f.column(n)
	case len(arguments) > 0 && (unchanged[name] || numericCasts[name] && numeric):
		return f.expression(arguments[0])
	case name == "coalesce" || name == "ifnull":
		return lineage.Coalesced(f.expressions(arguments)...)
	case name == "if" || name == "multiif":
		all := f.expressions(arguments)
		results := slices.Clone(all[len(all)-1:])
		for i := 1; i < len(all); i += 2 {
			results = append(results, all[i])
		}
		return lineage.Picked(results, lineage.Computed(all...))
	case name != "" && n.attribute("function_type") != "window":
		all := f.expressions(arguments)
		return lineage.Call(strings.TrimSuffix(name, "ornull"), all, lineage.Computed(all...))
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
		if f.repeated[id] {
			return lineage.Multiplied(columns[at])[0]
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
