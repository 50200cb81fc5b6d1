package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// start runs a server in a process of its own. Its end returns once the process has gone.
func (l *ledger) start() (address string, end func(os.Signal) error) {
	cmd := l.process("--lease-time", cmp.Or(l.leaseTime, "1s"), "serve", "--addr", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, l.env...)
	log, err := cmd.StderrPipe()
	require.NoError(l.t, err)
	require.NoError(l.t, cmd.Start())
	var said []string
	for lines := bufio.NewScanner(log); address == "" && lines.Scan(); said = append(said, lines.Text()) {
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text())
	}
	require.NotEmpty(l.t, address, said)
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return address, func(signal os.Signal) error {
		require.NoError(l.t, cmd.Process.Signal(signal))
		return cmd.Wait()
	}
}

// passing are refusals that a busy server may rightly give.
var passing = regexp.MustCompile(`nothing has changed|lost its lease|was interrupted`)

func (l *ledger) kindsOfWork() []func(context.Context, *client) error {
	return []func(context.Context, *client) error{
		l.importBatch, l.importZip, l.importPair, l.mergeStock, l.capture, l.build, l.planAndPromote, l.writeNote, l.release,
		new(sweepCommand).Run,
	}
}

// workUntilKilled does all kinds of work at once, and kills the server a moment after one kind,
// chosen at random, has succeeded.
func (l *ledger) workUntilKilled(random *rand.Rand) {
	address, end := l.start()
	kinds := l.kindsOfWork()
	awaited, delay := random.IntN(len(kinds)), time.Duration(random.IntN(100_000))*time.Microsecond
	working, stop := context.WithCancel(l.t.Context())
	outcomes := make(chan error, 2*len(kinds))
	var workers sync.WaitGroup
	for i, work := range kinds {
		workers.Go(func() {
			c := &client{settings: settings{Server: address, Token: l.token, Space: "default"}, console: console{nil, io.Discard, io.Discard}}
			for succeeded := sync.OnceFunc(func() { outcomes <- nil }); working.Err() == nil; {
				switch err := work(l.t.Context(), c); {
				case err == nil && i == awaited:
					succeeded()
				case err != nil && working.Err() == nil && !passing.MatchString(err.Error()):
					outcomes <- err
					return
				}
			}
		})
	}
	err := <-outcomes
	time.Sleep(delay)
	stop()
	require.EqualError(l.t, end(os.Kill), "signal: killed")
	workers.Wait()
	close(outcomes)
	for later := range outcomes {
		err = errors.Join(err, later)
	}
	require.NoError(l.t, err)
}

// inspect opens the stores with no catalog, which would first recover them. It lists the runs that have
// not ended, the leases, the tables that no version claims, and the stable names that show other rows
// than batches.
func (l *ledger) inspect(batches map[string]string) (left []string) {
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
		db.NewRaw("SELECT name FROM vintage_segments").Scan(ctx, &claimed),
		db.NewRaw("SELECT count(*) FROM vintage_runs WHERE state = 'failed'").Scan(ctx, &l.interrupted)))
	objects := enginetest.Objects(t, wh, pairing.StorageSchema)
	unmatched := map[string]int{}
	for _, name := range claimed {
		unmatched[name]--
	}
	for _, o := range objects {
		unmatched[o.Name.Table]++
	}
	for name, n := range unmatched {
		if n != 0 {
			left = append(left, map[int]string{1: "orphan ", -1: "missing table "}[n]+name)
		}
	}
	if key != nil {
		return left // No outside tool can read an encrypted DuckDB.
	}
	for table, batch := range batches {
		stable := warehouse.Relation{Schema: warehouse.Schema{{Name: "batch", Type: warehouse.Type{Kind: warehouse.Integer}}}, Tables: []warehouse.Name{{Schema: "default", Table: table}}}
		rows, err := wh.QueryAll(ctx, wh.Scan(stable))
		require.NoError(t, err)
		if shown := rows[0][0].String(); shown != batch {
			left = append(left, "the stable name "+table+" at batch "+shown)
		}
	}
	return left
}

// finishImports requires that every import which was accepted succeeds.
func (l *ledger) finishImports(address string) {
	c := &client{settings: settings{Server: address, Token: l.token, Space: "default"}}
	ctx, cancel := context.WithTimeout(l.t.Context(), 2*time.Minute)
	defer cancel()
	require.NoError(l.t, watch(ctx, c, slices.Concat(l.pairRuns, l.zipRuns)))
	// These wait for any that was accepted while the server was killed, with no answer.
	require.NoError(l.t, errors.Join(l.importPair(ctx, c), l.importZip(ctx, c), l.mergeStock(ctx, c)))
}

