package expr

import "github.com/vintage-data/vintage/internal/sql/compared"

// comparedAs has the operations that package compared knows by other names. It is never changed.
var comparedAs = map[string]string{
	"AND": compared.And, "=": compared.Equal, "<>": "=", "IS": "=", "IN": "=", "CASE": compared.Pick, "list": compared.Pick,
}

// Compared returns e in the form that package compared reads.
func (e *Expr) Compared() compared.Expr { return e.root.compared() }

func (n *node) compared() compared.Expr {
	e := compared.Expr{Op: n.op, Value: n.value}
	if op, renamed := comparedAs[n.op]; renamed {
		e.Op = op
	}
	if n.column != nil {
		e.Column = []string{n.column.Alias, n.column.Column}
	}
	for _, arg := range n.args {
		e.Args = append(e.Args, arg.compared())
	}
	return e
}
