package tabular

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// rowRole is what a row directly below a row of the heading is.
type rowRole uint8

const (
	dataRole    rowRole = iota
	namesRole           // the names of the columns in each group
	unitsRole           // kg, EUR
	emptyRole           // dashes, which stand for no unit, or underline the heading
	unclearRole         // it could be data, or more of the heading
)

// subheading is the evidence on a row's role. Typed columns are those of numbers or dates.
type subheading struct {
	likeness
	typed int
	// named counts the words above typed columns, and names has the different ones.
	names map[string]bool
	named int
	// These count the words that are units, units of one letter, and others in brackets, and the dashes.
	units, letters, brackets, dashes int
	// noValues counts the cells such as n/a, and those that the column has again below.
	noValues int
	// Of the columns of text, worded says that one has text in this row, labelled that one has text other
	// than a unit, and unlabelled that one has not.
	worded, labelled, unlabelled bool
	// spans counts the cells below a group's name that goes on from the left, and groups those names.
	spans, groups int
	// shared counts the columns that have text of their own in both rows.
	shared int
}

func (g *grid) roleOf(upper, row record, below []record) rowRole {
	if g.strict && len(row.cells) != len(upper.cells) || g.gap(upper, row) > 0 || len(below) == 0 {
		return dataRole
	}
	// More rows of the heading would hide what the columns hold.
	hasValue := func(row record) bool { return slices.ContainsFunc(row.cells, isValue) }
	if start := slices.IndexFunc(below, hasValue); 0 < start && start < maxFoundRows {
		below = below[start:]
	}
	s := g.examineSubheading(upper, row, below)
	reaches := func(m merge) bool { return m.top <= upper.line && m.bottom >= row.line }
	across := len(g.mergedAcross(upper.line)) > 0 && s.spans > 0
	corner := indent(upper) != indent(row) || upper.text(indent(upper)) == row.text(indent(row))
	units := s.units + s.brackets
	switch {
	case across && slices.ContainsFunc(g.merged, reaches):
		return namesRole
	case s.alike != "":
		return dataRole
	case units > 0 && units == s.named && s.unlike == 0 && !s.labelled && (s.unlabelled || units > min(s.letters, 1)):
		return unitsRole
	case s.dashes > 0 && s.named+s.unlike+s.noValues == 0 && !s.labelled && !s.worded && (s.unlabelled || s.dashes == len(row.cells)):
		return emptyRole
	case s.spans > 0 && s.noValues == 0 && (s.named > 0 || s.unlike > 0 && (corner || across || s.groups > 1)):
		return namesRole
	case s.named > 0 && s.shared == 0 && s.noValues == 0 && s.typed > 1:
		return namesRole
	case s.unlike > 0 && s.unlike == s.typed && s.unlabelled && !s.labelled:
		return unclearRole
	case s.unlike > 0 && s.spans == 0:
		return dataRole
	case s.units > s.letters || s.units > 0 && !s.labelled || s.named > 0 && !s.labelled && s.unlabelled,
		s.named == s.typed && (len(s.names) > 1 || s.named > 1 && indent(upper) > indent(row)),
		s.spans > 0 && s.noValues == 0 && (across || s.typed > 0 || s.groups > 1 || indent(row) > indent(upper)):
		return unclearRole
	}
	return dataRole
}

func (g *grid) examineSubheading(upper, row record, below []record) subheading {
	kinds := kindsOf(below)
	s := subheading{likeness: likenessOf(row, below, kinds), names: map[string]bool{}}
	group, counted := "", false
	for i := range max(len(kinds), len(row.cells)) {
		text, over := row.text(i), upper.text(i)
		continues := group != "" && (over == "" || over == group)
		if !continues {
			group, counted = over, false
		}
		if text == over {
			text = "" // It is merged with the cell above, or repeats it.
		}
		recurs := text != "" && slices.ContainsFunc(below, func(lower record) bool { return lower.text(i) == text })
		if continues && text != "" && (!recurs || kindOf(text).isValue()) {
			s.spans++
			if !counted {
				s.groups, counted = s.groups+1, true
			}
		}
		if text != "" && over != "" {
			s.shared++
		}
		if kinds.at(i).isValue() {
			s.addAboveValues(text, recurs || slices.Contains(nullTexts(g.Nulls), text))
			continue
		}
		blank := text == "" || !recurs && (isDashes(text) || isUnit(text) && utf8.RuneCountInString(text) > 1)
		s.worded = s.worded || text != "" && !isDashes(text)
		s.labelled, s.unlabelled = s.labelled || !blank, s.unlabelled || blank && kinds.at(i) == wordCell
	}
	return s
}

// addAboveValues counts a cell above a typed column. A text that is known to mean no value is no name.
func (s *subheading) addAboveValues(text string, known bool) {
	s.typed++
	switch kind := kindOf(text); {
	case kind == emptyCell || kind.isValue():
	case isDashes(text) && !known:
		s.dashes++
	case kind == noValueCell || known:
		s.noValues++
	default:
		s.names[text] = true
		s.named++
		switch {
		case isUnit(text):
			s.units++
			if letters, rest := cutLetters(strings.Trim(text, "()[]")); len(letters) == 1 && rest == "" {
				s.letters++
			}
		case inBrackets(text):
			s.brackets++
		}
	}
}

func isDashes(text string) bool { return text != "" && strings.Trim(text, "-–—=[]") == "" }
