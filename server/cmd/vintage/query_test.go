package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAQueryIsDescribedWithoutBeingRun(t *testing.T) {
	s := newShell(t)
	const failing = "SELECT CAST('x' || i AS INTEGER) AS n FROM range(3) AS t(i)"
	require.Equal(t, "column  type\nn       integer\n", s.ok("query", failing, "--describe"))
	require.Contains(t, s.refused("query", failing, "--format", "arrow"), "x0")
}
