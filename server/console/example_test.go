package console_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/console"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A host serves the console beside the API, to the users of its own sessions.
func ExampleNew() {
	ctx := context.Background()
	db := bun.NewDB(orExit(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	defer db.Close()
	wh := orExit(duckdb.Open(ctx, duckdb.Config{}))
	defer wh.Close()
	cat := orExit(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	analyst := access.Principal{ID: "analyst", Spaces: []string{catalog.DefaultSpace}}
	depots := []struct{ Town string }{{"Leeds"}}
	orExit(connector.LoadStructs(ctx, cat, analyst, catalog.Ref{Name: "depots"}, depots, catalog.LoadOptions{}))

	sessions := map[string]access.Principal{"s1": analyst}
	cfg := server.Config{
		Catalog:      cat,
		Runner:       runner.New(cat, runner.Config{}), // A real host keeps its Run going.
		Authenticate: func(r *http.Request) (access.Principal, error) { return sessions[r.Header.Get("X-Session")], nil },
	}
	cfg.Console = orExit(console.New(cfg))
	handler := orExit(server.New(cfg))

	request := httptest.NewRequest(http.MethodGet, console.Path+"spaces/default/tables", nil)
	request.Header.Set("X-Session", "s1")
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, request)
	fmt.Println(reply.Code, "lists depots:", strings.Contains(reply.Body.String(), "depots"))
	// Output: 200 lists depots: true
}
