package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestApplyListsDriftAndOverwritesWhenAsked(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok("import", "t", s.file("t.csv", "n\n1\n"))
	file := s.file("d.yaml", "derived: [{name: d, sql: SELECT n FROM t}]")
	s.ok("apply", file)
	s.ok("table", "trash", "d")
	require.Equal(t, "unchanged  derived/d\ndrift      derived/d: it is trashed in the store\n", s.ok("apply", file))
	s.file("d.yaml", "derived: [{name: d, sql: SELECT n + 1 AS n FROM t}]")
	require.Contains(t, s.refused("apply", file), "--overwrite")
	require.Equal(t, "updated    derived/d\nreplaced   derived/d: it is trashed in the store\n", s.ok("apply", file, "--overwrite"))
}

func TestApplyChangesASharedConnectionWhenAsked(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok("space", "add", "dev")
	s.ok("apply", s.file("c.yaml", "connections: [{name: here, kind: warehouse, spaces: [default, dev]}]"))
	file := s.file("c.yaml", "connections: [{name: here, kind: warehouse, spaces: [default, dev], description: new}]")
	require.Contains(t, s.refused("apply", file), "(dev)")
	require.Equal(t, "updated    connections/here\n", s.ok("apply", file, "--change-shared"))
}
