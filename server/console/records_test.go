package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/server/console"
)

var depots = catalog.Ref{Name: "depots"}

const depotRecords = space + "tables/depots/records"

func (s *site) declareDepots() {
	must(s.config.Managed.Declare(s.t.Context(), s.Admin, "", managed.Declaration{Name: "Depots", Writers: []string{"ops"}, Columns: []managed.Column{
		{Name: "name", Label: "Depot", Type: "string", Key: true},
		{Name: "bays", Label: "Loading bays", Type: "integer", Required: true},
		{Name: "fee", Label: "Fee", Type: "decimal", Scale: 2},
		{Name: "gate", Label: "Gate", Type: "enum", Values: []string{"open", "locked"}},
		{Name: "staffed", Label: "Staffed", Type: "boolean"},
		{Name: "opened", Label: "Opened on", Type: "date"},
		{Name: "checked", Label: "Last checked", Type: "timestamp"},
		{Name: "note", Label: "Note", Type: "string"},
	}}, catalog.SaveOptions{}))
}

func (s *site) addDepot(values managed.Values) managed.Record {
	return must(s.config.Managed.Add(s.t.Context(), s.as("colleague"), depots, managed.Addition{Values: values}))
}

func (s *site) editDepot(record managed.Record, values managed.Values) managed.Record {
	return must(s.config.Managed.Edit(s.t.Context(), s.as("colleague"), depots, record.ID, managed.Edit{BaseRevision: record.Revision, Values: values, Merge: true}))
}

func (s *site) firstDepot() managed.Record {
	return must(s.config.Managed.Records(s.t.Context(), s.Admin, depots, catalog.Paging{})).Items[0]
}

func TestAClerkAddsEditsHitsAConflictAndRetracts(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.declareDepots()
		b := s.browse("member").click("Depots").click("Records").sees("No records yet").look("records-empty")

		b.click("Add a record").fill("Depot", "North", "Fee", "1.005", "Gate", "open", "Staffed", "Yes", "Opened on", "2026-03-01", "Last checked", "2026-03-02T09:30", "Note", markup)
		b.click("Save").beside("Loading bays", "required").beside("Fee", "1.005").holds("Note", markup).look("record-faults")
		b.fill("Loading bays", "1,50", "Fee", "1,50").click("Save").beside("Loading bays", "comma").beside("Fee", "comma").holds("Fee", "1,50")
		b.fill("Loading bays", "9007199254740993", "Fee", "1.50").click("Save").sees("The record is added", "9007199254740993", markup).look("records")

		b.clickIn("North", "Edit").fill("Gate", "locked").click("Save").sees("The record is saved", "locked")

		b.clickIn("North", "Edit").fill("Note", "mine")
		s.editDepot(s.firstDepot(), managed.Values{"bays": 4, "note": "theirs"})
		b.click("Save").sees("The other edit", "colleague", "theirs").holds("Note", "mine").holds("Loading bays", "4").look("record-conflict")
		b.click("Save").sees("The record is saved")
		require.Equal(t, []string{"North|4|1.50|locked|true|2026-03-01|2026-03-02T09:30:00Z|mine"}, s.QueryText("SELECT * FROM depots"))

		s.editDepot(s.firstDepot(), managed.Values{"bays": 5})
		b.clickIn("North", "Retract").click("Retract").sees("it was not retracted", "4 → 5").look("history")
		b.click("Retract").click("Retract").sees("The record is retracted", "No records yet")
		require.Empty(t, s.QueryText("SELECT * FROM depots"))
	})
}

func TestAnEditLeavesAloneWhatItsInputsCannotHold(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declareDepots()
	before := s.addDepot(managed.Values{"name": "", "bays": 1, "checked": "2026-03-02T09:30:00.123456Z", "note": "\none\r\ntwo\r"})
	s.browse("member").open(depotRecords).click("Edit").fill("Loading bays", "2").click("Save").sees("The record is saved")
	history := must(s.config.Managed.Revisions(t.Context(), s.Admin, depots, before.ID, catalog.Paging{})).Items
	require.Len(t, history[0].Changes, 1)
	require.Equal(t, "bays", history[0].Changes[0].Column)
}

