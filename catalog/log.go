package catalog

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Granted tells, with two statements however many they are, which principals hold a grant on an
// active table that is not restricted. Any other may still have access: [Catalog.Table] decides, and
// gives the reason for a refusal. The table is zero unless some principal holds one.
func (x *Extension) Granted(ctx context.Context, ref Ref, principals []access.Principal) (table Table, holds []bool, err error) {
	holds = make([]bool, len(principals))
	t, err := x.c.tableNamed(ctx, spaceName(ref.Space), ref.Name)
	if err != nil || t == nil || t.State != Active || t.Restricted {
		return table, holds, err
	}
	grantees, err := store.Query[string](ctx, x.c.db, "SELECT subject FROM vintage_grants WHERE object_id = ?", t.ID)
	for i, who := range principals {
		holds[i] = who.MemberOf(t.Space) && naming.CheckText("principal", who.ID, maxPrincipalBytes) == nil &&
			slices.ContainsFunc(subjects(who), func(subject string) bool { return slices.Contains(grantees, subject) })
	}
	if slices.Contains(holds, true) {
		table = t.public(access.None)
	}
	return table, holds, err
}

// Advance makes a new version of a table whose rows are a log: the given number of rows, as of a
// position, with the table's columns as they are now. It joins the transaction that wrote the log,
// and does not need the warehouse.
func (x *Extension) Advance(ctx context.Context, table Table, position, rows int64) error {
	c := x.c
	return c.lock(ctx, table.Space, func(ctx context.Context) error {
		t, err := c.tableByID(ctx, table.ID)
		if err != nil {
			return err
		}
		if err := c.supersede(ctx, t); err != nil {
			return err
		}
		t.LastVersion++
		t.Version, t.RowCount, t.AsOf, t.UpdatedAt = t.LastVersion, rows, c.now(), c.now()
		err = c.db.Insert(ctx, &versionRow{
			TableID: t.ID, Number: t.Version, State: Kept, Columns: t.Columns, KeyColumns: t.KeyColumns, RowCount: rows,
			Position: position, Revision: t.Revision, Provenance: provenanceOf(t.ID, t.Revision, nil), CreatedAt: t.AsOf,
		})
		if err != nil {
			return err
		}
		if err := c.db.Save(ctx, t, "version", "last_version", "row_count", "as_of", "updated_at"); err != nil {
			return err
		}
		return c.wakeDependents(ctx, t)
	})
}
