package sqlite

import (
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

// token splits as SQLite does, far enough to tell code from quotes and comments. A doubled quote
// is two tokens, which does not matter here.
var token = regexp.MustCompile("(?s)\\s+|--[^\n]*|/\\*.*?\\*/|/\\*|" +
	"'[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^\\]]*\\]|[\\w[:^ascii:]][\\w$[:^ascii:]]*|.")

// oneSelect drops a final semicolon, and refuses text that would not stay inside brackets put around
// it. Inside them SQLite's grammar has room for nothing but a SELECT.
func oneSelect(query string) (string, error) {
	depth, end, ended := 0, 0, false
	for _, at := range token.FindAllStringIndex(query, -1) {
		switch text := query[at[0]:at[1]]; {
		case strings.Contains(text, "\x00"):
			return "", fault.Invalid("", "a NUL character is not allowed")
		case text == "/*" || len(text) == 1 && strings.ContainsAny(text, "'\"`["):
			return "", fault.Invalid("", "a quote or comment is never closed")
		case strings.Trim(text, " \t\n\f\r") == "" || strings.HasPrefix(text, "--") || strings.HasPrefix(text, "/*"):
			continue
		case text == ";":
			ended = true
			continue
		case ended:
			return "", fault.Invalid("", "only one statement is allowed")
		case end == 0 && !strings.EqualFold(text, "select") && !strings.EqualFold(text, "with") && !strings.EqualFold(text, "values"):
			return "", fault.Invalid("", "only a SELECT is allowed")
		case len(text) == 1 && strings.ContainsAny(text, "?:@$#"):
			return "", fault.Invalid("", "parameters are not allowed")
		case text == "(":
			depth++
		case text == ")":
			depth--
			if depth < 0 {
				return "", fault.Invalid("", "a bracket is closed that was never opened")
			}
		}
		end = at[1]
	}
	switch {
	case end == 0:
		return "", fault.Invalid("", "the query is empty: write one SELECT")
	case depth > 0:
		return "", fault.Invalid("", "a bracket is never closed")
	}
	return query[:end], nil
}
