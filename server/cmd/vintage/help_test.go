package main

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestVersionNamesTheBuildTheFormatAndTheEngines(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	out := s.ok("--version")
	found := regexp.MustCompile(`^vintage \S.*\nstorage format (\d+)\nDuckDB \d\S+\nSQLite 3\.\d+\.\d+\n$`).FindStringSubmatch(out)
	require.NotNil(t, found, out)
	require.NoDirExists(t, filepath.Join(s.dir, "data"))

	manual, err := os.ReadFile(filepath.Join(enginetest.Checkout, "docs", "compatibility.md"))
	require.NoError(t, err)
	require.Contains(t, string(manual), "**version "+found[1]+"**")

	for recorded, want := range map[string]string{
		"v1.2.0": "v1.2.0",
		"v0.0.0-20260101000000-0123456789ab+dirty": "v0.0.0-20260101000000-0123456789ab+dirty",
		"(devel)": "development build, with no commit recorded",
	} {
		require.Equal(t, want, buildVersion(&debug.BuildInfo{Main: debug.Module{Version: recorded}}))
	}
}

func TestACommandsHelpShowsItsOwnFlagsFirst(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const dataHelp = "The data folder"
	for command, flag := range map[string]string{"import": "--date-order", "serve": "--max-rows", "user add": "--admin"} {
		own, global, found := strings.Cut(s.ok(append(strings.Fields(command), "--help")...), "Global flags")
		require.True(t, found, command)
		require.Contains(t, own, flag)
		require.NotContains(t, own, "--lease-time")
		require.Contains(t, global, "--lease-time")
		require.NotContains(t, own+global, dataHelp)
		require.LessOrEqual(t, strings.Count(global, "\n"), 5, global)
	}
	require.Contains(t, s.ok("--help"), dataHelp)
}
