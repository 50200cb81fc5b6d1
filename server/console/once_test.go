package console_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

func TestAFormTakesEffectOnceOnTwoServers(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		second := *s
		second.url = s.serve(s.config)
		token := s.get("member", space+"upload").hidden("form_token")
		replies := make([]reply, 4)
		var sending sync.WaitGroup
		for i, server := range []*site{s, &second, s, &second} {
			sending.Go(func() {
				replies[i] = server.post("member", space+"datasets?do=create", "form_token", token, "name", "bakery")
			})
		}
		sending.Wait()
		for _, r := range replies {
			s.follow("member", r).is(200, "The dataset is made.")
		}

		// Other content is another request. Its refusal has an address, which only its sender can read.
		refused := s.post("member", space+"datasets?do=create", "form_token", token, "name", "Bakery")
		for range 2 {
			second.follow("member", refused).is(422, "there is a dataset called bakery already", `value="Bakery"`)
		}
		require.Equal(t, space+"datasets", s.follow("colleague", refused).is(303).header.Get("Location"))
		must(s.config.Accounts.UpdateUser(t.Context(), s.Admin, access.User{Name: "member", Reads: []string{"default"}}))
		s.follow("member", refused).is(303)

		made := s.post("colleague", "/console/tokens?do=token", "form_token", token, "days", "1")
		second.post("colleague", "/console/tokens?do=token", "form_token", token, "days", "1").is(303)
		s.follow("colleague", made).is(200, "shown only once")
		s.follow("colleague", made).is(303)
		require.Len(t, must(s.config.Accounts.Tokens(t.Context(), s.Admin, "colleague", catalog.Paging{})).Items, 2)
	})
}

func TestASecondClickOnASignInLinkSignsIn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	page := "/console/sign-in?do=link&link=" + must(s.config.Accounts.AddSignInLink(t.Context(), s.Admin, "member", 0)).Secret
	s.post("", page, "form_token", "mine").is(303)
	require.Contains(t, s.post("", page, "form_token", "mine").is(303).header.Get("Set-Cookie"), "vintage_session=")
	require.Empty(t, s.post("", page, "form_token", "another's").header.Get("Set-Cookie"))
}

func TestAnUploadedFileIsKeptForItsOwnerUntilItIsUsed(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		large := "day,note\n" + strings.Repeat("03/04/2026,"+strings.Repeat("x", 4000)+"\n", 300)
		kept := s.sendFile("member", "days.csv", large).is(422, "<strong>days.csv</strong> is uploaded").hidden("kept_file")
		s.sendFile("colleague", "", "", "kept_file", kept, "date_order", "dmy").is(422, "no longer kept")
		s.sendFile("member", "", "", "kept_file", kept, "date_order", "dmy").is(http.StatusOK, "300 rows")
		s.sendFile("member", "", "", "kept_file", kept, "date_order", "dmy").is(422, "no longer kept")

		s.sendFile("member", "more.csv", "day\n03/04/2026\n", "form_token", "mine").is(303)
		stored := func() (n int) {
			const count = "SELECT (SELECT count(*) FROM vintage_forms) + (SELECT count(*) FROM vintage_form_files)"
			must(s.Sweep(t.Context(), s.Admin))
			require.NoError(t, s.Config.DB.QueryRowContext(t.Context(), count).Scan(&n))
			return n
		}
		require.Equal(t, 3, stored(), "the reply, and the two parts of the file")
		must(s.Config.DB.ExecContext(t.Context(), "UPDATE vintage_forms SET wanted_at = 1; UPDATE vintage_form_files SET created_at = 1"))
		require.Zero(t, stored())
	})
}

func TestAReloadRunsAQueryAgainWithTodaysAccess(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.hand("pay", "n integer", "4711")
	ran := s.post("colleague", space+"query?do=run", "form_token", "mine", "sql", "SELECT n FROM pay")
	s.follow("colleague", ran).is(200, ">4711<")
	s.hand("pay", "n integer", "4712")
	s.follow("colleague", ran).is(200, ">4712<")
	must(s.Restrict(t.Context(), s.Member, catalog.Ref{Name: "pay"}, true))
	require.GreaterOrEqual(t, s.follow("colleague", ran).lacks(">4712<").status, 400)
}

func TestPreviewReloadBackAndADoubleClickInTheEditor(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	s.stock()
	const box = "Keep it from the rest of the space"
	totals := catalog.Ref{Name: "totals"}
	must(s.Revoke(ctx, s.Member, catalog.KindTable, totals, access.Grant{Space: true}))
	b := s.browseAt("member", space+"models/totals/edit").ticked(box, true).fill("Label", "All orders").click(box).click("Preview")
	b.reload().sees("1 row").click("Validate").sees("is valid").back().sees("1 row").holds("Label", "All orders").ticked(box, false)
	b.clickTwice("Save").sees("Saved as revision 2", "Everyone in the space can now read it")
	require.Empty(t, must(s.Drafts(ctx, s.Member, "", catalog.Paging{})).Items)

	b.click("Edit").ticked(box, false).click(box).click("Keep draft").ticked(box, true).click("Save").sees("now kept from the rest")
	require.True(t, must(s.Table(ctx, s.Member, totals)).Private)
}
