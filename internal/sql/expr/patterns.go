package expr

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vintage-data/vintage/warehouse"
)

// checkLike follows standard SQL: no character escapes unless ESCAPE names it. Both engines are
// given a pattern in which a backslash does.
func checkLike(n *node) error {
	if err := signature(n, booleanType, stringType, stringType, stringType); err != nil {
		return err
	}
	pattern := template{`replace($2, '\', '\\')`, `replaceAll($2, '\\', '\\\\')`}
	if len(n.args) == 3 || n.args[1].given() {
		text, err := backslashed(n)
		if err != nil {
			return err
		}
		n.args, pattern = []*node{n.args[0], textConstant(n.args[1].at, text)}, arg2
	}
	n.sql = template{`($1 LIKE $2 ESCAPE '\')`, "($1 LIKE $2)"}
	if n.args[1].given() && !strings.Contains(n.args[1].value.String(), `\`) {
		n.sql = both("($1 LIKE $2)") // DuckDB turns this form into a search for a prefix or a part.
	}
	if n.op == "ILIKE" {
		n.sql = n.sql.of(lower.of(arg1), lower.of(arg2))
	}
	n.sql = n.sql.of(arg1, pattern)
	return nil
}

func backslashed(n *node) (string, error) {
	pattern, err := wantConstant(n, 1, stringType, "a pattern")
	if err != nil {
		return "", err
	}
	escape := rune(-1)
	if len(n.args) == 3 {
		if !n.args[2].given() || utf8.RuneCountInString(n.args[2].value.String()) != 1 {
			return "", errorAt(n.args[2].at, "ESCAPE takes one character, written out")
		}
		escape, _ = utf8.DecodeRuneInString(n.args[2].value.String())
	}
	var out strings.Builder
	escaped := false
	for _, r := range pattern.String() {
		if r == escape && !escaped {
			escaped = true
			continue
		}
		if r == '\\' || escaped && (r == '%' || r == '_') {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		escaped = false
	}
	if escaped {
		return "", errorAt(n.args[1].at, "the pattern ends in its escape character")
	}
	return out.String(), nil
}

// wantRegexp parses the second argument. It sets the one flag whose default differs between engines.
func wantRegexp(n *node) (*syntax.Regexp, error) {
	pattern, err := wantConstant(n, 1, stringType, "a regular expression")
	if err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return nil, errorAt(n.args[1].at, "%v", err)
	}
	n.args[1] = textConstant(n.args[1].at, "(?s)"+pattern.String())
	return parsed, want(n, 0, stringType)
}

var regexpMatches = template{"regexp_matches($1, $2)", "match($1, $2)"}

func checkMatches(n *node) error {
	n.typ, n.sql = booleanType, regexpMatches
	_, err := wantRegexp(n)
	return err
}

func checkExtract(n *node) error {
	pattern, err := wantRegexp(n)
	if err != nil {
		return err
	}
	if len(n.args) == 2 {
		n.args = append(n.args, constant(n.at, warehouse.IntValue(0)))
	}
	group, err := wantConstant(n, 2, integerType, "a group's number")
	if err != nil {
		return err
	}
	if last := int64(min(pattern.MaxCap(), 9)); group.Int() < 0 || group.Int() > last {
		return errorAt(n.args[2].at, "the group must be from 0 to %d", last)
	}
	found := template{"regexp_extract($1, $2, %d)", "regexpExtract($1, $2, %d)"}.with(group.Int())
	n.typ, n.sql = stringType, both("CASE WHEN $1 THEN $2 END").of(regexpMatches, found)
	return nil
}

func checkReplace(n *node) error {
	pattern, err := wantRegexp(n)
	if err != nil {
		return err
	}
	if matchesNothing(pattern) {
		return errorAt(n.args[1].at, "the pattern must match at least one character: write + where it has *")
	}
	replacement, err := wantConstant(n, 2, stringType, "a replacement")
	if err != nil {
		return err
	}
	for _, part := range strings.Split(strings.ReplaceAll(replacement.String(), `\\`, " "), `\`)[1:] {
		if part == "" || part[0] < '0' || int(part[0]-'0') > min(pattern.MaxCap(), 9) {
			return errorAt(n.args[2].at, `a backslash must come before another, or before the number of a group, as in \1`)
		}
	}
	n.typ, n.sql = stringType, template{"regexp_replace($*, 'g')", "replaceRegexpAll($*)"}
	return nil
}

// matchesNothing tells whether a match can be empty. Engines differ on where such matches are.
func matchesNothing(r *syntax.Regexp) bool {
	switch r.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(r.Sub, func(sub *syntax.Regexp) bool { return !matchesNothing(sub) })
	case syntax.OpAlternate:
		return slices.ContainsFunc(r.Sub, matchesNothing)
	case syntax.OpRepeat:
		return r.Min == 0 || matchesNothing(r.Sub[0])
	}
	return true
}
