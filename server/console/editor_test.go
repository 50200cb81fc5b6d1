package console_test

import (
	"encoding/json"
	"fmt"
	"html"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/warehouse"
)

// editTotals posts the editor of the table totals, as it was opened on a revision.
func (s *site) editTotals(user, action, base string, pairs ...string) reply {
	s.t.Helper()
	return s.post(user, space+"models/totals/edit?do="+action, append(pairs, "origin", "derived", "base", base, "was", `{"name":"totals"}`)...)
}

func (s *site) draftsOf(user string) []catalog.Draft {
	return must(s.Drafts(s.t.Context(), s.as(user), "", catalog.Paging{})).Items
}

func TestAWorkspaceOffersOnlyWhatTheViewerMayDo(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		s.stock()
		s.define("member", model.Model{Name: "notes", Grain: markup, Sources: []model.Source{{Table: "orders"}}, Columns: []model.Column{{Name: "note"}}, Filters: []string{"id = 1"}})
		const notes = space + "models/notes"
		buttons := []string{">Edit<", ">Delete<", ">Build<", ">Publish<", ">Disable<"}
		s.get("member", notes).is(200, buttons...)
		s.get("colleague", notes).is(200, ">Preview<").lacks(buttons...)
		s.post("colleague", notes+"?do=preview").is(200, "1 row", html.EscapeString(markup), "As SQL")
		for _, action := range []string{"?do=delete", "?do=publish", "?do=activate", "/builds?do=build", "/revisions?do=restore"} {
			s.post("colleague", notes+action, "published", "", "revision", "1").is(403)
		}
		s.editTotals("colleague", "save", "1", "sql", "SELECT 7 AS n FROM orders").is(403, "SELECT 7 AS n")

		s.post("member", notes+"?do=publish", "published", "", "base", "1").is(303)
		s.post("member", notes+"?do=publish", "base", "1").is(409)
		s.post("member", notes+"?do=activate").is(303)
		s.get("member", notes).is(200, "Not active", ">Unpublish<").lacks(">Build<")
		s.get("member", space+"models?search=nothing").is(200, "No model matches")
		s.get("member", space+"models?origin=landed").is(404)
		require.Equal(t, space+"tables/orders", s.get("member", space+"models/orders").is(303).header.Get("Location"))
	})
}

func TestADefinitionThatNamesAHiddenTableIsWithheld(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stock()
	s.define("member",
		model.Derived{Name: "secret", Private: true, SQL: "SELECT id FROM orders"},
		model.Model{Name: "shown", Sources: []model.Source{{Table: "secret"}}, Columns: []model.Column{{Name: "id"}}})
	s.post("member", space+"tables/shown/access?do=grant", "to", "space", "level", "read").is(303)
	s.get("member", space+"models").is(200, "secret")
	for _, page := range []string{"", "?origin=derived", "/shown", "/shown/sources", "/shown/columns", "/shown/filters", "/shown/builds", "/shown/revisions", "/-/new/model"} {
		s.get("colleague", space+"models"+page).is(200).lacks("secret")
	}
	s.get("colleague", space+"models/shown/edit").is(403).lacks("secret")
	s.get("colleague", space+"models/shown/revisions?from=1").is(403).lacks("secret")
	s.get("colleague", space+"models/secret").is(404)
}

