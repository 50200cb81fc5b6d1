package expr

import (
	"strings"

	"github.com/vintage-data/vintage/internal/naming"
)

// Limits on an expression.
const (
	maxBytes = 20_000
	maxDepth = 100
)

// parser stops at its first error: from then on it sees only the end of the text.
type parser struct {
	tokens  []token
	nesting int
	err     error
}

func parse(source string) (*node, error) {
	if err := naming.CheckText("", source, maxBytes); err != nil {
		return nil, errorAt(1, "the expression %v", err)
	}
	tokens, err := lex(source)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	n := p.expression(0)
	if t := p.peek(); t.kind != endToken {
		p.fail(t.at, "unexpected %s", t)
	}
	return n, p.err
}

func (p *parser) fail(at int, format string, args ...any) *node {
	if p.err == nil {
		p.err = errorAt(at, format, args...)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
	return &node{at: at}
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) take() token {
	t := p.tokens[0]
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

// sees tells whether these keywords or symbols come next.
func (p *parser) sees(texts ...string) bool {
	for i, text := range texts {
		if t := p.tokens[min(i, len(p.tokens)-1)]; t.text != text || t.kind != wordToken && t.kind != symbolToken {
			return false
		}
	}
	return true
}

func (p *parser) accept(texts ...string) bool {
	seen := p.sees(texts...)
	if seen {
		p.tokens = p.tokens[len(texts):]
	}
	return seen
}

func (p *parser) expect(text string) {
	if t := p.peek(); !p.accept(text) {
		p.fail(t.at, "expected %s, and found %s", strings.ToUpper(text), t)
	}
}

func (p *parser) operation(at int, op string, args ...*node) *node {
	n := &node{at: at, op: op, args: args}
	for _, arg := range args {
		n.depth = max(n.depth, arg.depth+1)
	}
	if n.depth > maxDepth {
		return p.fail(at, "the expression nests more than %d deep", maxDepth)
	}
	return n
}

// Precedences, from the loosest.
const (
	orLevel = iota + 1
	andLevel
	notLevel
	compareLevel
	concatLevel
	addLevel
	multiplyLevel
	signLevel
)

func (p *parser) level() int {
	t := p.peek()
	if t.kind != wordToken && t.kind != symbolToken {
		return 0
	}
	switch t.text {
	case "or":
		return orLevel
	case "and":
		return andLevel
	case "=", "<>", "!=", "<", "<=", ">", ">=", "is", "not", "in", "between", "like", "ilike":
		return compareLevel
	case "||":
		return concatLevel
	case "+", "-":
		return addLevel
	case "*", "/", "%":
		return multiplyLevel
	}
	return 0
}

// expression reads operators that bind more tightly than floor.
func (p *parser) expression(floor int) *node {
	p.nesting++
	defer func() { p.nesting-- }()
	if p.nesting > maxDepth {
		return p.fail(p.peek().at, "the expression nests more than %d deep", maxDepth)
	}
	left := p.prefix()
	for level := p.level(); level > floor; level = p.level() {
		if level == compareLevel {
			left = p.comparison(left)
			continue
		}
		t := p.take()
		right := p.expression(level)
		if op := strings.ToUpper(t.text); level <= andLevel && left.op == op {
			// A long chain of AND or OR is one operation, so it is not deep.
			left = p.operation(left.at, op, append(left.args, right)...)
		} else {
			left = p.operation(t.at, op, left, right)
		}
	}
	return left
}

func (p *parser) prefix() *node {
	at := p.peek().at
	switch {
	case p.sees("not") && !endsValue(p.tokens[1]):
		p.take()
		return p.operation(at, "NOT", p.expression(notLevel))
	case p.accept("+"):
		return p.operation(at, "unary +", p.expression(signLevel))
	case p.sees("-") && p.tokens[1].kind != numberToken:
		p.take()
		return p.operation(at, "unary -", p.expression(signLevel))
	}
	n := p.primary()
	for {
		switch at := p.peek().at; {
		case p.accept("::"):
			n = p.cast(at, "CAST", n)
		case p.accept("at", "time", "zone"):
			n = p.operation(at, "to_timezone", n, p.primary())
		default:
			return n
		}
	}
}

func (p *parser) comparison(left *node) *node {
	at := p.peek().at
	operand := func() *node { return p.expression(compareLevel) }
	is := p.accept("is")
	negated := p.accept("not")
	var n *node
	switch t := p.peek(); {
	case is && p.accept("null"):
		n = p.operation(at, "IS NULL", left)
	case is && p.accept("distinct", "from"):
		n, negated = p.operation(at, "IS", left, operand()), !negated
	case is && (p.sees("true") || p.sees("false")):
		n = p.operation(at, "IS", left, p.primary())
	case is:
		return p.fail(t.at, "expected NULL, TRUE, FALSE or DISTINCT FROM, and found %s", t)
	case p.accept("in"):
		p.expect("(")
		n = p.operation(at, "IN", append([]*node{left}, p.list()...)...)
		p.expect(")")
	case p.accept("between"):
		low := operand()
		p.expect("and")
		n = p.operation(at, "BETWEEN", left, low, operand())
	case p.accept("like") || p.accept("ilike"):
		n = p.operation(at, strings.ToUpper(t.text), left, operand())
		if p.accept("escape") {
			n = p.operation(at, n.op, append(n.args, operand())...)
		}
	case negated:
		return p.fail(t.at, "expected IN, BETWEEN or LIKE, and found %s", t)
	default:
		n = p.operation(at, strings.Replace(p.take().text, "!=", "<>", 1), left, operand())
	}
	if negated {
		return p.operation(at, "NOT", n)
	}
	return n
}

func (p *parser) list() []*node {
	items := []*node{p.expression(0)}
	for p.accept(",") {
		items = append(items, p.expression(0))
	}
	return items
}
