package console_test

import (
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func TestAnAdministratorDeclaresATable(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.browse("admin").click("Managed tables").sees("No managed tables yet").click("Declare a table")
	b.fill("Name", "2026 Depot Hours").sees("Its id: _2026_depot_hours").click("ops")
	b.fill("Column name 1", "Gate", "Type 1", "Choice").fill("Choices 1", "open\n"+markup).click("Add a column")
	b.fill("Column name 2", "unwanted").click("Add a column")
	b.fill("Column name 3", "Gate", "Type 3", "Decimal").fill("Digits after the point 3", "2").click("Key 3")
	b.click("Remove row 2").click("Move row 2 up").click("Save").beside("Column name 2", "named twice").look("declaration")
	b.fill("Least value 1", "0", "Referenced table 1", "2026 Depot Hours", "Referenced column 1", "fee")
	b.fill("Column name 1", "fee").click("Save").sees("2026 Depot Hours", "Ready ops").look("managed")

	ref := catalog.Ref{Name: "_2026_depot_hours"}
	saved := must(s.config.Managed.Table(t.Context(), s.Admin, ref))
	require.Equal(t, []managed.Column{
		{Name: "fee", Type: "decimal", Scale: 2, Key: true, Min: "0", Reference: &managed.Reference{Table: "2026 Depot Hours", Column: "fee"}},
		{Name: "gate", Label: "Gate", Type: "enum", Values: []string{"open", markup}},
	}, saved.Declaration.Columns)

	b.click("Edit").click("Save").sees("is saved")
	require.Equal(t, saved.Declaration, must(s.config.Managed.Table(t.Context(), s.Admin, ref)).Declaration, "saving an untouched form changes nothing")

	b.click("Delete").click("Delete").sees("No managed tables yet")

	s.LoadText("photos", "id integer; picture bytes")
	b.click("Catalog").click("photos").click("Declare a managed table from this shape").sees("picture").holds("Column name 1", "id").holds("Type 1", "integer")
}

func TestAManagedTableFailsIsRetriedTrashedAndRestored(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	occupied := warehouse.Name{Schema: "default", Table: "depots"}
	must(s.Config.Warehouse.Load(ctx, occupied, catalogtest.Rows(t, "n integer")))
	s.declareDepots()
	s.addDepot(managed.Values{"name": "Leith", "bays": 2})
	s.post("member", space+"managed?do=retry", "table", "depots").is(403)
	b := s.browseAt("admin", space+"managed").sees("Failed", "the warehouse already has").click("Retry").sees("failed again").look("managed-failed")
	require.NoError(t, s.Config.Warehouse.Drop(ctx, occupied))
	b.click("Retry").sees("Ready").lacks("Retry", "Delete")

	must(s.config.Models.Save(ctx, s.Member, "", model.Derived{Name: "bays", SQL: "SELECT bays FROM depots"}, catalog.SaveOptions{}))
	b.reload().press("Move to trash").sees("These depend on it: the table bays.").press("Move to trash").sees("In the trash").look("managed-trash")
	for _, page := range []string{"managed/depots", "tables/depots/records"} {
		s.follow("admin", s.get("admin", space+page)).is(200, "It is in the trash", ">Restore<")
	}
	b.press("Restore").sees("restored from the trash").click("Depots").sees("Leith")

	// The box follows the grants, whatever the declaration said.
	const box = "Keep it from the rest of the space"
	must(s.Revoke(ctx, s.Admin, catalog.KindTable, depots, access.Grant{Space: true}))
	b.open(space+"managed/depots").ticked(box, true).click(box).click("Save").sees("Everyone in the space can now read it")
	s.get("colleague", space+"tables/depots/rows").is(200, "Leith")

	must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
	b.open(space + "tables/depots").sees("These depend on it").click("Move to trash").sees("It is in the trash")
}

func TestAKeywordWithACommaSurvivesAnEdit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	must(s.config.Managed.Declare(t.Context(), s.Admin, "", managed.Declaration{
		Name: "depots", Keywords: []string{"Leeds, UK"}, Columns: []managed.Column{{Name: "name", Type: "string"}},
	}, catalog.SaveOptions{}))
	s.post("admin", space+"managed/depots?do=save", "keywords", "Leeds, UK, north", "columns[0]#", "", "columns[0].name", "name", "columns[0].type", "string").is(303)
	require.Equal(t, []string{"Leeds, UK", "north"}, must(s.Catalog.Table(t.Context(), s.Admin, depots)).Keywords)
	s.post("admin", space+"tables/depots?do=describe", "keywords", "Leeds, UK, south").is(303)
	require.Equal(t, []string{"Leeds, UK", "south"}, must(s.Catalog.Table(t.Context(), s.Admin, depots)).Keywords)
}
