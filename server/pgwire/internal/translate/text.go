package translate

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

var (
	replaceFirst = template{"regexp_replace($1, $2, $3)", "replaceRegexpOne($1, $2, $3)"}
	extractGroup = template{"regexp_extract($1, $2, $3)", "regexpExtract($1, $2, $3)"}
)

func (t *translator) textFunction(name string, args []expr) (_ expr, ok bool) {
	switch count := len(args); {
	case name == "concat" && count > 0:
		for i, arg := range args {
			args[i] = t.variadic("coalesce", []expr{t.shown(arg), text("")})
		}
		return computed(t.list(args, " || "), types.Text), true
	case name == "concat_ws" && count > 1:
		for i, arg := range args {
			args[i] = t.shown(arg)
		}
		p := template{"concat_ws($1, $2)", "arrayStringConcat([$2], $1)"}
		return t.call(p, types.Text, args[0], expr{text: t.list(args[1:], ", ")}), true
	case name == "format" && count > 0:
		return t.format(t.constantText(args[0], ""), args[1:]), true
	case name == "like_escape" && count == 2:
		return text(likePattern(t.constantText(args[0], ""), t.constantText(args[1], ""))), true
	case name == "regexp_replace" && (count == 3 || count == 4):
		flags := t.constantText(append(args, text(""))[3], "")
		if strings.Trim(flags, "gi") != "" {
			panic(unsupported("the flags %s of regexp_replace", fault.Quote(flags)))
		}
		p := replaceFirst
		if strings.Contains(flags, "g") {
			p = template{"regexp_replace($1, $2, $3, 'g')", "replaceRegexpAll($1, $2, $3)"}
		}
		replacement := text(strings.NewReplacer(`\\`, `\\`, `\&`, `\0`).Replace(t.constantText(args[2], "")))
		pattern := t.regularExpression(args[1], strings.Contains(flags, "i"))
		return t.call(p, types.Text, t.coerce(args[0], types.Text), pattern, replacement), true
	case name == "substring" && count == 2 && (isString(args[1].typ) || args[1].typ == types.Unknown):
		return t.matchedPart(t.coerce(args[0], types.Text), t.regularExpression(args[1], false)), true
	case name == "current_schemas" && count == 1:
		var path []expr
		for _, schema := range t.SearchPath {
			path = append(path, text(schema))
		}
		whole := path
		if !slices.Contains(t.SearchPath, "pg_catalog") {
			whole = append([]expr{text("pg_catalog")}, path...)
		}
		lists := []expr{t.castItems(whole, types.Name.Array), t.castItems(path, types.Name.Array)}
		return t.choose([]expr{t.coerce(args[0], types.Bool)}, lists), true
	case name == "json_build_object" && count%2 == 0:
		t.requireSystem()
		return computed("CAST(json_object("+t.list(args, ", ")+") AS VARCHAR)", types.JSON), true
	case name == "pg_typeof" && count == 1:
		return t.ignoring(args[0], text(args[0].typ.Title)), true
	case name == "current_database" && count == 0:
		return t.sessionValue("current_catalog"), true
	case name == "pg_backend_pid" && count == 0:
		return integer(int64(t.ProcessID)), true
	case name == "set_config" && count == 3:
		change := Change{t.constantText(args[0], ""), t.constantText(args[1], ""), t.coerce(args[2], types.Bool).value.Bool()}
		t.changes = append(t.changes, change)
		return text(change.Value), true
	case name == "current_setting" && (count == 1 || count == 2):
		setting := t.constantText(args[0], "timezone")
		if value, known := t.Setting(setting); known {
			return text(value), true
		} else if count == 2 {
			return null(types.Text), true
		}
		panic(fail(sqlstate.UndefinedObject, "unrecognized configuration parameter %s", fault.Quote(setting)))
	}
	return expr{}, false
}

// format takes %s for a value and %I for a name.
func (t *translator) format(format string, args []expr) expr {
	var pieces []expr
	for rest, more := format, true; more; {
		var plain string
		plain, rest, more = strings.Cut(rest, "%")
		pieces = append(pieces, text(plain))
		switch {
		case !more:
			continue
		case strings.HasPrefix(rest, "%"):
			pieces = append(pieces, text("%"))
		case strings.HasPrefix(rest, "s") && len(args) > 0:
			pieces, args = append(pieces, args[0]), args[1:]
		case strings.HasPrefix(rest, "I") && len(args) > 0:
			pieces, args = append(pieces, t.expand("quote_ident", t.shown(args[0]))), args[1:]
		default:
			panic(unsupported("the format %s", fault.Quote(format)))
		}
		rest = rest[1:]
	}
	joined, _ := t.textFunction("concat", pieces)
	return joined
}

