package translate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/warehouse"
)

// query is a SELECT whose columns can still be converted: they stand between its head and its tail.
type query struct {
	head, tail string
	columns    []expr
}

// render writes a query, and returns its columns as a query around it sees them.
func (t *translator) render(q query) (sql string, columns []expr) {
	if len(q.columns) == 0 {
		panic(unsupported("a query with no columns"))
	}
	items := make([]expr, len(q.columns))
	for i, c := range q.columns {
		c = t.settle(c)
		alias := t.alias(c.name)
		items[i].text = t.sql(c.held()) + " AS " + alias
		columns = append(columns, expr{
			text: alias, typ: c.typ, scale: c.scale, integral: c.integral, rounded: c.rounded, elapsed: c.elapsed,
			floated: c.floated, far: c.far, name: c.name, label: c.label, modifier: c.modifier,
		})
		q.columns[i] = c
	}
	return bounded(q.head + t.list(items, ", ") + q.tail), columns
}

// wrap is SELECT * FROM (q).
func (t *translator) wrap(q query) query { return t.selectAll(t.subquery(q)) }

func (t *translator) selectAll(s source) query {
	s = t.aliased(s, "query", nil)
	return query{head: "SELECT ", columns: s.columns, tail: " FROM " + s.sql}
}

func (t *translator) nested(n *tree.Node, outer *scope) query {
	if n.Writes() {
		panic(fail(sqlstate.ReadOnly, "cannot change rows: this server is read-only"))
	}
	return t.query(n.SelectStmt, outer)
}

func (t *translator) query(s *tree.Select, outer *scope) (q query) {
	if s.IntoClause != nil || s.LockingClause != nil {
		panic(fail(sqlstate.ReadOnly, "cannot make a table or lock rows: this server is read-only"))
	}
	with := ""
	if s.WithClause != nil {
		outer = &scope{outer: outer, common: map[string]source{}}
		with = t.with(s.WithClause, outer)
	}
	in := &scope{outer: outer}
	switch {
	case s.Larg != nil:
		if s.All && s.Op != "SETOP_UNION" {
			t.requireDuckDB("INTERSECT ALL or EXCEPT ALL")
		}
		q = t.selectAll(t.combine(setOperator(s), t.query(s.Larg, outer), t.query(s.Rarg, outer)))
		in.columns = q.columns
	case s.ValuesLists != nil:
		q = t.values(s.ValuesLists, in)
		in.columns = q.columns
	default:
		q = t.plain(s, in)
	}
	q.head = with + q.head
	q.tail += t.orderBy(s.SortClause, in, q.columns) + t.limit(s, in)
	return q
}

func setOperator(s *tree.Select) string {
	if s.All {
		return strings.TrimPrefix(s.Op, "SETOP_") + " ALL"
	}
	return strings.TrimPrefix(s.Op, "SETOP_")
}

func (t *translator) with(w *tree.With, in *scope) string {
	var definitions []string
	for _, n := range w.Ctes {
		common := n.CommonTableExpr
		name, draws := t.alias(common.Ctename), t.draws
		define := func(s source) {
			if s = (source{sql: name, columns: renamed(s.columns, common.Aliascolnames)}); t.draws > draws {
				s.randomReads = new(0)
			}
			in.common[common.Ctename] = s
		}
		var body source
		if s := common.Ctequery.SelectStmt; w.Recursive && s != nil && s.Op == "SETOP_UNION" {
			body = t.recursive(s, in, define)
		} else {
			body = t.subquery(t.nested(common.Ctequery, in))
		}
		define(body)
		definitions = append(definitions, name+" AS "+body.sql)
	}
	if w.Recursive {
		return "WITH RECURSIVE " + strings.Join(definitions, ", ") + " "
	}
	return "WITH " + strings.Join(definitions, ", ") + " "
}

// recursive translates a UNION whose second part may read the whole, which has the types of the first.
func (t *translator) recursive(s *tree.Select, in *scope, define func(source)) source {
	if s.WithClause != nil || s.SortClause != nil || s.LimitCount != nil || s.LimitOffset != nil {
		panic(unsupported("WITH, ORDER BY or LIMIT in a recursive query"))
	}
	start := t.query(s.Larg, in)
	for i, c := range start.columns {
		start.columns[i] = t.widen(t.near(t.settle(c))).named(c.name)
	}
	sql, columns := t.render(start)
	define(source{columns: columns})
	step := t.query(s.Rarg, in)
	checkWidths(start, step)
	for i, c := range columns {
		pair := t.unify(c, step.columns[i])
		if pair[0].typ.Kind != c.typ.Kind || pair[0].scale != c.scale {
			panic(fail(sqlstate.TypeMismatch, "column %d of a recursive query is wider than in its first part: cast it there", i+1))
		}
		columns[i].typ, step.columns[i] = pair[0].typ, t.widen(pair[1])
	}
	next, _ := t.render(step)
	return source{sql: "((" + sql + ") " + setOperator(s) + " (" + next + "))", columns: columns}
}

