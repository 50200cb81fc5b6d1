package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
)

// pollInterval is how often Run looks for work that the clock or another process has made.
const pollInterval = 500 * time.Millisecond

// Start is [Runner.Build] without the wait. It returns pending runs, which [Runner.Run] or
// [Runner.Drain] carries out, in this process or another. Watch them with the catalog's Run.
func (r *Runner) Start(ctx context.Context, who access.Principal, req Request) ([]catalog.Run, error) {
	steps, err := r.core.Runs.Steps(ctx, who, req.Space, req.Tables, req.Force)
	if err != nil {
		return nil, err
	}
	if err := r.core.Meta.Warehouse.Ping(ctx); err != nil {
		return nil, err
	}
	defer r.wakeUp()
	return r.core.Runs.Enqueue(ctx, who, req.Space, steps)
}

func (r *Runner) wakeUp() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Run does the background work until ctx ends: schedules, pending runs, interrupted imports, sweeps, alerts,
// and the tasks of the packages that were open when it began. It logs failures and goes on. When it
// returns, all that it started has stopped. Any number of processes can run it on one catalog.
func (r *Runner) Run(ctx context.Context) {
	defer r.core.Meta.Checkpoint(ctx)
	var work sync.WaitGroup
	defer work.Wait()
	defer r.importOwner.keep(ctx, &work)()
	for _, task := range r.core.Origins.Tasks() {
		work.Go(func() { r.repeat(ctx, task, nil) })
	}
	work.Go(func() {
		r.repeat(ctx, origin.Task{Name: "finish imports", Every: pollInterval, Do: r.core.Imports.ResumeImports}, nil)
	})
	var started sync.Map // the ids of the runs that have a goroutine
	r.repeat(ctx, origin.Task{Name: "start runs", Every: pollInterval, Do: func(ctx context.Context) error {
		ready, err := r.ready(ctx)
		for _, run := range ready {
			if _, already := started.LoadOrStore(run.ID, true); already {
				continue
			}
			work.Go(func() {
				err := r.resume(ctx, run)
				started.Delete(run.ID)
				if err == nil {
					r.wakeUp()
				} else if ctx.Err() == nil {
					r.core.Meta.Logger.WarnContext(ctx, "a run could not start", "run", run.ID, "table", run.Table, "error", err)
				}
			})
		}
		return err
	}}, r.wake)
}

// repeat does a task now, and then at its interval or when woken. A failure is logged when it
// begins, and not each time that it recurs.
func (r *Runner) repeat(ctx context.Context, task origin.Task, wake <-chan struct{}) {
	ticker := time.NewTicker(task.Every)
	defer ticker.Stop()
	for failing := false; ; {
		err := r.do(ctx, task)
		if err != nil && !failing && ctx.Err() == nil {
			r.core.Meta.Logger.WarnContext(ctx, "background work failed, and will be tried again", "work", task.Name, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-wake:
		}
	}
}

func (r *Runner) do(ctx context.Context, task origin.Task) (err error) {
	defer fault.Recover(ctx, r.core.Meta.Logger, &err)
	return task.Do(ctx)
}

// Drain carries out every run that is due or pending, and returns when none is left that it could
// start. Then it sends the alerts that are due. It is for tests, and for hosts that would rather be woken
// than keep [Runner.Run] going. How each run ended is in its history.
func (r *Runner) Drain(ctx context.Context) error {
	defer r.core.Meta.Checkpoint(ctx)
	if err := r.core.Imports.ResumeImports(ctx); err != nil {
		return err
	}
	for {
		ready, err := r.ready(ctx)
		if err != nil {
			return err
		}
		if len(ready) == 0 {
			return errors.Join(r.core.Alerts.Check(ctx), r.SendAlerts(ctx))
		}
		failures := make([]error, len(ready))
		var work sync.WaitGroup
		for i, run := range ready {
			work.Go(func() { failures[i] = r.resume(ctx, run) })
		}
		work.Wait()
		if err := errors.Join(failures...); err != nil {
			return err
		}
	}
}

// SendAlerts tries once to deliver each of the alerts' messages that is due. [Runner.Run] does this all the time, so it is
// for a program that builds and then exits. A receiver's failure is no error: it shows in the catalog's Status.
func (r *Runner) SendAlerts(ctx context.Context) error { return r.core.Alerts.Send(ctx) }

// ready leaves runs pending while the warehouse is down, so that each runs once when it returns.
func (r *Runner) ready(ctx context.Context) ([]catalog.Run, error) {
	if err := r.core.Runs.EnqueueDue(ctx); err != nil {
		return nil, err
	}
	ready, err := r.core.Runs.Ready(ctx)
	if err == nil && len(ready) > 0 {
		err = r.core.Meta.Warehouse.Ping(ctx)
	}
	if err != nil {
		return nil, err
	}
	return ready, nil
}

func (r *Runner) resume(ctx context.Context, run catalog.Run) error {
	defer r.builds.Take(ctx)()
	return r.core.Runs.Resume(ctx, run)
}
