package model

import (
	"slices"

	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// keysProveOnce tells whether the sources' keys alone show that no row of source i is in two joined
// rows, among those where the absent sources have no row.
func (p *plan) keysProveOnce(i int, absent []int) bool {
	once := []int{0}
	for j := 1; j < len(p.sources); j++ {
		// A row of j meets at most one row so far, if it names a row that is there only once.
		joinedOnce := slices.ContainsFunc(once, func(u int) bool {
			return p.equatesKey(j, u, func(other int) bool { return other == j })
		})
		if !slices.Contains(absent, j) && !p.equatesKey(j, j, func(other int) bool { return other < j }) {
			once = nil
		}
		if joinedOnce {
			once = append(once, j)
		}
	}
	return slices.Contains(once, i)
}

// equatesKey tells whether the condition of join j fixes the whole key of source i, by values that
// come only from the given sources.
func (p *plan) equatesKey(j, i int, given func(source int) bool) bool {
	s := p.sources[i]
	if len(s.tables) > 1 || len(s.tables[0].Key) == 0 {
		return false
	}
	fixed := map[string]bool{}
	fix := func(column, value *expr.Expr) {
		ref, ok := column.Column()
		// A key can hold both 0 and -0, and a join takes them for equal.
		if ok && ref.Alias == s.Alias && column.Type().Kind != warehouse.Float && all(p.positions(value.Columns()), given) {
			fixed[ref.Column] = true
		}
	}
	for _, part := range p.sources[j].condition.Conjuncts() {
		if left, op, right, ok := part.Comparison(); ok && op == "=" {
			fix(left, right)
			fix(right, left)
		}
	}
	return all(s.tables[0].Key, func(column string) bool { return fixed[column] })
}

// alwaysPresent tells whether every joined row holds a row of source i.
func (p *plan) alwaysPresent(i int) bool {
	own := p.sources[i].join
	return own != Left && own != Full && all(p.sources[i+1:], func(s plannedSource) bool { return s.join == Inner || s.join == Left })
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
