package console_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
)

func TestAnAnalystEditsPlansAndPromotesAModel(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.openSales()
	b := s.browseAt("member", space+"models/sales/edit").fill("Column 3", "city", "Expression 3", "upper(town)", "Stale after", "26h")
	b.click("Write a measure").fill("Measure 4", "refunds", "Expression of measure 4", "amount", "Aggregate of measure 4", "Sum",
		"Filter of measure 4", "amount < 0", "Description of measure 4", markup)
	b.click("Add a filter").fill("Filter 1", "town <> 'Leeds'").click("town of till").click("Preview").sees("4 rows").holds("Label 3", "")
	b.reload().sees("4 rows").click("Validate").back().sees("4 rows").holds("Column 6", "town").look("editor-measures")
	require.Empty(t, s.draftsOf("member"))

	b.press("Plan").sees("revenue 1,925.50 -80.00 -2,005.50", "refunds none -450.00", "town <> 'Leeds'", "Removed 1 2026-01-05").look("plan")
	eval[bool](b, "history.back(), true")
	b.await(`location.search.includes("resume") && !!document.querySelector(".editor [name=draft]")?.value`, "the draft")
	b.await(call("settled"), "the draft").fill("Label", "Sales").press("Plan").sees("Promote makes")
	require.Len(t, s.draftsOf("member"), 1)
	b.click("Explore as planned").sees("Revenue -80.00").click("Review").sees("Plan of sales Ready member").look("review")
	b.click("Draft of sales").sees("columns[city]").look("draft-review").clickIn("Ready", "Plan of sales")
	require.Equal(t, []string{"7"}, s.QueryText("SELECT count(*) FROM sales"))
	b.press("Promote").sees("Promoted by member").look("plan-promoted")
	require.Equal(t, []string{"4"}, s.QueryText("SELECT count(city) FROM sales"))
	require.Empty(t, s.draftsOf("member"))
	require.Equal(t, "26h", s.defined("sales")["fresh_within"])

	// A ticked column is saved, and a rollup asks where it goes. A double click saves once.
	b.open(space+"models/-/new/rollup?from=sales").fill("Name", "towns").click("city of sales").click("Measure revenue of sales")
	b.click("Save").sees("Some columns are ticked").click("Add as dimensions").click("Measure refunds of sales")
	b.clickTwice("Save").sees("Saved as revision 1").click("Columns").sees("city Dimension", "revenue Measure", "refunds Measure")
	require.Empty(t, s.draftsOf("member"))
}

func TestAPlanShowsAndOffersWhatTheViewersAccessAllows(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.openSales()
		s.addUser(access.User{Name: "reader", Reads: []string{"default"}})
		for _, page := range []string{"models", "models/sales", "explore/sales"} {
			s.get("reader", space+page).is(200).lacks("New model", "New rollup", ">Edit<", ">Preview<", ">Validate<", "Save as a rollup")
		}
		s.get("reader", space+"models/sales/edit").is(403)

		// An administrator plans someone's draft, as they would an agent's.
		secret := must(model.Derived{Name: "secret", Private: true, SQL: "SELECT 4242 AS n FROM sales LIMIT 1"}.Definition())
		draft := space + "review/drafts/" + must(s.CreateDraft(t.Context(), s.Member, "", secret)).ID
		s.get("colleague", draft).is(404)
		plan := s.post("admin", draft+"?do=plan").is(303).header.Get("Location")
		s.get("admin", plan).is(200, "<ins>4242</ins>", ">Promote<")
		s.get("colleague", plan).is(200, "No table changes").lacks("secret", "4242", ">Promote<", ">Discard<")
		s.post("colleague", plan+"?do=promote").is(403)
		s.post("admin", plan+"?do=discard").is(303)

		const project = "derived: [{name: towns, sql: \"SELECT town\\nFROM sales\\nWHERE amount > %s\"}]"
		planOf := func(least string) string {
			files := []apply.File{{Name: "project.yaml", Content: fmt.Sprintf(project, least)}}
			return space + "review/" + must(s.config.Applier().Plan(t.Context(), s.Member, apply.Request{Files: files})).ID
		}
		s.post("member", planOf("0")+"?do=promote").is(303)
		first, second := planOf("500"), planOf("900")
		s.get("colleague", first).is(200, "<mark>WHERE amount &gt; 500").lacks(">Promote<")
		s.post("member", space+"query?do=run&plan="+path.Base(first), "sql", "SELECT 40 + count(*) FROM towns").is(200, ">42</td>")
		s.post("member", first+"?do=promote").is(303)
		s.get("member", second).is(200, "out of date").lacks(">Promote<")
		s.get("member", space+"review").is(200, "Plan of towns", "Out of date", "Promoted")
		s.post("member", first+"?do=undo").is(303)
		require.Equal(t, []string{"5"}, s.QueryText("SELECT count(*) FROM towns"))
	})
}

