package duckdb

import (
	"context"
	sqldriver "database/sql/driver"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	engine "github.com/duckdb/duckdb-go/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/runaway"
	"github.com/vintage-data/vintage/warehouse"
)

// stuck is a function of the engine that takes as long as a test says.
type stuck struct {
	integer        engine.TypeInfo
	entered, leave chan struct{}
}

func (s stuck) Config() engine.ScalarFuncConfig {
	return engine.ScalarFuncConfig{ResultTypeInfo: s.integer, Volatile: true}
}

func (s stuck) Executor() engine.ScalarFuncExecutor {
	return engine.ScalarFuncExecutor{RowExecutor: func([]sqldriver.Value) (any, error) {
		s.entered <- struct{}{}
		<-s.leave
		return int64(1), nil
	}}
}

func TestAStatementThatCannotBeStoppedIsLeftToEnd(t *testing.T) {
	cfg := Config{Path: filepath.Join(t.TempDir(), "w.duckdb")}
	d, err := openFile(t.Context(), cfg)
	require.NoError(t, err)
	function := stuck{entered: make(chan struct{}), leave: make(chan struct{})}
	function.integer, err = engine.NewTypeInfo(engine.TYPE_BIGINT)
	require.NoError(t, err)
	require.NoError(t, engine.RegisterScalarUDF(d.spare, "stuck", function))

	tracker, wh := runaway.NewTracker(slog.New(slog.DiscardHandler)), warehouse.New(d)
	watched, err := tracker.Watch(t.Context(), "ann")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(watched)
	q, kept := warehouse.Query{SQL: "SELECT stuck() AS n"}, warehouse.Name{Schema: "s", Table: "kept"}
	var callers sync.WaitGroup
	callers.Go(func() {
		_, err := wh.Query(ctx, q)
		assert.ErrorIs(t, err, context.Canceled)
	})
	callers.Go(func() {
		_, err := wh.Build(ctx, warehouse.Name{Schema: "s", Table: "late"}, q)
		assert.ErrorIs(t, err, context.Canceled)
	})
	<-function.entered
	<-function.entered
	cancel()
	callers.Wait()
	count, users := tracker.Running()
	require.Equal(t, 2, count)
	require.Equal(t, []string{"ann"}, users)

	built, err := wh.Build(watched, kept, warehouse.Query{SQL: "FROM range(3)"})
	require.NoError(t, err)
	require.EqualValues(t, 3, built.Rows)
	require.NoError(t, wh.Close())
	_, err = Open(t.Context(), cfg)
	require.ErrorIs(t, err, ErrLocked, "the engine still has the file")

	close(function.leave)
	require.Eventually(t, func() bool { count, _ := tracker.Running(); return count == 0 }, time.Minute, time.Millisecond)
	objects, err := mustOpen(t, cfg).List(t.Context(), warehouse.Name{Schema: "s"})
	require.NoError(t, err)
	require.Equal(t, []warehouse.Object{{Name: kept}}, objects)
}
