package warehouse

import (
	"strings"
)

// Relation is rows that SQL can name. With neither Tables nor Query it is empty.
type Relation struct {
	// Schema lists the columns on offer. What lies beneath may have more.
	Schema Schema
	// Tables hold the rows between them.
	Tables []Name
	// Masks hide some of those rows.
	Masks []Mask `json:",omitempty"`
	// Query, if set, yields the rows instead. It has no parameters.
	Query *Query
	// Shared lets whoever may read a view of it read its rows, with no right to its tables. Only [Warehouse.Point] heeds it.
	Shared bool `json:",omitempty"`
}

// Binding gives a relation the name by which a query reads it.
type Binding struct {
	Name     string
	Relation Relation
}

// Query is one SELECT over named relations.
type Query struct {
	SQL    string
	Params []Value
	With   []Binding
	// Schema is set for generated SQL that is known to yield exactly these columns. Otherwise the
	// engine is asked for them, and each value is checked.
	Schema Schema

	// approved is set for a user's SQL, whose values are checked even if Schema is set. written is its [Inspection.Written].
	approved bool
	written  string
	// source is the SQL as the user wrote it, for the places that messages give.
	source string
	// volatile is its [Inspection.Volatile], and cast its [Inspection.Cast].
	volatile bool
	cast     []string
}

// Scan is the query that reads all of r.
func (w *Warehouse) Scan(r Relation) Query {
	return Query{SQL: "SELECT * FROM t", With: []Binding{{"t", r}}, Schema: r.Schema}
}

// statement binds q's names by wrapping its SQL.
func (w *Warehouse) statement(q Query) Statement {
	s := Statement{Params: q.Params, Schema: q.Schema, Exact: q.Schema != nil && !q.approved, Approved: q.approved}
	s.SQL, s.CastsText = w.render(q, &s.Reads), q.mayCastText()
	return s
}

func (w *Warehouse) render(q Query, reads *[]Name) string {
	if len(q.With) == 0 {
		return q.SQL
	}
	as := " AS NOT MATERIALIZED ("
	if w.Dialect() == ClickHouse {
		as = " AS ("
	}
	bindings := make([]string, len(q.With))
	for i, b := range q.With {
		bindings[i] = w.Dialect().Quote(b.Name) + as + w.renderRelation(b.Relation, reads) + ")"
	}
	// The SQL stands on lines of its own, in case it ends in a comment.
	return "WITH " + strings.Join(bindings, ", ") + " SELECT * FROM (\n" + q.SQL + "\n)"
}

func (w *Warehouse) renderRelation(r Relation, reads *[]Name) string {
	d := w.Dialect()
	if r.Query != nil {
		return "SELECT " + d.selectList(r.Schema) + " FROM (\n" + w.render(*r.Query, reads) + "\n)"
	}
	if len(r.Tables) == 0 {
		nulls := make([]string, len(r.Schema))
		for i, c := range r.Schema {
			nulls[i] = d.Null(c.Type) + " AS " + d.Quote(c.Name)
			if d == ClickHouse {
				// A constant column would be folded, and could be typed otherwise than a stored one.
				nulls[i] = "materialize(" + d.Null(c.Type) + ") AS " + d.Quote(c.Name)
			}
		}
		return "SELECT " + strings.Join(nulls, ", ") + " WHERE false"
	}
	return w.renderTables(r, reads)
}

func (d Dialect) selectList(schema Schema) string {
	columns := make([]string, len(schema))
	for i, c := range schema {
		columns[i] = d.Quote(c.Name)
		if d == ClickHouse && c.Type.Kind == Bytes {
			// ClickHouse stores bytes as text. The cast changes nothing, but tells its driver.
			columns[i] = d.cast(columns[i], c.Type) + " AS " + columns[i]
		}
	}
	return strings.Join(columns, ", ")
}
