package console

import (
	"strings"

	"github.com/vintage-data/vintage/catalog"
)

// shownTotal is a total as people read it, for the template "totals".
type shownTotal struct {
	catalog.Total
	From, To, By answerCell
}

// Totals writes those of a plan or a diff.
func (*visit) Totals(totals []catalog.Total) (shown []shownTotal) {
	for _, t := range totals {
		side := func(text *string) answerCell {
			if text == nil {
				return answerCell{Text: "none", Absent: true, Numeric: true}
			}
			return numberCell(*text, t.Approximate)
		}
		difference, rose := strings.CutPrefix(t.Difference(), "+")
		by := numberCell(difference, t.Approximate)
		if rose {
			digits := strings.TrimPrefix(by.Text, "≈ ")
			by.Text = strings.TrimSuffix(by.Text, digits) + "+" + digits
		} else if !t.Moved() && t.After != nil {
			by.Text, by.Absent = "as before", true
		}
		shown = append(shown, shownTotal{t, side(t.Before), side(t.After), by})
	}
	return shown
}
