package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Track makes a run of an import that a module writes in the catalog database. The run does not take
// the table, since others write to it meanwhile. It succeeds in the transaction that commits its rows.
func (x extension) Track(
	ctx context.Context, attempt contract.Attempt, table string, prepare func(context.Context) (contract.Prepared, error),
) error {
	c, who, ref, j := x.c, attempt.Who, Ref{attempt.Space, table}, &job{}
	ctx = store.Repeated(ctx)
	err := c.lock(ctx, ref.Space, func(ctx context.Context) error {
		t, level, err := c.findActive(ctx, who, ref, access.Read)
		if err != nil {
			return err
		}
		j.Table, j.run = t.public(level), c.newRun(who, t, ByLoad, false)
		if err := c.insertImportRun(ctx, j.run, attempt); err != nil {
			return err
		}
		if j.lease, err = c.newLease(ctx, t.Space, j.run.ID, nil); err != nil {
			return err
		}
		j.run.State, j.run.StartedAt, j.run.LeaseID, j.run.Revision = Running, c.now(), j.id, t.Revision
		return c.db.Save(ctx, j.run)
	})
	if err != nil {
		return err
	}
	j.start(ctx)
	defer j.Close()
	err = j.track(ctx, prepare)
	if j.ended = err == nil; !j.ended {
		_, err = j.fail(ctx, fault.Disk(err))
	}
	return err
}

// track fails by a panic as it does by an error.
func (j *job) track(ctx context.Context, prepare func(context.Context) (contract.Prepared, error)) (err error) {
	defer fault.Recover(ctx, j.c.cfg.Logger, &err)
	prepared, err := prepare(j.ctx)
	if err != nil {
		return err
	}
	for _, warning := range prepared.Warnings {
		j.Warn("%s", warning)
	}
	// Nothing can fence the run once it has the lock, so a renewal that waits for that must not stop it.
	return j.c.lock(ctx, j.space, func(ctx context.Context) error { return j.commitTracked(ctx, prepared) })
}

func (j *job) commitTracked(ctx context.Context, prepared contract.Prepared) error {
	c, run := j.c, *j.run
	if err := j.alive(ctx); err != nil {
		return err
	}
	before, err := c.tableByID(ctx, run.TableID)
	if err != nil {
		return err
	}
	if err := prepared.Commit(ctx); err != nil {
		return err
	}
	t, err := c.tableByID(ctx, run.TableID)
	if err != nil {
		return err
	}
	run.Version, run.Changed, run.RowCount = t.Version, t.Version != before.Version, t.RowCount
	if run.Warnings = j.warnings; len(run.Warnings) > 0 {
		run.Provenance = j.provenance(run.Revision)
	}
	if err := c.deleteLease(ctx, j.id); err != nil {
		return err
	}
	return c.endRun(ctx, &run, Succeeded, nil)
}
