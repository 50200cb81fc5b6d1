package access

import (
	"cmp"
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

type groupRow struct {
	bun.BaseModel `bun:"vintage_groups"`
	ID            string `bun:",pk"`
	Name          string
	Claim         string
	Revision      int
	// Deleted keeps the row of a deleted group, so that history and old grants still name it.
	Deleted bool
}

func (r *groupRow) public() Group {
	return Group{ID: r.ID, Name: r.Name, Claim: r.Claim, Revision: r.Revision}
}

// Group implements [Directory]. It finds a deleted group too, which has no members.
func (a *Accounts) Group(ctx context.Context, idOrName string) (Group, error) {
	return a.findGroup(ctx, idOrName, true)
}

func (a *Accounts) liveGroup(ctx context.Context, idOrName string) (Group, error) {
	return a.findGroup(ctx, idOrName, false)
}

func (a *Accounts) findGroup(ctx context.Context, idOrName string, orDeleted bool) (Group, error) {
	row, err := store.Find[groupRow](ctx, a.db, "(id = ?0 OR name = ?0) AND (?1 OR NOT deleted) ORDER BY id = ?0 DESC",
		naming.Storable(idOrName), orDeleted)
	if err != nil {
		return Group{}, err
	}
	if row == nil {
		return Group{}, fault.NotFound("there is no group named %s", fault.Quote(idOrName))
	}
	return row.public(), nil
}

// EnsureGroup returns the group of that name, and whether it had to be made. Only making one takes
// an administrator. It is a conflict if a group has the name in another letter case.
func (a *Accounts) EnsureGroup(ctx context.Context, who Principal, name string) (group Group, made bool, err error) {
	if who.ID == "" || who.CheckScope() != nil {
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
			row, made = &groupRow{ID: naming.NewID(), Name: name, Revision: 1}, true
			if err := a.checkGroupNameFree(ctx, row); err != nil {
				return err
			}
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

// UpdateGroup gives a group the name of edited, and its claim if it has one, which any other group
// then loses. Members and grants stay. It is a conflict if edited has another id or revision.
func (a *Accounts) UpdateGroup(ctx context.Context, who Principal, idOrName string, edited Group) (group Group, err error) {
	if err := cmp.Or(requireAdmin(who), checkName("name", edited.Name)); err != nil {
		return Group{}, err
	}
	if err := checkName("claim", cmp.Or(edited.Claim, edited.Name)); err != nil {
		return Group{}, err
	}
	err = a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		before, err := a.liveGroup(ctx, idOrName)
		switch {
		case err != nil:
			return err
		case edited.ID != "" && edited.ID != before.ID:
			return &fault.ConflictError{Field: "id", Message: before.Name + " is not the group that was read", Current: before}
		case edited.Revision != 0 && edited.Revision != before.Revision:
			return fault.Stale("the group "+before.Name, before.Revision, edited.Revision, before)
		}
		row := &groupRow{ID: before.ID, Name: edited.Name, Claim: cmp.Or(edited.Claim, before.Claim), Revision: before.Revision}
		err = a.writeGroup(ctx, who, before, row)
		group = row.public()
		return err
	})
	if err != nil {
		return Group{}, err
	}
	return group, nil
}

// DeleteGroup takes every user out of a group, so its grants give nothing more, and frees its name and
// its claim. A new group of that name inherits nothing. Grants and records that name the old one show
// it as deleted.
func (a *Accounts) DeleteGroup(ctx context.Context, who Principal, idOrName string) error {
	if err := requireAdmin(who); err != nil {
		return err
	}
	return a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		group, err := a.liveGroup(ctx, idOrName)
		if err != nil {
			return err
		}
		members, err := store.Select[userRow](ctx, a.db, "group_ids LIKE ?", "%"+group.ID+"%")
		if err != nil {
			return err
		}
		for _, before := range members {
			user := before
			user.GroupIDs = slices.DeleteFunc(slices.Clone(user.GroupIDs), func(id string) bool { return id == group.ID })
			if err := a.writeUser(ctx, who, &before, &user); err != nil {
				return err
			}
		}
		// No name that is given has brackets, and the end of an id is random.
		name := group.Name + " (deleted " + group.ID[len(group.ID)-6:] + ")"
		if err := a.db.Save(ctx, &groupRow{ID: group.ID, Name: name, Revision: group.Revision + 1, Deleted: true}); err != nil {
			return err
		}
		return a.audit(ctx, who, "group.delete", group.Name, "")
	})
}

// writeGroup stores row as the next revision, if it differs from before.
func (a *Accounts) writeGroup(ctx context.Context, who Principal, before Group, row *groupRow) error {
	if row.public() == before {
		return nil
	}
	if row.Name != before.Name {
		if err := a.checkGroupNameFree(ctx, row); err != nil {
			return err
		}
		// A user lists groups by name, so one that was read before now would name the wrong group.
		if _, err := a.db.Exec(ctx, "UPDATE vintage_users SET revision = revision + 1 WHERE group_ids LIKE ?", "%"+row.ID+"%"); err != nil {
			return err
		}
		if err := a.audit(ctx, who, "group.rename", before.Name, "to "+row.Name); err != nil {
			return err
		}
	}
	if row.Claim != before.Claim {
		_, err := a.db.Exec(ctx, "UPDATE vintage_groups SET claim = '', revision = revision + 1 WHERE claim = ?", row.Claim)
		if err != nil {
			return err
		}
		if err := a.audit(ctx, who, "group.claim", row.Name, "is the provider's "+row.Claim); err != nil {
			return err
		}
	}
	row.Revision++
	return a.db.Save(ctx, row)
}

// Groups lists by name every group for an administrator of the instance, and for anyone else their
// own.
func (a *Accounts) Groups(ctx context.Context, who Principal, page Paging) (Page[Group], error) {
	byName := paging.Ascending("name", func(r *groupRow) string { return r.Name })
	rows, err := paging.Select(ctx, a.db, page, byName, "NOT deleted AND (? OR id IN (?))",
		who.reading().AdminOfInstance(), store.In(who.Groups))
	return paging.Map(rows, (*groupRow).public), err
}
