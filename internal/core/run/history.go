package run

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// findRun returns a run of a table on which who has the level needed, or their own import, which
// may have no table yet or have left none. An administrator also finds others' pending imports.
func (e *Executor) findRun(ctx context.Context, who access.Principal, space, id string, need access.Level) (*meta.Run, error) {
	space, err := e.access.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	// A table that is not found may have gone since its run was read, so the run is read again.
	for missing := ""; ; {
		run, err := e.meta.RunByID(ctx, id)
		if err != nil {
			return nil, err
		}
		own := run.Cause == catalogtype.ByLoad && run.Actor.ID == who.ID
		pendingImport := run.Cause == catalogtype.ByLoad && run.State == catalogtype.Pending
		switch {
		case run.Space == space && run.TableID == "" && (own || pendingImport && who.AdminOf(space)):
			return run, nil
		case run.Space != space || run.TableID == "" || run.TableID == missing:
			return nil, meta.NotVisible("run", id)
		case own:
			need = access.Read
		}
		t, err := e.meta.TableByID(ctx, run.TableID)
		if err == nil && t.State == catalogtype.Hidden {
			err = fault.ErrNotFound
		}
		if err == nil {
			_, err = e.access.Require(ctx, who, t.Resource(), need)
		}
		if !errors.Is(err, fault.ErrNotFound) {
			return run, err
		}
		missing = run.TableID
	}
}

// Run returns a run as it now stands.
func (e *Executor) Run(ctx context.Context, who access.Principal, space, id string) (catalogtype.Run, error) {
	run, err := e.findRun(ctx, who, space, id, access.Read)
	if err != nil {
		return catalogtype.Run{}, err
	}
	return e.showRun(ctx, who, run)
}

// CancelRun stops a run that is pending or running, in any process.
func (e *Executor) CancelRun(ctx context.Context, who access.Principal, space, id string) (shown catalogtype.Run, err error) {
	err = e.meta.Lock(ctx, space, func(ctx context.Context) error {
		run, err := e.findRun(ctx, who, space, id, access.Edit)
		if err != nil {
			return err
		}
		if run.State.Ended() {
			return fault.Conflict("the run has already ended: it %s", run.State)
		}
		cause := errors.New("cancelled by " + who.ID)
		if err := e.leases.StopRun(ctx, run, cause); err != nil {
			return err
		}
		run.State, run.Error, run.EndedAt = catalogtype.Canceled, cause.Error(), e.meta.Stamp()
		shown, err = e.showRun(ctx, who, run)
		return err
	})
	return shown, err
}

// Runs lists the runs of a table, newest first, or with no name those of every table in the space
// that the caller can see.
func (e *Executor) Runs(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, page paging.Request,
) (paging.Page[catalogtype.Run], error) {
	space, err := e.access.Enter(ctx, who, ref.Space)
	if err != nil {
		return paging.Page[catalogtype.Run]{}, err
	}
	scope := bun.SafeQuery(`space = ? AND EXISTS (SELECT 1 FROM vintage_tables AS x
		WHERE x.id = t.table_id AND x.state IN ('active', 'trashed', 'arriving') AND ?)`, space, authz.Granted(who, space, "x", access.Read))
	name := ""
	if ref.Name != "" {
		t, _, err := e.access.FindTable(ctx, who, ref, access.Read)
		if err != nil {
			return paging.Page[catalogtype.Run]{}, err
		}
		scope, name = bun.SafeQuery("table_id = ?", t.ID), t.Name
	}
	pending, err := e.pendingImports(ctx, who, space, name)
	if err != nil {
		return paging.Page[catalogtype.Run]{}, err
	}
	if len(pending) > 0 {
		scope = bun.SafeQuery("(? OR id IN (?))", scope, store.In(pending))
	}
	rows, err := paging.Select(ctx, e.db, page, paging.Descending("id", func(r *meta.Run) string { return r.ID }), "?", scope)
	if err != nil {
		return paging.Page[catalogtype.Run]{}, err
	}
	runs, err := e.showRuns(ctx, who, space, rows.Items)
	return paging.Page[catalogtype.Run]{Items: runs, NextCursor: rows.NextCursor}, err
}

