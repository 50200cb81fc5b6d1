package translate

import (
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// from translates a FROM clause.
func (t *translator) from(items tree.Nodes, outer *scope) (all source) {
	for i, item := range items {
		next := t.fromItem(item, &scope{source: all, outer: outer})
		if i == 0 {
			all = next
		} else {
			all = beside(all, next, ", "+t.bracketed(item, next.sql))
		}
	}
	return all
}

// bracketed keeps a join on the right of another together, where that changes its rows.
func (t *translator) bracketed(item *tree.Node, sql string) string {
	for n := item; n.JoinExpr != nil; n = n.JoinExpr.Larg {
		if kind := n.JoinExpr.Jointype; !t.onClickHouse() || kind == "JOIN_RIGHT" || kind == "JOIN_FULL" {
			t.requireDuckDB("a right or full join after a comma")
			return "(" + sql + ")"
		}
	}
	return sql
}

func beside(left, right source, sql string) source {
	if len(left.relations)+len(right.relations) > maxRelations {
		panic(fail(sqlstate.LimitExceeded, "a FROM clause has at most %d tables", maxRelations))
	}
	for _, r := range right.relations {
		if r.name != "" && slices.ContainsFunc(left.relations, func(l relation) bool { return l.name == r.name }) {
			panic(fail(sqlstate.DuplicateAlias, "table name %s is specified more than once", fault.Quote(r.name)))
		}
	}
	return source{
		sql: bounded(left.sql + sql), relations: slices.Concat(left.relations, right.relations),
		columns: slices.Concat(left.columns, right.columns),
	}
}

// fromItem translates one item. The scope has what stands before it, which only a lateral item may read.
func (t *translator) fromItem(n *tree.Node, before *scope) source {
	switch {
	case n.RangeVar != nil:
		return t.aliased(t.table(n.RangeVar, before), n.RangeVar.Relname, n.RangeVar.Alias)
	case n.JoinExpr != nil:
		return t.join(n.JoinExpr, before)
	case n.RangeFunction != nil:
		return t.tableFunction(n.RangeFunction, before)
	case n.RangeSubselect.Lateral:
		return t.aliased(t.subquery(t.nested(n.RangeSubselect.Subquery, before)), "", n.RangeSubselect.Alias)
	}
	return t.aliased(t.subquery(t.nested(n.RangeSubselect.Subquery, before.outer)), "", n.RangeSubselect.Alias)
}

func (t *translator) subquery(q query) source {
	sql, columns := t.render(q)
	return source{sql: "(" + sql + ")", columns: columns}
}

// aliased qualifies the columns of a table or subquery, and names it.
func (t *translator) aliased(s source, name string, alias *tree.Alias) source {
	if alias != nil {
		name, s.columns = alias.Aliasname, renamed(s.columns, alias.Colnames)
	}
	t.spend(len(s.columns), len(s.sql))
	qualifier, columns := t.alias(name), slices.Clone(s.columns)
	for i := range columns {
		columns[i].text = qualifier + "." + columns[i].text
	}
	return source{sql: s.sql + " AS " + qualifier, relations: []relation{{name, columns}}, columns: columns}
}

func renamed(columns []expr, names tree.Nodes) []expr {
	if len(names) > len(columns) {
		panic(fail(sqlstate.InvalidColumnReference, "%d columns are available but %d are named", len(columns), len(names)))
	}
	columns = slices.Clone(columns)
	for i, name := range names {
		columns[i].name, columns[i].label = name.Text(), ""
	}
	return columns
}

// table finds a name among the WITH queries, then in pg_catalog, and then on the search path.
func (t *translator) table(v *tree.RangeVar, in *scope) source {
	for s := in; s != nil && v.Schemaname == ""; s = s.outer {
		if common, ok := s.common[v.Relname]; ok {
			return t.readCommon(common)
		}
	}
	if v.Catalogname != "" && v.Catalogname != t.Database {
		panic(unsupported("a reference to another database"))
	}
	path := []string{v.Schemaname}
	if v.Schemaname == "" {
		path = append([]string{"pg_catalog"}, t.SearchPath...)
	}
	for _, schema := range path {
		if definition := t.System.Relations[schema+"."+v.Relname]; definition != nil && !t.hidesSystem(path, schema, v.Relname) {
			t.requireSystem()
			return t.subquery(t.systemRelation(definition))
		}
	}
	if schema := t.System.Facts[v.Relname]; schema != nil && v.Schemaname == "facts" {
		t.requireSystem()
		return t.stored(v.Relname, schema)
	}
	if !slices.Contains(path, "public") {
		panic(fail(sqlstate.UndefinedTable, "relation %s does not exist", fault.Quote(strings.TrimPrefix(v.Schemaname+"."+v.Relname, "."))))
	}
	name := strings.ToLower(v.Relname) // The catalog looks up a name in SQL so.
	schema, err := t.tables[name], error(nil)
	if schema == nil {
		schema, err = t.Columns(name)
	}
	switch {
	case errors.Is(err, fault.ErrNotFound):
		panic(fail(sqlstate.UndefinedTable, "relation %s does not exist: %v", fault.Quote(v.Relname), err))
	case err != nil:
		panic(refusal{err})
	case t.system:
		panic(refusal{errMixed})
	}
	return t.stored(name, schema)
}

// hidesSystem tells whether a table of the user's comes before a system relation of its name.
func (t *translator) hidesSystem(path []string, schema, name string) bool {
	if !slices.Contains(path[:slices.Index(path, schema)], "public") {
		return false
	}
	_, err := t.Columns(name)
	return !errors.Is(err, fault.ErrNotFound)
}

func (t *translator) systemRelation(definition *tree.Statement) query {
	if definition.View != nil {
		return t.nested(definition.View.Query, &scope{})
	}
	q := query{head: "SELECT ", tail: " WHERE false"}
	for _, c := range definition.Table.TableElts {
		q.columns = append(q.columns, null(typeNamed(c.ColumnDef.TypeName)).named(c.ColumnDef.Colname))
	}
	return q
}

func (t *translator) requireSystem() {
	if !t.system {
		panic(refusal{errNeedsSystem})
	}
}

func (t *translator) stored(name string, schema warehouse.Schema) source {
	t.tables[name] = schema
	s := source{sql: t.Dialect.Quote(name)}
	for _, c := range schema {
		column := types.ColumnOf(c)
		s.columns = append(s.columns, expr{
			text: t.Dialect.Quote(c.Name), typ: column.Type, scale: c.Type.Scale, name: c.Name, label: c.Label, modifier: column.Modifier,
		})
	}
	return s
}

func (t *translator) join(j *tree.Join, before *scope) source {
	left := t.fromItem(j.Larg, before)
	right := t.fromItem(j.Rarg, &scope{source: beside(before.source, left, ""), outer: before.outer})
	if j.Rarg.JoinExpr != nil {
		t.requireDuckDB("a join in brackets on the right of another")
		right.sql = "(" + right.sql + ")"
	}
	kind := strings.TrimPrefix(j.Jointype, "JOIN_")
	joined := beside(left, right, " "+kind+" JOIN "+right.sql)
	using := j.UsingClause.Texts()
	for _, c := range left.columns {
		if j.IsNatural && len(named(right.columns, c.name)) > 0 {
			using = append(using, c.name)
		}
	}
	var conditions, merged []expr
	if j.Quals != nil {
		conditions = append(conditions, t.condition(j.Quals, &scope{source: joined, outer: before.outer}))
	}
	for _, name := range using {
		ref := &tree.ColumnRef{Fields: tree.Nodes{{String: &struct{ Sval string }{name}}}}
		l, r := t.column(ref, &scope{source: left}), t.column(ref, &scope{source: right})
		conditions = append(conditions, t.compare("=", l, r))
		sides := t.unify(l, r)
		column := map[string]expr{"INNER": sides[0], "LEFT": sides[0], "RIGHT": sides[1], "FULL": t.variadic("coalesce", sides)}[kind]
		column.name = l.name
		merged = append(merged, column)
		joined.columns = slices.DeleteFunc(joined.columns, func(c expr) bool { return c.text == l.text || c.text == r.text })
	}
	joined.columns = append(merged, joined.columns...)
	switch {
	case len(conditions) > 0:
		joined.sql += " ON " + t.list(conditions, " AND ")
	case kind == "INNER":
		joined.sql = left.sql + " CROSS JOIN " + right.sql
	default:
		joined.sql += " ON true"
	}
	return joined
}

// tableFunction takes a function in FROM as a subquery that selects it.
func (t *translator) tableFunction(f *tree.RangeFunction, before *scope) source {
	call := f.Functions[0].List.Items[0]
	if len(f.Functions) > 1 {
		panic(unsupported("ROWS FROM"))
	}
	name, _ := headingOf(call)
	var q query
	if in := (&scope{outer: before}); name == "generate_series" && t.onClickHouse() && !f.Ordinality {
		q = t.seriesOfNumbers(t.exprs(call.FuncCall.Args, in))
	} else {
		q = query{head: "SELECT ", columns: []expr{t.expr(call, in)}}
	}
	if f.Ordinality && q.columns[0].set == "" {
		q.columns = append(q.columns, t.cast(integer(1), types.Int8).named("ordinality"))
	} else if f.Ordinality {
		q.columns = append(q.columns, expr{text: "generate_subscripts(" + q.columns[0].set + ", 1)", typ: types.Int8, name: "ordinality"})
	}
	if q.columns[0].name = name; f.Alias != nil {
		q.columns[0].name = f.Alias.Aliasname
	}
	if name == "generate_series" && !t.onClickHouse() && !f.Ordinality {
		// As a table it streams, where a list would have to fit in memory.
		table := t.alias(name)
		q.tail, q.columns[0].text = " FROM "+q.columns[0].set+" AS "+table+"(n)", table+".n"
	}
	return t.aliased(t.subquery(q), name, f.Alias)
}

// seriesOfNumbers is generate_series on ClickHouse, whose own has no negative numbers.
func (t *translator) seriesOfNumbers(args []expr) query {
	if len(args) == 2 {
		args = append(args, integer(1))
	}
	if len(args) != 3 || slices.ContainsFunc(args, func(e expr) bool { return !e.constant || !isInteger(e.typ) && e.typ != types.Unknown }) {
		t.requireDuckDB("a series whose bounds are not constant integers")
	}
	first, end, step := t.constantInt(args[0], 0), t.constantInt(args[1], 0), t.constantInt(args[2], 1)
	if step == 0 || max(first, end, -first, -end) >= 1<<62 {
		panic(fail(sqlstate.InvalidParameter, "a series needs a step that is not zero, and bounds within 62 bits"))
	}
	count, table := int64(0), t.alias("series")
	if end == first || end > first == (step > 0) {
		count = (end-first)/step + 1
	}
	column := t.call(both("$1 + $2 * toInt64("+table+".number)"), t.unify(args...)[0].typ, integer(first), integer(step))
	if column.typ == types.Text {
		column.typ = types.Int4
	}
	return query{head: "SELECT ", columns: []expr{column}, tail: " FROM numbers(" + integer(count).value.String() + ") AS " + table}
}
