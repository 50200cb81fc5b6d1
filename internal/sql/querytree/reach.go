package querytree

import (
	"slices"
	"strings"
)

// Reach is what a SELECT reads, whether or not [Inspect] would allow it.
type Reach struct {
	// Names are all that stand where a table can, so some may be those of subqueries or columns.
	Names []string
	// Functions are its table functions, in lower case.
	Functions []string
	// OuterJoin says that it has a left, right or full join.
	OuterJoin bool
}

// ReachOf reads a tree made with run_passes = 0.
func ReachOf(root *Node) (r Reach) {
	root.walk(func(n *Node) {
		var tables []*Node
		switch arguments := n.part("ARGUMENTS"); {
		case n.kind == "TABLE_FUNCTION":
			r.Functions = append(r.Functions, strings.ToLower(n.attribute("table_function_name")))
		case n.kind == "JOIN":
			r.OuterJoin = r.OuterJoin || slices.Contains([]string{"LEFT", "RIGHT", "FULL"}, n.attribute("kind"))
		case membership[strings.ToLower(n.attribute("function_name"))] && len(arguments) == 2:
			tables = arguments[1:]
		case tableHeadings[strings.ToLower(strings.ReplaceAll(n.kind, " ", "_"))]:
			tables = n.children
		}
		for _, table := range tables {
			if table.kind == "IDENTIFIER" {
				r.Names = append(r.Names, table.attribute("identifier"))
			}
		}
	})
	return r
}
