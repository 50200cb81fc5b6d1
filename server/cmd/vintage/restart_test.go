package main

import (
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

const restartDefinitions = `
groups: [{name: ops}]
managed: [{name: notes, writers: [ops], columns: [{name: word, type: string}]}]
datasets: [{name: shop, members: [words]}]
`

func TestAcceptedImportsAreFinishedAfterARestart(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		var stores settings
		if p.ClickHouse {
			stores.Catalog, stores.Warehouse = enginetest.PostgresURL(t), enginetest.ClickHouseURL(t)
		}
		importAcrossARestart(t, stores, os.Kill)
	})
	t.Run("encrypted", func(t *testing.T) { importAcrossARestart(t, settings{KeyFile: newKeyFile(t)}, os.Kill) })
	// This waits out the time that a stop gives to imports, so it is done on one pair of stores.
	t.Run("stopped", func(t *testing.T) { importAcrossARestart(t, settings{}, syscall.SIGTERM) })
}

// storedZip is not compressed, so that a search would find its text.
func storedZip(t *testing.T, content string) string {
	var zipped strings.Builder
	zipper := zip.NewWriter(&zipped)
	for _, name := range []string{"a.csv", "b.csv"} {
		w, err := zipper.CreateHeader(&zip.FileHeader{Name: name})
		require.NoError(t, err)
		_, err = io.WriteString(w, content)
		require.NoError(t, err)
	}
	require.NoError(t, zipper.Close())
	return zipped.String()
}

// slowFile unpacks to far more rows than are read during the test.
func slowFile(t *testing.T) string {
	pack := func(text string) string {
		var packed strings.Builder
		zipper := gzip.NewWriter(&packed)
		_, err := zipper.Write([]byte(text))
		require.NoError(t, errors.Join(err, zipper.Close()))
		return packed.String()
	}
	return pack("n\n") + strings.Repeat(pack(strings.Repeat("1\n", 500_000)), 200)
}

func importAcrossARestart(t *testing.T, stores settings, signal os.Signal) {
	ctx, marker := t.Context(), enginetest.PrivateName()
	shell := newShell(t, "--catalog="+stores.Catalog, "--warehouse="+stores.Warehouse, "--key-file="+stores.KeyFile)
	l := &ledger{shell: shell, stores: stores}
	l.stores.Data = filepath.Join(l.dir, "data")
	l.ok("import", "words", l.file("words.csv", "word\nreleased\n"))
	l.ok("apply", l.file("shop.yaml", restartDefinitions))
	l.ok("release", "shop")
	l.ok("export", "shop@1", filepath.Join(l.dir, "shop.zip"))
	export, err := os.ReadFile(filepath.Join(l.dir, "shop.zip"))
	require.NoError(t, err)
	l.token = strings.TrimSpace(l.ok("user", "add", "ann", "--admin", "--group", "ops"))

	l.env = []string{shutdownTimeVariable + "=1s"}
	address, end := l.start()
	l.env = nil
	c := &client{settings: settings{Server: address, Token: l.token, Space: "default"}}
	start := func(path, content string) []catalog.Run {
		reply, err := decode[struct{ Runs []catalog.Run }](
			c.send(ctx, http.MethodPost, c.inSpace()+path, "application/octet-stream", strings.NewReader(content)))
		require.NoError(t, err)
		return reply.Runs
	}
	await := func(run catalog.Run, until func(catalog.RunState) bool) catalog.Run {
		for deadline := time.Now().Add(2 * time.Minute); !until(run.State); time.Sleep(10 * time.Millisecond) {
			run, err = call[catalog.Run](ctx, c, http.MethodGet, c.inSpace("runs", run.ID), nil)
			require.NoError(t, err)
			require.True(t, time.Now().Before(deadline), "%+v", run)
		}
		return run
	}
	var slow []catalog.Run // They take every slot.
	for _, table := range []string{"w", "x", "y", "z"} {
		run := start("/tables/"+table+"/import", slowFile(t))[0]
		slow = append(slow, await(run, func(state catalog.RunState) bool { return state == catalog.Running }))
	}
	runs := slices.Concat(
		start("/tables/words/import", "word\n"+marker+"first\n"),
		start("/tables/words/import?delimiter=%3B&header_row=2", "title\nword;n\n"+marker+"second;2\n"),
		start("/tables/book/import", storedZip(t, "word\n"+marker+"\n")),
		start("/tables/notes/import?group=ops", "word\n"+marker+"\n"),
		start("/import-package?prefix=copy_", string(export)))
	require.Len(t, runs, 6)
	require.Equal(t, signal == os.Kill, end(signal) != nil)

	disk := &search{roots: []string{l.stores.Data}, marker: regexp.MustCompile("(" + marker + ")"), found: map[string]string{}}
	disk.once()
	require.Empty(t, disk.found, "a saved file is encrypted, with a key or without")

	address, end = l.start()
	c = &client{settings: settings{Server: address, Token: l.token, Space: "default"}}
	server := l.remote(c.Server, l.token)
	for _, run := range slices.Backward(slow) {
		server.ok("run", "cancel", run.ID)
	}
	for _, run := range runs {
		run = await(run, catalog.RunState.Ended)
		require.Equal(t, catalog.Succeeded, run.State, run.Error)
	}
	require.Equal(t, []string{marker + "second,2"}, server.csv("SELECT word, n FROM words"))
	require.Equal(t, []string{marker, marker, marker, "released"}, slices.Concat(server.csv("SELECT word FROM book_a"),
		server.csv("SELECT word FROM book_b"), server.csv("SELECT word FROM notes"), server.csv("SELECT word FROM copy_words")))
	require.NoError(t, end(syscall.SIGTERM))
	l.ok("sweep")
	require.Empty(t, l.inspect(nil))
}
