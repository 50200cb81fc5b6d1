package catalog

import (
	"context"
	"strconv"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

// Loss is what [Rewind] would give up.
type Loss struct {
	// Problem says why the two halves do not open together. It is empty if they do.
	Problem string
	// Dropped lists the rows in the warehouse that belong to none of this catalog's versions.
	Dropped []DroppedRows
	// Records lists the managed tables of which the warehouse has later records than this catalog.
	Records []LostRecords
	// Forgotten lists, as schema.table, the stable names of tables that this catalog does not have.
	Forgotten []string
	// Damaged lists, as space.table, the tables that have a version whose rows the warehouse lacks.
	Damaged []string
	// Code stands for all of this. It is empty if there is nothing to do.
	Code string
}

// DroppedRows is one of the warehouse's stored tables.
type DroppedRows struct {
	Name    string
	Columns []string
	Rows    int64
	Written time.Time
}

// LostRecords counts the additions, edits and retractions of one table, named as space.table.
type LostRecords struct {
	Table   string
	Changes int64
}

// PreviewRewind lists what [Rewind] would lose, and writes nothing.
func PreviewRewind(ctx context.Context, cfg Config) (Loss, error) {
	c, err := newCatalog(cfg)
	if err != nil {
		return Loss{}, err
	}
	if err := c.checkStoredKey(ctx); err != nil {
		return Loss{}, err
	}
	found, err := c.pair.Preview(ctx)
	loss := Loss{Problem: found.Problem, Forgotten: found.Forgotten, Damaged: found.Damaged, Code: found.Code}
	for _, rows := range found.Dropped {
		loss.Dropped = append(loss.Dropped, DroppedRows(rows))
	}
	for _, records := range found.Records {
		loss.Records = append(loss.Records, LostRecords(records))
	}
	return loss, err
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
