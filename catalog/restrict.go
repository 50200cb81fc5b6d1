package catalog

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// endClearances ends each clearance whose path runs through t, since t's definition has changed.
func (c *Catalog) endClearances(ctx context.Context, who access.Principal, t *tableRow) error {
	clearances, err := store.Select[clearanceRow](ctx, c.db, "space = ?", t.Space)
	if err != nil {
		return err
	}
	ended := false
	for _, cl := range clearances {
		if _, onPath := cl.Path[t.ID]; !onPath {
			continue
		}
		cleared, err := c.tableByID(ctx, cl.TableID)
		if err != nil {
			return err
		}
		if _, err := c.db.Exec(ctx, "DELETE FROM vintage_clearances WHERE restricted_id = ? AND table_id = ?", cl.RestrictedID, cl.TableID); err != nil {
			return err
		}
		if err := c.audit(ctx, who, t.Space, "table.unclear", cleared.Name, "the definition of "+t.Name+" changed"); err != nil {
			return err
		}
		ended = true
	}
	if ended {
		c.repairNamesLater(ctx)
	}
	return nil
}

// Restrict raises or takes down a wall around a table. Only its owner, and the users and groups
// granted it by name, can then read it or anything built from it, at any version. Administrators
// still manage it, but do not read it unless they are named. It takes manage access.
func (c *Catalog) Restrict(ctx context.Context, who access.Principal, ref Ref, restricted bool) (Table, error) {
	return c.change(ctx, who, ref, access.Manage, func(ctx context.Context, t *tableRow) (string, error) {
		if t.Restricted == restricted {
			return "", nil
		}
		t.Restricted = restricted
		c.repairNamesLater(ctx)
		if restricted {
			return "restrict", c.withdraw(ctx, who, t.ID)
		}
		return "unrestrict", c.deleteWhere(ctx, t.ID, "vintage_clearances.restricted_id")
	})
}

// AddClearance lets one table out from behind the wall of a restricted table that it is built from,
// such as an aggregate that gives nothing away. Only the restricted table's owner can. The clearance ends
// when any definition from the one to the other changes. After such a change, build the table first.
func (c *Catalog) AddClearance(ctx context.Context, who access.Principal, restricted Ref, table string) error {
	return c.setClearance(ctx, who, restricted, table, "table.clear", func(ctx context.Context, wall, t *tableRow) error {
		// It covers the current version, and those that today's definitions will make.
		s, err := c.newResolver().at(ctx, t, 0)
		if err != nil {
			return err
		}
		p := provenance{}
		p.merge(s.provenance())
		upstream, err := c.upstreamOf(ctx, t.ID)
		if err != nil {
			return err
		}
		tables := slices.Concat(upstream, []tableRow{*t})
		if err := c.builtAsDefined(ctx, t, tables, p.between(t.ID, wall.ID)); err != nil {
			return err
		}
		for _, u := range tables {
			revision, err := c.revision(ctx, &u, u.Revision)
			if err != nil {
				return err
			}
			p.add(u.ID, step{Revisions: []int{u.Revision}, Inputs: revision.Inputs})
		}
		path := p.between(t.ID, wall.ID)
		if len(path) < 2 {
			return fault.Conflict("%s is not built from %s, so there is nothing to clear", t.Name, wall.Name)
		}
		return c.db.Insert(ctx, &clearanceRow{RestrictedID: wall.ID, TableID: t.ID, Space: t.Space, Path: path, Author: who.ID, CreatedAt: c.now()})
	})
}

// builtAsDefined refuses t if its rows took a path through earlier revisions, which may give away
// more than today's do. If every table on it is up to date, today's gave the same rows again.
func (c *Catalog) builtAsDefined(ctx context.Context, t *tableRow, tables []tableRow, path map[string][]int) error {
	earlier, stale := false, false
	for i := range tables {
		u := &tables[i]
		if path[u.ID] == nil {
			continue
		}
		behind, err := c.stale(ctx, u)
		if err != nil {
			return err
		}
		earlier, stale = earlier || !slices.Equal(path[u.ID], []int{u.Revision}), stale || behind
	}
	if earlier && stale {
		return fault.Conflict("%s still has the rows of an earlier definition: build it, and then clear it", t.Name)
	}
	return nil
}

// EndClearance puts the table behind the wall again.
func (c *Catalog) EndClearance(ctx context.Context, who access.Principal, restricted Ref, table string) error {
	return c.setClearance(ctx, who, restricted, table, "table.unclear", func(context.Context, *tableRow, *tableRow) error { return nil })
}

// setClearance removes the clearance between two tables, and then lets add make another.
func (c *Catalog) setClearance(ctx context.Context, who access.Principal, restricted Ref, table, action string, add func(ctx context.Context, wall, t *tableRow) error) error {
	return c.lock(ctx, restricted.Space, func(ctx context.Context) error {
		wall, _, err := c.find(ctx, who, restricted, access.Read)
		switch {
		case err != nil:
			return err
		case wall.Owner != who.ID:
			return fault.Forbidden("only %s, who owns %s, clears tables built from it", wall.Owner, wall.Name)
		case !wall.Restricted:
			return fault.Conflict("%s is not restricted", wall.Name)
		}
		t, _, err := c.find(ctx, who, Ref{wall.Space, table}, access.Read)
		if err != nil {
			return err
		}
		if _, err := c.db.Exec(ctx, "DELETE FROM vintage_clearances WHERE restricted_id = ? AND table_id = ?", wall.ID, t.ID); err != nil {
			return err
		}
		if err := add(ctx, wall, t); err != nil {
			return err
		}
		c.repairNamesLater(ctx)
		return c.audit(ctx, who, t.Space, action, t.Name, "from "+wall.Name)
	})
}
