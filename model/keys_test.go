package model

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/warehouse"
)

func TestKeysProveTotalsWithoutAQuery(t *testing.T) {
	q := Model{
		Sources: []Source{
			{Table: "customers"},
			{Table: "orders", Parent: "customers", Join: Left, Condition: "orders.ref = customers.id"},
			{Table: "lines", Parent: "orders", Join: Left, Condition: "orders.id = lines.ref"},
			{Table: "products", Parent: "lines", Join: Left, Condition: "products.id = lines.n AND products.n > 0"},
		},
		Columns: []Column{{Name: "a", Expr: "sum(lines.n)"}, {Name: "b", Expr: "count(*)"}, {Name: "c", Expr: "avg(lines.n * orders.n)"}},
	}.compile(func(name string) (table, error) {
		return table{Table: catalog.Table{Name: name, Key: []string{"id"},
			Columns: warehouse.Schema{{Name: "id", Type: integerType}, {Name: "ref", Type: integerType}, {Name: "n", Type: integerType}}}}, nil
	}, nil)
	require.Empty(t, q.faults)
	withoutWarehouse := evaluation{compiledQuery: &q.compiledQuery}
	require.NoError(t, withoutWarehouse.proveTotals(t.Context()))
	require.False(t, q.keysProveOnce(1, nil), "lines can repeat an order")
}
