package catalog_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/warehouse"
)

func TestOnlyASharedTablesStableNameLendsItsMakersRights(t *testing.T) {
	each(t, func(f *fixture) {
		wh := f.Config.Warehouse
		if wh.Dialect() != warehouse.ClickHouse {
			return
		}
		lending := func() []string {
			database, _, _ := strings.Cut(wh.Qualify(warehouse.Name{Schema: "default"}), ".")
			q := warehouse.Query{SQL: "SELECT name FROM system.tables WHERE create_table_query LIKE '%SQL SECURITY DEFINER%' " +
				"AND database = '" + strings.Trim(database, `"`) + "' ORDER BY name"}
			return catalogtest.Text(t, must(wh.Query(f.ctx, q))(t))
		}
		f.LoadText("pay", "n integer", "1")
		f.derive("total", "SELECT sum(n) AS n FROM pay")
		f.build()
		require.Equal(t, []string{"pay", "total"}, lending())
		require.NoError(t, f.Grant(f.ctx, f.Admin, catalog.KindTable, ref("pay"), access.Grant{Space: true}))
		require.Empty(t, lending())
		require.Equal(t, []string{"1"}, f.outside("total"))
		require.NoError(t, f.Grant(f.ctx, f.Admin, catalog.KindTable, ref("total"), access.Grant{Space: true, Level: access.Read}))
		require.Equal(t, []string{"total"}, lending())
	})
}
