package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
)

const browser = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"

// publishTable publishes the next release of a dataset that has one table, and returns its address.
func (a *api) publishTable(dataset, table, rows string) string {
	a.call("member", "POST "+tables+table+"/import?wait=true", rows).is(200)
	path := "/v1/spaces/default/datasets/" + dataset
	a.call("member", "PUT "+path, fmt.Sprintf(`{"name":%q,"members":[%q],"description":"About <b>%[1]s</b>.",
		"maintenance":"night shift","license":{"id":"CC0-1.0"},"creators":[{"name":"Finance"}]}`, dataset, table))
	a.call("member", "POST "+path+"/releases", `{}`).is(201)
	return "/published/" + as[identified](a.call("member", "POST "+path+"/releases/latest/publish", "").is(200)).ID
}

func TestTheCatalogShowsABrowserOnlyWhatIsPublished(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		const trees = "POST /v1/spaces/default/datasets/trees/releases"
		sees := func(address string, status int, texts []string, absent ...string) {
			t.Helper()
			page := a.call("", "GET "+address, "", "Accept", browser).is(status, texts...).lacks(absent...).lacks("<b>", "night shift")
			require.Equal(t, "text/html; charset=utf-8", page.header.Get("Content-Type"))
		}
		sees("/published", 200, []string{"Nothing is published yet"})
		rows := "id,Girth\n"
		for i := 12; i > 1; i-- {
			rows += fmt.Sprintf("%d,oak %d\n", i, i)
		}
		first := a.publishTable("trees", "oaks", rows+"1,<b>"+strings.Repeat("é", 300)+"\n")
		second, ponds := a.publishTable("trees", "oaks", "id,Girth\n1,elm\n"), a.publishTable("ponds", "depths", "metres\n3\n")
		a.call("member", "POST "+tables+"oaks/import?wait=true", "id,Girth\n1,unpublished\n").is(200)
		a.call("member", trees, `{"label":"unpublished"}`).is(201)

		sees("/published?utm_source=mail", 200, []string{second, ponds, "About &lt;b&gt;trees"}, first, "unpublished")
		sees("/published?search=GIRTH+finance", 200, []string{second}, ponds)
		for _, search := range []string{"night", "unpublished", "%25", "%00", "%22%3E%3Cb%3E"} {
			sees("/published?search="+search, 200, []string{"Nothing matches"})
		}
		sees(first, 200, []string{"The first 10 rows", "oak 10", strings.Repeat("é", 197) + "…", "a newer release", second}, "oak 11", "unpublished")
		sees(second, 200, []string{"elm", first}, "a newer release", ponds)
		require.Equal(t, "metres\n3\n", a.call("", "GET "+ponds+"/depths.csv", "", "Accept", browser).is(200).body)

		// The rows are in memory now, and must go all the same.
		a.call("member", trees+"/2/withdraw", `{"notice":"<b>Wrong</b>"}`).is(200)
		sees(second, 410, []string{"Wrong", first}, "elm")
		sees(second+"/oaks.csv", 403, []string{"This release is withdrawn"})
		sees("/published", 200, []string{first}, second)
		a.call("admin", trees+"/1/tables/oaks/erase", "").is(200)
		sees(first, 200, []string{"has erased these rows"}, "oak 10", second)
		_, err := a.Restrict(t.Context(), a.Member, catalog.Ref{Name: "oaks"}, true)
		require.NoError(t, err)
		sees(first, 403, []string{"suspended"}, "girth")
		sees(second, 410, nil, first)
		sees("/published?search=girth", 200, []string{"Nothing matches"})

		for _, missing := range []string{"/published/nothing", ponds + "/nothing.csv", ponds + "/a/b"} {
			sees(missing, 404, []string{"Browse the catalog"})
			a.call("", "GET "+missing, "", "Accept", "*/*").is(404).lacks("<html")
		}
		sees("/published?cursor=x", 422, []string{"That did not work", "a page that the list does not have", "Browse the catalog"})
		a.call("", "GET /published?search=x", "").is(422)
		a.call("", "GET /published", "", "Accept", "*/*").is(200, "dcat:Catalog")
	})
}

func TestVisitsToAPublishedReleaseReadTheWarehouseOnce(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	address := a.publishTable("trees", "oaks", "name\nOld Knobbley\n")
	a.call("", "GET "+address, "", "Accept", browser).is(200, "Old Knobbley")
	stored := enginetest.Objects(t, a.Config.Warehouse, pairing.StorageSchema)
	require.NotEmpty(t, stored)
	for _, object := range stored {
		require.NoError(t, a.Config.Warehouse.Drop(t.Context(), object.Name))
	}
	a.call("", "GET "+address, "", "Accept", browser).is(200, "Old Knobbley")
}
