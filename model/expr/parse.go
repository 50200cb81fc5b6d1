package expr

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on an expression.
const (
	maxBytes = 20_000
	maxDepth = 100
)

// node is a column, a constant, or an operation on other nodes. Operators and special syntax are
// operations too, with names that no function can have.
type node struct {
	at     int
	column *Ref
	value  warehouse.Value
	// op is empty for a column or a constant.
	op   string
	args []*node
	// typ is set by checking, and for a cast by parsing. It is zero for a bare NULL.
	typ warehouse.Type
	// depth is the height of the tree.
	depth int
}

func (n *node) constant() bool { return n.op == "" && n.column == nil }

func constant(at int, v warehouse.Value) *node { return &node{at: at, value: v, typ: v.Type()} }

// parser stops at its first fault: from then on it sees only the end of the text.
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
	case p.accept("not"):
		return p.operation(at, "NOT", p.expression(notLevel))
	case p.accept("+"):
		return p.operation(at, "unary +", p.expression(signLevel))
	case p.sees("-") && p.tokens[1].kind != numberToken:
		p.take()
		return p.operation(at, "unary -", p.expression(signLevel))
	}
	n := p.primary()
	for at := p.peek().at; p.accept("::"); at = p.peek().at {
		n = p.cast(at, n)
	}
	return n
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
		n = p.operation(at, "IS DISTINCT FROM", left, operand())
	case is && (p.sees("true") || p.sees("false")):
		n, negated = p.operation(at, "IS DISTINCT FROM", left, p.primary()), !negated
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

func (p *parser) primary() *node {
	t := p.take()
	switch {
	case t.kind == stringToken:
		return constant(t.at, warehouse.StringValue(t.text))
	case t.kind == numberToken:
		return p.number(t.at, t.text)
	case t.kind == symbolToken && t.text == "-":
		// The sign belongs to the number, or the least integer could not be written.
		return p.number(t.at, "-"+p.take().text)
	case t.kind == symbolToken && t.text == "(":
		n := p.expression(0)
		p.expect(")")
		return n
	case t.kind == quotedToken || t.kind == wordToken && p.sees("."):
		return p.column(t)
	case t.kind == wordToken:
		return p.word(t)
	}
	return p.fail(t.at, "expected a value, and found %s", t)
}

func (p *parser) number(at int, text string) *node {
	_, fraction, point := strings.Cut(text, ".")
	t := warehouse.Type{Kind: warehouse.Decimal, Scale: min(len(fraction), warehouse.MaxDigits)}
	if strings.ContainsAny(text, "eE") {
		t = warehouse.Type{Kind: warehouse.Float}
	} else if v, err := warehouse.Parse(integerType, text); err == nil && !point {
		return constant(at, v)
	}
	return p.literal(at, t, text)
}

func (p *parser) literal(at int, t warehouse.Type, text string) *node {
	v, err := warehouse.Parse(t, text)
	if err != nil {
		return p.fail(at, "%v", err)
	}
	return constant(at, v)
}

func (p *parser) column(first token) *node {
	ref := &Ref{Column: naming.Name(first.text)}
	if p.accept(".") {
		t := p.take()
		if t.kind != wordToken && t.kind != quotedToken {
			return p.fail(t.at, "expected a column's name, and found %s", t)
		}
		ref = &Ref{Alias: ref.Column, Column: naming.Name(t.text)}
	}
	return &node{at: first.at, column: ref}
}

func (p *parser) word(t token) *node {
	switch text := t.text; {
	case text == "null":
		return &node{at: t.at}
	case text == "true" || text == "false":
		return constant(t.at, warehouse.BoolValue(text == "true"))
	case text == "current_date":
		return p.operation(t.at, "today")
	case text == "current_timestamp":
		return p.operation(t.at, "now")
	case text == "date" && p.peek().kind == stringToken:
		return p.literal(t.at, dateType, p.take().text)
	case text == "timestamp" && p.peek().kind == stringToken:
		return p.literal(t.at, timestampType, p.take().text)
	case text == "interval" && (p.peek().kind == stringToken || p.peek().kind == numberToken):
		return p.fail(t.at, "there are no intervals: write date_add('day', 1, x)")
	case text == "case" && !p.endsValue():
		return p.caseExpression(t.at)
	case text == "select" && !p.endsValue():
		return p.fail(t.at, "an expression cannot hold a SELECT: join the table, or use a derived table")
	case p.accept("("):
		n := p.call(t)
		p.expect(")")
		if p.sees("over") || p.sees("filter", "(") {
			return p.fail(p.peek().at, "%s is not part of the expression language: use CASE, or a derived table", p.peek())
		}
		return n
	case slices.Contains([]string{"and", "or", "then", "else"}, text) && !p.endsValue():
		return p.fail(t.at, "expected a value, and found %s", t)
	}
	return p.column(t)
}

// endsValue tells whether what comes next could only follow a value, so that the keyword before it
// must be a column's name.
func (p *parser) endsValue() bool {
	t := p.peek()
	return t.kind == endToken || t.kind == symbolToken && t.text != "(" && t.text != "-" && t.text != "+"
}

func (p *parser) call(name token) *node {
	switch {
	case name.text == "cast":
		value := p.expression(0)
		p.expect("as")
		return p.cast(name.at, value)
	case name.text == "extract":
		unit := p.take()
		p.expect("from")
		return p.operation(name.at, "date_part", constant(unit.at, warehouse.StringValue(unit.text)), p.expression(0))
	case name.text == "count" && p.accept("*"):
		return p.operation(name.at, "count")
	case name.text == "count" && p.accept("distinct"):
		return p.operation(name.at, "count_distinct", p.list()...)
	case p.sees("distinct") && p.tokens[1].kind != symbolToken:
		return p.fail(p.peek().at, "DISTINCT goes only with count")
	case p.sees(")"):
		return p.operation(name.at, name.text)
	}
	return p.operation(name.at, name.text, p.list()...)
}

// caseExpression gives arguments in pairs of condition and result, and last the result otherwise.
func (p *parser) caseExpression(at int) *node {
	var subject *node
	if !p.sees("when") {
		subject = p.expression(0)
	}
	var args []*node
	for p.expect("when"); ; {
		condition := p.expression(0)
		if subject != nil {
			condition = p.operation(condition.at, "=", subject, condition)
		}
		p.expect("then")
		if args = append(args, condition, p.expression(0)); !p.accept("when") {
			break
		}
	}
	otherwise := &node{at: at}
	if p.accept("else") {
		otherwise = p.expression(0)
	}
	p.expect("end")
	return p.operation(at, "CASE", append(args, otherwise)...)
}

func (p *parser) cast(at int, value *node) *node {
	t := p.take()
	name := t.text
	switch name {
	case "bool":
		name = "boolean"
	case "int", "bigint":
		name = "integer"
	case "double":
		p.accept("precision")
		name = "float"
	case "text", "varchar":
		name = "string"
	case "decimal", "numeric":
		if !p.accept("(") {
			return p.fail(t.at, "give the decimal's scale, as in decimal(38,2)")
		}
		digits, scale := p.take().text, "0"
		if p.accept(",") {
			scale = p.take().text
		}
		p.expect(")")
		name = "decimal(" + digits + "," + scale + ")"
	}
	target, err := warehouse.ParseType(name)
	if err != nil {
		return p.fail(t.at, "%v", err)
	}
	n := p.operation(at, "CAST", value)
	n.typ = target
	return n
}
