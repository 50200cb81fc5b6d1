package tabular

import (
	"cmp"
	"slices"
	"strings"
)

// labelIn returns a row's plainest label as a total, and the column that has it.
func (g *grid) labelIn(row record) (kind labelKind, column int) {
	for i := range row.cells {
		if own := labelOf(row.text(i)); own > kind {
			kind, column = own, i
		}
	}
	isWord := func(c cell) bool { return kindOf(c.trimmed()) == wordCell }
	lead, body := indent(row), g.heading.body
	if kind == noLabel && len(body) > 0 && lead > indent(body[0]) && !slices.ContainsFunc(row.cells, isWord) {
		return emptyLabel, lead - 1
	}
	if kind == noLabel {
		return noLabel, -1
	}
	return kind, column
}

// candidate is a row that is, or may be, a total.
type candidate struct {
	example
	number  int
	kind    labelKind
	verdict verdict
	fit     fit
	formula bool
	// closing says that only totals and notes follow it, and whole that it adds up every row of data above.
	closing, whole bool
	// above says that it stands above its rows, and follows that another total was found before it.
	above, follows bool
}

// totalSearch finds the totals and subtotals among a table's rows.
type totalSearch struct {
	*grid
	// all has every row, rest those after the first, and open those since the last that is labelled.
	all, rest, open span
	// closed has the spans before open, without the totals. A total makes one span of those that it adds up.
	closed []span
	one    span
	first  placedRow
	// lastNumber is the number of the latest row.
	lastNumber int
	groups     groupSearch
	unnamed    unnamedSearch

	found []candidate
	// kept are the rows that are labelled Total and are data, and keptLast is the closing one among them.
	kept, keptLast examples
	// footerHasTotal says that footer_rows leaves out a total, which shows that totals are not wanted.
	footerHasTotal bool
}

// maxSpans is how many groups back a subtotal can begin. A grand total can begin at the start.
const maxSpans = 64

func (t *totalSearch) couldClose(row placedRow) bool {
	kind, _ := t.labelIn(row.record)
	return kind != noLabel || row.formula
}

// add takes the next row. If closing is set, no row that is plainly data follows it.
func (t *totalSearch) add(row placedRow, closing bool) {
	t.one.set(row.record, t.heading.kinds)
	t.lastNumber = row.number
	kind, column := t.labelIn(row.record)
	t.addToGroups(row, kind, column, closing)
	if kind < partLabel && !row.formula {
		t.unnamed.add(row.record, t.one)
	}
	switch {
	case t.all.rows == 0:
		t.first = row
		t.open.merge(t.one)
	case kind > summaryLabel || row.formula || closing:
		t.addLabelled(row, kind, column, closing)
	default:
		t.open.merge(t.one)
	}
	if t.all.rows > 0 {
		t.rest.merge(t.one)
	}
	t.all.merge(t.one)
}

func (t *totalSearch) addLabelled(row placedRow, kind labelKind, column int, closing bool) {
	c := candidate{number: row.number, kind: kind, formula: row.formula, closing: closing}
	c.example = example{row.line, strings.Clone(cmp.Or(row.text(column), row.text(indent(row.record))))}
	if t.open.rows > 0 {
		t.closed, t.open = append(t.closed, t.open), span{}
	}
	if len(t.closed) > maxSpans {
		t.closed[0].merge(t.closed[1])
		t.closed = slices.Delete(t.closed, 1, 2)
	}
	if n := len(t.found); kind == summaryLabel && n > 0 && t.found[n-1].closing && t.found[n-1].verdict == isExtra {
		c.verdict, c.whole = isExtra, true
		t.found = append(t.found, c)
		return
	}
	c.fit, c.follows = t.all.compare(row.record, column), len(t.found) > 0
	if closing && len(t.found) > 0 && !c.formula && c.fit.digits > 0 && t.judge(c, row) == isExtra {
		// It counts the rows that seemed to be subtotals, so they are data.
		t.found, t.closed, c.follows = nil, []span{{}}, false
		t.closed[0].merge(t.all)
	}
	c = t.match(c, row, column)
	if c.verdict != isData {
		t.found = append(t.found, c)
		return
	}
	t.open.merge(t.one)
	if kind >= emptyLabel {
		t.open.labelled++
		t.closed, t.open = append(t.closed, t.open), span{}
	}
	if kind >= totalLabel {
		t.kept.add(c.line, c.text)
	}
	if kind >= totalLabel && closing {
		t.keptLast = examples{c.example, 1}
	}
}

