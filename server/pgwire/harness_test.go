package pgwire_test

import (
	"context"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/pgwire"
)

// door is a server with the users admin, member and colleague.
type door struct {
	*catalogtest.Env
	t       *testing.T
	config  server.Config
	options pgwire.Options
	address string
	tokens  map[string]access.Token
	stop    func()
}

// newDoor lets adjust, if it is not nil, change the configuration before the server is made.
func newDoor(t *testing.T, p enginetest.Pairing, adjust func(*door)) *door {
	t.Helper()
	ctx, stores := t.Context(), p.Config(t, catalog.Config{})
	accounts := must(access.OpenAccounts(ctx, stores.DB))(t)
	stores.Directory = accounts
	d := &door{Env: catalogtest.Open(t, stores), t: t, tokens: map[string]access.Token{}}
	d.config = server.Config{Catalog: d.Catalog, Accounts: accounts, Releases: must(release.Open(ctx, d.Catalog))(t)}
	d.config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	d.options = pgwire.Options{SystemEngine: enginetest.Warehouse(t, false)}
	for _, who := range []access.Principal{d.Admin, d.Member, d.Colleague} {
		must(accounts.AddUser(ctx, d.Admin, access.User{Name: who.ID, Admin: who.Admin, Spaces: who.Spaces}))(t)
		d.tokens[who.ID] = must(accounts.AddToken(ctx, d.Admin, who.ID, access.TokenOptions{}))(t)
	}
	if adjust != nil {
		adjust(d)
	}
	d.serve(listen(t))
	return d
}

func listen(t *testing.T) net.Listener {
	return must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
}

func (d *door) serve(listener net.Listener) {
	d.address = listener.Addr().String()
	s := must(pgwire.New(d.config, d.options))(d.t)
	ctx, cancel := context.WithCancel(context.WithoutCancel(d.t.Context()))
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx, listener); close(done) }()
	d.stop = func() {
		cancel()
		require.NoError(d.t, <-done)
	}
	d.t.Cleanup(d.stop)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func (d *door) url(user, database string) string {
	address := url.URL{Scheme: "postgres", User: url.UserPassword(user, d.tokens[user].Secret), Host: d.address, Path: "/" + database}
	return address.String()
}

// client is a connection of pgx.
type client struct {
	*pgx.Conn
	t *testing.T
}

func connect(t *testing.T, url string) client {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), url))(t)
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return client{conn, t}
}

func (d *door) connect(user string) client {
	d.t.Helper()
	return connect(d.t, d.url(user, "default"))
}

// try runs a simple query, and gives each row of its last statement as text, with | between the values.
func (c client) try(sql string) (lines []string, _ error) {
	results, err := c.PgConn().Exec(c.t.Context(), sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		cells := make([]string, len(row))
		for i, value := range row {
			if cells[i] = string(value); value == nil {
				cells[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines, nil
}

func (c client) gives(sql string, want ...string) {
	c.t.Helper()
	lines, err := c.try(sql)
	require.NoError(c.t, err, sql)
	require.Equal(c.t, want, lines, sql)
}

func (c client) fails(sql, code string) {
	c.t.Helper()
	_, err := c.try(sql)
	requireCode(c.t, code, err, sql)
}

func requireCode(t *testing.T, code string, err error, about ...any) {
	t.Helper()
	var failure *pgconn.PgError
	require.ErrorAs(t, err, &failure, about...)
	require.Equal(t, code, failure.Code, "%v: %v", about, err)
}
