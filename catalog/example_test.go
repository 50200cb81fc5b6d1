package catalog_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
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
	rows := []Depot{{"Leeds", 4}, {"York", 9}}
	check(connector.LoadStructs(ctx, cat, owner, depots, rows, catalog.LoadOptions{Private: true}))

	large := catalog.Query{SQL: "SELECT * FROM depots WHERE vans > ?", Params: []any{5}}
	fmt.Println(catalog.Select[Depot](ctx, cat, guest, large))
	if err := cat.Grant(ctx, owner, catalog.KindTable, depots, access.Grant{User: "guest", Level: access.Read}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(catalog.Select[Depot](ctx, cat, guest, large))
	// Output:
	// [] there is no table "depots" that you can see (line 1, column 15)
	// [{York 9}] <nil>
}

// The other examples start from these.
var (
	operator    = access.Principal{ID: "operator", Admin: true}
	planner     = access.Principal{ID: "planner", Spaces: []string{catalog.DefaultSpace}}
	analyst     = access.Principal{ID: "analyst", Spaces: []string{catalog.DefaultSpace}}
	depotsTable = catalog.Ref{Name: "depots"}
)

type depot struct {
	Town string
	Vans int
}

func memoryStores(ctx context.Context) (cfg catalog.Config, closeAll func()) {
	db := bun.NewDB(check(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	wh := check(duckdb.Open(ctx, duckdb.Config{}))
	return catalog.Config{DB: db, Warehouse: wh}, func() { _, _ = wh.Close(), db.Close() }
}

// openDepots returns a catalog in memory with the table depots, which planner owns.
func openDepots(ctx context.Context) (cat *catalog.Catalog, closeAll func()) {
	cfg, closeAll := memoryStores(ctx)
	cat = check(catalog.Open(ctx, cfg))
	loadDepots(ctx, cat, depot{"Leeds", 4}, depot{"York", 9})
	return cat, closeAll
}

func loadDepots(ctx context.Context, cat *catalog.Catalog, rows ...depot) {
	check(connector.LoadStructs(ctx, cat, planner, depotsTable, rows, catalog.LoadOptions{}))
}

// Query streams a result that is too large to hold in memory.
func ExampleCatalog_Query() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()

	rows := check(cat.Query(ctx, analyst, catalog.Query{SQL: "SELECT town, vans * 2 AS seats FROM depots ORDER BY town"}))
	fmt.Println(rows.Schema().Names())
	for row, err := range warehouse.All(ctx, rows) { // All closes the reader.
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(row[0].String(), row[1].Int())
	}
	// Output:
	// [town seats]
	// Leeds 8
	// York 18
}

// A host pages through a table. Every list in the library is paged in this way.
func ExampleCatalog_Rows() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()

	for paging := (catalog.Paging{Limit: 1}); ; {
		page := check(cat.Rows(ctx, analyst, depotsTable, 0, paging)) // Version 0 is the current one.
		fmt.Println(page.Items)
		if page.NextCursor == "" {
			break
		}
		paging.Cursor = page.NextCursor
	}
	// Output:
	// [[Leeds 4]]
	// [[York 9]]
}

// A host describes a table, so that people can find it.
func ExampleCatalog_Tables() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()

	check(cat.Amend(ctx, planner, depotsTable, catalog.Amendment{Description: new("Where the fleet is parked")}))

	found := check(cat.Tables(ctx, analyst, catalog.DefaultSpace, catalog.TableFilter{Search: "fleet"}, catalog.Paging{}))
	for _, table := range found.Items {
		fmt.Println(table.Name, table.Columns.Names(), table.Rows)
	}
	// Output: depots [town vans] 2
}

// Each tenant gets a space, and sees nothing of the others.
func ExampleCatalog_CreateSpace() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()

	check(cat.CreateSpace(ctx, operator, "north"))
	tenant := access.Principal{ID: "tenant", Spaces: []string{"north"}}
	table := catalog.Ref{Space: "north", Name: "depots"}
	check(connector.LoadStructs(ctx, cat, tenant, table, []depot{{"Perth", 2}}, catalog.LoadOptions{}))

	fmt.Println(check(catalog.Select[depot](ctx, cat, tenant, catalog.Query{Space: "north", SQL: "SELECT * FROM depots"})))
	_, err := cat.Table(ctx, planner, table)
	fmt.Println(errors.Is(err, catalog.ErrNotFound))
	// Output:
	// [{Perth 2}]
	// true
}

// OnRun tells the host how each import and build ended.
func ExampleConfig_onRun() {
	ctx := context.Background()
	cfg, closeAll := memoryStores(ctx)
	defer closeAll()
	cfg.OnRun = func(_ context.Context, run catalog.Run) {
		fmt.Println(run.Table, run.State, "changed:", run.Changed)
	}
	cat := check(catalog.Open(ctx, cfg))

	loadDepots(ctx, cat, depot{"Leeds", 4})
	loadDepots(ctx, cat, depot{"Leeds", 4})
	// Output:
	// depots succeeded changed: true
	// depots succeeded changed: false
}

// A host shows when a schedule would run, before it is saved.
func ExampleNextTimes() {
	friday := time.Date(2026, time.March, 6, 12, 0, 0, 0, time.UTC)
	for _, at := range check(catalog.NextTimes("0 3 * * mon-fri", friday, 2)) {
		fmt.Println(at.Format("Mon 2 Jan 15:04"))
	}
	// Output:
	// Mon 9 Mar 03:00
	// Tue 10 Mar 03:00
}
