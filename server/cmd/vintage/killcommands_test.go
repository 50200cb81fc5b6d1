package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// killedRun is a command that writes with no server, on stores of its own.
type killedRun struct {
	*ledger
	args []string
	// check follows the command's end or death. It tells whether the command had taken effect.
	check func() bool
}

var killedCommands = []struct {
	name    string
	prepare func(*testing.T, *killer) killedRun
}{
	{"open a store of format 1", killedMigration},
	{"vintage rotate key", killedKeyRotation},
	{"vintage rotate secrets-key", killedSecretsRotation},
	{"vintage backup", killedBackup},
	{"vintage restore", killedRestore},
}

// killCommands shares the kills among the commands. A run that ends before its kill is checked too, and is no kill.
func (k *killer) killCommands(t *testing.T, kills int) {
	for i, command := range killedCommands {
		share := (kills + len(killedCommands) - 1 - i) / len(killedCommands)
		for ran := true; ran && k.of(command.name).cut < share && !t.Failed(); {
			ran = false // The flag -run may leave it out.
			t.Run(command.name, func(t *testing.T) {
				ran = true
				// A first run shows how long the command takes. For a single kill, a server's start is a good enough guess.
				took := k.of(command.name).took
				if share == 1 {
					took = cmp.Or(took, k.of(recovery).took)
				}
				k.killCommand(t, command.name, command.prepare(t, k), took)
			})
		}
	}
}

func (k *killer) killCommand(t *testing.T, name string, run killedRun, took time.Duration) {
	var said bytes.Buffer
	cmd := run.process(run.args...)
	cmd.Stderr = &said
	began := time.Now()
	require.NoError(t, cmd.Start())
	if took > 0 {
		// The first part of the time goes on starting the program. Kill fails only if that has ended.
		defer time.AfterFunc(took/5+k.upTo(took*4/5), func() { _ = cmd.Process.Kill() }).Stop()
	}
	err := cmd.Wait()
	if err == nil {
		k.acknowledged(name, began)
		require.True(t, run.check(), "the command succeeded, and had no effect")
		return
	}
	require.EqualError(t, err, "signal: killed", said.String())
	k.ofCommands++
	k.cut(name)
	run.bury(0)
	if run.check() {
		k.tookEffect(name)
	}
}

const smallProject = `
groups: [{name: ops}]
files: [{name: words, path: words.csv}]
managed: [{name: notes, writers: [ops], columns: [{name: word, type: string, key: true}]}]
connections: [{name: disk, kind: file, url: '${FOLDER}', spaces: [default], expose: [{table: words, as: synced}]}]
datasets: [{name: kept, members: [words, notes]}]
`

// smallStore has rows, records, a release and a connection's secret. It returns what requireWhole must find.
func smallStore(t *testing.T, k *killer) (l *ledger, contents string) {
	l = newLedger(t, k.place(t))
	words := l.file("words.csv", "word\nfirst\nsecond\n")
	l.ok("apply", l.file("project.yaml", strings.ReplaceAll(smallProject, "${FOLDER}", l.dir)))
	l.ok("import", "notes", words, "--group", "ops")
	l.ok("release", "kept")
	return l, l.ok("verify", "kept@1")
}

// requireWhole requires the same digests as before, that each record can be read and found by its key, and that nothing is left over.
func (l *ledger) requireWhole(contents string) {
	require.Equal(l.t, contents, l.ok("verify", "kept@1"))
	require.Contains(l.t, l.ok("import", "notes", l.file("again.csv", "word\nfirst\nsecond\n"), "--group", "ops"), "2 unchanged")
	require.Empty(l.t, l.inspect(nil))
}

// killedBackup leaves no file or one that restores, and the next backup removes what it had begun.
func killedBackup(t *testing.T, k *killer) killedRun {
	l, contents := smallStore(t, k)
	folder := t.TempDir()
	file := filepath.Join(folder, "backup")
	return killedRun{l, []string{"backup", file}, func() bool {
		_, missing := os.Stat(file)
		if missing == nil {
			copied := emptyPlace(t, k, l)
			copied.ok("restore", file)
			copied.requireWhole(contents)
			require.NoError(t, os.Remove(file))
		}
		l.ok("backup", file)
		left, err := os.ReadDir(folder)
		require.NoError(t, err)
		require.Len(t, left, 1)
		l.requireWhole(contents)
		return missing == nil
	}}
}

