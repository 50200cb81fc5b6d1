package console_test

import (
	"archive/zip"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server"
)

const bakery = space + "datasets/bakery"

// hand gives member a table, or a new version of it, whose first column is its key.
func (s *site) hand(table, columns string, rows ...string) {
	key, _, _ := strings.Cut(columns, " ")
	must(s.Load(s.t.Context(), s.Member, catalog.Ref{Name: table}, catalogtest.Rows(s.t, columns, rows...), catalog.LoadOptions{Key: []string{key}}))
}

func (s *site) saveDataset(def release.Definition) release.Dataset {
	return must(s.config.Releases.SaveDataset(s.t.Context(), s.Member, "", def)).Dataset
}

// unzipped is one file of a zip.
func unzipped(archive, name string) string {
	return string(must(io.ReadAll(must(must(zip.NewReader(strings.NewReader(archive), int64(len(archive)))).Open(name)))))
}

func TestAStewardReleasesTwiceAndPublishes(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.hand("shops", "id integer; town string", "1|Leith")
		s.hand("cakes", "id integer; name string; price decimal(6,2)", "1|Scone|2.50", "2|Bun|1.80", "3|Tart|3.00")
		must(s.config.Models.Save(t.Context(), s.Member, "", model.View{Name: "menu", Sources: []model.Source{{Table: "cakes"}}, Columns: []model.Column{{Name: "name"}}}, catalog.SaveOptions{}))

		b := s.browse("member").click("Datasets").sees("No datasets yet").fill("Name", "Bakery").click("Make dataset").sees("No members yet").look("dataset-empty")
		b.click("Add tables").sees("menu is read live").click("cakes").click("shops").look("dataset-add").click("Add to the dataset").sees("Added 2 tables")
		b.click("Releases").sees("No releases yet").fill("Label", "spring").click("Release").sees("Release 1 (spring)")
		b.click("Publish").click("Publish").sees("publishing needs a license").click("metadata")
		b.fill("Description", "What we bake, and where. "+markup, "License", "Creative Commons Attribution 4.0 International", "Keywords", "cakes, prices")
		b.click("Add a creator").fill("Creator 1", "Example Bakery", "Address of creator 1", "example.org").click("Save").beside("Address of creator 1", "https://")
		b.look("dataset-metadata").fill("Address of creator 1", "https://example.org").click("Save").sees("Saved", markup)

		b.click("Catalog").click("Upload a file").attach("File", "cakes.csv", "id;name;price;vegan\n1;Scone;2.75;no\n2;Bun;1.80;yes\n4;Loaf;4.20;yes\n").click("Upload").click("Replace the rows")
		b.sees("Imported cakes: 3 rows, as version 2", "as the delimiter").look("upload").click("Reading options").look("upload-options")
		b.click("Datasets").click("Bakery").sees("Version 2 Ahead was version 1", "Version 1 Unchanged").look("dataset")
		b.click("Releases").fill("Label", "summer").click("Release").click("What changed")
		b.sees("1 row added, 1 removed, 1 changed", "Added Column vegan, boolean", "Changed 1 2.50 → 2.75", "Removed 3 Tart 3.00", "Added 4 Loaf 4.20 true", "Unchanged shops").look("diff")

		b.click("Releases").click("Release 2 (summer)").click("Verify").sees("cakes Recorded")
		b.click("Publish").look("publish").click("Publish").sees("Anyone can read it").click("Verify").sees("cakes Intact").look("release")
		address := eval[string](b, call("find", "Open the public page")+".pathname")

		const cakes = "id,name,price,vegan\n1,Scone,2.75,false\n2,Bun,1.80,true\n4,Loaf,4.20,true\n"
		visitor := s.browse("").open(address).sees("Version summer", markup, "Example Bakery (").look("published")
		require.Equal(t, cakes, visitor.download("", "cakes as CSV", "cakes.csv"))
		require.Equal(t, cakes, unzipped(visitor.download("", "Download all as CSV", "package.csv.zip"), "cakes.csv"))

		b.click("End public reading").fill("Notice", "The prices were wrong.").click("Withdraw").sees("Withdrawn").click("Releases").look("releases")
		visitor.open(address).sees("This release is withdrawn. The prices were wrong.").lacks("Download").look("published-withdrawn")

		s.post("colleague", bakery+"?do=request", "level", "edit", "reason", "To mend the prices.").is(303)
		b.open(bakery + "/diff/cakes?from=1&to=2").sees("2.50 → 2.75").look("diff-rows").click("Datasets").sees("Requests waiting for you").look("datasets")
		b.click("Approve").click("Bakery").click("Access").sees("colleague Edit").look("dataset-access")
		b.click("Datasets").fill("Its name", "Payroll").click("Continue").sees("has not been shared with you").look("dataset-unseen")
	})
}

func TestSavingMetadataLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.hand("cakes", "id integer", "1")
	before := s.saveDataset(release.Definition{Name: "bakery", Members: []string{"cakes"}, Metadata: release.Metadata{
		Label: markup, Description: "\nTwo\nlines " + markup, Keywords: []string{"Leith, Scotland", markup}, Attribution: markup, Maintenance: markup,
		License:  &release.License{Name: markup, URL: "https://example.org/terms"},
		Creators: []release.Creator{{Name: markup, Kind: release.Person, URL: "https://example.org/a"}, {Name: "Ovens"}},
		Links:    []release.Link{{Title: markup, URL: "https://example.org/?a=1&b=2"}}, Labels: map[string]string{"cost_centre": markup},
	}})
	s.browseAt("member", bakery+"/metadata").click("Add a link").click("Save").beside("Address of link 2", "not an address").
		fill("Address of link 2", "https://example.org/b").click("Save").sees("Saved")

	before.Links = append(before.Links, release.Link{URL: "https://example.org/b"})
	after := must(s.config.Releases.Dataset(t.Context(), s.Member, catalog.Ref{Name: "bakery"}))
	require.Equal(t, before.Metadata, after.Metadata)
	require.Equal(t, before.Members, after.Members)
}

func TestADatasetsPagesShowOnlyWhatTheViewerMayUse(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.hand("cakes", "id integer; name string", "1|Scone")
		s.saveDataset(release.Definition{Name: "bakery", Members: []string{"cakes"}, Metadata: release.Metadata{Label: markup, Description: markup}})
		s.post("member", space+"datasets?do=create", "name", "Bakery").is(422, "already")
		s.post("member", bakery+"/add?do=add", "members", markup).is(422)
		s.post("member", bakery+"/releases?do=release", "label", markup).is(422, "letters, digits")
		s.post("member", bakery+"/releases?do=release").is(303)
		s.post("member", bakery+"/releases?do=release").is(409)
		s.post("member", bakery+"?do=delete").is(409, "has releases")

		s.get("member", space+"datasets?scope=mine").is(200, bakery)
		s.get("member", space+"datasets?scope=shared").is(200).lacks(bakery)
		s.get("colleague", space+"datasets?scope=shared").is(200, bakery)
		s.get("colleague", bakery).is(200, "Unchanged").lacks("Add tables", "Remove", "Metadata")
		s.get("colleague", bakery+"/releases").is(200).lacks("New release")
		s.get("colleague", bakery+"/releases/1").is(200).lacks("do=publish")
		for _, action := range []string{"?do=remove", "/add?do=add", "/metadata?do=save", "/releases?do=release", "/releases/1?do=publish", "/releases/1?do=withdraw", "/share?do=share"} {
			s.post("colleague", bakery+action, "table", "cakes", "members", "cakes", "expect", "x").is(403)
		}
		require.Equal(t, "id,name\n1,Scone\n", unzipped(s.get("colleague", bakery+"/releases/1/export").is(200).body, "cakes.csv"))

		s.hand("cakes", "id integer; name string", "1|"+markup)
		s.get("colleague", bakery+"/diff").is(200, "<del>Scone</del>")
		must(s.Restrict(t.Context(), s.Member, catalog.Ref{Name: "cakes"}, true))
		s.get("colleague", bakery).is(200, "You cannot read its rows")
		s.get("colleague", bakery+"/diff").is(200, "were not compared").lacks("Scone")
		for _, page := range []string{"/diff/cakes", "/releases/1/export", "/releases/1/verify"} {
			require.GreaterOrEqual(t, s.get("colleague", bakery+page).lacks("Scone", "sha256").status, 400)
		}

		s.post("member", bakery+"?do=remove", "table", "cakes").is(303)
		s.get("member", bakery).is(200, "Not a member", "Removed")
		s.get("member", bakery+"/add").is(200, "cakes is restricted")
	})
}

