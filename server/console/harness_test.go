package console_test

import (
	"context"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/console"
)

const (
	space = console.Path + "spaces/default/"
	// markup must come out as text wherever it is typed.
	markup = `<b id="x">'a' & "b"</b>`
)

// site is the console and the API, with every package open. Its users are admin, and member and
// colleague, who are in the group ops.
type site struct {
	*catalogtest.Env
	t      *testing.T
	config server.Config
	url    string
	tokens map[string]string
	// folder is the one that file connections may read.
	folder string
}

// eachSite runs test on both pairings of stores.
func eachSite(t *testing.T, test func(*testing.T, *site)) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) { test(t, openSite(t, p, nil)) })
}

// newSite is on the embedded stores.
func newSite(t *testing.T) *site { return openSite(t, enginetest.Pairing{}, nil) }

// openSite lets adjust, if it is not nil, change the configuration before the handlers are made.
func openSite(t *testing.T, p enginetest.Pairing, adjust func(*server.Config)) *site {
	t.Helper()
	s := &site{t: t, tokens: map[string]string{}, folder: t.TempDir()}
	s.openLibrary(p)
	for _, user := range []access.User{
		{Name: "admin", Admin: true},
		{Name: "member", Spaces: []string{"default"}, Groups: []string{"ops"}},
		{Name: "colleague", Spaces: []string{"default"}, Groups: []string{"ops"}},
	} {
		s.addUser(user)
	}
	cfg := s.config
	if adjust != nil {
		adjust(&cfg)
	}
	s.url = s.serve(cfg)
	return s
}

// serve starts a server, and returns its address.
func (s *site) serve(cfg server.Config) string {
	cfg.Console = must(console.New(cfg))
	web := httptest.NewServer(must(server.New(cfg)))
	s.t.Cleanup(web.Close)
	return web.URL
}

func (s *site) openLibrary(p enginetest.Pairing) {
	ctx, stores := s.t.Context(), p.Config(s.t, catalog.Config{})
	accounts := must(access.OpenAccounts(ctx, stores.DB))
	stores.Directory = accounts
	s.Env = catalogtest.Open(s.t, stores)
	s.config = server.Config{
		Logger:  slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		Catalog: s.Catalog, Accounts: accounts, Runner: runner.New(s.Catalog, runner.Config{}),
		Models: must(model.Open(ctx, s.Catalog)), Releases: must(release.Open(ctx, s.Catalog)), Managed: must(managed.Open(ctx, s.Catalog)),
		Connections: must(connector.Open(ctx, s.Catalog, connector.Config{
			Kinds: []connector.Kind{sqlite.Kind(), file.Kind(s.folder)}, SecretsKey: connector.KeyFile(filepath.Join(s.t.TempDir(), "key")),
		})),
	}
	s.t.Cleanup(func() { require.NoError(s.t, s.config.Connections.Close()) })
}

// must is for setting up, where an error is no finding of the test's.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) addUser(user access.User) {
	must(s.config.Accounts.AddUser(s.t.Context(), s.Admin, user))
	s.tokens[user.Name] = must(s.config.Accounts.AddToken(s.t.Context(), s.Admin, user.Name, access.TokenOptions{})).Secret
}

// as is a user's principal, with their groups.
func (s *site) as(user string) access.Principal {
	return must(s.config.Accounts.Principal(s.t.Context(), user))
}

// work keeps the runner going until the test ends. Without it, a build that a page starts stays pending.
func (s *site) work() {
	ctx, stop := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.config.Runner.Run(ctx) })
	s.t.Cleanup(func() { stop(); running.Wait() })
}

// reply is a page as a plain HTTP client gets it, which is quicker than a browser.
type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (s *site) get(user, path string) reply {
	s.t.Helper()
	return s.send(user, must(http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+path, nil)))
}

// post sends a form, in pairs of name and value.
func (s *site) post(user, path string, pairs ...string) reply {
	s.t.Helper()
	return s.send(user, s.form(path, pairs...))
}

func (s *site) form(path string, pairs ...string) *http.Request {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Add(pairs[i], pairs[i+1])
	}
	request := must(http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.url+path, strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

// send follows no redirect. No reply may hold markup as markup.
func (s *site) send(user string, request *http.Request) reply {
	s.t.Helper()
	if user != "" {
		request.AddCookie(&http.Cookie{Name: "vintage_session", Value: s.tokens[user]})
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	r := reply{s.t, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
	if strings.HasPrefix(r.header.Get("Content-Type"), "text/html") {
		r.lacks("<b id=")
	}
	return r
}

// is requires the status, and that the body holds each of the texts.
func (r reply) is(status int, texts ...string) reply {
	r.t.Helper()
	require.Equal(r.t, status, r.status, r.body)
	for _, text := range texts {
		require.Contains(r.t, r.body, text)
	}
	return r
}

// follow gets the page that the reply redirects to, with the cookies that it sets.
func (s *site) follow(user string, r reply) reply {
	s.t.Helper()
	request := must(http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+r.is(303).header.Get("Location"), nil))
	for _, cookie := range r.header.Values("Set-Cookie") {
		request.AddCookie(must(http.ParseSetCookie(cookie)))
	}
	return s.send(user, request)
}

// hidden returns the value of the first hidden input of a name.
func (r reply) hidden(name string) string {
	r.t.Helper()
	found := regexp.MustCompile(`type="hidden" name="` + name + `" value="([^"]*)"`).FindStringSubmatch(r.body)
	require.NotNil(r.t, found, r.body)
	return html.UnescapeString(found[1])
}

// lacks requires that the body holds none of the texts.
func (r reply) lacks(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		require.NotContains(r.t, r.body, text)
	}
	return r
}
