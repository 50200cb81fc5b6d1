package clickhouse

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	engine "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/vintage-data/vintage/internal/fault"
)

// ClickHouse's error codes.
const (
	codeUnknownTable    = 60
	codeSyntax          = 62
	codeUnknownDatabase = 81
	codeTimeout         = 159
	codeMemoryLimit     = 241
	codeAccessDenied    = 497
)

var (
	// The table or database exists.
	conflictCodes = []int32{57, 82}
	// Too many rows, bytes or columns, too deep or big a query, too much memory or time.
	tooLargeCodes = []int32{158, 159, 160, 161, 162, 167, 168, 191, 241, 306, 307, 396}
	// The network, the disk, Keeper, the login and its grants, a busy server, or one that is stopping.
	unavailableCodes = []int32{
		3, 32, 74, 75, 76, 164, 192, 193, 194, 195, 201, 202, 203, 209, 210, 225, 236, 242, 243, 252, 279, 285, 286, 289,
		319, 394, 425, 439, 452, 473, 478, 497, 499, 516, 735, 745, 999, 1000,
	}
)

// errNoDatabase is the cause when a statement names a database that has not been made.
var errNoDatabase = fault.NotFound("the warehouse has lost a database that the catalog expects")

// classify gives the engine's error a kind. After ctx has ended, the reason for that is the error.
func (d *driver) classify(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var exception *engine.Exception
	if !errors.As(err, &exception) {
		// The cause is not wrapped, since io.EOF would pass for the end of a result.
		return fault.Unavailable("ClickHouse is not answering: %s", err.Error())
	}
	switch code, message := exception.Code, d.tidy(exception); {
	case code == codeUnknownDatabase:
		return errNoDatabase
	case code == codeUnknownTable && strings.Contains(exception.Message, d.prefix):
		return fault.NotFound("the warehouse has lost a table that the catalog expects")
	case slices.Contains(conflictCodes, code):
		return fault.Conflict("%s", message)
	case code == codeMemoryLimit && strings.HasPrefix(message, "Query memory limit"):
		return fault.TooLarge("the statement passed its memory limit of %d MiB on ClickHouse: make it do less, or raise the limit",
			d.currentLimits().memory>>20)
	case code == codeTimeout && strings.HasPrefix(message, "Timeout exceeded: "):
		return fault.TooLarge("the statement passed its time limit of %s on ClickHouse: make it do less, or raise the limit",
			d.currentLimits().time)
	case strings.HasPrefix(message, "Cannot determine join keys"): // The rest is the condition as it was rewritten.
		return fault.Invalid("", "ClickHouse cannot determine join keys: add an equality between the two sides to ON, or write an inner join")
	case slices.Contains(tooLargeCodes, code):
		return fault.TooLarge("%s", message)
	case slices.Contains(unavailableCodes, code):
		return fault.Unavailable("ClickHouse cannot do this now: %s", message)
	default:
		return fault.Invalid("", "%s", message)
	}
}

var (
	// From any of these on, a message quotes the statement as it was sent, with its physical names.
	quotesStatement = regexp.MustCompile(`(?is)[.:,]?\s*\b(in scope|in query|while executing|while processing|` +
		`while reading|while pushing|while converting|stack trace|expected one of)\b.*`)
	suggestion     = regexp.MustCompile(`Maybe you meant: \[[^\]]*\]`)
	syntaxError    = regexp.MustCompile(`(?s)^Syntax error.*?\(line \d+, col \d+\): ([^\n]*?)(?:\n|\. Expected |$)`)
	generatedAlias = regexp.MustCompile(`__table\d+\.`)
)

// tidy keeps what a message says of the user's own SQL.
func (d *driver) tidy(exception *engine.Exception) string {
	message := quotesStatement.ReplaceAllString(exception.Message, "")
	if exception.Code == codeSyntax {
		// Its position counts the SQL that was put around the user's, which ends in a bracket.
		if m := syntaxError.FindStringSubmatch(message); m != nil && m[1] == ")" {
			return "syntax error: the query ends too soon"
		} else if m != nil {
			return "syntax error at " + fault.Quote(m[1])
		}
	}
	if hint := suggestion.FindString(exception.Message); hint != "" && !strings.Contains(message, hint) {
		message += ". " + hint
	}
	const name, quote = `[\pL\pM\pN_]+`, "[`\"]?"
	physical := regexp.MustCompile(quote + `\b` + d.prefix + name + quote + `\.` + quote + name + quote + `( \([0-9a-f-]{36}\))?`)
	return strings.TrimSpace(generatedAlias.ReplaceAllString(physical.ReplaceAllString(message, "(a stored table)"), ""))
}
