package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// ForImport stands in a lease's row for the runs of the import that has the lease.
const ForImport = "*"

// maxInterruptions ends an import whose file may be what stops the process each time.
const maxInterruptions = 5

// ErrStopped is the cause of a context's end that puts its import back to wait. Any other cancels it.
var ErrStopped = fault.Unavailable("the import was stopped with its runner, and the next runner finishes it")

// EndImportAttempt ends the lease, even if its context has ended.
func (l *Lease) EndImportAttempt(state catalogtype.RunState, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), meta.CleanupTime)
	defer cancel()
	err := l.meta.Lock(ctx, l.Space, func(ctx context.Context) error { return l.manager.End(ctx, l.ID, state, cause) })
	l.ended = err == nil
	return err
}

// afterImportLease ends the attempt of the import whose lease has just been deleted.
func (m *Manager) afterImportLease(ctx context.Context, leaseID string, state catalogtype.RunState, cause error) error {
	row, err := store.Find[meta.Import](ctx, m.meta.DB, "lease_id = ?", leaseID)
	if err != nil {
		return err
	}
	if row == nil { // Its file was still being saved.
		m.removeSpoolsLater(ctx)
		return nil
	}
	running, err := store.Find[meta.Run](ctx, m.meta.DB, "ended_at = 0 AND import_id = ? AND state = ?", row.ID, catalogtype.Running)
	if err != nil {
		return err
	}
	if running != nil {
		return m.End(ctx, running.LeaseID, state, cause) // That ends the attempt too.
	}
	return m.settleImport(ctx, row, nil, state, cause)
}

// afterRunLease ends a run whose lease has just been deleted, and with it any attempt at an import.
func (m *Manager) afterRunLease(ctx context.Context, run *meta.Run, state catalogtype.RunState, cause error) error {
	if run.ImportID == "" {
		return m.EndRun(ctx, run, state, cause)
	}
	row, err := store.Find[meta.Import](ctx, m.meta.DB, "id = ?", run.ImportID)
	if err != nil || row == nil {
		return cmp.Or(err, errors.New("a run is going for an import that has ended"))
	}
	return m.settleImport(ctx, row, run, state, cause)
}

// cancelImport ends all runs that are left of an import, unless it has ended.
func (m *Manager) cancelImport(ctx context.Context, id string, cause error) error {
	row, err := store.Find[meta.Import](ctx, m.meta.DB, "id = ?", id)
	if err != nil || row == nil {
		return err
	}
	if row.LeaseID == "" {
		return m.settleImport(ctx, row, nil, catalogtype.Canceled, cause)
	}
	m.interruptLater(ctx, row.LeaseID)
	return m.End(ctx, row.LeaseID, catalogtype.Canceled, cause)
}

// settleImport ends an attempt, and the run that it had going, if any. The import then waits for
// another attempt, or ends with all its runs.
func (m *Manager) settleImport(ctx context.Context, row *meta.Import, going *meta.Run, state catalogtype.RunState, cause error) error {
	if row.LeaseID != "" {
		if err := m.delete(ctx, row.LeaseID); err != nil {
			return err
		}
	}
	left, err := store.Select[meta.Run](ctx, m.meta.DB, "ended_at = 0 AND import_id = ? ORDER BY id", row.ID)
	if err != nil {
		return err
	}
	if row.Kind != "" && len(left) > 0 && (errors.Is(cause, ErrInterrupted) || errors.Is(cause, fault.ErrUnavailable)) {
		if row.Begun && !errors.Is(cause, ErrStopped) {
			row.Interruptions++
		}
		if row.Interruptions < maxInterruptions {
			return m.requeueImport(ctx, row, going)
		}
		state, cause = catalogtype.Failed, fmt.Errorf("the import was given up after %d attempts: %w", maxInterruptions, cause)
	}
	for i := range left {
		reason := cause
		if going != nil && going.ID != left[i].ID && state == catalogtype.Failed {
			reason = fmt.Errorf("the import stopped at %s: %w", going.TableName, cause)
		}
		if err := m.EndRun(ctx, &left[i], state, reason); err != nil {
			return err
		}
	}
	if row.Kind != "" {
		m.removeSpoolsLater(ctx)
	}
	return m.meta.DeleteWhere(ctx, row.ID, "vintage_imports.id")
}

func (m *Manager) requeueImport(ctx context.Context, row *meta.Import, going *meta.Run) error {
	if going != nil {
		pending := m.meta.NewRun(row.Actor, &meta.Table{Space: row.Space, Name: going.TableName}, catalogtype.ByLoad, false)
		pending.ID, pending.CreatedAt, pending.ImportID = going.ID, going.CreatedAt, row.ID
		if err := m.meta.DB.Save(ctx, pending); err != nil {
			return err
		}
	}
	row.LeaseID, row.Begun = "", false
	return m.meta.DB.Save(ctx, row, "lease_id", "begun", "interruptions")
}

// removeSpoolsLater is RemoveSpools once the caller's transaction has committed.
func (m *Manager) removeSpoolsLater(ctx context.Context) {
	m.meta.DB.AfterCommit(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, meta.CleanupTime)
		defer cancel()
		if err := m.RemoveSpools(ctx); err != nil {
			m.meta.Logger.WarnContext(ctx, "the file of an import was not removed; recovery will do it", "error", err)
		}
	})
}

// RemoveSpools removes the saved files of imports that have ended or were never accepted. A file that is
// still being saved has a lease with its id.
func (m *Manager) RemoveSpools(ctx context.Context) error {
	const chunksAtOnce = 16 // This bounds one transaction.
	db := m.meta.DB
	unowned, err := store.Query[meta.Chunk](ctx, db, `SELECT import_id, max(number) AS number FROM vintage_spool
		WHERE import_id NOT IN (SELECT id FROM vintage_imports UNION ALL SELECT id FROM vintage_leases) GROUP BY import_id`)
	if err != nil {
		return err
	}
	for _, last := range unowned {
		for from := last.Number; from >= 0; from -= chunksAtOnce {
			err := db.Update(ctx, "spool "+last.ImportID, func(ctx context.Context) error {
				_, err := db.Exec(ctx, "DELETE FROM vintage_spool WHERE import_id = ? AND number > ?", last.ImportID, from-chunksAtOnce)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
