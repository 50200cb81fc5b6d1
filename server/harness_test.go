package server_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server"
)

const (
	space  = "/v1/spaces/default"
	tables = space + "/tables/"
)

// api is a server with every package open, and the users admin, member, colleague and outsider.
// The last belongs only to the space "other".
type api struct {
	*catalogtest.Env
	t      *testing.T
	config server.Config
	url    string
	tokens map[string]string
}

// eachAPI runs test on both pairings of stores.
func eachAPI(t *testing.T, test func(*testing.T, *api)) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) { test(t, newAPI(t, p, nil)) })
}

// newAPI lets adjust, if it is not nil, change the configuration before the server is made.
func newAPI(t *testing.T, p enginetest.Pairing, adjust func(*server.Config)) *api {
	t.Helper()
	ctx, stores := t.Context(), p.Config(t, catalog.Config{})
	accounts, err := access.OpenAccounts(ctx, stores.DB)
	require.NoError(t, err)
	stores.Directory = accounts
	a := &api{Env: catalogtest.Open(t, stores), t: t, tokens: map[string]string{}}
	a.config = server.Config{Catalog: a.Catalog, Accounts: accounts}
	a.config.Models, err = model.Open(ctx, a.Catalog)
	require.NoError(t, err)
	a.config.Releases, err = release.Open(ctx, a.Catalog)
	require.NoError(t, err)
	a.config.Managed, err = managed.Open(ctx, a.Catalog)
	require.NoError(t, err)
	a.config.Connections = openConnections(t, a.Catalog)
	a.config.Runner = runner.New(a.Catalog, runner.Config{})
	if adjust != nil {
		adjust(&a.config)
	}
	handler, err := server.New(a.config)
	require.NoError(t, err)
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	a.url = web.URL

	_, err = a.CreateSpace(ctx, a.Admin, "other")
	require.NoError(t, err)
	a.addUser(access.User{Name: "admin", Admin: true})
	a.addUser(access.User{Name: "member", Spaces: []string{"default"}})
	a.addUser(access.User{Name: "colleague", Spaces: []string{"default"}})
	a.addUser(access.User{Name: "outsider", Spaces: []string{"other"}})
	return a
}

func (a *api) addUser(user access.User) {
	a.t.Helper()
	_, err := a.config.Accounts.AddUser(a.t.Context(), a.Admin, user)
	require.NoError(a.t, err)
	token, err := a.config.Accounts.AddToken(a.t.Context(), a.Admin, user.Name, access.TokenOptions{})
	require.NoError(a.t, err)
	a.tokens[user.Name] = token.Secret
}

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// call sends a request such as "GET /healthz" as a user, or with no token if user is empty. The
// headers come in pairs of name and value.
func (a *api) call(user, request, body string, headers ...string) answer {
	a.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(a.t.Context(), method, a.url+path, strings.NewReader(body))
	require.NoError(a.t, err)
	req.Header.Set("Content-Type", "application/json")
	if user != "" {
		req.Header.Set("Authorization", "Bearer "+a.tokens[user])
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(req)
	require.NoError(a.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(a.t, err)
	return answer{a.t, response.StatusCode, response.Header, string(data)}
}

// is requires the status, and that the body holds each of the texts.
func (r answer) is(status int, texts ...string) answer {
	r.t.Helper()
	require.Equal(r.t, status, r.status, r.body)
	for _, text := range texts {
		require.Contains(r.t, r.body, text)
	}
	return r
}

// lacks requires that the body holds none of the texts.
func (r answer) lacks(texts ...string) answer {
	r.t.Helper()
	for _, text := range texts {
		require.NotContains(r.t, r.body, text)
	}
	return r
}

func as[T any](r answer) (value T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.body), &value), r.body)
	return value
}
