package expr

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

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
	v, err := warehouse.Parse(t, text)
	if err != nil {
		return p.fail(at, "%v", err)
	}
	return constant(at, v)
}

func (p *parser) time(t warehouse.Type) *node {
	text := p.take()
	n := p.operation(text.at, "CAST", constant(text.at, warehouse.StringValue(text.text)))
	n.typ = t
	return n
}

func (p *parser) column(first token) *node {
	ref := &Ref{Column: first.written}
	if p.accept(".") {
		t := p.take()
		if t.kind != wordToken && t.kind != quotedToken {
			return p.fail(t.at, "expected a column's name, and found %s", t)
		}
		ref = &Ref{Alias: ref.Column, Column: t.written}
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
		return p.time(dateType)
	case text == "timestamp" && p.peek().kind == stringToken:
		return p.time(timestampType)
	case text == "interval" && (p.peek().kind == stringToken || p.peek().kind == numberToken):
		return p.fail(t.at, "there are no intervals: write date_add('day', 1, x)")
	case text == "case" && !endsValue(p.peek()):
		return p.caseExpression(t.at)
	case text == "select" && !endsValue(p.peek()):
		return p.fail(t.at, "an expression cannot hold a SELECT: join the table, or use a derived table")
	case p.accept("("):
		n := p.call(t)
		p.expect(")")
		if p.sees("over") || p.sees("filter", "(") {
			return p.fail(p.peek().at, "%s is not part of the expression language: use CASE, or a derived table", p.peek())
		}
		return n
	case slices.Contains([]string{"and", "or", "then", "else"}, text) && !endsValue(p.peek()):
		return p.fail(t.at, "expected a value, and found %s", t)
	}
	return p.column(t)
}

// endsValue tells whether t could only follow a value, so that the keyword before it
// must be a column's name.
func endsValue(t token) bool {
	if t.kind == wordToken {
		return slices.Contains([]string{"and", "or", "is", "in", "like", "ilike", "between", "then", "else", "as"}, t.text)
	}
	return t.kind == endToken || t.kind == symbolToken && t.text != "(" && t.text != "-" && t.text != "+"
}

func (p *parser) call(name token) *node {
	switch {
	case name.text == "cast" || name.text == "try_cast":
		value := p.expression(0)
		p.expect("as")
		return p.cast(name.at, strings.ToUpper(name.text), value)
	case name.text == "position":
		part := p.expression(compareLevel)
		p.expect("in")
		return p.operation(name.at, "strpos", p.expression(0), part)
	case name.text == "extract":
		unit := p.take()
		p.expect("from")
		return p.operation(name.at, "date_part", constant(unit.at, warehouse.StringValue(unit.text)), p.expression(0))
	case name.text == "count" && p.accept("*"):
		return p.operation(name.at, "count")
	case name.text == "count" && p.sees("distinct") && !endsValue(p.tokens[1]):
		p.take()
		return p.operation(name.at, "count_distinct", p.list()...)
	case p.sees("distinct") && !endsValue(p.tokens[1]):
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
	p.expect("when")
	for {
		condition := p.expression(0)
		if subject != nil {
			condition = p.operation(condition.at, "=", subject, condition)
		}
		p.expect("then")
		args = append(args, condition, p.expression(0))
		if !p.accept("when") {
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

func (p *parser) cast(at int, op string, value *node) *node {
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
	n := p.operation(at, op, value)
	n.typ = target
	return n
}
