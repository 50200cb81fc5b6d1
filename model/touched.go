package model

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// touchedRoots returns the root rows that may give other joined rows than before: as they were, and as they are.
func (n *increment) touchedRoots(ctx context.Context) (then, now warehouse.Stored, err error) {
	if now, then, err = n.changesOf(ctx, 0); err != nil {
		return then, now, err
	}
	var rootRows int64
	for _, t := range n.sources[0].tables {
		rootRows += n.rowCount(t)
	}
	met, by, err := n.rootsMeetingChanges(ctx, rootRows)
	if err != nil || met.Rows == 0 {
		return then, now, err
	}
	root, added := n.rowsOf(0, n.with), now
	matching := n.sets.Matching(root, met.Relation, by)
	if added.Rows > 0 {
		matching = compare.Union(matching, n.sets.NotMatching(added.Relation, met.Relation, by))
	}
	if now, err = n.storeFew(ctx, matching, rootRows); err != nil || now.Rows == added.Rows {
		return then, now, err
	}
	// Those that were not added were there before.
	then, err = n.sets.Minus(ctx, compare.Union(now.Relation, then.Relation), added.Relation)
	return then, now, err
}

// storeFew stores the rows, unless they are too many beside all that there are.
func (n *increment) storeFew(ctx context.Context, rows warehouse.Relation, all int64) (warehouse.Stored, error) {
	stored, err := n.sets.Store(ctx, rows, all/3+1)
	if err == nil && costly(stored.Rows, all) {
		return stored, tooManyChanges
	}
	return stored, err
}

// changesOf returns the rows that a source has gained and lost. A change to a column that is not read is none.
func (n *increment) changesOf(ctx context.Context, source int) (added, removed warehouse.Stored, err error) {
	empty := slices.Clone(n.with)
	for i, b := range empty {
		empty[i].Relation = warehouse.Relation{Schema: b.Relation.Schema}
	}
	side := func(pick func(origin.Change) warehouse.Stored) (rows warehouse.Stored) {
		rows.Relation = n.rowsOf(source, n.rebind(func(c origin.Change) warehouse.Relation { return pick(c).Relation }, empty))
		for _, t := range n.sources[source].tables {
			rows.Rows += pick(n.job.Since.Changes[t.ID]).Rows
		}
		if rows.Rows == 0 {
			rows.Query = nil
		}
		return rows
	}
	added = side(func(c origin.Change) warehouse.Stored { return c.Added })
	removed = side(func(c origin.Change) warehouse.Stored { return c.Removed })
	if added.Rows == 0 || removed.Rows == 0 {
		return added, removed, nil
	}
	// Each side is read several times, and only storing it gives its exact count.
	if added, err = n.sets.Store(ctx, added.Relation, 0); err != nil {
		return added, removed, err
	}
	if removed, err = n.sets.Store(ctx, removed.Relation, 0); err != nil {
		return added, removed, err
	}
	return n.sets.Net(ctx, added, removed)
}

// rootsMeetingChanges stores, of the earlier root rows that are joined to a changed row, the columns that they are joined by.
//
// The joins that lead to a source are read as they are now. Where one of those has changed for a root row, that row is
// found by that join's own changes.
func (n *increment) rootsMeetingChanges(ctx context.Context, rootRows int64) (met warehouse.Stored, by []string, _ error) {
	var paths []evaluation
	for i, s := range n.sources {
		if i == 0 || !n.changed(s) {
			continue
		}
		added, removed, err := n.changesOf(ctx, i)
		if err != nil {
			return met, nil, err
		}
		if added.Rows+removed.Rows > 0 {
			earlier := n.reading(0, n.rowsOf(0, n.before))
			paths = append(paths, earlier.reading(i, compare.Union(added.Relation, removed.Relation)).joinedTo(i))
		}
	}
	if len(paths) == 0 {
		return met, nil, nil
	}
	root := n.sources[0]
	columns := slices.DeleteFunc(slices.Clone(root.Columns), func(c warehouse.Column) bool {
		return !slices.ContainsFunc(paths, func(path evaluation) bool { return path.reads(root, c.Name) })
	})
	if len(columns) == 0 {
		return met, nil, tooManyChanges // Every root row meets them.
	}
	met, err := n.storeFew(ctx, compare.Union(mapped(paths, func(path evaluation) warehouse.Relation {
		path.columns = mapped(columns, func(c warehouse.Column) typedColumn { return plainColumn(root.Alias, c) })
		return path.relation(columns)
	})...), 2*rootRows) // A row that was updated is met twice.
	return met, columns.Names(), err
}

