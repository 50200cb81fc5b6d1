package connector_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// folder is a connection whose one file is synced as orders.
type folder struct {
	*fixture
	dir string
}

func newFolder(f *fixture) folder {
	dir := filepath.Join(f.t.TempDir(), "drop")
	require.NoError(f.t, os.Mkdir(dir, 0o700))
	f.connectTo(file.Kind(dir), dir)
	return folder{f, dir}
}

func (f folder) sync(rows string, e connector.Exposure) {
	f.t.Helper()
	require.NoError(f.t, os.WriteFile(filepath.Join(f.dir, "orders.csv"), []byte("id,Tenant,card\n"+rows), 0o600))
	f.report("src", e)
	f.build("orders")
}

func (f folder) version(number int) ([]string, error) {
	rows, err := f.Read(f.t.Context(), f.Member, catalog.Ref{Name: "orders"}, number)
	if err != nil {
		return nil, err
	}
	return catalogtest.Text(f.t, rows), nil
}

// stableName reads orders as an outside tool would.
func (f folder) stableName() ([]string, error) {
	wh := f.Config.Warehouse
	name := wh.Qualify(warehouse.Name{Schema: "default", Table: "orders"})
	rows, err := wh.Query(f.t.Context(), warehouse.Query{SQL: "SELECT * FROM " + name})
	if err != nil {
		return nil, err
	}
	return catalogtest.Text(f.t, rows), nil
}

func TestNarrowingASyncedTableTakesEffectAtOnce(t *testing.T) {
	each(t, func(t *testing.T, base *fixture) {
		f, ctx, orders := newFolder(base), t.Context(), catalog.Ref{Name: "orders"}
		releases, err := release.Open(ctx, f.Catalog)
		require.NoError(t, err)
		f.sync("1,north,secret\n2,secret,secret\n", connector.Exposure{Table: "orders"})
		f.define("derived: [{name: copy, sql: SELECT id FROM orders}]")
		f.build("copy")
		_, err = releases.SaveDataset(ctx, f.Admin, "", release.Definition{Name: "sales", Members: []string{"orders"}})
		require.NoError(t, err)
		_, err = releases.Create(ctx, f.Admin, catalog.Ref{Name: "sales"}, "r1")
		require.NoError(t, err)
		f.sync("1,north,secret\n2,secret,secret\n3,north,secret\n", connector.Exposure{Table: "orders"})
		asOf := f.table("orders").AsOf
		query := catalog.Definition{Origin: "derived", Body: []byte(`{"name":"peek","sql":"SELECT max(tenant) AS last FROM orders"}`)}
		draft, err := f.CreateDraft(ctx, f.Member, "", query)
		require.NoError(t, err)
		_, err = f.PreviewDraft(ctx, f.Member, "", draft.ID, 0)
		require.NoError(t, err)

		f.Clock.Advance(time.Hour)
		require.NoError(t, os.RemoveAll(f.dir))
		north := connector.Exposure{Table: "orders", Columns: []string{"id", "tenant"}, Filters: where("Tenant", "=", "north")}
		assert.Subset(t, f.report("src", north).Tables[0].Warnings, []string{
			"these versions of orders are wider than it now is, and can no longer be read: 1, 2",
			"these tables were built from orders when it was wider, and cannot be read until it is as wide again or, " +
				"except for captures, they are built again: copy",
			"these releases hold rows of orders when it was wider, until an administrator erases them, and any that was published then is withdrawn: sales@r1",
		})

		want := []string{"1|north", "3|north"}
		assert.Equal(t, want, f.QueryText("SELECT * FROM orders ORDER BY id"))
		assert.Equal(t, asOf, f.table("orders").AsOf, "the rows are no fresher than the last sync")
		outside, err := f.stableName()
		require.NoError(t, err)
		assert.ElementsMatch(t, want, outside)
		for _, number := range []int{1, 2} {
			_, err := f.version(number)
			assert.ErrorContains(t, err, "has been narrowed")
			_, err = f.Rows(ctx, f.Admin, orders, number, catalog.Paging{})
			assert.ErrorContains(t, err, "has been narrowed")
			_, err = f.RestoreVersion(ctx, f.Admin, orders, number, catalog.SaveOptions{Force: true})
			assert.ErrorContains(t, err, "has been narrowed")
		}
		_, err = f.LastPreview(ctx, f.Member, "", draft.ID)
		assert.ErrorIs(t, err, catalog.ErrNotFound)
		sample, err := f.Sample(ctx, f.Member, "", query, 0)
		require.NoError(t, err)
		assert.Equal(t, "north", sample.Rows[0][0].String())

		checks, err := releases.Verify(ctx, f.Admin, catalog.Ref{Name: "sales@r1"})
		require.NoError(t, err)
		assert.Contains(t, []release.Verdict{release.OK, release.Recorded}, checks[0].Verdict, "a release never changes")

		f.report("src", whole("orders"))
		first, err := f.version(1)
		require.NoError(t, err)
		assert.Len(t, first, 2, "nothing was lost")
	})
}

