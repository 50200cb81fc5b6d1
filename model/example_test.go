package model_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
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
	db := bun.NewDB(must(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	wh := must(duckdb.Open(ctx, duckdb.Config{}))
	cat = must(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	orders, lines := []order{{1, "Ely", 5}, {2, "Rye", 5}}, []line{{1, 20}, {1, 30}, {2, 40}}
	must(connector.LoadStructs(ctx, cat, who, catalog.Ref{Name: "orders"}, orders, catalog.LoadOptions{}))
	must(connector.LoadStructs(ctx, cat, who, catalog.Ref{Name: "lines"}, lines, catalog.LoadOptions{}))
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

// A check fails the build, or with Warn only adds a warning to its run.
func ExampleCheck() {
	ctx, who := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openBakery(ctx, who)
	defer closeAll()
	models := must(model.Open(ctx, cat))

	must(models.Save(ctx, who, catalog.DefaultSpace, model.Derived{
		Name: "deliveries", SQL: "SELECT id, town FROM orders", Key: []string{"id"},
		Checks: []model.Check{
			{Kind: model.NotNull, Columns: []string{"town"}},
			{Kind: model.AcceptedValues, Columns: []string{"town"}, Values: []string{"Ely"}, Warn: true},
		},
	}, catalog.SaveOptions{}))
	run := must(models.Build(ctx, who, catalog.Ref{Name: "deliveries"}))
	fmt.Println(run.State, run.Warnings)
	// Output: succeeded [checks[1]: town must be an accepted value, and fails on 1 of 2 rows: town has "Rye" on 1 row]
}

// A view stores nothing, so it can be read as soon as it is saved.
func ExampleView() {
	ctx, who := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openBakery(ctx, who)
	defer closeAll()
	models := must(model.Open(ctx, cat))

	must(models.Save(ctx, who, catalog.DefaultSpace, model.View{
		Name: "large_lines", Sources: []model.Source{{Table: "lines"}},
		Columns: []model.Column{{Name: "price"}}, Filters: []string{"price > 25"},
	}, catalog.SaveOptions{}))
	fmt.Println(must(catalog.Select[int](ctx, cat, who, catalog.Query{SQL: "SELECT sum(price) FROM large_lines"})))
	// Output: [70]
}

// An editor shows every error beside its field.
func ExampleModels_Validate() {
	ctx, who := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openBakery(ctx, who)
	defer closeAll()
	models := must(model.Open(ctx, cat))

	_, err := models.Validate(ctx, who, catalog.DefaultSpace, model.Model{
		Name: "sales", Sources: []model.Source{{Table: "orders"}},
		Columns: []model.Column{{Name: "place", Expr: "city"}}, Filters: []string{"delivery + 1"},
	})
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok {
		for _, fault := range invalid.Faults {
			fmt.Println(fault.Field)
		}
	}
	// Output:
	// columns[0].expr
	// filters[0]
}

// An editor shows some rows of a definition that is not saved.
func ExampleModels_Sample() {
	ctx, who := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openBakery(ctx, who)
	defer closeAll()
	models := must(model.Open(ctx, cat))

	sample := must(models.Sample(ctx, who, catalog.DefaultSpace, model.Model{
		Name: "takings", Sources: bakerySources,
		Columns: []model.Column{{Name: "revenue", Expr: "price", Aggregate: model.Sum}},
	}, 10))
	fmt.Println(sample.Columns.Names(), sample.Rows)
	// Output: [revenue] [[90]]
}

// A definition that was read carries its revision, so a stale copy cannot be saved.
func ExampleGet() {
	ctx, who := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openBakery(ctx, who)
	defer closeAll()
	models := must(model.Open(ctx, cat))

	towns := model.Derived{Name: "towns", SQL: "SELECT town FROM orders"}
	must(models.Save(ctx, who, catalog.DefaultSpace, towns, catalog.SaveOptions{}))

	edited := *must(model.Get[model.Derived](ctx, models, who, catalog.Ref{Name: "towns"})).Definition
	edited.SQL = "SELECT DISTINCT town FROM orders"
	fmt.Println(must(models.Save(ctx, who, catalog.DefaultSpace, edited, catalog.SaveOptions{})).Table.Revision)

	edited.SQL = "SELECT upper(town) AS town FROM orders"
	_, err := models.Save(ctx, who, catalog.DefaultSpace, edited, catalog.SaveOptions{})
	fmt.Println(errors.Is(err, catalog.ErrConflict))
	// Output:
	// 2
	// true
}

func ExampleModels_Measure() {
	ctx, who := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openBakery(ctx, who)
	defer closeAll()

	models := must(model.Open(ctx, cat))
	must(models.Save(ctx, who, catalog.DefaultSpace, model.Model{
		Name: "sales", Grain: "one row per line", Sources: bakerySources,
		Columns: []model.Column{{Name: "town"}, {Name: "price"}, {Name: "delivery"}},
		Measures: []model.Measure{
			{Name: "goods", Expr: "price", Aggregate: model.Sum},
			{Name: "delivery", Aggregate: model.Sum}, // Ely's order has two lines, and counts once.
			{Name: "revenue", Expr: "goods + delivery"},
		},
	}, catalog.SaveOptions{}))
	must(models.Build(ctx, who, catalog.Ref{Name: "sales"}))

	type total struct {
		Town              string
		Delivery, Revenue int64
	}
	question := model.Question{Model: "sales", Measures: []string{"delivery", "revenue"}, By: []string{"town"}}
	fmt.Println(must(warehouse.Collect[total](ctx, must(models.Measure(ctx, who, catalog.DefaultSpace, question)))))
	// Output: [{Ely 5 55} {Rye 5 45}]
}
