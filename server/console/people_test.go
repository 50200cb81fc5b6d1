package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

func TestAnAdministratorAddsAUserAndRevokesTheirToken(t *testing.T) {
	t.Parallel()
	const group = "R&D's"
	s := newSite(t)
	b := s.browse("admin").click("People").click("Spaces").fill("New space", "Other Team").click("Add").sees("other_team is ready").look("spaces")
	b.click("Groups").fill("Name of ops", group).click("Rename ops").sees("The group is now " + group).look("groups")
	b.click("Users").click("Add a user").fill("Name", "member").click(group).click("Administers Other Team").fill("New groups", "audit")
	b.click("Add").sees("member").look("people").fill("Name", "clerk@example.org").click("Add").sees("The user is added")

	user := must(s.config.Accounts.User(t.Context(), s.Admin, "clerk@example.org"))
	require.ElementsMatch(t, []string{group, "audit"}, user.Groups)
	require.Equal(t, []string{"Other Team"}, user.Administers)

	b.click("Make a token").sees("shown only once").look("user")
	secret := eval[string](b, `document.querySelector(".secret").innerText`)
	require.Equal(t, user.Name, must(s.config.Accounts.Authenticate(t.Context(), secret)).ID)
	b.click("Revoke").click("Revoke").sees("The token is revoked").lacks(secret)
	_, err := s.config.Accounts.Authenticate(t.Context(), secret)
	require.ErrorIs(t, err, catalog.ErrNotFound)
	b.click("Tokens").sees("Your tokens").look("tokens")
}

func TestSigningInWithATokenKeepsItsScope(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.post("admin", "/console/tokens?do=token", "days", "1", "token_name", "The board", "scope", "read").is(200, "The board", "<td>Read</td>")
	token := must(s.config.Accounts.AddToken(t.Context(), s.Admin, "admin", access.TokenOptions{Scope: access.ScopeRead}))
	s.tokens["board"] = token.Secret
	s.get("board", "/console/people").is(200)
	for _, action := range []string{"tokens?do=token", "people/admin?do=link", "people/all/spaces?do=add"} {
		s.post("board", "/console/"+action, "name", "other").is(403, "this token can only read")
	}
}

func TestAMemberManagesOnlyTheirOwnTokens(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.get("member", "/console/people").is(403)
	s.post("member", "/console/people/admin?do=token").lacks(`class="secret"`)
	s.post("member", "/console/people/member?do=save", "admin", "true").is(403)
	s.post("member", "/console/tokens?do=token", "days", "1").is(200, `class="secret"`)
	require.Len(t, must(s.config.Accounts.Tokens(t.Context(), access.Principal{ID: "admin"}, "admin", catalog.Paging{})).Items, 1)
}
