package tabular

import (
	"slices"
	"strings"
)

// group is a row that may be a total, and the rows below it as far as the next such row.
type group struct {
	// candidate is the row's best verdict so far.
	candidate
	row    placedRow
	column int
	// own has the row itself, and below the rows of data under it.
	own, below span
	// compared says that it has been compared with its rows, and nested that there are totals among those.
	compared, nested bool
}

// groupSearch finds the totals that stand above their rows, as in a pivot table. It does nothing until a row is labelled.
type groupSearch struct {
	// open has the groups whose rows have not added up. The first has no row of its own, and is the start of the table.
	open  []group
	found []candidate
	// totals has the rows that were found.
	totals span
}

// maxGroups is how many groups stay open. The earliest always does, since it may be the grand total.
const maxGroups = 8

// addToGroups takes the next row, which is in t.one and not yet in t.all.
func (t *totalSearch) addToGroups(row placedRow, kind labelKind, column int, closing bool) {
	s := &t.groups
	switch {
	case len(s.open) == 0 && (kind < partLabel || closing):
		return
	case len(s.open) == 0:
		s.open = []group{{}}
		s.open[0].below.merge(t.all)
	case kind < partLabel && !closing:
		s.open[len(s.open)-1].below.merge(t.one)
		return
	}
	t.closeGroups()
	if len(s.open) > maxGroups {
		s.keepAsData(2)
	}
	g := group{row: row, column: column}
	g.candidate = candidate{number: row.number, kind: kind, closing: closing, above: true}
	g.example = example{row.line, strings.Clone(row.text(column))}
	g.own.merge(t.one)
	s.open = append(s.open, g)
}

// closeGroups compares each open group, from the latest back, with all the rows below it.
func (t *totalSearch) closeGroups() {
	s := &t.groups
	if last := s.open[len(s.open)-1]; last.below.rows == 0 && !last.closing {
		return
	}
	var below span
	passed := false
	for i := len(s.open) - 1; i > 0; i-- {
		g := &s.open[i]
		below.merge(g.below)
		switch {
		case g.nested && passed:
			return // The row that was passed may be the total of a group that has not ended.
		case !g.closing && t.addsUp(g, below):
			s.found = append(s.found, g.candidate)
			s.totals.merge(g.own)
			s.open, below.labelled = s.open[:i], 0
			s.open[i-1].below.merge(below)
			s.open[i-1].nested, below, passed = true, span{}, false
		case g.nested:
			return // More of its groups may follow, so it is not yet data.
		default:
			below.merge(g.own)
			passed = passed || !g.closing
		}
	}
}

// addsUp tells whether a group's row is the total of a span. Without a sum, it is judged only against its nearest rows.
func (t *totalSearch) addsUp(g *group, below span) bool {
	c := g.candidate
	c.fit, c.follows = below.compare(g.row.record, g.column), len(t.groups.found) > 0
	if g.compared && c.fit.sums == 0 {
		return false
	}
	g.compared = true
	if c.verdict = t.judge(c, g.row); c.verdict > g.verdict {
		g.candidate = c
	}
	return c.verdict == isExtra
}

// keepAsData joins an open group to the one before it. If its row is in doubt, that is found instead.
func (s *groupSearch) keepAsData(i int) {
	g, into := s.open[i], &s.open[i-1]
	if g.verdict == isData {
		g.own.labelled = 1
		into.below.merge(g.own)
	} else {
		s.found = append(s.found, g.candidate)
		s.totals.merge(g.own)
	}
	into.below.merge(g.below)
	s.open = slices.Delete(s.open, i, i+1)
}

// finishGroups returns the totals that stand above their rows, the rows of data, and the closing rows that are in no group.
func (t *totalSearch) finishGroups() (found []candidate, data span, closing []placedRow) {
	s := &t.groups
	t.closeGroups()
	for ; s.open[len(s.open)-1].closing; s.open = s.open[:len(s.open)-1] {
		last := s.open[len(s.open)-1]
		closing = slices.Insert(closing, 0, last.row)
		s.open[len(s.open)-2].below.merge(last.below)
	}
	if n := len(s.found); n > 1 && len(s.open) == 1 && s.found[n-1].line == t.first.line {
		s.found[n-1].whole = true
	}
	for len(s.open) > 1 {
		s.keepAsData(len(s.open) - 1)
	}
	data = s.open[0].below
	// Two rows of data often have the same number, so groups of one row prove nothing by themselves.
	if !slices.ContainsFunc(s.found, func(c candidate) bool { return c.fit.rows > 1 || c.fit.missing > 0 || c.kind >= sureLabel }) {
		if len(s.found) <= max(1, data.labelled) {
			return nil, data, closing
		}
		s.found[0].verdict = isDoubtful
	}
	return s.found, data, closing
}

// chooseLayout takes the totals to stand above their rows, if more of them add up that way than the other.
// The closing rows are then judged again, since a grand total does not count those totals.
func (t *totalSearch) chooseLayout() {
	t.addFirst()
	if len(t.groups.open) == 0 {
		return
	}
	found, data, closing := t.finishGroups()
	if len(found) == 0 || len(t.found) > 0 && countSums(found) <= countSums(t.found) {
		return
	}
	lines := map[int]bool{}
	for _, c := range found {
		lines[c.line] = true
	}
	for _, c := range t.found {
		if !c.closing && !lines[c.line] {
			c.verdict = isDoubtful // It is a total only in the other layout.
			found = append(found, c)
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return a.line - b.line })
	all, unnamed := t.groups.totals, t.unnamed
	all.merge(data)
	*t = totalSearch{grid: t.grid, all: all, closed: []span{data}, first: t.first, lastNumber: t.lastNumber, found: found}
	for _, row := range closing {
		t.add(row, true)
	}
	t.unnamed = unnamed // It has had those rows once.
}

func countSums(found []candidate) (count int) {
	for _, c := range found {
		if c.fit.sums > 0 {
			count++
		}
	}
	return count
}
