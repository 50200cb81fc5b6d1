package catalog

import (
	"context"
	"errors"
)

var errDryRun = errors.New("dry run")

// attempt makes a change under the space's lock, and undoes it if this is a dry run.
func (c *Catalog) attempt(ctx context.Context, space string, dryRun bool, change func(context.Context) error) error {
	err := c.lock(ctx, space, func(ctx context.Context) error {
		if err := change(ctx); err != nil || !dryRun {
			return err
		}
		return errDryRun
	})
	if errors.Is(err, errDryRun) {
		return nil
	}
	return err
}

// Attempt is Update, undone at its end if this is a dry run.
func (x extension) Attempt(ctx context.Context, space string, dryRun bool, fn func(context.Context) error) error {
	return x.c.attempt(ctx, space, dryRun, fn)
}
