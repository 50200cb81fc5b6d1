package proof

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// diskVariable tells a child process where its disk is to be.
const diskVariable = "VINTAGE_TEST_DISK"

// onOwnDisk runs the test again in a process with mounts of its own, which go when it does. There it
// returns a small file system that also holds the temporary folder, and in the parent nil.
func onOwnDisk(t *testing.T) *disk {
	if dir := os.Getenv(diskVariable); dir != "" {
		if err := syscall.Mount("vintage", dir, "tmpfs", 0, "size=96m"); err != nil {
			t.Skipf("skipped: this system lets a process mount nothing: %v", err)
		}
		d := &disk{t, dir, t.TempDir()}
		t.Setenv("TMPDIR", dir)
		return d
	}
	child := exec.CommandContext(t.Context(), must(os.Executable())(t), "-test.v", "-test.run", "^"+t.Name()+"$")
	child.Env = append(os.Environ(), diskVariable+"="+t.TempDir())
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	said, err := child.CombinedOutput()
	if child.Process == nil || err == nil && bytes.Contains(said, []byte("--- SKIP")) {
		t.Skipf("skipped: this system gives a process no mounts of its own: %v\n%s", err, said)
	}
	t.Logf("%s", said)
	require.NoError(t, err)
	return nil
}

type disk struct {
	t   *testing.T
	dir string
	// elsewhere is a folder on a disk that does not fill.
	elsewhere string
}

// leaving calls do with only so many bytes free.
func (d *disk) leaving(room int64, do func() error) error {
	var stat syscall.Statfs_t
	require.NoError(d.t, syscall.Statfs(d.dir, &stat))
	filler := must(os.Create(filepath.Join(d.dir, "filler")))(d.t)
	defer func() { require.NoError(d.t, errors.Join(filler.Close(), os.Remove(filler.Name()))) }()
	require.NoError(d.t, syscall.Fallocate(int(filler.Fd()), 0, 0, int64(stat.Bavail)*stat.Bsize-room))
	return do()
}

// stores opens SQLite and DuckDB in their folders, as the binary does.
func stores(t *testing.T, catalogDir, warehouseDir string, key *warehouse.Key) (cfg catalog.Config, closeBoth func()) {
	cfg.Key = key
	cfg.DB = must(catalogdb.SQLite(filepath.Join(catalogDir, "catalog.sqlite")))(t)
	cfg.Warehouse = must(duckdb.Open(t.Context(), duckdb.Config{Path: filepath.Join(warehouseDir, "warehouse.duckdb"), Key: key}))(t)
	return cfg, func() { require.NoError(t, errors.Join(cfg.DB.Close(), cfg.Warehouse.Close())) }
}

func requireFull(t testing.TB, err error) {
	t.Helper()
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.Regexp(t, "(?i)disk is full|no space left", err.Error())
}

// TestFullDiskLosesNothing gives each kind of work no room, and then more and more until it succeeds,
// so that its writes fail one after another.
func TestFullDiskLosesNothing(t *testing.T) {
	d := onOwnDisk(t)
	if d == nil {
		return
	}
	random := seeded(t)
	for _, layout := range []struct {
		name, catalogDir string
		key              *warehouse.Key
	}{
		{"both stores", d.dir, nil},
		// Here the catalog's writes, which come first, cannot shield the others.
		{"warehouse", d.elsewhere, nil},
		{"encrypted warehouse", d.elsewhere, must(warehouse.NewKey())(t)},
	} {
		kinds, refused := kindsOfWork(), 0
		if !long() {
			kinds = []work{kinds[0], kinds[1+random.IntN(len(kinds)-1)]}
		}
		for _, w := range kinds {
			t.Run(layout.name+"/"+w.name, func(t *testing.T) {
				catalogDir, warehouseDir := must(os.MkdirTemp(layout.catalogDir, ""))(t), t.TempDir()
				cfg, closeBoth := stores(t, catalogDir, warehouseDir, layout.key)
				s := newShop(t, cfg, 2000)
				refused += d.squeeze(s, w)
				closeBoth()

				cfg, closeBoth = stores(t, catalogDir, warehouseDir, layout.key)
				defer closeBoth()
				s.library = open(t, cfg)
				require.Equal(t, s.round, w.shown(s), "after opening again")
				s.verify("shop@1")
			})
		}
		require.Positive(t, refused)
		t.Logf("%s: refused %d times", layout.name, refused)
	}
}

// squeeze counts the rounds that were refused.
func (d *disk) squeeze(s *shop, w work) (refused int) {
	const page = 4096
	for room, done := int64(0), false; !done; room += page {
		s.try(w, false, func(do func() error) error {
			// SQLite would otherwise write over its log, and need no room.
			must(s.Config.DB.ExecContext(s.ctx, "PRAGMA wal_checkpoint(truncate)"))(s.t)
			err := d.leaving(room, do)
			if done = err == nil; !done {
				refused++
				requireFull(s.t, err)
			}
			return err
		})
		if !long() {
			room *= 4
		}
	}
	return refused
}

// TestFailedCheckpointNeedsNoRestart leaves DuckDB room to log each build, but none to move its log
// into its file, which it tries at 16 MiB.
func TestFailedCheckpointNeedsNoRestart(t *testing.T) {
	d := onOwnDisk(t)
	if d == nil {
		return
	}
	cfg, closeBoth := stores(t, d.elsewhere, d.dir, nil)
	l := open(t, cfg)
	const rows = 100_000
	sql := func(build int) string {
		return fmt.Sprintf("SELECT md5(CAST(range + %d AS varchar)) AS h FROM range(%d)", build*rows, rows)
	}
	built := 0
	// The reads go side by side, since each may be the one that finds the file unusable.
	check := func() error {
		var reads errgroup.Group
		for i := range built {
			reads.Go(func() error {
				const sum = "(SELECT sum(hash(h)) FROM %s)"
				same, err := catalog.Select[bool](l.ctx, l.Catalog, l.Member, catalog.Query{SQL: fmt.Sprintf("SELECT "+sum+" = "+sum, "("+sql(i)+")", fmt.Sprint("big", i))})
				if err == nil && !same[0] {
					err = fmt.Errorf("big%d has other rows", i)
				}
				return err
			})
		}
		return reads.Wait()
	}
	build := func() error { return errOf(l.models.Build(l.ctx, l.Member, ref(fmt.Sprint("big", built)))) }
	for ; ; built++ {
		require.Less(t, built, 10, "no checkpoint failed")
		must(l.models.Save(l.ctx, l.Member, "", model.Derived{Name: fmt.Sprint("big", built), SQL: sql(built)}, catalog.SaveOptions{}))(t)
		if err := d.leaving(5<<20, build); err != nil {
			requireFull(t, err)
			require.ErrorContains(t, err, "Checkpoint failed")
			break
		}
	}
	require.NoError(t, d.leaving(0, check))
	require.NoError(t, build())
	built++
	require.NoError(t, check())
	closeBoth()
	cfg, closeBoth = stores(t, d.elsewhere, d.dir, nil)
	defer closeBoth()
	l = open(t, cfg)
	require.NoError(t, check())
}
