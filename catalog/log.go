package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Granted tells, at one cost however many they are, which principals hold a grant on an
// active table that is not restricted. Any other may still have access: [Catalog.Table] decides, and
// gives the reason for a refusal. Of the table it gives only ID, Origin, Revision and Enabled.
func (x extension) Granted(ctx context.Context, ref Ref, principals []access.Principal) (table Table, holds []bool, err error) {
	type grant struct {
		ID, Origin, Subject string
		Revision            int
		Enabled             bool
	}
	holds = make([]bool, len(principals))
	space, err := x.c.spaceOf(ctx, ref.Space)
	if err != nil || space == nil {
		return table, holds, err
	}
	// The test for deleted lets the index of names be used.
	grants, err := store.Query[grant](ctx, x.c.db, `SELECT t.id, t.origin, t.revision, t.enabled, g.subject
		FROM vintage_tables AS t JOIN vintage_grants AS g ON g.object_id = t.id
		WHERE t.space = ? AND t.name = ? AND t.state <> 'deleted' AND t.state = 'active' AND NOT t.restricted`, space.Name, naming.Name(ref.Name))
	if err != nil || len(grants) == 0 {
		return table, holds, err
	}
	for i, who := range principals {
		own := subjects(who)
		holds[i] = admits(space, who) && naming.CheckText("principal", who.ID, maxPrincipalBytes) == nil &&
			slices.ContainsFunc(grants, func(g grant) bool { return slices.Contains(own, g.Subject) })
	}
	g := grants[0]
	return Table{ID: g.ID, Origin: g.Origin, Revision: g.Revision, Enabled: g.Enabled}, holds, nil
}

// Advance makes a new version of a table whose rows are a log: the given number of rows, as of a
// position, with the columns that table has, which must be at its present revision. It joins the
// transaction that wrote the log, and does not need the warehouse.
func (x extension) Advance(ctx context.Context, table Table, position, rows int64) error {
	c := x.c
	return c.lock(ctx, table.Space, func(ctx context.Context) error {
		found, err := store.Query[tableRow](ctx, c.db, "SELECT id, version, last_version FROM vintage_tables WHERE id = ? AND revision = ?", table.ID, table.Revision)
		if err != nil || len(found) == 0 {
			return cmp.Or(err, fault.Conflict("%s has changed or gone: try again", table.Name))
		}
		t := &found[0]
		if err := c.supersede(ctx, t); err != nil {
			return err
		}
		t.LastVersion++
		t.Version, t.RowCount, t.AsOf, t.UpdatedAt = t.LastVersion, rows, c.now(), c.now()
		err = c.db.Insert(ctx, &versionRow{
			TableID: t.ID, Number: t.Version, State: Kept, Columns: table.Columns, KeyColumns: table.Key, RowCount: rows,
			Position: position, Revision: table.Revision, Provenance: provenanceOf(t.ID, table.Revision, nil), CreatedAt: t.AsOf,
		})
		if err != nil {
			return err
		}
		if err := c.db.Save(ctx, t, "version", "last_version", "row_count", "as_of", "updated_at"); err != nil {
			return err
		}
		c.changed(ctx)
		return c.wakeDependents(ctx, t)
	})
}
