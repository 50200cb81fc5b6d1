package apply_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

// shop is a file with one connection, and any further fields.
func shop(fields string) string {
	return `connections: [{name: shop, kind: sqlite, url: "${SHOP}", spaces: [default], ` + fields + "}]"
}

func (f *fixture) orders() []string { return f.QueryText("SELECT id FROM orders ORDER BY id") }

func (f *fixture) narrowOrders() {
	f.t.Helper()
	north := connector.Exposure{Table: "orders", Filters: []warehouse.Filter{{Column: "tenant", Op: "=", Value: "north"}}}
	f.must(f.connections.Expose(f.t.Context(), f.Admin, "", "shop", []connector.Exposure{north}, catalog.SaveOptions{}))
}

func (f *fixture) hide(table string) {
	f.t.Helper()
	f.must(f.connections.Hide(f.t.Context(), f.Admin, "", "shop", table))
}

func TestAFilterThatWasAddedSinceStays(t *testing.T) {
	for name, table := range map[string]string{"by name": "orders", "by wildcard": `"*"`} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, f *fixture) {
				f.source("SHOP", 1)
				f.apply(shop("expose: [{table: " + table + "}]"))
				f.narrowOrders()
				drift := `drift shop: expose[orders].filters is [{"column":"tenant","op":"=","value":"north"}] ` +
					`in the store, and not set in the file: to show every row, write filters: []`
				require.Equal(t, []string{drift}, f.apply(shop("expose: [{table: "+table+"}]")))
				changed := shop("expose: [{table: " + table + ", description: new}]")
				require.Equal(t, []string{"updated shop", drift}, f.apply(changed))
				require.Equal(t, "new", f.table("orders").Description)
				f.forget()
				require.Equal(t, []string{drift}, f.apply(changed))
				require.Equal(t, []string{"1"}, f.orders())

				require.Equal(t, []string{drift}, f.apply(changed, overwrite))
				require.Equal(t, []string{"1"}, f.orders())
			})
		})
	}
}

func TestANarrowingEndsOnlyInSoManyWords(t *testing.T) {
	for name, entry := range map[string]string{"by name": "{table: orders", "by wildcard": `{table: staff}, {table: "*"`} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, f *fixture) {
				f.source("SHOP", 1)
				file := func(lists string) string { return shop("expose: [" + entry + lists + "}]") }
				f.apply(file(`, columns: [id], filters: [{column: id, op: "=", value: 2}]`))
				drift := []string{
					`drift shop: expose[orders].columns is ["id"] in the store, and not set in the file: to show every column, write columns: []`,
					`drift shop: expose[orders].filters is [{"column":"id","op":"=","value":"2"}] in the store, and not set in the file: ` +
						`to show every row, write filters: []`,
				}
				require.Equal(t, drift, f.apply(file("")))
				require.Equal(t, drift, f.apply(file(""), overwrite))
				require.Equal(t, []string{"2"}, f.QueryText("SELECT * FROM orders"))
				f.apply(file(", columns: []"))
				require.Equal(t, []string{"2|south"}, f.QueryText("SELECT * FROM orders"))
				require.Equal(t, []string{"updated shop"}, f.apply(file(", columns: [], filters: []")))
				require.Equal(t, []string{"1", "2"}, f.orders())
			})
		})
	}
}

func TestAFirstApplyThatWouldWidenATableIsAConflict(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		file := func(lists string) string { return shop("expose: [{table: orders, " + lists + "}]") }
		narrow := file(`columns: [id], filters: [{column: id, op: "=", value: 2}]`)
		f.apply(narrow)
		f.forget()
		for lists, field := range map[string]string{
			"columns: []": "columns", "columns: [id, tenant]": "columns",
			"filters: []": "filters", `filters: [{column: id, op: "=", value: 1}]`: "filters",
		} {
			require.Contains(t, f.conflict(file(lists)), "expose[orders]."+field)
		}
		require.Equal(t, []string{"2"}, f.QueryText("SELECT * FROM orders"))
		require.Empty(t, f.apply(narrow))
		f.forget()
		f.apply(file("filters: []"), overwrite)
		require.Equal(t, []string{"1", "2"}, f.QueryText("SELECT * FROM orders ORDER BY id"))
	})
}

