package catalog

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

type narrower = contract.Narrower[Table, Version]

// tooWideProblem ends a sentence that starts with a table's name.
const tooWideProblem = "has been narrowed since these rows were synced, so they can no longer be read: build it for its present rows"

// tooWide tells whether a version may hold rows or columns that t's definition now keeps out. It is
// worked out at each read and never stored, so widening the table brings the version back.
func (c *Catalog) tooWide(ctx context.Context, t *tableRow, v *versionRow) (bool, error) {
	if v.Revision == t.Revision || !t.Shape.Buildable {
		return false, nil
	}
	origin, err := c.origin(t.Origin)
	if err != nil {
		return t.Shape.Narrowed, nil //nolint:nilerr // Without its origin, a narrowed table is taken to be so.
	}
	n, ok := origin.(narrower)
	if !ok {
		return false, nil
	}
	return c.compareWithCurrent(ctx, t, v.Revision, v.Columns, n.Wider)
}

// refuseTooWide guards a version that is about to be made current, or pinned.
func (c *Catalog) refuseTooWide(ctx context.Context, t *tableRow, v *versionRow) error {
	wide, err := c.tooWide(ctx, t, v)
	if wide {
		return fault.Conflict("%s %s", t.Name, tooWideProblem)
	}
	return err
}

// hideTooWideMessages takes the error and warnings out of each run that read more than its table now
// shows, since they may quote it.
func (c *Catalog) hideTooWideMessages(ctx context.Context, rows []runRow, shown []Run) error {
	for i, row := range rows {
		if row.Error == "" && len(row.Warnings) == 0 || row.Revision == 0 {
			continue
		}
		t, err := store.Find[tableRow](ctx, c.db, "id = ?", row.TableID)
		if err != nil {
			return err
		}
		if t == nil {
			continue
		}
		wide, err := c.tooWide(ctx, t, &versionRow{Revision: row.Revision})
		if err != nil {
			return err
		}
		if wide && row.Error != "" {
			shown[i].Error = withheld
		}
		if wide {
			shown[i].Warnings = slices.Repeat([]string{withheld}, min(1, len(row.Warnings)))
		}
	}
	return nil
}

// compareWithCurrent asks a narrower about one of t's revisions and its current one.
func (c *Catalog) compareWithCurrent(
	ctx context.Context, t *tableRow, revision int, columns warehouse.Schema,
	ask func(made, current json.RawMessage, columns warehouse.Schema) bool,
) (bool, error) {
	made, err := c.revision(ctx, t, revision)
	if err != nil {
		return false, err
	}
	current, err := c.definition(ctx, t)
	if err != nil {
		return false, err
	}
	return ask(json.RawMessage(made.Definition), current, columns), nil
}

// applyNarrowing follows a new revision of t. If that is narrower than the last, previews of its
// rows go, and once the save has committed a run cuts the current version down to a new one.
func (c *Catalog) applyNarrowing(ctx context.Context, p *proposal, t *tableRow) error {
	n, ok := originAs[narrower](c, t.Origin)
	if !ok {
		return nil
	}
	narrowed := n.Wider(p.Saved, p.Definition, nil)
	if t.Version > 0 && (narrowed || n.Wider(p.Definition, p.Saved, nil)) {
		c.pointLater(ctx, t.Object)
	}
	if !narrowed {
		return nil
	}
	if err := c.dropPreviews(ctx, t); err != nil || t.Version == 0 {
		return err
	}
	// A sync that is under way has the old definition, and could not commit.
	if err := c.suspend(ctx, t, "the table was narrowed"); err != nil {
		return err
	}
	t.reschedule(c.cfg.Now())
	c.db.AfterCommit(ctx, func(ctx context.Context) {
		if err := c.narrowStored(ctx, p.Who, n, t.Space, t.ID); err != nil {
			c.cfg.Logger.WarnContext(ctx, "a narrowed table has no rows until it is built", "table", t.Name, "error", err)
		}
	})
	return c.saveTable(ctx, t)
}

// dropPreviews removes the kept previews of drafts that took rows from t.
func (c *Catalog) dropPreviews(ctx context.Context, t *tableRow) error {
	drafts, err := store.Select[draftRow](ctx, c.db, "space = ? AND preview LIKE ?", t.Space, "%"+t.ID+"%")
	for i := 0; err == nil && i < len(drafts); i++ {
		drafts[i].Preview = nil
		if err = c.db.Save(ctx, &drafts[i], "preview"); err == nil {
			err = c.doom(ctx, "owner = ?", drafts[i].ID)
		}
	}
	return err
}

