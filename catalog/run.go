package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// RunState is how far a run has got.
type RunState string

// The states.
const (
	Pending   RunState = "pending"
	Running   RunState = "running"
	Succeeded RunState = "succeeded"
	Failed    RunState = "failed"
	// Canceled is stopped by someone, or by the failure of a table that it reads.
	Canceled RunState = "canceled"
	// Skipped had nothing to do, as neither the definition nor an input had changed.
	Skipped RunState = "skipped"
)

// Ended tells whether the state is final.
func (s RunState) Ended() bool { return s != Pending && s != Running }

// Trigger is what started a run.
type Trigger string

// The triggers.
const (
	ByHand     Trigger = "manual"
	ByLoad     Trigger = "load"
	BySchedule Trigger = "schedule"
	ByInputs   Trigger = "inputs"
)

// Run is one attempt to make a version.
type Run struct {
	// ID is empty if the run was refused before it began. Such a run is in no history.
	ID      string   `json:"id,omitempty"`
	Space   string   `json:"space"`
	Table   string   `json:"table"`
	State   RunState `json:"state"`
	Trigger Trigger  `json:"trigger"`
	Actor   string   `json:"actor"`
	// Revision and Inputs are what it read, as far as the caller can see them.
	Revision int     `json:"revision,omitempty"`
	Inputs   []Input `json:"inputs,omitempty"`
	// Version is the one that resulted. Changed is false if that was the current one again.
	Version int  `json:"version,omitempty"`
	Changed bool `json:"changed" required:"false"`
	// Rows counts the version's rows, or while it runs those loaded so far.
	Rows int64 `json:"rows" required:"false"`
	// RowsWithheld is set, and Rows is [Withheld], if the caller may not read the rows. Changed then says nothing.
	RowsWithheld bool `json:"rows_withheld,omitempty"`
	// Unshared names the tables that stopped being shared with the space because of it. Only its actor
	// and administrators see them.
	Unshared []string `json:"unshared,omitempty"`
	// Warnings and Error may quote rows, so they are withheld from those who may not read them.
	Warnings  []string  `json:"warnings,omitempty"`
	Error     string    `json:"error,omitempty"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	Duration  Duration  `json:"duration,omitempty"`
}

type runRow struct {
	bun.BaseModel `bun:"vintage_runs"`
	ID            string `bun:",pk"`
	Space         string
	TableID       string
	TableName     string
	State         RunState
	Cause         Trigger
	Actor         access.Principal
	Forced        bool
	// Follows lists the runs that a pending one waits for.
	Follows []string
	LeaseID string
	// ImportID names the import that recorded it ahead, if one did.
	ImportID string
	Revision int
	Inputs   []Input
	// Provenance is kept only with an error or warnings, to guard them.
	Provenance provenance
	Version    int
	Changed    bool
	RowCount   int64
	Unshared   []string
	Warnings   []string
	Error      string
	CreatedAt  store.Instant
	StartedAt  store.Instant
	EndedAt    store.Instant
}

func (r *runRow) public() Run {
	run := Run{
		ID: r.ID, Space: r.Space, Table: r.TableName, State: r.State, Trigger: r.Cause, Actor: r.Actor.ID,
		Revision: r.Revision, Inputs: slices.Clone(r.Inputs), Version: r.Version, Changed: r.Changed, Rows: r.RowCount, Unshared: r.Unshared,
		Warnings: r.Warnings, Error: r.Error, CreatedAt: r.CreatedAt.Time(), StartedAt: r.StartedAt.Time(), EndedAt: r.EndedAt.Time(),
	}
	if r.StartedAt != 0 && r.EndedAt != 0 {
		run.Duration = Duration(run.EndedAt.Sub(run.StartedAt))
	}
	return run
}

func (c *Catalog) newRun(who access.Principal, t *tableRow, trigger Trigger, force bool) *runRow {
	return &runRow{ID: naming.NewID(), Space: t.Space, TableID: t.ID, TableName: t.Name, State: Pending, Cause: trigger, Actor: who, Forced: force, CreatedAt: c.now()}
}

func (c *Catalog) runByID(ctx context.Context, id string) (*runRow, error) {
	run, err := store.Find[runRow](ctx, c.db, "id = ?", naming.Storable(id))
	if err == nil && run == nil {
		err = noResource("run", id)
	}
	return run, err
}

// endRun records how a run ended, and tells the host once that has committed.
func (c *Catalog) endRun(ctx context.Context, run *runRow, state RunState, cause error) error {
	c.markEnded(ctx, run, state, cause)
	return c.db.Save(ctx, run)
}

// markEnded is endRun for a caller that stores the run itself.
func (c *Catalog) markEnded(ctx context.Context, run *runRow, state RunState, cause error) {
	run.State, run.EndedAt, run.LeaseID = state, c.now(), ""
	if cause != nil {
		run.Error = naming.Storable(cause.Error())
	}
	if c.cfg.OnRun != nil {
		ended := run.public()
		c.db.AfterCommit(ctx, func(ctx context.Context) { c.cfg.OnRun(ctx, ended) })
	}
}

// endLease fences a lease: its holds go, and its run ends in the given state and can no longer
// commit. It needs the space's lock, and does nothing if the lease has already ended.
func (c *Catalog) endLease(ctx context.Context, id string, state RunState, cause error) error {
	lease, err := store.Find[leaseRow](ctx, c.db, "id = ?", id)
	if err != nil || lease == nil {
		return err
	}
	if err := c.deleteLease(ctx, id); err != nil || lease.RunID == "" {
		return err
	}
	if lease.RunID == importLease {
		return c.afterImportLease(ctx, id, state, cause)
	}
	run, err := c.runByID(ctx, lease.RunID)
	if err != nil {
		return err
	}
	if err := c.afterRunLease(ctx, run, state, cause); err != nil {
		return err
	}
	if errors.Is(cause, errInterrupted) {
		if err := c.retry(ctx, run); err != nil {
			return err
		}
	}
	t, err := c.tableByID(ctx, run.TableID)
	if err != nil {
		return err
	}
	if t.State == arriving {
		// The table goes, and the run stays a while for whoever is watching it.
		if _, err := c.db.Exec(ctx, "UPDATE vintage_runs SET table_id = '' WHERE id = ?", run.ID); err != nil {
			return err
		}
		return c.removeTables(ctx, "id = ?", t.ID)
	}
	_, err = c.db.Exec(ctx, "UPDATE vintage_tables SET run_id = '' WHERE id = ? AND run_id = ?", t.ID, run.ID)
	return err
}

// stopRun cancels a run that has not ended. A run in this process stops at once, and one in
// another at its lease's next renewal.
func (c *Catalog) stopRun(ctx context.Context, run *runRow, cause error) error {
	switch {
	case run.ImportID != "":
		return c.cancelImport(ctx, run.ImportID, cause)
	case run.LeaseID == "":
		return c.endRun(ctx, run, Canceled, cause)
	}
	c.interruptLater(ctx, run.LeaseID)
	return c.endLease(ctx, run.LeaseID, Canceled, cause)
}

// interruptLater stops this process's work under a lease, once the caller's transaction has committed.
func (c *Catalog) interruptLater(ctx context.Context, leaseID string) {
	c.db.AfterCommit(ctx, func(context.Context) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if lease := c.leases[leaseID]; lease != nil {
			lease.cancel(errLeaseLost)
		}
	})
}
