// Command story shows the whole workflow: import, build, release, change the source, and read both the new
// total and the released one.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/embedded"
)

func main() {
	ctx, me := context.Background(), embedded.Admin()
	store := must(embedded.Open(ctx, embedded.Config{InMemory: true}))
	defer store.Close()
	cat, models, releases := store.Catalog, store.Models, store.Releases
	load := func(table, csv string) {
		must(file.Import(ctx, cat, me, catalog.Ref{Name: table}, strings.NewReader(csv), file.Options{}))
	}

	load("products", "code,price\n0101,4.80\n0201,1.60\n")
	load("orders", "id,product,quantity\n1,0101,12\n2,0201,40\n")
	must(models.Save(ctx, me, catalog.DefaultSpace, model.Model{
		Name: "sales",
		Sources: []model.Source{
			{Alias: "o", Table: "orders"},
			{Alias: "p", Table: "products", Parent: "o", Join: model.Left, Condition: "p.code = o.product"},
		},
		Columns: []model.Column{{Name: "id", Key: true}, {Name: "revenue", Expr: "p.price * o.quantity"}},
	}, catalog.SaveOptions{}))
	must(models.Build(ctx, me, catalog.Ref{Name: "sales"}))
	must(releases.SaveDataset(ctx, me, catalog.DefaultSpace, release.Definition{Name: "bakery", Members: []string{"sales"}}))
	must(releases.Create(ctx, me, catalog.Ref{Name: "bakery"}, "march"))

	load("orders", "id,product,quantity\n1,0101,12\n")
	must(models.Build(ctx, me, catalog.Ref{Name: "sales"}))
	total := catalog.Query{SQL: "SELECT sum(revenue) FROM sales"}
	fmt.Println("now", must(catalog.Select[string](ctx, cat, me, total)))
	fmt.Println("march", must(release.Select[string](ctx, releases, me, "bakery@march", total)))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
