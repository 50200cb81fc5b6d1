package main

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	api "github.com/vintage-data/vintage/server/client"
)

// A marker is a prefix, which no definition contains, and the name of the way by which it came.
var markedWays = []string{"build", "capture", "csv", "cursor", "error", "live", "parquet", "preview", "record", "upload", "warning", "xlsx"}

const markedDefinitions = `
groups: [{name: ops}]
connections: [{name: source, kind: sqlite, url: 'sqlite:%s', spaces: [default], expose: [{table: words, as: live_words, cache: 1m}]}]
captures: [{name: captured, connection: source, mode: append, cursor: position, query: "SELECT position, replace(word, 'live', 'capture') AS word FROM words"}]
managed: [{name: notes, writers: [ops], columns: [{name: word, type: string, key: true}]}]
derived:
  - {name: built, sql: "SELECT replace(word, 'csv', 'build') AS word FROM words"}
  - {name: failing, sql: "SELECT CAST(replace(word, 'csv', 'error') AS INTEGER) AS n FROM words"}
models:
  - name: warned
    sources: [{alias: w, table: words}]
    columns: [{name: word, expr: "replace(w.word, 'csv', 'warning')"}]
    checks: [{kind: reference, columns: [word], table: words, references: [word], warn: true}]
datasets: [{name: marked, members: [words, built, notes]}]
`

// search looks for markers under some folders, in zips there too, and in the files that a process
// has open there, which may have no name.
type search struct {
	roots  []string
	marker *regexp.Regexp
	pid    int

	mu    sync.Mutex
	found map[string]string // a path for each way
}

func (s *search) in(path string, content []byte) {
	s.mu.Lock()
	for _, m := range s.marker.FindAllSubmatch(content, -1) {
		s.found[string(m[1])] = path
	}
	s.mu.Unlock()
	if archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content))); err == nil {
		for _, entry := range archive.File {
			content, _ := fs.ReadFile(archive, entry.Name)
			s.in(path+"/"+entry.Name, content)
		}
	}
}

// once returns the size of the nameless files. A file may go while it is looked at.
func (s *search) once() (nameless int) {
	for _, root := range s.roots {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				content, _ := os.ReadFile(path)
				s.in(path, content)
			}
			return nil
		})
	}
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.pid))
	for _, link := range open {
		path, _ := os.Readlink(link)
		if strings.HasSuffix(path, " (deleted)") && strings.HasPrefix(path, s.roots[0]) {
			if info, err := os.Stat(link); err == nil && info.Mode().IsRegular() {
				content, _ := os.ReadFile(link)
				s.in(path, content)
				nameless += len(content)
			}
		}
	}
	return nameless
}

// markedRun has a server of its own, whose data, temporary files, log and backup are all searched.
type markedRun struct {
	*shell
	*search
	api    *client
	prefix string
}

func (r *markedRun) post(body io.Reader, contentType string, path ...string) (*api.Reply, error) {
	return r.api.send(r.t.Context(), http.MethodPost, r.api.inSpace(path...), contentType, body)
}

// uploadInTwoParts searches while the server holds the first.
func (r *markedRun) uploadInTwoParts() {
	part := strings.Repeat(r.prefix+"upload"+strings.Repeat(".", 1000)+"\n", 100)
	body, sender := io.Pipe()
	done := make(chan error, 1)
	go func() {
		runs, err := startImport(r.t.Context(), r.api, "uploaded", body)
		done <- errors.Join(err, watch(r.t.Context(), r.api, runs))
	}()
	defer sender.Close()
	_, err := io.WriteString(sender, "word\n"+part)
	require.NoError(r.t, err)
	require.Eventually(r.t, func() bool { return r.once() >= len(part)/2 }, time.Minute, 10*time.Millisecond, "the search must see the spooled upload")
	_, err = io.WriteString(sender, part)
	require.NoError(r.t, err)
	require.NoError(r.t, sender.Close())
	require.NoError(r.t, <-done)
}

