package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestTheExampleProjectWorksThroughAServer(t *testing.T) {
	t.Parallel()
	project, local := enginetest.Shared(t, "examples/project"), newShell(t)
	token := strings.TrimSpace(local.ok("user", "add", "ana"))
	s := local.remote(local.serve(), token)
	require.Contains(t, s.ok("apply", project), "created    files/lines\n")
	require.NotContains(t, s.ok("apply", project), "updated")
	s.ok("build")
	require.Equal(t, "revenue,delivery,orders\n31.00,9.00,3\n", s.ok("measure", "sales", "revenue", "delivery", "orders", "--format", "csv"))
	require.Equal(t, []string{"Leeds,21.00"}, s.csv("SELECT * FROM best_town"))
	require.Regexp(t, "fresh_within +26h", s.ok("table", "show", "sales"))
}
