package duckdb

import (
	"maps"
	"slices"
)

// A join can repeat a list, which DuckDB then copies for each row even to measure it. So [guard] holds a list to a length
// where it is made, unless nothing can repeat it.

var (
	// These can make a list that is longer than any that they were given.
	lengthening = set(`|| concat array_concat list_concat list_append list_prepend list_value list_zip map ARRAY_CONSTRUCTOR repeat
		list_apply list_transform list_reduce from_json json_transform json_keys json_extract json_extract_string`)
	// These make a list of a text's parts.
	splitting = set(`split str_split string_split string_to_array regexp_split_to_array str_split_regex string_split_regex
		regexp_extract_all`)
	// These aggregates make a list when they have at least so many arguments.
	gathering = map[string]int{
		"list": 1, "array_agg": 1, "histogram": 1, "approx_top_k": 2, "min": 2, "max": 2,
		"arg_max": 3, "arg_min": 3, "argmax": 3, "argmin": 3, "max_by": 3, "min_by": 3,
	}
	// These give a list's items, or one value for all of them.
	consuming = set(`ARRAY_EXTRACT array_extract list_extract list_element list_first list_last len length array_length list_count
		list_unique list_sum list_avg list_min list_max list_contains list_has array_contains array_has list_position array_position
		array_to_string unnest`)
	// These give some of a list's items, as a list.
	selecting = set(`ARRAY_SLICE array_slice list_slice array_sort list_sort list_reverse list_reverse_sort array_distinct list_distinct`)
	// These give each of a list's items a row, which repeats the other values.
	unnesting = set(`unnest generate_subscripts regexp_split_to_table`)
)

// repeats recognizes what can give one value to many rows.
func repeats(n node) bool {
	kind, class := kindOf(n), field(n, "class")
	return unnesting[kind] || kind == "JOIN" || kind == "PIVOT" || class == "SUBQUERY" || class == "WINDOW"
}

// repeatsLists also counts a lambda, whose items each get the values that it names, and recursion.
func repeatsLists(n node) bool { return repeats(n) || isLambda(n) || kindOf(n) == "RECURSIVE_CTE_NODE" }

func gathers(n node) bool {
	least := gathering[kindOf(n)]
	return least > 0 && len(operandsIn(n)) >= least
}

// clausesOf has the parts of a node, without the tables that it reads if it is a SELECT.
func clausesOf(n node) []any {
	n = maps.Clone(n)
	delete(n, "from_table")
	delete(n, "cte_map")
	return parts(n)
}

// place is what can happen to the lists that an expression makes.
type place struct {
	// unnested says that they may be repeated before the rest of the expression is computed, and repeated that they may be after it.
	unnested, repeated bool
}

// placeIn returns the place of the expressions under n.
func (g *guard) placeIn(n node) place {
	at, isSelect := g.place, n["select_list"] != nil
	if isSelect {
		at.repeated = len(findAll(n["from_table"], repeatsLists)) < g.repeaters
	}
	if isSelect || unnesting[kindOf(n)] {
		at.unnested = len(findAll(clausesOf(n), func(part node) bool { return unnesting[kindOf(part)] })) > 0
	}
	return at
}

// takesWhole lifts the limit from an aggregate's list, or a text's parts, that a call uses at once.
// It tells whether the call's result needs the limit instead.
func takesWhole(call node, at place) (needsLimit bool) {
	kind, operands := kindOf(call), operandsIn(call)
	if !consuming[kind] && !selecting[kind] || len(operands) == 0 || kindOf(operands[0]) != "vintage_list" {
		return false
	}
	made := operandsIn(operands[0])[0]
	if !gathers(made) && !splitting[kindOf(made)] && !selecting[kindOf(made)] {
		return false // The lists inside it may have had no limit of their own.
	}
	// A constant list would be copied for each row if the other operands varied.
	varies := slices.ContainsFunc(operands[1:], func(n node) bool { return !isFoldable(n) })
	if at.unnested || field(made, "class") == "WINDOW" || varies && selecting[kind] {
		return false
	}
	operands[0] = made
	withOperands(call, operands)
	return selecting[kind]
}
