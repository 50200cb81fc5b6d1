package clickhouse_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/clickhouse"
)

func TestEachStatementHasLimits(t *testing.T) {
	open := func(cfg clickhouse.Config) *warehouse.Warehouse {
		cfg.URL = clickhousetest.URL(t)
		wh, err := clickhouse.Open(t.Context(), cfg)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, wh.Close()) })
		return wh
	}
	const settings = "SELECT concat(toString(getSetting('max_memory_usage')), ' ', toString(getSetting('max_execution_time')))"
	rows, err := open(clickhouse.Config{}).QueryAll(t.Context(), warehouse.Query{SQL: settings})
	require.NoError(t, err)
	require.Equal(t, "4294967296 21600", rows[0][0].String())

	small, brief := open(clickhouse.Config{MemoryLimit: 32 << 20}), open(clickhouse.Config{TimeLimit: time.Second})
	wide := warehouse.Query{SQL: "SELECT repeat(toString(number), 10000) AS s FROM numbers(5000)"}
	_, querying := small.QueryAll(t.Context(), wide)
	_, building := small.Build(t.Context(), stored, wide)
	for _, err := range []error{querying, building} {
		require.ErrorIs(t, err, warehouse.ErrTooLarge)
		require.ErrorContains(t, err, "memory limit of 32 MiB")
	}
	_, err = brief.QueryAll(t.Context(), warehouse.Query{SQL: "SELECT sum(sleep(0.1) + number) AS n FROM numbers(1e9)"})
	require.ErrorIs(t, err, warehouse.ErrTooLarge)
	require.ErrorContains(t, err, "time limit of 1s")
}

func TestDistancesTakeOnlyShortTexts(t *testing.T) {
	wh := clickhousetest.Open(t, clickhousetest.URL(t))
	const from = " FROM (SELECT 'kitten' AS s)"
	for _, call := range []string{"editDistance(s, 'a')", "jaroSimilarity('a', left(s, 1001))", "editDistance('a', left(s, -1))"} {
		_, _, err := wh.Approve(t.Context(), "SELECT "+call+from, nil)
		require.ErrorContains(t, err, "write each as left(x, 1000)", call)
	}
	q, _, err := wh.Approve(t.Context(), "SELECT editDistance(left(s, 1000), 'sitting')"+from, nil)
	require.NoError(t, err)
	rows, err := wh.QueryAll(t.Context(), q)
	require.NoError(t, err)
	require.Equal(t, "3", rows[0][0].String())
}
