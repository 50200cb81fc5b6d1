package managed_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

var (
	manager    = access.Principal{ID: "manager", Admin: true}
	dispatcher = access.Principal{ID: "dispatcher", Spaces: []string{catalog.DefaultSpace}, Groups: []string{"ops"}}
	depotTable = catalog.Ref{Name: "depots"}
)

// openDepots returns a catalog in memory with a managed table, which the group ops can write.
func openDepots(ctx context.Context) (cat *catalog.Catalog, tables *managed.Tables, closeAll func()) {
	db := bun.NewDB(must(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	wh := must(duckdb.Open(ctx, duckdb.Config{}))
	cat = must(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	tables = must(managed.Open(ctx, cat))
	must(tables.Declare(ctx, manager, catalog.DefaultSpace, managed.Declaration{
		Name: "Depots", Writers: []string{"ops"},
		Columns: []managed.Column{{Name: "depot", Type: "string", Key: true}, {Name: "bays", Type: "integer"}},
	}, catalog.SaveOptions{}))
	return cat, tables, func() { _, _ = wh.Close(), db.Close() }
}

func Example() {
	ctx := context.Background()
	db := bun.NewDB(must(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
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

// With an idempotency key, a request that is retried writes its record once.
func ExampleTables_Add() {
	ctx := context.Background()
	_, tables, closeAll := openDepots(ctx)
	defer closeAll()

	addition := managed.Addition{Values: managed.Values{"depot": "north", "bays": 4}, IdempotencyKey: "request-17"}
	must(tables.Add(ctx, dispatcher, depotTable, addition))
	must(tables.Add(ctx, dispatcher, depotTable, addition))

	for _, record := range must(tables.Records(ctx, dispatcher, depotTable, catalog.Paging{})).Items {
		fmt.Println(record.Values.Get("depot"), record.Values.Get("bays"))
	}
	// Output: north 4
}

// A record keeps its whole history, even after it is retracted.
func ExampleTables_Revisions() {
	ctx := context.Background()
	_, tables, closeAll := openDepots(ctx)
	defer closeAll()

	id := must(tables.Add(ctx, dispatcher, depotTable, managed.Addition{Values: managed.Values{"depot": "north"}})).ID
	edit := managed.Edit{BaseRevision: 1, Values: managed.Values{"bays": 6}, Merge: true}
	must(tables.Edit(ctx, dispatcher, depotTable, id, edit))
	must(tables.Retract(ctx, dispatcher, depotTable, id, managed.Retraction{BaseRevision: 2}))

	for _, revision := range must(tables.Revisions(ctx, dispatcher, depotTable, id, catalog.Paging{})).Items {
		fmt.Println(revision.Revision, revision.Action, "by", revision.Author)
	}
	// Output:
	// 3 retracted by dispatcher
	// 2 edited by dispatcher
	// 1 added by dispatcher
}

// An import matches rows to records by the table's key.
func ExampleTables_Import() {
	ctx := context.Background()
	_, tables, closeAll := openDepots(ctx)
	defer closeAll()

	for _, csv := range []string{"depot,bays\nnorth,4\nsouth,2\n", "depot,bays\nnorth,4\nsouth,3\n"} {
		result := must(tables.Import(ctx, dispatcher, depotTable, strings.NewReader(csv), managed.ImportOptions{}))
		fmt.Println(result.Added, "added,", result.Updated, "updated,", result.Unchanged, "unchanged")
	}
	// Output:
	// 2 added, 0 updated, 0 unchanged
	// 0 added, 1 updated, 1 unchanged
}

// An administrator adds a column to a table that has records.
func ExampleTables_Change() {
	ctx := context.Background()
	cat, tables, closeAll := openDepots(ctx)
	defer closeAll()
	must(tables.Add(ctx, dispatcher, depotTable, managed.Addition{Values: managed.Values{"depot": "north", "bays": 4}}))

	table := must(tables.Table(ctx, manager, depotTable))
	declaration := table.Declaration
	gate := managed.Column{Name: "gate", Type: "enum", Values: []string{"open", "locked"}}
	declaration.Columns = append(declaration.Columns, gate)
	must(tables.Change(ctx, manager, catalog.DefaultSpace, declaration, table.Revision, catalog.SaveOptions{}))

	fmt.Println(must(cat.Rows(ctx, dispatcher, depotTable, 0, catalog.Paging{})).Items)
	// Output: [[north 4 NULL]]
}
