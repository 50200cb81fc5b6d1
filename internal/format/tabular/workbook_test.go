package tabular_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// book makes workbooks with another implementation than the one that reads them.
type book struct {
	*excelize.File
	t *testing.T
}

func newBook(t *testing.T) book {
	f := excelize.NewFile()
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return book{f, t}
}

func (b book) row(sheet, at string, cells ...any) {
	_, err := b.NewSheet(sheet)
	require.NoError(b.t, err)
	require.NoError(b.t, b.SetSheetRow(sheet, at, &cells))
}

func (b book) format(from, to, code string) {
	style, err := b.NewStyle(&excelize.Style{CustomNumFmt: &code})
	require.NoError(b.t, err)
	require.NoError(b.t, b.SetCellStyle("Sheet1", from, to, style))
}

func (b book) String() string {
	data, err := b.WriteToBuffer()
	require.NoError(b.t, err)
	return data.String()
}

func TestASheetGivesTheSameTableAsText(t *testing.T) {
	for shift, from1904 := range map[int]bool{0: false, 1462: true} {
		b := newBook(t)
		require.NoError(t, b.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}))
		b.row("Sheet1", "B1", "Sales for March")
		b.row("Sheet1", "B3", "Code", "Name ", "Amount", "Day", "Paid")
		b.row("Sheet1", "B4", "0171", "Zoë", 1234.5, 46106-shift, true)
		b.row("Sheet1", "B6", "007", nil, -0.99, 46085-shift, false)
		b.format("E4", "E6", `[$-409]d\ mmm\ yy;@`)
		b.format("D4", "D6", `#,##0.00 "days";[Red]-0.00`)
		mustRead(t, "", b.String(), options{}).is(t, result{cleanColumns, cleanRows, "took line 3 for the header"})
	}
}

func TestCellsAreReadAsTheSheetMeansThem(t *testing.T) {
	b := newBook(t)
	b.row("Sheet1", "A1", "code", "zip", "seen", "took", "old", "note")
	b.row("Sheet1", "A2", "007", 171, time.Date(2026, 3, 4, 9, 30, 1, 0, time.UTC), 1.0625, 59, "a\r\nb_x000D_")
	b.row("Sheet1", "A3", "07", 90210, nil, 0.5, 61, nil, "stray")
	b.row("Sheet1", "A4", "7")
	b.format("B2", "B3", "00000")
	b.format("D2", "D3", "[h]:mm")
	b.format("E2", "E3", "yyyy-mm-dd")
	require.NoError(t, b.SetCellRichText("Sheet1", "F2", []excelize.RichTextRun{{Text: "a "}, {Text: "b", Font: &excelize.Font{Bold: true}}}))
	require.NoError(t, b.MergeCell("Sheet1", "F2", "F3"))
	mustRead(t, "", b.String(), options{}).is(t, result{
		"code string, zip string, seen timestamp, took string, old date, note string, column_7 string",
		"007,00171,2026-03-04T09:30:01Z,25:30:00,1900-02-28,a b,\n07,90210,,12:00:00,1900-03-01,a b,stray\n7,,,,,,\n",
		`merged cells ("F2:F3")`,
	})
}

func TestAFormatTellsWhatANumberIs(t *testing.T) {
	for _, c := range []struct {
		format string
		number float64
		want   string
	}{
		{"#,##0.00 USD", 1234.5, "1234.5"},
		{"0 m", 120, "120"},
		{"[mm]", 1.5, "36:00:00"},
		{"[h]:mm", 10000, "240000:00:00"},
		{"[h]:mm", -0.25, "-06:00:00"},
		{"mm:ss.0", 1.5 / 86400, "00:00:01.500"},
		{"h:mm", 46085.5, "2026-03-04T12:00:00Z"},
		{"yyyy-mm-dd hh:mm:ss.000", 46085.5, "2026-03-04T12:00:00Z"},
		{`000\-00\-0000`, 12345678, "012-34-5678"},
		{"00-00", 123456, "1234-56"},
	} {
		b := newBook(t)
		b.row("Sheet1", "A1", "v")
		b.row("Sheet1", "A2", c.number)
		b.format("A2", "A2", c.format)
		require.Equal(t, c.want+"\n", mustRead(t, "", b.String(), options{}).rows, c.format)
	}
}

func TestAPlaceholderIsNoResultOfAFormula(t *testing.T) {
	b := newBook(t)
	b.row("Sheet1", "A1", "v")
	require.NoError(t, b.SetCalcProps(&excelize.CalcPropsOptions{FullCalcOnLoad: new(true)}))
	b.row("Sheet1", "A2", 0)
	require.Equal(t, "0\n", mustRead(t, "", b.String(), options{}).rows)

	_, err := read(t, "", zipped(t,
		"xl/workbook.xml", `<workbook><sheets><sheet name="s" id="a"/></sheets><calcPr fullCalcOnLoad="1"/></workbook>`,
		"xl/_rels/workbook.xml.rels", `<Relationships><Relationship Id="a" Target="s.xml"/></Relationships>`,
		"xl/s.xml", `<worksheet><sheetData><row><c><f>1+1</f><v>0</v></c></row></sheetData></worksheet>`), options{}, nil)
	require.ErrorContains(t, err, "its formula has no saved result")
}

func TestRowsThatASheetDoesNotStoreAreBlank(t *testing.T) {
	content := rawBook(t, `<row r="2"><c><v>4</v></c></row><row r="4"><c><v>5</v></c></row></sheetData></worksheet>`)
	mustRead(t, "", content, options{}).is(t, result{"v integer", "4\n5\n", "left out 1 blank row, from line 3"})
	mustRead(t, "", content, options{BlankRows: "keep"}).is(t, result{"v integer", "4\n\n5\n", ""})
}

