package translate

import (
	"slices"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

// No table holds an array. They serve the system catalog, and parameters that are lists.

func arrayOf(element *types.Type) *types.Type {
	if element.Array == nil {
		panic(unsupported("an array of %s", element.Title))
	}
	return element.Array
}

func (t *translator) array(items []expr) expr {
	if len(items) == 0 {
		return expr{typ: types.Text.Array, items: []expr{}}
	}
	items = t.unify(items...)
	return expr{typ: arrayOf(items[0].typ), scale: items[0].scale, items: items}
}

func (t *translator) castItems(items []expr, to *types.Type) expr {
	e := expr{items: []expr{}}
	for _, item := range items {
		e.items = append(e.items, t.cast(item, to.Element))
	}
	if len(items) > 0 {
		e = t.array(e.items)
	}
	e.typ = to
	return e
}

func (t *translator) parseArray(literal string, to *types.Type) expr {
	var items []expr
	for _, item := range must(types.ParseArray(literal)) {
		if item == nil {
			items = append(items, null(types.Unknown))
		} else {
			items = append(items, unknown(*item))
		}
	}
	return t.castItems(items, to)
}

func requireArray(e expr) expr {
	if e.typ.Element == nil {
		panic(fail(sqlstate.TypeMismatch, "an array is needed here, and not a value of type %s", e.typ.Title))
	}
	return e
}

// itemOf types sql as an item of the array.
func itemOf(array expr, sql string) expr {
	return expr{text: sql, typ: requireArray(array).typ.Element, scale: array.scale}
}

// lowerBound is the subscript of an array's first item.
func lowerBound(array expr) int64 {
	if requireArray(array).typ == types.Int2Vector {
		return 0
	}
	return 1
}

func (t *translator) indirection(n *tree.Indirection, in *scope) expr {
	e := t.expr(n.Arg, in)
	for _, step := range n.Indirection {
		switch field := step.Text(); {
		case step.Index != nil:
			at := t.arithmetic("+", t.coerce(t.expr(step.Index.Uidx, in), types.Int4), integer(1-lowerBound(e)))
			e = itemOf(e, t.call(duckOnly("CASE WHEN $2 > 0 THEN list_extract($1, $2) END"), nil, e, at).text)
		case e.typ == types.Record && (field == "x" || field == "n"):
			e = t.call(duckOnly("struct_extract($1, $2)"), types.Int4, e, text(field))
		default:
			panic(unsupported("a field of a value of type %s", e.typ.Title))
		}
	}
	return e
}

// anyOrAll compares a value with each item of an array.
func (t *translator) anyOrAll(operator string, all bool, left, array expr) expr {
	if array.typ == types.Unknown {
		element := t.settle(left).typ
		array = t.cast(array, arrayOf(element))
	}
	requireArray(array)
	switch {
	case array.isNull():
		return t.binary(operator, left, null(array.typ.Element))
	case array.items != nil && len(array.items) == 0:
		return t.ignoring(left, boolean(all))
	case array.items != nil && operator == "=" && !all:
		return t.in(left, array.items)
	case array.items != nil && operator == "<>" && all:
		return t.logic("NOT", t.in(left, array.items))
	case array.items != nil:
		tests := make([]expr, len(array.items))
		for i, item := range array.items {
			tests[i] = t.binary(operator, left, item)
		}
		return t.logic(map[bool]string{true: "AND", false: "OR"}[all], tests...)
	}
	item := t.alias("item")
	tests := t.call(duckOnly("list_transform($1, lambda "+item+": $2)"), nil, array, t.binary(operator, left, itemOf(array, item)))
	const decide = "CASE WHEN list_contains($1, $2) THEN $2 WHEN list_count($1) = len($1) THEN NOT $2 END"
	return t.call(both(decide), types.Bool, tests, boolean(!all))
}

// arrayFunction reports false if there is none of that name.
func (t *translator) arrayFunction(name string, args []expr) (_ expr, ok bool) {
	if len(args) == 0 || args[0].typ.Element == nil {
		return expr{}, false
	}
	array, count := args[0], len(args)
	first := integer(lowerBound(array))
	if count == 2 && slices.Contains([]string{"array_length", "array_upper", "array_lower", "generate_subscripts"}, name) {
		if t.constantInt(args[1], 1) != 1 {
			panic(unsupported("an array of several dimensions"))
		}
		return t.call(duckOnly(map[string]string{
			"array_length": "nullif(len($1), 0)", "array_upper": "nullif(len($1), 0) + $2 - 1",
			"array_lower": "CASE WHEN len($1) > 0 THEN $2 END", "generate_subscripts": "generate_subscripts($1, 1) + $2 - 1",
		}[name]), types.Int4, array, first), true
	}
	switch {
	case name == "unnest" && count == 1:
		e := itemOf(array, "unnest("+t.sql(array)+")")
		e.set = t.sql(array)
		return e, true
	case name == "_pg_expandarray" && count == 1 && isInteger(array.typ.Element):
		return t.call(duckOnly("struct_pack(x := unnest($1), n := generate_subscripts($1, 1))"), types.Record, array), true
	case name == "cardinality" && count == 1:
		return t.call(duckOnly("len($1)"), types.Int4, array), true
	case name == "array_to_string" && count == 2 && array.typ.Element != types.Bool:
		const join = "list_reduce(list_filter(CAST($1 AS VARCHAR[]), lambda x: x IS NOT NULL), lambda a, b: a || $2 || b)"
		p := duckOnly("CASE WHEN list_count($1) = 0 THEN '' ELSE " + join + " END")
		return t.call(p, types.Text, array, t.coerce(args[1], types.Text)), true
	case name == "array_position" && count == 2:
		return t.call(duckOnly("list_position($1, $2) + $3 - 1"), types.Int4, array, t.coerce(args[1], array.typ.Element), first), true
	}
	return expr{}, false
}
