package main

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing/fstest"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
)

const (
	batchRows       = 500
	mergeRows       = 5
	pairsFrom       = 1_000_000_000
	killDefinitions = `
groups: [{name: ops}]
managed: [{name: notes, writers: [ops], columns: [{name: n, type: integer, key: true}]}]
derived:
  - {name: doubled, retention: 1s, sql: 'SELECT s.batch AS batch, s.n * 2 AS n FROM sales AS s'}
  - {name: planned, sql: 'SELECT 0 AS batch'}
  - {name: follower, sql: 'SELECT batch FROM planned'}
models: [{name: stocked, published: true, retention: 1s, sources: [{table: stock}], columns: [{name: n, key: true}, {name: batch}]}]
rollups: [{name: batches, model: stocked, dimensions: [{name: batch}], measures: [{name: copies, expr: count(*)}]}]
datasets: [{name: shop, members: [sales, doubled, notes]}]
`
)

// ledger is what a server has acknowledged. Each kind of work has its own fields.
type ledger struct {
	*shell
	stores settings
	source *sql.DB
	token  string
	env    []string // added to each server's environment
	// leaseTime is each server's. Empty means a second.
	leaseTime string

	batchesSent, batch  int
	built               int // a version of doubled
	mergesSent, merged  int
	notesSent           int
	notes               []string
	pairsSent           int
	pairs               []string // the first note of each pair that was accepted
	pairRuns, zipRuns   []catalog.Run
	labelsSent          int
	labels              map[int]string // by the release's number
	plansSent, promoted int
	verified            int
	interrupted         int // runs
}

func batchOf(batch int) []byte {
	rows := []byte("batch,n\n")
	for n := range batchRows {
		rows = fmt.Appendf(rows, "%d,%d\n", batch, n)
	}
	return rows
}

func (l *ledger) importBatch(ctx context.Context, c *client) error {
	l.batchesSent++
	path := filepath.Join(l.dir, "sales.csv")
	if err := os.WriteFile(path, batchOf(l.batchesSent+1), 0o600); err != nil {
		return err
	}
	var said strings.Builder
	if run(ctx, []string{"--server", c.Server, "--token", c.Token, "import", "sales", path}, console{nil, io.Discard, &said}) != 0 {
		return errors.New(said.String())
	}
	l.batch = l.batchesSent + 1
	return nil
}

// mergeStock moves a few rows of stock to a new batch, and has the tables that read it follow.
func (l *ledger) mergeStock(ctx context.Context, c *client) error {
	l.mergesSent++
	rows := "batch,n\n"
	for i := range mergeRows {
		rows += fmt.Sprintf("%d,%d\n", l.mergesSent+1, (l.mergesSent*mergeRows+i)%batchRows)
	}
	runs, err := decode[struct{ Runs []catalog.Run }](
		c.send(ctx, http.MethodPost, c.inSpace("tables", "stock", "import")+"?mode=merge", "text/csv", strings.NewReader(rows)))
	if err := cmp.Or(err, watch(ctx, c, runs.Runs)); err != nil {
		return err
	}
	l.merged = l.mergesSent + 1
	_, err = call[struct{}](ctx, c, http.MethodPost, c.inSpace("build")+"?wait=true", buildCommand{Tables: []string{"batches"}})
	return err
}

func (l *ledger) build(ctx context.Context, c *client) error {
	reply, err := call[struct{ Runs []catalog.Run }](ctx, c, http.MethodPost, c.inSpace("build")+"?wait=true", buildCommand{Tables: []string{"doubled"}, Force: true})
	for _, run := range reply.Runs {
		if run.Table == "doubled" && run.State == catalog.Succeeded {
			l.built = run.Version
		} else if run.Error != "" {
			return errors.New(run.Error)
		}
	}
	return err
}

// planAndPromote gives planned a new batch, which follower must get with it.
func (l *ledger) planAndPromote(ctx context.Context, c *client) error {
	l.plansSent++
	body := fmt.Appendf(nil, `{"name": "planned", "sql": "SELECT %d AS batch"}`, l.plansSent)
	request := catalog.PlanRequest{Definitions: []catalog.Definition{{Origin: "derived", Body: body}}}
	plan, err := call[planReport](ctx, c, http.MethodPost, c.inSpace("plans"), request)
	if err == nil {
		err = c.do(ctx, http.MethodPost, c.inSpace("plans", plan.ID, "promote"), nil)
	}
	if err == nil {
		l.promoted = l.plansSent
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

func startImport(ctx context.Context, c *client, table string, file io.Reader) ([]catalog.Run, error) {
	reply, err := decode[struct{ Runs []catalog.Run }](c.send(ctx, http.MethodPost, c.inSpace("tables", table, "import"), "application/octet-stream", file))
	return reply.Runs, err
}

// watch returns when all of the runs have succeeded.
func watch(ctx context.Context, c *client, runs []catalog.Run) (err error) {
	for _, run := range runs {
		for err == nil && !run.State.Ended() {
			time.Sleep(10 * time.Millisecond)
			run, err = call[catalog.Run](ctx, c, http.MethodGet, c.inSpace("runs", run.ID), nil)
		}
		if err == nil && run.State != catalog.Succeeded {
			err = fmt.Errorf("an import ended as %s: %s", run.State, run.Error)
		}
	}
	return err
}

// importPair adds two notes that sum to -1, apart from those of writeNote.
func (l *ledger) importPair(ctx context.Context, c *client) error {
	l.pairsSent++
	n := pairsFrom + l.pairsSent
	runs, err := startImport(ctx, c, "notes", strings.NewReader(fmt.Sprintf("n\n%d\n%d\n", n, -1-n)))
	if err != nil {
		return err
	}
	l.pairs, l.pairRuns = append(l.pairs, strconv.Itoa(n)), append(l.pairRuns, runs...)
	return watch(ctx, c, runs)
}

// importZip has runs that are pending while it works.
func (l *ledger) importZip(ctx context.Context, c *client) error {
	var file bytes.Buffer
	zipper := zip.NewWriter(&file)
	if err := errors.Join(zipper.AddFS(fstest.MapFS{"a.csv": {Data: batchOf(1)}, "b.csv": {Data: batchOf(2)}}), zipper.Close()); err != nil {
		return err
	}
	runs, err := startImport(ctx, c, "zipped", &file)
	l.zipRuns = append(l.zipRuns, runs...)
	return cmp.Or(err, watch(ctx, c, runs))
}

func (l *ledger) release(ctx context.Context, c *client) error {
	l.labelsSent++
	request := releaseCommand{Label: fmt.Sprint("r", l.labelsSent), Build: true}
	made, err := call[release.Release](ctx, c, http.MethodPost, c.inSpace("datasets", "shop", "releases"), request)
	if err != nil {
		return err
	}
	l.labels[made.Number] = made.Label
	_, err = actOnRelease[release.Release](ctx, c, "shop@"+made.Label, "digests", nil)
	return err
}
