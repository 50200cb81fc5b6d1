package apply_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/model"
)

func (f *fixture) export(who access.Principal) (files folder, text string) {
	export, err := f.applier.Definitions(f.t.Context(), who, "")
	require.NoError(f.t, err)
	files = folder{}
	for _, file := range export.Files {
		files[file.Name] = file.Content
	}
	whole, err := json.Marshal(export)
	require.NoError(f.t, err)
	return files, string(whole)
}

func TestApplyingASpacesDefinitionsChangesNothing(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("URL", 1)
		f.env["SECRET"] = "hunter2"
		original := f.from("p", folder{"t.csv": "n\n1\n", "plain.sql": "/* key: [n] */\n-- A note.\nSELECT n FROM t\n", "p.yaml": `
files: [{name: t, path: t.csv}]
connections:
  - {name: Live One, kind: guarded, url: "${URL}", secret: "${SECRET}", spaces: [default], expose: [{table: "*"}]}
  - {name: copy, kind: copied, url: "${URL}", spaces: [default, dev], expose: [{table: orders, as: North, columns: [id]}]}
captures: [{name: c, connection: live_one, query: SELECT id FROM orders, schedule: "*/5 * * * *"}]
managed: [{name: Typed Rows, columns: [{name: n, type: integer, key: true}]}]
models: [{name: m, published: true, sources: [{table: a}], columns: [{name: n}, {name: m, visible: false}]}]
rollups: [{name: r, model: m, dimensions: [{name: n}], measures: [{name: rows, aggregate: count}]}]
views: [{name: v, sources: [{table: a}], columns: [{name: n}], filters: [n > 1]}]
derived: [{name: secretive, private: true, sql: SELECT n FROM a}]
datasets: [{name: Sales Pack, members: [m, r], license: {id: MIT}, labels: {"007": "1.10"}}]
consumers: [{name: App, url: "https://example.org", tables: [r], reads: [{table: M, columns: [N]}]}]`})
		f.apply("", original)
		texts := []string{"${HOME} $${x} */", "null", " lead\n  and\ntrail \n\n", "a\r\nb\u0085\x7f", "\tx\n", "a\n\tb \nc\n", "yes: #"}
		for i, text := range texts {
			d := model.Derived{Name: fmt.Sprint("odd", i), Description: text, SQL: "SELECT '" + text + "' AS s FROM a"}
			f.must(f.models.Save(t.Context(), f.Admin, "", d, catalog.SaveOptions{}))
		}
		f.describe("m", "Changed in the console.")
		f.must(f.Revoke(t.Context(), f.Admin, "dataset", ref("sales_pack"), access.Grant{Space: true}))

		files, text := f.export(f.Admin)
		require.NotContains(t, text, "hunter2")
		require.Contains(t, text, "left out: a, b, t")
		require.Contains(t, files["derived/plain.sql"], "key: [n]\n*/\n-- A note.\nSELECT n FROM t\n")
		require.Contains(t, files["models/m.yaml"], "description: Changed in the console.")
		require.Len(t, files, 18)
		f.env = nil
		require.Empty(t, f.apply("", f.from("out", files), prune))
		again, _ := f.export(f.Admin)
		require.Equal(t, files, again)
		require.Equal(t, []string{"1", "2"}, f.QueryText("SELECT id FROM orders ORDER BY id"))

		_, text = f.export(f.Member)
		require.NotContains(t, text, "secretive")
		require.NotContains(t, text, "guarded")
	})
}

func TestAValueFromAVariableIsWrittenAsTheVariable(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("URL", 1)
		f.env["TOKEN"] = "hunter2"
		f.apply(`connections: [{name: c, kind: guarded, url: "${URL}", spaces: [default], options: {token: "t-${TOKEN:-hunter2}"}}]`)
		files, text := f.export(f.Admin)
		require.Contains(t, text, "t-${TOKEN}")
		require.Empty(t, f.apply("", f.from("out", files)))
		var records []string
		require.NoError(t, f.Config.DB.NewRaw("SELECT definition || variables FROM vintage_applied").Scan(t.Context(), &records))
		require.NotContains(t, fmt.Sprint(text, records), "hunter2")

		f.env["ID"], f.env["MOST"] = "-7319", "4321"
		f.apply(`connections: [{name: c, kind: guarded, url: "${URL}", spaces: [default], options: {token: "t-${TOKEN}"},
  expose: [{table: orders, filters: [{column: id, op: "<", value: 5}, {column: id, op: ">", value: "${ID}"}], max_rows: "${MOST}"}]}]
models: [{name: m, sources: [{table: orders}], columns: [{name: id}], filters: ["id > ${ID}"]}]
derived: [{name: d, sql: "SELECT '${TOKEN}' AS word FROM m"}]`)
		files, text = f.export(f.Admin)
		require.NotRegexp(t, "hunter2|7319|4321", text)
		require.Empty(t, f.apply("", f.from("out", files)))

		const project = `models: [{name: Some Rows, retention: "${KEEP:-33d}", sources: [{table: a}],
  columns: [{name: n}, {name: word, expr: "'${TOKEN}'"}], checks: [{kind: row_count, max: "${MOST}"}],
  filters: ["n > ${ID:-98765} AND n < ${TOP:-100} AND n > ${ID:-98765}"]}]`
		f.apply(project)
		files, _ = f.export(f.Admin)
		require.Contains(t, files["models/some_rows.yaml"], "n > ${ID} AND n < ${TOP:-100} AND n > ${ID}")
		require.Contains(t, files["models/some_rows.yaml"], "${KEEP:-33d}")
		require.Empty(t, f.apply("", f.from("out", files)))

		env := map[string]string{"TOKEN": "hunter3", "ID": "-87319", "MOST": "54321", "KEEP": "777d"}
		plan, err := f.applier.Plan(t.Context(), f.Admin, apply.Request{Files: []apply.File{{Name: "p.yaml", Content: project}}, Env: env})
		require.NoError(t, err)
		require.Len(t, plan.Tables[0].Definition, 4)
		for _, d := range plan.Tables[0].Definition {
			require.Contains(t, string(d.To), "${")
			require.NotRegexp(t, "hunter|7319|4321|777", string(d.From)+string(d.To))
		}
	})
}
