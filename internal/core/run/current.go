package run

import (
	"cmp"
	"context"
	"strconv"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// insertVersion numbers v and makes it current.
func (e *Executor) insertVersion(ctx context.Context, who access.Principal, t *meta.Table, v *meta.Version, force bool) error {
	t.LastVersion++
	v.TableID, v.Number, v.State, v.CreatedAt = t.ID, t.LastVersion, catalogtype.Kept, e.meta.Stamp()
	v.Provenance.Add(t.ID, meta.Step{Version: v.Number})
	if err := e.db.Insert(ctx, v); err != nil {
		return err
	}
	e.meta.Changed(ctx)
	if !t.Shape.Buildable && who.ID != "" {
		if err := e.access.NoteChange(ctx, t.ID, who.ID); err != nil {
			return err
		}
	}
	return e.makeCurrent(ctx, who, t, v, force)
}

// insertAside numbers v, and stores it as superseded from the start. It is dated at the time of its inputs,
// so that it is older than the current version. It moves t to v, but stores only that the number is taken.
func (e *Executor) insertAside(ctx context.Context, t *meta.Table, v *meta.Version, asOf store.Instant) error {
	t.LastVersion++
	v.TableID, v.Number, v.State, v.CreatedAt, v.SupersededAt = t.ID, t.LastVersion, catalogtype.Kept, asOf, e.meta.Stamp()
	v.Provenance.Add(t.ID, meta.Step{Version: v.Number})
	if err := e.db.Insert(ctx, v); err != nil {
		return err
	}
	e.meta.Changed(ctx)
	t.Version, t.RowCount = v.Number, v.RowCount
	return e.db.Save(ctx, t, "last_version")
}

// makeCurrent moves t to v and saves it. Where t's columns follow its rows, a change that breaks
// their users is refused unless forced.
func (e *Executor) makeCurrent(ctx context.Context, who access.Principal, t *meta.Table, v *meta.Version, force bool) error {
	if err := e.names.RefuseTooWide(ctx, t, v); err != nil {
		return err
	}
	if err := e.meta.Supersede(ctx, t); err != nil {
		return err
	}
	t.Version, t.RowCount = v.Number, v.RowCount
	var err error
	if t.Shape.Columns == nil {
		err = e.definitions.FollowRows(ctx, who, t, v, force)
	} else {
		err = e.meta.SaveCurrent(ctx, t)
	}
	if err != nil {
		return err
	}
	return e.meta.WakeDependents(ctx, t)
}

// Advance makes a new version of a table whose rows are a log: the given number of rows, as of a position.
// The table must still be at the revision that the caller read. It joins the transaction that wrote the
// log, and does not need the warehouse. The authors are all who wrote the new entries.
func (e *Executor) Advance(ctx context.Context, table catalogtype.Table, position, rows int64, authors ...string) error {
	return e.meta.Lock(ctx, table.Space, func(ctx context.Context) error {
		t, err := store.Find[meta.Table](ctx, e.db, "id = ? AND revision = ?", table.ID, table.Revision)
		if err != nil || t == nil {
			return cmp.Or(err, fault.Conflict("%s has changed or gone: try again", table.Name))
		}
		t.AsOf = e.meta.Stamp()
		v := &meta.Version{
			Columns: t.Columns, KeyColumns: t.KeyColumns, RowCount: rows, Position: position,
			Revision: t.Revision, Provenance: origin.ProvenanceOf(t.ID, t.Revision, nil),
		}
		if err := e.access.NoteChange(ctx, t.ID, authors...); err != nil {
			return err
		}
		return e.insertVersion(ctx, access.Principal{}, t, v, false)
	})
}

// RestoreVersion makes an older version current again.
func (e *Executor) RestoreVersion(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, number int, opts catalogtype.SaveOptions,
) (restored catalogtype.Table, err error) {
	err = e.meta.Attempt(ctx, ref.Space, opts.DryRun, func(ctx context.Context) error {
		t, level, err := e.access.FindActiveTable(ctx, who, ref, access.Edit)
		if err != nil {
			return err
		}
		v, err := e.meta.Version(ctx, t, number)
		switch {
		case err != nil:
			return err
		case v.State != catalogtype.Kept:
			return fault.Conflict("the rows of version %d have been erased", number)
		case len(v.Segments) == 0 || t.Shape.Accumulates:
			return fault.Conflict("%s only grows, so going back would lose history: read the old version instead", t.Name)
		case number != t.Version:
			if err := e.restoreVersion(ctx, who, t, v, opts.Force); err != nil {
				return err
			}
		}
		lost, err := e.access.UnshareVersion(ctx, who, t.ID, v.Provenance)
		if err != nil {
			return err
		}
		if restored, err = e.access.ShowTable(ctx, who, t, level); err != nil {
			return err
		}
		restored.Unshared, err = e.access.UnsharedNames(ctx, who, lost)
		return err
	})
	return restored, err
}

func (e *Executor) restoreVersion(ctx context.Context, who access.Principal, t *meta.Table, v *meta.Version, force bool) error {
	damaged, err := e.versions.DamagedAmong(ctx, []meta.Version{*v})
	if err != nil {
		return err
	}
	if len(damaged) > 0 {
		return version.DamagedVersion(t.Name, v.Number)
	}
	if t.Shape.Columns != nil && !force {
		current, err := e.meta.Version(ctx, t, t.Version)
		if err != nil {
			return err
		}
		if err := e.definitions.CheckRevert(ctx, who, t, current.Columns, v.Columns); err != nil {
			return err
		}
	}
	if err := e.versions.Suspend(ctx, t, "an older version was restored"); err != nil {
		return err
	}
	if t.Schedule != catalogtype.OnInputs {
		t.Reschedule(e.meta.Now())
	}
	if err := e.db.Save(ctx, t, "due_at"); err != nil {
		return err
	}
	r := e.names.Resolver()
	if _, err := r.Inputs(ctx, t); err != nil {
		return err
	}
	t.Basis, _ = r.Basis(t)
	t.AsOf, v.SupersededAt = v.CreatedAt, 0
	if err := e.db.Save(ctx, v, "superseded_at"); err != nil {
		return err
	}
	if err := e.makeCurrent(ctx, who, t, v, force); err != nil {
		return err
	}
	if err := e.access.NoteChange(ctx, t.ID, who.ID); err != nil {
		return err
	}
	return e.meta.Audit(ctx, who, t.Space, "table.restore_version", t.Name, "version "+strconv.Itoa(v.Number))
}
