package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestRunningTwiceBuildsOnce(t *testing.T) {
	postgres, clickhouse := enginetest.PostgresURL(t), enginetest.ClickHouseURL(t)
	var out strings.Builder
	for range 2 {
		require.NoError(t, run(t.Context(), postgres, clickhouse, &out))
	}
	require.Equal(t, "succeeded [{north 7} {south 5}]\nskipped [{north 7} {south 5}]\n", out.String())
}
