package mcp

import (
	"regexp"
	"strconv"
	"strings"
)

// These also match inside a string or a comment, which costs only the choice of a more general form.
var (
	finalLimit   = regexp.MustCompile(`(?i)\blimit\s+(\d{1,18})$`)
	setOperation = regexp.MustCompile(`(?i)\b(union|intersect|except)\b|^\s*\(`)
	endsEarly    = regexp.MustCompile(`;\s*(--|/\*)`)
	startsQuery  = regexp.MustCompile(`(?i)^\s*(select|with|from|values|table|pivot|unpivot|[-/(])`)
	ownLimit     = regexp.MustCompile(`(?i)\b(limit|offset|fetch|top)\b`)
)

// withLimit has a SELECT stop after so many rows, since DuckDB computes all of them before the first is read.
// It makes a subquery only where it must, as the source of a live table gives totals only to a single SELECT.
func withLimit(sql string, rows int) string {
	sql = strings.TrimRight(sql, "; \t\r\n")
	limit, final := strconv.Itoa(rows), finalLimit.FindStringSubmatch(sql)
	switch {
	case !startsQuery.MatchString(sql) || endsEarly.MatchString(sql):
		return sql // Any refusal is then in the agent's own words.
	case setOperation.MatchString(sql) || final == nil && ownLimit.MatchString(sql):
		return "SELECT * FROM (\n" + sql + "\n) LIMIT " + limit
	case final == nil:
		return sql + "\nLIMIT " + limit
	}
	asked, _ := strconv.Atoi(final[1]) // These are digits.
	return strings.TrimSuffix(sql, final[1]) + strconv.Itoa(min(asked, rows))
}
