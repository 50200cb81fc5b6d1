package authz

import (
	"context"
	"errors"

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
		taken, name, err := c.ResourceDeclared(ctx, kind, row.Space, naming.Named{Name: ref.Name})
		if err != nil {
			return err
		}
		if taken != nil {
			return &fault.ConflictError{Field: "name", Message: "the name " + name + " is taken: choose another"}
		}
		row.Written = naming.Label(ref.Name, name)
		added = showResource(row, access.Manage)
		if err := c.db.Insert(ctx, row); err != nil || private {
			return err
		}
		return c.ShareNew(ctx, row.ID, nil)
	})
	return added, err
}

// ResourceDeclared returns the name under which a resource is saved, and the one that has it now, or nil.
// It checks no access.
func (c *Control) ResourceDeclared(
	ctx context.Context, kind catalogtype.Kind, space string, declared naming.Named,
) (row *meta.Resource, name string, _ error) {
	return store.FindDeclared[meta.Resource](ctx, c.db, declared, "space = ? AND kind = ?", space, kind)
}

// resourceNamed finds a resource of any kind, tables included, and checks no access.
func (c *Control) resourceNamed(ctx context.Context, kind catalogtype.Kind, space, text string) (*meta.Resource, error) {
	if kind != catalogtype.KindTable {
		return store.FindNamed[meta.Resource](ctx, c.db, text, "space = ? AND kind = ?", space, normalKind(kind))
	}
	t, err := c.meta.TableNamed(ctx, space, text)
	if err != nil || !t.Findable() {
		return nil, err
	}
	return new(t.Resource()), nil
}

// deletedTable finds a deleted table by its id, since its name may be another's. Its grants still guard
// the versions that releases pin.
func (c *Control) deletedTable(ctx context.Context, space, id string) (*meta.Resource, error) {
	t, err := store.Find[meta.Table](ctx, c.db, "space = ? AND id = ? AND state = ?", space, naming.Storable(id), catalogtype.Deleted)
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
	space, err := c.Enter(ctx, who, ref.Space)
	if err != nil {
		return nil, access.None, err
	}
	row, err := c.resourceNamed(ctx, kind, space, ref.Name)
	if err == nil && row == nil && kind == catalogtype.KindTable {
		row, err = c.deletedTable(ctx, space, ref.Name)
	}
	if err != nil {
		return nil, access.None, err
	}
	unseen := meta.NotVisible(normalKind(kind), naming.Name(ref.Name))
	if row == nil {
		return nil, access.None, unseen
	}
	level, err := c.Require(ctx, who, *row, need)
	if errors.Is(err, fault.ErrNotFound) {
		err = unseen // A label must not reveal the name.
	}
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
