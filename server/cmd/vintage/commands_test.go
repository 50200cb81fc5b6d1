package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDemoShowsTheReleaseUnchanged(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	before, after, changed := strings.Cut(s.ok("demo"), "The source changes")
	require.True(t, changed)
	current, released, _ := strings.Cut(after, "The release is unchanged")
	require.Contains(t, before, "211.95")
	require.Contains(t, current, "307.95")
	require.Contains(t, released, "211.95")
	require.NoDirExists(t, filepath.Join(s.dir, "data"))
}

func TestWrongUsageExitsTwo(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, args := range [][]string{{}, {"frobnicate"}, {"query"}, {"query", "SELECT 1", "--format", "xml"}, {"--server", "nowhere", "build"}} {
		got := s.run(args...)
		require.Equal(t, 2, got.status, args)
		require.Empty(t, got.out)
		require.NotEmpty(t, got.err)
	}
	require.Contains(t, s.ok("--help"), "VINTAGE_DATA")
	require.NoDirExists(t, filepath.Join(s.dir, "data"))
}

func TestBadDefinitionsNameTheirPlaceAndSaveNothing(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok("import", "t", s.file("t.csv", "n\n1\n"))
	good := s.file("good.yaml", "groups: [{name: ops}]\nderived:\n  - {name: fine, sql: SELECT n FROM t}\n")
	for content, wants := range map[string][]string{
		"":                        {"bad.yaml: the file is empty"},
		"models:\n\t- x":          {"bad.yaml:2: this is not YAML"},
		"modles: []":              {`bad.yaml:1: there is no section "modles"`},
		"models: {name: m}":       {"bad.yaml:1: models must be a list"},
		"derived:\n- &a {<<: *a}": {"bad.yaml:2"},
		"derived:\n- name: d\n  sqll: x\n  private: maybe\n  retention: soon\n  name: e": {
			"bad.yaml:3: derived[0].sqll: unknown field", "bad.yaml:4: derived[0].private", "bad.yaml:5: derived[0].retention", "bad.yaml:6: derived[0].name: is given twice",
		},
		"models:\n- name: m\n  sources: [{table: t}]\n  columns:\n  - {name: a, expr: n +}\n  - {name: b, expr: nope}": {
			"bad.yaml:5: models[0].columns[0].expr: at position 4", "bad.yaml:6: models[0].columns[1].expr",
		},
		"derived:\n- {name: fine, sql: SELECT 1}":       {"bad.yaml:2: derived[0].name: fine is defined twice"},
		"datasets:\n- name: d\n  members: [fine, gone]": {"bad.yaml:3: datasets[0].members[1]"},
	} {
		message := s.refused("apply", good, s.file("bad.yaml", content))
		for _, want := range wants {
			require.Contains(t, message, want)
		}
	}
	created := "created    groups/ops\ncreated    derived/fine\n"
	require.Equal(t, created, s.ok("apply", good, "--dry-run"))
	require.Equal(t, created, s.ok("apply", good))
	asJSON := s.file("same.json", "\uFEFF{\r\n\t\"derived\": [{\"sql\": \"SELECT n FROM t\", \"name\": \"fine\"}]\r\n}")
	require.Equal(t, "unchanged  derived/fine\n", s.ok("apply", asJSON))
}

func TestFailedBuildExitsOne(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok("import", "t", s.file("t.csv", "n\n1\n1\n"))
	s.ok("apply", s.file("d.yaml", "derived:\n- {name: d, sql: SELECT n FROM t, key: [n]}\n- {name: e, sql: SELECT * FROM d}"))
	got := s.run("build")
	require.Equal(t, outcome{1, "d  failed\ne  canceled\n", got.err}, got)
	require.Contains(t, got.err, "1 on 2 rows")
	require.Contains(t, s.refused("build", "nothing"), `no table "nothing"`)
}

func TestCommandsWorkThroughAServer(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	token := s.ok("user", "add", "ops.lead", "--group", "ops")
	require.Regexp(t, `^vnt_\w+\n$`, token)
	require.Contains(t, s.refused("user", "add", "ops.lead"), "already")
	address := s.serve()

	require.Contains(t, s.remote(address, "wrong").refused("build"), "--token")
	remote := s.remote(address, token)
	remote.ok("import", "t", s.file("t.csv", "s\n\"\x1b[2J\"\n"))
	require.Equal(t, "s\n-------\n\\x1b[2J\n(1 row)\n", remote.ok("query", "SELECT s FROM t"), "text cannot steer the terminal")
	require.Contains(t, remote.refused("sweep"), "administrator")
	require.Contains(t, remote.refused("user", "add", "x", "--admin"), "administrator")
}
