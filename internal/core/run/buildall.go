package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
)

// DefaultSlots is how many tables are built at once, where a host has not said.
const DefaultSlots = 4

// Slots bounds how much work goes on at once.
type Slots chan struct{}

// Take waits for a slot, and returns what frees it. If ctx ends first it takes none, since the work will
// then be refused at once.
func (s Slots) Take(ctx context.Context) (release func()) {
	select {
	case s <- struct{}{}:
		return func() { <-s }
	case <-ctx.Done():
		return func() {}
	}
}

// Build carries out the [Executor.Steps], side by side where they do not wait for one another, and returns a run for
// each. A failure stops only what is downstream of it. The error then joins the causes, and comes with the runs.
//
// Steps that read the same live table are built in a snapshot, so that their rows agree.
func (e *Executor) Build(
	ctx context.Context, who access.Principal, space string, names []string, force bool, slots Slots,
) ([]catalogtype.Run, error) {
	steps, err := e.Steps(ctx, who, space, names, force)
	if err != nil {
		return nil, err
	}
	var live []string
	for _, step := range steps {
		live = append(live, step.live...)
	}
	if len(meta.Union(live, nil)) == len(live) {
		return e.buildAll(ctx, who, space, steps, slots)
	}
	s, err := e.TakeSnapshot(ctx, who, space, names)
	if err != nil {
		return nil, err
	}
	if s.readLive(ctx, who, steps) != nil {
		s.Close()
		return e.buildAll(ctx, who, space, steps, slots) // Each step then reads for itself, and only some may fail.
	}
	defer s.Close()
	runs, err := s.buildSteps(ctx, who, steps, slots)
	if first := slices.IndexFunc(steps, func(step Step) bool { return step.live != nil }); runs != nil {
		runs[first].Warnings = slices.Concat(runs[first].Warnings, s.Warnings)
	}
	return runs, err
}

func (e *Executor) buildAll(
	ctx context.Context, who access.Principal, space string, steps []Step, slots Slots,
) ([]catalogtype.Run, error) {
	if err := e.meta.Warehouse.Ping(ctx); err != nil {
		return nil, err
	}
	runs, err := e.skip(ctx, who, space, steps)
	if err != nil {
		return nil, err
	}
	outcomes := make([]outcome, len(steps))
	for i, run := range runs {
		outcomes[i] = outcome{shown: run, ended: make(chan struct{})}
	}
	e.buildInOrder(ctx, who, steps, slots, outcomes)
	e.meta.Checkpoint(ctx)
	e.show(context.WithoutCancel(ctx), who, steps, outcomes)
	var failures []error
	for i, o := range outcomes {
		if runs[i] = o.shown; o.err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", steps[i].Table.Name, o.err))
		}
	}
	if err := errors.Join(failures...); err != nil {
		return runs, cmp.Or(context.Cause(ctx), err)
	}
	return runs, nil
}

// outcome is how a step ended.
type outcome struct {
	// row is set for a step that ran. Until it has been shown, shown has only its state.
	row   *meta.Run
	shown catalogtype.Run
	err   error
	ended chan struct{}
}

// buildInOrder fills in the outcome of each step that was not skipped. When it returns, the stable names have moved.
func (e *Executor) buildInOrder(ctx context.Context, who access.Principal, steps []Step, slots Slots, outcomes []outcome) {
	var building, pointing sync.WaitGroup
	unpointed := make(chan built, len(steps))
	pointing.Go(func() { e.pointAsBuilt(ctx, unpointed) })
	for i, step := range steps {
		o := &outcomes[i]
		if o.shown.State == catalogtype.Skipped {
			close(o.ended)
			continue
		}
		building.Go(func() {
			defer close(o.ended)
			for _, before := range step.After {
				<-outcomes[before].ended
				if state := outcomes[before].shown.State; state != catalogtype.Succeeded && state != catalogtype.Skipped {
					o.shown, o.err = e.abandon(ctx, who, step, steps[before].Table.Name)
					return
				}
			}
			defer slots.Take(ctx)()
			if o.row, o.err = e.buildStep(ctx, who, step, unpointed); o.row == nil {
				o.shown = unrecorded(who, step, catalogtype.Failed, o.err)
			} else {
				o.shown.State = o.row.State
			}
		})
	}
	building.Wait()
	close(unpointed)
	pointing.Wait()
}

// show completes the outcomes of the steps that ran, with what who may see of their runs.
func (e *Executor) show(ctx context.Context, who access.Principal, steps []Step, outcomes []outcome) {
	var rows []meta.Run
	var positions []int
	for i, o := range outcomes {
		if o.row != nil {
			rows, positions = append(rows, *o.row), append(positions, i)
		}
	}
	if len(rows) == 0 {
		return
	}
	shown, err := e.showRuns(ctx, who, rows[0].Space, rows)
	for n, i := range positions {
		o := &outcomes[i]
		if err != nil {
			o.shown, o.err = unrecorded(who, steps[i], o.row.State, err), err
			o.shown.ID = o.row.ID
		} else if o.shown = shown[n]; o.shown.Error == Withheld {
			o.err = fault.Forbidden("the run failed, and its error is %s", Withheld)
		}
	}
}
