package querytree

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// Call is what ClickHouse resolved for one call.
type Call struct {
	// Result and Arguments are the names of types.
	Result    string
	Arguments []string
	// Bytes says that the first argument holds bytes, and not text.
	Bytes bool
	// Constant says that every argument is one.
	Constant bool
	// Set has, for each column of the subquery after IN, its type in each branch.
	Set [][]Typed
}

// Numbered wraps a call so that [Calls] finds it by a positive number. The wrapper changes no value, and the
// number is folded away before expressions are compared, so the call still matches its twin in GROUP BY.
func Numbered(call string, number int) string {
	return "tupleElement(tuple(" + call + ", sign(" + strconv.Itoa(number) + ")), 1)"
}

// Calls finds the numbered calls of a resolved query. One that is used several times, as in a WITH, is listed for each.
func Calls(query *Node) map[int][]Call {
	t, calls := newTracer(query), map[int][]Call{}
	query.walk(func(n *Node) {
		inner, number := n.numbered()
		if inner == nil {
			return
		}
		call, arguments := Call{Result: inner.typeName()}, inner.part("ARGUMENTS")
		for _, argument := range arguments {
			call.Arguments = append(call.Arguments, argument.typeName())
		}
		call.Constant = !slices.ContainsFunc(arguments, func(argument *Node) bool { return argument.kind != "CONSTANT" })
		call.Bytes = len(arguments) > 0 && t.expression(arguments[0]) == warehouse.Bytes
		if membership[strings.ToLower(inner.attribute("function_name"))] && len(arguments) == 2 {
			call.Set = arguments[1].stacked()
		}
		calls[number] = append(calls[number], call)
	})
	return calls
}

// numbered undoes [Numbered], and gives nil for any other node.
func (n *Node) numbered() (call *Node, number int) {
	outer := n.part("ARGUMENTS")
	if n.attribute("function_name") != "tupleElement" || len(outer) != 2 {
		return nil, 0
	}
	elements := outer[0].unfolded().part("ARGUMENTS")
	if len(elements) != 2 || elements[1].unfolded().attribute("function_name") != "sign" {
		return nil, 0
	}
	numbers := elements[1].unfolded().part("ARGUMENTS")
	number, _ = strconv.Atoi(strings.TrimPrefix(numbers[0].attribute("constant_value"), "UInt64_"))
	return elements[0].unfolded(), number
}

// unfolded is the expression that a constant was computed from, or n itself.
func (n *Node) unfolded() *Node {
	if made := n.part("EXPRESSION"); n.kind == "CONSTANT" && len(made) == 1 {
		return made[0]
	}
	return n
}

func (n *Node) typeName() string {
	// A constant's text comes before its type, and can hold anything.
	const key = ", constant_value_type: "
	if at := strings.LastIndex(n.attributes, key); n.kind == "CONSTANT" && at >= 0 {
		return (&Node{attributes: n.attributes[at:]}).attribute("constant_value_type")
	}
	if branches := n.part("QUERIES"); len(branches) > 0 {
		return branches[0].typeName()
	}
	if projection := n.part("PROJECTION"); len(projection) == 1 { // A correlated subquery.
		return projection[0].typeName()
	}
	return n.attribute("result_type")
}

// Equal tells whether two trees are the same.
func (n *Node) Equal(other *Node) bool {
	return n.kind == other.kind && n.attributes == other.attributes && slices.EqualFunc(n.children, other.children, (*Node).Equal)
}

// Applied lists the functions that a query calls by name alone, as in * APPLY sum.
func Applied(query *Node) (names []string) {
	query.walk(func(n *Node) {
		if !strings.HasPrefix(n.kind, "APPLY") {
			return
		}
		for _, applied := range n.part("EXPRESSION") {
			if applied.kind == "FUNCTION" {
				names = append(names, applied.attribute("function_name"))
			}
		}
	})
	return names
}

// RepeatedInUnion returns a name that two columns of a UNION share in a resolved query, or nothing. ClickHouse would
// give both the same values.
func RepeatedInUnion(query *Node) (repeated string) {
	query.walk(func(n *Node) {
		branches := n.part("QUERIES")
		if len(branches) == 0 {
			return
		}
		seen := map[string]bool{}
		for _, column := range branches[0].part("PROJECTION COLUMNS") {
			if seen[column.kind] { // The line has its name and its type.
				repeated, _, _ = strings.Cut(column.kind, " ")
			}
			seen[column.kind] = true
		}
	})
	return repeated
}
