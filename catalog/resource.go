package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

func (r *resourceRow) public(level access.Level) contract.Resource {
	return contract.Resource{ID: r.ID, Space: r.Space, Name: r.Name, Owner: r.Owner, Access: level}
}

// AddResource makes who the owner of a new resource, which its space can read unless it is private.
// It is a conflict if the name is taken.
func (x extension) AddResource(ctx context.Context, who access.Principal, kind Kind, ref Ref, private bool) (added contract.Resource, err error) {
	c := x.c
	err = c.lock(ctx, ref.Space, func(ctx context.Context) error {
		row := &resourceRow{ID: naming.NewID(), Kind: kind, Owner: who.ID}
		if row.Space, err = c.enter(ctx, who, ref.Space); err != nil {
			return err
		}
		if row.Name, err = naming.Declared("name", ref.Name); err != nil {
			return err
		}
		taken, err := c.resourceNamed(ctx, kind, Ref{row.Space, row.Name})
		if err != nil {
			return err
		}
		if taken != nil {
			return &ConflictError{Field: "name", Message: "the name " + row.Name + " is taken: choose another"}
		}
		added = row.public(access.Manage)
		if err := c.db.Insert(ctx, row); err != nil || private {
			return err
		}
		return c.db.Insert(ctx, &grantRow{ObjectID: row.ID, Subject: subjectSpace, Level: access.Read})
	})
	return added, err
}

// resourceNamed finds a resource of any kind, tables included, and checks no access.
func (c *Catalog) resourceNamed(ctx context.Context, kind Kind, ref Ref) (*resourceRow, error) {
	if kind != KindTable {
		return store.Find[resourceRow](ctx, c.db, "space = ? AND kind = ? AND name = ?", spaceName(ref.Space), kind.normal(), naming.Name(ref.Name))
	}
	t, err := c.tableNamed(ctx, spaceName(ref.Space), ref.Name)
	if err != nil || t == nil || t.State != Active && t.State != Trashed {
		return nil, err
	}
	return new(t.resource()), nil
}

// deletedTable finds a deleted table by its id, since its name may be another's. Its grants still guard
// the versions that releases pin.
func (c *Catalog) deletedTable(ctx context.Context, ref Ref) (*resourceRow, error) {
	t, err := store.Find[tableRow](ctx, c.db, "space = ? AND id = ? AND state = ?", spaceName(ref.Space), naming.Storable(ref.Name), Deleted)
	if err != nil || t == nil {
		return nil, err
	}
	return new(t.resource()), nil
}

func (c *Catalog) findResource(ctx context.Context, who access.Principal, kind Kind, ref Ref, need access.Level) (*resourceRow, access.Level, error) {
	if _, err := c.enter(ctx, who, ref.Space); err != nil {
		return nil, access.None, err
	}
	row, err := c.resourceNamed(ctx, kind, ref)
	if err == nil && row == nil && kind == KindTable {
		row, err = c.deletedTable(ctx, ref)
	}
	if err != nil {
		return nil, access.None, err
	}
	if row == nil {
		return nil, access.None, noResource(kind.normal(), naming.Name(ref.Name))
	}
	level, err := c.require(ctx, who, *row, need)
	return row, level, err
}

// Resource returns a resource, or a table as one, if who has the level needed.
func (x extension) Resource(ctx context.Context, who access.Principal, kind Kind, ref Ref, need access.Level) (contract.Resource, error) {
	row, level, err := x.c.findResource(ctx, who, kind, ref, need)
	if err != nil {
		return contract.Resource{}, err
	}
	return row.public(level), nil
}

// Resources lists by name those of a kind that who can see. If mine is set, it keeps only who's
// own, or only other people's.
func (x extension) Resources(ctx context.Context, who access.Principal, kind Kind, space string, mine *bool, page Paging) (Page[contract.Resource], error) {
	c := x.c
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return Page[contract.Resource]{}, err
	}
	window, err := paging.Open(page, "")
	if err != nil {
		return Page[contract.Resource]{}, err
	}
	rows, err := store.Select[resourceRow](ctx, c.db, "space = ? AND kind = ? AND name > ? AND ? AND (? OR (owner = ?) = ?) ORDER BY name LIMIT ?",
		space, kind, window.After, granted(who, space, "t", access.Read), mine == nil, who.ID, mine != nil && *mine, window.Fetch())
	if err != nil {
		return Page[contract.Resource]{}, err
	}
	levels, err := c.levels(ctx, who, rows)
	return paging.Fill(window, rows, func(r *resourceRow) string { return r.Name },
		func(r *resourceRow) contract.Resource { return r.public(levels[r.ID]) }), err
}

// RemoveResource deletes a resource, with its grants and the requests for it.
func (x extension) RemoveResource(ctx context.Context, id string) error {
	return x.c.deleteWhere(ctx, id, "vintage_resources.id", "vintage_grants.object_id", "vintage_requests.object_id")
}
