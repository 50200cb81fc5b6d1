package console_test

import (
	"database/sql"
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func TestAnAnalystBuildsAndPublishesAModelAndARollup(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		b := s.browse("member")
		for table, content := range map[string]string{
			"orders": "id,town,status\n1,Leeds,paid\n2,York,paid\n3,Leeds,paid\n4,York,open\n",
			"lines":  "order_id,price,quantity\n1,10,2\n1,5,1\n2,7,3\n3,100,1\n4,1000,1\n",
		} {
			b.click("Catalog").click("Upload a file").fill("Table name", table).attach("File", table+".csv", content).click("Upload")
		}

		b.click("Models").sees("No models yet").look("models-empty").click("New model").look("editor-blank")
		b.fill("Name", "sales", "Grain", "one row per order", "Description", markup, "Source 1", "orders", "Alias 1", "o").click("Add a source")
		b.fill("Source 2", "lines", "Alias 2", "l", "Join 2", "Left", "Parent 2", "o", "Condition 2", "l.order_id = o.id").click("List joins and columns")
		b.click("id of o").click("town of o").click("Add the picked columns").holds("Expression 2", "o.town").click("Key 1")
		b.click("Write a column").fill("Column 3", "revenue", "Expression 3", "l.price * l.quantty", "Aggregate 3", "Sum")
		b.click("Add a filter").fill("Filter 1", "o.status = 'paid'").click("Add a check").fill("Checked columns 1", "town")
		b.click("Validate").beside("Expression 3", "quantty").look("editor-refused")
		b.fill("Expression 3", "l.price * l.quantity").click("Keep draft").sees("The draft is kept")

		b.click("Models").click("Drafts").look("drafts").click("sales").click("Preview").sees("3 rows", "1 Leeds 25").look("editor-preview")
		b.click("Save").sees("Saved as revision 1", "Not built yet", markup)
		b.click("Build").sees("Waiting").look("workspace-waiting").click("Cancel").sees("Cancelled by member").lacks("Canceled").click("Build")
		s.work()
		b.sees("made version 1").look("workspace-builds")
		b.click("Sources").sees("Left join to o").look("workspace-sources").click("Columns").sees("l.price * l.quantity").look("workspace-columns")
		b.click("Filters").sees("o.status = 'paid'").look("workspace-filters")
		b.click("Validate").sees("The definition is valid").click("Publish").sees("Published. Rollups can now bind").look("workspace")

		b.click("New rollup").fill("Name", "by_town").click("town of sales").click("Add as dimensions").click("revenue of sales").click("Add as measures")
		b.click("revenue of sales").click("Add as measures").holds("Measure 2", "revenue_2").fill("Measure 2", "largest", "Aggregate 2", "Maximum")
		b.look("editor-rollup").click("Save").click("Build").sees("made version 1")
		b.click("Preview").sees("Leeds 125").look("workspace-preview").click("See the rows").sees("Leeds 125 100", "York 21 21")

		b.click("Models").sees("sales", "orders one row per order default.sales Yes Yes").look("models")
		b.click("Rollups").sees("sales one row per town default.by_town").look("rollups").click("Drafts").sees("No drafts")
	})
}

// exposeBakery gives the space the live tables buyers and purchases, which refers to it.
func (s *site) exposeBakery() {
	ctx, path := s.t.Context(), filepath.Join(s.t.TempDir(), "bakery.db")
	db := must(sql.Open("sqlite", path))
	must(db.ExecContext(ctx, `CREATE TABLE buyers (id INTEGER PRIMARY KEY, town TEXT, "case" TEXT);
		CREATE TABLE purchases (id INTEGER PRIMARY KEY, buyer INTEGER REFERENCES buyers (id), amount INTEGER);
		INSERT INTO buyers VALUES (1, 'Leeds', 'oak'); INSERT INTO purchases VALUES (1, 1, 30), (2, 1, 12)`))
	require.NoError(s.t, db.Close())
	must(s.config.Connections.Save(ctx, s.Admin, connector.Definition{Name: "bakery", Kind: "sqlite", URL: path, Spaces: []string{"default"}}))
	must(s.config.Connections.Expose(ctx, s.Admin, "default", "bakery", []connector.Exposure{{Table: "buyers"}, {Table: "purchases"}}, catalog.SaveOptions{}))
}

func (s *site) define(user string, definitions ...model.Definition) {
	must(s.config.Models.SaveAll(s.t.Context(), s.as(user), "", definitions, catalog.SaveOptions{}))
}

// defined is the body of a table's current revision.
func (s *site) defined(table string) (fields map[string]any) {
	require.NoError(s.t, json.Unmarshal(must(s.Revision(s.t.Context(), s.Admin, catalog.Ref{Name: table}, 0)).Body, &fields))
	return fields
}

func TestTheEditorsLoseNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.exposeBakery()
	day, keywords := catalog.Duration(24*time.Hour), []string{"a, b", ` "c" `, "d\ne", markup}
	checks := []model.Check{
		{Kind: model.AcceptedValues, Columns: []string{"town"}, Values: []string{"Leeds", "", "Ross, on\nWye"}, Warn: true},
		{Kind: model.RowCount, Min: new(int64(0)), Max: new(int64(1 << 60))},
		{Kind: model.Reference, Columns: []string{"town"}, Table: "buyers", References: []string{"town"}},
		{Kind: model.Condition, Condition: "town <> '" + `<b id="x">` + "'"},
	}
	sources := []model.Source{{Table: "buyers"}, {Alias: "p", Table: "purchases", Parent: "buyers", Join: "LEFT", Condition: "p.buyer\r\n= buyers.id"}}
	columns := []model.Column{
		{Name: "town", Label: "Two\nlines ", Key: true, Visible: new(true)},
		{Name: "box", Expr: "\n" + `"case"`, Visible: new(false)},
		{Name: "spent", Label: markup, Description: markup, Expr: "p.amount", Aggregate: model.Sum, Repeats: true},
	}
	s.define("member",
		model.Model{
			Name: "spending", Label: markup, Description: "\r\none\rtwo\n", Keywords: keywords, Grain: markup, Active: new(true), Published: true, Private: true,
			Measures: []model.Measure{{Name: "most", Label: markup, Description: "a\nb", Expr: "spent", Aggregate: model.Max, Filter: "spent\n> 0"}},
			Schedule: "0 3 * * *", Retention: day, FreshWithin: 2 * day, Object: "spent", Sources: sources, Columns: columns, Filters: []string{"p.amount\n> 0"}, Checks: checks,
		},
		model.Rollup{
			Name: "rolled", Model: "spending", Schedule: "inputs", Filters: []string{"spent > 0"}, Checks: checks[:1],
			Dimensions: []model.Column{{Name: "town", Key: true}}, Measures: []model.Column{{Name: "spent", Aggregate: model.Sum, Visible: new(false)}},
		},
		model.View{Name: "viewed", Sources: sources, Columns: columns, Order: []warehouse.Sort{{Column: "spent", Descending: true}}},
		model.Derived{Name: "written", SQL: "\nSELECT town -- " + markup + "\r\nFROM spending", Key: []string{"town"}, Checks: checks[:2],
			Columns: []catalog.ColumnDescription{{Name: "town", Description: markup}}},
		connector.Capture{
			Name: "caught", Connection: "bakery", Query: "SELECT id, amount\nFROM purchases", Types: map[string]warehouse.Type{"amount": must(warehouse.ParseType("decimal(38,2)"))},
			Key: []string{"id"}, Mode: connector.Append, Cursor: "id", KeepRows: 30 * day, MaxRows: 100, Timeout: day / 48,
			AppendChanges: true,
		},
	)

	b := s.browse("member")
	for _, table := range []string{"spending", "rolled", "viewed", "written", "caught"} {
		want := s.defined(table)
		want["label"] = "Changed"
		b.open(space + "models/" + table).look("workspace-" + table).click("Edit").look("editor-" + table)
		b.fill("Label", "Changed").click("Save").sees("Saved as revision 2")
		require.Equal(t, want, s.defined(table))
	}
	b.click("Edit").fill("Types", "amount decimal", "Time limit", "soon", "Most rows", "many").click("Preview")
	b.beside("Types", "COLUMN = TYPE").beside("Time limit", "not a duration").beside("Most rows", "not a whole number")
	b.fill("Types", "amount = string", "Time limit", "", "Most rows", "").click("Preview").sees("2 rows")

	// What an input cannot hold moves with its row.
	want := s.defined("spending")["columns"].([]any)
	want[0], want[1] = want[1], want[0]
	b.open(space+"models/spending/edit").clickIn("Key 2", "Move row 2 up").fill("Accepted values 1", `York, "Ross, on ""Wye""", , ""`).click("Save")
	require.Equal(t, want, s.defined("spending")["columns"])
	saved := must(model.Get[model.Model](t.Context(), s.config.Models, s.Member, catalog.Ref{Name: "spending"}))
	require.Equal(t, []string{"York", `Ross, on "Wye"`, ""}, saved.Definition.Checks[0].Values)
}

func TestAnAnalystJoinsBySuggestionAndMeetsALaterRevision(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.exposeBakery()
	view := model.View{Name: "bought", Sources: []model.Source{{Table: "purchases"}}, Columns: []model.Column{{Name: "amount"}}}
	s.define("member", view)

	b := s.browse("member").open(space + "models/bought/sources").sees("buyers.id = purchases.buyer").look("workspace-suggested")
	b.click("Join").holds("Condition 2", "buyers.id = purchases.buyer")
	b.clickIn("Condition 2", "Remove row 2").look("editor-suggested").click("Join").click("case of buyers").click("Add the picked columns")
	view.Description = markup
	s.define("admin", view)
	b.click("Save").sees(changedMeanwhile, "revision 2, by admin", markup).holds("Expression 2", "buyers.case").look("editor-conflict")
	require.Equal(t, markup, s.defined("bought")["description"])
	b.click("Save").sees("Saved as revision 3").click("Preview").sees("30 oak")
	require.Equal(t, markup, s.defined("bought")["description"])
	require.Empty(t, s.draftsOf("member"))

	b.click("Revisions").clickIn("Revision 3", "What changed").sees("columns[case]").look("revisions")
	b.clickIn("Revision 2", "Restore").sees("Saved as revision 4").fill("From revision", "2").click("Compare").sees("Revisions 2 and 4 say the same")
	b.click("Delete").click("Delete").sees("Moved to the catalog's trash", "No views yet")
}
