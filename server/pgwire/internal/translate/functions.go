package translate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// signature is a function with fixed types: s for text, i for an integer and b for bytes.
type signature struct {
	args   string
	result *types.Type
	sql    template
}

var argumentTypes = map[rune]*types.Type{'s': types.Text, 'i': types.Int4, 'b': types.Bytea}

// from is where PostgreSQL's substring begins: a start before the text is its beginning, and shortens the count.
const from = "CASE WHEN $2 < 1 THEN 1 ELSE $2 END"

var (
	length    = []signature{{"s", types.Int4, both("length($1)")}, {"b", types.Int4, template{"octet_length($1)", "length($1)"}}}
	position  = []signature{{"ss", types.Int4, template{"strpos($1, $2)", "positionUTF8($1, $2)"}}}
	substring = []signature{
		{"si", types.Text, both("substring($1, " + from + ")")},
		{"sii", types.Text, both("substring($1, " + from + ", CASE WHEN $2 + $3 < " + from + " THEN 0 ELSE $2 + $3 - " + from + " END)")},
	}
)

func trim(duck, click string) []signature {
	return []signature{{"s", types.Text, template{duck + "($1, ' ')", click + "($1)"}}, {"ss", types.Text, duckOnly(duck + "($1, $2)")}}
}

func pad(name, click string) []signature {
	const size = "CASE WHEN $2 < 0 THEN 0 ELSE $2 END"
	const unlessEmpty = "CASE WHEN $3 = '' THEN substring($1, 1, " + size + ") ELSE "
	return []signature{
		{"si", types.Text, template{name + "($1, " + size + ", ' ')", click + "($1, " + size + ", ' ')"}},
		{"sis", types.Text, template{unlessEmpty + name + "($1, " + size + ", $3) END", unlessEmpty + click + "($1, " + size + ", $3) END"}},
	}
}

// PostgreSQL changes the case of each character alone, and into one. The engines do otherwise for a few.
var (
	lower = template{"lower($1)", "lower(replaceAll(replaceAll($1, 'İ', 'i'), 'Σ', 'σ'))"}
	upper = template{
		"CASE WHEN contains($1, 'ß') THEN array_to_string(list_transform(string_split($1, 'ß'), lambda part: upper(part)), 'ß') " +
			"ELSE upper($1) END",
		"if(length(upper($1)) != length($1), arrayStringConcat(arrayMap(one -> if(length(upper(one)) = 1, upper(one), one), extractAll(" +
			"translateUTF8(coalesce($1, ''), 'ᾀᾁᾂᾃᾄᾅᾆᾇᾐᾑᾒᾓᾔᾕᾖᾗᾠᾡᾢᾣᾤᾥᾦᾧᾳῃῳ', 'ᾈᾉᾊᾋᾌᾍᾎᾏᾘᾙᾚᾛᾜᾝᾞᾟᾨᾩᾪᾫᾬᾭᾮᾯᾼῌῼ'), '(?s).'))), upper($1))",
	}
)

var negativeLength = check{"$1 < 0 AND $2 IS NOT NULL AND $3 IS NOT NULL", sqlstate.SubstringError, "negative substring length not allowed"}

// thirdArguments are checks of that argument as $1, with the other two after it.
var thirdArguments = map[string]check{
	"substring": negativeLength, "substr": negativeLength,
	"split_part": {"$1 = 0 AND $2 IS NOT NULL AND $3 IS NOT NULL", sqlstate.InvalidParameter, "field position must not be zero"},
}

