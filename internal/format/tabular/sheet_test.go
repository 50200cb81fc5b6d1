package tabular_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

func (b book) merge(ranges ...string) {
	for _, cells := range ranges {
		first, last, _ := strings.Cut(cells, ":")
		require.NoError(b.t, b.MergeCell("Sheet1", first, last))
	}
}

func TestMergedCells(t *testing.T) {
	b := newBook(t)
	b.row("Sheet1", "B1", "A report")
	b.row("Sheet1", "B3", "Region", "Sales", nil, nil, "Fee")
	b.row("Sheet1", "B4", nil, "Q1", "Q2", "Staff")
	b.row("Sheet1", "B5", "North", 1, 2, 3, 50)
	b.row("Sheet1", "B6", nil, 4, 5, 6)
	b.merge("B1:F1", "B3:B4", "C3:D3", "F3:F4", "B5:B6", "F5:F6")
	mustRead(t, "", b.String(), options{}).is(t, result{
		"region string, sales_q1 integer, sales_q2 integer, staff integer, fee integer", "North,1,2,3,50\nNorth,4,5,6,\n", "took lines 3 to 4",
	})

	b = newBook(t)
	b.row("Sheet1", "A1", "Code", "Name")
	b.row("Sheet1", "A2", nil, "First", "Last")
	b.row("Sheet1", "A3", "a", "Ada", "Lee")
	b.merge("A1:A2", "B1:C1")
	mustRead(t, "", b.String(), options{}).is(t, result{"code string, name_first string, name_last string", "a,Ada,Lee\n", "took lines 1 to 2"})
}

func TestAFormulaShowsATotal(t *testing.T) {
	for formula, want := range map[string]string{
		"SUM(A2:A3)": "1\n2\n", "SUBTOTAL(109,$A$2:$A$3)": "1\n2\n", "SUBTOTAL(109,Sales[v])": "1\n2\n",
		"A2+A3": "1\n2\n", "SUM(A2,$A$3)": "1\n2\n", "A2+B3": "1\n2\n3\n",
		"SUM(B2:B3)": "1\n2\n3\n", "SUM(A2:A3)*1": "1\n2\n3\n",
	} {
		rows := `<row><c><v>1</v></c></row><row><c><v>2</v></c></row><row><c><f>` + formula + `</f><v>3</v></c></row></sheetData></worksheet>`
		require.Equal(t, want, mustRead(t, "", rawBook(t, rows), options{}).rows, formula)
	}
}

func TestAFormulaInOneCellDoesNotDropARow(t *testing.T) {
	for _, sales := range []string{"450", "150"} {
		rows := `<row><c><v>100</v></c><c><v>5</v></c></row><row><c><v>200</v></c><c><v>7</v></c></row>` +
			`<row><c><v>` + sales + `</v></c><c><f>SUM(B2:B3)</f><v>12</v></c></row></sheetData></worksheet>`
		_, err := read(t, "", rawBook(t, rows), options{HeaderRow: 1}, nil)
		require.ErrorContains(t, err, "not all of its numbers are such sums: set footer_rows")
	}
}

func TestADownloadForSpreadsheetsKeepsEveryRow(t *testing.T) {
	text := typeNamed(t, "string")
	for _, rows := range []string{",kg\na,10\nb,20\nTotal,30\nSource: the till,\n", ",kg\nb,250\nc,350\nk,n\n", "a,121\nb,234\n,355\n"} {
		for _, output := range []tabular.Output{tabular.XLSX, tabular.ExcelCSV} {
			in := tabular.ReadExactCSV(strings.NewReader("k,n\n"+rows), warehouse.Schema{{Name: "k", Type: text}, {Name: "n", Type: text}})
			var out strings.Builder
			require.NoError(t, tabular.Write(t.Context(), &out, output, in))
			require.Equal(t, rows, mustRead(t, "", out.String(), options{}).rows)
		}
	}
}

func TestACellWithAValueAndAnInlineString(t *testing.T) {
	for cell, want := range map[string]string{
		`<c t="inlineStr"><v>7</v><is><t>7</t></is></c>`:                                          "7\n",
		`<c t="inlineStr"><v>0</v><is><r><t>a</t></r><r><t>b</t></r><rPh><t>c</t></rPh></is></c>`: "ab\n",
		`<c t="inlineStr"><v>7</v></c>`:                                                           "7\n",
		`<c><v>7</v><is><t>7</t></is></c>`:                                                        "7\n",
		`<c><is><t>seven</t></is></c>`:                                                            "seven\n",
	} {
		require.Equal(t, want, mustRead(t, "", rawBook(t, "<row>"+cell+"</row></sheetData></worksheet>"), options{}).rows, cell)
	}
}

func TestPartsAreFoundByTheirRelationships(t *testing.T) {
	const strict = "http://purl.oclc.org/ooxml/officeDocument/relationships"
	link := func(kind, target string) string {
		return `<p:Relationship Id="` + kind + `" Type="` + strict + "/" + kind + `" Target="` + target + `"/>`
	}
	links := func(all ...string) string {
		return `<p:Relationships xmlns:p="p">` + strings.Join(all, "") + `</p:Relationships>`
	}
	for _, folder := range []string{"", "Book/"} {
		content := zipped(t, "_rels/.rels", links(link("officeDocument", "/"+folder+"Main.xml")),
			folder+"Main.xml", `<x:workbook xmlns:x="x" xmlns:r="r"><x:sheets><x:sheet name="s" r:id="worksheet"/></x:sheets></x:workbook>`,
			folder+"_rels/Main.xml.rels", links(link("worksheet", "../data/a%20b.xml"), link("sharedStrings", `.\texts.xml`)),
			folder+"texts.xml", `<x:sst xmlns:x="x"><x:si><x:t>day</x:t></x:si></x:sst>`,
			"data/a b.xml", `<x:worksheet xmlns:x="x"><x:sheetData><x:row><x:c t="s"><x:v>0</x:v></x:c></x:row>`+
				`<x:row><x:c t="d"><x:v>2026-03-04</x:v></x:c></x:row></x:sheetData></x:worksheet>`)
		mustRead(t, "", content, options{}).is(t, result{"day date", "2026-03-04\n", ""})
	}
	_, err := read(t, "", zipped(t, "_rels/.rels", links(link("officeDocument", "a.xml")), "a.xml", "<document/>"), options{}, nil)
	require.ErrorContains(t, err, "the file holds no table")
}
