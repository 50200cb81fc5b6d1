package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/model"
)

func TestDefinitionsOfEveryKindOverHTTP(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.LoadText("orders", "id integer; amount decimal(38,2)", "1|9.50")
		for _, kind := range []struct{ collection, name, body string }{
			{"models", "m", `{"name":"m","published":true,"sources":[{"table":"orders"}],"columns":[{"name":"amount"}]}`},
			{"rollups", "r", `{"name":"r","table":"orders","measures":[{"name":"amount","aggregate":"sum"}]}`},
			{"views", "v", `{"name":"v","sources":[{"table":"orders"}],"columns":[{"name":"amount"}],"order":[{"column":"amount"}]}`},
			{"derived", "d", `{"name":"d","sql":"SELECT amount FROM orders"}`},
		} {
			path := space + "/" + kind.collection
			a.call("member", "POST "+path+"/validate", kind.body).is(200)
			a.call("member", "POST "+path+"/preview", kind.body).is(200, "FROM orders", `"type":"decimal(38,2)"`)
			a.call("member", "POST "+path+"/sample", kind.body).is(200, `{"amount":"9.50"}`)
			a.call("outsider", "POST "+path+"/preview", kind.body).is(404).lacks("decimal")
			a.call("member", "GET "+path+"/"+kind.name, "").is(404)

			a.call("member", "POST "+path, kind.body).is(201)
			a.call("member", "PUT "+path+"/"+kind.name+"?base_revision=2", kind.body).is(409)
			a.call("colleague", "GET "+path+"/"+kind.name, "").is(200, `"revision":1`, `"definition":{"name":"`+kind.name+`"`)
			a.call("member", "GET "+path+"/orders", "").is(404, "landed")
			require.Len(t, as[catalog.Page[struct{}]](a.call("member", "GET "+path, "").is(200)).Items, 1)
		}
		a.call("member", "GET "+tables+"v/rows", "").is(200, `{"amount":"9.50"}`)
		a.call("member", "POST "+space+"/rollups/validate", `{"name":"x","table":"orders","dimensions":[{"name":"id"}]}`).is(200, "no contract")
		a.call("member", "POST "+space+"/models/validate", `{"name":"x","sources":[{"table":"orders"}],"columns":[{"name":"a"}],"filters":["id"]}`).
			is(422, "columns[0].expr", "filters[0]")
		a.call("member", "POST "+space+"/models/suggest-joins", `{"sources":[{"table":"orders"}]}`).is(200, `{"suggestions":[]}`)
		a.call("member", "POST "+space+"/models/suggest-joins", `{"sources":[{"table":"missing"}]}`).is(422, "sources[0].table")

		page := as[catalog.Page[model.Defined[model.Model]]](a.call("member", "GET "+space+"/models", "").is(200))
		require.True(t, page.Items[0].Definition.Published)
	})
}

func TestAViewSaysWhyItHasNoRetentionOrSchedule(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(_ *testing.T, a *api) {
		a.LoadText("t", "n integer", "1")
		a.call("admin", "PUT "+space+"/views/v", `{"name":"v","sources":[{"table":"t"}],"columns":[{"name":"n"}]}`).is(200)
		a.call("admin", "PATCH "+tables+"v", `{"retention":"30d"}`).is(422, "retention", "a view stores no versions")
		a.call("admin", "PATCH "+tables+"v", `{"schedule":"0 6 * * *"}`).is(422, "schedule", "a view stores no versions")
	})
}
