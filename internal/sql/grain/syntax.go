package grain

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// node is a token, or all that is between brackets, or between CASE and END.
type node struct {
	// text is the token, or the one that opens the parts. upper is that in upper case, if it can be a keyword or a symbol.
	text, upper string
	kind        sqltext.Kind
	spaced      bool
	parts       words
	closing     string
	// instead, if set, is what a probe has in its place.
	instead string
	// means is the formula of the column that it names. It is a space for the rest of such a name.
	means string
	// defines is set for the words of a WITH, which a probe has elsewhere.
	defines bool
}

// words is a run of nodes.
type words []*node

var closers = map[string]string{"(": ")", "[": "]", "{": "}", "CASE": "END"}

// nest reads tokens up to the closing one, and returns those after it.
func nest(tokens []sqltext.Token, closing string) (w words, rest []sqltext.Token) {
	spaced := false
	for len(tokens) > 0 {
		n := &node{text: tokens[0].Text, kind: tokens[0].Kind, spaced: spaced}
		if tokens, spaced = tokens[1:], n.kind == sqltext.Space; spaced {
			continue
		}
		if n.upper = strings.ToUpper(n.text); n.kind == sqltext.Word && w.at(len(w)-1).is(".") {
			n.upper = ""
		}
		if n.is(closing) || n.is(";") {
			break
		}
		if n.closing = closers[n.upper]; n.closing != "" {
			n.parts, tokens = nest(tokens, n.closing)
		}
		w = append(w, n)
	}
	return w, tokens
}

func (n *node) is(texts ...string) bool { return n.upper != "" && slices.Contains(texts, n.upper) }

func (n *node) isName() bool {
	if n.kind == sqltext.Quoted {
		return n.text[0] == '"' || n.text[0] == '`'
	}
	return n.kind == sqltext.Word && n.closing == "" && !n.isNumber()
}

func (n *node) isNumber() bool { return n.kind == sqltext.Word && '0' <= n.text[0] && n.text[0] <= '9' }

// name is a name without its quotes.
func (n *node) name() string {
	if n.kind != sqltext.Quoted && !naming.IsASCII(n.text) {
		return naming.Name(n.text)
	}
	if n.kind != sqltext.Quoted {
		return n.text
	}
	return strings.ReplaceAll(n.text[1:len(n.text)-1], n.text[:1]+n.text[:1], n.text[:1])
}

// isQuery tells whether n is a query in brackets.
func (n *node) isQuery() bool {
	first := n.parts.at(0)
	return n.is("(") && (first.is("SELECT", "WITH", "FROM", "VALUES", "PIVOT", "UNPIVOT") ||
		first.isQuery() && (len(n.parts) == 1 || n.parts[1].is("UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT")))
}

// at is the node at i, or an empty one beyond either end.
func (w words) at(i int) *node {
	if i < 0 || i >= len(w) {
		return &node{}
	}
	return w[i]
}

func (w words) index(texts ...string) int {
	return slices.IndexFunc(w, func(n *node) bool { return n.is(texts...) })
}

// before returns the words before the first of some keywords, or all of them.
func (w words) before(texts ...string) words {
	if at := w.index(texts...); at >= 0 {
		return w[:at]
	}
	return w
}

// from returns the words from i on, of which there may be none.
func (w words) from(i int) words { return w[min(i, len(w)):] }

// cut starts a new run at each node but the first for which starts is true.
func (w words) cut(starts func(i int) bool) (runs []words) {
	start := 0
	for i := range w {
		if i > 0 && starts(i) {
			runs, start = append(runs, w[start:i]), i
		}
	}
	return append(runs, w[start:])
}

// items splits a list at its commas.
func (w words) items() (items []words) {
	for len(w) > 0 {
		item := w.before(",")
		items, w = append(items, item), w.from(len(item)+1)
	}
	return items
}

func (w words) names() []string {
	return mapped(w.items(), func(item words) string { return item.at(0).name() })
}

// conjuncts splits a condition into those that must all hold.
func (w words) conjuncts() (all []words) {
	if len(w) == 1 && w[0].is("(") && !w[0].isQuery() {
		return w[0].parts.conjuncts()
	}
	start, between := 0, false
	for i, n := range w {
		switch {
		case n.is("OR"):
			return []words{w}
		case n.is("BETWEEN"), n.is("AND") && between:
			between = !between
		case n.is("AND"):
			all, start = append(all, w[start:i].conjuncts()...), i+1
		}
	}
	if start == 0 && len(w) > 0 {
		return []words{w}
	}
	if start > 0 {
		all = append(all, w[start:].conjuncts()...)
	}
	return all
}

// contains looks for a keyword or a function's name at any depth.
func (w words) contains(match func(w words, i int) bool) bool {
	for i, n := range w {
		if match(w, i) || n.parts.contains(match) {
			return true
		}
	}
	return false
}

// sql is the words as a probe has them.
func (w words) sql() string { return w.replacing(nil) }

// replacing is [words.sql] with other text for some of the nodes.
func (w words) replacing(others map[*node]string) string {
	return w.print(func(n *node) (string, bool) {
		if other, found := others[n]; found {
			return other, true
		}
		return n.instead, n.instead != "" || n.defines && !slices.Contains(w, n)
	})
}

// written is the words as their author has them, on one line.
func (w words) written() string { return w.print(func(*node) (string, bool) { return "", false }) }

func (w words) print(instead func(*node) (string, bool)) string {
	var sql strings.Builder
	for i, n := range w {
		if n.spaced && i > 0 {
			sql.WriteByte(' ')
		}
		switch other, replaced := instead(n); {
		case replaced:
			sql.WriteString(other)
		case n.is("CASE"):
			sql.WriteString(n.text + " " + n.parts.print(instead) + " END")
		default:
			sql.WriteString(n.text + n.parts.print(instead) + n.closing)
		}
	}
	return sql.String()
}

func mapped[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

// union joins lists, and leaves out what repeats.
func union[T comparable](lists ...[]T) (all []T) {
	for _, item := range slices.Concat(lists...) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}
