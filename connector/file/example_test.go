package file_test

import (
	"archive/zip"
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// openCatalog returns an empty catalog in memory.
func openCatalog(ctx context.Context) (cat *catalog.Catalog, closeAll func()) {
	db := bun.NewDB(must(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	wh := must(duckdb.Open(ctx, duckdb.Config{}))
	return must(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh})), func() { _, _ = wh.Close(), db.Close() }
}

func ExampleImport() {
	ctx := context.Background()
	cat, closeAll := openCatalog(ctx)
	defer closeAll()
	who, table := access.Principal{ID: "loader", Admin: true}, catalog.Ref{Space: "default", Name: "takings"}

	content := strings.NewReader("Shop;Day;Amount\n0171;03/04/2026;1.234,50\n")
	run := must(file.Import(ctx, cat, who, table, content, file.Options{Read: warehouse.FileOptions{DateOrder: "dmy"}}))

	for _, column := range must(cat.Table(ctx, who, table)).Columns {
		fmt.Println(column.Name, column.Type)
	}
	fmt.Println(strings.Join(run.Warnings, "\n"))
	// Output:
	// shop string
	// day date
	// amount decimal(38,2)
	// read ';' as the delimiter
	// column amount: read "," as the decimal mark
}

// A zip or a workbook makes a table of each of its parts.
func ExampleImportAll() {
	ctx, who := context.Background(), access.Principal{ID: "loader", Admin: true}
	cat, closeAll := openCatalog(ctx)
	defer closeAll()

	var upload bytes.Buffer
	archive := zip.NewWriter(&upload)
	must(io.WriteString(must(archive.Create("stops.csv")), "stop\nMill Lane\nQuay\n"))
	must(io.WriteString(must(archive.Create("trips.csv")), "trip\n7\n"))
	if err := archive.Close(); err != nil {
		log.Fatal(err)
	}

	for _, run := range must(file.ImportAll(ctx, cat, who, catalog.Ref{Name: "bus"}, &upload, file.Options{})) {
		fmt.Println(run.Table, run.Rows)
	}
	// Output:
	// bus_stops 2
	// bus_trips 1
}

// A folder is a connection. Each exposed file is copied into its table by a build, or on a schedule.
func ExampleKind() {
	ctx, who := context.Background(), access.Principal{ID: "loader", Admin: true}
	cat, closeAll := openCatalog(ctx)
	defer closeAll()
	drop := must(os.MkdirTemp("", "drop"))
	defer os.RemoveAll(drop)
	keys := must(os.MkdirTemp("", "keys"))
	defer os.RemoveAll(keys)
	if err := os.WriteFile(filepath.Join(drop, "takings.csv"), []byte("cents\n480\n160\n"), 0o600); err != nil {
		log.Fatal(err)
	}

	connections := must(connector.Open(ctx, cat, connector.Config{
		Kinds:      []connector.Kind{file.Kind(drop)},
		SecretsKey: connector.KeyFile(filepath.Join(keys, "secrets.key")), // It encrypts connections' URLs.
	}))
	defer connections.Close()
	must(connections.Save(ctx, who, connector.Definition{Name: "drop", Kind: "file", URL: drop, Spaces: []string{"default"}}))
	must(connections.Expose(ctx, who, "default", "drop", []connector.Exposure{{Table: "takings"}}, catalog.SaveOptions{}))
	must(runner.New(cat, runner.Config{}).Build(ctx, who, runner.Request{}))

	fmt.Println(must(catalog.Select[int](ctx, cat, who, catalog.Query{SQL: "SELECT sum(cents) FROM takings"})))
	// Output: [640]
}
