package grain

import (
	"slices"
	"strconv"
	"strings"
)

// selection is one SELECT.
type selection struct {
	*Query
	scope
	// clauses are by their first word, which they include.
	clauses map[string]words
	// tail has the clauses from ORDER BY on.
	tail       words
	distinctOn words
	sources    []*source
	equalities []equality
	// nested says that its joins are not a chain of inner and left ones.
	nested bool
	items  []item
	// groupBy is that clause in a probe. grouped is also set for aggregates with no such clause.
	groupBy string
	grouped bool
	// keys are what it is grouped by.
	keys []item
	// local has the conditions of WHERE that read no outer query, and matched what the others compare with one.
	local, matched []string
	choosing       []*total
}

// item is a column of a select list.
type item struct {
	column
	expression words
	// sql is the expression in a probe.
	sql string
	// aggregates says that it has an aggregate or a window, and reads that it has a column.
	aggregates, reads bool
	correlated        bool
}

var clauseWords = strings.Fields("SELECT FROM PREWHERE WHERE GROUP HAVING WINDOW QUALIFY")

func (q *Query) selection(w words, s scope, name string) *relation {
	b := &selection{Query: q, scope: s, clauses: map[string]words{}}
	starts := func(i int) bool {
		ordinary := w[i-1].is("AS") || w[i].is("FROM") && w[i-1].is("DISTINCT") || w[i].is("GROUP", "ORDER") && !w.at(i+1).is("BY")
		sample := w[i].is("USING") && w.at(i+1).is("SAMPLE")
		return !ordinary && (w[i].is(clauseWords...) || w[i].is("ORDER", "LIMIT", "OFFSET", "FETCH") || sample)
	}
	for _, run := range w.cut(starts) {
		if run[0].is(clauseWords...) {
			b.clauses[run[0].upper] = run
		} else {
			b.tail = append(b.tail, run...)
		}
	}
	b.addSources(b.clauses["FROM"].from(1))
	for _, conjunct := range b.clauses["WHERE"].from(1).conjuncts() {
		b.noteEquality(conjunct, nil)
	}
	b.noteCauses()
	distinct := b.addItems()
	b.readConditions()
	r := &relation{name: name, from: b}
	keys := b.readGrouping(r)
	r.columns, r.choosing = mapped(b.items, func(it item) column { return it.column }), b.choosing
	if b.grouped {
		r.merge(keys)
	}
	b.noteAddedRows(r)
	b.copyEqualColumns(r)
	r.finish()
	r.write = func(w *writer, more []extra) string {
		sql := "SELECT " + b.distinctOn.sql() + " " + w.selectSQL(b, b.items, more,
			b.clause("WHERE"), b.groupBy, b.clause("HAVING"), b.clause("WINDOW"), b.clause("QUALIFY"))
		if distinct {
			return sql // The marks make more rows, so a limit would keep other ones.
		}
		return sql + " " + b.tail.sql()
	}
	for i := range b.items {
		b.items[i].name = r.columns[i].name
	}
	if distinct {
		return q.stack([]*relation{r}, true, false)
	}
	return r
}

// readConditions reads the clauses that choose rows.
func (b *selection) readConditions() {
	e := b.newReader()
	for _, s := range b.sources {
		e.operands(s.join.from(len(s.join.before("ON"))))
	}
	for _, conjunct := range b.clauses["WHERE"].from(1).conjuncts() {
		left, right := b.newReader(), b.newReader()
		first := conjunct.before("=")
		second := conjunct.from(len(first) + 1)
		left.operands(first)
		right.operands(second)
		e.totals = union(e.totals, left.totals, right.totals)
		switch equal := len(second) > 0 && first.at(len(first)-1).endsOperand() && conjunct.index("OR", "NOT") < 0; {
		case !left.correlated && !right.correlated:
			b.local = append(b.local, "("+conjunct.sql()+")")
		case equal && !left.correlated && len(right.sources) == 0:
			b.matched = append(b.matched, first.sql())
		case equal && !right.correlated && len(left.sources) == 0:
			b.matched = append(b.matched, second.sql())
		}
	}
	e.aliasesToo = true
	for _, w := range []words{b.clauses["PREWHERE"], b.clauses["GROUP"], b.clauses["HAVING"], b.clauses["QUALIFY"]} {
		e.operands(w.from(1))
	}
	// Stored rows have no order, so one matters only to a limit.
	order := b.newReader()
	order.aliasesToo = true
	order.operands(b.tail)
	if b.distinctOn != nil || b.tail.index("LIMIT", "OFFSET", "FETCH") >= 0 {
		e.totals = union(e.totals, order.totals)
	}
	b.choosing = union(b.choosing, e.totals)
}

