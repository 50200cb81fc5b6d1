package release_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/release"
)

func (s *shop) feed() []release.Publication {
	s.t.Helper()
	return must(s.r.Publications(s.t.Context(), catalog.Paging{}))(s.t).Items
}

func TestWhatPublishingNeeds(t *testing.T) {
	s, ctx := embedded(t), t.Context()
	s.LoadText("a", "n integer", "1")
	must(s.Load(ctx, s.Colleague, ref("theirs"), catalogtest.Rows(t, "n integer"), catalog.LoadOptions{}))(t)
	must(s.save(release.Definition{Name: "shop", Members: []string{"a", "theirs"}, Metadata: release.Metadata{Label: "Then"}}))(t)
	id := s.release("r1").ID
	publish := func(who access.Principal) (release.Publication, error) { return s.r.Publish(ctx, who, ref("shop@r1")) }

	refused(publish(s.Colleague))(t, catalog.ErrForbidden, "manage access to the dataset")
	refused(publish(s.Member))(t, catalog.ErrForbidden, "manage access to theirs")
	refused(publish(s.Admin))(t, catalog.ErrInvalid, "description:", "license:", "creators:")
	s.dataset("a")
	s.restrict("a", true)
	refused(publish(s.Admin))(t, catalog.ErrForbidden, "a is restricted")
	refused(s.r.Withdraw(ctx, s.Member, ref("shop@r1"), ""))(t, catalog.ErrConflict, "not published")
	refused(s.r.Publication(ctx, id))(t, catalog.ErrNotFound)
	refused(s.r.Download(ctx, id, "a.csv"))(t, catalog.ErrNotFound)
	require.Empty(t, s.feed())

	s.restrict("a", false)
	p := must(publish(s.Admin))(t)
	require.Equal(t, "Finance (2026). Then (version r1) [Data set]. https://example.org/x", p.Citation("https://example.org/x"))
	require.Equal(t, "CC-BY-4.0", p.Metadata.License.ID)
	must(s.save(release.Definition{Name: "shop"}))(t)
	require.Equal(t, p, must(publish(s.Admin))(t), "what is published does not follow the dataset")
	require.Equal(t, release.Withdrawn, must(s.r.Withdraw(ctx, s.Colleague, ref("shop@r1"), ""))(t).State, "a member's owner can withdraw")
}

func TestAPublishedReleaseIsCheckedAtEachRead(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.LoadText("src", "n integer", "2", "1")
		s.apply(chain)
		s.build()
		s.dataset("top")
		s.release("r1")
		p := must(s.r.Publish(ctx, s.Member, ref("shop@r1")))(t)
		require.Equal(t, s.digests("shop@r1")["top"], p.Tables[0].Digest)
		require.Empty(t, p.Metadata.Maintenance)
		require.Empty(t, p.Metadata.Labels)
		require.Equal(t, []release.Publication{p}, s.feed())

		s.LoadText("src", "n integer", "3")
		s.build()
		unpublished := s.release("r2")
		refused(s.r.Publication(ctx, unpublished.ID))(t, catalog.ErrNotFound)
		refused(s.r.Download(ctx, p.ID, "src.csv"))(t, catalog.ErrNotFound)
		tags := map[string]bool{}
		for _, file := range p.Files() {
			var first, second bytes.Buffer
			a, b := must(s.r.Download(ctx, p.ID, file.Name))(t), must(s.r.Download(ctx, p.ID, file.Name))(t)
			require.NoError(t, a.Stream(ctx, &first))
			require.NoError(t, b.Stream(ctx, &second))
			require.Equal(t, a.ETag+first.String(), b.ETag+second.String())
			if tags[a.ETag] = true; file.Name == "top.csv" {
				require.Equal(t, "n\n1\n2\n", first.String())
			}
		}
		require.Len(t, tags, 4)

		prepared := must(s.r.Download(ctx, p.ID, "top.csv"))(t)
		closed := func(state release.PublicationState, notice string) {
			t.Helper()
			now := must(s.r.Publication(ctx, p.ID))(t)
			require.Equal(t, state, now.State)
			require.Contains(t, now.Notice, notice)
			require.Equal(t, p.Citation("x"), now.Citation("x"))
			require.Empty(t, now.Tables)
			require.Empty(t, s.feed())
			refused(s.r.Download(ctx, p.ID, "top.csv"))(t, catalog.ErrForbidden, notice)
			require.ErrorIs(t, prepared.Stream(ctx, io.Discard), catalog.ErrForbidden)
		}
		s.restrict("src", true)
		closed(release.Suspended, "restricted")
		s.restrict("src", false)
		require.Len(t, s.feed(), 1)

		refused(s.r.Withdraw(ctx, s.Colleague, ref("shop@r1"), ""))(t, catalog.ErrForbidden)
		must(s.r.Withdraw(ctx, s.Member, ref("shop@r1"), "Refunds were counted twice."))(t)
		closed(release.Withdrawn, "counted twice")
		require.NotZero(t, must(s.r.Releases(ctx, s.Member, ref("shop"), catalog.Paging{}))(t).Items[1].WithdrawnAt)
		require.Equal(t, p, must(s.r.Publish(ctx, s.Member, ref("shop@r1")))(t))
	})
}

func TestDeletingASpaceLeavesANotice(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx, in := t.Context(), func(name string) catalog.Ref { return catalog.Ref{Space: "other", Name: name} }
		must(s.CreateSpace(ctx, s.Admin, "other"))(t)
		must(s.Load(ctx, s.Admin, in("a"), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{}))(t)
		_, err := s.r.SaveDataset(ctx, s.Admin, "other", release.Definition{Name: "shop", Members: []string{"a"}, Metadata: described()})
		require.NoError(t, err)
		must(s.r.Create(ctx, s.Admin, in("shop"), ""))(t)
		refused(s.r.Release(ctx, s.Admin, ref("shop@1")))(t, catalog.ErrNotFound)
		id := must(s.r.Publish(ctx, s.Admin, in("shop@1")))(t).ID

		require.NoError(t, s.DeleteSpace(ctx, s.Admin, "other"))
		require.Equal(t, "Its publisher has deleted it.", must(s.r.Publication(ctx, id))(t).Notice)
		require.Empty(t, s.feed())
		require.NoError(t, s.chores())
	})
}
