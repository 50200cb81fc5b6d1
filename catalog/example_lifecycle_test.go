package catalog_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// After a bad load, a host reads the earlier version and makes it current again.
func ExampleCatalog_RestoreVersion() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()
	loadDepots(ctx, cat, depot{"Leeds", 400})

	for _, version := range check(cat.Versions(ctx, planner, depotsTable, catalog.Paging{})).Items {
		query := catalog.Query{SQL: "SELECT sum(vans) FROM depots", Versions: map[string]int{"depots": version.Number}}
		fmt.Println("version", version.Number, check(catalog.Select[int](ctx, cat, planner, query)))
	}
	fmt.Println("current:", check(cat.RestoreVersion(ctx, planner, depotsTable, 1, catalog.SaveOptions{})).Version)
	// Output:
	// version 2 [400]
	// version 1 [13]
	// current: 1
}

// A host shows what a save changed in a definition, and undoes it.
func ExampleCatalog_CompareRevisions() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()
	check(cat.Amend(ctx, planner, depotsTable, catalog.Amendment{Description: new("Open depots")}))
	check(cat.Amend(ctx, planner, depotsTable, catalog.Amendment{Description: new("All depots")}))

	for _, difference := range check(cat.CompareRevisions(ctx, planner, depotsTable, 2, 3)) {
		fmt.Printf("%s: %s to %s\n", difference.Field, difference.From, difference.To)
	}
	restored := check(cat.RestoreRevision(ctx, planner, depotsTable, 2, catalog.SaveOptions{})).Table
	fmt.Println(restored.Revision, restored.Description)
	// Output:
	// description: "Open depots" to "All depots"
	// 4 Open depots
}

// A save that carries an old revision is a conflict, so it cannot overwrite someone else's.
func ExampleCatalog_Amend() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()
	seen := check(cat.Table(ctx, planner, depotsTable))

	check(cat.Amend(ctx, operator, depotsTable, catalog.Amendment{Label: new("Garages")}))
	_, err := cat.Amend(ctx, planner, depotsTable, catalog.Amendment{Label: new("Yards"), Revision: seen.Revision})

	fmt.Println(errors.Is(err, catalog.ErrConflict), check(cat.Table(ctx, planner, depotsTable)).Label)
	// Output: true Garages
}

// An editor keeps a definition as a draft, previews its rows, and then saves it.
func ExampleCatalog_CreateDraft() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()
	check(model.Open(ctx, cat))

	large := model.Derived{Name: "large_depots", SQL: "SELECT town FROM depots WHERE vans > 5"}
	draft := check(cat.CreateDraft(ctx, analyst, catalog.DefaultSpace, check(large.Definition())))
	fmt.Println(check(cat.PreviewDraft(ctx, analyst, catalog.DefaultSpace, draft.ID, 10)).Rows)

	saved := check(cat.SaveDraft(ctx, analyst, catalog.DefaultSpace, draft.ID, catalog.SaveOptions{}))
	fmt.Println(saved.Change, saved.Table.Name)
	// Output:
	// [[York]]
	// created large_depots
}

// A host finds all that a change to a table would affect.
func ExampleCatalog_Lineage() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()
	check(check(model.Open(ctx, cat)).SaveAll(ctx, planner, catalog.DefaultSpace, []model.Definition{
		model.Derived{Name: "large_depots", SQL: "SELECT * FROM depots WHERE vans > 5"},
		model.Derived{Name: "large_fleet", SQL: "SELECT sum(vans) AS vans FROM large_depots"},
	}, catalog.SaveOptions{}))

	for _, table := range check(cat.Lineage(ctx, planner, depotsTable)).Downstream {
		fmt.Println(table.Name, "reads", table.Reads)
	}
	// Output:
	// large_depots reads [depots]
	// large_fleet reads [large_depots]
}

// Once a dashboard is registered as reading a column, a load that lacks the column is refused.
func ExampleCatalog_SaveConsumer() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()
	check(cat.SaveConsumer(ctx, planner, catalog.DefaultSpace, catalog.Consumer{
		Name:  "fleet_dashboard",
		Reads: []catalog.ConsumerRead{{Table: "depots", Columns: []string{"vans"}}},
	}))

	townsOnly := []struct{ Town string }{{"Leeds"}}
	_, err := connector.LoadStructs(ctx, cat, planner, depotsTable, townsOnly, catalog.LoadOptions{})
	fmt.Println(err)
	// Output: the change would break what reads it: the consumer fleet_dashboard uses the removed column vans of depots. Change those first, or force it
}

