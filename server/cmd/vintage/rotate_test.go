package main

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

const rotatedProject = `
groups: [{name: ops}]
files: [{name: words, path: words.csv}]
managed: [{name: notes, writers: [ops], columns: [{name: word, type: string, key: true}, {name: n, type: integer}]}]
derived:
  - {name: built, sql: "SELECT word || '!' AS word FROM words"}
  - {name: failing, sql: "SELECT CAST(word AS INTEGER) AS n FROM words"}
datasets: [{name: all, members: [words, built, notes]}]
`

// rotated is a store whose keys a test changes.
type rotated struct {
	*shell
	stores settings
}

func newRotated(t *testing.T, p enginetest.Pairing) *rotated {
	r := &rotated{shell: newShell(t)}
	r.stores.Data, r.stores.AllowFolder = filepath.Join(r.dir, "data"), []string{r.dir}
	r.shell = r.with("--allow-folder", r.dir)
	if p.ClickHouse {
		r.stores.Catalog, r.stores.Warehouse = enginetest.PostgresURL(t), enginetest.ClickHouseURL(t)
		r.shell = r.with("--catalog", r.stores.Catalog, "--warehouse", r.stores.Warehouse)
	}
	r.file("words.csv", "word\nfirst\n")
	return r
}

func (r *rotated) nameThePolicy() {
	if r.stores.Warehouse != "" {
		r.stores.Warehouse += "?storage_policy=encrypted"
		r.shell = r.with("--warehouse", r.stores.Warehouse)
	}
}

func (r *rotated) useKey(file string) {
	r.stores.KeyFile, r.shell = file, r.with("--key-file", file)
}

// opened calls work with the library, and closes the stores afterwards.
func (r *rotated) opened(work func(*instance)) {
	in, err := openInstance(r.t.Context(), r.stores, slog.New(slog.DiscardHandler))
	require.NoError(r.t, err)
	defer func() { require.NoError(r.t, in.close()) }()
	work(in)
}

// ciphertexts lists what looks sealed or digested in any column of the catalog database. Hex and the tests' paths are neither.
func (r *rotated) ciphertexts() (found []string) {
	db, err := openDatabase(r.stores)
	require.NoError(r.t, err)
	defer db.Close()
	list := "SELECT name FROM sqlite_schema WHERE type = 'table'"
	if r.stores.Catalog != "" {
		list = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
	}
	var tables []string
	require.NoError(r.t, db.NewRaw(list).Scan(r.t.Context(), &tables))
	base64, mixed := regexp.MustCompile(`[A-Za-z0-9+/]{43,}`), regexp.MustCompile(`[A-Z].*[A-Z]`)
	for _, table := range tables {
		var rows []map[string]any
		require.NoError(r.t, db.NewRaw("SELECT * FROM "+table).Scan(r.t.Context(), &rows))
		for _, row := range rows {
			for column, value := range row {
				for _, text := range base64.FindAllString(fmt.Sprintf("%s", value), -1) {
					if mixed.MatchString(text) && !strings.Contains(text, "Test") {
						found = append(found, table+"."+column+" "+text)
					}
				}
			}
		}
	}
	return found
}

var notesTable = catalog.Ref{Name: "notes"}

func addNote(t *testing.T, in *instance, word, request string) (managed.Record, error) {
	note := managed.Addition{Group: "ops", Values: managed.Values{"word": word, "n": 1}, IdempotencyKey: request}
	return in.Managed.Add(t.Context(), operator, notesTable, note)
}