// pendingImports returns the ids of those pending runs of imports that who may see, into one table
// or with no name into any. Such a run has only its table's name, until it starts.
func (e *Executor) pendingImports(ctx context.Context, who access.Principal, space, table string) (ids []string, _ error) {
	runs, err := store.Select[meta.Run](ctx, e.db, "ended_at = 0 AND space = ? AND table_id = '' AND import_id <> ''", space)
	for _, run := range runs {
		if (table == "" || run.TableName == table) && (run.Actor.ID == who.ID || who.AdminOf(space)) {
			ids = append(ids, run.ID)
		}
	}
	return ids, err
}

func (e *Executor) showRun(ctx context.Context, who access.Principal, run *meta.Run) (catalogtype.Run, error) {
	runs, err := e.showRuns(ctx, who, run.Space, []meta.Run{*run})
	if err != nil {
		return catalogtype.Run{}, err
	}
	return runs[0], nil
}

// Withheld stands for an error or a warning that its reader may not see.
const Withheld = "withheld, since it may quote rows that you cannot read"

// showRuns leaves out what who may not see. An error or warning can quote the rows of any input, so
// reading it takes what reading those would.
func (e *Executor) showRuns(ctx context.Context, who access.Principal, space string, rows []meta.Run) ([]catalogtype.Run, error) {
	runs, lists := make([]catalogtype.Run, len(rows)), make([]*[]catalogtype.Input, len(rows))
	guarded := false
	for i := range rows {
		runs[i] = rows[i].Public()
		if runs[i].Actor != who.ID && !who.AdminOf(space) {
			if strings.Contains(runs[i].Error, define.WouldBreak) {
				runs[i].Error = define.WouldBreak
			}
			runs[i].Unshared = nil
		}
		lists[i], guarded = &runs[i].Inputs, guarded || rows[i].Provenance != nil
	}
	if err := e.access.WithholdRuns(ctx, who, space, rows, runs); err != nil {
		return nil, err
	}
	if err := e.hideTooWideMessages(ctx, rows, runs); err != nil {
		return nil, err
	}
	if err := e.access.HideInputs(ctx, who, space, lists...); err != nil || !guarded {
		return runs, err
	}
	w, err := e.access.Restrictions(ctx, who, space)
	if err != nil {
		return nil, err
	}
	w = w.ForMessages()
	for i, row := range rows {
		if row.Provenance == nil {
			continue
		}
		allowed, err := w.Allows(ctx, row.TableID, row.Provenance)
		if err != nil {
			return nil, err
		}
		if !allowed || row.Actor.ID != who.ID && len(runs[i].Inputs) < len(row.Inputs) {
			withholdMessages(&runs[i])
		}
	}
	return runs, nil
}

// hideTooWideMessages takes the error and warnings out of each run that read more than its table, or one upstream, now
// shows, since they may quote it.
func (e *Executor) hideTooWideMessages(ctx context.Context, rows []meta.Run, shown []catalogtype.Run) error {
	for i, row := range rows {
		if row.Error == "" && len(row.Warnings) == 0 || row.Revision == 0 {
			continue
		}
		t, err := store.Find[meta.Table](ctx, e.db, "id = ?", row.TableID)
		if err != nil {
			return err
		}
		if t == nil {
			continue
		}
		wide, err := e.names.TooWide(ctx, t, &meta.Version{Revision: row.Revision})
		if err != nil {
			return err
		}
		if wide || row.KeptOut {
			withholdMessages(&shown[i])
		}
	}
	return nil
}

func withholdMessages(run *catalogtype.Run) {
	if run.Error != "" {
		run.Error = Withheld
	}
	run.Warnings = slices.Repeat([]string{Withheld}, min(1, len(run.Warnings)))
}
