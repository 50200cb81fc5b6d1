package runner_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is one process's view of a catalog. It uses only the public API.
type fixture struct {
	*catalogtest.Env
	t           *testing.T
	ctx         context.Context
	models      *model.Models
	connections *connector.Connections
	runner      *runner.Runner
	source      *source
	// ended receives each run that this process ends.
	ended chan catalog.Run
	// onRun, if set, is called as each of them ends.
	onRun func()
}

// each runs a test on both pairs of stores.
func each(t *testing.T, test func(*fixture)) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) { test(open(t, p.Config(t, catalog.Config{}))) })
}

func open(t *testing.T, cfg catalog.Config) *fixture {
	f := &fixture{t: t, ctx: t.Context(), source: &source{}, ended: make(chan catalog.Run, 1000)}
	cfg.OnRun = func(_ context.Context, run catalog.Run) {
		if f.onRun != nil {
			f.onRun()
		}
		f.ended <- run
	}
	f.Env = catalogtest.Open(t, cfg)
	f.models = must(model.Open(f.ctx, f.Catalog))(t)
	kind := connector.Kind{
		Name: "test", Options: []string{connector.OptionMembersCapture},
		Open: func(connector.Settings) (connector.Driver, error) { return f.source, nil },
	}
	f.connections = must(connector.Open(f.ctx, f.Catalog, connector.Config{Kinds: []connector.Kind{kind}}))(t)
	t.Cleanup(func() { require.NoError(t, f.connections.Close()) })
	f.runner = runner.New(f.Catalog, runner.Config{})
	return f
}

// another opens the same stores again, as a second process would. It shares the clock.
func (f *fixture) another() *fixture {
	other := open(f.t, f.Config)
	other.Clock = f.Clock
	return other
}

// source is a connector whose captures give one row, and can be paused or failed by a test.
type source struct {
	// during, if set, is called inside each run, with the name of its table.
	during func(ctx context.Context, table string) error
}

func (*source) Ping(context.Context) error { return nil }
func (*source) Close() error               { return nil }

func (*source) Approve(context.Context, string) ([]connector.TableName, error) { return nil, nil }

func (*source) Columns(context.Context, string) ([]connector.SourceColumn, error) {
	return []connector.SourceColumn{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}}, nil
}

func (s *source) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	if s.during != nil {
		if err := s.during(ctx, q.Text); err != nil {
			return nil, err
		}
	}
	return warehouse.FromStructs([]struct{ N int }{{1}})
}

// capture defines tables whose runs call the source.
func (f *fixture) capture(tables ...string) {
	f.t.Helper()
	must(f.connections.Save(f.ctx, f.Admin, connector.Definition{
		Name: "source", Kind: "test", Spaces: []string{catalog.DefaultSpace},
		Options: map[string]string{connector.OptionMembersCapture: "true"},
	}))(f.t)
	for _, table := range tables {
		f.define(f.Member, connector.Capture{Name: table, Connection: "source", Query: table})
	}
}

// hang makes each capture wait until it is cancelled. The channel receives its table once it waits.
func (f *fixture) hang() <-chan string {
	waiting := make(chan string, 10)
	f.source.during = func(ctx context.Context, table string) error {
		waiting <- table
		<-ctx.Done()
		return context.Cause(ctx)
	}
	return waiting
}

// runInBackground returns once a new runner's Run is going. Calling stop waits for Run to return.
func (f *fixture) runInBackground(cfg runner.Config) (stop func()) {
	f.runner = runner.New(f.Catalog, cfg)
	ctx, cancel := context.WithCancel(f.ctx)
	var background sync.WaitGroup
	background.Go(func() { f.runner.Run(ctx) })
	stop = func() {
		cancel()
		background.Wait()
	}
	f.t.Cleanup(stop)

	f.derive("probe", "SELECT 1 AS n")
	f.await(f.start("probe")[0])
	return stop
}

// await returns a run once this process has ended it.
func (f *fixture) await(run catalog.Run) catalog.Run {
	for {
		if ended := <-f.ended; ended.ID == run.ID {
			return ended
		}
	}
}

// reported returns the runs that have ended since it was last called.
func (f *fixture) reported() (runs []catalog.Run) {
	for len(f.ended) > 0 {
		runs = append(runs, <-f.ended)
	}
	return runs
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

func (f *fixture) start(tables ...string) []catalog.Run {
	f.t.Helper()
	return must(f.runner.Start(f.ctx, f.Member, runner.Request{Tables: tables}))(f.t)
}