func TestAStoreKeepsItsHistoryThroughEachKey(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		ctx, r := t.Context(), newRotated(t, p)
		project := r.file("project.yaml", rotatedProject)
		r.ok("apply", project)
		r.refused("build")
		var notes []managed.Record
		r.nameThePolicy()
		for round := range 3 {
			r.opened(func(in *instance) {
				note, err := addNote(t, in, fmt.Sprint("word", round), fmt.Sprint("request", round))
				require.NoError(t, err)
				edit := managed.Edit{BaseRevision: 1, Merge: true, Values: managed.Values{"n": 2}}
				_, err = in.Managed.Edit(ctx, operator, notesTable, note.ID, edit)
				require.NoError(t, err)
				notes = append(notes, note)
			})
			r.ok("release", "all")
			r.file("words.csv", fmt.Sprintf("word\nround%d\n", round))
			plan := r.plan(r.file("words.yaml", "files: [{name: extra, path: words.csv}]"))
			history, before := r.ok("run", "list"), r.ciphertexts()
			require.Contains(t, history, "first", "a run's error quotes the value")

			key := newKeyFile(t)
			r.ok("rotate", "key", key)
			r.ok("rotate", "key", key)
			r.refused("sweep")
			r.useKey(key)

			after := r.ciphertexts()
			require.NotEmpty(t, after)
			for _, text := range before {
				require.False(t, slices.Contains(after, text), text)
			}
			require.Equal(t, history, r.ok("run", "list"))
			r.ok("promote", plan.ID)
			require.Contains(t, r.ok("apply", filepath.Join(r.dir, "words.yaml")), "unchanged")
			r.opened(func(in *instance) {
				for i, note := range notes {
					again, err := addNote(t, in, fmt.Sprint("word", i), fmt.Sprint("request", i))
					require.NoError(t, err)
					require.Equal(t, note, again, "a repeated request gives its first answer")
					_, err = addNote(t, in, fmt.Sprint("word", i), "")
					require.ErrorContains(t, err, "another record has")
					revisions, err := in.Managed.Revisions(ctx, operator, notesTable, note.ID, catalog.Paging{})
					require.NoError(t, err)
					require.Len(t, revisions.Items, 2)
				}
			})
		}
		for _, label := range []string{"1", "2", "3"} {
			r.ok("verify", "all@"+label)
		}
	})
}

func TestOneKeyOpensAStoreWhereverARotationStops(t *testing.T) {
	t.Parallel()
	ctx, r := t.Context(), newRotated(t, enginetest.Pairing{})
	r.ok("import", "words", filepath.Join(r.dir, "words.csv"))
	original := filepath.Join(r.stores.Data, "warehouse.duckdb")
	for i, stop := range []struct {
		committed, originalGone bool
	}{{}, {}, {committed: true}, {committed: true, originalGone: true}} {
		file := newKeyFile(t)
		key, err := settings{KeyFile: file}.key()
		require.NoError(t, err)
		r.opened(func(in *instance) {
			if stop.committed {
				require.NoError(t, in.Catalog.RotateKey(ctx, operator, key))
			} else {
				require.NoError(t, enginetest.Parts(in.Catalog).Meta.PrepareWarehouseKey(ctx, key))
			}
		})
		if stop.originalGone {
			require.NoError(t, os.RemoveAll(original))
		}
		opens, refused := r.shell, r.with("--key-file", file)
		if stop.committed {
			opens, refused = refused, opens
		}
		refused.refused("sweep")
		opens.ok("import", "words", r.file("words.csv", fmt.Sprintf("word\nstop%d\n", i)))

		r.ok("rotate", "key", file)
		r.useKey(file)
		require.Equal(t, []string{fmt.Sprint("stop", i)}, r.csv("SELECT word FROM words"))
		left, err := filepath.Glob(original + "*")
		require.NoError(t, err)
		require.Equal(t, []string{original}, left)
	}
}

func TestAProcessThatMissedARotationCannotWrite(t *testing.T) {
	t.Parallel()
	r := newRotated(t, enginetest.Pairing{Postgres: true, ClickHouse: true})
	r.ok("apply", r.file("project.yaml", rotatedProject))
	key := newKeyFile(t)
	missed := func(args ...string) {
		r.opened(func(stale *instance) {
			r.ok(args...)
			_, err := addNote(t, stale, "late", "")
			require.ErrorContains(t, err, "has been rotated")
			require.ErrorIs(t, stale.Catalog.Ping(t.Context()), catalog.ErrUnavailable)
		})
	}
	require.Contains(t, r.refused("rotate", "key", key), "storage policy")
	r.nameThePolicy()
	missed("rotate", "key", key)
	r.useKey(key)
	missed("rotate", "secrets-key", filepath.Join(r.dir, "secrets"))
	require.Equal(t, []string{"0"}, r.csv("SELECT count(*) FROM notes"))
}

