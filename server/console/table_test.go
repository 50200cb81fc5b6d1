package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

// stock gives member the table orders, of 60 rows, an unbuilt table totals that reads it, and an
// empty dataset.
func (s *site) stock() {
	ctx := s.t.Context()
	type order struct {
		ID   int64
		Note string
	}
	orders := []order{{1, markup}, {2, "=1+1"}}
	for id := int64(3); id <= 60; id++ {
		orders = append(orders, order{id, fmt.Sprint("note ", id)})
	}
	must(connector.LoadStructs(ctx, s.Catalog, s.Member, catalog.Ref{Name: "orders"}, orders, catalog.LoadOptions{Key: []string{"id"}, Description: markup}))
	must(s.config.Models.Save(ctx, s.Member, "", model.Derived{Name: "totals", SQL: "SELECT count(*) AS n FROM orders"}, catalog.SaveOptions{}))
	_, err := s.config.Releases.SaveDataset(ctx, s.Member, "", release.Definition{Name: "shop"})
	require.NoError(s.t, err)
}

func TestAMemberToursTheCatalog(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.browse("").open(space+"tables").sees("Sign in").look("sign-in").fill("Token", "wrong").click("Sign in").beside("Token", "token")
	b := s.browse("member").sees("No tables yet").look("catalog-empty")
	s.stock()

	b.click("Catalog").sees("orders", markup, "Not built yet").look("catalog")
	b.fill("Origin", "Derived").click("Search").lacks("orders").click("totals").click("Runs").click("Build").sees("Waiting").look("runs-waiting")
	b.click("Cancel").sees("Cancelled by member").lacks("Canceled").click("Build")
	s.work()
	b.sees("made version 1").look("runs").click("Lineage").look("lineage").click("orders").click("Overview").look("table")

	b.click("Add").sees("Added to the dataset shop")
	b.click("Rows").sees(markup, "note 50").look("rows")
	eval[bool](b, "window.same = true")
	b.click("Next page").sees("note 60").lacks("note 50")
	require.True(t, eval[bool](b, "window.same"), "the next page came without a reload")
	require.Contains(t, b.download("", "Download CSV", "orders.csv"), "'=1+1")
	b.click("Versions").sees("Version 1 Current").look("versions")

	b.click("Access").fill("Give access to", "A group", "User or group", "ops", "Level", "Edit").click("Grant").sees("ops Group Edit").look("access")
	b.click("Query this table").click("Run").sees("60 rows", markup).look("query")

	b.click("Catalog").click("totals").click("Move to trash").look("confirm").click("Move to trash").sees("It is in the trash")
	b.click("Catalog").lacks("totals").click("Trash").look("trash").click("Restore").sees("Restored")
	b.click("Sign out").sees("You are signed out").open(space + "tables").lacks("orders")
}

func TestATablesPagesShowOnlyWhatTheViewerMayUse(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.stock()
		const orders = space + "tables/orders"
		s.get("member", orders).is(200, "Move to trash").lacks("Declare a managed table")
		s.get("admin", orders).is(200, "Declare a managed table")
		s.get("colleague", orders).is(200, "Download CSV").lacks("Move to trash", "Change the label")
		s.post("colleague", orders+"?do=trash").is(403)
		s.get("colleague", orders+"/rows").is(200, "note 50")

		s.post("member", orders+"/access?do=restrict", "restricted", "").is(303)
		s.get("admin", orders+"/rows").is(403, "The rows cannot be shown").lacks("note 50")
		require.NotEqual(t, http.StatusOK, s.get("colleague", orders+"/download").lacks("note 50").status)

		s.post("colleague", orders+"/access?do=request", "level", "read", "reason", markup).is(303)
		waiting := must(s.AccessRequests(t.Context(), s.Member, "", catalog.Waiting, catalog.Paging{})).Items[0]
		s.get("member", orders+"/access").is(200, waiting.ID, "Approve")
		s.post("member", orders+"/access?do=decide", "request", waiting.ID, "approve", "").is(303)
		s.get("colleague", orders+"/download").is(200, "note 60")
	})
}

func TestAQueryReadsTheReleaseThatIsPicked(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.LoadText("numbers", "n integer", "41")
		_, err := s.config.Releases.SaveDataset(t.Context(), s.Admin, "", release.Definition{Name: "maths", Members: []string{"numbers"}})
		require.NoError(t, err)
		must(s.config.Releases.Create(t.Context(), s.Admin, catalog.Ref{Name: "maths"}, "first"))
		s.LoadText("numbers", "n integer", "42")

		s.get("member", space+"query").is(200, `value="maths@first"`)
		s.post("member", space+"query?do=run", "sql", "SELECT n FROM numbers").is(200, ">42</td>")
		s.post("member", space+"query?do=run", "sql", "SELECT n FROM numbers", "release", "maths@first").is(200, ">41</td>")
		s.post("member", space+"query?do=download", "sql", "SELECT n FROM numbers").is(200, "n\r\n42")
	})
}
