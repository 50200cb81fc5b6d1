package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/client"
	"github.com/vintage-data/vintage/server/embedded"
)

func Example() {
	ctx := context.Background()
	url, token, stop := serve(embedded.Config{InMemory: true}, server.Limits{})
	defer stop()

	c := must(client.New(client.Config{URL: url, Token: token}))
	orders := strings.NewReader("id,town,total\n1,Leeds,57.60\n2,York,64.05\n3,Hull,9.99\n")
	must(c.Import(ctx, "orders", orders, client.ImportOptions{}))

	type order struct {
		Town  string
		Total decimal.Decimal
	}
	fmt.Println(must(client.Select[order](ctx, c, client.Query{
		SQL:    "SELECT town, total FROM orders WHERE id IN (?) ORDER BY id",
		Params: []any{[]int{2, 3}},
	})))

	_, err := c.Table(ctx, "refunds")
	fmt.Println(errors.Is(err, catalog.ErrNotFound))
	// Output:
	// [{York 64.05} {Hull 9.99}]
	// true
}

// serve starts a server, as vintage serve does, and makes a token for its administrator.
func serve(cfg embedded.Config, limits server.Limits) (url, token string, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	store, admin := must(embedded.Open(ctx, cfg)), embedded.Admin()
	web := httptest.NewServer(must(server.New(server.Config{
		Catalog: store.Catalog, Accounts: store.Accounts, Models: store.Models, Releases: store.Releases,
		Managed: store.Managed, Runner: store.Runner, Limits: limits,
	})))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		store.Runner.Run(ctx)
	}()
	return web.URL, must(store.Accounts.AddToken(ctx, admin, admin.ID, access.TokenOptions{})).Secret, func() {
		web.Close()
		cancel()
		<-stopped
		store.Close()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
