package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/store"
)

// endClearances ends each clearance whose path runs through t, since t's definition has changed.
func (c *Catalog) endClearances(ctx context.Context, who access.Principal, t *tableRow) error {
	clearances, err := store.Select[clearanceRow](ctx, c.db, "space = ?", t.Space)
	if err != nil {
		return err
	}
	ended := false
	for _, cl := range clearances {
		if _, onPath := cl.Path[t.ID]; !onPath {
			continue
		}
		cleared, err := c.tableByID(ctx, cl.TableID)
		if err != nil {
			return err
		}
		if _, err := c.db.Exec(ctx, "DELETE FROM vintage_clearances WHERE restricted_id = ? AND table_id = ?", cl.RestrictedID, cl.TableID); err != nil {
			return err
		}
		if err := c.audit(ctx, who, t.Space, "table.unclear", cleared.Name, "the definition of "+t.Name+" changed"); err != nil {
			return err
		}
		ended = true
	}
	if ended {
		c.repairNamesLater(ctx)
	}
	return nil
}
