package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	polishWindows  = "city\n\xa3\xf3d\x9f\n"
	westernWindows = "city\nGen\xe8ve\n"
	inUTF8         = "city\nGenève\n"
)

func TestATableRemembersItsEncoding(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	polish, unicode := s.file("pl.csv", polishWindows), s.file("utf8.csv", inUTF8)
	require.Regexp(t, `pl.csv: line 2: the text is not UTF-8.*--encoding windows-1252`, s.refused("import", "t", polish))
	s.ok("import", "t", polish, "--encoding", "windows-1250")
	require.Contains(t, s.ok("import", "t", polish), "the same as before")
	require.Regexp(t, `encoding is windows-1250.*--encoding utf-8`, s.refused("import", "t", unicode))
	require.Equal(t, []string{"Łódź"}, s.csv("SELECT city FROM t"))

	s.ok("import", "t", unicode, "--encoding", "utf-8")
	require.Contains(t, s.refused("import", "t", polish), "the text is not UTF-8")
	require.Equal(t, []string{"Genève"}, s.csv("SELECT city FROM t"))
}

// The release of storage format 1 wrote the store. It guessed windows-1252 for western (whose last file was
// ASCII), polish and synced, and utf-16le for wide. It read unicode as UTF-8, and told with --encoding windows-1252.
func TestTablesWhoseEncodingWasGuessedGoOnImporting(t *testing.T) {
	t.Chdir(unzipped(t, "testdata/guessed-encodings.zip"))
	s := &shell{t, ".", []string{"--data", "data", "--key-file", "key", "--allow-folder", "drop"}}
	cities := func(table string) []string { return s.csv("SELECT city FROM " + table) }
	western, unicode := s.file("western.csv", westernWindows), s.file("utf8.csv", inUTF8)

	require.Contains(t, s.run("import", "western", western).err, "warning: western: read the text as windows-1252")
	require.Equal(t, []string{"Genève"}, cities("western"))
	require.Contains(t, s.ok("import", "western", unicode), "the same as before")
	require.Contains(t, s.refused("import", "western", s.file("mixed.csv", inUTF8+"\xe9\n")), "line 3: the text is not UTF-8")
	require.Contains(t, s.refused("import", "western", western, "--forget"), "the text is not UTF-8")

	s.ok("import", "wide", s.file("wide.csv", "c\x00i\x00t\x00y\x00\n\x00\xe8\x00\n\x00"))
	require.Contains(t, s.refused("import", "wide", western), "the text is not UTF-8")
	require.Equal(t, []string{"è"}, cities("wide"))

	require.Contains(t, s.refused("import", "unicode", western), "the text is not UTF-8")
	require.Contains(t, s.refused("import", "told", unicode), "this file looks like UTF-8")

	require.Equal(t, []string{"£ódŸ"}, cities("polish"))
	s.ok("import", "polish", s.file("pl.csv", polishWindows), "--encoding", "windows-1250")
	s.ok("import", "polish", "pl.csv")
	require.Equal(t, []string{"Łódź"}, cities("polish"))

	for _, content := range []string{westernWindows, inUTF8, westernWindows} {
		s.file("drop/synced.csv", content)
		s.ok("build", "synced")
		require.Equal(t, []string{"Genève"}, cities("synced"))
	}
}

func TestColumnsAlignByDisplayWidth(t *testing.T) {
	var out strings.Builder
	require.NoError(t, console{out: &out}.printColumns([][]string{{"東京", "1"}, {"e\u0301", "2"}, {"abc", ""}}))
	require.Equal(t, "東京  1\ne\u0301     2\nabc\n", out.String())
}
