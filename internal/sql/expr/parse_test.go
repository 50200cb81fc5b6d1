package expr_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

func shop(t testing.TB) []expr.Source {
	t.Helper()
	return []expr.Source{
		{Alias: "o", Columns: catalogtest.Rows(t, "id integer; total decimal(38,2); rate float; note string; day date; at timestamp; raw bytes").Schema()},
		{Alias: "line", Columns: catalogtest.Rows(t, "id integer; quantity integer; share decimal(38,20)").Schema()},
	}
}

// faults have ‸ where the error must point.
var faults = []answer{
	{"‸", "expected a value, and found the end"},
	{"total +‸", "expected a value"},
	{"(total‸", "expected ), and found the end"},
	{"'é日' ‸note", `unexpected "note"`},
	{"note = ‸'open", "never closed"},
	{"total ‸/* open", "never closed"},
	{"total‸; DROP TABLE o", "unexpected ';'"},
	{"‸2x", "cannot start with a digit"},
	{"‸1e999", "not a valid float"},
	{"‸" + nines + "9", "does not fit"},
	{"total IS ‸5", "expected NULL"},
	{"total NOT ‸5", "expected IN"},
	{"CASE WHEN true THEN 1 ‸", "expected END"},
	{"total > (‸SELECT 1)", "cannot hold a SELECT"},
	{"sum(total) ‸OVER ()", "not part of the expression language"},
	{"day + ‸INTERVAL '1 day'", "date_add"},
	{"sum(‸DISTINCT total)", "only with count"},
	{"total::‸decimal", "give the decimal's scale"},
	{"total::‸money", "not a type"},
	{"1 + ‸totl", "there is no column totl; the columns are id, total"},
	{"‸id", "could be o.id or line.id"},
	{"‸x.id", "the sources are o, line"},
	{"‸file('/etc/passwd')", "there is no function file"},
	{"‸left(note)", "is written left(text, count)"},
	{"total + ‸note", "takes a number here, not string"},
	{"note = ‸1", "cannot mix string with integer"},
	{"if(‸total, 1, 2)", "takes boolean here"},
	{"day < ‸'2023-02-29'", "not a date"},
	{"DATE ‸'2023-2-1'", "not a date"},
	{"CAST(‸'1e3' AS integer)", "write 1000"},
	{"note || ‸rate", "engines write floats differently"},
	{"raw‸::string", "bytes cannot be cast"},
	{"day‸::integer", "date cannot be cast to integer"},
	{"at ‸+ 1", "use date_add"},
	{"share ‸* share", "40 digits after the point"},
	{"rate ‸% 2", "not floats"},
	{"round(total, ‸quantity)", "written out"},
	{"date_trunc(‸'fortnight', day)", "not a unit"},
	{"to_timezone(at, ‸'Local')", "not a time zone"},
	{"to_timezone(at, ‸'Mars/Olympus')", "not a time zone"},
	{"format_date(day, ‸'%Q')", "comes before one of"},
	{"note LIKE ‸'a!' ESCAPE '!'", "ends in its escape"},
	{"regexp_matches(note, ‸'(')", "missing closing )"},
	{"regexp_extract(note, '(a)', ‸2)", "from 0 to 1"},
	{"regexp_replace(note, ‸'a*', '')", "at least one character"},
	{`regexp_replace(note, 'a', ‸'\1')`, "number of a group"},
	{"‸sum(max(total))", "cannot hold another aggregate"},
}

func TestFaultsPointAtTheirPlace(t *testing.T) {
	for _, c := range faults {
		before, after, _ := strings.Cut(c.text, "‸")
		_, err := expr.Compile(before+after, shop(t))
		var fault *expr.Error
		if assert.ErrorAs(t, err, &fault, c.text) {
			assert.ErrorIs(t, err, warehouse.ErrInvalid, c.text)
			assert.Equal(t, utf8.RuneCountInString(before)+1, fault.Position, c.text)
			assert.Contains(t, fault.Message, c.want, c.text)
		}
	}
}

func TestTypes(t *testing.T) {
	for text, want := range map[string]string{
		"quantity + 1": "integer", "total * quantity": "decimal(38,2)", "total * total": "decimal(38,4)", "total + share": "decimal(38,20)",
		"total / 2": "float", "total + rate": "float", "round(total, 1)": "decimal(38,1)", "9223372036854775808": "decimal(38,0)",
		"sum(quantity)": "integer", "avg(quantity)": "float", "coalesce(day, at)": "timestamp", "date_trunc('month', day)": "date", "NULL": "null",
	} {
		e, err := expr.Compile(text, shop(t))
		require.NoError(t, err, text)
		assert.Equal(t, want, e.Type().String(), text)
	}
}

func TestWhatAnExpressionReads(t *testing.T) {
	e, err := expr.Compile("sum(CASE WHEN line.id > 0 THEN total END) / avg(quantity) + year(today()) + o.id", shop(t))
	require.NoError(t, err)
	assert.Equal(t, "[line.id o.total line.quantity o.id]", fmt.Sprint(e.Columns()))
	assert.Equal(t, "[o.id]", fmt.Sprint(e.Ungrouped()))
	assert.True(t, e.Volatile())
	calls := e.Aggregates()
	require.Len(t, calls, 2)
	assert.Equal(t, "sum [o.total] avg [line.quantity]", fmt.Sprint(calls[0].Name+" ", calls[0].Argument.Operands(), " "+calls[1].Name+" ", calls[1].Argument.Operands()))
}

