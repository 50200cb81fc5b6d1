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
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/enginetest"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	batchRows       = 500
	killDefinitions = `
groups: [{name: ops}]
managed: [{name: notes, writers: [ops], columns: [{name: n, type: integer, key: true}]}]
derived: [{name: doubled, retention: 1s, sql: 'SELECT s.batch AS batch, s.n * 2 AS n FROM sales AS s'}]
datasets: [{name: shop, members: [sales, doubled, notes]}]
`
)

// ledger is what a server has acknowledged. Each kind of work has its own fields.
type ledger struct {
	*shell
	stores settings

	batchesSent, batch int
	built              int // a version of doubled
	notesSent          int
	notes              []string
	labelsSent         int
	labels             map[int]string // by the release's number
	verified           int
}

func (l *ledger) importBatch(ctx context.Context, c *client) error {
	l.batchesSent++
	rows := []byte("batch,n\n")
	for n := range batchRows {
		rows = fmt.Appendf(rows, "%d,%d\n", l.batchesSent+1, n)
	}
	path := filepath.Join(l.dir, "sales.csv")
	if err := os.WriteFile(path, rows, 0o600); err != nil {
		return err
	}
	var said strings.Builder
	if run(ctx, []string{"--server", c.Server, "--token", c.Token, "import", "sales", path}, console{nil, io.Discard, &said}) != 0 {
		return errors.New(said.String())
	}
	l.batch = l.batchesSent + 1
	return nil
}

func (l *ledger) build(ctx context.Context, c *client) error {
	reply, err := call[struct{ Runs []catalog.Run }](ctx, c, http.MethodPost, c.inSpace("build"), buildCommand{Tables: []string{"doubled"}, Force: true})
	for _, run := range reply.Runs {
		if run.Table == "doubled" && run.State == catalog.Succeeded {
			l.built = run.Version
		} else if run.Error != "" {
			return errors.New(run.Error)
		}
	}
	return err
}

func (l *ledger) writeNote(ctx context.Context, c *client) error {
	l.notesSent++
	body := fmt.Sprintf(`{"group":"ops","values":{"n":%d}}`, l.notesSent)
	_, err := decode[struct{}](c.send(ctx, http.MethodPost, c.inSpace("tables", "notes", "records"), "application/json", strings.NewReader(body)))
	if err == nil {
		l.notes = append(l.notes, strconv.Itoa(l.notesSent))
	}
	return err
}

func (l *ledger) release(ctx context.Context, c *client) error {
	l.labelsSent++
	made, err := call[release.Release](ctx, c, http.MethodPost, c.inSpace("datasets", "shop", "releases"), releaseCommand{Label: fmt.Sprint("r", l.labelsSent)})
	if err != nil {
		return err
	}
	l.labels[made.Number] = made.Label
	_, err = actOnRelease[release.Release](ctx, c, "shop@"+made.Label, "digests", nil)
	return err
}

// start runs a server in a process of its own. Its kill returns once the process has gone.
func (l *ledger) start() (address string, kill func()) {
	cmd := l.process("--lease-time", "1s", "serve", "--addr", "127.0.0.1:0")
	log, err := cmd.StderrPipe()
	require.NoError(l.t, err)
	require.NoError(l.t, cmd.Start())
	var said []string
	for lines := bufio.NewScanner(log); address == "" && lines.Scan(); said = append(said, lines.Text()) {
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text())
	}
	require.NotEmpty(l.t, address, said)
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return address, func() {
		require.NoError(l.t, cmd.Process.Kill())
		require.EqualError(l.t, cmd.Wait(), "signal: killed")
	}
}

// passing are refusals that a busy server may rightly give.
var passing = regexp.MustCompile(`nothing has changed|lost its lease|was interrupted`)

