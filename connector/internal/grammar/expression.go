package grammar

import "strings"

// expression ignores precedence, which does not change what a query reads.
func (p *parser) expression() {
	p.operand()
	for p.operator() {
		p.operand()
	}
}

func (p *parser) operator() bool {
	return p.accept("=", "<>", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "||",
		"AND", "OR", "IN", "NOT IN", "LIKE", "NOT LIKE", "BETWEEN", "NOT BETWEEN",
		"IS NOT DISTINCT FROM", "IS DISTINCT FROM", "IS NOT", "IS", "ESCAPE") ||
		p.Transact && p.accept("AT TIME ZONE") ||
		!p.Transact && p.accept("<=>", "->", "->>", "&&", "XOR", "DIV", "MOD", "REGEXP", "NOT REGEXP", "RLIKE", "NOT RLIKE", "SOUNDS LIKE")
}

func (p *parser) operand() {
	for p.accept("-", "+", "~", "!", "NOT") || !p.Transact && p.accept("BINARY") {
		continue
	}
	p.primary()
	if p.accept("COLLATE") {
		p.typeWord()
	}
}

func (p *parser) primary() {
	switch t := p.peek(0); {
	case t.kind == number || t.kind == text:
		p.take()
	case p.peek(1).kind == text && (p.at("N", "X", "B", "DATE", "TIME", "TIMESTAMP", "_UTF8MB4", "_BINARY")):
		p.take()
		p.take()
	case p.at("EXISTS (", "ANY (", "SOME (", "ALL ("):
		p.take()
		p.bracketed(p.query)
	case p.at("("):
		p.bracketed(p.group)
	case p.accept("CASE"):
		p.nested(p.cases)
	case !p.Transact && p.accept("INTERVAL"):
		p.nested(p.expression)
		p.unit()
	case t.kind == word && p.peek(1).key == "(":
		p.call()
	case p.accept("NULL", "TRUE", "FALSE", "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "UTC_DATE", "UTC_TIMESTAMP"):
	default:
		p.column()
	}
}

// group reads what stands in brackets: a subquery, or a list of values.
func (p *parser) group() {
	switch {
	case p.at("SELECT"):
		p.query()
	case !p.at(")"):
		p.list(p.expression)
		p.queryEnd(false)
	}
}

func (p *parser) column() {
	parts := []string{p.name()}
	for p.accept(".") && !p.accept("*") {
		parts = append(parts, p.name())
	}
	switch last := strings.ToUpper(parts[len(parts)-1]); {
	case p.at("("):
		p.fail("the function %s is not allowed", strings.Join(parts, "."))
	case p.at("VALUE FOR"), len(parts) > 1 && (last == "NEXTVAL" || last == "CURRVAL"):
		p.fail("a sequence is not allowed")
	}
}

func (p *parser) cases() {
	if !p.at("WHEN") {
		p.expression()
	}
	for p.accept("WHEN") {
		p.expression()
		p.expect("THEN")
		p.expression()
	}
	if p.accept("ELSE") {
		p.expression()
	}
	p.expect("END")
}

func (p *parser) call() {
	name := p.take()
	if !p.Functions[name.key] {
		p.fail("the function %s is not allowed", name.text)
	}
	p.found.Functions = appendNew(p.found.Functions, name.key)
	p.bracketed(func() { p.arguments(name.key) })
	if p.accept("WITHIN GROUP") {
		p.bracketed(p.order)
	}
	switch {
	case !p.accept("OVER"):
	case p.at("("):
		p.bracketed(p.window)
	default:
		p.name()
	}
}

func (p *parser) arguments(function string) {
	converts := function == "CONVERT" || function == "TRY_CONVERT"
	switch {
	case p.at(")"), p.accept("*"):
		return
	case converts && p.Transact:
		p.typeName()
		p.expect(",")
	case converts:
		p.expression()
		p.expect(",", "USING")
		p.typeName()
		return
	case function == "EXTRACT":
		p.unit()
		p.expect("FROM")
	case function == "POSITION":
		p.operand()
		p.expect("IN")
	case function == "TRIM":
		p.accept("BOTH FROM", "LEADING FROM", "TRAILING FROM", "BOTH", "LEADING", "TRAILING")
	}
	p.accept("DISTINCT", "ALL")
	p.expression()
	for p.accept(",", "FROM", "FOR") {
		p.expression()
	}
	if p.accept("AS", "USING") {
		p.typeName()
	}
	p.order()
	if p.accept("SEPARATOR") {
		p.primary()
	}
}

// typeName reads a type, such as DECIMAL(10, 2), UNSIGNED INTEGER or nvarchar(max).
func (p *parser) typeName() {
	p.typeWord()
	p.accept("INTEGER", "INT", "PRECISION")
	if p.accept("(") {
		if !p.accept("MAX") {
			p.list(p.count)
		}
		p.expect(")")
	}
	if p.accept("CHARACTER SET", "CHARSET") {
		p.typeWord()
	}
}

// typeWord reads the name of a type, character set or collation.
func (p *parser) typeWord() {
	if !p.accept("BINARY", "CHAR", "DECIMAL", "DOUBLE", "FLOAT", "INT", "INTEGER", "UNSIGNED") {
		p.name()
	}
}

func (p *parser) unit() {
	p.expect("MICROSECOND", "SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR",
		"MINUTE_SECOND", "HOUR_SECOND", "HOUR_MINUTE", "DAY_SECOND", "DAY_MINUTE", "DAY_HOUR", "YEAR_MONTH")
}

func (p *parser) window() {
	if p.atName() && !p.at("PARTITION", "ROWS", "RANGE") {
		p.name()
	}
	if p.accept("PARTITION BY") {
		p.list(p.expression)
	}
	p.order()
	if !p.accept("ROWS", "RANGE") {
		return
	}
	if p.accept("BETWEEN") {
		p.frameEdge()
		p.expect("AND")
	}
	p.frameEdge()
}

func (p *parser) frameEdge() {
	if !p.accept("CURRENT ROW") {
		p.primary()
		p.expect("PRECEDING", "FOLLOWING")
	}
}