// canNarrow tells whether t's current version is too wide, and a run can cut it down.
func (c *Catalog) canNarrow(ctx context.Context, n narrower, t *tableRow) (bool, error) {
	if t.State != Active || !t.Enabled || t.Version == 0 {
		return false, nil
	}
	v, err := c.version(ctx, t, t.Version)
	if err != nil || v.State != Kept {
		return false, err
	}
	return c.compareWithCurrent(ctx, t, v.Revision, v.Columns, func(made, current json.RawMessage, columns warehouse.Schema) bool {
		return n.Wider(made, current, columns) && n.CanNarrow(made, current, columns)
	})
}

// narrowStored makes a version of what the table's definition leaves of its current one.
func (c *Catalog) narrowStored(ctx context.Context, who access.Principal, n narrower, space, id string) error {
	var asOf store.Instant
	claim := func(ctx context.Context) (*job, *runRow, error) {
		t, err := c.tableByID(ctx, id)
		if err != nil {
			return nil, nil, err
		}
		if can, err := c.canNarrow(ctx, n, t); err != nil || !can {
			return nil, nil, err
		}
		if err := c.free(ctx, t); err != nil {
			return nil, nil, err
		}
		run := c.newRun(who, t, ByHand, false)
		if err := c.db.Insert(ctx, run); err != nil {
			return nil, nil, err
		}
		asOf = t.AsOf
		job, err := c.take(ctx, t, run, c.newResolver(), nil)
		return job, nil, err
	}
	run, err := c.execute(ctx, space, claim, func(ctx context.Context, j *job) (contract.Output, error) {
		made, err := c.revision(ctx, j.previous.row, j.previous.version.Revision)
		if err != nil {
			return contract.Output{}, err
		}
		j.previous.Definition = json.RawMessage(made.Definition)
		return n.Narrow(ctx, j.forModule())
	})
	if err != nil || run == nil {
		return err
	}
	// The rows are no fresher than those that they were taken from.
	return c.lock(ctx, space, func(ctx context.Context) error {
		_, err := c.db.Exec(ctx, "UPDATE vintage_tables SET as_of = ? WHERE id = ? AND as_of = ?", asOf, id, run.StartedAt)
		return err
	})
}

// Remnants finds the stored rows that a table's present definition keeps out.
func (x extension) Remnants(ctx context.Context, id string) (found contract.Remnants, err error) {
	c := x.c
	t, err := c.tableByID(ctx, id)
	if err != nil {
		return found, err
	}
	n, ok := originAs[narrower](c, t.Origin)
	if !ok {
		return found, nil
	}
	versions, err := store.Select[versionRow](ctx, c.db,
		"state = ? AND table_id IN (SELECT id FROM vintage_tables WHERE space = ?) AND provenance LIKE ? ORDER BY table_id, number",
		Kept, t.Space, "%"+t.ID+"%")
	if err != nil {
		return found, err
	}
	for i := range versions {
		if err := c.addRemnant(ctx, &found, n, t, &versions[i]); err != nil {
			return found, err
		}
	}
	found.Tables, found.Holders = union(found.Tables, nil), union(found.Holders, nil)
	if slices.Contains(found.Versions, t.Version) {
		can, err := c.canNarrow(ctx, n, t)
		found.NeedsBuild = !can
		return found, err
	}
	return found, nil
}

// addRemnant adds v, which is a version of t or of a table built from it, if its rows are too wide.
func (c *Catalog) addRemnant(ctx context.Context, found *contract.Remnants, n narrower, t *tableRow, v *versionRow) (err error) {
	var columns warehouse.Schema
	if v.TableID == t.ID {
		columns = v.Columns
	}
	wide, revisions := false, v.Provenance[t.ID].Revisions
	for i := 0; err == nil && !wide && i < len(revisions); i++ {
		wide, err = c.compareWithCurrent(ctx, t, revisions[i], columns, n.Wider)
	}
	if err != nil || !wide {
		return err
	}

	switch owner, err := c.tableByID(ctx, v.TableID); {
	case err != nil:
		return err
	case owner.ID == t.ID:
		found.Versions = append(found.Versions, v.Number)
	case owner.State != Deleted:
		found.Tables = append(found.Tables, owner.Name)
	}
	holders, err := store.Query[string](ctx, c.db,
		"SELECT holder FROM vintage_pins WHERE table_id = ? AND version = ?", v.TableID, v.Number)
	for i := 0; err == nil && i < len(holders); i++ {
		holders[i], err = c.holderName(ctx, holders[i])
	}
	found.Holders = append(found.Holders, holders...)
	return err
}

// holderName asks the modules what one of their holders of pins is called.
func (c *Catalog) holderName(ctx context.Context, holder string) (string, error) {
	for _, m := range c.registered() {
		if m.HolderName == nil {
			continue
		}
		if name, err := m.HolderName(ctx, holder); err != nil || name != "" {
			return name, err
		}
	}
	return holder, nil
}