// emptyPlace can take a backup of l.
func emptyPlace(t *testing.T, k *killer, l *ledger) *ledger {
	stores := k.place(t)
	stores.KeyFile = l.stores.KeyFile
	return newLedger(t, stores)
}

// killedRestore leaves a store that is whole, or none, and then the same command makes one.
func killedRestore(t *testing.T, k *killer) killedRun {
	original, contents := smallStore(t, k)
	l, args := emptyPlace(t, k, original), []string{"restore", original.backUp()}
	return killedRun{l, args, func() bool {
		c := &client{settings: l.stores}
		arrived := c.requireStore(t.Context()) == nil
		if !arrived {
			l.ok(args...)
		}
		l.requireWhole(contents)
		return arrived
	}}
}

// killedKeyRotation leaves a store that just one of the keys opens, and the same command finishes it.
func killedKeyRotation(t *testing.T, k *killer) killedRun {
	l, contents := smallStore(t, k)
	if l.stores.Warehouse != "" {
		l.stores.Warehouse += "?storage_policy=encrypted"
		l.shell = l.with("--warehouse", l.stores.Warehouse)
	}
	key := newKeyFile(t)
	former, next, args := l.shell, l.with("--key-file", key), []string{"rotate", "key", key}
	return killedRun{l, args, func() bool {
		before, after := former.run("verify", "kept@1"), next.run("verify", "kept@1")
		require.ElementsMatch(t, []string{contents, ""}, []string{before.out, after.out}, "%s%s", before.err, after.err)
		former.ok(args...)
		former.refused("verify", "kept@1")
		l.shell, l.stores.KeyFile = next, key
		l.requireWhole(contents)
		return after.status == 0
	}}
}

// killedSecretsRotation leaves a connection that just one of the keys opens, and the same command finishes it.
func killedSecretsRotation(t *testing.T, k *killer) killedRun {
	l, contents := smallStore(t, k)
	key := filepath.Join(l.dir, "next.key")
	next, args := l.with("--secrets-key-file", key), []string{"rotate", "secrets-key", key}
	return killedRun{l, args, func() bool {
		before, after := l.run("build"), next.run("build")
		require.ElementsMatch(t, []int{0, 1}, []int{before.status, after.status}, "%s%s", before.err, after.err)
		l.ok(args...)
		l.refused("build")
		require.Contains(t, next.ok("build"), "2 rows")
		l.shell = next
		l.requireWhole(contents)
		return after.status == 0
	}}
}

// killedMigration leaves a store that opens, and gives the answers that were recorded with it.
func killedMigration(t *testing.T, k *killer) killedRun {
	stores, folder := k.place(t), unzipped(t, "testdata/format-1.zip")
	switch {
	case stores.Catalog != "":
		servers := newKeptServers(t)
		stores, folder = servers.stores, filepath.Join(folder, serversFolder)
		servers.restoreFrom(folder)
	case stores.KeyFile != "":
		folder = filepath.Join(folder, "encrypted")
		stores.KeyFile = filepath.Join(folder, "key")
	default:
		folder = filepath.Join(folder, "plain")
	}
	l := newLedger(t, stores)
	require.NoError(t, os.Rename(filepath.Join(folder, "data"), l.stores.Data))
	return killedRun{l, []string{"space", "list"}, func() bool {
		// The opening migrates one package after another, so this counts any step of any of them.
		begun, err := l.count(t.Context(), "vintage_migrations WHERE number > 1")
		require.NoError(t, err)
		var answers []recordedAnswer
		content, err := os.ReadFile(filepath.Join(folder, answersFile))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(content, &answers))
		require.NotEmpty(t, answers)
		c := pairedStore{l.shell, l.stores}.client()
		for _, answer := range answers {
			if !strings.HasSuffix(answer.Path, "ovens/rows") { // These read a source by a relative path.
				requireWithin(t, answer.Path, exactJSON(t, answer.Reply), exactJSON(t, fetch(t, c, http.MethodGet, answer.Path, nil)))
			}
		}
		require.NoError(t, c.close())
		verifies(l.shell, "first")
		verifies(l.shell, "second")
		require.Empty(t, l.inspect(nil))
		return begun > 0
	}}
}
