package duckdb

import (
	"context"
	"fmt"
	"strings"
	"sync"
)

// DuckDB calls a function on 2,048 values at once. It cannot interrupt the call, and its memory limit does not count
// what the call makes. So each function that can make far more than it is given is hidden by a macro of the same name,
// which checks the arguments first. The macros come before DuckDB's own functions in each connection's search path.
const (
	macroDatabase = "vintage.limits"
	useDatabase   = `SET search_path = '"` + database + `".main,"` + macroDatabase + `".main'`

	// A function may add to one value its share of the memory limit, or minGrowth bytes if that is more.
	valuesPerCall = 2048
	minGrowth     = 128 << 10
	// maxPairs bounds the product of two texts' lengths, where a function compares each character with each.
	maxPairs = 1_000_000
	// bytesPerPart is what each text in a list takes, however short it is.
	bytesPerPart = 16
	// overLimit starts the message of a refusal, inside the engine's own.
	overLimit = "past a limit: "
)

// check refuses some arguments of a function. Its SQL names them x, y and z, and the call's own a, b, c and d.
type check struct {
	// refused, if set, is a condition, and problem follows the function's name in the error.
	refused, problem string
	// noRoom, if set, is the WHEN of a CASE that has the message for a call that would not fit in memory.
	noRoom string
}

// unless writes SQL that fails with the message of the first WHEN that holds, and otherwise gives result. The error comes from
// an unknown time zone, since TRY would hide that of a cast, and a call of error would keep DuckDB from folding the expression.
func unless(whens, result string) string {
	return "CASE WHEN timezone(CASE " + whens + " END, TIMESTAMP '2000-01-01') IS NULL THEN " + result + " END"
}

func when(refused, problem string) string {
	return "WHEN " + refused + " THEN " + text(overLimit+problem) + " "
}

// around writes SQL that gives result unless the check fails. invoke evaluates each argument once, however often it is named.
func (c check) around(function, result string, arguments ...string) string {
	whens := c.noRoom
	if c.refused != "" {
		whens = when(c.refused, function+" "+c.problem) + whens
	}
	checked := unless(whens, result)
	return fmt.Sprintf("invoke(lambda %s: %s, %s)", "x, y, z"[:3*len(arguments)-2], checked, strings.Join(arguments, ", "))
}

// overload is one form of a macro, whose body calls DuckDB's own function with the checked arguments.
func (c check) overload(function, parameters string, arguments ...string) string {
	call := "system.main." + function + "(" + "x, y, z"[:3*len(arguments)-2] + ")"
	return "(" + parameters + ") AS " + c.around(function, call, arguments...)
}

// boundedFunctions returns the overloads of each macro. None may add more than most bytes to a value.
func boundedFunctions(most int64, noMemory string) map[string][]string {
	// Only the rows that add much ask for room.
	asking := func(bytes ...string) string {
		long := fmt.Sprintf(" > %d AND ", shortText)
		return when(strings.Join(bytes, long)+long+"NOT vintage_room(1, "+bytes[len(bytes)-1]+")", noMemory)
	}
	adds := func(bytes ...string) check {
		limit := fmt.Sprintf(" > %d", most)
		return check{
			strings.Join(bytes, limit+" AND ") + limit,
			fmt.Sprintf("would add more than %d KiB to one value: ask for less, or raise the memory limit", most>>10),
			asking(bytes...),
		}
	}
	items := func(count string) check {
		return check{
			fmt.Sprintf("%s > %d", count, most/8),
			fmt.Sprintf("would make a list of more than %d items: call it in FROM, where it gives any number of rows", most/8),
			asking(count + " * 8"),
		}
	}
	// A string or a parameter is read as a number here, as it would be by the function itself.
	const bigint, integer = "coalesce(b, NULL::BIGINT)", "coalesce(b, NULL::INTEGER)"
	forms := map[string][]string{
		"repeat": {adds("strlen(x::VARCHAR) * (y::DOUBLE - 1)").overload("repeat", "a, b", "a", bigint)},
		// The first estimate is cheap, and spares nearly every row the exact one.
		"replace": {adds(
			"strlen(x) * (strlen(z) - strlen(y))",
			"(strlen(x) - strlen(system.main.replace(x, y, ''))) / greatest(strlen(y), 1) * (strlen(z) - strlen(y))",
		).overload("replace", "a, b, c", "a", "b", "c")},
		"vintage_float": asFloat,
		// These two are for [guard].
		"vintage_if": {"(fits, a) AS " + unless(when("NOT fits", noMemory), "a")},
		"vintage_list": {"(a) AS " + check{
			refused: fmt.Sprintf("vintage_items(x) > %d", most/8),
			problem: fmt.Sprintf("has more than %d items: keep them as rows, or raise the memory limit", most/8),
		}.around("a list", "x", "a")},
		// This makes no more than it is given, so it must not meet the limit of generate_series.
		"generate_subscripts": {"(a, b) AS unnest(system.main.generate_series(1, array_length(a, b)))"},
		// The separator must stay a constant.
		"array_to_string": {"(a, b) AS system.main.array_to_string(" +
			adds("len(x) * (strlen(y) - 8)").around("array_to_string", "x", "a", "b") + ", b)"},
	}
	// So must a pattern, or it is compiled for each row. Each match adds the replacement, and each reference but one the match again.
	const without, references = "strlen(system.main.regexp_replace(x, y, '', d))", `len(system.main.string_split(z, '\')) - 1`
	const matches = "(strlen(system.main.regexp_replace(x, y, '.', d)) - " + without + ")"
	forms["regexp_replace"] = []string{"(a, b, c, d := '') AS system.main.regexp_replace(" + adds(
		"(strlen(x) + 1) * strlen(z) * 2",
		matches+" * strlen(z) + (strlen(x) - "+without+") * ("+references+" - 1)",
	).around("regexp_replace", "x", "a", "b", "c") + ", b, c, d)"}
	for _, name := range []string{"lpad", "rpad"} {
		forms[name] = []string{adds("y::BIGINT - strlen(x)").overload(name, "a, b, c", "a", integer, "c")}
	}
	for _, name := range []string{"range", "generate_series"} {
		times := items("(epoch(y) - epoch(x)) / nullif(epoch(z), 0)")
		forms[name] = []string{
			items("x::DOUBLE").overload(name, "a BIGINT", "a"),
			items("(y::DOUBLE - x)").overload(name, "a BIGINT, b BIGINT", "a", "b"),
			items("(y::DOUBLE - x) / nullif(z, 0)").overload(name, "a BIGINT, b BIGINT, c BIGINT", "a", "b", "c"),
			times.overload(name, "a TIMESTAMP, b TIMESTAMP, c INTERVAL", "a", "b", "c"),
			times.overload(name, "a TIMESTAMPTZ, b TIMESTAMPTZ, c INTERVAL", "a", "b", "c"),
		}
	}
	addSplitting(forms, noMemory)
	pairs := check{
		refused: fmt.Sprintf("strlen(x) * strlen(y) > %d", maxPairs),
		problem: fmt.Sprintf("takes texts whose lengths in bytes multiply to at most %d: compare their beginnings, as in left(x, 200)", maxPairs),
	}
	for _, name := range []string{"levenshtein", "editdist3", "damerau_levenshtein"} {
		forms[name] = []string{pairs.overload(name, "a, b", "a", "b")}
	}
	for _, name := range []string{"jaro_similarity", "jaro_winkler_similarity"} {
		forms[name] = []string{"(a, b, c := 0) AS " + pairs.around(name, "system.main."+name+"(x, y, z)", "a", "b", "c")}
	}
	return forms
}

