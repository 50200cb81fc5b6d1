package grain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// total is a call of an aggregate whose value changes if a row is counted twice.
type total struct {
	*selection
	// name is the aggregate's, without combinators.
	name string
	call words
	// over is empty unless it is a window function.
	over  words
	terms []term
	flag  bool
}

// totalOf returns the same total each time that a call is read, as it is through an alias.
func (b *selection) totalOf(name string, call, over words, terms []term, flag bool) *total {
	if b.calls[call[0]] == nil {
		b.calls[call[0]] = &total{b, name, call, over, terms, flag}
	}
	return b.calls[call[0]]
}

// countsTwice tells whether one of t's groups or windows has a term's row twice.
func (t *total) countsTwice(one term) bool {
	adds := slices.Contains(sums, t.name) || summaryOf(t.name) == Average && !one.isOverlap()
	if one.summary != nil && (one.summary.In != "" || one.isOverlap()) && !adds || one.settled() || one.provided != nil && !one.provided() {
		return false
	}
	clauses := []string{t.localSQL(), t.groupBy}
	if len(t.over) == 0 {
		if !t.inJoinedRowsTwice(one) {
			return false
		}
		if t.groupBy == "" && len(t.matched) == 0 {
			return true
		}
		if len(t.matched) > 0 {
			clauses[1] = cmp.Or(t.groupBy, "GROUP BY "+t.matched[0]) + ", " + strings.Join(t.matched, ", ")
		}
	}
	// A group that HAVING leaves out does no harm, unless the total itself decides that.
	decides := slices.Contains(t.choosing, t)
	if len(t.over) > 0 || !decides {
		clauses = append(clauses, t.clause("HAVING"))
	}
	if clauses = append(clauses, t.clause("WINDOW")); !decides {
		clauses = append(clauses, t.clause("QUALIFY"))
	}
	twice := extra{`"#twice"`, func(w *writer) string { return one.twiceSQL(w, " "+t.over.sql()) }}
	selected := t.newWriter().selectSQL(t.selection, t.items, []extra{twice}, clauses...)
	return t.finds(`SELECT true FROM (SELECT ` + selected + `) WHERE "#twice"`)
}

// localSQL is the WHERE clause without the conditions that read an outer query.
func (b *selection) localSQL() string {
	if len(b.local) == 0 {
		return ""
	}
	return "WHERE " + strings.Join(b.local, " AND ")
}

// inJoinedRowsTwice tells whether a term's row is twice among all the joined rows, before any grouping.
func (b *selection) inJoinedRowsTwice(t term) bool { return b.twiceIn(b.joinedRows(), t) }

func (b *selection) joinedRows() *relation {
	items := slices.DeleteFunc(slices.Clone(b.items), func(it item) bool {
		return it.aggregates || it.correlated ||
			it.expression.contains(func(w words, i int) bool { return w[i].is("GROUPING", "GROUPING_ID") })
	})
	return &relation{write: func(w *writer, more []extra) string {
		return "SELECT " + w.selectSQL(b, items, more, b.localSQL())
	}}
}

// twiceIn tells whether a term's row is twice in a relation. It first asks of all rows, whatever the term's value there,
// since that one probe usually settles every term of the same rows.
func (q *Query) twiceIn(r *relation, t term) bool {
	twice := func(t term) bool {
		s, w := &source{relation: r}, q.newWriter()
		test := t.carried(s.carry).twiceSQL(w, "")
		return q.finds("SELECT true FROM (SELECT " + test + ` AS "#twice" FROM (` + w.marked(s) + `)) WHERE "#twice"`)
	}
	everywhere := t
	everywhere.when, everywhere.divisor = nil, nil
	return twice(everywhere) && twice(t)
}

// twiceSQL is an aggregate that is true if each of t's owners has a row twice.
func (t term) twiceSQL(w *writer, over string) string {
	marks := mapped(t.owners, func(o owner) string { return within(t.when, o.mark)(w) })
	divisor := ""
	if t.divisor != nil {
		divisor = t.divisor(w)
	}
	twice := func(m string) string {
		rows := fmt.Sprintf("count(DISTINCT %s)%s", m, over)
		test := fmt.Sprintf("count(%s)%s > %s", m, over, rows)
		if divisor == "" {
			return test
		}
		surplus := fmt.Sprintf("sum(CASE WHEN %s IS NOT NULL THEN 1 / CAST(nullif(%s, 0) AS DOUBLE) END)%s - %s", m, divisor, over, rows)
		if !t.byCount {
			surplus = "abs(" + surplus + ")"
		}
		return test + " AND " + surplus + " > 0.0001"
	}
	tests := make([]string, len(marks))
	for i, m := range marks {
		if t.owners[i].levels != nil {
			tests[i] = fmt.Sprintf("count(DISTINCT %s)%s > 1", m, over)
			continue
		}
		// Where an outer join has left one owner out, the next must take its place.
		if tests[i] = twice(m); t.owners[i].optional && len(marks) > 1 {
			tests[i] += " OR " + twice(fmt.Sprintf("CASE WHEN %s IS NULL THEN %s END", m, marks[(i+1)%len(marks)]))
		}
	}
	return "(" + strings.Join(tests, ") AND (") + ")"
}
