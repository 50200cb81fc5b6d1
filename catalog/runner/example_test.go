package runner_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"strings"
	"sync"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

var baker = access.Principal{ID: "baker", Spaces: []string{catalog.DefaultSpace}}

// openBakery returns a catalog in memory, in which revenue reads paid, and paid reads orders.
func openBakery(ctx context.Context, cfg catalog.Config) (cat *catalog.Catalog, closeAll func()) {
	cfg.DB = bun.NewDB(check(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	cfg.DB.SetMaxOpenConns(1)
	cfg.Warehouse = check(duckdb.Open(ctx, duckdb.Config{}))
	cat = check(catalog.Open(ctx, cfg))

	orders := strings.NewReader("cents,status\n480,paid\n160,open\n")
	check(file.Import(ctx, cat, baker, catalog.Ref{Name: "orders"}, orders, file.Options{}))
	check(check(model.Open(ctx, cat)).SaveAll(ctx, baker, catalog.DefaultSpace, []model.Definition{
		model.Derived{Name: "paid", SQL: "SELECT * FROM orders WHERE status = 'paid'"},
		model.Derived{Name: "revenue", SQL: "SELECT sum(cents) AS cents FROM paid"},
	}, catalog.SaveOptions{}))
	return cat, func() { _, _ = cfg.Warehouse.Close(), cfg.DB.Close() }
}

// A build takes the tables in dependency order, and skips those that are up to date.
func ExampleRunner_Build() {
	ctx := context.Background()
	cat, closeAll := openBakery(ctx, catalog.Config{})
	defer closeAll()

	builder := runner.New(cat, runner.Config{})
	for range 2 {
		for _, run := range check(builder.Build(ctx, baker, runner.Request{Tables: []string{"revenue"}})) {
			fmt.Println(run.Table, run.State)
		}
	}
	// Output:
	// paid succeeded
	// revenue succeeded
	// paid skipped
	// revenue skipped
}

// A host keeps Run going in the background, and starts builds without waiting for them.
func ExampleRunner_Run() {
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan catalog.Run, 10)
	cat, closeAll := openBakery(ctx, catalog.Config{OnRun: func(_ context.Context, run catalog.Run) {
		if run.Table == "revenue" {
			ended <- run
		}
	}})
	defer closeAll()

	builder := runner.New(cat, runner.Config{})
	var background sync.WaitGroup
	background.Go(func() { builder.Run(ctx) })

	check(builder.Start(ctx, baker, runner.Request{Tables: []string{"revenue"}}))
	fmt.Println((<-ended).State)

	stop()
	background.Wait()
	// Output: succeeded
}

// A host cancels a build that it has started.
func ExampleRunner_Start() {
	ctx := context.Background()
	cat, closeAll := openBakery(ctx, catalog.Config{})
	defer closeAll()

	run := check(runner.New(cat, runner.Config{}).Start(ctx, baker, runner.Request{Tables: []string{"paid"}}))[0]
	fmt.Println(run.State)
	fmt.Println(check(cat.CancelRun(ctx, baker, run.Space, run.ID)).State)
	// Output:
	// pending
	// canceled
}

// A host with a timer of its own calls Drain, which runs the schedules that are due.
func ExampleRunner_Drain() {
	ctx, now := context.Background(), time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	cat, closeAll := openBakery(ctx, catalog.Config{Now: func() time.Time { return now }})
	defer closeAll()
	paid := catalog.Ref{Name: "paid"}
	check(cat.Amend(ctx, baker, paid, catalog.Amendment{Schedule: new("0 3 * * *")}))

	now = now.Add(3 * time.Hour)
	if err := runner.New(cat, runner.Config{}).Drain(ctx); err != nil {
		log.Fatal(err)
	}
	for _, run := range check(cat.Runs(ctx, baker, paid, catalog.Paging{})).Items {
		fmt.Println(run.Trigger, run.State)
	}
	// Output: schedule succeeded
}

// A handler accepts an upload. While Run is going, StartImport returns pending runs as soon as the
// file is saved. Here it is not, so StartImport waits for the import to end.
func ExampleRunner_StartImport() {
	ctx := context.Background()
	cat, closeAll := openBakery(ctx, catalog.Config{})
	defer closeAll()

	upload := strings.NewReader("cents,status\n480,paid\n160,paid\n")
	runs := check(runner.New(cat, runner.Config{}).StartImport(ctx, baker, func(ctx context.Context) error {
		_, err := file.Import(ctx, cat, baker, catalog.Ref{Name: "orders"}, upload, file.Options{})
		return err
	}))
	fmt.Println(runs[0].Table, runs[0].State, "version", runs[0].Version)
	// Output: orders succeeded version 2
}
