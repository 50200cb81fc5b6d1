package model_test

import (
	"context"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// openBakery returns a catalog in memory, with two orders of which the first has two lines.
func openBakery(ctx context.Context, who access.Principal) (cat *catalog.Catalog, closeAll func()) {
	type order struct {
		ID       int64
		Town     string
		Delivery int64
	}
	type line struct{ OrderID, Price int64 }
	db, wh := must(catalogdb.Memory()), must(duckdb.Open(ctx, duckdb.Config{}))
	cat = must(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	must(connector.LoadStructs(ctx, cat, who, catalog.Ref{Name: "orders"}, []order{{1, "Ely", 5}, {2, "Rye", 5}}, catalog.LoadOptions{}))
	must(connector.LoadStructs(ctx, cat, who, catalog.Ref{Name: "lines"}, []line{{1, 20}, {1, 30}, {2, 40}}, catalog.LoadOptions{}))
	return cat, func() { _, _ = wh.Close(), db.Close() }
}

var bakerySources = []model.Source{
	{Table: "orders"},
	{Table: "lines", Parent: "orders", Join: model.Left, Condition: "lines.order_id = orders.id"},
}

func Example() {
	ctx, who := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openBakery(ctx, who)
	defer closeAll()

	models := must(model.Open(ctx, cat))
	must(models.SaveAll(ctx, who, catalog.DefaultSpace, []model.Definition{
		model.Model{
			Name: "sales", Grain: "one row per order", Published: true, Sources: bakerySources,
			Columns: []model.Column{{Name: "id", Key: true}, {Name: "town"}, {Name: "revenue", Expr: "price", Aggregate: model.Sum}},
			Checks:  []model.Check{{Kind: model.Condition, Condition: "revenue > 0"}},
		},
		model.Rollup{
			Name: "by_town", Model: "sales",
			Dimensions: []model.Column{{Name: "town"}},
			Measures:   []model.Column{{Name: "revenue", Aggregate: model.Sum}},
		},
	}, catalog.SaveOptions{}))
	must(models.Build(ctx, who, catalog.Ref{Name: "by_town"}))

	type total struct {
		Town    string
		Revenue int64
	}
	fmt.Println(must(catalog.Select[total](ctx, cat, who, catalog.Query{SQL: "SELECT * FROM by_town ORDER BY town"})))
	// Output: [{Ely 50} {Rye 40}]
}

// A build fails rather than charge the first order's delivery once for each of its lines.
func ExampleModels_Build() {
	ctx, who := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openBakery(ctx, who)
	defer closeAll()

	models := must(model.Open(ctx, cat))
	must(models.Save(ctx, who, catalog.DefaultSpace, model.Model{
		Name: "charges", Sources: bakerySources, Columns: []model.Column{{Name: "delivery", Aggregate: model.Sum}},
	}, catalog.SaveOptions{}))
	_, err := models.Build(ctx, who, catalog.Ref{Name: "charges"})
	fmt.Println(err)
	// Output: charges: delivery would count a row of orders 2 times, because of the left join of lines to orders (lines.order_id = orders.id): aggregate before joining, or if that is meant give the column repeats: true
}

func ExampleModels_Preview() {
	ctx, who := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openBakery(ctx, who)
	defer closeAll()

	preview := must(must(model.Open(ctx, cat)).Preview(ctx, who, catalog.DefaultSpace, model.View{
		Name: "dear_lines", Sources: bakerySources, Filters: []string{"lines.price > 25"},
		Columns: []model.Column{{Name: "town", Expr: "orders.town"}, {Name: "price", Expr: "lines.price"}},
		Order:   []warehouse.Sort{{Column: "price", Descending: true}},
	}))
	fmt.Println(preview.SQL)
	// Output:
	// SELECT
	//   orders.town AS town,
	//   lines.price AS price
	// FROM orders
	// LEFT JOIN lines ON lines.order_id = orders.id
	// WHERE lines.price > 25
	// ORDER BY price DESC
}
