package server_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/danielgtaylor/huma/v2/humatest"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A host serves the operations under /data, to the users of its own sessions.
func ExampleMount() {
	ctx := context.Background()
	db := bun.NewDB(orExit(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	defer db.Close()
	wh := orExit(duckdb.Open(ctx, duckdb.Config{}))
	defer wh.Close()
	sessions := map[string]access.Principal{"s1": {ID: "analyst", Spaces: []string{catalog.DefaultSpace}}}

	mux := http.NewServeMux()
	host := humago.New(mux, huma.DefaultConfig("Shop", "1"))
	err := server.Mount(huma.NewGroup(host, "/data"), server.Config{
		Catalog:      orExit(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh})),
		Authenticate: func(r *http.Request) (access.Principal, error) { return sessions[r.Header.Get("X-Session")], nil },
	})
	if err != nil {
		log.Fatal(err)
	}

	request := httptest.NewRequest(http.MethodPost, "/data/v1/spaces/default/query", strings.NewReader(`{"sql":"SELECT 7 AS n"}`))
	request.Header.Set("X-Session", "s1")
	reply := httptest.NewRecorder()
	mux.ServeHTTP(reply, request)
	fmt.Print(reply.Body)
	// Output: [{"n":7}]
}

func TestMountLeavesTheHostItsNames(t *testing.T) {
	t.Parallel()
	type Table struct {
		Legs int `json:"legs"`
	}
	type userKey struct{}
	_, host := humatest.New(t, huma.DefaultConfig("Furniture", "1")) // Its router is not net/http's.
	furniture := func(id, path string) {
		huma.Register(host, huma.Operation{OperationID: id, Method: http.MethodGet, Path: path},
			func(context.Context, *struct{}) (*struct{ Body Table }, error) {
				return &struct{ Body Table }{Table{4}}, nil
			})
	}
	furniture("query", "/healthz")
	group := huma.NewGroup(host, "/data")
	group.UseMiddleware(func(ctx huma.Context, next func(huma.Context)) {
		next(huma.WithValue(ctx, userKey{}, ctx.Header("X-User")))
	})
	a := newAPI(t, enginetest.Pairing{}, nil)
	a.LoadText("t", "n integer", "7")
	a.config.Authenticate = func(r *http.Request) (access.Principal, error) {
		return access.Principal{ID: r.Context().Value(userKey{}).(string), Spaces: []string{"default"}}, nil
	}
	require.NoError(t, server.Mount(group, a.config))
	furniture("get-table", "/table")
	web := httptest.NewServer(host.Adapter())
	defer web.Close()
	a.url = web.URL

	a.call("", "GET /table", "").is(200, `"legs":4`, "$schema")
	a.call("admin", "GET /data"+tables+"t", "").is(401, "request_id")
	a.call("", "GET /data"+tables+"t", "", "X-User", "guest").is(200, `"name":"t"`).lacks("$schema")
	a.call("", "POST /data"+space+"/query", `{"sql":"SELECT n FROM t"}`, "X-User", "guest").is(200, `"n":7`)
	a.call("", "POST /data"+space+"/query", `{"sql":["MARKER"]}`, "X-User", "guest").is(422, "body.sql").lacks("MARKER")

	document := a.call("", "GET /openapi.json", "").is(200, `"/data/v1/spaces/{space}/query"`, `"vintage-query"`, `/VintageTable"`, `/Table"`)
	for _, ref := range regexp.MustCompile(`#/components/schemas/[^"]+`).FindAllString(document.body, -1) {
		require.NotNil(t, host.OpenAPI().Components.Schemas.SchemaFromRef(ref), ref)
	}
}
