package powerbi

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
)

// daxToken matches a comment, a string, a table's or column's name, a word, or any one character. An
// opening that is never closed matches alone.
var daxToken = regexp.MustCompile(`(?s)(?://|--)[^\r\n]*|/\*.*?\*/|/\*|"(?:[^"]|"")*"|'(?:[^']|'')*'|\[(?:[^\]]|\]\])*\]|[\pL\pN_.]+|\S`)

// Approve checks the form of a query, and leaves its names to the service. DAX cannot write.
func (*driver) Approve(_ context.Context, query string) ([]connector.TableName, error) {
	tokens := slices.DeleteFunc(daxToken.FindAllString(strings.ToUpper(query), -1), func(token string) bool {
		return strings.HasPrefix(token, "//") || strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") && token != "/*"
	})
	if len(tokens) == 0 || tokens[0] != "EVALUATE" && tokens[0] != "DEFINE" {
		return nil, fault.Invalid("query", "a DAX query starts with EVALUATE, or with DEFINE before it")
	}
	if err := checkBrackets(tokens); err != nil {
		return nil, err
	}
	statements := 0
	for i, token := range tokens {
		switch {
		case token == "EVALUATE" && i == len(tokens)-1:
			return nil, fault.Invalid("query", "EVALUATE needs a table after it")
		case token == "EVALUATE":
			statements++
		case token == "@":
			return nil, fault.Invalid("query", "a capture takes no parameters")
		case strings.HasPrefix(token, "INFO."):
			return nil, fault.Invalid("query", "Power BI does not run INFO functions through this API")
		}
	}
	if statements != 1 {
		return nil, fault.Invalid("query", "a capture has exactly one EVALUATE, and this has %d", statements)
	}
	return nil, nil
}

func checkBrackets(tokens []string) error {
	var open []string
	for _, token := range tokens {
		switch token {
		case `"`, "'", "[", "/*":
			return fault.Invalid("query", "a %s is never closed", token)
		case "(", "{":
			open = append(open, token)
		case ")", "}", "]":
			last := len(open) - 1
			if last < 0 || open[last]+token != "()" && open[last]+token != "{}" {
				return fault.Invalid("query", "a %s closes nothing", token)
			}
			open = open[:last]
		}
	}
	if len(open) > 0 {
		return fault.Invalid("query", "a %s is never closed", open[len(open)-1])
	}
	return nil
}

// Columns returns nil, since the columns are known only from a result.
func (*driver) Columns(context.Context, string) ([]connector.SourceColumn, error) { return nil, nil }
