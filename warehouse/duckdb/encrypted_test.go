package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/warehousetest"
)

func newKey(t testing.TB) *warehouse.Key {
	t.Helper()
	key, err := warehouse.NewKey()
	require.NoError(t, err)
	return key
}

func encryptedConfig(t testing.TB) Config {
	return Config{Path: filepath.Join(t.TempDir(), "it's a folder"), Key: newKey(t)}
}

func TestEncrypted(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) *warehouse.Warehouse { return mustOpen(t, encryptedConfig(t)) })
}

func stored(table string) warehouse.Name { return warehouse.Name{Schema: "_store", Table: table} }

// generated has rows of about 50 bytes, and a column with the name of the engine's own numbering.
func generated(first, end int) warehouse.Query {
	return warehouse.Query{SQL: fmt.Sprintf("SELECT n, md5(n::VARCHAR) AS hash, -n AS rowid FROM range(%d, %d) t(n)", first, end)}
}

func total(ctx context.Context, wh *warehouse.Warehouse, r warehouse.Relation) (string, error) {
	rows, err := wh.QueryAll(ctx, warehouse.Query{SQL: "SELECT count(*), sum(n) FROM t", With: []warehouse.Binding{{Name: "t", Relation: r}}})
	return fmt.Sprint(rows), err
}

func requireTotal(t *testing.T, wh *warehouse.Warehouse, r warehouse.Relation, rows int) {
	t.Helper()
	got, err := total(t.Context(), wh, r)
	require.NoError(t, err)
	require.Equal(t, fmt.Sprintf("[[%d %d]]", rows, rows*(rows-1)/2), got)
}

func appendRows(t *testing.T, wh *warehouse.Warehouse, name warehouse.Name, first, end int) {
	t.Helper()
	rows, err := wh.Query(t.Context(), generated(first, end))
	require.NoError(t, err)
	defer rows.Close()
	_, err = wh.Append(t.Context(), name, rows)
	require.NoError(t, err)
}

