package console_test

import (
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

func (s *site) buildOnPay(t *testing.T) {
	s.hand("pay", "n integer", "1", "2", "3")
	must(s.config.Models.Save(t.Context(), s.Member, "", model.Derived{Name: "d", SQL: "SELECT n FROM pay"}, catalog.SaveOptions{}))
	must(s.config.Models.Build(t.Context(), s.Member, catalog.Ref{Name: "d"}))
}

func TestPagesSayWhatStoppedBeingSharedAndWhy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.buildOnPay(t)
	revoked := s.post("member", space+"tables/pay/access?do=revoke", "to", "space").is(303)
	notice := must(base64.RawURLEncoding.DecodeString(must(http.ParseSetCookie(revoked.header.Get("Set-Cookie"))).Value))
	require.Contains(t, string(notice), "No longer shared with the space, being built from a private table: d.")
	s.get("colleague", space+"tables/d/rows").is(404)
	s.get("member", space+"tables/d/access").is(200, "It stopped being shared", "<code>pay</code>")
	s.post("member", space+"tables/d/access?do=grant", "to", "space", "level", "read").is(303)
	s.get("member", space+"tables/d/access").is(200).lacks("It stopped being shared")
	s.get("colleague", space+"tables/d/rows").is(200)
}

func TestPagesShowNoWithheldCount(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.buildOnPay(t)
	s.saveDataset(release.Definition{Name: "bakery", Members: []string{"d"}})
	s.post("member", bakery+"/releases?do=release").is(303)
	must(s.Restrict(t.Context(), s.Member, catalog.Ref{Name: "pay"}, true))
	for _, page := range []string{"tables", "tables/d", "tables/d/versions", "tables/d/runs", "models/d", "datasets/bakery/releases/1"} {
		s.get("colleague", space+page).is(200, "ithheld").lacks("3 rows", ">3<", "-1 row", ">-1<", "0 rows", "the same rows")
	}
}

func TestASpaceIsJoinedAsItWasWritten(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	must(s.CreateSpace(t.Context(), s.Admin, "a-b"))
	s.addUser(access.User{Name: "tenant", Spaces: []string{"a-b"}})
	s.get("tenant", "/console/spaces/a-b/tables").is(200)
	s.get("tenant", "/console/spaces/a_b/tables").is(200)
	s.get("admin", "/console/spaces/a.b/tables").is(404)
	s.get("admin", "/console/people/tenant").is(200, `name="spaces" value="a-b" checked`)
}
