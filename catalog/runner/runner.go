// Package runner builds tables in dependency order, and is the one place where Vintage works in
// the background.
//
// Tables that do not read one another build side by side, within a limit. A failure stops only what
// is downstream of it, and a table whose definition and inputs have not changed is skipped.
package runner

import (
	"cmp"
	"context"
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
	builds, imports run.Slots
	importOwner     importOwner
	importGrace     time.Duration
}

// New returns a runner for a catalog. It starts nothing.
func New(cat *catalog.Catalog, cfg Config) *Runner {
	parallel := cmp.Or(max(cfg.Parallel, 0), run.DefaultSlots)
	return &Runner{
		wake: make(chan struct{}, 1), cat: cat, core: (*core.Catalog)(cat).Parts(),
		builds: make(run.Slots, parallel), imports: make(run.Slots, parallel), importOwner: importOwner{open: map[string]int{}},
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
	return r.core.Runs.Build(ctx, who, req.Space, req.Tables, req.Force, r.builds)
}
