package duckdb

import (
	"slices"
	"strconv"
	"strings"
)

// DuckDB computes an expression for 2,048 rows at once. Until it has finished it keeps the result of every call,
// counts none of them, and cannot be interrupted. So a call that copies text or lists is written to ask for room first:
//
//	invoke(lambda p, q: vintage_if(vintage_room(1, vintage_bytes(p), vintage_bytes(q)), concat(p, q)), a, b)

var (
	// These can copy all their arguments.
	combining = set(`|| concat concat_ws format printf overlay array_concat list_concat list_append list_prepend list_value list_zip
		list_intersect map json_array json_object ARRAY_CONSTRUCTOR`)
	// These can copy their first argument, and may need constants for the others.
	copying = set(`base64 bin decode encode from_base64 from_hex hex lcase left left_grapheme lower lpad ltrim nfc_normalize regexp_escape
		regexp_extract regexp_extract_all regexp_replace regexp_split_to_array repeat replace reverse right right_grapheme rpad rtrim split
		split_part str_split str_split_regex string_split string_split_regex string_to_array strip_accents substr substring
		substring_grapheme to_base64 to_hex translate trim ucase unhex upper url_decode url_encode
		array_distinct array_slice array_sort array_to_string flatten list_apply list_distinct list_filter list_reduce list_reverse
		list_reverse_sort list_slice list_sort list_transform map_entries map_keys map_values
		->> array_to_json from_json json json_array_length json_contains json_exists json_extract json_extract_path json_extract_path_text
		json_extract_string json_keys json_quote json_transform json_type json_valid json_value row_to_json to_json
		ARRAY_SLICE OPERATOR_CAST`)
	// These give no more characters than their last argument says.
	cutting = map[string]int{"left": 2, "right": 2, "substr": 3, "substring": 3}
	// These make a long value of short ones.
	growing = set(`repeat lpad rpad replace regexp_replace array_to_string range generate_series printf format string_agg group_concat
		listagg json_group_array json_group_object LAMBDA RECURSIVE_CTE_NODE`)

	fixedTypes = set(`tinyint smallint integer int bigint hugeint decimal numeric double float real boolean bool date time timestamp
		timestamptz interval uuid`)
)

// shortText is the length of a constant that is not worth counting.
const shortText = 1000

// guard rewrites a syntax tree.
type guard struct {
	// paramBytes is at least the length of any parameter.
	paramBytes int
	// operands counts those that are measured, and repeaters the nodes of the whole tree that can repeat a list.
	operands, repeaters int
	// grows says that the tree makes long values of short ones. Without that, no value is longer than those that
	// are stored and all the constants, times factor.
	grows             bool
	constants, factor float64
	place             place
	// renamed has each result column that had no alias and has changed, as it was and as it is.
	renamed [][2]node
}

// mayMake tells whether the tree could make more than so many bytes for one row, even if all that it reads is short.
func (g *guard) mayMake(bytes int64) bool {
	const shortValue = 32 // as of a number or a time that is cast to text
	return g.grows || (g.constants+shortValue)*g.factor*float64(g.operands) > float64(bytes)
}

// kindOf is a function's name, or the type of any other node.
func kindOf(n node) string {
	if name := field(n, "function_name"); name != "" {
		return fold(name)
	}
	return field(n, "type")
}

// rewrite returns a copy of a tree that asks for room.
func (g *guard) rewrite(tree any) any {
	if items, ok := tree.([]any); ok {
		copied := make([]any, len(items))
		for i, item := range items {
			copied[i] = g.rewrite(item)
		}
		return copied
	}
	original, ok := tree.(node)
	if !ok {
		return tree
	}
	n := node{}
	original = withoutArrow(original)
	outer := g.place
	g.place = g.placeIn(original)
	defer func() { g.place = outer }()
	for key, part := range original {
		if n[key] = part; key != "pivots" { // Those are names.
			n[key] = g.rewrite(part)
		}
	}
	for i, item := range children(original, "select_list") {
		if written := children(n, "select_list")[i]; item["alias"] == nil && !has(item, "STAR") && !alike(item, written) {
			g.renamed = append(g.renamed, [2]node{item, written})
		}
	}
	guarded := g.guard(n)
	if alias := n["alias"]; alias != nil {
		delete(n, "alias")
		guarded["alias"] = alias
	}
	return guarded
}

// withoutArrow writes a -> b as the call that it stands for, since invoke would take it for a lambda.
func withoutArrow(n node) node {
	if field(n, "syntax_type") != "SINGLE_ARROW" {
		return n
	}
	right := child(n, "expr")
	call := callNode("json_extract", child(n, "lhs"), right)
	if kindOf(right) == "->>" { // DuckDB parses a -> b ->> c from the right, and then turns it round.
		arrow := node{"syntax_type": "SINGLE_ARROW", "lhs": n["lhs"], "expr": operandsIn(right)[0]}
		call = callNode("json_extract_string", withoutArrow(arrow), operandsIn(right)[1])
	}
	if n["alias"] != nil {
		call["alias"] = n["alias"]
	}
	return call
}

