package access_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

var admin = access.Principal{ID: "root", Admin: true}

// eachStore runs test on both databases, with the user ana in the group staff.
func eachStore(t *testing.T, test func(*testing.T, *access.Accounts, *bun.DB)) {
	for name, open := range map[string]func(testing.TB) *bun.DB{"sqlite": enginetest.SQLite, "postgres": enginetest.Postgres} {
		t.Run(name, func(t *testing.T) {
			db := open(t)
			a, err := access.OpenAccounts(t.Context(), db)
			require.NoError(t, err)
			_, err = a.AddUser(t.Context(), admin, access.User{Name: "ana", Groups: []string{"staff"}})
			require.NoError(t, err)
			test(t, a, db)
		})
	}
}

func TestALinkStartsOneSession(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, db *bun.DB) {
		ctx := t.Context()
		link, err := a.FirstSignInLink(ctx, admin, "ana")
		require.NoError(t, err)
		require.WithinDuration(t, time.Now().Add(time.Hour), link.ExpiresAt, 10*time.Minute)
		var stored string
		require.NoError(t, db.QueryRowContext(ctx, "SELECT hash FROM vintage_sign_in_links").Scan(&stored))
		require.NotContains(t, stored, link.Secret[4:])
		_, err = a.Authenticate(ctx, link.Secret)
		require.ErrorIs(t, err, access.ErrNotFound, "a link is no token")

		var session atomic.Pointer[access.Token]
		var racers sync.WaitGroup
		for range 4 {
			racers.Go(func() {
				if token, err := a.SignInWithLink(ctx, link.Secret); err == nil && session.Swap(&token) != nil {
					t.Error("the link was used twice")
				}
			})
		}
		racers.Wait()
		who, err := a.Authenticate(ctx, session.Load().Secret)
		require.NoError(t, err)
		require.Equal(t, "ana", who.ID)

		require.NoError(t, a.SignOut(ctx, session.Load().Secret))
		_, err = a.Authenticate(ctx, session.Load().Secret)
		require.ErrorIs(t, err, access.ErrNotFound)
		link, err = a.FirstSignInLink(ctx, admin, "ana")
		require.NoError(t, err)
		require.Zero(t, link)

		token, err := a.AddToken(ctx, who, "ana", access.TokenOptions{})
		require.NoError(t, err)
		require.NoError(t, a.SignOut(ctx, token.Secret))
		_, err = a.Authenticate(ctx, token.Secret)
		require.NoError(t, err, "signing out ends only a session")
	})
}

func TestLinksEnd(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, _ *bun.DB) {
		ctx := t.Context()
		add := func(life time.Duration) string {
			link, err := a.AddSignInLink(ctx, admin, "ana", life)
			require.NoError(t, err)
			return link.Secret
		}
		ended := func(secret string) {
			t.Helper()
			_, err := a.SignInWithLink(ctx, secret)
			require.ErrorIs(t, err, access.ErrNotFound)
		}
		ended(add(time.Nanosecond))
		replaced, last := add(0), add(0)
		ended(replaced)
		_, err := a.UpdateUser(ctx, admin, access.User{Name: "ana", Disabled: true})
		require.NoError(t, err)
		ended(last)
		_, err = a.AddSignInLink(ctx, access.Principal{ID: "bo"}, "ana", 0)
		require.ErrorIs(t, err, catalog.ErrForbidden)
	})
}

