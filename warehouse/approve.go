package warehouse

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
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
	// maxListBytes bounds the SQL that lists become, which one that is used many times could make huge.
	maxListBytes = 4 << 20
)

// Approve checks SQL that a user wrote. It must be one SELECT that uses only known functions and
// names tables without a schema. Parameters are written ? or $1, $2 and so on, in every dialect,
// and each is something that [ParamOf] takes.
//
// The query that comes back must not run until each of the inspection's tables is bound in its
// With: a name left unbound could reach something of the engine's own.
func (w *Warehouse) Approve(ctx context.Context, sql string, params []any) (Query, Inspection, error) {
	if len(sql) > maxSQLBytes {
		return Query{}, Inspection{}, fault.TooLarge("a query has at most %d bytes", maxSQLBytes)
	}
	if err := naming.CheckText("sql", sql, maxSQLBytes); err != nil {
		return Query{}, Inspection{}, err
	}
	bound, values, err := w.bindParams(params)
	if err != nil {
		return Query{}, Inspection{}, err
	}
	tokens, err := w.Dialect().syntax().Split(sql)
	if err != nil {
		return Query{}, Inspection{}, fault.Invalid("sql", "%v", err)
	}
	if tokens, err = oneStatement(tokens); err != nil {
		return Query{}, Inspection{}, err
	}
	q := Query{Params: values, source: sql}
	if q.SQL, err = w.placeParams(quoteNames(tokens), bound); err != nil {
		return Query{}, Inspection{}, err
	}
	inspection, err := w.inspectOnce(ctx, w.statement(q))
	if err != nil {
		return Query{}, Inspection{}, fault.At("sql", err)
	}
	q.SQL, q.approved, q.written = cmp.Or(inspection.SQL, q.SQL), true, inspection.Written
	q.volatile, q.cast = inspection.Volatile, inspection.Cast
	return q, inspection, nil
}

// DescribeAfter is [Warehouse.Describe] for an approved query whose rows replace those of a table with the
// previous columns. See [Schema.NormalizeAfter]. A column that was stored under ClickHouse's own heading, such as
// a.id, keeps its name.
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
