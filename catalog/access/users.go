package access

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/internal/store/tenant"
)

// User is an account. One is disabled and never deleted, so that nobody inherits its grants or its
// place in history.
type User struct {
	// Name is also the user's id.
	Name string `json:"name"`
	// Revision moves with each change. Saving a user that was read at another is a conflict, and zero
	// saves over whatever is there.
	Revision int `json:"revision,omitempty"`
	// Groups are names. Those that do not exist are made.
	Groups []string `json:"groups,omitempty"`
	Spaces []string `json:"spaces,omitempty"`
	// Reads lists the spaces of which the user is a reader, as [Principal] describes.
	Reads       []string `json:"reads,omitempty"`
	Administers []string `json:"administers,omitempty"`
	Admin       bool     `json:"admin,omitempty"`
	Disabled    bool     `json:"disabled,omitempty"`
}

type userRow struct {
	bun.BaseModel `bun:"vintage_users"`
	ID            string   `bun:",pk"`
	GroupIDs      []string `bun:"group_ids"`
	Spaces        []string
	Reads         []string
	Administers   []string
	Admin         bool
	Disabled      bool
	Revision      int
}

// equal ignores the revision, and the order of the groups.
func (r *userRow) equal(other *userRow) bool {
	return slices.Equal(slices.Sorted(slices.Values(r.GroupIDs)), slices.Sorted(slices.Values(other.GroupIDs))) &&
		slices.Equal(r.Spaces, other.Spaces) && slices.Equal(r.Reads, other.Reads) && slices.Equal(r.Administers, other.Administers) &&
		r.Admin == other.Admin && r.Disabled == other.Disabled
}

func requireAdmin(who Principal) error {
	if !who.AdminOfInstance() {
		return cmp.Or(who.CheckScope(), fault.Forbidden("only an administrator of the instance manages users and groups"))
	}
	return nil
}

// AddUser makes an account. It is a conflict if the name is taken, in any letter case.
func (a *Accounts) AddUser(ctx context.Context, who Principal, user User) (User, error) {
	return a.saveUser(ctx, who, user, true)
}

// UpdateUser replaces an account's groups, spaces and switches.
func (a *Accounts) UpdateUser(ctx context.Context, who Principal, user User) (User, error) {
	return a.saveUser(ctx, who, user, false)
}

func (a *Accounts) saveUser(ctx context.Context, who Principal, user User, add bool) (saved User, err error) {
	if err := requireAdmin(who); err != nil {
		return User{}, err
	}
	if err := checkName("name", user.Name); err != nil {
		return User{}, err
	}
	if !add && user.Name == who.ID && (user.Disabled || !user.Admin) {
		return User{}, fault.Conflict("you cannot take away your own administration: ask another administrator")
	}
	if err := a.checkSpaces(ctx, "spaces", user.Spaces); err != nil {
		return User{}, err
	}
	if err := a.checkSpaces(ctx, "reads", user.Reads); err != nil {
		return User{}, err
	}
	for i, space := range user.Reads {
		if user.Admin || slices.Contains(user.Spaces, space) || slices.Contains(user.Administers, space) {
			return User{}, fault.Invalid(fault.Index("reads", i), "a reader of %s cannot also be a member or administrator", space)
		}
	}
	if err := a.checkSpaces(ctx, "administers", user.Administers); err != nil {
		return User{}, err
	}
	row := userRow{
		ID: user.Name, Spaces: spaceNames(user.Spaces), Reads: spaceNames(user.Reads),
		Administers: spaceNames(user.Administers), Admin: user.Admin, Disabled: user.Disabled,
	}
	err = a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		existing, err := a.userToSave(ctx, who, user, add)
		if err != nil {
			return err
		}
		for i, name := range user.Groups {
			group, _, err := a.EnsureGroup(ctx, who, name)
			if err != nil {
				return fault.At(fault.Index("groups", i), err)
			}
			if !slices.Contains(row.GroupIDs, group.ID) {
				row.GroupIDs = append(row.GroupIDs, group.ID)
			}
		}
		if err := a.writeUser(ctx, who, existing, &row); err != nil {
			return err
		}
		if err := a.forgetRemoved(ctx, &row); err != nil {
			return err
		}
		saved, err = a.User(ctx, who, row.ID)
		return err
	})
	return saved, err
}

// userToSave returns the row that user would replace, which is nil for one that is being added.
func (a *Accounts) userToSave(ctx context.Context, who Principal, user User, add bool) (*userRow, error) {
	if add {
		return nil, a.checkUserNameFree(ctx, user.Name)
	}
	existing, err := a.user(ctx, user.Name)
	if err != nil || user.Revision == 0 || user.Revision == existing.Revision {
		return existing, err
	}
	current, err := a.User(ctx, who, user.Name)
	if err != nil {
		return nil, err
	}
	return nil, fault.Stale("the user "+current.Name, current.Revision, user.Revision, current)
}

