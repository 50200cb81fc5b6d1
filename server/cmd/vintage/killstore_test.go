package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store"
	api "github.com/vintage-data/vintage/server/client"
	"github.com/vintage-data/vintage/warehouse"
)

// ledger is a store whose processes are killed, with what they have acknowledged.
type ledger struct {
	*shell
	stores             settings
	token, memberToken string
	env                []string // added to each server's environment
	// leaseTime is each server's. Empty means a second.
	leaseTime string
	// sessions is the name by which PostgreSQL knows the connections of the processes.
	sessions string

	paths    []*writePath
	verified int // releases
}

// newLedger names a place for a store, and makes nothing there.
func newLedger(t *testing.T, stores settings) *ledger {
	l := &ledger{stores: stores, sessions: enginetest.PrivateName(), leaseTime: "15s"}
	if stores.Catalog != "" {
		stores.Catalog += "&application_name=" + l.sessions
	}
	l.shell = newShell(t, "--catalog="+stores.Catalog, "--warehouse="+stores.Warehouse, "--key-file="+stores.KeyFile)
	l.flags = append(l.flags, "--allow-folder", l.dir)
	l.stores.Data = filepath.Join(l.dir, "data")
	return l
}

// prepare fills the store with what the paths need, through a server that it leaves running.
func (l *ledger) prepare() (address string, end func(os.Signal) error) {
	l.token = strings.TrimSpace(l.ok("user", "add", "ann", "--admin", "--group", "ops"))
	address, end = l.start()
	l.memberToken = strings.TrimSpace(l.remote(address, l.token).ok("user", "add", "bob"))
	l.paths = l.writePaths()
	var project apply.Request
	l.each(address, l.paths, func(p *writePath, c *caller) error {
		if p.prepare != nil {
			p.prepare(c)
		}
		return c.err
	})
	for i, p := range l.paths {
		if p.definitions != "" {
			project.Files = append(project.Files, apply.File{Name: fmt.Sprint(i, ".yaml"), Content: p.definitions})
		}
	}
	c := newCaller(l.t.Context(), address, l.token)
	c.post("apply", project)
	c.build()
	require.NoError(l.t, c.err)
	return address, end
}

// each does something for several paths at once, and requires that it succeeds.
func (l *ledger) each(address string, paths []*writePath, do func(*writePath, *caller) error) {
	ctx, cancel := context.WithTimeout(l.t.Context(), 2*time.Minute)
	defer cancel()
	var all errgroup.Group
	errs := make([]error, len(paths))
	all.SetLimit(8)
	for i, p := range paths {
		all.Go(func() error { errs[i] = do(p, newCaller(ctx, address, l.token)); return nil })
	}
	require.NoError(l.t, errors.Join(all.Wait(), errors.Join(errs...)))
}

func (l *ledger) server() *exec.Cmd {
	cmd := l.process("--lease-time", cmp.Or(l.leaseTime, "1s"), "serve", "--addr", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, l.env...)
	return cmd
}

var serverAddress = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// start runs a server in a process of its own. Its end returns once the process has gone.
func (l *ledger) start() (address string, end func(os.Signal) error) {
	cmd := l.server()
	log, err := cmd.StderrPipe()
	require.NoError(l.t, err)
	require.NoError(l.t, cmd.Start())
	var said []string
	for lines := bufio.NewScanner(log); address == "" && lines.Scan(); said = append(said, lines.Text()) {
		address = serverAddress.FindString(lines.Text())
	}
	require.NotEmpty(l.t, address, said)
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return address, func(signal os.Signal) error {
		require.NoError(l.t, cmd.Process.Signal(signal))
		return cmd.Wait()
	}
}

// count keeps no connection, since one that outlived a killed process would spare SQLite its recovery.
func (l *ledger) count(ctx context.Context, from string) (n int, _ error) {
	db, err := openDatabase(l.stores)
	if err != nil {
		return 0, err
	}
	err = db.NewRaw("SELECT count(*) FROM "+from).Scan(ctx, &n)
	return n, errors.Join(err, db.Close())
}

// bury waits until PostgreSQL has ended a killed process's sessions. It then has that process's leases expire after the
// given time, so that no test waits out a lease. On DuckDB they end with the process.
func (l *ledger) bury(leasesLast time.Duration) {
	if l.stores.Catalog == "" {
		return
	}
	t, ctx := l.t, l.t.Context()
	opened, err := openDatabase(l.stores)
	require.NoError(t, err)
	defer opened.Close()
	db, err := store.New(opened)
	require.NoError(t, err)
	for {
		alive, err := store.Query[int](ctx, db, "SELECT pid FROM pg_stat_activity WHERE application_name = ?", l.sessions)
		if require.NoError(t, err); len(alive) == 0 {
			break
		}
		time.Sleep(2 * time.Millisecond)
	}
	if tables, err := db.Tables(ctx); err != nil || slices.Contains(tables, "vintage_leases") {
		require.NoError(t, err)
		_, err = opened.ExecContext(ctx, "UPDATE vintage_leases SET expires_at = ? + ?", db.Now(), leasesLast.Microseconds())
		require.NoError(t, err)
	}
}

