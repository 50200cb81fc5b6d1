package server_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/server"
)

const (
	shopDataset = space + "/datasets/shop"
	shopRelease = shopDataset + "/releases/r1"
	shopScript  = `</script><script>alert(1)</script>`
)

// releaseShop releases the table orders as shop@r1.
func (a *api) releaseShop() {
	a.t.Helper()
	a.call("member", "POST "+tables+"orders/import?wait=true&key=id", "id,total\n9007199254740995,1.50\n2,3.00\n").is(200)
	a.call("member", "PUT "+shopDataset, `{"name":"shop","members":["orders"],"label":"Shop `+shopScript+`","description":"Sales.",
		"license":{"id":"CC0-1.0"},"creators":[{"name":"Finance"}],"maintenance":"Ask the night shift."}`).is(200, "Creative Commons Zero")
	a.call("member", "POST "+shopDataset+"/releases", `{"label":"r1"}`).is(201, `"number":1`)
}

func TestDatasetsAndReleasesOverHTTP(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.releaseShop()
		a.call("member", "POST "+shopDataset+"/releases", `{}`).is(409, "nothing has changed", `"head":{`)
		a.call("member", "POST "+shopDataset+"/releases", "").is(409, "nothing has changed")
		a.call("member", "POST "+shopDataset+"/releases", `{"label":"7"}`).is(422, "body.label")
		a.call("member", "GET /v1/licenses", "").is(200, "ODbL-1.0")
		a.call("member", "GET "+space+"/datasets?scope=shared", "").is(200, `"items":[]`)
		a.call("colleague", "GET "+space+"/datasets?scope=shared", "").is(200, `"name":"shop"`)

		a.call("member", "POST "+tables+"orders/import?wait=true", "id,total\n9007199254740995,1.75\n2,3.00\n").is(200)
		a.call("member", "POST "+tables+"extra/import?wait=true&private=true", "n\n1\n").is(200)
		a.call("member", "POST "+space+"/check-members", `{"tables":["extra","none"]}`).is(200, `{"table":"extra"}`, `"obstacle":"unreadable"`)
		a.call("member", "POST "+shopDataset+"/members", `{"members":["extra","none"]}`).is(422, "body.members[1]")
		a.call("member", "POST "+shopDataset+"/members", `{"members":["extra"]}`).is(200, `"table":"extra"`)
		a.call("colleague", "GET "+shopDataset+"/diff/extra?from=r1", "").is(404)
		a.call("member", "POST "+shopDataset+"/share-tables", "").is(200, "extra")
		a.call("colleague", "GET "+shopDataset+"/diff/extra?from=r1", "").is(200, `"to":{"n":1}`)
		a.call("member", "DELETE "+shopDataset+"/members/extra", "").is(200, `"unshared":["extra"]`).lacks(`"table":"extra"`)

		a.call("colleague", "GET "+shopRelease+"/drift", "").is(200, `"change":"ahead"`)
		a.call("colleague", "GET "+shopDataset+"/diff?from=r1", "").is(200, `"added":0,"removed":0,"changed":1`)
		a.call("colleague", "GET "+shopDataset+"/diff/orders?from=r1&to=now", "").is(200, `"key":{"id":9007199254740995},"from":{"total":"1.50"},"to":{"total":"1.75"}`)
		a.call("colleague", "POST "+shopRelease+"/digests", "").is(200, `"digest":"sha256:`)
		a.call("colleague", "POST "+shopRelease+"/verify", "").is(200, `"ok":true`, `"verdict":"ok"`)

		zip := a.call("colleague", "GET "+shopRelease+"/export?format=parquet", "").is(200)
		require.Equal(t, "attachment; filename=shop_r1.zip", zip.header.Get("Content-Disposition"))
		a.call("outsider", "POST /v1/spaces/other/import-package?wait=true", zip.body[:len(zip.body)/2]).is(422, "not a whole zip")
		a.call("outsider", "POST /v1/spaces/other/import-package?wait=true", zip.body).is(200, `"table":"orders"`, `"rows":2`)

		a.call("member", "DELETE "+shopDataset, "").is(409)
		a.call("member", "POST "+shopRelease+"/tables/orders/erase", "").is(403)
		a.call("admin", "POST "+shopRelease+"/tables/orders/erase", "").is(200, `"erased":true`, "sha256:", "still be in version 2 of orders")
		a.call("member", "POST "+tables+"orders/versions/2/erase", "").is(403)
		a.call("admin", "POST "+tables+"orders/versions/3/erase", "").is(404)
		a.call("admin", "POST "+tables+"orders/versions/2/erase?copies=all", "").is(200, "erased version 2 of orders")
	})
}

