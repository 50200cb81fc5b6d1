package querytree

import (
	"strings"

	"github.com/vintage-data/vintage/internal/sql/compared"
)

// treeOf turns a query that has not been resolved into the form that package compared reads.
func treeOf(n *Node) *compared.Query {
	q := &compared.Query{ColumnsFirst: true}
	if n.kind == "UNION" {
		q.Distinct = n.attribute("union_mode") != "UNION_ALL"
		for _, branch := range n.part("QUERIES") {
			q.Branches = append(q.Branches, treeOf(branch))
		}
		return q
	}
	q.Distinct = n.attribute("is_distinct")+n.attribute("is_group_by_all") != ""
	for _, clause := range n.children {
		q.Limited = q.Limited || strings.HasPrefix(clause.kind, "LIMIT") || clause.kind == "OFFSET"
		switch parts := n.part(clause.kind); clause.kind {
		case "WITH":
			for _, defined := range parts {
				if name := defined.attribute("cte_name"); name != "" {
					q.With = append(q.With, compared.Table{Alias: strings.ToLower(name), Query: treeOf(defined), Columns: defined.columns})
				} else {
					q.Aliases = append(q.Aliases, exprOf(defined))
				}
			}
		case "JOIN TREE":
			addSources(q, parts)
		case "PROJECTION":
			q.Items = exprsOf(parts)
		case "GROUP BY":
			q.Groups, q.Subtotals = exprsOf(parts), n.attribute("group_by_type") != ""
		case "LIMIT BY":
			q.Others = append(q.Others, compared.Call(compared.Group, exprsOf(parts)...))
		case "ORDER BY":
			q.Order = sortKeys(parts)
		default:
			q.Others = append(q.Others, exprsOf(parts)...)
		}
	}
	if n.attribute("is_order_by_all") != "" {
		q.Order = []compared.Expr{{Op: compared.Star}}
	}
	return q
}

// addSources adds the items of a FROM clause, or of a part of one.
func addSources(q *compared.Query, sources []*Node) {
	for _, n := range sources {
		switch alias := n.attribute("alias"); n.kind {
		case "IDENTIFIER":
			name := n.attribute("identifier")
			if alias == "" {
				alias = name
			}
			q.From = append(q.From, compared.Table{Name: strings.ToLower(name), Alias: alias, Columns: n.columns})
		case "QUERY", "UNION":
			q.From = append(q.From, compared.Table{Alias: alias, Query: treeOf(n), Columns: n.columns})
		default:
			for _, part := range n.children {
				if strings.HasSuffix(part.kind, "TABLE EXPRESSION") {
					addSources(q, part.children)
				}
			}
			on := exprsOf(n.part("JOIN EXPRESSION"))
			q.Others, q.Natural = append(q.Others, on...), q.Natural || n.kind == "JOIN" && len(on) == 0 && n.attribute("kind") != "CROSS"
			for _, using := range on {
				q.Using = append(q.Using, using.Column...)
			}
		}
	}
}

func sortKeys(keys []*Node) (all []compared.Expr) {
	for _, key := range keys {
		all = append(all, exprsOf(key.part("EXPRESSION"))...)
	}
	return all
}

func exprsOf(nodes []*Node) (all []compared.Expr) {
	for _, n := range nodes {
		all = append(all, exprOf(n))
	}
	return all
}

// comparedAs is by the names of functions in lower case. It is never changed.
var comparedAs = map[string]string{
	"equals": compared.Equal, "notequals": "=", "isdistinctfrom": "=", "isnotdistinctfrom": "=",
	"less": "<", "lessorequals": "<=", "greater": ">", "greaterorequals": ">=", "like": "LIKE", "notlike": "LIKE",
}

func exprOf(n *Node) compared.Expr {
	e := compared.Expr{Alias: n.attribute("alias"), Value: constantOf(n)}
	switch n.kind {
	case "IDENTIFIER":
		e.Column = n.name()
	case "CONSTANT":
		if nested, _ := readNested(n.literal()); nested.Op != "" {
			e.Op, e.Args = nested.Op, nested.Args
		}
	case "QUERY", "UNION":
		e.Query = treeOf(n)
	case "LIST":
		e.Op, e.Args = compared.Row, exprsOf(n.children)
	case "MATCHER":
		if e.Op = compared.Star; n.attribute("qualified_identifier") != "" {
			e.Column = []string{n.attribute("qualified_identifier")}
		}
	case "WINDOW":
		e.Others = []compared.Expr{
			compared.Call(compared.Group, exprsOf(n.part("PARTITION BY"))...), compared.Call(compared.Sort, sortKeys(n.part("ORDER BY"))...),
		}
	case "FUNCTION":
		e.Op, e.Args, e.Others = callOf(n)
		name := strings.ToLower(n.attribute("function_name"))
		e.Others, e.Distinct = append(e.Others, exprsOf(n.part("WINDOW"))...), IsAggregate(name) && strings.Contains(name, "distinct")
	default:
		e.Others = exprsOf(n.children)
	}
	return e
}

func callOf(n *Node) (op string, args, others []compared.Expr) {
	name, arguments := strings.ToLower(n.attribute("function_name")), n.part("ARGUMENTS")
	args = exprsOf(arguments)
	switch {
	case comparedAs[name] != "":
		return comparedAs[name], args, nil
	case membership[name] && len(args) == 2:
		return "=", append(args[:1], members(arguments[1], args[1], args[0].Op == "tuple")...), nil
	case name == "casewithexpression" && len(args) > 2:
		tests, results := args[:1:1], []compared.Expr{args[len(args)-1]}
		for i := 1; i+1 < len(args); i += 2 {
			tests, results = append(tests, args[i]), append(results, args[i+1])
		}
		return compared.Pick, results, []compared.Expr{{Op: "=", Args: tests}}
	}
	return WithoutCombinators(name), args, nil
}

// members lists what stands on the right of IN.
func members(n *Node, whole compared.Expr, rows bool) (items []compared.Expr) {
	switch {
	case n.kind == "IDENTIFIER": // It names a table, or else an alias.
		table := compared.Table{Name: strings.ToLower(n.attribute("identifier"))}
		all := &compared.Query{From: []compared.Table{table}, Items: []compared.Expr{{Op: compared.Star}}}
		return []compared.Expr{whole, {Query: all}}
	case whole.Op == "tuple" && (!rows || len(whole.Args) > 0 && whole.Args[0].Op == "tuple"):
		return whole.Args
	}
	return []compared.Expr{whole}
}

// readNested reads the constant that text starts with, which may be a tuple or an array of others.
func readNested(text string) (e compared.Expr, rest string) {
	for op, opening := range map[string]string{"tuple": "Tuple_(", "array": "Array_["} {
		rest, more := strings.CutPrefix(text, opening)
		if !more {
			continue
		}
		for e.Op = op; more; rest, more = strings.CutPrefix(rest, ", ") {
			var item compared.Expr
			item, rest = readNested(rest)
			e.Args = append(e.Args, item)
		}
		return e, rest[min(len(rest), 1):]
	}
	e.Value, rest = readLiteral(text)
	return e, rest
}
