package mcp_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/console"
	"github.com/vintage-data/vintage/server/mcp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is a server at which the header Authorization, names the caller.
type site struct {
	*catalogtest.Env
	t   *testing.T
	url string
}

func newSite(t *testing.T, env *catalogtest.Env) site {
	cfg := server.Config{Catalog: env.Catalog, Models: must(model.Open(t.Context(), env.Catalog))}
	cfg.Authenticate = func(r *http.Request) (access.Principal, error) {
		return map[string]access.Principal{"member": env.Member, "colleague": env.Colleague}[r.Header.Get("Authorization")], nil
	}
	cfg.Console = must(console.New(cfg))
	web := httptest.NewServer(mcp.Handler(must(server.New(cfg)), cfg))
	t.Cleanup(web.Close)
	return site{env, t, web.URL}
}

// user is a transport that signs in.
type user string

func (u user) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", string(u))
	return http.DefaultTransport.RoundTrip(r)
}

type agent struct {
	t       *testing.T
	session *sdk.ClientSession
}

func (s site) connect(as user, query string) (agent, error) {
	transport := &sdk.StreamableClientTransport{Endpoint: s.url + mcp.Path + query, HTTPClient: &http.Client{Transport: as}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(s.t.Context(), transport, nil)
	if err == nil {
		s.t.Cleanup(func() { require.NoError(s.t, session.Close()) })
	}
	return agent{s.t, session}, err
}

func (a agent) call(wantError bool, tool, arguments string, args ...any) string {
	a.t.Helper()
	params := &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(fmt.Sprintf(arguments, args...))}
	result := must(a.session.CallTool(a.t.Context(), params))
	text := result.Content[0].(*sdk.TextContent).Text
	require.Equal(a.t, wantError, result.IsError, text)
	return text
}

func (a agent) refused(tool, arguments string, args ...any) string {
	a.t.Helper()
	return a.call(true, tool, arguments, args...)
}

// result has the fields that the tests read, of every tool's.
type result struct {
	Partial, Valid            bool
	ID, Draft, State, Problem string
	ReviewURL                 string `json:"review_url"`
	Rows                      []json.RawMessage
	Definition                json.RawMessage
	Tables                    []struct{ Name, Table string }
}

func (a agent) ok(tool, arguments string, args ...any) (r result) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.call(false, tool, arguments, args...)), &r))
	return r
}

func TestAnAgentProposesAChangeThatOnlyAPersonSaves(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		s := newSite(t, env)
		env.LoadText("orders", "id integer; amount decimal(9,2)", "1|1.10", "-9007199254740993|2.20")
		a := must(s.connect("member", ""))
		const sales = `"origin": "model", "body": {"name": "sales", "grain": "an order", "sources": [{"table": "orders"}], "filters": [%q],
			"columns": [{"name": "id"}, {"name": "amount"}], "measures": [{"name": "revenue", "expr": "amount", "aggregate": "sum"}]}`

		wrong := a.ok("save_draft", "{"+sales+"}", "cost > 0")
		require.False(t, wrong.Valid)
		require.Contains(t, wrong.Problem, "cost")
		require.Contains(t, a.refused("save_draft", "{"+sales+`, "draft": %q}`, "id < 0", wrong.Draft), "revision")
		draft := a.ok("save_draft", "{"+sales+`, "draft": %q, "revision": 1}`, "id < 0", wrong.Draft)
		require.True(t, draft.Valid, draft.Problem)
		a.refused("save_draft", "{"+sales+`, "draft": %q, "revision": 1}`, "true", draft.Draft)
		require.JSONEq(t, `{"id": "-9007199254740993", "amount": "2.20"}`, string(a.ok("preview_draft", `{"draft": %q}`, draft.Draft).Rows[0]))

		plan := a.ok("plan", `{"drafts": [%q]}`, draft.Draft)
		require.Equal(t, "ready", plan.State)
		require.Contains(t, plan.ReviewURL, "/console/spaces/default/review/"+plan.ID)
		require.Equal(t, `{"partial":false,"rows":[{"revenue":"2.20"}]}`,
			a.call(false, "measure", `{"model": "sales", "measures": ["revenue"], "plan": %q}`, plan.ID))
		for _, id := range []string{draft.Draft + "/save?", draft.Draft + "/save#", "../plans/" + plan.ID + "/promote?"} {
			a.refused("preview_draft", `{"draft": %q}`, id)
		}
		require.NotContains(t, a.refused("query", `{"sql": "DELETE FROM orders"}`), "LIMIT")
		a.refused("describe_table", `{"table": "sales"}`)

		page, err := user("member").RoundTrip(must(http.NewRequestWithContext(t.Context(), http.MethodGet, draft.ReviewURL, nil)))
		require.NoError(t, err)
		defer page.Body.Close()
		require.Equal(t, http.StatusOK, page.StatusCode)
		require.Contains(t, string(must(io.ReadAll(page.Body))), "id &lt; 0")
		must(env.SaveDraft(t.Context(), env.Member, "", draft.Draft, catalog.SaveOptions{}))
		require.Contains(t, a.call(false, "save_draft", "%s", a.ok("describe_table", `{"table": "sales"}`).Definition), `"replaces":"sales"`)
	})
}

