package apply_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

var baker = access.Principal{ID: "baker", Spaces: []string{catalog.DefaultSpace}}

// openBakery returns a catalog in memory with the table orders, and an applier for its models.
func openBakery(ctx context.Context) (cat *catalog.Catalog, applier *apply.Applier, closeAll func()) {
	db := bun.NewDB(check(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	wh := check(duckdb.Open(ctx, duckdb.Config{}))
	cat = check(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	orders := []struct{ Cents int }{{480}, {160}}
	check(connector.LoadStructs(ctx, cat, baker, catalog.Ref{Name: "orders"}, orders, catalog.LoadOptions{}))

	models := check(model.Open(ctx, cat))
	return cat, apply.New(cat, models.Sections()...), func() { _, _ = wh.Close(), db.Close() }
}

var bakeryFiles = []apply.File{{Name: "bakery.yaml", Content: `
models:
  - name: revenue
    sources: [{table: orders}]
    columns: [{name: cents, aggregate: sum}]
`}}

// A dry run saves nothing, and applying a file again changes nothing.
func Example() {
	ctx := context.Background()
	_, applier, closeAll := openBakery(ctx)
	defer closeAll()

	for _, dryRun := range []bool{true, false, false} {
		for _, result := range check(applier.Apply(ctx, baker, apply.Request{Files: bakeryFiles, DryRun: dryRun})) {
			fmt.Println(result.Change, result.Section, result.Name)
		}
	}
	// Output:
	// created models revenue
	// created models revenue
	// unchanged models revenue
}

// What someone changed outside the files stays, and is reported, until an apply overwrites it.
func Example_drift() {
	ctx := context.Background()
	cat, applier, closeAll := openBakery(ctx)
	defer closeAll()
	check(applier.Apply(ctx, baker, apply.Request{Files: bakeryFiles}))

	check(cat.Amend(ctx, baker, catalog.Ref{Name: "revenue"}, catalog.Amendment{Description: new("In cents")}))

	result := check(applier.Apply(ctx, baker, apply.Request{Files: bakeryFiles}))[0]
	fmt.Println(result.Change, result.Drift)
	result = check(applier.Apply(ctx, baker, apply.Request{Files: bakeryFiles, Overwrite: true}))[0]
	fmt.Println(result.Change, result.Replaced[0].Field)
	// Output:
	// unchanged [description is "In cents" in the store, and not set in the file]
	// updated description
}

// A plan shows what a change does to the totals, and promoting it builds nothing.
func ExampleApplier_Plan() {
	ctx := context.Background()
	cat, applier, closeAll := openBakery(ctx)
	defer closeAll()

	plan := check(applier.Plan(ctx, baker, apply.Request{Files: bakeryFiles}))
	table := plan.Tables[0]
	fmt.Println(table.Table, table.Change, table.Totals[0].Name, *table.Totals[0].After)

	check(applier.Promote(ctx, baker, "", plan.ID))
	fmt.Println(check(catalog.Select[int](ctx, cat, baker, catalog.Query{SQL: "SELECT cents FROM revenue"})))
	// Output:
	// revenue added cents 640
	// [640]
}
