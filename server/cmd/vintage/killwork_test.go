package main

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
)

const (
	batchRows       = 500
	pairsFrom       = 1_000_000_000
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
	token  string

	batchesSent, batch int
	built              int // a version of doubled
	notesSent          int
	notes              []string
	pairsSent          int
	pairs              []string // the first note of each pair that was imported
	labelsSent         int
	labels             map[int]string // by the release's number
	verified           int
	interrupted        int // runs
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

func (l *ledger) writeNote(ctx context.Context, c *client) error {
	l.notesSent++
	body := fmt.Sprintf(`{"group":"ops","values":{"n":%d}}`, l.notesSent)
	_, err := decode[struct{}](c.send(ctx, http.MethodPost, c.inSpace("tables", "notes", "records"), "application/json", strings.NewReader(body)))
	if err == nil {
		l.notes = append(l.notes, strconv.Itoa(l.notesSent))
	}
	return err
}

// startAndWatch starts an import, and returns when all of its runs have succeeded.
func startAndWatch(ctx context.Context, c *client, table string, file io.Reader) error {
	reply, err := decode[struct{ Runs []catalog.Run }](c.send(ctx, http.MethodPost, c.inSpace("tables", table, "import"), "application/octet-stream", file))
	for _, run := range reply.Runs {
		for err == nil && !run.State.Ended() {
			run, err = call[catalog.Run](ctx, c, http.MethodGet, c.inSpace("runs", run.ID), nil)
		}
		if err == nil && run.State != catalog.Succeeded {
			err = errors.New(run.Error)
		}
	}
	return err
}

// importPair adds two notes that sum to -1, apart from those of writeNote.
func (l *ledger) importPair(ctx context.Context, c *client) error {
	l.pairsSent++
	n := pairsFrom + l.pairsSent
	err := startAndWatch(ctx, c, "notes", strings.NewReader(fmt.Sprintf("n\n%d\n%d\n", n, -1-n)))
	if err == nil {
		l.pairs = append(l.pairs, strconv.Itoa(n))
	}
	return err
}

// importZip has runs that are pending while it works.
func importZip(ctx context.Context, c *client) error {
	var file bytes.Buffer
	zipper := zip.NewWriter(&file)
	if err := errors.Join(zipper.AddFS(fstest.MapFS{"a.csv": {Data: batchOf(1)}, "b.csv": {Data: batchOf(2)}}), zipper.Close()); err != nil {
		return err
	}
	return startAndWatch(ctx, c, "zipped", &file)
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
