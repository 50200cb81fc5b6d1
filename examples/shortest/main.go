// Command shortest is the smallest program that embeds Vintage: a catalog in memory, one table and one model.
package main

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func main() {
	ctx, me := context.Background(), access.Principal{ID: "me", Spaces: []string{catalog.DefaultSpace}}
	db := bun.NewDB(must(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	wh := must(duckdb.Open(ctx, duckdb.Config{})) // In memory; or give a Path.
	defer wh.Close()
	cat := must(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	models := must(model.Open(ctx, cat))

	type order struct{ ID, Cents, Quantity int }
	orders := []order{{1, 480, 12}, {2, 160, 40}}
	must(connector.LoadStructs(ctx, cat, me, catalog.Ref{Name: "orders"}, orders, catalog.LoadOptions{}))
	must(models.Save(ctx, me, catalog.DefaultSpace, model.Model{
		Name:    "sales",
		Sources: []model.Source{{Table: "orders"}},
		Columns: []model.Column{{Name: "id", Key: true}, {Name: "revenue", Expr: "cents * quantity"}},
	}, catalog.SaveOptions{}))
	must(models.Build(ctx, me, catalog.Ref{Name: "sales"}))
	fmt.Println(must(catalog.Select[int](ctx, cat, me, catalog.Query{SQL: "SELECT sum(revenue) FROM sales"})))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
