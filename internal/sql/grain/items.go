package grain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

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
		// A flag that has a name is a fact of the rows that it tests, as in a model.
		if it.flag && len(it.terms) == 0 && !b.grouped && len(b.clauses["GROUP"]) == 0 {
			b.items[i].terms = it.tested
		}
		b.items[i].tested, b.items[i].terms = nil, withFormula(it.formula, b.items[i].terms)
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
				return strings.EqualFold(ref.at(len(ref)-1).name(), c.name) &&
					(len(ref) == 1 || strings.EqualFold(ref.at(0).name(), s.alias))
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
	if b.dialect == warehouse.ClickHouse && table == "" {
		b.sharedFirst(b.items[before:])
	}
}

// sharedFirst puts the columns of USING before the others, as ClickHouse does.
func (b *selection) sharedFirst(items []item) {
	for _, s := range b.sources {
		for _, name := range slices.Backward(s.using) {
			if at := slices.IndexFunc(items, func(it item) bool { return strings.EqualFold(it.name, name) }); at > 0 {
				shared := items[at]
				copy(items[1:], items[:at])
				items[0] = shared
			}
		}
	}
}

func equalTo(name string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(name, other) }
}
