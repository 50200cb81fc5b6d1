package warehouse

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// Limits on a user's SQL.
const (
	maxSQLBytes = 200_000
	maxNesting  = 100
	maxParams   = 5000
)

// Approve checks SQL that a user wrote. It must be one SELECT that uses only known functions and
// names tables without a schema. Parameters are written ? or $1, $2 and so on, in every dialect.
//
// The query that comes back must not run until each of the inspection's tables is bound in its
// With: a name left unbound could reach something of the engine's own.
func (w *Warehouse) Approve(ctx context.Context, sql string, params []Value) (Query, Inspection, error) {
	if len(sql) > maxSQLBytes || len(params) > maxParams {
		return Query{}, Inspection{}, fault.TooLarge("a query has at most %d bytes and %d parameters", maxSQLBytes, maxParams)
	}
	if err := naming.CheckText("sql", sql, maxSQLBytes); err != nil {
		return Query{}, Inspection{}, err
	}
	for i, v := range params {
		if err := w.Check(v); err != nil {
			return Query{}, Inspection{}, fault.At(fault.Index("params", i), err)
		}
	}
	tokens, err := w.Dialect().syntax().Split(sql)
	if err != nil {
		return Query{}, Inspection{}, fault.Invalid("sql", "%v", err)
	}
	if tokens, err = oneStatement(tokens); err != nil {
		return Query{}, Inspection{}, err
	}
	q := Query{Params: params}
	if q.SQL, err = w.placeParams(quoteNames(tokens), params); err != nil {
		return Query{}, Inspection{}, err
	}
	inspection, err := w.driver.Inspect(ctx, w.statement(q))
	if err != nil {
		return Query{}, Inspection{}, fault.At("sql", err)
	}
	q.SQL, q.approved, q.written = cmp.Or(inspection.SQL, q.SQL), true, inspection.Written
	return q, inspection, nil
}

// DescribeAfter returns the columns of an approved query as they are stored in place of the previous ones.
// See [Schema.NormalizeAfter]. A column that was stored under ClickHouse's own heading, such as a.id, keeps its name.
func (w *Warehouse) DescribeAfter(ctx context.Context, q Query, previous Schema) (Schema, error) {
	schema, err := w.Describe(ctx, q)
	if err != nil {
		return nil, err
	}
	lost := func(c Column) bool { return strings.Contains(c.Label, ".") && schema.Index(c.Label) < 0 }
	if q.written != "" && slices.ContainsFunc(previous, lost) {
		q.SQL = q.written
		written, err := w.Describe(ctx, q)
		if err != nil && !errors.Is(err, ErrInvalid) {
			return nil, err
		}
		for i, c := range written {
			if slices.ContainsFunc(previous, func(p Column) bool { return p.Label == c.Name && lost(p) }) {
				schema[i].Name = c.Name
			}
		}
	}
	return schema.NormalizeAfter(previous), nil
}

// oneStatement drops a final semicolon, and refuses text that would not stay inside brackets put
// around it.
func oneStatement(tokens []sqltext.Token) ([]sqltext.Token, error) {
	for _, token := range tokens {
		// Engines disagree on whether that ends the comment.
		if token.Kind == sqltext.Space && !strings.HasPrefix(token.Text, "/*") && strings.Contains(strings.TrimRight(token.Text, "\r"), "\r") {
			return nil, fault.Invalid("sql", "a comment ends in a carriage return alone: end each line with a line feed")
		}
	}
	for len(tokens) > 0 && (tokens[len(tokens)-1].Kind == sqltext.Space || tokens[len(tokens)-1].Text == ";") {
		tokens = tokens[:len(tokens)-1]
	}
	if len(tokens) == 0 {
		return nil, fault.Invalid("sql", "the query is empty: write one SELECT")
	}
	depth := 0
	for _, token := range tokens {
		switch token.Text {
		case ";":
			return nil, fault.Invalid("sql", "only one statement is allowed")
		case "(", "[":
			depth++
		case ")", "]":
			depth--
		}
		if depth > maxNesting {
			return nil, fault.TooLarge("a query nests at most %d brackets", maxNesting)
		}
		if depth < 0 {
			return nil, fault.Invalid("sql", "a bracket is closed that was never opened")
		}
	}
	if depth > 0 {
		return nil, fault.Invalid("sql", "a bracket is never closed")
	}
	return tokens, nil
}

var bareName = regexp.MustCompile(`^[\pL_][\pL\pM\p{Nd}_]*$`)

// quoteNames makes bare names in other scripts work as those in ASCII do. ClickHouse reads them only in quotes,
// and DuckDB ignores letter case only in ASCII. A name that the query spells out, after AS or in quotes, keeps its case.
func quoteNames(tokens []sqltext.Token) []sqltext.Token {
	spelt, afterAs := map[string]bool{}, false
	for _, token := range tokens {
		if token.Kind == sqltext.Space {
			continue
		}
		if afterAs || token.Kind == sqltext.Quoted {
			spelt[strings.Trim(token.Text, "\"`")] = true
		}
		afterAs = strings.EqualFold(token.Text, "as")
	}
	for i, token := range tokens {
		if name := token.Text; token.Kind == sqltext.Word && !naming.IsASCII(name) && bareName.MatchString(name) {
			if !spelt[name] {
				name = naming.Name(name)
			}
			tokens[i] = sqltext.Token{Kind: sqltext.Quoted, Text: `"` + name + `"`}
		}
	}
	return tokens
}

var numberedParam = regexp.MustCompile(`^\$\d+$`)

func (w *Warehouse) placeParams(tokens []sqltext.Token, params []Value) (string, error) {
	var sql strings.Builder
	used := make([]bool, len(params))
	positional, numbered := 0, false
	last := ""
	for _, token := range tokens {
		var n int
		counts := strings.EqualFold(last, "LIMIT") || strings.EqualFold(last, "OFFSET")
		if token.Kind != sqltext.Space {
			last = token.Text
		}
		switch {
		case token.Text == "?":
			positional++
			n = positional
		case numberedParam.MatchString(token.Text):
			n, _ = strconv.Atoi(token.Text[1:])
			numbered = true
		case token.Text == "{" && w.Dialect() == ClickHouse, token.Kind == sqltext.Word && token.Text[0] == '$':
			return "", fault.Invalid("sql", "write a parameter as ?, or as $1, $2 and so on, and not by name")
		default:
			sql.WriteString(token.Text)
			continue
		}
		if numbered && positional > 0 {
			return "", fault.Invalid("sql", "write every parameter as ?, or every one as $1, $2 and so on")
		}
		if n < 1 || n > len(params) {
			return "", fault.Invalid("params", "the query uses parameter %d, and %d were given", n, len(params))
		}
		used[n-1] = true
		param := params[n-1]
		if count, err := strconv.ParseInt(param.String(), 10, 64); counts && param.kind == String && err == nil {
			param = IntValue(count) // ClickHouse takes no text for a count of rows.
		}
		sql.WriteString(" " + w.Dialect().placeholder(n, param) + " ")
	}
	for i := range used {
		if !used[i] {
			return "", fault.Invalid(fault.Index("params", i), "the query does not use this parameter")
		}
	}
	return sql.String(), nil
}
