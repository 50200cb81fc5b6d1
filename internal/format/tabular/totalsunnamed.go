package tabular

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// unnamedSearch finds the totals of groups that no word marks, as in a pivot table whose groups have only their names.
// One such sum proves little, so a column must fall into groups from its first row to its last.
type unnamedSearch struct {
	// columns has the groupings that are tried for each column, with each decimal mark.
	columns [][2][maxDepth + 1]grouping
	rows    int
	// label is the latest row's first cell, and unlike says that some row's was not in a series with the one before.
	label  string
	unlike bool
}

// maxDepth is how many totals can stand above one row.
const maxDepth = 3

// add takes a row, and the span of that row alone.
func (s *unnamedSearch) add(row record, one span) {
	s.rows++
	if !s.unlike {
		label := strings.Clone(row.text(0))
		s.label, s.unlike = label, s.rows > 1 && !inSeries(s.label, label) && label != strconv.Itoa(s.rows)
	}
	s.columns = append(s.columns, make([][2][maxDepth + 1]grouping, max(0, len(one.columns)-len(s.columns)))...)
	for i := range one.columns {
		for mark, n := range one.columns[i].marks {
			if n.nonZero == 0 {
				continue
			}
			tried := &s.columns[i][mark]
			tried[0].addBelow(n, row)
			for depth := 1; depth <= maxDepth; depth++ {
				tried[depth].addAbove(n, row, depth)
			}
		}
	}
}

func (s *unnamedSearch) find(holds func(grouping) bool) (grouping, bool) {
	for i := range s.columns {
		for _, tried := range &s.columns[i] {
			if at := slices.IndexFunc(tried[:], holds); at >= 0 {
				return tried[at], true
			}
		}
	}
	return grouping{}, false
}

// first returns the first total, if the rows fall into enough groups that chance is unlikely.
func (s *unnamedSearch) first() (example, bool) {
	g, found := s.find(func(g grouping) bool {
		return g.ended() && g.groups >= 2 && (g.largest >= 10 || g.largest > 0 && g.groups >= 4)
	})
	return g.first, found && s.unlike
}

// mayGoOn tells whether the rows so far, which are the start of a long table, could be the start of such groups.
func (s *unnamedSearch) mayGoOn() bool {
	_, found := s.find(func(g grouping) bool {
		if len(g.open) == 0 {
			return g.groups > 0 && 4*g.run.count < 3*s.rows
		}
		last := g.open[len(g.open)-1]
		return (g.groups > 0 || 2*last.rows.count > s.rows) && math.Abs(last.rows.total) < math.Abs(last.head.total)
	})
	return found
}

// grouping reads the numbers of one column as groups in one layout.
type grouping struct {
	// open has the totals above their rows that have not been reached, the outermost first.
	open []openGroup
	// Where totals stand below their rows, run has the rows since the last, and outer the totals since the last total of totals.
	run, outer sum
	// whole adds up the groups that have ended.
	whole sum

	// groups counts those of more than one row, and largest is the largest of their totals.
	// That leaves out groups such as 10 and 20, or 5 and 5, which people type as examples.
	groups  int
	largest float64
	first   example
}

type openGroup struct{ head, rows sum }

func (g *grouping) note(rows sum) {
	if rows.count > 1 {
		g.groups++
	}
	if rows.count > 2 || rows.count == 2 && rows.most != rows.least && rows.most != 2*rows.least {
		g.largest = max(g.largest, math.Abs(rows.total))
	}
}

func (g *grouping) noteFirst(row record) {
	if g.first.line == 0 {
		g.first = example{row.line, strings.Clone(row.text(indent(row)))}
	}
}

func (g *grouping) addAbove(n sum, row record, depth int) {
	if len(g.open) < depth {
		g.noteFirst(row)
		g.open = append(g.open, openGroup{head: n})
		return
	}
	for len(g.open) > 0 {
		last := &g.open[len(g.open)-1]
		last.rows.merge(n)
		if !last.head.equals(last.rows) {
			return
		}
		g.note(last.rows)
		n, g.open = last.head, g.open[:len(g.open)-1]
	}
	g.whole.merge(n)
}

func (g *grouping) addBelow(n sum, row record) {
	if g.isPair() && !n.equals(g.run) {
		g.endRun(g.run.least)
	}
	switch {
	case g.run.count > 1 && n.equals(g.run):
		g.noteFirst(row)
		g.note(g.run)
		g.endRun(n.total)
	case g.run.count == 0 && (g.outer.count > 1 && n.equals(g.outer) || g.whole.count > 1 && n.equals(g.whole)):
		g.outer = sum{}
	default:
		g.run.merge(n)
	}
}

// isPair tells whether the run could be a group of one row, and its total.
func (g *grouping) isPair() bool { return g.run.count == 2 && g.run.least == g.run.most }

func (g *grouping) endRun(total float64) {
	n := sum{count: 1, total: total, least: total, most: total}
	g.outer.merge(n)
	g.whole.merge(n)
	g.run = sum{}
}

// ended tells whether every row is in a group, but for a grand total at the end.
func (g *grouping) ended() bool {
	if len(g.open) > 0 {
		return len(g.open) == 1 && g.open[0].rows.count == 0 && g.open[0].head.equals(g.whole)
	}
	return g.run.count == 0 || g.isPair()
}
