package tabular_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// fileOf makes a file of text in which " / " ends a line.
func fileOf(text string) string { return strings.ReplaceAll(text, " / ", "\n") + "\n" }

// withAndWithout returns a file, and the same without its lines that begin with "~", which only marks them.
func withAndWithout(text string) (with, without string) {
	for line := range strings.Lines(fileOf(text)) {
		rest, extra := strings.CutPrefix(line, "~")
		with += rest
		if !extra {
			without += line
		}
	}
	return with, without
}

var everyRow = options{FooterRows: -1, HeaderRows: 1}

func requireLeftOut(t *testing.T, text, report string) {
	with, without := withAndWithout(text)
	want := mustRead(t, "", without, everyRow)
	mustRead(t, "", with, options{}).is(t, result{want.columns, want.rows, report})
}

func TestTotalsAreLeftOut(t *testing.T) {
	for _, text := range []string{
		"k,n / a,10 / b,20 / ~Total,30",
		"k,n / a,1 / b,2 / ~TOTAL,3",
		"k,n / a,25 / ~Total,25",
		"k,n / a,0 / b,0 / ~Total,0",
		"k,n / a,10 / b,-25 / c, / d,n/a / ~ / ~Grand Total:,(15)",
		"k,n / a,10 / b,20 / ~合　計,30",
		"k,n / a,10 / b,20 / ~Итого,30",
		"k,n / a,110 / b,21 / ~Total sales,131",
		"k,n / a,110 / b,21 / ~All regions,131",
		"k,n / a,110 / b,21 / ~North total,131",
		"k,visits / a,110 / b,21 / ~Total visits (2026),131",
		"k,land,n / a,UK,110 / b,FR,21 / ~Total Europe,,131",
		"k,n / a,10 / b,20 / ~ΣΥΝΟΛΟ,30",
		"k,n / a,10 / b,20 / ~GrandTotal,30",
		"k,n / a,110 / b,21 / ~Γενικό Σύνολο,131",
		"k,n / a,110 / b,21 / ~कुल योग,131",
		"k,n / a,110 / b,21 / ~المجموع الكلي,131",
		"k,n / a,110 / b,21 / ~Общая сумма,131",
		"k,n / a,110 / b,21 / ~合計金額,131",
		"k,n / a,110 / b,21 / ~Total1,131",
		"k,n / a,110 / b,21 / ~Tot.,131",
		"k,n / a,10 / b,20 / ~Total,30 / ~Exported by Ada on Monday,",
		"k;n / a;1.000,50 / b;2,25 / ~Summe;1.002,75",
		`k,n / a,"1,000.50" / b,2.25 / ~Sum,"1,002.75"`,
		`k,n / a,"$1,200.50" / b,$9.00 / ~Total,"$1,209.50"`,
		"k;n / a;1.200,50 € / b;9,00 € / ~Gesamt;1.209,50 €",
		"k,n / a,33% / b,33% / c,33% / ~Total,100%",
		"k,n / a,１０ / b,２０ / ~計,３０",
		"n,k / 10,a / 20,b / ~30,Total",
		"k,n / a,1:30 / b,2:30 / ~Total,4:00",
		"k,n / a,10 kg / b,20 kg / ~Total,30 kg",
		"k,n / a,10 / b,20 / ~---,--- / ~Total,30",
		"k,n / a,10 / ~k,n / b,20 / ~Total,30",
		"k,n / a,110 / b,21 / ~,131 / c,100 / d,12 / ~,112",
		"k,n / a,33.3 / b,33.3 / c,33.3 / ~Total,100.0",
		"k,n / a,10.5 / b,20.25 / ~,30.75",
		"k,n,m / a,10,1 / b,20,4 / ~,30,5",
		"id,day,n / 1,2026-01-01,10 / 2,2026-01-02,20 / ~Total,,30",
		"id,k,n / 1,a,10 / 2,b,20 / ~,Total,30",
		"k,unit,price,n / a,EUR,1.5,10 / b,EUR,2.5,20 / ~Total,EUR,2.17,30",
		"k,n / ~Total,1234 / a,1000 / b,234",
		"k,n / a,10 / b,20 / ~Total,30 / ~Average,15 / ~Max,20",
		"k,n / a,10 / b,20 / ~Subtotal,30 / Tax,6 / ~Total,36",
		"k,n / a,10 / b,20 / ~North total,30 / c,5 / ~South total,5 / ~Grand total,35",
		"k,n / a,10 / b,20 / ~小計,30 / c,1 / d,2 / ~小計,3",
		"g,k,n / N,a,10 / N,b,20 / ~N,Total,30 / S,a,1 / S,b,2 / ~S,Total,3 / ~Total,,33",
		"k,n / a,1 / b,2 / ~Subtotal,3 / c,4 / d,5 / ~Subtotal,9 / ~East total,12 / e,6 / f,7 / ~Subtotal,13 / ~West total,13 / ~Total,25",
		"k,n / Shell,10 / Total,7 / BP,20 / ~Total,37",
		"k,n / Shell,10 / BP,20 / Total,30 / Eni,5 / ~Total,65",
		"k,n / a,10 / b,20 / ~Total,30 / ~ / ~Source: the till",
	} {
		t.Run(text, func(t *testing.T) { requireLeftOut(t, text, "total") })
	}
}

