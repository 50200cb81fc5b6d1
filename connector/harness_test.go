package connector_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/postgres"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// fixture is a catalog with the connection db, to an empty PostgreSQL database behind a proxy.
type fixture struct {
	*catalogtest.Env
	t           *testing.T
	config      connector.Config
	connections *connector.Connections
	models      *model.Models
	source      *sql.DB
	line        *proxy.Proxy
	watch       *watch
	service     *memory
}

// each runs test on both pairings of stores.
func each(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) { test(t, newFixture(t, env)) })
}

// embedded is for what does not depend on the warehouse.
func embedded(t *testing.T) *fixture {
	t.Parallel()
	return newFixture(t, catalogtest.New(t))
}

func newFixture(t *testing.T, env *catalogtest.Env) *fixture {
	address := sourcetest.Server(t, "VINTAGE_TEST_POSTGRES")
	address.Path = "/" + sourcetest.CreateDatabase(t, sourcetest.Pool(t, "pgx", address.String()))
	f := &fixture{Env: env, t: t, source: sourcetest.Pool(t, "pgx", address.String()), line: proxy.New(t, address.String()), watch: &watch{}, service: &memory{}}
	f.config = connector.Config{
		Kinds:      []connector.Kind{f.watch.over(postgres.Kind()), f.service.kind()},
		SecretsKey: connector.KeyFile(filepath.Join(t.TempDir(), "key")),
		Databases:  map[string]*sql.DB{"app": f.source},
	}
	f.reopen()
	var err error
	f.models, err = model.Open(t.Context(), env.Catalog)
	require.NoError(t, err)
	f.connect(connector.Definition{Name: "db", Kind: "postgres", URL: f.line.URL, Spaces: []string{"default"}})
	return f
}

func (f *fixture) reopen() {
	connections, err := connector.Open(f.t.Context(), f.Catalog, f.config)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { require.NoError(f.t, connections.Close()) })
	f.connections = connections
}

func (f *fixture) connect(def connector.Definition) connector.Connection {
	f.t.Helper()
	saved, err := f.connections.Save(f.t.Context(), f.Admin, def)
	require.NoError(f.t, err)
	return saved
}

// do runs statements at the source.
func (f *fixture) do(statements string) {
	f.t.Helper()
	_, err := f.source.ExecContext(f.t.Context(), statements)
	require.NoError(f.t, err)
}

func (f *fixture) tryExpose(connection string, tables ...connector.Exposure) ([]catalog.Saved, error) {
	return f.connections.Expose(f.t.Context(), f.Admin, "", connection, tables, catalog.SaveOptions{})
}

func (f *fixture) expose(tables ...connector.Exposure) []catalog.Saved {
	f.t.Helper()
	saved, err := f.tryExpose("db", tables...)
	require.NoError(f.t, err)
	return saved
}

func (f *fixture) exposeAll() []catalog.Saved {
	f.t.Helper()
	return f.expose(connector.Exposure{Table: connector.AllTables})
}

func (f *fixture) tryCapture(capture connector.Capture) error {
	if capture.Connection == "" {
		capture.Connection = "db"
	}
	_, err := f.connections.SaveCapture(f.t.Context(), f.Member, "", capture, catalog.SaveOptions{})
	return err
}

func (f *fixture) capture(capture connector.Capture) {
	f.t.Helper()
	require.NoError(f.t, f.tryCapture(capture))
}

func (f *fixture) tryBuild(table string) (catalog.Run, error) {
	runs, err := runner.New(f.Catalog, runner.Config{}).Build(f.t.Context(), f.Admin, runner.Request{Tables: []string{table}})
	if len(runs) == 0 {
		return catalog.Run{}, err
	}
	return runs[len(runs)-1], err
}

func (f *fixture) build(table string) catalog.Run {
	f.t.Helper()
	run, err := f.tryBuild(table)
	require.NoError(f.t, err)
	return run
}

func (f *fixture) apply(text string) ([]apply.Result, error) {
	return apply.New(f.Catalog, append(f.connections.Sections(), f.models.Sections()...)...).Apply(f.t.Context(), f.Admin,
		apply.Request{Files: []apply.File{{Name: "f.yaml", Content: text}}, Env: map[string]string{"DB_URL": f.line.URL}})
}

func (f *fixture) define(text string) []apply.Result {
	f.t.Helper()
	results, err := f.apply(text)
	require.NoError(f.t, err)
	return results
}

// refused returns the error of a member's query that must fail.
func (f *fixture) refused(sql string) error {
	f.t.Helper()
	rows, err := f.Query(f.t.Context(), f.Member, catalog.Query{SQL: sql})
	if err == nil {
		_, err = warehouse.ReadAll(f.t.Context(), rows)
	}
	require.Error(f.t, err, sql)
	return err
}

func (f *fixture) table(name string) catalog.Table {
	f.t.Helper()
	table, err := f.Table(f.t.Context(), f.Member, catalog.Ref{Name: name})
	require.NoError(f.t, err)
	return table
}

// physical counts the tables that the warehouse holds for the catalog.
func (f *fixture) physical() int {
	return len(enginetest.Objects(f.t, f.Config.Warehouse, pairing.StorageSchema))
}

// watch sees what a real driver is asked, and lets a test act after each batch of rows.
type watch struct {
	mu    sync.Mutex
	reads []connector.Read
	after func()
}

type database interface {
	connector.Driver
	connector.Discoverer
	connector.Snapshotter
	connector.Capturer
	connector.Checker
}

func (w *watch) over(kind connector.Kind) connector.Kind {
	open := kind.Open
	kind.Open = func(s connector.Settings) (connector.Driver, error) {
		driver, err := open(s)
		if err != nil {
			return nil, err
		}
		return watchedDriver{driver.(database), w}, nil
	}
	return kind
}

// take returns the reads since it was last called.
func (w *watch) take() (reads []connector.Read) {
	w.mu.Lock()
	defer w.mu.Unlock()
	reads, w.reads = w.reads, nil
	return reads
}

func (w *watch) read(ctx context.Context, source connector.TableReader, r connector.Read) (warehouse.Reader, error) {
	w.mu.Lock()
	w.reads = append(w.reads, r)
	w.mu.Unlock()
	rows, err := source.Read(ctx, r)
	return watchedReader{rows, w}, err
}

type watchedDriver struct {
	database
	watch *watch
}

func (d watchedDriver) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	return d.watch.read(ctx, d.database, r)
}

func (d watchedDriver) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	rows, err := d.database.Capture(ctx, q)
	return watchedReader{rows, d.watch}, err
}

func (d watchedDriver) Snapshot(ctx context.Context) (connector.Snapshot, error) {
	snapshot, err := d.database.Snapshot(ctx)
	return watchedSnapshot{snapshot, d.watch}, err
}

type watchedSnapshot struct {
	connector.Snapshot
	watch *watch
}

func (s watchedSnapshot) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	return s.watch.read(ctx, s.Snapshot, r)
}

type watchedReader struct {
	warehouse.Reader
	watch *watch
}

func (r watchedReader) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	if err == nil && r.watch.after != nil {
		r.watch.after()
	}
	return batch, err
}