// readGrouping returns the values that the rows are grouped by, and gives r its key.
func (b *selection) readGrouping(r *relation) (keys []column) {
	by := b.clauses["GROUP"].from(2)
	b.groupBy, b.grouped = b.clauses["GROUP"].sql(), b.grouped || len(by) > 0
	if !b.grouped {
		b.passKey(r)
		return nil
	}
	if len(by) == 1 && by[0].is("ALL") { // That would take in the marks too.
		var positions []string
		for i, it := range b.items {
			if it.reads && !it.aggregates {
				positions = append(positions, strconv.Itoa(i+1))
			}
		}
		if by, b.groupBy = b.parse(strings.Join(positions, ", ")), ""; len(by) > 0 {
			b.groupBy = "GROUP BY " + by.sql()
		}
	}
	r.keyed = true
	for _, key := range by.items() {
		v := b.newReader().value(key)
		at := slices.IndexFunc(b.items, func(it item) bool {
			return b.isAliasOf(it, key) || it.sql == key.sql() || len(v.copies) > 0 && slices.Equal(it.copies, v.copies)
		})
		if position, err := strconv.Atoi(key.sql()); err == nil && position <= len(b.items) && position > 0 {
			at, v = position-1, b.items[position-1].value
		}
		if b.keys = append(b.keys, item{sql: key.sql()}); at >= 0 {
			b.keys[len(b.keys)-1] = b.items[at]
		}
		keys, r.key, r.keyed = append(keys, column{value: v}), append(r.key, at), r.keyed && at >= 0
	}
	if !r.keyed {
		r.key = nil
	}
	return keys
}

// isAliasOf tells whether some words are an item's name, and no column's.
func (b *selection) isAliasOf(it item, w words) bool {
	return len(w) == 1 && strings.EqualFold(it.name, w[0].name()) && b.find("", it.name).source == nil
}

// passKey gives r the key of a source whose rows are not repeated, if it has all of it.
func (b *selection) passKey(r *relation) {
	r.keyed = len(b.sources) == 0
	for _, s := range b.sources {
		key := mapped(s.key, func(column int) int {
			copies := s.value(column).copies
			return slices.IndexFunc(b.items, func(it item) bool { return len(copies) > 0 && slices.Equal(it.copies, copies) })
		})
		if s.keyed && len(s.causes)+len(s.lateral) == 0 && !s.optional && !slices.Contains(key, -1) {
			r.key, r.keyed = key, true
			return
		}
	}
}

// noteAddedRows sees to what makes more rows in the SELECT itself: subtotals, and the items of a list.
func (b *selection) noteAddedRows(r *relation) {
	cause := ""
	for _, w := range []words{b.clauses["SELECT"], b.clauses["WHERE"], b.tail} {
		if w.contains(func(w words, i int) bool {
			return w[i].is("UNNEST", "ARRAYJOIN", "REGEXP_SPLIT_TO_TABLE", "GENERATE_SUBSCRIPTS") || w[i].is("FILL") && w.at(i-1).is("WITH")
		}) {
			cause = "a function that adds rows"
		}
	}
	if b.hasSubtotals() {
		cause = subtotals
	}
	if cause == "" {
		return
	}
	r.keyed, r.key, b.mayRepeat = false, nil, true
	for i, c := range r.columns {
		r.columns[i].terms = repeatedBy(cause, c.terms)
	}
}

// selectSQL writes what follows the word SELECT: some items, more columns, the sources, and the clauses.
func (w *writer) selectSQL(b *selection, items []item, more []extra, clauses ...string) string {
	columns := mapped(items, func(it item) string { return it.sql + " AS " + w.dialect.Quote(it.name) })
	list := strings.Join(append(columns, w.selected(more)...), ", ") // This comes first, since it asks for the marks.
	return strings.Join(append([]string{list, w.fromSQL(b), b.clause("PREWHERE")}, clauses...), " ")
}

// clause is the SQL of the clause that starts with a word, or nothing.
func (b *selection) clause(word string) string { return b.clauses[word].sql() }
