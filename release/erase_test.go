package release_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/release"
)

func TestErasingNamesWhatElseHoldsTheRowsOrErasesThatToo(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		people := func(rows ...string) { s.load("people", keyed("id"), "id integer; name string", rows...) }
		people("9|unrelated")
		people("1|secret", "2|b")
		s.apply("derived: [{name: names, sql: SELECT name FROM people}, {name: twice, sql: SELECT name FROM names UNION ALL SELECT name FROM people}]")
		s.build()
		s.dataset("people")
		s.release("r1")
		people("1|secret!")
		s.release("r2")
		people("2|b")
		s.buildOnly("names")
		erase := func(copies release.Copies) (release.Release, error) {
			return s.r.Erase(ctx, s.Admin, ref("shop@r1"), "people", release.EraseOptions{Copies: copies})
		}

		refused(erase(""))(t, catalog.ErrConflict, "also in version 3 of people (shop@r2), version 4 of people (current), version",
			"version 1 of names", "version 2 of names (current)", "version 1 of twice (current)", "copies=none")
		refused(erase("some"))(t, catalog.ErrInvalid)
		require.Contains(t, must(erase(release.PastCopies))(t).Warnings[0],
			"can still be in version 4 of people (current), version 2 of names (current), and in earlier exports")
		refused(s.query(s.Member, "shop@r2", "SELECT * FROM people"))(t, catalog.ErrConflict, "erased")
		require.NotEmpty(t, s.digests("shop@r2")["people"])
		refused(s.Read(ctx, s.Admin, ref("names"), 1))(t, catalog.ErrConflict, "erased")
		refused(s.Read(ctx, s.Admin, ref("twice"), 1))(t, catalog.ErrConflict, "erased")
		require.Equal(t, []string{"b"}, s.QueryText("SELECT * FROM names"))
		require.NoError(t, must(s.Read(ctx, s.Admin, ref("people"), 1))(t).Close())
		require.Contains(t, must(s.r.EraseVersion(ctx, s.Admin, ref("names"), 2, release.EraseOptions{}))(t).Warnings[0], "a build brings back")
		require.Equal(t, catalog.HealthBlocked, must(s.Table(ctx, s.Admin, ref("names")))(t).Health.State)
	})
}

func TestAnErasureCanBeFinishedLaterAndLeavesNoQuote(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.load("people", keyed("id"), "id integer; name string", "1|secret")
		s.apply(`models: [{name: bad, sources: [{table: people}], columns: [{name: name}],
  checks: [{kind: accepted_values, columns: [name], values: [b]}]}]`)
		_, _ = runner.New(s.Catalog, runner.Config{}).Build(ctx, s.Admin, runner.Request{})
		failure := func() string { return must(s.Runs(ctx, s.Admin, ref("bad"), catalog.Paging{}))(t).Items[0].Error }
		require.Contains(t, failure(), "secret")
		peek := catalog.Definition{Origin: "derived", Body: []byte(`{"name":"peek","sql":"SELECT name FROM people"}`)}
		draft := must(s.CreateDraft(ctx, s.Member, "", peek))(t)
		must(s.PreviewDraft(ctx, s.Member, "", draft.ID, 0))(t)
		s.dataset("people")
		s.release("")
		s.load("people", keyed("id"), "id integer; name string", "1|secret", "2|b")
		erase := func(copies release.Copies) (release.Release, error) {
			return s.r.Erase(ctx, s.Admin, ref("shop@1"), "people", release.EraseOptions{Copies: copies})
		}

		refused(erase(""))(t, catalog.ErrConflict, "also in version 2 of people (current)")
		require.Contains(t, must(erase(release.NoCopies))(t).Warnings[0], "erased version 1 of people (shop@1)")
		require.Contains(t, failure(), "the error was removed")
		refused(s.LastPreview(ctx, s.Member, "", draft.ID))(t, catalog.ErrNotFound)

		s.load("people", keyed("id"), "id integer; name string", "2|b")
		require.Contains(t, must(erase(release.AllCopies))(t).Warnings[0], "tables/people/versions/NUMBER/erase")
		must(s.r.EraseVersion(ctx, s.Admin, ref("people"), 2, release.EraseOptions{}))(t)
		refused(s.Read(ctx, s.Admin, ref("people"), 2))(t, catalog.ErrConflict, "erased")
		require.Equal(t, []string{"2|b"}, s.QueryText("SELECT * FROM people"))
	})
}

// slowReader does something once it has the first bytes, and takes a while over them.
type slowReader struct {
	shop  *shop
	then  func()
	bytes int
}

func (r *slowReader) Write(data []byte) (int, error) {
	if r.bytes == 0 {
		r.then()
		r.shop.Clock.Advance(2 * time.Second)
	}
	r.bytes += len(data)
	return len(data), nil
}

func TestATableThatIsBeingSentIsCutOff(t *testing.T) {
	s, ctx := embedded(t), t.Context()
	s.LoadText("src", "n integer", "1")
	s.apply(`derived: [{name: big, sql: "SELECT md5(unnest(range(20000))::text) AS text FROM src"}]`)
	s.build()
	s.dataset("big")
	s.release("r1")
	id := must(s.r.Publish(ctx, s.Member, ref("shop@r1")))(t).ID
	export := must(s.r.Export(ctx, s.Member, ref("shop@r1"), release.Parquet))(t)
	csv, zip := must(s.r.Download(ctx, id, "big.csv"))(t), must(s.r.Download(ctx, id, "package.csv.zip"))(t)

	reader := &slowReader{shop: s, then: func() { s.restrict("src", true) }}
	require.ErrorIs(t, zip.Stream(ctx, reader), catalog.ErrForbidden)
	s.restrict("src", false)
	reader = &slowReader{shop: s, then: func() { must(s.r.Withdraw(ctx, s.Member, ref("shop@r1"), ""))(t) }}
	require.ErrorIs(t, csv.Stream(ctx, reader), catalog.ErrForbidden)
	require.Less(t, reader.bytes, 100_000)
	reader = &slowReader{shop: s, then: func() { must(s.r.Erase(ctx, s.Admin, ref("shop@r1"), "big", release.EraseOptions{}))(t) }}
	require.ErrorContains(t, export.WriteZip(ctx, reader), "erased")
}
