package grain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// source is one mention of a relation.
type source struct {
	*relation
	// path starts those of the owners that come through it.
	path  string
	alias string
	// place has the words that name it, with any alias.
	place words
	// join has all the words of the join that brings it in, and kind its keywords.
	join, kind words
	// using has the names of the columns that it shares with earlier sources.
	using []string
	// lateral are the earlier sources that it reads.
	lateral []*source
	// causes are the joins that may repeat its rows.
	causes   []string
	optional bool
}

// value is a column of s, for the SELECT that reads it.
func (s *source) value(i int) value {
	prefixed := func(path string) string { return s.path + "/" + path }
	carry := s.carry
	if len(s.lateral) > 0 { // Its rows are made anew for each row of those.
		carry = func(m mark) mark {
			inner := s.carry(m)
			return within(inner, together(append(mapped(s.lateral, func(l *source) mark { return l.carry(nil) }), inner)...))
		}
	}
	v := s.columns[i].value
	v.copies, v.terms = mapped(v.copies, prefixed), mapped(v.terms, func(t term) term {
		carried := t.carried(s.carry)
		for n, o := range t.owners {
			o.mark, o.path, o.ids = carry(o.mark), prefixed(o.path), mapped(o.ids, prefixed)
			o.causes, o.optional = union(o.causes, s.causes), o.optional || s.optional
			if later := o.laterIDs; later != nil {
				o.laterIDs = func() []string { return mapped(later(), prefixed) }
			}
			o.levels = withColumns(o.levels, prefixed)
			carried.owners[n] = o
		}
		return carried
	})
	return v
}

func (s *source) onlyFilters() bool { return s.kind.index("SEMI", "ANTI") >= 0 }

var joinWords = strings.Fields("JOIN INNER LEFT RIGHT FULL OUTER CROSS NATURAL SEMI ANTI ASOF POSITIONAL ANY ALL GLOBAL ARRAY PASTE")

// joinAt is the number of words of a join's keywords that start at i.
func (w words) joinAt(i int) int {
	if w.at(i).is(",") {
		return 1
	}
	for end := i; w.at(end).is(joinWords...); end++ {
		if w[end].is("JOIN") {
			return end + 1 - i
		}
	}
	return 0
}

// addSources reads a FROM clause, or joins in brackets.
func (b *selection) addSources(from words) {
	for _, run := range from.cut(func(i int) bool { return from.joinAt(i) > 0 && from.joinAt(i-1) <= 1 }) {
		kind := run[:run.joinAt(0)]
		place := run[len(kind):].before("ON", "USING")
		rest, first := run[len(kind)+len(place):], len(b.sources)
		if place.at(0).is("LATERAL") {
			place = place[1:]
		}
		switch {
		case len(place) == 0:
			continue
		case place[0].is("(") && !place[0].isQuery():
			b.addSources(place[0].parts)
			b.nested = true
			if len(place) > 1 || first == len(b.sources) {
				b.lose(place)
				continue
			}
		case kind.index("ARRAY") >= 0:
			b.addSource(place, place[:0], b.arrayJoin(place))
		default:
			b.addMention(place)
		}
		s := b.sources[first]
		s.join, s.kind = run, kind
		b.noteJoin(s, first, rest)
	}
}

// arrayJoin is the items that ClickHouse's ARRAY JOIN makes. Each is in one row.
func (b *selection) arrayJoin(w words) *relation {
	b.newReader().value(w[:len(w.before("AS"))])
	return &relation{name: "a list", columns: []column{{name: w[len(w)-1].name()}}}
}

func (b *selection) addSource(place, rest words, r *relation) *source {
	s := &source{relation: r, path: "s" + strconv.Itoa(len(b.sources)), place: place[:len(place)-len(rest)]}
	b.sources, b.choosing = append(b.sources, s), union(b.choosing, r.choosing)
	return s
}

