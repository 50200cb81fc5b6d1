package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Need says how little of a table gives a query the answer that all of it would.
type Need struct {
	// Columns are all that the query can read.
	Columns []string
	// Filters and Matches hold for every row that can affect the answer.
	Filters []Filter
	Matches []Match
	// Limit, if above zero, says that this many of those rows will do: the first in Order, or with no Order any.
	Order []Sort
	Limit int
	// Summary is set if the answer is only totals of those rows.
	Summary *Summary
	// Comparisons are those whose first operand is one of its columns.
	Comparisons []Comparison
}

// Match tests a column in a way that a [Filter] cannot.
type Match struct {
	Column string  `json:"column"`
	Op     MatchOp `json:"op"`
	// Values are for [In]. Each is text that [Parse] reads as the column's type.
	Values []string `json:"values,omitempty"`
}

// MatchOp is the test of a [Match], as SQL writes it.
type MatchOp string

// The tests. NULL is in no list.
const (
	In        MatchOp = "IN"
	IsNull    MatchOp = "IS NULL"
	IsNotNull MatchOp = "IS NOT NULL"
)

// Total is one column of a table's rows once they are grouped.
type Total struct {
	// Function is count, sum, min or max. It is empty for a column that the rows are grouped by.
	Function string
	// Column is empty for a count of rows.
	Column string
}

// Summary is a query that can be answered from totals, wherever those are computed.
type Summary struct {
	Totals []Total
	// Columns are those of a relation that holds the totals, one for each.
	Columns Schema
	// Shown has the position in Totals of each column of the answer. Order names Columns.
	Shown []int
	Order []Sort
	// Limit is zero if there is none.
	Limit, Offset int

	answer Schema
}

// needFinder is a [Driver] that can tell from its engine's syntax tree what a query needs.
type needFinder interface {
	// Needs takes the columns of each table that s reads, by name. A table that it leaves out is needed whole.
	Needs(ctx context.Context, s Statement, tables map[string]Schema) (map[string]Need, error)
}

// Needs returns what an approved query needs of its tables, by their names. Its bindings need only a
// Schema. A table that is left out is needed whole.
func (w *Warehouse) Needs(ctx context.Context, q Query) (map[string]Need, error) {
	engine, ok := w.engine.(needFinder)
	if !ok {
		return map[string]Need{}, nil
	}
	tables := map[string]Schema{}
	for _, b := range q.With {
		tables[b.Name] = b.Relation.Schema
	}
	needs, err := engine.Needs(ctx, Statement{SQL: q.SQL, Params: q.Params}, tables)
	if err != nil {
		return nil, err
	}
	for name, need := range needs {
		if need.Summary == nil {
			continue
		}
		// The engine still checks the query, and names and types its answer.
		need.Summary.answer, err = w.Describe(ctx, q)
		if err != nil && !errors.Is(err, ErrInvalid) {
			return nil, err
		}
		sameType := func(at int, c Column) bool { return need.Summary.Columns[at].Type == c.Type }
		if err != nil || !slices.EqualFunc(need.Summary.Shown, need.Summary.answer, sameType) {
			need.Summary = nil
			needs[name] = need
		}
	}
	return needs, nil
}

// Answer is the query that gives the summary's answer from a relation with its Columns.
func (w *Warehouse) Answer(s *Summary, totals Relation) Query {
	var shown, order []string
	for i, at := range s.Shown {
		shown = append(shown, fmt.Sprintf("%s AS shown_%d", w.Dialect().Quote(s.Columns[at].Name), i))
	}
	for _, by := range s.Order {
		direction := " ASC"
		if by.Descending {
			direction = " DESC"
		}
		order = append(order, w.Dialect().Quote(by.Column)+direction)
	}
	sql := "SELECT " + strings.Join(shown, ", ") + " FROM t"
	if len(order) > 0 {
		sql += " ORDER BY " + strings.Join(order, ", ")
	}
	if s.Limit > 0 {
		sql += " LIMIT " + strconv.Itoa(s.Limit) + " OFFSET " + strconv.Itoa(s.Offset)
	}
	return Query{SQL: sql, With: []Binding{{"t", totals}}, Schema: s.answer}
}
