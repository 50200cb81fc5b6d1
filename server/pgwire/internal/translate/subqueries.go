package translate

import (
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

func (t *translator) subLink(link *tree.SubLink, in *scope) expr {
	draws := t.draws
	q := t.nested(link.Subselect, in)
	if link.SubLinkType == "EXISTS_SUBLINK" {
		if q.columns == nil {
			q.columns = []expr{integer(1)}
		}
		return computed("EXISTS "+t.subquery(q).sql, types.Bool)
	}
	if link.Testexpr != nil && link.Testexpr.RowExpr != nil {
		if t.draws > draws {
			panic(unsupported("looking up a row of several values in a subquery that calls random()"))
		}
		return t.quantified(link, t.exprs(link.Testexpr.RowExpr.Args, in), q)
	}
	if link.Testexpr != nil {
		return t.quantified(link, []expr{t.expr(link.Testexpr, in)}, q)
	}
	if len(q.columns) != 1 {
		panic(fail(sqlstate.Syntax, "this subquery must have one column"))
	}
	q.columns[0] = t.near(q.columns[0])
	s := t.subquery(q)
	if link.SubLinkType == "ARRAY_SUBLINK" {
		t.requireDuckDB("an array")
		return computed("ARRAY"+s.sql, arrayOf(s.columns[0].typ))
	}
	return expr{text: s.sql}.like(s.columns[0])
}

// quantified is IN, ANY or ALL with a subquery.
func (t *translator) quantified(link *tree.SubLink, left []expr, q query) expr {
	operator, quantifier := "=", strings.TrimSuffix(link.SubLinkType, "_SUBLINK")
	if link.OperName != nil {
		operator = last(link.OperName).Text()
	}
	if len(q.columns) != len(left) {
		panic(fail(sqlstate.Syntax, "this subquery must have as many columns as the values that it is compared with"))
	}
	for i := range left {
		pair := t.allCanonical(t.branches([]expr{left[i], q.columns[i]}))
		left[i], q.columns[i] = pair[0], pair[1]
	}
	rows := t.subquery(q)
	switch {
	case operator == "=" && quantifier == "ANY" || operator == "<>" && quantifier == "ALL":
		return t.negatedIf(quantifier == "ALL", t.among(left, rows))
	case len(left) > 1:
		panic(unsupported("comparing a row of several values with a subquery, except by IN or NOT IN,"))
	case !comparisons[operator] || quantifier == "ROWCOMPARE":
		panic(unsupported("%s %s", operator, quantifier))
	case operator == "=" || operator == "<>":
		t.requireDuckDB(operator + " " + quantifier + " with a subquery")
	case isFloat(left[0]): // Its greatest float is not NaN.
		t.requireDuckDB(operator + " " + quantifier + " with a subquery of floats")
	}
	return t.call(both("$1 "+operator+" "+quantifier+" $2"), types.Bool, left[0], expr{text: rows.sql})
}

// among is IN. A row of several values is unknown if it differs from one of the rows only where either has a NULL.
func (t *translator) among(left []expr, rows source) expr {
	if len(left) == 1 || t.onClickHouse() {
		return computed("("+t.list(left, ", ")+") IN "+rows.sql, types.Bool)
	}
	rows = t.aliased(rows, "rows", nil)
	equal := make([]expr, len(left))
	for i := range left {
		equal[i] = t.call(both("$1 = $2"), types.Bool, left[i], rows.columns[i])
	}
	hasNull := func(row []expr) string { return "(" + t.list(row, " IS NULL OR ") + " IS NULL)" }
	exists, same := "EXISTS (SELECT 1 FROM "+rows.sql+" WHERE ", t.list(equal, " AND ")
	// Each side's NULLs are sought apart, so that only those rows are compared with all the others.
	unknown := " AND (" + same + ") IS NULL)"
	return computed("CASE WHEN "+exists+same+") THEN true WHEN "+exists+hasNull(left)+unknown+" OR "+
		exists+hasNull(rows.columns)+unknown+" THEN NULL ELSE false END", types.Bool)
}
