package access

import (
	"context"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// confirmationLife bounds how long someone who has left keeps their access, since a provider never says that they have.
const confirmationLife = 30 * 24 * time.Hour

// ErrLapsed refuses the token or link of a provider's account that has not signed in there for 30 days. It wraps [ErrNotFound].
var ErrLapsed = fault.NotFound("this account has not used single sign-on for 30 days: sign in to the console that way, " +
	"and its tokens work again")

// bearer returns the user whom a token or a link is for. Schedules use [Accounts.Principal], and so do not lapse.
func (a *Accounts) bearer(ctx context.Context, user string) (Principal, error) {
	who, err := a.Principal(ctx, user)
	if err != nil {
		return Principal{}, err
	}
	identity, err := a.identityOf(ctx, user)
	if err != nil {
		return Principal{}, err
	}
	if identity != nil && time.Since(identity.ConfirmedAt.Time()) > confirmationLife {
		return Principal{}, ErrLapsed
	}
	return who, nil
}

func (a *Accounts) confirm(ctx context.Context, user string) error {
	_, err := a.db.Exec(ctx, "UPDATE vintage_identities SET confirmed_at = ? WHERE user_id = ?", store.At(time.Now()), user)
	return err
}

// confirmOther counts a token or a link that an administrator makes for someone else as their sign-in. That lets
// them in while the provider is down, or once it is no longer used.
func (a *Accounts) confirmOther(ctx context.Context, who Principal, user string) error {
	if who.ID == user {
		return nil
	}
	return a.confirm(ctx, user)
}
