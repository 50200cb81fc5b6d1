package console_test

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

// awkwardTown would change a condition that it was pasted into.
const awkwardTown = `x' OR 1=1 -- \ %` + markup

func salesModel() model.Model {
	return model.Model{
		Name: "sales", Published: true, Sources: []model.Source{{Table: "till"}},
		Columns: []model.Column{{Name: "id", Key: true}, {Name: "day"}, {Name: "town", Label: "Town"}, {Name: "buyer"}, {Name: "amount"}},
		Measures: []model.Measure{
			{Name: "revenue", Label: "Revenue", Description: "Net of refunds.", Expr: "amount", Aggregate: model.Sum},
			{Name: "buyers", Expr: "buyer", Aggregate: model.CountDistinct},
			{Name: "per_buyer", Expr: "revenue / buyers"},
		},
	}
}

// openSales gives member the model sales, built, and a release of it. April has no rows, and May's amount is NULL.
func (s *site) openSales() {
	ctx := s.t.Context()
	rows := catalogtest.Rows(s.t, "id integer; day date; town string; buyer integer; amount decimal(38,2)",
		"1|2026-01-05|Leeds|1|1200.50", "2|2026-02-10|Leeds|2|800.00", "3|2026-02-11|York|1|300.00", "4|2026-03-01|York|3|-450.00",
		"5|2026-05-01|Hull|1|NULL", "6|2026-06-01|"+awkwardTown+"|2|70.00", "7|NULL|NULL|3|5.00")
	must(s.Load(ctx, s.Member, catalog.Ref{Name: "till"}, rows, catalog.LoadOptions{}))
	s.define("member", salesModel())
	must(s.config.Models.Build(ctx, s.Member, catalog.Ref{Name: "sales"}))
	must(s.config.Releases.SaveDataset(ctx, s.Member, "", release.Definition{Name: "books", Members: []string{"sales"}}))
	must(s.config.Releases.Create(ctx, s.Member, catalog.Ref{Name: "books"}, "first"))
}

// explore asks a question, given in pairs of name and value.
func (s *site) explore(user, path string, pairs ...string) reply {
	s.t.Helper()
	params := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		params.Add(pairs[i], pairs[i+1])
	}
	return s.get(user, space+"explore/"+path+"?"+params.Encode())
}

