package tabular

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
)

// hasData tells whether a row has a number or a date in a column of them.
func hasData(row record, kinds columnKinds) bool {
	lead := indent(row)
	for i := range row.cells {
		// A footnote may have its number in a cell of its own.
		numbered := i == lead && filled(row) == 2 && len(row.text(i)) <= 2 && kinds.at(i+1).isValue() && isProse(row.text(i+1))
		own, under := kindOf(row.text(i)), kinds.at(i)
		if (own.isNumber() && under.isNumber() || own.isValue() && under == dateCell) && !numbered {
			return true
		}
	}
	return false
}

func isProse(text string) bool { return len(strings.Fields(text)) >= 3 }

// isSentence tells prose from a name or a title, whose longer words have capitals.
func isSentence(text string) bool {
	return isProse(text) && slices.ContainsFunc(strings.Fields(text)[1:], func(word string) bool {
		first, _ := utf8.DecodeRuneInString(word)
		return len(word) > 3 && unicode.IsLower(first)
	}) || strings.HasSuffix(text, "。")
}

// couldBeNote tells whether a row lacks what would make it data for certain.
func (g *grid) couldBeNote(row record, kinds columnKinds) bool {
	lead := row.text(indent(row))
	switch {
	case namesNote(lead):
		return labelOf(lead) == noLabel || filled(row) == 1
	case marksNote(lead) && (g.isRagged(row) || filled(row) < len(g.heading.names) && noteWords[fold(lead)]):
		return true
	case len(g.heading.names) == 1:
		return kinds.at(0).isValue() && isProse(lead)
	}
	return !hasData(row, kinds) && (filled(row) == 1 || g.isRagged(row) || slices.ContainsFunc(kinds, cellKind.isValue))
}

// verdict is what a row was found to be.
type verdict uint8

const (
	isData verdict = iota
	isDoubtful
	isExtra
)

// cutNotes takes the notes off the end of the tail.
func (f *footerSearch) cutNotes() error {
	start := len(f.tail)
	for start > 0 && f.couldBeNote(f.tail[start-1].record, f.kinds) {
		start--
	}
	for _, row := range f.tail[:start] {
		f.describe(row.record)
	}
	for i := start; i < len(f.tail); i++ {
		row := f.tail[i]
		lead := fault.Quote(row.text(indent(row.record)))
		switch found := f.judgeNote(f.tail[i:], i > 0 && f.isLabelledTotal(f.tail[i-1].record)); {
		case found == isExtra:
			f.extras.report("left out %s of notes, from line %d (%s)", plural(len(f.tail)-i, "row"), row.line, lead)
			f.tail, f.extras.footer = f.tail[:i], row.after+1
			return nil
		case found == isDoubtful && f.FooterRows == 0:
			return lineFault(row.line, "%s could begin notes or be a row of data: set %s to %d to leave it out, or to -1 to keep it",
				lead, option("footer_rows"), f.rows-row.number+1)
		}
		f.describe(row.record)
	}
	return nil
}

func (g *grid) isLabelledTotal(row record) bool {
	kind, _ := g.labelIn(row)
	return kind >= totalLabel
}

// judgeNote tells whether the first of the table's last rows begins its notes.
func (f *footerSearch) judgeNote(rows []placedRow, belowTotal bool) verdict {
	row, column := rows[0], indent(rows[0].record)
	lead, ragged := row.text(column), f.isRagged(row.record)
	numbered := row.apart && filled(row.record) == 2
	if row.number == 1 || !numbered && !strings.ContainsFunc(lead, unicode.IsLetter) {
		return isData
	}
	lone := filled(row.record) == 1 && len(f.heading.names) > 1
	unusual := ragged || lone && !f.lone
	// Words are out of place in a column of numbers or dates.
	misplaced := f.kinds.at(column).isValue() && isProse(lead)
	sentence := isSentence(lead) && !f.wordy
	long := (sentence || isProse(lead)) && len(lead) > f.longest
	// A comma in a note splits it, and is followed by a space.
	split := len(row.cells) > 1 && !slices.ContainsFunc(row.cells[1:], func(c cell) bool { return !strings.HasPrefix(c.text, " ") })
	named, marked := namesNote(lead) && !f.marked, marksNote(lead) && !f.marked
	// As in "Generated,2026-01-01", what follows the first cell does not suit its columns.
	l := likenessOf(row.record, f.heading.body, f.kinds)
	unsuited := l.alike == "" && l.words+l.unlike > 0
	// A first word such as Notes also begins titles and names, so directly below data it is not enough.
	footnote := belowTotal || sentence && noteMark.MatchString(lead)
	var found verdict
	switch {
	case named && (row.apart || ragged || split || lone || misplaced),
		marked && (ragged || row.apart && (unusual || long || unsuited) || unusual && long && footnote),
		row.apart && (ragged && lone || unusual && long || misplaced && (lone || len(f.heading.names) == 1)),
		misplaced && unusual, ragged && sentence && strings.HasSuffix(row.text(len(row.cells)-1), "."):
		found = isExtra
	case ragged:
		return isData // It is refused for its width.
	case named && len(f.heading.names) > 1, marked && unsuited, row.apart && unusual && len(f.heading.names) > 2,
		marked && (row.apart || unusual && (long || len(rows) > 1)),
		unusual && long && sentence:
		found = isDoubtful
	}
	// Without a blank row or a total above, what follows a note must look like one too.
	likeData := func(next placedRow) bool {
		text := next.text(indent(next.record))
		plain := !belowTotal && !misplaced && !isSentence(text)
		return (filled(next.record) > 1 || plain) && !f.isRagged(next.record) && !marksNote(text)
	}
	if found == isExtra && !row.apart && slices.ContainsFunc(rows[1:], likeData) {
		return isDoubtful
	}
	return found
}
