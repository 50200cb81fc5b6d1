// Package sqlite connects to a SQLite file, which it opens read-only.
//
// A column's type follows from the one declared. SQLite does not enforce that, so each value is
// checked, and one that does not fit is an error. A host's own pool may be of any SQLite driver.
package sqlite

import (
	"context"
	"database/sql"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	engine "modernc.org/sqlite"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
)

// Kind is the kind "sqlite", whose URL is sqlite:PATH, or the path alone.
func Kind() connector.Kind {
	return connector.Kind{Name: "sqlite", Open: func(settings connector.Settings) (connector.Driver, error) {
		return sqlsource.Open(settings, dialect(), open, func(s *sqlsource.Source) connector.Driver { return driver{s} })
	}}
}

type driver struct{ *sqlsource.Source }

var (
	quote   = sqlsource.Quoter(`"`, `"`)
	literal = sqlsource.Quoter("'", "'")
)

func dialect() sqlsource.Dialect {
	return sqlsource.Dialect{
		Begin: begin, Classify: classify, Quote: quote, Condition: condition, Decode: decode, Exact: exact(),
		Comparer: sqlsource.Comparer{
			Compare: compare,
			Bytes:   func(ref string, _ connector.SourceColumn) string { return "CAST(" + ref + " AS BLOB)" },
			Class:   func(ref string) string { return "replace(typeof(" + ref + "), 'real', 'integer')" },
		},
		// An expression has no declared type, by which a driver would turn text into a time.
		Select: func(ref string, _ connector.SourceColumn) string { return "+" + ref },
	}
}

var scheme = regexp.MustCompile(`^(sqlite3?|file):(//)?`)

func open(settings connector.Settings) (*sql.DB, error) {
	if settings.Secret != "" {
		return nil, fault.Invalid("secret", "a SQLite file has no password")
	}
	path := scheme.ReplaceAllString(settings.URL, "")
	if path == "" || path == ":memory:" || strings.ContainsAny(path, "?\x00") || strings.Contains(path, "://") {
		return nil, fault.Invalid("url", "write sqlite:PATH, with the path of a file and no options")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, fault.Invalid("url", "%v", err)
	}
	address := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "mode=ro&_pragma=busy_timeout(10000)",
	}
	dialer, err := engine.NewConnector(address.String())
	if err != nil {
		return nil, fault.Invalid("url", "%v", err)
	}
	db := sql.OpenDB(dialer)
	db.SetMaxIdleConns(0) // An idle session would go on reading a file that has been replaced.
	return db, nil
}

func begin(ctx context.Context, s *sqlsource.Session, _ sqlsource.Purpose) error {
	var before int
	if err := s.Scan(ctx, "PRAGMA query_only", &before); err != nil {
		return err
	}
	if err := s.Change(ctx, "PRAGMA query_only = 1", "PRAGMA query_only = "+strconv.Itoa(before)); err != nil {
		return err
	}
	if err := s.Change(ctx, "BEGIN", "ROLLBACK"); err != nil {
		return err
	}
	// The snapshot dates from the first read.
	return s.Scan(ctx, "SELECT count(*) FROM sqlite_master", new(int))
}

var (
	decoration  = regexp.MustCompile(`^SQL logic error: | \(\d+\)$`)
	unavailable = regexp.MustCompile(`^(unable to open|database is locked|database table is locked|file is not a database|disk I/O error|` +
		`database disk image is malformed|database or disk is full|attempt to write a readonly|out of memory|sql: )`)
)

// classify goes by SQLite's messages, which every driver passes on.
func classify(err error) error {
	switch message := decoration.ReplaceAllString(err.Error(), ""); {
	case strings.HasPrefix(message, "no such table"), strings.HasPrefix(message, "no such column"):
		return fault.NotFound("%s", message)
	case unavailable.MatchString(message):
		return fault.Unavailable("the SQLite file cannot be read: %s", message)
	default:
		return fault.Invalid("", "%s", message)
	}
}
