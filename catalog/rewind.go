package catalog

import (
	"context"
	"strconv"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/pairing"
)

type (
	// Loss is what [Rewind] would give up. Problem says why the two halves do not open together. Dropped
	// lists the rows that it would drop, Forgotten the stable names of tables that this catalog does not
	// have, and Damaged the tables with a version whose rows are missing. Code stands for all of that,
	// and is empty if there is nothing to do.
	Loss = pairing.Loss
	// DroppedRows is one table of the warehouse: its Name, its Columns, its count of Rows, and when it
	// was Written.
	DroppedRows = pairing.DroppedRows
)

// PreviewRewind lists what [Rewind] would lose, and writes nothing.
func PreviewRewind(ctx context.Context, cfg Config) (Loss, error) {
	c, err := newCatalog(cfg)
	if err != nil {
		return Loss{}, err
	}
	if err := c.checkStoredKey(ctx); err != nil {
		return Loss{}, err
	}
	return c.pair.Preview(ctx)
}

// Rewind takes a catalog and a warehouse that [Open] refuses, and makes them one store as they are: an
// older or moved catalog, or an older or empty warehouse. It drops the rows that the catalog does not
// know, for good, and no other copy of the catalog opens with this warehouse afterwards.
//
// The code is that of the [Loss] which [PreviewRewind] gave, and a stale one is a conflict. Stop every
// other process on the warehouse first. The audit log records that who did this.
func Rewind(ctx context.Context, who access.Principal, cfg Config, code string) error {
	if !who.AdminOfInstance() {
		return fault.Forbidden("only an administrator of the instance rewinds a store")
	}
	c, err := newCatalog(cfg)
	if err != nil {
		return err
	}
	if err := c.checkStoredKey(ctx); err != nil {
		return err
	}
	if err := c.pair.Rewind(ctx, code, c.migrate); err != nil {
		return err
	}
	if err := c.endDeadLeases(ctx); err != nil {
		return err
	}
	dropped, err := c.repairWarehouse(ctx)
	if err != nil {
		return err
	}
	return c.db.Update(ctx, "rewind", func(ctx context.Context) error {
		return c.audit(ctx, who, "", "instance.rewind", "", "tables dropped: "+strconv.Itoa(dropped))
	})
}
