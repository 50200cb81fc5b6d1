package expr

import (
	"github.com/vintage-data/vintage/warehouse"
)

// ColumnOf is the expression that only reads a column.
func ColumnOf(ref Ref, t warehouse.Type) *Expr {
	return &Expr{&node{at: 1, column: &ref, typ: t, size: 1}, ref.String()}
}

// Replace returns e with other expressions in place of some of its parts, which must have the same types. It
// asks about a part before the parts of that, and nil keeps it.
func (e *Expr) Replace(with func(part *Expr) *Expr) *Expr {
	var replace func(*node) *node
	replace = func(n *node) *node {
		if other := with(&Expr{n, e.text}); other != nil {
			return other.root
		}
		changed := *n
		changed.args, changed.size = make([]*node, len(n.args)), 0
		for i, arg := range n.args {
			changed.args[i] = replace(arg)
		}
		changed.count()
		return &changed
	}
	return &Expr{replace(e.root), e.text}
}

// CheckSize refuses an expression that [Expr.Replace] has made too large.
func (e *Expr) CheckSize() error {
	if e.root.count() > maxNodes {
		return tooLarge(1)
	}
	_, err := finish(e.root, e.text)
	return err
}

// Fill compiles a template of Vintage's own, in which a and b stand for the arguments. It panics if
// their types do not suit it.
func Fill(template string, args ...*Expr) *Expr {
	var scope warehouse.Schema
	for i, arg := range args {
		scope = append(scope, warehouse.Column{Name: string(rune('a' + i)), Type: arg.Type()})
	}
	e, err := Compile(template, []Source{{Columns: scope}})
	if err != nil {
		panic(err)
	}
	e.text = args[0].text
	return e.Replace(func(part *Expr) *Expr {
		if ref, ok := part.Column(); ok {
			return args[scope.Index(ref.Column)]
		}
		return nil
	})
}

// Call returns the aggregate that e is, if it is nothing more.
func (e *Expr) Call() (Call, bool) {
	if n := e.root; !n.aggregate && n.op != "narrow" {
		return Call{}, false
	}
	return e.Aggregates()[0], true
}

// ReplaceCalls is [Expr.Replace] for e's aggregates.
func (e *Expr) ReplaceCalls(with func(Call) *Expr) *Expr {
	return e.Replace(func(part *Expr) *Expr {
		if call, ok := part.Call(); ok {
			return with(call)
		}
		return nil
	})
}

// Expr is the call as an expression of its own.
func (c Call) Expr() *Expr {
	n := &node{at: 1, op: c.Name, once: c.Once}
	text := c.Name + "(*)"
	if c.Argument != nil {
		n.args, text = []*node{c.Argument.root}, c.Argument.text
	}
	root, err := apply(n)
	if err != nil {
		panic(err) // Its argument has the type that it was checked with.
	}
	root.count()
	return &Expr{root, text}
}

// Where is the call over only the rows that meet a condition.
func (c Call) Where(condition *Expr) Call {
	if c.Argument == nil {
		c.Argument = Fill("CASE WHEN a THEN 1 END", condition)
	} else {
		c.Argument = Fill("CASE WHEN b THEN a END", c.Argument, condition)
	}
	c.Argument.root.filter = true
	return c
}

// Subjects lists the columns that e's value is about: its operands, or if it has none, the columns of
// its conditions. The condition of [Call.Where] only picks rows, and does not count.
func (e *Expr) Subjects() []Ref {
	if operands := e.Operands(); len(operands) > 0 {
		return operands
	}
	n := e.root
	for n.filter || n.op == "moderate" || n.op == "CAST" {
		n = n.args[min(1, len(n.args)-1)]
	}
	return n.columns(true)
}

// Divisors lists the columns that e's value is divided by.
func (e *Expr) Divisors() (refs []Ref) {
	if e.root.op == "/" {
		refs = (&Expr{root: e.root.args[1]}).Operands()
	}
	for i, arg := range e.root.args {
		if e.root.isResult(i) {
			refs = append(refs, (&Expr{root: arg}).Divisors()...)
		}
	}
	return refs
}

// Canonical is text that is equal for two expressions over one source only if they mean the same,
// whatever the source's alias.
func (e *Expr) Canonical() string {
	return e.Replace(func(part *Expr) *Expr {
		if ref, ok := part.Column(); ok {
			return ColumnOf(Ref{Column: ref.Column}, part.Type())
		}
		return nil
	}).SQL(Target{Dialect: warehouse.DuckDB})
}

// CutAlias splits "expression AS name". The name is empty if the text ends in none.
func CutAlias(text string) (expression, name string) {
	tokens, err := lex(text)
	if err != nil || len(tokens) < 4 {
		return text, ""
	}
	as, last := tokens[len(tokens)-3], tokens[len(tokens)-2]
	if as.kind != wordToken || as.text != "as" || last.kind != wordToken && last.kind != quotedToken {
		return text, ""
	}
	return string([]rune(text)[:as.at-1]), last.written
}
