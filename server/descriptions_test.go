package server_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/warehouse"
)

const describedProject = `
connections:
  - name: shop
    kind: sqlite
    url: PATH
    spaces: [default]
    expose: [{table: live, columns: [id, total], descriptions: [{name: total, description: About live.}]}]
captures:
  - {name: captured, connection: shop, query: SELECT * FROM whole, columns: [{name: total, description: About captured.}]}
managed:
  - {name: typed, columns: [{name: id, type: integer}, {name: Total, type: integer, description: About typed.}]}
views:
  - {name: seen, sources: [{table: orders}], columns: [{name: id}, {name: total, description: About seen.}]}
models:
  - name: sales
    published: true
    sources: [{table: seen}]
    columns: [{name: id, key: true}, {name: total, description: About sales.}, {name: x, expr: id, visible: false, description: Hidden.}]
rollups:
  - {name: summed, model: sales, dimensions: [{name: id}], measures: [{name: total, aggregate: sum, description: About summed.}]}
derived:
  - {name: selected, sql: 'SELECT id, total AS "Total" FROM sales', columns: [{name: Total, description: About selected.}]}
`

// descriptions gives those of a table's columns, between bars.
func (a *api) descriptions(table string) string {
	a.t.Helper()
	var texts []string
	for _, c := range as[catalog.Table](a.call("admin", "GET "+tables+table, "").is(200)).Columns {
		texts = append(texts, c.Description)
	}
	return strings.Join(texts, "|")
}

// comments gives those of the columns of a table's stable name, between bars.
func (a *api) comments(table string) string {
	a.t.Helper()
	wh := enginetest.Parts(a.Catalog).Meta.Warehouse
	query := "SELECT coalesce(comment, '') FROM duckdb_columns() WHERE table_name = '" + table + "' ORDER BY column_index"
	if wh.Dialect() == warehouse.ClickHouse {
		name := wh.Qualify(warehouse.Name{Schema: "default", Table: table})
		query = `SELECT comment FROM system.columns WHERE format('"{}"."{}"', database, table) = '` + name + "' ORDER BY position"
	}
	rows, err := wh.QueryAll(a.t.Context(), warehouse.Query{SQL: query})
	require.NoError(a.t, err)
	var texts []string
	for _, row := range rows {
		texts = append(texts, row[0].String())
	}
	return strings.Join(texts, "|")
}

// built builds the tables, and lists those that were not skipped.
func (a *api) built(names ...string) (built []string) {
	a.t.Helper()
	runs, err := a.config.Runner.Build(a.t.Context(), a.Admin, runner.Request{Tables: names})
	require.NoError(a.t, err)
	for _, run := range runs {
		require.Empty(a.t, run.Error, run.Table)
		if run.State != catalog.Skipped {
			built = append(built, run.Table)
		}
	}
	return built
}

