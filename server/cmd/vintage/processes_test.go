package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/warehouse"
)

// cluster is a PostgreSQL catalog and a ClickHouse warehouse, with tables defined and not built.
// Table t1 adds one to each number of t0, t2 to each of t1, and so on in chains of five.
type cluster struct {
	*shell
	catalogURL, warehouseURL string
}

func newCluster(t *testing.T, tables int) cluster {
	c := cluster{catalogURL: enginetest.PostgresURL(t), warehouseURL: enginetest.ClickHouseURL(t)}
	c.shell = newShell(t, "--catalog", c.catalogURL, "--warehouse", c.warehouseURL)
	c.ok("import", "source", c.file("source.csv", "n\n10\n20\n"))
	definitions := "derived:\n"
	for i := range tables {
		input := fmt.Sprint("t", i-1)
		if i%5 == 0 {
			input = "source"
		}
		definitions += fmt.Sprintf("  - {name: t%d, sql: 'SELECT x.n + 1 AS n FROM %s AS x'}\n", i, input)
	}
	c.ok("apply", c.file("tables.yaml", definitions))
	return c
}

// through is the same cluster, with its warehouse behind a proxy.
func (c cluster) through(line *proxy.Proxy, flags ...string) *shell {
	return newShell(c.t, slices.Concat([]string{"--catalog", c.catalogURL, "--warehouse", line.URL}, flags)...)
}

// builds counts the runs that were builds, by their state.
func (c cluster) builds() map[string]int {
	db, err := catalogdb.Postgres(c.catalogURL)
	require.NoError(c.t, err)
	defer db.Close()
	var states []string
	require.NoError(c.t, db.NewRaw("SELECT state FROM vintage_runs WHERE table_name <> 'source'").Scan(c.t.Context(), &states))
	counts := map[string]int{}
	for _, state := range states {
		counts[state]++
	}
	return counts
}

// requireBuiltOnce checks each table's version and rows, and that the warehouse holds nothing more.
func (c cluster) requireBuiltOnce(tables int) {
	require.Equal(c.t, tables, c.builds()["succeeded"])
	require.Equal(c.t, tables, strings.Count(c.ok("build"), "skipped    version 1, 2 rows"))
	wh := clickhousetest.Open(c.t, c.warehouseURL)
	for i := range tables {
		stable := wh.Qualify(warehouse.Name{Schema: "default", Table: fmt.Sprint("t", i)})
		rows, err := wh.QueryAll(c.t.Context(), warehouse.Query{SQL: "SELECT sum(n) FROM " + stable})
		require.NoError(c.t, err)
		require.EqualValues(c.t, 32+2*(i%5), rows[0][0].Int(), stable)
	}
	require.Len(c.t, enginetest.Objects(c.t, wh, ""), 2*(tables+1), "a table and a view for each, and for the source")
}

// begin starts a process, and returns a function that requires it to end well.
func begin(t *testing.T, cmd *exec.Cmd) (finish func()) {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(t, cmd.Start())
	return func() {
		err := cmd.Wait()
		require.NoError(t, err, output.String())
	}
}

func TestTwoProcessesCommitEachVersionOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 20)
	finishOne, finishOther := begin(t, c.process("build")), begin(t, c.process("build"))
	finishOne()
	finishOther()
	require.Equal(t, map[string]int{"succeeded": 20, "skipped": 20}, c.builds())
	c.requireBuiltOnce(20)
}

func TestKilledProcessLeavesItsTablesToTheOther(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 20)
	line := proxy.New(t, c.warehouseURL)
	filling := line.Hold("INSERT INTO")
	victim := c.through(line, "--lease-time", "2s").process("build")
	require.NoError(t, victim.Start())
	<-filling // It now holds a lease, and has made a table.

	finish := begin(t, c.process("build"))
	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	finish()

	require.Positive(t, c.builds()["failed"])
	c.ok("sweep")
	c.requireBuiltOnce(20)
}

func TestUnreachableWarehouseRefusesABuild(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	line := proxy.New(t, c.warehouseURL)
	line.Cut()
	require.Contains(t, c.through(line).refused("build"), "ClickHouse is not answering")
	require.Empty(t, c.builds())
}

func TestWorkGoesOnWhenALostWarehouseReturns(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.ok("build")
	c.ok("import", "source", c.file("source.csv", "n\n500\n"))
	token := strings.TrimSpace(c.ok("user", "add", "ops", "--admin"))
	line := proxy.New(t, c.warehouseURL)
	remote := c.remote(c.through(line).serve(), token)

	filling, ended := line.Hold("INSERT INTO"), make(chan outcome)
	go func() { ended <- remote.run("build") }()
	<-filling
	line.Cut()
	got := <-ended
	require.Equal(t, 1, got.status)
	require.Contains(t, got.out, "t0  failed")
	require.Contains(t, got.err, "ClickHouse is not answering")

	line.Restore()
	require.Equal(t, []string{"11", "21"}, remote.csv("SELECT n FROM t0 ORDER BY n"))
	require.Contains(t, remote.ok("build"), "version 2, 1 row")
	require.Equal(t, []string{"501"}, remote.csv("SELECT n FROM t0"))
}

func TestSecondProcessOnADuckDBFileIsToldOfServer(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.serve()
	second := sh.process("query", "SELECT 1")
	output, err := second.CombinedOutput()
	require.Error(t, err)
	require.Equal(t, 1, second.ProcessState.ExitCode())
	require.Contains(t, string(output), "--server")
}

func TestWarehouseURLTakesAStoragePolicy(t *testing.T) {
	t.Parallel()
	address := enginetest.ClickHouseURL(t)
	sh := newShell(t, "--warehouse", address+"?storage_policy=encrypted")
	sh.ok("import", "source", sh.file("source.csv", "n\n1\n"))
	var policy string
	require.NoError(t, clickhousetest.Connect(t).QueryRowContext(t.Context(),
		"SELECT storage_policy FROM system.tables WHERE engine = 'MergeTree' AND startsWith(database, ?)", address[strings.LastIndex(address, "/")+1:]).Scan(&policy))
	require.Equal(t, "encrypted", policy)

	for _, wrong := range []string{"mysql://me:hunter2@127.0.0.1/x", "clickhouse://me:hunter2%@127.0.0.1/x", address + "?engine=SummingMergeTree"} {
		got := newShell(t, "--warehouse", wrong).run("build")
		require.Equal(t, 2, got.status, wrong)
		require.NotContains(t, got.err, "hunter2")
	}
}