func TestASyncedTableThatLacksWhatItsFiltersNeedWaitsForABuild(t *testing.T) {
	each(t, func(t *testing.T, base *fixture) {
		f := newFolder(base)
		const rows = "1,north,x\n2,north,x\n3,south,x\n"
		f.sync(rows, connector.Exposure{Table: "orders", Columns: []string{"id"}, Filters: where("id", ">", "0")})
		refilter := func(filters []warehouse.Filter) []string {
			return f.report("src", connector.Exposure{Table: "orders", Filters: filters}).Tables[0].Warnings
		}
		waits := func(filters []warehouse.Filter) {
			t.Helper()
			assert.Contains(t, refilter(filters),
				"orders cannot be read until it is built: its last sync lacks a column or rows that are now needed")
			assert.ErrorContains(t, f.refused("SELECT * FROM orders"), "has been narrowed")
			_, err := f.stableName()
			assert.Error(t, err)
			err = enginetest.Parts(f.Catalog).Versions.Pin(t.Context(), "default", "r", []meta.Pin{{TableID: f.table("orders").ID}})
			assert.ErrorContains(t, err, "has been narrowed")
			f.build("orders")
		}

		refilter(where("id", ">=", "2"))
		assert.Equal(t, []string{"2", "3"}, f.QueryText("SELECT * FROM orders ORDER BY id"), "a tighter bound needs no sync")
		waits(where("id", "<", "3"))
		assert.Equal(t, []string{"1", "2"}, f.QueryText("SELECT * FROM orders ORDER BY id"))
		waits(append(where("id", "<", "3"), where("tenant", "=", "north")...))
		assert.Equal(t, []string{"1", "2"}, f.QueryText("SELECT * FROM orders ORDER BY id"), "the same rows make a new version")
		refilter(where("id", "<", "9"))
		assert.Equal(t, []string{"1", "2"}, f.QueryText("SELECT * FROM orders ORDER BY id"), "widening waits for the next sync")
	})
}

func TestNarrowingASyncedTableMindsWhatUsesOrQuotesIt(t *testing.T) {
	f := newFolder(embedded(t))
	f.sync("1,north,x\n", connector.Exposure{Table: "orders", Types: map[string]warehouse.Type{"id": {Kind: warehouse.Integer}}})
	f.define("views: [{name: cards, sources: [{table: orders}], columns: [{name: card}]}]")
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, "orders.csv"), []byte("id,Tenant,card\nsecret,south,x\n"), 0o600))
	failed, _ := f.tryBuild("orders")
	require.Contains(t, failed.Error, "secret")

	_, err := f.tryExpose("src", northOrders())
	require.ErrorContains(t, err, "cards uses the removed column card")
	narrow := northOrders()
	narrow.Types = map[string]warehouse.Type{"id": {Kind: warehouse.Integer}}
	_, err = f.connections.Expose(t.Context(), f.Admin, "", "src", []connector.Exposure{narrow}, catalog.SaveOptions{Force: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"1"}, f.QueryText("SELECT * FROM orders"))
	failed, err = f.Run(t.Context(), f.Member, "", failed.ID)
	require.NoError(t, err)
	assert.NotContains(t, failed.Error, "secret")
}

func TestExposingAgainKeepsARetentionThatTheCallerHasNotSeen(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		year := catalog.Duration(365 * 24 * time.Hour)
		newFolder(f).sync("1,north,x\n", connector.Exposure{Table: "orders", Description: "Sales", Retention: year})
		kept := f.report("src", connector.Exposure{Table: "orders", MaxRows: 5}).Tables[0].Table
		assert.Equal(t, []any{"Sales", year}, []any{kept.Description, kept.Retention})
		cleared := f.report("src", connector.Exposure{Table: "orders", Revision: kept.Revision}).Tables[0].Table
		assert.Equal(t, []any{"", catalog.Duration(0)}, []any{cleared.Description, cleared.Retention})
	})
}
