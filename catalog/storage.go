package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/contract"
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

func (c *Catalog) storagePrefix() string { return "t" + c.id + "_" }

// dropUnclaimed drops those of this catalog's physical tables that no lease or segment claims, and
// counts them. Leases are read first: a commit adds its segment before its lease goes, so a table
// cannot slip between the two.
func (c *Catalog) dropUnclaimed(ctx context.Context, names []string) (dropped int, err error) {
	leases, err := store.Query[string](ctx, c.db, "SELECT id FROM vintage_leases")
	if err != nil {
		return 0, err
	}
	for chunk := range slices.Chunk(names, 1000) {
		kept, err := store.Query[string](ctx, c.db, "SELECT name FROM vintage_segments WHERE name IN (?)", store.In(chunk))
		if err != nil {
			return dropped, err
		}
		for _, name := range chunk {
			rest, ours := strings.CutPrefix(name, c.storagePrefix())
			if lease, _, _ := strings.Cut(rest, "_"); !ours || slices.Contains(leases, lease) || slices.Contains(kept, name) {
				continue
			}
			if gone, err := c.dropUnlessCopying(ctx, name); err != nil || !gone {
				return dropped, err
			}
			dropped++
		}
	}
	return dropped, nil
}

// doom takes away the claims that match, and drops their tables once that has committed.
func (c *Catalog) doom(ctx context.Context, where string, args ...any) error {
	names, err := store.Query[string](ctx, c.db, "DELETE FROM vintage_segments WHERE "+where+" RETURNING name", args...)
	if len(names) > 0 {
		c.db.AfterCommit(ctx, func(ctx context.Context) {
			if _, err := c.dropUnclaimed(ctx, names); err != nil {
				c.cfg.Logger.WarnContext(ctx, "some tables were not dropped; the next sweep tries again", "error", err)
			}
		})
	}
	return err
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

// repairWarehouse makes the warehouse agree with the catalog, and counts the tables it dropped.
func (c *Catalog) repairWarehouse(ctx context.Context) (int, error) {
	objects, err := c.wh.List(ctx, warehouse.Name{})
	if err != nil {
		return 0, err
	}
	var physical []string
	for _, o := range objects {
		if o.Name.Schema == contract.StorageSchema && !o.View {
			physical = append(physical, o.Name.Table)
		}
	}
	// Names move first, so that none is left pointing at a dropped table.
	if err := c.repairStableNames(ctx, objects); err != nil {
		return 0, err
	}
	return c.dropUnclaimed(ctx, physical)
}