// contents maps the path of each file to its bytes.
func contents(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

func TestEncryptedRowsSurviveClosing(t *testing.T) {
	cfg, ctx := encryptedConfig(t), t.Context()
	wh := mustOpen(t, cfg)
	large, err := wh.Build(ctx, stored("large"), generated(0, 125_000))
	require.NoError(t, err)
	log, err := wh.Build(ctx, stored("a log.1"), generated(0, 2))
	require.NoError(t, err)
	// The engine's copy keeps up, as a file is written again and as another is begun.
	count := 2
	for _, more := range []int{1, 0, 1, 20_000, 1, 1} {
		appendRows(t, wh, log.Tables[0], count, count+more)
		count += more
		requireTotal(t, wh, log.Relation, count)
	}
	gone, err := wh.Build(ctx, stored("gone"), generated(0, 2))
	require.NoError(t, err)
	require.NoError(t, wh.Drop(ctx, gone.Tables[0]))
	require.NoError(t, wh.Close())
	require.NoError(t, os.WriteFile(filepath.Join(cfg.Path, "_store.killed.0.age.partial"), []byte("half"), 0o600))

	wh = mustOpen(t, cfg)
	requireTotal(t, wh, large.Relation, 125_000)
	requireTotal(t, wh, log.Relation, count)
	files, err := fs.Glob(os.DirFS(cfg.Path), "*")
	require.NoError(t, err)
	require.Equal(t, []string{"_store.a+log%2E1.0.age", "_store.a+log%2E1.1.age", "_store.large.0.age", "lock", "warehouse.age"}, files)
}

func TestAFailedAppendAddsNoEncryptedRow(t *testing.T) {
	wh := mustOpen(t, encryptedConfig(t))
	log, err := wh.Build(t.Context(), stored("log"), generated(0, 2))
	require.NoError(t, err)
	broken, sent := errors.New("the source broke"), 0
	_, err = wh.Append(t.Context(), log.Tables[0], warehouse.NewReader(log.Schema, func() (warehouse.Row, error) {
		if sent++; sent > 2*bulk.BatchRows {
			return nil, broken
		}
		return make(warehouse.Row, 3), nil
	}, nil))
	require.ErrorIs(t, err, broken)
	appendRows(t, wh, log.Tables[0], 2, 3)
	requireTotal(t, wh, log.Relation, 3)
}

func TestTheWrongKeyHarmsNothing(t *testing.T) {
	cfg := encryptedConfig(t)
	root := filepath.Dir(cfg.Path)
	clear, newer := Config{Path: filepath.Join(root, "clear.duckdb")}, Config{Path: filepath.Join(root, "newer"), Key: cfg.Key}
	for _, cfg := range []Config{cfg, clear, newer} {
		wh := mustOpen(t, cfg)
		_, err := wh.Build(t.Context(), stored("t"), generated(0, 3))
		require.NoError(t, err)
		require.NoError(t, wh.Close())
	}
	manifest, err := os.Create(filepath.Join(newer.Path, "warehouse.age"))
	require.NoError(t, err)
	w, err := (*crypt.Key)(cfg.Key).Encrypt(manifest)
	require.NoError(t, err)
	_, err = io.WriteString(w, `{"format":2}`)
	require.NoError(t, errors.Join(err, w.Close(), manifest.Close()))

	before := contents(t, root)
	for message, wrong := range map[string]Config{
		"it is encrypted: give its key":     {Path: cfg.Path},
		"it was encrypted with another key": {Path: cfg.Path, Key: newKey(t)},
		"it was made without a key":         {Path: clear.Path, Key: cfg.Key},
		"the folder has other files":        {Path: root, Key: cfg.Key},
		"it was written by a newer Vintage": newer,
	} {
		_, err := Open(t.Context(), wrong)
		require.ErrorIs(t, err, warehouse.ErrConflict, message)
		require.ErrorContains(t, err, message)
		require.Equal(t, before, contents(t, root), message)
	}
	_, err = Open(t.Context(), Config{Path: cfg.Path, Key: &warehouse.Key{}})
	require.ErrorContains(t, err, "the key is empty")

	mustOpen(t, cfg)
	_, err = Open(t.Context(), cfg)
	require.ErrorIs(t, err, ErrLocked)
	require.ErrorIs(t, err, warehouse.ErrUnavailable)
}

func TestADamagedFileIsNamed(t *testing.T) {
	cfg := encryptedConfig(t)
	wh := mustOpen(t, cfg)
	tables := map[string]warehouse.Relation{}
	for _, name := range []string{"sound", "flipped", "cut", "swapped"} {
		built, err := wh.Build(t.Context(), stored(name), generated(0, 10_000))
		require.NoError(t, err)
		tables[name] = built.Relation
	}
	require.NoError(t, wh.Close())
	path := func(name string) string { return filepath.Join(cfg.Path, "_store."+name+".0.age") }
	files := contents(t, cfg.Path)
	flipped := []byte(files[path("flipped")])
	flipped[100_000] ^= 1
	damage := map[string]string{"flipped": string(flipped), "cut": files[path("cut")][:100_000], "swapped": files[path("sound")]}
	for name, content := range damage {
		require.NoError(t, os.WriteFile(path(name), []byte(content), 0o600))
	}

	wh = mustOpen(t, cfg)
	for name := range damage {
		for range 2 {
			_, err := total(t.Context(), wh, tables[name])
			require.ErrorContains(t, err, filepath.Base(path(name))+" is damaged")
		}
	}
	requireTotal(t, wh, tables["sound"], 10_000)
}

// padded has rows of 10 kB.
func padded(rows int) warehouse.Query {
	return warehouse.Query{SQL: fmt.Sprintf("SELECT n, repeat('x', 10000) || n AS padding FROM range(%d) t(n)", rows)}
}

func TestEncryptedTablesTakeTurnsInMemory(t *testing.T) {
	cfg, ctx := encryptedConfig(t), t.Context()
	cfg.MemoryLimit, cfg.Threads = 48<<20, 1
	wh := mustOpen(t, cfg)
	var tables []warehouse.Relation
	var all warehouse.Relation
	for i := range 16 {
		built, err := wh.Build(ctx, stored(fmt.Sprint("t", i)), padded(400))
		require.NoError(t, err)
		tables, all = append(tables, built.Relation), warehouse.Relation{Schema: built.Schema, Tables: append(all.Tables, built.Tables...)}
	}
	var readers errgroup.Group
	readers.SetLimit(2)
	for i := range 2 * len(tables) {
		readers.Go(func() error {
			got, err := total(ctx, wh, tables[i/2])
			if err == nil && got != "[[400 79800]]" {
				err = fmt.Errorf("table %d has %s", i/2, got)
			}
			return err
		})
	}
	require.NoError(t, readers.Wait())

	_, err := total(ctx, wh, all)
	require.ErrorIs(t, err, warehouse.ErrTooLarge)
	require.ErrorContains(t, err, "do not fit in the 48 MiB of memory")
	requireTotal(t, wh, tables[0], 400)
}

func TestAnEncryptedTableIsDescribedAndCopiedThoughItDoesNotFit(t *testing.T) {
	cfg, ctx := encryptedConfig(t), t.Context()
	wh := mustOpen(t, cfg)
	built, err := wh.Build(ctx, stored("t"), padded(3000))
	require.NoError(t, err)
	require.NoError(t, wh.Close())
	cfg.MemoryLimit = 16 << 20
	wh = mustOpen(t, cfg)

	_, err = total(ctx, wh, built.Relation)
	require.ErrorIs(t, err, warehouse.ErrTooLarge)
	require.ErrorContains(t, err, "do not fit in the 16 MiB of memory")
	rows, err := wh.QueryAll(ctx, warehouse.Query{SQL: "SELECT * FROM " + wh.Qualify(built.Tables[0])})
	require.NoError(t, err)
	require.Len(t, rows, 3000)
}

func TestWithAKeyNothingSpills(t *testing.T) {
	sorted := warehouse.Query{SQL: "SELECT max(r) FROM (SELECT row_number() OVER (ORDER BY md5(n::VARCHAR)) AS r FROM range(1000000) t(n))"}
	cfg := Config{MemoryLimit: 32 << 20, Threads: 1}
	_, err := mustOpen(t, cfg).QueryAll(t.Context(), sorted)
	require.NoError(t, err)
	cfg.Key = newKey(t)
	_, err = mustOpen(t, cfg).QueryAll(t.Context(), sorted)
	require.ErrorIs(t, err, warehouse.ErrTooLarge)
}
