// Command connector adds a kind of connection of its own, which lists a folder's files, and
// queries it as a live table.
//
//	go run ./examples/connector FOLDER
package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: connector FOLDER")
	}
	ctx := context.Background()
	db := bun.NewDB(must(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	wh := must(duckdb.Open(ctx, duckdb.Config{}))
	defer wh.Close()
	cat := must(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	if err := report(ctx, cat, os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func report(ctx context.Context, cat *catalog.Catalog, folder string, out io.Writer) error {
	// The catalog ends with the program, so its key can too. A lasting one would use connector.KeyFile.
	key := []byte(rand.Text() + rand.Text())
	connections, err := connector.Open(ctx, cat, connector.Config{
		Kinds: []connector.Kind{kind}, SecretsKey: func() ([]byte, error) { return key, nil },
	})
	if err != nil {
		return err
	}
	defer connections.Close()

	me := access.Principal{ID: "me", Admin: true}
	disk := connector.Definition{Name: "disk", Kind: kind.Name, URL: folder, Spaces: []string{catalog.DefaultSpace}}
	if _, err := connections.Save(ctx, me, disk); err != nil {
		return err
	}
	files := []connector.Exposure{{Table: "files"}}
	if _, err := connections.Expose(ctx, me, catalog.DefaultSpace, "disk", files, catalog.SaveOptions{}); err != nil {
		return err
	}
	type total struct {
		Extension string
		Bytes     int64
	}
	totals, err := catalog.Select[total](ctx, cat, me, catalog.Query{
		SQL: "SELECT extension, sum(bytes) AS bytes FROM files GROUP BY extension ORDER BY 2 DESC LIMIT 10",
	})
	for _, t := range totals {
		fmt.Fprintln(out, t.Extension, t.Bytes)
	}
	return err
}
