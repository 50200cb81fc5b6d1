// Package catalogdb opens the databases that the binary and the tests keep a catalog in. A host
// brings its own.
package catalogdb

import (
	"database/sql"
	"net/url"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite" // Registers the driver.

	"github.com/vintage-data/vintage/internal/fault"
)

// Memory returns a new SQLite database that lasts until it is closed.
func Memory() (*bun.DB, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // Each connection would have a database of its own.
	return bun.NewDB(db, sqlitedialect.New()), nil
}

// SQLite opens a file, in which a commit is durable and readers do not wait for writers.
func SQLite(path string) (*bun.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{Scheme: "file", Path: filepath.ToSlash(path), OmitHost: true,
		RawQuery: "_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)&_pragma=synchronous(full)"}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(32) // A new connection must parse the whole schema.
	return bun.NewDB(db, sqlitedialect.New()), nil
}

// Postgres opens the database at a postgres:// URL.
func Postgres(address string) (*bun.DB, error) {
	cfg, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, fault.Invalid("", "the catalog's URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	// bun sends no parameters, so preparing a statement would only add a round trip.
	cfg.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	db := stdlib.OpenDB(*cfg)
	db.SetMaxOpenConns(20)
	db.SetMaxIdleConns(20)
	return bun.NewDB(db, pgdialect.New()), nil
}
