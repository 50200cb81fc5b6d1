package translate

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
)

// relation is something in FROM, by the name that the query gives it.
type relation struct {
	name    string
	columns []expr
}

// source is one or more relations, joined.
type source struct {
	sql       string
	relations []relation
	// columns are those that * stands for, and that need no qualifier.
	columns []expr
	// randomReads counts the reads of a WITH query that calls random().
	randomReads *int
}

// scope is the names that one level of a query defines.
type scope struct {
	source
	outer *scope
	// common has the queries of a WITH clause. Their columns are not yet qualified.
	common  map[string]source
	windows map[string]*tree.Window
	// grouping is set after a GROUP BY, outside aggregates.
	grouping *grouping
	// draws has the SQL of this level's calls of random().
	draws []string
}

func (s *scope) relation(name string) (relation, bool) {
	at := slices.IndexFunc(s.relations, func(r relation) bool { return r.name == name })
	if at < 0 {
		return relation{}, false
	}
	return s.relations[at], true
}

// splitName gives the last two parts of a column's reference, and drops the schema before them.
func splitName(fields tree.Nodes) (table, column string) {
	parts := fields.Texts()
	if len(parts) > 1 {
		table = parts[len(parts)-2]
	}
	return table, parts[len(parts)-1]
}

// column resolves a reference in the nearest scope that has it. A label, or another spelling, is tried only if no name matches.
func (t *translator) column(ref *tree.ColumnRef, in *scope) expr {
	table, name := splitName(ref.Fields)
	if last(ref.Fields).Star != nil {
		panic(unsupported("a whole row as a value"))
	}
	t.spend(0, len(in.columns))
	for _, find := range []func([]expr, string) []expr{named, labelled} {
		known := table == ""
		for s := in; s != nil && (table == "" || !known); s = s.outer {
			columns := s.columns
			if table != "" {
				var r relation
				r, known = s.relation(table)
				columns = r.columns
			}
			found := find(columns, name)
			if len(found) > 1 {
				panic(fail(sqlstate.AmbiguousColumn, "column reference %s is ambiguous", fault.Quote(name)))
			}
			if len(found) == 1 && s != in {
				t.requireDuckDB("a subquery that reads a column of the query around it")
			}
			if len(found) == 1 && s != in && s.grouping.isDependent(found[0]) {
				panic(unsupported("in a subquery, reading the column %s unless it is in the GROUP BY around it", fault.Quote(name)))
			}
			if len(found) == 1 {
				return t.inGroup(found[0], s)
			}
		}
		if !known {
			panic(missingTable(table))
		}
	}
	panic(fail(sqlstate.UndefinedColumn, "column %s does not exist", fault.Quote(strings.Join(ref.Fields.Texts(), "."))))
}

func missingTable(name string) refusal {
	return fail(sqlstate.UndefinedTable, "missing FROM-clause entry for table %s", fault.Quote(name))
}

func named(columns []expr, name string) (found []expr) {
	for _, c := range columns {
		if c.name == name {
			found = append(found, c)
		}
	}
	return found
}

// labelled follows the rule by which all of Vintage finds a column.
func labelled(columns []expr, text string) (found []expr) {
	for _, at := range naming.Find(columns, func(c expr) naming.Named { return naming.Named{Name: c.name, Label: c.label} }, text) {
		found = append(found, columns[at])
	}
	return found
}

// headingOf is the name that PostgreSQL gives a result's column that has no alias. A weak one yields to a cast's.
func headingOf(n *tree.Node) (name string, strong bool) {
	switch {
	case n == nil:
	case n.ColumnRef != nil:
		return last(n.ColumnRef.Fields).Text(), true
	case n.FuncCall != nil:
		return last(n.FuncCall.Funcname).Text(), true
	case n.Indirection != nil && last(n.Indirection.Indirection).String != nil:
		return last(n.Indirection.Indirection).Text(), true
	case n.Indirection != nil:
		return headingOf(n.Indirection.Arg)
	case n.CollateClause != nil:
		return headingOf(n.CollateClause.Arg)
	case n.TypeCast != nil:
		if name, strong = headingOf(n.TypeCast.Arg); strong {
			return name, true
		}
		return last(n.TypeCast.TypeName.Names).Text(), false
	case n.CaseExpr != nil:
		if name, strong = headingOf(n.CaseExpr.Defresult); strong {
			return name, true
		}
		return "case", false
	case n.CoalesceExpr != nil:
		return "coalesce", true
	case n.GroupingFunc != nil:
		return "grouping", true
	case n.MinMaxExpr != nil:
		return lowerAfter("IS_", n.MinMaxExpr.Op), true
	case n.SQLValueFunction != nil:
		return lowerAfter("SVFOP_", n.SQLValueFunction.Op), true
	case n.Operator != nil && n.Operator.Kind == "AEXPR_NULLIF":
		return "nullif", true
	case n.Array != nil || n.SubLink != nil && n.SubLink.SubLinkType == "ARRAY_SUBLINK":
		return "array", true
	case n.SubLink != nil && n.SubLink.SubLinkType == "EXISTS_SUBLINK":
		return "exists", true
	case n.SubLink != nil && n.SubLink.SubLinkType == "EXPR_SUBLINK" && len(n.SubLink.Subselect.SelectStmt.TargetList) > 0:
		return targetName(n.SubLink.Subselect.SelectStmt.TargetList[0].ResTarget), true
	}
	return "?column?", false
}

func targetName(target *tree.Target) string {
	if target.Name != "" {
		return target.Name
	}
	name, _ := headingOf(target.Val)
	return name
}

func last(list tree.Nodes) *tree.Node { return list[len(list)-1] }

// lowerAfter turns one of the parser's constants, such as IS_GREATEST, into the word of SQL.
func lowerAfter(prefix, constant string) string {
	return strings.ToLower(strings.TrimPrefix(constant, prefix))
}