// writeUser stores row as a new user if before is nil, and otherwise as the next revision if it differs.
func (a *Accounts) writeUser(ctx context.Context, who Principal, before, row *userRow) (err error) {
	switch {
	case before == nil:
		row.Revision = 1
		err = a.db.Insert(ctx, row)
	case row.equal(before):
		return nil
	default:
		row.Revision = before.Revision + 1
		err = a.db.Save(ctx, row)
	}
	if err != nil {
		return err
	}
	saved, err := a.User(ctx, who, row.ID)
	if err != nil {
		return err
	}
	detail, _ := json.Marshal(saved) // It is plain data.
	return a.audit(ctx, who, "user.save", row.ID, string(detail))
}

func spaceNames(spaces []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(spaces)))
}

// checkSpaces refuses text that resembles a space's but is not it, and so would give no access. A space
// that does not exist yet is accepted.
func (a *Accounts) checkSpaces(ctx context.Context, field string, spaces []string) error {
	catalogs, err := store.Query[int](ctx, a.db, "SELECT number FROM vintage_migrations WHERE component = 'catalog' AND number > 1")
	if err != nil {
		return err
	}
	for i, text := range spaces {
		if _, err := naming.Declared(fault.Index(field, i), text); err != nil {
			return err
		}
		if len(catalogs) == 0 {
			continue
		}
		space, err := tenant.Find(ctx, a.db, text)
		if err != nil {
			return err
		}
		if space != nil && !space.Joined(text) {
			return fault.Invalid(fault.Index(field, i), "there is no space %s: if you mean %s, write it so",
				fault.Quote(text), fault.Quote(space.Written()))
		}
	}
	return nil
}

// User returns an account, to an administrator or to its own user.
func (a *Accounts) User(ctx context.Context, who Principal, name string) (User, error) {
	row, err := a.ownOrAnyUser(ctx, who.reading(), name)
	if err != nil {
		return User{}, err
	}
	show, err := a.showUsers(ctx, []userRow{*row})
	return show(row), err
}

// ownOrAnyUser returns an account to its own user, or to an administrator.
func (a *Accounts) ownOrAnyUser(ctx context.Context, who Principal, name string) (*userRow, error) {
	refusal := who.CheckScope()
	if who.ID == "" || who.ID != name {
		refusal = requireAdmin(who)
	}
	if refusal != nil {
		return nil, refusal
	}
	return a.user(ctx, name)
}

// Users lists the accounts by name.
func (a *Accounts) Users(ctx context.Context, who Principal, page Paging) (Page[User], error) {
	if err := requireAdmin(who.reading()); err != nil {
		return paging.Page[User]{}, err
	}
	rows, err := paging.Select(ctx, a.db, page, paging.Ascending("id", func(r *userRow) string { return r.ID }), "true")
	if err != nil {
		return paging.Page[User]{}, err
	}
	show, err := a.showUsers(ctx, rows.Items)
	return paging.Map(rows, show), err
}

// showUsers returns a function that shows any of the rows, with its groups by name.
func (a *Accounts) showUsers(ctx context.Context, rows []userRow) (func(*userRow) User, error) {
	var ids []string
	for _, row := range rows {
		ids = append(ids, row.GroupIDs...)
	}
	groups, err := store.Select[groupRow](ctx, a.db, "id IN (?) ORDER BY name", store.In(ids))
	return func(row *userRow) User {
		user := User{
			Name: row.ID, Revision: row.Revision, Spaces: row.Spaces, Reads: row.Reads,
			Administers: row.Administers, Admin: row.Admin, Disabled: row.Disabled,
		}
		for _, group := range groups {
			if slices.Contains(row.GroupIDs, group.ID) {
				user.Groups = append(user.Groups, group.Name)
			}
		}
		return user
	}, err
}

func (a *Accounts) user(ctx context.Context, id string) (*userRow, error) {
	row, err := store.Find[userRow](ctx, a.db, "id = ?", naming.Storable(id))
	if err == nil && row == nil {
		err = fault.NotFound("there is no user named %s", fault.Quote(id))
	}
	return row, err
}

// Principal implements [Directory]. A disabled user is not found.
func (a *Accounts) Principal(ctx context.Context, id string) (Principal, error) {
	row, err := a.user(ctx, id)
	if err != nil {
		return Principal{}, err
	}
	if row.Disabled {
		return Principal{}, fault.NotFound("the user %s is disabled", id)
	}
	return Principal{
		ID: row.ID, Groups: row.GroupIDs, Spaces: row.Spaces, Reads: row.Reads, Administers: row.Administers, Admin: row.Admin,
	}, nil
}

// ForgetSpace ends every membership of a space. The catalog calls it when the space is deleted, so
// that a later space of the same name starts with no members.
func (a *Accounts) ForgetSpace(ctx context.Context, space string) error {
	return a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		rows, err := store.Select[userRow](ctx, a.db, "true")
		if err != nil {
			return err
		}
		gone := func(name string) bool { return name == space }
		for _, row := range rows {
			if !slices.Contains(slices.Concat(row.Spaces, row.Reads, row.Administers), space) {
				continue
			}
			row.Spaces, row.Administers = slices.DeleteFunc(row.Spaces, gone), slices.DeleteFunc(row.Administers, gone)
			row.Reads = slices.DeleteFunc(row.Reads, gone)
			row.Revision++
			if err := a.db.Save(ctx, &row); err != nil {
				return err
			}
		}
		return nil
	})
}
