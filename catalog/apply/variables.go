package apply

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// reference matches the escape $${, a ${NAME} or ${NAME:-default}, or the start of another of a shell's forms.
var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(?:(\})|:-((?:[^}$]|\$[^{}])*\$?)\}|([-:?=+]))`)

// Variables lists the variables that the files mention. The caller looks them up in its own
// environment, so that a server's is never read on a client's behalf.
func Variables(files []File) []string {
	var names []string
	for _, file := range files {
		for _, match := range reference.FindAllStringSubmatch(file.Content, -1) {
			if match[1] != "" {
				names = append(names, match[1])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// escape returns text that expands to the given text.
func escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// unescape undoes [escape].
func unescape(text string) string { return strings.ReplaceAll(text, "$${", "${") }

// codePath matches the paths of the fields that hold SQL or an expression.
var codePath = regexp.MustCompile(`^(?:sql|query|filters\[\d+\]|\w+\[\d+\]\.(?:sql|query|expr|condition|filter))$`)

// expansion fills in the variables of one value.
type expansion struct {
	env map[string]string
	// code says that the value is SQL or an expression, whose structure no variable may change.
	code bool
	// used is set once a variable has been filled in.
	used bool
	// written is the text without each default that went unused, which may be a secret.
	written string
}

func (x *expansion) expand(text string) (string, error) {
	var out strings.Builder
	done := 0
	x.written = text
	for _, at := range reference.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[done:at[0]])
		done = at[1]
		if at[2] < 0 {
			out.WriteString("${")
			continue
		}
		name, around := text[at[2]:at[3]], sqltext.Token{}
		embedded := x.code && strings.TrimSpace(text) != text[at[0]:at[1]]
		if embedded {
			around = tokenAround(out.String(), text[done:])
		}
		value, set := x.env[name]
		switch hasDefault := at[6] >= 0; {
		case embedded && around.Kind == sqltext.Space:
			value = text[at[0]:at[1]] // It is in a comment.
		case at[8] >= 0:
			return "", fmt.Errorf("write ${%s} or ${%[1]s:-default}, with no variable in the default, or $${ for the text ${", name)
		case hasDefault && value == "":
			value, x.used = text[at[6]:at[7]], true
		case !set:
			return "", fmt.Errorf("the environment variable %s is not set: set it, give a default as in ${%[1]s:-default}, "+
				"or write $${ for the text ${", name)
		case embedded:
			var err error
			if value, err = fitCode(value, around, out.String()); err != nil {
				return "", fmt.Errorf("the value of %s %w", name, err)
			}
			fallthrough
		default:
			after := text[done:]
			x.used, x.written = true, strings.TrimSuffix(x.written, text[at[0]:])+"${"+name+"}"+after
		}
		out.WriteString(value)
	}
	return out.String() + text[done:], nil
}

// tokenAround returns the token of code that a word between before and after would be in. Code whose
// quotes do not close counts as unquoted, where the least is allowed.
func tokenAround(before, after string) sqltext.Token {
	tokens, _ := sqltext.Syntax{Backticks: true}.Split(before + "x" + after)
	end := 0
	for _, token := range tokens {
		if end += len(token.Text); end > len(before) {
			return token
		}
	}
	return sqltext.Token{Kind: sqltext.Word}
}

var numberOrName = regexp.MustCompile(`^(?:-?\d+(?:\.\d+)?|[\pL_][\pL\pM\pN_]*(?:\.[\pL_][\pL\pM\pN_]*)*)$`)

// fitCode returns a value as it must be written within a token of code, so that it ends no quote and adds no clause.
func fitCode(value string, around sqltext.Token, before string) (string, error) {
	// Dialects disagree on whether a backslash escapes a quote, and so on where the text ends.
	unsure := strings.Contains(before, `\'`) || strings.Contains(around.Text, `\'`) || strings.HasSuffix(before, `\`)
	switch quoted := around.Kind == sqltext.Quoted; {
	case numberOrName.MatchString(value):
		if !quoted && value[0] == '-' && strings.HasSuffix(before, "-") {
			return " " + value, nil // Two dashes would start a comment.
		}
		return value, nil
	case !quoted:
		return "", errors.New("is not a number or a name: put quotes around the variable to use it as text")
	case unsure || strings.Contains(value, `\`):
		return "", errors.New("cannot be quoted safely, since it or the text around it has a backslash")
	case around.Text[0] == '$' && strings.Contains(value, "$"):
		return "", errors.New("has a $, which could end the quote: put the variable in single quotes")
	case around.Text[0] == '$':
		return value, nil
	}
	quote := around.Text[len(around.Text)-1:]
	return strings.ReplaceAll(value, quote, quote+quote), nil
}
