// Package runner builds tables in dependency order, and is the one place where Vintage works in
// the background.
//
// Tables that do not read one another build side by side, within a limit. A failure stops only what
// is downstream of it, and a table whose definition and inputs have not changed is skipped.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/run"
)

// Config is usable when zero.
type Config struct {
	// Parallel is how many tables this runner builds at once, and how many started imports it makes
	// beside them. Zero means 4.
	Parallel int
	// ImportGrace is how long the imports that this runner started get to finish, once the context
	// of [Runner.Run] has ended. Those that have not go back to pending.
	ImportGrace time.Duration
}

// Runner is safe for concurrent use.
type Runner struct {
	// wake tells Run that there may be work.
	wake            chan struct{}
	cat             *catalog.Catalog
	core            *core.Parts
	builds, imports slots
	importOwner     importOwner
	importGrace     time.Duration
}

// New returns a runner for a catalog. It starts nothing.
func New(cat *catalog.Catalog, cfg Config) *Runner {
	parallel := cmp.Or(max(cfg.Parallel, 0), 4)
	return &Runner{
		wake: make(chan struct{}, 1), cat: cat, core: (*core.Catalog)(cat).Parts(),
		builds: make(slots, parallel), imports: make(slots, parallel), importOwner: importOwner{open: map[string]int{}},
		importGrace: cfg.ImportGrace,
	}
}

// Request says what to bring up to date.
type Request struct {
	// Space is the default space when empty.
	Space string
	// Tables are built with all that they read, as far as the caller may edit it. None means every
	// table of the space.
	Tables []string
	// Force builds those tables, or all if none is named, even if nothing has changed.
	Force bool
}

// Build returns when the work has ended, with a run for each table in dependency order. If any run
// failed, the error joins their causes, and the runs are returned too.
func (r *Runner) Build(ctx context.Context, who access.Principal, req Request) ([]catalog.Run, error) {
	steps, err := r.plan(ctx, who, req)
	if err != nil {
		return nil, err
	}
	runs, err := r.core.Runs.Skip(ctx, who, req.Space, steps)
	if err != nil {
		return nil, err
	}
	failures, ended := make([]error, len(steps)), make([]chan struct{}, len(steps))
	var work sync.WaitGroup
	for i, step := range steps {
		ended[i] = make(chan struct{})
		if runs[i].State == catalog.Skipped {
			close(ended[i])
			continue
		}
		work.Go(func() {
			defer close(ended[i])
			for _, before := range step.After {
				<-ended[before]
				if state := runs[before].State; state != catalog.Succeeded && state != catalog.Skipped {
					runs[i], failures[i] = r.core.Runs.Abandon(ctx, who, step, runs[before].Table)
					return
				}
			}
			defer r.builds.take(ctx)()
			runs[i], failures[i] = r.core.Runs.Build(ctx, who, step)
			if failures[i] != nil {
				failures[i] = fmt.Errorf("%s: %w", step.Table.Name, failures[i])
			}
		})
	}
	work.Wait()
	r.core.Meta.Checkpoint(ctx)
	if err := errors.Join(failures...); err != nil {
		return runs, cmp.Or(context.Cause(ctx), err)
	}
	return runs, nil
}

// slots bounds how much work goes on at once.
type slots chan struct{}

// take waits for a slot, and returns what frees it. If ctx ends first it takes none, since the work will
// then be refused at once.
func (s slots) take(ctx context.Context) (release func()) {
	select {
	case s <- struct{}{}:
		return func() { <-s }
	case <-ctx.Done():
		return func() {}
	}
}

// plan refuses the whole build if the warehouse cannot be reached.
func (r *Runner) plan(ctx context.Context, who access.Principal, req Request) ([]run.Step, error) {
	steps, err := r.core.Runs.Steps(ctx, who, req.Space, req.Tables, req.Force)
	if err != nil {
		return nil, err
	}
	return steps, r.core.Meta.Warehouse.Ping(ctx)
}