func TestEachSheetIsATable(t *testing.T) {
	b := newBook(t)
	for i, sheet := range []string{"North", "South", "Rates"} {
		b.row(sheet, "A1", "n")
		b.row(sheet, "A2", i)
	}
	require.NoError(t, b.SetSheetVisible("Rates", false))
	f := open(t, "", b.String())
	require.Equal(t, []string{"North", "South"}, f.Parts())
	require.Equal(t, []string{`left out the hidden sheet "Rates"; to read it, set sheet (--sheet)`}, f.Skipped)
	require.Equal(t, "1\n", mustRead(t, "", b.String(), options{Sheet: "south"}).rows)
	require.Equal(t, "2\n", mustRead(t, "", b.String(), options{Sheet: "Rates"}).rows)
	for _, sheet := range []string{"", "West"} {
		_, err := f.Table(t.Context(), options{Sheet: sheet}, nil)
		require.ErrorContains(t, err, `set sheet (--sheet) to one of ["North" "South"]`)
	}
	f = open(t, "", zipped(t, "a.xlsx", b.String(), "stops.txt", "n\n1\n", "README.txt", "Hello.", "map.pdf", "%PDF-"))
	require.Equal(t, []string{"a.xlsx/North", "a.xlsx/South", "stops.txt"}, f.Parts())
	require.Len(t, f.Skipped, 3)
}

// rawBook is a workbook around one sheet's XML, for what excelize does not write.
func rawBook(t *testing.T, sheet string) string {
	return zipped(t, "xl/workbook.xml", `<x:workbook xmlns:x="x" xmlns:r="r"><x:sheets><x:sheet name="s" r:id="a"/></x:sheets></x:workbook>`,
		"xl/_rels/workbook.xml.rels", `<Relationships><Relationship Id="a" Target="/xl/s.xml"/></Relationships>`,
		"xl/s.xml", `<worksheet><sheetData><row><c t="inlineStr"><is><t>v</t><rPh><t>guide</t></rPh></is></c></row>`+sheet)
}

func TestSheetsOfOtherWriters(t *testing.T) {
	const end = `</sheetData></worksheet>`
	for cell, want := range map[string]result{
		`<c><f>1/10</f><v>0.10000000000000001</v></c>`:   {"v decimal(38,1)", "0.1\n", ""},
		`<c t="d"><v>2026-03-04T00:00:00Z</v></c>`:       {"v date", "2026-03-04\n", ""},
		`<c t="str"><v>a_x000D_b_x005F_x0041_</v></c>`:   {"v string", "\"a\rb_x0041_\"\n", ""},
		`<c t="e"><v>#N/A</v></c>`:                       {"v string", "#N/A\n", `read 1 error cell as text (line 2 has "#N/A")`},
		`<c><f>19.99*3</f><v>59.970000000000006</v></c>`: {"v decimal(38,2)", "59.97\n", ""},
		`<c><v>59.970000000000006</v></c>`:               {"v decimal(38,15)", "59.970000000000006\n", ""},
		`<c><f>1-1</f><v>0</v></c>`:                      {"v integer", "0\n", ""},
	} {
		mustRead(t, "", rawBook(t, "<row>"+cell+"</row>"+end), options{}).is(t, want)
	}
	for sheet, message := range map[string]string{
		`<row r="7"><c r="A7"><f>1+1</f><v/></c></row>` + end: `line 7: cell "A7": its formula has no saved result`,
		`<row><c t="s"><v>3</v></c></row>` + end:              "its text is missing",
		`<row r="1"><c><v>1</v></c></row>` + end:              "row 1 follows row 1",
		`<row r="2000000000"/>` + end:                         "row 2000000000 follows row 1",
		`<row><c><v>1</v></c></row>`:                          "damaged or cut short",
	} {
		_, err := read(t, "", rawBook(t, sheet), options{}, nil)
		require.ErrorIs(t, err, warehouse.ErrInvalid)
		require.ErrorContains(t, err, message)
	}
}

func TestAWrittenWorkbookReadsBackTheSame(t *testing.T) {
	var schema warehouse.Schema
	for _, of := range []string{"string", "integer", "decimal(38,2)", "float", "boolean", "date", "timestamp"} {
		schema = append(schema, warehouse.Column{Name: of[:3], Type: typeNamed(t, of)})
	}
	const rows = "=1+1,12,-0.99,0.1,true,2026-03-04,2026-03-04T09:30:01.5Z\n" +
		"007,9007199254740995,12345678901234567.89,NaN,false,1850-01-01,2026-03-04T09:30:00.000001Z\n" +
		"\" a\r\n\x1b_x0041_x0042_ \",,,,,,\n"
	write := func(rows string) (string, error) {
		var out strings.Builder
		err := tabular.Write(t.Context(), &out, tabular.XLSX, tabular.ReadExactCSV(strings.NewReader("str,int,dec,flo,boo,dat,tim\n"+rows), schema))
		return out.String(), err
	}
	content, err := write(rows)
	require.NoError(t, err)
	got, err := read(t, "", content, options{}, schema)
	require.NoError(t, err)
	require.Equal(t, rows, got.rows)

	other, err := excelize.OpenReader(strings.NewReader(content))
	require.NoError(t, err)
	defer other.Close()
	formula, err := other.GetCellFormula("Sheet1", "A2")
	require.NoError(t, err)
	require.Empty(t, formula)
	shown, err := other.GetRows("Sheet1")
	require.NoError(t, err)
	require.Equal(t, []string{"=1+1", "12", "-0.99", "0.1", "TRUE", "2026-03-04"}, shown[1][:6])

	_, err = write(strings.Repeat("x", 32768) + ",,,,,,\n")
	require.ErrorContains(t, err, "row 1, column str: a sheet's cell holds at most 32767 characters")
}
