package main

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// releasedShop has the table orders in shop@r1.
func releasedShop(t *testing.T) *shell {
	s := newShell(t)
	s.ok("import", "orders", s.file("orders.csv", "id,item\n1,bun\n2,rye\n"), "--key", "id")
	s.ok("apply", s.file("shop.yaml", "datasets: [{name: shop, members: [orders], description: Sales., license: {id: CC0-1.0}, creators: [{name: Finance}]}]"))
	require.Equal(t, "released shop@r1 (number 1)\n  orders at version 1, 2 rows\n", s.ok("release", "shop", "--label", "r1"))
	return s
}

func TestVerifyFailsForARowAlteredRightAfterTheRelease(t *testing.T) {
	t.Parallel()
	s := releasedShop(t)
	files, err := filepath.Glob(filepath.Join(s.dir, "data", "*.duckdb"))
	require.NoError(t, err)
	db, err := sql.Open("duckdb", files[0])
	require.NoError(t, err)
	var table string
	require.NoError(t, db.QueryRowContext(t.Context(), `SELECT '"' || schema_name || '"."' || table_name || '"' FROM duckdb_tables()`).Scan(&table))
	_, err = db.ExecContext(t.Context(), "UPDATE "+table+" SET item = 'pie' WHERE id = 2")
	require.NoError(t, err)
	require.NoError(t, db.Close())

	got := s.run("verify", "shop@r1")
	require.Equal(t, 1, got.status)
	require.Regexp(t, `^orders sha256:[0-9a-f]{64} FAILED\n$`, got.out)
	for _, name := range []string{"out", "out.zip"} {
		require.Contains(t, s.refused("export", "shop@r1", filepath.Join(s.dir, name)), "nothing was kept")
	}
	left, err := filepath.Glob(filepath.Join(s.dir, "out*"))
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestReleasingMembersThatDisagree(t *testing.T) {
	t.Parallel()
	s := releasedShop(t)
	s.ok("apply", s.file("shop.yaml", `{derived: [{name: total, sql: "SELECT count(*) AS n FROM orders"}],
  datasets: [{name: shop, members: [orders, total]}]}`))
	s.ok("release", "shop", "--build")
	s.ok("import", "orders", s.file("orders.csv", "id,item\n1,bun\n"))
	require.Contains(t, s.refused("release", "shop"), "build total first")
	forced := s.run("release", "shop", "--force")
	require.Zero(t, forced.status)
	require.Contains(t, forced.err, "warning: it was released by force, although total did not agree")
	require.Equal(t, "released shop@4\n  orders at version 2, 1 row\n  total at version 2, 1 row\n", s.ok("release", "shop", "--build"))
}

func TestDiffOnTheCommandLine(t *testing.T) {
	t.Parallel()
	s := releasedShop(t)
	require.Contains(t, s.refused("release", "shop"), "nothing has changed")
	require.Equal(t, "[]\n", s.ok("diff", "shop", "r1", "--rows", "orders", "--format", "json"))
	s.ok("import", "orders", s.file("orders.csv", "id,item,n\n2,pie,1\n3,o&t,1\n"))
	require.Equal(t, "orders  changed    1 row added, 1 removed, 1 changed\n  column n added\n  total n  none -> 2\n",
		s.ok("diff", "shop", "r1", "now"))
	s.ok("release", "shop")
	require.Contains(t, s.ok("diff", "shop", "r1", "2", "--format", "json"), `{"tables":[{"table":"orders","change":"changed","added":1,"removed":1,"changed":1,`)
	require.Equal(t, `removed  id=1  item="bun"
changed  id=2  item: "rye" -> "pie"
added    id=3  item="o&t"  n=1
`, s.ok("diff", "shop", "r1", "latest", "--rows", "orders"))
	require.JSONEq(t, `[{"change":"added","count":1,"key":{"id":1},"to":{"id":1,"item":"bun"}},
		{"change":"changed","count":1,"key":{"id":2},"from":{"item":"pie"},"to":{"item":"rye"}},
		{"change":"removed","count":1,"key":{"id":3},"from":{"id":3,"item":"o&t","n":1}}]`, s.ok("diff", "shop", "2", "1", "--rows", "orders", "--format", "json"))
	require.Contains(t, s.refused("diff", "shop", "r1", "r9"), `no release "r9"`)
}

func TestExportsAreTheSameThroughAServer(t *testing.T) {
	t.Parallel()
	s := releasedShop(t)
	at := func(name string) string { return filepath.Join(s.dir, name) }
	line := s.ok("verify", "shop@r1")
	require.Regexp(t, `^orders sha256:[0-9a-f]{64} ok\n$`, line)
	s.ok("export", "shop@r1", at("local"))
	require.Contains(t, s.refused("export", "shop@r1", at("local")), "already exists")
	require.Contains(t, s.refused("export", "shop", at("none")), "DATASET@LABEL")
	token := s.ok("user", "add", "lead", "--admin")

	address := s.serve()
	remote := s.remote(address, token)
	remote.ok("export", "shop@r1", at("deep/remote"))
	remote.ok("export", "shop@r1", at("remote.zip"), "--format", "parquet")
	descriptors := map[string]bool{}
	for _, dir := range []string{"local", "deep/remote"} {
		text, err := os.ReadFile(at(dir + "/datapackage.json"))
		require.NoError(t, err)
		descriptors[string(text)] = true
		entries, err := os.ReadDir(at(dir))
		require.NoError(t, err)
		require.Len(t, entries, 2)
	}
	require.Len(t, descriptors, 1)
	require.True(t, strings.HasPrefix(remote.ok("publish", "shop@r1"), address+"/published/"))
	require.Equal(t, "withdrew shop@r1\n", remote.ok("withdraw", "shop@r1", "--notice", "Wrong."))

	elsewhere := newShell(t)
	for _, path := range []string{"deep/remote", "remote.zip", "local/datapackage.json"} {
		require.Equal(t, line, elsewhere.ok("verify", at(path)))
	}
	require.NoDirExists(t, filepath.Join(elsewhere.dir, "data"))
	require.Contains(t, elsewhere.ok("import-package", at("remote.zip")), "version 1, 2 rows")
	require.Contains(t, elsewhere.ok("import-package", at("local")), "the same as before")
	elsewhere.ok("apply", at("shop.yaml"))
	elsewhere.ok("release", "shop")
	require.Equal(t, line, elsewhere.ok("verify", "shop@1"))

	s.file("local/orders.csv", "id,item\n1,bun\n2,pie\n")
	require.Contains(t, elsewhere.refused("verify", at("local")), "orders: the rows now have the digest")
	require.NoError(t, os.Remove(at("local/orders.csv")))
	require.Contains(t, elsewhere.refused("import-package", at("local")), "orders.csv: no such file")
}