func TestARefusedSaveKeepsWhatWasTypedAndOffersAWayOn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stock()
	s.define("member", model.Derived{Name: "doubled", SQL: "SELECT n * 2 AS n FROM totals"})
	const renamed = "SELECT count(*) AS renamed FROM orders"

	s.editTotals("member", "save", "1", "sql", markup).is(422, html.EscapeString(markup), `aria-invalid`)
	s.editTotals("member", "preview", "1", "sql", renamed).is(200)
	require.Empty(t, s.draftsOf("member"))
	s.editTotals("member", "keep", "1", "sql", renamed).is(303)
	s.editTotals("member", "keep", "1", "sql", renamed).is(303)
	require.Len(t, s.draftsOf("member"), 1)
	draft := s.draftsOf("member")[0].ID
	s.editTotals("member", "validate", "1", "sql", renamed, "draft", draft).is(409, "doubled", "Save by force")
	s.editTotals("member", "save", "1", "sql", renamed, "draft", draft, "force", "true").is(303)
	require.Empty(t, s.draftsOf("member"))
	s.get("member", space+"models/doubled").is(200, "Broken")
	s.post("member", space+"models/doubled?do=validate").is(422).lacks("is valid")

	// The same form again, whose draft has gone.
	s.editTotals("member", "save", "1", "sql", "SELECT 1 AS n FROM orders", "draft", draft).is(409, "SELECT 1 AS n", "You changed this too")
	s.get("member", space+"models/totals").is(200, "You have a draft")
	s.post("member", space+"models/totals/revisions?do=restore", "revision", "1").is(303)
	s.post("member", space+"models/totals/revisions?do=restore", "revision", "2").is(409, "Restore by force")

	for _, table := range []string{"doubled", "totals"} {
		must(s.Trash(t.Context(), s.Member, catalog.Ref{Name: table}))
		require.NoError(t, s.Delete(t.Context(), s.Member, catalog.Ref{Name: table}))
	}
	s.editTotals("member", "save", "3", "sql", renamed).is(409, renamed, "Save as a new table")
	s.editTotals("member", "save", "3", "sql", renamed, "as_new", "").is(303)
	s.post("member", space+"models/-/new/derived?do=save", "origin", "derived", "base", "-1", "was", "{}", "name", "totals", "sql", renamed).is(409, "is taken", renamed)
}

func TestTheFormOfAModelWithTheMostColumnsIsReadWhole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	form := []string{"origin", "model", "base", "-1", "was", "{}", "name", "wide"}
	for i := range warehouse.MaxColumns {
		for _, input := range []string{"#", ".was", ".name", ".expr", ".aggregate", ".label"} {
			form = append(form, fmt.Sprintf("columns[%d]%s", i, input), "")
		}
	}
	s.post("member", space+"models/-/new/model?do=keep", form...).is(303)
	var kept model.Model
	require.NoError(t, origin.Decode(s.draftsOf("member")[0].Body, &kept))
	require.Len(t, kept.Columns, warehouse.MaxColumns)
}

func TestADraftIsItsOwners(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stock()
	s.editTotals("member", "keep", "1", "sql", "SELECT 4242 AS n FROM orders").is(303)
	id := s.draftsOf("member")[0].ID
	must(s.PreviewDraft(t.Context(), s.Member, "", id, 0))
	const drafts = space + "models/-/drafts"
	s.get("member", drafts+"/"+id).is(200, ">4242</td>")
	s.get("colleague", drafts).is(200, "No drafts")
	s.get("colleague", drafts+"/"+id).is(404)
	s.post("colleague", drafts+"?do=discard&draft="+id).is(404)
	s.get("admin", drafts+"/"+id).is(200, "This draft is member").lacks(">4242</td>")
	s.post("member", drafts+"?do=discard&draft="+id).is(303)
	require.Empty(t, s.draftsOf("member"))

	odd := must(s.CreateDraft(t.Context(), s.Member, "", catalog.Definition{Origin: "model", Body: json.RawMessage(`{"colums": "<b id=x>"}`)}))
	s.get("member", drafts+"/"+odd.ID).is(200, "cannot hold this draft", "{\n  &#34;colums").lacks("Keep draft")
}

func TestWithNoRunnerAPageBuildsBeforeItAnswers(t *testing.T) {
	t.Parallel()
	s := openSite(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.Runner = nil })
	s.stock()
	s.define("member", model.Derived{Name: "one", SQL: "SELECT id FROM orders WHERE id = 1"})
	s.post("member", space+"models/one/builds?do=build").is(303)
	require.Equal(t, []string{"1"}, s.QueryText("SELECT id FROM one"))
}
