package querytree

import "strings"

// Typed is the type of an expression, and its text if it is a constant that reads no table.
type Typed struct{ Type, Constant string }

// Mixed lists each set of expressions that ClickHouse gives one type with no call that could check them: a column
// of a set operation, and the items of an array.
func Mixed(query *Node) (sets [][]Typed) {
	query.walk(func(n *Node) {
		arguments := n.part("ARGUMENTS")
		switch name := n.attribute("function_name"); {
		case n.kind == "UNION":
			sets = append(sets, n.stacked()...)
		case name == "array":
			sets = append(sets, typedAll(arguments))
		}
	})
	return sets
}

// stacked has, for each column of a query or a set operation, what each branch puts there.
func (n *Node) stacked() (columns [][]Typed) {
	for _, item := range typedAll(n.part("PROJECTION")) {
		columns = append(columns, []Typed{item})
	}
	for _, branch := range n.part("QUERIES") {
		for i, items := range branch.stacked() {
			if i == len(columns) {
				columns = append(columns, nil)
			}
			columns[i] = append(columns[i], items...)
		}
	}
	return columns
}

func typedAll(expressions []*Node) (all []Typed) {
	for _, e := range expressions {
		_, constant, _ := strings.Cut(e.attribute("constant_value"), "_")
		e.walk(func(part *Node) {
			if part.kind == "QUERY" {
				constant = ""
			}
		})
		all = append(all, Typed{e.typeName(), strings.Trim(constant, "'")})
	}
	return all
}
