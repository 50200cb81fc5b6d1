package server_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func openConnections(t *testing.T, cat *catalog.Catalog) *connector.Connections {
	connections, err := connector.Open(t.Context(), cat, connector.Config{
		Kinds: []connector.Kind{sqlite.Kind()}, SecretsKey: connector.KeyFile(filepath.Join(t.TempDir(), "key")),
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, connections.Close()) })
	return connections
}

func TestAConnectionsFourStages(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		path := filepath.Join(t.TempDir(), "shop.sqlite")
		source, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		defer source.Close()
		_, err = source.ExecContext(t.Context(), "CREATE TABLE orders (id INTEGER PRIMARY KEY); INSERT INTO orders VALUES (9007199254740995)")
		require.NoError(t, err)
		const shop, link = "/v1/connections/shop", space + "/connections/shop"
		body := `{"name":"shop","kind":"sqlite","url":"` + path + `","spaces":["default"]}`

		a.call("admin", "PUT "+shop, body).is(200, `"online":true`).lacks(path)
		for request, body := range map[string]string{
			"PUT " + shop: body, "GET " + shop: "", "DELETE " + shop: "", "GET /v1/connections": "", "GET " + shop + "/tables": "", "POST " + shop + "/discover": "",
			"POST " + link + "/expose": `{"expose":[{"table":"*"}]}`, "POST " + link + "/hide": `{"tables":["*"]}`, "GET " + space + "/doctor": "",
		} {
			a.call("member", request, body).is(403).lacks("orders")
		}
		a.call("member", "GET "+space+"/connections", "").is(200, `"name":"shop"`).lacks("spaces")
		a.call("outsider", "GET /v1/spaces/other/connections", "").is(200, `"items":[]`)
		a.call("admin", "GET /v1/connections?limit=1", "").is(200, `"spaces":["default"]`).lacks(path)
		a.call("admin", "POST "+shop+"/discover", "").is(200, `"key":["id"]`, `"exposed":[]`)
		a.call("admin", "GET "+space+"/doctor?name=shop", "").is(200, `"state":"nothing_exposed"`)
		a.call("member", "GET "+tables+"orders/rows", "").is(404)

		a.call("admin", "GET "+link+"/exposures?table=orders", "").is(200, `"items":[]`)
		a.call("member", "GET "+link+"/exposures?table=orders", "").is(403)
		a.call("admin", "POST "+link+"/expose?dry_run=true", `{"expose":[{"table":"*"}]}`).is(200, `"created"`)
		a.call("admin", "POST "+link+"/expose", `{"expose":[{"table":"orders","columns":["x"]}]}`).is(422, "body.expose[0].columns[0]")
		a.call("admin", "POST "+link+"/expose", `{"expose":[{"table":"orders","cache":"1m","types":{"id":"decimal(38,0)"}}]}`).is(200, `"created"`)
		a.call("member", "GET "+tables+"orders/rows", "").is(200, `"9007199254740995"`)
		a.call("member", "POST "+space+"/captures", `{"name":"log","connection":"shop","query":"DELETE FROM orders"}`).is(422, "body.query")
		a.call("member", "POST "+space+"/captures", `{"name":"log","connection":"shop","query":"SELECT id FROM orders","mode":"append"}`).is(201, "captured_at")

		a.call("admin", "POST "+link+"/hide", `{"tables":["orders"]}`).is(200, "the table log")
		a.call("member", "GET "+tables+"orders/rows", "").is(404)
		a.call("admin", "DELETE "+shop, "").is(409, "default/log")
	})
}

func TestARefusedBodyDoesNotEchoItsCredentials(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	for _, body := range []string{
		`{"name":"db","kind":"sqlite","secret":"hunter2","surplus":1}`,
		`{"name":"db","secret":"hunter2"}`,
		`{"name":"db","kind":"sqlite","secret":["hunter2"]}`,
		`{"name":"db","kind":"oracle","url":"oracle://u:hunter2@host"}`,
	} {
		a.call("admin", "PUT /v1/connections/db", body).is(422).lacks("hunter2")
	}
	a.call("admin", "PUT /v1/connections/db", `{"secret":"hunter2"`).is(400).lacks("hunter2")
	a.call("admin", "POST "+space+"/apply", `{"env":{"URL":"hunter2"}}`).is(422).lacks("hunter2")
}

func TestWhatWasReadOfAConnectionCanBeSentBackOnce(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		path := filepath.Join(t.TempDir(), "shop.sqlite")
		source, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		defer source.Close()
		_, err = source.ExecContext(t.Context(), `CREATE TABLE orders (id INTEGER, card TEXT); INSERT INTO orders VALUES (1, 'secret');
			CREATE VIEW cards AS SELECT card FROM orders`)
		require.NoError(t, err)
		const shop, link = "/v1/connections/shop", space + "/connections/shop"
		a.call("admin", "PUT "+shop, `{"name":"shop","kind":"sqlite","url":"`+path+`","spaces":["default"]}`).is(200, `"revision":1`)
		a.call("admin", "POST "+link+"/expose", `{"expose":[{"table":"*"},{"table":"orders","columns":["id"]}]}`).
			is(200, `"left_out":[{"table":"cards","reason":"it can show rows of orders, which is narrowed"}]`)

		read := a.call("admin", "GET "+shop, "").is(200).body
		a.call("admin", "PUT "+shop, read).is(200, `"revision":1`, `"online":true`)
		a.call("admin", "PUT "+shop, `{"name":"shop","kind":"sqlite","description":"Theirs"}`).is(200, `"revision":2`)
		a.call("admin", "PUT "+shop, read).is(409, `"head"`, "Theirs").lacks(path)

		a.call("admin", "POST "+link+"/hide", `{"tables":["orders"]}`).is(200)
		a.call("admin", "POST "+link+"/expose", `{"expose":[{"table":"orders"}]}`).is(200)
		a.call("member", "GET "+tables+"orders/rows", "").is(200).lacks("secret")
		a.call("admin", "POST "+link+"/expose", `{"expose":[{"table":"orders","columns":[],"revision":9}]}`).is(409, `"columns":["id"]`)
		a.call("admin", "POST "+link+"/expose", `{"expose":[{"table":"orders","columns":[],"revision":1}]}`).is(409, `"revision":2`)
		a.call("admin", "POST "+link+"/expose", `{"expose":[{"table":"orders","columns":[],"revision":2}]}`).is(200)
		a.call("member", "GET "+tables+"orders/rows", "").is(200, "secret")
	})
}
