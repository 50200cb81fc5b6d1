package main

import (
	"database/sql"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

const chinookExtras = `
groups: [{name: buyers}]
connections: [{name: till, kind: sqlite, url: TILL, spaces: [default], expose: [{table: visits}]}]
captures:
  - {name: visit_history, connection: till, query: "SELECT id, spent FROM visits", mode: history, key: [id]}
managed:
  - name: targets
    writers: [buyers]
    columns: [{name: genre, type: string, key: true}, {name: goal, type: integer}]
alerts: [{name: ops, url: HOOK, secret: whsec_c2lnbiB3aXRoIHRoaXMsIHBsZWFzZSwgdGhhbmtz}]
datasets:
  - {name: raw, members: [invoice_line, invoice, track, genre, targets, visit_history]}
`

func TestChinookMovesToTheServersAndBack(t *testing.T) {
	t.Parallel()
	data, project := enginetest.Shared(t, "data/chinook")+"/", enginetest.Shared(t, "examples/chinook.yaml")
	secrets := filepath.Join(t.TempDir(), "secrets.key")
	tillPath := filepath.Join(t.TempDir(), "till.sqlite")
	flags := []string{"--secrets-key-file", secrets, "--allow-folder", filepath.Dir(tillPath)}
	first := newStore(t, enginetest.Pairing{}, flags...)
	till, err := sql.Open("sqlite", tillPath)
	require.NoError(t, err)
	defer till.Close()
	change := func(statement string) {
		_, err := till.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
	change("CREATE TABLE visits (id INTEGER PRIMARY KEY, spent INTEGER); INSERT INTO visits VALUES (1, 10), (2, 20)")

	for table, file := range map[string]string{"invoice_line": "InvoiceLine", "invoice": "Invoice", "track": "Track", "genre": "Genre"} {
		first.ok("import", table, data+file+".csv")
	}
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(hook.Close)
	first.ok("apply", project, first.file("extras.yaml", strings.NewReplacer("TILL", tillPath, "HOOK", hook.URL).Replace(chinookExtras)))
	token := first.ok("user", "add", "ana", "--group", "buyers")
	first.ok("import", "targets", first.file("targets.csv", "genre,goal\nRock,900\n"), "--group", "buyers")
	first.ok("build")
	first.ok("release", "music_sales", "--label", "r1")
	first.ok("release", "raw", "--label", "r1")
	first.ok("import", "invoice_line", first.file("line.csv", "InvoiceLineId,InvoiceId,TrackId,UnitPrice,Quantity\n1,1,2,0.99,3\n"),
		"--mode", "merge", "--key", "invoicelineid")
	change("UPDATE visits SET spent = 25 WHERE id = 2")
	c := first.client()
	var records struct{ Items []struct{ ID string } }
	require.NoError(t, json.Unmarshal(fetch(t, c, http.MethodGet, c.inSpace("tables", "targets", "records"), nil), &records))
	record := c.inSpace("tables", "targets", "records", records.Items[0].ID)
	fetch(t, c, http.MethodPatch, record, json.RawMessage(`{"base_revision":1,"values":{"goal":950}}`))
	fetch(t, c, http.MethodPost, c.inSpace("tables", "sales", "grants"), json.RawMessage(`{"group":"buyers","level":"edit"}`))
	var published struct{ ID string }
	require.NoError(t, json.Unmarshal(
		fetch(t, c, http.MethodPost, c.inSpace("datasets", "music_sales", "releases", "r1", "publish"), struct{}{}), &published))
	history := fetch(t, c, http.MethodGet, record+"/revisions", nil)
	require.NoError(t, c.close())
	first.ok("build")
	first.ok("release", "music_sales", "--label", "r2")
	first.ok("release", "raw", "--label", "r2")
	plan := first.plan(first.file("plan.yaml", "models: [{name: names, sources: [{table: genre}], columns: [{name: name}]}]"))

	digests := func(s *shell) (all string) {
		for _, release := range []string{"music_sales@r1", "music_sales@r2", "raw@r1", "raw@r2"} {
			all += s.ok("verify", release)
		}
		return all
	}
	want := digests(first.shell)
	require.Equal(t, 18, strings.Count(want, " ok\n"))
	require.True(t, strings.Contains(strings.Join(first.catalogRows()["vintage_versions"], ""), "hides"), "some version has a mask")

	last := first
	for _, p := range []enginetest.Pairing{onServers, {}} {
		next := newStore(t, p, flags...)
		backup := last.backUp()
		require.Contains(t, next.ok("restore", backup, "--dry-run"), "compare their rows: default.genre_share\n")
		require.Contains(t, next.ok("restore", backup, "--send-alerts"), "approved on this warehouse: default.genre_share\n")
		requireSameCatalog(t, last.catalogRows(), next.catalogRows())
		require.Equal(t, want, digests(next.shell))
		require.Equal(t, "2330.58", next.outside("sum(revenue)", "sales"))
		require.Equal(t, []string{"25"}, next.csv("SELECT count(*) FROM names", "--plan", plan.ID))
		require.NotContains(t, next.ok("apply", project), "updated")
		require.NotContains(t, next.ok("build", "--force"), "version 3", "no table's rows change")
		last = next
	}

	change("DELETE FROM visits WHERE id = 1")
	last.ok("build")
	require.Equal(t, []string{"1,10,false", "2,20,false", "2,25,true"},
		last.csv("SELECT id, spent, valid_to IS NULL FROM visit_history ORDER BY 1, 2"))
	last.ok("promote", plan.ID)
	c = last.client()
	require.JSONEq(t, string(history), string(fetch(t, c, http.MethodGet, record+"/revisions", nil)))
	require.NoError(t, c.close())
	address := last.serve()
	require.Equal(t, []string{"2328.60"}, last.remote(address, token).csv("SELECT sum(revenue) FROM sales", "--release", "music_sales@r1"))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address+"/published/"+published.ID, nil)
	require.NoError(t, err)
	page, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer page.Body.Close()
	text, err := io.ReadAll(page.Body)
	require.NoError(t, err)
	require.Contains(t, string(text), "Sales of a sample music shop.")
}

func TestEveryValueCrossesEveryPairing(t *testing.T) {
	t.Parallel()
	last := newStore(t, enginetest.Pairing{})
	inRange := strings.NewReplacer("0001-01-01", "1900-01-01", "9999-", "2261-").Replace(awkwardValues)
	last.ok("import", "orders", last.file("orders.csv", "id\n1\n"))
	last.ok("apply", last.file("awkward.yaml", inRange))
	last.ok("build")
	last.ok("release", "odd")
	want := last.ok("verify", "odd@1")
	for _, p := range []enginetest.Pairing{{ClickHouse: true}, onServers, {Postgres: true}, {}} {
		next := newStore(t, p)
		next.ok("restore", last.backUp())
		require.Equal(t, want, next.ok("verify", "odd@1"), p)
		last = next
	}
	require.Contains(t, last.ok("build", "--force"), "version 1", "its SQL is back on the engine that it was written for")
}

const dialects = `
derived:
  - {name: same, sql: "SELECT n + 1 AS n FROM words"}
  - {name: refused, sql: "SELECT strftime(day, '%Y') AS y FROM words"}
  - {name: differs, sql: "SELECT CAST(CAST(min(n) AS DOUBLE) AS VARCHAR) AS least FROM words"}
`

func TestADerivedTableGoesOnOnlyWithTheSameRows(t *testing.T) {
	t.Parallel()
	s, moved := newShell(t), newStore(t, enginetest.Pairing{ClickHouse: true})
	s.ok("import", "words", s.file("words.csv", "n,day\n5,2026-01-02\n"))
	project := s.file("project.yaml", dialects)
	s.ok("apply", project)
	s.ok("build")
	s.ok("import", "words", s.file("later.csv", "n,day\n5,2026-01-02\n6,2026-01-03\n"))
	plan := s.plan(s.file("plan.yaml", `derived: [{name: planned, sql: "SELECT n FROM words"}]`))
	backup := s.backUp()

	said := moved.ok("restore", backup, "--dry-run")
	require.Contains(t, said, "broken default.refused: it was moved from duckdb to clickhouse, where its SQL is refused")
	said = moved.ok("restore", backup)
	require.Contains(t, said, "broken default.differs: it was moved from duckdb to clickhouse, where its SQL gives other rows\n")
	require.Contains(t, said, "approved on this warehouse: default.same\n", "it is compared on the rows that it was built from")
	require.Contains(t, moved.run("status").out, "refused: broken: it cannot be built on this warehouse: it was moved")
	require.Contains(t, moved.refused("promote", plan.ID), "plan again: it has SQL that was run on duckdb, and the store has been moved")
	moved.ok("build", "same")
	require.Equal(t, []string{"13"}, moved.csv("SELECT sum(n) FROM same"))
	moved.refused("build", "differs")
	require.Equal(t, []string{"2026,5.0"}, moved.csv("SELECT y, least FROM refused, differs"))

	mended := strings.Replace(dialects, "strftime(day, '%Y')", "toString(toYear(day))", 1)
	require.Contains(t, moved.refused("apply", s.file("project.yaml", mended)), "is not known to give the same rows on clickhouse")
	moved.ok("apply", s.file("project.yaml", strings.Replace(mended, "AS least", "AS least /* with no point */", 1)))
	moved.ok("build")
	require.Equal(t, []string{"5"}, moved.csv("SELECT least FROM differs"))
}

func TestBackupsOfFormatOneMove(t *testing.T) {
	t.Chdir(filepath.Join(unzipped(t, "testdata/format-1-states.zip"), "plain"))
	const misfit = "cannot move default.every_type, version 1: column day: 0001-01-01 is outside what this warehouse can hold"
	refused := newStore(t, onServers)
	for _, args := range [][]string{{"restore", "backup", "--dry-run"}, {"restore", "backup"}} {
		got := refused.run(args...)
		require.Equal(t, 1, got.status)
		require.Contains(t, got.out, misfit)
		require.Contains(t, got.out, "column at: 9999-12-31T23:59:59.999999Z is outside")
		require.Empty(t, refused.catalogRows())
		require.NoDirExists(t, refused.stores.Data)
	}
	refused.ok("sweep") // The warehouse was left empty too.

	moved := newStore(t, enginetest.Pairing{Postgres: true})
	moved.ok("restore", "backup")
	givesItsAnswers(moved.shell, moved.stores)

	// ClickHouse does not know which columns of these tables hold bytes.
	servers := newKeptServers(t)
	t.Chdir(filepath.Join("..", serversFolder))
	servers.restore()
	home := newShell(t)
	home.ok("restore", servers.shell(".").backUp())
	verifies(home, "first")
	verifies(home, "second")
	require.Equal(t, []string{"BLOB"}, home.csv("SELECT DISTINCT typeof(x) FROM every_type"))
}

func TestAnEncryptedStoreMovesUnderItsKey(t *testing.T) {
	t.Parallel()
	key := newKeyFile(t)
	s := newShell(t, "--key-file", key)
	s.ok("import", "depots", s.file("depots.csv", "depot,town\nn,North\n"))
	s.ok("apply", s.file("depots.yaml", depotDefinitions))
	s.ok("import", "depot_hours", s.file("hours.csv", "depot,opens\nn,6\n"), "--group", "ops")
	s.ok("build")
	servers := newShell(t, "--catalog", enginetest.PostgresURL(t), "--warehouse", enginetest.ClickHouseURL(t)+"?storage_policy=encrypted")
	require.Contains(t, servers.refused("restore", s.backUp()), "give its key")
	servers = servers.with("--key-file", key)
	servers.ok("restore", s.backUp())
	backup := servers.backUp()
	content, err := os.ReadFile(backup)
	require.NoError(t, err)
	require.NotContains(t, string(content), "vintage_")
	home := newShell(t, "--key-file", key)
	home.ok("restore", backup)
	home.ok("import", "depot_hours", s.file("hours.csv", "depot,opens\nw,9\n"), "--group", "ops")
	require.Equal(t, []string{"North,6,2"}, home.csv("SELECT town, opens, (SELECT count(*) FROM depot_hours) FROM openings"))
}
