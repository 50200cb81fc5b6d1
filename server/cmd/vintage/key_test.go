package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

func newKeyFile(t *testing.T) string {
	s := newShell(t)
	path := filepath.Join(s.dir, "vintage.key")
	s.ok("keygen", path)
	require.NoDirExists(t, filepath.Join(s.dir, "data"))
	return path
}

// with is the same shell with further flags.
func (s *shell) with(flags ...string) *shell {
	return &shell{s.t, s.dir, append(s.flags[:len(s.flags):len(s.flags)], flags...)}
}

// dataFolder maps each of its files to what it holds.
func (s *shell) dataFolder() map[string]string {
	files, folder := map[string]string{}, os.DirFS(filepath.Join(s.dir, "data"))
	require.NoError(s.t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		files[path] = string(content)
		return err
	}))
	return files
}

// refusedUntouched checks that a command fails with a message, and changes no byte of the data folder.
func (s *shell) refusedUntouched(message string) {
	s.t.Helper()
	before := s.dataFolder()
	require.Contains(s.t, s.refused("sweep"), message)
	after := s.dataFolder()
	require.Len(s.t, after, len(before))
	for path, content := range before {
		require.True(s.t, after[path] == content, "%s has changed", path)
	}
}

func TestKeygenReplacesNothing(t *testing.T) {
	t.Parallel()
	path := newKeyFile(t)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	key, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, newShell(t).refused("keygen", path), "already exists")
	again, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, key, again)
}

func TestAStoreOpensOnlyWithItsOwnKey(t *testing.T) {
	t.Parallel()
	key, other := newKeyFile(t), newKeyFile(t)
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		// On ClickHouse it is the catalog that refuses, and on DuckDB the warehouse.
		encrypted, clear := newShell(t), newShell(t)
		if p.ClickHouse {
			encrypted = encrypted.with("--warehouse", enginetest.ClickHouseURL(t)+"?storage_policy=encrypted")
			clear = clear.with("--warehouse", enginetest.ClickHouseURL(t)+"?storage_policy=encrypted")
		}
		stores := []*shell{encrypted.with("--key-file", key), clear}
		for _, s := range stores {
			s.ok("import", "t", s.file("t.csv", "n\n7\n"))
		}
		encrypted.refusedUntouched("is encrypted: give its key")
		encrypted.with("--key-file", other).refusedUntouched("encrypted with another key")
		encrypted.with("--key-file", key+".absent").refusedUntouched("no such file")
		encrypted.with("--key-file", encrypted.file("empty", "")).refusedUntouched("this is not a key")
		clear.with("--key-file", key).refusedUntouched("made without a key")
		for _, s := range stores {
			require.Equal(t, []string{"7"}, s.csv("SELECT n FROM t"))
		}
	})
}

func TestAKeyNeedsAnEncryptedPolicyOnClickHouse(t *testing.T) {
	t.Parallel()
	s, address := newShell(t, "--key-file", newKeyFile(t)), enginetest.ClickHouseURL(t)
	got := s.run("--warehouse", address, "sweep")
	require.Equal(t, 2, got.status)
	require.Contains(t, got.err, "add ?storage_policy=NAME")
	require.Contains(t, s.refused("--warehouse", address+"?storage_policy=default", "sweep"), "which is not encrypted")
	require.NoDirExists(t, filepath.Join(s.dir, "data"))
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	for _, s := range []*shell{newShell(t), newShell(t, "--key-file", newKeyFile(t))} {
		s.ok("import", "t", s.file("t.csv", "n\n7\n"))
		// The second opens after recovery, and this Vintage lacks the third.
		for _, component := range []string{"catalog", "connector", "future"} {
			db, err := catalogdb.SQLite(filepath.Join(s.dir, "data", catalogFile))
			require.NoError(t, err)
			// To this Vintage the table now looks unclaimed, so recovery would drop it.
			_, err = db.ExecContext(t.Context(), `DELETE FROM vintage_segments; DELETE FROM vintage_migrations WHERE number = 1000;
				INSERT INTO vintage_migrations VALUES (?, 1000)`, component)
			require.NoError(t, err)
			require.NoError(t, db.Close())
			s.refusedUntouched("written by a newer Vintage (its " + component)
		}
	}
}

func TestAnEncryptedBackupRestoresOnlyWithItsKey(t *testing.T) {
	t.Parallel()
	key := newKeyFile(t)
	s := newShell(t, "--key-file", key)
	s.ok("import", "orders", s.file("orders.csv", "n\n1\n"))
	s.ok("apply", s.file("awkward.yaml", awkwardValues))
	s.ok("build")
	s.ok("release", "odd")
	admin := s.ok("user", "add", "ann", "--admin")
	remote, file := s.remote(s.serve(), admin), filepath.Join(s.dir, "backup")
	require.Contains(t, remote.run("backup", file).err, "Give --key-file")
	require.NotContains(t, remote.with("--key-file", key).run("backup", file+".checked").err, "Give --key-file")
	content, err := os.ReadFile(file + ".checked")
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(string(content), "age-encryption.org/v1\n"))

	clear := newShell(t)
	clear.ok("sweep")
	clear.ok("backup", file+".clear")
	restored := newShell(t)
	for message, args := range map[string][]string{
		"is encrypted: give its key": {file},
		"encrypted with another key": {file, "--key-file", newKeyFile(t)},
		"damaged":                    {s.file("cut", string(content[:len(content)-1])), "--key-file", key},
		"made without a key":         {file + ".clear", "--key-file", key},
	} {
		require.Contains(t, restored.with("restore").refused(args...), message)
		require.NoDirExists(t, filepath.Join(restored.dir, "data"))
	}
	restored = restored.with("--key-file", key)
	restored.ok("restore", file)
	for _, command := range [][]string{{"verify", "odd@1"}, {"query", "SELECT * FROM awkward", "--format", "csv"}} {
		require.Equal(t, remote.ok(command...), restored.ok(command...))
	}
}
