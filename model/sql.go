package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// stackPosition is a column that a stack has even if none of its own is read.
const stackPosition = "#stack"

// numbered names a result's column by its position, since ClickHouse would let a name of the
// user's shadow a source's column.
func numbered(i int) string { return `"#` + strconv.Itoa(i+1) + `"` }

// selectSQL writes the query over tables that are bound by their names.
func (q *compiledQuery) selectSQL(t expr.Target) string {
	if calls, branches := q.branches(); branches != nil {
		return q.branchedSQL(t, calls, branches)
	}
	var columns []string
	for i, c := range q.columns {
		columns = append(columns, q.columnSQL(t, c)+" AS "+numbered(i))
	}
	reads := mapped(q.columns, func(c typedColumn) *expr.Expr { return c.expr.Expr })
	return "SELECT " + strings.Join(columns, ",\n  ") + "\n" + q.fromSQL(t, reads, fixedOrder) + q.groupBySQL()
}

func (q *compiledQuery) groupBySQL() string {
	var positions []string
	for i, c := range q.columns {
		if q.grouped && !c.aggregates() {
			positions = append(positions, strconv.Itoa(i+1))
		}
	}
	return clause("GROUP BY", positions, ", ")
}

func (q *compiledQuery) columnSQL(t expr.Target, c typedColumn) string {
	if q.grouped && !c.aggregates() {
		return c.expr.GroupSQL(t)
	}
	return c.expr.SQL(t)
}

// numbering is the order in which a source's rows get their rowID.
type numbering bool

const (
	anyOrder numbering = false
	// fixedOrder is by all that is read of them, so that equal inputs give equal rows.
	fixedOrder numbering = true
)

// fromSQL writes the joins and filters. A source has a rowID if one of the expressions, which may be nil, reads it.
func (q *compiledQuery) fromSQL(t expr.Target, reads []*expr.Expr, order numbering) string {
	var sql strings.Builder
	for _, s := range q.sources {
		table := q.sourceSQL(t, s)
		if s.sampled {
			table = "(SELECT * FROM " + table + sampleLimit + ")"
		}
		readsID := func(e *expr.Expr) bool {
			return e != nil && slices.Contains(e.Columns(), expr.Ref{Alias: s.Alias, Column: rowID})
		}
		if slices.ContainsFunc(reads, readsID) {
			var by []string
			if order == fixedOrder {
				by = mapped(slices.Concat(q.used(s), s.hidden).Names(), t.Dialect.Quote)
			}
			table = "(SELECT *, row_number() OVER (" + clause("ORDER BY", by, ", ") + ") AS " + t.Dialect.Quote(rowID) + " FROM " + table + ")"
		}
		table += " AS " + t.Dialect.Quote(s.Alias)
		if s.parent == "" {
			sql.WriteString("FROM " + table)
		} else {
			sql.WriteString("\n" + s.join.keyword() + " " + table + " ON " + s.condition.JoinSQL(t, s.bound(), q.sources[0].bound()))
		}
	}
	sql.WriteString(q.lastJoin)
	if len(q.filters) > 0 {
		sql.WriteString("\nWHERE " + expr.FilterSQL(t, mapped(q.filters, func(f written) *expr.Expr { return f.Expr })))
	}
	return sql.String()
}

// bound is the source with only those columns that its SQL is sure to have.
func (s typedSource) bound() expr.Source {
	if len(s.tables) == 1 && s.binding == "" {
		return s.Source
	}
	return expr.Source{Alias: s.Alias, Columns: warehouse.Schema{{Name: stackPosition, Type: integerType}}}
}

