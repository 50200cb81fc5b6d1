package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/model"
)

func TestAStaleDescriptionFormSavesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stock()
	ctx, orders := t.Context(), catalog.Ref{Name: "orders"}
	b := s.browse("member").open(space + "tables/orders").click("Change the label and description")
	must(s.Amend(ctx, s.Admin, orders, catalog.Amendment{Description: new("theirs")}))

	b.fill("Description", "mine").click("Save").sees("since you opened it", "theirs").holds("Description", "mine")
	require.Equal(t, "theirs", must(s.Table(ctx, s.Admin, orders)).Description)
	b.click("Save").sees("Saved.")
	require.Equal(t, "mine", must(s.Table(ctx, s.Admin, orders)).Description)
}

func TestAStaleDraftFormSavesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ctx, who := t.Context(), s.as("member")
	draft := must(s.CreateDraft(ctx, who, "", must(model.Derived{Name: "d", SQL: "SELECT 1 AS n"}.Definition())))
	page := space + "models/-/drafts/" + draft.ID
	s.get("member", page).is(http.StatusOK, `name="draft_revision"`)
	b := s.browse("member").open(page)
	must(s.UpdateDraft(ctx, who, "", draft.ID, must(model.Derived{Name: "d", SQL: "SELECT 2 AS n"}.Definition())))

	b.fill("Label", "mine").click("Validate").sees("since you opened it").holds("Label", "mine")
	require.Contains(t, string(must(s.Draft(ctx, who, "", draft.ID)).Body), "SELECT 2")
	b.click("Validate").lacks("since you opened it")
	require.Contains(t, string(must(s.Draft(ctx, who, "", draft.ID)).Body), "mine")
}
