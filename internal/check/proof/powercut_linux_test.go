package proof

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse/clickhouse"
)

// ownClickHouse is a server whose syncs are logged, so that a test can cut its power.
type ownClickHouse struct {
	t        *testing.T
	dir, url string
	server   *exec.Cmd
}

func startOwnClickHouse(t *testing.T) *ownClickHouse {
	enginetest.ServerURL(t, "VINTAGE_TEST_CLICKHOUSE") // What it takes is installed with the shared server.
	c := &ownClickHouse{t: t, dir: t.TempDir()}
	said, err := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "-o", c.file("logsyncs.so"), "testdata/logsyncs.c").CombinedOutput()
	require.NoError(t, err, string(said))
	c.start()
	t.Cleanup(c.kill)
	return c
}

func (c *ownClickHouse) file(name string) string { return filepath.Join(c.dir, name) }

func (c *ownClickHouse) start() {
	t := c.t
	require.NoError(t, errors.Join(os.RemoveAll(c.file("port")), os.RemoveAll(c.file("server-port"))))
	c.server = exec.Command(filepath.Join(enginetest.Checkout, ".ci", "services"), "clickhouse", c.dir)
	c.server.Env = append(os.Environ(), "LD_PRELOAD="+c.file("logsyncs.so"), "SYNC_LOG="+c.file("syncs"))
	must(c.server.StdinPipe())(t) // The server runs for as long as this is open.
	require.NoError(t, c.server.Start())
	require.Eventually(t, func() bool {
		port, _ := os.ReadFile(c.file("port"))
		c.url = "clickhouse://default@127.0.0.1:" + strings.TrimSpace(string(port)) + "/shop"
		return len(port) > 0
	}, 2*time.Minute, 50*time.Millisecond)
}

func (c *ownClickHouse) kill() {
	_, _ = c.server.Process.Kill(), c.server.Wait() // Wait reports the kill.
}

func (c *ownClickHouse) exec(statement string) {
	db := must(sql.Open("clickhouse", strings.TrimSuffix(c.url, "/shop")))(c.t)
	defer db.Close()
	must(db.ExecContext(c.t.Context(), statement))(c.t)
}

// cutPower kills the server, empties each file that it had not synced as it now is, and starts it again.
// It counts the parts of tables that it broke.
func (c *ownClickHouse) cutPower() (broken int) {
	c.kill()
	synced := "\n" + string(must(os.ReadFile(c.file("syncs")))(c.t))
	require.NoError(c.t, filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		// What is directly in the folder is the test's own.
		if err != nil || !entry.Type().IsRegular() || filepath.Dir(path) == c.dir {
			return err
		}
		var file syscall.Stat_t
		if err := syscall.Stat(path, &file); err != nil {
			return err
		}
		if strings.Contains(synced, fmt.Sprintf("\n%d %d.%d %d\n", file.Ino, file.Mtim.Sec, file.Mtim.Nsec, file.Size)) {
			return nil
		}
		if entry.Name() == "data.bin" {
			broken++
		}
		return os.Truncate(path, 0)
	}))
	c.start()
	return broken
}

func TestClickHouseKeepsEveryCommittedVersionThroughAPowerCut(t *testing.T) {
	for _, policy := range []string{"default", "encrypted"} {
		t.Run(policy, func(t *testing.T) { survivesAPowerCut(t, policy) })
	}
}

func survivesAPowerCut(t *testing.T, policy string) {
	server, db := startOwnClickHouse(t), enginetest.SQLite(t)
	open := func() *catalogtest.Env {
		wh := must(clickhouse.Open(t.Context(), clickhouse.Config{URL: server.url, StoragePolicy: policy}))(t)
		t.Cleanup(func() { require.NoError(t, wh.Close()) })
		return catalogtest.Open(t, catalog.Config{DB: db, Warehouse: wh})
	}
	// withoutSync takes away the settings that format 1 lacked, and returns the name in the warehouse.
	withoutSync := func(env *catalogtest.Env, table string) string {
		lease := must(enginetest.Parts(env.Catalog).Versions.HoldUnchecked(t.Context(), "", version.Want{Table: table}))(t)
		defer lease.Close()
		name := env.Config.Warehouse.Qualify(lease.Sources[0].Relation.Tables[0])
		server.exec("ALTER TABLE " + name + " RESET SETTING fsync_after_insert, fsync_part_directory, min_rows_to_fsync_after_merge")
		return name
	}

	env := open()
	for _, table := range []string{"loaded", "upgraded", "unsynced"} {
		env.LoadText(table, "n integer", "1", "2")
	}
	models := must(model.Open(t.Context(), env.Catalog))(t)
	must(models.Save(t.Context(), env.Member, "", model.Derived{Name: "built", SQL: "SELECT n FROM loaded"}, catalog.SaveOptions{}))(t)
	must(models.Build(t.Context(), env.Member, catalog.Ref{Name: "built"}))(t)

	// Two tables' rows are written again: one after an opening has given it the settings, and one without.
	upgraded := withoutSync(env, "upgraded")
	open()
	server.exec("OPTIMIZE TABLE " + upgraded + " FINAL")
	unsynced := withoutSync(env, "unsynced")
	server.exec("TRUNCATE TABLE " + unsynced)
	server.exec("INSERT INTO " + unsynced + " SELECT number + 1 FROM numbers(2)")
	require.Equal(t, []string{"3"}, env.QueryText("SELECT sum(n) FROM unsynced"))

	require.Equal(t, 1, server.cutPower())
	env = open()
	for _, table := range []string{"loaded", "built", "upgraded"} {
		require.Equal(t, []string{"3"}, env.QueryText("SELECT sum(n) FROM "+table), table)
	}
	_, err := catalog.Select[int](t.Context(), env.Catalog, env.Member, catalog.Query{SQL: "SELECT count(*) FROM unsynced"})
	require.ErrorContains(t, err, "damaged", "the cut loses what was not synced, and that does not read as empty")
}
