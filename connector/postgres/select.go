package postgres

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	uuidText  = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	quoteText = sqlsource.Quoter("'", "'")
)

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// surveys writes a survey, which follows a read that has found its columns. It is never changed.
var surveys = sqlsource.Dialect{
	Quote: quote, Select: arriving, Comparer: comparer,
	Condition: func(_ string, f connector.Filter) string {
		if value := literal(f); value != "" {
			return selectedForFilter(f.Column) + " " + f.Op + " " + value
		}
		return ""
	},
}

// selectTable gives the table an alias, or a column that has gone could be taken for its whole row.
func selectTable(r connector.Read) string {
	if r.Survey != nil {
		return surveys.TableSQL(r)
	}
	if r.Exact {
		sql, _ := computeSQL(r)
		return sql
	}
	from := sqlsource.Qualify(r.Table.TableName, quote) + " AS " + sqlsource.Result
	return selectSQL(sqlsource.Statement{
		From: from, Columns: r.Columns, Filters: r.Filters, Matches: r.Matches, Tests: r.Tests, Limit: r.Limit,
	})
}

// selectQuery names the columns of a user's statement by position, since theirs may repeat.
func selectQuery(statement string, q connector.Query) string {
	// The statement stands on lines of its own, in case it ends in a comment.
	s := sqlsource.Numbered(q, func(head string) string { return "(\n" + statement + "\n) AS " + head })
	s.From, s.With = s.With, ""
	return selectSQL(s)
}

// selectSQL leaves the columns unqualified, unlike [sqlsource.Dialect.SQL]. If the column x has gone,
// PostgreSQL reads t.x as a call of the function x on the whole row.
func selectSQL(s sqlsource.Statement) string {
	values := make([]string, len(s.Columns))
	for i, c := range s.Columns {
		values[i] = selected(c)
	}
	// A test's own column is always among the values, which fail if it has gone.
	answers, conditions := comparer.Tests(s.Tests, quote, sqlsource.Result)
	for _, f := range s.Filters {
		if value := literal(f); value != "" {
			conditions = append(conditions, selectedForFilter(f.Column)+" "+f.Op+" "+value)
		}
	}
	for _, m := range s.Matches {
		if test := matchTest(m); test != "" {
			conditions = append(conditions, selectedForFilter(m.Column)+test)
		}
	}
	sql := "SELECT " + strings.Join(append(values, answers...), ", ") + " FROM " + s.From
	if len(conditions) > 0 {
		sql += " WHERE " + strings.Join(conditions, " AND ")
	}
	if s.Limit > 0 {
		sql += " LIMIT " + strconv.Itoa(s.Limit)
	}
	return sql
}

// selected is the expression that yields a column as it arrives.
func selected(c connector.SourceColumn) string { return arriving(quote(c.Name), c) }

func arriving(name string, c connector.SourceColumn) string {
	switch {
	case strings.HasSuffix(c.Native, "[]"):
		// JSON has no lower bounds, so an array that does not start at 1 comes as a string, which shows them.
		return fmt.Sprintf("CASE WHEN pg_catalog.strpos(pg_catalog.replace(pg_catalog.array_dims(%s), '[1:', ''), '[') > 0 "+
			"THEN pg_catalog.to_json(%[1]s::pg_catalog.text) ELSE pg_catalog.to_json(%[1]s) END", name)
	case paddedType.MatchString(c.Native):
		return name + "::pg_catalog.text" // This drops the padding.
	case c.Native == "money" && c.Type.Kind != warehouse.String:
		return name + "::pg_catalog.numeric"
	default:
		return name
	}
}

// selectedForFilter leaves a padded column as it is, so that its index can be used.
func selectedForFilter(c connector.SourceColumn) string {
	if paddedType.MatchString(c.Native) {
		return quote(c.Name)
	}
	return selected(c)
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
		exact := isText(f.Column.Native) || f.Column.Native == "uuid" && uuidText.MatchString(text)
		if exact && f.Op == "=" && !strings.Contains(text, "\x00") {
			return quoteText(text)
		}
	}
	return ""
}
