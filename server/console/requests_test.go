package console_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/release"
)

func TestARequestIsDeclinedAndThenApprovedBehindAProxy(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	s.buildOnPay(t)
	must(s.Revoke(ctx, s.Member, catalog.KindTable, catalog.Ref{Name: "d"}, access.Grant{Space: true}))
	must(s.Restrict(ctx, s.Member, catalog.Ref{Name: "pay"}, true))

	// The proxy calls the server by its own address, so only the base URL knows the public one.
	proxy := httptest.NewUnstartedServer(nil)
	cfg := s.config
	cfg.BaseURL = "http://" + proxy.Listener.Addr().String()
	behind := must(url.Parse(s.serve(cfg)))
	proxy.Config.Handler = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(behind) }, ErrorHandler: func(http.ResponseWriter, *http.Request, error) {},
	}
	proxy.Start()
	t.Cleanup(proxy.Close)
	s.url = proxy.URL
	s.post("admin", "/console/people/member?do=link").is(200, proxy.URL+"/console/sign-in?link=")

	asker := s.browseAt("colleague", space+"requests").fill("Its name", "D").press("Continue").sees("has not been shared with you")
	asker.fill("Reason", markup).clickTwice("Request access").sees("Waiting", "Requests 1").look("table-unseen")
	owner := s.browseAt("member", space+"tables").press("Requests, 1 waiting").sees("For you to decide 1 waiting.", markup).look("requests")
	owner.press("Decline").sees("Declined by member", "0 waiting")
	asker.reload().sees("Declined by member").click("Request access")
	owner.reload().clickTwice("Approve").sees("is approved", "That is not enough yet", "built from a restricted table")
	asker.click("Requests").sees("Approved by member", "Not enough yet: d is built from a restricted table: ask member").look("requests-own")

	require.NoError(t, s.AddClearance(ctx, s.Member, catalog.Ref{Name: "pay"}, "d"))
	s.get("colleague", space+"requests").is(200, "Approved").lacks("Not enough")
	s.get("colleague", space+"tables/d/rows").is(200)

	s.saveDataset(release.Definition{Name: "bakery", Private: true, Members: []string{"d"}})
	must(s.Revoke(ctx, s.Member, catalog.KindTable, catalog.Ref{Name: "d"}, access.Grant{User: "colleague"}))
	asked := must(s.RequestAccess(ctx, s.as("colleague"), release.KindDataset, catalog.Ref{Name: "bakery"}, access.Read, ""))
	require.Contains(t, must(s.DecideAccess(ctx, s.Member, "", asked.ID, true)).Needs, "ask for d too")
	s.get("colleague", space+"requests").is(200, "has been taken away since")
	s.addUser(access.User{Name: "other", Spaces: []string{"default"}})
	_, err := s.AccessRequest(ctx, s.as("other"), "", asked.ID)
	require.ErrorIs(t, err, catalog.ErrNotFound)
}

// This follows every link, so it covers pages that are added later too.
func TestThoseWhoOnlyReadAreOfferedNothingElse(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	s.stock()
	s.declareDepots()
	s.addDepot(map[string]any{"name": "Leith", "bays": 2})
	must(s.config.Releases.AddMembers(ctx, s.Member, catalog.Ref{Name: "shop"}, "orders"))
	must(s.config.Releases.Create(ctx, s.Member, catalog.Ref{Name: "shop"}, ""))
	must(s.config.Connections.Save(ctx, s.Admin, connector.Definition{Name: "ops", Kind: "sqlite", URL: opsFile(t), Spaces: []string{"default"}}))
	must(s.config.Connections.Expose(ctx, s.Admin, "", "ops", []connector.Exposure{{Table: "stops"}}, catalog.SaveOptions{}))
	must(s.RequestAccess(ctx, s.as("colleague"), catalog.KindTable, catalog.Ref{Name: "orders"}, access.Edit, ""))
	must(s.config.Accounts.UpdateUser(ctx, s.Admin, access.User{Name: "member", Reads: []string{"default"}, Groups: []string{"ops"}}))
	s.tokens["board"] = must(s.config.Accounts.AddToken(ctx, s.Admin, "admin", access.TokenOptions{Scope: access.ScopeRead})).Secret

	links := regexp.MustCompile(`href="(/console/[^"#?]*)`)
	forms := regexp.MustCompile(`(?s)<form.*?</form>`)
	actions := regexp.MustCompile(`action="[^"]*[?;]do=([\w-]+)`)
	for user, allowed := range map[string][]string{
		"member": {"leave", "run", "download", "request", "find", "token", "revoke"},
		"board":  {"leave", "run", "download"},
	} {
		seen := map[string]bool{}
		for pending := []string{space + "tables"}; len(pending) > 0; pending = pending[1:] {
			page := s.get(user, pending[0])
			assert.Less(t, page.status, 400, "%s has a link to %s", user, pending[0])
			for _, form := range forms.FindAllString(page.body, -1) {
				if action := actions.FindStringSubmatch(form); action != nil && strings.Contains(form, "<button") {
					assert.Contains(t, allowed, action[1], "%s has a form on %s", user, pending[0])
				}
			}
			for _, link := range links.FindAllStringSubmatch(page.body, -1) {
				if path := html.UnescapeString(link[1]); !seen[path] && !strings.Contains(path, "/assets/") {
					seen[path], pending = true, append(pending, path)
				}
			}
		}
		require.Greater(t, len(seen), 40)
	}
}
