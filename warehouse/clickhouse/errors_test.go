package clickhouse

import (
	"testing"

	engine "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
)

func TestMessagesHidePhysicalNamesInAnyScript(t *testing.T) {
	for _, name := range []string{"shop_default.sales", "`shop_営業`.`売上`", "shop__vintage.`बिक्री_2`", `"shop_ventes"."coût"`} {
		message := (&driver{prefix: "shop_"}).tidy(&engine.Exception{Message: "No column x in table " + name + " here"})
		require.Equal(t, "No column x in table (a stored table) here", message)
	}
}