var signatures = map[string][]signature{
	"length": length, "char_length": length[:1], "character_length": length[:1],
	"octet_length": {{"s", types.Int4, template{"strlen($1)", "intDiv(length(hex($1)), 2)"}}, length[1]},
	"strpos":       position, "position": position, "substring": substring, "substr": substring,
	"btrim": trim("trim", "trimBoth"), "ltrim": trim("ltrim", "trimLeft"), "rtrim": trim("rtrim", "trimRight"),
	"lpad": pad("lpad", "leftPadUTF8"), "rpad": pad("rpad", "rightPadUTF8"),

	"lower":       {{"s", types.Text, lower}},
	"upper":       {{"s", types.Text, upper}},
	"left":        {{"si", types.Text, template{"left($1, $2)", "leftUTF8($1, $2)"}}},
	"right":       {{"si", types.Text, template{"right($1, $2)", "rightUTF8($1, $2)"}}},
	"replace":     {{"sss", types.Text, template{"replace($1, $2, $3)", "replaceAll($1, $2, $3)"}}},
	"repeat":      {{"si", types.Text, both("repeat($1, $2)")}},
	"starts_with": {{"ss", types.Bool, template{"starts_with($1, $2)", "startsWith($1, $2)"}}},
	"translate":   {{"sss", types.Text, duckOnly("translate($1, $2, $3)")}},
	"md5":         {{"s", types.Text, template{"md5($1)", "lower(hex(MD5($1)))"}}},
	"chr":         {{"i", types.Text, duckOnly("chr(CAST($1 AS INTEGER))")}},
	"split_part": {{"ssi", types.Text, template{
		"CASE WHEN $2 = '' AND abs($3) = 1 THEN $1 WHEN $2 = '' THEN substring($1, 1, 0) ELSE split_part($1, $2, $3) END",
		"if($1 IS NULL, NULL, arrayElement(if($2 = '', [coalesce($1, '')], splitByString($2, coalesce($1, ''))), $3))",
	}}},
	"string_to_array": {{"ss", types.Text.Array, duckOnly("CASE WHEN $1 = '' THEN [] ELSE string_split($1, $2) END")}},

	"pi": {{"", types.Float8, both("pi()")}},
}

func noFunction(name string, args []expr) refusal {
	titles := make([]string, len(args))
	for i, arg := range args {
		titles[i] = arg.typ.Title
	}
	return fail(sqlstate.UndefinedFunction, "function %s(%s) does not exist on this server", name, strings.Join(titles, ", "))
}

func withoutCatalog(name string) string { return strings.TrimPrefix(name, "pg_catalog.") }

func (t *translator) function(call *tree.Call, in *scope) expr {
	name := strings.TrimPrefix(withoutCatalog(strings.Join(call.Funcname.Texts(), ".")), "information_schema.")
	if call.Over == nil && (slices.Contains(aggregates, name)) {
		defer func(g *grouping) { in.grouping = g }(in.grouping)
		in.grouping = nil
	}
	args := t.exprs(call.Args, in)
	if e, ok := t.aggregate(name, call, args, in); ok {
		return e
	}
	if call.Over != nil || call.Star || call.Distinct || call.Order != nil || call.Filter != nil {
		panic(noFunction(name, args))
	}
	if name == "random" && len(args) == 0 {
		return t.random(in)
	}
	for _, family := range []func(string, []expr) (expr, bool){t.mathFunction, t.timeFunction, t.textFunction, t.arrayFunction} {
		if e, ok := family(name, args); ok {
			return e
		}
	}
	for _, s := range signatures[name] {
		fits := func(kind rune, arg expr) bool { return converts(arg, argumentTypes[kind]) }
		if slices.EqualFunc([]rune(s.args), args, fits) {
			for i, kind := range s.args {
				args[i] = t.cast(args[i], argumentTypes[kind])
			}
			return t.apply(name, s, args)
		}
	}
	if to := types.ByName(name); to != nil && len(args) == 1 {
		return t.cast(args[0], to)
	}
	return t.expand(name, args...)
}

func (t *translator) apply(name string, s signature, args []expr) expr {
	if s.sql.click == never {
		what := "the function " + name
		if strings.HasSuffix(name, "trim") {
			what = "trim with a list of characters (write regexp_replace)"
		}
		t.requireDuckDB(what)
	}
	c, checked := thirdArguments[name]
	if !checked || len(args) != 3 || args[2].constant && args[2].value.Int() > 0 {
		return t.call(s.sql, s.result, args...)
	}
	return t.let(args, func(x []expr) expr { return t.call(s.sql, s.result, x[0], x[1], t.guard(c, x[2], x[0], x[1])) })
}

