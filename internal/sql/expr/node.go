package expr

import (
	"slices"

	"github.com/vintage-data/vintage/warehouse"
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
	// depth is the height of the tree as it was parsed.
	depth int

	// The rest is set by checking.

	// typ is zero for a bare NULL. The parser sets it for a cast.
	typ       warehouse.Type
	sql       template
	guards    []guard
	aggregate bool
	size      int
	// once is set on an aggregate of a measure; see [Call.Once].
	once bool
	// filter is set on the CASE that [Call.Where] makes.
	filter bool
}

func (n *node) constant() bool { return n.op == "" && n.column == nil }

// given tells whether n is a constant other than NULL.
func (n *node) given() bool { return n.constant() && !n.value.IsNull() }

func constant(at int, v warehouse.Value) *node { return &node{at: at, value: v, typ: v.Type()} }

func textConstant(at int, text string) *node { return constant(at, warehouse.StringValue(text)) }

// wrap returns an operation of type t on n alone.
func wrap(n *node, op string, t warehouse.Type, sql template, guards ...guard) *node {
	return &node{at: n.at, op: op, args: []*node{n}, typ: t, sql: sql, guards: guards}
}

// walk visits n, and its arguments if visit returns true.
func (n *node) walk(visit func(*node) bool) {
	if visit(n) {
		for _, arg := range n.args {
			arg.walk(visit)
		}
	}
}

// canFail tells whether some row could make n an error, on any engine.
func (n *node) canFail() bool {
	return len(n.guards) > 0 || slices.ContainsFunc(n.args, (*node).canFail)
}
