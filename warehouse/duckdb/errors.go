package duckdb

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	engine "github.com/duckdb/duckdb-go/v2"

	"github.com/vintage-data/vintage/internal/fault"
)

// noMemory matches an out-of-memory error that an append or a commit has passed on without its type.
var noMemory = regexp.MustCompile(`^((TransactionContext Error|Failed to append|Failed to commit): )*` +
	`(could not allocate|failed to allocate|failed to pin) `)

// pastLimit matches the errors of [unless] and of [driver.noRoom].
var pastLimit = regexp.MustCompile(`^(?:Not implemented Error: Unknown TimeZone|Invalid Input Error:) '` + overLimit + `([^']*)`)

// classify gives the engine's error a kind. After ctx has ended, the reason for that is the error.
func classify(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return fmt.Errorf("DuckDB: %w", err)
	}
	// The excerpt shows the wrapped SQL, with physical names and line numbers that are not the user's.
	message, _, _ := strings.Cut(failure.Msg, "\n\nLINE ")
	if failure.Type == engine.ErrorTypeOutOfMemory || noMemory.MatchString(message) {
		first, _, _ := strings.Cut(message, "\n")
		return fault.TooLarge("%s", first)
	}
	if problem := pastLimit.FindStringSubmatch(message); problem != nil {
		return fault.TooLarge("%s", problem[1])
	}
	switch failure.Type {
	case engine.ErrorTypeIO, engine.ErrorTypeTransaction, engine.ErrorTypeConnection:
		return fault.Unavailable("DuckDB: %s", message)
	case engine.ErrorTypeFatal, engine.ErrorTypeInternal:
		return fault.Unavailable("DuckDB failed, and may have to be opened again: %s", message)
	case engine.ErrorTypeCatalog:
		// Its suggestions are other tables' physical names.
		message, _, _ = strings.Cut(message, "\nDid you mean")
	}
	return fault.Invalid("", "%s", shorten(message))
}

var (
	noOverload = regexp.MustCompile(`(?s)^(Binder Error: No function matches [^']*'[^(]*\((.*?)\)')\. You might need(.*)`)
	typeSize   = regexp.MustCompile(`\([\d,]+\)`)
)

// shorten puts what to write in place of advice that is long, or that a user cannot follow.
func shorten(message string) string {
	if strings.Contains(message, "Deprecated lambda arrow") {
		return "DuckDB has no lambda with an arrow: write lambda x: x + 1 for x -> x + 1"
	}
	m := noOverload.FindStringSubmatch(message)
	if m == nil {
		return message
	}
	// Every stored integer is a BIGINT, which DuckDB does not narrow by itself.
	narrow := strings.NewReplacer(
		"BIGINT", "INTEGER", "HUGEINT", "INTEGER", "INTEGER_LITERAL", "INTEGER", "STRING_LITERAL", "VARCHAR", ", ", `, \S+ `)
	candidate := `\(\S+ ` + narrow.Replace(regexp.QuoteMeta(typeSize.ReplaceAllString(m[2], ""))) + `[,)]`
	if fits, _ := regexp.MatchString(candidate, m[3]); fits {
		return m[1] + ": write CAST(n AS INTEGER) for the integer"
	}
	return m[1] + ": check the number of arguments, or cast one"
}

// classifyAppend is classify for an appender's errors, which have no type. The rows have been
// checked, so they are never the cause.
func classifyAppend(ctx context.Context, err error) error {
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Type == engine.ErrorTypeInvalid {
		err = &engine.Error{Type: engine.ErrorTypeIO, Msg: failure.Msg}
	}
	return classify(ctx, err)
}

// engineError makes an error of a message from the C API, with the type that classify needs.
func engineError(message string) error {
	prefix, _, _ := strings.Cut(message, " Error: ")
	return &engine.Error{Msg: message, Type: map[string]engine.ErrorType{
		"Out of Memory": engine.ErrorTypeOutOfMemory, "IO": engine.ErrorTypeIO, "TransactionContext": engine.ErrorTypeTransaction,
		"Connection": engine.ErrorTypeConnection, "FATAL": engine.ErrorTypeFatal, "INTERNAL": engine.ErrorTypeInternal,
		"Catalog": engine.ErrorTypeCatalog,
	}[prefix]}
}
