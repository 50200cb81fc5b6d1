package define

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// applyNarrowing follows a new revision of t. If that is narrower than the last, what was built from the wider rows cannot
// be read. Once the save has committed, a run cuts t's current version down to a new one, and the rest become due.
func (e *Editor) applyNarrowing(ctx context.Context, p *proposal, t *meta.Table) error {
	n, ok := origin.As[origin.Narrower](e.origins, t.Origin)
	if !ok || !n.Wider(p.Saved, p.Definition, nil) && !n.Wider(p.Definition, p.Saved, nil) {
		return nil
	}
	if t.Version > 0 {
		e.versions.PointLater(ctx, t.Object)
	}
	mark, wider := meta.KeptOut{TableID: t.ID}, func(v *meta.Version) (bool, error) {
		if v.TableID == t.ID {
			return e.names.TooWide(ctx, t, v)
		}
		return e.builtFromWider(ctx, n, t, p.Definition, v)
	}
	if rows, columns := n.Narrows(p.Saved, p.Definition, t.KnownColumns()); !rows && !columns {
		return e.letIn(ctx, t, mark, wider)
	}
	if err := e.keepOut(ctx, p.Who, t, mark, wider); err != nil {
		return err
	}
	e.db.AfterCommit(ctx, func(ctx context.Context) {
		if err := errors.Join(e.NarrowStored(ctx, p.Who, n, t.Space, t.ID), e.meta.WithTable(ctx, t.ID, e.rebuildSoon)); err != nil {
			e.meta.Logger.WarnContext(ctx, "a narrowed table, or one built from it, has no rows until it is built", "table", t.Name, "error", err)
		}
	})
	if t.Version == 0 {
		return nil
	}
	// A sync that is under way has the old definition, and could not commit.
	if err := e.versions.Suspend(ctx, t, "the table was narrowed"); err != nil {
		return err
	}
	t.Reschedule(e.meta.Now())
	return e.meta.SaveTable(ctx, t)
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

// Remnants says where rows are still stored that a table keeps out, since it is narrowed or hidden.
type Remnants struct {
	// Versions are the table's own that are too wide, which are now read only through pins.
	Versions []int
	// NeedsBuild says that its current version is one of those, and stays current until it is built.
	NeedsBuild bool
	// Tables have a current version that was built from such rows.
	Tables []string
	// Holders describe what pins a version with such rows.
	Holders []string
}

// Remnants finds the stored rows that a table keeps out.
func (e *Editor) Remnants(ctx context.Context, id string) (found Remnants, err error) {
	t, err := e.meta.TableByID(ctx, id)
	if err != nil {
		return found, err
	}
	versions, err := e.versionsFrom(ctx, t)
	for i := 0; err == nil && i < len(versions); i++ {
		err = e.addRemnant(ctx, &found, t, &versions[i])
	}
	if err != nil {
		return found, err
	}
	found.Holders = meta.Union(found.Holders, nil)
	if n, ok := origin.As[origin.Narrower](e.origins, t.Origin); ok && slices.Contains(found.Versions, t.Version) {
		can, err := e.CanNarrow(ctx, n, t)
		if found.NeedsBuild = !can; err != nil {
			return found, err
		}
	}
	tables, err := e.withRowsKeptOut(ctx, t)
	for _, built := range tables {
		found.Tables = append(found.Tables, built.Name)
	}
	return found, err
}

// addRemnant adds v, which is a version of t or of a table built from it, if t keeps its rows out.
func (e *Editor) addRemnant(ctx context.Context, found *Remnants, t *meta.Table, v *meta.Version) error {
	keptOut := slices.ContainsFunc(v.KeptOut, func(mark meta.KeptOut) bool { return mark.TableID == t.ID })
	if v.TableID == t.ID {
		wide, err := e.names.TooWide(ctx, t, v)
		if err != nil {
			return err
		}
		if keptOut = wide || t.State == catalogtype.Hidden; wide {
			found.Versions = append(found.Versions, v.Number)
		}
	}
	if !keptOut {
		return nil
	}
	names, err := e.versions.HolderNames(ctx, v)
	found.Holders = append(found.Holders, names...)
	return err
}