func checkWidths(a, b query) {
	if len(a.columns) != len(b.columns) {
		panic(fail(sqlstate.Syntax, "each part of a UNION, INTERSECT, EXCEPT or VALUES must have the same number of columns"))
	}
}

// combine joins queries by a set operator, with one type for each column.
func (t *translator) combine(operator string, parts ...query) (s source) {
	for i := range parts[0].columns {
		column := make([]expr, len(parts))
		for p, part := range parts {
			checkWidths(parts[0], part)
			column[p] = part.columns[i]
		}
		name := column[0].name
		if column = t.branches(column); operator != "UNION ALL" {
			column = t.allCanonical(column)
		}
		for p, c := range column {
			parts[p].columns[i] = c.named(name)
		}
	}
	rendered := make([]expr, len(parts))
	for p, part := range slices.Backward(parts) {
		s = t.subquery(part)
		rendered[p].text = s.sql
	}
	s.sql = "(" + t.list(rendered, " "+operator+" ") + ")"
	return s
}

func (t *translator) values(lists tree.Nodes, in *scope) query {
	rows := make([]query, len(lists))
	for r, list := range lists {
		rows[r] = query{head: "SELECT ", columns: t.exprs(list.List.Items, in)}
		for i := range rows[r].columns {
			rows[r].columns[i].name = "column" + strconv.Itoa(i+1)
		}
	}
	return t.selectAll(t.combine("UNION ALL", rows...))
}

// plain translates a SELECT up to its ORDER BY, and fills in its scope.
func (t *translator) plain(s *tree.Select, in *scope) query {
	q := query{head: "SELECT "}
	if in.source = t.from(s.FromClause, in.outer); in.sql != "" {
		q.tail = " FROM " + in.sql
	}
	in.windows = map[string]*tree.Window{}
	for _, w := range s.WindowClause {
		in.windows[w.WindowDef.Name] = inherit(w.WindowDef, in)
	}
	if s.WhereClause != nil {
		q.tail += " WHERE " + t.sql(t.condition(s.WhereClause, in))
	}
	if q.columns = t.targets(s.TargetList, in); s.GroupClause != nil {
		q.tail += " GROUP BY " + t.groups(s.GroupClause, in, q.columns)
		q.columns = t.groupedTargets(s.TargetList, in, q.columns)
	}
	if s.HavingClause != nil {
		q.tail += " HAVING " + t.sql(t.condition(s.HavingClause, in))
	}
	if s.DistinctClause != nil {
		if q.head += "DISTINCT "; s.DistinctClause[0].Empty() {
			q.columns = t.allCanonical(q.columns)
		}
	}
	if s.DistinctClause != nil && !s.DistinctClause[0].Empty() {
		keys := make([]expr, len(s.DistinctClause))
		for i, n := range s.DistinctClause {
			keys[i] = t.canonical(t.key(n, in, q.columns, true))
		}
		q.head += "ON (" + t.list(keys, ", ") + ") "
	}
	return q
}

func (t *translator) targets(list tree.Nodes, in *scope) (columns []expr) {
	for _, target := range list {
		if columns = append(columns, t.target(target.ResTarget, in)...); len(columns) > warehouse.MaxColumns {
			panic(fail(sqlstate.LimitExceeded, "a query has at most %d columns", warehouse.MaxColumns))
		}
	}
	return columns
}

// groupedTargets translates the select list again, now that the keys are known. A column that is a key keeps its first
// translation, since a subquery or random() would be written differently.
func (t *translator) groupedTargets(list tree.Nodes, in *scope, first []expr) []expr {
	columns := t.targets(list, in)
	for i, c := range first {
		if _, isKey := in.grouping.keys[c.text]; isKey {
			columns[i] = t.inGroup(c, in)
		}
	}
	return columns
}

func (t *translator) target(target *tree.Target, in *scope) []expr {
	ref := target.Val.ColumnRef
	if ref == nil || last(ref.Fields).Star == nil {
		return []expr{t.expr(target.Val, in).named(targetName(target))}
	}
	table, _ := splitName(ref.Fields)
	r, known := in.relation(table)
	if table == "" {
		r.columns = in.columns
	} else if !known {
		panic(missingTable(table))
	}
	columns := make([]expr, len(r.columns))
	for i, c := range r.columns {
		columns[i] = t.inGroup(c, in)
	}
	return columns
}
