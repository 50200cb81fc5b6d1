package console_test

import (
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/console"
)

func TestAFormFromAnotherSiteIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.LoadText("orders", "n integer", "1")
	for header, value := range map[string]string{"Sec-Fetch-Site": "cross-site", "Origin": "https://elsewhere.example"} {
		request := s.form(space + "tables/orders?do=trash")
		request.Header.Set(header, value)
		s.send("admin", request).is(403)
	}
	s.get("admin", space+"tables/orders?do=trash").is(200)
	require.Equal(t, catalog.Active, must(s.Table(t.Context(), s.Admin, catalog.Ref{Name: "orders"})).State)
}

func TestCookiesAreKeptFromScriptsAndOtherSites(t *testing.T) {
	t.Parallel()
	s := openSite(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.BaseURL = "https://data.example.org" })
	cookie := must(http.ParseSetCookie(s.post("", "/console/sign-in?do=token", "token", s.tokens["member"]).is(303).header.Get("Set-Cookie")))
	require.True(t, cookie.HttpOnly)
	require.True(t, cookie.Secure)
	require.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
}

func TestNothingIsInlineOrFromElsewhere(t *testing.T) {
	t.Parallel()
	policy := newSite(t).get("member", space+"tables").is(200).header.Get("Content-Security-Policy")
	require.Contains(t, policy, "default-src 'none'; script-src 'self'; style-src 'self'")

	// The browser would refuse these silently on a page that no test opens.
	inline := regexp.MustCompile(`<script>|<style|\sstyle=|\son[a-z]+=|(src|href)="(https?:)?//`)
	for _, name := range must(fs.Glob(os.DirFS("."), "p*/*.html")) {
		require.Empty(t, inline.FindString(string(must(os.ReadFile(name)))), name)
	}
}

func TestAHostBringsItsOwnSignInAndLeavesPackagesOut(t *testing.T) {
	t.Parallel()
	s := openSite(t, enginetest.Pairing{}, func(cfg *server.Config) {
		*cfg = server.Config{Catalog: cfg.Catalog, Authenticate: func(r *http.Request) (access.Principal, error) {
			if len(r.Cookies()) == 0 {
				return access.Principal{}, nil
			}
			return access.Principal{ID: "guest", Administers: []string{"default"}}, nil
		}}
	})
	s.LoadText("orders", "n integer", "1")
	s.get("", space+"tables").is(403).lacks("orders")
	s.get("member", space+"tables").is(200, "orders", "guest").lacks("Sign out", "Models", "Datasets", "Connections", "Managed tables", "Tokens", "Upload a file<")
	s.get("member", space+"tables/orders").is(200).lacks("Add to dataset", "Declare")
	s.post("member", space+"query?do=run", "sql", "SELECT n FROM orders").is(200, "1 row")
	s.get("member", space+"models").is(404)
}

func TestASpaceIsHiddenFromThoseOutsideIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stock()
	s.declareDepots()
	must(s.CreateSpace(t.Context(), s.Admin, "other"))
	s.addUser(access.User{Name: "outsider", Spaces: []string{"other"}})
	require.Equal(t, "/console/spaces/other/tables", s.get("outsider", "/console/").is(303).header.Get("Location"))
	for _, page := range []string{"tables", "tables/orders", "tables/orders/download", "tables/depots/records", "managed", "managed/depots", "query"} {
		s.get("outsider", space+page).is(404)
	}
}

func TestTheDemosLinkNeedsNoClick(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	link := must(s.config.Accounts.AddSignInLink(t.Context(), s.Admin, "member", 0))
	b := s.browse("")
	eval[bool](b, "location = '"+console.SignInURL(s.url, link)+"#now', true")
	b.sees("No tables yet")
}
