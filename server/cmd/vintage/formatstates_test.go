package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

// The kept stores' second space has each state that a table, a release or a request can be in.
const keptAnnex = "/v1/spaces/annex"

const annexFile = `
connections:
  - name: depot
    kind: sqlite
    url: depot.sqlite
    spaces: [annex]
    expose:
      - {table: crates, columns: [id, site], filters: [{column: site, op: "=", value: north}]}
      - {table: vans}
      - {table: drivers, columns: [id]}
  - name: drop
    kind: file
    url: drop
    spaces: [annex]
    expose: [{table: takings, retention: 365d, filters: [{column: till, op: "=", value: "1"}]}]
captures:
  - {name: van_log, connection: depot, query: "SELECT id FROM vans", mode: append, cursor: id}
managed:
  - {name: notes, writers: [bakers], columns: [{name: topic, type: string, key: true}]}
derived:
  - {name: pay_total, sql: "SELECT sum(amount) AS amount FROM pay", retention: 365d}
  - {name: patient_count, sql: "SELECT count(*) AS n FROM patients"}
  - {name: patient_copy, sql: "SELECT id FROM patients", schedule: "0 3 1 1 *"}
datasets:
  - name: payroll
    private: true
    description: Made-up pay.
    license: {id: CC0-1.0}
    creators: [{name: The Vintage project}]
    members: [pay, pay_total, deleted, erased, takings, van_log]
`

func fillAnnex(s *shell, stores settings) {
	t := s.t
	onDepot := func(statements string) {
		depot, err := sql.Open("sqlite", "depot.sqlite")
		require.NoError(t, err)
		_, err = depot.ExecContext(t.Context(), statements)
		require.NoError(t, errors.Join(err, depot.Close()))
	}
	onDepot(`CREATE TABLE crates (id INTEGER PRIMARY KEY, site TEXT, cost INTEGER);
		INSERT INTO crates VALUES (1, 'north', 5), (2, 'south', 6);
		CREATE TABLE vans (id INTEGER PRIMARY KEY); INSERT INTO vans VALUES (1);
		CREATE TABLE drivers (id INTEGER PRIMARY KEY, phone TEXT)`)
	require.NoError(t, os.Mkdir("drop", 0o700))
	require.NoError(t, os.WriteFile("drop/takings.csv", []byte("till,amount\n1,10\n2,20\n"), 0o600))

	s.ok("space", "add", "annex")
	s = &shell{t, s.dir, slices.Concat(s.flags, []string{"--space", "annex", "--allow-folder", "drop"})}
	for _, user := range []string{"reader", "asker", "leaver"} {
		s.ok("user", "add", user)
	}
	s.ok("user", "disable", "leaver")
	s.ok("user", "link", "reader")
	s.ok("import", "pay", s.file("pay.csv", "id,amount\n1,100\n2,200\n"), "--private")
	for _, table := range []string{"patients", "deleted", "erased", "trashed", "disabled", "busy"} {
		s.ok("import", table, s.file("ids.csv", "id\n1\n2\n"))
	}
	s.ok("apply", s.file("annex.yaml", annexFile))
	s.ok("build")
	onDepot("INSERT INTO vans VALUES (2)")
	s.ok("build", "van_log")
	s.ok("release", "payroll", "--label", "first")
	s.refused("import", "pay", s.file("twice.csv", "id,amount\n1,1\n1,2\n"), "--key", "id")

	c := keptClient(stores)
	defer func() { require.NoError(t, c.close()) }()
	send := func(method, path, body string) []byte {
		if body == "" {
			return fetch(t, c, method, keptAnnex+path, nil)
		}
		return fetch(t, c, method, keptAnnex+path, json.RawMessage(body))
	}
	post := func(path, body string) []byte { return send(http.MethodPost, path, body) }
	post("/tables/notes/records", `{"group":"bakers","values":{"topic":"flour"}}`)
	send(http.MethodPut, "/managed/notes",
		`{"name":"notes","writers":["bakers"],"columns":[{"name":"topic","type":"string","key":true},{"name":"text","type":"string"}]}`)
	post("/tables/notes/records", `{"group":"bakers","values":{"topic":"yeast","text":"Order more"}}`)
	post("/tables/pay_total/grants", `{"space":true,"level":"read"}`)
	post("/datasets/payroll/grants", `{"user":"reader","level":"read"}`)
	post("/datasets/payroll/share-tables", "")
	post("/datasets/payroll/releases/first/tables/erased/erase", "")
	post("/tables/patients/restrict", "")
	send(http.MethodPut, "/tables/patients/clearances/patient_count", "")
	post("/tables/trashed/trash", "")
	post("/tables/disabled/disable", "")
	send(http.MethodDelete, "/tables/deleted", "")
	post("/connections/depot/hide", `{"tables":["drivers"]}`)
	var draft struct{ ID string }
	require.NoError(t, json.Unmarshal(post("/drafts", `{"origin":"derived","body":{"name":"idea","sql":"SELECT id FROM pay"}}`), &draft))
	post("/drafts/"+draft.ID+"/preview", "")

	asker := access.Principal{ID: "asker", Spaces: []string{"annex"}}
	pay := catalog.Ref{Space: "annex", Name: "pay"}
	_, err := c.instance.Catalog.RequestAccess(t.Context(), asker, catalog.KindTable, pay, access.Read, "For the budget")
	require.NoError(t, err)
	_, err = c.instance.Accounts.SignInWithIdentity(t.Context(), access.Identity{
		Issuer: "https://id.example.com", Subject: "1", Name: "visitor", Groups: []string{"visitors"}, Spaces: []string{"annex"},
	})
	require.NoError(t, err)
}

