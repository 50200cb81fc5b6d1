package access

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// DropProviderGroups takes from a user the groups and the administrator role that their provider gave, so that
// they can sign in though it names none. What an administrator gave stays.
func (a *Accounts) DropProviderGroups(ctx context.Context, who Principal, name string) (saved User, err error) {
	if err := requireAdmin(who); err != nil {
		return User{}, err
	}
	err = a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		user, err := a.user(ctx, name)
		if err != nil {
			return err
		}
		given, err := a.identityOf(ctx, name)
		if err != nil {
			return err
		}
		if given == nil {
			return fault.Conflict("the user %s has never signed in through a provider", name)
		}
		given.takeBack(user)
		show, err := a.showUsers(ctx, []userRow{*user})
		if err == nil {
			saved, err = a.UpdateUser(ctx, who, show(user))
		}
		return err
	})
	return saved, err
}

// identityOf returns nil for a user who has no provider.
func (a *Accounts) identityOf(ctx context.Context, user string) (*identityRow, error) {
	return store.Find[identityRow](ctx, a.db, "user_id = ?", user)
}

// takeBack removes what the provider gave, from both rows.
func (r *identityRow) takeBack(user *userRow) {
	user.GroupIDs = slices.DeleteFunc(slices.Clone(user.GroupIDs), r.gave)
	user.Admin = user.Admin && !r.Admin
	r.GroupIDs, r.Admin = nil, false
}

func (r *identityRow) gave(group string) bool { return slices.Contains(r.GroupIDs, group) }

// refuseIfOwed is for a sign-in that names no groups. Okta does that for someone who has left their last group, and
// also when it is set up wrongly, so neither keeping the groups nor taking them away is safe.
func (r *identityRow) refuseIfOwed(user *userRow) error {
	if owed := slices.ContainsFunc(user.GroupIDs, r.gave) || r.Admin && user.Admin; !owed {
		return nil
	}
	return fault.Forbidden("the provider did not list your groups, as when you are in none or in too many, so nothing confirms those "+
		"that it gave %s before. Try again, or ask an administrator: they can have it list your groups, or take those away with "+
		"vintage user drop-provider-groups", user.ID)
}

// forgetRemoved notes that an administrator has taken away something that the provider gave. If they
// give it back, it is then theirs.
func (a *Accounts) forgetRemoved(ctx context.Context, user *userRow) error {
	given, err := a.identityOf(ctx, user.ID)
	if err != nil || given == nil {
		return err
	}
	given.GroupIDs = slices.DeleteFunc(given.GroupIDs, func(group string) bool { return !slices.Contains(user.GroupIDs, group) })
	given.Admin = given.Admin && user.Admin
	return a.db.Save(ctx, given)
}
