package translate

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

func (t *translator) caseExpr(c *tree.Case, in *scope) expr {
	var conditions, results []expr
	var subject expr
	if c.Arg != nil {
		subject = t.expr(c.Arg, in)
	}
	for _, n := range c.Args {
		condition := t.expr(n.CaseWhen.Expr, in)
		if c.Arg != nil {
			condition = t.compare("=", subject, condition)
		}
		conditions, results = append(conditions, t.coerce(condition, types.Bool)), append(results, t.expr(n.CaseWhen.Result, in))
	}
	otherwise := null(types.Unknown)
	if c.Defresult != nil {
		otherwise = t.expr(c.Defresult, in)
	}
	return t.choose(conditions, append(results, otherwise))
}

// choose is CASE. It has one more result than conditions.
func (t *translator) choose(conditions, results []expr) expr {
	return t.oneOf(results, func(results []expr) expr {
		sql := "CASE"
		for i, condition := range conditions {
			sql = bounded(sql + " WHEN " + t.sql(condition) + " THEN " + t.sql(results[i]))
		}
		return computed(sql+" ELSE "+t.sql(results[len(conditions)])+" END", nil).like(results[0])
	})
}

// variadic calls a function that gives one of its arguments.
func (t *translator) variadic(name string, args []expr) expr {
	return t.oneOf(args, func(args []expr) expr {
		canFail := func(e expr) bool { return strings.Contains(e.text, "(") }
		switch {
		case len(args) == 1:
			return args[0]
		case t.onClickHouse() && name != "coalesce" && isFloat(args[0]):
			return t.extremeOf(name, args)
		case t.onClickHouse() && name == "coalesce" && slices.ContainsFunc(args[1:], canFail):
			// Its own coalesce computes the arguments that it does not need.
			present := make([]expr, len(args)-1)
			for i := range present {
				present[i] = t.call(both("$1 IS NOT NULL"), types.Bool, args[i])
			}
			return t.choose(present, args)
		}
		return computed(name+"("+t.list(args, ", ")+")", nil).like(args[0])
	})
}
