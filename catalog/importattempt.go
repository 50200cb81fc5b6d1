package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// maxInterruptions ends an import whose file may be what stops the process each time.
const maxInterruptions = 5

// slotTaker waits for a concurrency slot, and returns what frees it.
type slotTaker = func(context.Context) (release func())

func noSlot(context.Context) (release func()) { return func() {} }

// attemptImport makes one attempt under the lease, which it closes. The runs are those that a
// waiting caller was given.
func (l *lease) attemptImport(caller context.Context, row *importRow, runs []Run, slot slotTaker, do contract.Importer) error {
	defer l.Close()
	err := l.importInTurn(row, slot, do)
	if err == nil {
		// No run is left. If the import's row cannot be removed now, the next attempt does only that.
		_ = l.endImportAttempt(Failed, errInterrupted)
		return nil
	}
	state := Failed
	switch {
	case caller.Err() != nil:
		state, err = Canceled, context.Cause(caller)
	case errors.Is(err, errLeaseLost) || l.ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = cmp.Or(l.c.cancellationOf(caller, runs), errLeaseLost)
	}
	if failure := l.endImportAttempt(state, fault.Disk(err)); failure != nil {
		return errors.Join(err, failure)
	}
	return err
}

// cancellationOf says who cancelled one of the runs, or returns nil.
func (c *Catalog) cancellationOf(ctx context.Context, runs []Run) error {
	if len(runs) == 0 {
		return nil
	}
	// Whichever was cancelled, the last one was too.
	last, err := c.runByID(ctx, runs[len(runs)-1].ID)
	if err != nil || last.State != Canceled {
		return err
	}
	return fault.Conflict("the run was %s", last.Error)
}

func (l *lease) importInTurn(row *importRow, slot slotTaker, do contract.Importer) (err error) {
	c := l.c
	defer fault.Recover(l.ctx, c.cfg.Logger, &err)
	if err := c.awaitEarlier(l.ctx, row); err != nil {
		return err
	}
	// The slot comes second, or later imports could hold every slot while they wait for this one.
	defer slot(l.ctx)()
	var left []string
	err = c.lock(l.ctx, l.space, func(ctx context.Context) error {
		begun, err := c.db.Exec(ctx, "UPDATE vintage_imports SET begun = ? WHERE lease_id = ?", true, l.id)
		if err != nil || begun == 0 {
			return cmp.Or(err, errLeaseLost)
		}
		left, err = store.Query[string](ctx, c.db, "SELECT id FROM vintage_runs WHERE ended_at = 0 AND import_id = ?", row.ID)
		return err
	})
	if err != nil || len(left) == 0 {
		return err
	}
	attempt := contract.Attempt{Who: row.Actor, Space: row.Space, Tables: row.tables(), Made: len(row.Targets) - len(left), Lease: l.id}
	if row.Listed {
		attempt.Who, err = c.actor(l.ctx, row.Space, row.Actor.ID)
		if errors.Is(err, ErrNotFound) || err == nil && !attempt.Who.MemberOf(row.Space) {
			return fault.Forbidden("the import was started by %s, who is no longer a member of the space", row.Actor.ID)
		}
	}
	if err == nil && row.Kind != "" {
		attempt.Options, attempt.File, err = c.openSpool(l.ctx, row)
	}
	if err != nil {
		return err
	}
	return do(l.ctx, attempt)
}

// endImportAttempt ends the lease, even if its context has ended.
func (l *lease) endImportAttempt(state RunState, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), cleanupTime)
	defer cancel()
	err := l.c.lock(ctx, l.space, func(ctx context.Context) error { return l.c.endLease(ctx, l.id, state, cause) })
	l.ended = err == nil
	return err
}

// The rest of this file runs under the space's lock, on behalf of endLease and stopRun.

// afterImportLease ends the attempt of the import whose lease has just been deleted.
func (c *Catalog) afterImportLease(ctx context.Context, leaseID string, state RunState, cause error) error {
	row, err := store.Find[importRow](ctx, c.db, "lease_id = ?", leaseID)
	if err != nil {
		return err
	}
	if row == nil { // Its file was still being saved.
		c.removeSpoolsLater(ctx)
		return nil
	}
	running, err := store.Find[runRow](ctx, c.db, "ended_at = 0 AND import_id = ? AND state = ?", row.ID, Running)
	if err != nil {
		return err
	}
	if running != nil {
		return c.endLease(ctx, running.LeaseID, state, cause) // That ends the attempt too.
	}
	return c.settleImport(ctx, row, nil, state, cause)
}

// afterRunLease ends a run whose lease has just been deleted, and with it any attempt at an import.
func (c *Catalog) afterRunLease(ctx context.Context, run *runRow, state RunState, cause error) error {
	if run.ImportID == "" {
		return c.endRun(ctx, run, state, cause)
	}
	row, err := store.Find[importRow](ctx, c.db, "id = ?", run.ImportID)
	if err != nil || row == nil {
		return cmp.Or(err, errors.New("a run is going for an import that has ended"))
	}
	return c.settleImport(ctx, row, run, state, cause)
}

// cancelImport ends all runs that are left of an import, unless it has ended.
func (c *Catalog) cancelImport(ctx context.Context, id string, cause error) error {
	row, err := store.Find[importRow](ctx, c.db, "id = ?", id)
	if err != nil || row == nil {
		return err
	}
	if row.LeaseID == "" {
		return c.settleImport(ctx, row, nil, Canceled, cause)
	}
	c.interruptLater(ctx, row.LeaseID)
	return c.endLease(ctx, row.LeaseID, Canceled, cause)
}

// settleImport ends an attempt, and the run that it had going, if any. The import then waits for
// another attempt, or ends with all its runs.
func (c *Catalog) settleImport(ctx context.Context, row *importRow, going *runRow, state RunState, cause error) error {
	if row.LeaseID != "" {
		if err := c.deleteLease(ctx, row.LeaseID); err != nil {
			return err
		}
	}
	left, err := store.Select[runRow](ctx, c.db, "ended_at = 0 AND import_id = ? ORDER BY id", row.ID)
	if err != nil {
		return err
	}
	if row.Kind != "" && len(left) > 0 && (errors.Is(cause, errInterrupted) || errors.Is(cause, ErrUnavailable)) {
		if row.Begun && !errors.Is(cause, contract.ErrStopped) {
			row.Interruptions++
		}
		if row.Interruptions < maxInterruptions {
			return c.requeueImport(ctx, row, going)
		}
		state, cause = Failed, fmt.Errorf("the import was given up after %d attempts: %w", maxInterruptions, cause)
	}
	for i := range left {
		reason := cause
		if going != nil && going.ID != left[i].ID && state == Failed {
			reason = fmt.Errorf("the import stopped at %s: %w", going.TableName, cause)
		}
		if err := c.endRun(ctx, &left[i], state, reason); err != nil {
			return err
		}
	}
	if row.Kind != "" {
		c.removeSpoolsLater(ctx)
	}
	return c.deleteWhere(ctx, row.ID, "vintage_imports.id")
}

func (c *Catalog) requeueImport(ctx context.Context, row *importRow, going *runRow) error {
	if going != nil {
		pending := c.newRun(row.Actor, &tableRow{Space: row.Space, Name: going.TableName}, ByLoad, false)
		pending.ID, pending.CreatedAt, pending.ImportID = going.ID, going.CreatedAt, row.ID
		if err := c.db.Save(ctx, pending); err != nil {
			return err
		}
	}
	row.LeaseID, row.Begun = "", false
	return c.db.Save(ctx, row, "lease_id", "begun", "interruptions")
}
