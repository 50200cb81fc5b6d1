package compared

import (
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// The operators of a comparison with patterns. The third is LIKE, in whose Values the escape character is !.
const (
	// Regexp has Values that compile, and that may match any part of a text.
	Regexp = "~"
	// AnyPattern says that the operands are matched with a pattern that is not known, or are themselves patterns.
	AnyPattern = "~?"
)

// patternReaders take a pattern, and the escape character or options if there are any. They return an operator, and
// each meaning that the pattern has in some engine, or none if it is not understood. The map is never changed.
var patternReaders = map[string]func(pattern string, options ...string) (op string, meanings []string){
	"LIKE": readLike, "like_escape": readLike, "not_like_escape": readLike,
	"~": readRegexp, "!~": readRegexp, "match": readRegexp, "regexp_matches": readRegexp, "regexp_like": readRegexp,
	"regexp_full_match": func(pattern string, options ...string) (string, []string) {
		return readRegexp("^(?:"+pattern+")$", options...)
	},
}

// match notes a call of one of the patternReaders.
func (f *finder) match(e Expr, in *scope) {
	args := f.each(e.Args, in)
	var op string
	var meanings []string
	if texts, known := constantTexts(e.Args[1:]); known {
		op, meanings = patternReaders[e.Op](texts[0], texts[1:]...)
	}
	if meanings == nil {
		op, meanings = AnyPattern, []string{""}
	}
	f.against(either(eitherRow(args[:2]...)...), op, meanings)
}

// constantTexts evaluates strings that are written out, or joined from some that are.
func constantTexts(list []Expr) (texts []string, known bool) {
	for _, e := range list {
		if e.Value.Type().Kind == warehouse.String {
			texts = append(texts, e.Value.String())
			continue
		}
		parts, known := constantTexts(e.Args)
		if !known || e.Op != "||" && e.Op != "concat" {
			return nil, false
		}
		texts = append(texts, strings.Join(parts, ""))
	}
	return texts, true
}

// readLike gives two meanings to a backslash that no ESCAPE names, since it escapes in only some engines.
func readLike(pattern string, escape ...string) (op string, meanings []string) {
	if len(escape) > 0 {
		return "LIKE", []string{respell(pattern, escape[0])}
	}
	if meanings = []string{respell(pattern, "")}; strings.Contains(pattern, `\`) {
		meanings = append(meanings, respell(pattern, `\`))
	}
	return "LIKE", meanings
}

// respell makes ! a pattern's escape character. It escapes [ too, which is special to SQL Server.
func respell(pattern, escape string) string {
	var out strings.Builder
	escaped := false
	for _, r := range pattern {
		if string(r) == escape && !escaped {
			escaped = true
			continue
		}
		if r == '!' || r == '[' || escaped && (r == '%' || r == '_') {
			out.WriteByte('!')
		}
		out.WriteRune(r)
		escaped = false
	}
	return out.String()
}

func readRegexp(pattern string, options ...string) (op string, meanings []string) {
	flags, known := map[string]string{"": "", "i": "(?i)", "c": "(?-i)"}[strings.Join(options, "")]
	if _, err := regexp.Compile("(?i)" + flags + pattern); err != nil || !known {
		return Regexp, nil
	}
	if _, err := regexp.Compile(flags + pattern); err != nil {
		return Regexp, nil
	}
	return Regexp, []string{flags + pattern}
}