// annexPaths are the questions whose answers are recorded.
func annexPaths() []string {
	paths := []string{
		"/requests", "/drafts", "/tables/notes/rows", "/tables/notes/records", "/managed/notes",
		"/datasets/payroll", "/datasets/payroll/access",
		"/datasets/payroll/releases/first", "/connections/depot/exposures?table=crates", "/connections/depot/exposures?table=drivers",
		"/tables/crates/rows", "/tables/trashed", "/tables/erased/versions", "/tables/busy/rows",
	}
	for _, table := range strings.Fields("pay pay_total patients patient_count patient_copy disabled takings van_log notes") {
		for _, part := range []string{"", "/rows", "/versions", "/revisions", "/access"} {
			paths = append(paths, "/tables/"+table+part)
		}
	}
	for i := range paths {
		paths[i] = keptAnnex + paths[i]
	}
	return paths
}

// whileBusy calls copyStore while a read is open, a build is pending, a load has made its table and
// another import waits behind that. The copy is what a crash would leave.
func whileBusy(t *testing.T, stores settings, copyStore func()) {
	c := keptClient(stores)
	c.LeaseTime = time.Second
	require.NoError(t, c.connect(t.Context()))
	in, busy := c.instance, catalog.Ref{Space: "annex", Name: "busy"}
	ctx, stop := context.WithCancel(t.Context())
	var work sync.WaitGroup

	reading, err := in.Catalog.Read(ctx, operator, busy, 0)
	require.NoError(t, err)
	_, err = in.Runner.Start(ctx, operator, runner.Request{Space: "annex", Tables: []string{"pay_total"}, Force: true})
	require.NoError(t, err)
	loading := make(chan struct{})
	stalled := warehouse.NewReader(reading.Schema(), func() (warehouse.Row, error) {
		close(loading)
		<-ctx.Done()
		return nil, ctx.Err()
	}, nil)
	work.Go(func() { _, _ = connector.Load(ctx, in.Catalog, operator, busy, stalled, catalog.LoadOptions{}) })
	<-loading
	work.Go(func() {
		reply, err := c.send(ctx, http.MethodPost, keptAnnex+"/tables/busy/import?format=csv", "text/csv", strings.NewReader("id\n1\n2\n"))
		if err == nil {
			_ = reply.Close()
		}
	})
	db, err := openDatabase(stores)
	require.NoError(t, err)
	defer db.Close()
	require.Eventually(t, func() bool {
		open := 0
		err := db.QueryRowContext(ctx, "SELECT count(*) FROM vintage_runs WHERE table_name = 'busy' AND ended_at = 0").Scan(&open)
		return err == nil && open == 2
	}, time.Minute, 10*time.Millisecond)

	copyStore()
	stop()
	work.Wait()
	require.NoError(t, errors.Join(reading.Close(), c.close()))
}