func (q *compiledQuery) sourceSQL(t expr.Target, s typedSource) string {
	if s.binding != "" {
		return t.Dialect.Quote(s.binding)
	}
	if name := s.tables[0].Name; len(s.tables) == 1 {
		if name != s.Alias && position(q.sources, name) >= 0 {
			// ClickHouse would take the other source's alias for this table's name.
			return "(SELECT * FROM " + t.Dialect.Quote(name) + ")"
		}
		return t.Dialect.Quote(name)
	}
	used, parts := q.used(s), make([]string, len(s.tables))
	for i, table := range s.tables {
		columns := []string{strconv.Itoa(i) + " AS " + t.Dialect.Quote(stackPosition)}
		for _, c := range used {
			e, _ := s.stacked(table, c) // Compiling has reported any fault.
			columns = append(columns, e.SQL(t)+" AS "+t.Dialect.Quote(c.Name))
		}
		for _, c := range s.hidden {
			value := t.Dialect.Null(c.Type)
			if from := s.stackedIDs[i][c.Name]; from != "" {
				value = t.Dialect.Quote(table.Name) + "." + t.Dialect.Quote(from)
			}
			columns = append(columns, value+" AS "+t.Dialect.Quote(c.Name))
		}
		parts[i] = "SELECT " + strings.Join(columns, ", ") + " FROM " + t.Dialect.Quote(table.Name)
	}
	return "(" + strings.Join(parts, " UNION ALL ") + ")"
}

// namedSQL is selectSQL for other queries to read: it has the wanted columns, with their names and exactly
// their types, and its rows are in order.
func (q *compiledQuery) namedSQL(t expr.Target, wanted warehouse.Schema) string {
	schema := q.schema(false)
	columns := mapped(wanted, func(c warehouse.Column) string {
		return "CAST(" + numbered(schema.Index(c.Name)) + " AS " + t.Dialect.TypeName(c.Type) + ") AS " + t.Dialect.Quote(c.Name)
	})
	return "SELECT " + strings.Join(columns, ", ") + " FROM (\n" + q.selectSQL(t) + "\n)" + orderSQL(q.order, t.Dialect.Quote)
}

// readableSQL writes the query for people, with its expressions as they were written.
func (q *compiledQuery) readableSQL() string {
	columns := mapped(q.columns, func(c typedColumn) string { return c.expr.text + " AS " + plainName(c.Name) })
	sql := "SELECT\n  " + strings.Join(columns, ",\n  ")
	for _, s := range q.sources {
		if s.parent == "" {
			sql += "\nFROM " + q.readableSource(s)
		} else {
			sql += "\n" + s.join.keyword() + " " + q.readableSource(s) + " ON " + s.condition.text
		}
	}
	filters := mapped(q.filters, func(filter written) string {
		words := strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(strings.ToLower(filter.text)))
		if len(q.filters) > 1 && slices.Contains(words, "or") {
			return "(" + filter.text + ")"
		}
		return filter.text
	})
	return sql + clause("WHERE", filters, "\n  AND ") + q.groupBySQL() + orderSQL(q.order, plainName)
}

func (q *compiledQuery) readableSource(s typedSource) string {
	switch name := s.tables[0].Name; {
	case len(s.tables) == 1 && name == s.Alias:
		return plainName(name)
	case len(s.tables) == 1:
		return plainName(name) + " AS " + plainName(s.Alias)
	}
	columns := cmp.Or(strings.Join(mapped(q.used(s).Names(), plainName), ", "), "1")
	parts := mapped(s.tables, func(table input) string { return "SELECT " + columns + " FROM " + plainName(table.Name) })
	return "(\n  " + strings.Join(parts, "\n  UNION ALL ") + "\n) AS " + plainName(s.Alias)
}

// plainName quotes a name only if it would be taken for a word of SQL or of an expression.
func plainName(name string) string {
	clauses := strings.Fields("all by from full group having inner join left limit on order right select table union where with")
	scope := []expr.Source{{Columns: warehouse.Schema{{Name: name, Type: integerType}}}}
	if e, err := expr.Compile(name, scope); err == nil && len(e.Columns()) == 1 && !slices.Contains(clauses, name) {
		return name
	}
	return `"` + name + `"`
}

func (j Join) keyword() string { return strings.ToUpper(string(j)) + " JOIN" }

func orderSQL(order []warehouse.Sort, quote func(string) string) string {
	return clause("ORDER BY", mapped(order, func(by warehouse.Sort) string { return quote(by.Column) + direction(by) }), ", ")
}

func direction(by warehouse.Sort) string {
	if by.Descending {
		return " DESC"
	}
	return ""
}

// clause is a new line of SQL, or nothing if it would have no terms.
func clause(keyword string, terms []string, separator string) string {
	if len(terms) == 0 {
		return ""
	}
	return "\n" + keyword + " " + strings.Join(terms, separator)
}
