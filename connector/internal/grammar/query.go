package grammar

import (
	"slices"
	"strings"
)

func (p *parser) statement() {
	if !p.at("SELECT", "WITH", "(") {
		p.fail("only a SELECT is allowed")
	}
	// Servers disagree on what an inner WITH can see, so there is only this one.
	if p.accept("WITH") {
		recursive := p.Transact || p.accept("RECURSIVE")
		p.list(func() { p.definition(recursive) })
	}
	p.bodyStart = p.peek(0).start
	p.query()
	if len(p.tokens) > 0 {
		p.unexpected()
	}
}

func (p *parser) definition(recursive bool) {
	name := p.name()
	if p.at("(") {
		p.names()
	}
	p.expect("AS")
	if recursive {
		p.defined = append(p.defined, name)
	}
	p.bracketed(p.query)
	p.defined = appendNew(p.defined, name)
}

func (p *parser) query() { p.queryEnd(p.term()) }

// queryEnd reads all that can follow a query's first term.
func (p *parser) queryEnd(limited bool) {
	for p.accept("UNION", "EXCEPT", "INTERSECT") {
		p.accept("ALL", "DISTINCT")
		p.term()
		limited = false
	}
	ordered := p.at("ORDER BY")
	p.order()
	// The outermost query ends last, so its answer stays.
	p.found.OnlyOrdered = ordered && !limited && !p.at("LIMIT", "OFFSET", "FETCH")
	p.limit()
}

// term reads one SELECT, or a query in brackets, and tells whether it has a TOP.
func (p *parser) term() (top bool) {
	if p.at("(") {
		p.bracketed(p.query)
		return false
	}
	p.expect("SELECT")
	p.accept("ALL", "DISTINCT")
	top = p.Transact && p.accept("TOP")
	if top {
		p.primary()
		p.accept("PERCENT")
		p.accept("WITH TIES")
	}
	p.list(p.projection)
	if p.accept("FROM") {
		p.list(p.joins)
	}
	if p.accept("WHERE") {
		p.expression()
	}
	if p.accept("GROUP BY") {
		if p.Transact {
			p.accept("GROUPING SETS")
		}
		p.list(p.sortKey)
		p.accept("WITH ROLLUP")
	}
	if p.accept("HAVING") {
		p.expression()
	}
	if p.accept("WINDOW") {
		p.list(func() {
			p.name()
			p.expect("AS")
			p.bracketed(p.window)
		})
	}
	return top
}

func (p *parser) projection() {
	if !p.accept("*") {
		p.expression()
		p.alias()
	}
}

func (p *parser) alias() {
	switch explicit := p.accept("AS"); {
	case p.peek(0).kind == text:
		p.take()
	case explicit || p.atName():
		p.name()
	}
}

func (p *parser) order() {
	if p.accept("ORDER BY") {
		p.list(p.sortKey)
	}
}

func (p *parser) sortKey() {
	p.expression()
	p.accept("ASC", "DESC")
}

func (p *parser) limit() {
	if !p.Transact && p.accept("LIMIT") {
		p.count()
		if p.accept(",", "OFFSET") {
			p.count()
		}
		return
	}
	if p.accept("OFFSET") {
		p.count()
		p.expect("ROWS", "ROW")
	}
	if p.accept("FETCH FIRST", "FETCH NEXT") {
		p.count()
		p.expect("ROWS ONLY", "ROW ONLY")
	}
}

func (p *parser) count() {
	if p.peek(0).kind != number {
		p.unexpected()
	}
	p.take()
}

func (p *parser) joins() {
	p.source()
	for {
		switch {
		case p.accept("ON"):
			p.expression()
		case p.accept("USING"):
			p.names()
		case p.Transact && p.accept("CROSS APPLY", "OUTER APPLY"), !p.Transact && p.accept("STRAIGHT_JOIN"):
			p.source()
		case p.at("JOIN", "NATURAL", "INNER", "CROSS", "LEFT", "RIGHT", "FULL"):
			p.accept("NATURAL")
			p.accept("INNER", "CROSS", "LEFT OUTER", "LEFT", "RIGHT OUTER", "RIGHT", "FULL OUTER", "FULL")
			p.expect("JOIN")
			p.source()
		default:
			return
		}
	}
}

func (p *parser) source() {
	switch {
	case !p.Transact && p.accept("DUAL"):
		return
	case p.at("( SELECT"):
		p.bracketed(p.query)
	case p.accept("( VALUES"):
		p.nested(func() { p.list(p.primary) })
		p.expect(")")
	case p.at("("):
		p.bracketed(func() {
			p.list(p.joins)
			p.queryEnd(false)
		})
	default:
		p.table()
		p.alias()
		return
	}
	if p.accept("AS") || p.atName() {
		p.name()
		if p.at("(") {
			p.names()
		}
	}
}

func (p *parser) table() {
	if t := p.peek(0); t.kind == word && p.peek(1).key == "(" {
		p.fail("the table function %s is not allowed", t.text)
	}
	table := Table{Name: p.name()}
	if !p.at(". .") && p.accept(".") {
		table.Schema, table.Name = table.Name, p.name()
	}
	switch {
	case p.at("."):
		p.fail("a table of another database or a linked server is not allowed: write SCHEMA.TABLE")
	case p.at("("):
		p.fail("the table function %s is not allowed", table.Name)
	case table.Schema == "" && slices.Contains(p.defined, table.Name):
	case table.Schema == "" && slices.ContainsFunc(p.defined, func(name string) bool { return strings.EqualFold(name, table.Name) }):
		p.fail("%s differs only in case from a name that WITH defines: spell them alike", table.Name)
	default:
		p.found.Tables = appendNew(p.found.Tables, table)
	}
}
