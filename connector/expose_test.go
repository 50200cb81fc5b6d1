package connector_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func (f *fixture) cannotReach(table string) {
	f.t.Helper()
	t, ctx := f.t, f.t.Context()
	assert.ErrorIs(t, f.refused("SELECT * FROM "+table), catalog.ErrNotFound)
	sources, columns := []model.Source{{Table: table}}, []model.Column{{Name: "amount"}}
	for _, def := range []model.Definition{
		model.View{Name: "v2", Sources: sources, Columns: columns},
		model.Model{Name: "m2", Sources: sources, Columns: columns},
		connector.Capture{Name: "c2", Connection: "db", Query: "SELECT amount FROM " + table},
		connector.Capture{Name: "c3", Connection: "db", Query: "SELECT (SELECT max(amount) FROM public." + table + ")"},
	} {
		definition, err := def.Definition()
		require.NoError(t, err)
		_, err = f.Save(ctx, f.Admin, "", definition, catalog.SaveOptions{})
		assert.ErrorIs(t, err, catalog.ErrInvalid, "save %s", definition.Body)
		_, err = f.Sample(ctx, f.Admin, "", definition, 0)
		assert.ErrorIs(t, err, catalog.ErrInvalid, "preview %s", definition.Body)
	}
	live := catalog.Definition{Origin: connector.OriginLive, Body: []byte(`{"name":"mine","connection":"db","table":"` + table + `"}`)}
	_, err := f.Save(ctx, f.Member, "", live, catalog.SaveOptions{})
	assert.ErrorIs(t, err, catalog.ErrForbidden)
	for _, who := range []access.Principal{f.Member, f.Admin} {
		_, err = f.Sample(ctx, who, "", live, 0)
		assert.Error(t, err)
	}
	found, err := f.Tables(ctx, f.Admin, "", catalog.TableFilter{Search: table}, catalog.Paging{})
	require.NoError(t, err)
	assert.Empty(t, found.Items)
	_, err = f.connections.Tables(ctx, f.Member, "db", catalog.Paging{})
	assert.ErrorIs(t, err, catalog.ErrForbidden)
}

func TestAHiddenTableIsUnreachable(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE open (id int)")
		f.exposeAll()
		f.do("CREATE TABLE salaries AS SELECT 100 AS amount")
		page, err := f.connections.Discover(t.Context(), f.Admin, "db")
		require.NoError(t, err)
		require.Len(t, page.Items, 2)
		assert.Equal(t, []string{"default/open"}, page.Items[0].Exposed)
		assert.Empty(t, page.Items[1].Exposed, "a table that appears later is hidden too")
		f.cannotReach("salaries")

		f.expose(connector.Exposure{Table: "salaries", Cache: 3600e9})
		f.define(`
views: [{name: v, sources: [{table: salaries}], columns: [{name: amount}]}]
models: [{name: m, sources: [{table: salaries}], columns: [{name: amount}]}]
captures: [{name: c, connection: db, query: TABLE salaries}]`)
		assert.Equal(t, []string{"100"}, f.QueryText("SELECT * FROM v"))
		assert.Equal(t, []string{"100"}, f.QueryText("SELECT * FROM salaries"))
		hidden, err := f.connections.Hide(t.Context(), f.Admin, "", "db", "public.salaries")
		require.NoError(t, err)
		assert.Equal(t, []connector.Hidden{{Table: "salaries", Dependents: []string{"the table c", "the table m", "the table v"}}}, hidden)
		f.cannotReach("salaries")
		assert.ErrorContains(t, f.refused("SELECT * FROM v"), "hidden")
		for _, table := range []string{"m", "c"} {
			_, err := f.tryBuild(table)
			assert.ErrorContains(t, err, "hidden")
		}

		f.do("UPDATE salaries SET amount = 200")
		f.exposeAll()
		f.cannotReach("salaries")
		f.expose(connector.Exposure{Table: "salaries", Cache: 3600e9})
		assert.Equal(t, []string{"200"}, f.QueryText("SELECT * FROM v"), "the cache went with the table")
	})
}