// shown is a value's text as a client sees it, which for a boolean is not that of a cast.
func (t *translator) shown(e expr) expr {
	if e.typ == types.Bool {
		return t.call(both("substring($1, 1, 1)"), types.Text, t.cast(e, types.Text))
	}
	return t.cast(e, types.Text)
}

// pattern is LIKE, ILIKE, or a match of a regular expression.
func (t *translator) pattern(operator string, subject, pattern expr) expr {
	if strings.HasPrefix(operator, "~~") {
		word := map[string]string{"~~": "LIKE", "~~*": "ILIKE"}[operator]
		if pattern.constant && !pattern.isNull() {
			pattern = text(likePattern(pattern.value.String(), `\`))
		}
		return t.call(template{"$1 " + word + ` $2 ESCAPE '\'`, "$1 " + word + " $2"}, types.Bool, subject, pattern)
	}
	if !pattern.isNull() {
		pattern = t.regularExpression(pattern, operator == "~*")
	}
	return t.matches(subject, pattern)
}

func (t *translator) matches(subject, pattern expr) expr {
	return t.call(template{"regexp_matches($1, $2)", "match($1, $2)"}, types.Bool, subject, pattern)
}

// matchedPart is what the first group of a regular expression matches, or all of it if it has none.
func (t *translator) matchedPart(subject, pattern expr) expr {
	parsed := must(syntax.Parse(pattern.value.String(), syntax.Perl))
	group := min(parsed.MaxCap(), 1)
	if group == 1 && !needsFirstGroup(parsed) {
		panic(unsupported("in substring, a first group that a match can leave out")) // The engines would give empty text for NULL.
	}
	return t.once(subject, func(subject expr) expr {
		part := t.call(extractGroup, types.Text, subject, pattern, integer(int64(group)))
		return t.call(both("CASE WHEN $1 THEN $2 END"), types.Text, t.matches(subject, pattern), part)
	})
}

func needsFirstGroup(r *syntax.Regexp) bool {
	return r.Op == syntax.OpCapture && r.Cap == 1 || r.Op == syntax.OpConcat && slices.ContainsFunc(r.Sub, needsFirstGroup)
}

// likePattern rewrites a pattern so that its escape is the backslash, and stands only before what needs it.
func likePattern(pattern, escape string) string {
	var rewritten strings.Builder
	escaped := false
	for _, r := range pattern {
		if !escaped && string(r) == escape {
			escaped = true
			continue
		}
		if r == '\\' || escaped && (r == '%' || r == '_') {
			rewritten.WriteByte('\\')
		}
		rewritten.WriteRune(r)
		escaped = false
	}
	if escaped {
		panic(fail(sqlstate.InvalidEscape, "LIKE pattern must not end with escape character"))
	}
	return rewritten.String()
}

// regularExpression rewrites a constant pattern for RE2, whose dot takes no newline, and whose \w is only ASCII.
func (t *translator) regularExpression(pattern expr, ignoreCase bool) expr {
	rewritten := map[bool]string{false: "(?s)", true: "(?si)"}[ignoreCase]
	escaped, inClass := false, false
	for _, r := range t.constantText(pattern, "") {
		piece := string(r)
		switch {
		case escaped && (r == 'b' || r == 'B' || r == 'W' && inClass):
			panic(unsupported(`\%c in a regular expression`, r))
		case escaped && r == 'w' && inClass:
			piece = `pL\pN_`
		case escaped && (r == 'w' || r == 'W'):
			rewritten, piece = strings.TrimSuffix(rewritten, `\`), map[rune]string{'w': `[\pL\pN_]`, 'W': `[^\pL\pN_]`}[r]
		case !escaped && (r == '[' || r == ']'):
			inClass = r == '['
		}
		rewritten, escaped = rewritten+piece, r == '\\' && !escaped
	}
	classes := strings.NewReplacer("[:alpha:]", `\pL`, "[:alnum:]", `\pL\pN`, "[:upper:]", `\p{Lu}`, "[:lower:]", `\p{Ll}`)
	rewritten = classes.Replace(rewritten)
	if _, err := syntax.Parse(rewritten, syntax.Perl); err != nil {
		problem := strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		panic(fail(sqlstate.InvalidRegularExpression, "invalid regular expression: %s", problem))
	}
	return text(rewritten)
}
