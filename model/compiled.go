package model

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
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
	// name is that of the table that it makes.
	name string
	// sources are in the order of joining, each after its parent.
	sources []typedSource
	columns []typedColumn
	filters []written
	grouped bool
	rollup  bool
	// measures are a model's own.
	measures []typedMeasure
	// key is the table's key. One that was given must be proved. Any other is the grouping, which needs no proof.
	key      []string
	keyGiven bool
	order    []warehouse.Sort
	checks   []typedCheck
	grain    string
	// lastJoin is SQL that follows the joins, and only picks among their rows.
	lastJoin string
}

// written is a typed expression, with the text that it was written as.
type written struct {
	*expr.Expr
	text string
}

type typedColumn struct {
	warehouse.Column
	expr written
	// field is its place in the definition.
	field   string
	visible bool
	repeats bool
	// measure is set if it is a model's measure, which sees to rows that repeat by itself.
	measure bool
}

func (c typedColumn) column() warehouse.Column { return c.Column }

func (c typedColumn) aggregates() bool { return len(c.expr.Aggregates()) > 0 }

// lookup finds a table that a definition reads: as it is defined when saving, and at the version
// being read when building.
type lookup func(name string) (table, error)

// table is one that a definition reads, with what is known of its columns.
type table struct {
	catalog.Table
	facts meta.Facts
	// built are its columns with the labels that its version has, if those may differ.
	built warehouse.Schema
	// declaredKey is its key, even if that has not been proved.
	declaredKey []string
}

func (t table) columnsAsBuilt() warehouse.Schema {
	if t.built == nil {
		return t.Columns
	}
	return t.built
}

// lookupProposed looks tables up for a definition that is being saved, and makes them its inputs.
func lookupProposed(ctx context.Context, proposal *origin.Proposal) lookup {
	return func(name string) (table, error) {
		found, err := proposal.Input(ctx, name)
		if err != nil {
			return table{}, err
		}
		relative, err := proposal.Relative(ctx, found.Name)
		return table{Table: found, facts: relative.Facts, declaredKey: found.Key}, err
	}
}

// lookupSaved looks tables up as they are saved, and as who sees them.
func (m *Models) lookupSaved(ctx context.Context, who access.Principal, space string) lookup {
	return func(name string) (table, error) {
		found, err := m.core.Definitions.Table(ctx, authz.Reading(who), catalog.Ref{Space: space, Name: name})
		if err != nil {
			return table{}, err
		}
		row, err := m.meta.TableByID(ctx, found.ID)
		if err != nil {
			return table{}, err
		}
		return table{Table: found, facts: row.Shape.Facts}, nil
	}
}

// overTable starts a query that groups one table.
func overTable(t table, alias string) *compiledQuery {
	source := typedSource{Source: expr.Source{Alias: alias, Columns: t.Columns}, tables: []input{{table: t}}}
	source.stackFacts()
	return &compiledQuery{sources: []typedSource{source}, grouped: true}
}

// compilable is a definition in the expression language. Its columns keep the names that they have among
// the previous ones.
type compilable interface {
	compile(find lookup, previous warehouse.Schema) *compiler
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
