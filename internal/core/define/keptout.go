package define

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// A version that was built from rows which their table now keeps out is marked, in the transaction that narrows or recalls
// that table. So a read needs no further look-up. No version is made from a marked one, and the mark goes when its cause does.

// versionsFrom lists the kept versions that have rows of t, its own included.
func (e *Editor) versionsFrom(ctx context.Context, t *meta.Table) ([]meta.Version, error) {
	return store.Select[meta.Version](ctx, e.db,
		"state = ? AND table_id IN (SELECT id FROM vintage_tables WHERE space = ?) AND provenance LIKE ? ORDER BY table_id, number",
		catalogtype.Kept, t.Space, "%"+t.ID+"%")
}

// keepOut follows the narrowing or recall of t. It marks the versions built from t for which affected holds, and closes
// the other ways to such rows: publications, runs that are under way, their messages, plans and previews.
func (e *Editor) keepOut(
	ctx context.Context, who access.Principal, t *meta.Table, mark meta.KeptOut, affected func(*meta.Version) (bool, error),
) error {
	versions, err := e.versionsFrom(ctx, t)
	if err != nil {
		return err
	}
	sources := []string{t.ID}
	for i := range versions {
		v := &versions[i]
		has, err := affected(v)
		if err == nil && v.TableID != t.ID {
			err = e.setMark(ctx, v, mark, has)
		}
		if err == nil && has {
			sources, err = append(sources, v.TableID), e.unpublish(ctx, who, v)
		}
		if err != nil {
			return err
		}
	}
	for _, id := range meta.Union(sources, nil) {
		if err := e.versions.StopReaders(ctx, id, "a table that its rows come from was narrowed or recalled"); err != nil {
			return err
		}
	}
	_, err = e.db.Exec(ctx, "UPDATE vintage_runs SET kept_out = true WHERE space = ? AND table_id <> ? AND provenance LIKE ?",
		t.Space, t.ID, "%"+t.ID+"%")
	if err != nil {
		return err
	}
	if err := e.meta.EndPlansOver(ctx, t); err != nil {
		return err
	}
	return e.meta.DropPreviewsOver(ctx, t)
}

// letIn takes a mark from the versions built from t, but for those of which stays holds. Stays may be nil.
func (e *Editor) letIn(ctx context.Context, t *meta.Table, mark meta.KeptOut, stays func(*meta.Version) (bool, error)) error {
	versions, err := e.versionsFrom(ctx, t)
	for i := 0; err == nil && i < len(versions); i++ {
		v, has := &versions[i], false
		if stays != nil && slices.Contains(v.KeptOut, mark) {
			has, err = stays(v)
		}
		if err == nil {
			err = e.setMark(ctx, v, mark, has)
		}
	}
	return err
}

// setMark adds a mark to v or takes it away. If v is current, its table's stable name follows.
func (e *Editor) setMark(ctx context.Context, v *meta.Version, mark meta.KeptOut, has bool) error {
	if has == slices.Contains(v.KeptOut, mark) {
		return nil
	}
	if v.KeptOut = slices.DeleteFunc(v.KeptOut, func(m meta.KeptOut) bool { return m == mark }); has {
		v.KeptOut = append(v.KeptOut, mark)
	}
	if err := e.db.Save(ctx, v, "kept_out"); err != nil {
		return err
	}
	t, err := e.meta.TableByID(ctx, v.TableID)
	if err != nil || t.Version != v.Number {
		return err
	}
	e.versions.PointLater(ctx, t.Object)
	e.meta.NoteHealth(ctx, t)
	if !has && t.Schedule == "" {
		t.DueAt = 0
	}
	if has && t.Basis != nil && !mark.Hidden {
		t.Basis.Revision = 0 // Its next build must not be skipped.
	}
	return e.db.Save(ctx, t, "basis", "due_at")
}

// unpublish ends the public reading of all that pins v.
func (e *Editor) unpublish(ctx context.Context, who access.Principal, v *meta.Version) error {
	holders, err := e.meta.Holders(ctx, v)
	for _, m := range e.origins.Modules() {
		if err == nil && m.Unpublish != nil && len(holders) > 0 {
			err = m.Unpublish(ctx, who, holders)
		}
	}
	return err
}

