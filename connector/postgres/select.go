package postgres

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

var uuidText = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func selectTable(r connector.Read) string {
	// The table has an alias, or a column that has gone could be taken for its whole row.
	column := func(c connector.SourceColumn) string { return pgx.Identifier{c.Name}.Sanitize() }
	values := make([]string, len(r.Columns))
	for i, c := range r.Columns {
		values[i] = column(c)
	}
	return selectFrom(pgx.Identifier{r.Table.Schema, r.Table.Name}.Sanitize()+" AS vintage_source", r.Columns, values, column, r.Filters, r.Limit)
}

// selectQuery names the columns of a user's statement by position, since theirs may repeat.
func selectQuery(statement string, q connector.Query) string {
	aliases := make([]string, len(q.Columns))
	places := map[string][]int{}
	for i, c := range q.Columns {
		aliases[i], places[c.Name] = "c"+strconv.Itoa(i), append(places[c.Name], i)
	}
	column := func(c connector.SourceColumn) string {
		if at := places[c.Name]; len(at) == 1 {
			return aliases[at[0]]
		}
		return ""
	}
	// The statement stands on lines of its own, in case it ends in a comment.
	return selectFrom("(\n"+statement+"\n) AS q ("+strings.Join(aliases, ", ")+")", q.Columns, aliases, column, q.Filters, q.Limit)
}

// selectFrom leaves out a filter whose column has no name.
func selectFrom(from string, columns []connector.SourceColumn, names []string, nameOf func(connector.SourceColumn) string, filters []connector.Filter, limit int) string {
	values := make([]string, len(columns))
	for i, c := range columns {
		if values[i] = names[i]; strings.HasSuffix(c.Native, "[]") {
			values[i] = "pg_catalog.to_json(" + names[i] + ")"
		}
	}
	sql, joiner := "SELECT "+strings.Join(values, ", ")+" FROM "+from, " WHERE "
	for _, f := range filters {
		if name, value := nameOf(f.Column), literal(f); name != "" && value != "" {
			sql, joiner = sql+joiner+name+" "+f.Op+" "+value, " AND "
		}
	}
	if limit > 0 {
		sql += " LIMIT " + strconv.Itoa(limit)
	}
	return sql
}

// literal writes a filter's value, or nothing if PostgreSQL could leave out a row that passes. Its
// collations order text in other ways, but take equal bytes for equal.
func literal(f connector.Filter) string {
	text := f.Value.String()
	switch f.Value.Type().Kind {
	case warehouse.Boolean, warehouse.Integer, warehouse.Decimal:
		if f.Column.Native != "oid" {
			return text
		}
	case warehouse.Date:
		return "DATE '" + text + "'"
	case warehouse.Timestamp:
		return "'" + text + "'"
	case warehouse.String:
		exact := textType.MatchString(f.Column.Native) || f.Column.Native == "uuid" && uuidText.MatchString(text)
		if exact && f.Op == "=" && !strings.Contains(text, "\x00") {
			return "'" + strings.ReplaceAll(text, "'", "''") + "'"
		}
	}
	return ""
}
