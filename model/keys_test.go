package model

import (
	"fmt"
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

func TestAKeyFollowsFromTheKeysOfItsSources(t *testing.T) {
	for _, c := range []struct {
		join      Join
		condition string
		key       []string
		follows   bool
	}{
		{Inner, "b.id = a.ref", []string{"a.id"}, true},
		{Left, "b.id = a.ref", []string{"a.id"}, true},
		{Inner, "b.ref = a.id", []string{"b.id"}, true},
		{Inner, "b.ref = a.ref", []string{"a.id", "b.id"}, true},
		{Inner, "b.id = a.ref", []string{"b.id"}, false},
		{Inner, "b.ref = a.id", []string{"a.id"}, false},
		{Left, "b.ref = a.id", []string{"b.id"}, false},
		{Full, "b.id = a.id", []string{"a.id"}, false},
		{Inner, "b.id = a.ref", []string{"a.id", "a.ref"}, false},
		{Inner, "b.id = a.ref", []string{"a.id % 2"}, false},
	} {
		m := Model{Sources: []Source{{Table: "a"}, {Table: "b", Parent: "a", Join: c.join, Condition: c.condition}}}
		for i, text := range c.key {
			m.Columns = append(m.Columns, Column{Name: fmt.Sprint("k", i), Expr: text, Key: true})
		}
		q := m.compile(func(name string) (table, error) {
			columns := warehouse.Schema{{Name: "id", Type: integerType}, {Name: "ref", Type: integerType}}
			return table{Table: catalog.Table{Name: name, Key: []string{"id"}, Columns: columns}}, nil
		}, nil)
		require.Empty(t, q.faults)
		require.Equal(t, c.follows, q.keyFollows(), "%+v", c)
	}
}
