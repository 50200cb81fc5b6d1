package expr

import (
	"slices"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Ref is a column of a source.
type Ref struct {
	Alias, Column string
}

func (r Ref) String() string {
	if r.Alias == "" {
		return r.Column
	}
	return r.Alias + "." + r.Column
}

// Source is a table that an expression can read, under an alias.
type Source struct {
	Alias   string
	Columns warehouse.Schema
}

func (s Source) named() naming.Named { return naming.Named{Name: s.Alias} }

// Expr is an expression that has been parsed and typed. It never changes.
type Expr struct {
	root *node
	// text is what was written, for the errors that an engine raises.
	text string
}

// Compile parses and types an expression. A column needs its alias only if several sources have it.
func Compile(text string, sources []Source) (*Expr, error) {
	parsed, err := parse(text)
	if err != nil {
		return nil, err
	}
	root, err := (&checker{sources: sources}).check(parsed)
	if err != nil {
		return nil, err
	}
	return finish(root, text)
}

// finish refuses an expression whose SQL would be too large for any one engine.
func finish(root *node, text string) (*Expr, error) {
	root.count() // Sizes are recorded now, so that nothing writes to the tree once it is shared.
	for _, dialect := range []warehouse.Dialect{warehouse.DuckDB, warehouse.ClickHouse} {
		w := &writer{Target: Target{Dialect: dialect}, text: text, bounded: true}
		w.checked(root)
		if w.oversized != nil {
			return nil, tooLarge(w.oversized.at)
		}
	}
	return &Expr{root, text}, nil
}

// Aggregate applies sum, count, avg, min, max, count_distinct, median or stddev to e.
func (e *Expr) Aggregate(name string) (*Expr, error) {
	if f, ok := functions[name]; !ok || !f.aggregate {
		return nil, errorAt(1, "%q is not an aggregate: use sum, count, avg, min, max, count_distinct, median or stddev", name)
	}
	root, err := apply(&node{at: 1, op: name, args: []*node{e.root}})
	if err != nil {
		return nil, err
	}
	return finish(root, name+"("+e.text+")")
}

// Type is the type of e's values. It is zero for a bare NULL.
func (e *Expr) Type() warehouse.Type { return e.root.typ }

func (n *node) columns(throughAggregates bool) []Ref {
	var refs []Ref
	n.walk(func(n *node) bool {
		if n.column != nil && !slices.Contains(refs, *n.column) {
			refs = append(refs, *n.column)
		}
		return throughAggregates || !n.aggregate
	})
	return refs
}

// Columns lists the columns that e reads, each with its alias.
func (e *Expr) Columns() []Ref { return e.root.columns(true) }

// Ungrouped lists the columns that e reads outside any aggregate.
func (e *Expr) Ungrouped() []Ref { return e.root.columns(false) }

// Operands lists the columns whose values can flow into e's: all but those that only the conditions
// of a CASE read.
func (e *Expr) Operands() []Ref {
	var refs []Ref
	var visit func(*node)
	visit = func(n *node) {
		if n.column != nil && !slices.Contains(refs, *n.column) {
			refs = append(refs, *n.column)
		}
		for i, arg := range n.args {
			if n.isResult(i) {
				visit(arg)
			}
		}
	}
	visit(e.root)
	return refs
}

// Column returns the column that e is, if it is nothing more.
func (e *Expr) Column() (Ref, bool) {
	if e.root.column == nil {
		return Ref{}, false
	}
	return *e.root.column, true
}

// Call is one use of an aggregate.
type Call struct {
	Name string
	// Argument is nil for count(*).
	Argument *Expr
	// Once says that it counts a row once, however often joins have repeated it. Package model sees to that.
	Once bool
}

// Aggregates lists the aggregates in e.
func (e *Expr) Aggregates() []Call {
	var calls []Call
	e.root.walk(func(n *node) bool {
		if n.aggregate {
			call := Call{Name: n.op, Once: n.once}
			if len(n.args) > 0 {
				call.Argument = &Expr{n.args[0], e.text}
			}
			calls = append(calls, call)
		}
		return true
	})
	return calls
}

// Volatile tells whether e reads the clock.
func (e *Expr) Volatile() bool {
	volatile := false
	e.root.walk(func(n *node) bool {
		volatile = volatile || n.op == "now" || n.op == "today"
		return true
	})
	return volatile
}

// Conjuncts splits e at its outermost ANDs.
func (e *Expr) Conjuncts() []*Expr {
	if e.root.op != "AND" {
		return []*Expr{e}
	}
	var parts []*Expr
	for _, arg := range e.root.args {
		parts = append(parts, (&Expr{arg, e.text}).Conjuncts()...)
	}
	return parts
}

// Comparison returns the sides of e, and its operator, if e is one of = <> < <= > >=.
func (e *Expr) Comparison() (left *Expr, op string, right *Expr, ok bool) {
	if !slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, e.root.op) {
		return nil, "", nil, false
	}
	return &Expr{e.root.args[0], e.text}, e.root.op, &Expr{e.root.args[1], e.text}, true
}

// Constant returns the value that e is, if it is nothing more.
func (e *Expr) Constant() (warehouse.Value, bool) { return e.root.value, e.root.constant() }

// CheckSyntax parses an expression without typing it.
func CheckSyntax(text string) error {
	_, err := parse(text)
	return err
}
