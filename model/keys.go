package model

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// proveKey fails unless a key that was given is unique and never NULL in the rows.
func (e evaluation) proveKey(ctx context.Context, rows warehouse.Stored) error {
	if !e.keyGiven || e.keyFollows() {
		return nil
	}
	bad, err := compare.BadKeys(ctx, e.wh, rows, e.key)
	if err != nil || len(bad) == 0 {
		return err
	}
	cause, err := e.explainKey(ctx)
	if err != nil {
		return err
	}
	return fault.Invalid("", "%s%s", compare.DescribeBadKeys(e.key, bad), cause)
}

// keyFollows tells whether the sources' keys and the joins prove the key, whatever the rows.
func (q *compiledQuery) keyFollows() bool {
	isKey := func(c typedColumn) bool { return slices.Contains(q.key, c.Name) }
	key := slices.DeleteFunc(slices.Clone(q.columns), func(c typedColumn) bool { return !isKey(c) })
	if !all(key, q.neverNull) {
		return false
	}
	if q.grouped {
		return all(q.grouping(), isKey)
	}
	// The key names one row of some sources. Those must fix the whole joined row.
	named := func(i int) bool { return q.columnsWithKeyOf(i, key) != nil }
	lookedUp := func(i int) bool { return i > 0 && q.equatesKey(i, i, func(other int) bool { return other < i }) }
	onlyFromRoot := all(q.sources, func(s typedSource) bool { return s.join != Right && s.join != Full })
	return slices.ContainsFunc(q.everySource(), func(i int) bool { return named(i) && q.keysProveOnce(i, nil) }) ||
		onlyFromRoot && all(q.everySource(), func(i int) bool { return named(i) || lookedUp(i) })
}

// neverNull tells whether c is part of the key of a source that every joined row has. Engines differ on equal floats.
func (q *compiledQuery) neverNull(c typedColumn) bool {
	ref, plain := c.expr.Column()
	if !plain || c.Type.Kind == warehouse.Float {
		return false
	}
	i := position(q.sources, ref.Alias)
	return q.keyIdentifies(i) && q.alwaysPresent(i) && slices.Contains(q.sources[i].tables[0].Key, ref.Column)
}

// columnsWithKeyOf picks among the columns those that are a source's key, or none if they do not have all of it.
func (q *compiledQuery) columnsWithKeyOf(source int, columns []typedColumn) (names []string) {
	s := q.sources[source]
	for _, name := range s.tables[0].Key {
		at := slices.IndexFunc(columns, func(c typedColumn) bool {
			ref, plain := c.expr.Column()
			return plain && ref == expr.Ref{Alias: s.Alias, Column: name}
		})
		if at < 0 || len(s.tables) > 1 {
			return nil
		}
		names = append(names, columns[at].Name)
	}
	return names
}

// keysProveOnce reports whether the sources' keys alone show that no row of source i is in two joined
// rows, among those where the absent sources have no row.
func (q *compiledQuery) keysProveOnce(i int, absent []int) bool {
	once := []int{0}
	for j := 1; j < len(q.sources); j++ {
		// A row of j meets at most one row so far, if it names a row that is there only once.
		joinedOnce := slices.ContainsFunc(once, func(u int) bool {
			return q.equatesKey(j, u, func(other int) bool { return other == j })
		})
		if !slices.Contains(absent, j) && !q.equatesKey(j, j, func(other int) bool { return other < j }) {
			once = nil
		}
		if joinedOnce {
			once = append(once, j)
		}
	}
	return slices.Contains(once, i)
}

// equatesKey reports whether the condition of join j fixes the whole key of source i, by values that
// come only from the given sources.
func (q *compiledQuery) equatesKey(j, i int, given func(source int) bool) bool {
	s := q.sources[i]
	if len(s.tables) > 1 || len(s.tables[0].Key) == 0 {
		return false
	}
	fixed := map[string]bool{}
	fix := func(column, value *expr.Expr) {
		ref, ok := column.Column()
		// A key can hold both 0 and -0, and a join takes them for equal.
		if ok && ref.Alias == s.Alias && column.Type().Kind != warehouse.Float && all(q.positions(value.Columns()), given) {
			fixed[ref.Column] = true
		}
	}
	for _, part := range q.sources[j].condition.Conjuncts() {
		if left, op, right, ok := part.Comparison(); ok && op == "=" {
			fix(left, right)
			fix(right, left)
		}
	}
	return all(s.tables[0].Key, func(column string) bool { return fixed[column] })
}

// alwaysPresent reports whether every joined row holds a row of source i.
func (q *compiledQuery) alwaysPresent(i int) bool {
	own := q.sources[i].join
	return own != Left && own != Full && all(q.sources[i+1:], func(s typedSource) bool { return s.join == Inner || s.join == Left })
}

// alwaysEqual reports whether two values are the same in every joined row: they are one expression, or an inner join equates them.
func (q *compiledQuery) alwaysEqual(a, b *expr.Expr) bool {
	target := expr.Target{Dialect: warehouse.DuckDB}
	same := func(x, y *expr.Expr) bool { return x.SQL(target) == y.SQL(target) }
	equates := func(part *expr.Expr) bool {
		left, op, right, ok := part.Comparison()
		return ok && op == "=" && (same(left, a) && same(right, b) || same(left, b) && same(right, a))
	}
	// A later outer join can leave both sides NULL, which is as much the same only for columns.
	_, plainA := a.Column()
	_, plainB := b.Column()
	if !plainA || !plainB || a.Type() != b.Type() || a.Type().Kind == warehouse.Float {
		return same(a, b)
	}
	return same(a, b) || slices.ContainsFunc(q.sources[1:], func(s typedSource) bool {
		return s.join == Inner && slices.ContainsFunc(s.condition.Conjuncts(), equates)
	})
}
