package server_test

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// A host serves the API with the built-in accounts, and a program calls it with a token.
func ExampleNew() {
	ctx := context.Background()
	db := bun.NewDB(orExit(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	defer db.Close()
	wh := orExit(duckdb.Open(ctx, duckdb.Config{}))
	defer wh.Close()
	accounts := orExit(access.OpenAccounts(ctx, db))
	cat := orExit(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh, Directory: accounts}))
	handler := orExit(server.New(server.Config{Catalog: cat, Accounts: accounts, Logger: slog.New(slog.DiscardHandler)}))

	operator := access.Principal{ID: "operator", Admin: true}
	orExit(accounts.AddUser(ctx, operator, access.User{Name: "analyst", Spaces: []string{catalog.DefaultSpace}}))
	token := orExit(accounts.AddToken(ctx, operator, "analyst", access.TokenOptions{Life: time.Hour}))

	for _, secret := range []string{"a guess", token.Secret} {
		request := httptest.NewRequest(http.MethodGet, "/v1/spaces/default/tables", nil)
		request.Header.Set("Authorization", "Bearer "+secret)
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, request)
		fmt.Println(reply.Code)
	}
	// Output:
	// 401
	// 200
}
