package managed_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	db := must(catalogdb.Memory()) // A host brings its own *bun.DB.
	defer db.Close()
	wh := must(duckdb.Open(ctx, duckdb.Config{}))
	defer wh.Close()
	cat := must(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	tables := must(managed.Open(ctx, cat))

	admin := access.Principal{ID: "admin", Admin: true}
	must(tables.Declare(ctx, admin, catalog.DefaultSpace, managed.Declaration{
		Name: "Depots", Writers: []string{"ops"},
		Columns: []managed.Column{{Name: "depot", Type: "string", Key: true}, {Name: "bays", Type: "integer"}},
	}, catalog.SaveOptions{}))

	writer := access.Principal{ID: "writer", Spaces: []string{catalog.DefaultSpace}, Groups: []string{"ops"}}
	depots := catalog.Ref{Name: "depots"}
	record := must(tables.Add(ctx, writer, depots, managed.Addition{Values: managed.Values{"depot": "north", "bays": 4}}))
	edit := managed.Edit{BaseRevision: record.Revision, Values: managed.Values{"bays": 6}, Merge: true}
	must(tables.Edit(ctx, writer, depots, record.ID, edit))

	_, err := tables.Edit(ctx, writer, depots, record.ID, edit)
	if conflict, ok := errors.AsType[*catalog.ConflictError](err); ok {
		fmt.Println("already at revision", conflict.Current.(managed.Record).Revision)
	}
	fmt.Println(must(catalog.Select[int64](ctx, cat, writer, catalog.Query{SQL: "SELECT bays FROM depots"})))
	// Output:
	// already at revision 2
	// [6]
}