func plainColumn(alias string, c warehouse.Column) typedColumn {
	return typedColumn{Column: c, expr: written{Expr: expr.ColumnOf(expr.Ref{Alias: alias, Column: c.Name}, c.Type)}, visible: true}
}

// joinedTo is a query with no columns or filters, which has only the joins that one source's condition needs, and
// then that source by an inner join.
func (e evaluation) joinedTo(source int) evaluation {
	needed := []int{0, source}
	for i := source; i > 0; i-- {
		if slices.Contains(needed, i) {
			needed = append(needed, e.positions(e.sources[i].condition.Columns())...)
		}
	}
	slices.Sort(needed)
	sources := mapped(slices.Compact(needed), func(i int) typedSource { return e.sources[i] })
	sources[len(sources)-1].join = Inner
	e.compiledQuery = &compiledQuery{sources: sources}
	return e
}

// reading is e with other rows for one source. They have the columns that [evaluation.rowsOf] gives.
func (e evaluation) reading(source int, rows warehouse.Relation) evaluation {
	q := *e.compiledQuery
	q.sources = slices.Clone(q.sources)
	q.sources[source].binding = "#source " + strconv.Itoa(source)
	e.compiledQuery, e.with = &q, append(slices.Clip(e.with), warehouse.Binding{Name: q.sources[source].binding, Relation: rows})
	return e
}

// rowsOf has a source's rows when its tables are so bound, in the columns that the query or its proofs can depend on.
func (e evaluation) rowsOf(source int, with []warehouse.Binding) warehouse.Relation {
	s := e.sources[source]
	d, position := e.target.Dialect, warehouse.Column{Name: stackPosition, Type: integerType}
	schema := slices.Concat(e.used(s), s.hidden)
	if len(s.tables) == 1 {
		identifying := slices.Clone(s.tables[0].Key)
		for _, facts := range s.facts {
			for _, p := range facts.Parts {
				identifying = slices.Concat(identifying, p.IDs, mapped(p.Levels, func(l meta.Level) string { return l.Column }))
			}
		}
		unneeded := func(c warehouse.Column) bool { return !e.reads(s, c.Name) && !slices.Contains(identifying, c.Name) }
		schema = slices.Concat(slices.DeleteFunc(slices.Clone(s.Columns), unneeded), s.hidden)
	}
	selected := []string{d.Literal(warehouse.IntValue(0)) + " AS " + d.Quote(stackPosition)}
	for _, c := range schema {
		selected = append(selected, `"#rows".`+d.Quote(c.Name)+" AS "+d.Quote(c.Name))
	}
	schema = slices.Insert(schema, 0, position)
	// The tables get other names, since a query that reads these rows may bind theirs to another version.
	q := &warehouse.Query{Schema: schema}
	s.tables = slices.Clone(s.tables)
	for i, t := range s.tables {
		bound := with[slices.IndexFunc(with, func(b warehouse.Binding) bool { return b.Name == t.Name })]
		bound.Name = "#table " + strconv.Itoa(i)
		s.tables[i].Name, q.With = bound.Name, append(q.With, bound)
	}
	q.SQL = "SELECT " + strings.Join(selected, ", ") + " FROM " + e.sourceSQL(e.target, s) + ` AS "#rows"`
	return warehouse.Relation{Schema: schema, Query: q}
}

// reads tells whether any expression reads a column of s.
func (q *compiledQuery) reads(s typedSource, column string) bool {
	ref := expr.Ref{Alias: s.Alias, Column: column}
	return slices.ContainsFunc(q.expressions(), func(e written) bool { return slices.Contains(e.Columns(), ref) })
}
