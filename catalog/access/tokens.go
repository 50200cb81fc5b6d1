package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

const defaultTokenLife = 365 * 24 * time.Hour

// Token lets its bearer act as a user.
type Token struct {
	ID   string `json:"id"`
	User string `json:"user"`
	// Name says what it is for. It need not be unique.
	Name  string `json:"name,omitempty"`
	Scope Scope  `json:"scope,omitempty"`
	// Secret is known only when the token is made. Its hash is what is stored.
	Secret string `json:"secret,omitempty"`
	// Session is set if signing in made it, so that signing out ends it.
	Session   bool      `json:"session,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

type tokenRow struct {
	bun.BaseModel `bun:"vintage_tokens"`
	ID            string `bun:",pk"`
	Hash          string
	UserID        string
	Name          string
	Scope         Scope
	Session       bool
	CreatedAt     store.Instant
	ExpiresAt     store.Instant
}

func (r *tokenRow) public() Token {
	return Token{
		ID: r.ID, User: r.UserID, Name: r.Name, Scope: r.Scope, Session: r.Session,
		CreatedAt: r.CreatedAt.Time(), ExpiresAt: r.ExpiresAt.Time(),
	}
}

func (r *tokenRow) kind() string {
	if r.Session {
		return "session"
	}
	return "token"
}

// A secret is random and long, so a plain hash is enough.
func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// TokenOptions describes a new token.
type TokenOptions struct {
	Name  string
	Scope Scope
	// Life is how long it lasts. Zero means a year.
	Life time.Duration
}

// AddToken makes a token. Users make their own, and administrators anyone's. A principal that has a
// scope makes none.
func (a *Accounts) AddToken(ctx context.Context, who Principal, user string, opts TokenOptions) (Token, error) {
	if _, err := a.ownOrAnyUser(ctx, who, user); err != nil {
		return Token{}, err
	}
	var faults fault.List
	faults.Merge("", naming.CheckText("name", opts.Name, naming.MaxLabelBytes))
	if opts.Scope != "" && opts.Scope != ScopeRead && opts.Scope != ScopeDraft {
		faults.Add("scope", "must be read or draft, or be left out")
	}
	if opts.Life < 0 {
		faults.Add("life", "cannot be negative")
	}
	if len(faults) > 0 {
		return Token{}, faults.Err()
	}
	return a.issue(ctx, who, tokenRow{UserID: user, Name: opts.Name, Scope: opts.Scope}, cmp.Or(opts.Life, defaultTokenLife))
}

// issue completes and stores a token, and forgets its user's sessions that have expired.
func (a *Accounts) issue(ctx context.Context, who Principal, row tokenRow, life time.Duration) (Token, error) {
	secret, now := "vnt_"+rand.Text(), time.Now()
	row.ID, row.Hash, row.CreatedAt, row.ExpiresAt = naming.NewID(), hashSecret(secret), store.At(now), store.At(now.Add(life))
	err := a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		_, err := a.db.Exec(ctx, "DELETE FROM vintage_tokens WHERE user_id = ? AND session AND expires_at <= ?", row.UserID, row.CreatedAt)
		if err != nil {
			return err
		}
		if err := a.db.Insert(ctx, &row); err != nil {
			return err
		}
		if err := a.confirmOther(ctx, who, row.UserID); err != nil {
			return err
		}
		return a.audit(ctx, who, row.kind()+".create", row.UserID, strings.TrimSpace(row.ID+" "+string(row.Scope)))
	})
	if err != nil {
		return Token{}, err
	}
	token := row.public()
	token.Secret = secret
	return token, nil
}

// Authenticate returns the user whose token has this secret, with the token's scope. It is [ErrNotFound]
// if the token is unknown or has expired, or its user is disabled or has lapsed ([ErrLapsed]).
func (a *Accounts) Authenticate(ctx context.Context, secret string) (Principal, error) {
	row, err := store.Find[tokenRow](ctx, a.db, "hash = ? AND expires_at > ?", hashSecret(secret), store.At(time.Now()))
	if err != nil {
		return Principal{}, err
	}
	if row == nil {
		return Principal{}, fault.NotFound("the token is unknown, or has expired")
	}
	who, err := a.bearer(ctx, row.UserID)
	if err != nil {
		return Principal{}, err
	}
	who.Scope = row.Scope
	return who, nil
}

// Tokens lists a user's tokens, oldest first, without their secrets. Users list their own, and
// administrators anyone's.
func (a *Accounts) Tokens(ctx context.Context, who Principal, user string, page Paging) (Page[Token], error) {
	if _, err := a.User(ctx, who, user); err != nil {
		return paging.Page[Token]{}, err
	}
	rows, err := paging.Select(ctx, a.db, page, paging.Ascending("id", func(r *tokenRow) string { return r.ID }), "user_id = ?", user)
	return paging.Map(rows, (*tokenRow).public), err
}

// RevokeToken ends a token at once. Users revoke their own, and administrators anyone's.
func (a *Accounts) RevokeToken(ctx context.Context, who Principal, user, id string) error {
	if _, err := a.ownOrAnyUser(ctx, who, user); err != nil {
		return err
	}
	return a.db.Update(ctx, accountsLock, func(ctx context.Context) error {
		removed, err := a.db.Exec(ctx, "DELETE FROM vintage_tokens WHERE user_id = ? AND id = ?", user, naming.Storable(id))
		if err != nil || removed == 0 {
			return cmp.Or(err, fault.NotFound("%s has no token %s", user, fault.Quote(id)))
		}
		return a.audit(ctx, who, "token.revoke", user, id)
	})
}

// SignOut ends the session that has this secret. Any other token stays, since programs may hold it.
func (a *Accounts) SignOut(ctx context.Context, secret string) error {
	row, err := store.Find[tokenRow](ctx, a.db, "hash = ? AND session", hashSecret(secret))
	if err != nil || row == nil {
		return err
	}
	return a.RevokeToken(ctx, Principal{ID: row.UserID}, row.UserID, row.ID)
}
