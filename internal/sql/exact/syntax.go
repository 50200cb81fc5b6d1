package exact

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// node is a piece of SQL in ClickHouse's canonical form. Only brackets, calls and operators are understood.
type node struct {
	kind kind
	// text is a token, an opening bracket, or a function's name.
	text  string
	parts []*node
	// parameters are the first brackets of quantile(0.5)(x), and window is what follows a call, such as OVER w.
	parameters, window *node
	// isDefault marks the tuple that [standardWindow] makes, whose rule is fitDefault.
	isDefault bool
}

type kind int

const (
	token    kind = iota
	word          // parts with no space between them, such as t.a or -1.5
	phrase        // words with spaces between them; a comma is a word
	brackets      // a phrase in brackets
	function      // its parts are the arguments
)

var errNotUnderstood = errors.New("the query's arithmetic could not be checked, since its form was not understood")

func leaf(text string) *node { return &node{text: text} }

func callOf(name string, arguments ...*node) *node {
	return &node{kind: function, text: name, parts: arguments}
}

func join(k kind, parts []*node) *node {
	if len(parts) == 1 {
		return parts[0]
	}
	return &node{kind: k, parts: parts}
}

func (n *node) is(texts ...string) bool { return n.kind == token && slices.Contains(texts, n.text) }

// name is a function's name in lower case, and empty for any other node.
func (n *node) name() string {
	if n.kind != function {
		return ""
	}
	return strings.ToLower(unquote(n.text))
}

func unquote(name string) string { return strings.Trim(name, "`") }

// at is the word at i, or an empty one beyond either end.
func at(words []*node, i int) *node {
	if i < 0 || i >= len(words) {
		return leaf("")
	}
	return words[i]
}

// bare looks through brackets and an alias.
func (n *node) bare() *node {
	if (n.kind == brackets && n.text == "(" || n.kind == phrase) && (len(n.parts) == 1 || len(n.parts) == 3 && n.parts[1].is("AS")) {
		return n.parts[0].bare()
	}
	return n
}

func (n *node) isSubquery() bool { return n.kind == brackets && at(n.parts, 0).is("SELECT", "WITH") }

// isNumber tells whether n is a number written out.
func (n *node) isNumber() bool {
	if n.kind != token && n.kind != word {
		return false
	}
	_, err := strconv.ParseFloat(n.String(), 64)
	return err == nil
}

// isParameter tells whether n is a parameter that is text. Any other is inside a cast.
func (n *node) isParameter() bool { return strings.HasPrefix(n.String(), "{") }

// quotedText is what is between the quotes of a string written out.
func (n *node) quotedText() (string, bool) {
	return strings.Trim(n.text, "'"), n.kind == token && strings.HasPrefix(n.text, "'")
}

// AsCalls writes the arithmetic and comparisons of canonical SQL as calls, such as plus(a, b).
func AsCalls(canonical string) (string, error) {
	root, err := parse(canonical)
	if err != nil {
		return "", err
	}
	return root.String(), nil
}

func parse(canonical string) (*node, error) {
	tokens, err := sqltext.ClickHouse().Split(canonical)
	if err != nil {
		return nil, err
	}
	p := parser{tokens: tokens}
	root := &node{kind: phrase, parts: p.words()}
	if p.failed || len(p.tokens) > 0 {
		return nil, errNotUnderstood
	}
	return root, nil
}

type parser struct {
	tokens []sqltext.Token
	failed bool
}

// words reads up to a closing bracket.
func (p *parser) words() []*node {
	var words, parts []*node
	endWord := func() {
		if len(parts) > 0 {
			words, parts = append(words, join(word, parts)), nil
		}
	}
	for len(p.tokens) > 0 {
		t := p.tokens[0]
		p.tokens = p.tokens[1:]
		if t.Text == ")" || t.Text == "]" {
			break
		}
		switch {
		case t.Kind == sqltext.Space:
			endWord()
		case t.Text == ",":
			endWord()
			words = append(words, leaf(","))
		case t.Text == "(" || t.Text == "[":
			parts = addBrackets(parts, &node{kind: brackets, text: t.Text, parts: p.words()})
		default:
			parts = append(parts, leaf(t.Text))
		}
	}
	endWord()
	return p.foldOperators(foldWindows(words))
}

