package authz

import (
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
)

type unsharingRow struct {
	bun.BaseModel `bun:"vintage_unsharings"`
	TableID       string `bun:",pk"`
	SourceID      string
	Actor         string
	CreatedAt     store.Instant
}

// Unshared is a table that lost the space's grant, with the ids of all that its rows come from.
type Unshared struct {
	Table    meta.Table
	Upstream map[string]bool
}

// UnshareDownstream takes the space's grant from each of the tables, and from each built from them,
// that has or would get private rows which that grant does not cover. It needs the space's lock.
func (c *Control) UnshareDownstream(ctx context.Context, who access.Principal, ids ...string) ([]Unshared, error) {
	var all []Unshared
	for len(ids) > 0 {
		tables, err := c.sharedDownstream(ctx, ids)
		if err != nil {
			return nil, err
		}
		round, err := c.unshareExposed(ctx, who, tables)
		if err != nil {
			return nil, err
		}
		all, ids = append(all, round...), nil
		for _, u := range round {
			ids = append(ids, u.Table.ID)
		}
	}
	return all, nil
}

// sharedDownstream lists the shared tables that a change to some tables of one space may have exposed.
// If one of those is private, that is any with inputs, since rows outlive the definitions that led to them.
func (c *Control) sharedDownstream(ctx context.Context, ids []string) ([]meta.Table, error) {
	shared, err := c.sharedAmong(ctx, ids)
	if err != nil {
		return nil, err
	}
	scope := bun.SafeQuery(`space = (SELECT space FROM vintage_tables WHERE id = ?)
		AND EXISTS (SELECT 1 FROM vintage_revisions WHERE table_id = t.id AND inputs LIKE '["%')`, ids[0])
	if len(shared) == len(ids) {
		reached, err := store.Query[string](ctx, c.db, meta.WithDownstream+"SELECT id FROM reached", store.In(ids))
		if err != nil {
			return nil, err
		}
		scope = bun.SafeQuery("id IN (?)", store.In(meta.Union(ids, reached)))
	}
	return store.Query[meta.Table](ctx, c.db, `SELECT id, space, name, owner, state, restricted FROM vintage_tables AS t
		WHERE ? AND EXISTS (SELECT 1 FROM vintage_grants WHERE object_id = t.id AND subject = ?) ORDER BY name`, scope, subjectSpace)
}

// unshareExposed checks each of the shared tables by its definitions and by its current version.
func (c *Control) unshareExposed(ctx context.Context, who access.Principal, tables []meta.Table) (lost []Unshared, err error) {
	if len(tables) == 0 {
		return nil, nil
	}
	ids := make([]string, len(tables))
	for i, t := range tables {
		ids[i] = t.ID
	}
	defined, err := c.meta.DefinedProvenance(ctx, ids...)
	if err != nil {
		return nil, err
	}
	current, err := c.meta.CurrentProvenance(ctx, ids)
	if err != nil {
		return nil, err
	}
	space := c.newAudience(subjectSpace)
	byDefinition, err := space.check(ctx, defined)
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		source, p := byDefinition.barrier(t.ID), defined
		if source == "" {
			p = current[t.ID]
			if source, err = space.barrier(ctx, t.ID, p); err != nil {
				return nil, err
			}
		}
		if source == "" {
			continue
		}
		if err := c.unshare(ctx, who, &t, source); err != nil {
			return nil, err
		}
		lost = append(lost, Unshared{t, p.Upstream(t.ID, nil)})
	}
	return lost, nil
}

// UnshareVersion is UnshareDownstream for a table that has a new current version. Most have nothing
// private in them, and it finds that out cheaply.
func (c *Control) UnshareVersion(ctx context.Context, who access.Principal, tableID string, p meta.Provenance) ([]Unshared, error) {
	space := c.newAudience(subjectSpace)
	source, err := space.barrier(ctx, tableID, p)
	if err != nil || source == "" || !space.held[tableID].Shared {
		return nil, err
	}
	return c.UnshareDownstream(ctx, who, tableID)
}

func (c *Control) unshare(ctx context.Context, who access.Principal, t *meta.Table, sourceID string) error {
	source, err := c.meta.TableByID(ctx, sourceID)
	if err != nil {
		return err
	}
	if _, err := c.db.Exec(ctx, "DELETE FROM vintage_grants WHERE object_id = ? AND subject = ?", t.ID, subjectSpace); err != nil {
		return err
	}
	if err := c.SharingChanged(ctx, t.ID); err != nil {
		return err
	}
	if err := c.uncover(ctx, t.ID, subjectSpace); err != nil {
		return err
	}
	if err := c.db.Insert(ctx, &unsharingRow{TableID: t.ID, SourceID: source.ID, Actor: who.ID, CreatedAt: c.meta.Stamp()}); err != nil {
		return err
	}
	return c.meta.Audit(ctx, who, t.Space, "table.unshare", t.Name, "it is built from "+source.Name+", which is private")
}

// reshared forgets that a table was private, now that it has the space's grant. If it is made private
// again, no earlier grant downstream covers it.
func (c *Control) reshared(ctx context.Context, tableID string) error {
	if _, err := c.db.Exec(ctx, "DELETE FROM vintage_covers WHERE source_id = ? AND subject = ?", tableID, subjectSpace); err != nil {
		return err
	}
	return c.meta.DeleteWhere(ctx, tableID, "vintage_unsharings.table_id")
}

// UnsharedNames lists, in order, those that who knew of: any member did, unless the table is hidden
// or restricted.
func (c *Control) UnsharedNames(ctx context.Context, who access.Principal, lost []Unshared) ([]string, error) {
	tables := make([]meta.Table, len(lost))
	for i, u := range lost {
		tables[i] = u.Table
	}
	levels, err := c.TableLevels(ctx, who, tables)
	var names []string
	for _, t := range tables {
		if t.Findable() && (!t.Restricted || levels[t.ID] != access.None) {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

// unsharing says why a table is no longer shared, or returns nil.
func (c *Control) unsharing(ctx context.Context, who access.Principal, r *meta.Resource) (*catalogtype.Unsharing, error) {
	row, err := store.Find[unsharingRow](ctx, c.db, "table_id = ?", r.ID)
	if err != nil || row == nil {
		return nil, err
	}
	names, err := store.Query[string](ctx, c.db, "SELECT name FROM vintage_tables AS t WHERE id = ? AND state <> ? AND ?",
		row.SourceID, catalogtype.Hidden, Granted(who, r.Space, "t", access.Read))
	why := &catalogtype.Unsharing{Actor: row.Actor, At: row.CreatedAt.Time()}
	if len(names) > 0 {
		why.Source = names[0]
	}
	return why, err
}
