package console_test

import (
	"archive/zip"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/managed"
)

// zipOf takes pairs of name and content. Its entries are chosen as a workbook's sheets are.
func zipOf(pairs ...string) string {
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	for i := 0; i < len(pairs); i += 2 {
		must(fmt.Fprint(must(w.Create(pairs[i])), pairs[i+1]))
	}
	must(0, w.Close())
	return archive.String()
}

func TestAClerkPreviewsASheetAndKeepsALaterEdit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declareDepots()
	s.addDepot(managed.Values{"name": "South", "bays": 1})
	book := zipOf("cover.csv", "Title\nOur depots\n",
		"depots.csv", "Depot,Loading bays,Opened on\nNorth,3,03/04/2026\nSouth,2,05/04/2026\nD\xe9p\xf4t,1,\n")

	b := s.browse("member").open(depotRecords).click("Import a file").attach("File", "book.zip", book).look("import-start")
	b.click("Preview").sees("has no such column", "book.zip is uploaded").fill("Sheet", "depots.csv").click("Preview").sees("not UTF-8")
	b.fill("Encoding", "Western European: English, French, German, Spanish (windows-1252)", "Date order", "Month, day, year")
	b.click("Preview").sees("2 to add", "1 to overwrite", "South 1 → 2", "North 3 2026-03-04")
	b.fill("Date order", "Day, month, year").click("Import").sees("Nothing was imported", "North 3 2026-04-03")
	b.enter("Import", "").sees("2 records added, 1 updated", "Dépôt")

	s.editDepot(s.firstDepot(), managed.Values{"bays": 9})
	b.click("Import a file").attach("File", "again.csv", "Depot,Loading bays\nNorth,4\nSouth,2\nWest,1\n").click("Preview")
	b.sees("1 in conflict", `colleague changed Loading bays to "9"`, "South 9 → 2").look("import-preview")
	b.click("Import").sees("1 record added, 1 updated", "Left out for a conflict: 1 row")
	require.Equal(t, []string{"Dépôt|1", "North|4", "South|9", "West|1"}, s.QueryText("SELECT name, bays FROM depots ORDER BY name"))
}

func TestADoubleClickedImportAddsItsRowsOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	notes := managed.Declaration{Name: "notes", Writers: []string{"ops"}, Columns: []managed.Column{{Name: "word", Type: "string"}}}
	must(s.config.Managed.Declare(t.Context(), s.Admin, "", notes, catalog.SaveOptions{}))
	const page = space + "tables/notes/records/import"
	file := "word\n" + strings.Repeat("again\n", 400)

	b := s.browse("member").open(page).attach("File", "notes.csv", file).click("Preview").sees("400 to add", "The first 50 of 400")
	eval[bool](b, "{ const button = "+call("find", "Import")+"; button.click(); setTimeout(() => button.click(), 10); true }")
	b.sees("400 records added")
	b.open(page).attach("File", "notes.csv", file).click("Preview").sees("0 to add", "400 in conflict", "The table has this row already")
	require.Equal(t, []string{"400"}, s.QueryText("SELECT count(*) FROM notes"))
}
