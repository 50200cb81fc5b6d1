package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
)

func TestAStoreLeavesAloneACopyWhoseNameExtendsItsOwn(t *testing.T) {
	address := enginetest.ClickHouseURL(t)
	shop := halves{fixture: open(t, catalog.Config{Warehouse: clickhousetest.Open(t, address)})}
	shop.LoadText("orders", "n integer", "1")
	copied := clickhousetest.Open(t, address+"_test")
	open(t, catalog.Config{DB: shop.copyOfCatalog(), Warehouse: shop.copyWarehouseTo(copied)})
	require.Len(t, enginetest.Objects(t, copied, "default"), 1)

	must(shop.another().Sweep(shop.ctx, shop.Admin))(t)
	require.Len(t, enginetest.Objects(t, copied, "default"), 1)
}
