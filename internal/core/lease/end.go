package lease

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"time"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// EndRun records how a run ended, and tells the host once that has committed.
func (m *Manager) EndRun(ctx context.Context, run *meta.Run, state catalogtype.RunState, cause error) error {
	m.MarkEnded(ctx, run, state, cause)
	return m.meta.DB.Save(ctx, run)
}

// MarkEnded is EndRun for a caller that stores the run itself.
func (m *Manager) MarkEnded(ctx context.Context, run *meta.Run, state catalogtype.RunState, cause error) {
	run.State, run.EndedAt, run.LeaseID = state, m.meta.Stamp(), ""
	if cause != nil {
		run.Error = naming.Storable(cause.Error())
	}
	run.Refused = state == catalogtype.Failed && run.Cause == catalogtype.ByLoad && fault.Refused(cause)
	if state == catalogtype.Failed && !run.Refused && run.TableID != "" {
		m.meta.NoteFailure(ctx, run.Space, run.TableID)
	}
	ended := run.Public()
	m.meta.DB.AfterCommit(ctx, func(ctx context.Context) { m.tellEnded(ctx, ended) })
}

// tellEnded counts and logs a run, and tells the host. The log leaves out the error, which may quote rows.
func (m *Manager) tellEnded(ctx context.Context, run catalogtype.Run) {
	m.mu.Lock()
	m.ended[run.State]++
	m.mu.Unlock()
	level := slog.LevelInfo
	if run.State == catalogtype.Failed && (run.Trigger == catalogtype.BySchedule || run.Trigger == catalogtype.ByInputs) {
		level = slog.LevelWarn // No caller hears of it.
	}
	m.meta.Logger.LogAttrs(ctx, level, "run ended", slog.String("space", run.Space), slog.String("table", run.Table),
		slog.String("run", run.ID), slog.String("state", string(run.State)), slog.String("trigger", string(run.Trigger)),
		slog.String("actor", run.Actor), slog.Int("version", run.Version), slog.Duration("duration", time.Duration(run.Duration)))
	if m.meta.Config.OnRun != nil {
		m.meta.Config.OnRun(ctx, run)
	}
}

// EndedRuns counts the runs that this process has ended, by each state in which one can end.
func (m *Manager) EndedRuns() map[catalogtype.RunState]int64 {
	counts := map[catalogtype.RunState]int64{
		catalogtype.Succeeded: 0, catalogtype.Failed: 0, catalogtype.Canceled: 0, catalogtype.Skipped: 0,
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.Copy(counts, m.ended)
	return counts
}

// End fences a lease: its holds go, and its run ends in the given state and can no longer
// commit. It needs the space's lock, and does nothing if the lease has already ended.
func (m *Manager) End(ctx context.Context, id string, state catalogtype.RunState, cause error) error {
	lease, err := store.Find[row](ctx, m.meta.DB, "id = ?", id)
	if err != nil || lease == nil {
		return err
	}
	if err := m.delete(ctx, id); err != nil || lease.RunID == "" {
		return err
	}
	if lease.RunID == ForImport {
		return m.afterImportLease(ctx, id, state, cause)
	}
	run, err := m.meta.RunByID(ctx, lease.RunID)
	if err != nil {
		return err
	}
	if err := m.afterRunLease(ctx, run, state, cause); err != nil {
		return err
	}
	if errors.Is(cause, ErrInterrupted) {
		if err := m.meta.Retry(ctx, run); err != nil {
			return err
		}
	}
	t, err := m.meta.TableByID(ctx, run.TableID)
	if err != nil || t.State != meta.Arriving {
		return err
	}
	// The table goes with its first load, and the run stays a while for whoever is watching it.
	if _, err := m.meta.DB.Exec(ctx, "UPDATE vintage_runs SET table_id = '' WHERE id = ?", run.ID); err != nil {
		return err
	}
	return m.meta.RemoveTables(ctx, "id = ?", t.ID)
}

// StopRun cancels a run that has not ended. A run in this process stops at once, and one in
// another at its lease's next renewal.
func (m *Manager) StopRun(ctx context.Context, run *meta.Run, cause error) error {
	switch {
	case run.ImportID != "":
		return m.cancelImport(ctx, run.ImportID, cause)
	case run.LeaseID == "":
		return m.EndRun(ctx, run, catalogtype.Canceled, cause)
	}
	m.interruptLater(ctx, run.LeaseID)
	return m.End(ctx, run.LeaseID, catalogtype.Canceled, cause)
}

// interruptLater stops this process's work under a lease, once the caller's transaction has committed.
func (m *Manager) interruptLater(ctx context.Context, leaseID string) {
	m.meta.DB.AfterCommit(ctx, func(context.Context) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if lease := m.leases[leaseID]; lease != nil {
			lease.cancel(ErrLost)
		}
	})
}

