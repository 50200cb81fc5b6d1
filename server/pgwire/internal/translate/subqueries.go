package translate

import (
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

func (t *translator) subLink(link *tree.SubLink, in *scope) expr {
	q := t.nested(link.Subselect, in)
	if link.SubLinkType == "EXISTS_SUBLINK" {
		if q.columns == nil {
			q.columns = []expr{integer(1)}
		}
		return computed("EXISTS "+t.subquery(q).sql, types.Bool)
	}
	if len(q.columns) != 1 {
		panic(fail(sqlstate.Syntax, "this subquery must have one column"))
	}
	if link.Testexpr != nil {
		return t.quantified(link, t.expr(link.Testexpr, in), q)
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
func (t *translator) quantified(link *tree.SubLink, left expr, q query) expr {
	operator := "="
	if link.OperName != nil {
		operator = last(link.OperName).Text()
	}
	pair := t.branches([]expr{left, q.columns[0]})
	q.columns[0] = pair[1]
	rows := t.subquery(q)
	quantifier := strings.TrimSuffix(link.SubLinkType, "_SUBLINK")
	if operator == "=" && quantifier == "ANY" || operator == "<>" && quantifier == "ALL" {
		// ClickHouse's IN is never NULL for a NULL among the rows.
		in := t.call(template{"$1 IN $2", "CASE WHEN $1 IN $2 THEN true WHEN (SELECT count() FROM $2) = 0 THEN false " +
			"WHEN $1 IS NULL OR (SELECT count() FROM $2 WHERE $3 IS NULL) > 0 THEN NULL ELSE false END",
		}, types.Bool, pair[0], expr{text: rows.sql}, rows.columns[0])
		if quantifier == "ALL" {
			return t.logic("NOT", in)
		}
		return in
	}
	if !comparisons[operator] {
		panic(unsupported("%s %s", operator, quantifier))
	}
	return t.call(duckOnly("$1 "+operator+" "+quantifier+" $2"), types.Bool, pair[0], expr{text: rows.sql})
}
