package connector_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func sure[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// openCatalog returns an empty catalog in memory.
func openCatalog(ctx context.Context) (cat *catalog.Catalog, closeAll func()) {
	db := bun.NewDB(sure(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	wh := sure(duckdb.Open(ctx, duckdb.Config{}))
	return sure(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh})), func() { _, _ = wh.Close(), db.Close() }
}

// A host passes its own database, and shows a space one tenant's rows of one table.
func Example() {
	ctx, admin := context.Background(), access.Principal{ID: "admin", Admin: true}
	app := sure(sql.Open("sqlite", ":memory:"))
	defer app.Close()
	app.SetMaxOpenConns(1)
	sure(app.ExecContext(ctx, `CREATE TABLE orders (id INTEGER, tenant TEXT);
		INSERT INTO orders VALUES (1, 'north'), (2, 'south'), (3, 'north')`))

	cat, closeAll := openCatalog(ctx)
	defer closeAll()
	connections := sure(connector.Open(ctx, cat, connector.Config{
		Kinds: []connector.Kind{sqlite.Kind()}, Databases: map[string]*sql.DB{"app": app},
	}))
	defer connections.Close()

	sure(connections.Save(ctx, admin, connector.Definition{
		Name: "app", Kind: "sqlite", Database: "app", Spaces: []string{"default"},
	}))
	sure(connections.Expose(ctx, admin, "default", "app", []connector.Exposure{{
		Table: "orders", Columns: []string{"id"}, Filters: []warehouse.Filter{{Column: "tenant", Op: "=", Value: "north"}},
	}}, catalog.SaveOptions{}))

	fmt.Println(sure(catalog.Select[int](ctx, cat, admin, catalog.Query{SQL: "SELECT id FROM orders ORDER BY id"})))
	// Output: [1 3]
}

// connectApp returns a catalog with the connection "app", of whose two tables only orders is exposed.
func connectApp(ctx context.Context, who access.Principal) (*catalog.Catalog, *connector.Connections, func()) {
	app := sure(sql.Open("sqlite", ":memory:"))
	app.SetMaxOpenConns(1)
	sure(app.ExecContext(ctx, `CREATE TABLE salaries (cents INTEGER);
		CREATE TABLE orders (id INTEGER PRIMARY KEY); INSERT INTO orders VALUES (1), (2)`))
	cat, closeCatalog := openCatalog(ctx)
	connections := sure(connector.Open(ctx, cat, connector.Config{
		Kinds: []connector.Kind{sqlite.Kind()}, Databases: map[string]*sql.DB{"app": app},
	}))
	sure(connections.Save(ctx, who, connector.Definition{
		Name: "app", Kind: "sqlite", Database: "app", Spaces: []string{"default"},
	}))
	sure(connections.Expose(ctx, who, "default", "app", []connector.Exposure{{Table: "orders"}}, catalog.SaveOptions{}))
	return cat, connections, func() {
		_, _ = connections.Close(), app.Close()
		closeCatalog()
	}
}

// An administrator lists a source's tables, and sees where each is exposed.
func ExampleConnections_Discover() {
	ctx, admin := context.Background(), access.Principal{ID: "admin", Admin: true}
	_, connections, closeAll := connectApp(ctx, admin)
	defer closeAll()

	for _, table := range sure(connections.Discover(ctx, admin, "app")).Items {
		fmt.Println(table.Name, table.Exposed)
	}
	// Output:
	// orders [default/orders]
	// salaries []
}

// Hiding a table takes effect at once.
func ExampleConnections_Hide() {
	ctx, admin := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, connections, closeAll := connectApp(ctx, admin)
	defer closeAll()

	count := catalog.Query{SQL: "SELECT count(*) FROM orders"}
	fmt.Println(catalog.Select[int](ctx, cat, admin, count))

	sure(connections.Hide(ctx, admin, "default", "app", "orders"))
	fmt.Println(catalog.Select[int](ctx, cat, admin, count))
	// Output:
	// [2] <nil>
	// [] there is no table "orders" that you can see (line 1, column 22)
}

// Doctor says why a table cannot be queried.
func ExampleConnections_Doctor() {
	ctx, admin := context.Background(), access.Principal{ID: "admin", Admin: true}
	_, connections, closeAll := connectApp(ctx, admin)
	defer closeAll()

	for _, finding := range sure(connections.Doctor(ctx, admin, "default", "salaries")) {
		fmt.Println(finding.Name, "is at stage", finding.Stage, finding.State)
	}
	// Output: salaries is at stage 3 hidden
}

// A capture that appends keeps the rows of every run, and so builds up a history.
func ExampleConnections_SaveCapture() {
	ctx, admin := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, connections, closeAll := connectApp(ctx, admin)
	defer closeAll()

	sure(connections.SaveCapture(ctx, admin, "default", connector.Capture{
		Name: "order_counts", Connection: "app", Query: "SELECT count(*) AS orders FROM orders", Mode: connector.Append,
	}, catalog.SaveOptions{}))
	builder := runner.New(cat, runner.Config{})
	for range 2 {
		sure(builder.Build(ctx, admin, runner.Request{Tables: []string{"order_counts"}}))
	}

	table := sure(cat.Table(ctx, admin, catalog.Ref{Name: "order_counts"}))
	fmt.Println(table.Columns.Names(), table.Rows)
	// Output: [orders captured_at] 2
}

// A load whose key is not unique fails, and readers keep the last good version.
func ExampleLoadStructs() {
	ctx, admin := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openCatalog(ctx)
	defer closeAll()

	type price struct {
		Item  string
		Cents int
	}
	table, byItem := catalog.Ref{Name: "prices"}, catalog.LoadOptions{Key: []string{"item"}}
	sure(connector.LoadStructs(ctx, cat, admin, table, []price{{"bun", 160}}, byItem))
	_, err := connector.LoadStructs(ctx, cat, admin, table, []price{{"bun", 170}, {"bun", 180}}, byItem)

	fmt.Println(errors.Is(err, catalog.ErrInvalid))
	fmt.Println(sure(catalog.Select[price](ctx, cat, admin, catalog.Query{SQL: "SELECT * FROM prices"})))
	// Output:
	// true
	// [{bun 160}]
}

// Load streams rows that a program produces one at a time.
func ExampleLoad() {
	ctx, admin := context.Background(), access.Principal{ID: "admin", Admin: true}
	cat, closeAll := openCatalog(ctx)
	defer closeAll()

	var ticket int64
	schema := warehouse.Schema{{Name: "ticket", Type: warehouse.Type{Kind: warehouse.Integer}}}
	rows := warehouse.NewReader(schema, func() (warehouse.Row, error) {
		if ticket == 1000 {
			return nil, io.EOF
		}
		ticket++
		return warehouse.Row{warehouse.IntValue(ticket)}, nil
	}, nil)

	run := sure(connector.Load(ctx, cat, admin, catalog.Ref{Name: "tickets"}, rows, catalog.LoadOptions{}))
	fmt.Println(run.State, run.Rows)
	// Output: succeeded 1000
}
