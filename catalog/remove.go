package catalog

import (
	"context"
	"strconv"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// deleteWhere deletes the rows in which a "table.column" is in values, which is one value or a
// subquery.
func (c *Catalog) deleteWhere(ctx context.Context, values any, columns ...string) error {
	for _, column := range columns {
		table, _, _ := strings.Cut(column, ".")
		if _, err := c.db.Exec(ctx, "DELETE FROM "+table+" WHERE "+column+" IN (?)", values); err != nil {
			return err
		}
	}
	return nil
}

// removeTables erases every trace of the tables that match, leaving no tombstone.
func (c *Catalog) removeTables(ctx context.Context, where string, args ...any) error {
	ids := bun.SafeQuery("SELECT id FROM vintage_tables WHERE "+where, args...)
	return c.deleteWhere(ctx, ids,
		"vintage_revisions.table_id", "vintage_inputs.table_id", "vintage_versions.table_id", "vintage_runs.table_id",
		"vintage_holds.table_id", "vintage_pins.table_id", "vintage_grants.object_id", "vintage_requests.object_id",
		"vintage_covers.table_id", "vintage_unsharings.table_id",
		"vintage_clearances.table_id", "vintage_references.table_id", "vintage_pin_grants.table_id",
		"vintage_tables.id")
}

// Delete deletes a table for good, and leaves a tombstone. It is refused while a definition, a draft
// or a consumer refers to the table. Versions that a release has pinned stay readable there. It
// takes manage access.
func (c *Catalog) Delete(ctx context.Context, who access.Principal, ref Ref) error {
	return c.lock(ctx, ref.Space, func(ctx context.Context) error {
		t, _, err := c.find(ctx, who, ref, access.Manage)
		if err != nil {
			return err
		}
		return c.delete(ctx, who, t)
	})
}

// Delete is [Catalog.Delete] by id, for a table in any state.
func (x extension) Delete(ctx context.Context, who access.Principal, id string) error {
	return x.c.withTable(ctx, id, func(ctx context.Context, t *tableRow) error { return x.c.delete(ctx, who, t) })
}

func (c *Catalog) delete(ctx context.Context, who access.Principal, t *tableRow) error {
	users, err := c.usersOf(ctx, who, t)
	if err != nil {
		return err
	}
	if len(users) > 0 {
		return fault.Conflict("%s is still used by %s: change or delete those first", t.Name, strings.Join(users, ", "))
	}
	origin, err := c.origin(t.Origin)
	if err != nil && !t.handed() {
		return err
	}
	if err := c.withdraw(ctx, who, t.ID); err != nil {
		return err
	}
	if saver, ok := origin.(contract.Saver[Table]); ok {
		if err := saver.Delete(ctx, who, t.public(access.Manage)); err != nil {
			return err
		}
	}
	if err := c.suspend(ctx, t, "the table was deleted"); err != nil {
		return err
	}
	if err := c.supersede(ctx, t); err != nil {
		return err
	}
	// Grants and clearances stay, since they still guard the pinned versions.
	t.State, t.Object, t.Version, t.RowCount = Deleted, "", 0, 0
	if err := c.saveTable(ctx, t); err != nil {
		return err
	}
	if err := c.deleteWhere(ctx, t.ID, "vintage_inputs.table_id", "vintage_requests.object_id"); err != nil {
		return err
	}
	if _, err := c.sweepTable(ctx, t); err != nil {
		return err
	}
	return c.audit(ctx, who, t.Space, "table.delete", t.Name, "")
}

// usersOf describes all that refers to t, as far as who may know of it.
func (c *Catalog) usersOf(ctx context.Context, who access.Principal, t *tableRow) ([]string, error) {
	dependents, err := c.dependentsOf(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	levels, err := c.tableLevels(ctx, who, dependents)
	if err != nil {
		return nil, err
	}
	var users []string
	for _, d := range dependents {
		if levels[d.ID] == access.None {
			users = append(users, "a table that you cannot see")
		} else {
			users = append(users, "the table "+d.Name)
		}
	}
	references, err := store.Select[referenceRow](ctx, c.db, "table_id = ?", t.ID)
	for _, ref := range references {
		if ref.Kind == kindDraft {
			users = append(users, "a draft of "+ref.Owner+"'s")
		} else {
			users = append(users, "the "+ref.Kind+" "+ref.Name)
		}
	}
	return union(users, nil), err
}

// Erase removes the rows of one version even though it is pinned or current, and keeps its schema
// and row count. It is for the space's administrators. Rows that another kept version shares, as
// in a table that accumulates, stay until that one goes too.
func (x extension) Erase(ctx context.Context, who access.Principal, tableID string, version int) error {
	c := x.c
	return c.withTable(ctx, tableID, func(ctx context.Context, t *tableRow) error {
		if !who.AdminOf(t.Space) {
			return fault.Forbidden("only an administrator of the space erases rows")
		}
		v, err := c.version(ctx, t, version)
		if err != nil || v.State == Erased {
			return err
		}
		if v.Number == t.Version {
			if len(v.Segments) == 0 {
				return fault.Conflict("these are the current records of %s, which go on changing: they cannot be erased as a version", t.Name)
			}
			if err := c.suspend(ctx, t, "the table's rows were erased"); err != nil {
				return err
			}
			t.Basis = nil
			t.reschedule(c.cfg.Now())
			if err := c.saveTable(ctx, t); err != nil {
				return err
			}
		}
		v.State, v.Segments = Erased, nil
		if err := c.db.Save(ctx, v); err != nil {
			return err
		}
		if err := c.releaseStorage(ctx, t); err != nil {
			return err
		}
		return c.audit(ctx, who, t.Space, "table.erase", t.Name, "version "+strconv.Itoa(version))
	})
}

// DeleteSpace deletes a space with all that it holds, releases included. Its audit log moves to the
// instance's. It is for the instance's administrators.
func (c *Catalog) DeleteSpace(ctx context.Context, who access.Principal, name string) error {
	return c.lock(ctx, name, func(ctx context.Context) error {
		space, err := c.enter(ctx, who, name)
		switch {
		case err != nil:
			return err
		case !who.AdminOfInstance():
			return fault.Forbidden("only an administrator of the instance deletes spaces")
		case space == DefaultSpace:
			return fault.Conflict("the default space always exists")
		}
		if err := c.forgetMembers(ctx, space); err != nil {
			return err
		}
		if err := c.emptySpace(ctx, space); err != nil {
			return err
		}
		if _, err := c.db.Exec(ctx, "UPDATE vintage_audit SET subject = space || '/' || subject, space = '' WHERE space = ?", space); err != nil {
			return err
		}
		return c.audit(ctx, who, "", "space.delete", space, "")
	})
}

func (c *Catalog) emptySpace(ctx context.Context, space string) error {
	if err := c.stopRuns(ctx, "the space was deleted", "space = ?", space); err != nil {
		return err
	}
	for _, m := range c.registered() {
		if m.DeleteSpace == nil {
			continue
		}
		if err := m.DeleteSpace(ctx, space); err != nil {
			return err
		}
	}
	if err := c.removeTables(ctx, "space = ?", space); err != nil {
		return err
	}
	if err := c.deleteWhere(ctx, bun.SafeQuery("SELECT id FROM vintage_resources WHERE space = ?", space), "vintage_grants.object_id"); err != nil {
		return err
	}
	c.repairNamesLater(ctx)
	if err := c.doom(ctx, "space = ?", space); err != nil {
		return err
	}
	leases, err := store.Query[string](ctx, c.db, "DELETE FROM vintage_leases WHERE space = ? RETURNING id", space)
	if err != nil {
		return err
	}
	if err := c.pair.Discard(ctx, leases...); err != nil {
		return err
	}
	return c.deleteWhere(ctx, space, "vintage_resources.space", "vintage_requests.space", "vintage_consumers.space",
		"vintage_drafts.space", "vintage_runs.space", "vintage_spaces.name")
}
