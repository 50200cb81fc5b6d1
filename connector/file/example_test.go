package file_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleImport() {
	ctx := context.Background()
	db, wh := must(catalogdb.Memory()), must(duckdb.Open(ctx, duckdb.Config{}))
	defer db.Close()
	defer wh.Close()
	cat := must(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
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
	// read ';' as the delimiter; if that is wrong, set delimiter (--delimiter)
	// column amount: read "," as the decimal mark; if that is wrong, set decimal_mark (--decimal-mark)
}
