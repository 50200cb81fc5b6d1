package catalog_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

const day = 24 * time.Hour

func (f *fixture) search(who access.Principal, filter catalog.TableFilter) []string {
	f.t.Helper()
	var names []string
	for page := (catalog.Paging{Limit: 2}); ; {
		got := must(f.Tables(f.ctx, who, "", filter, page))(f.t)
		for _, table := range got.Items {
			names = append(names, table.Name)
		}
		if page.Cursor = got.NextCursor; page.Cursor == "" {
			return names
		}
	}
}

func TestSearch(t *testing.T) {
	each(t, func(f *fixture) {
		f.LoadText("orders", "Größe integer", "1")
		f.LoadText("a_b", "n integer", "1")
		f.define(f.Colleague,
			model.Derived{Name: "axb", SQL: "SELECT 1 AS n", Label: "Monthly ÉTÉ", Description: "100% of sales", Keywords: []string{"finance"}},
			model.Derived{Name: "secret_sales", SQL: "SELECT 1 AS n", Private: true})
		for filter, want := range map[catalog.TableFilter][]string{
			{}:                          {"a_b", "axb", "orders"},
			{Search: "GRÖßE"}:           {"orders"},
			{Search: "été finance"}:     {"axb"},
			{Search: "sales"}:           {"axb"},
			{Search: "a_b"}:             {"a_b"},
			{Search: "%"}:               {"axb"},
			{Search: "' OR 1=1 ? \x00"}: nil,
			{Origin: "landed"}:          {"a_b", "orders"},
			{Owner: "colleague"}:        {"axb"},
		} {
			require.Equal(f.t, want, f.search(f.Member, filter), "%+v", filter)
		}
		require.Equal(f.t, f.Clock.Now(), f.table("orders").AsOf)
	})
}

func TestDisabling(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1")
		f.define(f.Member, model.Derived{Name: "d", SQL: "SELECT n FROM t", Schedule: "* * * * *"})
		must(f.SetEnabled(f.ctx, f.Member, ref("t"), false))(t)
		require.ErrorContains(t, errOf(f.models.Save(f.ctx, f.Member, "", over("new", "t", "n", "n"), catalog.SaveOptions{})), "disabled")
		require.ErrorContains(t, errOf(f.Load(f.ctx, f.Member, ref("t"), catalogtest.Rows(t, "n integer"), catalog.LoadOptions{})), "disabled")
		must(f.Amend(f.ctx, f.Member, ref("d"), catalog.Amendment{Label: new("Its old users go on")}))(t)

		require.Zero(t, must(f.SetEnabled(f.ctx, f.Member, ref("d"), false))(t).NextRunAt)
		require.ErrorContains(t, errOf(f.models.Build(f.ctx, f.Member, ref("d"))), "disabled")
		require.Empty(t, f.build())
		require.NotZero(t, must(f.SetEnabled(f.ctx, f.Member, ref("d"), true))(t).NextRunAt)
		require.Equal(t, []string{"d succeeded"}, f.build())
	})
}

func TestTrashAndDeletion(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1")
		f.release("kept", "t")
		f.LoadText("t", "n integer", "2")
		f.derive("d", "SELECT n FROM t")
		must(f.SaveConsumer(f.ctx, f.Member, "", catalog.Consumer{Name: "board", Reads: []catalog.ConsumerRead{{Table: "t"}}}))(t)

		must(f.Trash(f.ctx, f.Member, ref("t")))(t)
		require.ErrorContains(t, f.try(f.Member, "SELECT * FROM t"), "trash")
		require.ErrorContains(t, errOf(f.models.Build(f.ctx, f.Member, ref("d"))), "trash")
		require.Empty(t, f.objects("default"))
		require.Equal(t, []string{"t"}, f.search(f.Member, catalog.TableFilter{State: catalog.Trashed}))
		require.Equal(t, []string{"1"}, f.released("kept@1", "SELECT n FROM t"))
		must(f.Restore(f.ctx, f.Member, ref("t")))(t)
		require.Equal(t, []string{"2"}, f.outside("t"))

		require.ErrorContains(t, f.Delete(f.ctx, f.Member, ref("t")), "the consumer board, the table d")
		require.NoError(t, f.Delete(f.ctx, f.Member, ref("d")))
		require.NoError(t, f.DeleteConsumer(f.ctx, f.Member, ref("board")))
		require.NoError(t, f.Delete(f.ctx, f.Member, ref("t")))
		require.ErrorIs(t, f.try(f.Member, "SELECT * FROM t"), catalog.ErrNotFound)
		require.Equal(t, []string{"d", "t"}, f.search(f.Member, catalog.TableFilter{State: catalog.Deleted}))
		require.Len(t, f.objects(pairing.StorageSchema), 1, "only the pinned version is left")

		require.Equal(t, 1, f.LoadText("t", "s string", "a new table").Version)
		require.Equal(t, []string{"1"}, f.released("kept@1", "SELECT n FROM t"))
	})
}

func TestRestoredVersionStaysUntilSomethingChanges(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1")
		f.derive("d", "SELECT n FROM t")
		f.derive("e", "SELECT n FROM d")
		f.build()
		f.LoadText("t", "n integer", "2")
		f.build()

		before := must(f.Table(f.ctx, f.Member, ref("d")))(t)
		require.Equal(t, 1, must(f.RestoreVersion(f.ctx, f.Member, ref("d"), 1, catalog.SaveOptions{DryRun: true}))(t).Version)
		require.Equal(t, before, must(f.Table(f.ctx, f.Member, ref("d")))(t))
		require.Equal(t, 1, must(f.RestoreVersion(f.ctx, f.Member, ref("d"), 1, catalog.SaveOptions{}))(t).Version)
		require.Equal(t, []string{"d skipped", "e succeeded"}, f.build())
		f.Clock.Advance(30 * day)
		must(f.Sweep(f.ctx, f.Admin))(t)
		require.Equal(t, []int{1}, f.versions("d"))
		require.Equal(t, [][]string{{"1"}, {"1"}}, [][]string{f.outside("d"), f.outside("e")})

		f.LoadText("t", "n integer", "3")
		f.build()
		require.Equal(t, []int{3, 1}, f.versions("d"))
	})
}

