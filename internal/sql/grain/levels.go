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

// subtotalsOf has the terms by which the levels of a total cover the same rows. They can be told apart only if the select list
// has each column that the subtotals leave out, or its grouping().
func (b *selection) subtotalsOf(of string) []term {
	var levels, inSQL []Level
	add := func(it item, test string) {
		levels, inSQL = union(levels, []Level{{ownCopy(it.name), test}}), union(inSQL, []Level{{it.expression.sql(), test}})
	}
	var known words
	for _, it := range b.items {
		if w := it.expression; len(w) == 2 && w[0].is("GROUPING", "GROUPING_ID") {
			add(it, "")
			known = append(known, w[1])
		}
	}
	by := b.clauses["GROUP"].from(2)
	if by.index("WITH") < 0 { // Otherwise it is WITH ROLLUP, which takes the whole list.
		by = by.from(by.index("ROLLUP", "CUBE", "SETS"))
	}
	terms := []term{{owners: []owner{sharedBy(nil, of, subtotals)}}}
	for _, key := range by.groupingKeys() {
		same := func(w words) bool { return formulaOf(w.written()) == formulaOf(key.written()) }
		if slices.ContainsFunc(known, func(call *node) bool { return slices.ContainsFunc(call.parts.items(), same) }) {
			continue
		}
		at := slices.IndexFunc(b.items, func(it item) bool { return same(it.expression) || b.isAliasOf(it, key) })
		if at < 0 {
			return terms[:1]
		}
		add(b.items[at], " IS NULL")
		terms = append(terms[:1], b.nullsLikeSubtotals(of))
	}
	o := &terms[0].owners[0]
	o.mark, o.levels, o.blind = levelMark(inSQL), levels, false
	return terms
}

// groupingKeys lists the expressions of ROLLUP, CUBE and GROUPING SETS, at any depth.
func (w words) groupingKeys() (keys []words) {
	for _, key := range w.before("WITH").items() {
		if last := key.at(len(key) - 1); last.is("(") && (len(key) == 1 || key[0].is("ROLLUP", "CUBE", "GROUPING", "SETS")) {
			keys = append(keys, last.parts.groupingKeys()...)
		} else {
			keys = append(keys, key)
		}
	}
	return keys
}

// nullsLikeSubtotals is the term that repeats where a group whose key is NULL looks like a subtotal.
func (b *selection) nullsLikeSubtotals(of string) term {
	o := owner{path: "nulls", part: Part{Of: of}, causes: []string{subtotals}, mark: func(w *writer) string {
		keys := slices.DeleteFunc(slices.Clone(b.items), func(it item) bool { return it.aggregates })
		return together(mapped(keys, func(it item) mark { return fixed(it.sql) })...)(w)
	}}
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
