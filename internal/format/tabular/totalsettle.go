package tabular

import (
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
)

// fewRows is how many rows below a total may well be remarks on it, such as a budget.
const fewRows = 10

// settle decides on the candidates together, given the number of rows that footer_rows counts.
func (t *totalSearch) settle(rows int) error {
	unexplained := t.open.labelled
	for _, s := range t.closed {
		unexplained += s.labelled
	}
	grand := slices.ContainsFunc(t.found, func(c candidate) bool { return (c.closing || c.above) && c.whole && c.verdict == isExtra })
	// A labelled first row and a later one look like a pivot table, even if only one of them adds up.
	firstKind, _ := t.labelIn(t.first.record)
	pivot := firstKind >= partLabel && unexplained > 0
	// Among many rows that have such labels and are data, a few add up by chance, as may one firm's small number.
	t.found = slices.DeleteFunc(slices.Clone(t.found), func(c candidate) bool {
		weak := len(t.found) == 1 && !c.closing && c.number > 0 && c.kind < sureLabel && c.fit.digits < 3 &&
			(c.fit.missing == 0 || c.kind == emptyLabel && c.fit.largest < 10 && c.verdict != isExtra) && (!c.above || !pivot)
		stands := c.formula || c.closing && c.whole && c.kind > emptyLabel
		if !stands && weak && !t.footerHasTotal && c.kind == totalLabel {
			t.keptLast = examples{c.example, 1}
		}
		return !stands && (unexplained > 3*len(t.found) || weak && !t.footerHasTotal)
	})
	unnamed, grouped := t.unnamed.first()
	grouped = grouped && !slices.ContainsFunc(t.found, func(c candidate) bool { return c.line == unnamed.line && c.kind > noLabel })
	if t.FooterRows == NoFooter {
		if grouped {
			t.misfit("footer_rows", "keeps groups", "keeps line %d (%s), which may be a total", unnamed.line, fault.Quote(unnamed.text))
		}
		t.noteKept()
		return nil
	}
	if grouped {
		return lineFault(unnamed.line, "the row with %s adds up a group of rows, as do later ones, so the rows may hold subtotals: "+
			"remove those from the file, or set %s to -1 to keep every row", fault.Quote(unnamed.text), option("footer_rows"))
	}
	var doubt *candidate
	var left []candidate
	for i, c := range t.found {
		// A plain "Total" in a full row may be a category, as in statistics by sex or age.
		marked := c.kind == subtotalLabel || c.fit.missing > 0 && c.kind > emptyLabel || c.kind <= partLabel && len(t.found) > 1
		sure := c.verdict == isExtra && (c.formula || c.whole && (c.closing || c.number == 0) || unexplained == 0 && (grand || marked))
		// A lone label such as North total needs more than a digit or two. Total Recall needs a cell that it leaves empty, too.
		thin := c.kind == partLabel && !c.formula && len(t.found) == 1 &&
			(c.fit.digits < 3 || c.fit.missing == 0 && mayBeName(c.text, t.heading.names))
		switch {
		case sure && !thin || t.footerHasTotal && (!c.closing || c.verdict == isExtra):
			left = append(left, c)
		case t.FooterRows > 0:
			t.keptLast = examples{c.example, 1}
		case doubt == nil || c.closing && !doubt.closing:
			doubt = &t.found[i]
		}
	}
	if doubt != nil {
		return t.errDoubt(*doubt, rows)
	}
	t.reportTotals(left)
	return nil
}

// maxKeptTotals is how many rows, from the end, a table remembers as confirmed to be data.
const maxKeptTotals = 50

// noteKept notes the candidates that footer_rows keeps, since it may have been set for a file without them.
func (t *totalSearch) noteKept() {
	for _, c := range t.found[max(0, len(t.found)-maxKeptTotals):] {
		t.misfit("footer_rows", "keeps "+fault.Quote(c.text), "keeps line %d (%s), which may be a total", c.line, fault.Quote(c.text))
	}
}

func (t *totalSearch) errDoubt(c candidate, rows int) error {
	side := "above"
	if c.above {
		side = "below"
	}
	cause := "its numbers are not the sums of the rows " + side
	switch {
	case c.formula:
		cause = "a formula adds up the cells above it, and not all of its numbers are such sums"
	case c.kind == summaryLabel:
		cause = "it has the means of the rows above"
	case c.fit.sums > 0 && c.whole:
		cause = "it adds up the other rows, which may be by chance"
	case c.fit.sums > 0:
		cause = "it adds up a group of the rows " + side
	case c.fit.halves > 0 && !c.above:
		return lineFault(c.line, "the row with %s is half of the sum of the rows above, so they may hold subtotals: "+
			"remove those from the file, or set %s to -1 to keep every row", fault.Quote(c.text), option("footer_rows"))
	}
	// Rows of notes and totals may follow, and are still left out if this one is kept.
	keep := NoFooter
	if t.extras.footer > 0 && c.closing {
		keep = rows - t.lastNumber
	}
	advice := fmt.Sprintf("set %s to %d to keep it, or remove it from the file", option("footer_rows"), keep)
	if last := t.found[len(t.found)-1]; last.closing {
		advice = fmt.Sprintf("set %s to %d to leave it out, or to %d to keep it", option("footer_rows"), rows-max(c.number, 1)+1, keep)
		if !c.closing {
			advice = fmt.Sprintf("set %s to %d to leave out every total, or to -1 to keep them", option("footer_rows"), rows-last.number+1)
		}
	} else if below := rows - c.number; c.whole && !c.above && below < fewRows {
		advice = fmt.Sprintf("set %s to %d to leave out both it and what follows, or to -1 to keep them", option("footer_rows"), below+1)
	}
	return lineFault(c.line, "the row with %s could be a total or data, as %s: %s", fault.Quote(c.text), cause, advice)
}

func (t *totalSearch) reportTotals(left []candidate) {
	for _, c := range left {
		t.extras.totals = append(t.extras.totals, c.line)
	}
	if len(left) > 0 {
		what := fmt.Sprintf("%d rows of totals, from line %d", len(left), left[0].line)
		if len(left) == 1 {
			what = fmt.Sprintf("line %d, which is the total of other rows", left[0].line)
		}
		t.extras.report("left out %s (%s); to keep every row, set %s to -1", what, fault.Quote(left[0].text), option("footer_rows"))
	}
	if t.keptLast.count > 0 {
		t.extras.report("kept line %d (%s) as a row of data", t.keptLast.line, fault.Quote(t.keptLast.text))
	}
}
