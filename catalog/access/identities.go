package access

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

const (
	// identitySessionLife is short, since only signing in brings the provider's changes.
	identitySessionLife = 12 * time.Hour
	maxClaimedGroups    = 1000
)

// Identity is what an outside provider says of someone who has signed in there.
type Identity struct {
	// Issuer and Subject together find the account, whatever its name.
	Issuer, Subject string
	// Name is for the account that the first sign-in makes.
	Name string
	// Verified means that the provider has proved the name to be theirs. Only then can a first
	// sign-in take an account that has it already.
	Verified bool
	// Groups and Admin replace what the provider said last time. What an administrator gave stays.
	// Groups are made if need be, and one whose name no group can have is left out.
	Groups []string
	Admin  bool
	// Spaces are those that a new account joins.
	Spaces []string
}

// identityRow has what the user owes to the provider alone.
type identityRow struct {
	bun.BaseModel `bun:"vintage_identities"`
	UserID        string `bun:",pk"`
	Issuer        string
	Subject       string
	GroupIDs      []string `bun:"group_ids"`
	Admin         bool
}

// SignInWithIdentity makes or updates the account of an identity that the caller has checked, and
// returns a session of 12 hours.
func (a *Accounts) SignInWithIdentity(ctx context.Context, id Identity) (session Token, err error) {
	if key := id.Issuer + id.Subject; id.Issuer == "" || id.Subject == "" || naming.Storable(key) != key {
		return Token{}, fault.Invalid("", "an identity needs an issuer and a subject, in plain text")
	}
	if len(id.Groups) > maxClaimedGroups {
		return Token{}, fault.TooLarge("the provider names %d groups, and a user has at most %d: have it send only those used here", len(id.Groups), maxClaimedGroups)
	}
	err = a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		known, err := store.Find[identityRow](ctx, a.db, "issuer = ? AND subject = ?", id.Issuer, id.Subject)
		if err == nil && known == nil {
			known, err = a.enrol(ctx, id)
		}
		if err == nil {
			err = a.follow(ctx, known, id)
		}
		if err == nil {
			session, err = a.issue(ctx, Principal{ID: known.UserID}, tokenRow{UserID: known.UserID, Session: true}, identitySessionLife)
		}
		return err
	})
	if err != nil {
		return Token{}, err
	}
	return session, nil
}

// enrol ties a new identity to an account.
func (a *Accounts) enrol(ctx context.Context, id Identity) (*identityRow, error) {
	if err := checkName("", id.Name); err != nil {
		return nil, err
	}
	user, err := store.Find[userRow](ctx, a.db, "id = ?", id.Name)
	if err != nil {
		return nil, err
	}
	// A name that the provider has given to someone new must not open the account of the last to have it.
	other, err := store.Find[identityRow](ctx, a.db, "user_id = ?", id.Name)
	row := &identityRow{UserID: id.Name, Issuer: id.Issuer, Subject: id.Subject}
	switch {
	case err != nil:
	case user == nil:
		err = a.db.Insert(ctx, &userRow{ID: id.Name, Spaces: spaceNames(id.Spaces)})
	case !id.Verified || other != nil:
		err = fault.Forbidden("there is already a user named %s, and nothing shows that it is you: ask an administrator for a sign-in link", id.Name)
	}
	if err == nil {
		err = a.db.Insert(ctx, row)
	}
	if err != nil {
		return nil, err
	}
	return row, a.audit(ctx, Principal{ID: id.Name}, "user.enrol", id.Name, id.Issuer)
}

// follow takes back from a user what the provider gave before, and gives what it says now.
func (a *Accounts) follow(ctx context.Context, given *identityRow, id Identity) error {
	user, err := a.user(ctx, given.UserID)
	if err != nil {
		return err
	}
	if user.Disabled {
		return fault.Forbidden("the user %s is disabled: ask an administrator", user.ID)
	}
	before, provider := *user, Principal{ID: user.ID, Admin: true}
	user.GroupIDs = slices.DeleteFunc(slices.Clone(user.GroupIDs), func(group string) bool { return slices.Contains(given.GroupIDs, group) })
	given.GroupIDs = nil
	for _, name := range id.Groups {
		if !accountName.MatchString(name) {
			continue
		}
		group, _, err := a.EnsureGroup(ctx, provider, name)
		if err != nil {
			return err
		}
		if !slices.Contains(user.GroupIDs, group.ID) {
			user.GroupIDs, given.GroupIDs = append(user.GroupIDs, group.ID), append(given.GroupIDs, group.ID)
		}
	}
	byHand := user.Admin && !given.Admin
	user.Admin, given.Admin = byHand || id.Admin, id.Admin && !byHand
	if err := a.db.Save(ctx, given); err != nil || user.Admin == before.Admin && slices.Equal(user.GroupIDs, before.GroupIDs) {
		return err
	}
	if err := a.db.Save(ctx, user); err != nil {
		return err
	}
	saved, err := a.User(ctx, provider, user.ID)
	if err != nil {
		return err
	}
	detail, _ := json.Marshal(saved) // It is plain data.
	return a.audit(ctx, provider, "user.save", user.ID, string(detail))
}
