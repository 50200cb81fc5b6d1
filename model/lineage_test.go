package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func TestColumnLineageContinuesThroughDerivedTables(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.save(model.Derived{Name: "spent", SQL: `SELECT customer, sum(amount) AS "In All" FROM Orders WHERE id > 0 GROUP BY customer`},
			model.Derived{Name: "doubled", SQL: `SELECT in_all * 2 AS twice FROM spent`})

		lineage, err := s.ColumnLineage(t.Context(), s.Member, named("spent"), "in_all")
		require.NoError(t, err)
		assert.Equal(t, []warehouse.ColumnRef{{Table: "orders", Column: "amount"}}, lineage.Upstream)
		assert.Equal(t, []warehouse.ColumnRef{{Table: "doubled", Column: "twice"}}, lineage.Downstream)
	})
}
