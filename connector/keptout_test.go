package connector_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// builtOnOrders has a live table, what is built from it, and a published release of that.
type builtOnOrders struct {
	*fixture
	releases    *release.Releases
	publication string
}

func newBuiltOnOrders(f *fixture) builtOnOrders {
	t, ctx := f.t, f.t.Context()
	f.do("CREATE TABLE orders (id int PRIMARY KEY, zone text, card text); INSERT INTO orders VALUES (1, 'north', 'x'), (2, 'south', 'y')")
	f.expose(whole("orders"))
	f.define(`
models: [{name: zones, sources: [{table: orders}], columns: [{name: zone}]}]
derived: [{name: copy, sql: SELECT zone FROM zones}]
views: [{name: seen, sources: [{table: copy}], columns: [{name: zone}]}]
captures: [{name: log, connection: db, query: SELECT zone FROM orders, mode: append}]`)
	f.build("copy")
	f.build("log")
	releases, err := release.Open(ctx, f.Catalog)
	require.NoError(t, err)
	about := release.Metadata{Description: "Zones", License: &release.License{ID: "CC0-1.0"}, Creators: []release.Creator{{Name: "Sales"}}}
	_, err = releases.SaveDataset(ctx, f.Admin, "", release.Definition{Name: "sales", Members: []string{"copy"}, Metadata: about})
	require.NoError(t, err)
	_, err = releases.Create(ctx, f.Admin, catalog.Ref{Name: "sales"}, "r1")
	require.NoError(t, err)
	published, err := releases.Publish(ctx, f.Admin, catalog.Ref{Name: "sales@r1"})
	require.NoError(t, err)
	return builtOnOrders{f, releases, published.ID}
}

func (f builtOnOrders) public() release.PublicationState {
	p, err := f.releases.Publication(f.t.Context(), f.publication)
	require.NoError(f.t, err)
	return p.State
}

func (f builtOnOrders) unreadable(tables ...string) {
	f.t.Helper()
	for _, table := range tables {
		assert.ErrorContains(f.t, f.refused("SELECT * FROM "+table), "since been narrowed or recalled", table)
	}
}

func (f builtOnOrders) hasStableName(table string) bool {
	objects, err := f.Config.Warehouse.List(f.t.Context(), warehouse.Name{Schema: "default", Table: table})
	require.NoError(f.t, err)
	return len(objects) > 0
}

func TestWhatWasBuiltFromAWiderTableIsUnreadableUntilItIsBuiltAgain(t *testing.T) {
	each(t, func(t *testing.T, base *fixture) {
		f, ctx, both := newBuiltOnOrders(base), t.Context(), []string{"north", "south"}
		f.expose(connector.Exposure{Table: "orders", Columns: []string{"id", "zone"}})
		assert.Equal(t, both, f.QueryText("SELECT * FROM seen ORDER BY 1"), "it never needed that column")
		assert.Equal(t, release.Published, f.public())

		saved := f.expose(connector.Exposure{Table: "orders", Filters: where("id", "<", "2")})
		assert.Contains(t, saved[0].Warnings,
			"these tables were built from orders when it was wider, and cannot be read until it is as wide again or, "+
				"except for captures, they are built again: copy, log, zones")
		f.unreadable("zones", "copy", "seen", "log")
		assert.False(t, f.hasStableName("copy"))
		assert.Equal(t, release.Withdrawn, f.public())
		assert.Contains(t, f.table("copy").Health.Cause, "it depends on zones, which was built from a table that has since been narrowed")

		require.NoError(t, runner.New(f.Catalog, runner.Config{}).Drain(ctx))
		assert.Equal(t, []string{"north"}, f.QueryText("SELECT * FROM seen"))
		assert.True(t, f.hasStableName("copy"))
		assert.Empty(t, f.table("copy").Health.State)
		_, err := f.Read(ctx, f.Admin, catalog.Ref{Name: "copy"}, 1)
		assert.ErrorContains(t, err, "narrowed or recalled")
		_, err = f.RestoreVersion(ctx, f.Admin, catalog.Ref{Name: "copy"}, 1, catalog.SaveOptions{Force: true})
		assert.ErrorContains(t, err, "narrowed or recalled")
		_, err = f.tryBuild("log")
		assert.ErrorContains(t, err, "a run would drop them")

		f.expose(connector.Exposure{Table: "orders", Filters: where("id", "<", "9")})
		assert.Equal(t, []string{"north"}, f.QueryText("SELECT * FROM seen"), "a looser bound takes nothing away")
		f.expose(whole("orders"))
		assert.Equal(t, both, f.QueryText("SELECT zone FROM log ORDER BY 1"), "nothing was lost")
	})
}

func TestWhatWasBuiltFromAHiddenTableIsReadableUntilThatIsRecalled(t *testing.T) {
	f, ctx := newBuiltOnOrders(embedded(t)), t.Context()
	f.hide("db", "orders")
	assert.ErrorIs(t, f.refused("SELECT * FROM orders"), catalog.ErrNotFound)
	assert.Len(t, f.QueryText("SELECT * FROM log"), 2)
	assert.Equal(t, release.Published, f.public())

	_, err := f.connections.Recall(ctx, f.Member, "", "db", "orders")
	assert.ErrorIs(t, err, catalog.ErrForbidden)
	recalled, err := f.connections.Recall(ctx, f.Admin, "", "db", "orders")
	require.NoError(t, err)
	assert.Contains(t, recalled[0].Warnings, "these tables were built from orders, and cannot be read until it is exposed again: copy, log, zones")
	f.hide("db", "orders")
	f.unreadable("zones", "copy", "seen", "log")
	assert.False(t, f.hasStableName("log"))
	assert.Equal(t, release.Withdrawn, f.public())
	reopened, err := f.releases.Publish(ctx, f.Admin, catalog.Ref{Name: "sales@r1"})
	require.NoError(t, err)
	assert.Contains(t, reopened.Warnings[0], "anyone can now read them")

	f.expose(whole("orders"))
	assert.Len(t, f.QueryText("SELECT * FROM seen"), 2)
	assert.True(t, f.hasStableName("log"))
}

func TestMembersThatReadALiveTableAtDifferentTimesDisagree(t *testing.T) {
	f, ctx, sales := newBuiltOnOrders(embedded(t)), t.Context(), catalog.Ref{Name: "sales"}
	f.do("INSERT INTO orders VALUES (3, 'east', 'z')")
	f.define("models: [{name: ids, sources: [{table: orders}], columns: [{name: id}]}]")
	f.build("ids")
	_, err := f.releases.SaveDataset(ctx, f.Admin, "", release.Definition{Name: "sales", Members: []string{"copy", "ids"}})
	require.NoError(t, err)
	_, err = f.releases.Create(ctx, f.Admin, sales, "")
	assert.ErrorContains(t, err, "different versions of orders, so their totals may contradict each other: release with build")
	_, err = f.releases.CreateWith(ctx, f.Admin, sales, release.CreateOptions{Build: true})
	require.NoError(t, err)

	f.do("INSERT INTO orders VALUES (4, 'west', 'y')")
	_, err = runner.New(f.Catalog, runner.Config{}).Build(ctx, f.Admin, runner.Request{Tables: []string{"copy", "ids"}})
	require.NoError(t, err)
	_, err = f.releases.Create(ctx, f.Admin, sales, "")
	require.NoError(t, err, "the builds of one call share a read")
	assert.Len(t, f.QueryText("SELECT * FROM copy"), 4)
}
