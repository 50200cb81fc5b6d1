package grain

import (
	"slices"
)

// isOverlap tells whether t stands for the values that several rows of a distinct count have all counted. It spoils only their sum.
func (t term) isOverlap() bool { return t.summary != nil && t.summary.Summary == DistinctCount }

// isKeyOfRowsOnce tells whether the keys show that no two rows have the same value.
func (v value) isKeyOfRowsOnce() bool {
	if len(v.terms) != 1 || len(v.terms[0].owners) != 1 {
		return false
	}
	o := v.terms[0].owners[0]
	return !o.mayRepeat() && len(o.ids) == 1 && slices.Contains(v.copies, o.ids[0])
}

// overlapOf returns the overlap of a distinct count. If each value goes with one value of a group's key, as a customer does
// with one cohort, then groups that differ in that key count different things.
func (e *reader) overlapOf(call, argument words, conditions []words) term {
	part := Part{Repeats: true, Summary: DistinctCount, Cause: call.written()}
	t := term{owners: []owner{{path: part.Cause, mark: fixed("1"), part: part, blind: true}}, summary: &part}
	if call.index("OVER") >= 0 || e.hasSubtotals() {
		return t
	}
	b := e.selection
	separates := func(key string) bool {
		if b.probe == nil {
			return false
		}
		counted := argument.sql()
		for _, condition := range conditions {
			counted = "CASE WHEN " + condition.sql() + " THEN " + counted + " END"
		}
		rows := b.joinedRows().write(b.newWriter(), []extra{{`"#value"`, fixed(counted)}, {`"#key"`, together(fixed(key))}})
		return !b.finds("SELECT true FROM (" + rows + `) WHERE "#value" IS NOT NULL GROUP BY "#value" HAVING min("#key") <> max("#key")`)
	}
	separating := func() []item {
		return slices.DeleteFunc(slices.Clone(b.keys), func(key item) bool { return !separates(key.sql) })
	}
	t.provided = func() bool {
		keys := append(mapped(b.keys, func(key item) string { return key.sql }), b.matched...)
		return len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool { return !separates(key) })
	}
	return t.withOwners(func(o *owner) {
		o.blind, o.laterIDs = false, func() []string { return mapped(separating(), func(key item) string { return ownCopy(key.name) }) }
		o.mark = func(w *writer) string {
			if keys := separating(); len(keys) > 0 {
				return anyOf(together(mapped(keys, func(key item) mark { return fixed(key.sql) })...))(w)
			}
			return "1"
		}
	})
}
