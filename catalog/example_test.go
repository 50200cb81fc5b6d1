package catalog_test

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
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A host loads structs, queries them, and decides who else may.
func Example() {
	ctx := context.Background()
	db := bun.NewDB(check(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	defer db.Close()
	wh := check(duckdb.Open(ctx, duckdb.Config{}))
	defer wh.Close()
	cat := check(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))

	owner := access.Principal{ID: "owner", Spaces: []string{catalog.DefaultSpace}}
	guest := access.Principal{ID: "guest", Spaces: []string{catalog.DefaultSpace}}
	type Depot struct {
		Town string
		Vans int
	}
	depots := catalog.Ref{Name: "depots"}
	check(connector.LoadStructs(ctx, cat, owner, depots, []Depot{{"Leeds", 4}, {"York", 9}}, catalog.LoadOptions{Private: true}))

	large := catalog.Query{SQL: "SELECT * FROM depots WHERE vans > ?", Params: []any{5}}
	fmt.Println(catalog.Select[Depot](ctx, cat, guest, large))
	if err := cat.Grant(ctx, owner, catalog.KindTable, depots, access.Grant{User: "guest", Level: access.Read}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(catalog.Select[Depot](ctx, cat, guest, large))
	// Output:
	// [] there is no table "depots" that you can see
	// [{York 9}] <nil>
}
