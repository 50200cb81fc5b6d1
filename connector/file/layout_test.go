package file_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/warehouse"
)

func TestOnlyTheRowsOfDataAreStored(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		run := i.ok("report", "Shop,Sales,\n,Q1,Q2\n,EUR,EUR\na,10,1\nb,20,2\nTotal,30,3\n\nSource: the till\n", file.Options{})
		require.Equal(t, "shop,sales_q1,sales_q2\na,10,1\nb,20,2\n", i.csv("SELECT * FROM report ORDER BY shop"))
		for _, said := range []string{"took lines 1 to 2", "line 3, a row of units", "line 6, which is the total", "notes, from line 8"} {
			require.Contains(t, strings.Join(run.Warnings, "\n"), said)
		}

		i.ok("firms", "firm,n\nShell,10\nBP,20\nTotal,15\n", file.Options{})
		require.Equal(t, "n\n45\n", i.csv("SELECT sum(n) AS n FROM firms"))
		const doubtful = "firm,n\nShell,100\nBP,200\nTotal,304\n"
		_, err := i.try("firms", doubtful, file.Options{})
		require.ErrorContains(t, err, "set footer_rows (--footer-rows) to 1 to leave it out, or to -1 to keep it")
		i.ok("firms", doubtful, file.Options{Read: warehouse.FileOptions{FooterRows: -1}})
		require.False(t, i.ok("firms", doubtful, file.Options{}).Changed, "the answer is remembered")
		require.Equal(t, "n\n604\n", i.csv("SELECT sum(n) AS n FROM firms"))

		i.ok("joined", "shop,mass\n,kg\na,1\n", file.Options{Read: warehouse.FileOptions{HeaderRows: 2}})
		_, err = i.try("joined", "shop,mass\na,1\nb,2\n", file.Options{})
		require.ErrorContains(t, err, "the remembered header_rows (--header-rows) takes line 2 into the heading")
		require.Equal(t, "shop,mass_kg\na,1\n", i.csv("SELECT * FROM joined"))

		i.ok("book", zipped(t,
			"_rels/.rels", `<Relationships><Relationship Id="a" Type="x/officeDocument" Target="main.xml"/></Relationships>`,
			"main.xml", `<workbook><sheets><sheet name="s" id="a"/></sheets></workbook>`,
			"_rels/main.xml.rels", `<Relationships><Relationship Id="a" Target="s.xml"/></Relationships>`,
			"s.xml", `<worksheet><sheetData><row><c t="inlineStr"><is><t>n</t></is></c></row>`+
				`<row><c t="inlineStr"><v>7</v><is><t>7</t></is></c></row></sheetData></worksheet>`), file.Options{})
		require.Equal(t, "n\n7\n", i.csv("SELECT * FROM book"))
	})
}

func TestASyncRefusesAFooterThatLooksLikeData(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a.csv", "k,n\na,1\nb,2\n")
	d := openFolder(t, dir, dir)
	_, tables := discover(t, d)
	_, err := d.Read(t.Context(), connector.Read{Table: tables["a"], File: &warehouse.FileOptions{FooterRows: 1}, Warn: ignore})
	require.ErrorContains(t, err, "a.csv: footer_rows (--footer-rows) leaves out line 3, which looks like data")
}
