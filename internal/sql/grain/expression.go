package grain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// reader reads expressions of one SELECT, and notes what they use.
type reader struct {
	*selection
	totals  []*total
	sources []*source
	// aggregates is set by an aggregate or a window, and correlated by a column of an outer query.
	aggregates, correlated bool
	// inAggregate says that the expression is of joined rows, even if the SELECT groups them.
	inAggregate bool
	// aliasesToo says that a name which is both a column and an alias may mean either.
	aliasesToo bool
	// expanding has the aliases that are being read.
	expanding []string
}

func (b *selection) newReader() *reader { return &reader{selection: b} }

// correlation leads from a subquery to the SELECT around it.
type correlation struct {
	*reader
	// references are the columns that the subquery reads there.
	references []words
}

var conditionWords = strings.Fields("AND OR NOT IS IN LIKE ILIKE GLOB SIMILAR BETWEEN EXISTS ISNULL NOTNULL = < > ! ~")

func (e *reader) value(w words) value {
	v := e.evaluate(w)
	if v.formula == "" && e.work <= maxWork {
		v.formula = formulaOf(w.print(func(n *node) (string, bool) { return n.means, n.means != "" }))
	}
	return v
}

func (e *reader) evaluate(w words) value {
	if len(w) == 0 || !e.spend() {
		return value{}
	}
	if w.index(conditionWords...) >= 0 && (!w.at(w.index(conditionWords...)).is(">") || !w.at(w.index(">")-1).is("-")) {
		return value{kind: warehouse.Boolean, flag: true, tested: termsTested(e.operands(w))}
	}
	if at := w.lastOperator("+", "-"); at > 0 {
		return e.sum(w[:at], w[at+1:])
	}
	if at := w.lastOperator("*", "/"); at > 0 && !w.at(at+1).is("*") {
		right := w[at+1:]
		if right.at(0).is("/") {
			right = right[1:]
		}
		return e.product(w[:at], right, w[at].is("/"))
	}
	if at := w.lastOperator(":"); at > 0 && w.at(at+1).is(":") {
		return cast(e.value(w[:at]), w[at+2:])
	}
	switch first := w[0]; {
	case first.is("+", "-"):
		v := e.value(w[1:]).changed()
		for i, t := range v.terms {
			v.terms[i].negated = t.negated != first.is("-")
		}
		return v
	case first.isNumber() && (len(w) == 1 || w[1].is(".") && len(w) <= 3):
		number, _ := strconv.ParseFloat(w.written(), 64) // Any other form counts as zero.
		v := value{kind: warehouse.Decimal, amount: number != 0 && number != 1}
		if len(w) == 1 {
			v.kind = warehouse.Integer
		}
		return v
	case w.pathAt(0) == len(w) && (len(w) > 1 || first.kind == sqltext.Quoted):
		v, found := e.lookUp(w)
		if !found { // It is no keyword, so it is a name that the engine made up.
			e.lose(w)
		}
		return v
	case w.operandAt(0) == len(w):
		return e.operand(w)
	}
	return computed(e.operands(w)...)
}

// lastOperator finds the last of some binary operators.
func (w words) lastOperator(operators ...string) int {
	for i := len(w) - 1; i > 0; i-- {
		if w[i].is(operators...) && w[i-1].endsOperand() && !w.at(i+1).is(">") {
			return i
		}
	}
	return -1
}

// pathAt is the number of words of a name such as t.a that starts at i.
func (w words) pathAt(i int) int {
	if !w.at(i).isName() {
		return 0
	}
	end := i + 1
	for w.at(end).is(".") && w.at(end+1).isName() {
		end += 2
	}
	return end - i
}

// operandAt is the number of words of the operand that starts at i. That of a call takes in its filter and window.
func (w words) operandAt(i int) int {
	end := i + max(1, w.pathAt(i))
	if !w[i].isName() || !w.at(end).is("(") || w[i].is(operatorWords...) || w[end].parts.at(0).is("SELECT", "WITH", "FROM") {
		return end - i
	}
	for end++; ; {
		switch next := w.at(end); {
		case next.is("(") && !next.spaced:
			end++
		case next.is("FILTER", "OVER", "IGNORE", "RESPECT"):
			end += 2
		case next.is("WITHIN"):
			end += 3
		default:
			return min(end, len(w)) - i
		}
	}
}

