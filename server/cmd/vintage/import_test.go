package main

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector/file"
)

func TestImportNamesTheFlagThatSettlesADoubt(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	path := s.file("takings.csv", "day;n\n03/04/2026;n,a\n")
	require.Contains(t, s.refused("import", "t", path), "takings.csv: column day: line 2 has \"03/04/2026\", which could have its day or its month first: set date_order (--date-order)")

	got := s.run("import", "t", path, "--date-order", "dmy", "--null", "n,a", "--type", "n=decimal(9,2)")
	require.Equal(t, outcome{0, "t  succeeded  version 1, 1 row\n", "warning: t: read ';' as the delimiter\n"}, got)
	s.ok("import", "t", s.file("next.csv", "day,n\n05/06/2026,2\n"))
	require.Equal(t, []string{"2026-06-05,2.00"}, s.csv("SELECT * FROM t"))

	s.ok("import", "t", s.file("bare.csv", "1\t2\n"), "--forget", "--header-row=-1", "--delimiter", "tab", "--all-text")
	require.Equal(t, []string{"12"}, s.csv("SELECT column_1 || column_2 FROM t"))
}

func TestImportMakesATableOfEachEntry(t *testing.T) {
	t.Parallel()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range []string{"stops.txt", "stop_times.txt"} {
		entry, err := archive.Create(name)
		require.NoError(t, err)
		_, err = entry.Write([]byte("id\n1\n"))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	s := newShell(t)
	path := s.file("feed.zip", packed.String())
	require.Equal(t, "bus_stops       succeeded  version 1, 1 row\nbus_stop_times  succeeded  version 1, 1 row\n", s.ok("import", "bus", path))
	require.Equal(t, "stops  succeeded  version 1, 1 row\n", s.ok("import", "stops", path, "--sheet", "stops"))
}

func TestImportShowsProgressAndThenErasesIt(t *testing.T) {
	t.Parallel()
	var terminal strings.Builder
	status := &statusLine{out: &terminal, shown: true}
	for _, p := range []file.Progress{{Table: "t", Rows: 5}, {Table: "t", Total: 9}, {Table: "t", Rows: 4, Total: 9}} {
		status.showImport(p)
	}
	status.end()
	require.Equal(t, []string{"", "t: checked 5 rows", "t: loading 9 rows", "t: loaded 4 of 9 rows", ""}, strings.Split(terminal.String(), eraseLine))
}

func TestAnAllowedFolderIsSynced(t *testing.T) {
	t.Parallel()
	drop := &shell{t: t, dir: t.TempDir()}
	drop.file("takings.csv", "Day;Sum\n03/04/2026;1,50\n")
	drop.file("wages.csv", "n\n1\n")
	s := newShell(t)
	definitions := s.file("drop.yaml", `
connections:
  - name: drop
    kind: file
    url: `+drop.dir+`
    spaces: [default]
    expose:
      - {table: takings, schedule: "0 6 * * *", file: {date_order: dmy}}
`)
	require.Contains(t, s.refused("apply", definitions), "--allow-folder")
	s.flags = append(s.flags, "--allow-folder", drop.dir)
	s.ok("apply", definitions)
	require.Contains(t, s.run("build").err, `read "," as the decimal mark`)
	require.Equal(t, []string{"2026-04-03,1.50"}, s.csv("SELECT day, sum FROM takings"))
	require.Contains(t, s.refused("query", "SELECT * FROM wages"), "wages")

	drop.file("takings.csv", "Day,Sum\n05/06/2026,2\n")
	s.ok("build")
	drop.file("takings.csv", "Day,Sum\n05/06/2026,2,3\n")
	require.Contains(t, s.refused("build"), "takings.csv: line 2: has 3 fields")
	require.Equal(t, []string{"2026-06-05,2.00"}, s.csv("SELECT day, sum FROM takings"))
}
