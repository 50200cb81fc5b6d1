package main

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/load"
)

// leaveImport starts an import, and stops its runner before it has loaded a row.
func leaveImport(t *testing.T, in *instance, table, content string) {
	ctx, stop := context.WithCancel(t.Context())
	background := runner.New(in.Catalog, runner.Config{})
	var running sync.WaitGroup
	running.Go(func() { background.Run(ctx) })
	defer running.Wait()
	defer stop()
	for runs := []catalog.Run(nil); len(runs) == 0; {
		var err error
		runs, err = background.StartImport(t.Context(), operator, func(ctx context.Context) error {
			if !load.StarterOf(ctx).Detachable() {
				return nil // The runner is not going yet.
			}
			wait := func(p file.Progress) {
				if p.Total > 0 {
					<-ctx.Done()
				}
			}
			_, err := file.Import(ctx, in.Catalog, operator, catalog.Ref{Name: table}, strings.NewReader(content), file.Options{Progress: wait})
			return err
		})
		require.NoError(t, err)
	}
}

func TestAWaitingImportOutlastsEachKey(t *testing.T) {
	t.Parallel()
	r := newRotated(t, enginetest.Pairing{})
	r.opened(func(in *instance) { leaveImport(t, in, "late", "word\nwaiting\n") })
	for range 2 {
		key := newKeyFile(t)
		r.ok("rotate", "key", key)
		r.useKey(key)
	}
	r.opened(func(in *instance) {
		_, err := in.Catalog.Query(t.Context(), operator, catalog.Query{SQL: "SELECT word FROM late"})
		require.Error(t, err, "it is still waiting")
		require.NoError(t, in.Runner.Drain(t.Context()))
	})
	require.Equal(t, []string{"waiting"}, r.csv("SELECT word FROM late"))
}
