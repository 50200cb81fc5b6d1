package grain

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// reference is a column of a source. With no source it is a constant.
type reference struct {
	source *source
	column int
}

// equality is a condition of a join, or with no source of WHERE.
type equality struct {
	left, right reference
	of          *source
}

func (b *selection) noteEquality(w words, of *source) {
	left := w.before("=")
	side := func(w words) (reference, bool) {
		if w.pathAt(0) != len(w) || len(w) > 3 || len(w) == 0 {
			return reference{}, len(w) == 1 && w[0].isNumber()
		}
		ref := b.find(w.at(len(w)-3).name(), w[len(w)-1].name())
		return ref, ref.source != nil
	}
	l, plainLeft := side(left)
	if r, plainRight := side(w.from(len(left) + 1)); plainLeft && plainRight {
		b.equalities = append(b.equalities, equality{l, r, of})
	}
}

// copyEqualColumns makes each of r's columns a copy of those that a join equates it with, unless r has them too. A line's
// order_id then tells its order apart.
func (b *selection) copyEqualColumns(r *relation) {
	having := func(ref reference) int {
		own := ref.source.path + "/own." + ref.source.columns[ref.column].name
		return slices.IndexFunc(r.columns, func(c column) bool { return slices.Contains(c.copies, own) })
	}
	for range b.equalities { // One can lead to another.
		for _, e := range b.equalities {
			for _, sides := range [][2]reference{{e.left, e.right}, {e.right, e.left}} {
				from, to := sides[0], sides[1]
				if from.source == nil || to.source == nil || !from.fixes(to, b.sources) || !e.holdsFor(to.source) {
					continue
				}
				if at := having(from); at >= 0 && having(to) < 0 {
					r.columns[at].copies = union(r.columns[at].copies, to.source.value(to.column).copies)
				}
			}
		}
	}
}

// holdsFor tells whether e is true in each joined row that has a row of s.
func (e equality) holdsFor(s *source) bool {
	return e.of == nil || e.of.kind.index("FULL", "RIGHT", "ANTI") < 0 && (e.of == s || e.of.kind.index("LEFT") < 0)
}

// find looks a column up among the sources. The table may be empty.
func (b *selection) find(table, name string) (found reference) {
	for _, s := range b.sources {
		shared := slices.ContainsFunc(s.using, func(using string) bool { return strings.EqualFold(using, name) })
		named := table == "" || strings.EqualFold(table, s.alias)
		if at := s.index(name); at >= 0 && named && (found.source == nil || shared && s.kind.index("RIGHT") >= 0) {
			found = reference{s, at}
		}
	}
	return found
}

// noteCauses gives each source the joins that the keys do not keep from repeating its rows.
func (b *selection) noteCauses() {
	for _, s := range b.sources {
		fixed := b.fixedBy(s)
		for i, other := range b.sources {
			if slices.Contains(fixed, other) {
				continue
			}
			if i == 0 { // The first has no join of its own: it is joined to the next that is fixed.
				other = b.sources[slices.IndexFunc(b.sources, func(next *source) bool { return slices.Contains(fixed, next) })]
			}
			s.causes, b.mayRepeat = union(s.causes, []string{other.describeJoin()}), true
		}
	}
}

func (s *source) describeJoin() string {
	if s.kind.at(0).is(",") {
		return "the join of " + s.name
	}
	return s.join.print(func(n *node) (string, bool) { return "(...)", n.isQuery() })
}

// fixedBy lists the sources of which one row of start meets at most one row.
func (b *selection) fixedBy(start *source) []*source {
	fixed := append([]*source{start}, start.lateral...)
	for i := 0; i < len(b.sources); i++ {
		s := b.sources[i]
		equated := func(column int) bool {
			return slices.ContainsFunc(b.equalities, func(e equality) bool {
				// An outer join's condition holds only where it found a row.
				holds := e.of == nil || !b.nested && (!e.of.optional && !e.of.onlyFilters() || e.of == s || e.of == start)
				key := reference{s, column}
				return holds && (e.left == key && e.right.fixes(key, fixed) || e.right == key && e.left.fixes(key, fixed))
			})
		}
		byKey := s.keyed && !slices.ContainsFunc(s.key, func(column int) bool { return !equated(column) })
		if !slices.Contains(fixed, s) && (byKey || s.onlyFilters() && !b.nested) {
			fixed, i = append(fixed, s), -1
		}
	}
	return fixed
}

// fixes tells whether r can equal only one value of a key's column. A key can hold both '1' and '01', or 0 and -0.
func (r reference) fixes(key reference, fixed []*source) bool {
	kind := key.source.columns[key.column].kind
	if r.source == nil {
		return kind == warehouse.Integer
	}
	return slices.Contains(fixed, r.source) && kind == r.source.columns[r.column].kind && kind != warehouse.Float
}