// builtFromWider tells whether v, a version of another table, may hold a row or a column that t now keeps out.
func (e *Editor) builtFromWider(
	ctx context.Context, n origin.Narrower, t *meta.Table, current json.RawMessage, v *meta.Version,
) (bool, error) {
	for _, number := range v.Provenance[t.ID].Revisions {
		revision, err := e.meta.Revision(ctx, t, number)
		if err != nil {
			return false, err
		}
		made := json.RawMessage(revision.Definition)
		rows, columns := n.Narrows(made, current, t.KnownColumns())
		if !rows && !columns {
			continue
		}
		if rows || n.Wider(made, current, t.Columns) || slices.Contains(v.KeptOut, meta.KeptOut{TableID: t.ID}) {
			return true, nil
		}
		if spared, err := e.tookOnlyPresentColumns(ctx, t, v); err != nil || !spared {
			return true, err
		}
	}
	return false, nil
}

// tookOnlyPresentColumns tells whether v is known to have needed none of the columns that t has lost. That is known only of
// readers that list their columns, and whose definitions have not changed since.
func (e *Editor) tookOnlyPresentColumns(ctx context.Context, t *meta.Table, v *meta.Version) (bool, error) {
	for id, step := range v.Provenance {
		if !slices.Contains(step.Inputs, t.ID) {
			continue
		}
		reader, err := e.meta.TableByID(ctx, id)
		if err != nil {
			return false, err
		}
		uses := slices.DeleteFunc(reader.Shape.Uses, func(use meta.Use) bool { return use.Table != t.Name })
		needsLost := func(use meta.Use) bool {
			return slices.ContainsFunc(use.Columns, func(name string) bool { return t.Columns.Index(name) < 0 })
		}
		earlier := func(revision int) bool { return revision < reader.RowsRevision }
		if len(uses) == 0 || slices.ContainsFunc(uses, needsLost) || slices.ContainsFunc(step.Revisions, earlier) {
			return false, nil
		}
	}
	return true, nil
}

// withRowsKeptOut lists the tables whose current versions are marked because of t.
func (e *Editor) withRowsKeptOut(ctx context.Context, t *meta.Table) ([]meta.Table, error) {
	return store.Query[meta.Table](ctx, e.db, `SELECT t.* FROM vintage_tables AS t
		JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version
		WHERE t.space = ? AND v.kept_out LIKE ? ORDER BY t.name`, t.Space, "%"+t.ID+"%")
}

// rebuildSoon makes due the tables that a narrowing has left unreadable, whatever their schedules.
func (e *Editor) rebuildSoon(ctx context.Context, t *meta.Table) error {
	tables, err := e.withRowsKeptOut(ctx, t)
	if err != nil || len(tables) == 0 {
		return err
	}
	if t.Version > 0 {
		v, err := e.meta.Version(ctx, t, t.Version)
		if err != nil {
			return err
		}
		if wide, err := e.names.TooWide(ctx, t, v); err != nil {
			return err
		} else if wide {
			tables = append(tables, *t)
		}
	}
	for _, due := range tables {
		// A capture reads no narrowed table.
		if due.State != catalogtype.Active || !due.Enabled || due.Shape.Unbound {
			continue
		}
		due.DueAt = e.meta.Stamp()
		if err := e.db.Save(ctx, &due, "due_at"); err != nil {
			return err
		}
	}
	return nil
}

// checkStrandsNoRows refuses to delete t if rows that no build could bring back would then stay unreadable for ever.
func (e *Editor) checkStrandsNoRows(ctx context.Context, t *meta.Table) error {
	tables, err := e.withRowsKeptOut(ctx, t)
	if err != nil || !slices.ContainsFunc(tables, func(other meta.Table) bool { return other.Shape.Accumulates }) {
		return err
	}
	return fault.Conflict("a capture has rows of %s that cannot be read while it is narrowed or recalled, and would stay so for ever: "+
		"expose it as before, or delete that capture first", t.Name)
}
