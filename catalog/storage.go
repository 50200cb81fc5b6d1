package catalog

import (
	"context"
	"errors"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// segmentRow claims a physical table after its lease has ended, for a table's versions or for
// whatever else Owner names.
type segmentRow struct {
	bun.BaseModel `bun:"vintage_segments"`
	Name          string `bun:",pk"`
	Owner         string
	Space         string
}

func storageName(table string) warehouse.Name {
	return warehouse.Name{Schema: contract.StorageSchema, Table: table}
}

// dropGarbage drops those of the tables that the catalog knows to be garbage, and counts them.
func (c *Catalog) dropGarbage(ctx context.Context, tables []string) (dropped int, err error) {
	garbage, err := c.pair.Garbage(ctx, tables)
	if err != nil {
		return 0, err
	}
	return c.dropAll(ctx, garbage)
}

// dropAll does not count the markers of old checkpoints, which hold no rows.
func (c *Catalog) dropAll(ctx context.Context, garbage []string) (dropped int, err error) {
	for _, table := range garbage {
		gone, err := c.dropUnlessCopying(ctx, table)
		if err != nil || !gone {
			return dropped, err
		}
		if !pairing.IsMarker(table) {
			dropped++
		}
	}
	return dropped, nil
}

// doom takes away the claims that match, and drops their tables once that has committed.
func (c *Catalog) doom(ctx context.Context, where string, args ...any) error {
	names, err := store.Query[string](ctx, c.db, "DELETE FROM vintage_segments WHERE "+where+" RETURNING name", args...)
	if err != nil || len(names) == 0 {
		return err
	}
	c.changed(ctx)
	c.db.AfterCommit(ctx, func(ctx context.Context) {
		// An earlier copy of the catalog would miss these tables.
		c.checkpoint(ctx)
		if _, err := c.dropGarbage(ctx, names); err != nil {
			c.cfg.Logger.WarnContext(ctx, "some tables were not dropped; the next sweep tries again", "error", err)
		}
	})
	return c.pair.DiscardTables(ctx, names)
}

var errInterrupted = errors.New("the run was interrupted: its process stopped, or lost the catalog")

// deadLease is the condition on a lease that nobody can still be using. Its arguments are the
// database's clock and this process's warehouse session.
const deadLease = "(expires_at < ?0 OR (session <> '' AND ?1 <> '' AND session <> ?1))"

// endDeadLeases fences the work of dead processes.
func (c *Catalog) endDeadLeases(ctx context.Context) error {
	dead, err := store.Select[leaseRow](ctx, c.db, deadLease, c.db.Now(), c.wh.Info().Session)
	for i := 0; err == nil && i < len(dead); i++ {
		err = c.lock(ctx, dead[i].Space, func(ctx context.Context) error { return c.endIfDead(ctx, dead[i].ID) })
	}
	return err
}

// endIfDead looks again under the space's lock, as the lease may just have been renewed.
func (c *Catalog) endIfDead(ctx context.Context, id string) error {
	if dead, err := c.isDead(ctx, id); !dead {
		return err
	}
	return c.endLease(ctx, id, Failed, errInterrupted)
}

func (c *Catalog) isDead(ctx context.Context, id string) (bool, error) {
	c.mu.Lock()
	_, ours := c.leases[id]
	c.mu.Unlock()
	if ours {
		return false, nil
	}
	row, err := store.Find[leaseRow](ctx, c.db, deadLease+" AND id = ?2", c.db.Now(), c.wh.Info().Session, id)
	return err == nil && row != nil, err
}

// repairWarehouse makes the warehouse agree with the catalog, and counts the tables it dropped. It
// touches nothing if the two do not belong together.
func (c *Catalog) repairWarehouse(ctx context.Context) (int, error) {
	survey, err := c.pair.Survey(ctx)
	if err != nil {
		return 0, err
	}
	// Names move first, so that none is left pointing at a dropped table.
	if err := c.repairStableNames(ctx, survey.Objects); err != nil {
		return 0, err
	}
	dropped, err := c.dropAll(ctx, survey.Garbage)
	if err != nil {
		return dropped, err
	}
	if err := c.pair.ForgetGarbage(ctx, survey); err != nil {
		return dropped, err
	}
	if err := c.wh.RequireSync(ctx, contract.StorageSchema); err != nil {
		c.cfg.Logger.WarnContext(ctx, "older tables were not set to sync their writes; the next sweep tries again", "error", err)
	}
	return dropped, nil
}
