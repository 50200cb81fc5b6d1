package release_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
)

func TestAStaleSaveOfADatasetIsAConflict(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.LoadText("a", "n integer", "1")
		s.LoadText("b", "n integer", "2")
		read := s.dataset("a")
		require.Equal(t, 1, read.Revision)
		require.Equal(t, 1, s.dataset("a").Revision, "a save that changes nothing makes no revision")
		added := must(s.r.AddMembers(ctx, s.Member, ref("shop"), "b"))(t)
		require.Equal(t, 2, added.Revision)

		edit := release.Definition{Name: "shop", Revision: read.Revision, Members: []string{"a"}}
		_, err := s.save(edit)
		var conflict *catalog.ConflictError
		require.ErrorAs(t, err, &conflict)
		require.Equal(t, added, conflict.Current)
		require.Equal(t, added, must(s.r.Dataset(ctx, s.Member, ref("shop")))(t))

		edit.Revision, edit.Members = added.Revision, []string{"a", "b"}
		require.Equal(t, 3, must(s.save(edit))(t).Revision)
		require.Equal(t, 4, must(s.r.RemoveMember(ctx, s.Member, ref("shop"), "b"))(t).Revision)
		require.Equal(t, 5, s.dataset("b").Revision, "a save with no revision is not checked")

		require.NoError(t, s.r.DeleteDataset(ctx, s.Member, ref("shop")))
		edit.Revision = read.Revision
		refused(s.save(edit))(t, catalog.ErrConflict, "there is no dataset")
		s.dataset("b")
		refused(s.save(edit))(t, catalog.ErrConflict, "is at revision 6")
	})
}

func TestANewTableDoesNotJoinByADeletedMembersName(t *testing.T) {
	each(t, func(t *testing.T, s *shop) {
		ctx := t.Context()
		s.LoadText("a", "n integer", "1")
		s.LoadText("b", "n integer", "2")
		s.dataset("a", "b")
		require.NoError(t, s.Delete(ctx, s.Member, ref("b")))
		s.LoadText("b", "n integer", "3")

		edit := release.Definition{Name: "shop", Members: []string{"a", "b"}, Metadata: release.Metadata{Description: "New."}}
		saved := must(s.r.SaveDataset(ctx, s.Member, "", edit))(t)
		require.Equal(t, catalog.Deleted, saved.Dataset.Members[1].State)
		require.Len(t, saved.Warnings, 1)
		require.Contains(t, saved.Warnings[0], "the member b was deleted")
		s.apply("datasets: [{name: shop, members: [a, b], description: Newer.}]")
		require.Len(t, s.release("r1").Members, 1)

		must(s.r.AddMembers(ctx, s.Member, ref("shop"), "b"))(t)
		s.release("r2")
		require.Equal(t, []string{"3"}, s.read("shop@r2", "SELECT n FROM b"))
	})
}
