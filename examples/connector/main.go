// Command connector adds a kind of connection of its own, which lists a folder's files, and
// queries it as a live table.
//
//	go run ./examples/connector FOLDER
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/server/embedded"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: connector FOLDER")
	}
	if err := report(context.Background(), os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func report(ctx context.Context, folder string, out io.Writer) error {
	store, err := embedded.Open(ctx, embedded.Config{InMemory: true, Connections: connector.Config{Kinds: []connector.Kind{kind}}})
	if err != nil {
		return err
	}
	defer store.Close()

	me := embedded.Admin()
	disk := connector.Definition{Name: "disk", Kind: kind.Name, URL: folder, Spaces: []string{catalog.DefaultSpace}}
	if _, err := store.Connections.Save(ctx, me, disk); err != nil {
		return err
	}
	files := []connector.Exposure{{Table: "files"}}
	if _, err := store.Connections.Expose(ctx, me, catalog.DefaultSpace, "disk", files, catalog.SaveOptions{}); err != nil {
		return err
	}
	type total struct {
		Extension string
		Bytes     int64
	}
	totals, err := catalog.Select[total](ctx, store.Catalog, me, catalog.Query{
		SQL: "SELECT extension, sum(bytes) AS bytes FROM files GROUP BY extension ORDER BY 2 DESC LIMIT 10",
	})
	for _, t := range totals {
		fmt.Fprintln(out, t.Extension, t.Bytes)
	}
	return err
}