func TestAnAccountFollowsItsProvider(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, _ *bun.DB) {
		signIn := func(id access.Identity) (access.User, error) {
			id.Issuer = "https://id.example.org"
			session, err := a.SignInWithIdentity(t.Context(), id)
			if err != nil {
				return access.User{}, err
			}
			return a.User(t.Context(), admin, session.User)
		}
		for _, step := range []struct {
			why     string
			id      access.Identity
			want    access.User
			refusal error
		}{
			{why: "an unproved name takes no account", id: access.Identity{Subject: "1", Name: "ana"}, refusal: catalog.ErrForbidden},
			{
				why:  "a proved one does, and joins no more spaces",
				id:   access.Identity{Subject: "1", Name: "ana", Verified: true, Groups: []string{"/ops", "staff", "a\x00"}, Admin: true, Spaces: []string{"default"}},
				want: access.User{Name: "ana", Groups: []string{"/ops", "staff"}, Admin: true},
			},
			{why: "groups that nothing confirms", id: access.Identity{Subject: "1", GroupsUnknown: true}, refusal: catalog.ErrForbidden},
			{
				why: "only what the provider gave is taken back, whatever the name is now",
				id:  access.Identity{Subject: "1", Name: "anna"}, want: access.User{Name: "ana", Groups: []string{"staff"}},
			},
			{why: "a name given to another", id: access.Identity{Subject: "2", Name: "ana", Verified: true}, refusal: catalog.ErrForbidden},
			{why: "a new user", id: access.Identity{Subject: "2", Name: "bo", Spaces: []string{"default"}}, want: access.User{Name: "bo", Spaces: []string{"default"}}},
			{why: "no name", id: access.Identity{Subject: "3"}, refusal: catalog.ErrForbidden},
			{why: "no subject", id: access.Identity{Name: "cy"}, refusal: catalog.ErrInvalid},
		} {
			user, err := signIn(step.id)
			require.ErrorIs(t, err, step.refusal, step.why)
			user.Revision = 0
			require.Equal(t, step.want, user, step.why)
		}
		_, err := signIn(access.Identity{Subject: "1", Admin: true})
		require.NoError(t, err)
		_, err = signIn(access.Identity{Subject: "1", GroupsUnknown: true})
		require.ErrorIs(t, err, catalog.ErrForbidden, "a role that nothing confirms")
		_, err = a.DropProviderGroups(t.Context(), access.Principal{ID: "ana", Admin: true}, "ana")
		require.ErrorContains(t, err, "your own administration")
		_, err = a.DropProviderGroups(t.Context(), admin, "ana")
		require.NoError(t, err)
		ana, err := signIn(access.Identity{Subject: "1", GroupsUnknown: true})
		require.NoError(t, err)
		require.Equal(t, access.User{Name: "ana", Revision: ana.Revision, Groups: []string{"staff"}}, ana)

		_, err = a.UpdateUser(t.Context(), admin, access.User{Name: "bo", Disabled: true})
		require.NoError(t, err)
		_, err = signIn(access.Identity{Subject: "2"})
		require.ErrorContains(t, err, "disabled")
	})
}

func TestAProvidersAccountLapsesWithoutASignIn(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, db *bun.DB) {
		ctx, bo := t.Context(), access.Principal{ID: "bo"}
		signIn := func(groupsUnknown bool) error {
			_, err := a.SignInWithIdentity(ctx, access.Identity{Issuer: "i", Subject: "1", Name: "bo", Admin: true, GroupsUnknown: groupsUnknown})
			return err
		}
		pass := func(days time.Duration) {
			_, err := db.ExecContext(ctx, "UPDATE vintage_identities SET confirmed_at = confirmed_at - ?", (days * 24 * time.Hour).Microseconds())
			require.NoError(t, err)
		}
		require.NoError(t, signIn(false))
		token, err := a.AddToken(ctx, bo, "bo", access.TokenOptions{})
		require.NoError(t, err)
		use := func() error {
			_, err := a.Authenticate(ctx, token.Secret)
			return err
		}
		ownLink := func() error {
			link, err := a.AddSignInLink(ctx, bo, "bo", 0)
			require.NoError(t, err)
			_, err = a.SignInWithLink(ctx, link.Secret)
			return err
		}

		pass(29)
		require.NoError(t, use())
		require.NoError(t, ownLink())
		require.ErrorIs(t, signIn(true), catalog.ErrForbidden)
		pass(2)
		require.ErrorIs(t, use(), access.ErrLapsed, "neither their own link nor a refused sign-in renews it")
		require.ErrorIs(t, use(), access.ErrNotFound)
		require.ErrorIs(t, ownLink(), access.ErrLapsed)
		_, err = a.Principal(ctx, "bo")
		require.NoError(t, err, "schedules go on")

		require.NoError(t, signIn(false))
		require.NoError(t, use())
		pass(31)
		_, err = a.AddSignInLink(ctx, admin, "bo", 0)
		require.NoError(t, err)
		require.NoError(t, use())

		_, err = db.ExecContext(ctx, "UPDATE vintage_identities SET confirmed_at = 0")
		require.NoError(t, err)
		_, err = access.OpenAccounts(ctx, db)
		require.NoError(t, err)
		require.NoError(t, use(), "an account of format 1 counts from the upgrade")
	})
}
