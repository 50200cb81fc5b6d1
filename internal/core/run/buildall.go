package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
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

// BuildAll carries out the steps, side by side where they do not wait for one another, and returns a run for
// each. A failure stops only what is downstream of it. The error then joins the causes, and comes with the runs.
func (e *Executor) BuildAll(
	ctx context.Context, who access.Principal, space string, steps []Step, slots Slots,
) ([]catalogtype.Run, error) {
	if err := e.meta.Warehouse.Ping(ctx); err != nil {
		return nil, err
	}
	runs, err := e.skip(ctx, who, space, steps)
	if err != nil {
		return nil, err
	}
	failures, ended := make([]error, len(steps)), make([]chan struct{}, len(steps))
	var work sync.WaitGroup
	for i, step := range steps {
		ended[i] = make(chan struct{})
		if runs[i].State == catalogtype.Skipped {
			close(ended[i])
			continue
		}
		work.Go(func() {
			defer close(ended[i])
			for _, before := range step.After {
				<-ended[before]
				if state := runs[before].State; state != catalogtype.Succeeded && state != catalogtype.Skipped {
					runs[i], failures[i] = e.abandon(ctx, who, step, runs[before].Table)
					return
				}
			}
			defer slots.Take(ctx)()
			runs[i], failures[i] = e.buildStep(ctx, who, step)
			if failures[i] != nil {
				failures[i] = fmt.Errorf("%s: %w", step.Table.Name, failures[i])
			}
		})
	}
	work.Wait()
	e.meta.Checkpoint(ctx)
	if err := errors.Join(failures...); err != nil {
		return runs, cmp.Or(context.Cause(ctx), err)
	}
	return runs, nil
}