// addSplitting has the functions that make a list of a text's parts ask for room. Those of a long text are counted without being made.
func addSplitting(forms map[string][]string, noMemory string) {
	parts := func(count string) check {
		// The list doubles as it grows.
		return check{noRoom: when(fmt.Sprintf("strlen(x) > %d AND NOT vintage_room(2, (%s) * %d)", shortText, count, bytesPerPart), noMemory)}
	}
	// An early part is usually in the text's beginning, and then the rest is not split.
	const enough = "strlen(x) > %d AND z > 0 AND len(system.main.string_split(left(x, %[1]d), y)) > z"
	forms["split_part"] = []string{fmt.Sprintf("(a, b, c) AS invoke(lambda x, y, z: system.main.split_part(CASE WHEN "+enough+
		" THEN left(x, %[1]d) ELSE x END, y, z), a, b, coalesce(c, NULL::BIGINT))", shortText)}
	plain := parts("CASE WHEN y = '' THEN length(x) ELSE 1 + (strlen(x) - strlen(system.main.replace(x, y, ''))) / strlen(y) END")
	for _, name := range []string{"split", "str_split", "string_split", "string_to_array"} {
		forms[name] = []string{plain.overload(name, "a, b", "a", "b")}
	}
	// A pattern and its options must stay constants.
	const replaced = "strlen(system.main.regexp_replace(x, b, '%s', d || 'g'))"
	matches := parts(fmt.Sprintf(replaced+" - "+replaced, ".", ""))
	for _, name := range []string{"regexp_split_to_array", "str_split_regex", "string_split_regex"} {
		forms[name] = []string{"(a, b, d := '') AS system.main." + name + "(" + matches.around(name, "x", "a") + ", b, d)"}
	}
	const extract = "regexp_extract_all"
	forms[extract] = []string{"(a, b, c := 0, d := '') AS system.main." + extract + "(" + matches.around(extract, "x", "a") + ", b, c, d)"}
}

// macros has those of [boundedFunctions] that are not defined yet. Defining them all would double the time to open.
type macros struct {
	mu      sync.Mutex
	pending map[string][]string
}

// prepareMacros is called once the engine has its memory limit.
func (d *driver) prepareMacros(ctx context.Context) error {
	const limit = "SELECT CAST(parse_formatted_bytes(current_setting('memory_limit')) AS BIGINT)"
	if err := d.db.QueryRowContext(ctx, limit).Scan(&d.memory.limit); err != nil {
		return err
	}
	d.macros.pending = boundedFunctions(d.memory.share(), d.memory.problem())
	_, err := d.db.ExecContext(ctx, "ATTACH ':memory:' AS "+dialect.Quote(macroDatabase))
	return err
}

// defineMacros defines each whose name is anywhere in some text.
func (d *driver) defineMacros(ctx context.Context, sql string) error {
	// DuckDB's own macros call these.
	called := strings.NewReplacer("split_part", "split_part string_split", "regexp_split_to_table", "string_split_regex")
	sql = called.Replace(strings.ToLower(sql))
	d.macros.mu.Lock()
	defer d.macros.mu.Unlock()
	for name, overloads := range d.macros.pending {
		if !strings.Contains(sql, name) {
			continue
		}
		create := "CREATE OR REPLACE MACRO " + dialect.Quote(macroDatabase) + ".main." + dialect.Quote(name) + strings.Join(overloads, ", ")
		if _, err := d.db.ExecContext(ctx, create); err != nil {
			return classify(ctx, err)
		}
		delete(d.macros.pending, name)
	}
	return nil
}
