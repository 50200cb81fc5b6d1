package catalog

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// An import that is started without waiting, or that has several tables, is recorded ahead with a
// pending run for each table. A started one also saves its file in the catalog database first. Each
// attempt at it holds a lease, and a run succeeds in the transaction that commits its rows. So when an
// attempt is interrupted, the next one, in any process, makes just the runs that are still pending.

// importLease stands in a lease's row for the runs of the import that has the lease.
const importLease = "*"

// importRow is an import that has not ended.
type importRow struct {
	bun.BaseModel `bun:"vintage_imports"`
	// ID is that of its first lease.
	ID    string `bun:",pk"`
	Space string
	// Position orders the imports of a space, whatever their processes' clocks say.
	Position int64
	Actor    access.Principal
	// Listed says that the directory knew the actor, and so is asked again at each attempt.
	Listed  bool
	Targets []importTarget
	// Kind is empty if the file was not saved. The import then ends with its first attempt.
	Kind string
	// Options and the file's chunks are encrypted with SpoolKey, which the catalog's key seals.
	Options  string
	SpoolKey string
	Chunks   int
	// LeaseID is empty between attempts. Begun says that this attempt's turn has come.
	LeaseID       string
	Begun         bool
	Interruptions int
}

// importTarget is a table of an import. Its ID is empty if there was no such table at first.
type importTarget struct {
	Name string `json:"name"`
	ID   string `json:"id,omitempty"`
}

func (row *importRow) tables() []string {
	names := make([]string, len(row.Targets))
	for i, target := range row.Targets {
		names[i] = target.Name
	}
	return names
}

// Requote marks the spool's key for the store to seal.
func (row *importRow) Requote(change func(text, place string) string) {
	row.SpoolKey = change(row.SpoolKey, "import "+row.ID)
}

// Import makes an import after all earlier ones into its tables, in any process. Call it once the
// file has arrived. Cancelling one of its runs, or the failure of one, ends those that are left. A
// pending run has no table yet, so only who and the space's administrators can see it.
func (x extension) Import(ctx context.Context, who access.Principal, imp contract.Import) error {
	c, starter := x.c, contract.StarterOf[Run](ctx)
	// The host's OnRun gets this context, and may load a table of its own.
	ctx = contract.WithStarter[Run](ctx, nil)
	row := &importRow{Space: spaceName(imp.Space), Actor: who, Position: math.MaxInt64}
	for _, name := range imp.Tables {
		row.Targets = append(row.Targets, importTarget{Name: naming.Name(name)})
	}
	if starter == nil && len(imp.Tables) == 1 {
		if err := c.awaitEarlier(ctx, row); err != nil {
			return err
		}
		return imp.Make(ctx, contract.Attempt{Who: who, Space: row.Space, Tables: row.tables()})
	}
	held, runs, err := c.acceptImport(ctx, row, imp, starter != nil && starter.Detachable())
	if err != nil {
		return err
	}
	slot := noSlot
	if starter != nil {
		starter.Started(runs, row.Kind != "")
		slot = starter.Slot
	}
	return held.attemptImport(ctx, row, runs, slot, imp.Make)
}

// acceptImport records an import and its runs, under the lease of its first attempt. With save, all
// that a later attempt needs is durable when it returns.
func (c *Catalog) acceptImport(ctx context.Context, row *importRow, imp contract.Import, save bool) (held *lease, runs []Run, err error) {
	err = c.lock(ctx, row.Space, func(ctx context.Context) (err error) {
		if _, err := c.enter(ctx, row.Actor, row.Space); err != nil {
			return err
		}
		held, err = c.newLease(ctx, row.Space, importLease, nil)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	held.start(ctx)
	accepted := false
	defer func() {
		if !accepted {
			// A commit that reported an error may have gone through, and must not be finished later.
			err = errors.Join(err, held.endImportAttempt(Failed, errors.New("the import was not accepted")))
			held.Close()
		}
	}()
	row.ID, row.LeaseID = held.id, held.id
	if save {
		if err := c.saveSpool(held.ctx, row, imp); err != nil {
			return held, nil, err
		}
	}
	err = c.lock(ctx, row.Space, func(ctx context.Context) (err error) {
		if err := held.alive(ctx); err != nil {
			return err
		}
		runs, err = c.insertImport(ctx, row)
		return err
	})
	accepted = err == nil
	return held, runs, err
}

// insertImport puts an import last in its space's order. It needs the space's lock.
func (c *Catalog) insertImport(ctx context.Context, row *importRow) ([]Run, error) {
	if err := c.roomForRuns(ctx, row.Space, len(row.Targets)); err != nil {
		return nil, err
	}
	last, err := store.Query[int64](ctx, c.db, "SELECT coalesce(max(position), 0) FROM vintage_imports WHERE space = ?", row.Space)
	if err != nil {
		return nil, err
	}
	row.Position = last[0] + 1
	if row.Kind != "" && c.cfg.Directory != nil {
		listed, err := c.cfg.Directory.Principal(ctx, row.Actor.ID)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		row.Listed = err == nil && listed.MemberOf(row.Space)
	}
	tables, err := store.Query[tableRow](ctx, c.db, "SELECT id, name FROM vintage_tables WHERE space = ? AND state = ? AND name IN (?)",
		row.Space, Active, store.In(row.tables()))
	if err != nil {
		return nil, err
	}
	runs, shown := make([]runRow, len(row.Targets)), make([]Run, len(row.Targets))
	for i, target := range row.Targets {
		if at := slices.IndexFunc(tables, func(t tableRow) bool { return t.Name == target.Name }); at >= 0 {
			row.Targets[i].ID = tables[at].ID
		}
		runs[i] = *c.newRun(row.Actor, &tableRow{Space: row.Space, Name: target.Name}, ByLoad, false)
		runs[i].ImportID = row.ID
		shown[i] = runs[i].public()
	}
	c.changed(ctx)
	return shown, cmp.Or(c.db.Insert(ctx, row), c.db.Insert(ctx, &runs))
}

// insertImportRun records the run of one table of an import, or gives it the id of the pending run
// that was recorded ahead. It needs the space's lock.
func (c *Catalog) insertImportRun(ctx context.Context, run *runRow, attempt contract.Attempt) error {
	if attempt.Lease == "" {
		return c.db.Insert(ctx, run)
	}
	row, err := store.Find[importRow](ctx, c.db, "lease_id = ?", attempt.Lease)
	if err != nil || row == nil {
		return cmp.Or(err, errLeaseLost)
	}
	for _, target := range row.Targets {
		// A new table of the same name may have other readers than the one that was meant.
		if target.Name == run.TableName && target.ID != "" && target.ID != run.TableID {
			return fault.Conflict("%s was deleted while this import waited: import the file again", target.Name)
		}
	}
	pending, err := store.Find[runRow](ctx, c.db, "ended_at = 0 AND import_id = ? AND table_name = ?", row.ID, run.TableName)
	if err != nil || pending == nil {
		return cmp.Or(err, errLeaseLost)
	}
	run.ID, run.CreatedAt, run.ImportID = pending.ID, pending.CreatedAt, row.ID
	return nil
}
