package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const noLongerShared = "no longer shared with the space, being built from a private table: "

func TestCommandsSayWhatStoppedBeingShared(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	rows := s.file("rows.csv", "n\n1\n")
	for _, table := range []string{"pay", "bonus", "open"} {
		s.ok("import", table, rows)
	}
	s.ok("apply", s.file("a.yaml", "derived: [{name: a, sql: SELECT n FROM pay}, {name: b, sql: SELECT n FROM bonus}, {name: c, sql: SELECT n FROM open}]"))
	require.Equal(t, noLongerShared+"a\n", s.ok("table", "grant", "pay", "none", "--everyone"))
	require.Contains(t, s.ok("table", "show", "a"), "it is built from pay, which is private")
	require.Empty(t, s.ok("table", "grant", "a", "read", "--everyone"))
	require.NotContains(t, s.ok("table", "show", "a"), "unshared")
	require.Contains(t, s.ok("import", "bonus", rows, "--private"), noLongerShared+"b\n")

	changed := s.file("b.yaml", "derived: [{name: c, sql: SELECT n FROM pay}]")
	require.Contains(t, s.ok("apply", changed), noLongerShared+"c\n")
	s.ok("table", "grant", "c", "read", "--everyone")
	require.NotContains(t, s.ok("apply", changed)+s.ok("build"), noLongerShared)

	token := strings.TrimSpace(s.ok("user", "add", "ana"))
	ana := s.remote(s.serve(), token)
	require.Equal(t, []string{"1"}, ana.csv("SELECT a.n AS n FROM a, c"))
	ana.refused("query", "SELECT n FROM b")
}