func TestNotesAreLeftOut(t *testing.T) {
	for _, notes := range []string{
		"Source: the census", "Source: the census,,", " / Source: the census, 2021", `,, / "Figures are rounded, and may not add up.",,`,
		"* provisional", "* These are provisional.,,", " / Checked", "(2 rows)", "注：単位は千円,,", " / Generated,2026-01-01,",
		" / Notes,, / 1,Rounded to ten,", "Note: a,, / and more of it,,", " / Notes / 1. Rounded / 2. Provisional",
	} {
		text := "k,n,m / a,10,x / b,20,y / ~" + strings.ReplaceAll(notes, " / ", " / ~")
		t.Run(notes, func(t *testing.T) { requireLeftOut(t, text, "of notes, from line") })
	}
	for _, text := range []string{
		"year,n / 2024,1 / 2025,2 / ~Figures are in thousands,",
		"n / 1 / 2 / ~ / ~Source: the census",
		"a;b / x;1 / ~ / ~Source: the census, the survey",
		"a,n / x,1 / ~Source: the census, 2021",
		"a,n / x,1 / ~Figures are rounded.",
		"a,b / x,y / ~Source: the census,",
	} {
		t.Run(text, func(t *testing.T) { requireLeftOut(t, text, "of notes, from line") })
	}
}

