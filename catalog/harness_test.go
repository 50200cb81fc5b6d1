package catalog_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is one process's view of a catalog, with the real origins and one that a test steers.
type fixture struct {
	*catalogtest.Env
	t        *testing.T
	ctx      context.Context
	models   *model.Models
	releases *release.Releases
	runner   *runner.Runner
	script   *script
}

func each(t *testing.T, test func(*fixture)) {
	eachWith(t, catalog.Config{}, test)
}

func eachWith(t *testing.T, cfg catalog.Config, test func(*fixture)) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) { test(open(t, p.Config(t, cfg))) })
}

func open(t *testing.T, cfg catalog.Config) *fixture {
	f := &fixture{Env: catalogtest.Open(t, cfg), t: t, ctx: t.Context(), script: &script{}}
	var err error
	f.models, err = model.Open(f.ctx, f.Catalog)
	require.NoError(t, err)
	f.releases, err = release.Open(f.ctx, f.Catalog)
	require.NoError(t, err)
	require.NoError(t, enginetest.Parts(f.Catalog).Origins.Register(f.ctx, origin.Module{Name: "test", Origins: map[string]origin.Origin{"scripted": f.script}}))
	f.runner = runner.New(f.Catalog, runner.Config{})
	return f
}

// another opens the same stores again, as a second process would. It shares the clock.
func (f *fixture) another() *fixture {
	other := open(f.t, f.Config)
	other.Clock = f.Clock
	return other
}

func ref(name string) catalog.Ref { return catalog.Ref{Name: name} }

// must returns the value of a call that has to succeed: must(f.Table(...))(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

func (f *fixture) define(who access.Principal, definitions ...model.Definition) {
	f.t.Helper()
	must(f.models.SaveAll(f.ctx, who, "", definitions, catalog.SaveOptions{}))(f.t)
}

func (f *fixture) derive(name, sql string) {
	f.t.Helper()
	f.define(f.Member, model.Derived{Name: name, SQL: sql})
}

// build returns each table's state, as "name state".
func (f *fixture) build(tables ...string) []string {
	f.t.Helper()
	return states(must(f.runner.Build(f.ctx, f.Member, runner.Request{Tables: tables}))(f.t))
}

func states(runs []catalog.Run) []string {
	var lines []string
	for _, run := range runs {
		lines = append(lines, run.Table+" "+string(run.State))
	}
	return lines
}

func (f *fixture) table(name string) catalog.Table {
	f.t.Helper()
	return must(f.Table(f.ctx, f.Admin, ref(name)))(f.t)
}

func (f *fixture) runs(table string) []catalog.Run {
	f.t.Helper()
	return must(f.Runs(f.ctx, f.Admin, ref(table), catalog.Paging{}))(f.t).Items
}

func (f *fixture) versions(table string) []int {
	f.t.Helper()
	var numbers []int
	for _, v := range must(f.Versions(f.ctx, f.Admin, ref(table), catalog.Paging{}))(f.t).Items {
		numbers = append(numbers, v.Number)
	}
	return numbers
}

// try runs a query to its end, and returns only its error.
func (f *fixture) try(who access.Principal, sql string) error {
	return drain(f.Query(f.ctx, who, catalog.Query{SQL: sql}))
}

func drain(rows warehouse.Reader, err error) error {
	if err != nil {
		return err
	}
	return errOf(warehouse.ReadAll(context.Background(), rows))
}

// release makes a dataset of the tables, and releases it.
func (f *fixture) release(dataset string, tables ...string) {
	f.t.Helper()
	_, err := f.releases.SaveDataset(f.ctx, f.Member, "", release.Definition{Name: dataset, Members: tables})
	require.NoError(f.t, err)
	must(f.releases.Create(f.ctx, f.Member, ref(dataset), ""))(f.t)
}

func (f *fixture) released(name, sql string) []string {
	f.t.Helper()
	return catalogtest.Text(f.t, must(f.releases.Query(f.ctx, f.Member, name, catalog.Query{SQL: sql}))(f.t))
}

