package tabular_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/vintage-data/vintage/warehouse"
)

const (
	cleanHeader  = "code,name,amount,day,paid\n"
	cleanRows    = "0171,Zoë,1234.50,2026-03-25,true\n007,,-0.99,2026-03-04,false\n"
	clean        = cleanHeader + cleanRows
	cleanColumns = "code string, name string, amount decimal(38,2), day date, paid boolean"
)

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	data, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return data
}

func swap(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func TestAFileSavedAnotherWayGivesTheSameTable(t *testing.T) {
	semicolons := swap(clean, ",", ";")
	for name, c := range map[string]struct{ content, guess string }{
		"clean":                    {clean, ""},
		"a byte-order mark":        {"\uFEFF" + clean, ""},
		"UTF-16":                   {encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean), ""},
		"CRLF":                     {swap(clean, "\n", "\r\n"), ""},
		"CR":                       {swap(clean, "\n", "\r"), ""},
		"no last line end":         {strings.TrimSpace(clean), ""},
		"gzip":                     {gzipped(t, clean), ""},
		"a zip":                    {zipped(t, "a/", "", "a/b.csv", clean, "__MACOSX/a/._b.csv", "x"), ""},
		"semicolons":               {semicolons, "read ';' as the delimiter"},
		"tabs":                     {swap(clean, ",", "\t"), `read '\t' as the delimiter`},
		"bars":                     {swap(clean, ",", "|"), "read '|' as the delimiter"},
		"a sep line":               {"sep=;\r\n" + semicolons, ""},
		"spaces after commas":      {swap(clean, ",", ", ", "Zoë", `"Zoë"`), ""},
		"a last empty column":      {swap(clean, "\n", ",\n"), ""},
		"all in quotes":            {`"` + strings.TrimSuffix(swap(clean, ",", `","`, "\n", "\"\n\""), `"`), `read "" as NULL`},
		"decimal commas":           {swap(semicolons, ".", ","), `read "," as the decimal mark`},
		"thousands commas":         {swap(clean, "1234.50", `"1,234.50"`), "thousands separators"},
		"thousands points":         {swap(semicolons, "1234.50", "1.234,50", ".", ","), `read "," as the decimal mark`},
		"thousands spaces":         {swap(semicolons, "1234.50", "1\u00a0234,50", ".", ","), `read "," as the decimal mark`},
		"brackets":                 {swap(clean, "-0.99", "(0.99)"), "as negative"},
		"a trailing minus":         {swap(clean, "-0.99", "0.99-"), "as negative"},
		"a typographic minus":      {swap(clean, "-0.99", "−.99"), ""},
		"exponents":                {swap(clean, "1234.50", "1.2345E+03"), "read from exponents"},
		"padded numbers":           {swap(clean, "1234.50", " 1234.50 "), ""},
		"a title":                  {"Sales for March\n" + clean, "took line 2 for the header"},
		"a title with a comma":     {"Sales, March\n\n" + clean, "took line 3 for the header"},
		"a title from a sheet":     {"Sales;;;;\n;;;;\n" + semicolons, "took line 3 for the header"},
		"notes above":              {"Exported:,2026-04-01\nBy:,Finance\n\n" + clean, "left out 2 rows above it"},
		"comments above":           {"# Exported: today\n# Source: till\n" + clean, "left out 2 rows above it"},
		"groups above":             {"Who,,What,,\n" + clean, "took line 2 for the header"},
		"blank lines above":        {"\n\n" + clean, ""},
		"blank rows":               {swap(clean, "true\n", "true\n\n  \n") + ",,,,\n\n", "left out 4 blank rows, from line 3"},
		"padded headers":           {swap(strings.ToUpper(cleanHeader), ",", " , ") + cleanRows, ""},
		"day first":                {swap(clean, "2026-03-25", "25/03/2026", "2026-03-04", "04/03/2026"), "read dates as dmy"},
		"month first":              {swap(clean, "2026-03-25", "3/25/2026", "2026-03-04", "3/4/2026"), "read dates as mdy"},
		"short years":              {swap(clean, "2026-03-25", "3/25/26", "2026-03-04", "3/4/26"), "years of two digits"},
		"dates with points":        {swap(clean, "2026-03-25", "25.03.2026", "2026-03-04", "4.3.2026"), ""},
		"year first, with slashes": {swap(clean, "2026-03-", "2026/3/"), ""},
		"months by name":           {swap(clean, "2026-03-25", "25-Mar-2026", "2026-03-04", `"Wednesday, March 4th, 2026"`), ""},
		"dollars":                  {swap(clean, "1234.50", `"$1,234.50"`, "-0.99", "($0.99)"), "read amounts in $"},
		"euros":                    {swap(semicolons, "1234.50", "1.234,50 €", "-0.99", "-0,99 EUR"), "read amounts in EUR"},
		"full-width digits":        {swap(clean, "1234.50", "１，２３４．５０", "-0.99", "－０．９９", "2026-03-25", "２０２６／３／２５"), "thousands"},
		"booleans in capitals":     {swap(clean, "true", "TRUE", "false", "False"), ""},
		"yes and no":               {swap(clean, "true", "Yes", "false", "no"), "read its words as booleans"},
	} {
		t.Run(name, func(t *testing.T) {
			mustRead(t, "", c.content, options{}).is(t, result{cleanColumns, cleanRows, c.guess})
		})
	}
}