func TestColumnsOfEveryOriginHaveDescriptions(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		path := filepath.Join(t.TempDir(), "shop.sqlite")
		source, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		defer source.Close()
		_, err = source.ExecContext(t.Context(), "CREATE TABLE live (id INTEGER, total INTEGER, pay INTEGER); CREATE TABLE whole (id INTEGER, total INTEGER)")
		require.NoError(t, err)
		a.call("admin", "PUT /v1/connections/shop", `{"name":"shop","kind":"sqlite","url":"`+path+`","spaces":["default"]}`).is(200)
		a.call("admin", "POST "+space+"/connections/shop/expose", `{"expose":[{"table":"whole"}]}`).is(200)
		a.call("admin", "POST "+tables+"orders/import?wait=true", "id,Total\n1,2\n").is(200)
		a.call("admin", "PATCH "+tables+"orders", `{"columns":[{"name":"Total","description":"About orders."}]}`).is(200, "About orders.")
		project := strings.Replace(describedProject, "PATH", path, 1)
		a.applyIn("default", project, apply.Request{}).is(200)
		a.built("captured", "sales", "summed", "selected")

		for _, name := range []string{"orders", "live", "captured", "typed", "seen", "sales", "summed", "selected"} {
			about := "About " + name + "."
			require.Equal(t, "|"+about, a.descriptions(name))
			reply := a.call("admin", "GET "+tables+name, "").is(200)
			before := as[catalog.Table](reply)
			a.call("admin", "PATCH "+tables+name, reply.body).is(200, `"change":"unchanged"`)

			edited := strings.Replace(reply.body, about, "Zebra"+name, 1)
			a.call("admin", "PATCH "+tables+name, edited).is(200, `"change":"updated"`)
			a.call("admin", "PATCH "+tables+name, edited).is(409)
			a.call("admin", "PATCH "+tables+name, `{"description":"All.","columns":[{"name":"id","description":"It's one."}]}`).is(200)
			a.call("admin", "PATCH "+tables+name, `{"columns":[{"name":"pay","description":"x"}]}`).is(422, "body.columns[0].name")
			require.Equal(t, "It's one.|Zebra"+name, a.descriptions(name))
			found := as[catalog.Page[catalog.Table]](a.call("admin", "GET "+space+"/tables?search=zebra"+name, "").is(200, "It's one."))
			require.Len(t, found.Items, 1, name)
			require.Equal(t, before.Version, found.Items[0].Version, name)
			if before.Stored {
				require.True(t, strings.HasPrefix(a.comments(name), "It's one.|Zebra"+name), "%s: %s", name, a.comments(name))
			}
			a.call("admin", "PATCH "+tables+name, `{"columns":[{"name":"id","description":""}]}`).is(200)
			require.Equal(t, "|Zebra"+name, a.descriptions(name))
		}
		require.Empty(t, a.built("sales", "summed", "selected"))
		a.applyIn("default", project, apply.Request{}).is(200, "Zebralive", "Zebraselected").lacks(`"updated"`)
		a.call("admin", "POST "+space+"/connections/shop/expose", `{"expose":[{"table":"live"}]}`).is(200, "Zebralive").lacks("pay")
		a.applyIn("default", "derived: [{name: d, sql: SELECT 1 AS n, columns: [{name: m, description: x}]}]", apply.Request{}).
			is(422, "there is no column")

		a.call("admin", "POST "+tables+"orders/import?wait=true", "Total,id\n3,1\n").is(200)
		require.Equal(t, "Zebraorders|", a.comments("orders"))
		require.Len(t, a.built("sales", "summed", "selected"), 3)
		require.Empty(t, a.built("sales", "summed", "selected"))
		require.Equal(t, "|Zebraselected", a.comments("selected"))
	})
}

func TestADescriptionWaitsForAColumnThatHasGone(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	a.call("member", "POST "+tables+"t/import?wait=true", "id,note\n1,a\n").is(200)
	a.call("member", "PATCH "+tables+"t", `{"columns":[{"name":"note","description":"Free text."}]}`).is(200)
	a.call("colleague", "PATCH "+tables+"t", `{"columns":[{"name":"note","description":"Mine."}]}`).is(403)
	a.call("member", "PATCH "+tables+"t", `{"columns":[{"name":"id","description":"\u0000"}]}`).is(422)
	a.call("member", "POST "+tables+"t/import?wait=true", "id\n1\n").is(200)
	a.call("member", "GET "+space+"/tables?search=free", "").is(200, `"items":[]`)
	a.call("member", "POST "+tables+"t/import?wait=true", "id,note\n1,b\n").is(200)
	require.Equal(t, "|Free text.", a.descriptions("t"))
}

func TestAReleaseKeepsItsDescriptions(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	a.releaseShop()
	a.call("member", "PATCH "+tables+"orders", `{"description":"Paid.","columns":[{"name":"total","description":"<b>Net</b>"}]}`).is(200)
	const second = shopDataset + "/releases/2"
	id := as[struct{ ID string }](a.call("member", "POST "+shopDataset+"/releases", "{}").is(201)).ID
	a.call("member", "POST "+shopDataset+"/releases", "{}").is(409, "nothing has changed")
	a.call("member", "PATCH "+tables+"orders", `{"description":"Later.","columns":[{"name":"total","description":"Later."}]}`).is(200)

	a.call("member", "GET "+shopRelease, "").is(200).lacks("Net", "Later.")
	a.call("member", "GET "+second, "").is(200, "Net").lacks("Later.")
	a.call("member", "GET "+second+"/outgoing", "").is(200, `"license"`).lacks("outdated")
	a.call("member", "POST "+second+"/publish", "").is(200)
	a.call("", "GET /published/"+id, "", "Accept", "text/html").is(200, "Paid.", "&lt;b&gt;Net&lt;/b&gt;").lacks("<b>Net", "Later.")
	for _, format := range []string{"csv", "parquet"} {
		zip := a.call("member", "GET "+second+"/export?format="+format, "").is(200)
		a.call("member", "POST "+space+"/import-package?wait=true&prefix="+format+"_", zip.body).is(200)
		require.Equal(t, "|<b>Net</b>", a.descriptions(format+"_orders"))
		a.call("member", "GET "+tables+format+"_orders/versions", "").is(200).lacks("Net")
	}
}
