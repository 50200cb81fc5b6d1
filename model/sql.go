package model

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// rowNumber is the column that tells a source's rows apart. No table can have its name.
const rowNumber = `"#row"`

// stackPosition is a column that a stack has even if none of its own is read.
const stackPosition = "#stack"

// numbered names a result's column by its position, since ClickHouse would let a name of the
// user's shadow a source's column.
func numbered(i int) string { return `"#` + strconv.Itoa(i+1) + `"` }

// selectSQL writes the plan over tables that are bound by their names.
func (p *plan) selectSQL(t expr.Target) string {
	var columns, grouping []string
	for i, c := range p.columns {
		columns = append(columns, p.columnSQL(t, c)+" AS "+numbered(i))
		if p.grouped && !c.aggregates() {
			grouping = append(grouping, strconv.Itoa(i+1))
		}
	}
	return "SELECT " + strings.Join(columns, ",\n  ") + "\n" + p.fromSQL(t, false) + clause("GROUP BY", grouping, ", ")
}

func (p *plan) columnSQL(t expr.Target, c plannedColumn) string {
	if p.grouped && !c.aggregates() {
		return c.expr.GroupSQL(t)
	}
	return c.expr.SQL(t)
}

// fromSQL writes the joins and filters. With numberRows, each source also has a rowNumber.
func (p *plan) fromSQL(t expr.Target, numberRows bool) string {
	var sql strings.Builder
	for _, s := range p.sources {
		table := p.sourceSQL(t, s)
		if numberRows {
			table = "(SELECT *, row_number() OVER () AS " + rowNumber + " FROM " + table + ")"
		}
		table += " AS " + t.Dialect.Quote(s.Alias)
		if s.parent == "" {
			sql.WriteString("FROM " + table)
		} else {
			sql.WriteString("\n" + s.join.keyword() + " " + table + " ON " + s.condition.JoinSQL(t, s.bound(), p.sources[0].bound()))
		}
	}
	filters := make([]*expr.Expr, len(p.filters))
	for i, filter := range p.filters {
		filters[i] = filter.Expr
	}
	if len(filters) > 0 {
		sql.WriteString("\nWHERE " + expr.FilterSQL(t, filters))
	}
	return sql.String()
}

// bound is the source with columns that its SQL is sure to have.
func (s plannedSource) bound() expr.Source {
	if len(s.tables) == 1 {
		return s.Source
	}
	return expr.Source{Alias: s.Alias, Columns: warehouse.Schema{{Name: stackPosition, Type: integerType}}}
}

func (p *plan) sourceSQL(t expr.Target, s plannedSource) string {
	if name := s.tables[0].Name; len(s.tables) == 1 {
		if name != s.Alias && position(p.sources, name) >= 0 {
			// ClickHouse would take the other source's alias for this table's name.
			return "(SELECT * FROM " + t.Dialect.Quote(name) + ")"
		}
		return t.Dialect.Quote(name)
	}
	used, parts := p.used(s), make([]string, len(s.tables))
	for i, table := range s.tables {
		columns := []string{strconv.Itoa(i) + " AS " + t.Dialect.Quote(stackPosition)}
		for _, c := range used {
			e, _ := s.stacked(table, c) // Planning has reported any fault.
			columns = append(columns, e.SQL(t)+" AS "+t.Dialect.Quote(c.Name))
		}
		parts[i] = "SELECT " + strings.Join(columns, ", ") + " FROM " + t.Dialect.Quote(table.Name)
	}
	return "(" + strings.Join(parts, " UNION ALL ") + ")"
}

// namedSQL is selectSQL for other queries to read: its columns have their names and exactly their
// types, and its rows are in order.
func (p *plan) namedSQL(t expr.Target, onlyVisible bool) string {
	var columns []string
	for i, c := range p.columns {
		if c.visible || !onlyVisible {
			columns = append(columns, "CAST("+numbered(i)+" AS "+t.Dialect.TypeName(c.Type)+") AS "+t.Dialect.Quote(c.Name))
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM (\n" + p.selectSQL(t) + "\n)" + orderSQL(p.order, t.Dialect.Quote)
}

// readableSQL writes the plan with its expressions as they were written, for people.
func (p *plan) readableSQL() string {
	var columns, grouping, filters []string
	for i, c := range p.columns {
		columns = append(columns, c.expr.text+" AS "+plainName(c.Name))
		if p.grouped && !c.aggregates() {
			grouping = append(grouping, strconv.Itoa(i+1))
		}
	}
	sql := "SELECT\n  " + strings.Join(columns, ",\n  ")
	for _, s := range p.sources {
		if s.parent == "" {
			sql += "\nFROM " + p.readableSource(s)
		} else {
			sql += "\n" + s.join.keyword() + " " + p.readableSource(s) + " ON " + s.condition.text
		}
	}
	for _, filter := range p.filters {
		if len(p.filters) > 1 && slices.Contains(strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(strings.ToLower(filter.text))), "or") {
			filter.text = "(" + filter.text + ")"
		}
		filters = append(filters, filter.text)
	}
	return sql + clause("WHERE", filters, "\n  AND ") + clause("GROUP BY", grouping, ", ") + orderSQL(p.order, plainName)
}

func (p *plan) readableSource(s plannedSource) string {
	switch name := s.tables[0].Name; {
	case len(s.tables) == 1 && name == s.Alias:
		return plainName(name)
	case len(s.tables) == 1:
		return plainName(name) + " AS " + plainName(s.Alias)
	}
	var columns, parts []string
	for _, c := range p.used(s) {
		columns = append(columns, plainName(c.Name))
	}
	if len(columns) == 0 {
		columns = []string{"1"}
	}
	for _, table := range s.tables {
		parts = append(parts, "SELECT "+strings.Join(columns, ", ")+" FROM "+plainName(table.Name))
	}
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
	terms := make([]string, len(order))
	for i, by := range order {
		if terms[i] = quote(by.Column); by.Descending {
			terms[i] += " DESC"
		}
	}
	return clause("ORDER BY", terms, ", ")
}

// clause is a new line of SQL, or nothing if it would have no terms.
func clause(keyword string, terms []string, separator string) string {
	if len(terms) == 0 {
		return ""
	}
	return "\n" + keyword + " " + strings.Join(terms, separator)
}
