package auth

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

const here, elsewhere = "192.0.2.1:1", "192.0.2.2:1"

func TestTokensAndLinksSignInWithinOneLimit(t *testing.T) {
	ctx, admin := t.Context(), access.Principal{ID: "admin", Admin: true}
	db, err := catalogdb.SQLite(filepath.Join(t.TempDir(), "catalog.sqlite"))
	require.NoError(t, err)
	defer db.Close()
	accounts, err := access.OpenAccounts(ctx, db)
	require.NoError(t, err)
	_, err = accounts.AddUser(ctx, admin, access.User{Name: "ana", Spaces: []string{"default"}})
	require.NoError(t, err)
	token, err := accounts.AddToken(ctx, admin, "ana", access.TokenOptions{})
	require.NoError(t, err)
	link, err := accounts.AddSignInLink(ctx, admin, "ana", 0)
	require.NoError(t, err)

	a := New(3)
	signIn := func(client, user, secret string) error {
		who, err := a.Authenticate(ctx, Credential{client, user, secret}, Tokens(accounts))
		if err == nil {
			require.Equal(t, "ana", who.ID)
			require.Equal(t, []string{"default"}, who.Spaces)
		} else {
			require.Zero(t, who)
		}
		return err
	}
	require.NoError(t, signIn(here, "ana", token.Secret))
	require.ErrorIs(t, signIn(here, "ana", ""), fault.ErrNotFound)

	wrongUser, wrongToken := signIn(here, "bob", token.Secret), signIn(here, "ana", "vnt_guess")
	require.ErrorIs(t, wrongUser, fault.ErrNotFound)
	require.EqualError(t, wrongUser, wrongToken.Error(), "the error does not tell that the token is someone's")
	_, err = a.UseLink(ctx, Credential{Client: here, Secret: "vnl_guess"}, accounts)
	require.ErrorIs(t, err, fault.ErrNotFound)

	var throttled *ThrottledError
	_, err = a.UseLink(ctx, Credential{Client: here, Secret: link.Secret}, accounts)
	require.ErrorAs(t, err, &throttled)
	require.Positive(t, throttled.RetryAfter)
	require.NoError(t, signIn(here, "ana", token.Secret), "it was accepted before")
	session, err := a.UseLink(ctx, Credential{Client: elsewhere, Secret: link.Secret}, accounts)
	require.NoError(t, err)
	require.NoError(t, signIn(here, "", session.Secret))

	require.NoError(t, accounts.RevokeToken(ctx, admin, "ana", token.ID))
	require.ErrorIs(t, signIn(here, "ana", token.Secret), fault.ErrNotFound)
	require.ErrorAs(t, signIn(here, "ana", token.Secret), &throttled)
}

func TestAHostsPasswordsHaveTheSameLimit(t *testing.T) {
	a := New(1)
	signIn := func(user, password string) error {
		_, err := a.Authenticate(t.Context(), Credential{here, user, password}, func(_ context.Context, c Credential) (access.Principal, error) {
			switch c.Secret {
			case "shared":
				return access.Principal{ID: c.User}, nil
			case "outage":
				return access.Principal{}, fault.Unavailable("the directory is down")
			}
			return access.Principal{}, nil
		})
		return err
	}
	require.ErrorIs(t, signIn("ana", "outage"), fault.ErrUnavailable)
	require.NoError(t, signIn("ana", "shared"), "an outage is not a failed attempt")
	require.ErrorIs(t, signIn("ana", "guess"), fault.ErrNotFound)
	require.NoError(t, signIn("ana", "shared"))
	require.ErrorAs(t, signIn("bob", "shared"), new(*ThrottledError), "one user's password cannot be tried on another")
}

func TestFailuresAreCountedByAddressInBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := New(1)
		checks := func(client, secret string, outcome error) (checked bool) {
			verify := func(context.Context, Credential) (access.Principal, error) {
				checked = true
				return access.Principal{ID: "ana"}, outcome
			}
			_, _ = a.Authenticate(t.Context(), Credential{Client: client, Secret: secret}, verify)
			return checked
		}
		guess := func(client string) bool { return checks(client, "guess", fault.ErrNotFound) }
		require.True(t, checks("192.0.2.1:1", "known", nil))
		require.Equal(t, []bool{true, false, true, true, false}, []bool{
			guess("192.0.2.1:1"), guess("[::ffff:192.0.2.1]:2"), guess("192.0.2.2:1"), guess("[2001:db8::1]:1"), guess("[2001:db8::2]:1"),
		})
		require.True(t, checks("192.0.2.1:1", "known", fault.ErrNotFound))
		require.False(t, checks("192.0.2.1:1", "known", nil), "once revoked, it is a guess like any other")

		for i := range 2 * maxAccepted {
			checks("192.0.2.9:1", fmt.Sprint(i), nil)
		}
		for i := range 2 * maxAddresses {
			guess(fmt.Sprintf("[2001:db8:%x::]:1", i))
		}
		require.Len(t, a.throttle.accepted, maxAccepted)
		require.Len(t, a.throttle.failures, maxAddresses+1)
		time.Sleep(time.Minute)
		require.True(t, guess("192.0.2.1:1"))
	})
}