func TestExploreAnswersTheQuestionInItsAddress(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.openSales()
		for _, c := range [][]string{
			{"70.00", "town", "is", awkwardTown},
			{"70.00", "town", "contains", `\ %`},
			{"1850.50", "town", "is", "Leeds", "town", "is", "York"},
			{"-75.00", "town", "is-not", "Leeds"},
			{"5.00", "town", "null", ""},
			{"1100.00", "day", "from", "2026-02-01", "day", "below", "2026-03-01"},
			{"-450.00", "amount", "to", "-0.5"},
		} {
			pairs := []string{"measure", "revenue"}
			for i := 1; i < len(c); i += 3 {
				pairs = append(pairs, "column", c[i], "test", c[i+1], "value", c[i+2])
			}
			s.explore("colleague", "sales/download", pairs...).is(200, "revenue\r\n"+c[0]+"\r\n")
		}
		s.explore("member", "sales", "measure", "revenue", "column", "amount", "test", "is", "value", "0 OR true").is(422, "needs a number")
		s.explore("member", "sales", "measure", "revenue", "by", "day:month'").is(422, "cannot be grouped by")
		s.explore("member", "sales", "measure", "revenue", "column", "gone", "test", "null", "value", "").is(422, "no column").lacks("1,925")

		// The total is not the sum of the groups, and neither NULL nor a missing month is drawn or joined.
		page := s.explore("member", "sales", "measure", "revenue", "measure", "buyers", "by", "day:month")
		page.is(200, `<td class="number">1,925.50</td><td class="number">3</td></tr></tfoot>`, "the 1 row whose day (month) is null")
		path := regexp.MustCompile(`<path d="([^"]*)"`).FindStringSubmatch(page.body)[1]
		require.Equal(t, "MLLM", regexp.MustCompile(`[^ML]`).ReplaceAllString(path, ""))
		page = s.explore("member", "sales", "measure", "revenue", "by", "town").is(200, html.EscapeString(awkwardTown), "5 rows")
		require.Equal(t, 4, strings.Count(page.body, "<rect"))
		s.explore("member", "sales/download", "measure", "revenue", "format", "parquet").is(200, "PAR1")
		s.explore("member", "sales/download", "measure", "revenue", "format", "arrow").is(200, "\xff\xff\xff\xff")

		var many []string
		for i := range 1001 {
			many = append(many, fmt.Sprintf("%d|2026-01-01|Leeds|1|2.00", i))
		}
		many[29] = "29|2026-01-01|Leeds|1|-200000.00"
		rows := catalogtest.Rows(t, "id integer; day date; town string; buyer integer; amount decimal(38,2)", many...)
		must(s.Load(t.Context(), s.Member, catalog.Ref{Name: "till"}, rows, catalog.LoadOptions{}))
		changed := salesModel()
		changed.Measures = []model.Measure{{Name: "takings", Expr: "amount", Aggregate: model.Sum}}
		s.define("member", changed)
		must(s.config.Models.Build(t.Context(), s.Member, catalog.Ref{Name: "sales"}))
		s.explore("member", "sales", "measure", "takings", "by", "id").is(200, "only the first 1,000 rows", "may be larger").lacks("<tfoot")
		page = s.explore("member", "sales", "measure", "takings", "by", "id", "column", "id", "test", "below", "value", "30")
		page.is(200, `<span class="number">-200,000.00</span>`, "leaves out the other 5")
		require.Equal(t, 25, strings.Count(page.body, "<rect"))
		s.explore("member", "sales/download", "measure", "takings", "by", "id").is(200, "\n1000,2.00")
		s.explore("member", "sales", "release", "books@first").is(200, "1,925.50").lacks("takings", "Save as a rollup")

		s.post("member", space+"tables/till/access?do=restrict", "restricted", "").is(303)
		s.explore("colleague", "sales").is(403).lacks("2,002")
	})
}

func TestAnAnalystExploresAndSavesARollup(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.openSales()
	b := s.browseAt("member", space+"explore").look("explore-models").press("sales").sees("Net of refunds.", "Revenue 1,925.50")
	b.click("Measure per_buyer").sees("per_buyer ≈ 641.83").look("explore-tiles")
	b.choose("Grouping 1", "Town").sees("Leeds 2,000.50", "Hull null", "All 1,925.50").look("explore-bars")
	b.click("Measure per_buyer").choose("Grouping 2", "day (month)").sees("York Mar 2026 -450.00")
	b.choose("Filter 1", "Town", "Test 1", "is not").fill("Value 1", "Hull").sees("where Town is not “Hull”").look("explore-lines")

	b.open(eval[string](b, "location.pathname + location.search")).holds("Value 1", "Hull").press("Sort by Revenue").sees("6 rows")
	require.Contains(t, b.download("", "Download CSV", "sales.csv"), "town,day_month,revenue\r\nLeeds,2026-01-01,1200.50\r\n")
	b.choose("Release", "books@first").sees("Release books@first").lacks("Save as a rollup").choose("Release", "Current versions").sees("As of")
	b.click("Save as a rollup").holds("Name", "sales_by_town_month").click("Save the rollup").sees("Saved as revision 1")
	must(s.config.Models.Build(t.Context(), s.Member, catalog.Ref{Name: "sales_by_town_month"}))
	require.Equal(t, []string{"6|1925.50"}, s.QueryText("SELECT count(*), sum(revenue) FROM sales_by_town_month"))
}

// choose picks choices as fill does, and tells the page as a person's pick would.
func (b *browser) choose(pairs ...string) *browser {
	b.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		eval[bool](b.fill(pairs[i], pairs[i+1]), call("find", pairs[i])+".dispatchEvent(new Event('input', {bubbles: true}))")
	}
	return b
}
