// Package auth turns a token, a password or a sign-in link into a principal, and limits failed
// attempts. It knows no protocol: each one extracts a [Credential] and calls an [Authenticator].
package auth

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

var errUnknown = fault.NotFound("the token is unknown, or has expired")

// Credential is what a client presents to sign in.
type Credential struct {
	// Client is the peer's address, as IP:PORT. Failed attempts are counted against it.
	Client string
	// User is who the client says it is. It is empty in a protocol that sends only a secret.
	User string
	// Secret is the token or password.
	Secret string
}

// Verifier finds whose credential it is. A wrong one gives the zero principal, or [fault.ErrNotFound].
type Verifier func(context.Context, Credential) (access.Principal, error)

// Tokens verifies the tokens of the built-in accounts. If a user is named, the token must be theirs.
func Tokens(accounts *access.Accounts) Verifier {
	return func(ctx context.Context, c Credential) (access.Principal, error) {
		if c.Secret == "" {
			return access.Principal{}, errUnknown
		}
		who, err := accounts.Authenticate(ctx, c.Secret)
		if err == nil && c.User != "" && c.User != who.ID {
			return access.Principal{}, errUnknown
		}
		return who, err
	}
}

// Authenticator checks credentials within a limit on failures. It is safe for concurrent use.
type Authenticator struct {
	throttle throttle
}

// New allows each address maxFailures failed attempts a minute.
func New(maxFailures int) *Authenticator {
	return &Authenticator{throttle{maxFailures: maxFailures, accepted: map[fingerprint]struct{}{}}}
}

// Authenticate returns the credential's principal, or [fault.ErrNotFound] if it has none.
//
// An address that has failed too often gets a [*ThrottledError] with no check, so that it learns
// nothing from further guesses. A credential that was accepted before is still checked, so that
// others at that address stay signed in. An empty secret is not a guess, and is not counted.
func (a *Authenticator) Authenticate(ctx context.Context, c Credential, verify Verifier) (access.Principal, error) {
	if err := a.throttle.allow(c); err != nil {
		return access.Principal{}, err
	}
	who, err := verify(ctx, c)
	if err == nil && who.ID == "" {
		err = errUnknown
	}
	if errors.Is(err, fault.ErrNotFound) {
		a.throttle.fail(c)
	}
	if err != nil {
		return access.Principal{}, err
	}
	a.throttle.accept(c)
	return who, nil
}

// UseLink exchanges a sign-in link's secret for a session, within the same limit.
func (a *Authenticator) UseLink(ctx context.Context, c Credential, accounts *access.Accounts) (access.Token, error) {
	var session access.Token
	_, err := a.Authenticate(ctx, c, func(ctx context.Context, c Credential) (_ access.Principal, err error) {
		session, err = accounts.SignInWithLink(ctx, c.Secret)
		return access.Principal{ID: session.User}, err
	})
	if err == nil {
		a.Trust(session)
	}
	return session, err
}

// Trust marks a new session as accepted, so that it works even from an address that is throttled.
func (a *Authenticator) Trust(session access.Token) {
	a.throttle.accept(Credential{Secret: session.Secret})
}
