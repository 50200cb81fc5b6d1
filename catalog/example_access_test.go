package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/model"
)

// Revoking the space's grant makes a table private. Its owner then grants it to one group.
func ExampleCatalog_Grant() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()

	check(cat.Revoke(ctx, planner, catalog.KindTable, depotsTable, access.Grant{Space: true}))
	grant := access.Grant{Group: "finance", Level: access.Read}
	if err := cat.Grant(ctx, planner, catalog.KindTable, depotsTable, grant); err != nil {
		log.Fatal(err)
	}

	accountant := access.Principal{ID: "accountant", Spaces: []string{catalog.DefaultSpace}, Groups: []string{"finance"}}
	vans := catalog.Query{SQL: "SELECT sum(vans) FROM depots"}
	fmt.Println(catalog.Select[int](ctx, cat, accountant, vans))
	fmt.Println(catalog.Select[int](ctx, cat, analyst, vans))
	// Output:
	// [13] <nil>
	// [] there is no table "depots" that you can see (line 1, column 23)
}

// A member asks for access to a private table, and its owner approves.
func ExampleCatalog_RequestAccess() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()
	check(cat.Revoke(ctx, planner, catalog.KindTable, depotsTable, access.Grant{Space: true}))

	check(cat.RequestAccess(ctx, analyst, catalog.KindTable, depotsTable, access.Read, "for the fuel report"))

	waiting := check(cat.AccessRequests(ctx, planner, catalog.DefaultSpace, catalog.Waiting, catalog.Paging{}))
	for _, request := range waiting.Items {
		fmt.Println(request.Requester, "asks for", request.Name, request.Reason)
		check(cat.DecideAccess(ctx, planner, catalog.DefaultSpace, request.ID, true))
	}
	fmt.Println(check(cat.Table(ctx, analyst, depotsTable)).Access)
	// Output:
	// analyst asks for depots for the fuel report
	// read
}

// A restriction also applies to what is built from the table, until the owner clears an aggregate.
func ExampleCatalog_Restrict() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()
	models := check(model.Open(ctx, cat))
	fleet := model.Derived{Name: "fleet", SQL: "SELECT sum(vans) AS vans FROM depots"}
	check(models.Save(ctx, planner, catalog.DefaultSpace, fleet, catalog.SaveOptions{}))
	check(models.Build(ctx, planner, catalog.Ref{Name: "fleet"}))
	vans := catalog.Query{SQL: "SELECT vans FROM fleet"}

	check(cat.Restrict(ctx, planner, depotsTable, true))
	_, err := catalog.Select[int](ctx, cat, analyst, vans)
	fmt.Println("refused:", errors.Is(err, catalog.ErrForbidden))

	if err := cat.AddClearance(ctx, planner, depotsTable, "fleet"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(check(catalog.Select[int](ctx, cat, analyst, vans)))
	// Output:
	// refused: true
	// [13]
}

// An administrator reads who changed what, newest first.
func ExampleCatalog_Audit() {
	ctx := context.Background()
	cat, closeAll := openDepots(ctx)
	defer closeAll()
	if err := cat.Transfer(ctx, planner, catalog.KindTable, depotsTable, "analyst"); err != nil {
		log.Fatal(err)
	}
	check(cat.Trash(ctx, analyst, depotsTable))

	for _, entry := range check(cat.Audit(ctx, operator, catalog.DefaultSpace, catalog.Paging{Limit: 2})).Items {
		fmt.Println(entry.Actor, entry.Action, entry.Subject)
	}
	// Output:
	// analyst table.trash depots
	// planner table.transfer depots
}

// staff is a host's own record of its users and groups.
type staff struct{}

func (staff) Principal(_ context.Context, id string) (access.Principal, error) {
	if id != "analyst" {
		return access.Principal{}, access.ErrNotFound
	}
	return access.Principal{ID: id, Spaces: []string{catalog.DefaultSpace}, Groups: []string{"g17"}}, nil
}

func (staff) Group(_ context.Context, idOrName string) (access.Group, error) {
	if idOrName != "g17" && idOrName != "finance" {
		return access.Group{}, access.ErrNotFound
	}
	return access.Group{ID: "g17", Name: "finance"}, nil
}

// With the host's directory, a group is granted by its name, and matched to principals by its id.
func ExampleConfig_directory() {
	ctx := context.Background()
	cfg, closeAll := memoryStores(ctx)
	defer closeAll()
	cfg.Directory = staff{}
	cat := check(catalog.Open(ctx, cfg))
	loadDepots(ctx, cat, depot{"Leeds", 4})

	grant := access.Grant{Group: "finance", Level: access.Edit}
	if err := cat.Grant(ctx, planner, catalog.KindTable, depotsTable, grant); err != nil {
		log.Fatal(err)
	}
	who := check(staff{}.Principal(ctx, "analyst"))
	fmt.Println(check(cat.Table(ctx, who, depotsTable)).Access)
	// Output: edit
}
