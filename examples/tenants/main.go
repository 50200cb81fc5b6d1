// Command tenants is a host's own HTTP service for two customers. It signs them in itself, keeps
// them in its own bun database, which Vintage shares, and gives each a space.
//
//	go run ./examples/tenants FOLDER
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/warehouse/duckdb"
)

const address = "127.0.0.1:8090"

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: tenants FOLDER")
	}
	log.Fatal(run(context.Background(), os.Args[1]))
}

func run(ctx context.Context, folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	pool, err := sql.Open("sqlite", filepath.Join(folder, "service.sqlite")+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)")
	if err != nil {
		return err
	}
	defer pool.Close()
	wh, err := duckdb.Open(ctx, duckdb.Config{Path: filepath.Join(folder, "warehouse.duckdb")})
	if err != nil {
		return err
	}
	defer wh.Close()
	s, err := newService(ctx, bun.NewDB(pool, sqlitedialect.New()), wh)
	if err != nil {
		return err
	}
	for _, name := range []string{"florist", "grocer"} {
		key, err := s.enrol(ctx, name)
		if err != nil {
			return err
		}
		upload := fmt.Sprintf("http://%s/v1/spaces/%s/tables/sales/import?wait=true", address, name)
		fmt.Printf("printf 'amount\\n4.50\\n' | curl -H 'X-Api-Key: %s' --data-binary @- '%s'\n", key, upload)
		fmt.Printf("curl -H 'X-Api-Key: %s' http://%s/takings\n", key, address)
	}
	return (&http.Server{Addr: address, Handler: s, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe()
}