// addMention reads a table, a subquery or a table function, with its alias.
func (b *selection) addMention(place words) {
	length := 1
	if !place[0].is("(") && place.at(1).is("(") {
		length = 2
	}
	rest, alias, ordinality := place[length:], "", false
	if ordinality = rest.at(1).is("ORDINALITY"); ordinality {
		length, rest = length+2, rest[2:]
	}
	if rest.at(0).is("AS") {
		rest = rest[1:]
	}
	var aliases []string
	if rest.at(0).isName() && !rest[0].is("FINAL", "SAMPLE", "TABLESAMPLE", "PIVOT", "UNPIVOT") {
		if alias, rest = rest[0].name(), rest[1:]; rest.at(0).is("(") {
			aliases, rest = rest[0].parts.names(), rest[1:]
		}
	}
	if len(rest) > 0 && !rest[0].is("FINAL", "SAMPLE", "TABLESAMPLE") {
		b.lose(rest[:1])
	}
	earlier := &correlation{reader: b.newReader()}
	var r *relation
	switch name := strings.ToLower(place[0].name()); {
	case place[0].is("("):
		inner := b.scope
		inner.outer = earlier
		r = b.query(place[0].parts, inner, cmp.Or(alias, "a subquery"))
	case length > 1:
		earlier.value(place[1].parts)
		columns := []string{cmp.Or(map[string]string{"numbers": "number"}[name], name)}
		if ordinality {
			columns = append(columns, "ordinality")
		}
		r = opaque(name, "SELECT * FROM "+place[:length].sql(), columns)
		alias = cmp.Or(alias, name)
	default:
		r = b.named(place[0], name, alias == "")
		alias = cmp.Or(alias, place[0].name())
	}
	s := b.addSource(place, rest, b.renamed(r, aliases))
	s.alias, s.lateral = cmp.Or(alias, fmt.Sprintf("#from%d", b.nextID())), earlier.sources
}

// named finds a common table expression or a table.
func (b *selection) named(n *node, name string, needsAlias bool) *relation {
	if d := b.defined[name]; d != nil {
		if n.instead = d.id; needsAlias {
			n.instead += " AS " + n.text
		}
		return d.relation
	}
	if t, found := b.tables[name]; found {
		return b.table(name, t)
	}
	b.lose(words{n})
	return opaque(name, "SELECT * FROM "+n.text, nil)
}

// noteJoin records the condition by which s is joined to the sources before it, and which of them it may leave out.
func (b *selection) noteJoin(s *source, at int, condition words) {
	for i, other := range b.sources {
		outer := map[bool]string{true: "RIGHT", false: "LEFT"}[i < at]
		other.optional = other.optional || s.kind.index(outer, "FULL", "POSITIONAL") >= 0
	}
	b.nested = b.nested || s.kind.index("RIGHT", "FULL") >= 0
	switch {
	case s.kind.index("NATURAL") >= 0:
		for _, c := range s.columns {
			if slices.ContainsFunc(b.sources[:at], func(other *source) bool { return other.index(c.name) >= 0 }) {
				s.using = append(s.using, c.name)
			}
		}
	case condition.at(0).is("USING") && condition.at(1).is("("):
		s.using = condition[1].parts.names()
	case condition.at(0).is("USING"):
		s.using = condition[1:].names()
	default:
		for _, conjunct := range condition.from(1).conjuncts() {
			b.noteEquality(conjunct, s)
		}
	}
	for _, name := range s.using {
		if left, right := b.find("", name), s.index(name); left.source != nil && right >= 0 {
			b.equalities = append(b.equalities, equality{left, reference{s, right}, s})
		}
	}
}

// fromSQL is the FROM clause, with the marks that have been asked of its sources.
func (w *writer) fromSQL(b *selection) string {
	others := map[*node]string{}
	for _, s := range b.sources {
		if len(w.needs[s]) == 0 && !strings.HasPrefix(s.alias, "#from") {
			continue
		}
		for _, n := range s.place {
			others[n] = ""
		}
		others[s.place[0]] = " (" + w.marked(s) + ") AS " + w.dialect.Quote(s.alias) + " "
	}
	return b.clauses["FROM"].replacing(others)
}