// match compares a row with ever more of the spans above it, until it is their total.
func (t *totalSearch) match(c candidate, row placedRow, column int) candidate {
	var above span
	best := c
	for start := len(t.closed) - 1; start >= 0; start-- {
		above.merge(t.closed[start])
		c.fit, c.whole = above.compare(row.record, column), start == 0
		// A row that has no sum is judged against what it would be the total of: the whole, or the last group.
		expected := c.closing && c.whole || !c.closing && start == len(t.closed)-1
		if !expected && (c.fit.sums == 0 || c.kind <= summaryLabel && !c.formula) {
			continue
		}
		c.verdict = t.judge(c, row)
		if c.verdict == isExtra && c.fit.sums > 0 {
			above.labelled = 0
			t.closed = append(t.closed[:start], above)
			return c
		}
		if c.verdict > best.verdict {
			best = c
		}
	}
	return best
}

// judge weighs a row's label against its arithmetic. The less the label says, the more digits must agree.
func (t *totalSearch) judge(c candidate, row placedRow) verdict {
	f := c.fit
	switch {
	case c.formula && (c.kind < totalLabel && f.strays > 0 || c.kind == noLabel && f.within > 0):
		return isDoubtful // A row of data may have one cell that is computed from the rows above.
	case c.formula:
		return isExtra
	case c.kind == noLabel:
		return doubtIf(f.beyondChance())
	case c.kind == summaryLabel:
		return doubtIf(f.means > 0 && f.means == f.numbers && f.details == 0)
	case c.kind == emptyLabel:
		return judgeUnlabelled(c, row)
	case f.sums == 0:
		return t.judgeUnequal(c, row)
	case c.kind == partLabel && f.largest == 0 && f.digits == 0 && !c.follows:
		return isData
	case f.details > 0:
		return doubtIf(c.closing && f.rows > 1 || c.kind >= sureLabel)
	case c.kind >= sureLabel:
		return isExtra
	case f.strays > 0 && f.digits < 4 && f.sums < 2, f.largest < 10 && f.within > 0, f.rows == 1 && f.digits < 2 && !c.follows:
		return isDoubtful
	}
	return isExtra
}

// judgeUnlabelled judges a row of numbers with nothing before them, which is also how a NULL is written.
func judgeUnlabelled(c candidate, row placedRow) verdict {
	f, last := c.fit, c.closing && c.whole
	// No other row lacks a label, and each of its numbers is a sum.
	onlySums := f.missing > 0 && f.sums == f.numbers && f.largest > 0
	switch {
	case f.details > 0:
		return doubtIf(c.closing && f.beyondChance())
	case f.rows < 2:
		return doubtIf(last && onlySums && f.digits >= 3)
	case f.digits == 0:
		return doubtIf(last && onlySums || c.closing && f.halves == f.numbers && f.halves > 0 && f.rows > 5 && f.missing == 0)
	case (f.missing == 0 || f.strays > 0) && f.digits < 4 && !row.apart:
		return doubtIf(last && f.largest >= 10)
	case f.strays == 0 && (f.digits >= 3 || f.sums > 1 || row.apart):
		return isExtra
	}
	return isDoubtful
}

// judgeUnequal judges a labelled row that has no sum. It is data unless something else sets it apart.
func (t *totalSearch) judgeUnequal(c candidate, row placedRow) verdict {
	f := c.fit
	near := f.near > 0 && 2*f.near >= f.numbers
	switch {
	case !c.closing:
		return doubtIf(c.kind >= sureLabel && (near || f.missing > 0 && f.larger > 0))
	case f.details > 0 || t.kept.count > 0 && t.kept.text == c.text:
		return isData
	case c.kind >= sureLabel:
		return doubtIf(slices.ContainsFunc(row.cells, func(c cell) bool { return strings.ContainsAny(c.text, "0123456789") }))
	}
	return doubtIf(near || f.halves > 0 || f.larger > 0 && (f.missing > 0 || row.apart) || f.outsized > 0 && c.kind == totalLabel)
}

func doubtIf(doubtful bool) verdict {
	if doubtful {
		return isDoubtful
	}
	return isData
}

// addFirst looks for a first row that is the total of all the rest.
func (t *totalSearch) addFirst() {
	kind, column := t.labelIn(t.first.record)
	f := t.rest.compare(t.first.record, column)
	labelled := kind >= partLabel && f.rows > 1 && f.sums > 0 && f.details == 0 && f.digits > 0
	if len(t.found) > 0 || !labelled && !f.beyondChance() {
		return
	}
	c := candidate{kind: kind, verdict: isExtra, fit: f, whole: true, above: true}
	c.example = example{t.first.line, cmp.Or(t.first.text(column), t.first.text(indent(t.first.record)))}
	if !labelled || kind < sureLabel && f.digits < 3 && f.sums < 2 {
		c.verdict = isDoubtful
	}
	t.found = append(t.found, c)
}