func TestRowsOfDataStay(t *testing.T) {
	for _, text := range []string{
		"k,n / Shell,380 / BP,240 / Total,200",
		"k,n / Shell,10 / BP,20 / Total,15",
		"k,n / Shell,10 / BP,20 / Total,99",
		"k,n / Total,7 / Shell,10 / BP,20",
		"k,n / Total,30",
		"k,n / a,0 / b,0 / Total Wine,0",
		"k,n / Shell,10 / BP,20 / Total SA,30",
		"k,n / Shell,10 / BP,20 / Total,30 / Eni,5",
		"id,k,n / 1,Shell,380 / 2,BP,240 / 3,Total,300",
		"k,land,n / Shell,UK,10 / BP,UK,20 / Total,FR,31",
		"k,n / a,10 / b,20 / c,30",
		"k,n / a,100 / b,200 / c,300 / d,600",
		"order,qty,amt / A1,1,19.99 / A2,2,39.98 / A3,3,59.97",
		"order,amt / A1,5555 / A2,1234 / A3,4321",
		"id,amt / 1,1234 / 2,4321 / 3,5555",
		"day,type,amt / 2026-01-01,invoice,1200.50 / 2026-01-02,invoice,310.25 / 2026-01-03,payment,1510.75",
		"who,amt / Ann,49.99 / Bob,49.99 / Cy,99.98",
		"who,qty,amt / Ann,17,339.83 / Bob,25,499.75 / Cy,42,839.58",
		"who,a,b,c,d / Ann,1,10,100,11 / Bob,2,20,200,22 / Cy,3,30,300,33",
		"who,n / Ann,1 / Bob,2 / Cy,3 / Di,10 / Ed,20 / Flo,30",
		"who,n / Ann,30 / Bob,20 / Cy,10 / Di,10 / Ed,5 / Flo,5",
		"k,n / a,10 / b,20 / c,30 / d,40 / e,50 / f,90",
		"id,who,n / 1,Ann,10 / 2,Bob,20 / 3,Cy,30 / 4,Di,40 / 5,Ed,50 / 6,Flo,90",
		"k,n / a,1 / b,1 / c,2 / d,4 / e,8 / f,16 / g,32 / h,64 / i,128",
		"k,n / a,1 / b,1 / ,3",
		"k,n / a,1 / b,2 / ,3 / c,4",
		"k,n / a,1 / ,1",
		"k,n / a,1 / b,1 / c,2 / d,1 / e,2 / f,3",
		"k,n / a,30 / b,10 / c,20 / d,70 / e,30 / f,40 / g,5",
		"k,n / a,25 / b,25 / c,25 / d,25",
		"k,n / Total Recall,113 / Heat,170 / Total Eclipse,111",
		"g,k,n / DE,Total,9 / DE,young,2 / FR,Total,8 / FR,young,1 / IT,young,3 / IT,Total,70",
		"id,k / 1,Shell / 2,BP / 3,Total",
		"k,n / Chad,1 / Peru,2 / Democratic Republic of the Congo,",
		"k,n / Ada,4 / Max,9",
		"k,n / a,1 / b,",
		"k,n,m / a,1,2 / The Lord of the Rings,,",
		"k,n / Pens,1 / Notes,12",
		"k,n / Pens,1 / Notes,",
		"k,n / a,1 / *b,2",
		"k,n / Note: a,1 / Note: b,",
		"id,n / 1,1 / A7,",
		"text / One / Note: two",
		"word,german / sum,Betrag / total,Summe",
	} {
		t.Run(text, func(t *testing.T) {
			want, got := mustRead(t, "", fileOf(text), everyRow), mustRead(t, "", fileOf(text), options{})
			require.Equal(t, want.rows, got.rows)
			require.Equal(t, strings.Count(text, " / "), strings.Count(got.rows, "\n"))
		})
	}
}

var advice = regexp.MustCompile(`footer_rows \(--footer-rows\) to (\d+) to leave [a-z ]+, or to (-?\d+) to keep`)

func TestEachWayOutOfADoubtSettlesIt(t *testing.T) {
	for _, text := range []string{
		"k,n / a,100 / b,200 / ~Total,304",
		"k,n / a,10 / b,20 / ~Grand total,99",
		"k,n / a,10 / b,20 / ~,30",
		"k,n / a,1 / b,1 / ~,2",
		"k,n / a,5 / b,0 / ~,5",
		"k,n / a,1234 / ~,1234",
		"k,n / a,10 / ,5 / b,20 / ~,35",
		"k,n,m / a,10,1 / b,20,2 / ~,30,99",
		"k,n / a,1 / b,2 / ~,3 / c,4 / d,1 / ~,5",
		"k,n / a,1 / ~Total,1",
		"k,n / Alien,10 / Heat,20 / ~Total Recall,30",
		"k,n / Heat,120 / Alien,135 / ~Total Recall,255",
		"id,k,n / 1,Heat,120 / 2,Alien,135 / ~3,Total Recall,255",
		"k,n / Basic,10 / Plus,20 / ~All Access,30",
		"k,n / 営業,3 / 開発,4 / ~設計,7",
		"k,n / a,1210 / b,347 / ~Europe,1557",
		"id,k,price,n / 1,a,2,1210 / 2,b,4,315 / 3,c,3,42 / ~4,Europe,3,1567",
		"k,n / a,1210 / b,347 / ~Total,1557 / ~Last year,1400",
		"k,n / Alien,1 / Heat,2 / ~Notes on a Scandal,",
		"k,n / Alien,1 / Heat,2 / ~Notes from the underground, / ~Up,",
		"k,n / Write,3 / ~Note: call Bo, / ~Test,",
		"k,n / a,1 / b,2 / ~Prices exclude VAT,",
		"k,n / a,10 / b,20 / ~Average,15",
		"k,n / a,1200 / b,310 / c,47 / ~World,1557",
		"k,n / a,9 / b,8 / c,7 / d,6 / ~Total,500",
		"k,land,n / Shell,UK,10 / BP,NL,20 / ~Total,,45",
		"k,land,n / Shell,UK,10 / BP,UK,20 / ~Total,FR,30",
		"g,k,n / N,a,10 / N,b,20 / ~N,Total,30 / S,a,1 / S,b,2 / ~S,Total,3",
		"k,n / a,10 / b,20 / ~Subtotal,31 / c,1 / d,2 / ~Subtotal,3 / ~Total,33",
		"k,n,m / a,1,2 / b,3,4 / ~These figures have not been audited.,,",
	} {
		t.Run(text, func(t *testing.T) {
			with, without := withAndWithout(text)
			_, err := read(t, "", with, options{}, nil)
			require.Error(t, err)
			counts := advice.FindStringSubmatch(err.Error())
			require.NotNil(t, counts, err)
			for i, want := range []string{without, with} {
				rows, err := strconv.Atoi(counts[i+1])
				require.NoError(t, err)
				require.Equal(t, mustRead(t, "", want, everyRow).rows, mustRead(t, "", with, options{FooterRows: rows}).rows)
			}
		})
	}
	noted := fileOf("k,n / a,100 / b,200 / Total,304 /  / Source: the till")
	_, err := read(t, "", noted, options{}, nil)
	require.ErrorContains(t, err, "to 2 to leave it out, or to 1 to keep it")
	require.Equal(t, "a,100\nb,200\nTotal,304\n", mustRead(t, "", noted, options{FooterRows: 1}).rows)
}

