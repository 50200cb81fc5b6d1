// Package postgres is the kind of connection for PostgreSQL. It needs no cgo.
//
// All its work is done in read-only transactions, and rows come by COPY. A capture is parsed with
// PostgreSQL's own grammar, and may call only built-in functions that reach nothing but their
// arguments.
package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
)

// Kind is "postgres". Its URL is postgres://USER:PASSWORD@HOST:PORT/DATABASE, and a secret is the
// password. A host's own pool must be on pgx's stdlib driver.
func Kind() connector.Kind {
	return connector.Kind{Name: "postgres", Options: []string{connector.OptionRowSecurity}, Open: open}
}

type source struct {
	db *sql.DB
	// borrowed is set for a host's pool.
	borrowed bool
	// rowSecurity lets policies hide rows. Otherwise the server refuses a query that one applies to.
	rowSecurity bool
}

func open(s connector.Settings) (connector.Driver, error) {
	rowSecurity, err := sqlsource.RowSecurityMeant(s)
	if err != nil {
		return nil, err
	}
	if s.DB != nil {
		if _, ok := s.DB.Driver().(*stdlib.Driver); !ok {
			return nil, fault.Invalid("database", "the pool must be opened with github.com/jackc/pgx/v5/stdlib, since rows are read by COPY")
		}
		return &source{db: s.DB, borrowed: true, rowSecurity: rowSecurity}, nil
	}
	cfg, err := parseURL(s.URL)
	if err != nil || !strings.HasPrefix(s.URL, "postgres://") && !strings.HasPrefix(s.URL, "postgresql://") {
		// The library's error quotes the URL.
		const form = "postgres://USER:PASSWORD@HOST:5432/DATABASE"
		return nil, fault.Invalid("url", "must be like %s, with special characters percent-encoded, and any file that it names readable", form)
	}
	cfg.Password = cmp.Or(s.Secret, cfg.Password)
	cfg.ConnectTimeout = cmp.Or(cfg.ConnectTimeout, 10*time.Second)
	cfg.RuntimeParams["application_name"] = cmp.Or(cfg.RuntimeParams["application_name"], "vintage")
	db := stdlib.OpenDB(*cfg)
	db.SetMaxOpenConns(16)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return &source{db: db, rowSecurity: rowSecurity}, nil
}

func (s *source) Ping(ctx context.Context) error {
	return s.ask(ctx, func(*pgx.Conn) error { return nil })
}

func (s *source) Close() error {
	if s.borrowed {
		return nil
	}
	return s.db.Close()
}

// classify gives a kind to an error from the server or the network.
func classify(ctx context.Context, err error) error {
	if err == nil || fault.Refused(err) || errors.Is(err, fault.ErrUnavailable) {
		return err
	}
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done() // The server's timer can beat ours.
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); !answered || connecting {
		message := strings.Join(strings.Fields(err.Error()), " ")
		return fault.Unavailable("PostgreSQL cannot be reached: %s", sqlsource.AdviseOnTLS(message, "sslmode=disable"))
	}
	switch code := refusal.Code; {
	case code == "42501" && refusal.Routine == "check_enable_rls": // The message may be in any language.
		return sqlsource.RowsHidden("use an account with BYPASSRLS, which a view's owner needs too")
	case code == "42P01" || code == "42703" || code == "3F000":
		return fault.NotFound("%s", refusal.Message)
	case len(code) == 5 && strings.Contains("08 28 40 53 55 57 58 XX", code[:2]):
		return fault.Unavailable("PostgreSQL: %s", refusal.Message)
	}
	return fault.Invalid("", "PostgreSQL: %s", refusal.Message)
}
