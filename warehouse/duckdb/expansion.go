package duckdb

import (
	"maps"
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// DuckDB copies an expression wherever its alias is used, and the operands of some functions. Nested copies double at
// each level, and DuckDB cannot be interrupted while it makes them, so they are counted first.
const (
	maxExpanded = 200_000
	// maxWidening bounds how many times longer one expression can make a value, by encoding it again and again.
	maxWidening = 1024
)

var (
	// These are macros that name an argument twice.
	copiesArguments = set(`array_to_string fmod generate_series json_group_array json_group_object nullif range split_part
		wavg weighted_avg`)
	// widening has about how many times longer a function's result can be. The text of a list or a struct escapes its items.
	widening = map[string]int{
		"base64": 2, "to_base64": 2, "bin": 8, "hex": 2, "to_hex": 2, "regexp_escape": 2, "url_encode": 2, "strftime": 4,
		"to_json": 2, "json_quote": 2, "json_array": 2, "json_object": 2, "list_value": 2, "row": 2, "struct_pack": 2,
	}
	// A width or a precision is too large if it has four digits, or comes from an argument.
	tooWide = map[string]*regexp.Regexp{
		"printf": regexp.MustCompile(`%(\d+\$)?[-+ #0,_'.\d]*(\*|[1-9]\d{3})`),
		"format": regexp.MustCompile(`\{\w*:[^}]*(\{|[1-9]\d{3})`),
	}
)

// expansion is how many nodes a part of a syntax tree has once it is copied out, and its greatest widening.
type expansion struct{ nodes, widening int }

// expansions has those of the aliases in scope, and of the common table expressions that are not materialized.
type expansions struct{ aliases, tables map[string]expansion }

// checkExpansion refuses a statement that is far larger, or makes far larger values, than it looks.
func checkExpansion(statement node) error {
	_, err := expansions{}.measure(statement)
	return err
}

func (e expansions) measure(tree any) (total expansion, err error) {
	n, _ := tree.(node)
	add := func(part any, copies int) (size expansion) {
		if err == nil {
			size, err = e.measure(part)
			total = expansion{total.nodes + copies*size.nodes, max(total.widening, size.widening)}
		}
		return size
	}
	for _, entry := range list(child(n, "cte_map"), "map") {
		if cte, _ := entry.(node); field(child(cte, "value"), "materialized") == "CTE_MATERIALIZE_NEVER" {
			e.tables = with(maps.Clone(e.tables), field(cte, "key"), add(cte, 1))
		} else {
			add(cte, 1)
		}
	}
	if n["select_list"] != nil {
		add(n["from_table"], 1)
		e.aliases = maps.Clone(e.aliases)
		for _, item := range children(n, "select_list") {
			e.aliases = with(e.aliases, field(item, "alias"), add(item, 1))
		}
	}
	if items, ok := tree.([]any); ok {
		for _, item := range items {
			add(item, 1)
		}
	}
	name := fold(field(n, "function_name"))
	for key, part := range n {
		switch {
		case key == "cte_map" || key == "select_list" || key == "from_table" && n["select_list"] != nil:
		case key == "arguments" && name == "regexp_replace":
			for i, argument := range list(n, key) {
				add(argument, min(i+1, 2))
			}
		case copiesArguments[name] || key == "input" && field(n, "class") == "BETWEEN":
			add(part, 2)
		default:
			add(part, 1)
		}
	}
	switch path := names(n, "column_names"); {
	case err != nil:
		return total, err
	case len(path) == 1:
		total = e.aliases[path[0]]
	case field(n, "type") == "BASE_TABLE":
		total = e.tables[fold(field(n, "table_name"))]
	case n["select_list"] != nil:
		total.widening = 0 // The memory limit counts the rows of a SELECT.
	case widening[name] > 0:
		total.widening = max(total.widening, 1) * widening[name]
	}
	if field(n, "class") != "" || n["select_list"] != nil {
		total.nodes++
	}
	return total, total.check(name, n)
}

func with(known map[string]expansion, name string, size expansion) map[string]expansion {
	if known == nil {
		known = map[string]expansion{}
	}
	known[fold(name)] = size
	return known
}

func (size expansion) check(function string, call node) error {
	switch {
	case size.nodes > maxExpanded:
		return tooManyCopies()
	case size.widening > maxWidening:
		return fault.TooLarge("%s is nested in encodings that together could make a value over %d times longer", function, maxWidening)
	case tooWide[function] == nil:
		return nil
	}
	format := child(first(call, "arguments"), "expression")
	escapes := strings.NewReplacer("%%", "", "{{", "")
	if !isString(format) || tooWide[function].MatchString(escapes.Replace(field(child(format, "literal"), "text"))) {
		return fault.TooLarge("%s takes a format that is written out, with widths and precisions of at most 999", function)
	}
	return nil
}

func tooManyCopies() error {
	return fault.TooLarge("the query has more than %d parts once its aliases and nested operands are copied out: "+
		"compute a value that is used many times in a WITH", maxExpanded)
}

// checkCases counts the tokens that the parser itself would copy: x in CASE x WHEN, once for each WHEN.
func checkCases(sql string) error {
	tokens, err := sqltext.Syntax{}.Split(sql)
	if err != nil {
		return fault.Invalid("", "%v", err)
	}
	// Each CASE that is open has the count at its start, and then its operand's size.
	type openCase struct{ start, operand int }
	var open []openCase
	count, copied, previous := 0, 0, ""
	for _, token := range tokens {
		if token.Kind == sqltext.Space {
			continue
		}
		switch word, last := fold(token.Text), len(open)-1; {
		case previous == "." || previous == "as": // It is a name.
		case word == "case":
			open = append(open, openCase{count + 1, -1})
		case word == "end" && last >= 0:
			open = open[:last]
		case word == "when" && last >= 0 && open[last].operand < 0:
			open[last].operand = count - open[last].start
		case word == "when" && last >= 0:
			count, copied = count+open[last].operand, copied+open[last].operand
		}
		if count, previous = count+1, fold(token.Text); copied > maxExpanded {
			return tooManyCopies()
		}
	}
	return nil
}
