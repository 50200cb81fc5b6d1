package catalog

import (
	"context"
	"time"
)

const (
	// checkpointInterval is how long a change that needs no warehouse, such as a grant or a record, may
	// wait for a checkpoint.
	checkpointInterval = 5 * time.Second
	// checkpointTime bounds the wait of a caller whose own work is done.
	checkpointTime = 5 * time.Second
)

// changed has the next checkpoint cover the transaction in ctx.
func (c *Catalog) changed(ctx context.Context) {
	c.db.AfterCommit(ctx, func(context.Context) { c.pair.Changed() })
}

// checkpoint follows work that is committed, so a failure is only logged, and a later one makes up for it.
func (c *Catalog) checkpoint(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkpointTime)
	defer cancel()
	if err := c.pair.Checkpoint(ctx); err != nil {
		c.cfg.Logger.WarnContext(ctx, "the warehouse did not record how far the catalog has come; it is tried again later", "error", err)
	}
}

// Checkpoint has the warehouse record that the catalog has come this far, if it has changed. A runner
// calls it when its work ends, so that many builds share one.
func (x extension) Checkpoint(ctx context.Context) { x.c.checkpoint(ctx) }
