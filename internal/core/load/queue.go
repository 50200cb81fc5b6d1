package load

import (
	"cmp"
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Queue orders and makes the imports of one catalog.
type Queue struct {
	db          *store.DB
	meta        *meta.Store
	leases      *lease.Manager
	origins     *origin.Registry
	access      *authz.Control
	definitions *define.Editor
	runs        *run.Executor
}

// New returns the queue of one catalog.
func New(
	m *meta.Store, leases *lease.Manager, origins *origin.Registry, control *authz.Control, editor *define.Editor, runs *run.Executor,
) *Queue {
	return &Queue{m.DB, m, leases, origins, control, editor, runs}
}

// awaitEarlier waits for the imports into any of the same tables that are running, or were accepted
// before this one, in any process. So older rows never replace newer. It finishes those that nobody
// is attempting, since no runner may be going.
func (q *Queue) awaitEarlier(ctx context.Context, row *meta.Import) error {
	return lease.WhileBusy(ctx, func() error {
		found, err := store.Query[meta.Run](ctx, q.db, `SELECT r.id, r.table_name, r.import_id, coalesce(i.lease_id, r.lease_id) AS lease_id
			FROM vintage_runs AS r LEFT JOIN vintage_imports AS i ON i.id = r.import_id
			WHERE r.ended_at = 0 AND r.space = ? AND r.cause = ? AND r.table_name IN (?) AND coalesce(i.position, 0) < ?
			ORDER BY coalesce(i.position, 0) LIMIT 1`, row.Space, catalogtype.ByLoad, store.In(row.Tables()), row.Position)
		if err != nil || len(found) == 0 {
			return err
		}
		earlier := found[0]
		if earlier.LeaseID != "" {
			return cmp.Or(q.leases.EndIfDead(ctx, row.Space, earlier.LeaseID), lease.ErrBusy)
		}
		err = q.resumeImport(ctx, row.Space, earlier.ImportID)
		if errors.Is(err, errNoImporter) {
			err = fault.Unavailable("an earlier import into %s is waiting for the program that began it: start that, or cancel the run %s",
				earlier.TableName, earlier.ID)
		}
		return cmp.Or(err, lease.ErrBusy)
	})
}

// ResumeImports finishes the imports whose attempts were interrupted, as far as this process has
// opened their packages. It makes one at a time, so that a file which stops the process uses up
// no other's attempts. An error means that some are still pending.
func (q *Queue) ResumeImports(ctx context.Context) error {
	open, err := store.Query[meta.Import](ctx, q.db, "SELECT id, space, lease_id FROM vintage_imports ORDER BY position")
	if err != nil {
		return err
	}
	var failures []error
	for _, row := range open {
		var err error
		if row.LeaseID != "" {
			err = q.leases.EndIfDead(ctx, row.Space, row.LeaseID)
		}
		if err == nil {
			err = q.resumeImport(ctx, row.Space, row.ID)
		}
		if !errors.Is(err, errNoImporter) {
			failures = append(failures, err)
		}
	}
	return cmp.Or(append(failures, q.leases.RemoveSpools(ctx))...)
}

var errNoImporter = errors.New("this program has not opened the package that makes the import")

// resumeImport makes the next attempt at an import, unless it has ended or another is going. How
// it ends is in its runs, and an error means that it may still be pending.
func (q *Queue) resumeImport(ctx context.Context, space, id string) error {
	const waiting = "id = ? AND lease_id = ''"
	row, err := store.Find[meta.Import](ctx, q.db, waiting, id)
	if err != nil || row == nil {
		return err
	}
	importer := q.origins.Importer(row.Kind)
	if importer == nil {
		return errNoImporter
	}
	// No attempt is used up while the warehouse is down.
	if err := q.meta.Warehouse.Ping(ctx); err != nil {
		return err
	}
	var held *lease.Lease
	err = q.meta.Lock(ctx, space, func(ctx context.Context) (err error) {
		if row, err = store.Find[meta.Import](ctx, q.db, waiting, id); err != nil || row == nil {
			return err
		}
		if held, err = q.leases.New(ctx, lease.Request{Space: space, RunID: lease.ForImport}); err != nil {
			return err
		}
		row.LeaseID = held.ID
		return q.db.Save(ctx, row, "lease_id")
	})
	if err != nil || row == nil {
		return err
	}
	// The import is not this caller's to cancel.
	own, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(lease.ErrStopped) })()
	held.Start(own)
	if err := q.attemptImport(own, held, row, nil, noSlot, importer); err == nil {
		return nil
	}
	left, err := store.Find[meta.Import](ctx, q.db, "id = ?", id)
	if err != nil || left == nil {
		return err
	}
	return fault.Unavailable("an import that was started earlier was interrupted again, and is still pending: try again")
}
