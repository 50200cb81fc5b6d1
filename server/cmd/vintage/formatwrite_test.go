package main

import (
	"archive/zip"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// This is run once, when a new storage format is released:
//
//	VINTAGE_TEST_WRITE_FORMAT=2 go test ./server/cmd/vintage -run WriteTheStores
func TestWriteTheStoresOfANewFormat(t *testing.T) {
	number := os.Getenv("VINTAGE_TEST_WRITE_FORMAT")
	if number == "" {
		t.Skip("skipped: VINTAGE_TEST_WRITE_FORMAT names no format")
	}
	source, err := os.Getwd()
	require.NoError(t, err)
	folder := t.TempDir()
	for store, flags := range keptStores {
		require.NoError(t, os.Mkdir(filepath.Join(folder, store), 0o700))
		t.Chdir(filepath.Join(folder, store))
		if flags != nil {
			(&shell{t: t}).ok("keygen", "key")
		}
		s := &shell{t, t.TempDir(), append([]string{"--data", "data"}, flags...)}
		fillStore(s, settings{Data: "data"}, source)
		recordAnswers(t, settings{Data: "data"})
		s.ok("backup", "backup")
		whileBusy(t, settings{Data: "data"}, func() { require.NoError(t, os.CopyFS("crashed", os.DirFS("data"))) })
		require.NoError(t, errors.Join(os.RemoveAll("data"), os.Rename("crashed", "data")))
	}
	servers := newKeptServers(t)
	require.NoError(t, os.Mkdir(filepath.Join(folder, serversFolder), 0o700))
	t.Chdir(filepath.Join(folder, serversFolder))
	fillStore(servers.shell(t.TempDir()), servers.stores, source)
	recordAnswers(t, servers.stores)
	whileBusy(t, servers.stores, servers.dump)

	file, err := os.OpenFile(filepath.Join(source, "testdata", "format-"+number+".zip"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	require.NoError(t, errors.Join(archive.AddFS(os.DirFS(folder)), archive.Close(), file.Close()))
}

const (
	keptSpace   = "/v1/spaces/default"
	keptDataset = keptSpace + "/datasets/everything"
	keptWaste   = keptSpace + "/tables/waste/records"
	everyType   = "b,i,d,f,s,x,day,at\ntrue,-9223372036854775808,99999999999999999999999999999999999.999,1e308,\"\",AP8=,0001-01-01,9999-12-31T23:59:59.999999Z\n,,,,,,,\nfalse,7,0.100,-0.5,\"é'\"\"\n\",AA==,2026-03-01,2026-03-01T00:00:00Z\n"
)

func fillStore(s *shell, stores settings, source string) {
	shop, err := sql.Open("sqlite", "shop.sqlite")
	require.NoError(s.t, err)
	_, err = shop.ExecContext(s.t.Context(), "CREATE TABLE ovens (id INTEGER PRIMARY KEY, degrees INTEGER); INSERT INTO ovens VALUES (1, 180), (2, 240)")
	require.NoError(s.t, errors.Join(err, shop.Close()))
	sample := func(name string) string { return filepath.Join(source, "sample", name) }
	types := everyType
	if stores.Warehouse != "" { // ClickHouse holds fewer years.
		types = strings.NewReplacer("0001-", "1900-", "9999-", "2261-").Replace(types)
	}
	s.ok("import", "every_type", s.file("types.csv", types), "--type", "d=decimal(38,3)", "--type", "f=float", "--type", "x=bytes")
	s.ok("import", "products", sample("products.csv"))
	s.ok("import", "orders", sample("orders.csv"), "--key", "order_id")
	s.ok("apply", sample("bakery.yaml"), sample("waste.yaml"), filepath.Join(source, "testdata", "every-origin.yaml"))
	s.ok("user", "add", "clerk", "--group", "bakers")
	s.ok("import", "waste", sample("waste.csv"))
	s.ok("build")
	s.ok("release", "everything", "--label", "first")

	c := keptClient(stores)
	send := func(method, path, body string) { fetch(s.t, c, method, path, json.RawMessage(body)) }
	records := recordPaths(s.t, c)
	send(http.MethodPatch, records[0], `{"base_revision":1,"values":{"quantity":5,"note":"Counted again"}}`)
	send(http.MethodPost, records[1]+"/retract", `{"base_revision":1}`)
	send(http.MethodPost, keptSpace+"/tables/sales/grants", `{"group":"bakers","level":"edit"}`)
	send(http.MethodPost, keptDataset+"/grants", `{"user":"clerk","level":"manage"}`)
	send(http.MethodPost, keptSpace+"/tables/hot_ovens/restrict", `{}`)
	send(http.MethodPut, keptSpace+"/consumers/board", `{"name":"board","reads":[{"table":"sales","columns":["revenue"]}]}`)
	send(http.MethodPost, keptSpace+"/drafts", `{"origin":"derived","body":{"name":"idea","sql":"SELECT 1 AS one"}}`)
	send(http.MethodPost, keptDataset+"/releases/first/publish", `{}`)
	require.NoError(s.t, c.close())

	s.ok("import", "orders", sample("orders_april.csv"))
	s.ok("build")
	s.ok("release", "everything", "--label", "second")
	s.ok("verify", "everything@first")
	s.ok("verify", "everything@second")
	fillAnnex(s, stores)
	fillWorks(s)
}

func recordPaths(t *testing.T, c *client) (paths []string) {
	page, err := call[struct{ Items []struct{ ID string } }](t.Context(), c, http.MethodGet, keptWaste, nil)
	require.NoError(t, err)
	for _, record := range page.Items {
		paths = append(paths, keptWaste+"/"+record.ID)
	}
	return paths
}

func recordAnswers(t *testing.T, stores settings) {
	c := keptClient(stores)
	defer func() { require.NoError(t, c.close()) }()
	tables, err := call[struct{ Items []struct{ Name string } }](t.Context(), c, http.MethodGet, keptSpace+"/tables", nil)
	require.NoError(t, err)
	paths := []string{
		"/v1/users", "/v1/users/clerk/tokens", "/v1/groups", "/v1/connections", keptSpace + "/consumers", keptSpace + "/drafts",
		keptSpace + "/managed/waste", keptWaste, keptDataset, keptDataset + "/access", keptDataset + "/releases/first", keptDataset + "/releases/second",
		keptDataset + "/diff?from=first&to=second",
	}
	for _, table := range tables.Items {
		for _, part := range []string{"", "/rows", "/versions", "/revisions", "/runs", "/lineage", "/access"} {
			paths = append(paths, keptSpace+"/tables/"+table.Name+part)
		}
	}
	for _, record := range recordPaths(t, c) {
		paths = append(paths, record+"/revisions")
	}
	var answers []recordedAnswer
	for _, path := range slices.Concat(paths, annexPaths(), worksPaths()) {
		reply, err := json.Marshal(withoutHealth(exactJSON(t, fetch(t, c, http.MethodGet, path, nil))))
		require.NoError(t, err)
		answers = append(answers, recordedAnswer{path, reply})
	}
	content, err := json.Marshal(answers)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(answersFile, content, 0o600))
}
