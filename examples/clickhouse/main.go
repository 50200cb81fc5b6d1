// Command clickhouse keeps a catalog in PostgreSQL and its rows in ClickHouse. It builds with
// CGO_ENABLED=0, and any number of copies can run at once.
//
//	go run ./examples/clickhouse postgres://... clickhouse://...
package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse/clickhouse"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: clickhouse POSTGRES_URL CLICKHOUSE_URL")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

type delivery struct {
	Depot   string
	Parcels int
}

func run(ctx context.Context, postgresURL, clickhouseURL string, out io.Writer) error {
	pool, err := sql.Open("pgx", postgresURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	wh, err := clickhouse.Open(ctx, clickhouse.Config{URL: clickhouseURL})
	if err != nil {
		return err
	}
	defer wh.Close()
	cat, err := catalog.Open(ctx, catalog.Config{DB: bun.NewDB(pool, pgdialect.New()), Warehouse: wh})
	if err != nil {
		return err
	}
	return report(ctx, cat, out)
}

// report would be the same on SQLite and DuckDB.
func report(ctx context.Context, cat *catalog.Catalog, out io.Writer) error {
	me := access.Principal{ID: "reports", Spaces: []string{catalog.DefaultSpace}}
	models, err := model.Open(ctx, cat)
	if err != nil {
		return err
	}
	deliveries := []delivery{{"north", 3}, {"south", 5}, {"north", 4}}
	if _, err := connector.LoadStructs(ctx, cat, me, catalog.Ref{Name: "deliveries"}, deliveries, catalog.LoadOptions{}); err != nil {
		return err
	}
	if _, err := models.Save(ctx, me, catalog.DefaultSpace, model.Model{
		Name:    "by_depot",
		Sources: []model.Source{{Table: "deliveries"}},
		Columns: []model.Column{{Name: "depot", Key: true}, {Name: "parcels", Aggregate: model.Sum}},
	}, catalog.SaveOptions{}); err != nil {
		return err
	}
	built, err := models.Build(ctx, me, catalog.Ref{Name: "by_depot"})
	if err != nil {
		return err
	}
	totals, err := catalog.Select[delivery](ctx, cat, me, catalog.Query{SQL: "SELECT * FROM by_depot ORDER BY depot"})
	if err == nil {
		_, err = fmt.Fprintln(out, built.State, totals)
	}
	return err
}