func TestAPlanCarriesThePrivateBoxAndCanBeMadeAgain(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.stock()
		s.define("member", model.Derived{Name: "pay", Private: true, SQL: "SELECT id FROM orders"})
		plan := func(base string, pairs ...string) string {
			pairs = append(pairs, "origin", "derived", "base", base, "was", `{"name":"pay","private":true}`)
			address, _, _ := strings.Cut(s.post("member", space+"models/pay/edit?do=plan", pairs...).is(303).header.Get("Location"), "?")
			return address
		}
		sharing := plan("1", "sql", "SELECT id FROM orders", "was_private", "true")
		s.get("member", sharing).is(200, "lets everyone in the space read pay").lacks("Plan again")
		s.post("colleague", space+"query?do=run&plan="+path.Base(sharing), "sql", "SELECT * FROM pay").is(422)
		s.post("colleague", sharing+"?do=promote").is(403)
		s.post("member", sharing+"?do=promote").is(303)
		s.get("colleague", space+"tables/pay").is(200)

		// It is shared, though its definition says that it started private.
		s.define("member", model.Derived{Name: "pay", Private: true, SQL: "SELECT id FROM orders"})
		s.post("member", space+"tables/pay/access?do=grant", "to", "space", "level", "read").is(303)
		hiding := plan("3", "sql", "SELECT id + 1 AS id FROM orders", "was_private", "false", "private", "true")
		s.define("member", model.Derived{Name: "later", SQL: "SELECT id FROM pay"})
		s.get("member", hiding).is(200, "Out of date", "<p>later would be affected", "Plan again", "?private=true").lacks(">Promote<")
		s.get("member", space+"models/-/drafts/"+s.draftsOf("member")[0].ID+"?private=true").is(200, `name="private" checked`)
		s.post("member", hiding+"?do=promote").is(409, "Nothing was promoted", "Plan again")
		s.post("member", s.post("member", hiding+"?do=again").is(303).header.Get("Location")+"?do=promote").is(303)
		s.get("colleague", space+"tables/pay").is(404)
		s.get("colleague", space+"tables/later").is(404)
	})
}

func TestTheEditorTriesWhatADefinitionReads(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.exposeBakery()
	must(s.config.Connections.Expose(t.Context(), s.Admin, "default", "bakery", []connector.Exposure{
		{Table: "purchases", As: "orders"}, {Table: "buyers", Private: true},
	}, catalog.SaveOptions{}))
	s.get("member", space+"models/-/new/captured").is(200, "<code>purchases</code></td><td>orders</td>", "id, buyer, amount").lacks("buyers")

	s.define("member", model.View{Name: "spenders", Sources: []model.Source{{Table: "orders"}}, Columns: []model.Column{{Name: "buyer", Key: true}}})
	s.post("member", space+"models/spenders?do=validate").is(422, "cannot be read").lacks("is valid")
	s.post("member", space+"query?do=run", "sql", "SELECT id, amont FROM orders").is(422, "Use amount")

	// The Private box shows who can read the table, however that came about, and a draft's wish for privacy holds.
	const edit, ticked = space + "models/spenders/edit", `name="private" checked`
	s.get("member", edit).is(200).lacks(ticked)
	draft := must(s.CreateDraft(t.Context(), s.Member, "", must(model.View{Name: "spenders", Private: true}.Definition())))
	s.get("member", space+"models/-/drafts/"+draft.ID).is(200, ticked)
	must(s.Revoke(t.Context(), s.Member, catalog.KindTable, catalog.Ref{Name: "spenders"}, access.Grant{Space: true}))
	s.get("member", edit).is(200, ticked)
	s.post("member", edit+"?do=save", "origin", "view", "base", "1", "was", `{"name": "spenders"}`, "was_private", "true",
		"sources[0]#", "", "sources[0].table", "orders", "columns[0]#", "", "columns[0].name", "id").is(303)
	s.get("colleague", space+"models/spenders").is(200)
}