// stopAndInspect stops a server that is idle, and requires that the stores hold just what it served.
func (l *ledger) stopAndInspect(address string, end func(os.Signal) error) {
	t, c := l.t, newCaller(l.t.Context(), address, l.token)
	// On DuckDB, starting is enough. On ClickHouse, a dead server's leases must first run out.
	for began := time.Now(); l.stores.Warehouse != "" && c.err == nil && time.Since(began) < time.Minute; time.Sleep(100 * time.Millisecond) {
		if len(l.inspect(nil)) == 0 {
			break
		}
		c.post("/v1/sweep", nil)
	}
	var named []string
	for _, table := range ask[catalog.Page[catalog.Table]](c, http.MethodGet, "tables?limit=1000", nil).Items {
		if table.Stored && table.State == catalog.Active && table.Version > 0 && !table.Restricted && !table.RestrictedInput {
			named = append(named, table.Name)
		}
	}
	require.NoError(t, c.err)
	served, err := api.Select[tableTotal](t.Context(), c.api, api.Query{SQL: tableTotals(named, func(table string) string { return table })})
	require.NoError(t, err)
	require.NoError(t, end(syscall.SIGTERM))
	require.Empty(t, l.inspect(served))
}

type tableTotal struct {
	Name          string
	Copies, Total int
}

// tableTotals is a query for the tableTotal of each table. Those of the soak test's source have no step.
func tableTotals(tables []string, qualify func(string) string) string {
	var selects []string
	for _, table := range tables {
		sum := "sum(step)"
		if table == "order_count" || slices.Contains(shopTables, table) {
			sum = "count(*)"
		}
		selects = append(selects,
			fmt.Sprintf("SELECT '%s' AS name, CAST(count(*) AS BIGINT) AS copies, CAST(coalesce(%s, 0) AS BIGINT) AS total FROM %s",
				table, sum, qualify(table)))
	}
	return strings.Join(selects, " UNION ALL ")
}

// inspect opens the stores with no catalog, which would first recover them. It lists the runs that have not ended, the leases,
// and the tables that no version claims. If it is told what was served, it requires that the stable names show just that.
func (l *ledger) inspect(served []tableTotal) (left []string) {
	t, ctx := l.t, l.t.Context()
	key, err := l.stores.key()
	require.NoError(t, err)
	wh, err := openWarehouse(ctx, l.stores, key)
	require.NoError(t, err)
	defer wh.Close()
	db, err := openDatabase(l.stores)
	require.NoError(t, err)
	defer db.Close()

	var claimed []string
	require.NoError(t, errors.Join(
		db.NewRaw(`SELECT 'run ' || id FROM vintage_runs WHERE ended_at = 0 UNION ALL SELECT 'lease ' || id FROM vintage_leases
			UNION ALL SELECT 'import ' || id FROM vintage_imports UNION ALL SELECT 'spool ' || import_id FROM vintage_spool`).Scan(ctx, &left),
		db.NewRaw("SELECT name FROM vintage_segments").Scan(ctx, &claimed)))
	unmatched := map[string]int{}
	for _, name := range claimed {
		unmatched[name]--
	}
	for _, o := range enginetest.Objects(t, wh, pairing.StorageSchema) {
		unmatched[o.Name.Table]++
	}
	for name, n := range unmatched {
		if n != 0 {
			left = append(left, map[int]string{1: "orphan ", -1: "missing table "}[n]+name)
		}
	}
	if served == nil || key != nil { // No outside tool can read an encrypted DuckDB.
		return left
	}
	var named []string
	for _, o := range enginetest.Objects(t, wh, "default") {
		named = append(named, o.Name.Table)
	}
	sql := tableTotals(named, func(table string) string { return wh.Qualify(warehouse.Name{Schema: "default", Table: table}) })
	rows, err := wh.QueryAll(ctx, warehouse.Query{SQL: sql})
	require.NoError(t, err)
	var shown []tableTotal
	for _, row := range rows {
		shown = append(shown, tableTotal{row[0].String(), int(row[1].Int()), int(row[2].Int())})
	}
	require.ElementsMatch(t, served, shown, "what the stable names show")
	return left
}
