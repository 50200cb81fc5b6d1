package access

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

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
	// sign-in take an account that has it already, or that has the same email address in another letter case.
	Verified bool
	// Groups and Admin replace what the provider said last time. What an administrator gave stays.
	// Each name means the group that has it as its Claim. The first time, that is the group of the
	// name, which is made if need be. A name that can mean no group is left out.
	Groups []string
	Admin  bool
	// GroupsUnknown means that the provider did not say. Groups and Admin are then ignored. An account that has
	// a group or the role from the provider keeps them, and is refused until [Accounts.DropProviderGroups].
	GroupsUnknown bool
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
	// ConfirmedAt is when the provider or an administrator last vouched for the user.
	ConfirmedAt store.Instant
}

// SignInWithIdentity makes or updates the account of an identity that the caller has checked, and
// returns a session of 12 hours.
func (a *Accounts) SignInWithIdentity(ctx context.Context, id Identity) (session Token, err error) {
	if key := id.Issuer + id.Subject; id.Issuer == "" || id.Subject == "" || naming.Storable(key) != key {
		return Token{}, fault.Invalid("", "an identity needs an issuer and a subject, in plain text")
	}
	if len(id.Groups) > maxClaimedGroups {
		return Token{}, fault.TooLarge("the provider names %d groups, and a user has at most %d: have it send only those used here",
			len(id.Groups), maxClaimedGroups)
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
			err = a.confirm(ctx, known.UserID)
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
	if id.Name == "" {
		return nil, fault.Forbidden("the provider sent no email address or other name for your account: ask an administrator")
	}
	if err := checkName("", id.Name); err != nil {
		return nil, err
	}
	if id.Verified {
		stored, err := a.storedAddress(ctx, id.Name)
		if err != nil {
			return nil, err
		}
		id.Name = stored
	}
	user, err := store.Find[userRow](ctx, a.db, "id = ?", id.Name)
	if err != nil {
		return nil, err
	}
	// A name that the provider has given to someone new must not open the account of the last to have it.
	other, err := a.identityOf(ctx, id.Name)
	row := &identityRow{UserID: id.Name, Issuer: id.Issuer, Subject: id.Subject}
	switch {
	case err != nil:
	case user == nil:
		err = a.addProviderUser(ctx, id)
	case !id.Verified || other != nil:
		err = fault.Forbidden(
			"there is already a user named %s, and nothing shows that it is you: ask an administrator for a sign-in link", id.Name)
	}
	if err == nil {
		err = a.db.Insert(ctx, row)
	}
	if err != nil {
		return nil, err
	}
	return row, a.audit(ctx, Principal{ID: id.Name}, "user.enrol", id.Name, id.Issuer)
}

// storedAddress returns the name of the one user who has an email address in some letter case, or else the address.
// Only ASCII letters are folded, since a domain with ß, say, may have another owner than one with ss.
func (a *Accounts) storedAddress(ctx context.Context, address string) (string, error) {
	// Both databases lower only ASCII here: SQLite always, and PostgreSQL in the collation "C".
	const query = `SELECT id FROM vintage_users WHERE id LIKE '%@%' AND lower(id) = ?`
	names, err := store.Query[string](ctx, a.db, query, strings.Map(lowerASCII, address))
	if err != nil || len(names) != 1 {
		return address, err
	}
	return names[0], nil
}

func lowerASCII(r rune) rune {
	if r > unicode.MaxASCII {
		return r
	}
	return unicode.ToLower(r)
}

func (a *Accounts) addProviderUser(ctx context.Context, id Identity) error {
	err := a.checkUserNameFree(ctx, id.Name)
	if errors.Is(err, fault.ErrConflict) {
		return fault.Forbidden("a user has the name %s in another letter case, and nothing shows that it is you: "+
			"ask an administrator for a sign-in link", id.Name)
	}
	if err != nil {
		return err
	}
	return a.db.Insert(ctx, &userRow{ID: id.Name, Spaces: spaceNames(id.Spaces), Revision: 1})
}

// claimedGroup returns the id of the group that the provider means by a name, or "" for none. A group
// answers to one name for good, so that renaming groups here moves nobody from one to another.
func (a *Accounts) claimedGroup(ctx context.Context, provider Principal, claim string) (string, error) {
	if !isName(claim) {
		return "", nil
	}
	known, err := store.Find[groupRow](ctx, a.db, "claim = ? AND claim <> ''", claim)
	if err != nil {
		return "", err
	}
	if known != nil {
		return known.ID, nil
	}
	group, _, err := a.EnsureGroup(ctx, provider, claim)
	if errors.Is(err, fault.ErrInvalid) {
		return "", nil
	}
	if errors.Is(err, fault.ErrConflict) || err == nil && group.Claim != "" {
		return "", a.audit(ctx, provider, "group.skip", claim, "another group has this name: set a group's claim to it")
	}
	if err != nil {
		return "", err
	}
	claimed := &groupRow{ID: group.ID, Name: group.Name, Claim: claim, Revision: group.Revision}
	return group.ID, a.writeGroup(ctx, provider, group, claimed)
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
	if id.GroupsUnknown {
		return given.refuseIfOwed(user)
	}
	before, provider := *user, Principal{ID: user.ID, Admin: true}
	given.takeBack(user)
	for _, name := range id.Groups {
		group, err := a.claimedGroup(ctx, provider, name)
		if err != nil {
			return err
		}
		if group != "" && !slices.Contains(user.GroupIDs, group) {
			user.GroupIDs, given.GroupIDs = append(user.GroupIDs, group), append(given.GroupIDs, group)
		}
	}
	if id.Admin && !user.Admin {
		user.Admin, given.Admin = true, true
	}
	if err := a.db.Save(ctx, given); err != nil {
		return err
	}
	return a.writeUser(ctx, provider, &before, user)
}
