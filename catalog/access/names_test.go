package access_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestNamesMustDifferByMoreThanCase(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, _ *bun.DB) {
		ctx := t.Context()
		other, _, err := a.EnsureGroup(ctx, admin, "other")
		require.NoError(t, err)
		for first, second := range map[string]string{"bo": "Bo", "élise": "ÉLISE", "Straße": "STRASSE", "zo\u00eb": "Zoe\u0308"} {
			_, err := a.AddUser(ctx, admin, access.User{Name: first, Groups: []string{first}})
			require.NoError(t, err)

			_, err = a.AddUser(ctx, admin, access.User{Name: second})
			require.ErrorIs(t, err, catalog.ErrConflict)
			require.ErrorContains(t, err, "already a user named "+first)
			_, err = a.SignInWithIdentity(ctx, access.Identity{Issuer: "i", Subject: second, Name: second, Verified: true})
			require.ErrorIs(t, err, catalog.ErrForbidden)

			_, _, err = a.EnsureGroup(ctx, admin, second)
			require.ErrorContains(t, err, "already a group named "+first)
			_, err = a.UpdateUser(ctx, admin, access.User{Name: "ana", Groups: []string{second}})
			require.ErrorIs(t, err, catalog.ErrConflict)
			_, err = a.UpdateGroup(ctx, admin, other.ID, access.Group{Name: second})
			require.ErrorIs(t, err, catalog.ErrConflict)
			_, err = a.SignInWithIdentity(ctx, access.Identity{Issuer: "i", Subject: "cy", Name: "cy", Groups: []string{second}})
			require.NoError(t, err)
			require.Empty(t, readUser(t, a, "cy").Groups)
		}
		_, err = a.UpdateGroup(ctx, admin, other.ID, access.Group{Name: "Other"})
		require.NoError(t, err, "a group can change its own case")
	})
}

func TestOnlyAStoredNameCanEndWithASpace(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, db *bun.DB) {
		ctx := t.Context()
		for _, name := range []string{"Fin ", " Fin"} {
			_, err := a.AddUser(ctx, admin, access.User{Name: name})
			require.ErrorIs(t, err, catalog.ErrInvalid)
			_, _, err = a.EnsureGroup(ctx, admin, name)
			require.ErrorIs(t, err, catalog.ErrInvalid)
			_, err = a.UpdateGroup(ctx, admin, "staff", access.Group{Name: name})
			require.ErrorIs(t, err, catalog.ErrInvalid)
		}
		for _, insert := range []string{
			"INSERT INTO vintage_users (id, admin, disabled) VALUES ('bo ', false, false)",
			"INSERT INTO vintage_groups (id, name) VALUES ('g2', 'Ops ')",
		} {
			_, err := db.ExecContext(ctx, insert)
			require.NoError(t, err)
		}
		_, err := a.UpdateUser(ctx, admin, access.User{Name: "bo ", Groups: []string{"Ops "}})
		require.NoError(t, err)
		_, err = a.SignInWithIdentity(ctx, access.Identity{Issuer: "i", Subject: "cy", Name: "cy", Groups: []string{"Fin ", "Ops "}})
		require.NoError(t, err)
		require.Equal(t, []string{"Ops "}, readUser(t, a, "cy").Groups)
	})
}

func TestAPairThatIsStoredAlreadyKeepsWorking(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, db *bun.DB) {
		ctx := t.Context()
		for _, insert := range []string{
			"INSERT INTO vintage_users (id, admin, disabled) VALUES ('Ana', false, false)",
			"INSERT INTO vintage_groups (id, name) VALUES ('g2', 'Staff')",
		} {
			_, err := db.ExecContext(ctx, insert)
			require.NoError(t, err)
		}
		_, err := a.UpdateUser(ctx, admin, access.User{Name: "Ana", Groups: []string{"Staff"}})
		require.NoError(t, err)
		_, err = a.SignInWithIdentity(ctx, access.Identity{
			Issuer: "i", Subject: "1", Name: "Ana", Verified: true, Groups: []string{"Staff"},
		})
		require.NoError(t, err)
		require.Equal(t, []string{"Staff"}, readUser(t, a, "Ana").Groups)
		require.Equal(t, []string{"staff"}, readUser(t, a, "ana").Groups)
	})
}

func TestAProvidersGroupFollowsItsClaimAndNotItsName(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, _ *bun.DB) {
		ctx := t.Context()
		groupsAfterClaiming := func(claims ...string) []string {
			_, err := a.SignInWithIdentity(ctx, access.Identity{Issuer: "i", Subject: "1", Name: "bo", Groups: claims})
			require.NoError(t, err)
			return readUser(t, a, "bo").Groups
		}
		require.Equal(t, []string{"staff"}, groupsAfterClaiming("staff"))

		_, err := a.UpdateGroup(ctx, admin, "staff", access.Group{Name: "team"})
		require.NoError(t, err)
		_, _, err = a.EnsureGroup(ctx, admin, "staff")
		require.NoError(t, err)
		require.Equal(t, []string{"team"}, groupsAfterClaiming("staff"), "the new group inherits no member")
		require.Empty(t, groupsAfterClaiming("team"), "the provider's own team is another group")

		_, err = a.UpdateGroup(ctx, admin, "staff", access.Group{Name: "staff", Claim: "staff"})
		require.NoError(t, err)
		require.Equal(t, []string{"staff"}, groupsAfterClaiming("staff"))
	})
}

func TestUpgradingKeepsAProvidersGroupsTiedToIt(t *testing.T) {
	for _, open := range []func(testing.TB) *bun.DB{enginetest.SQLite, enginetest.Postgres} {
		ctx, db := t.Context(), open(t)
		access.MakeFormat1(t, db)
		for _, insert := range []string{
			`INSERT INTO vintage_groups VALUES ('g1', 'ops'), ('g2', 'Ops')`,
			`INSERT INTO vintage_users VALUES ('bo', '["g1","g2"]', NULL, NULL, false, false)`,
			`INSERT INTO vintage_identities VALUES ('bo', 'i', '1', '["g1"]', false)`,
		} {
			_, err := db.ExecContext(ctx, insert)
			require.NoError(t, err)
		}
		a, err := access.OpenAccounts(ctx, db)
		require.NoError(t, err)
		groups, err := a.Groups(ctx, admin, access.Paging{})
		require.NoError(t, err)
		require.Equal(t, []access.Group{{ID: "g2", Name: "Ops", Revision: 1}, {ID: "g1", Name: "ops", Claim: "ops", Revision: 1}}, groups.Items)
	}
}

func TestANameHasUpTo128Letters(t *testing.T) {
	eachStore(t, func(t *testing.T, a *access.Accounts, _ *bun.DB) {
		_, err := a.AddUser(t.Context(), admin, access.User{Name: strings.Repeat("é", 128)})
		require.NoError(t, err)
		_, err = a.AddUser(t.Context(), admin, access.User{Name: strings.Repeat("e", 129)})
		require.ErrorIs(t, err, catalog.ErrInvalid)
	})
}
