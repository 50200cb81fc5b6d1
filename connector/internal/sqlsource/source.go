// Package sqlsource is shared by the connectors that use database/sql. It has sessions whose settings
// are restored after use, the SQL of a read, and exact decoding of rows.
package sqlsource

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Purpose is what a session is for.
type Purpose int

// The purposes.
const (
	OneRead Purpose = iota
	SeveralReads
)

// Dialect is what differs among sources.
type Dialect struct {
	// Begin makes a new session read-only, and gives it the settings that reads rely on.
	Begin func(ctx context.Context, s *Session, purpose Purpose) error
	// Classify gives the engine's own error a kind. It returns nil for any other.
	Classify func(error) error
	Quote    func(name string) string
	// Select is the expression that yields a column exactly.
	Select func(ref string, c connector.SourceColumn) string
	// Condition holds for every row that passes the filter. It is empty if there is no safe one.
	Condition func(ref string, f connector.Filter) string
	// Comparer is needed if discovery sets a Comparison or a Collation.
	Comparer Comparer
	// Exact, if set, lets the source order and total rows.
	Exact Exact
	// Admit, if set, can refuse to read some tables.
	Admit func(ctx context.Context, s *Session, tables []connector.TableName) error
	// Decode turns what was scanned, which is not nil, into a value of the column's type.
	Decode func(raw any, c connector.SourceColumn, warn connector.Warn) (warehouse.Value, error)
	// Finish, if set, fails a result that the server has cut short without an error.
	Finish func(ctx context.Context, s *Session) error
	// NoTLS is the URL's option that turns TLS off, for messages.
	NoTLS string
	// Top writes a limit as TOP, and not as LIMIT.
	Top bool
	// Prepare sends reads as prepared statements.
	Prepare bool
}

// Source is a pool of sessions.
type Source struct {
	DB *sql.DB
	// Borrowed says that DB is the host's.
	Borrowed bool
	Dialect  Dialect
}

// Open uses the host's pool, or else calls open. The driver that wrap returns owns the source.
func Open(
	settings connector.Settings, dialect Dialect, open func(connector.Settings) (*sql.DB, error), wrap func(*Source) connector.Driver,
) (connector.Driver, error) {
	if settings.DB != nil {
		return wrap(&Source{DB: settings.DB, Borrowed: true, Dialect: dialect}), nil
	}
	db, err := open(settings)
	if err != nil {
		return nil, err
	}
	return wrap(&Source{DB: db, Dialect: dialect}), nil
}

// Ping implements [connector.Driver].
func (s *Source) Ping(ctx context.Context) error {
	return s.With(ctx, func(*Session) error { return nil })
}

// Close implements [connector.Driver].
func (s *Source) Close() error {
	if s.Borrowed {
		return nil
	}
	return s.DB.Close()
}

func (s *Source) classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case fault.Refused(err) || errors.Is(err, fault.ErrUnavailable):
		return err
	}
	if known := s.Dialect.Classify(err); known != nil {
		return known
	}
	// The cause is not wrapped, since io.EOF would pass for the end of a result.
	message := err.Error()
	if !s.Borrowed {
		message = AdviseOnTLS(message, s.Dialect.NoTLS)
	}
	return fault.Unavailable("the source is not answering: %s", message)
}

// ParseURL reads the URL of a server, with the secret as its password if there is one. The form,
// such as "mysql://USER@HOST/DATABASE", is shown in errors, which never quote the URL.
func ParseURL(settings connector.Settings, form string, schemes, options []string) (*url.URL, error) {
	address, err := url.Parse(settings.URL)
	if err == nil {
		_, err = url.ParseQuery(address.RawQuery)
	}
	// An @ past the host means that a password with a / or ? in it was taken for something else.
	if err != nil || !slices.Contains(schemes, address.Scheme) || address.Hostname() == "" || address.Fragment != "" ||
		strings.Contains(address.EscapedPath()+address.RawQuery, "@") {
		return nil, fault.Invalid("url", "the URL was not understood: write %s, with special characters percent-encoded", form)
	}
	for option := range address.Query() {
		if !slices.Contains(options, option) {
			allowed := strings.Join(options, ", ")
			return nil, fault.Invalid("url", "the URL's option %s is not allowed: the options are %s", fault.Quote(option), allowed)
		}
	}
	if settings.Secret != "" {
		address.User = url.UserPassword(address.User.Username(), settings.Secret)
	}
	return address, nil
}
