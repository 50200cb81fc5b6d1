package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
)

func TestADraftOfADeletedTableLeavesItsSuccessorAlone(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1")
		f.define(f.Member, over("m", "t", "x", "n"))
		draft := must(f.CreateDraft(f.ctx, f.Member, "", f.definition(over("m", "t", "x", "n * 2"))))(t)
		require.NoError(t, f.Delete(f.ctx, f.Member, ref("m")))
		f.define(f.Member, over("m", "t", "x", "n * 3"))

		require.ErrorContains(t, errOf(f.SaveDraft(f.ctx, f.Member, "", draft.ID, catalog.SaveOptions{})), "has been deleted since")
		require.Equal(t, 1, f.table("m").Revision)

		draft = must(f.CreateDraft(f.ctx, f.Member, "", f.definition(over("m", "t", "x", "n * 2"))))(t)
		require.Equal(t, 2, must(f.SaveDraft(f.ctx, f.Member, "", draft.ID, catalog.SaveOptions{}))(t).Table.Revision)
	})
}