func TestANarrowedTableShowsOnlyItsPart(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do(`CREATE TABLE orders (id int PRIMARY KEY, "Tenant" char(2), total numeric(6,2), card text);
			INSERT INTO orders VALUES (1, 'us', 5, 'x'), (2, 'US', 7, 'y'), (3, NULL, 9, 'z'), (4, 'us', 11, 'w')`)
		ours := connector.Exposure{Table: "orders", Columns: []string{"total", "id"}, Filters: []warehouse.Filter{{Column: "Tenant", Op: "=", Value: "us"}}}
		f.expose(ours)
		f.exposeAll()
		assert.Equal(t, []string{"5.00|1", "11.00|4"}, f.QueryText("SELECT * FROM orders ORDER BY id"), "exposing all widens nothing")
		assert.Equal(t, []string{"id"}, f.table("orders").Key)
		assert.ErrorIs(t, f.refused("SELECT card FROM orders"), catalog.ErrInvalid)
		assert.ErrorContains(t, f.tryCapture(connector.Capture{Name: "c", Query: "SELECT id FROM orders"}), "only some columns or rows")

		require.NoError(t, f.Grant(t.Context(), f.Admin, catalog.KindTable, catalog.Ref{Name: "orders"}, access.Grant{User: "member", Level: access.Manage}))
		label := "Our orders"
		_, err := f.Amend(t.Context(), f.Member, catalog.Ref{Name: "orders"}, catalog.Amendment{Label: &label})
		require.NoError(t, err)
		wide := catalog.Definition{Origin: connector.OriginLive, Body: []byte(`{"name":"orders","connection":"db","table":"orders"}`)}
		_, err = f.Save(t.Context(), f.Member, "", wide, catalog.SaveOptions{})
		assert.ErrorIs(t, err, catalog.ErrForbidden)

		f.expose(connector.Exposure{Table: "orders", Columns: []string{}, Filters: []warehouse.Filter{}})
		f.capture(connector.Capture{Name: "c", Query: "SELECT id FROM orders"})
		f.expose(ours)
		_, err = f.tryBuild("c")
		assert.ErrorContains(t, err, "only some columns or rows", "narrowing stops a capture that was saved before")

		f.do(`INSERT INTO orders VALUES (5, 'zz', 'NaN', '')`)
		assert.Len(t, f.QueryText("SELECT * FROM orders"), 2, "the source leaves the row out")
		ours.Filters[0].Op, ours.Filters[0].Value, ours.Types = "<", "v", asString("Tenant")
		f.expose(ours)
		err = f.refused("SELECT * FROM orders")
		assert.ErrorContains(t, err, "column total")
		assert.NotContains(t, err.Error(), "NaN", "another tenant's value is not shown")

		f.do(`ALTER TABLE orders DROP COLUMN "Tenant"`)
		assert.ErrorIs(t, f.refused("SELECT * FROM orders"), catalog.ErrConflict, "a filter that cannot be tested lets nothing through")
	})
}

func TestExposingAllNamesTablesAndTheirKeys(t *testing.T) {
	f := embedded(t)
	f.do(`CREATE TABLE "Zone" ("ZoneId" int PRIMARY KEY); CREATE TABLE stop (id int, "Zone" int REFERENCES "Zone");
		CREATE SCHEMA old; CREATE TABLE old.stop (id int);
		CREATE TABLE vintage_tables (id int); CREATE VIEW marked AS SELECT 1; COMMENT ON VIEW marked IS 'vintage:owner:1'`)
	var names []string
	for _, saved := range f.exposeAll() {
		names = append(names, saved.Table.Name)
	}
	assert.ElementsMatch(t, []string{"zone", "public_stop", "old_stop"}, names)
	assert.Equal(t, []warehouse.ForeignKey{{Columns: []string{"zone"}, Table: "zone", References: []string{"zoneid"}}}, f.table("public_stop").ForeignKeys)
	for _, saved := range f.exposeAll() {
		assert.Equal(t, catalog.Unchanged, saved.Change)
	}

	_, err := f.tryExpose("db",
		connector.Exposure{Table: "stop"},
		connector.Exposure{Table: "old.stop", As: "zone"},
		connector.Exposure{Table: "Zone", As: "z", Columns: []string{"nope"}, Filters: []warehouse.Filter{{Column: "zoneid", Op: "=", Value: "x"}}})
	require.ErrorIs(t, err, catalog.ErrInvalid)
	for _, field := range []string{"expose[0].table", "expose[1].as", "expose[2].columns[0]", "expose[2].filters[0].value"} {
		assert.ErrorContains(t, err, field)
	}
}
