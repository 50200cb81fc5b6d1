package authz

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// Resource is something of another package's that has an owner and grants, such as a dataset.
type Resource struct {
	ID, Space, Name, Owner string
	// Access is what the caller has been granted.
	Access access.Level
}

func showResource(r *meta.Resource, level access.Level) Resource {
	return Resource{ID: r.ID, Space: r.Space, Name: r.Name, Owner: r.Owner, Access: level}
}

// AddResource makes who the owner of a new resource, which its space can read unless it is private.
// It is a conflict if the name is taken.
func (c *Control) AddResource(
	ctx context.Context, who access.Principal, kind catalogtype.Kind, ref catalogtype.Ref, private bool,
) (added Resource, err error) {
	err = c.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		row := &meta.Resource{ID: naming.NewID(), Kind: kind, Owner: who.ID}
		if row.Space, err = c.Enter(ctx, who, ref.Space); err != nil {
			return err
		}
		if row.Name, err = naming.Declared("name", ref.Name); err != nil {
			return err
		}
		taken, err := c.resourceNamed(ctx, kind, catalogtype.Ref{Space: row.Space, Name: row.Name})
		if err != nil {
			return err
		}
		if taken != nil {
			return &fault.ConflictError{Field: "name", Message: "the name " + row.Name + " is taken: choose another"}
		}
		added = showResource(row, access.Manage)
		if err := c.db.Insert(ctx, row); err != nil || private {
			return err
		}
		return c.ShareNew(ctx, row.ID, nil)
	})
	return added, err
}

// resourceNamed finds a resource of any kind, tables included, and checks no access.
func (c *Control) resourceNamed(ctx context.Context, kind catalogtype.Kind, ref catalogtype.Ref) (*meta.Resource, error) {
	if kind != catalogtype.KindTable {
		return store.Find[meta.Resource](ctx, c.db, "space = ? AND kind = ? AND name = ?",
			meta.SpaceName(ref.Space), normalKind(kind), naming.Name(ref.Name))
	}
	t, err := c.meta.TableNamed(ctx, meta.SpaceName(ref.Space), ref.Name)
	if err != nil || !t.Findable() {
		return nil, err
	}
	return new(t.Resource()), nil
}

// deletedTable finds a deleted table by its id, since its name may be another's. Its grants still guard
// the versions that releases pin.
func (c *Control) deletedTable(ctx context.Context, ref catalogtype.Ref) (*meta.Resource, error) {
	t, err := store.Find[meta.Table](ctx, c.db, "space = ? AND id = ? AND state = ?",
		meta.SpaceName(ref.Space), naming.Storable(ref.Name), catalogtype.Deleted)
	if err != nil || t == nil {
		return nil, err
	}
	return new(t.Resource()), nil
}

// FindResource returns a resource of any kind, if who has the level needed. A deleted table is found by
// its id.
func (c *Control) FindResource(
	ctx context.Context, who access.Principal, kind catalogtype.Kind, ref catalogtype.Ref, need access.Level,
) (*meta.Resource, access.Level, error) {
	if _, err := c.Enter(ctx, who, ref.Space); err != nil {
		return nil, access.None, err
	}
	row, err := c.resourceNamed(ctx, kind, ref)
	if err == nil && row == nil && kind == catalogtype.KindTable {
		row, err = c.deletedTable(ctx, ref)
	}
	if err != nil {
		return nil, access.None, err
	}
	if row == nil {
		return nil, access.None, meta.NotVisible(normalKind(kind), naming.Name(ref.Name))
	}
	level, err := c.Require(ctx, who, *row, need)
	return row, level, err
}

// Resource returns a resource, or a table as one, if who has the level needed.
func (c *Control) Resource(
	ctx context.Context, who access.Principal, kind catalogtype.Kind, ref catalogtype.Ref, need access.Level,
) (Resource, error) {
	row, level, err := c.FindResource(ctx, who, kind, ref, need)
	if err != nil {
		return Resource{}, err
	}
	return showResource(row, level), nil
}

// Resources lists by name those of a kind that who can see. If mine is set, it keeps only who's
// own, or only other people's.
func (c *Control) Resources(
	ctx context.Context, who access.Principal, kind catalogtype.Kind, space string, mine *bool, page paging.Request,
) (paging.Page[Resource], error) {
	space, err := c.Enter(ctx, who, space)
	if err != nil {
		return paging.Page[Resource]{}, err
	}
	byName := paging.Ascending("name", func(r *meta.Resource) string { return r.Name })
	rows, err := paging.Select(ctx, c.db, page, byName, "space = ? AND kind = ? AND ? AND (? OR (owner = ?) = ?)",
		space, kind, Granted(who, space, "t", access.Read), mine == nil, who.ID, mine != nil && *mine)
	if err != nil {
		return paging.Page[Resource]{}, err
	}
	levels, err := c.Levels(ctx, who, rows.Items)
	return paging.Map(rows, func(r *meta.Resource) Resource { return showResource(r, levels[r.ID]) }), err
}

// RemoveResource deletes a resource, with its grants and the requests for it.
func (c *Control) RemoveResource(ctx context.Context, id string) error {
	return c.meta.DeleteWhere(ctx, id, "vintage_resources.id", "vintage_grants.object_id", "vintage_requests.object_id")
}
