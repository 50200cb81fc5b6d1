package grain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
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
	r := &relation{name: name}
	keys := b.readGrouping(r)
	r.columns, r.choosing = mapped(b.items, func(it item) column { return it.column }), b.choosing
	if b.grouped {
		r.merge(keys)
	}
	b.noteAddedRows(r)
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

// addItems reads the select list, and tells whether it is DISTINCT.
func (b *selection) addItems() (distinct bool) {
	list := b.clauses["SELECT"].from(1)
	switch {
	case len(list) == 0:
		list = words{{text: "*", upper: "*", kind: sqltext.Symbol}}
	case list[0].is("DISTINCT") && list.at(1).is("ON"):
		b.distinctOn, list = list[:3], list[3:]
	case list[0].is("DISTINCT", "ALL"):
		distinct, list = list[0].is("DISTINCT"), list[1:]
	}
	for _, w := range list.items() {
		if w.at(0).is("*") || w.at(1).is(".") && w.at(2).is("*") {
			b.addStar(w)
		} else {
			b.addItem(w.aliased())
		}
	}
	for i := range b.items {
		it, e := &b.items[i], b.newReader()
		e.expanding = []string{it.name}
		it.value = e.value(it.expression)
		it.sql, it.totals, it.aggregates, it.reads = it.expression.sql(), e.totals, e.aggregates, len(e.sources) > 0
		it.correlated = e.correlated
	}
	for i, it := range b.items {
		if !it.aggregates && len(b.clauses["GROUP"]) > 0 { // A key's own columns can be read only inside an aggregate.
			e := &reader{selection: b, expanding: []string{it.name}, inAggregate: true}
			b.items[i].terms = b.newReader().ofGroup(e.value(it.expression).terms)
		}
	}
	return distinct
}

func (b *selection) addItem(expression words, name string) {
	if name == "" {
		name = "#column" + strconv.Itoa(len(b.items))
	}
	b.items = append(b.items, item{column: column{name: name}, expression: expression})
}

var operatorWords = strings.Fields("AND OR NOT IS IN LIKE ILIKE GLOB BETWEEN ESCAPE COLLATE ZONE FROM TO OVER INTERVAL DISTINCT DIV MOD")

// endsOperand tells whether an expression could end with n.
func (n *node) endsOperand() bool {
	return n.closing != "" || (n.kind == sqltext.Word || n.kind == sqltext.Quoted) && !n.is(operatorWords...)
}

// aliased splits an item of a select list. The name is empty if the engine makes one up.
func (w words) aliased() (expression words, name string) {
	last := len(w) - 1
	switch {
	case w.at(last - 1).is("AS"):
		return w[:last-1], w[last].name()
	case w.at(1).is(":") && !w.at(2).is(":"):
		return w[2:], w[0].name()
	case w.pathAt(0) == len(w):
		return w, w.at(last).name()
	case w.at(last).isName() && w.at(last-1).endsOperand() && !w.at(last-2).is("INTERVAL") && !w[last].is("PRECISION", "ISNULL", "NOTNULL"):
		return w[:last], w[last].name()
	}
	return w, ""
}

// addStar writes out the columns that * stands for, since it would take in the marks too.
func (b *selection) addStar(w words) {
	table := ""
	if !w[0].is("*") {
		table, w = w[0].name(), w[2:]
	}
	changes, before := map[string][]words{}, len(b.items)
	for w = w[1:]; len(w) > 0; w = w.from(2) {
		list := w.at(1).parts
		if !w.at(1).is("(") {
			list = w[1:min(2, len(w))]
		}
		if changes[w[0].upper] = list.items(); !w[0].is("EXCLUDE", "EXCEPT", "REPLACE", "RENAME") {
			b.lose(w[:1])
		}
	}
	for _, s := range b.sources {
		if s.onlyFilters() || table != "" && !strings.EqualFold(table, s.alias) {
			continue
		}
		for _, c := range s.columns {
			means := func(ref words) bool {
				ref = ref.before("AS")
				return strings.EqualFold(ref.at(len(ref)-1).name(), c.name) && (len(ref) == 1 || strings.EqualFold(ref.at(0).name(), s.alias))
			}
			shares := func(s *source) bool { return table == "" && slices.ContainsFunc(s.using, equalTo(c.name)) }
			if shares(s) || slices.ContainsFunc(slices.Concat(changes["EXCLUDE"], changes["EXCEPT"]), means) {
				continue
			}
			sql, name := b.dialect.Quote(c.name), c.name
			if s.alias != "" && !slices.ContainsFunc(b.sources, shares) {
				sql = b.dialect.Quote(s.alias) + "." + sql
			}
			expression := b.parse(sql)
			for _, change := range changes["REPLACE"] {
				if other, replaced := change.aliased(); strings.EqualFold(replaced, c.name) {
					expression = other
				}
			}
			if at := slices.IndexFunc(changes["RENAME"], means); at >= 0 {
				_, name = changes["RENAME"][at].aliased()
			}
			b.addItem(expression, name)
		}
	}
	if len(b.items) == before {
		b.lose(b.clauses["SELECT"])
	}
}

func equalTo(name string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(name, other) }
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
			return it.sql == key.sql() || len(v.copies) > 0 && slices.Equal(it.copies, v.copies)
		})
		if position, err := strconv.Atoi(key.sql()); err == nil && position <= len(b.items) && position > 0 {
			at, v = position-1, b.items[position-1].value
		}
		keys, r.key, r.keyed = append(keys, column{value: v}), append(r.key, at), r.keyed && at >= 0
	}
	if !r.keyed {
		r.key = nil
	}
	return keys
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

const subtotals = "the subtotals of GROUP BY"

func (b *selection) hasSubtotals() bool {
	return b.clauses["GROUP"].index("ROLLUP", "CUBE", "SETS") >= 0
}

// selectSQL writes what follows the word SELECT: some items, more columns, the sources, and the clauses.
func (w *writer) selectSQL(b *selection, items []item, more []extra, clauses ...string) string {
	columns := mapped(items, func(it item) string { return it.sql + " AS " + w.dialect.Quote(it.name) })
	list := strings.Join(append(columns, w.selected(more)...), ", ") // This comes first, since it asks for the marks.
	return strings.Join(append([]string{list, w.fromSQL(b), b.clause("PREWHERE")}, clauses...), " ")
}

// clause is the SQL of the clause that starts with a word, or nothing.
func (b *selection) clause(word string) string { return b.clauses[word].sql() }
