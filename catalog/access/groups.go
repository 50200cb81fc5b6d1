package access

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/paging"
	"github.com/vintage-data/vintage/internal/store"
)

type groupRow struct {
	bun.BaseModel `bun:"vintage_groups"`
	ID            string `bun:",pk"`
	Name          string
}

func (r *groupRow) public() Group { return Group{ID: r.ID, Name: r.Name} }

// Group implements [Directory].
func (a *Accounts) Group(ctx context.Context, idOrName string) (Group, error) {
	row, err := store.Find[groupRow](ctx, a.db, "id = ?0 OR name = ?0 ORDER BY id = ?0 DESC", naming.Storable(idOrName))
	if err != nil {
		return Group{}, err
	}
	if row == nil {
		return Group{}, fault.NotFound("there is no group named %s", fault.Quote(idOrName))
	}
	return row.public(), nil
}

// EnsureGroup returns the group of that name, and whether it had to be made. Only making one takes
// an administrator.
func (a *Accounts) EnsureGroup(ctx context.Context, who Principal, name string) (group Group, made bool, err error) {
	if who.ID == "" {
		return Group{}, false, requireAdmin(who)
	}
	if err := checkName("name", name); err != nil {
		return Group{}, false, err
	}
	err = a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		row, err := store.Find[groupRow](ctx, a.db, "name = ?", name)
		if err != nil {
			return err
		}
		if row == nil {
			if err := requireAdmin(who); err != nil {
				return err
			}
			row, made = &groupRow{ID: naming.NewID(), Name: name}, true
			if err := a.db.Insert(ctx, row); err != nil {
				return err
			}
			err = a.audit(ctx, who, "group.create", name, "")
		}
		group = row.public()
		return err
	})
	return group, made, err
}

// RenameGroup changes how a group is shown. Its members and grants stay.
func (a *Accounts) RenameGroup(ctx context.Context, who Principal, idOrName, name string) (group Group, err error) {
	if err := requireAdmin(who); err != nil {
		return Group{}, err
	}
	if err := checkName("name", name); err != nil {
		return Group{}, err
	}
	err = a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		if group, err = a.Group(ctx, idOrName); err != nil {
			return err
		}
		taken, err := store.Find[groupRow](ctx, a.db, "name = ? AND id <> ?", name, group.ID)
		if err != nil {
			return err
		}
		if taken != nil {
			return &fault.ConflictError{Field: "name", Message: "there is already a group named " + name}
		}
		if err := a.audit(ctx, who, "group.rename", group.Name, "to "+name); err != nil {
			return err
		}
		group.Name = name
		return a.db.Save(ctx, &groupRow{ID: group.ID, Name: name})
	})
	return group, err
}

// Groups lists by name every group for an administrator of the instance, and for anyone else their
// own.
func (a *Accounts) Groups(ctx context.Context, who Principal, page Paging) (Page[Group], error) {
	window, err := paging.Open(page, "")
	if err != nil {
		return paging.Page[Group]{}, err
	}
	rows, err := store.Select[groupRow](ctx, a.db, "name > ? AND (? OR id IN (?)) ORDER BY name LIMIT ?",
		window.After, who.AdminOfInstance(), store.In(who.Groups), window.Fetch())
	return paging.Fill(window, rows, func(r *groupRow) string { return r.Name }, (*groupRow).public), err
}
