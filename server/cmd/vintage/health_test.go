package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
)

func TestAFailureIsToldWithOrWithoutAServer(t *testing.T) {
	t.Parallel()
	types := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message catalog.AlertMessage
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&message))
		types <- message.Type
	}))
	defer hook.Close()
	s := newShell(t)
	s.file("t.csv", "n\n1\n1\n")
	s.ok("apply", s.file("p.yaml", `
alerts: [{name: ops, url: "`+hook.URL+`", secret: whsec_c2lnbiB3aXRoIHRoaXMsIHBsZWFzZSwgdGhhbmtz}]
files: [{name: t, path: t.csv}]
derived: [{name: d, key: [n], sql: SELECT n FROM t}, {name: e, sql: SELECT n FROM d}]`))
	require.Equal(t, "every table is healthy\n", s.ok("status"))
	s.refused("build")
	require.Len(t, types, 1, "the command sent it before it ended")
	require.Equal(t, "table.failed", <-types)
	got := s.run("status", "--format", "json")
	require.Equal(t, 1, got.status)
	require.Regexp(t,
		`^\{"tables":\[\{"table":"d","state":"failed","cause":"it failed in its last run: .*\{"table":"e","state":"blocked"`, got.out)
	require.Regexp(t, `(?s)table d: failed, .*table e: blocked, .*what to do: fix d first`, s.run("doctor").out)

	token := strings.TrimSpace(s.ok("user", "token", "admin"))
	address := s.serve()
	remote := s.remote(address, token)
	require.Regexp(t, `health +blocked: it depends on d, which failed`, remote.ok("table", "show", "e"))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address+"/metrics", nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Contains(t, string(metrics), `vintage_tables_unhealthy{state="blocked"} 1`)
	require.Contains(t, string(metrics), `vintage_runs_total{outcome="failed"} 0`)

	remote.ok("alert", "test", "ops")
	require.Equal(t, "alert.test", <-types)
	remote.ok("import", "t", s.file("t.csv", "n\n1\n"))
	remote.ok("build")
	select {
	case told := <-types:
		require.Equal(t, "table.recovered", told)
	case <-time.After(time.Minute):
		require.Fail(t, "the server sent nothing")
	}
	remote.ok("status")
}
