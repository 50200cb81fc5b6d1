package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

var (
	admin = access.Principal{ID: "admin", Admin: true}
	// member is no administrator, so it goes through every access check.
	member = access.Principal{ID: "member", Spaces: []string{catalog.DefaultSpace}}
)

// errSkipped is wrapped by a benchmark that lacks a server.
var errSkipped = errors.New("skipped")

// lab gives one benchmark its stores, and closes and removes them afterwards.
type lab struct {
	scale float64
	root  string
	// data is a folder that all benchmarks share.
	data    string
	made    int
	closers []func() error
}

// scaled is n at the chosen scale, and at least 1.
func (l *lab) scaled(n int) int { return max(1, int(float64(n)*l.scale)) }

// path returns a new path that ends in name.
func (l *lab) path(name string) string {
	l.made++
	return filepath.Join(l.root, fmt.Sprintf("f%d_%s", l.made, name))
}

// later registers a cleanup. The lab's close runs them in reverse order.
func (l *lab) later(do func() error) { l.closers = append(l.closers, do) }

func (l *lab) close() error {
	var errs []error
	for _, do := range slices.Backward(l.closers) {
		errs = append(errs, do())
	}
	l.closers = nil
	return errors.Join(errs...)
}

// eachRound returns a trial's reset that gives open an empty lab, and removes that of the round before.
func (l *lab) eachRound(open func(context.Context, *lab) error) func(context.Context) error {
	round := &lab{scale: l.scale, root: l.path("round")}
	l.later(round.close)
	return func(ctx context.Context) error {
		if err := errors.Join(round.close(), os.RemoveAll(round.root), os.Mkdir(round.root, 0o700)); err != nil {
			return err
		}
		return open(ctx, round)
	}
}

// server returns the URL in a variable such as VINTAGE_TEST_POSTGRES.
func (l *lab) server(variable string) (*url.URL, error) {
	if os.Getenv(variable) == "" {
		return nil, fmt.Errorf(`%w, as %s is not set; eval "$(.ci/services start)" sets it`, errSkipped, variable)
	}
	return url.Parse(os.Getenv(variable))
}

// catalog opens a new catalog on a SQLite file and a DuckDB file, as the server does.
func (l *lab) catalog(ctx context.Context) (*catalog.Catalog, error) {
	wh, err := duckdb.Open(ctx, duckdb.Config{Path: l.path("warehouse.duckdb")})
	if err != nil {
		return nil, err
	}
	return l.catalogAt(ctx, l.path("catalog.sqlite"), wh)
}

// catalogAt opens a catalog on a SQLite file. Closing the lab closes wh too.
func (l *lab) catalogAt(ctx context.Context, path string, wh *warehouse.Warehouse) (*catalog.Catalog, error) {
	l.later(wh.Close)
	db, err := catalogdb.SQLite(path)
	if err != nil {
		return nil, err
	}
	l.later(db.Close)
	return catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh})
}

// duckDB opens a new file with the engine's own settings, for a baseline.
func (l *lab) duckDB() (*sql.DB, error) { return l.duckDBAt(l.path("bare.duckdb")) }

func (l *lab) duckDBAt(path string) (*sql.DB, error) {
	return l.openSQL("duckdb", path+"?autoinstall_known_extensions=false")
}

// openSQL opens a pool that is closed with the lab.
func (l *lab) openSQL(driver, dsn string) (*sql.DB, error) {
	db, err := sql.Open(driver, dsn)
	if err == nil {
		l.later(db.Close)
	}
	return db, err
}

// repeat calls do with 0 to n-1, and stops at the first error.
func repeat(n int, do func(i int) error) error {
	for i := range n {
		if err := do(i); err != nil {
			return err
		}
	}
	return nil
}

// execAll runs the statements in order.
func execAll(ctx context.Context, db *sql.DB, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%.60q: %w", statement, err)
		}
	}
	return nil
}