func (g *guard) guard(n node) node {
	kind, target := kindOf(n), fold(field(child(n, "type_expr"), "type_name"))
	g.grows = g.grows || growing[kind] || gathers(n) || g.constantBytes(n) > shortText
	g.constants += float64(g.constantBytes(n))
	// An aggregate's memory is counted, so its list is safe where nothing repeats it.
	limited := takesWhole(n, g.place) || gathers(n) && g.place.repeated || splitting[kind]
	operands := operandsIn(n)
	for i, operand := range operands {
		if kind == "||" && kindOf(operand) == "vintage_list" { // It is enough to count the items at the end of a chain.
			operands[i] = operandsIn(operand)[0]
		}
	}
	switch {
	case isLambda(n):
		// The parameter stands for the list's items, each of which gets its own copy of the result.
		// list_reduce, whose lambda has two, copies a result up to four times.
		named := parameters(n["lhs"])
		if len(named) == 0 {
			return n // DuckDB refuses it.
		}
		item, times := []node{callNode("vintage_bytes", columnNode(named[0].name))}, min(4, len(named)*len(named))
		if body := child(n, "expr"); !isConstant(body) || g.constantBytes(body) > shortText {
			n["expr"] = g.withRoom(times, []node{body}, item, func(int) bool { return false }, func(value []node) node { return value[0] })
		}
		return n
	case len(operands) == 0 || fixedTypes[target] || isShortCut(kind, operands) || isConstant(n):
		return n
	case combining[kind] || copying[kind]:
		stays := func(i int) bool { return i > 0 && !combining[kind] && isFoldable(operands[i]) }
		times := max(1, widening[kind], formatFields(kind, operands[0]))
		call, varying := n, slices.DeleteFunc(slices.Clone(operands), isConstant)
		if g.factor *= float64(times); combining[kind] {
			g.factor *= float64(max(1, len(varying)))
		}
		n = g.withRoom(times, operands, nil, stays, func(named []node) node { return withOperands(call, named) })
	}
	written := combining[kind] && !slices.ContainsFunc(operands, func(operand node) bool { return !isConstant(operand) })
	if lengthening[kind] && !written || limited || target != "" && !textTypes[target] {
		return callNode("vintage_list", n)
	}
	return n
}

// withRoom is the result of some operands, once there is room for so many times their bytes and the extra ones.
// Each operand is computed once. A constant stays in its place, where it takes the type that is expected.
func (g *guard) withRoom(times int, operands, extra []node, stays func(int) bool, result func([]node) node) node {
	named, sizes, constant, last := slices.Clone(operands), slices.Clone(extra), 0, 0
	var names, values []node
	for i, operand := range operands {
		switch {
		case isConstant(operand) || isLambda(operand) || stays(i):
			constant += g.constantBytes(operand)
		case field(operand, "type") == "OPERATOR_UNPACK":
			sizes, g.grows = append(sizes, callNode("vintage_bytes", callNode("row", operand))), true
		default:
			name := columnNode("vintage operand " + strconv.Itoa(len(names)))
			names, values, sizes = append(names, name), append(values, operand), append(sizes, callNode("vintage_bytes", name))
			named[i], last = name, i
		}
	}
	g.operands += len(sizes) * times
	room := callNode("vintage_room", append([]node{integerNode(times), integerNode(constant)}, sizes...)...)
	switch {
	case len(sizes) == 0:
		return result(named)
	case len(names) == 0:
		return callNode("vintage_if", room, result(named))
	case len(sizes) == 1:
		// Inside a lambda the other operands might not be folded.
		named[last] = invokeNode(names, values, callNode("vintage_if", room, names[0]))
		return result(named)
	}
	return invokeNode(names, values, callNode("vintage_if", room, result(named)))
}

func (g *guard) constantBytes(n node) int {
	switch field(n, "class") {
	case "CAST":
		return g.constantBytes(child(n, "child"))
	case "PARAMETER":
		return g.paramBytes
	}
	return len(field(child(n, "literal"), "text"))
}

func isLambda(n node) bool { return field(n, "syntax_type") == "LAMBDA_KEYWORD" }

func has(tree any, class string) bool {
	return len(findAll(tree, func(n node) bool { return field(n, "class") == class })) > 0
}

// isFoldable recognizes an expression that DuckDB can compute before it reads a row.
func isFoldable(tree any) bool {
	return len(findAll(tree, func(n node) bool {
		switch class, kind := field(n, "class"), kindOf(n); class {
		case "COLUMN_REF":
			return !strings.HasPrefix(names(n, "column_names")[0], "vintage operand ")
		case "FUNCTION":
			return n["is_operator"] != true && !combining[kind] && !copying[kind] && !strings.HasPrefix(kind, "vintage_") && !pure[kind]
		default:
			return class == "STAR" || class == "SUBQUERY" || class == "WINDOW" || class == "POSITIONAL_REFERENCE"
		}
	})) == 0
}

// pure has the other functions that are usual in a pattern or a separator.
var pure = set(`invoke row chr struct_pack`)

func isShortCut(function string, operands []node) bool {
	count, err := strconv.Atoi(field(child(operands[len(operands)-1], "literal"), "text"))
	return cutting[function] == len(operands) && err == nil && 0 <= count && count <= shortText
}

// formatFields is how often a format can name one argument.
func formatFields(function string, format node) int {
	switch written := field(child(format, "literal"), "text"); function {
	case "printf":
		return strings.Count(written, "$")
	case "format":
		return strings.Count(written, "{") - strings.Count(written, "{}")
	}
	return 0
}