// restartAndCheck starts a server again, and compares what it serves with what was acknowledged.
func (l *ledger) restartAndCheck() {
	t := l.t
	address, end := l.start()
	server := l.remote(address, l.token)
	l.finishImports(address)
	// On DuckDB, starting is enough. On ClickHouse, the dead server's leases must first run out.
	for began := time.Now(); l.stores.Warehouse != "" && len(l.inspect(nil)) > 0 && time.Since(began) < time.Minute; {
		time.Sleep(200 * time.Millisecond)
		server.ok("sweep")
	}

	batches := map[string]string{}
	for table, least := range map[string]int{"sales": l.batch, "doubled": 1} {
		found := server.csv("SELECT batch, count(*) AS copies, count(DISTINCT n) AS numbers FROM " + table + " GROUP BY batch")
		require.Len(t, found, 1, table)
		batch, counts, _ := strings.Cut(found[0], ",")
		require.Equal(t, fmt.Sprintf("%d,%[1]d", batchRows), counts, table)
		number, err := strconv.Atoi(batch)
		require.NoError(t, err)
		require.GreaterOrEqual(t, number, least, table)
		batches[table] = batch
	}
	promoted := server.csv(fmt.Sprint("SELECT p.batch FROM planned AS p JOIN follower AS f ON f.batch = p.batch WHERE p.batch >= ", l.promoted))
	require.Len(t, promoted, 1, "a promotion is whole or absent, and there if it was acknowledged")
	batches["planned"], batches["follower"] = promoted[0], promoted[0]
	c := &client{settings: settings{Server: address, Token: l.token, Space: "default"}}
	doubled, err := call[catalog.Table](t.Context(), c, http.MethodGet, c.inSpace("tables", "doubled"), nil)
	require.NoError(t, err)
	require.GreaterOrEqual(t, doubled.Version, l.built)
	l.checkCaptures(server, c)
	stock := server.csv("SELECT batch, count(*) FROM stock GROUP BY batch ORDER BY batch")
	require.Equal(t, stock, server.csv("SELECT batch, copies FROM batches ORDER BY batch"), "what was built from the changes")
	require.Equal(t, fmt.Sprint(l.merged, ",", mergeRows), stock[len(stock)-1])
	require.Equal(t, []string{fmt.Sprintf("%d,%[1]d", batchRows)}, server.csv("SELECT count(*) AS copies, count(DISTINCT n) AS numbers FROM stocked"))
	notes := map[string]int{}
	for _, n := range server.csv("SELECT n FROM notes") {
		notes[n]++
	}
	for _, n := range slices.Concat(l.notes, l.pairs) {
		require.Equal(t, 1, notes[n], "note %s", n)
	}
	for n := pairsFrom + 1; n <= pairsFrom+l.pairsSent; n++ {
		require.Equal(t, notes[strconv.Itoa(n)], notes[strconv.Itoa(-1-n)], "an import of records is whole or absent")
	}

	latest, err := call[release.Release](t.Context(), c, http.MethodGet, c.inSpace("datasets", "shop", "releases", "latest"), nil)
	require.NoError(t, err)
	for number := range l.labels {
		require.LessOrEqual(t, number, latest.Number)
	}
	for ; l.verified < latest.Number; l.verified++ {
		server.ok("verify", "shop@"+cmp.Or(l.labels[l.verified+1], strconv.Itoa(l.verified+1)))
	}

	require.NoError(t, end(syscall.SIGTERM))
	require.Empty(t, l.inspect(batches))
}

func numberFrom(t *testing.T, variable, otherwise string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), otherwise))
	require.NoError(t, err, variable)
	return n
}

func TestKilledServerLosesNothing(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		var stores settings
		if p.ClickHouse {
			stores.Catalog, stores.Warehouse = enginetest.PostgresURL(t), enginetest.ClickHouseURL(t)
		}
		killRepeatedly(t, stores)
	})
	t.Run("encrypted", func(t *testing.T) { killRepeatedly(t, settings{KeyFile: newKeyFile(t)}) })
}

// newLedger fills new stores with what the kinds of work need.
func newLedger(t *testing.T, stores settings) *ledger {
	shell := newShell(t, "--catalog="+stores.Catalog, "--warehouse="+stores.Warehouse, "--key-file="+stores.KeyFile)
	stores.Data = filepath.Join(shell.dir, "data")
	l := &ledger{shell: shell, stores: stores, batch: 1, labels: map[int]string{1: "first"}}
	l.ok("import", "sales", l.file("sales.csv", string(batchOf(1))))
	l.ok("import", "stock", l.file("stock.csv", string(batchOf(1))), "--key", "n")
	l.ok("apply", l.file("shop.yaml", killDefinitions))
	l.openSource()
	l.ok("build")
	l.ok("release", "shop", "--label", "first")
	l.token = strings.TrimSpace(l.ok("user", "add", "ann", "--admin", "--group", "ops"))
	return l
}

func killRepeatedly(t *testing.T, stores settings) {
	kills, seed := numberFrom(t, "VINTAGE_TEST_KILLS", "2"), numberFrom(t, "VINTAGE_TEST_SEED", "1")
	l := newLedger(t, stores)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	for kill := 1; kill <= kills; kill++ {
		l.workUntilKilled(random)
		if kill == kills {
			l.verified = 0 // A later kill must not have harmed an earlier release.
		}
		l.restartAndCheck()
		t.Logf("kill %d: batch %d, version %d of the build, %d records, %d releases, %d runs interrupted",
			kill, l.batch, l.built, len(l.notes), l.verified, l.interrupted)
	}
}