func TestRecordsOfferOnlyWhatTheViewerMayDo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declareDepots()
	s.addUser(access.User{Name: "reader", Spaces: []string{"default"}})
	record := s.addDepot(managed.Values{"name": markup, "bays": 1})
	one := depotRecords + "/" + record.ID

	s.get("member", depotRecords).is(200, "Add a record", ">Edit<", ">Retract<", ">History<")
	s.get("reader", depotRecords).is(200, ">History<").lacks("Add a record", ">Edit<", ">Retract<", "Import a file")
	s.get("reader", one).is(200, "colleague").lacks(">Edit<", ">Retract<")
	s.get("reader", one+"/edit").is(200, "You cannot write here").lacks(">Save<")
	s.post("reader", one+"/edit?do=save", "base_revision", "1", "values.bays", "2").is(403)
	s.post("reader", one+"?do=retract&revision=1").is(403)
	s.get("reader", depotRecords+"/import").is(200, "You cannot write here").lacks(">Preview<")

	for range 2 {
		s.post("member", depotRecords+"/new?do=save", "once", "pressed twice", "values.name", "South", "values.bays", "2").is(303)
	}
	s.post("member", depotRecords+"/new?do=save", "values.name", "South", "values.bays", "3").is(409, `value="3"`)

	s.LoadText("landed", "n integer", "1")
	s.get("admin", space+"tables/landed").is(200).lacks(">Records<")
	s.get("admin", space+"tables/landed/records").is(404)
}

func TestAnUnreadableDeclarationMakesEditingUnavailable(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declareDepots()
	s.addDepot(managed.Values{"name": "North", "bays": 1})
	require.NoError(t, s.Transfer(t.Context(), s.Admin, catalog.KindTable, depots, "member"))
	must(s.Restrict(t.Context(), s.Admin, depots, true))
	s.get("admin", depotRecords).is(403, "<h2>Records</h2>", "Editing is unavailable").lacks("North", "Add a record", "No records yet")

	must(s.Config.DB.ExecContext(t.Context(), `UPDATE vintage_revisions SET definition = '{"columns":7}'`))
	s.get("member", depotRecords).is(422, "<h2>Records</h2>", "Editing is unavailable").lacks("Add a record", ">Edit<", "No records yet")
}

func TestALongValueIsShownWhole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declareDepots()
	s.addDepot(managed.Values{"name": "North", "bays": 1, "note": strings.Repeat("Ring twice. ", 12)})
	b := s.browse("member").open(depotRecords).look("records-long")
	require.True(t, eval[bool](b, `{
		const note = document.querySelector(".long");
		note.scrollWidth <= note.clientWidth && note.scrollHeight <= note.clientHeight && note.clientHeight > 30
	}`), "the note wraps, and none of it is hidden")
	s.get("member", depotRecords+"/"+s.firstDepot().ID+"/edit").is(200, "Ring twice. </textarea>")
}

func TestARecordOutlastsTheSessionThatItWasTypedIn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declareDepots()
	b := s.browse("member").open(depotRecords+"/new").fill("Depot", "North", "Loading bays", "2")
	otherTab := func(address, body string) {
		eval[bool](b, fmt.Sprintf(`{
			const request = new XMLHttpRequest();
			request.open("POST", %q, false), request.send(%q), true
		}`, console.Path+address, body))
	}
	otherTab("sign-in?do=leave", "")
	b.click("Save").sees("You are signed out", "Nothing was saved").look("signed-out")
	otherTab("sign-in?do=token", "token="+s.tokens["member"])
	b.do(chromedp.Reload()).sees("The record is added", "North")
}
