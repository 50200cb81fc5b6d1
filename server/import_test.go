package server_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

func TestImportTakesEveryOption(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		options := url.Values{
			"format": {"csv"}, "encoding": {"latin1"}, "delimiter": {";"}, "header_row": {"2"}, "footer_rows": {"1"}, "blank_rows": {"skip"},
			"date_order": {"mdy"}, "decimal_mark": {","}, "nulls": {"n,a", "-"}, "trim": {"true"}, "all_text": {"true"},
			"types": {"day=date", "n=decimal(9,2)"}, "key": {"id"},
		}
		const content = "a;b;c;d\nid;day;n;who\n1;03/04/2026;1,200; Zo\xeb \n\n2;n,a;-;-\nTotal\n"
		a.call("member", "POST "+tables+"t/import?wait=true&"+options.Encode(), content).is(http.StatusOK, `"rows":2`).lacks("warnings")
		require.Equal(t, []string{"1|2026-03-04|1.20|Zoë", "2|NULL|NULL|NULL"}, a.QueryText("SELECT * FROM t ORDER BY id"))
		a.call("member", "POST "+tables+"t/import?wait=true", content).is(http.StatusOK, `{"runs":[`, `"changed":false`)
	})
}

func TestImportRefusals(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		for _, route := range []string{"t/import?wait=true", "t/import?wait=false"} {
			request := "POST " + tables + route
			a.call("", request, "n\n1\n").is(http.StatusUnauthorized)
			a.call("outsider", request, "n\n1\n").is(http.StatusNotFound)
			a.call("member", request+"&date_order=x", "n\n1\n").is(http.StatusUnprocessableEntity, "date_order")
			a.call("member", request+"&types=n", "n\n1\n").is(http.StatusUnprocessableEntity, "COLUMN=TYPE")
		}
		request := "POST " + tables + "t/import?wait=true"
		a.call("member", request+"&filename=a.csv", "n\n1,2\n").is(http.StatusUnprocessableEntity, "a.csv: line 2: has 2 fields")
		a.call("member", request, strings.Repeat("a,", 2001)).is(http.StatusRequestEntityTooLarge, "2000 columns")
		a.call("member", request+"&group=ops", "n\n1\n").is(http.StatusUnprocessableEntity, "managed table")
		a.call("member", "GET "+tables+"t", "").is(http.StatusNotFound)
	})
}

func TestImportStreamsItsProgress(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		request := "POST " + tables + "t/import?progress=true"
		a.call("member", request, "n\n"+strings.Repeat("1\n", 3000)).
			is(http.StatusOK, `{"progress":{"table":"t","rows":2048}}`+"\n", `"total":3000`, "\n"+`{"runs":[`)
		a.call("member", request, "n\n1,2\n").is(http.StatusOK, `{"problem":{`, `"status":422`).lacks("runs")
	})
}

func TestAWorkbookOfRowsImportsAsTheSameRows(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.call("member", "POST "+tables+"t/import?wait=true", "code,n,day\n007,1.50,2026-03-04\n=1+1,,\n").is(http.StatusOK)
		book := a.call("member", "GET "+tables+"t/download?format=xlsx", "").is(http.StatusOK, "xl/workbook.xml")
		a.call("member", "POST "+tables+"t/import?wait=true", book.body).is(http.StatusOK, `"rows":2`, `"changed":false`)
	})
}

func TestImportAddsRecordsToAManagedTable(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.addUser(access.User{Name: "clerk", Spaces: []string{"default"}, Groups: []string{"ops"}})
		a.call("admin", "POST "+space+"/managed", `{"name":"t","writers":["ops"],"columns":[{"name":"n","type":"integer"}]}`).is(http.StatusCreated)
		a.call("clerk", "POST "+tables+"t/import?wait=true&group=ops", "n\n1\n2\n").is(http.StatusOK, `{"records":{"added":2,`)
		a.call("clerk", "POST "+tables+"t/import?wait=true&key=n", "n\n3\n").is(http.StatusUnprocessableEntity, "its declaration decides")
		a.call("clerk", "POST "+tables+"t/import?types=n%3Dstring", "n\n3\n").is(http.StatusUnprocessableEntity, "its declaration gives the types")
		a.call("clerk", "POST "+tables+"t/records", `{"values":{"n":1e400}}`).is(http.StatusUnprocessableEntity, "body.values.n", "1e400")
		require.Equal(t, []string{"1", "2"}, a.QueryText("SELECT n FROM t ORDER BY n"))

		const again, grown = "POST " + tables + "t/import?wait=true", "n\n1\n2\n3\n"
		a.call("clerk", again, grown).is(http.StatusConflict, "2 of the file's 3 rows", "line 3: the table has this row already")
		preview := as[struct{ Previews []catalog.ImportPreview }](a.call("clerk", again+"&dry_run=true", grown).is(200, `"conflicting":2`))
		expected := again + "&conflicts=skip&expect=" + preview.Previews[0].Records.Fingerprint
		a.call("clerk", expected, grown).is(http.StatusOK, `"added":1`, `"skipped":2`)
		a.call("clerk", expected, grown).is(http.StatusConflict, "preview it again")
		a.call("clerk", "GET "+tables+"t/records?filter=n%3E1&sort=n&descending=true&count=true&limit=1", "").is(200, `{"n":3}`, `"total":2`)
		a.call("clerk", "GET "+tables+"t/records?sort=m", "").is(http.StatusUnprocessableEntity, "query.sort")
	})
}