func TestCredentialsMoveToANewSecretsKey(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		r := newRotated(t, p)
		project := r.file("project.yaml", `
connections: [{name: disk, kind: file, url: '`+r.dir+`', spaces: [default], expose: [{table: words, as: copy}]}]
alerts: [{name: pager, url: 'http://127.0.0.1:1/', secret: whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE=}]`)
		r.ok("apply", project)
		unchanged, before, next := r.ok("apply", project), r.ciphertexts(), filepath.Join(r.dir, "next.key")
		for _, table := range []string{"connections", "alerts", "applied"} {
			require.Contains(t, fmt.Sprint(before), "vintage_"+table)
		}
		wrong := r.with("--secrets-key-file", filepath.Join(r.dir, "wrong.key"))
		require.Contains(t, wrong.refused("rotate", "secrets-key", next), "opens none of the store's credentials")

		for range 2 {
			require.NotContains(t, r.run("rotate", "secrets-key", next).err, "Neither")
		}
		after, files := r.ciphertexts(), fmt.Sprint(r.dataFolder())
		for _, text := range before {
			require.False(t, slices.Contains(after, text), text)
			require.False(t, strings.Contains(files, text[len(text)-40:]), text)
		}
		require.Contains(t, r.refused("apply", project), "this secrets key has been replaced")
		moved := r.with("--secrets-key-file", next)
		require.Equal(t, unchanged, moved.ok("apply", project))
		require.Contains(t, moved.ok("build"), "1 row")

		wrong.ok("apply", r.file("other.yaml", "connections: [{name: other, kind: file, url: '"+r.dir+"'}]"))
		back := moved.run("rotate", "secrets-key", filepath.Join(r.stores.Data, "secrets.key"))
		require.Contains(t, back.err, "Neither key opens the connection other")
		require.Equal(t, unchanged, r.ok("apply", project))
	})
}

func TestARotationThatWouldLoseSomethingIsRefused(t *testing.T) {
	t.Parallel()
	ctx, r, file := t.Context(), newRotated(t, enginetest.Pairing{}), newKeyFile(t)
	require.Contains(t, r.refused("rotate", "key", file), "there is no store")
	r.ok("import", "words", filepath.Join(r.dir, "words.csv"))
	key, err := settings{KeyFile: file}.key()
	require.NoError(t, err)

	cfg, closeStores, err := r.stores.folder().Open(ctx, catalog.Config{})
	require.NoError(t, err)
	cat, err := catalog.Open(ctx, cfg)
	require.NoError(t, err)
	require.ErrorIs(t, cat.RotateKey(ctx, access.Principal{ID: "ann"}, key), catalog.ErrForbidden)
	require.ErrorContains(t, cat.RotateKey(ctx, operator, key), "open that package")
	own := warehouse.FromRows(warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}})
	_, err = cfg.Warehouse.Load(ctx, warehouse.Name{Schema: "main", Table: "mine"}, own)
	require.NoError(t, err)
	require.NoError(t, closeStores())

	require.Contains(t, r.refused("rotate", "key", file), "main.mine")
	require.Equal(t, []string{"first"}, r.csv("SELECT word FROM words"))
}

func TestStoresOfFormatOneTakeNewKeys(t *testing.T) {
	archive, err := filepath.Abs("testdata/format-1.zip")
	require.NoError(t, err)
	rotate := func(s *shell) {
		s.ok("rotate", "secrets-key", "next")
		require.NoError(s.t, os.Rename("next", "data/secrets.key"))
		s.ok("keygen", "next")
		s.ok("rotate", "key", "next")
		require.NoError(s.t, os.Rename("next", "key"))
	}
	for store, flags := range keptStores {
		t.Run(store, func(t *testing.T) {
			t.Chdir(filepath.Join(unzipped(t, archive), store))
			s := &shell{t, ".", append([]string{"--data", "data"}, flags...)}
			rotate(s)
			givesItsAnswers(s.with("--key-file", "key"), settings{Data: "data"})
			takesNewWork(s.with("--key-file", "key"))
		})
	}
	t.Run(serversFolder, func(t *testing.T) {
		servers := newKeptServers(t)
		t.Chdir(filepath.Join(unzipped(t, archive), serversFolder))
		servers.restore()
		servers.stores.Warehouse += "?storage_policy=encrypted"
		rotate(servers.shell("."))
		givesItsAnswers(servers.shell(".").with("--key-file", "key"), servers.stores)
	})
}
