// Command shortest is the smallest program that embeds Vintage: a store in memory, one table and one model.
package main

import (
	"context"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/server/embedded"
)

func main() {
	ctx, me := context.Background(), embedded.Admin()
	store := must(embedded.Open(ctx, embedded.Config{InMemory: true})) // Or give a Folder.
	defer store.Close()

	type order struct{ ID, Cents, Quantity int }
	orders := []order{{1, 480, 12}, {2, 160, 40}}
	must(connector.LoadStructs(ctx, store.Catalog, me, catalog.Ref{Name: "orders"}, orders, catalog.LoadOptions{}))
	must(store.Models.Save(ctx, me, catalog.DefaultSpace, model.Model{
		Name:    "sales",
		Sources: []model.Source{{Table: "orders"}},
		Columns: []model.Column{{Name: "id", Key: true}, {Name: "revenue", Expr: "cents * quantity"}},
	}, catalog.SaveOptions{}))
	must(store.Models.Build(ctx, me, catalog.Ref{Name: "sales"}))
	fmt.Println(must(catalog.Select[int](ctx, store.Catalog, me, catalog.Query{SQL: "SELECT sum(revenue) FROM sales"})))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
