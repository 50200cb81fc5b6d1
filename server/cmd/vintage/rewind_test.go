package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

const salesDataset = "datasets: [{name: figures, members: [sales]}]\n"

func eachWarehouse(t *testing.T, test func(*shell)) {
	t.Run("duckdb", func(t *testing.T) { test(newShell(t)) })
	t.Run("clickhouse", func(t *testing.T) { test(newShell(t, "--warehouse", enginetest.ClickHouseURL(t))) })
	t.Run("encrypted", func(t *testing.T) {
		key := filepath.Join(t.TempDir(), "key")
		newShell(t).ok("keygen", key)
		test(newShell(t, "--key-file", key))
	})
}

// keepCatalog returns what puts the catalog back as it is now.
func (s *shell) keepCatalog() (putBack func()) {
	path := filepath.Join(s.dir, "data", catalogFile)
	content, err := os.ReadFile(path)
	require.NoError(s.t, err)
	return func() { require.NoError(s.t, os.WriteFile(path, content, 0o600)) }
}

func (s *shell) dataFiles() (names []string) {
	entries, err := os.ReadDir(filepath.Join(s.dir, "data"))
	require.NoError(s.t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// rewind returns the list that comes first.
func (s *shell) rewind() string {
	listed := s.run("rewind")
	require.Equal(s.t, 1, listed.status, listed.err)
	require.Contains(s.t, s.refused("rewind", "--confirm", "yes"), "nothing was changed")
	s.ok("rewind", "--confirm", regexp.MustCompile(`--confirm (\w+)`).FindStringSubmatch(listed.out)[1])
	return listed.out
}

func TestAnOlderCatalogOpensOnlyAfterARewind(t *testing.T) {
	t.Parallel()
	eachWarehouse(t, func(s *shell) {
		t := s.t
		s.ok("import", "towns", s.file("towns.csv", "town\nNorth\n"))
		putOlderBack := s.keepCatalog()
		s.ok("import", "sales", s.file("sales.csv", "id,total\n1,5\n2,6\n"))
		s.ok("apply", s.file("figures.yaml", salesDataset))
		s.ok("release", "figures", "--label", "march")
		putNewerBack := s.keepCatalog()

		putOlderBack()
		require.Contains(t, s.refused("table", "list"), "the catalog is older than its warehouse")
		putNewerBack()
		require.Contains(t, s.ok("verify", "figures@march"), " ok\n")
		require.Contains(t, s.ok("rewind"), "nothing to rewind")

		putOlderBack()
		require.Contains(t, s.rewind(), "2 rows of (id, total)")
		require.Equal(t, []string{"North"}, s.csv("SELECT town FROM towns"))
		s.ok("doctor")
	})
}

func TestAStoreIsNeverSplitBetweenWarehouses(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	file, address := s.file("towns.csv", "town\nNorth\n"), enginetest.ClickHouseURL(t)
	s.ok("import", "towns", file, "--warehouse", address)
	files := s.dataFiles()
	require.Contains(t, s.refused("import", "more", file), "belongs to the warehouse "+regexp.MustCompile(`\w+@`).ReplaceAllString(address, ""))
	require.Equal(t, files, s.dataFiles())

	s = newShell(t)
	s.ok("import", "towns", file)
	require.Contains(t, s.refused("import", "more", file, "--warehouse", enginetest.ClickHouseURL(t)), warehouseFile)
}

func TestAMissingHalfIsNotMadeAnew(t *testing.T) {
	t.Parallel()
	eachWarehouse(t, func(s *shell) {
		s.ok("import", "towns", s.file("towns.csv", "town\nNorth\n"))
		for _, file := range s.dataFiles() {
			path := filepath.Join(s.dir, "data", file)
			require.NoError(s.t, os.Rename(path, path+".away"))
			said := s.refused("table", "list")
			require.Contains(s.t, said, "there is no "+path)
			require.Contains(s.t, said, "is missing")
			require.Equal(s.t, 1, s.run("rewind").status)
			require.NotContains(s.t, s.dataFiles(), file)
			require.NoError(s.t, os.Rename(path+".away", path))
		}
		require.Equal(s.t, []string{"North"}, s.csv("SELECT town FROM towns"))
	})
}

func TestADataFolderCanBeMovedOrCopiedWhole(t *testing.T) {
	t.Parallel()
	s, copied := newShell(t), newShell(t)
	s.ok("import", "towns", s.file("towns.csv", "town\nNorth\n"))
	require.NoError(t, os.CopyFS(filepath.Join(copied.dir, "data"), os.DirFS(filepath.Join(s.dir, "data"))))
	copied.ok("import", "towns", s.file("towns.csv", "town\nSouth\n"))
	require.Equal(t, []string{"North"}, s.csv("SELECT town FROM towns"))
	require.Equal(t, []string{"South"}, copied.csv("SELECT town FROM towns"))
}

func TestTheSameRowsRepairAStoreWhoseWarehouseWasLost(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	sales := s.file("sales.csv", "id,total\n1,5\n2,6\n")
	s.ok("import", "sales", sales)
	s.ok("apply", s.file("figures.yaml", salesDataset+"derived: [{name: takings, sql: SELECT sum(total) AS total FROM sales}]"))
	s.ok("build")
	s.ok("release", "figures", "--label", "march")
	require.NoError(t, os.Remove(filepath.Join(s.dir, "data", warehouseFile)))

	require.Contains(t, s.rewind(), "lacks rows of these tables: default.sales, default.takings")
	require.Contains(t, s.refused("query", "SELECT count(*) FROM sales"), "version 1 of sales is damaged")
	require.Contains(t, s.refused("export", "figures@march", filepath.Join(s.dir, "out")), "version 1 of sales is damaged")
	require.Contains(t, s.run("backup", filepath.Join(s.dir, "backup")).err, "so does this backup")
	require.Empty(t, s.run("table", "list").err)
	for _, args := range [][]string{{"doctor"}, {"doctor", "takings"}} {
		diagnosis := s.run(args...)
		require.Equal(t, 1, diagnosis.status)
		require.Contains(t, diagnosis.out, "table sales: damaged")
		require.Contains(t, diagnosis.out, "table takings: damaged")
	}

	s.ok("import", "sales", sales)
	s.ok("build")
	s.ok("doctor")
	require.Contains(t, s.ok("verify", "figures@march"), " ok\n")
	require.Equal(t, []string{"11"}, s.csv("SELECT total FROM takings"))
}

func TestARewindListsTheRecordsThatItLoses(t *testing.T) {
	t.Parallel()
	eachWarehouse(t, func(s *shell) {
		s.ok("apply", s.file("notes.yaml", "groups: [{name: ops}]\nmanaged: [{name: notes, writers: [ops], columns: [{name: n, type: integer}]}]"))
		s.ok("import", "notes", s.file("first.csv", "n\n1\n2\n"), "--group", "ops")
		putOlderBack := s.keepCatalog()
		s.ok("import", "notes", s.file("second.csv", "n\n3\n4\n5\n"), "--group", "ops")
		putOlderBack()
		require.Contains(s.t, s.rewind(), "3 later changes to the records of default.notes")
		require.Equal(s.t, []string{"3"}, s.csv("SELECT sum(n) FROM notes"))
	})
}
