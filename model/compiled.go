package model

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on a definition.
const (
	maxSources    = 64
	maxStacked    = 64
	maxFilters    = 200
	maxChecks     = 200
	maxGrainBytes = 2000
)

// compiledQuery is a model, rollup or view that has been checked and typed.
type compiledQuery struct {
	// sources are in the order of joining, each after its parent.
	sources []typedSource
	columns []typedColumn
	filters []written
	grouped bool
	// key is the table's key. One that was given must be proved. Any other is the grouping, which needs no proof.
	key      []string
	keyGiven bool
	order    []warehouse.Sort
	checks   []typedCheck
	grain    string
}

// written is a typed expression, with the text that it was written as.
type written struct {
	*expr.Expr
	text string
}

type typedColumn struct {
	warehouse.Column
	expr    written
	visible bool
	repeats bool
}

func (c typedColumn) aggregates() bool { return len(c.expr.Aggregates()) > 0 }

// lookup finds a table that a definition reads: as it is defined when saving, and at the version
// being read when building.
type lookup func(name string) (catalog.Table, error)

// lookupProposed looks tables up for a definition that is being saved, and makes them its inputs.
func lookupProposed(ctx context.Context, proposal *origin.Proposal) lookup {
	return func(name string) (catalog.Table, error) { return proposal.Input(ctx, name) }
}

// lookupHeld looks tables up among those that a run or read holds, with the columns that they have there.
// Only a version's key has been proved: what a live table declares may not hold.
func lookupHeld(sources []*origin.Source) lookup {
	return func(name string) (catalog.Table, error) {
		at := meta.FindAmong(sources, func(s *origin.Source) *meta.Table { return s.Row }, name)
		if at < 0 {
			return catalog.Table{}, fault.NotFound("%s is not among the inputs", name)
		}
		s := sources[at]
		table := s.Table
		table.Columns, table.Key = slices.Clone(s.Relation.Schema), s.Version.Key
		for i, c := range table.Columns {
			// References were resolved against the present labels, which can change with no new version.
			if now := s.Table.Columns.Index(c.Name); now >= 0 {
				table.Columns[i].Label = s.Table.Columns[now].Label
			}
		}
		return table, nil
	}
}

// lookupSaved looks tables up as they are saved, and as who sees them.
func (m *Models) lookupSaved(ctx context.Context, who access.Principal, space string) lookup {
	return func(name string) (catalog.Table, error) {
		return m.cat.Table(ctx, who, catalog.Ref{Space: space, Name: name})
	}
}

// compilable is a definition in the expression language. Its columns keep the names that they have among
// the previous ones.
type compilable interface {
	compile(find lookup, previous warehouse.Schema) *compiler
}

// compileSaved decodes and compiles a saved definition.
func compileSaved[T compilable](body json.RawMessage, find lookup, previous warehouse.Schema) (*compiledQuery, error) {
	var definition T
	if err := origin.Decode(body, &definition); err != nil {
		return nil, err
	}
	q := definition.compile(find, previous)
	return &q.compiledQuery, q.faults.Err()
}

func (q *compiledQuery) schema(onlyVisible bool) warehouse.Schema {
	var schema warehouse.Schema
	for _, c := range q.columns {
		if c.visible || !onlyVisible {
			schema = append(schema, c.Column)
		}
	}
	return schema
}

// visibleKey is the key that readers see. It is nil if a column of the key is hidden.
func (q *compiledQuery) visibleKey() []string {
	if _, err := q.schema(true).Select(q.key...); err != nil {
		return nil
	}
	return q.key
}

// grouping lists the columns that tell one output row from another, if any column aggregates.
func (q *compiledQuery) grouping() []typedColumn {
	if !q.grouped {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(q.columns), typedColumn.aggregates)
}

// expressions lists the filters, join conditions and columns that compiled.
func (q *compiledQuery) expressions() []written {
	all := slices.Clone(q.filters)
	for _, s := range q.sources {
		all = append(all, s.condition)
	}
	for _, c := range q.columns {
		all = append(all, c.expr)
	}
	return slices.DeleteFunc(all, func(e written) bool { return e.Expr == nil })
}

// mapped returns f of each item.
func mapped[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
