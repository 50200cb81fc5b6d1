package expr

import "github.com/vintage-data/vintage/warehouse"

// Match reads e as a column that is NULL, is not NULL, or is in a list of constants.
func (e *Expr) Match() (column Ref, op warehouse.MatchOp, values []warehouse.Value, ok bool) {
	n := e.root
	switch {
	case n.op == "IS NULL":
		op = warehouse.IsNull
	case n.op == "NOT" && n.args[0].op == "IS NULL":
		n, op = n.args[0], warehouse.IsNotNull
	case n.op == "IN":
		op = warehouse.In
		for _, item := range n.args[1].args {
			values = append(values, item.value)
		}
	default:
		return column, op, nil, false
	}
	column, ok = (&Expr{n.args[0], e.text}).Column()
	return column, op, values, ok
}
