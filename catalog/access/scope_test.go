package access_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
)

func TestATokenWithAScopeGetsNoWiderOne(t *testing.T) {
	ctx, admin := t.Context(), access.Principal{ID: "root", Admin: true}
	accounts, err := access.OpenAccounts(ctx, enginetest.SQLite(t))
	require.NoError(t, err)
	_, err = accounts.AddUser(ctx, admin, access.User{Name: "root", Admin: true})
	require.NoError(t, err)
	_, err = accounts.AddToken(ctx, admin, "root", access.TokenOptions{Scope: "write"})
	require.ErrorIs(t, err, catalog.ErrInvalid)

	for i, scope := range []access.Scope{access.ScopeRead, access.ScopeDraft} {
		token, err := accounts.AddToken(ctx, admin, "root", access.TokenOptions{Name: "The board", Scope: scope})
		require.NoError(t, err)
		who, err := accounts.Authenticate(ctx, token.Secret)
		require.NoError(t, err)
		require.Equal(t, access.Principal{ID: "root", Admin: true, Scope: scope}, who)

		_, err = accounts.AddToken(ctx, who, "root", access.TokenOptions{Scope: scope})
		require.ErrorIs(t, err, catalog.ErrForbidden)
		_, err = accounts.AddSignInLink(ctx, who, "root", 0)
		require.ErrorIs(t, err, catalog.ErrForbidden)
		require.ErrorIs(t, accounts.RevokeToken(ctx, who, "root", token.ID), catalog.ErrForbidden)

		listed, err := accounts.Tokens(ctx, who, "root", access.Paging{})
		require.NoError(t, err)
		token.Secret = ""
		require.Len(t, listed.Items, i+1)
		require.Contains(t, listed.Items, token)
	}
}

func TestAReaderIsGrantedTablesAndTheirPendingRunsFail(t *testing.T) {
	ctx, cfg := t.Context(), enginetest.Pairing{}.Config(t, catalog.Config{})
	accounts, err := access.OpenAccounts(ctx, cfg.DB)
	require.NoError(t, err)
	cfg.Directory = accounts
	env := catalogtest.Open(t, cfg)
	models, err := model.Open(ctx, env.Catalog)
	require.NoError(t, err)
	here := []string{catalog.DefaultSpace}
	_, err = accounts.AddUser(ctx, env.Admin, access.User{Name: "member", Spaces: here, Reads: here})
	require.ErrorIs(t, err, catalog.ErrInvalid)
	_, err = accounts.AddUser(ctx, env.Admin, access.User{Name: "member", Spaces: here})
	require.NoError(t, err)
	_, err = models.Save(ctx, env.Member, "", model.Derived{Name: "one", SQL: "SELECT 1 AS n"}, catalog.SaveOptions{})
	require.NoError(t, err)
	pending, err := enginetest.Parts(env.Catalog).Runs.Steps(ctx, env.Member, "", []string{"one"}, false)
	require.NoError(t, err)
	runs, err := enginetest.Parts(env.Catalog).Runs.Enqueue(ctx, env.Member, "", pending)
	require.NoError(t, err)

	_, err = accounts.UpdateUser(ctx, env.Admin, access.User{Name: "member", Reads: here})
	require.NoError(t, err)
	reader, err := accounts.Principal(ctx, "member")
	require.NoError(t, err)
	require.NoError(t, runner.New(env.Catalog, runner.Config{}).Drain(ctx))
	run, err := env.Run(ctx, reader, "", runs[0].ID)
	require.NoError(t, err)
	require.Equal(t, catalog.Failed, run.State)
	require.Contains(t, run.Error, "member is a reader")

	secret := catalog.Ref{Name: "secret"}
	_, err = env.Load(ctx, env.Admin, secret, catalogtest.Rows(t, "n integer", "7"), catalog.LoadOptions{Private: true})
	require.NoError(t, err)
	_, err = env.Table(ctx, reader, secret)
	require.ErrorIs(t, err, catalog.ErrNotFound)
	require.NoError(t, env.Grant(ctx, env.Admin, catalog.KindTable, secret, access.Grant{User: "member", Level: access.Manage}))
	seen, err := catalog.Select[int](ctx, env.Catalog, reader, catalog.Query{SQL: "SELECT n FROM secret"})
	require.NoError(t, err)
	require.Equal(t, []int{7}, seen)
	require.ErrorIs(t, env.Delete(ctx, reader, secret), catalog.ErrForbidden)
}