func TestAHiddenTableStaysHidden(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		file := shop(`expose: [{table: orders}, {table: "*"}]`)
		f.apply(file)
		f.hide("*")
		drift := []string{"drift shop: expose[orders] is hidden in the store", "drift shop: expose[staff] is hidden in the store"}
		require.Equal(t, drift, f.apply(file))
		require.Contains(t, f.conflict(strings.Replace(file, "orders", "orders, label: New", 1)), "expose[orders] is hidden")
		f.forget()
		require.Equal(t, drift, f.apply(file))
		require.False(t, f.sees(f.Admin, "orders") || f.sees(f.Admin, "staff"))

		f.apply(file, overwrite)
		require.True(t, f.sees(f.Member, "orders"))
		require.False(t, f.sees(f.Admin, "staff"))
	})
}

func TestNamingAHiddenTableExposesItAsNarrowAsItWas(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		f.apply(shop(`expose: [{table: "*"}]`))
		f.narrowOrders()
		f.hide("orders")
		f.apply(shop(`expose: [{table: "*"}, {table: orders}]`))
		require.Equal(t, []string{"1"}, f.orders())
	})
}

func TestAnUnchangedFileLetsInNothingThatTheSourceHasGained(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		source := f.source("SHOP", 1)
		file := shop(`expose: [{table: "*"}]`)
		f.apply(file)
		require.NoError(t, f.Delete(t.Context(), f.Admin, ref("staff")))
		f.must(source.ExecContext(t.Context(), "CREATE TABLE pay (n INTEGER); ALTER TABLE orders ADD COLUMN card TEXT"))
		deleted := "drift shop: expose[staff] is deleted in the store"
		require.Equal(t, []string{"drift shop: expose[pay] is hidden in the store", deleted}, f.apply(file))
		require.False(t, f.sees(f.Admin, "pay") || f.sees(f.Admin, "staff"))
		require.Len(t, f.table("orders").Columns, 2)

		require.Equal(t, []string{"updated shop", deleted}, f.apply(file, overwrite))
		require.True(t, f.sees(f.Member, "pay"))
		require.Len(t, f.table("orders").Columns, 3)
	})
}

func TestAChangeToTheWildcardLeavesItsTablesItsOwn(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.must(f.source("SHOP", 1).ExecContext(t.Context(), "CREATE VIEW every_order AS SELECT * FROM orders"))
		f.apply(shop(`expose: [{table: "*"}]`))
		f.apply(shop(`expose: [{table: "*", cache: 1m}]`))
		require.True(t, f.sees(f.Member, "every_order"))
		f.narrowOrders()
		require.False(t, f.sees(f.Member, "every_order"))
	})
}

func TestPrivateCanBeTakenOutOfAnExposureWhichSharesNothing(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		f.apply(shop("expose: [{table: orders, private: true}]"))
		require.Equal(t, []string{"updated shop"}, f.apply(shop("expose: [{table: orders}]")))
		require.Empty(t, f.apply(shop("expose: [{table: orders}]")))
		require.False(t, f.sees(f.Member, "orders"))
	})
}

func TestATableThatTheFileHasDroppedIsHiddenOnlyByOverwriting(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		f.apply(shop("expose: [{table: orders}, {table: staff}]"))
		file := shop("expose: [{table: orders}]")
		require.Equal(t, []string{"drift shop: expose[staff] is exposed in the store, and no longer in the file"}, f.apply(file))
		f.apply(file, overwrite)
		require.False(t, f.sees(f.Admin, "staff"))
		require.Empty(t, f.apply(file))

		_, err := f.try(shop("expose: [{table: orders}, {table: staff, columns: [missing]}]"))
		require.ErrorContains(t, err, "connections[0].expose[1].columns[0]")
		require.Equal(t, []string{"updated shop"}, f.apply(shop("expose: [{table: orders}, {table: staff}]")))
	})
}

