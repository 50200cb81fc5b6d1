package demand

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/compared"
	"github.com/vintage-data/vintage/warehouse"
)

// Need says how little of a table gives a query the answer that all of it would.
type Need struct {
	// Columns are all that the query can read.
	Columns []string
	// Filters and Matches hold for every row that can affect the answer.
	Filters []warehouse.Filter
	Matches []warehouse.Match
	// Limit, if above zero, says that this many of those rows will do: the first in Order, or with no Order any.
	Order []warehouse.Sort
	Limit int
	// Summary is set if the answer is only totals of those rows.
	Summary *Summary
	// Comparisons are those whose first operand is one of its columns.
	Comparisons []compared.Comparison
}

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
	Columns warehouse.Schema
	// Shown has the position in Totals of each column of the answer. Order names Columns.
	Shown []int
	Order []warehouse.Sort
	// Limit is zero if there is none.
	Limit, Offset int

	answer warehouse.Schema
}

// outliner is a [warehouse.Driver] that can tell from its engine's syntax tree what a query needs.
type outliner interface {
	// Needs takes the columns of each table that s reads, by name. A table that it leaves out is needed whole.
	Needs(ctx context.Context, s warehouse.Statement, tables map[string]warehouse.Schema) (map[string]Need, error)
}

// Of returns what an approved query needs of its tables, by their names. Its bindings need only a
// Schema. A table that is left out is needed whole.
func Of(ctx context.Context, w *warehouse.Warehouse, q warehouse.Query) (map[string]Need, error) {
	engine, ok := w.Driver().(outliner)
	if !ok {
		return map[string]Need{}, nil
	}
	tables := map[string]warehouse.Schema{}
	for _, b := range q.With {
		tables[b.Name] = b.Relation.Schema
	}
	needs, err := engine.Needs(ctx, warehouse.Statement{SQL: q.SQL, Params: q.Params}, tables)
	if err != nil {
		return nil, err
	}
	for name, need := range needs {
		if need.Summary == nil {
			continue
		}
		// The engine still checks the query, and names and types its answer.
		need.Summary.answer, err = w.Describe(ctx, q)
		if err != nil && !errors.Is(err, warehouse.ErrInvalid) {
			return nil, err
		}
		sameType := func(at int, c warehouse.Column) bool { return need.Summary.Columns[at].Type == c.Type }
		if err != nil || !slices.EqualFunc(need.Summary.Shown, need.Summary.answer, sameType) {
			need.Summary = nil
			needs[name] = need
		}
	}
	return needs, nil
}

// Answer is the query that gives the summary's answer from a relation with its Columns.
func (s *Summary) Answer(d warehouse.Dialect, totals warehouse.Relation) warehouse.Query {
	var shown, order []string
	for i, at := range s.Shown {
		shown = append(shown, fmt.Sprintf("%s AS shown_%d", d.Quote(s.Columns[at].Name), i))
	}
	for _, by := range s.Order {
		direction := " ASC"
		if by.Descending {
			direction = " DESC"
		}
		order = append(order, d.Quote(by.Column)+direction)
	}
	sql := "SELECT " + strings.Join(shown, ", ") + " FROM t"
	if len(order) > 0 {
		sql += " ORDER BY " + strings.Join(order, ", ")
	}
	if s.Limit > 0 {
		sql += " LIMIT " + strconv.Itoa(s.Limit) + " OFFSET " + strconv.Itoa(s.Offset)
	}
	return warehouse.Query{SQL: sql, With: []warehouse.Binding{{Name: "t", Relation: totals}}, Schema: s.answer}
}
