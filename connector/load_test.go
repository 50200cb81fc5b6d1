package connector_test

import (
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func loadPrices[T any](t *testing.T, env *catalogtest.Env, rows ...T) {
	t.Helper()
	_, err := connector.LoadStructs(t.Context(), env.Catalog, env.Admin, catalog.Ref{Name: "prices"}, rows, catalog.LoadOptions{})
	require.NoError(t, err)
}

func TestAStructsScaleComesFromItsTagOrWidens(t *testing.T) {
	t.Parallel()
	type price struct {
		Net decimal.Decimal
		Tax decimal.Decimal `vintage:",scale=3"`
	}
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		loadPrices[price](t, env)
		loadPrices(t, env, price{decimal.New(999, -2), decimal.New(5, -1)})
		require.Equal(t, []string{"9.99|0.500"}, env.QueryText("SELECT * FROM prices"))
		loadPrices[price](t, env)
		loadPrices(t, env, price{Net: decimal.New(10, 0)})
		require.Equal(t, []string{"10.00|0.000"}, env.QueryText("SELECT * FROM prices"))
	})
}

func TestAStructsColumnsKeepTheirNames(t *testing.T) {
	t.Parallel()
	type share struct {
		Share int `vintage:"Growth %"`
	}
	type money struct {
		Money int `vintage:"Growth $"`
	}
	type shareFirst struct {
		share
		money
	}
	type moneyFirst struct {
		money
		share
	}
	env := catalogtest.New(t)
	loadPrices(t, env, shareFirst{share{5}, money{900}})
	loadPrices(t, env, moneyFirst{money{800}, share{4}})
	require.Equal(t, []string{"4|800"}, env.QueryText("SELECT growth__, growth___2 FROM prices"))
	loadPrices(t, env, money{700})
	require.Equal(t, []string{"700"}, env.QueryText("SELECT growth___2 FROM prices"))
	loadPrices(t, env, moneyFirst{money{600}, share{3}})
	require.Equal(t, []string{"3|600"}, env.QueryText("SELECT growth__, growth___2 FROM prices"))
}