func TestRotatedCredentialsStayAndAreNeverShownOrRemembered(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		f.source("ROTATED", 10)
		f.source("THIRD", 20)
		f.env["NOTE"] = "hunter2"
		file := shop(`description: "${NOTE}", expose: [{table: orders, filters: [{column: tenant, op: <>, value: "${NOTE}"}]}]`)
		f.apply(file)
		f.must(f.connections.Save(t.Context(), f.Admin, connector.Definition{Name: "shop", Kind: "sqlite", URL: f.env["ROTATED"]}))
		require.Equal(t, []string{
			"drift shop: description differs between the store and the file, and its values are not shown",
			"drift shop: url differs between the store and the file, and its values are not shown",
		}, f.apply(file))
		require.Equal(t, []string{"10", "11"}, f.orders())

		f.env["SHOP"] = f.env["THIRD"]
		message := f.conflict(file)
		require.Contains(t, message, "connections/shop: url differs")
		require.NotContains(t, message, "hunter2")
		require.NotContains(t, strings.Join(f.apply(file, overwrite), "\n"), "hunter2")
		require.Equal(t, []string{"20", "21"}, f.orders())

		var records []string
		require.NoError(t, f.Config.DB.NewRaw("SELECT definition FROM vintage_applied").Scan(t.Context(), &records))
		require.Len(t, records, 2)
		for _, record := range records {
			require.NotContains(t, record, "hunter2")
		}

		// A file with no credentials keeps them, and one with them works after the key is lost.
		f.apply("connections: [{name: shop, kind: sqlite}]")
		require.Equal(t, []string{"20", "21"}, f.orders())
		f.apply(file)
		f.open()
		require.Equal(t, []string{"updated shop"}, f.apply(file))
		require.Equal(t, []string{"20", "21"}, f.orders())
	})
}

func TestASecretIsNotSentToAURLThatItWasNotGivenWith(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		file := strings.Replace(shop("secret: first"), "sqlite", "guarded", 1)
		f.apply(file)
		f.must(f.connections.Save(t.Context(), f.Admin, connector.Definition{Name: "shop", Kind: "guarded", Secret: "second"}))
		require.Equal(t, []string{"drift shop: secret differs between the store and the file, and its values are not shown"}, f.apply(file))
		f.source("SHOP", 10)
		require.Contains(t, f.conflict(file), "secret differs")
	})
}

func TestAnUnlinkedOrDeletedConnectionStaysSo(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		file := shop("expose: [{table: orders}]")
		f.apply(file)
		f.must(f.connections.Save(t.Context(), f.Admin, connector.Definition{Name: "shop", Kind: "sqlite", Spaces: []string{}}))
		require.Equal(t, []string{
			`drift shop: spaces[default] is not set in the store, and "default" in the file`,
			"drift shop: expose[orders] is hidden in the store",
		}, f.apply(file))
		require.NoError(t, f.connections.Delete(t.Context(), f.Admin, "shop"))
		require.Equal(t, []string{"drift shop: it is deleted in the store"}, f.apply(file))

		f.source("SHOP", 10)
		require.Equal(t, []string{"created shop"}, f.apply(file))
		require.Equal(t, []string{"10", "11"}, f.orders())
	})
}

func TestAConnectionThatOtherSpacesUseChangesOnlyWhenThatIsMeant(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		f.source("OTHER", 10)
		production := shop("expose: [{table: orders}]")
		f.apply(production)
		dev := strings.Replace(production, "default", "dev", 1)
		repointed := strings.Replace(dev, "SHOP", "OTHER", 1)
		require.Contains(t, f.conflict(repointed, inDev), "other spaces that use it (default)")

		require.Equal(t, []string{"updated shop"}, f.apply(dev, inDev))
		require.Empty(t, f.apply(production))
		f.conflict(repointed, inDev, overwrite, force)
		require.Contains(t, f.conflict(shop("description: new, expose: [{table: orders}]")), "(dev)")
		require.Equal(t, []string{"1", "2"}, f.orders())

		f.apply(repointed, inDev, changeShared)
		require.Len(t, f.apply(production), 1)
		require.Equal(t, []string{"10", "11"}, f.orders())
	})
}