// addBrackets ends a word with brackets, which make a call of a name before them.
func addBrackets(parts []*node, b *node) []*node {
	switch last := at(parts, len(parts)-1); {
	case b.text != "(":
		return append(parts, b)
	case last.isName():
		last.kind, last.parts = function, splitAtCommas(b.parts)
	case last.kind == function:
		last.parameters, last.parts = callOf("", last.parts...), splitAtCommas(b.parts)
	default:
		return append(parts, b)
	}
	return parts
}

func (n *node) isName() bool {
	if n.kind != token || n.text == "" {
		return false
	}
	c := n.text[0]
	return c == '`' || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// splitAtCommas gives each item its own words, so that it stays whole when words or another item is rewritten in place.
func splitAtCommas(words []*node) (items []*node) {
	for len(words) > 0 {
		end := slices.IndexFunc(words, func(w *node) bool { return w.is(",") })
		if end < 0 {
			return append(items, join(phrase, slices.Clone(words)))
		}
		items, words = append(items, join(phrase, slices.Clone(words[:end]))), words[end+1:]
	}
	return items
}

// foldWindows moves OVER w and RESPECT NULLS into the call that they follow.
func foldWindows(words []*node) (folded []*node) {
	for i := 0; i < len(words); i++ {
		w, last := words[i], words[i]
		if w.kind == word {
			last = w.parts[len(w.parts)-1]
		}
		start := i + 1
		for last.kind == function && at(words, i+1).is("OVER", "RESPECT", "IGNORE") && i+2 < len(words) {
			i += 2
			last.window = &node{kind: phrase, parts: words[start : i+1]}
		}
		if w.kind == function && (at(words, i-1).is("AS") || at(words, i+1).is("AS") && at(words, i+2).kind == brackets) {
			w = leaf(w.String()) // A table's name and its columns, as in AS t(a, b).
		}
		folded = append(folded, w)
	}
	return folded
}

var operators = map[string]string{
	"+": "plus", "-": "minus", "*": "multiply", "/": "divide", "%": "modulo",
	"=": "equals", "!=": "notEquals", "<": "less", "<=": "lessOrEquals", ">": "greater", ">=": "greaterOrEquals",
}

// foldOperators needs no precedence: canonical SQL has spaces around a binary operator, and brackets around one inside another.
func (p *parser) foldOperators(words []*node) (folded []*node) {
	for i := 0; i < len(words); i++ {
		name, left := "", at(folded, len(folded)-1)
		if w := words[i]; w.kind == token || w.kind == word && len(w.parts) == 2 && w.parts[1].is("=") {
			name = operators[w.String()]
		}
		switch {
		case name == "", name == "multiply" && left.is("", ",", "SELECT", "DISTINCT"):
			folded = append(folded, foldSign(words[i]))
		case len(folded) == 0 || i+1 == len(words):
			p.failed = true
		default:
			i++
			folded[len(folded)-1] = callOf(name, left, foldSign(words[i]))
		}
	}
	return folded
}

func foldSign(w *node) *node {
	if w.kind == word && w.parts[0].is("-") && !w.parts[1].is(">") && !w.isNumber() {
		return callOf("negate", join(word, w.parts[1:]))
	}
	return w
}

// children are all the nodes directly under n.
func (n *node) children() []*node {
	children := slices.Clip(n.parts)
	for _, extra := range []*node{n.parameters, n.window} {
		if extra != nil {
			children = append(children, extra)
		}
	}
	return children
}

// walk visits all that is under n, and then n.
func (n *node) walk(visit func(*node)) {
	for _, child := range n.children() {
		child.walk(visit)
	}
	visit(n)
}

// contains looks in n and under it, but not in subqueries.
func (n *node) contains(match func(*node) bool) bool {
	return match(n) || !n.isSubquery() && slices.ContainsFunc(n.children(), func(child *node) bool { return child.contains(match) })
}

func (n *node) String() string {
	return n.write(func(_ *node, c call) string { return c.String() })
}

// write gives n as SQL, and lets each call be written anew after its arguments.
func (n *node) write(each func(*node, call) string) string {
	if n.kind == token {
		return n.text
	}
	parts := make([]string, len(n.parts))
	for i, part := range n.parts {
		parts[i] = part.write(each)
	}
	switch n.kind {
	case word:
		return strings.Join(parts, "")
	case phrase:
		return strings.Join(parts, " ")
	case brackets:
		return n.text + strings.Join(parts, " ") + map[string]string{"(": ")", "[": "]"}[n.text]
	}
	c := call{name: n.text, arguments: parts}
	if n.parameters != nil {
		c.parameters = n.parameters.write(each)
	}
	if n.window != nil {
		c.window = " " + n.window.write(each)
	}
	return each(n, c)
}
