package run

import (
	"context"
	"fmt"
	"time"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// built is a run that has committed, with its table's stable name.
type built struct {
	object string
	run    *meta.Run
}

// point moves the stable name now, or leaves it to the build that the job is a step of.
func (j *job) point(ctx context.Context, b built) {
	if j.unpointed != nil {
		j.unpointed <- b
		return
	}
	j.executor.pointOrWarn(ctx, []built{b})
}

// pointingDelay is the longest that a stable name waits for others to move with it.
const pointingDelay = 200 * time.Millisecond

// pointAsBuilt moves the stable names of the runs that arrive, several at a time, until the channel is closed.
func (e *Executor) pointAsBuilt(ctx context.Context, arriving <-chan built) {
	for first := range arriving {
		e.pointOrWarn(ctx, gather(first, arriving, time.After(pointingDelay)))
	}
}

func gather(first built, arriving <-chan built, due <-chan time.Time) []built {
	for gathered := []built{first}; ; {
		select {
		case next, open := <-arriving:
			if !open {
				return gathered
			}
			gathered = append(gathered, next)
		case <-due:
			return gathered
		}
	}
}

// pointOrWarn moves stable names. The versions are committed whatever happens here, so a failure
// is only a warning on the run.
func (e *Executor) pointOrWarn(ctx context.Context, runs []built) {
	defer fault.Recover(ctx, e.meta.Logger, new(error)) // The next sweep moves the names.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), meta.CleanupTime)
	defer cancel()
	objects := make([]string, len(runs))
	for i, b := range runs {
		objects[i] = b.object
	}
	failures := e.versions.PointAll(ctx, objects...)
	for _, b := range runs {
		if failures[b.object] == nil {
			continue
		}
		warning := fmt.Sprintf("the stable name %s was not updated: %v", b.object, failures[b.object])
		b.run.Warnings = append(b.run.Warnings, naming.Storable(warning))
		if err := e.db.Save(ctx, b.run, "warnings"); err != nil {
			e.meta.Logger.WarnContext(ctx, "a run's warning was not recorded", "run", b.run.ID, "error", err)
		}
	}
}
