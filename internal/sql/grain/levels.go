package grain

import (
	"slices"
	"strings"
)

// These are causes of a repeat.
const (
	subtotals   = "the subtotals of GROUP BY"
	rowOfTotals = "the row of totals that a UNION adds"
)

// Level is a column that tells totals from the rows that they cover: by its value, or by a test such as " = 'all'".
type Level = struct {
	Column string `json:"column"`
	Test   string `json:"test,omitempty"`
}

func withColumns(levels []Level, change func(string) string) (changed []Level) {
	for _, l := range levels {
		changed = append(changed, Level{change(l.Column), l.Test})
	}
	return changed
}

// levelMark is the same for the rows of one level. The columns are given as SQL.
func levelMark(levels []Level) mark {
	return together(mapped(levels, func(l Level) mark {
		if l.Test == "" {
			return fixed(l.Column)
		}
		return fixed("CASE WHEN " + l.Column + l.Test + " THEN 1 ELSE 0 END")
	})...)
}

func (b *selection) hasSubtotals() bool {
	return b.clauses["GROUP"].index("ROLLUP", "CUBE", "SETS") >= 0
}

// subtotalsOf is the term by which the levels of a total cover the same rows. They can be told apart only if the select list has
// grouping() of all that the subtotals leave out.
func (b *selection) subtotalsOf(of string) term {
	o := sharedBy(nil, of, subtotals)
	var levels, calls []Level
	var known words
	for _, it := range b.items {
		if w := it.expression; len(w) == 2 && w[0].is("GROUPING", "GROUPING_ID") {
			levels, calls = append(levels, Level{Column: ownCopy(it.name)}), append(calls, Level{Column: w.sql()})
			known = append(known, w[1])
		}
	}
	by := b.clauses["GROUP"].from(2)
	if by.index("WITH") < 0 { // Otherwise it is WITH ROLLUP, which takes the whole list.
		by = by.from(by.index("ROLLUP", "CUBE", "SETS"))
	}
	unknown := func(w words, i int) bool {
		same := func(other words, j int) bool { return strings.EqualFold(other[j].name(), w[i].name()) }
		column := w[i].isName() && !w.at(i+1).is(".") && !w[i].is("WITH", "ROLLUP", "CUBE", "GROUPING", "SETS")
		return (column || w[i].isNumber()) && !known.contains(same)
	}
	if levels != nil && !by.contains(unknown) {
		o.mark, o.levels, o.blind = levelMark(calls), levels, false
	}
	return term{owners: []owner{o}}
}

// noteRowsOfTotals finds the branches of a union that add up what another has, as SELECT 'all', sum(amount) does.
func (q *Query) noteRowsOfTotals(r *relation, branches []*relation) {
	for _, total := range branches {
		for _, detail := range branches {
			at, test := total.from.labelBeside(detail.from)
			if at < 0 {
				continue
			}
			label := []Level{{r.columns[at].name, test}}
			o := sharedBy(nil, total.from.sources[0].name, rowOfTotals)
			o.mark, o.levels, o.blind = levelMark(withColumns(label, q.dialect.Quote)), withColumns(label, ownCopy), false
			o.path += label[0].Column + test
			for i, c := range total.columns {
				noted := slices.ContainsFunc(r.columns[i].terms, func(t term) bool { return t.paths() == o.path })
				if c.total && c.formula == detail.columns[i].formula && !noted {
					r.columns[i].terms, q.mayRepeat = append(slices.Clip(r.columns[i].terms), term{owners: []owner{o}}), true
				}
			}
		}
	}
}

// labelBeside returns the column that marks b's rows as totals, and its test. It is -1 unless b groups all the rows that
// detail reads, and differs from it only by constants.
func (b *selection) labelBeside(detail *selection) (at int, test string) {
	if b == nil || detail == nil || !b.grouped || len(b.sources) == 0 || len(b.items) != len(detail.items) {
		return -1, ""
	}
	same := func(clause string) bool {
		return formulaOf(b.clauses[clause].written()) == formulaOf(detail.clauses[clause].written())
	}
	if !same("FROM") || !same("WHERE") && b.clauses["WHERE"] != nil || b.clauses["HAVING"] != nil {
		return -1, ""
	}
	at = -1
	for i, it := range slices.Backward(b.items) {
		switch text := it.expression.written(); {
		case it.aggregates || it.formula == detail.items[i].formula:
		case it.reads:
			return -1, ""
		case len(it.expression) == 1 && strings.HasPrefix(text, "'") && !strings.Contains(text, `\`):
			at, test = i, " = "+text
		case strings.EqualFold(text, "NULL") && !strings.HasPrefix(test, " ="):
			at, test = i, " IS NULL"
		}
	}
	return at, test
}