// objects lists the names in one schema of the warehouse.
func (f *fixture) objects(schema string) []string {
	f.t.Helper()
	var names []string
	for _, o := range enginetest.Objects(f.t, f.Config.Warehouse, schema) {
		names = append(names, o.Name.Table)
	}
	return names
}

// outside reads a stable name as an outside SQL tool would.
func (f *fixture) outside(table string) []string {
	f.t.Helper()
	wh := f.Config.Warehouse
	sql := "SELECT * FROM " + wh.Qualify(warehouse.Name{Schema: "default", Table: table}) + " ORDER BY 1"
	return catalogtest.Text(f.t, must(wh.Query(f.ctx, warehouse.Query{SQL: sql}))(f.t))
}

func (f *fixture) exec(sql string) {
	f.t.Helper()
	must(f.Config.DB.ExecContext(f.ctx, sql))(f.t)
}

// eventually waits for something that another goroutine does.
func (f *fixture) eventually(condition func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		require.True(f.t, time.Now().Before(deadline), "it never happened")
	}
}

// script is an origin whose tables have one column, n, and hold the rows that a test sets.
type script struct {
	mu   sync.Mutex
	rows []int
	// written, if set, is called once the rows are in the warehouse, and before they are committed.
	written func(context.Context, *origin.Job) error
}

type scripted struct {
	Name     string   `json:"name"`
	Schedule string   `json:"schedule,omitempty"`
	Reads    []string `json:"reads,omitempty"`
	Append   bool     `json:"append,omitempty"`
}

func (s scripted) Definition() (catalog.Definition, error) { return catalog.Define("scripted", s) }

func (s *script) set(written func(context.Context, *origin.Job) error, rows ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows, s.written = rows, written
}

func (s *script) Describe(ctx context.Context, p *origin.Proposal) (origin.Shape, error) {
	var def scripted
	err := json.Unmarshal(p.Definition, &def)
	for _, name := range def.Reads {
		err = errors.Join(err, errOf(p.Input(ctx, name)))
	}
	columns := warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}}
	return origin.Shape{Columns: columns, Buildable: true, Volatile: len(def.Reads) == 0, Accumulates: def.Append}, err
}

func (s *script) Build(ctx context.Context, job *origin.Job) (origin.Output, error) {
	s.mu.Lock()
	numbers, written := s.rows, s.written
	s.mu.Unlock()
	var def scripted
	if err := json.Unmarshal(job.Definition, &def); err != nil {
		return origin.Output{}, err
	}
	var rows []warehouse.Row
	for _, n := range numbers {
		rows = append(rows, warehouse.Row{warehouse.IntValue(int64(n))})
	}
	stored, err := job.Load(ctx, warehouse.FromRows(job.Table.Columns, rows...))
	if err == nil && written != nil {
		err = written(ctx, job)
	}
	return origin.Output{Segments: []warehouse.Stored{stored}, Append: def.Append}, err
}

// paused is a build that has written its rows, and waits to commit them.
type paused struct {
	resume func()
	// result waits for the build to end.
	result func() (catalog.Run, error)
}

// pause starts a build of a scripted table. A deaf build does not notice that it has been stopped,
// like a process that is suspended.
func (f *fixture) pause(table string, deaf bool, rows ...int) paused {
	arrived, resume, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	f.script.set(func(ctx context.Context, _ *origin.Job) error {
		close(arrived)
		if deaf {
			ctx = f.ctx
		}
		select {
		case <-resume:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}, rows...)
	var run catalog.Run
	var err error
	go func() {
		defer close(ended)
		run, err = f.models.Build(f.ctx, f.Member, ref(table))
	}()
	select {
	case <-arrived:
	case <-ended:
		require.FailNow(f.t, "the build ended early", "%v", err)
	}
	f.t.Cleanup(func() { <-ended })
	return paused{func() { close(resume) }, func() (catalog.Run, error) { <-ended; return run, err }}
}
