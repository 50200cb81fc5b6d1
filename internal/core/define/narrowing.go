package define

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// applyNarrowing follows a new revision of t. If that is narrower than the last, previews of its
// rows go, and once the save has committed a run cuts the current version down to a new one.
func (e *Editor) applyNarrowing(ctx context.Context, p *proposal, t *meta.Table) error {
	n, ok := origin.As[origin.Narrower](e.origins, t.Origin)
	if !ok {
		return nil
	}
	narrowed := n.Wider(p.Saved, p.Definition, nil)
	if t.Version > 0 && (narrowed || n.Wider(p.Definition, p.Saved, nil)) {
		e.versions.PointLater(ctx, t.Object)
	}
	if !narrowed {
		return nil
	}
	if err := e.meta.EndPlansOver(ctx, t); err != nil {
		return err
	}
	if err := e.dropPreviews(ctx, t); err != nil || t.Version == 0 {
		return err
	}
	// A sync that is under way has the old definition, and could not commit.
	if err := e.versions.Suspend(ctx, t, "the table was narrowed"); err != nil {
		return err
	}
	t.Reschedule(e.meta.Now())
	e.db.AfterCommit(ctx, func(ctx context.Context) {
		if err := e.NarrowStored(ctx, p.Who, n, t.Space, t.ID); err != nil {
			e.meta.Logger.WarnContext(ctx, "a narrowed table has no rows until it is built", "table", t.Name, "error", err)
		}
	})
	return e.meta.SaveTable(ctx, t)
}

// dropPreviews removes the kept previews of drafts that took rows from t.
func (e *Editor) dropPreviews(ctx context.Context, t *meta.Table) error {
	ids, err := store.Query[string](ctx, e.db, "UPDATE vintage_drafts SET preview = NULL WHERE space = ? AND preview LIKE ? RETURNING id",
		t.Space, "%"+t.ID+"%")
	if err != nil {
		return err
	}
	return e.meta.MarkForDeletion(ctx, "owner IN (?)", store.In(ids))
}

// CanNarrow tells whether t's current version is too wide, and a run can cut it down.
func (e *Editor) CanNarrow(ctx context.Context, n origin.Narrower, t *meta.Table) (bool, error) {
	if t.State != catalogtype.Active || !t.Enabled || t.Version == 0 {
		return false, nil
	}
	v, err := e.meta.Version(ctx, t, t.Version)
	if err != nil || v.State != catalogtype.Kept {
		return false, err
	}
	return e.names.CompareWithCurrent(ctx, t, v.Revision, v.Columns, func(made, current json.RawMessage, columns warehouse.Schema) bool {
		return n.Wider(made, current, columns) && n.CanNarrow(made, current, columns)
	})
}

// Remnants says where rows are still stored that a table's present definition keeps out.
type Remnants struct {
	// Versions are the table's own, which are now read only through pins.
	Versions []int
	// NeedsBuild says that its current version is one of those, and stays current until it is built.
	NeedsBuild bool
	// Tables were built from such rows.
	Tables []string
	// Holders describe what pins a version of either kind.
	Holders []string
}

// Remnants finds the stored rows that a table's present definition keeps out.
func (e *Editor) Remnants(ctx context.Context, id string) (found Remnants, err error) {
	t, err := e.meta.TableByID(ctx, id)
	if err != nil {
		return found, err
	}
	n, ok := origin.As[origin.Narrower](e.origins, t.Origin)
	if !ok {
		return found, nil
	}
	versions, err := store.Select[meta.Version](ctx, e.db,
		"state = ? AND table_id IN (SELECT id FROM vintage_tables WHERE space = ?) AND provenance LIKE ? ORDER BY table_id, number",
		catalogtype.Kept, t.Space, "%"+t.ID+"%")
	if err != nil {
		return found, err
	}
	for i := range versions {
		if err := e.addRemnant(ctx, &found, n, t, &versions[i]); err != nil {
			return found, err
		}
	}
	found.Tables, found.Holders = meta.Union(found.Tables, nil), meta.Union(found.Holders, nil)
	if slices.Contains(found.Versions, t.Version) {
		can, err := e.CanNarrow(ctx, n, t)
		found.NeedsBuild = !can
		return found, err
	}
	return found, nil
}

// addRemnant adds v, which is a version of t or of a table built from it, if its rows are too wide.
func (e *Editor) addRemnant(ctx context.Context, found *Remnants, n origin.Narrower, t *meta.Table, v *meta.Version) (err error) {
	var columns warehouse.Schema
	if v.TableID == t.ID {
		columns = v.Columns
	}
	wide := false
	for _, revision := range v.Provenance[t.ID].Revisions {
		wider, err := e.names.CompareWithCurrent(ctx, t, revision, columns, n.Wider)
		if err != nil {
			return err
		}
		wide = wide || wider
	}
	if !wide {
		return nil
	}
	switch owner, err := e.meta.TableByID(ctx, v.TableID); {
	case err != nil:
		return err
	case owner.ID == t.ID:
		found.Versions = append(found.Versions, v.Number)
	case owner.State != catalogtype.Deleted:
		found.Tables = append(found.Tables, owner.Name)
	}
	holders, err := store.Query[string](ctx, e.db,
		"SELECT holder FROM vintage_pins WHERE table_id = ? AND version = ?", v.TableID, v.Number)
	for _, holder := range holders {
		name, err := e.origins.HolderName(ctx, holder)
		if err != nil {
			return err
		}
		found.Holders = append(found.Holders, name)
	}
	return err
}
