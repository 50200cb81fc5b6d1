package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

const changedMeanwhile = "Someone has changed this since you opened it"

func TestTwoPeopleEditAndBothEditsAreKept(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	s.declareDepots()
	b := s.browseAt("admin", space+"managed/depots").fill("Label", "Mine", "Column label 2", "Bays", "Stale after", "26h")
	theirs := must(s.config.Managed.Table(ctx, s.Admin, depots)).Declaration
	theirs.Label, theirs.Description, theirs.Columns[2].Label = "Theirs", markup, "Price"
	theirs.Columns = append(theirs.Columns, managed.Column{Name: "town", Type: "string"})
	must(s.config.Managed.Change(ctx, s.Admin, "", theirs, 0, catalog.SaveOptions{}))
	b.click("Keep it from the rest of the space").click("Save").reload()
	b.sees(changedMeanwhile, "Columns › fee › Label Fee Price", "Label You changed this too").look("declaration-conflict")
	b.press("Save").sees("is saved", "now kept from the rest")
	both := must(s.config.Managed.Table(ctx, s.Admin, depots)).Declaration
	theirs.Label, theirs.Columns[1].Label, theirs.FreshWithin = "Mine", "Bays", catalog.Duration(26*time.Hour)
	theirs.Private, theirs.Revision = true, 3
	require.Equal(t, theirs, both)

	b.open(space+"tables/depots").click("Change the label and description").fill("Label", "Yards")
	must(s.Amend(ctx, s.Admin, depots, catalog.Amendment{Description: new("Where buses sleep.")}))
	b.click("Save").sees(changedMeanwhile).holds("Description", "Where buses sleep.").click("Save").sees("Saved.", "Yards", "Where buses sleep.")

	s.saveDataset(release.Definition{Name: "bakery"})
	b.open(bakery+"/metadata").fill("Title", "Mine")
	s.saveDataset(release.Definition{Name: "bakery", Metadata: release.Metadata{Description: "Theirs.", License: &release.License{ID: "MIT"}}})
	b.click("Save").sees(changedMeanwhile).click("Save").sees("Mine", "Theirs.", "MIT")

	b.open("/console/people/member").fill("New groups", "audit")
	must(s.config.Accounts.UpdateUser(ctx, s.Admin, access.User{Name: "member", Disabled: true}))
	b.click("Save").sees(changedMeanwhile).ticked("Disabled", true).click("Save").sees("Saved.")
	want := access.User{Name: "member", Revision: 3, Groups: []string{"audit"}, Disabled: true}
	require.Equal(t, want, must(s.config.Accounts.User(ctx, s.Admin, "member")))

	b.open("/console/people/all/groups").fill("Name of ops", "mine")
	must(s.config.Accounts.UpdateGroup(ctx, s.Admin, "ops", access.Group{Name: "theirs"}))
	b.click("Rename ops").sees("Someone has changed that group").clickIn("theirs", "Delete").click("Delete").sees("The group is deleted")
	require.Empty(t, s.as("colleague").Groups)
	b.open(space + "managed/depots").sees("theirs (deleted").click("Save").sees("is saved")
}

func TestAStaleDraftFormSavesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ctx, who := t.Context(), s.as("member")
	draft := must(s.CreateDraft(ctx, who, "", must(model.Derived{Name: "d", SQL: "SELECT 1 AS n"}.Definition())))
	page := space + "models/-/drafts/" + draft.ID
	s.get("member", page).is(http.StatusOK, `name="draft_revision"`)
	b := s.browseAt("member", page)
	must(s.UpdateDraft(ctx, who, "", draft.ID, must(model.Derived{Name: "d", SQL: "SELECT 2 AS n"}.Definition())))

	b.fill("Label", "mine").click("Keep draft").sees("since you opened it").holds("Label", "mine")
	require.Contains(t, string(must(s.Draft(ctx, who, "", draft.ID)).Body), "SELECT 2")
	b.click("Keep draft").lacks("since you opened it")
	require.Contains(t, string(must(s.Draft(ctx, who, "", draft.ID)).Body), "mine")
}
