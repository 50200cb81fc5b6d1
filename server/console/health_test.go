package console_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

func (s *site) tryBuild(tables ...string) error {
	_, err := s.config.Runner.Build(s.t.Context(), s.Member, runner.Request{Tables: tables})
	return err
}

func viewOf(name, table, column string) model.View {
	return model.View{Name: name, Sources: []model.Source{{Table: table}}, Columns: []model.Column{{Name: column}}}
}

func TestEveryPageShowsWhatIsWrongWithATable(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.hand("orders", "id integer; total string", "1|10")
	s.define("member", model.Derived{Name: "sales", SQL: "SELECT CAST(total AS BIGINT) AS n FROM orders"})
	s.define("member", model.Derived{Name: "board", SQL: "SELECT n FROM sales"}, model.Derived{Name: "ids", SQL: "SELECT id FROM orders"})
	require.NoError(t, s.tryBuild("board", "ids"))
	s.get("member", space+"tables").is(200).lacks("attention")
	s.get("member", space+"health").is(200, "Every table is healthy")

	s.hand("orders", "id integer; total string", "1|ten")
	require.Error(t, s.tryBuild("sales"))
	s.define("member", model.Derived{Name: "ids", SQL: "SELECT id + 1 AS id FROM orders"},
		model.Derived{Name: "late", SQL: "SELECT id FROM orders", FreshWithin: catalog.Duration(time.Minute)})
	s.Clock.Advance(2 * time.Minute)
	s.saveDataset(release.Definition{Name: "bakery", Members: []string{"sales"}})
	for _, page := range []string{"models?origin=derived", "models/sales", "tables/sales/versions", "datasets/bakery"} {
		s.get("member", space+page).is(200, ">Failed<")
	}
	s.get("member", space+"models/ids").is(200, ">Outdated<", "older than its definition")

	b := s.browse("member").sees("3 tables need attention", "Stale late", "Failed sales It failed in its last run").look("home")
	b.click("See all").sees("Blocked board It depends on sales", "Outdated ids").look("health")
	b.click("board, blocked").sees("Version 1 stays current").look("table-blocked").click("See the failed run").sees("ten")
	must(s.Restrict(t.Context(), s.Admin, catalog.Ref{Name: "orders"}, true))
	b.open(space+"tables/orders/lineage").sees("Failed, Restricted", "Blocked, Restricted", "Outdated, Restricted").look("lineage-health")
}

func TestRestrictionShowsOnWhatIsBuiltFromItAndOnItsRelease(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.hand("cakes", "id integer", "1")
		s.define("member", viewOf("menu", "cakes", "id"), model.Derived{Name: "counted", SQL: "SELECT count(*) AS n FROM cakes"})
		require.NoError(t, s.tryBuild("counted"))
		s.publishBakery("cakes")
		s.get("member", bakery+"/releases").is(200, ">Published<")
		s.get("member", space+"tables").is(200).lacks(">Restricted<")

		must(s.Restrict(t.Context(), s.Admin, catalog.Ref{Name: "cakes"}, true))
		for _, table := range []string{"cakes", "menu", "counted"} {
			s.get("member", space+"tables/"+table).is(200, ">Restricted<")
		}
		s.get("colleague", space+"tables/counted/lineage").is(200, ">Restricted<").lacks("cakes")
		for _, page := range []string{"/releases", "/releases/1"} {
			s.get("member", bakery+page).is(200, ">Suspended<").lacks("Published")
		}
	})
}

// publishBakery releases some tables as the dataset bakery, and returns the public address.
func (s *site) publishBakery(tables ...string) string {
	s.saveDataset(release.Definition{Name: "bakery", Members: tables, Metadata: release.Metadata{
		Label: "Cakes of Leith", Description: "What we bake, and what it costs. " + markup, Keywords: []string{"cakes", "prices"},
		License: &release.License{ID: "CC-BY-4.0"}, Creators: []release.Creator{{Name: "Example Bakery"}},
	}})
	must(s.config.Releases.CreateWith(s.t.Context(), s.Member, catalog.Ref{Name: "bakery"}, release.CreateOptions{}))
	return "/published/" + must(s.config.Releases.Publish(s.t.Context(), s.Member, catalog.Ref{Name: "bakery@latest"})).ID
}

func TestADiagnosisIsNotGreenWhileAViewCannotBeRead(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.post("admin", space+"connections/add-new?kind=sqlite&do=save", "name", "ops", "url", opsFile(t), "spaces", "default").is(303)
	s.post("admin", ops+"?do=expose-all").is(303)
	s.define("member", viewOf("notes", "incidents", "note"))
	s.get("admin", ops+"/diagnosis").is(200).lacks("Stuck")
	must(s.Trash(t.Context(), s.Admin, catalog.Ref{Name: "incidents"}))
	for _, page := range []string{ops + "/diagnosis", space + "connections/diagnose-any"} {
		s.get("admin", page).is(200, "Not everything works", ">notes<", ">Blocked<")
	}
}
