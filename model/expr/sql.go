package expr

import (
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

func (t Target) write(n *node) string {
	switch now := t.Now.UTC().Truncate(time.Microsecond); {
	case n.column != nil:
		return t.Dialect.Quote(n.column.Alias) + "." + t.Dialect.Quote(n.column.Column)
	case n.constant() && n.value.IsNull() && n.typ.Kind != 0:
		return t.Dialect.Null(n.typ)
	case n.constant():
		return t.Dialect.Literal(n.value)
	case n.op == "now":
		v, _ := warehouse.TimestampValue(now) // A clock's time is in range.
		return t.Dialect.Literal(v)
	case n.op == "today":
		v, _ := warehouse.DateValue(now.Truncate(24 * time.Hour))
		return t.Dialect.Literal(v)
	}
	args := make([]string, len(n.args))
	for i, arg := range n.args {
		args[i] = t.write(arg)
	}
	if sql, ok := writeStandard(n, args); ok {
		return sql
	}
	return writeDuckDB(n, args)
}

// writeStandard writes what every engine does alike.
func writeStandard(n *node, args []string) (string, bool) {
	switch n.op {
	case "AND", "OR", "=", "<>", "<", "<=", ">", ">=":
		return "(" + strings.Join(args, " "+n.op+" ") + ")", true
	case "NOT":
		return fill("(NOT $1)", args...), true
	case "IS NULL":
		return fill("($1 IS NULL)", args...), true
	case "BETWEEN":
		return fill("($1 BETWEEN $2 AND $3)", args...), true
	case "unary +":
		return args[0], true
	case "CASE":
		sql := "CASE"
		for ; len(args) > 1; args = args[2:] {
			sql += fill(" WHEN $1 THEN $2", args...)
		}
		return sql + " ELSE " + args[0] + " END", true
	}
	return "", false
}

// fill puts the arguments in place of $1 to $9. What it puts in is not searched again.
func fill(template string, args ...string) string {
	var pairs []string
	for i, arg := range args[:min(len(args), 9)] {
		pairs = append(pairs, "$"+strconv.Itoa(i+1), arg)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}