// A table in the trash can come back. A deleted one cannot.
func ExampleCatalog_Trash() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()

	fmt.Println(check(cat.Trash(ctx, planner, depotsTable)).State)
	fmt.Println(check(cat.Restore(ctx, planner, depotsTable)).State)

	if err := cat.Delete(ctx, planner, depotsTable); err != nil {
		log.Fatal(err)
	}
	_, err := cat.Restore(ctx, planner, depotsTable)
	fmt.Println(errors.Is(err, catalog.ErrNotFound))
	// Output:
	// trashed
	// active
	// true
}

// A sweep removes the versions whose retention has ended. A runner sweeps without being asked.
func ExampleCatalog_Sweep() {
	ctx, now := context.Background(), time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	cfg, closeAll := memoryStores(ctx)
	defer closeAll()
	cfg.Retention, cfg.Now = 24*time.Hour, func() time.Time { return now }
	cat := check(catalog.Open(ctx, cfg))
	loadDepots(ctx, cat, depot{"Leeds", 4})
	loadDepots(ctx, cat, depot{"Leeds", 5})

	fmt.Println("removed today:", check(cat.Sweep(ctx, operator)).Versions)
	now = now.AddDate(0, 0, 2)
	fmt.Println("removed two days later:", check(cat.Sweep(ctx, operator)).Versions)
	// Output:
	// removed today: 0
	// removed two days later: 1
}

// A host backs up a store on SQLite and DuckDB, and restores it into a new one.
func ExampleCatalog_Backup() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()

	var saved bytes.Buffer
	if err := check(cat.Backup(ctx, operator)).Stream(ctx, &saved); err != nil {
		log.Fatal(err)
	}

	dbFile := check(os.CreateTemp("", "catalog"))
	defer os.Remove(dbFile.Name())
	wh := check(duckdb.Open(ctx, duckdb.Config{}))
	defer wh.Close()
	backup := io.NewSectionReader(bytes.NewReader(saved.Bytes()), 0, int64(saved.Len()))
	if err := catalog.RestoreBackup(ctx, backup, nil, dbFile, wh); err != nil {
		log.Fatal(err)
	}
	if err := dbFile.Close(); err != nil {
		log.Fatal(err)
	}

	db := bun.NewDB(check(sql.Open("sqlite", dbFile.Name())), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	defer db.Close()
	restored := check(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}))
	fmt.Println(check(catalog.Select[depot](ctx, restored, analyst, catalog.Query{SQL: "SELECT * FROM depots ORDER BY town"})))
	// Output: [{Leeds 4} {York 9}]
}

// A catalog whose warehouse is lost does not open until an administrator accepts the loss.
func ExampleRewind() {
	ctx := context.Background()
	cfg, closeAll := memoryStores(ctx)
	defer closeAll()
	loadDepots(ctx, check(catalog.Open(ctx, cfg)), depot{"Leeds", 4})

	cfg.Warehouse = check(duckdb.Open(ctx, duckdb.Config{})) // This one is empty.
	defer cfg.Warehouse.Close()
	fmt.Println("refused:", errors.Is(catalog.Check(ctx, cfg), catalog.ErrConflict))

	loss := check(catalog.PreviewRewind(ctx, cfg))
	fmt.Println("would be damaged:", loss.Damaged)
	if err := catalog.Rewind(ctx, operator, cfg, loss.Code); err != nil {
		log.Fatal(err)
	}
	for _, damage := range check(check(catalog.Open(ctx, cfg)).Damage(ctx, operator, catalog.DefaultSpace)) {
		fmt.Println("import again:", damage.Table)
	}
	// Output:
	// refused: true
	// would be damaged: [default.depots]
	// import again: depots
}

// With a key, no row reaches the disk unencrypted, and the store does not open without the key.
func ExampleConfig_key() {
	ctx, folder := context.Background(), check(os.MkdirTemp("", "vintage"))
	defer os.RemoveAll(folder)
	db := bun.NewDB(check(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	defer db.Close()

	key := check(warehouse.NewKey()) // Keep key.Secret() apart from the data, and read it back with ParseKey.
	wh := check(duckdb.Open(ctx, duckdb.Config{Path: filepath.Join(folder, "warehouse.duckdb"), Key: key}))
	defer wh.Close()
	cat := check(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh, Key: key}))
	loadDepots(ctx, cat, depot{"Leeds", 4})
	fmt.Println(check(catalog.Select[depot](ctx, cat, analyst, catalog.Query{SQL: "SELECT * FROM depots"})))

	_, err := catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh})
	fmt.Println(err)
	// Output:
	// [{Leeds 4}]
	// key: the warehouse is encrypted, so the catalog needs a key too
}
