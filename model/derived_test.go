package model_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func TestDerivedTablesAreApprovedAndTypedWhenSaved(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.openFeed()
		s.save(feedTable{Name: "live", Columns: "id integer"}, s.view(`name: v, sources: [{table: orders}], columns: [{name: id}]`))
		for sql, why := range map[string]string{
			"SELECT id FROM live":                "live is read live",
			"SELECT id FROM v":                   "v is read live",
			"SELECT id FROM missing":             "there is no table",
			"SELECT nothing FROM orders":         "nothing",
			"SELECT id FROM orders WHERE id = ?": "has no parameters",
			"SELECT 1; SELECT 2":                 "only one statement",
		} {
			assert.Contains(t, s.refused(model.Derived{Name: "d", SQL: sql})["sql"], why, sql)
		}
		assert.Contains(t, s.refused(model.Derived{Name: "d", SQL: "DELETE FROM orders"}), "sql")
		assert.Contains(t, s.refused(model.Derived{Name: "d", SQL: "SELECT 1", Dialect: "other"}), "dialect")

		d := model.Derived{Name: "d", SQL: `SELECT customer AS "Customer ID", amount FROM orders`, Key: []string{"Customer ID"}}
		assert.Equal(t, warehouse.Schema{
			{Name: "customer_id", Label: "Customer ID", Type: warehouse.Type{Kind: warehouse.Integer}}, {Name: "amount", Type: warehouse.Type{Kind: warehouse.Decimal, Scale: 2}},
		}, s.save(d).Table.Columns)
		assert.Contains(t, s.failed(d), "has 7 on 2 rows")
	})
}

// loadTPCH loads the tables that DuckDB generates, and returns its queries with their answers.
func loadTPCH(t *testing.T, s shop) []warehouse.Row {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "tpch.duckdb")
	db, err := sql.Open("duckdb", path)
	require.NoError(t, err)
	_, err = db.ExecContext(ctx, "CALL dbgen(sf = 0.01)")
	require.NoError(t, err)
	require.NoError(t, db.Close())

	generated, err := duckdb.Open(ctx, duckdb.Config{Path: path})
	require.NoError(t, err)
	defer generated.Close()
	for _, table := range []string{"customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"} {
		rows, err := generated.Query(ctx, warehouse.Query{SQL: "SELECT * FROM " + table})
		require.NoError(t, err)
		_, err = s.Load(ctx, s.Member, named(table), rows, catalog.LoadOptions{})
		require.NoError(t, err)
	}
	queries, err := generated.QueryAll(ctx, warehouse.Query{
		SQL: "SELECT query, answer FROM tpch_queries() JOIN tpch_answers() USING (query_nr) WHERE scale_factor = 0.01 ORDER BY query_nr"})
	require.NoError(t, err)
	return queries
}

func TestTPCHQueriesAsDerivedTables(t *testing.T) { eachShop(t, buildTPCH) }

func buildTPCH(t *testing.T, s shop) {
	queries := loadTPCH(t, s)
	require.Len(t, queries, 22)
	for i, q := range queries {
		name := fmt.Sprint("q", i+1)
		s.made(model.Derived{Name: name, SQL: q[0].String()})
		got, want := s.QueryText("SELECT * FROM "+name), strings.Split(strings.TrimSuffix(q[1].String(), "\n"), "\n")[1:]
		require.Len(t, got, len(want), name)
		for row := range want {
			gotCells, wantCells := strings.Split(got[row], "|"), strings.Split(want[row], "|")
			require.Len(t, gotCells, len(wantCells), name)
			for at, cell := range wantCells {
				if number, err := strconv.ParseFloat(cell, 64); err == nil {
					found, err := strconv.ParseFloat(gotCells[at], 64)
					require.NoError(t, err, name)
					require.InDelta(t, number, found, math.Abs(number)*1e-12, name)
				} else {
					require.Equal(t, cmp.Or(cell, "NULL"), gotCells[at], name)
				}
			}
		}
	}
}
