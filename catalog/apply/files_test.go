package apply_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector/file"
)

func shopProject() folder {
	return folder{
		"shop.yaml": "files: [{name: orders, path: orders.csv, key: [id], description: Sold.}]\n" +
			"consumers: [{name: Weekly Report, tables: [Total]}]\ntests: [{given: '${UNSET}'}]",
		"orders.csv": "id,amount\n1,2.50\n2,3.00\n",
		"total.sql":  "SELECT sum(amount) AS amount FROM orders",
	}
}

func TestAFileIsImportedWhenItHasChanged(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		files, created := shopProject(), []string{"created orders", "created total", "created weekly_report"}
		require.Equal(t, created, f.apply("", f.from("p", files), dryRun))
		require.False(t, f.sees(f.Admin, "orders"))
		require.Equal(t, created, f.apply("", f.from("p", files)))
		require.Empty(t, f.apply("", f.from("clone", files)))
		require.Equal(t, "Sold.", f.table("orders").Description)

		files["orders.csv"] = "id,amount\n1,4\n"
		require.Equal(t, []string{"updated orders"}, f.apply("", f.from("p", files)))
		f.must(runner.New(f.Catalog, runner.Config{}).Build(t.Context(), f.Admin, runner.Request{}))
		require.Equal(t, []string{"4.00"}, f.QueryText("SELECT amount FROM total"))

		f.must(file.Import(t.Context(), f.Catalog, f.Admin, ref("orders"), strings.NewReader("id,amount\n7,7\n"), file.Options{}))
		require.Contains(t, f.apply("", f.from("p", files))[0], "drift orders: version is 3 in the store, and 2 in the file")
		files["orders.csv"] = "id,amount\n1,5\n"
		require.Contains(t, f.conflict("", f.from("p", files)), "imported or restored in another way")
		require.Equal(t, []string{"7"}, f.QueryText("SELECT id FROM orders"))
		f.apply("", f.from("p", files), overwrite)
		require.Equal(t, []string{"5.00"}, f.QueryText("SELECT amount FROM orders"))

		files["shop.yaml"] = "files: [{name: orders, path: orders.csv, nulls: ['5'], types: {amount: 'decimal(38,2)'}}]"
		require.Equal(t, []string{"updated orders"}, f.apply("", f.from("p", files)))
		require.Equal(t, []string{"0"}, f.QueryText("SELECT count(amount) FROM orders"))
		require.Empty(t, f.table("orders").Key)
		require.Empty(t, f.table("orders").Description)
	})
}

func TestRowsAndDefinitionsChangeTogetherOrNotAtAll(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		files := shopProject()
		f.apply("", f.from("p", files))
		f.apply("models: [{name: outside, sources: [{table: orders}], columns: [{name: id}]}]")
		for name, change := range map[string]folder{
			"a fault elsewhere":   {"orders.csv": "id,amount\n9,1.00\n", "total.sql": "SELECT nothing FROM orders"},
			"a repeated key":      {"orders.csv": "id,amount\n9,1.00\n9,1.00\n"},
			"its own reader":      {"orders.csv": "id,price\n9,1.00\n"},
			"a reader outside it": {"orders.csv": "id,amount\nx,1.00\n"},
		} {
			broken := shopProject()
			for path, content := range change {
				broken[path] = content
			}
			_, err := f.try("", f.from("p", broken))
			require.Error(t, err, name)
			require.Equal(t, 1, f.table("orders").Version, name)
		}
		files["orders.csv"], files["total.sql"] = "id,price\n9,1.00\n", "SELECT sum(price) AS amount FROM orders"
		require.Equal(t, []string{"updated orders", "updated total"}, f.apply("", f.from("p", files)))
		require.Empty(t, f.table("total").Broken)

		_, err := f.try("files: [{name: t, path: /etc/hostname}, {name: u, path: apply.go}]")
		require.ErrorContains(t, err, "outside the project")
		require.ErrorContains(t, err, "did not come with the definitions")
	})
}

func TestAnyStoredTableCanSayHowFreshItMustBe(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("URL", 1)
		files := folder{"t.csv": "n\n1\n", "d.sql": "/* fresh_within: 26h */ SELECT n FROM a", "p.yaml": `
files: [{name: t, path: t.csv, fresh_within: 26h}]
connections:
  - {name: live, kind: sqlite, url: "${URL}", spaces: [default], expose: [{table: orders}]}
  - {name: copy, kind: copied, url: "${URL}", spaces: [default], expose: [{table: staff, fresh_within: 26h}]}
captures: [{name: c, connection: live, query: SELECT id FROM orders, fresh_within: 26h}]
managed: [{name: typed, columns: [{name: n, type: integer}], fresh_within: 26h}]
models: [{name: m, published: true, sources: [{table: a}], columns: [{name: n}], fresh_within: 26h}]
rollups: [{name: r, model: m, dimensions: [{name: n}], measures: [{name: rows, aggregate: count}], fresh_within: 26h}]`}
		f.apply("", f.from("p", files))
		for _, name := range []string{"t", "d", "staff", "c", "typed", "m", "r"} {
			require.Equal(t, catalog.Duration(26*time.Hour), f.table(name).FreshWithin, name)
		}
		hour := catalog.Amendment{FreshWithin: new(catalog.Duration(time.Hour))}
		_, err := f.Amend(t.Context(), f.Admin, ref("orders"), hour)
		require.ErrorContains(t, err, "never stale")

		f.must(f.models.Build(t.Context(), f.Admin, ref("d")))
		f.must(f.Amend(t.Context(), f.Admin, ref("d"), hour))
		run, err := f.models.Build(t.Context(), f.Admin, ref("d"))
		require.NoError(t, err)
		require.Equal(t, catalog.Skipped, run.State)
	})
}