func TestPlainConditionsStayPlain(t *testing.T) {
	sources := shop(t)
	join, err := expr.Compile("line.id = o.id AND note < 'm'", sources)
	require.NoError(t, err)
	for _, dialect := range []warehouse.Dialect{warehouse.DuckDB, warehouse.ClickHouse} {
		const want = `("line"."id" = "o"."id") AND ("o"."note" < 'm')`
		assert.Equal(t, want, join.JoinSQL(expr.Target{Dialect: dialect}, sources[1], sources[0]))
		assert.Equal(t, want, expr.FilterSQL(expr.Target{Dialect: dialect}, []*expr.Expr{join}))
	}
}

func TestReservedWordsAreNames(t *testing.T) {
	eachEngine(t, func(t *testing.T, e *engine) {
		words := strings.Fields("select from order group case when then else end and or not in is like between distinct date timestamp interval cast count at null true current_date")
		e.load(t, catalogtest.Rows(t, strings.Join(words, " integer;")+" integer", strings.Repeat("7|", len(words)-1)+"7"))
		for i, word := range words {
			texts := []string{`"` + word + `"`, "T." + strings.ToUpper(word)}
			if i < len(words)-3 { // The last three are values when they stand bare.
				texts = append(texts, word, word+" * 1", fmt.Sprintf("CASE WHEN %[1]s IS NOT NULL THEN abs(%[1]s) END", word))
			}
			e.expect(t, "7", texts...)
		}
	})
}

func TestLimits(t *testing.T) {
	nest := func(before, after string, depth int) string {
		return strings.Repeat(before, depth) + "rate" + strings.Repeat(after, depth)
	}
	for text, want := range map[string]string{
		nest("(", ")", 101):                                   "nests more than 100 deep",
		nest("", " + 1", 101):                                 "nests more than 100 deep",
		nest("", " OR true", 3000):                            "20000",
		nest("round(", ", 1)", 40):                            "too large",
		nest("nullif(", ", rate)", 90):                        "too large",
		nest("if(", " BETWEEN 1 AND 2, 1, 2)", 45):            "too large",
		nest("CASE ", " WHEN 1 THEN 1 WHEN 2 THEN 2 END", 45): "too large",
	} {
		_, err := expr.Compile(text, shop(t))
		assert.ErrorContains(t, err, want, text[:40])
	}
}

func TestLargeExpressionsRun(t *testing.T) {
	var list, branches []string
	for i := range 2000 {
		list = append(list, fmt.Sprint(i))
	}
	for i := range 200 {
		branches = append(branches, fmt.Sprintf("WHEN %d THEN n * %[1]d", i))
	}
	eachEngine(t, func(t *testing.T, e *engine) {
		e.load(t, catalogtest.Rows(t, "n integer; d decimal(38,2); s string", "3|0.50|a"))
		e.expect(t, "true", "n IN ("+strings.Join(list, ",")+")", "n = "+strings.Join(list[:300], " OR n = "))
		e.expect(t, "9", "CASE n "+strings.Join(branches, " ")+" END")
		e.expect(t, "90", "n"+strings.Repeat(" + n", 29))
		e.expect(t, "15.00", "d"+strings.Repeat(" + d", 29))
		e.expect(t, "a", strings.Repeat("lower(", 99)+"s"+strings.Repeat(")", 99))
	})
}

// FuzzCompile requires that any text is either refused at a place within it, or written as SQL.
func FuzzCompile(f *testing.F) {
	for _, c := range faults {
		f.Add(strings.Replace(c.text, "‸", "", 1))
	}
	f.Add("CASE o.id WHEN 1 THEN -total * 1.5e0 ELSE round(sum(rate), 2) END NOT BETWEEN 1 AND position('a' IN note || day)")
	f.Add(`try_cast(note AS date) IN ('2020-01-01', at AT TIME ZONE 'UTC', NULL) OR "note" NOT ILIKE 'a\%' ESCAPE '\' -- why`)
	sources := shop(f)
	f.Fuzz(func(t *testing.T, text string) {
		e, err := expr.Compile(text, sources)
		if err != nil {
			var fault *expr.Error
			require.ErrorAs(t, err, &fault)
			require.GreaterOrEqual(t, fault.Position, 1)
			require.LessOrEqual(t, fault.Position, utf8.RuneCountInString(text)+1)
			return
		}
		require.NoError(t, expr.CheckSyntax(text))
		for _, dialect := range []warehouse.Dialect{warehouse.DuckDB, warehouse.ClickHouse} {
			sql := e.SQL(expr.Target{Dialect: dialect})
			require.NotEmpty(t, sql)
			if !strings.ContainsAny(text, "$%") {
				require.NotRegexp(t, `\$[0-9*]|%!`, sql, "a template was left unfilled")
			}
		}
	})
}
