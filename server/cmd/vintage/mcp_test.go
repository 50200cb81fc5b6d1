package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestTheOfficialTypeScriptClientCallsEveryTool(t *testing.T) {
	t.Parallel()
	modules := os.Getenv("VINTAGE_TEST_NODE_MODULES")
	if modules == "" {
		enginetest.Missing(t, "VINTAGE_TEST_NODE_MODULES does not name a folder with @modelcontextprotocol/sdk")
	}
	s := newShell(t)
	s.ok("import", "orders", s.file("orders.csv", "id,amount\n1,0.10\n9007199254740993,2.20\n"))
	s.ok("apply", s.file("sales.yaml", `models:
  - name: sales
    grain: an order
    sources: [{table: orders}]
    columns: [{name: id}, {name: amount}]
    measures: [{name: revenue, expr: amount, aggregate: sum, description: The takings.}]`))
	s.ok("build")
	drafter := strings.TrimSpace(s.ok("user", "token", "admin", "--scope", "draft", "--name", "An agent"))
	reader := strings.TrimSpace(s.ok("user", "token", "admin", "--scope", "read"))
	require.Regexp(t, `draft +An agent`, s.ok("user", "tokens", "admin"))

	// agent returns the draft's link, or else why it was refused.
	agent := func(args ...string) string {
		node := exec.CommandContext(t.Context(), "node", append([]string{"testdata/agent.cjs"}, args...)...)
		node.Env, node.Stderr = append(s.process().Env, "NODE_PATH="+modules), t.Output()
		out, err := node.Output()
		require.NoError(t, err)
		var got struct {
			Tools, Columns                         []string
			Found, Query, Measure, Status, Preview json.RawMessage
			Draft, Plan                            string
		}
		require.NoError(t, json.Unmarshal(out, &got), "%s", out)
		require.Equal(t, strings.Fields("describe_table measure plan preview_draft query save_draft search_tables status"), got.Tools)
		require.Contains(t, string(got.Found), `"description":"The takings."`)
		require.Equal(t, []string{"id", "amount"}, got.Columns)
		require.Regexp(t, `^\{"partial":true,.*"rows":\[\{"id":"9007199254740993","amount":"2.20"\}\]`, string(got.Query))
		require.JSONEq(t, `{"partial": false, "rows": [{"revenue": "2.30"}]}`, string(got.Measure))
		require.JSONEq(t, `{"partial": false, "tables": []}`, string(got.Status))
		if strings.HasPrefix(got.Draft, "http") {
			require.JSONEq(t, `[{"id": "9007199254740993"}]`, string(got.Preview))
			require.Equal(t, "ready", got.Plan)
		}
		return got.Draft
	}
	const drafts = "/console/spaces/default/review/drafts/"
	require.Contains(t, agent(s.process("mcp").Args...), defaultAddress+drafts)
	require.Contains(t, agent(s.process("mcp", "--token", reader).Args...), "this token can only read")

	address := s.serve()
	require.Contains(t, agent(address+"/mcp", drafter), address+drafts)
	require.Contains(t, agent(s.remote(address, drafter).process("mcp").Args...), address+drafts)
	require.Contains(t, s.remote(address, "wrong").refused("mcp"), "valid token")
	require.NotContains(t, s.remote(address, reader).ok("table", "list"), "large")
}

func TestAReaderDefinesNothing(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	orders := s.file("orders.csv", "id\n1\n")
	s.ok("import", "orders", orders)
	token := strings.TrimSpace(s.ok("user", "add", "viewer", "--reader"))
	require.Contains(t, s.ok("user", "list"), "default (reader)")
	viewer := s.remote(s.serve(), token)
	require.Equal(t, []string{"1"}, viewer.csv("SELECT id FROM orders"))
	require.Contains(t, viewer.refused("import", "mine", orders), "viewer is a reader of the space default")
}

func TestMCPAnswersEachCallBeforeItEndsWithItsInput(t *testing.T) {
	cmd := newShell(t).process("mcp")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"pipe","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"query","arguments":{"sql":"SELECT 6 * 7 AS answer"}}}
`)
	out, err := cmd.Output()
	require.NoError(t, err)
	require.Contains(t, string(out), `"answer":42`)
}