func TestResultsAreCappedAndSaySo(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		lines := make([]string, 1001)
		for i := range lines {
			lines[i] = fmt.Sprint(i)
		}
		env.LoadText("numbers", "n integer", lines...)
		env.LoadText("texts", "n integer; s string", "1|"+strings.Repeat("a", 40000), "2|"+strings.Repeat("b", 40000))
		a := must(newSite(t, env).connect("member", ""))
		const billion = "numbers, (SELECT n AS m FROM numbers) AS b, (SELECT n AS o FROM numbers) AS c"
		for _, c := range []struct {
			sql         string
			limit, rows int
			partial     bool
		}{
			{"numbers", 0, 100, true},
			{"numbers WHERE n < 100", 0, 100, false},
			{"numbers WHERE n < 0", 0, 0, false},
			{"numbers", 5000, 1000, true},
			{"numbers LIMIT 3;", 0, 3, false},
			{"numbers -- LIMIT 3", 0, 100, true},
			{"numbers EXCEPT SELECT * FROM numbers LIMIT 5000", 0, 0, false},
			// Nothing could compute these billion rows in time.
			{billion, 2, 2, true},
			{billion + " LIMIT 900000000", 2, 2, true},
			{billion + " LIMIT 900000000 OFFSET 1", 2, 2, true},
			{"texts", 0, 1, true},
			{"(SELECT s, s AS again FROM texts) AS t", 0, 0, true},
		} {
			got := a.ok("query", `{"sql": "SELECT * FROM %s", "limit": %d}`, c.sql, c.limit)
			require.Equal(t, c.partial, got.Partial, c.sql)
			require.Len(t, got.Rows, c.rows, c.sql)
		}
		require.True(t, a.ok("search_tables", `{"limit": 1}`).Partial)
		require.False(t, a.ok("search_tables", `{}`).Partial)

		draft := a.ok("save_draft", `{"origin": "derived", "body": {"name": "copy", "sql": "SELECT * FROM texts"}}`).Draft
		preview := a.ok("preview_draft", `{"draft": %q}`, draft)
		require.True(t, preview.Partial)
		require.Len(t, preview.Rows, 1)
		plan := a.ok("plan", `{"drafts": [%q]}`, draft)
		require.True(t, plan.Partial)
		require.Equal(t, "copy", plan.Tables[0].Table)
	})
}

func TestAnAgentHasOnlyItsCallersAccess(t *testing.T) {
	env := catalogtest.New(t)
	s := newSite(t, env)
	pay := catalogtest.Rows(t, "n integer", "1")
	must(env.Load(t.Context(), env.Member, catalog.Ref{Name: "pay"}, pay, catalog.LoadOptions{Private: true}))
	require.Len(t, must(s.connect("member", "")).ok("search_tables", `{"search": "pay"}`).Tables, 1)

	colleague := must(s.connect("colleague", ""))
	require.Empty(t, colleague.ok("search_tables", `{"search": "pay"}`).Tables)
	colleague.refused("describe_table", `{"table": "pay"}`)
	colleague.refused("query", `{"sql": "SELECT * FROM pay"}`)
	copied := colleague.ok("save_draft", `{"origin": "derived", "body": {"name": "copy", "sql": "SELECT * FROM pay"}}`).Draft
	colleague.refused("preview_draft", `{"draft": %q}`, copied)
	colleague.refused("plan", `{"drafts": [%q]}`, copied)
	require.Contains(t, must(s.connect("member", "?space=other")).refused("status", `{}`), `no space "other"`)
	_, err := s.connect("stranger", "")
	require.ErrorContains(t, err, "Unauthorized")
}

func TestAReplyThatIsCutIsAnErrorAndNotAResult(t *testing.T) {
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, `[{"n":1}`)
			panic(http.ErrAbortHandler)
		}
	})
	web := httptest.NewServer(mcp.Handler(api, server.Config{}))
	t.Cleanup(web.Close)
	a := must(site{t: t, url: web.URL}.connect("member", ""))
	require.Contains(t, a.refused("query", `{"sql": "SELECT 1"}`), "failed after its first rows")
}
