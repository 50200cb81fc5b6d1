package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/warehouse"
)

const awkwardValues = `
derived:
  - name: awkward
    sql: |
      SELECT e'a"''\\?\n<b>é' || chr(0) AS s, '' AS blank, CAST(NULL AS VARCHAR) AS absent, CAST('\xFF\x00' AS BLOB) AS b,
        CAST('-0.0' AS DOUBLE) AS zero, CAST('nan' AS DOUBLE) AS nan, CAST('-inf' AS DOUBLE) AS low, CAST('5e-324' AS DOUBLE) AS tiny,
        9223372036854775807 AS big, CAST('12345678901234567890123456789012345.670' AS DECIMAL(38,3)) AS d, true AS yes,
        DATE '0001-01-01' AS first, TIMESTAMP '9999-12-31 23:59:59.999999' AS last FROM orders
datasets: [{name: odd, members: [awkward]}]
`

func TestBackupOfARunningServerRestores(t *testing.T) {
	t.Parallel()
	s := releasedShop(t)
	s.ok("apply", s.file("awkward.yaml", awkwardValues))
	s.ok("build")
	s.ok("release", "odd")
	admin, member := s.ok("user", "add", "ann", "--admin"), s.ok("user", "add", "bob")
	address, file := s.serve(), filepath.Join(s.dir, "shop.backup")
	require.Contains(t, s.remote(address, member).refused("backup", file), "only an administrator")
	remote := s.remote(address, admin)
	require.Contains(t, remote.run("backup", file).err, "Keys are left out")
	require.Contains(t, remote.refused("backup", file), "already exists")

	restored := newShell(t)
	require.Contains(t, restored.refused("backup", file+"2"), "no store to back up")
	restored.ok("restore", file)
	require.Contains(t, restored.refused("restore", file), "already has a store")
	again := restored.remote(restored.serve(), admin)
	for _, command := range [][]string{{"verify", "shop@r1"}, {"verify", "odd@1"}, {"query", "SELECT * FROM awkward", "--format", "csv"}} {
		require.Equal(t, remote.ok(command...), again.ok(command...))
	}
}

// interrupted calls a function before its first write.
type interrupted struct {
	bytes.Buffer
	first func()
}

func (w *interrupted) Write(data []byte) (int, error) {
	if w.Len() == 0 {
		w.first()
	}
	return w.Buffer.Write(data)
}

func TestBackupIsOfOneInstantWhileWorkGoesOn(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		ctx, s := t.Context(), newStore(t, p)
		s.ok("import", "depots", s.file("depots.csv", "depot,town\nn,North\n"))
		s.ok("import", "dropped", s.file("dropped.csv", "n\n1\n"))
		s.ok("apply", s.file("depots.yaml", depotDefinitions))
		s.ok("import", "depot_hours", s.file("hours.csv", "depot,opens\nn,6\n"), "--group", "ops")
		s.ok("build")
		c := s.client()
		defer func() { require.NoError(t, c.close()) }()
		other := c
		if p.ClickHouse { // It shares nothing but the two servers.
			other = s.client()
			defer func() { require.NoError(t, other.close()) }()
		}
		stored := func() []warehouse.Object {
			return enginetest.Objects(t, enginetest.Parts(c.instance.Catalog).Meta.Warehouse, pairing.StorageSchema)
		}

		backup, err := c.instance.Catalog.Backup(ctx, operator)
		require.NoError(t, err)
		during := 0
		out := &interrupted{first: func() {
			fetch(t, other, http.MethodPost, c.inSpace("tables", "depot_hours", "records"),
				json.RawMessage(`{"group":"ops","values":{"depot":"s","opens":8}}`))
			require.NoError(t, new(buildCommand).Run(ctx, other))
			cat, dropped := other.instance.Catalog, catalog.Ref{Space: "default", Name: "dropped"}
			_, err = cat.Trash(ctx, operator, dropped)
			require.NoError(t, err)
			require.NoError(t, cat.Delete(ctx, operator, dropped))
			require.NoError(t, new(sweepCommand).Run(ctx, other))
			during = len(stored())
		}}
		require.NoError(t, backup.Stream(ctx, out))
		require.Less(t, len(stored()), during, "the deleted table goes once the backup has ended")

		restored := newStore(t, enginetest.Pairing{})
		restored.ok("restore", s.file("backup", out.String()))
		require.Equal(t, "1", restored.outside("count(*)", "depot_hours"), "a stable name has no later record")
		require.Equal(t, []string{"1"}, restored.csv("SELECT n FROM dropped"))
		require.Equal(t, []string{"n,6"}, restored.csv("SELECT * FROM depot_hours"))
		restored.ok("import", "depot_hours", s.file("hours.csv", "depot,opens\nw,9\n"), "--group", "ops")
		require.Equal(t, []string{"n,6", "w,9"}, restored.csv("SELECT * FROM depot_hours ORDER BY depot"))
	})
}

func TestABackupThatLosesItsLeaseFails(t *testing.T) {
	t.Parallel()
	c := newStore(t, enginetest.Pairing{}).client()
	defer func() { require.NoError(t, c.close()) }()
	backup, err := c.instance.Catalog.Backup(t.Context(), operator)
	require.NoError(t, err)
	out := &interrupted{first: func() {
		_, err := enginetest.Parts(c.instance.Catalog).Meta.DB.Exec(t.Context(), "DELETE FROM vintage_leases")
		require.NoError(t, err)
	}}
	require.ErrorContains(t, backup.Stream(t.Context(), out), "lost its lease")
	require.Contains(t, newShell(t).refused("restore", newShell(t).file("backup", out.String())), "damaged")
}

func TestUnsoundBackupsAreRefused(t *testing.T) {
	t.Parallel()
	s := releasedShop(t)
	backUp := func(name string) []byte {
		s.ok("backup", filepath.Join(s.dir, name))
		content, err := os.ReadFile(filepath.Join(s.dir, name))
		require.NoError(t, err)
		return content
	}
	whole := backUp("whole")
	flipped := bytes.Clone(whole)
	flipped[len(flipped)/2] ^= 0xFF

	db, err := catalogdb.SQLite(filepath.Join(s.dir, "data", catalogFile))
	require.NoError(t, err)
	defer db.Close()
	token := s.ok("user", "add", "ann", "--admin")
	s = s.remote(s.serve(), token)
	_, err = db.ExecContext(t.Context(), "INSERT INTO vintage_migrations VALUES ('catalog', 1000)")
	require.NoError(t, err)
	laterTables := backUp("later")
	var laterFormat bytes.Buffer
	archive := zip.NewWriter(&laterFormat)
	entry, err := archive.Create("backup.json")
	require.NoError(t, err)
	_, err = io.WriteString(entry, `{"format":1000}`)
	require.NoError(t, err)
	require.NoError(t, archive.Close())

	for _, c := range []struct {
		content []byte
		want    string
	}{
		{nil, "damaged"}, {whole[:len(whole)-30], "damaged"}, {flipped, "damaged"},
		{laterFormat.Bytes(), "newer Vintage"}, {laterTables, "newer Vintage"},
	} {
		target := newShell(t)
		require.Contains(t, target.refused("restore", s.file("unsound", string(c.content))), c.want)
		require.NoDirExists(t, filepath.Join(target.dir, "data"))
	}

	cut := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(whole[:len(whole)/2]) }))
	defer cut.Close()
	require.Contains(t, s.remote(cut.URL, "token").refused("backup", filepath.Join(s.dir, "cut")), "nothing was kept")
	left, err := filepath.Glob(filepath.Join(s.dir, "cut*"))
	require.NoError(t, err)
	require.Empty(t, left)
}
