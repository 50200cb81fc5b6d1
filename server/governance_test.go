package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
)

type identified struct{ ID string }

func TestAccessOverHTTP(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.LoadText("pay", "salary integer", "4711")
		a.call("member", "PUT "+space+"/derived/total", `{"name":"total","sql":"SELECT sum(salary) AS s FROM pay"}`).is(200)
		a.call("member", "POST "+space+"/build?wait=true", `{}`).is(200, "succeeded")

		a.call("colleague", "POST "+tables+"pay/restrict", "").is(403)
		a.call("member", "POST "+tables+"pay/restrict", "").is(200, `"restricted":true`)
		a.call("colleague", "GET "+tables+"pay", "").is(404)
		a.call("colleague", "GET "+tables+"total/rows", "").is(403).lacks("4711", "pay")
		for _, path := range []string{space + "/tables?search=salary", tables + "total/lineage", tables + "total/versions", tables + "total/revisions", space + "/runs"} {
			a.call("colleague", "GET "+path, "").is(200).lacks("pay")
		}
		a.call("member", "PUT "+tables+"pay/clearances/total", "").is(204)
		a.call("colleague", "GET "+tables+"total/download?format=csv", "").is(200, "4711")
		a.call("member", "DELETE "+tables+"pay/clearances/total", "").is(204)
		a.call("colleague", "GET "+tables+"total/download", "").is(403)

		request := as[identified](a.call("colleague", "POST "+tables+"pay/requests", `{"reason":"the audit"}`).is(201))
		a.call("member", "GET "+space+"/requests?state=waiting", "").is(200, "the audit")
		a.call("member", "POST "+space+"/requests/"+request.ID+"/approve", "").is(200, "approved")
		a.call("colleague", "GET "+tables+"total/rows", "").is(200, "4711")
		a.call("colleague", "GET "+space+"/requests/"+request.ID, "").is(200, "approved").lacks("needs")
		a.call("member", "GET "+tables+"pay/dependents", "").is(200, `["the table total"]`)
		a.call("colleague", "GET "+tables+"pay/dependents", "").is(403)

		a.call("admin", "POST /v1/groups", `{"name":"finance"}`).is(200)
		a.call("member", "POST "+tables+"pay/grants", `{"group":"finance","level":"edit"}`).is(204)
		a.call("member", "POST "+tables+"pay/grants", `{"group":"nobody","level":"edit"}`).is(422, "body.group")
		a.call("member", "POST "+tables+"pay/grants", `{"user":"outsider","level":"read"}`).is(422, "body.user")
		a.call("member", "POST "+tables+"pay/grants", `{"user":"colleague"}`).is(204)
		a.call("member", "GET "+tables+"pay/access", "").is(200, `{"group":"finance","level":"edit"}`).lacks("colleague")
		a.call("member", "DELETE /v1/groups/finance", "").is(403)
		a.call("admin", "DELETE /v1/groups/finance", "").is(204)
		a.call("admin", "DELETE /v1/groups/finance", "").is(404)
		a.call("admin", "GET /v1/groups", "").is(200).lacks("finance")
		a.call("admin", "POST /v1/groups", `{"name":"finance"}`).is(200)
		a.call("member", "GET "+tables+"pay/access", "").is(200, `"finance (deleted `).lacks(`"finance"`)
		a.call("member", "PUT "+tables+"total/owner", `{"owner":"colleague"}`).is(204)
		a.call("member", "GET "+space+"/audit", "").is(403)
		a.call("admin", "GET "+space+"/audit", "").is(200, "table.restrict", "table.clear", "table.revoke", "table.transfer")

		a.call("member", "PUT "+space+"/datasets/mine", `{"name":"mine","private":true}`).is(200)
		a.call("colleague", "GET "+space+"/datasets/mine", "").is(404)
		a.call("member", "POST "+space+"/datasets/mine/grants", `{"user":"colleague","level":"read"}`).is(204)
		a.call("colleague", "GET "+space+"/datasets/mine", "").is(200)

		a.call("admin", "DELETE /v1/spaces/other", "").is(204)
		a.call("admin", "POST /v1/spaces", `{"name":"other"}`).is(201)
		a.call("outsider", "GET /v1/spaces/other/tables", "").is(404)
	})
}

func TestLifecycleOverHTTP(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.LoadText("t", "n integer", "1")
		a.LoadText("t", "n integer", "2")
		const definition = `{"origin":"model","body":{"name":"m","sources":[{"table":"t"}],"columns":[{"name":"n"}]}}`
		a.call("member", "POST "+space+"/sample", definition).is(200, `{"n":2}`, `"partial":false`)
		draft := space + "/drafts/" + as[identified](a.call("member", "POST "+space+"/drafts", definition).is(201)).ID
		a.call("member", "POST "+draft+"/preview", "").is(200, `{"n":2}`)
		a.call("colleague", "GET "+draft+"/preview", "").is(404)
		a.call("member", "POST "+draft+"/save", "").is(200, `"created"`)
		a.call("member", "POST "+space+"/tables", `{"origin":"model","base_revision":7,"body":{"name":"m"}}`).is(409, `"head":{`)

		a.call("member", "PATCH "+tables+"m", `{"schedule":"0 0 31 2 *"}`).is(422, "body.schedule", "never comes")
		a.call("member", "PATCH "+tables+"m", `{"retention":"30d"}`).is(200, `"retention":"30d"`)
		a.call("member", "GET "+tables+"m/revisions/1/compare", "").is(200, `"field":"retention"`)
		a.call("member", "POST "+tables+"m/revisions/1/restore", "").is(200, `"revision":3`).lacks("retention")
		a.call("member", "GET /v1/schedule?cron=0+6+*+*+6-7&count=1&after=2026-12-26T07:00:00Z", "").is(200, "2026-12-27T06:00:00Z")

		start := func() string {
			return space + "/runs/" + as[struct{ Runs []catalog.Run }](a.call("member", "POST "+space+"/build", `{"tables":["m"]}`).is(202, "pending")).Runs[0].ID
		}
		a.call("member", "POST "+start()+"/cancel", "").is(200, "canceled")
		run := start()
		require.NoError(t, a.config.Runner.Drain(t.Context()))
		a.call("colleague", "GET "+run, "").is(200, "succeeded", `"rows":1`)

		a.call("member", "PUT "+space+"/consumers/board", `{"name":"board","reads":[{"table":"m","columns":["n"]}]}`).is(200)
		a.call("member", "GET "+tables+"t/columns/n/lineage", "").is(200, `"board"`, `{"table":"m","column":"n"}`)
		a.call("member", "POST "+tables+"t/versions/1/restore", "").is(200, `"version":1`)
		a.call("member", "POST "+tables+"m/disable", "").is(200, `"enabled":false`)
		a.call("member", "POST "+space+"/build?wait=true", `{"tables":["m"]}`).is(409, "disabled")
		a.call("member", "POST "+tables+"m/trash", "").is(200)
		a.call("member", "GET "+space+"/tables?state=trashed", "").is(200, `"name":"m"`)
		a.call("member", "DELETE "+tables+"m", "").is(409, "board")
		a.call("member", "DELETE "+space+"/consumers/board", "").is(204)
		a.call("member", "DELETE "+tables+"m", "").is(204)
		a.call("member", "POST /v1/sweep", "").is(403)
		a.call("admin", "POST /v1/sweep", "").is(200, `"versions":0`)
	})
}
