package sqlsource

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

// Result is the name by which a capture's query is read. No exposed table can have it.
const Result = "vintage_result"

// Statement is a SELECT of some columns from one relation.
type Statement struct {
	// With goes before the SELECT.
	With, From string
	Columns    []connector.SourceColumn
	Filters    []connector.Filter
	Matches    []connector.Match
	Tests      []connector.Test
	Limit      int
}

// TableSQL is the SQL of a read.
func (d Dialect) TableSQL(r connector.Read) string {
	if r.Survey != nil {
		return d.surveySQL(r)
	}
	if r.Exact {
		sql, _ := d.computeSQL(r)
		return sql
	}
	from := Qualify(r.Table.TableName, d.Quote)
	return d.SQL(Statement{From: from, Columns: r.Columns, Filters: r.Filters, Matches: r.Matches, Tests: r.Tests, Limit: r.Limit})
}

// Qualify writes a table's name, with its schema if it has one.
func Qualify(name connector.TableName, quote func(string) string) string {
	if name.Schema == "" {
		return quote(name.Name)
	}
	return quote(name.Schema) + "." + quote(name.Name)
}

// position is the name of a capture's column in [Numbered].
func position(index int) string { return "c" + strconv.Itoa(index+1) }

// Numbered is the statement of a capture whose columns go by position, since a result's names may
// be empty or repeat. Define makes the WITH clause that gives the query a head, "name (c1, c2)".
func Numbered(q connector.Query, define func(head string) string) Statement {
	s := Statement{From: Result, Limit: q.Limit}
	renamed := map[string]string{}
	positions := make([]string, len(q.Columns))
	for i, c := range q.Columns {
		positions[i] = position(i)
		if _, repeats := renamed[c.Name]; repeats {
			renamed[c.Name] = ""
		} else {
			renamed[c.Name] = positions[i]
		}
		c.Name = positions[i]
		s.Columns = append(s.Columns, c)
	}
	for _, f := range q.Filters {
		f.Column.Name = renamed[f.Column.Name]
		if f.Column.Name != "" {
			s.Filters = append(s.Filters, f)
		}
	}
	for _, t := range q.Tests {
		s.Tests = append(s.Tests, numberTest(t, q.Columns))
	}
	s.With = define(Result + " (" + strings.Join(positions, ", ") + ")")
	return s
}

// SQL writes the statement. Every column is qualified, so that none can be taken for a string.
func (d Dialect) SQL(s Statement) string {
	columns := make([]string, len(s.Columns))
	for i, c := range s.Columns {
		columns[i] = d.Select("t."+d.Quote(c.Name), c) + " AS " + alias(i)
	}
	answers, conditions := d.Comparer.Tests(s.Tests, d.Quote, "t")
	columns = append(columns, answers...)
	var top, where, limit string
	if conditions = append(conditions, d.conditions(s)...); len(conditions) > 0 {
		where = " WHERE " + strings.Join(conditions, " AND ")
	}
	switch {
	case s.Limit > 0 && d.Top:
		top = "TOP (" + strconv.Itoa(s.Limit) + ") "
	case s.Limit > 0:
		limit = " LIMIT " + strconv.Itoa(s.Limit)
	}
	return s.With + "SELECT " + top + strings.Join(columns, ", ") + " FROM " + s.From + " AS t" + where + limit
}

func (d Dialect) conditions(s Statement) (conditions []string) {
	for _, f := range s.Filters {
		if condition := d.Condition("t."+d.Quote(f.Column.Name), f); condition != "" {
			conditions = append(conditions, condition)
		}
	}
	for _, m := range s.Matches {
		if condition := d.match("t."+d.Quote(m.Column.Name), m); condition != "" {
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

// maxListed bounds the values of IN that are sent one by one, since sources limit the depth of an expression.
const maxListed = 200

// match holds for every row that passes m. It is empty if there is no safe condition.
func (d Dialect) match(ref string, m connector.Match) string {
	if m.Op != warehouse.In {
		// Other values, such as MySQL's zero dates, can arrive as NULL and not be so at the source.
		if kind := m.Column.Type.Kind; kind == warehouse.Integer || kind == warehouse.Decimal {
			return ref + " " + string(m.Op)
		}
		return ""
	}
	if len(m.Values) > maxListed {
		return ""
	}
	options := make([]string, len(m.Values))
	for i, v := range m.Values {
		if options[i] = d.Condition(ref, connector.Filter{Column: m.Column, Op: "=", Value: v}); options[i] == "" {
			return ""
		}
	}
	return "(" + strings.Join(options, " OR ") + ")"
}

// CaptureSQL is the SQL of [Numbered]. If that would neither convert nor filter, it is the query as
// written, which keeps its own order.
func (d Dialect) CaptureSQL(q connector.Query, asWritten string, define func(head string) string) string {
	s := Numbered(q, define)
	converted := func(c connector.SourceColumn) bool { return d.Select("c", c) != "c" }
	if slices.ContainsFunc(s.Columns, converted) || len(d.conditions(s))+len(s.Tests) > 0 {
		return d.SQL(s)
	}
	return asWritten
}

// Quoter returns a function that puts text between two marks, and doubles the second inside.
func Quoter(open, closing string) func(string) string {
	return func(text string) string { return open + strings.ReplaceAll(text, closing, closing+closing) + closing }
}
