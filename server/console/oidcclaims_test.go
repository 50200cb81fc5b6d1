package console_test

import (
	"encoding/json"
	"errors"
	"maps"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server"
)

// userinfo is a key among a person's claims. What it holds is served by the userinfo endpoint, and is not in the ID token.
const userinfo = "userinfo"

func (p person) Userinfo([]string) ([]byte, error) {
	if p.claims[userinfo] == "down" {
		return nil, errors.New("down")
	}
	info := jwt.MapClaims{"sub": "1"}
	more, _ := p.claims[userinfo].(jwt.MapClaims)
	maps.Copy(info, more)
	return json.Marshal(info)
}

// overage is what Entra ID sends in place of more than 200 groups.
var overage = jwt.MapClaims{
	"_claim_names":   jwt.MapClaims{"groups": "src1"},
	"_claim_sources": jwt.MapClaims{"src1": jwt.MapClaims{"endpoint": "https://graph.invalid/getMemberObjects"}},
}

func TestOnlyAClaimThatIsSentChangesAUsersGroups(t *testing.T) {
	t.Parallel()
	s, provider := providerSite(t, server.OIDC{AdminGroup: "platform"})
	after := func(claims jwt.MapClaims) access.User {
		s.throughProvider(provider, claims, nil).is(303)
		return must(s.config.Accounts.User(t.Context(), s.Admin, "ana@example.org"))
	}
	thin := jwt.MapClaims{"email": nil, userinfo: jwt.MapClaims{"email": "ana@example.org", "groups": []string{"ops", "platform"}}}
	first := after(thin)
	require.Equal(t, []string{"ops", "platform"}, first.Groups)
	require.True(t, first.Admin)

	for name, claims := range map[string]jwt.MapClaims{
		"no claim":                    {},
		"null":                        {"groups": nil},
		"too many groups":             overage,
		"userinfo is down":            {"email": nil, userinfo: "down"},
		"userinfo about someone else": {userinfo: jwt.MapClaims{"sub": "2", "groups": []string{"other"}}},
	} {
		require.Empty(t, s.throughProvider(provider, claims, nil).is(403, "drop-provider-groups").cookie("vintage_session"), name)
		require.Equal(t, first, must(s.config.Accounts.User(t.Context(), s.Admin, first.Name)), name)
	}
	dropped := must(s.config.Accounts.DropProviderGroups(t.Context(), s.Admin, first.Name))
	require.Equal(t, access.User{Name: first.Name, Revision: first.Revision + 1}, dropped)
	require.Equal(t, dropped, after(nil))

	// What an administrator gives needs no claim.
	byHand := must(s.config.Accounts.UpdateUser(t.Context(), s.Admin, access.User{Name: first.Name, Groups: []string{"ops"}, Admin: true}))
	require.Equal(t, byHand, after(overage))
	must(s.config.Accounts.UpdateUser(t.Context(), s.Admin, access.User{Name: first.Name}))

	require.True(t, after(thin).Admin)
	none := after(jwt.MapClaims{"groups": []string{}, userinfo: jwt.MapClaims{"groups": []string{"ops"}}})
	require.Empty(t, none.Groups)
	require.False(t, none.Admin)
}

func TestARequiredGroupMustBeNamed(t *testing.T) {
	t.Parallel()
	s, provider := providerSite(t, server.OIDC{RequiredGroup: "staff"})
	s.throughProvider(provider, jwt.MapClaims{userinfo: jwt.MapClaims{"groups": "staff"}}, nil).is(303)
	s.throughProvider(provider, nil, nil).is(403, "named none of your groups")
	s.throughProvider(provider, overage, nil).is(403, "too many groups")
	require.Equal(t, []string{"staff"}, must(s.config.Accounts.User(t.Context(), s.Admin, "ana@example.org")).Groups)
}

func TestOnlyAVerifiedAddressTakesAnAccount(t *testing.T) {
	t.Parallel()
	s, provider := providerSite(t, server.OIDC{})
	for _, name := range []string{"ana@example.org", "bo@example.org", "kim@example.org"} {
		must(s.config.Accounts.AddUser(t.Context(), s.Admin, access.User{Name: name}))
	}
	for name, claims := range map[string]jwt.MapClaims{
		"nothing says so":           {},
		"in another letter case":    {"email": "Ana@Example.org"},
		"the domain is not proved":  {"xms_edov": false},
		"a user name":               {"email": nil, "preferred_username": "ana@example.org", "email_verified": true},
		"another address is proved": {userinfo: jwt.MapClaims{"email": "eve@example.org", "email_verified": true}},
		"another subject's proof":   {userinfo: jwt.MapClaims{"sub": "2", "email": "ana@example.org", "email_verified": true}},
		"the Kelvin sign":           {"email": "\u212aim@example.org", "email_verified": true},
	} {
		require.Empty(t, s.throughProvider(provider, claims, nil).is(403, "nothing shows that it is you").cookie("vintage_session"), name)
	}
	for user, claims := range map[string]jwt.MapClaims{
		"ana@example.org": {"email": nil, userinfo: jwt.MapClaims{"email": "Ana@Example.org", "email_verified": true}},
		"bo@example.org":  {"sub": "2", "email": "BO@example.org", "xms_edov": true},
		"cy@example.org":  {"sub": "3", "email": nil, "preferred_username": "cy@example.org"},
	} {
		session := s.throughProvider(provider, claims, nil).is(303).cookie("vintage_session")
		require.Equal(t, user, must(s.config.Accounts.Authenticate(t.Context(), session)).ID)
	}
	s.throughProvider(provider, jwt.MapClaims{"sub": "4", "email": "ANA@example.org", "email_verified": true}, nil).is(403, "already a user")
}
