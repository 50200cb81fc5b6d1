package authz

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

const deleteClearance = "DELETE FROM vintage_clearances WHERE restricted_id = ? AND table_id = ?"

// EndClearances ends each clearance whose path runs through t, since t's definition has changed.
func (c *Control) EndClearances(ctx context.Context, who access.Principal, t *meta.Table) (ended bool, _ error) {
	clearances, err := store.Select[clearanceRow](ctx, c.db, "space = ?", t.Space)
	if err != nil {
		return false, err
	}
	for _, cl := range clearances {
		if _, onPath := cl.Path[t.ID]; !onPath {
			continue
		}
		cleared, err := c.meta.TableByID(ctx, cl.TableID)
		if err != nil {
			return false, err
		}
		if _, err := c.db.Exec(ctx, deleteClearance, cl.RestrictedID, cl.TableID); err != nil {
			return false, err
		}
		if err := c.meta.Audit(ctx, who, t.Space, "table.unclear", cleared.Name, "the definition of "+t.Name+" changed"); err != nil {
			return false, err
		}
		ended = true
	}
	return ended, nil
}

// builtAsDefined refuses t if its rows took a path through earlier revisions, which may give away
// more than today's do. If every table on it is up to date, today's gave the same rows again.
func (c *Control) builtAsDefined(ctx context.Context, t *meta.Table, tables []meta.Table, path map[string][]int) error {
	earlier, stale := false, false
	for i := range tables {
		u := &tables[i]
		if path[u.ID] == nil {
			continue
		}
		behind, err := c.names.Stale(ctx, u)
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

// setClearance removes the clearance between two tables, and then lets add make another.
func (c *Control) setClearance(
	ctx context.Context, who access.Principal, restricted catalogtype.Ref, table,
	action string, add func(ctx context.Context, source, t *meta.Table) error,
) error {
	return c.meta.Lock(ctx, restricted.Space, func(ctx context.Context) error {
		source, _, err := c.FindTable(ctx, who, restricted, access.Read)
		switch {
		case err != nil:
			return err
		case source.Owner != who.ID:
			return fault.Forbidden("only %s, who owns %s, clears tables built from it", source.Owner, source.Name)
		case !source.Restricted:
			return fault.Conflict("%s is not restricted", source.Name)
		}
		t, _, err := c.FindTable(ctx, who, catalogtype.Ref{Space: source.Space, Name: table}, access.Read)
		if err != nil {
			return err
		}
		if _, err := c.db.Exec(ctx, deleteClearance, source.ID, t.ID); err != nil {
			return err
		}
		if err := add(ctx, source, t); err != nil {
			return err
		}
		return c.meta.Audit(ctx, who, t.Space, action, t.Name, "from "+source.Name)
	})
}

// AddClearance frees one table from the restriction of a table that it is built from.
func (c *Control) AddClearance(ctx context.Context, who access.Principal, restricted catalogtype.Ref, table string) error {
	return c.setClearance(ctx, who, restricted, table, "table.clear", func(ctx context.Context, source, t *meta.Table) error {
		// It covers the current version, and those that today's definitions will make.
		s, err := c.names.Resolver().At(ctx, t, 0)
		if err != nil {
			return err
		}
		p := meta.Provenance{}
		p.Merge(s.Provenance())
		upstream, err := c.meta.UpstreamOf(ctx, t.ID)
		if err != nil {
			return err
		}
		tables := slices.Concat(upstream, []meta.Table{*t})
		if err := c.builtAsDefined(ctx, t, tables, p.Between(t.ID, source.ID)); err != nil {
			return err
		}
		for _, u := range tables {
			revision, err := c.meta.Revision(ctx, &u, u.Revision)
			if err != nil {
				return err
			}
			p.Add(u.ID, meta.Step{Revisions: []int{u.Revision}, Inputs: revision.Inputs})
		}
		path := p.Between(t.ID, source.ID)
		if len(path) < 2 {
			return fault.Conflict("%s is not built from %s, so there is nothing to clear", t.Name, source.Name)
		}
		if err := c.settle(ctx, t, source.ID, subjectSpace, false); err != nil {
			return err
		}
		return c.db.Insert(ctx, &clearanceRow{
			RestrictedID: source.ID, TableID: t.ID, Space: t.Space, Path: path, Author: who.ID, CreatedAt: c.meta.Stamp(),
		})
	})
}

// EndClearance makes the restriction apply to the table again.
func (c *Control) EndClearance(ctx context.Context, who access.Principal, restricted catalogtype.Ref, table string) error {
	return c.setClearance(ctx, who, restricted, table, "table.unclear", func(context.Context, *meta.Table, *meta.Table) error { return nil })
}