// StopRuns stops every run that has not ended and matches a SQL condition.
func (m *Manager) StopRuns(ctx context.Context, reason, where string, args ...any) error {
	runs, err := store.Select[meta.Run](ctx, m.meta.DB, "ended_at = 0 AND "+where, args...)
	if err != nil {
		return err
	}
	for i := range runs {
		if err := m.StopRun(ctx, &runs[i], errors.New("stopped, since "+reason)); err != nil {
			return err
		}
	}
	return nil
}

// ErrInterrupted is the cause of a run whose lease died.
var ErrInterrupted = errors.New("the run was interrupted: its process stopped, or lost the catalog")

// deadLease is the condition on a lease that nobody can still be using. Its arguments are the
// database's clock and this process's warehouse session.
const deadLease = "(expires_at < ?0 OR (session <> '' AND ?1 <> '' AND session <> ?1))"

// EndDead fences the work of dead processes.
func (m *Manager) EndDead(ctx context.Context) error {
	dead, err := store.Select[row](ctx, m.meta.DB, deadLease, m.meta.DB.Now(), m.meta.Warehouse.Info().Session)
	if err != nil {
		return err
	}
	for _, lease := range dead {
		if err := m.EndIfDead(ctx, lease.Space, lease.ID); err != nil {
			return err
		}
	}
	return nil
}

// inUse tells whether work is going on under a lease in this process.
func (m *Manager) inUse(id string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leases[id] != nil
}

func (m *Manager) isDead(ctx context.Context, id string) (bool, error) {
	if m.inUse(id) {
		return false, nil
	}
	row, err := store.Find[row](ctx, m.meta.DB, deadLease+" AND id = ?2", m.meta.DB.Now(), m.meta.Warehouse.Info().Session, id)
	return err == nil && row != nil, err
}

// EndIfDead fences one lease if it is dead. Only then does it take the space's lock.
func (m *Manager) EndIfDead(ctx context.Context, space, id string) error {
	if dead, err := m.isDead(ctx, id); !dead {
		return err
	}
	return m.meta.Lock(ctx, space, func(ctx context.Context) error {
		if dead, err := m.isDead(ctx, id); !dead { // It may just have been renewed.
			return err
		}
		return m.End(ctx, id, catalogtype.Failed, ErrInterrupted)
	})
}

// EndUnused ends the dead leases that hold versions of some tables and have no run. Whoever removes rows calls it first,
// under the space's lock.
func (m *Manager) EndUnused(ctx context.Context, tableIDs ...string) error {
	db := m.meta.DB
	dead, err := store.Query[string](ctx, db, "SELECT id FROM vintage_leases WHERE "+deadLease+
		" AND run_id = '' AND id IN (SELECT lease_id FROM vintage_holds WHERE table_id IN (?2))",
		db.Now(), m.meta.Warehouse.Info().Session, store.In(tableIDs))
	for _, id := range dead {
		if err == nil && !m.inUse(id) {
			err = m.End(ctx, id, catalogtype.Failed, ErrInterrupted)
		}
	}
	return err
}
