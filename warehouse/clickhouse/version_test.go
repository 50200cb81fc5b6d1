package clickhouse_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
	"github.com/vintage-data/vintage/warehouse"
)

func TestAnOldServerIsRefusedByItsVersion(t *testing.T) {
	ctx, version := t.Context(), scalar[string](t, clickhousetest.Connect(t), "SELECT version()")
	line := proxy.New(t, clickhousetest.URL(t))
	wh := clickhousetest.Open(t, line.URL)
	claim := func(release string) { line.Replace(version, release+strings.Repeat("1", len(version)-len(release))) }
	for _, old := range []string{"24.8.", "25.9."} {
		claim(old)
		_, listing := wh.List(ctx, warehouse.Name{})
		_, querying := wh.QueryAll(ctx, warehouse.Query{SQL: "SELECT 1"})
		for _, err := range []error{wh.Ping(ctx), listing, querying} {
			require.ErrorIs(t, err, warehouse.ErrConflict)
			require.ErrorContains(t, err, "the server is ClickHouse "+old)
			require.ErrorContains(t, err, "needs 25.10 or later")
		}
	}
	claim("25.10.")
	require.NoError(t, wh.Ping(ctx), "an upgrade needs no restart")
}
