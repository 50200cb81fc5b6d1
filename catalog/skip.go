package catalog

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

// Skip records, in one transaction, a skipped run for each step of a plan that has nothing to do and
// waits for none that has. It returns a run for each step: the zero Run for those left to build.
func (x extension) Skip(ctx context.Context, who access.Principal, space string, steps []buildStep) ([]Run, error) {
	c, runs := x.c, make([]Run, len(steps))
	if !slices.ContainsFunc(steps, func(step buildStep) bool { return !step.Force && len(step.After) == 0 }) {
		return runs, nil
	}
	err := c.lock(ctx, space, func(ctx context.Context) error {
		space, err := c.enter(ctx, who, space)
		if err != nil {
			return err
		}
		rows, positions, err := c.skippable(ctx, who, space, steps)
		if err != nil {
			return err
		}
		for some := range slices.Chunk(rows, 500) {
			if err := c.db.Insert(ctx, &some); err != nil {
				return err
			}
		}
		shown, err := c.showRuns(ctx, who, space, rows)
		for i, run := range shown {
			runs[positions[i]] = run
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return runs, nil
}

// skippable returns the ended runs, not yet stored, and the positions of their steps. A step that
// would be refused, or have to wait, is left for Build to deal with.
func (c *Catalog) skippable(ctx context.Context, who access.Principal, space string, steps []buildStep) (rows []runRow, positions []int, err error) {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = step.Table.Name
	}
	s, err := c.takeSnapshot(ctx, who, space, names)
	if err != nil {
		return nil, nil, err
	}
	skipped := make([]bool, len(steps))
	for i, step := range steps {
		t := s.named[step.Table.Name]
		if t == nil || t.RunID != "" || step.Force || slices.ContainsFunc(step.After, func(before int) bool { return !skipped[before] }) {
			continue
		}
		r := c.newResolver()
		r.snapshot = s
		if r.runnable(ctx, who, t) != nil {
			continue
		}
		_, err := r.admittedInputs(ctx, who, t)
		if err != nil && !fault.Refused(err) {
			return nil, nil, err
		}
		if run := c.newRun(who, t, ByHand, false); err == nil && r.unchanged(t, run) {
			c.markEnded(ctx, run, Skipped, nil)
			rows, positions, skipped[i] = append(rows, *run), append(positions, i), true
		}
	}
	return rows, positions, nil
}
