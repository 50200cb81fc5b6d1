package tabular

import (
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
)

// settle decides on the candidates together, given the number of rows that footer_rows counts.
func (t *totalSearch) settle(rows int) error {
	t.addFirst()
	unexplained := t.open.labelled
	for _, s := range t.closed {
		unexplained += s.labelled
	}
	grand := slices.ContainsFunc(t.found, func(c candidate) bool { return c.closing && c.whole && c.verdict == isExtra })
	// Among many rows that have such labels and are data, a few add up by chance, as may one firm's small number.
	t.found = slices.DeleteFunc(slices.Clone(t.found), func(c candidate) bool {
		weak := len(t.found) == 1 && !c.closing && c.number > 0 && c.kind < sureLabel && c.fit.digits < 3 && c.fit.missing == 0
		stands := c.formula || c.closing && c.whole && c.kind > emptyLabel
		return !stands && (unexplained > 3*len(t.found) || weak && !t.footerHasTotal)
	})
	var doubt *candidate
	var left []candidate
	for i, c := range t.found {
		// A plain "Total" in a full row may be a category, as in statistics by sex or age.
		marked := c.kind == subtotalLabel || c.fit.missing > 0 && c.kind > emptyLabel || c.kind <= partLabel && len(t.found) > 1
		sure := c.verdict == isExtra && (c.formula || c.whole && (c.closing || c.number == 0) || unexplained == 0 && (grand || marked))
		switch {
		case sure || t.footerHasTotal && (!c.closing || c.verdict == isExtra):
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

func (t *totalSearch) errDoubt(c candidate, rows int) error {
	cause := "its numbers are not the sums of the rows above"
	switch {
	case c.kind == summaryLabel:
		cause = "it has the means of the rows above"
	case c.fit.sums > 0 && c.whole:
		cause = "it adds up the other rows, which may be by chance"
	case c.fit.sums > 0:
		cause = "it adds up a group of the rows above"
	case c.fit.halves > 0:
		cause = "it is half of their sum, so the rows above may hold subtotals, which only you can remove"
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
