package proof

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/server"
)

const space = "/v1/spaces/default"

// api is a server at which the caller is the user in the header Test-User, with any Test-Scope, or else an administrator.
type api struct {
	*library
	url string
	// folder is where a file connection may read.
	folder string
}

func newAPI(t *testing.T, cfg catalog.Config) *api {
	accounts := must(access.OpenAccounts(t.Context(), cfg.DB))(t)
	cfg.Directory = accounts
	l := open(t, cfg)
	must(accounts.AddUser(l.ctx, l.Admin, access.User{Name: l.Admin.ID, Admin: true}))(t)
	folder := t.TempDir()
	connections := must(connector.Open(l.ctx, l.Catalog, connector.Config{
		Kinds: []connector.Kind{sqlite.Kind(), file.Kind(folder)}, SecretsKey: connector.KeyFile(filepath.Join(t.TempDir(), "key")),
	}))(t)
	t.Cleanup(func() { require.NoError(t, connections.Close()) })
	web := httptest.NewServer(must(server.New(server.Config{
		Catalog: l.Catalog, Models: l.models, Managed: l.managed, Releases: l.releases, Connections: connections, Accounts: accounts,
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
		Authenticate: func(r *http.Request) (access.Principal, error) {
			if user, named := r.Header["Test-User"]; named {
				who, err := accounts.Principal(r.Context(), user[0])
				who.Scope = access.Scope(r.Header.Get("Test-Scope"))
				return who, err
			}
			return l.Admin, nil
		},
	}))(t))
	t.Cleanup(web.Close)
	return &api{l, web.URL, folder}
}

// object and list are JSON that a test writes out.
type (
	object = map[string]any
	list   = []any
)

type reply struct {
	t      testing.TB
	status int
	header http.Header
	body   []byte
}

// send makes a request such as "GET /healthz". A body that is not bytes goes as JSON, and the headers
// come in pairs of name and value.
func (a *api) send(request string, body any, headers ...string) reply {
	a.t.Helper()
	content, raw := body.([]byte)
	if !raw && body != nil {
		content = must(json.Marshal(body))(a.t)
	}
	method, path, _ := strings.Cut(request, " ")
	req := must(http.NewRequestWithContext(a.ctx, method, a.url+path, bytes.NewReader(content)))(a.t)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(req)
	require.NoError(a.t, err)
	defer response.Body.Close()
	return reply{a.t, response.StatusCode, response.Header, must(io.ReadAll(response.Body))(a.t)}
}

// ok is send for a request that must succeed.
func (a *api) ok(request string, body any, headers ...string) reply {
	a.t.Helper()
	r := a.send(request, body, headers...)
	require.Less(a.t, r.status, 300, "%s: %s", request, r.body)
	return r
}

// decode reads a JSON reply.
func decode[T any](r reply) (document T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal(r.body, &document), "%s", r.body)
	return document
}

// at returns the strings at a path such as "items.label" in a JSON reply, from every item of a list.
func (r reply) at(path string) []string {
	r.t.Helper()
	return stringsAt(decode[any](r), path)
}

func stringsAt(part any, path string) (found []string) {
	switch part := part.(type) {
	case string:
		return []string{part}
	case list:
		for _, item := range part {
			found = append(found, stringsAt(item, path)...)
		}
	case object:
		key, rest, _ := strings.Cut(path, ".")
		return stringsAt(part[key], rest)
	}
	return found
}

// has requires exactly these strings at a path, in any order.
func (r reply) has(path string, want ...string) reply {
	r.t.Helper()
	require.ElementsMatch(r.t, want, r.at(path), "at %s of %s", path, r.body)
	return r
}
