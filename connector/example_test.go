package connector_test

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A host hands over its own database, and shows a space one tenant's rows of one table.
func Example() {
	ctx, admin := context.Background(), access.Principal{ID: "admin", Admin: true}
	app := sure(sql.Open("sqlite", ":memory:"))
	defer app.Close()
	app.SetMaxOpenConns(1)
	sure(app.ExecContext(ctx, `CREATE TABLE orders (id INTEGER, tenant TEXT);
		INSERT INTO orders VALUES (1, 'north'), (2, 'south'), (3, 'north')`))

	wh, db := sure(duckdb.Open(ctx, duckdb.Config{})), sure(catalogdb.Memory())
	defer wh.Close()
	defer db.Close()
	cat := sure(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	connections := sure(connector.Open(ctx, cat, connector.Config{
		Kinds: []connector.Kind{sqlite.Kind()}, Databases: map[string]*sql.DB{"app": app},
	}))
	defer connections.Close()

	sure(connections.Save(ctx, admin, connector.Definition{Name: "app", Kind: "sqlite", Database: "app", Spaces: []string{"default"}}))
	sure(connections.Expose(ctx, admin, "default", "app", []connector.Exposure{{
		Table: "orders", Columns: []string{"id"}, Filters: []warehouse.Filter{{Column: "tenant", Op: "=", Value: "north"}},
	}}, catalog.SaveOptions{}))

	fmt.Println(sure(catalog.Select[int](ctx, cat, admin, catalog.Query{SQL: "SELECT id FROM orders ORDER BY id"})))
	// Output: [1 3]
}