func TestAPublishedReleaseOverHTTP(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.releaseShop()
		address := "/published/" + as[struct{ ID string }](a.call("member", "GET "+shopRelease, "")).ID
		a.call("", "GET "+address, "").is(404)
		a.call("", "GET /published/%00/orders.csv", "").is(404)
		a.call("", "GET /published", "").is(200, `"dcat:dataset":[]`)
		a.call("colleague", "POST "+shopRelease+"/publish", "").is(403)
		a.call("member", "POST "+shopRelease+"/publish", "").is(200, `"url":"`+a.url+address+`"`, "Finance (2026). Shop")

		for _, private := range []string{shopDataset, shopRelease, shopRelease + "/export", tables + "orders/rows"} {
			a.call("", "GET "+private, "").is(401)
		}
		a.call("", "GET "+address, "").is(200, "sha256:", address+"/package.csv.zip").lacks("night shift", "member", "default")
		a.call("", "GET /published", "").is(200, `"@type":"dcat:Dataset"`, `"dcat:downloadURL":{"@id":"`+a.url+address+`/orders.csv"}`)
		linked := a.call("", "GET "+address, "", "Accept", "application/ld+json").is(200, `"@type":"Dataset"`, `"license":"https://creativecommons.org/publicdomain/zero/1.0/"`)
		page := a.call("", "GET "+address, "", "Accept", "text/html,application/xhtml+xml,*/*;q=0.8").is(200, "Cite as").lacks(shopScript)
		embedded := regexp.MustCompile(`(?s)<script type="application/ld\+json">(.*?)</script>`).FindStringSubmatch(page.body)
		require.JSONEq(t, linked.body, embedded[1])

		file := a.call("", "GET "+address+"/orders.csv", "").is(200)
		etag := file.header.Get("ETag")
		require.Equal(t, "id,total\n2,3.00\n9007199254740995,1.50\n", file.body)
		require.Regexp(t, `^"[0-9a-f]{64}"$`, etag)
		require.Empty(t, a.call("", "GET "+address+"/orders.csv", "", "If-None-Match", `"other", `+etag).is(304).body)
		for range 6 { // More than may run at once, so each must give up its turn.
			require.Equal(t, etag, a.call("", "HEAD "+address+"/orders.csv", "").is(200).header.Get("ETag"))
			a.call("", "GET "+address+"/orders.parquet", "", "If-None-Match", etag).is(200, "PAR1")
		}

		for _, restricted := range []bool{true, false} {
			_, err := a.Restrict(t.Context(), a.Member, catalog.Ref{Name: "orders"}, restricted)
			require.NoError(t, err)
			if restricted {
				a.call("", "GET "+address, "").is(403, "suspended").lacks("sha256:", "orders")
				a.call("", "GET "+address+"/orders.csv", "", "If-None-Match", etag).is(403)
			}
		}
		a.call("member", "POST "+shopRelease+"/withdraw", "").is(200, "has withdrawn it")
		a.call("member", "POST "+shopRelease+"/withdraw", `{"notice":"Counted twice."}`).is(200)
		a.call("", "GET "+address, "", "Accept", "text/html").is(410, "Counted twice.", "Finance (2026)").lacks("orders")
		a.call("", "GET "+address+"/orders.csv", "", "If-None-Match", etag).is(403, "Counted twice.")
		a.call("", "GET /published", "").is(200, `"dcat:dataset":[]`)
	})
}

func TestThePublicCatalogPagesUnderTheBaseURL(t *testing.T) {
	t.Parallel()
	const base = "https://data.example.org/v"
	a := newAPI(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.BaseURL = base + "/" })
	a.releaseShop()
	a.call("member", "POST "+tables+"orders/import?wait=true", "id,total\n1,1.00\n").is(200)
	a.call("member", "POST "+shopDataset+"/releases", `{}`).is(201)
	for _, number := range []string{"1", "2"} {
		a.call("member", "POST "+shopDataset+"/releases/"+number+"/publish", "").is(200, base+"/published/").lacks(a.url)
	}
	var first struct {
		Next struct {
			ID string `json:"@id"`
		} `json:"hydra:next"`
	}
	require.NoError(t, json.Unmarshal([]byte(a.call("", "GET /published?limit=1", "").is(200, `"dcat:version":"r1"`).body), &first))
	a.call("", "GET "+strings.TrimPrefix(first.Next.ID, base), "").is(200, `"dcat:version":"2"`).lacks("r1", "hydra:next", a.url)
}

func TestWhatWasReadCanBeSentBackUntilItIsStale(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.releaseShop()
		a.call("member", "POST "+tables+"extra/import?wait=true", "n\n1\n").is(200)
		read := a.call("member", "GET "+shopDataset, "").is(200, `"revision":1`).body
		require.JSONEq(t, read, a.call("member", "PUT "+shopDataset, read).is(200).body)
		a.call("member", "POST "+shopDataset+"/members", `{"members":["extra"]}`).is(200, `"revision":2`)
		a.call("member", "PUT "+shopDataset, read).is(409, `"head":{`, `"table":"extra"`)
		a.call("member", "PUT "+shopDataset, `{"name":"shop","revision":1,"members":["orders"]}`).is(409, "body.revision")
		a.call("member", "PUT "+shopDataset, `{"name":"shop","members":[7]}`).is(422)
		a.call("member", "PUT "+shopDataset, `{"name":"shop","members":["orders"]}`).is(200, `"revision":3`).lacks("extra")

		user := a.call("admin", "GET /v1/users/member", "").is(200, `"revision":1`).body
		a.call("admin", "PUT /v1/users/member", `{"name":"member","groups":["ops"]}`).is(200, `"revision":2`)
		a.call("admin", "PUT /v1/users/member", user).is(409, `"groups":["ops"]`)
		a.call("admin", "POST /v1/users", `{"name":"Member"}`).is(409, "letter case")

		group := a.call("admin", "POST /v1/groups", `{"name":"ops"}`)
		a.call("admin", "PUT /v1/groups/ops", group.body).is(200, `"revision":1`)
		a.call("admin", "PUT /v1/groups/ops", `{"name":"dispatch"}`).is(200, `"revision":2`)
		a.call("admin", "PUT /v1/groups/"+as[struct{ ID string }](group).ID, group.body).is(409, `"name":"dispatch"`)
	})
}
