package postgres

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

var uuidText = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// selectTable gives the table an alias, or a column that has gone could be taken for its whole row.
func selectTable(r connector.Read) string {
	from := pgx.Identifier{r.Table.Schema, r.Table.Name}.Sanitize() + " AS vintage_source"
	return selectSQL(sqlsource.Statement{From: from, Columns: r.Columns, Filters: r.Filters, Limit: r.Limit})
}

// selectQuery names the columns of a user's statement by position, since theirs may repeat.
func selectQuery(statement string, q connector.Query) string {
	// The statement stands on lines of its own, in case it ends in a comment.
	s := sqlsource.Numbered(q, func(head string) string { return "(\n" + statement + "\n) AS " + head })
	return selectSQL(sqlsource.Statement{From: s.With, Columns: s.Columns, Filters: s.Filters, Limit: s.Limit})
}

// selectSQL leaves the columns unqualified, unlike [sqlsource.Dialect.SQL]. If the column x has gone,
// PostgreSQL reads t.x as a call of the function x on the whole row.
func selectSQL(s sqlsource.Statement) string {
	values := make([]string, len(s.Columns))
	for i, c := range s.Columns {
		values[i] = pgx.Identifier{c.Name}.Sanitize()
		if strings.HasSuffix(c.Native, "[]") {
			values[i] = "pg_catalog.to_json(" + values[i] + ")"
		}
	}
	sql, joiner := "SELECT "+strings.Join(values, ", ")+" FROM "+s.From, " WHERE "
	for _, f := range s.Filters {
		if value := literal(f); value != "" {
			name := pgx.Identifier{f.Column.Name}.Sanitize()
			sql, joiner = sql+joiner+name+" "+f.Op+" "+value, " AND "
		}
	}
	if s.Limit > 0 {
		sql += " LIMIT " + strconv.Itoa(s.Limit)
	}
	return sql
}

// literal writes a filter's value, or nothing if PostgreSQL could leave out a row that passes. Its
// collations order text in other ways, but treat identical text as equal.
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