// operands reads each operand among some words, whatever is between them.
func (e *reader) operands(w words) (values []value) {
	for i := 0; i < len(w); {
		length := w.operandAt(i)
		keyword := w.at(i-1).is("AS") || w.at(i-2).is("INTERVAL") || w.at(i+1).kind == sqltext.Quoted && !w[i+1].isName()
		if !w[i].isName() || length > 1 || !keyword {
			values = append(values, e.operand(w[i:i+length]))
		}
		i += length
	}
	return values
}

func (e *reader) operand(w words) value {
	switch first := w[0]; {
	case first.isQuery():
		return e.subquery(first)
	case first.is("CASE"):
		return e.cases(first.parts)
	case first.is("(") && len(first.parts.items()) == 1:
		return e.value(first.parts)
	case first.closing != "":
		return computed(e.operands(first.parts)...)
	case w.pathAt(0) == len(w):
		return e.column(w)
	case w.at(1).is("("):
		return e.call(w)
	case len(w) > 1: // A call with a dot, as in a.round(2).
		return computed(e.column(w[:max(1, w.pathAt(0)-2)]), computed(e.operands(w[w.pathAt(0):])...))
	}
	return value{}
}

// column reads a name. One that means nothing here is a keyword, or a lambda's parameter.
func (e *reader) column(w words) value {
	v, _ := e.lookUp(w)
	return v
}

func (e *reader) lookUp(w words) (v value, found bool) {
	ref, length := reference{}, 3
	if len(w) > 1 {
		ref = e.find(w[0].name(), w[2].name())
	}
	if ref.source == nil {
		ref, length = e.find("", w[0].name()), 1
	}
	if len(w) == 1 && (ref.source == nil || e.aliasesToo && !e.inAggregate) {
		if v, found = e.alias(w[0].name()); found && ref.source == nil {
			w[0].means = v.formula
			return v, true
		}
	}
	if ref.source == nil {
		if e.outer == nil {
			return v, false
		}
		if v, found = e.outer.lookUp(w); found {
			e.correlated, e.outer.references = true, append(e.outer.references, w)
		}
		return value{kind: v.kind}, found
	}
	v = ref.source.value(ref.column)
	for _, n := range w[:length] {
		n.means = " "
	}
	w[0].means = v.formula
	e.totals, e.sources = union(e.totals, v.totals), union(e.sources, []*source{ref.source})
	if v.terms = e.ofGroup(v.terms); len(w) > length {
		return computed(v), true
	}
	return v, true
}

// ofGroup makes terms of joined rows into those of their group, if there turns out to be one.
func (e *reader) ofGroup(terms []term) []term {
	if e.inAggregate {
		return terms
	}
	return mapped(terms, func(t term) term {
		return t.carried(func(m mark) mark {
			return func(w *writer) string {
				if e.grouped {
					return anyOf(m)(w)
				}
				return m(w)
			}
		})
	})
}

// alias reads the expression that a name stands for.
func (e *reader) alias(name string) (value, bool) {
	expression := e.values[name]
	if at := slices.IndexFunc(e.items, func(it item) bool { return strings.EqualFold(it.name, name) }); at >= 0 {
		expression = e.items[at].expression
	}
	if expression == nil || slices.ContainsFunc(e.expanding, equalTo(name)) {
		return value{}, false
	}
	e.expanding = append(e.expanding, name)
	defer func() { e.expanding = e.expanding[:len(e.expanding)-1] }()
	return e.value(expression), true
}

// subquery is one in an expression, with the columns that it reads of the SELECT around it.
type subquery struct {
	*relation
	references []words
}

// subquery reads one in an expression. All rows that give it the same values get the same result.
func (e *reader) subquery(n *node) value {
	read, known := e.subqueries[n]
	if !known {
		inner := e.scope
		inner.outer = &correlation{reader: e}
		read.relation = e.query(n.parts, inner, "a subquery")
		read.references = inner.outer.references
		e.subqueries[n] = read
	}
	for _, reference := range read.references {
		e.column(reference)
	}
	r := read.relation
	if e.totals = union(e.totals, r.totals()); len(r.columns) != 1 || len(r.columns[0].terms) == 0 {
		return value{}
	}
	c := r.columns[0]
	references := union(mapped(read.references, words.sql))
	shared := sharedBy(references, describe(c.terms, "a subquery"), "a subquery that gives several rows the same value")
	shared.path = n.parts.sql()
	t := term{owners: []owner{shared}, summary: c.terms[0].summary}
	terms := []term{t}
	if at := slices.IndexFunc(c.terms, term.isOverlap); at >= 0 {
		terms = append(terms, c.terms[at].between(c.terms[at].provided))
	}
	return value{kind: c.kind, total: c.total, terms: e.ofGroup(terms)}
}
