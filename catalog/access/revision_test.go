package access_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

func readUser(t *testing.T, a *access.Accounts, name string) access.User {
	t.Helper()
	user, err := a.User(t.Context(), admin, name)
	require.NoError(t, err)
	return user
}

func TestEveryChangeToAUserMakesAnEarlierReadStale(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, _ *bun.DB) {
		ctx := t.Context()
		signIn := func() error {
			_, err := a.SignInWithIdentity(ctx, access.Identity{
				Issuer: "i", Subject: "1", Name: "ana", Verified: true, Groups: []string{"x", "y"},
			})
			return err
		}
		for _, change := range []func() error{
			func() error {
				_, err := a.UpdateUser(ctx, admin, access.User{Name: "ana", Groups: []string{"staff"}, Spaces: []string{"dev"}})
				return err
			},
			func() error { return a.ForgetSpace(ctx, "dev") },
			func() error {
				_, err := a.UpdateGroup(ctx, admin, "staff", access.Group{Name: "team"})
				return err
			},
			signIn,
		} {
			read := readUser(t, a, "ana")
			require.NoError(t, change())
			now := readUser(t, a, "ana")
			require.Equal(t, read.Revision+1, now.Revision)

			_, err := a.UpdateUser(ctx, admin, read)
			var conflict *catalog.ConflictError
			require.ErrorAs(t, err, &conflict)
			require.Equal(t, now, conflict.Current)

			again, err := a.UpdateUser(ctx, admin, now)
			require.NoError(t, err)
			require.Equal(t, now, again, "a save that changes nothing makes no revision")
		}
		before := readUser(t, a, "ana")
		require.NoError(t, signIn())
		require.Equal(t, before, readUser(t, a, "ana"))
	})
}

func TestAStaleSaveOfAGroupIsAConflict(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, _ *bun.DB) {
		ctx := t.Context()
		read, err := a.Group(ctx, "staff")
		require.NoError(t, err)
		same, err := a.UpdateGroup(ctx, admin, "staff", read)
		require.NoError(t, err)
		require.Equal(t, access.Group{ID: read.ID, Name: "staff", Revision: 1}, same)

		renamed, err := a.UpdateGroup(ctx, admin, "staff", access.Group{Name: "team"})
		require.NoError(t, err)
		_, err = a.UpdateGroup(ctx, admin, read.ID, read)
		var conflict *catalog.ConflictError
		require.ErrorAs(t, err, &conflict)
		require.Equal(t, renamed, conflict.Current)

		_, _, err = a.EnsureGroup(ctx, admin, "staff")
		require.NoError(t, err)
		read.Name = "people"
		_, err = a.UpdateGroup(ctx, admin, "staff", read)
		require.ErrorContains(t, err, "not the group that was read")
	})
}
