// Package catalogtest gives a host's tests a catalog in one call: in memory, on DuckDB and SQLite,
// with ready principals and a clock that the test moves. It needs cgo.
package catalogtest

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// Env is a catalog and what it was opened with. It is closed when the test ends.
type Env struct {
	*catalog.Catalog
	Config catalog.Config
	Clock  *Clock
	// Admin administers the instance. Member and Colleague are plain members of the default space.
	Admin, Member, Colleague access.Principal

	t testing.TB
}

// New returns an empty catalog.
func New(t testing.TB) *Env {
	t.Helper()
	return Open(t, catalog.Config{})
}

// Open is New with some settings given. A DB or Warehouse that is nil is made in memory.
func Open(t testing.TB, cfg catalog.Config) *Env {
	t.Helper()
	var err error
	if cfg.DB == nil {
		cfg.DB, err = catalogdb.Memory()
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, cfg.DB.Close()) })
	}
	if cfg.Warehouse == nil {
		cfg.Warehouse, err = duckdb.Open(t.Context(), duckdb.Config{})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, cfg.Warehouse.Close()) })
	}
	env := &Env{
		Clock:     &Clock{now: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)},
		Admin:     access.Principal{ID: "admin", Admin: true},
		Member:    access.Principal{ID: "member", Spaces: []string{catalog.DefaultSpace}},
		Colleague: access.Principal{ID: "colleague", Spaces: []string{catalog.DefaultSpace}},
		t:         t,
	}
	if cfg.Now == nil {
		cfg.Now = env.Clock.Now
	}
	env.Config = cfg
	env.Catalog, err = catalog.Open(t.Context(), cfg)
	require.NoError(t, err)
	return env
}

// Load is package connector's Load, on this catalog.
func (env *Env) Load(
	ctx context.Context, who access.Principal, table catalog.Ref, rows warehouse.Reader, opts catalog.LoadOptions,
) (catalog.Run, error) {
	return (*core.Catalog)(env.Catalog).Parts().Imports.Load(ctx, who, table, rows, opts)
}

// Load makes the structs a new version of a table in the default space, as Member.
func Load[T any](env *Env, table string, structs []T) catalog.Run {
	env.t.Helper()
	rows, err := warehouse.FromStructs(structs)
	require.NoError(env.t, err)
	run, err := env.Load(env.t.Context(), env.Member, catalog.Ref{Name: table}, rows, catalog.LoadOptions{})
	require.NoError(env.t, err)
	return run
}

// Select runs a query as Member, and scans its rows as [warehouse.Collect] does.
func Select[T any](env *Env, sql string, params ...any) []T {
	env.t.Helper()
	rows, err := catalog.Select[T](env.t.Context(), env.Catalog, env.Member, catalog.Query{SQL: sql, Params: params})
	require.NoError(env.t, err, sql)
	return rows
}

// LoadText is [Load] for rows written as text:
//
//	env.LoadText("orders", "id integer; total decimal(38,2)", "1|9.50", "2|NULL")
func (env *Env) LoadText(table, columns string, rows ...string) catalog.Run {
	env.t.Helper()
	run, err := env.Load(env.t.Context(), env.Member, catalog.Ref{Name: table}, Rows(env.t, columns, rows...), catalog.LoadOptions{})
	require.NoError(env.t, err)
	return run
}

// Rows reads columns and rows written as [Env.LoadText] takes them.
func Rows(t testing.TB, columns string, lines ...string) warehouse.Reader {
	t.Helper()
	var schema warehouse.Schema
	for column := range strings.SplitSeq(columns, ";") {
		name, typeName, _ := strings.Cut(strings.TrimSpace(column), " ")
		columnType, err := warehouse.ParseType(typeName)
		require.NoError(t, err)
		schema = append(schema, warehouse.Column{Name: name, Type: columnType})
	}
	rows := make([]warehouse.Row, len(lines))
	for r, line := range lines {
		cells := strings.Split(line, "|")
		require.Len(t, cells, len(schema), line)
		rows[r] = make(warehouse.Row, len(schema))
		for i, text := range cells {
			if text != "NULL" {
				var err error
				rows[r][i], err = warehouse.Parse(schema[i].Type, text)
				require.NoError(t, err)
			}
		}
	}
	return warehouse.FromRows(schema, rows...)
}

// QueryText runs a query as Member, and writes its rows as [Env.LoadText] takes them.
func (env *Env) QueryText(sql string, params ...any) []string {
	env.t.Helper()
	rows, err := env.Query(env.t.Context(), env.Member, catalog.Query{SQL: sql, Params: params})
	require.NoError(env.t, err, sql)
	return Text(env.t, rows)
}

// Text reads all the rows, and writes them as [Env.LoadText] takes them.
func Text(t testing.TB, rows warehouse.Reader) []string {
	t.Helper()
	var lines []string
	for row, err := range warehouse.All(t.Context(), rows) {
		require.NoError(t, err)
		cells := make([]string, len(row))
		for i, v := range row {
			cells[i] = v.String()
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

// Clock stands still, at the start of 2026, until it is moved.
type Clock struct {
	mu  sync.Mutex
	now time.Time
}

// Now returns the clock's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Advance moves the clock on.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
}
