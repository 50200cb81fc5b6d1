package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// findRun returns a run of a table on which who has the level needed, or their own import, which
// may have no table yet or have left none. An administrator also finds others' pending imports.
func (c *Catalog) findRun(ctx context.Context, who access.Principal, space, id string, need access.Level) (*runRow, error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	// A table that is not found may have gone since its run was read, so the run is read again.
	for missing := ""; ; {
		run, err := c.runByID(ctx, id)
		if err != nil {
			return nil, err
		}
		own := run.Cause == ByLoad && run.Actor.ID == who.ID
		switch {
		case run.Space == space && run.TableID == "" && (own || run.Cause == ByLoad && run.State == Pending && who.AdminOf(space)):
			return run, nil
		case run.Space != space || run.TableID == "" || run.TableID == missing:
			return nil, noResource("run", id)
		case own:
			need = access.Read
		}
		t, err := c.tableByID(ctx, run.TableID)
		if err == nil && t.State == Hidden {
			err = ErrNotFound
		}
		if err == nil {
			_, err = c.require(ctx, who, t.resource(), need)
		}
		if !errors.Is(err, ErrNotFound) {
			return run, err
		}
		missing = run.TableID
	}
}

// Run returns a run as it now stands. Poll it to watch one.
func (c *Catalog) Run(ctx context.Context, who access.Principal, space, id string) (Run, error) {
	run, err := c.findRun(ctx, who, space, id, access.Read)
	if err != nil {
		return Run{}, err
	}
	return c.showRun(ctx, who, run)
}

// CancelRun stops a run that is pending or running, in any process. It takes edit access, unless
// the run is an import of the caller's own.
func (c *Catalog) CancelRun(ctx context.Context, who access.Principal, space, id string) (shown Run, err error) {
	err = c.lock(ctx, space, func(ctx context.Context) error {
		run, err := c.findRun(ctx, who, space, id, access.Edit)
		if err != nil {
			return err
		}
		if run.State.Ended() {
			return fault.Conflict("the run has already ended: it %s", run.State)
		}
		cause := errors.New("cancelled by " + who.ID)
		if err := c.stopRun(ctx, run, cause); err != nil {
			return err
		}
		run.State, run.Error, run.EndedAt = Canceled, cause.Error(), c.now()
		shown, err = c.showRun(ctx, who, run)
		return err
	})
	return shown, err
}

// Runs lists the runs of a table, newest first, or with no name those of every table in the space
// that the caller can see. A pending import is listed to whoever started it, and to administrators.
func (c *Catalog) Runs(ctx context.Context, who access.Principal, ref Ref, page Paging) (Page[Run], error) {
	space, err := c.enter(ctx, who, ref.Space)
	if err != nil {
		return Page[Run]{}, err
	}
	window, err := paging.Open(page, newest)
	if err != nil {
		return Page[Run]{}, err
	}
	scope := bun.SafeQuery("space = ? AND EXISTS (SELECT 1 FROM vintage_tables AS x WHERE x.id = t.table_id AND x.state IN ('active', 'trashed', 'arriving') AND ?)",
		space, granted(who, space, "x", access.Read))
	name := ""
	if ref.Name != "" {
		t, _, err := c.find(ctx, who, ref, access.Read)
		if err != nil {
			return Page[Run]{}, err
		}
		scope, name = bun.SafeQuery("table_id = ?", t.ID), t.Name
	}
	pending, err := c.pendingImports(ctx, who, space, name)
	if err != nil {
		return Page[Run]{}, err
	}
	if len(pending) > 0 {
		scope = bun.SafeQuery("(? OR id IN (?))", scope, store.In(pending))
	}
	rows, err := store.Select[runRow](ctx, c.db, "? AND id < ? ORDER BY id DESC LIMIT ?", scope, window.After, window.Fetch())
	if err != nil {
		return Page[Run]{}, err
	}
	runs, err := c.showRuns(ctx, who, space, rows)
	return paging.Fill(window, runs, func(r *Run) string { return r.ID }, func(r *Run) Run { return *r }), err
}

// pendingImports returns the ids of those pending runs of imports that who may see, into one table
// or with no name into any. Such a run has only its table's name, until it starts.
func (c *Catalog) pendingImports(ctx context.Context, who access.Principal, space, table string) (ids []string, _ error) {
	runs, err := store.Select[runRow](ctx, c.db, "ended_at = 0 AND space = ? AND table_id = '' AND import_id <> ''", space)
	for _, run := range runs {
		if (table == "" || run.TableName == table) && (run.Actor.ID == who.ID || who.AdminOf(space)) {
			ids = append(ids, run.ID)
		}
	}
	return ids, err
}

func (c *Catalog) showRun(ctx context.Context, who access.Principal, run *runRow) (Run, error) {
	runs, err := c.showRuns(ctx, who, run.Space, []runRow{*run})
	if err != nil {
		return Run{}, err
	}
	return runs[0], nil
}

const withheld = "withheld, since it may quote rows that you cannot read"

// showRuns leaves out what who may not see. An error or warning can quote the rows of any input, so
// reading it takes what reading those would.
func (c *Catalog) showRuns(ctx context.Context, who access.Principal, space string, rows []runRow) ([]Run, error) {
	runs, lists := make([]Run, len(rows)), make([]*[]Input, len(rows))
	guarded := false
	for i := range rows {
		runs[i] = rows[i].public()
		if strings.Contains(runs[i].Error, wouldBreak) && runs[i].Actor != who.ID && !who.AdminOf(space) {
			runs[i].Error = wouldBreak
		}
		if runs[i].Actor != who.ID && !who.AdminOf(space) {
			runs[i].Unshared = nil
		}
		lists[i], guarded = &runs[i].Inputs, guarded || rows[i].Provenance != nil
	}
	if err := c.withholdRuns(ctx, who, space, rows, runs); err != nil {
		return nil, err
	}
	if err := c.hideTooWideMessages(ctx, rows, runs); err != nil {
		return nil, err
	}
	if err := c.hideInputs(ctx, who, space, lists...); err != nil || !guarded {
		return runs, err
	}
	w, err := c.loadWalls(ctx, who, space)
	if err != nil {
		return nil, err
	}
	// What was cleared or shared is the result, and not what went wrong on the way to it.
	w.clearances, w.audience.direct = nil, true
	for i, row := range rows {
		if row.Provenance == nil {
			continue
		}
		allowed, err := w.allows(ctx, row.TableID, row.Provenance)
		if err != nil {
			return nil, err
		}
		if !allowed || row.Actor.ID != who.ID && len(runs[i].Inputs) < len(row.Inputs) {
			if row.Error != "" {
				runs[i].Error = withheld
			}
			runs[i].Warnings = slices.Repeat([]string{withheld}, min(1, len(row.Warnings)))
		}
	}
	return runs, nil
}