// workUntilKilled does all kinds of work at once, and kills the server a moment after one kind,
// chosen at random, has succeeded.
func (l *ledger) workUntilKilled(random *rand.Rand, token string) {
	address, kill := l.start()
	kinds := []func(context.Context, *client) error{l.importBatch, l.build, l.writeNote, l.release, new(sweepCommand).Run}
	awaited, delay := random.IntN(len(kinds)), time.Duration(random.IntN(100_000))*time.Microsecond
	working, stop := context.WithCancel(l.t.Context())
	outcomes := make(chan error, 2*len(kinds))
	var workers sync.WaitGroup
	for i, work := range kinds {
		workers.Go(func() {
			c := &client{settings: settings{Server: address, Token: token, Space: "default"}, console: console{nil, io.Discard, io.Discard}}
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
	kill()
	workers.Wait()
	close(outcomes)
	for later := range outcomes {
		err = errors.Join(err, later)
	}
	require.NoError(l.t, err)
}

// leftovers lists the runs that are running, the leases, and the tables that no version claims.
func (l *ledger) leftovers(cat *catalog.Catalog) []string {
	ctx, ext := l.t.Context(), cat.Extension()
	left, err := store.Query[string](ctx, ext.DB(), "SELECT 'run ' || id FROM vintage_runs WHERE state = 'running' UNION ALL SELECT 'lease ' || id FROM vintage_leases")
	require.NoError(l.t, err)
	claimed, err := store.Query[string](ctx, ext.DB(), "SELECT name FROM vintage_segments")
	require.NoError(l.t, err)
	objects, err := ext.Warehouse().List(ctx, warehouse.Name{Schema: catalog.StorageSchema})
	require.NoError(l.t, err)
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
	return left
}

// check opens the stores as a server does, and compares them with what was acknowledged. It
// verifies the releases that it has not yet.
func (l *ledger) check() {
	t, ctx := l.t, l.t.Context()
	var out strings.Builder
	c := &client{settings: l.stores, console: console{nil, &out, io.Discard}}
	require.NoError(t, c.connect(ctx))
	defer func() { require.NoError(t, c.close()) }()
	cat := c.instance.Catalog

	// On DuckDB, opening is enough. On ClickHouse, the dead server's leases must first run out.
	for began := time.Now(); l.stores.Warehouse != "" && len(l.leftovers(cat)) > 0 && time.Since(began) < time.Minute; {
		time.Sleep(200 * time.Millisecond)
		_, err := cat.Sweep(ctx, operator)
		require.NoError(t, err)
	}
	require.Empty(t, l.leftovers(cat))

	query := func(sql string) []warehouse.Row {
		reader, err := cat.Query(ctx, operator, catalog.Query{Space: "default", SQL: sql})
		require.NoError(t, err)
		rows, err := warehouse.ReadAll(ctx, reader)
		require.NoError(t, err)
		return rows
	}
	for table, least := range map[string]int{"sales": l.batch, "doubled": 1} {
		batches := query("SELECT batch, count(*) AS n FROM " + table + " GROUP BY batch")
		require.Len(t, batches, 1, table)
		require.GreaterOrEqual(t, int(batches[0][0].Int()), least, table)
		require.EqualValues(t, batchRows, batches[0][1].Int(), table)
	}
	doubled, err := cat.Table(ctx, operator, catalog.Ref{Space: "default", Name: "doubled"})
	require.NoError(t, err)
	require.GreaterOrEqual(t, doubled.Version, l.built)
	notes := map[string]int{}
	for _, row := range query("SELECT n FROM notes") {
		notes[row[0].String()]++
	}
	for _, n := range l.notes {
		require.Equal(t, 1, notes[n], "note %s", n)
	}

	latest, err := call[release.Release](ctx, c, http.MethodGet, c.inSpace("datasets", "shop", "releases", "latest"), nil)
	require.NoError(t, err)
	for number := range l.labels {
		require.LessOrEqual(t, number, latest.Number)
	}
	for ; l.verified < latest.Number; l.verified++ {
		name := "shop@" + cmp.Or(l.labels[l.verified+1], strconv.Itoa(l.verified+1))
		require.NoError(t, (&verifyCommand{What: name}).Run(ctx, c), name)
	}
}

func numberFrom(t *testing.T, variable, otherwise string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), otherwise))
	require.NoError(t, err, variable)
	return n
}

func TestKilledServerLosesNothing(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		stores := settings{Space: "default"}
		if p.ClickHouse {
			stores.Catalog, stores.Warehouse = enginetest.PostgresURL(t), enginetest.ClickHouseURL(t)
		}
		killRepeatedly(t, stores)
	})
	t.Run("encrypted", func(t *testing.T) { killRepeatedly(t, settings{Space: "default", KeyFile: newKeyFile(t)}) })
}

func killRepeatedly(t *testing.T, stores settings) {
	kills, seed := numberFrom(t, "VINTAGE_TEST_KILLS", "3"), numberFrom(t, "VINTAGE_TEST_SEED", "1")
	l := &ledger{shell: newShell(t, "--catalog="+stores.Catalog, "--warehouse="+stores.Warehouse, "--key-file="+stores.KeyFile), stores: stores, batch: 1, labels: map[int]string{1: "first"}}
	l.stores.Data = filepath.Join(l.dir, "data")
	l.ok("import", "sales", l.file("sales.csv", "batch,n\n"+strings.Repeat("1,7\n", batchRows)))
	l.ok("apply", l.file("shop.yaml", killDefinitions))
	l.ok("build")
	l.ok("release", "shop", "--label", "first")
	token := strings.TrimSpace(l.ok("user", "add", "ann", "--admin", "--group", "ops"))

	random := rand.New(rand.NewPCG(uint64(seed), 0))
	for kill := 1; kill <= kills; kill++ {
		l.workUntilKilled(random, token)
		if kill == kills {
			l.verified = 0 // A later kill must not have harmed an earlier release.
		}
		l.check()
		t.Logf("kill %d: batch %d, version %d of the build, %d records, %d releases", kill, l.batch, l.built, len(l.notes), l.verified)
	}
}
