package console_test

import (
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/console"
)

// cookie is the value that a reply sets.
func (r reply) cookie(name string) string {
	for _, cookie := range (&http.Response{Header: r.header}).Cookies() {
		if cookie.Name == name {
			return cookie.Value
		}
	}
	return ""
}

func TestALinkIsUsedUpOnlyByItsButton(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	link := console.SignInURL("", must(s.config.Accounts.AddSignInLink(t.Context(), s.Admin, "member", 0)))
	require.Empty(t, s.get("", link).is(200).cookie("vintage_session"))
	b := s.browse("").open(link).look("sign-in-link").click("Use this link").sees("member")
	s.post("", link+"&do=link").is(404, "used or expired")

	b.click("Sign out").sees("You are signed out.")
	require.Len(t, must(s.config.Accounts.Tokens(t.Context(), s.Admin, "member", catalog.Paging{})).Items, 1, "only the harness's token is left")
}

func TestTheConsoleAndTheAPIShareTheirLimits(t *testing.T) {
	t.Parallel()
	s := openSite(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.Limits = server.Limits{Rows: 2, FailedSignIns: 3} })
	api := func(token, path string) reply {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+path, nil))
		request.Header.Set("Authorization", "Bearer "+token)
		return s.send("", request)
	}
	refused := s.post("member", space+"query?do=download", "sql", "SELECT * FROM range(3)", "format", "excel-csv").is(413, "limit of 2 rows")
	require.NotEmpty(t, refused.header.Get("X-Request-Id"))

	s.tokens["forger"] = "vnt_GUESS"
	s.get("forger", console.Path).is(303)
	s.post("", console.Path+"sign-in?do=token", "token", "vnt_GUESS").is(422)
	s.post("", console.Path+"sign-in?do=link&link=vnl_GUESS").is(404)
	api(s.tokens["colleague"], "/v1/me").is(429)
	s.post("", console.Path+"sign-in?do=token", "token", s.tokens["colleague"]).is(429, "too often")
	api(s.tokens["member"], "/metrics").is(200, `{operation="console",status="413"} 1`)
}

// person is someone at the provider, whose claims go over those that it would give.
type person struct {
	*mockoidc.MockUser
	claims jwt.MapClaims
}

func (p person) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{"iss": base.Issuer, "aud": base.Audience, "exp": base.ExpiresAt, "nonce": base.Nonce, "sub": "1", "email": "ana@example.org"}
	maps.Copy(claims, p.claims)
	delete(claims, userinfo)
	return claims, nil
}

// providerSite has a provider on loopback, which signs in whoever is next in its queue.
func providerSite(t *testing.T, settings server.OIDC) (*site, *mockoidc.MockOIDC) {
	provider := must(mockoidc.Run())
	t.Cleanup(func() { require.NoError(t, provider.Shutdown()) })
	settings.Issuer, settings.ClientID, settings.ClientSecret = provider.Issuer(), provider.ClientID, provider.ClientSecret
	return openSite(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.OIDC = settings }), provider
}

// throughProvider signs in, and lets tamper change what the browser holds when it comes back.
func (s *site) throughProvider(provider *mockoidc.MockOIDC, claims jwt.MapClaims, tamper func(attempt url.Values)) reply {
	provider.QueueUser(person{mockoidc.DefaultUser(), claims})
	begun := s.get("", console.Path+"sign-in/oidc?next=//elsewhere.example.org").is(303)
	answer := s.send("", must(http.NewRequestWithContext(s.t.Context(), http.MethodGet, begun.header.Get("Location"), nil))).is(302)
	attempt := must(url.ParseQuery(begun.cookie("vintage_attempt")))
	if tamper != nil {
		tamper(attempt)
	}
	back := must(http.NewRequestWithContext(s.t.Context(), http.MethodGet, answer.header.Get("Location"), nil))
	back.AddCookie(&http.Cookie{Name: "vintage_attempt", Value: attempt.Encode()})
	return s.send("", back)
}

func TestAProviderSignsInABrowserWithItsGroups(t *testing.T) {
	t.Parallel()
	s, provider := providerSite(t, server.OIDC{Scopes: []string{"groups"}, AdminGroup: "platform", Spaces: []string{"default"}})
	provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: "ana@example.org", EmailVerified: true, Groups: []string{"ops", "platform"}})
	s.browse("").open(space+"query").look("sign-in-provider").click("Use single sign-on").sees("ana@example.org", "SQL")
	want := access.User{Name: "ana@example.org", Revision: 2, Groups: []string{"ops", "platform"}, Spaces: []string{"default"}, Admin: true}
	require.Equal(t, want, must(s.config.Accounts.User(t.Context(), s.Admin, want.Name)))

	again := s.throughProvider(provider, jwt.MapClaims{"groups": "ops"}, nil).is(303)
	require.Equal(t, console.Path, again.header.Get("Location"))
	want.Groups, want.Admin, want.Revision = []string{"ops"}, false, 3
	require.Equal(t, want, must(s.config.Accounts.User(t.Context(), s.Admin, want.Name)))
}

