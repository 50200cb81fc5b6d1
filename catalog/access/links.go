package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

const (
	defaultLinkLife = 24 * time.Hour
	// firstLinkLife is short, since a server in a container can only print that link to its log.
	firstLinkLife = time.Hour
	// linkSessionLife is long, since the next session takes a new link.
	linkSessionLife = 30 * 24 * time.Hour
)

// SignInLink starts one session as a user. Only the hash of its secret is stored.
type SignInLink struct {
	User      string    `json:"user"`
	Secret    string    `json:"secret"`
	ExpiresAt time.Time `json:"expires_at"`
}

// linkRow outlasts its link, to show that the store has had one.
type linkRow struct {
	bun.BaseModel `bun:"vintage_sign_in_links"`
	Hash          string `bun:",pk"`
	UserID        string
	ExpiresAt     store.Instant
}

// AddSignInLink makes a link that lasts for life, or a day if that is zero, and ends the user's
// earlier one. Users make their own, and administrators anyone's.
func (a *Accounts) AddSignInLink(ctx context.Context, who Principal, user string, life time.Duration) (SignInLink, error) {
	account, err := a.ownOrAnyUser(ctx, who, user)
	switch {
	case err != nil:
		return SignInLink{}, err
	case account.Disabled:
		return SignInLink{}, fault.Conflict("the user %s is disabled: enable them first", user)
	case life < 0:
		return SignInLink{}, fault.Invalid("life", "cannot be negative")
	}
	secret := "vnl_" + rand.Text()
	row := linkRow{Hash: hashSecret(secret), UserID: user, ExpiresAt: store.At(time.Now().Add(cmp.Or(life, defaultLinkLife)))}
	err = a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		if _, err := a.db.Exec(ctx, "DELETE FROM vintage_sign_in_links WHERE user_id = ?", user); err != nil {
			return err
		}
		if err := a.db.Insert(ctx, &row); err != nil {
			return err
		}
		if err := a.confirmOther(ctx, who, user); err != nil {
			return err
		}
		return a.audit(ctx, who, "link.create", user, "")
	})
	if err != nil {
		return SignInLink{}, err
	}
	return SignInLink{User: user, Secret: secret, ExpiresAt: row.ExpiresAt.Time()}, nil
}

// FirstSignInLink is [Accounts.AddSignInLink] for a store that holds no token and has never had a
// link, and otherwise returns the zero link. It lasts for an hour. Of several processes that call it at once, one gets it.
func (a *Accounts) FirstSignInLink(ctx context.Context, who Principal, user string) (link SignInLink, err error) {
	err = a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		held, err := store.Query[string](ctx, a.db,
			"SELECT user_id FROM vintage_tokens UNION ALL SELECT user_id FROM vintage_sign_in_links LIMIT 1")
		if err == nil && len(held) == 0 {
			link, err = a.AddSignInLink(ctx, who, user, firstLinkLife)
		}
		return err
	})
	if err != nil {
		return SignInLink{}, err
	}
	return link, nil
}

// SignInWithLink uses up the link that has this secret, and returns a session of 30 days. It is
// [ErrNotFound] if the link is unknown, used or expired, or its user is disabled.
func (a *Accounts) SignInWithLink(ctx context.Context, secret string) (session Token, err error) {
	err = a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		row, err := store.Find[linkRow](ctx, a.db, "hash = ? AND expires_at > ?", hashSecret(secret), store.At(time.Now()))
		if err != nil || row == nil {
			return cmp.Or(err, fault.NotFound("this sign-in link is unknown, used or expired: ask an administrator for another"))
		}
		who, err := a.bearer(ctx, row.UserID)
		if err != nil {
			return err
		}
		row.ExpiresAt = 0
		if err := a.db.Save(ctx, row); err != nil {
			return err
		}
		session, err = a.issue(ctx, who, tokenRow{UserID: who.ID, Session: true}, linkSessionLife)
		return err
	})
	if err != nil {
		return Token{}, err
	}
	return session, nil
}
