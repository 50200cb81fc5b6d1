package console_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/managed"
)

// enter reaches a link, button or input by the Tab key alone, types any text, and presses Enter.
func (b *browser) enter(name, text string) *browser {
	b.t.Helper()
	for tabs := 0; !eval[bool](b, call("find", name)+" === document.activeElement"); tabs++ {
		require.Less(b.t, tabs, 60, "the Tab key does not reach %s", name)
		b.do(chromedp.KeyEvent(kb.Tab))
	}
	return b.do(chromedp.KeyEvent(text + kb.Enter))
}

func TestAClerkFindsARecordAndComesBackToIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declareDepots()
	file := "Depot,Loading bays,Gate\n"
	for i := range 120 {
		file += fmt.Sprintf("Quay %03d,%d,%s\n", i, i, []string{"open", "locked"}[i%2])
	}
	must(s.config.Managed.Import(t.Context(), s.as("member"), depots, strings.NewReader(file), managed.ImportOptions{Name: "depots.csv"}))

	b := s.browse("member").open(depotRecords).sees("Managed", "120 records").enter("Words", "OPEN").sees("60 records match")
	b.enter("Add a filter", "").fill("Column", "Loading bays", "Test", "is at least").enter("Value", "16").sees("52 records match")
	b.click("Loading bays").click("Loading bays").sees("Quay 118").lacks("Quay 018").click("Next page").sees("Quay 018")
	b.clickIn("Quay 016", "Edit").fill("Note", "Ring twice").click("Save").sees("The record is saved", "Ring twice").lacks("Quay 118")
	require.Contains(t, eval[string](b, `document.querySelector("tr:target").innerText`), "Quay 016")
	b.click("Add a filter").look("records-found")

	b.clickIn("Quay 016", "Retract").click("Retract").sees("51 records match", "Quay 018").click("Previous page").sees("Quay 118")
	b.click("Retracted").sees("1 record matches", "by member").look("records-retracted")
	b.click("History").sees("Its last values Retracted", "null → Ring twice").click("Back to the records").sees("1 record matches")
	b.click("Remove the filter Loading bays is at least 16").holds("Words", "OPEN").lacks("at least")

	s.get("member", depotRecords+"?filter=bays%3Dmany").is(422, "Loading bays cannot be compared", "Remove the filter")
	s.get("member", depotRecords+"?"+url.Values{"search": {markup}, "filter": {"note~" + markup}}.Encode()).is(200, "No record matches")
	edit := depotRecords + "/" + s.firstDepot().ID + "/edit?do=save&list=//example.org/"
	require.True(t, strings.HasPrefix(s.post("member", edit, "base_revision", "1").is(303).header.Get("Location"), depotRecords+"?"))
}

func TestAVisitorFindsAReleaseByKeyboard(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.hand("shops", "id integer; town string", "1|Leith")
	s.hand("cakes", "id integer; name string; price decimal(6,2)", "1|Scone|2.50")
	s.publishBakery("cakes", "shops")
	s.hand("cakes", "id integer; name string; price decimal(6,2)", "1|Scone|2.75", "2|"+markup+"|1.80")
	s.publishBakery("cakes", "shops")

	b := s.browse("").open("/published").enter("Words", "pies").sees("Nothing matches").click("see everything").enter("Words", "town")
	b.await(`location.search === "?search=town"`, "the search").sees("Version 2").look("public-catalog")
	b.enter("Cakes of Leith", "").sees("1 Scone 2.75", markup, "Cite as").look("public-release")
	b.click("Version 1").sees("There is a newer release", "1 Scone 2.50")
	b.open("/published/nothing").sees("Nothing is published at this address").look("public-error")
}
