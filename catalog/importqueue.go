package catalog

import (
	"cmp"
	"context"
	"errors"

	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// awaitEarlier waits for the imports into any of the same tables that are running, or were accepted
// before this one, in any process. So older rows never replace newer. It finishes those that nobody
// is attempting, since no runner may be going.
func (c *Catalog) awaitEarlier(ctx context.Context, row *importRow) error {
	return whileBusy(ctx, func() error {
		found, err := store.Query[runRow](ctx, c.db, `SELECT r.id, r.table_name, r.import_id, coalesce(i.lease_id, r.lease_id) AS lease_id
			FROM vintage_runs AS r LEFT JOIN vintage_imports AS i ON i.id = r.import_id
			WHERE r.ended_at = 0 AND r.space = ? AND r.cause = ? AND r.table_name IN (?) AND coalesce(i.position, 0) < ?
			ORDER BY coalesce(i.position, 0) LIMIT 1`, row.Space, ByLoad, store.In(row.tables()), row.Position)
		if err != nil || len(found) == 0 {
			return err
		}
		earlier := found[0]
		if earlier.LeaseID != "" {
			return cmp.Or(c.fenceIfDead(ctx, row.Space, earlier.LeaseID), errBusy)
		}
		err = c.resumeImport(ctx, row.Space, earlier.ImportID)
		if errors.Is(err, errNoImporter) {
			err = fault.Unavailable("an earlier import into %s is waiting for a runner: start one, or cancel the run %s",
				earlier.TableName, earlier.ID)
		}
		return cmp.Or(err, errBusy)
	})
}

// fenceIfDead takes the space's lock only if the lease looks dead.
func (c *Catalog) fenceIfDead(ctx context.Context, space, leaseID string) error {
	dead, err := c.isDead(ctx, leaseID)
	if !dead {
		return err
	}
	return c.lock(ctx, space, func(ctx context.Context) error { return c.endIfDead(ctx, leaseID) })
}

// ResumeImports finishes the imports whose attempts were interrupted, as far as this process has
// opened their packages. It makes one at a time, so that a file which stops the process uses up
// no other's attempts. An error means that some are still pending.
func (x extension) ResumeImports(ctx context.Context) error {
	c := x.c
	open, err := store.Query[importRow](ctx, c.db, "SELECT id, space, lease_id FROM vintage_imports ORDER BY position")
	if err != nil {
		return err
	}
	var failures []error
	for _, row := range open {
		var err error
		if row.LeaseID != "" {
			err = c.fenceIfDead(ctx, row.Space, row.LeaseID)
		}
		if err == nil {
			err = c.resumeImport(ctx, row.Space, row.ID)
		}
		if !errors.Is(err, errNoImporter) {
			failures = append(failures, err)
		}
	}
	return cmp.Or(append(failures, c.removeSpools(ctx))...)
}

var errNoImporter = errors.New("this program has not opened the package that makes the import")

// resumeImport makes the next attempt at an import, unless it has ended or another is going. How
// it ends is in its runs, and an error means that it may still be pending.
func (c *Catalog) resumeImport(ctx context.Context, space, id string) error {
	const waiting = "id = ? AND lease_id = ''"
	row, err := store.Find[importRow](ctx, c.db, waiting, id)
	if err != nil || row == nil {
		return err
	}
	importer := c.importer(row.Kind)
	if importer == nil {
		return errNoImporter
	}
	// No attempt is used up while the warehouse is down.
	if err := c.wh.Ping(ctx); err != nil {
		return err
	}
	var held *lease
	err = c.lock(ctx, space, func(ctx context.Context) (err error) {
		if row, err = store.Find[importRow](ctx, c.db, waiting, id); err != nil || row == nil {
			return err
		}
		if held, err = c.newLease(ctx, space, importLease, nil); err != nil {
			return err
		}
		row.LeaseID = held.id
		return c.db.Save(ctx, row, "lease_id")
	})
	if err != nil || row == nil {
		return err
	}
	// The import is not this caller's to cancel.
	own, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(contract.ErrStopped) })()
	held.start(own)
	if err := held.attemptImport(own, row, nil, noSlot, importer); err == nil {
		return nil
	}
	left, err := store.Find[importRow](ctx, c.db, "id = ?", id)
	if err != nil || left == nil {
		return err
	}
	return fault.Unavailable("an import that was started earlier was interrupted again, and is still pending: try again")
}

func (c *Catalog) importer(kind string) contract.Importer {
	for _, m := range c.registered() {
		if importer := m.Importers[kind]; importer != nil {
			return importer
		}
	}
	return nil
}