func (r *markedRun) importFiles() {
	t := r.t
	r.ok("import", "words", r.file("words.csv", "word\n"+r.prefix+"csv\n"))
	book := excelize.NewFile()
	require.NoError(t, book.SetSheetCol("Sheet1", "A1", &[]string{"word", r.prefix + "xlsx"}))
	require.NoError(t, book.SaveAs(filepath.Join(r.dir, "book.xlsx")))
	r.ok("import", "book", filepath.Join(r.dir, "book.xlsx"))

	// Another store writes the Parquet file.
	other := newShell(t)
	other.ok("import", "packed", other.file("packed.csv", "word\n"+r.prefix+"parquet\n"))
	other.ok("apply", other.file("packed.yaml", "datasets: [{name: package, members: [packed]}]"))
	other.ok("release", "package")
	other.ok("export", "package@1", filepath.Join(other.dir, "out"), "--format", "parquet")
	files, err := filepath.Glob(filepath.Join(other.dir, "out", "*.parquet"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	r.ok("import", "from_parquet", files[0])
	r.uploadInTwoParts()
}

func (r *markedRun) work(backup string) {
	t, ctx := r.t, r.t.Context()
	r.importFiles()
	source, err := catalogdb.SQLite(filepath.Join(r.dir, "source.sqlite"))
	require.NoError(t, err)
	defer source.Close()
	_, err = source.ExecContext(ctx, "CREATE TABLE words (word TEXT, position TEXT); INSERT INTO words VALUES (?, ?)", r.prefix+"live", r.prefix+"cursor")
	require.NoError(t, err)
	r.ok("apply", r.file("marked.yaml", fmt.Sprintf(markedDefinitions, filepath.Join(r.dir, "source.sqlite"))))

	for range 2 { // The second time there is a cache, and a cursor.
		require.Equal(t, []string{r.prefix + "live"}, r.csv("SELECT word FROM live_words"))
		r.ok("build", "captured", "built", "--force")
	}
	require.Contains(t, fmt.Sprint(r.run("build", "failing", "warned")), r.prefix+"error")
	runs, err := r.api.send(ctx, http.MethodGet, r.api.inSpace("runs"), "", nil)
	require.NoError(t, err)
	history, err := io.ReadAll(runs)
	require.NoError(t, err)
	require.Contains(t, string(history), r.prefix+"error")
	require.Contains(t, string(history), r.prefix+"warning")

	draft, err := decode[catalog.Draft](r.post(strings.NewReader(
		`{"origin":"derived","body":{"name":"tried","sql":"SELECT replace(word, 'csv', 'preview') AS word FROM words"}}`), "application/json", "drafts"))
	require.NoError(t, err)
	preview, err := decode[struct{ Items []struct{ Word string } }](r.post(nil, "", "drafts", draft.ID, "preview"))
	require.NoError(t, err)
	require.Equal(t, r.prefix+"preview", preview.Items[0].Word)

	_, err = decode[struct{}](r.post(strings.NewReader(`{"group":"ops","values":{"word":"`+r.prefix+`record"}}`), "application/json", "tables", "notes", "records"))
	require.NoError(t, err)
	r.ok("release", "marked")
	r.ok("import", "notes", r.file("notes.csv", "word\n"+r.prefix+"record too\n"), "--group", "ops")
	r.ok("release", "marked")
	require.Contains(t, r.ok("diff", "marked", "1", "2", "--format", "json"), `"added":1`)
	r.ok("verify", "marked@2")
	for _, format := range []string{"csv", "parquet"} {
		r.ok("export", "marked@2", filepath.Join(r.dir, format), "--format", format)
	}
	r.ok("backup", backup)
}

// afterMarkedWork does the work on a server with these flags, and then kills it, so that nothing is tidied away.
// It returns a shell on the server's stores, and the search so far.
func afterMarkedWork(t *testing.T, roots []string, flags ...string) (*shell, *search) {
	watched, prefix := t.TempDir(), enginetest.PrivateName()+"-"
	local := &shell{t, t.TempDir(), append([]string{"--data", filepath.Join(watched, "data")}, flags...)}
	token := local.ok("user", "add", "ann", "--admin")
	log, err := os.Create(filepath.Join(watched, "server.log"))
	require.NoError(t, err)
	defer log.Close()
	server := local.process("serve", "--addr", "127.0.0.1:0")
	server.Stderr, server.Dir, server.Env = log, watched, append(server.Env, "TMPDIR="+watched, "SQLITE_TMPDIR="+watched)
	require.NoError(t, server.Start())
	var address string
	require.Eventually(t, func() bool {
		said, _ := os.ReadFile(log.Name())
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(string(said))
		return address != ""
	}, time.Minute, 10*time.Millisecond)

	s := &search{roots: []string{watched}, pid: server.Process.Pid, found: map[string]string{},
		marker: regexp.MustCompile(prefix + "(" + strings.Join(markedWays, "|") + ")")}
	searching, stop := context.WithCancel(t.Context())
	var searcher sync.WaitGroup
	defer searcher.Wait()
	defer stop()
	searcher.Go(func() {
		for ; searching.Err() == nil; time.Sleep(20 * time.Millisecond) {
			s.once()
		}
	})
	r := &markedRun{local.remote(address, token), s, &client{settings: settings{Server: address, Token: token, Space: "default"}}, prefix}
	require.NoError(t, r.api.connect(t.Context()))
	defer r.api.close()
	r.work(filepath.Join(watched, "backup"))
	stop()
	searcher.Wait()
	require.NoError(t, server.Process.Kill())
	require.EqualError(t, server.Wait(), "signal: killed")
	s.roots = append(s.roots, roots...)
	s.once()
	return local, s
}

// again searches only these folders, afresh.
func (s *search) again(roots ...string) map[string]string {
	s.roots, s.found = roots, map[string]string{}
	s.once()
	return s.found
}

// clickHouseFolders are those of the test server, which runs on this machine.
func clickHouseFolders(t *testing.T) (folders []string) {
	require.NoError(t, clickhousetest.Connect(t).QueryRowContext(t.Context(), "SELECT groupArray(path) FROM system.disks").Scan(&folders))
	return folders
}

func TestWithAKeyNoMarkerReachesTheDisk(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("skipped: nameless files are found through /proc")
	}
	key := newKeyFile(t)
	t.Run("duckdb", func(t *testing.T) {
		_, keyed := afterMarkedWork(t, nil, "--key-file", key)
		require.Empty(t, keyed.found)

		stores, clear := afterMarkedWork(t, nil)
		require.Equal(t, markedWays, slices.Sorted(maps.Keys(clear.found)))
		stores.ok("rotate", "key", key)
		require.Empty(t, clear.again(filepath.Join(clear.roots[0], "data")))
		stores.ok("verify", "marked@2", "--key-file", key)
	})
	t.Run("clickhouse", func(t *testing.T) {
		const policy = "?storage_policy=encrypted"
		folders, address := clickHouseFolders(t), enginetest.ClickHouseURL(t)
		_, keyed := afterMarkedWork(t, folders, "--warehouse", enginetest.ClickHouseURL(t)+policy, "--key-file", key)
		require.Empty(t, keyed.found)

		stores, clear := afterMarkedWork(t, folders, "--warehouse", address)
		// A live read's rows have gone by the time that ClickHouse's folders are searched.
		stored := slices.DeleteFunc(slices.Clone(markedWays), func(way string) bool { return way == "live" })
		require.Subset(t, slices.Collect(maps.Keys(clear.found)), stored)
		stores = stores.with("--warehouse", address+policy)
		stores.ok("rotate", "key", key)
		require.Empty(t, clear.again(append(folders, filepath.Join(clear.roots[0], "data"))...))
		stores.ok("verify", "marked@2", "--key-file", key)
	})
}