func TestASignInThatIsNotProvedMakesNoSession(t *testing.T) {
	t.Parallel()
	s, provider := providerSite(t, server.OIDC{GroupsClaim: "realm.roles", RequiredGroup: "staff"})
	staff := jwt.MapClaims{"roles": []string{"staff"}}
	spoil := func(name string) func(url.Values) {
		return func(attempt url.Values) { attempt.Set(name, strings.Repeat("x", 43)) }
	}
	const unconfirmed = "did not confirm"
	for name, c := range map[string]struct {
		claims jwt.MapClaims
		tamper func(url.Values)
		want   string
	}{
		"another browser":    {tamper: func(attempt url.Values) { clear(attempt) }, want: "not begun in this browser"},
		"another state":      {tamper: spoil("state"), want: "not begun in this browser"},
		"another nonce":      {tamper: spoil("nonce"), want: unconfirmed},
		"another verifier":   {tamper: spoil("verifier"), want: unconfirmed},
		"another audience":   {claims: jwt.MapClaims{"aud": "other"}, want: unconfirmed},
		"another issuer":     {claims: jwt.MapClaims{"iss": "https://other.example.org"}, want: unconfirmed},
		"expired":            {claims: jwt.MapClaims{"exp": time.Now().Add(-time.Hour).Unix()}, want: unconfirmed},
		"no name":            {claims: jwt.MapClaims{"email": nil}, want: "sent no email"},
		"an unproved email":  {claims: jwt.MapClaims{"email_verified": false}, want: "your email address"},
		"another's name":     {claims: jwt.MapClaims{"email": "admin", "email_verified": true}, want: "already a user named admin"},
		"not in the group":   {claims: jwt.MapClaims{"realm": nil}, want: "members of the group staff"},
		"groups of no names": {claims: jwt.MapClaims{"realm": jwt.MapClaims{"roles": 7}}, want: "not a list of names"},
	} {
		claims := jwt.MapClaims{"realm": staff}
		maps.Copy(claims, c.claims)
		require.Empty(t, s.throughProvider(provider, claims, c.tamper).is(403, c.want).cookie("vintage_session"), name)
	}
	require.NotEmpty(t, s.throughProvider(provider, jwt.MapClaims{"realm": staff}, nil).is(303).cookie("vintage_session"))
}

func TestGuessesAtAHostsSignInAreLimitedOnPagesToo(t *testing.T) {
	t.Parallel()
	s := openSite(t, enginetest.Pairing{}, func(cfg *server.Config) {
		cfg.Limits.FailedSignIns = 1
		cfg.Authenticate = func(r *http.Request) (access.Principal, error) {
			if user, password, _ := r.BasicAuth(); password == "right" {
				return access.Principal{ID: user, Spaces: []string{"default"}}, nil
			}
			return access.Principal{}, nil
		}
	})
	try := func(user, password string) reply {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+space+"tables", nil))
		request.SetBasicAuth(user, password)
		return s.send("", request)
	}
	try("ana", "right").is(200)
	try("bob", "wrong").is(403)
	require.NotEmpty(t, try("bob", "right").is(429, "too often").header.Get("Retry-After"))
	try("ana", "right").is(200)
}

func TestTheConsoleRefusesAConfigurationThatTheAPIRefuses(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for want, spoil := range map[string]func(*server.Config){
		"needs a catalog": func(cfg *server.Config) { cfg.Accounts = nil },
		"base_url":        func(cfg *server.Config) { cfg.BaseURL = "data.example.org" },
		"limits":          func(cfg *server.Config) { cfg.Limits.Rows = -1 },
		"anyone can get": func(cfg *server.Config) {
			cfg.OIDC = server.OIDC{Issuer: "https://accounts.google.com", ClientID: "vintage", Spaces: []string{"default"}}
		},
		"oidc.client_id": func(cfg *server.Config) { cfg.OIDC.Issuer = "https://id.example.org" },
	} {
		cfg := s.config
		spoil(&cfg)
		_, fromAPI := server.New(cfg)
		require.ErrorContains(t, fromAPI, want)
		_, fromConsole := console.New(cfg)
		require.Equal(t, fromAPI, fromConsole)
	}
}
