package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/store"
)

// Unsharing says why a table stopped being shared with its space.
type Unsharing struct {
	// Source is the private table that it is built from. It is empty if the caller cannot see that table.
	Source string `json:"source,omitempty"`
	// Actor made the change that led to it, and is empty for an upgrade.
	Actor string    `json:"actor,omitempty"`
	At    time.Time `json:"at"`
}

type unsharingRow struct {
	bun.BaseModel `bun:"vintage_unsharings"`
	TableID       string `bun:",pk"`
	SourceID      string
	Actor         string
	CreatedAt     store.Instant
}

// unshared is a table that lost the space's grant, with the ids of all that its rows come from.
type unshared struct {
	table    tableRow
	upstream map[string]bool
}

// unshareDownstream takes the space's grant from each of the tables, and from each built from them,
// that has or would get private rows which that grant does not cover. It needs the space's lock.
func (c *Catalog) unshareDownstream(ctx context.Context, who access.Principal, ids ...string) ([]unshared, error) {
	var all []unshared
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
			ids = append(ids, u.table.ID)
		}
	}
	return all, nil
}

// sharedDownstream lists the shared tables that a change to some tables of one space may have exposed.
// If one of those is private, that is any with inputs, since rows outlive the definitions that led to them.
func (c *Catalog) sharedDownstream(ctx context.Context, ids []string) ([]tableRow, error) {
	shared, err := c.sharedAmong(ctx, ids)
	if err != nil {
		return nil, err
	}
	scope := bun.SafeQuery(`space = (SELECT space FROM vintage_tables WHERE id = ?)
		AND EXISTS (SELECT 1 FROM vintage_revisions WHERE table_id = t.id AND inputs LIKE '["%')`, ids[0])
	if len(shared) == len(ids) {
		reached, err := store.Query[string](ctx, c.db, withDownstream+"SELECT id FROM reached", store.In(ids))
		if err != nil {
			return nil, err
		}
		scope = bun.SafeQuery("id IN (?)", store.In(union(ids, reached)))
	}
	return store.Query[tableRow](ctx, c.db, `SELECT id, space, name, owner, state, restricted FROM vintage_tables AS t
		WHERE ? AND EXISTS (SELECT 1 FROM vintage_grants WHERE object_id = t.id AND subject = ?) ORDER BY name`, scope, subjectSpace)
}

// unshareExposed checks each of the shared tables by its definitions and by its current version.
func (c *Catalog) unshareExposed(ctx context.Context, who access.Principal, tables []tableRow) (lost []unshared, err error) {
	if len(tables) == 0 {
		return nil, nil
	}
	ids := make([]string, len(tables))
	for i, t := range tables {
		ids[i] = t.ID
	}
	defined, err := c.definedProvenance(ctx, ids...)
	if err != nil {
		return nil, err
	}
	current, err := c.currentProvenance(ctx, ids)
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
		lost = append(lost, unshared{t, p.upstream(t.ID, nil)})
	}
	return lost, nil
}

// unshareVersion is unshareDownstream for a table that has a new current version. Most have nothing
// private in them, and it finds that out cheaply.
func (c *Catalog) unshareVersion(ctx context.Context, who access.Principal, tableID string, p provenance) ([]unshared, error) {
	space := c.newAudience(subjectSpace)
	source, err := space.barrier(ctx, tableID, p)
	if err != nil || source == "" || !space.held[tableID].Shared {
		return nil, err
	}
	return c.unshareDownstream(ctx, who, tableID)
}

func (c *Catalog) unshare(ctx context.Context, who access.Principal, t *tableRow, sourceID string) error {
	source, err := c.tableByID(ctx, sourceID)
	if err != nil {
		return err
	}
	if _, err := c.db.Exec(ctx, "DELETE FROM vintage_grants WHERE object_id = ? AND subject = ?", t.ID, subjectSpace); err != nil {
		return err
	}
	if err := c.uncover(ctx, t.ID, subjectSpace); err != nil {
		return err
	}
	if err := c.db.Insert(ctx, &unsharingRow{TableID: t.ID, SourceID: source.ID, Actor: who.ID, CreatedAt: c.now()}); err != nil {
		return err
	}
	return c.audit(ctx, who, t.Space, "table.unshare", t.Name, "it is built from "+source.Name+", which is private")
}

// reshared forgets that a table was private, now that it has the space's grant. If it is made private
// again, no earlier grant downstream covers it.
func (c *Catalog) reshared(ctx context.Context, tableID string) error {
	if _, err := c.db.Exec(ctx, "DELETE FROM vintage_covers WHERE source_id = ? AND subject = ?", tableID, subjectSpace); err != nil {
		return err
	}
	return c.deleteWhere(ctx, tableID, "vintage_unsharings.table_id")
}

// unsharedNames lists, in order, those that who knew of: any member did, unless the table is hidden
// or restricted.
func (c *Catalog) unsharedNames(ctx context.Context, who access.Principal, lost []unshared) ([]string, error) {
	tables := make([]tableRow, len(lost))
	for i, u := range lost {
		tables[i] = u.table
	}
	levels, err := c.tableLevels(ctx, who, tables)
	var names []string
	for _, t := range tables {
		if (t.State == Active || t.State == Trashed) && (!t.Restricted || levels[t.ID] != access.None) {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

// unsharing says why a table is no longer shared, or returns nil.
func (c *Catalog) unsharing(ctx context.Context, who access.Principal, r *resourceRow) (*Unsharing, error) {
	row, err := store.Find[unsharingRow](ctx, c.db, "table_id = ?", r.ID)
	if err != nil || row == nil {
		return nil, err
	}
	names, err := store.Query[string](ctx, c.db, "SELECT name FROM vintage_tables AS t WHERE id = ? AND state <> ? AND ?",
		row.SourceID, Hidden, granted(who, r.Space, "t", access.Read))
	why := &Unsharing{Actor: row.Actor, At: row.CreatedAt.Time()}
	if len(names) > 0 {
		why.Source = names[0]
	}
	return why, err
}
