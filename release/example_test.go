package release_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// openCatalog returns an empty catalog in memory.
func openCatalog(ctx context.Context) (cat *catalog.Catalog, closeAll func()) {
	db := bun.NewDB(check(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	wh := check(duckdb.Open(ctx, duckdb.Config{}))
	return check(catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh})), func() { _, _ = wh.Close(), db.Close() }
}

// A host releases a table, and later shows what has changed and that the release has not.
func Example() {
	ctx, who := context.Background(), access.Principal{ID: "finance", Admin: true}
	cat, closeAll := openCatalog(ctx)
	defer closeAll()
	releases := check(release.Open(ctx, cat))

	type stock struct {
		Item  string
		Count int
	}
	table, dataset, q1 := catalog.Ref{Name: "stock"}, catalog.Ref{Name: "bakery"}, catalog.Ref{Name: "bakery@q1"}
	byItem := catalog.LoadOptions{Key: []string{"item"}}
	check(connector.LoadStructs(ctx, cat, who, table, []stock{{"bun", 12}, {"rye", 3}}, byItem))
	check(releases.SaveDataset(ctx, who, "", release.Definition{Name: "bakery", Members: []string{"stock"}}))
	check(releases.Create(ctx, who, dataset, "q1"))
	check(releases.RecordDigests(ctx, who, q1)) // A runner would do this in the background.

	check(connector.LoadStructs(ctx, cat, who, table, []stock{{"bun", 12}, {"rye", 5}}, catalog.LoadOptions{}))
	for _, row := range check(releases.DiffRows(ctx, who, dataset, release.Span{From: "q1"}, "stock", catalog.Paging{})).Items {
		fmt.Println(row.Key["item"], row.Change, "from", row.From["count"], "to", row.To["count"])
	}
	for _, result := range check(releases.Verify(ctx, who, q1)) {
		fmt.Println(result.Table, result.Verdict)
	}
	// Output:
	// rye changed from 3 to 5
	// stock ok
}

var (
	finance     = access.Principal{ID: "finance", Spaces: []string{catalog.DefaultSpace}}
	bakery      = catalog.Ref{Name: "bakery"}
	bakeryMarch = catalog.Ref{Name: "bakery@march"}
)

type sale struct {
	Item  string
	Cents int
}

// releaseBakery returns a catalog with the release bakery@march of the private table sales, which has
// changed since.
func releaseBakery(ctx context.Context) (cat *catalog.Catalog, releases *release.Releases, closeAll func()) {
	cat, closeAll = openCatalog(ctx)
	releases = check(release.Open(ctx, cat))
	sales, options := catalog.Ref{Name: "sales"}, catalog.LoadOptions{Key: []string{"item"}, Private: true}
	check(connector.LoadStructs(ctx, cat, finance, sales, []sale{{"bun", 160}}, options))
	check(releases.SaveDataset(ctx, finance, catalog.DefaultSpace, release.Definition{
		Name: "bakery", Members: []string{"sales"}, Private: true,
		Metadata: release.Metadata{
			Description: "What the bakery sold.",
			License:     &release.License{ID: "CC-BY-4.0"},
			Creators:    []release.Creator{{Name: "Example Bakery"}},
		},
	}))
	check(releases.Create(ctx, finance, bakery, "march"))
	check(connector.LoadStructs(ctx, cat, finance, sales, []sale{{"bun", 170}, {"rye", 480}}, options))
	return cat, releases, closeAll
}

// A query at a release reads the rows as they were.
func ExampleReleases_Query() {
	ctx := context.Background()
	cat, releases, closeAll := releaseBakery(ctx)
	defer closeAll()

	total := catalog.Query{SQL: "SELECT sum(cents) FROM sales"}
	fmt.Println("march:", check(release.Select[int](ctx, releases, finance, "bakery@march", total)))
	fmt.Println("now:", check(catalog.Select[int](ctx, cat, finance, total)))
	// Output:
	// march: [160]
	// now: [650]
}