func TestLayouts(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		opts    options
		want    result
	}{
		"a header and no rows":        {"a,b", options{}, result{"a string, b string", "", ""}},
		"repeated and empty headers":  {",a,A,,a\n0,1,2,3,4\n", options{}, result{"column_1 integer, a integer, a_2 integer, column_4 integer, a_3 integer", "0,1,2,3,4\n", ""}},
		"an empty header over text":   {"name,,\nAda,x,y\nBo,x,y\n", options{}, result{"name string, column_2 string, column_3 string", "Ada,x,y\nBo,x,y\n", ""}},
		"an empty first header":       {",Name\nx,Ada\n1,Bo\n", options{}, result{"column_1 string, name string", "x,Ada\n1,Bo\n", "among its numbers"}},
		"years for headers":           {"Sales\n\nshop,2025,2026\na,1,2\n", options{}, result{"shop string, _2025 integer, _2026 integer", "a,1,2\n", "line 3"}},
		"NULL and the empty string":   {"a,b\n,\"\"\n\"\",x\n", options{}, result{"a string, b string", ",\"\"\n\"\",x\n", ""}},
		"line ends in quotes":         {"a,b\r\n\"x\r\ny\",5\" nail\r\n", options{}, result{"a string, b string", "\"x\r\ny\",\"5\"\" nail\"\n", ""}},
		"one column":                  {"tags\na;b\n\n1;2\n", options{}, result{"tags string", "a;b\n\n1;2\n", "read 1 blank row as NULL"}},
		"one column, skipping":        {"n\n1\n\n", options{BlankRows: "skip"}, result{"n integer", "1\n", ""}},
		"blank rows kept":             {"a,b\n,\n1,2\n", options{BlankRows: "keep"}, result{"a integer, b integer", ",\n1,2\n", ""}},
		"no header":                   {"1,a\n2,b\n", options{HeaderRow: -1}, result{"column_1 integer, column_2 string", "1,a\n2,b\n", ""}},
		"a header's line":             {"x;y\na;b\n1;2\n", options{HeaderRow: 2, Delimiter: ";"}, result{"a integer, b integer", "1,2\n", ""}},
		"a footer":                    {"a,n\nx,1\nTotal,1\n\nChecked\n", options{FooterRows: 2, BlankRows: "skip"}, result{"a string, n integer", "x,1\n", ""}},
		"padded text":                 {"a,n\n x ,1\n", options{}, result{"a string, n integer", " x ,1\n", "set trim (--trim)"}},
		"padded text, trimmed":        {"a,n\n x ,1\n", options{Trim: true}, result{"a string, n integer", "x,1\n", ""}},
		"all as text":                 {"a,n\n1.50,TRUE\n", options{AllText: true, Types: types(t, "N", "boolean")}, result{"a string, n boolean", "1.50,true\n", ""}},
		"NULL spellings":              {"a,n\nn/a,1\nx,-\n", options{Nulls: []string{"n/a", "-"}}, result{"a string, n integer", ",1\nx,\n", ""}},
		"one date settles another":    {"a,b\n03/04/2026,03/13/2026\n", options{}, result{"a date, b date", "2026-03-04,2026-03-13\n", "column a: read dates as mdy"}},
		"one mark settles another":    {"a;b\n1.200;0,5\n", options{}, result{"a integer, b decimal(38,1)", "1200,0.5\n", `column a: read ","`}},
		"a mark settled between tabs": {"a\tb\n1.200\t0,5\n", options{}, result{"a integer, b decimal(38,1)", "1200,0.5\n", `column a: read ","`}},
		"serials under any name":      {"seen\n46085.5\n", options{}, result{"seen decimal(38,1)", "46085.5\n", ""}},
		"serials with a time":         {"created_at\n46085.39583333334\n", options{Types: types(t, "created_at", "timestamp")}, result{"created_at timestamp", "2026-03-04T09:30:00Z\n", "read numbers as dates"}},
		"a mark":                      {"a;b\n1.200;x\n", options{DecimalMark: ".", Delimiter: ";"}, result{"a decimal(38,3), b string", "1.200,x\n", ""}},
		"an order":                    {"a\n03/04/26\n", options{DateOrder: "ymd"}, result{"a date", "2003-04-26\n", "two digits"}},
	} {
		t.Run(name, func(t *testing.T) { mustRead(t, "", c.content, c.opts).is(t, c.want) })
	}
}

func TestWhatCannotBeReadIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ content, message string }{
		{"", "the file is empty"},
		{"\n \n", "the file is empty"},
		{"a,b\n1,2\n\"x\ny\",2\n1,2,3\n", "line 5: has 3 fields, and the header has 2"},
		{"a,b\r\n1,2\r\n3\r\n", "line 3: has 1 field, and the header has 2"},
		{"sep=;\na;b\n1\n", "line 3: has 1 field"},
		{"a,b\nx,y,z\nx,y,1\n", "line 2: has 3 fields"},
		{"name\nLee, Ada\nKim, Bo\n", "line 2: has 2 fields"},
		{"a,b\n1,2\n3,\"open\n4,5\n", "line 3: a quote is never closed"},
		{"a,b\n1,\"x\"y\n", "line 2: text follows a closing quote"},
		{"\xd0\xcf\x11\xe0", "old .xls workbook"},
		{"<!DOCTYPE html>\n<p>Sign in</p>", "a web page"},
		{"```csv\na,b\n```\n", "code fence"},
		{gzipped(t, clean)[:40], "the gzip file is damaged or cut short"},
		{zipped(t, "a.csv", clean)[:60], "damaged or cut short"},
		{"Paid On\n01/01/2026\n03/04/2026\n", `column paid_on: line 3 has "03/04/2026", which could have its day or its month first: set date_order (--date-order) to dmy or mdy`},
		{"a,b,c\n03/04/2026,13/01/2026,01/13/2026\n", "column a: line 2"},
		{"a;n\nx;1,234\n", `column n: line 2 has "1,234", which could have a decimal mark or a thousands separator: set decimal_mark (--decimal-mark)`},
		{"a;n\nx;1.234\n", "column n: line 2"},
	} {
		_, err := read(t, "", c.content, options{}, nil)
		require.ErrorIs(t, err, warehouse.ErrInvalid, c.content)
		require.ErrorContains(t, err, c.message)
	}
}

func TestBadOptionsAreAllNamed(t *testing.T) {
	_, err := read(t, "", clean, options{Format: "xml", Encoding: "klingon", Delimiter: `"`, HeaderRow: -2, DateOrder: "x", DecimalMark: ";"}, nil)
	for _, field := range []string{"format", "encoding", "delimiter", "header_row", "date_order", "decimal_mark"} {
		require.ErrorContains(t, err, field+": ")
	}
}

func TestRowsAcrossBlocksAndALateValue(t *testing.T) {
	var content, want strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&content, "%d,\"é\"\"\r\n%d\"\r\n", i, i)
		fmt.Fprintf(&want, "%d.0,\"é\"\"\r\n%d\"\n", i, i)
	}
	mustRead(t, "", "n,s\r\n"+content.String()+"0.5,x", options{}).is(t, result{"n decimal(38,1), s string", want.String() + "0.5,x\n", ""})
	_, err := read(t, "", "n,s\r\n"+content.String()+"1", options{}, nil)
	require.ErrorContains(t, err, "line 60002: has 1 field")
}

func TestRecordsGoOnPastBadCells(t *testing.T) {
	opts := options{Types: map[string]warehouse.Type{"n": typeNamed(t, "integer"), "day": typeNamed(t, "date"), "absent": typeNamed(t, "date")}}
	table, err := open(t, "", "n,day\nx,2026-02-30\n\n2,2026-01-02\n1.5,\n").Table(t.Context(), opts, nil)
	require.NoError(t, err)
	var got []string
	for record, err := range table.Records(t.Context()) {
		require.NoError(t, err)
		got = append(got, fmt.Sprint(record))
	}
	require.Equal(t, []string{
		`{2 [NULL NULL] [n: "x" is not a valid integer day: "2026-02-30" is not a date such as 2026-03-31]}`,
		`{4 [2 2026-01-02] []}`,
		`{5 [NULL NULL] [n: "1.5" is not a whole number that fits 64 bits]}`,
	}, got)
	require.ErrorContains(t, table.Check(t.Context()), `line 2: column n: "x" is not a valid integer`)
}