// expand translates the body of one of the system's functions, with the arguments in place of its parameters.
func (t *translator) expand(name string, args ...expr) expr {
	for _, f := range t.System.Functions[name] {
		if len(args) > len(f.Parameters) || len(args) < len(f.Parameters) && f.Parameters[len(args)].FunctionParameter.Defexpr == nil {
			continue
		}
		given := make([]expr, len(f.Parameters))
		for i, n := range f.Parameters {
			if p := n.FunctionParameter; i >= len(args) {
				given[i] = t.expr(p.Defexpr, &scope{})
			} else if given[i] = args[i]; last(p.ArgType.Names).Text() != "anyelement" {
				given[i] = t.coerce(args[i], typeNamed(p.ArgType))
			}
		}
		defer func(outer []expr) { t.arguments = outer }(t.arguments)
		t.arguments = given
		return t.cast(t.expr(f.Body.ReturnStmt.Returnval, &scope{}), typeNamed(f.ReturnType))
	}
	panic(noFunction(name, args))
}

func (t *translator) mathFunction(name string, args []expr) (_ expr, ok bool) {
	if f, known := floatFunctions[name]; known && len(args) == f.arity {
		return t.applyFloatFunction(name, f, args...), true
	}
	switch name + "/" + strconv.Itoa(len(args)) {
	case "abs/1":
		e := t.widen(t.number(name, args[0]))
		return t.call(both("abs($1)"), nil, e).like(e), true
	case "sign/1":
		e := t.number(name, args[0])
		sign := t.call(both("sign($1)"), types.Int8, e)
		if e.typ == types.Numeric || e.floated {
			return t.cast(sign, types.Numeric), true
		}
		return t.cast(sign, types.Float8), true
	case "mod/2":
		return t.arithmetic("%", args[0], args[1]), true
	case "round/1", "round/2", "trunc/1", "trunc/2", "floor/1", "ceil/1", "ceiling/1":
		return t.rounding(strings.TrimSuffix(name, "ing"), args), true
	case "generate_series/2", "generate_series/3":
		return t.series(args), true
	}
	return expr{}, false
}

func (t *translator) series(args []expr) expr {
	t.requireDuckDB("generate_series outside FROM")
	typ := commonType(args[:2])
	switch {
	case typ == types.Text:
		typ = types.Int4
	case typ == types.Date:
		typ = types.Timestamptz
	case typ == nil || !isInteger(typ) && typ.Category != 'D':
		panic(noFunction("generate_series", args))
	}
	for i := range args {
		if i < 2 || isInteger(typ) {
			args[i] = t.widen(t.coerce(args[i], typ))
		} else {
			args[i] = t.seriesStep(typ, t.coerce(args[i], types.Interval))
		}
	}
	if len(args) == 3 && isInteger(typ) {
		args[2] = t.guard(check{"$1 = 0", sqlstate.InvalidParameter, "step size cannot equal zero"}, args[2])
	}
	set := "generate_series(" + t.list(args, ", ") + ")"
	return expr{text: "unnest(" + set + ")", typ: typ, set: set}
}

// sessionValue is CURRENT_DATE, CURRENT_USER and the like.
func (t *translator) sessionValue(name string) expr {
	now := constant(must(warehouse.TimestampValue(t.Now)), types.Timestamptz)
	switch name {
	case "current_timestamp":
		return now
	case "localtimestamp":
		return t.cast(now, types.Timestamp)
	case "current_date":
		return t.cast(now, types.Date)
	case "current_user", "current_role", "session_user", "user":
		return t.cast(text(t.User), types.Name)
	case "current_catalog":
		return t.cast(text(t.Database), types.Name)
	case "current_schema":
		if len(t.SearchPath) == 0 {
			return null(types.Name)
		}
		return t.cast(text(t.SearchPath[0]), types.Name)
	}
	panic(unsupported("%s", name))
}
