package release_test

import (
	"context"
	"fmt"
	"log"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A host releases a table, and later shows what has changed and that the release has not.
func Example() {
	ctx, who := context.Background(), access.Principal{ID: "finance", Admin: true}
	wh, db := check(duckdb.Open(ctx, duckdb.Config{})), check(catalogdb.Memory()) // A host brings its own *bun.DB.
	defer wh.Close()
	defer db.Close()
	cat := check(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	releases := check(release.Open(ctx, cat))

	type stock struct {
		Item  string
		Count int
	}
	table, dataset, q1 := catalog.Ref{Name: "stock"}, catalog.Ref{Name: "bakery"}, catalog.Ref{Name: "bakery@q1"}
	check(connector.LoadStructs(ctx, cat, who, table, []stock{{"bun", 12}, {"rye", 3}}, catalog.LoadOptions{Key: []string{"item"}}))
	if _, err := releases.SaveDataset(ctx, who, "", release.Definition{Name: "bakery", Members: []string{"stock"}}); err != nil {
		log.Fatal(err)
	}
	check(releases.Create(ctx, who, dataset, "q1"))
	check(releases.RecordDigests(ctx, who, q1)) // A runner would do this in the background.

	check(connector.LoadStructs(ctx, cat, who, table, []stock{{"bun", 12}, {"rye", 5}}, catalog.LoadOptions{}))
	for _, row := range check(releases.DiffRows(ctx, who, dataset, release.Span{From: "q1"}, "stock", catalog.Paging{})).Items {
		fmt.Println(row.Key["item"], row.Change, "from", row.From["count"], "to", row.To["count"])
	}
	for _, result := range check(releases.Verify(ctx, who, q1)) {
		fmt.Println(result.Table, result.Verdict)
	}
	// Output:
	// rye changed from 3 to 5
	// stock ok
}
