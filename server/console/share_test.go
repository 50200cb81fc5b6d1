package console_test

import (
	"testing"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/release"
)

func TestSharingOpensNoMoreThanThePageShowed(t *testing.T) {
	t.Parallel()
	s, ctx, dataset := newSite(t), t.Context(), catalog.Ref{Name: "bakery"}
	for _, table := range []string{"cakes", "wages"} {
		must(s.Load(ctx, s.Member, catalog.Ref{Name: table}, catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{Private: true}))
	}
	s.saveDataset(release.Definition{Name: "bakery", Members: []string{"cakes"}})
	b := s.browseAt("member", bakery+"/access").click("Share my tables with its readers")
	b.sees("cakes Everyone in the space Present and future rows, and the older versions that are kept").look("dataset-share")

	must(s.config.Releases.AddMembers(ctx, s.Member, dataset, "wages"))
	b.click("Share these").sees("nothing was shared", "wages Everyone in the space")
	s.post("member", bakery+"/share?do=share").is(422)
	s.get("colleague", space+"tables/cakes/rows").is(404)
	b.click("Share these").sees("Shared.")
	s.get("colleague", space+"tables/wages/rows").is(200)

	must(s.config.Releases.Create(ctx, s.Member, dataset, ""))
	b.open(bakery).clickIn("wages", "Remove").sees("No longer shared with the space")
	b.open(space+"tables/wages/access").clickIn("Only versions in releases", "Revoke").lacks("Only versions in releases")
	s.get("colleague", bakery+"/releases/1/export").is(403)
	b.open(bakery + "/releases/1").click("Share these versions with the dataset's readers")
	b.sees("wages Everyone in the space Only as in release 1")
	b.click("Share these").sees("Shared.")
	s.get("colleague", bakery+"/releases/1/export").is(200)
}

func TestARestrictedTableShowsNoWarehouseObject(t *testing.T) {
	t.Parallel()
	s, ctx, wages := newSite(t), t.Context(), catalog.Ref{Name: "wages"}
	must(s.Load(ctx, s.Member, wages, catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{}))
	s.get("member", space+"tables/wages").is(200, "default.wages")
	must(s.Restrict(ctx, s.Member, wages, true))
	s.get("member", space+"tables/wages").is(200).lacks("default.wages")
}
