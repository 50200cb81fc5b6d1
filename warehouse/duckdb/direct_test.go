package duckdb_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func TestAMoveThatFailsHalfwayLeavesNoTransactionOpen(t *testing.T) {
	ctx := t.Context()
	wh, err := duckdb.Open(ctx, duckdb.Config{})
	require.NoError(t, err)
	defer wh.Close()
	one, err := wh.Build(ctx, warehouse.Name{Schema: "s", Table: "one"}, warehouse.Query{SQL: "SELECT 1 AS n"})
	require.NoError(t, err)
	view := warehouse.Name{Schema: "s", Table: "v"}
	gone := warehouse.Relation{Schema: one.Schema, Tables: []warehouse.Name{{Schema: "s", Table: "gone"}}}

	require.ErrorContains(t, wh.Point(ctx, view, gone, warehouse.Mark{Owner: "me", Detail: "1"}), "gone")
	require.NoError(t, wh.Point(ctx, view, one.Relation, warehouse.Mark{Owner: "me", Detail: "1"}))
	rows, err := wh.QueryAll(ctx, warehouse.Query{SQL: "SELECT n FROM " + wh.Qualify(view)})
	require.NoError(t, err)
	require.Equal(t, []warehouse.Row{{warehouse.IntValue(1)}}, rows)
}