// Diff counts what has changed since a release.
func ExampleReleases_Diff() {
	ctx := context.Background()
	_, releases, closeAll := releaseBakery(ctx)
	defer closeAll()

	for _, diff := range check(releases.Diff(ctx, finance, bakery, release.Span{From: "march"})) {
		fmt.Println(diff.Table, diff.Added, "added,", diff.Changed, "changed,", diff.Removed, "removed")
	}
	// Output: sales 1 added, 1 changed, 0 removed
}

// One team exports a release as a Data Package. Another verifies it with no catalog, and imports it.
func ExampleReleases_Export() {
	ctx := context.Background()
	_, releases, closeAll := releaseBakery(ctx)
	defer closeAll()

	handover := check(os.MkdirTemp("", "bakery"))
	defer os.RemoveAll(handover)
	if err := check(releases.Export(ctx, finance, bakeryMarch, release.CSV)).WriteFolder(ctx, handover); err != nil {
		log.Fatal(err)
	}

	for _, result := range check(release.VerifyPackage(ctx, os.DirFS(handover))) {
		fmt.Println(result.Table, result.Verdict)
	}
	options := release.ImportOptions{Prefix: "march_"}
	for _, run := range check(releases.ImportPackage(ctx, finance, catalog.DefaultSpace, os.DirFS(handover), options)) {
		fmt.Println(run.Table, run.State)
	}
	// Output:
	// sales ok
	// march_sales succeeded
}

// A grant on a dataset gives no rows. Share gives them, after a dry run has shown to whom.
func ExampleReleases_Share() {
	ctx := context.Background()
	cat, releases, closeAll := releaseBakery(ctx)
	defer closeAll()

	if err := cat.Grant(ctx, finance, release.KindDataset, bakery, access.Grant{User: "auditor", Level: access.Read}); err != nil {
		log.Fatal(err)
	}

	preview := check(releases.Share(ctx, finance, bakery, release.ShareOptions{DryRun: true}))
	for _, opening := range preview.Opens {
		fmt.Println(opening.Table, "would be shared with", opening.User)
	}
	check(releases.Share(ctx, finance, bakery, release.ShareOptions{Expect: preview.Fingerprint}))

	auditor := access.Principal{ID: "auditor", Spaces: []string{catalog.DefaultSpace}}
	rows := check(releases.Read(ctx, auditor, "bakery@march", catalog.Ref{Name: "sales"}))
	fmt.Println(check(warehouse.Collect[sale](ctx, rows)))
	// Output:
	// sales would be shared with auditor
	// [{bun 160}]
}

// A published release can be downloaded with no principal, until it is withdrawn.
func ExampleReleases_Publish() {
	ctx := context.Background()
	_, releases, closeAll := releaseBakery(ctx)
	defer closeAll()

	id := check(releases.Publish(ctx, finance, bakeryMarch)).ID
	if err := check(releases.Download(ctx, id, "sales.csv")).Stream(ctx, os.Stdout); err != nil {
		log.Fatal(err)
	}

	check(releases.Withdraw(ctx, finance, bakeryMarch, "The prices were wrong."))
	publication := check(releases.Publication(ctx, id))
	fmt.Println(publication.State, publication.Notice)
	// Output:
	// item,cents
	// bun,160
	// withdrawn The prices were wrong.
}

// Erasing is the only way to remove rows from a release, which then says so.
func ExampleReleases_Erase() {
	ctx := context.Background()
	_, releases, closeAll := releaseBakery(ctx)
	defer closeAll()

	operator := access.Principal{ID: "operator", Admin: true}
	check(releases.Erase(ctx, operator, bakeryMarch, "sales", release.EraseOptions{Copies: release.PastCopies}))

	for _, result := range check(releases.Verify(ctx, finance, bakeryMarch)) {
		fmt.Println(result.Table, result.Verdict)
	}
	// Output: sales erased
}
