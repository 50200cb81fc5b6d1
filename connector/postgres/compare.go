package postgres

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
)

// comparer is never changed.
var comparer = sqlsource.Comparer{
	Compare: compare,
	Bytes:   func(ref string, _ connector.SourceColumn) string { return ref + `::pg_catalog.text COLLATE "C"` },
	Text:    func(bytes string) string { return bytes },
	Equals:  func(c connector.SourceColumn) string { return operator(c, "=") },
}

func compare(ref string, t connector.Test) string {
	if t.Column.Comparison == connector.Typed {
		ref += "::" + t.Column.Native // A domain over an enum has no operators of its own.
	}
	// No text of PostgreSQL's has a NUL, which would end the statement. As an escape it is refused.
	value := "E" + quoteText(strings.NewReplacer(`\`, `\\`, "\x00", `\x00`).Replace(t.Value))
	if t.Op == "LIKE" {
		return ref + " " + operator(t.Column, "~~") + " pg_catalog.like_escape(" + value + ", '!')"
	}
	return ref + " " + operator(t.Column, t.Op) + " " + value
}

// operator names that of a citext which is off the search path, since text's would be used in its place.
func operator(c connector.SourceColumn, op string) string {
	if m := citextType.FindStringSubmatch(c.Native); m != nil && m[1] != "" {
		return "OPERATOR(" + m[1] + op + ")"
	}
	return op
}

// explainTests gives the remedy if the server cannot compile a comparison, as with an enum's unknown label.
// An error with a position is about the statement's text, so it quotes no row.
func explainTests(err error, tests []connector.Test) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || len(tests) == 0 {
		return err
	}
	unsupported := refusal.Code == "0A000" && tests[0].Op == "LIKE" // Before version 18, under a nondeterministic collation.
	if !unsupported && (refusal.Position == 0 || !strings.HasPrefix(refusal.Code, "22") && refusal.Code != "42883") {
		return err
	}
	return fault.Conflict("PostgreSQL cannot compare a column with a filter or a key (%s): "+
		"correct that, or give the column the type string under types to compare it as text", refusal.Message)
}