func TestTheEndOfALongTable(t *testing.T) {
	var rows strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&rows, "r%d,%d\n", i, i+1)
	}
	for _, end := range []string{"Total,500500\n", ",500500\n", "\nSource: the till\n", "k,n\nTotal,500500\n", "Total,500500\nNote: none,\n"} {
		mustRead(t, "", "k,n\n"+rows.String()+end, options{}).is(t, result{"k string, n integer", rows.String(), "left out"})
	}
	for end, message := range map[string]string{"World,500500\n": "could be a total", "r1000\n": "line 1002: has 1 field"} {
		_, err := read(t, "", "k,n\n"+rows.String()+end, options{}, nil)
		require.ErrorContains(t, err, message)
	}
	_, err := read(t, "", "k,n\nSource: the till\n"+rows.String(), options{}, nil)
	require.ErrorContains(t, err, "line 2: has 1 field")
}

func TestTotalsInTheMiddleOfALongTable(t *testing.T) {
	group := func(name string) string { return strings.Repeat(name+",x,7 / ", 151) }
	requireLeftOut(t, "g,k,n / "+group("a")+"~a Total,,1057 / "+group("b")+"~b Total,,1057 / c,x,1 / c,y,2", "2 rows of totals")
	requireLeftOut(t, "g,k,n / "+group("a")+"~,Total,1057 / ,Budget,1000 / ,Variance,57", "the total of other rows")
}

func TestNoRowIsLeftOutUnsaid(t *testing.T) {
	cells := rapid.SampledFrom([]string{"", "", "a", "b", "10", "20", "30", "2026", "Total", "Subtotal", "Average", "kg", "-", "Note: x", `""`})
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(2, 3).Draw(t, "width")
		content := "k,n,m"[:2*width-1] + "\n"
		for _, row := range rapid.SliceOfN(rapid.SliceOfN(cells, width, width), 0, 7).Draw(t, "rows") {
			content += strings.Join(row, ",") + "\n"
		}
		f, err := tabular.Open(t.Context(), "", strings.NewReader(content), int64(len(content)))
		require.NoError(t, err)
		whole, err := f.Table(t.Context(), options{HeaderRow: 1, HeaderRows: 1, FooterRows: -1, AllText: true}, nil)
		require.NoError(t, err)
		table, err := f.Table(t.Context(), options{AllText: true}, nil)
		if err != nil {
			require.Regexp(t, `set (header|footer)_rows? `, err.Error())
			return
		}
		rows, err := warehouse.ReadAll(t.Context(), table.Rows())
		require.NoError(t, err)
		if len(rows) != int(whole.Count) {
			require.Regexp(t, `left out line|of notes|of totals|took line`, strings.Join(table.Guesses, "\n"))
		}
	})
}