func TestAccessToAnUnseenDatasetCanBeRequested(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	missing := s.get("colleague", bakery).is(404, "Request access").body
	s.saveDataset(release.Definition{Name: "bakery", Private: true, Metadata: release.Metadata{Description: "Our recipes."}})
	token := regexp.MustCompile(`form_token" value="\w+`)
	require.Equal(t, token.ReplaceAllString(missing, ""), token.ReplaceAllString(s.get("colleague", bakery).body, ""), "the page does not tell whether it exists")

	s.post("colleague", bakery+"?do=request", "level", "read", "reason", markup).is(303)
	s.get("colleague", bakery).is(404, "Waiting")
	s.get("colleague", space+"datasets").is(200).lacks("waiting for you")
	waiting := must(s.AccessRequests(t.Context(), s.Member, "", catalog.Waiting, catalog.Paging{})).Items[0]
	s.get("member", space+"datasets").is(200, "Requests waiting for you", waiting.ID)
	s.post("member", space+"datasets?do=decide", "request", waiting.ID, "approve", "").is(303)
	s.get("colleague", bakery).is(200, "Our recipes.")
}

func TestReleasingWithABuildOrByForce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.hand("cakes", "id integer", "1")
	total := model.Derived{Name: "total", SQL: "SELECT count(*) AS n FROM cakes"}
	must(s.config.Models.Save(t.Context(), s.Member, "", total, catalog.SaveOptions{}))
	s.saveDataset(release.Definition{Name: "bakery", Members: []string{"cakes", "total"}})
	s.get("member", bakery+"/releases").is(200, "Build the members first").lacks("Release by force")
	s.post("member", bakery+"/releases?do=release", "build", "true").is(303)
	s.hand("cakes", "id integer", "1", "2")
	s.post("member", bakery+"/releases?do=release").is(409, "build total first", "Release by force")
	s.post("member", bakery+"/releases?do=release", "force", "true").is(303)
	s.get("member", bakery+"/releases/2").is(200, "total did not agree")
}

func TestALongDiffPagesWithItsColumnsInOrder(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.hand("cakes", "sku integer; name string", "0|Scone")
	s.saveDataset(release.Definition{Name: "bakery", Members: []string{"cakes"}})
	s.post("member", bakery+"/releases?do=release").is(303)
	rows := []string{"0|Scone"}
	for sku := 1; sku <= 60; sku++ {
		rows = append(rows, fmt.Sprintf("%d|cake %d", sku, sku))
	}
	s.hand("cakes", "sku integer; name string", rows...)

	s.get("member", bakery+"/diff").is(200, "60 rows added", ">sku</th><th>name</th>", "cake 10<", "/diff/cakes?from=1").lacks("cake 11<")
	first := s.get("member", bakery+"/diff/cakes?from=1").is(200, "cake 50<").lacks("cake 51<")
	next := regexp.MustCompile(`href="([^"]+)" data-swap rel="next"`).FindStringSubmatch(first.body)[1]
	s.get("member", html.UnescapeString(next)).is(200, "cake 51<", "cake 60<").lacks("cake 50<")
}

func TestAnExportKeepsToTheLimitOnRows(t *testing.T) {
	t.Parallel()
	s := openSite(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.Limits = server.Limits{Rows: 2} })
	s.hand("cakes", "id integer", "1", "2", "3")
	s.saveDataset(release.Definition{Name: "bakery", Members: []string{"cakes"}})
	s.post("member", bakery+"/releases?do=release").is(303)
	s.get("member", bakery+"/releases/1/export").is(413, "limit of 2 rows")
}

func TestACorrectedLicenseGoesOutWithANewRelease(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.hand("cakes", "id integer", "1")
		def := release.Definition{Name: "bakery", Members: []string{"cakes"}, Metadata: release.Metadata{
			Description: "Cakes.", License: &release.License{ID: "MIT"}, Creators: []release.Creator{{Name: "Ovens"}},
		}}
		s.saveDataset(def)
		s.post("member", bakery+"/releases?do=release").is(303)
		def.License = &release.License{ID: "CC-BY-4.0"}
		s.saveDataset(def)
		s.get("member", bakery+"/releases/1").is(200, "MIT", "metadata has changed since this release").lacks("Creative Commons")
		s.post("member", bakery+"/releases?do=release").is(303)
		s.post("member", bakery+"/releases?do=release").is(409, "nothing has changed")
		s.get("member", bakery+"/releases/2").is(200, "Creative Commons").lacks("metadata has changed")
		published := must(s.config.Releases.Publish(t.Context(), s.Member, catalog.Ref{Name: "bakery@2"}))
		require.Equal(t, "CC-BY-4.0", published.Metadata.License.ID)
	})
}
