package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"time"
)

// benchmark is one row of the results.
type benchmark struct {
	name string
	// target is the most that the work's time divided by the baseline's should be. Zero means
	// that the figure is only for information.
	target float64
	// heapTarget, if set, is the same for their peaks of Go heap.
	heapTarget float64
	// rounds is how many pairs are measured. Zero means 5.
	rounds int
	// prepare makes the data, and is not timed.
	prepare func(context.Context, *lab) (trial, error)
}

// trial is one round, which is run again and again: reset, work and baseline, check.
type trial struct {
	// reset may be nil. It is not timed.
	reset          func(context.Context) error
	work, baseline func(context.Context) error
	// check fails unless both did what was asked and gave the same rows. It is not timed.
	check func(context.Context) error
	// times, if set, gives what to compare in place of how long each side took.
	times func() (work, baseline time.Duration)
}

// sample is what one side of one round took.
type sample struct {
	took time.Duration
	peak memory
}

func (b benchmark) measure(ctx context.Context, opts options) (_ result, err error) {
	dir, err := os.MkdirTemp(opts.dir, "vintage-bench-")
	if err != nil {
		return result{}, err
	}
	l := &lab{scale: opts.scale, root: dir, data: opts.data}
	defer func() { err = errors.Join(err, l.close(), os.RemoveAll(dir)) }()
	t, err := b.prepare(ctx, l)
	if err != nil {
		return result{}, err
	}
	rounds := cmp.Or(opts.rounds, b.rounds, 5)
	work, baseline := make([]sample, rounds), make([]sample, rounds)
	for i := range rounds {
		if work[i], baseline[i], err = t.round(ctx, i%2 == 1); err != nil {
			return result{}, err
		}
	}
	return summarize(b, work, baseline), nil
}

func (t trial) prepareRound(ctx context.Context) error {
	if t.reset == nil {
		return nil
	}
	return t.reset(ctx)
}

// round runs one round. The sides alternate in going first, so that neither always finds the caches warm.
func (t trial) round(ctx context.Context, workFirst bool) (work, baseline sample, err error) {
	steps := []func() error{
		func() error { return t.prepareRound(ctx) },
		func() error { return baseline.measure(ctx, "baseline", t.baseline) },
		func() error { return work.measure(ctx, "work", t.work) },
		func() error { return t.check(ctx) },
	}
	if workFirst {
		steps[1], steps[2] = steps[2], steps[1]
	}
	err = repeat(len(steps), func(i int) error { return steps[i]() })
	if t.times != nil {
		work.took, baseline.took = t.times()
	}
	return work, baseline, err
}

func (s *sample) measure(ctx context.Context, side string, do func(context.Context) error) (err error) {
	debug.FreeOSMemory() // Neither side pays for the other's garbage.
	stop := watchMemory()
	pprof.Do(ctx, pprof.Labels("side", side), func(ctx context.Context) {
		start := time.Now()
		err = do(ctx)
		s.took = time.Since(start)
	})
	s.peak = stop()
	if err != nil {
		return fmt.Errorf("the %s: %w", side, err)
	}
	return nil
}
