package clickhouse_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/warehouse"
)

func TestOnlyTheUsersSQLIsRewritten(t *testing.T) {
	ctx, wh := t.Context(), clickhousetest.Open(t, clickhousetest.URL(t))
	const mark = "/* user's SQL */"
	own := warehouse.Query{SQL: "SELECT toInt8(200) AS n, " + wh.Dialect().Literal(warehouse.StringValue(mark)) + " AS s"}
	schema, err := wh.Describe(ctx, own)
	require.NoError(t, err)

	q, _, err := wh.Approve(ctx, "SELECT n * 2 "+mark+", s FROM t /* end of user's SQL */ WHERE n + 1 < 0", nil)
	require.NoError(t, err)
	q.With = []warehouse.Binding{{Name: "t", Relation: warehouse.Relation{Schema: schema, Query: &own}}}
	rows, err := wh.QueryAll(ctx, q)
	require.NoError(t, err)
	require.Equal(t, "[[-112 "+mark+"]]", fmt.Sprint(rows))
}

func TestWhatCannotBeCheckedIsRefused(t *testing.T) {
	ctx, wh := t.Context(), clickhousetest.Open(t, clickhousetest.URL(t))
	for sql, why := range map[string]string{
		"SELECT * APPLY sum FROM numbers(2)":                                           "write APPLY (x -> sum(x))",
		"SELECT * APPLY (x -> x + 1) FROM (SELECT toInt64(1) AS a, 0.5 AS b)":          "different types",
		"SELECT toDate(number)" + strings.Repeat(" + 1", 30) + " AS d FROM numbers(1)": "nests too many",
	} {
		q, _, err := wh.Approve(ctx, sql, nil)
		if err == nil {
			_, err = wh.QueryAll(ctx, q)
		}
		require.ErrorContains(t, err, why, sql)
	}
}

func TestALongQueryIsRewritten(t *testing.T) {
	ctx, wh := t.Context(), clickhousetest.Open(t, clickhousetest.URL(t))
	sum, list := strings.Repeat(" + 1", 100), strings.Repeat("123456789, ", 15_000)
	sql := "SELECT number" + sum + " AS n FROM numbers(1) WHERE number IN (" + list + "0)"
	q, _, err := wh.Approve(ctx, sql, nil)
	require.NoError(t, err)
	rows, err := wh.QueryAll(ctx, q)
	require.NoError(t, err)
	require.Equal(t, "[[100]]", fmt.Sprint(rows))
}