func TestSweepSparesWhatIsCurrentPinnedOrBeingRead(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		must(f.Load(f.ctx, f.Member, ref("t"), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{Retention: catalog.Duration(day)}))(t)
		f.release("kept", "t")
		f.LoadText("t", "n integer", "2")
		reading := must(f.Read(f.ctx, f.Member, ref("t"), 0))(t)
		f.LoadText("t", "n integer", "3")

		other := f.another()
		f.Clock.Advance(30 * day)
		require.Equal(t, 1, must(other.Sweep(f.ctx, f.Admin))(t).Versions)
		require.Len(t, f.objects(pairing.StorageSchema), 3)
		require.Equal(t, []string{"2"}, catalogtest.Text(t, reading))

		require.Equal(t, []int{3, 1}, f.versions("t"))
		require.Len(t, f.objects(pairing.StorageSchema), 2)
		require.Equal(t, []string{"1"}, f.released("kept@1", "SELECT n FROM t"))
		require.ErrorContains(t, drain(f.Read(f.ctx, f.Member, ref("t"), 2)), "past its retention")

		f.LoadText("t", "n integer", "4")
		f.Clock.Advance(day - time.Second)
		require.Zero(t, must(f.Sweep(f.ctx, f.Admin))(t), "retention counts from when a version was superseded")
	})
}

func TestDefaultRetentionBoundsVersions(t *testing.T) {
	f := open(t, catalog.Config{})
	for i := range 13 {
		f.LoadText("t", "n integer", fmt.Sprint(i))
	}
	require.Equal(t, 2, must(f.Sweep(f.ctx, f.Admin))(t).Versions)
	f.Clock.Advance(7 * day)
	must(f.Sweep(f.ctx, f.Admin))(t)
	require.Equal(t, []int{13}, f.versions("t"))
}

func TestReleasesRaceSweeps(t *testing.T) {
	eachWith(t, catalog.Config{Retention: time.Nanosecond, Now: time.Now}, func(f *fixture) {
		t, other := f.t, f.another()
		const rounds = 8
		f.LoadText("t", "n integer", "1")
		var work errgroup.Group
		work.Go(func() (err error) {
			for n := 2; err == nil && n <= rounds; n++ {
				err = errOf(connector.LoadStructs(f.ctx, f.Catalog, f.Member, ref("t"), []struct{ N int }{{n}}, catalog.LoadOptions{}))
				if err == nil {
					err = errOf(other.Sweep(f.ctx, f.Admin))
				}
			}
			return err
		})
		var pinned []int
		for i := range rounds {
			name := fmt.Sprint("d", i)
			_, err := f.releases.SaveDataset(f.ctx, f.Member, "", release.Definition{Name: name, Members: []string{"t"}})
			require.NoError(t, err)
			pinned = append(pinned, must(f.releases.Create(f.ctx, f.Member, ref(name), ""))(t).Members[0].Version)
			must(f.Sweep(f.ctx, f.Admin))(t)
		}
		require.NoError(t, work.Wait())
		for i, version := range pinned {
			require.Equal(t, []string{fmt.Sprint(version)}, f.released(fmt.Sprint("d", i, "@1"), "SELECT n FROM t"))
		}
	})
}

func TestDeletingASpace(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1")
		must(f.CreateSpace(f.ctx, f.Admin, "Acme Ltd"))(t)
		theirs := catalog.Ref{Space: "acme_ltd", Name: "t"}
		must(f.Load(f.ctx, f.Admin, theirs, catalogtest.Rows(t, "n integer", "2"), catalog.LoadOptions{}))(t)
		_, err := f.releases.SaveDataset(f.ctx, f.Admin, theirs.Space, release.Definition{Name: "t", Members: []string{"t"}})
		require.NoError(t, err)
		must(f.releases.Create(f.ctx, f.Admin, theirs, ""))(t)

		require.ErrorIs(t, f.DeleteSpace(f.ctx, f.Admin, "default"), catalog.ErrConflict)
		require.NoError(t, f.DeleteSpace(f.ctx, f.Admin, theirs.Space))
		require.Empty(t, f.objects(theirs.Space))
		require.Len(t, f.objects(pairing.StorageSchema), 1)
		require.Equal(t, []string{"1"}, f.outside("t"))

		must(f.CreateSpace(f.ctx, f.Admin, theirs.Space))(t)
		require.ErrorIs(t, errOf(f.Table(f.ctx, f.Admin, theirs)), catalog.ErrNotFound)
		require.ErrorIs(t, errOf(f.releases.Dataset(f.ctx, f.Admin, theirs)), catalog.ErrNotFound)
		require.Len(t, must(f.Audit(f.ctx, f.Admin, theirs.Space, catalog.Paging{}))(t).Items, 1)
		log := must(f.InstanceAudit(f.ctx, f.Admin, catalog.Paging{}))(t).Items
		require.Equal(t, []string{"space.delete", "acme_ltd/t@1"}, []string{log[0].Action, log[1].Subject})
	})
}
