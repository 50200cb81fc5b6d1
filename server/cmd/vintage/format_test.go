package main

import (
	"archive/zip"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// Each zip in testdata was written by the release that fixed a storage format, and never changes.
// It holds a folder for each of the kept stores, with the data folder, a backup of that, a
// connection's source, and the answers that the store gave then. One more folder has the dumps of a
// store on servers.
var keptStores = map[string][]string{"plain": nil, "encrypted": {"--key-file", "key"}}

const answersFile = "answers.json"

// recordedAnswer is the reply to a GET.
type recordedAnswer struct {
	Path  string          `json:"path"`
	Reply json.RawMessage `json:"reply"`
}

func TestStoresOfEveryFormatOpenWhole(t *testing.T) {
	archives, err := filepath.Glob("testdata/format-*.zip")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	fresh := newShell(t)
	fresh.ok("sweep")
	for _, archive := range archives {
		for store, flags := range keptStores {
			t.Run(filepath.Base(archive)+"/"+store, func(t *testing.T) {
				t.Chdir(filepath.Join(unzipped(t, archive), store))
				s := &shell{t, ".", append([]string{"--data", "data"}, flags...)}
				if flags == nil {
					knowsItsStableNames(t)
				}
				givesItsAnswers(s, settings{Data: "data"})
				require.Equal(t, catalogSchema(t, filepath.Join(fresh.dir, "data")), catalogSchema(t, "data"),
					"an upgraded store differs from a new one: a released migration has changed")

				restored := &shell{t, ".", append([]string{"--data", "restored", "--secrets-key-file", "data/secrets.key"}, flags...)}
				restored.ok("restore", "backup")
				givesItsAnswers(restored, settings{Data: "restored"})

				takesNewWork(s)
			})
		}
		t.Run(filepath.Base(archive)+"/"+serversFolder, func(t *testing.T) {
			servers := newKeptServers(t)
			t.Chdir(filepath.Join(unzipped(t, archive), serversFolder))
			servers.restore()
			givesItsAnswers(servers.shell("."), servers.stores)
			takesNewWork(servers.shell("."))
		})
	}
}

func takesNewWork(s *shell) {
	s.ok("import", "waste", s.file("more.csv", "Day,Product,Quantity\n2026-04-01,0101,1\n"))
	require.Contains(s.t, s.ok("build"), "waste_value")
	s.ok("release", "everything", "--label", "third")
	require.Equal(s.t, []string{"4"}, s.csv("SELECT count(*) FROM waste", "--release", "everything@third"))
	goesOnWorking(s)
	s.ok("sweep")
	verifies(s, "first")
}

// knowsItsStableNames fails if a view's mark is no longer read, since that name would never move again.
func knowsItsStableNames(t *testing.T) {
	wh, err := duckdb.Open(t.Context(), duckdb.Config{Path: "data/warehouse.duckdb"})
	require.NoError(t, err)
	defer wh.Close()
	views, err := wh.List(t.Context(), warehouse.Name{Schema: "default"})
	require.NoError(t, err)
	require.NotEmpty(t, views)
	for _, view := range views {
		_, ours := view.ViewMark()
		require.True(t, ours, view.Name)
	}
}

func unzipped(t *testing.T, archive string) string {
	files, err := zip.OpenReader(archive)
	require.NoError(t, err)
	defer files.Close()
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, files))
	return folder
}

// keptClient opens stores with the keys in the current folder.
func keptClient(stores settings) *client {
	c := &client{settings: stores, console: console{err: io.Discard}}
	c.SecretsKeyFile = "data/secrets.key"
	if _, err := os.Stat("key"); err == nil {
		c.KeyFile = "key"
	}
	return c
}

func givesItsAnswers(s *shell, stores settings) {
	verifies(s, "first")
	verifies(s, "second")
	content, err := os.ReadFile(answersFile)
	require.NoError(s.t, err)
	var answers []recordedAnswer
	require.NoError(s.t, json.Unmarshal(content, &answers))
	require.NotEmpty(s.t, answers)
	c := keptClient(stores)
	defer func() { require.NoError(s.t, c.close()) }()
	for _, answer := range answers {
		requireWithin(s.t, answer.Path, exactJSON(s.t, answer.Reply), exactJSON(s.t, fetch(s.t, c, http.MethodGet, answer.Path, nil)))
	}
}

// verifies requires that each of the seven members has the digest that was recorded.
func verifies(s *shell, label string) {
	require.Equal(s.t, 7, strings.Count(s.ok("verify", "everything@"+label), " ok\n"))
}

func exactJSON(t *testing.T, data []byte) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

// requireWithin requires equal JSON, but for fields that objects have gained.
func requireWithin(t *testing.T, at string, then, now any) {
	t.Helper()
	require.IsType(t, then, now, at)
	switch then := then.(type) {
	case map[string]any:
		for name, value := range then {
			requireWithin(t, at+"."+name, value, now.(map[string]any)[name])
		}
	case []any:
		require.Len(t, now, len(then), at)
		for i, value := range then {
			requireWithin(t, fmt.Sprintf("%s[%d]", at, i), value, now.([]any)[i])
		}
	default:
		require.Equal(t, then, now, at)
	}
}

func catalogSchema(t *testing.T, data string) (statements string) {
	db, err := sql.Open("sqlite", filepath.Join(data, catalogFile))
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.QueryRowContext(t.Context(), "SELECT group_concat(sql, char(10) ORDER BY name) FROM sqlite_schema").Scan(&statements))
	return statements
}
